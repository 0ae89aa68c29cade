"""Tells a sweep's lines apart, with as much as their number allows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from clviz.analysis.noise import LEAST_MS
from clviz.model.base import Array
from clviz.studies.result import case_of
from clviz.sweeps.axes import value_text
from clviz.sweeps.crossover import Crossover, near, races
from clviz.sweeps.result import METRIC_NAMES, Metric, Sweep
from clviz.sweeps.series import Series, best_points, best_text, main_axis, series_of
from clviz.ui.charts.base import plot_font
from clviz.ui.charts.legend import Entry, line_height
from clviz.ui.charts.painting import PixelFrame, draw_line, draw_ring, marker_radius, translucent
from clviz.ui.theme import Theme, blend
from clviz.ui.tune.sweep.chart import SweepPlot
from clviz.ui.tune.sweep.scales import (
    AxisPlacement,
    Tick,
    axis_title,
    compact,
    even_ticks,
    log_ticks,
)


@dataclass(frozen=True)
class Style:
    colour: str
    dashed: bool = False


def hues(theme: Theme) -> tuple[str, ...]:
    """These lines cross and run together, so the first few differ most, in lightness as well as hue."""
    blue, green, violet = theme.series[:3]
    return blue, theme.phases["write"], theme.text, theme.phases["look"], green, violet


def styles_of(
    sweep: Sweep, lines: Sequence[Series], along: str, theme: Theme
) -> tuple[list[Style], list[Entry]]:
    """A style for each line, and their legend."""
    colours = hues(theme)
    firsts = [sweep.points[line.indices[0]] for line in lines]
    if (
        len(lines) > len(colours)
        and along != "device"
        and len({point.spec.device for point in firsts}) > 1
    ):
        others = [axis for axis in sweep.axes if axis not in (along, "device")]
        others = [
            axis for axis in others if len({sweep.value(point, axis) for point in firsts}) > 1
        ]
        cases = [case_of(sweep, point) or sweep.describe(point, others) for point in firsts]
        return _by_device([sweep.device_label(point.spec.device) for point in firsts], cases, theme)
    if len(lines) > 2 * len(colours):  # then the colour shows their order
        last = len(theme.ramp) - 1
        places = [
            (0.15 * theme.dark + 0.85 * number / len(lines)) * last for number in range(len(lines))
        ]
        styles = [
            Style(blend(theme.ramp[int(at)], theme.ramp[int(at) + 1], at % 1)) for at in places
        ]
        between = Entry(f"… {len(lines) - 2:,} more …")
        return styles, [
            _entry(lines[0].label, styles[0]),
            between,
            _entry(lines[-1].label, styles[-1]),
        ]
    styles = [
        Style(colours[number % len(colours)], number >= len(colours))
        for number in range(len(lines))
    ]
    return styles, [_entry(line.label, style) for line, style in zip(lines, styles, strict=True)]


def _by_device(
    devices: list[str], cases: list[str], theme: Theme
) -> tuple[list[Style], list[Entry]]:
    """A colour for each case and dashes for the second device. With more than that, only the devices differ."""
    colours = hues(theme)
    each_device = list(dict.fromkeys(devices))
    each_case = list(dict.fromkeys(cases))
    if len(each_device) == 2 and len(each_case) <= len(colours):
        colour = dict(zip(each_case, colours, strict=False))
        legend = [
            _entry(device, Style(theme.muted, device != devices[0])) for device in each_device
        ]
        legend += [Entry(case, "patch", colour[case]) for case in each_case]
        return [
            Style(colour[case], device != devices[0])
            for device, case in zip(devices, cases, strict=True)
        ], legend
    style = {
        device: Style(colours[number % len(colours)]) for number, device in enumerate(each_device)
    }
    legend = [_entry(device, style[device]) for device in each_device]
    return [style[device] for device in devices], [*legend, Entry("a line for each setting")]


def _entry(text: str, style: Style) -> Entry:
    return Entry(text, "dashed" if style.dashed else "line", style.colour)


MOST_DOTS = 400  # beyond this, dots and quartile bands would only smear the lines


@dataclass(frozen=True)
class Line:
    label: str
    style: Style
    indices: list[int]
    x: Array
    y: Array  # [point, (one quartile, median, the other)], on the axis's scale


class SweepLines(SweepPlot):
    """Log axes unless `log` is off. Drag and scroll to zoom, and double-click to see everything."""

    def __init__(
        self,
        sweep: Sweep | None = None,
        parent: QWidget | None = None,
        *,
        throughput: bool = False,
        log: bool = True,
        **options: Any,
    ) -> None:
        self.throughput = throughput
        self.log = log
        self.lines: list[Line] = []
        self.crossovers: list[Crossover] = []
        self._placement = AxisPlacement((), "slots")
        self._joined = True
        self._crowded = False
        self._zoomed = False
        self._showing: object = None
        super().__init__(sweep, parent, **options)
        self.plotItem.vb.setMouseEnabled(True, True)
        self.plotItem.vb.sigRangeChangedManually.connect(self._note_zoom)
        self.plotItem.vb.sigRangeChanged.connect(self._make_room)

    def _note_zoom(self, *_: Any) -> None:
        self._zoomed = True

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._zoomed = False
        self._pressed = QPointF(-99, -99)  # the release that follows is no second click
        self.present()

    def arrange(self, sweep: Sweep, metric: Metric) -> str | None:
        along = self.along or main_axis(sweep)
        asked = series_of(sweep, along, self.where)
        every = [
            series for series in asked if any(sweep.points[index].wall for index in series.indices)
        ]
        gpus = [key for key, device in sweep.devices.items() if device.kind == "gpu"]
        # The GPU has the first colour in every chart of a talk, whichever device was listed first.
        every.sort(key=lambda series: sweep.points[series.indices[0]].spec.device not in gpus)
        values = sweep.values(along)
        self._placement = placement = AxisPlacement.of(values, self.log)
        self._joined = any(not isinstance(value, str) for value in values)
        styles, self.legend = styles_of(sweep, every, along, self.theme)
        # Lines along a setting that is no number stand side by side in each slot.
        shifts = (
            (np.arange(len(every)) - (len(every) - 1) / 2)
            * min(0.12, 0.7 / max(len(every), 1))
            * (not self._joined)
        )
        self.lines = [
            self._line(sweep, metric, along, *each)
            for each in zip(every, styles, shifts, strict=True)
        ]
        if not self.lines:
            return "No point with these settings was measured. The table gives the reasons."
        self._crowded = self._joined and sum(len(line.indices) for line in self.lines) > MOST_DOTS
        self._conclude(sweep, metric, along)
        self.notes = self.fault_entries(
            [sweep.points[index] for line in self.lines for index in line.indices]
        )
        if any((line.y[:, 0] != line.y[:, 2]).any() for line in self.lines):
            self.notes.append(Entry("medians" if self._crowded else "medians and quartiles"))
        if missing := sum(
            not sweep.points[index].wall for series in asked for index in series.indices
        ):
            self.notes.append(Entry(f"{missing:,} not measured"))
        stepped = any((point.spec.steps or 1) > 1 for point in sweep.points)
        self.set_axis("bottom", *axis_title(along, sweep.units))
        if self.throughput:
            self.set_axis(
                "left", METRIC_NAMES[metric].replace("time", "rate"), f"item{'-step' * stepped}s/s"
            )
        else:
            self.set_axis("left", METRIC_NAMES[metric], "ms")
        self._bottom.supply = lambda low, high, most: placement.ticks(
            low, high, most, along != "items" or not self.log
        )
        self._left.supply = self._y_ticks
        showing = (sweep.key, metric, along, self.throughput, self.log)
        if showing != self._showing or not self._zoomed:
            self._showing = showing
            self._zoomed = False
            low = min(line.y.min() for line in self.lines)
            high = max(line.y.max() for line in self.lines)
            margin = max((high - low) * 0.07, 0.03 if self.log else high * 0.02)
            y_range = (low - margin if self.log else 0.0, high + margin)
            self.plotItem.vb.setRange(xRange=placement.extent, yRange=y_range, padding=0)
        return None

    def _conclude(self, sweep: Sweep, metric: Metric, along: str) -> None:
        """Not while it runs: the first lap has one repeat of some of the points, and would be contradicted."""
        racing = not sweep.running and (len(sweep.devices) > 1 or len(self.lines) <= 2)
        found = races(sweep, metric, along, self.where) if racing else []
        self.crossovers = [crossover for race in found for crossover in race.crossovers]
        self.heading = " ".join(race.text for race in found)
        one_size = not {"items", "steps"}.intersection(sweep.axes)
        if (
            one_size
            and not (found or self.where or sweep.running)
            and len(bests := best_points(sweep, metric)) == 1
        ):
            self.heading = best_text(sweep, bests[0], metric)

    def _line(
        self, sweep: Sweep, metric: Metric, along: str, series: Series, style: Style, shift: float
    ) -> Line:
        times = {
            index: samples
            for index in series.indices
            if (samples := sweep.points[index].samples(metric))
        }
        x = np.array(
            [self._placement.at(sweep.value(sweep.points[index], along)) for index in times]
        )
        y = (
            np.array([(s.low_ms, s.median_ms, s.high_ms) for s in times.values()])
            .reshape(-1, 3)
            .clip(LEAST_MS)
        )
        if self.throughput:
            y = (
                np.array([sweep.points[index].work for index in times], float).reshape(-1, 1)
                / y
                * 1e3
            )
        return Line(series.label, style, list(times), x + shift, np.log10(y) if self.log else y)

    def _y_ticks(self, low: float, high: float, most: int) -> list[Tick]:
        if self.log:
            return [(math.log10(value), compact(value)) for value in log_ticks(low, high, most)]
        return [(value, compact(value)) for value in even_ticks(low, high, most)]

    def draw(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        rect = frame.rect
        theme = self.theme
        painter.setClipRect(rect, Qt.ClipOperation.IntersectClip)
        painter.setPen(QPen(QColor(theme.grid), 1))
        for y, _ in self._left.shown(*frame.y, rect.height()):
            painter.drawLine(QLineF(rect.left() + 1, frame.py(y), rect.right(), frame.py(y)))
        for x, _ in self._bottom.shown(*frame.x, rect.width()):
            painter.drawLine(QLineF(frame.px(x), rect.top(), frame.px(x), rect.bottom() - 1))
        for crossover in self.crossovers:
            self._draw_crossover(painter, frame, crossover)
        placed = [
            (line, frame.px(line.x).clip(-2e4, 2e4), frame.py(line.y).clip(-2e4, 2e4))
            for line in self.lines
        ]
        crowded = self._crowded
        radius = marker_radius(theme) * (0.7 if self._joined else 1.0)
        for line, xs, ys in () if crowded else placed:
            self._draw_spread(painter, line, xs, ys)
        for line, xs, ys in placed:
            colour = line.style.colour
            dashed = line.style.dashed
            if self._joined:
                draw_line(
                    painter,
                    xs,
                    ys[:, 1],
                    colour,
                    theme.line_width * (1 if crowded else 1.25),
                    dashed,
                )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, x, y in zip(line.indices, xs.tolist(), ys[:, 1].tolist(), strict=True):
                if sweep.points[index].faulty:
                    self.draw_fault(
                        painter, sweep.points[index], QPointF(x, y), 0.6 if crowded else 1.0
                    )
                elif not crowded or len(xs) == 1:
                    painter.setPen(
                        QPen(QColor(colour), theme.line_width) if dashed else Qt.PenStyle.NoPen
                    )
                    painter.setBrush(QColor(theme.surface if dashed else colour))
                    painter.drawEllipse(QPointF(x, y), radius, radius)
        if self.selected is not None and (at := self.position_of(self.selected)) is not None:
            draw_ring(painter, theme, at)

    def _draw_spread(self, painter: QPainter, line: Line, xs: Array, ys: Array) -> None:
        if self._joined and len(xs) > 1:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, len(xs) < 100)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(translucent(line.style.colour, 0.2 if len(self.lines) <= 4 else 0.1))
            edge = zip([*xs, *xs[::-1]], [*ys[:, 0], *ys[::-1, 2]], strict=True)
            painter.drawPolygon(QPolygonF([QPointF(x, y) for x, y in edge]))
            return
        for x, (one, _, other) in zip(xs, ys, strict=True):
            painter.fillRect(
                QRectF(x - 6, min(one, other), 12, abs(one - other)),
                translucent(line.style.colour, 0.3),
            )

    def _draw_crossover(self, painter: QPainter, frame: PixelFrame, crossover: Crossover) -> None:
        rect = frame.rect
        theme = self.theme
        left, at, right = (
            frame.px(self._placement.at(x)) for x in (crossover.low, crossover.at, crossover.high)
        )
        painter.fillRect(
            QRectF(left, rect.top(), right - left, rect.height()), translucent(theme.muted, 0.12)
        )
        draw_line(
            painter,
            np.full(2, at),
            np.array([rect.top(), rect.bottom()]),
            theme.text,
            theme.line_width * 0.8,
            True,
        )
        if len(self.crossovers) <= 2:
            painter.setFont(plot_font(theme))
            painter.setPen(QColor(theme.text))
            text = f"crossover ≈ {value_text(near(crossover))}"
            height = line_height(theme)
            width = painter.fontMetrics().horizontalAdvance(text) + 4
            x = at + 6 if at + 6 + width < rect.right() else at - 4 - width
            row = self.crossovers.index(crossover)
            painter.drawText(QRectF(x, rect.top() + 3 + row * height, width, height), text)

    def rows_of_points(self) -> list[list[int]]:
        return [line.indices for line in self.lines]

    def position_of(self, index: int) -> QPointF | None:
        frame = self.frame()
        for line in self.lines:
            if index in line.indices:
                place = line.indices.index(index)
                return QPointF(frame.px(line.x[place]), frame.py(line.y[place, 1]))
        return None

    def index_at(self, position: QPointF) -> int | None:
        frame = self.frame()
        nearest = (marker_radius(self.theme) * 3, -1)
        for line in self.lines if frame.rect.contains(position) else ():
            apart = np.hypot(frame.px(line.x) - position.x(), frame.py(line.y[:, 1]) - position.y())
            nearest = min(nearest, (float(apart.min()), line.indices[int(apart.argmin())]))
        return None if nearest[1] < 0 else nearest[1]
