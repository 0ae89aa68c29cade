"""Two runs and their difference, on linked axes."""

import numpy as np
from PySide6.QtGui import QResizeEvent

from clviz.model.run import Channel, Run
from clviz.model.units import duration
from clviz.ui.charts.legend import Entry, number
from clviz.ui.charts.navigation import Axis
from clviz.ui.charts.selection import Selection
from clviz.ui.output.frame import OutputView, notes_on
from clviz.ui.output.layout import line_layout, map_layout
from clviz.ui.output.maps import HeatMap
from clviz.ui.output.sheet import Sheet
from clviz.ui.output.traces import TracePlot
from clviz.ui.theme import VERDICT_SYMBOLS

INVITATION = (
    "Two runs appear here with their difference. Run on two devices, or press Fix on a corrupt run."
)


class PairView(OutputView):
    def __init__(self, selection: Selection) -> None:
        self.lines = [TracePlot(selection) for _ in range(3)]
        self.images = [HeatMap(selection) for _ in range(3)]
        super().__init__(selection, [*self.lines, *self.images], picks_items=True)
        self.runs: tuple[Run, Run] | None = None
        for plot in self.lines[:2]:
            plot.names_lines = False  # the third plot's legend serves all three

    @property
    def panes(self) -> list[TracePlot | HeatMap]:
        return [plot for plot in (*self.lines, *self.images) if plot.sheet is not None]

    def show_pair(self, a: Run | None, b: Run | None) -> None:
        self.runs = (a, b) if a and b else None
        for plot in self.plots:
            plot.sheet = None
        self.invalidate()

    def load(self) -> None:
        names = (
            [name for name in self.runs[0].channels if name in self.runs[1].channels]
            if self.runs
            else []
        )
        if self.runs is None or not names:
            self.offer([], None)
            for plot in self.plots:
                plot.setVisible(plot is self.plots[0])
            unlike = "These runs have no output in common. Choose two runs of the same kernel."
            self.plots[0].set_empty_text(unlike if self.runs else INVITATION)
            return
        name = self.selection.channel if self.selection.channel in names else names[0]
        a, b = (run.channels[name] for run in self.runs)
        self.offer(names, a)
        as_images = bool(a.plan.image and b.plan.image and not a.plan.timed and not b.plan.timed)
        shown = self.images if as_images else self.lines
        for plot in self.plots:
            plot.setVisible(plot in shown)
            if plot not in shown or (plot.sheet and plot.sheet.channel.name != name):
                plot.sheet = None
        for index, (plot, run, channel) in enumerate(
            zip(shown, (*self.runs, self.runs[0]), (a, b, a), strict=True)
        ):
            plot.set_empty_text(_mismatch(self.runs, a, b) if index == 2 else None)
            if plot.sheet is None and not plot.empty_text:
                plan = run.plan
                layout = (
                    map_layout(plan, channel.plan, None, 0)
                    if as_images
                    else line_layout(plan, channel.plan)
                )
                plot.sheet = Sheet(run, channel, layout, "difference" if index == 2 else "values")
                plot.sheet.follow(run, channel, b.values)
            if index < 2:
                self._head(plot, "AB"[index], run)
                plot.notes = notes_on(run, channel, self.theme)[
                    bool(run.marks) :
                ]  # the title has the marks

    def present(self) -> None:
        panes = self.panes
        limits = [plot.sheet.limits for plot in panes[:2] if plot.sheet and plot.sheet.limits]
        for plot in panes[:2]:
            plot.shared_limits = (
                (min(low for low, _ in limits), max(high for _, high in limits)) if limits else None
            )
        if len(panes) == 3 and (sheet := panes[2].sheet):
            title = Entry("A − B", "bold", self.theme.text)
            panes[2].heading = [[title, Entry(_largest(sheet))]]
        super().present()
        # A shorter run is drawn on the longer one's axis, so that the same place means the same time.
        alike = [plot for plot in panes if plot.x_axis.name == panes[0].x_axis.name]
        for plot in alike:
            whole = (
                min(each.x_axis.whole[0] for each in alike),
                max(each.x_axis.whole[1] for each in alike),
            )
            plot.x_axis = Axis(plot.x_axis.name, whole, plot.x_axis.least)
        self._level()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._level()

    def _level(self) -> None:
        lines = max((len(plot.wrapped_legend()) for plot in self.panes), default=0)
        for plot in self.panes:
            plot.legend_lines = lines
            plot.sync()

    def _head(self, plot: TracePlot | HeatMap, letter: str, run: Run) -> None:
        theme = self.theme
        verdict = Entry(
            f"{VERDICT_SYMBOLS[run.verdict]} {run.verdict}", "bold", theme.verdicts[run.verdict]
        )
        wall = Entry(duration(run.timing.wall_ms), colour=theme.text)
        plot.heading = [[Entry(f"{letter}: {run.title}", "bold", theme.text)]]
        plot.lead = [verdict, wall]


def _mismatch(runs: tuple[Run, Run], a: Channel, b: Channel) -> str | None:
    if (a.plan.count, a.plan.recorded) != (b.plan.count, b.plan.recorded):
        return "These runs recorded different items, so they cannot be subtracted. Give both the same sizes."
    if a.plan.timed != b.plan.timed or runs[0].plan.dt != runs[1].plan.dt:
        return "These runs have different time steps, so they cannot be subtracted. Give both the same one."
    return None


def _largest(sheet: Sheet) -> str:
    window = None if sheet.pending else sheet.values.overview()
    if window is None:
        return ""
    largest = float(np.fmax.reduce(np.abs(np.concatenate(window.grids, axis=None))))
    if largest == 0:
        return "no finite value differs"
    return f"up to {number(largest, 3)} {sheet.channel.plan.declared.unit}"
