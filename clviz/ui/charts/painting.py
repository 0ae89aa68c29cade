"""Drawing text, lines, marks and images, all in pixels.

Data never reaches Qt's transforms, where 1e30 overflows, text stretches and thick lines crawl.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from pyqtgraph.Qt import QtCore, internals
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QImage, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QApplication

from clviz.model.base import Array
from clviz.model.finding import Damage, Verdict
from clviz.ui.theme import Theme

Range: TypeAlias = tuple[float, float]

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
FAR_PX = 20_000.0  # Qt's rasteriser fails on coordinates far beyond this
# A line longer than this has become a filled band, and antialiasing it buys nothing.
DENSE_PX = 25_000

# Plain numbers, as joining flags is slow.
_CLIPPED = Qt.TextFlag.TextSingleLine.value
_UNCLIPPED = _CLIPPED | Qt.TextFlag.TextDontClip.value

_ARM = (complex(0.0, -0.4), complex(0.75, -1.15), complex(1.15, -0.75))
_CROSS = [corner * 1.15 * 1j**turn for turn in range(4) for corner in _ARM]
_DAMAGE_SHAPES = {
    Damage.TORN: ((0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)),
    Damage.UNWRITTEN: ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    Damage.MISMATCH: ((0, -1.3), (1.25, 0.95), (-1.25, 0.95)),
    Damage.NON_FINITE: tuple((corner.real, corner.imag) for corner in _CROSS),
}


@dataclass(frozen=True)
class PixelFrame:
    """The plotting area, and the ranges that it shows. It turns values into pixels and back."""

    rect: QRectF
    x: Range
    y: Range
    y_down: bool = False

    @property
    def size(self) -> tuple[int, int]:
        return max(int(self.rect.width()), 4), max(int(self.rect.height()), 4)

    @property
    def x_span(self) -> float:
        return self.x[1] - self.x[0]

    @property
    def y_span(self) -> float:
        return self.y[1] - self.y[0]

    def shows(self, x: float, y: float) -> bool:
        return self.x[0] <= x <= self.x[1] and self.y[0] <= y <= self.y[1]

    def px(self, x: Any) -> Any:
        return self.rect.left() + (x - self.x[0]) * (self.rect.width() / self.x_span)

    def py(self, y: Any) -> Any:
        if self.y_down:
            edge = self.rect.top()
            factor = self.rect.height() / self.y_span
        else:
            edge = self.rect.bottom()
            factor = -self.rect.height() / self.y_span
        # Python's own floats overflow quietly, and `errstate` costs more than the sum.
        if type(y) is float:
            return edge + (y - self.y[0]) * factor
        with np.errstate(over="ignore", invalid="ignore"):
            return edge + (y - self.y[0]) * factor

    def point(self, x: float, y: float) -> QPointF:
        """Held to the edge if it lies beyond it. NaN goes to the top."""
        rect = self.rect
        across = min(max(self.px(x), rect.left()), rect.right())
        if math.isnan(y):
            return QPointF(across, rect.top())
        return QPointF(across, min(max(self.py(y), rect.top()), rect.bottom()))

    def value_at(self, point: QPointF) -> tuple[float, float]:
        width, height = self.size
        across_px = point.x() - self.rect.left()
        up_px = point.y() - self.rect.top() if self.y_down else self.rect.bottom() - point.y()
        return self.x[0] + across_px / width * self.x_span, self.y[0] + up_px / height * self.y_span


def padded(limits: Range | None, share: float) -> Range:
    """With a margin at each end. Flat data gets a range all the same."""
    low, high = limits or (0.0, 1.0)
    if high - low > max(abs(low) * 1e-12, 1e-290):
        margin = (high - low) * share
    elif abs(low) > 1e-280:
        margin = abs(low) * 0.1
    else:
        margin = 1.0
    return low - margin, high + margin


def plot_font(theme: Theme, bold: bool = False) -> QFont:
    return _font(theme.font_pt, bold)


def text_width(theme: Theme, text: str, bold: bool = False) -> float:
    return _text_width(theme.font_pt, bold, text)


def line_height(theme: Theme) -> float:
    """From one line of a legend to the next."""
    return QFontMetricsF(plot_font(theme)).height() + 3


def _font(theme_pt: float, bold: bool) -> QFont:
    font = QApplication.font()
    font.setPointSizeF(theme_pt - 0.5)
    font.setBold(bold)
    return font


@functools.lru_cache(maxsize=512)
def _text_width(theme_pt: float, bold: bool, text: str) -> float:
    return QFontMetricsF(_font(theme_pt, bold)).horizontalAdvance(text)


def write(
    painter: QPainter,
    box: QRectF,
    text: str,
    colour: str,
    align: Qt.AlignmentFlag = LEFT,
    clipped: bool = False,
) -> None:
    """One line of plain text in the painter's font. Unless `clipped`, the box only places it."""
    painter.setPen(QColor(colour))
    painter.drawText(box, align.value | (_CLIPPED if clipped else _UNCLIPPED), text)


def first_fitting(metrics: QFontMetricsF, texts: Iterable[str], width_px: float) -> str:
    """The first of `texts` that is narrow enough, or nothing."""
    return next((text for text in texts if metrics.horizontalAdvance(text) < width_px), "")


def ink_on(fill: str) -> str:
    """A colour for text that can be read on `fill`."""
    colour = QColor(fill)
    lightness = 0.3 * colour.red() + 0.59 * colour.green() + 0.11 * colour.blue()
    return "#10141b" if lightness > 120 else "#ffffff"


def translucent(colour: str, alpha: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(alpha)
    return result


def draw_grid(
    painter: QPainter,
    theme: Theme,
    frame: PixelFrame,
    xs: Iterable[float] = (),
    ys: Iterable[float] = (),
) -> None:
    rect = frame.rect
    painter.setPen(QColor(theme.grid))
    for y in map(frame.py, ys):
        painter.drawLine(QLineF(rect.left(), y, rect.right(), y))
    for x in map(frame.px, xs):
        painter.drawLine(QLineF(x, rect.top(), x, rect.bottom() - 1))


def draw_line(
    painter: QPainter, x: Array, y: Array, colour: str, width: float, dashed: bool = False
) -> None:
    """As separate segments, as Qt strokes one thick path fifty times more slowly. NaN is a gap."""
    if len(x) < 2:
        return
    y = y.clip(-FAR_PX, FAR_PX)
    area = painter.clipBoundingRect()
    seen = y if area.isEmpty() else y.clip(area.top(), area.bottom())
    lengths = np.fmax(np.hypot(x[1:] - x[:-1], seen[1:] - seen[:-1]), 0)  # a gap has no length
    dense = lengths.sum() > DENSE_PX
    keep: Array | slice = slice(None)
    if dashed and not dense:
        # Qt would start the pattern afresh on each tiny segment, so the dashes are cut here.
        along = np.concatenate(([0], lengths.cumsum()))
        dash = 3.0 * width + 1
        cuts = np.union1d(along, np.arange(0, along[-1], dash))
        x = np.interp(cuts, along, x)
        y = np.interp(cuts, along, y)
        keep = (cuts[1:] + cuts[:-1]) / 2 // dash % 2 == 0
    segments = np.stack((x[:-1], y[:-1], x[1:], y[1:]), axis=1)[keep]
    segments = segments[np.isfinite(segments).all(axis=1)]
    if not len(segments):
        return
    lines = internals.PrimitiveArray(QtCore.QLineF, 4)
    lines.resize(len(segments))
    lines.ndarray()[:] = segments
    pen = QPen(QColor(colour), width)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap if dashed else Qt.PenCapStyle.SquareCap)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, not dense)
    painter.setPen(pen)
    painter.drawLines(*lines.drawargs())


def draw_hatched(painter: QPainter, box: QRectF, colour: str) -> None:
    painter.save()
    painter.setPen(QColor(colour))
    painter.setBrush(QBrush(QColor(colour), Qt.BrushStyle.BDiagPattern))
    painter.drawRect(box.adjusted(0, 0, -1, -1))
    painter.restore()


def draw_whisker(painter: QPainter, left: float, right: float, y: float, cap_px: float) -> None:
    """The mark for quartiles, in the painter's pen."""
    caps = [QLineF(x, y - cap_px, x, y + cap_px) for x in (left, right)]
    painter.drawLines([QLineF(left, y, right, y), *caps])


def marker_radius(theme: Theme) -> float:
    return theme.font_pt * 0.45


def polygon(corners: Iterable[tuple[float, float]], scale: float = 1.0) -> QPolygonF:
    return QPolygonF([QPointF(x * scale, y * scale) for x, y in corners])


def draw_markers(painter: QPainter, theme: Theme, kind: Damage, points: Iterable[QPointF]) -> None:
    """Each kind has a shape as well as a colour."""
    radius = marker_radius(theme)
    shape = polygon(_DAMAGE_SHAPES.get(kind, ()), radius)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(theme.surface), 1.0))
    painter.setBrush(QColor(theme.damage[kind.kind]))
    for point in points:
        if shape.isEmpty():
            painter.drawEllipse(point, radius, radius)
        else:
            painter.drawPolygon(shape.translated(point))


def draw_fault(
    painter: QPainter, theme: Theme, verdict: Verdict, at: QPointF, scale: float = 1.0
) -> None:
    """The symbol of an unsafe or corrupt verdict, edged so that it shows on any ground."""
    radius = marker_radius(theme) * scale
    colour = QColor(theme.verdicts[verdict])
    edge = QColor(theme.surface)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if verdict == "unsafe":
        painter.setPen(QPen(edge, 1.2))
        painter.setBrush(colour)
        painter.drawPolygon(polygon(((0, -1.5), (1.4, 1.1), (-1.4, 1.1)), radius).translated(at))
        return
    tips = (QPointF(radius, radius), QPointF(radius, -radius))
    arms = [QLineF(at - tip, at + tip) for tip in tips]
    for ink, width in ((edge, 4.5), (colour, 2.2)):
        painter.setPen(QPen(ink, width * scale, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
        painter.drawLines(arms)


def draw_ring(painter: QPainter, theme: Theme, point: QPointF) -> None:
    """Round what is selected. It has two tones, so that it shows on any ground."""
    radius = marker_radius(theme) * 2.1
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for colour, width in ((theme.surface, theme.line_width + 2), (theme.text, theme.line_width)):
        painter.setPen(QPen(QColor(colour), width))
        painter.drawEllipse(point, radius, radius)


def draw_pixels(painter: QPainter, target: QRectF, pixels: Array) -> None:
    """Stretch ARGB pixels, given as [down, across], over `target` with hard edges."""
    pixels = np.ascontiguousarray(pixels, np.uint32)
    height, width = pixels.shape
    image = QImage(pixels.data, width, height, width * 4, QImage.Format.Format_ARGB32_Premultiplied)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
    # A painter that records (SVG, PDF) may keep the image longer than the array lives.
    painter.drawImage(target, image.copy())


def colour_table(stops: Sequence[str]) -> Array:
    """256 ARGB colours that pass evenly through `stops`."""
    return _colour_table(tuple(stops))


@functools.lru_cache(maxsize=32)
def _colour_table(stops: tuple[str, ...]) -> Array:
    codes = np.array([QColor(stop).rgb() for stop in stops], np.uint32)
    places = np.linspace(0, len(stops) - 1, 256)
    table = np.full(256, 0xFF000000, np.uint32)
    for shift in (0, 8, 16):
        shades = np.interp(places, np.arange(len(stops)), codes >> shift & 255)
        table |= shades.round().astype(np.uint32) << shift
    table.flags.writeable = False  # it is shared
    return table
