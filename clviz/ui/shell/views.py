"""Shows the current run in every view, and keeps the theme and the layout."""

import functools

from PySide6.QtCore import QByteArray, QTimer

from clviz.model.run import Run
from clviz.ui.shell.actions import Action
from clviz.ui.shell.focus import move_focus
from clviz.ui.theme import current
from clviz.ui.workbench import Workbench

ORDER = 10
TURN_MS = 120
SAVED_STATES = {
    "geometry": ("saveGeometry", "restoreGeometry"),
    "layout": ("saveState", "restoreState"),
}


def install(bench: Workbench) -> None:
    window = bench.window
    outputs = bench.outputs
    tabs = bench.tabs
    settings = bench.settings
    tabs.add(
        "Traces",
        lambda: outputs.traces,
        10,
        "Chosen items in full, over the density of all of them",
    )
    tabs.add("Heat map", lambda: outputs.heat_map, 11, "Every item at once")
    tabs.add(
        "Difference",
        lambda: outputs.difference,
        12,
        "Where the output departs from the reference, and how",
    )
    tabs.add(
        "Side by side",
        lambda: outputs.side_by_side,
        13,
        "Two ticked runs and their difference, on linked axes",
    )

    pair: list[Run] = []

    def show_ticked() -> None:
        for deferred in window.timing_panels:
            deferred.reveal(bool(bench.runs.all))
        window.breakdown.show_runs(bench.runs.ticked, bench.runs.current)
        if (latest := [run for run in bench.runs.ticked if not run.running][-2:]) != pair:
            pair[:] = latest
            outputs.show_pair(*(pair if len(pair) == 2 else (None, None)))

    def use_theme(name: str) -> None:
        settings.set("theme", name)
        bench.set_theme(name)

    def reset_zoom() -> None:
        outputs.reset_zoom()
        window.timeline.reset_zoom()

    def step_tab(by: int) -> None:
        shown = [index for index in range(tabs.count()) if tabs.isTabVisible(index)]
        tabs.setCurrentIndex(shown[(shown.index(tabs.currentIndex()) + by) % len(shown)])

    def step_panel(forward: bool) -> None:
        move_focus(window.panels, forward, whole_panel=True)

    def remember() -> None:
        for key, (save, _) in SAVED_STATES.items():
            settings.set(key, getattr(window, save)().toBase64().toStdString())
        settings.set(
            "unfolded", [fold.title for fold in window.controls.folds if fold.header.isChecked()]
        )

    bench.runs.current_changed.connect(outputs.show_run)
    bench.runs.current_changed.connect(lambda run: window.timeline.show_run(run))
    bench.runs.changed.connect(show_ticked)
    window.run_chosen.connect(lambda run: bench.runs.choose(run.key))
    bench.closed.connect(remember)
    # One at a time while the devices are being found, so that neither the start nor the first Run waits for them.
    for turn in range(len(window.timing_panels)):
        build = window.timing_panels[turn].panel
        bench.started.connect(
            functools.partial(QTimer.singleShot, (turn + 1) * TURN_MS, window, build)
        )
    bench.actions.add(
        Action("next-tab", "View", "Next view", lambda: step_tab(1), ("Ctrl+PgDown",), group=10),
        Action(
            "previous-tab", "View", "Previous view", lambda: step_tab(-1), ("Ctrl+PgUp",), group=10
        ),
        Action("next-panel", "View", "Next panel", lambda: step_panel(True), ("F6",), group=10),
        Action(
            "previous-panel",
            "View",
            "Previous panel",
            lambda: step_panel(False),
            ("Shift+F6",),
            group=10,
        ),
        Action("reset-zoom", "View", "Reset zoom", reset_zoom, ("Ctrl+0",), group=10),
        Action(
            "dark",
            "View",
            "Dark theme",
            lambda: use_theme("light" if current().dark else "dark"),
            ("Ctrl+Shift+D",),
            group=80,
            checked=lambda: current().dark,
        ),
        Action("reset-layout", "View", "Reset layout", window.reset_layout, group=90),
    )
    for name in ("runs", "breakdown", "timeline"):
        bench.actions.place(bench.actions.menu("View"), window.docks[name].toggleViewAction(), 85)
    for key, (_, restore) in SAVED_STATES.items():
        if state := settings.get(key, ""):
            getattr(window, restore)(QByteArray.fromBase64(state.encode(errors="replace")))
    for fold in window.controls.folds:
        fold.header.setChecked(fold.title in settings.get("unfolded", list[str]()))
