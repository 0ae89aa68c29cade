"""Puts the breakdown and the timeline in the Time workspace."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.theme import announcer

if TYPE_CHECKING:
    from clviz.ui.time.breakdown.panel import BreakdownPanel
    from clviz.ui.time.timeline.panel import TimelinePanel


class TimeViews:
    """Keeps both panels on the selected run, from when each is first wanted."""

    def __init__(self, shell: Shell) -> None:
        self._runs = shell.runs
        self._breakdown = Tab(
            WorkspaceName.TIME,
            ViewName.BREAKDOWN,
            self._make_breakdown,
            tip="Writing, the kernel, reading, or idle",
        )
        self._timeline = Tab(
            WorkspaceName.TIME,
            ViewName.TIMELINE,
            self._make_timeline,
            tip="Each call on the host, in the queue and on the device",
        )
        shell.tabs.add(self._breakdown)
        shell.tabs.add(self._timeline)

    @property
    def breakdown(self) -> BreakdownPanel:
        return self._breakdown.panel

    @property
    def timeline(self) -> TimelinePanel:
        return self._timeline.panel

    def reset_zoom(self) -> None:
        if self._timeline.is_built:
            self.timeline.reset_zoom()

    def focus_step(self, step: int, output: str) -> None:
        self.timeline.focus_step(step, output)

    def _make_breakdown(self) -> BreakdownPanel:
        from clviz.ui.time.breakdown.panel import BreakdownPanel

        runs = self._runs
        panel = BreakdownPanel()
        panel.show_runs(runs.ticked, runs.current)
        panel.run_chosen.connect(lambda run: runs.choose(run.key))
        runs.changed.connect(lambda: panel.show_runs(runs.ticked, runs.current))
        announcer().applied.connect(panel.set_theme)
        return panel

    def _make_timeline(self) -> TimelinePanel:
        from clviz.ui.time.timeline.panel import TimelinePanel

        panel = TimelinePanel()
        panel.show_run(self._runs.current)
        self._runs.current_changed.connect(panel.show_run)
        announcer().applied.connect(panel.set_theme)
        return panel
