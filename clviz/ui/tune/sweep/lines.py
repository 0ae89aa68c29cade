"""A sweep as lines of time or throughput, told apart by as much as their number allows."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from clviz.analysis.noise import LEAST_MS
from clviz.model.base import Array
from clviz.model.timing import Metric
from clviz.studies.result import case_of
from clviz.sweeps.axes import value_text
from clviz.sweeps.crossover import Crossover, near, races
from clviz.sweeps.result import Sweep
from clviz.sweeps.series import Series, best_points, best_text, main_axis, series_of
from clviz.ui.charts.axes import Extent, even_ticks, log_ticks
from clviz.ui.charts.legend import Entry
from clviz.ui.charts.painting import (
    FAR_PX,
    PixelFrame,
    Range,
    draw_fault,
    draw_grid,
    draw_line,
    draw_ring,
    line_height,
    marker_radius,
    polygon,
    text_width,
    translucent,
    write,
)
from clviz.ui.theme import Theme, blend
from clviz.ui.tune.sweep.chart import NONE_MEASURED, AxisPlacement, SweepPlot, axis_title

MOST_DOTS = 400  # beyond this, dots and quartile bands would only smear the lines


@dataclass(frozen=True)
class Style:
    """What tells one line from the others."""

    colour: str
    dashed: bool = False


def styles_of(
    sweep: Sweep, lines: Sequence[Series], along: str, theme: Theme
) -> tuple[list[Style], list[Entry]]:
    """A style for each line, and their legend."""
    colours = theme.series
    firsts = [sweep.points[line.indices[0]] for line in lines]
    several_devices = along != "device" and len({point.spec.device for point in firsts}) > 1
    if len(lines) > len(colours) and several_devices:
        differing = [
            axis
            for axis in sweep.axes
            if axis not in (along, "device")
            and len({sweep.value(point, axis) for point in firsts}) > 1
        ]
        cases = [case_of(sweep, point) or sweep.describe(point, differing) for point in firsts]
        devices = [sweep.device_label(point.spec.device) for point in firsts]
        return _by_device(devices, cases, theme)
    if len(lines) > 2 * len(colours):
        return _by_order(lines, theme)
    styles = [
        Style(colours[number % len(colours)], dashed=number >= len(colours))
        for number in range(len(lines))
    ]
    return styles, [_entry(line.label, style) for line, style in zip(lines, styles, strict=True)]


def _by_order(lines: Sequence[Series], theme: Theme) -> tuple[list[Style], list[Entry]]:
    """Colours along the ramp, without the end that would be lost on the ground."""
    start = 0.15 if theme.dark else 0.0
    styles = []
    for number in range(len(lines)):
        at = (start + 0.85 * number / len(lines)) * (len(theme.ramp) - 1)
        styles.append(Style(blend(theme.ramp[int(at)], theme.ramp[int(at) + 1], at % 1)))
    legend = [
        _entry(lines[0].label, styles[0]),
        Entry(f"… {len(lines) - 2:,} more …"),
        _entry(lines[-1].label, styles[-1]),
    ]
    return styles, legend


def _by_device(
    devices: list[str], cases: list[str], theme: Theme
) -> tuple[list[Style], list[Entry]]:
    """A colour for each case and dashes for the second device. With more, only devices differ."""
    colours = theme.series
    each_device = list(dict.fromkeys(devices))
    each_case = list(dict.fromkeys(cases))
    if len(each_device) == 2 and len(each_case) <= len(colours):
        second = each_device[1]
        colour = dict(zip(each_case, colours, strict=False))
        styles = [
            Style(colour[case], dashed=device == second)
            for device, case in zip(devices, cases, strict=True)
        ]
        legend = [_entry(device, Style(theme.muted, device == second)) for device in each_device]
        legend += [Entry(case, "patch", colour[case]) for case in each_case]
        return styles, legend
    style = {
        device: Style(colours[number % len(colours)]) for number, device in enumerate(each_device)
    }
    legend = [_entry(device, style[device]) for device in each_device]
    legend.append(Entry("a line for each setting"))
    return [style[device] for device in devices], legend


def _entry(text: str, style: Style) -> Entry:
    return Entry(text, "dashed" if style.dashed else "line", style.colour)


def _free_extent(whole: Range, name: str) -> Extent:
    return Extent(whole, name, least=(whole[1] - whole[0]) * 1e-6, bounded=False)


@dataclass(frozen=True)
class Line:
    """The measured points of one series, on the axes' scales."""

    label: str
    style: Style
    indices: list[int]
    x: Array
    y: Array  # [point, (one quartile, median, the other)]


class SweepLines(SweepPlot):
    """Medians and quartiles, on log axes unless `log` is off.

    A zoom is kept as the sweep grows, and dropped when the axes come to mean something else.
    """

    title = "Sweep lines"
    zooms_both_axes = True

    def __init__(
        self,
        sweep: Sweep | None = None,
        *,
        throughput: bool = False,
        log: bool = True,
        **options: Any,
    ) -> None:
        self.throughput = throughput
        self.log = log
        self.lines: list[Line] = []
        self.crossovers: list[Crossover] = []
        self.placement = AxisPlacement((), "slots")
        self._joined = True  # points along a setting that is no number are not
        self._crowded = False
        self._showing: object = None
        super().__init__(sweep, **options)

    def arrange_sweep(self, sweep: Sweep, metric: Metric) -> str | None:
        along = self.along or main_axis(sweep)
        asked = series_of(sweep, along, self.where)
        measured = [each for each in asked if any(sweep.points[i].wall for i in each.indices)]
        gpus = [key for key, device in sweep.devices.items() if device.kind == "gpu"]
        # The GPU has the first colour in every chart of a talk, whichever device was listed first.
        measured.sort(key=lambda series: sweep.points[series.indices[0]].spec.device not in gpus)
        values = sweep.values(along)
        self.placement = AxisPlacement.of(values, self.log)
        self._joined = any(not isinstance(value, str) for value in values)
        styles, self.legend = styles_of(sweep, measured, along, self.theme)
        self.lines = [
            self._line(sweep, metric, along, series, style, shift)
            for series, style, shift in zip(
                measured, styles, self._shifts(len(measured)), strict=True
            )
        ]
        if not self.lines:
            return NONE_MEASURED
        self._crowded = self._joined and sum(len(line.indices) for line in self.lines) > MOST_DOTS
        self._conclude(sweep, metric, along)
        self._add_notes(sweep, asked)
        self._arrange_axes(sweep, metric, along)
        return None

    def _shifts(self, number: int) -> Array:
        """Lines that are not joined stand side by side in each slot."""
        pitch = 0.0 if self._joined else min(0.12, 0.7 / max(number, 1))
        return (np.arange(number) - (number - 1) / 2) * pitch

    def _add_notes(self, sweep: Sweep, asked: Sequence[Series]) -> None:
        self.notes = self.fault_entries(
            sweep.points[i] for line in self.lines for i in line.indices
        )
        if any((line.y[:, 0] != line.y[:, 2]).any() for line in self.lines):
            self.notes.append(Entry("medians" if self._crowded else "medians and quartiles"))
        missing = sum(not sweep.points[i].wall for series in asked for i in series.indices)
        if missing:
            self.notes.append(Entry(f"{missing:,} not measured"))

    def _arrange_axes(self, sweep: Sweep, metric: Metric, along: str) -> None:
        self.set_axis("bottom", *axis_title(sweep, along))
        if self.throughput:
            stepped = any((point.spec.steps or 1) > 1 for point in sweep.points)
            unit = "item-steps/s" if stepped else "items/s"
            self.set_axis("left", sweep.time_name(metric).replace("time", "rate"), unit)
        else:
            self.set_axis("left", sweep.time_name(metric), "ms")
        name_values = along != "items" or not self.log
        self.bottom_axis.supply = functools.partial(self.placement.ticks, name_values=name_values)
        self.left_axis.supply = log_ticks if self.log else even_ticks
        low = float(min(line.y.min() for line in self.lines))
        high = float(max(line.y.max() for line in self.lines))
        margin = max((high - low) * 0.07, 0.03 if self.log else high * 0.02)
        bottom = low - margin if self.log else 0.0
        self.x_extent = _free_extent(self.placement.extent, "along")
        self.y_extent = _free_extent((bottom, high + margin), "time")
        showing = (sweep.key, metric, along, self.throughput, self.log)
        if showing != self._showing:
            self._showing = showing
            self.show_all()

    def _conclude(self, sweep: Sweep, metric: Metric, along: str) -> None:
        """Not while it runs: the first lap has one repeat of some points, and would mislead."""
        self.crossovers = []
        if sweep.running:
            return
        racing = len(sweep.devices) > 1 or len(self.lines) <= 2
        found = races(sweep, metric, along, self.where) if racing else []
        self.crossovers = [crossover for race in found for crossover in race.crossovers]
        self.heading = " ".join(race.text for race in found)
        one_size = not {"items", "steps"}.intersection(sweep.axes)
        if one_size and not found and not self.where:
            bests = best_points(sweep, metric)
            if len(bests) == 1:
                self.heading = best_text(sweep, bests[0], metric)

    def _line(
        self, sweep: Sweep, metric: Metric, along: str, series: Series, style: Style, shift: float
    ) -> Line:
        indices = []
        quartiles_ms = []
        for index in series.indices:
            if samples := sweep.points[index].samples(metric):
                indices.append(index)
                quartiles_ms.append((samples.low_ms, samples.median_ms, samples.high_ms))
        points = [sweep.points[index] for index in indices]
        x = np.array([self.placement.at(sweep.value(point, along)) for point in points])
        y = np.array(quartiles_ms).reshape(-1, 3).clip(LEAST_MS)
        if self.throughput:
            work = np.array([point.work for point in points], float)
            y = work.reshape(-1, 1) / y * 1e3
        if self.log:
            y = np.log10(y)
        return Line(series.label, style, indices, x + shift, y)

    def draw_sweep(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        theme = self.theme
        painter.setClipRect(frame.rect, Qt.ClipOperation.IntersectClip)
        draw_grid(painter, theme, frame, self.ticks("bottom", frame), self.ticks("left", frame))
        for crossover in self.crossovers:
            self._draw_crossover(painter, frame, crossover)
        placed = [
            (line, frame.px(line.x).clip(-FAR_PX, FAR_PX), frame.py(line.y).clip(-FAR_PX, FAR_PX))
            for line in self.lines
        ]
        if not self._crowded:
            for line, xs, ys in placed:
                self._draw_spread(painter, line, xs, ys)
        width = theme.line_width * (1 if self._crowded else 1.25)
        for line, xs, ys in placed:
            if self._joined:
                draw_line(painter, xs, ys[:, 1], line.style.colour, width, line.style.dashed)
            self._draw_points(painter, sweep, line, xs, ys[:, 1])
        if self.selected is not None and (at := self.position_of(self.selected)) is not None:
            draw_ring(painter, theme, at)

    def _draw_points(
        self, painter: QPainter, sweep: Sweep, line: Line, xs: Array, ys: Array
    ) -> None:
        theme = self.theme
        colour = QColor(line.style.colour)
        radius = marker_radius(theme) * (0.7 if self._joined else 1.0)
        fault_scale = 0.6 if self._crowded else 1.0
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for index, x, y in zip(line.indices, xs.tolist(), ys.tolist(), strict=True):
            point = sweep.points[index]
            if point.faulty:
                draw_fault(painter, theme, point.verdict, QPointF(x, y), fault_scale)
            elif not self._crowded or len(xs) == 1:
                if line.style.dashed:
                    painter.setPen(QPen(colour, theme.line_width))
                    painter.setBrush(QColor(theme.surface))
                else:
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(colour)
                painter.drawEllipse(QPointF(x, y), radius, radius)

    def _draw_spread(self, painter: QPainter, line: Line, xs: Array, ys: Array) -> None:
        if self._joined and len(xs) > 1:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, len(xs) < 100)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(translucent(line.style.colour, 0.2 if len(self.lines) <= 4 else 0.1))
            there_and_back = zip([*xs, *xs[::-1]], [*ys[:, 0], *ys[::-1, 2]], strict=True)
            painter.drawPolygon(polygon(there_and_back))
            return
        colour = translucent(line.style.colour, 0.3)
        for x, (one, _, other) in zip(xs, ys, strict=True):
            painter.fillRect(QRectF(x - 6, min(one, other), 12, abs(one - other)), colour)

    def _draw_crossover(self, painter: QPainter, frame: PixelFrame, crossover: Crossover) -> None:
        rect = frame.rect
        theme = self.theme
        band = QRectF(rect)
        band.setLeft(frame.px(self.placement.at(crossover.low)))
        band.setRight(frame.px(self.placement.at(crossover.high)))
        painter.fillRect(band, translucent(theme.muted, 0.12))
        x = frame.px(self.placement.at(crossover.at))
        ends = np.array([rect.top(), rect.bottom()])
        draw_line(painter, np.full(2, x), ends, theme.text, theme.line_width * 0.8, dashed=True)
        if len(self.crossovers) <= 2:
            text = f"crossover ≈ {value_text(near(crossover))}"
            height = line_height(theme)
            width = text_width(theme, text) + 4
            left = x + 6 if x + 6 + width < rect.right() else x - 4 - width
            top = rect.top() + 1 + self.crossovers.index(crossover) * height
            write(painter, QRectF(left, top, width, height), text, theme.text)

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
        if not frame.rect.contains(position):
            return None
        nearest = None
        least_px = marker_radius(self.theme) * 3
        for line in self.lines:
            apart = np.hypot(frame.px(line.x) - position.x(), frame.py(line.y[:, 1]) - position.y())
            if apart.min() < least_px:
                least_px = apart.min()
                nearest = line.indices[int(apart.argmin())]
        return nearest
