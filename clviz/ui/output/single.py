"""The three views of one run: traces, heat map and difference."""

from collections.abc import Mapping

from PySide6.QtCore import Signal

from clviz.model.run import BaseRun, Channel, Run
from clviz.ui.charts.legend import Entry
from clviz.ui.output.frame import NO_TRACES, OutputView, notes_on
from clviz.ui.output.layout import Layout, line_layout, map_layout
from clviz.ui.output.maps import DamageMap, HeatMap
from clviz.ui.output.plot import SheetPlot
from clviz.ui.output.selection import Selection
from clviz.ui.output.sheet import Content, Sheet
from clviz.ui.output.traces import TracePlot

NO_OUTPUTS = (
    "This kernel has no outputs. Give an argument the role 'output' to see its values here."
)
NOTHING_WATCHED = (
    'This capture recorded no buffer. To see one here, press "Plot a buffer" in Printed.'
)


def _why_no_samples(run: BaseRun) -> str:
    if run.outputs or run.running:
        return "Waiting for the first samples…"
    return NO_OUTPUTS if isinstance(run, Run) else NOTHING_WATCHED


class RunView(OutputView):
    """One plot of the chosen channel of one run."""

    run_shown = Signal()

    content: Content
    invitation: str

    def __init__(self, selection: Selection, plot: SheetPlot, picks_items: bool = False) -> None:
        super().__init__(selection, [plot], picks_items)
        self.plot = plot
        self.run: BaseRun | None = None
        self._restart = True
        self._replayed: Mapping[tuple[str, str], int] = {}

    def show_run(self, run: BaseRun | None, continues: bool) -> None:
        """`continues`: the rows that were shown before have not changed."""
        self.run = run
        self._restart |= not continues
        if not continues and not self.isVisible():
            self.plot.sheet = None  # a hidden view must not keep an old run's samples alive
        self.invalidate()
        self.run_shown.emit()

    def show_rows(self, rows: Mapping[tuple[str, str], int]) -> None:
        self._replayed = rows
        sheet = self.plot.sheet
        if sheet is None or not sheet.layout.image:
            return
        if self.layout_for(sheet.run, sheet.channel) != sheet.layout:
            self.invalidate()

    def layout_for(self, run: BaseRun, channel: Channel) -> Layout:
        cursor = self.selection.cursor
        last = max(0, len(channel.values) - 1)
        step = last
        if cursor and cursor.step is not None:
            step = min(channel.plan.row_of(cursor.step), last)
        if (replayed_rows := self._replayed.get((run.key, channel.output))) is not None:
            step = max(0, replayed_rows - 1)
        per_group = self.selection.per_group or run.items_per_group(channel.output)
        return map_layout(run, channel.plan, per_group, step)

    def obstacle(self, run: BaseRun, channel: Channel) -> str | None:
        """Why the channel cannot be drawn, if it cannot."""
        if len(channel.values) or (run.running and channel.plan.timed):
            return None
        if run.running:
            return f"{channel.name} will appear when the kernel has finished."
        return f"The run ended before {channel.name} was read. Run it again to the end."

    def default_channel(self, channels: Mapping[str, Channel]) -> Channel | None:
        return next(iter(channels.values()), None)

    def make_sheet(self, run: BaseRun, channel: Channel, layout: Layout) -> Sheet:
        return Sheet(run, channel, layout, self.content)

    def load(self) -> None:
        run = self.run
        plot = self.plot
        channels = run.channels if run else {}
        channel = channels.get(self.selection.channel or "") or self.default_channel(channels)
        self.offer(list(channels), channel)
        if run is None:
            plot.set_empty_text(self.invitation)
        elif run.traces_left_out:
            plot.set_empty_text(NO_TRACES)
        elif channel is None:
            plot.set_empty_text(_why_no_samples(run))
        else:
            plot.set_empty_text(self.obstacle(run, channel))
        if run is None or channel is None or plot.empty_text:
            plot.sheet = None
            return
        layout = self.layout_for(run, channel)
        sheet = plot.sheet
        same = sheet and sheet.layout == layout and sheet.channel.name == channel.name
        if sheet is None or self._restart or not same:
            sheet = self.make_sheet(run, channel, layout)
            plot.sheet = sheet
        self._restart = False
        sheet.follow(run, channel, channel.expected)
        plot.notes = notes_on(run, channel, self.theme)
        if layout.image and channel.plan.timed:
            plot.notes += [Entry(f"step {channel.plan.step_of(layout.folded_step or 0):,}")]
        elif channel.plan.image and not layout.image:
            plot.notes += [Entry("This output is an image: the Picture view shows it as one.")]


class TracesView(RunView):
    """The picked items as lines, over their reference."""

    content = "compared"
    invitation = "Choose a kernel and press Run. Its output is drawn here while it runs."

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection, TracePlot(selection), picks_items=True)

    def layout_for(self, run: BaseRun, channel: Channel) -> Layout:
        return line_layout(run, channel.plan)


class HeatMapView(RunView):
    """Every item at once, coloured by its value."""

    content = "values"
    invitation = "Press Run to see every item at once, coloured by its value."

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection, HeatMap(selection))


class DifferenceView(RunView):
    """Where the output departs from its reference, and how."""

    content = "difference"
    invitation = "Press Run to see where the output differs from its reference, and how."

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection, DamageMap(selection))

    def obstacle(self, run: BaseRun, channel: Channel) -> str | None:
        if channel.expected is not None or channel.damage is not None:
            return super().obstacle(run, channel)
        if not isinstance(run, Run):
            return (
                f"There is no reference for {channel.name}. "
                "To find a launch that differs, capture again and replay on another device."
            )
        if run.plan.spec.reference == "off":
            return (
                "Checking was off for this run. "
                "Choose a reference and run again to see where the output differs."
            )
        if run.running:
            return "The difference will appear when the reference is ready."
        return (
            f"There is no reference for {channel.name}. Choose a device as the reference, "
            "or add one to the kernel's manifest, and run again."
        )
