"""A heat map of one setting against another, usually work-group size against item count."""

import cmath
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from clviz.analysis.noise import LEAST_MS
from clviz.model.timing import Metric
from clviz.model.units import count, duration, rate
from clviz.sweeps.axes import Value, setting_text
from clviz.sweeps.result import METRIC_NAMES, Point, Sweep
from clviz.sweeps.series import Best, best_among, best_text, main_axis, matching
from clviz.ui.charts.axes import Extent, compact
from clviz.ui.charts.legend import ColourBar, Entry
from clviz.ui.charts.painting import (
    CENTRE,
    PixelFrame,
    Range,
    colour_table,
    draw_fault,
    ink_on,
    line_height,
    marker_radius,
    plot_font,
    polygon,
    text_width,
    write,
)
from clviz.ui.tune.sweep.chart import AxisPlacement, SweepPlot, axis_title

ONE_AXIS = (
    "A heat map needs two settings that vary, such as the item count and the work-group size."
)
LEAST_SPAN = 1.5  # so that noise does not take up the whole range of colours
MOST_TICKS = 10
ROUNDEST_FIRST = (1, 2, 5, 3, 1.5, 1.2, 7, 4, 2.5)
STAR = "★"
_TIMED = {"wall": "end to end", "kernel": "in the kernel"}


def rows_axis(sweep: Sweep, along: str) -> str | None:
    others = [axis for axis in sweep.axes if axis != along]

    def merit(axis: str) -> tuple[bool, int]:
        return axis == "work_group", len(sweep.values(axis))

    return max(others, key=merit, default=None)


def key_ticks(limits: Range, most: float) -> list[float]:
    """Both ends, and the round values that fit between, on a log scale with room for `most`."""
    low, high = limits
    apart = (high / low) ** (1 / max(most, 1))
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    rounds = [factor * 10.0**power for factor in ROUNDEST_FIRST for power in powers]
    ticks = [low, high]
    for value in rounds:
        if low < value < high and all(max(value / tick, tick / value) >= apart for tick in ticks):
            ticks.append(value)
    return sorted(ticks)


def _ratio_text(ratio: float) -> str:
    rounded = round(ratio, 1) if ratio < 10 else round(ratio)
    return f"{compact(rounded)}×"


def _rate_text(per_s: float) -> str:
    return rate(per_s, "").replace(" /s", "/s")


@dataclass(frozen=True)
class LogBar(ColourBar):
    """A colour bar on a log scale, with both of its ends named."""

    text_of: Callable[[float], str] = _ratio_text

    def share_of(self, value: float) -> float:
        low, high = self.limits
        return math.log(value / low) / math.log(high / low)

    def ticks(self, most: float) -> list[tuple[float, str]]:
        values = key_ticks(self.limits, min(most / 2, MOST_TICKS))
        return [(self.share_of(value), self.text_of(value)) for value in values]


def _slots(sweep: Sweep, axis: str, indices: Sequence[int]) -> AxisPlacement:
    """A value that only other points have would leave the axis running past the last cell."""
    reached = {sweep.value(sweep.points[index], axis) for index in indices}
    return AxisPlacement(tuple(value for value in sweep.values(axis) if value in reached), "slots")


def _work_unit(sweep: Sweep) -> str:
    stepped = any((point.spec.steps or 1) > 1 for point in sweep.points)
    return "item-steps" if stepped else "items"


def _best_rate_text(sweep: Sweep, best: Best, metric: Metric) -> str:
    point = sweep.points[best.index]
    per_s = point.work / max(point.ms(metric), LEAST_MS) * 1e3
    caveat = " (unchecked)" if point.verdict == "unchecked" else ""
    text = (
        f"Most {_work_unit(sweep)} a second, {_TIMED[metric]}: {_rate_text(per_s)}, "
        f"with {sweep.describe(point)}{caveat}."
    )
    if best.close:
        text += f" {count(len(best.close), 'other is', 'others are')} not clearly behind."
    return text


class SweepHeatMap(SweepPlot):
    """Every sound point on one scale of colours, with the best the brightest and starred.

    Where sizes differ, the smallest would always be the quickest, so the scale is of throughput.
    With `by_column`, colour is instead the time over the best of its column.
    Any third axis is held at its first value, unless `where` gives another.
    """

    title = "Sweep heat map"

    def __init__(
        self,
        sweep: Sweep | None = None,
        *,
        rows: str | None = None,
        by_column: bool = False,
        **options: Any,
    ) -> None:
        self.rows = rows
        self.by_column = by_column
        self.cells: dict[tuple[int, int], int] = {}  # column and row: the point's index
        self.values: dict[int, float] = {}  # what its colour shows, for each sound point
        self.best: int | None = None
        self.outlined: set[int] = set()  # the fastest of each column, or of each size
        self._as_rates = False
        self._scale = LogBar("", (1.0, LEAST_SPAN), ())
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
        shown = [sweep.points[index] for index in self.cells.values()]
        self._compare(sweep, metric)
        self._conclude(sweep, metric)
        self.colour_bar = self._scale if self.values else None
        self.notes += self.fault_entries(shown)
        if any(point.wall is None for point in shown):
            self.notes.append(Entry("not measured", "patch", self.theme.raised))
        self.notes += [Entry(f"only {setting_text(axis, at)}") for axis, at in held.items()]
        self.set_axis("bottom", *axis_title(sweep, along))
        self.set_axis("left", *axis_title(sweep, rows))
        self.bottom_axis.supply = across.ticks
        self.left_axis.supply = up.ticks
        self.x_extent = Extent(across.extent)
        self.y_extent = Extent(up.extent)
        return None

    def _compare(self, sweep: Sweep, metric: Metric) -> None:
        """Sets the values that are coloured, their scale, and which points are outlined."""
        points = sweep.points
        sizes_differ = len({points[index].work for index in self.cells.values()}) > 1
        self._as_rates = sizes_differ and not self.by_column
        groups: dict[int, dict[int, float]] = {}
        for (column, _), index in self.cells.items():
            if points[index].sound:
                group = groups.setdefault(column if self.by_column else points[index].work, {})
                group[index] = max(points[index].ms(metric), LEAST_MS)
        self.values = {}
        self.outlined = set()
        for times_ms in groups.values():
            fastest = min(times_ms, key=times_ms.__getitem__)
            if self.by_column or (sizes_differ and len(times_ms) > 1):
                self.outlined.add(fastest)
            for index, ms in times_ms.items():
                if self.by_column:
                    self.values[index] = ms / times_ms[fastest]
                else:
                    self.values[index] = points[index].work / ms * 1e3 if sizes_differ else ms
        self._scale = self._scale_for(sweep, metric)

    def _scale_for(self, sweep: Sweep, metric: Metric) -> LogBar:
        low = min(self.values.values(), default=1.0)
        high = max(self.values.values(), default=1.0)
        ramp = self.theme.ramp
        if self._as_rates:
            label = f"{_work_unit(sweep)} a second, {_TIMED[metric]}"
            return LogBar(label, (min(low, high / LEAST_SPAN), high), ramp, _rate_text)
        limits = (low, max(high, low * LEAST_SPAN))
        if self.by_column:
            return LogBar("time ÷ best of its column", limits, ramp[::-1])
        return LogBar(METRIC_NAMES[metric], limits, ramp[::-1], duration)

    def _conclude(self, sweep: Sweep, metric: Metric) -> None:
        """No best is named while the sweep runs, as its first lap would mislead."""
        self.best = None
        self.heading = sweep.time_name(metric).capitalize()
        if self.outlined:
            among = "of its column" if self.by_column else "at its size"
            self.notes.append(Entry(f"□ fastest {among}"))
        if self.by_column:
            self.heading += ", coloured within each column: colours do not compare across columns."
        elif sweep.running:
            self.heading += ", so far."
        elif best := best_among(sweep, self.cells.values(), metric):
            self.best = best.index
            text_of = _best_rate_text if self._as_rates else best_text
            self.heading = f"{STAR} {text_of(sweep, best, metric)}"
        else:
            self.heading = "No point here is sound, so none is the best."

    @staticmethod
    def _box(frame: PixelFrame, cell: tuple[int, int]) -> QRectF:
        x, y = cell
        return QRectF(frame.point(x - 0.5, y + 0.5), frame.point(x + 0.5, y - 0.5))

    def draw_sweep(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        theme = self.theme
        metric = self.chosen_metric or sweep.metric
        colours = colour_table(self._scale.stops).tolist()
        first = self._box(frame, (0, 0))
        width = first.width()
        height = first.height()
        roomy = (
            width > text_width(theme, f"{STAR} 8.88 M/s") + 4 and height >= line_height(theme) - 3
        )
        gap = 0.5 if min(width, height) > 8 else -0.25
        first.adjust(gap, gap, -gap, -gap)
        boxes = {
            index: first.translated(x * width, -y * height) for (x, y), index in self.cells.items()
        }
        grounds = dict.fromkeys(boxes, QColor(theme.raised))
        for index, value in self.values.items():
            grounds[index] = QColor(colours[round(255 * self._scale.share_of(value))])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for index, box in boxes.items():
            painter.fillRect(box, grounds[index])
        for index, box in boxes.items():
            point = sweep.points[index]
            if point.sound and not (roomy or index in self.outlined):
                continue
            ink = ink_on(grounds[index].name())
            if index in self.outlined:
                inset = 3.0 if roomy else 1.0
                painter.setPen(QPen(QColor(ink), theme.line_width if roomy else 1))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(box.adjusted(inset, inset, -inset, -inset))
            if point.wall is None:
                fits = roomy and text_width(theme, point.status) < box.width() - 4
                status = point.status if fits else "–"
                write(painter, box, status, theme.muted, CENTRE, clipped=True)
            elif roomy and point.sound:
                self._write_figures(painter, box, index, point.ms(metric), ink)
            else:
                text = duration(point.ms(metric)) if roomy else ""
                self._label_fault(painter, box, point, text, ink)
        if self.best is not None and not roomy:
            self._draw_star(painter, boxes[self.best].center())
        if self.selected in boxes:
            painter.setPen(QPen(QColor(theme.accent), theme.line_width * 2.5))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(boxes[self.selected])

    def _write_figures(
        self, painter: QPainter, box: QRectF, index: int, ms: float, ink: str
    ) -> None:
        """What the colour shows comes first. The time follows a rate, where there is room."""
        line = line_height(self.theme)
        text = _rate_text(self.values[index]) if self._as_rates else duration(ms)
        if self._as_rates and box.height() > 2.4 * line:
            write(painter, box.translated(0, line / 2), f"in {duration(ms)}", ink, CENTRE)
            box = box.translated(0, -line / 2)
        if index == self.best:
            text = f"{STAR} {text}"
        painter.setFont(plot_font(self.theme, bold=index == self.best))
        write(painter, box, text, ink, CENTRE)
        painter.setFont(plot_font(self.theme))

    def _draw_star(self, painter: QPainter, centre: QPointF) -> None:
        """Edged, as it may be larger than its cell."""
        corners = [cmath.rect(2 - turn % 2 * 1.15, turn * math.pi / 5) * -1j for turn in range(10)]
        star = polygon(((at.real, at.imag) for at in corners), marker_radius(self.theme))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(self.theme.surface), 1))
        painter.setBrush(QColor(self.theme.text))
        painter.drawPolygon(star.translated(centre))

    def _label_fault(
        self, painter: QPainter, box: QRectF, point: Point, text: str, ink: str
    ) -> None:
        """A fault's symbol stands before the time, or alone where both do not fit."""
        if not point.faulty:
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
