"""What the plots of a sweep share: a heading, a choice of points, and how values lie on an axis."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPainter

from clviz.model.finding import Verdict
from clviz.model.timing import Metric
from clviz.sweeps.axes import Value, axis_label, value_text
from clviz.sweeps.result import Point, Sweep
from clviz.ui.charts.axes import SuppliedAxis, Tick, even_ticks, log_ticks
from clviz.ui.charts.base import Chart, Margins
from clviz.ui.charts.legend import Entry, heading_lines, verdict_entry
from clviz.ui.charts.painting import PixelFrame, Range, line_height
from clviz.ui.shell.wording import as_control

NO_SWEEP = "There is no sweep yet."
NONE_MEASURED = "No point with these settings was measured. The table gives the reasons."
MOST_NAMED_VALUES = 12
LEGEND_SHARE = 0.2  # of the height
_UNITS = {
    "items": "count",
    "steps": "count",
    "work_group": "items",
    "timeout_s": "s",
    "repeats": "count",
}


def remark_of(point: Point) -> str:
    """Why it has its outcome, in one line that names controls."""
    return " ".join(point.worded(as_control).remark.split())


def axis_heading(axis: str) -> str:
    """For a list or a table. The name of a parameter or a define keeps its case."""
    label = axis_label(axis)
    return label if "." in axis else label[0].upper() + label[1:]


def axis_title(sweep: Sweep, axis: str) -> tuple[str, str]:
    """The label and the unit."""
    return axis_label(axis), sweep.units.get(axis) or _UNITS.get(axis, "")


@dataclass(frozen=True)
class AxisPlacement:
    """Numbers lie on a log or a linear scale. Anything else takes the next free slot."""

    values: tuple[Value, ...]
    kind: Literal["log", "linear", "slots"]

    @classmethod
    def of(cls, values: Sequence[Value], log: bool = True) -> "AxisPlacement":
        numbers = [value for value in values if not isinstance(value, str)]
        if len(numbers) < max(len(values), 2):
            return cls(tuple(values), "slots")
        if log and 0 < min(numbers) * 8 <= max(numbers):
            return cls(tuple(values), "log")
        return cls(tuple(values), "linear")

    def at(self, value: Value) -> float:
        if self.kind == "slots" or isinstance(value, str):
            return float(self.values.index(value))
        return math.log10(value) if self.kind == "log" else float(value)

    @property
    def extent(self) -> Range:
        if self.kind == "slots":
            return -0.5, max(len(self.values), 1) - 0.5
        low = self.at(self.values[0])
        high = self.at(self.values[-1])
        margin = (high - low) * 0.04
        return low - margin, high + margin

    def ticks(self, low: float, high: float, most: int, name_values: bool = True) -> list[Tick]:
        """With few values, the values themselves."""
        if self.kind == "slots" or (name_values and len(self.values) <= MOST_NAMED_VALUES):
            return [(self.at(value), value_text(value)) for value in self.values]
        if self.kind == "log":
            return log_ticks(low, high, most)
        return even_ticks(low, high, most)


class SweepPlot(Chart):
    """A chart of one sweep, whose points can be chosen by the pointer or the arrow keys."""

    picked = Signal(int)  # the index of a point
    pointed = Signal(int)  # the same under the pointer or reached by the arrow keys, or -1

    title = "Sweep"

    def __init__(
        self,
        sweep: Sweep | None = None,
        *,
        metric: Metric | None = None,
        along: str | None = None,
        where: Mapping[str, Value] | None = None,
    ) -> None:
        """By default, what the sweep timed along its main axis. `where` holds some axes still."""
        self.bottom_axis = SuppliedAxis("bottom")
        self.left_axis = SuppliedAxis("left")
        super().__init__(self.title, self.bottom_axis, self.left_axis)
        self.sweep = sweep
        self.chosen_metric = metric
        self.along = along
        self.where = dict(where or {})
        self.heading = ""  # the finding, in a sentence
        self.notes: list[Entry] = []  # after the legend, and never cut short as it is
        self.selected: int | None = None
        self.refresh()

    def arrange_sweep(self, sweep: Sweep, metric: Metric) -> str | None:
        """Work out what to draw, or say why there is nothing."""
        raise NotImplementedError

    def draw_sweep(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        raise NotImplementedError

    def index_at(self, position: QPointF) -> int | None:
        raise NotImplementedError

    def rows_of_points(self) -> list[list[int]]:
        """The indices that are drawn, as the arrow keys walk them."""
        raise NotImplementedError

    def position_of(self, index: int) -> QPointF | None:
        """Where a point is drawn, in the widget's pixels."""
        raise NotImplementedError

    def set_sweep(self, sweep: Sweep | None) -> None:
        self.sweep = sweep
        self.refresh()

    def select(self, index: int | None) -> None:
        self.selected = index
        self.redraw()

    def arrange(self) -> None:
        self.heading = ""
        self.legend = []
        self.notes = []
        sweep = self.sweep
        if sweep is None:
            self.set_empty_text(NO_SWEEP)
        elif any(point.wall for point in sweep.points):
            self.set_empty_text(self.arrange_sweep(sweep, self.chosen_metric or sweep.metric))
        elif sweep.running:
            self.set_empty_text("Measuring the first point…")
        elif sweep.points:
            first = remark_of(sweep.points[0])
            self.set_empty_text(f"No point was measured. The first says: {first}")
        else:
            self.set_empty_text("No point was measured.")
        self.bottom_axis.forget_ticks()
        self.left_axis.forget_ticks()

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        if self.sweep is not None:
            self.draw_sweep(painter, self.sweep, frame)

    def margins(self) -> Margins:
        return Margins(top=8, right=0 if self.colour_bar else 22, bottom=5)

    def legend_lines(self) -> list[list[Entry]]:
        """The legend is cut short where it would crowd the plot out."""
        most = max(2, int(self.height() * LEGEND_SHARE / line_height(self.theme)))
        lines = self.wrapped(self.legend + self.notes)
        kept = len(self.legend)
        while len(lines) > most and kept:
            kept -= 1
            rest = Entry(f"and {len(self.legend) - kept:,} more")
            lines = self.wrapped([*self.legend[:kept], rest, *self.notes])
        return heading_lines(self.theme, self.heading, self.legend_width_px) + lines

    def fault_entries(self, points: Iterable[Point]) -> list[Entry]:
        present = {point.verdict for point in points if point.wall}
        faults: tuple[Verdict, ...] = ("unsafe", "corrupt")
        return [verdict_entry(self.theme, verdict) for verdict in faults if verdict in present]

    def arrow_pressed(self, right: int, up: int) -> bool:
        rows = self.rows_of_points()
        if not rows:
            return False
        row = rows[0]
        place = 0
        for number, each in enumerate(rows):
            if self.selected in each:
                row = rows[min(max(number - up, 0), len(rows) - 1)]
                place = min(max(each.index(self.selected) + right, 0), len(row) - 1)
                break
        self.select(row[place])
        self.pointed.emit(self.selected)
        return True

    def enter_pressed(self) -> bool:
        if not any(self.selected in row for row in self.rows_of_points()):
            return False
        self.picked.emit(self.selected)
        return True

    def clicked(self, point: QPointF, add: bool) -> None:
        if (index := self.index_at(point)) is not None:
            self.select(index)
            self.picked.emit(index)

    def hovered(self, point: QPointF | None) -> None:
        index = None if point is None else self.index_at(point)
        if index is None:
            self.viewport().setCursor(Qt.CursorShape.ArrowCursor)
            self.pointed.emit(-1)
        else:
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
            self.pointed.emit(index)
