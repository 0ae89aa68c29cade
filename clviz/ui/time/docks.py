"""The two docks under the view: where the time went, and the timeline."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QStackedWidget, QWidget

from clviz.model.run import Run
from clviz.ui.shell.services import Shell
from clviz.ui.theme import announcer
from clviz.ui.widgets import having, label, later

if TYPE_CHECKING:
    from clviz.ui.time.breakdown.panel import BreakdownPanel
    from clviz.ui.time.timeline.panel import TimelinePanel

BUILD_EVERY_MS = 120
NO_BREAKDOWN = "Press Run to see where the time goes: writing, the kernel, reading, or idle."
NO_TIMELINE = "Press Run to see each call on the host, in the queue and on the device."

Panel = TypeVar("Panel", bound=QWidget, covariant=True)


class Deferred(QStackedWidget, Generic[Panel]):
    """Shows a sentence in place of a panel, which need not be built until it is wanted."""

    def __init__(self, make: Callable[[], Panel], sentence: str) -> None:
        super().__init__()
        self._make = make
        self._panel: Panel | None = None
        self.sentence = having(
            label(sentence, wrap=True, muted=True),
            alignment=Qt.AlignmentFlag.AlignCenter,
            margin=16,
            objectName="placeholder",
        )
        self.addWidget(self.sentence)

    def panel(self) -> Panel:
        if self._panel is None:
            self._panel = self._make()
            self.addWidget(self._panel)
        return self._panel

    def reveal(self, shown: bool) -> None:
        self.setCurrentWidget(self.panel() if shown else self.sentence)


class TimingDocks:
    """Keeps both panels on the current run, and lends their room to a tab that wants it."""

    def __init__(self, shell: Shell) -> None:
        window = shell.window
        self._shell = shell
        self._breakdown = Deferred(self._make_breakdown, NO_BREAKDOWN)
        self._timeline = Deferred(self._make_timeline, NO_TIMELINE)
        self.holders: tuple[Deferred[QWidget], ...] = (self._breakdown, self._timeline)
        self.docks = [window.docks["breakdown"], window.docks["timeline"]]
        self.lends_room = True  # a talk arranges the docks itself
        self._lent: set[QDockWidget] = set()
        window.breakdown_layout.addWidget(self._breakdown, 1)
        window.docks["timeline"].setWidget(self._timeline)
        window.started.connect(self._build_soon)
        shell.tabs.currentChanged.connect(lambda _: self.follow_tab())
        shell.runs.current_changed.connect(self._show_current)
        shell.runs.changed.connect(self._show_ticked)
        # Once the user has shown or closed a dock, it is theirs.
        for dock in self.docks:
            dock.toggleViewAction().triggered.connect(functools.partial(self._leave_alone, dock))

    @property
    def breakdown(self) -> BreakdownPanel:
        return self._breakdown.panel()

    @property
    def timeline(self) -> TimelinePanel:
        return self._timeline.panel()

    def reset_zoom(self) -> None:
        self.timeline.reset_zoom()

    def focus_step(self, step: int, output: str) -> None:
        dock = self._shell.window.docks["timeline"]
        dock.show()
        dock.raise_()
        self.timeline.focus_step(step, output)

    def follow_tab(self) -> None:
        if not self.lends_room or self._shell.worker.closed:
            return
        if not self._shell.tabs.current.wants_room:
            self.take_room_back()
            return
        for dock in self.docks:
            if not (dock.isHidden() or dock.isFloating()):
                self._lent.add(dock)
                dock.hide()

    def take_room_back(self) -> None:
        while self._lent:
            self._lent.pop().show()

    def _leave_alone(self, dock: QDockWidget, *_: object) -> None:
        self._lent.discard(dock)

    def _make_breakdown(self) -> BreakdownPanel:
        from clviz.ui.time.breakdown.panel import BreakdownPanel

        panel = BreakdownPanel()
        panel.run_chosen.connect(lambda run: self._shell.runs.choose(run.key))
        announcer().applied.connect(panel.set_theme)
        return panel

    def _make_timeline(self) -> TimelinePanel:
        from clviz.ui.time.timeline.panel import TimelinePanel

        panel = TimelinePanel()
        announcer().applied.connect(panel.set_theme)
        return panel

    def _build_soon(self) -> None:
        """In turn while the devices are being found, so neither the start nor a first Run waits."""
        for turn, holder in enumerate(self.holders, 1):
            later(turn * BUILD_EVERY_MS, holder, holder.panel)

    def _show_current(self, run: Run | None) -> None:
        if run and run.running:
            self.take_room_back()
        self.timeline.show_run(run)

    def _show_ticked(self) -> None:
        runs = self._shell.runs
        for holder in self.holders:
            holder.reveal(bool(runs.all))
        self.breakdown.show_runs(runs.ticked, runs.current)
