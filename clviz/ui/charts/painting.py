"""Drawing in pixels. Data never reaches Qt's transforms, where 1e30 overflows and thick lines crawl."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyqtgraph.Qt import QtCore, internals
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from clviz.model.base import Array
from clviz.model.finding import Damage
from clviz.ui.output.layout import Range
from clviz.ui.theme import Theme

FAR_PX = 20_000.0
DENSE_PX = (
    25_000  # a line longer than this has become a filled band, and antialiasing it buys nothing
)
_ARM = ((0.0, -0.4), (0.75, -1.15), (1.15, -0.75))
_SHAPES = {
    Damage.TORN: ((0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)),
    Damage.UNWRITTEN: ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    Damage.MISMATCH: ((0, -1.3), (1.25, 0.95), (-1.25, 0.95)),
    Damage.NON_FINITE: tuple(
        (point.real, point.imag)
        for turn in range(4)
        for point in (complex(*p) * 1.15 * 1j**turn for p in _ARM)
    ),
}


@dataclass(frozen=True)
class PixelFrame:
    """The plotting area, and the ranges that it shows."""

    rect: QRectF
    x: Range
    y: Range
    y_down: bool = False

    @property
    def size(self) -> tuple[int, int]:
        return max(int(self.rect.width()), 4), max(int(self.rect.height()), 4)

    def px(self, x: Any) -> Any:
        return self.rect.left() + (x - self.x[0]) * (self.rect.width() / (self.x[1] - self.x[0]))

    def py(self, y: Any) -> Any:
        edge, sign = (self.rect.top(), 1) if self.y_down else (self.rect.bottom(), -1)
        factor = sign * self.rect.height() / (self.y[1] - self.y[0])
        if (
            type(y) is float
        ):  # Python's own floats overflow quietly, and `errstate` costs more than the sum
            return edge + (y - self.y[0]) * factor
        with np.errstate(over="ignore", invalid="ignore"):
            return edge + (y - self.y[0]) * factor

    def point(self, x: float, y: float) -> QPointF:
        """Held to the edge if it lies beyond it. NaN goes to the top."""
        down = (
            self.rect.top()
            if math.isnan(y)
            else min(max(self.py(y), self.rect.top()), self.rect.bottom())
        )
        return QPointF(min(max(self.px(x), self.rect.left()), self.rect.right()), down)

    def value_at(self, point: QPointF) -> tuple[float, float]:
        across = (point.x() - self.rect.left()) / self.size[0]
        up = (
            point.y() - self.rect.top() if self.y_down else self.rect.bottom() - point.y()
        ) / self.size[1]
        return self.x[0] + across * (self.x[1] - self.x[0]), self.y[0] + up * (
            self.y[1] - self.y[0]
        )


def draw_line(
    painter: QPainter, x: Array, y: Array, colour: str, width: float, dashed: bool = False
) -> None:
    """As separate segments: Qt strokes one thick path some fifty times more slowly. NaN leaves a gap."""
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


def marker_radius(theme: Theme) -> float:
    return theme.font_pt * 0.45


def draw_markers(painter: QPainter, theme: Theme, kind: Damage, points: Iterable[QPointF]) -> None:
    """Each kind has a shape as well as a colour."""
    radius = marker_radius(theme)
    shape = QPolygonF([QPointF(x * radius, y * radius) for x, y in _SHAPES.get(kind, ())])
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(theme.surface), 1.0))
    painter.setBrush(QColor(theme.damage[kind.kind]))
    for point in points:
        if shape.isEmpty():
            painter.drawEllipse(point, radius, radius)
        else:
            painter.drawPolygon(shape.translated(point))


def draw_ring(painter: QPainter, theme: Theme, point: QPointF) -> None:
    """Two tones, so that it shows on any ground."""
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
    # A copy, because a painter that records (SVG, PDF) may keep the image longer than the array lives.
    image = QImage(
        pixels.data, width, height, width * 4, QImage.Format.Format_ARGB32_Premultiplied
    ).copy()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
    painter.drawImage(target, image)


def colour_table(stops: Sequence[str]) -> Array:
    """256 ARGB colours that pass evenly through `stops`."""
    return _colour_table(tuple(stops))


@functools.lru_cache(maxsize=32)
def _colour_table(stops: tuple[str, ...]) -> Array:
    codes = np.array([QColor(stop).rgb() for stop in stops], np.uint32)
    table = np.full(256, 0xFF000000, np.uint32)
    for shift in (0, 8, 16):
        shades = np.interp(
            np.linspace(0, len(stops) - 1, 256), np.arange(len(stops)), codes >> shift & 255
        )
        table |= shades.round().astype(np.uint32) << shift
    table.flags.writeable = False  # it is shared
    return table


def translucent(colour: str, alpha: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(alpha)
    return result
