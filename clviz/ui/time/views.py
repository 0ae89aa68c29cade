"""Keeps the Time workspace, and the bar under Output, on the selected run."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal

from clviz.model.timing import Timing
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.time.diagnosis.diagnosing import Diagnosing

if TYPE_CHECKING:
    from clviz.ui.time.breakdown.strip import BreakdownStrip
    from clviz.ui.time.timeline.panel import TimelinePanel
    from clviz.ui.time.workspace import TimeWorkspace

BARS_UNDER_OUTPUT = 4


class TimeViews(QObject):
    """Each is built when wanted: the bar with the first run, and Time when it is shown."""

    launch_wanted = Signal(int)  # its row in the selected capture's log
    inspection_wanted = Signal()  # of the selected run

    def __init__(self, shell: Shell, diagnosing: Diagnosing) -> None:
        super().__init__(shell.window)
        self._tabs = shell.tabs
        self._runs = shell.runs
        self._diagnosing = diagnosing
        self._has_bar = False
        self._tab = Tab(
            WorkspaceName.TIME,
            ViewName.BREAKDOWN,
            self._make_workspace,
            tip="The breakdown, what could be gained, and the timeline",
            label="Time",
            also={ViewName.TIMELINE: self._turn_to_timeline, ViewName.DIAGNOSIS: self._diagnose},
            state=lambda: self.breakdown,
        )
        shell.tabs.add(self._tab)
        shell.runs.changed.connect(self._show_runs)

    @property
    def breakdown(self) -> TimeWorkspace:
        return self._tab.panel

    @property
    def timeline(self) -> TimelinePanel:
        return self.breakdown.timeline

    @functools.cached_property
    def bar(self) -> BreakdownStrip:
        from clviz.ui.time.breakdown.strip import BreakdownStrip

        bar = BreakdownStrip(BARS_UNDER_OUTPUT)
        bar.setObjectName("footer-bar")
        bar.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        bar.run_chosen.connect(lambda run: self._runs.choose(run.key))
        bar.activated.connect(lambda: self._tabs.show_view(WorkspaceName.TIME))
        self._tabs.add_footer(WorkspaceName.OUTPUT, bar)
        self._has_bar = True
        return bar

    def reset_zoom(self) -> None:
        if self._tab.is_built:
            self.timeline.reset_zoom()

    def show_replay(self, so_far: Mapping[str, Timing]) -> None:
        """Show these runs, by key, as they stood at an instant."""
        self.bar.show_replay(so_far)
        self.breakdown.show_replay(so_far)

    def _turn_to_timeline(self) -> None:
        from clviz.ui.time.workspace import TimePage

        self.breakdown.turn_to(TimePage.TIMELINE)

    def _diagnose(self) -> None:
        """The roofline stands under the ranking, where there is one to draw."""
        from clviz.ui.time.workspace import TimePage

        if self._diagnosing.shown.limits:
            self.breakdown.turn_to(TimePage.ROOFLINE)

    def _make_workspace(self) -> TimeWorkspace:
        from clviz.ui.time.workspace import TimeWorkspace

        runs = self._runs
        diagnosing = self._diagnosing
        workspace = TimeWorkspace()
        workspace.show_runs(runs.ticked, runs.current, runs.names)
        workspace.show_diagnosis(diagnosing.shown)
        workspace.run_chosen.connect(runs.choose)
        workspace.timeline.launch_wanted.connect(self.launch_wanted)
        workspace.try_wanted.connect(diagnosing.try_change)
        workspace.ranking.inspection_wanted.connect(self.inspection_wanted)
        workspace.measure_wanted.connect(diagnosing.measure)
        diagnosing.changed.connect(workspace.show_diagnosis)
        return workspace

    def _show_runs(self) -> None:
        runs = self._runs
        if runs.current or self._has_bar:
            self.bar.compare(runs.ticked, runs.current, runs.names)
            self.bar.setVisible(runs.current is not None)
        if self._tab.is_built:
            self.breakdown.show_runs(runs.ticked, runs.current, runs.names)
