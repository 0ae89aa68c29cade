"""Where each sample of an output lies on a plot's axes."""

import math
from dataclasses import dataclass
from typing import TypeVar

from clviz.analysis.outputs.envelope import SampleSource, Span
from clviz.model.base import Array
from clviz.model.plan import OutputPlan
from clviz.model.run import BaseRun
from clviz.ui.charts.painting import Range
from clviz.ui.output.sources import Folded

Place = TypeVar("Place", float, Array)


@dataclass(frozen=True)
class Scale:
    """Evenly spaced cells along an axis. Axes of the same name zoom together, in every view."""

    name: str
    label: str
    unit: str
    length: int
    origin: float = 0.0
    pitch: float = 1.0

    @property
    def extent(self) -> Range:
        start = 0.0 if self.name == "time" else self.at(-0.5)
        return start, self.at(self.length - 0.5)

    def at(self, index: Place) -> Place:
        return self.origin + index * self.pitch

    def index(self, position: float) -> int:
        return min(max(round((position - self.origin) / self.pitch), 0), self.length - 1)

    def span(self, shown: Range, beyond: int = 0) -> Span:
        first = max(self.index(shown[0]) - beyond, 0)
        end = min(self.index(shown[1]) + 1 + beyond, self.length)
        return first, end


@dataclass(frozen=True)
class Layout:
    """A table of cells: the record as it is, or one step of it folded into rows."""

    rows: Scale
    columns: Scale
    folded_step: int | None = None
    image: bool = False

    @property
    def folded(self) -> bool:
        return self.folded_step is not None

    def arrange(self, source: SampleSource) -> SampleSource:
        if self.folded_step is None:
            return source
        return Folded(source, self.folded_step, self.columns.length)

    def sample(self, row: int, column: int) -> tuple[int, int]:
        """A cell's place in the record."""
        if self.folded_step is None:
            return row, column
        return self.folded_step, row * self.columns.length + column

    def cell(self, step: int, column: int) -> tuple[int, int]:
        return divmod(column, self.columns.length) if self.folded else (step, column)


def item_scale(output: OutputPlan) -> Scale:
    pitch = (output.count - 1) / (output.recorded - 1) if output.recorded > 1 else 1.0
    return Scale("item", "item", "index", output.recorded, pitch=pitch)


def item_of(output: OutputPlan, column: int) -> int:
    """As `output.items[column]`, without listing millions of items to get one."""
    return round(item_scale(output).at(float(column)))


def column_of(output: OutputPlan, item: int) -> int:
    return item_scale(output).index(min(max(item, 0), output.count))


def line_layout(run: BaseRun, output: OutputPlan) -> Layout:
    """Against time, a line for each item. With no time axis, one line against the item."""
    if not output.timed:
        return Layout(item_scale(output), Scale("", "", "", 1), folded_step=0)
    if run.dt and run.dt > 0:
        start = (output.first_step + 1) * run.dt
        time = Scale("time", "time", run.time_unit, output.rows, start, output.every * run.dt)
        return Layout(time, item_scale(output))
    steps = Scale("step", "step", "index", output.rows, output.first_step, output.every)
    return Layout(steps, item_scale(output))


def map_layout(
    run: BaseRun, output: OutputPlan, per_group: int | None, image_step: int | None
) -> Layout:
    """An image as it is, items against time, or items in rows of one work-group."""
    if output.image and image_step is not None:
        width, height = output.image
        down = Scale("y", "y", "pixel", height)
        across = Scale("x", "x", "pixel", width)
        return Layout(down, across, folded_step=image_step, image=True)
    if output.timed:
        return line_layout(run, output)
    if per_group and per_group > 1 and output.recorded == output.count:
        width = min(per_group, output.count)
        groups = Scale("group", "work-group", "index", -(-output.count // width))
        places = Scale("place", "item within its work-group", "index", width)
        return Layout(groups, places, folded_step=0)
    width = min(output.recorded, 2 ** math.ceil(math.log2(output.recorded) / 2 + 1))
    height = -(-output.recorded // width)
    pitch = item_scale(output).pitch
    starts = Scale("row", "first item of the row", "index", height, pitch=pitch * width)
    offsets = Scale("offset", "item within the row", "index", width, pitch=pitch)
    return Layout(starts, offsets, folded_step=0)
