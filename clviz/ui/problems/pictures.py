"""The evidence for a problem as a picture: its samples, its look and read, or its source."""

import dataclasses

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from clviz.analysis.time.ordering import find_handover
from clviz.model.finding import EXCERPT_MARK, Finding
from clviz.model.run import BaseRun, Channel, Run
from clviz.ui.code.listing import CodeListing
from clviz.ui.output.layout import column_of, item_scale
from clviz.ui.output.selection import Selection
from clviz.ui.output.sheet import sample_at
from clviz.ui.output.single import TracesView
from clviz.ui.problems.entries import Problem
from clviz.ui.theme import Theme
from clviz.ui.time.timeline.chart import TimelinePlot

GROUPS_SHOWN = 3  # enough to see a pattern, and few enough to see their boundaries
LINES_FOR_TWO = 24  # the height that two pictures need, in lines of text


def _as_lines(run: Run) -> Run:
    """The plot would send the user to the heat map for an image, which may show another run."""
    if not any(output.image for output in run.outputs.values()):
        return run
    outputs = {name: each.model_copy(update={"image": None}) for name, each in run.outputs.items()}
    return dataclasses.replace(run, plan=run.plan.model_copy(update={"outputs": outputs}))


def _channel_of(run: BaseRun, output: str | None) -> Channel | None:
    """Of an output's components, a damaged one comes first."""
    own = [each for each in run.channels.values() if each.output == output and len(each.values)]
    return min(own, key=lambda channel: channel.damage is None, default=None)


class Pictures(QWidget):
    """Each `show_` method adds a picture, and says whether there was one to add."""

    sample_chosen = Signal(object)  # a bad Sample

    def __init__(self) -> None:
        super().__init__()
        self._wanted: list[QWidget] = []
        self.selection = Selection(self)
        self.samples = TracesView(self.selection)
        self.timeline = TimelinePlot()
        self.listing = CodeListing()
        self._all = (
            self.samples,
            self.timeline,
            self.listing,
        )
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(1)
        layout.addWidget(self.samples, 6)  # it has a toolbar too
        layout.addWidget(self.timeline, 5)
        layout.addWidget(self.listing, 5)
        self.selection.chosen.connect(self.sample_chosen)
        self.clear()

    @property
    def is_empty(self) -> bool:
        return not self._wanted

    def set_theme(self, theme: Theme) -> None:
        for picture in self._all:
            picture.set_theme(theme)

    def clear(self) -> None:
        self._wanted = []
        self._arrange()
        self.samples.show_run(None, False)

    def release(self) -> None:
        """The timeline keeps its lanes from one problem to the next, but not beyond its run."""
        self.timeline.show_run(None)

    def show_output(self, run: BaseRun) -> bool:
        channel = _channel_of(run, next(iter(run.outputs), None))
        if channel is None:
            return False
        self._select(channel)
        self.samples.show_run(_as_lines(run) if isinstance(run, Run) else run, False)
        return self._add(self.samples)

    def show_samples(self, run: BaseRun, finding: Finding) -> bool:
        if isinstance(run, Run):
            run = _as_lines(run)
        channel = _channel_of(run, finding.output)
        if channel is None or finding.item is None:
            return False
        selection = self.selection
        end = channel.plan.count - 1
        # An overrun lies off the plot, so the item at that edge stands for it.
        item = min(max(finding.item, 0), end)
        ranges = finding.item_ranges or ((item, item),)
        self._select(channel)
        selection.items = (item,)
        if finding.severity != "note" or finding.item_ranges:
            selection.marked = tuple(
                (min(max(first, 0), end), min(max(last, 0), end)) for first, last in ranges
            )
            selection.per_group = run.items_per_group(channel.output)
        if item == finding.item:
            column = column_of(channel.plan, item)
            selection.cursor = sample_at(
                run, channel, channel.plan.row_of(finding.step or 0), column
            )
        self.samples.show_run(run, False)
        if selection.marked:
            group = selection.per_group or 64
            first = max(0, item // group - GROUPS_SHOWN // 2) * group
            beyond = min(first + GROUPS_SHOWN * group, end + 1)
            selection.set_zoom({item_scale(channel.plan).name: (first - 0.5, beyond - 0.5)})
        return self._add(self.samples)

    def show_handover(self, run: BaseRun, output: str, step: int) -> bool:
        """The host's look at that step, and the read that it needed."""
        handover = find_handover(run.events, step, output) if len(run.events) else None
        if handover is None or not isinstance(run, Run):
            return False
        self.timeline.show_run(run)
        self.timeline.set_focus_on(handover)
        return self._add(self.timeline)

    def show_host_lines(self, finding: Finding) -> bool:
        """A capture keeps the lines around each call that it accuses, and not the whole file."""
        lines = finding.evidence.split("\n")
        marked = [number for number, line in enumerate(lines, 1) if line.startswith(EXCERPT_MARK)]
        if not marked or finding.file is None:
            return False
        self.listing.show_text(finding.file, finding.evidence, marked, "unsafe")
        self.listing.show_top()
        return self._add(self.listing)

    def show_call(self, run: BaseRun, finding: Finding) -> bool:
        """The first call that a capture's finding is about, among its neighbours."""
        at_ns = finding.figures.get("at_ns")
        row = None if at_ns is None else run.events.row_at(int(at_ns))
        if row is None:
            return False
        self.timeline.show_run(run)
        self.timeline.show_call(row)
        return self._add(self.timeline)

    def show_source(self, problem: Problem) -> bool:
        if not problem.places:
            return False
        file = problem.places[0].file
        lines = [place.line for place in problem.places if place.file == file]
        self.listing.show_text(file, problem.files[file], lines, "unsafe")
        return self._add(self.listing)

    def show_printed(self, log: str) -> bool:
        self.listing.show_text("log.txt", log)
        return self._add(self.listing)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._arrange()

    def _select(self, channel: Channel) -> None:
        selection = self.selection
        selection.channel = channel.name
        selection.cursor = None
        selection.zoom = {}
        selection.items = ()
        selection.marked = ()
        selection.per_group = None

    def _add(self, picture: QWidget) -> bool:
        if picture not in self._wanted:
            self._wanted.append(picture)
        self._arrange()
        return True

    def _arrange(self) -> None:
        """Where there is room for only one, it is the first."""
        roomy = self.height() >= LINES_FOR_TWO * self.fontMetrics().height()
        shown = self._wanted if roomy else self._wanted[:1]
        for picture in self._all:
            picture.setVisible(picture in shown)
