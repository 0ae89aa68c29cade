"""A heat map of one setting against another, usually work-group size against item count."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from clviz.analysis.noise import LEAST_MS
from clviz.model.timing import Metric
from clviz.model.units import duration
from clviz.sweeps.axes import Value, axis_label, setting_text
from clviz.sweeps.result import METRIC_NAMES, Point, Sweep
from clviz.sweeps.series import main_axis, matching
from clviz.ui.charts.axes import Extent, compact
from clviz.ui.charts.legend import ColourBar, Entry
from clviz.ui.charts.painting import (
    CENTRE,
    PixelFrame,
    colour_table,
    draw_fault,
    ink_on,
    line_height,
    marker_radius,
    text_width,
    write,
)
from clviz.ui.tune.sweep.chart import AxisPlacement, SweepPlot, axis_title

ONE_AXIS = (
    "A heat map needs two settings that vary, such as the item count and the work-group size."
)
LEAST_SPAN = 1.5  # so that noise does not take up the whole range of colours


def rows_axis(sweep: Sweep, along: str) -> str | None:
    others = [axis for axis in sweep.axes if axis != along]

    def merit(axis: str) -> tuple[bool, int]:
        return axis == "work_group", len(sweep.values(axis))

    return max(others, key=merit, default=None)


def key_ticks(span: float, most: float) -> list[float]:
    """Both ends, and the round ratios that fit between, on a log scale with room for `most`."""
    apart = span ** (1 / max(most, 1))
    rounds = [
        factor * 10.0**power for factor in (1, 2, 5, 3, 1.5, 1.2, 7, 4, 2.5) for power in range(12)
    ]
    ticks = [1.0, span]
    for value in rounds:  # the roundest first
        if 1 < value < span and all(max(value / tick, tick / value) >= apart for tick in ticks):
            ticks.append(value)
    return sorted(ticks)


class RatioBar(ColourBar):
    """A colour bar on a log scale, from 1× up."""

    def ticks(self, most: float) -> list[tuple[float, str]]:
        span = self.limits[1]
        ticks = []
        for ratio in key_ticks(span, most / 1.15):
            rounded = round(ratio, 1) if ratio < 10 else round(ratio)
            ticks.append((math.log(ratio) / math.log(span), f"{compact(rounded)}×"))
        return ticks


def _slots(sweep: Sweep, axis: str, indices: Sequence[int]) -> AxisPlacement:
    """A value that only other points have would leave the axis running past the last cell."""
    reached = {sweep.value(sweep.points[index], axis) for index in indices}
    return AxisPlacement(tuple(value for value in sweep.values(axis) if value in reached), "slots")


class SweepHeatMap(SweepPlot):
    """Colour is the time over its column's best, as the problem's size would swamp all else.

    Any third axis is held at its first value, unless `where` gives another.
    """

    title = "Sweep heat map"

    def __init__(
        self, sweep: Sweep | None = None, *, rows: str | None = None, **options: Any
    ) -> None:
        self.rows = rows
        self.cells: dict[tuple[int, int], int] = {}  # column and row: the point's index
        self.ratios: dict[int, float] = {}  # for each sound point
        self._span = LEAST_SPAN
        super().__init__(sweep, **options)

    def arrange_sweep(self, sweep: Sweep, metric: Metric) -> str | None:
        along = self.along or main_axis(sweep)
        rows = self.rows or rows_axis(sweep, along)
        if rows is None:
            return ONE_AXIS
        held: dict[str, Value] = {
            axis: self.where.get(axis, sweep.values(axis)[0])
            for axis in sweep.axes
            if axis not in (along, rows)
        }
        indices = matching(sweep, held)
        if not indices:
            return "No point has these settings. Choose others under Only."
        across = _slots(sweep, along, indices)
        up = _slots(sweep, rows, indices)
        column_of = {value: at for at, value in enumerate(across.values)}
        row_of = {value: at for at, value in enumerate(up.values)}
        self.cells = {}
        for index in indices:
            point = sweep.points[index]
            cell = (column_of[sweep.value(point, along)], row_of[sweep.value(point, rows)])
            self.cells[cell] = index
        self._compare(sweep, metric)

        title = f"{METRIC_NAMES[metric].capitalize()} by {axis_label(rows)} and {axis_label(along)}"
        self.heading = ", ".join([title, *itertools.starmap(setting_text, held.items())])
        shown = [sweep.points[index] for index in self.cells.values()]
        self.notes = [Entry("□ best of its column"), *self.fault_entries(shown)]
        if any(point.wall is None for point in shown):
            self.notes.append(Entry("not measured", "patch", self.theme.raised))
        # The best is the brightest.
        self.colour_bar = RatioBar("time ÷ best", (1.0, self._span), self.theme.ramp[::-1])
        self.set_axis("bottom", *axis_title(sweep, along))
        self.set_axis("left", *axis_title(sweep, rows))
        self.bottom_axis.supply = across.ticks
        self.left_axis.supply = up.ticks
        self.x_extent = Extent(across.extent)
        self.y_extent = Extent(up.extent)
        return None

    def _compare(self, sweep: Sweep, metric: Metric) -> None:
        times_ms = {
            cell: max(sweep.points[index].ms(metric), LEAST_MS)
            for cell, index in self.cells.items()
            if sweep.points[index].sound
        }
        best_ms: dict[int, float] = {}
        for (column, _), ms in times_ms.items():
            best_ms[column] = min(best_ms.get(column, ms), ms)
        self.ratios = {self.cells[cell]: ms / best_ms[cell[0]] for cell, ms in times_ms.items()}
        self._span = max([LEAST_SPAN, *self.ratios.values()])

    @staticmethod
    def _box(frame: PixelFrame, cell: tuple[int, int]) -> QRectF:
        x, y = cell
        return QRectF(frame.point(x - 0.5, y + 0.5), frame.point(x + 0.5, y - 0.5))

    def draw_sweep(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        theme = self.theme
        metric = self.chosen_metric or sweep.metric
        colours = colour_table(theme.ramp[::-1]).tolist()
        first = self._box(frame, (0, 0))
        width = first.width()
        height = first.height()
        roomy = width > text_width(theme, "0.00 ms") + 8 and height >= line_height(theme) - 3
        gap = 0.5 if min(width, height) > 8 else -0.25
        first.adjust(gap, gap, -gap, -gap)
        boxes = {
            index: first.translated(x * width, -y * height) for (x, y), index in self.cells.items()
        }
        grounds = dict.fromkeys(boxes, QColor(theme.raised))
        for index, ratio in self.ratios.items():
            grounds[index] = QColor(colours[round(255 * math.log(ratio) / math.log(self._span))])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for index, box in boxes.items():
            painter.fillRect(box, grounds[index])
        for index, box in boxes.items():
            point = sweep.points[index]
            best = self.ratios.get(index) == 1
            if point.sound and not (roomy or best):
                continue
            ink = ink_on(grounds[index].name())
            if best:
                inset = max(1.0, gap * 3)
                painter.setPen(QPen(QColor(ink), theme.line_width if roomy else 1))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(box.adjusted(inset, inset, -inset, -inset))
            if point.wall is None:
                fits = roomy and text_width(theme, point.status) < box.width() - 4
                status = point.status if fits else "–"
                write(painter, box, status, theme.muted, CENTRE, clipped=True)
            else:
                text = duration(point.ms(metric)) if roomy else ""
                self._label_cell(painter, box, point, text, ink)
        if self.selected in boxes:
            painter.setPen(QPen(QColor(theme.accent), theme.line_width * 2.5))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(boxes[self.selected])

    def _label_cell(
        self, painter: QPainter, box: QRectF, point: Point, text: str, ink: str
    ) -> None:
        """A fault's symbol stands before the time, or alone where both do not fit."""
        if not point.faulty:
            write(painter, box, text, ink, CENTRE)
            return
        radius = marker_radius(self.theme)
        if text_width(self.theme, text) + radius * 5 >= box.width():
            text = ""
        write(painter, box.translated(radius * 2, 0), text, ink, CENTRE)
        at = box.center() - QPointF(text_width(self.theme, text) / 2, 0)
        scale = min(1.0, min(box.width(), box.height()) / (radius * 3.5))
        draw_fault(painter, self.theme, point.verdict, at, scale)

    def rows_of_points(self) -> list[list[int]]:
        from_the_top = sorted(self.cells, key=lambda cell: (-cell[1], cell[0]))
        rows = itertools.groupby(from_the_top, lambda cell: cell[1])
        return [[self.cells[cell] for cell in row] for _, row in rows]

    def position_of(self, index: int) -> QPointF | None:
        for cell, each in self.cells.items():
            if each == index:
                return self._box(self.frame(), cell).center()
        return None

    def index_at(self, position: QPointF) -> int | None:
        x, y = self.frame().value_at(position)
        return self.cells.get((round(x), round(y)))
