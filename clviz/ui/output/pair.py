"""Two runs and their difference, on linked axes."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtGui import QResizeEvent

from clviz.analysis.titles import pair_titles
from clviz.model.run import BaseRun, Channel
from clviz.model.units import duration
from clviz.ui.charts.legend import Entry, number, run_entry
from clviz.ui.charts.painting import Range
from clviz.ui.output.frame import OutputView, recording_notes
from clviz.ui.output.layout import line_layout, map_layout
from clviz.ui.output.maps import HeatMap
from clviz.ui.output.plot import SheetPlot
from clviz.ui.output.selection import Selection
from clviz.ui.output.sheet import Content, Sheet
from clviz.ui.output.traces import TracePlot

INVITATION = "Run again, or tick another run, to see the two here with their difference."
WITHOUT_TRACES = "One of these runs was saved without its traces."
NOTHING_IN_COMMON = "These runs have no output in common. Choose two runs of the same kernel."


class PairView(OutputView):
    """Three plots in a row: run A, run B and A − B. They are lines, or maps for still images."""

    def __init__(self, selection: Selection) -> None:
        self.lines = [TracePlot(selection) for _ in range(3)]
        self.images = [HeatMap(selection) for _ in range(3)]
        super().__init__(selection, [*self.lines, *self.images], picks_items=True)
        self.runs: tuple[BaseRun, BaseRun] | None = None
        self._names: Mapping[str, str] = {}
        for plot in self.lines[:2]:
            plot.names_lines = False  # the third plot's legend serves all three

    @property
    def panes(self) -> list[SheetPlot]:
        return [plot for plot in self.plots if plot.sheet is not None]

    def show_pair(
        self, a: BaseRun | None, b: BaseRun | None, listed_names: Mapping[str, str] | None = None
    ) -> None:
        self.runs = (a, b) if a and b else None
        self._names = pair_titles(a, b, listed_names) if a and b else {}
        for plot in self.plots:
            plot.sheet = None
        self.invalidate()

    def load(self) -> None:
        if self.runs is None:
            self._show_nothing(INVITATION)
            return
        run_a, run_b = self.runs
        if run_a.traces_left_out or run_b.traces_left_out:
            self._show_nothing(WITHOUT_TRACES)
            return
        names = [name for name in run_a.channels if name in run_b.channels]
        if not names:
            self._show_nothing(NOTHING_IN_COMMON)
            return
        name = self.selection.channel if self.selection.channel in names else names[0]
        a = run_a.channels[name]
        b = run_b.channels[name]
        self.offer(names, a)
        as_images = all(each.plan.image and not each.plan.timed for each in (a, b))
        shown = self.images if as_images else self.lines
        for plot in self.plots:
            plot.setVisible(plot in shown)
            if plot not in shown or (plot.sheet and plot.sheet.channel.name != name):
                plot.sheet = None

        def fill(plot: SheetPlot, run: BaseRun, content: Content) -> None:
            channel = run.channels[name]
            if plot.sheet is not None or plot.empty_text:
                return
            if as_images:
                layout = map_layout(run, channel.plan, per_group=None, image_step=0)
            else:
                layout = line_layout(run, channel.plan)
            plot.sheet = Sheet(run, channel, layout, content)
            plot.sheet.follow(run, channel, b.values)

        for plot, letter, run in zip(shown[:2], "AB", self.runs, strict=True):
            plot.set_empty_text(None)
            fill(plot, run, "values")
            self._head(plot, letter, run)
            plot.notes = recording_notes(run.channels[name])  # the title has the run's marks
        shown[2].set_empty_text(_mismatch(self.runs, a, b))
        fill(shown[2], run_a, "difference")

    def present(self) -> None:
        panes = self.panes
        limits = [plot.sheet.limits for plot in panes[:2] if plot.sheet and plot.sheet.limits]
        for plot in panes[:2]:
            plot.shared_limits = _union(limits) if limits else None
        if len(panes) == 3 and (sheet := panes[2].sheet):
            title = Entry("A − B", "bold", self.theme.text)
            panes[2].heading = [[title, Entry(_largest(sheet))]]
        super().present()
        # A shorter run is drawn on the longer one's axis, so the same place means the same time.
        alike = [plot for plot in panes if plot.x_extent.name == panes[0].x_extent.name]
        wholes = [plot.x_extent.whole for plot in alike]
        for plot in alike:
            plot.x_extent = dataclasses.replace(plot.x_extent, whole=_union(wholes))
        self._level()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._level()

    def _show_nothing(self, why: str) -> None:
        self.offer([], None)
        for plot in self.plots:
            plot.setVisible(plot is self.plots[0])
        self.plots[0].set_empty_text(why)

    def _level(self) -> None:
        lines = max((len(plot.wrapped_legend()) for plot in self.panes), default=0)
        for plot in self.panes:
            plot.least_legend_lines = lines
            plot.lay_out()

    def _head(self, plot: SheetPlot, letter: str, run: BaseRun) -> None:
        theme = self.theme
        name = self._names[run.key]
        wall = Entry(duration(run.timing.program_ms), colour=theme.text)
        plot.heading = [[Entry(f"{letter}: {name}{run.marks}", "bold", theme.text)]]
        plot.lead = [run_entry(theme, run), wall]


def _union(ranges: Sequence[Range]) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _mismatch(runs: tuple[BaseRun, BaseRun], a: Channel, b: Channel) -> str | None:
    if (a.plan.count, a.plan.recorded) != (b.plan.count, b.plan.recorded):
        return (
            "These runs recorded different items, so they cannot be subtracted. "
            "Give both the same sizes."
        )
    if a.plan.timed != b.plan.timed or runs[0].dt != runs[1].dt:
        return (
            "These runs have different time steps, so they cannot be subtracted. "
            "Give both the same one."
        )
    return None


def _largest(sheet: Sheet) -> str:
    window = None if sheet.pending else sheet.values.overview()
    if window is None:
        return ""
    largest = float(np.fmax.reduce(np.abs(np.concatenate(window.grids, axis=None))))
    if largest == 0:
        return "no finite value differs"
    return f"up to {number(largest, 3)} {sheet.channel.plan.declared.unit}"
