"""The roofline: runs under their device's ceilings, on log axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from clviz.analysis.time.roofline import Placement, Roof, place, roof_of
from clviz.model.limits import DeviceLimits
from clviz.model.run import Run
from clviz.model.units import rate
from clviz.ui.charts.axes import Extent, LogAxis
from clviz.ui.charts.base import Chart
from clviz.ui.charts.painting import (
    CENTRE,
    LEFT,
    RIGHT,
    PixelFrame,
    draw_fault,
    line_height,
    marker_radius,
    write,
)
from clviz.ui.theme import blend
from clviz.ui.widgets import tip

EMPTY = "Press Measure limits to draw this device's roofline. It takes a few seconds, once."
LONGEST_NAME = 39
LABEL_GAP_PX = 4
Point = tuple[float, float]  # the logarithms of FLOP/B and of GFLOP/s


def _point(flops_per_byte: float, flops_per_s: float) -> Point:
    return math.log10(flops_per_byte), math.log10(flops_per_s / 1e9)


def _point_of(placement: Placement) -> Point:
    return _point(placement.flops_per_byte, placement.flops_per_s)


def _pixel(frame: PixelFrame, x: float, y: float) -> QPointF:
    """Not held to the edge, which would bend a slope that leaves the plot."""
    return QPointF(frame.px(x), frame.py(y))


def _decade_text(value: float) -> str:
    power = round(math.log10(value))
    if -4 <= power <= 6:
        return f"{value:,.{max(0, -power)}f}"
    return f"1e{power}"


@dataclass(frozen=True)
class Ceilings:
    """The roofs that are drawn. They share the peak of the current run's precision."""

    memory: Roof
    cache: Roof | None  # where the current run's data fits in the cache
    scalar_flops_per_s: float

    @classmethod
    def of(cls, limits: DeviceLimits, run: Run | None) -> "Ceilings":
        own = roof_of(run, limits) if run else None
        peak = own.flops_per_s if own else limits.flops_per_s
        memory = Roof(
            limits.memory_bytes_per_s, peak, cached=False, double=bool(own and own.double)
        )
        cache = own if own and own.cached else None
        return cls(memory, cache, limits.scalar_flops_per_s)


class RooflinePlot(Chart):
    """A mark for each run. The current one is named, and joined to the ceiling above it."""

    run_chosen = Signal(str)  # its key

    def __init__(self) -> None:
        super().__init__("Roofline", LogAxis("left", _decade_text), LogAxis("bottom", _decade_text))
        self.placed: list[tuple[Run, Placement]] = []
        self._limits: DeviceLimits | None = None
        self._current: Run | None = None
        self._others: tuple[Run, ...] = ()
        self._ceilings: Ceilings | None = None
        self.set_axis("bottom", "Arithmetic intensity", "FLOP/B")
        self.set_axis("left", "Kernel rate", "GFLOP/s")
        self.show_runs(None, None)

    def show_runs(
        self, limits: DeviceLimits | None, run: Run | None, others: Sequence[Run] = ()
    ) -> None:
        """Of `others`, only those from the same device are drawn, as the ceilings are its own."""
        same = tuple(
            each for each in others if limits and each.plan.device.key == limits.device_key
        )
        if limits and (limits, run, same) == (self._limits, self._current, self._others):
            return
        self._limits = limits
        self._current = run
        self._others = same
        self._ceilings = Ceilings.of(limits, run) if limits else None
        self.placed = []
        for each in (*same, run):
            if each and limits and (placement := place(each)):
                self.placed.append((each, placement))
        self.set_empty_text(None if limits else EMPTY)
        self.refresh()

    def arrange(self) -> None:
        if self._ceilings is None:
            return
        memory = self._ceilings.memory
        points = [_point_of(placement) for _, placement in self.placed]
        ridge, peak = _point(memory.ridge, memory.flops_per_s)
        knee = math.log10((self._ceilings.cache or memory).ridge)
        left = min([ridge - 2.2, knee - 1.5, *(x - 0.4 for x, _ in points)])
        right = max([ridge + 1.6, *(x + 0.4 for x, _ in points)])
        bottom = min([peak - 2.3, *(y - 0.4 for _, y in points)])
        top = max([peak, *(y for _, y in points)])
        self.x_extent = Extent((left, right))
        self.y_extent = Extent((bottom, top + 0.14 * (top - bottom)))

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        if self._ceilings is None:
            return
        painter.setClipRect(frame.rect, Qt.ClipOperation.IntersectClip)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._draw_ceilings(painter, frame, self._ceilings)
        for run, placement in self.placed:
            if run is self._current:
                self._draw_name(painter, frame, run, placement)
            self._draw_mark(painter, run, _pixel(frame, *_point_of(placement)))

    def tip_at(self, point: QPointF) -> str:
        if (found := self._placed_at(point)) is None:
            return ""
        run, placement = found
        return tip(f"{run.title}, {run.verdict}\n{run.settings}\n{placement.text}")

    def clicked(self, point: QPointF, add: bool) -> None:
        if found := self._placed_at(point):
            self.run_chosen.emit(found[0].key)

    def _placed_at(self, point: QPointF) -> tuple[Run, Placement] | None:
        frame = self.frame()
        for run, placement in reversed(self.placed):  # the last is on top
            at = _pixel(frame, *_point_of(placement))
            if QLineF(at, point).length() <= self._radius_px(run) + 2:
                return run, placement
        return None

    def _draw_ceilings(self, painter: QPainter, frame: PixelFrame, ceilings: Ceilings) -> None:
        theme = self.theme
        memory = ceilings.memory
        cache = ceilings.cache
        dashed = QPen(QColor(theme.muted), 1, Qt.PenStyle.DashLine)
        outline = self._outline(frame, memory, until=frame.x[1])
        floor = max(frame.rect.bottom(), outline[0].y())
        feet = [QPointF(frame.rect.right(), floor), QPointF(frame.rect.left(), floor)]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(blend(theme.surface, theme.accent, 0.07)))
        painter.drawPolygon(QPolygonF([*outline, *feet]))
        painter.setPen(QPen(QColor(theme.text), theme.line_width))
        painter.drawPolyline(QPolygonF(outline))

        precision = "double" if memory.double else "float"
        text = f"{precision} peak {rate(memory.flops_per_s, 'FLOP')}"
        self._label_level(painter, outline[-1], text, theme.text)
        crowded = cache is not None and cache.bytes_per_s < 3 * memory.bytes_per_s
        self._label_slope(painter, frame, memory, theme.text, below=crowded)
        if cache:
            painter.setPen(dashed)
            painter.drawPolyline(QPolygonF(self._outline(frame, cache, math.log10(memory.ridge))))
            self._label_slope(painter, frame, cache, theme.muted, below=False)
        scalar = ceilings.scalar_flops_per_s
        if scalar < memory.flops_per_s / 3:
            start = _pixel(frame, *_point(scalar / memory.bytes_per_s, scalar))
            end = QPointF(frame.rect.right(), start.y())
            painter.setPen(dashed)
            painter.drawLine(start, end)
            self._label_level(painter, end, f"scalar {rate(scalar, 'FLOP')}", theme.muted)

    @staticmethod
    def _outline(frame: PixelFrame, roof: Roof, until: float) -> list[QPointF]:
        """From the left edge up to the ridge, and on along the peak."""
        ridge, peak = _point(roof.ridge, roof.flops_per_s)
        left = frame.x[0]
        corners = ((left, peak - (ridge - left)), (ridge, peak), (until, peak))
        return [_pixel(frame, x, y) for x, y in corners]

    def _label_level(self, painter: QPainter, end: QPointF, text: str, colour: str) -> None:
        line = line_height(self.theme)
        box = QRectF(end.x() - LABEL_GAP_PX - 1, end.y() - line - 2, 1, line)
        write(painter, box, text, colour, RIGHT)

    def _label_slope(
        self, painter: QPainter, frame: PixelFrame, roof: Roof, colour: str, below: bool
    ) -> None:
        ridge, peak = _point(roof.ridge, roof.flops_per_s)
        run_length = min(ridge - frame.x[0], peak - frame.y[0])  # until it leaves the plot
        # Towards whichever end of the slope is farther from the current run and its line.
        avoid = _point_of(self.placed[-1][1])[0] if self.placed else ridge
        back = max(run_length * 0.38, run_length * 0.6, key=lambda back: abs(ridge - back - avoid))
        slope = QLineF(_pixel(frame, ridge - back, peak - back), _pixel(frame, ridge, peak))
        line = line_height(self.theme)
        box = QRectF(0, 2 if below else -line - 2, 1, line)
        name = "cache" if roof.cached else "memory"
        painter.save()
        painter.translate(slope.p1())
        painter.rotate(-slope.angle())
        write(painter, box, f"{name} {rate(roof.bytes_per_s, 'B')}", colour, CENTRE)
        painter.restore()

    def _draw_name(
        self, painter: QPainter, frame: PixelFrame, run: Run, placement: Placement
    ) -> None:
        colour = self._colour(run)
        intensity = placement.flops_per_byte
        at = _pixel(frame, *_point_of(placement))
        painter.setPen(QPen(QColor(colour), 1, Qt.PenStyle.DotLine))
        painter.drawLine(at, _pixel(frame, *_point(intensity, placement.roof.at(intensity))))
        text = f"{(run.name or run.subject)[:LONGEST_NAME]}, {run.verdict}"
        gap_px = self._radius_px(run) + 1
        box = QRectF(at.x(), at.y() + 2, 1, line_height(self.theme))
        if at.x() > frame.rect.center().x():
            write(painter, box.translated(-gap_px - 1, 0), text, colour, RIGHT)
        else:
            write(painter, box.translated(gap_px, 0), text, colour, LEFT)

    def _draw_mark(self, painter: QPainter, run: Run, at: QPointF) -> None:
        radius = self._radius_px(run)
        if run.verdict in ("unsafe", "corrupt"):
            scale = 0.8 * radius / marker_radius(self.theme)
            draw_fault(painter, self.theme, run.verdict, at, scale)
            return
        painter.setPen(QColor(self.theme.surface))
        painter.setBrush(QColor(self._colour(run)))
        if run.verdict == "ok":
            painter.drawEllipse(at, radius, radius)
        else:
            painter.drawRect(QRectF(at.x() - radius, at.y() - radius, 2 * radius, 2 * radius))

    def _radius_px(self, run: Run) -> float:
        return self.theme.font_pt * (0.625 if run is self._current else 0.425)

    def _colour(self, run: Run) -> str:
        if run.verdict in ("unsafe", "corrupt"):
            return self.theme.verdicts[run.verdict]
        return self.theme.accent if run is self._current else self.theme.muted
