"""Compares the current run with a baseline: the pinned run, or else the one before it."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from clviz.analysis.noise import ratio_apart
from clviz.model.run import BaseRun
from clviz.model.units import three_figures
from clviz.ui.shell.actions import ABOUT_THE_RUN, Action
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.shell.worker import Job
from clviz.ui.theme import announcer
from clviz.ui.widgets import label, tip

if TYPE_CHECKING:
    from clviz.ui.tune.compare.panel import ComparePanel


def against_baseline(baseline: BaseRun, run: BaseRun) -> str:
    ratio = ratio_apart(baseline.timings, run.timings)
    change = "ambiguous" if baseline.partial or run.partial else ratio.change
    standing = str(change)
    if change in ("faster", "slower"):
        standing = f"{three_figures(max(ratio.median, 1 / ratio.median))}× {change}"
    if run.verdict in ("unsafe", "corrupt"):
        standing += f", but {run.verdict}"
    return f"Against the baseline: {standing}"


class Comparing:
    """Chooses the pair that Compare shows, and says in the status bar how a run stands."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self.pinned: str | None = None
        self.panel: ComparePanel | None = None
        self._held = False  # whether pinning is all that keeps the run in the list
        self._shown: object = None
        self.standing = label()
        self.standing.setContentsMargins(8, 0, 8, 0)
        shell.window.statusBar().addPermanentWidget(self.standing)
        self._tab: Tab[ComparePanel] = Tab(
            WorkspaceName.TUNE,
            ViewName.COMPARE,
            self._make_panel,
            tip="What differs between two runs, and which is faster",
            state=lambda: self._tab.panel,
            heading=self._heading,
            worth_showing=lambda: len(shell.runs.all) > 1,
        )
        shell.tabs.add(self._tab)
        shell.runs.changed.connect(self._refresh)
        shell.actions.add(
            ABOUT_THE_RUN,
            Action(
                "pin",
                "Pin as the baseline",
                self._toggle_pin,
                keys=("Ctrl+B",),
                tip="Compare every later run with this one",
                enabled=shell.runs.current_has_ended,
                checked=self._current_is_pinned,
            ),
            Action(
                "compare",
                "Compare with the baseline",
                lambda: shell.tabs.show_view(ViewName.COMPARE),
            ),
        )
        self._refresh()

    def _heading(self) -> str:
        if self.panel is None or self.panel.pair is None:
            return ""
        baseline, run = self.panel.pair
        return f"{self.panel.name_of(run)} against {self.panel.name_of(baseline)}"

    def _current_is_pinned(self) -> bool:
        run = self._shell.runs.current
        return run is not None and run.key == self.pinned

    def _toggle_pin(self) -> None:
        run = self._shell.runs.current
        self.pin(run.key if run and run.key != self.pinned else None)

    def _make_panel(self) -> ComparePanel:
        from clviz.ui.tune.compare.panel import ComparePanel

        panel = ComparePanel()
        self.panel = panel
        announcer().applied.connect(panel.set_theme)
        panel.baseline_chosen.connect(self.pin)
        panel.run_chosen.connect(self._shell.runs.choose)
        panel.pinned.clicked.connect(
            lambda on: self.pin(panel.pair[0].key if on and panel.pair else None)
        )
        panel.pair_wanted.connect(self._show_pair)
        panel.appeared.connect(self._refresh)
        return panel

    def pin(self, key: str | None) -> None:
        runs = self._shell.runs
        if self._held and self.pinned:
            runs.kept.discard(self.pinned)
        self.pinned = key
        self._held = key not in runs.kept
        if key:
            runs.kept.add(key)
            # Beside every later run in the breakdown, and safe from Remove unticked runs.
            runs.tick(key, True)
        self._refresh()
        self._shell.actions.refresh()

    def compare(self, baseline: str, run: str) -> None:
        self._shell.tabs.show_view(ViewName.COMPARE)
        self._show_pair(baseline, run)

    def _show_pair(self, baseline: str, run: str) -> None:
        """The baseline is pinned only if it would not be chosen anyway."""
        runs = self._shell.runs
        if runs.get(baseline):
            runs.choose(run)
            chosen = self._pair(runs.ended) or ()
            if [each.key for each in chosen] != [baseline, run]:
                self.pin(baseline)

    def _pair(self, finished: list[BaseRun]) -> tuple[BaseRun, BaseRun] | None:
        if len(finished) < 2:
            return None
        current = self._shell.runs.current
        baseline = self._shell.runs.get(self.pinned)
        after = current if current is not None and current in finished else finished[-1]
        if baseline is after:
            return after, next(run for run in reversed(finished) if run is not after)
        if baseline:
            return baseline, after
        place = finished.index(after)
        return finished[place - 1 if place else 1], after

    def _refresh(self) -> None:
        runs = self._shell.runs
        baseline = runs.get(self.pinned)
        current = runs.current
        if baseline is None:
            self.pinned = None
        elif current is baseline:
            self.standing.setText("This run is the baseline")
        elif current and not current.running:
            self.standing.setText(against_baseline(baseline, current))
        else:
            self.standing.setText("")
        self.standing.setToolTip(tip(baseline.title) if baseline else "")
        self.standing.setVisible(baseline is not None)
        if self.panel is None:
            return
        # A hidden panel lets go of its runs, which may have been closed to save memory.
        finished = runs.ended if self.panel.isVisible() else []
        pair = self._pair(finished)
        state = ([id(run) for run in finished], pair, self.pinned)
        if state != self._shown:
            self._shown = state
            if self.panel.show_runs(finished, pair, self.pinned is not None, runs.names) and pair:
                self._compare_outputs(self.panel, pair)

    def _compare_outputs(self, panel: ComparePanel, pair: tuple[BaseRun, BaseRun]) -> None:
        from clviz.analysis.outputs.changes import compare_outputs

        show = functools.partial(panel.show_outputs, pair)
        self._shell.worker.submit(Job(lambda *_: compare_outputs(*pair), show, quiet="compare"))
