"""Compares the current run with a baseline: the pinned run, or else the one before it."""

from typing import TYPE_CHECKING

from clviz.analysis.noise import ratio_of
from clviz.model.run import Run
from clviz.model.units import three_figures
from clviz.ui.shell.actions import Action
from clviz.ui.shell.worker import Job
from clviz.ui.widgets import label, tip
from clviz.ui.workbench import Workbench

if TYPE_CHECKING:
    from clviz.ui.tune.compare.panel import ComparePanel

ORDER = 41
TAB = "Compare"


def against_baseline(baseline: Run, run: Run) -> str:
    ratio = ratio_of(
        [timing.wall_ms for timing in baseline.timings], [timing.wall_ms for timing in run.timings]
    )
    change = "ambiguous" if baseline.partial or run.partial else ratio.change
    factor = (
        f"{three_figures(max(ratio.median, 1 / ratio.median))}× "
        if change in ("faster", "slower")
        else ""
    )
    fault = f", but {run.verdict}" if run.verdict in ("unsafe", "corrupt") else ""
    return f"Against the baseline: {factor}{change}{fault}"


class Comparing:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.pinned: str | None = None
        self.panel: ComparePanel | None = None
        self._held = False  # whether pinning is all that keeps the run in the list
        self._shown: object = None
        self.standing = label()
        self.standing.setContentsMargins(8, 0, 8, 0)
        bench.window.statusBar().addPermanentWidget(self.standing)
        bench.tabs.add(
            TAB, self._make_panel, 41, "What differs between two runs, and which is faster"
        )
        bench.runs.changed.connect(self._refresh)

        def settled() -> bool:
            return bool(bench.runs.current and not bench.runs.current.running)

        def is_pinned() -> bool:
            return bool(bench.runs.current and bench.runs.current.key == self.pinned)

        def toggle() -> None:
            self.pin(None if is_pinned() or bench.runs.current is None else bench.runs.current.key)

        help_text = "Compare every later run with this one"
        bench.actions.add(
            Action(
                "pin",
                "Run",
                "Pin as the baseline",
                toggle,
                ("Ctrl+B",),
                help_text,
                80,
                settled,
                is_pinned,
            ),
            Action(
                "compare",
                "Run",
                "Compare with the baseline",
                lambda: bench.tabs.show_view(TAB),
                group=80,
            ),
        )
        self._refresh()

    def _make_panel(self) -> "ComparePanel":
        from clviz.ui.tune.compare.panel import ComparePanel

        panel = self.panel = ComparePanel()
        panel.baseline_chosen.connect(self.pin)
        panel.run_chosen.connect(self._bench.runs.choose)
        panel.pinned.clicked.connect(
            lambda on: self.pin(panel.pair[0].key if on and panel.pair else None)
        )
        panel.pair_wanted.connect(self._show_pair)
        panel.appeared.connect(self._refresh)
        return panel

    def pin(self, key: str | None) -> None:
        runs = self._bench.runs
        if self._held and self.pinned:
            runs.kept.discard(self.pinned)
        self.pinned = key
        self._held = key not in runs.kept
        if key:
            runs.kept.add(key)
            runs.tick(
                key, True
            )  # beside every later run in the breakdown, and safe from Remove unticked runs
        self._refresh()
        self._bench.actions.refresh()

    def _show_pair(self, baseline: str, run: str) -> None:
        """The baseline is pinned only if it would not be chosen anyway."""
        runs = self._bench.runs
        if runs.get(baseline):
            runs.choose(run)
            if [each.key for each in self._pair([r for r in runs.all if not r.running]) or ()] != [
                baseline,
                run,
            ]:
                self.pin(baseline)

    def _pair(self, finished: list[Run]) -> tuple[Run, Run] | None:
        if len(finished) < 2:
            return None
        current = self._bench.runs.current
        baseline = self._bench.runs.get(self.pinned)
        after = current if current is not None and current in finished else finished[-1]
        if baseline is after:
            return after, next(run for run in reversed(finished) if run is not after)
        if baseline:
            return baseline, after
        place = finished.index(after)
        return finished[place - 1 if place else 1], after

    def _refresh(self) -> None:
        runs = self._bench.runs
        baseline = runs.get(self.pinned)
        current = runs.current
        if baseline is None:
            self.pinned = None
        elif current is baseline:
            self.standing.setText("This run is the baseline")
        else:
            self.standing.setText(
                against_baseline(baseline, current) if current and not current.running else ""
            )
        self.standing.setToolTip(tip(baseline.title) if baseline else "")
        self.standing.setVisible(baseline is not None)
        if self.panel is None:
            return
        # A hidden panel lets go of its runs, which may have been closed to save memory.
        finished = [run for run in runs.all if not run.running] if self.panel.isVisible() else []
        pair = self._pair(finished)
        if (state := ([id(run) for run in finished], pair, self.pinned)) != self._shown:
            self._shown = state
            if self.panel.show_runs(finished, pair, self.pinned is not None) and pair:
                self._compare_outputs(self.panel, pair)

    def _compare_outputs(self, panel: "ComparePanel", pair: tuple[Run, Run]) -> None:
        from clviz.analysis.outputs.changes import compare_outputs

        self._bench.worker.submit(
            Job(
                lambda *_: compare_outputs(*pair),
                lambda found: panel.show_outputs(pair, found),
                quiet="compare",
            )
        )


def install(bench: Workbench) -> Comparing:
    return Comparing(bench)
