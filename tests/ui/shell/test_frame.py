"""The frame round the workspaces: the ways in, the keys, the palette, and what 0.1.0 stored."""

import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDockWidget

from clviz.model.errors import InputError
from clviz.model.paths import config_dir
from clviz.store.bundle import Bundle
from clviz.ui.screenshot import settle
from clviz.ui.shell.help import EXAMPLE
from clviz.ui.shell.palette import PaletteDialog
from tests.ui.dialogs import answer_with

LEFT = Qt.MouseButton.LeftButton
CONTROL = Qt.KeyboardModifier.ControlModifier
FORMATS = Path(__file__).parents[2] / "data" / "formats"
WORKSPACES = ["output", "time", "problems", "code", "tune"]
FIRST_RELEASES_VIEWS = {
    "traces": "output",
    "heat-map": "output",
    "difference": "output",
    "side-by-side": "output",
    "findings": "problems",
    "diagnosis": "time",
    "source": "code",
    "launch": "code",
    "check": "problems",
    "sweep": "tune",
    "compare": "tune",
    "study": "tune",
}


@pytest.fixture
def active(qtbot, window):
    with qtbot.waitActive(window.window):
        window.window.activateWindow()
    return window


def test_the_ways_in_stand_until_there_is_a_run(qtbot, window, tmp_path):
    welcome = window.starting.welcome
    neurons, own, _, recent = welcome.buttons
    window.choices.set(steps=20)
    qtbot.mouseClick(neurons, LEFT)
    window.wait()
    assert (window.runs.current.subject, window.runs.current.verdict) == ("hh-step", "ok")
    assert (welcome.isVisible(), window.outputs.traces.isVisible()) == (False, True)

    window.files.save_to(tmp_path / "mine.clviz")
    window.wait()
    window.actions.trigger("remove-run")
    assert welcome.isVisible()
    assert "mine.clviz" in recent.explanation.text()

    (tmp_path / "k.cl").write_text("kernel void f(global int *y) { y[get_global_id(0)] = 1; }")
    answer_with(tmp_path / "k.cl")
    qtbot.mouseClick(own, LEFT)
    window.wait()
    assert window.tabs.current_workspace == "code"
    window.tabs.show_view("output")
    assert (own.title.text(), own.explanation.text()) == ("Run your kernel", "k.cl")
    qtbot.mouseClick(recent, LEFT)
    window.wait()
    assert window.runs.current.subject == "hh-step"


def test_with_no_recent_file_the_example_is_offered(qtbot, window):
    qtbot.mouseClick(window.starting.welcome.buttons[3], LEFT)
    window.wait()
    assert len(window.runs.all) == 4


def test_the_plot_has_most_of_the_first_screen(window, safe, racy):
    window.document.show_bundle(Bundle((safe, racy)))
    settle(window)
    plot = window.outputs.traces.plot
    assert window.window.size().toTuple() == (1366, 768)
    assert plot.width() * plot.height() >= 0.45 * 1366 * 768


def test_each_workspace_has_a_key_and_remembers_its_view(qtbot, active, safe):
    active.document.show_bundle(Bundle((safe,)))
    chooser = active.tabs.workspaces["output"].chooser
    qtbot.mouseClick(chooser, LEFT, pos=chooser.tabRect(1).center())
    for number, name in reversed(list(enumerate(WORKSPACES, 1))):
        qtbot.keyClick(QApplication.focusWidget(), str(number), CONTROL)
        assert active.tabs.current_workspace == name
    assert active.outputs.heat_map.isVisible()


def test_every_name_that_view_takes_leads_to_its_workspace(window):
    for name, workspace in (FIRST_RELEASES_VIEWS | {name: name for name in WORKSPACES}).items():
        window.tabs.show_view(name)
        assert window.tabs.current_workspace == workspace
    with pytest.raises(InputError, match="problems"):
        window.tabs.show_view("problem")


def test_the_palette_finds_commands_and_views(qtbot, active):
    def palette(text):
        active.window.activateWindow()
        qtbot.waitUntil(active.window.isActiveWindow)
        qtbot.keyClick(QApplication.focusWidget(), "K", CONTROL)
        dialog = QApplication.activePopupWidget()
        assert isinstance(dialog, PaletteDialog)
        qtbot.keyClicks(dialog.field, text)
        return dialog

    dialog = palette("")
    listed = {entry.text for entry in dialog.matches}
    in_menus = [
        action
        for group, actions in active.actions.groups.items()
        if group.menu
        for action in actions
    ]
    assert {action.text for action in in_menus} <= listed
    for text in ("no such thing", "remove this run"):  # the second is disabled
        dialog.field.setText(text)
        qtbot.keyClick(dialog.field, Qt.Key.Key_Return)
        assert dialog.isVisible()
    qtbot.keyClick(dialog.field, Qt.Key.Key_Escape)

    qtbot.keyClick(palette("gpu example").field, Qt.Key.Key_Return)
    active.wait()
    assert len(active.runs.all) == 4
    qtbot.keyClick(palette("heat").field, Qt.Key.Key_Return)
    assert active.tabs.current_name == "heat-map"
    qtbot.keyClick(palette("sweep").field, Qt.Key.Key_Return)  # not an export of the sweep
    assert active.tabs.current_name == "sweep"


def test_the_first_releases_bookmarks_open_the_matching_views(window):
    window.opening.open([FORMATS / "v1-talk.clviz"])
    window.wait()
    window.actions.trigger("present")
    bookmarks = window.bookmarks.deck.bookmarks
    assert [bookmark.view for bookmark in bookmarks[:-1]] == list(FIRST_RELEASES_VIEWS)
    for index, workspace in enumerate([*FIRST_RELEASES_VIEWS.values(), "time"]):
        window.bookmarks.go(index)
        settle(window)
        assert window.tabs.current_workspace == workspace
        assert window.presentation.bar.place.text() == f"{index + 1} / 13"


def test_the_first_releases_layout_opens_whole(request):
    config_dir().mkdir(parents=True, exist_ok=True)
    shutil.copy(FORMATS / "v1-settings.ini", config_dir() / "settings.ini")
    bench = request.getfixturevalue("window")
    assert (bench.choices.spec().items, bench.choices.spec().force_race) == (4, True)
    bench.opening.open([EXAMPLE])
    settle(bench)
    window = bench.window
    assert [dock for dock in window.findChildren(QDockWidget) if dock.isVisible()] == [window.side]
    assert window.runs_panel.isVisible()
    assert window.controls.fields["steps"].isVisible()
    assert window.centralWidget().height() == window.side.height()
    assert window.centralWidget().geometry().right() == window.width() - 1


def test_side_by_side_always_holds_the_selected_run(window, safe, racy):
    third = safe.but(key="third")
    window.document.show_bundle(Bundle((safe, racy, third)))
    window.runs.tick_only([racy.key, third.key])
    view = window.tabs.show_view("side-by-side")
    for selected, partner in ((third, racy), (safe, third), (racy, third)):
        window.runs.choose(selected.key)
        assert {run.key for run in view.runs} == {selected.key, partner.key}


def test_side_by_side_gives_way_to_a_run_with_no_partner(window, safe, racy):
    window.document.show_bundle(Bundle((safe, racy)))
    window.tabs.show_view("side-by-side")
    window.choices.set_kernel("square")
    window.actions.trigger("run")
    window.wait()
    assert window.tabs.current_name == "traces"

    window.tabs.show_view("side-by-side")
    window.actions.trigger("run")
    window.wait()
    assert window.tabs.current_name == "side-by-side"


def test_a_run_with_nan_looks_calm_nowhere(window, tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void f(global float *y) { y[get_global_id(0)] = sqrt(get_global_id(0) - 2.0f); }"
    )
    window.opening.open([tmp_path / "k.cl"])
    window.actions.trigger("run")
    window.wait()
    row = window.window.runs_panel.item(0).data(Qt.ItemDataRole.AccessibleTextRole)
    assert "▲ unchecked" in row
    assert window.window.banner.word.text() == "▲ UNCHECKED"
