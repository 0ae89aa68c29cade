"""Makes up for the faults in Qt's vector output: a painter for SVG and PDF, and a tidier of SVG."""

import html
import re
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPaintDevice, QPainter, QPainterPath

_NUMBER = r"-?[\d.]+(?:e[+-]?\d+)?"
_PAIR = rf"{_NUMBER},{_NUMBER}"
_SEGMENT = rf'<polyline fill="none" vector-effect="none" points="({_PAIR}) ({_PAIR}) " />\s*'
_HAIRLINE = 'vector-effect="non-scaling-stroke"'
_SHAPES = r"(?:\s*<(?:path|polyline|rect) [^>]*/>)+"
_TRANSFORMED = rf'(<g [^>]*?) transform="matrix\(([^)]*)\)"([^>]*>)({_SHAPES}\s*</g>)'
_RECT = rf'<rect ([^>]*?) ?x="({_NUMBER})" y="({_NUMBER})" width="({_NUMBER})" height="({_NUMBER})"'
_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


class VectorPainter(QPainter):
    """Keeps clips and clear pixels right in SVG and PDF.

    Only calls from Python reach these methods, which is why a chart paints its items one by one.
    """

    def __init__(self, device: QPaintDevice, ground: str) -> None:
        super().__init__(device)
        self._ground = QColor(ground).rgb() & 0xFFFFFF
        # JPEG would blur a single bad sample.
        self.setRenderHint(QPainter.RenderHint.LosslessImageRendering)

    def setClipRect(self, rect: Any, operation: Any = Qt.ClipOperation.ReplaceClip) -> None:  # type: ignore[override]
        """The SVG writer passes over a clip that is not given as a path."""
        area = QRectF(rect)
        if operation == Qt.ClipOperation.IntersectClip and self.hasClipping():
            area = area.intersected(self.clipBoundingRect())
        path = QPainterPath()
        path.addRect(area)
        self.setClipPath(path)

    def restore(self) -> None:
        """It also keeps the inner clip after a restore, which cuts off whatever is drawn next."""
        super().restore()
        if self.hasClipping():
            self.setClipRect(self.clipBoundingRect())

    def drawImage(self, where: Any, image: QImage, *more: Any) -> None:  # type: ignore[override]
        """Clear pixels are stored as black, which viewers blend in as a dark fringe."""
        plain = image.convertToFormat(QImage.Format.Format_ARGB32)
        if not plain.isNull():
            pixels = np.frombuffer(plain.bits(), np.uint32)
            pixels[pixels >> 24 == 0] = self._ground
        super().drawImage(where, plain, *more)


def tidied(text: str, title: str) -> bytes:
    """Qt's SVG, made small, easy to edit, and the same in every viewer."""
    heading = f"<title>{html.escape(title)}</title>"
    text = re.sub(r"<title>.*?</title>\s*<desc>.*?</desc>", lambda _: heading, text, count=1)
    text = re.sub(_TRANSFORMED, _in_page_units, text)
    text = re.sub(f"(?:{_SEGMENT}){{2,}}", _joined, text)
    for _ in range(2):  # Qt opens a group within a group for each change of pen, used or not
        text = re.sub(r"<g [^>]*>\s*</g>\s*", "", text)
    return re.sub(_NOT_XML, "\ufffd", text).encode()


def _in_page_units(group: re.Match[str]) -> str:
    """pyqtgraph draws axes with a pen in pixels, which some viewers scale with the group."""
    before, matrix, after, shapes = group.groups()
    if _HAIRLINE not in shapes:
        return group[0]
    a, b, c, d, e, f = map(float, matrix.split(","))

    def moved(pair: re.Match[str]) -> str:
        x, y = map(float, pair[0].split(","))
        return f"{a * x + c * y + e:.2f},{b * x + d * y + f:.2f}"

    shapes = re.sub(_PAIR, moved, re.sub(_RECT, _as_path, shapes))
    return before + after + shapes.replace(_HAIRLINE, 'vector-effect="none"')


def _as_path(rect: re.Match[str]) -> str:
    x, y, width, height = map(float, rect.groups()[1:])
    return (
        f'<path {rect[1]} d="M{x},{y} {x + width},{y} {x + width},{y + height} {x},{y + height}Z"'
    )


def _joined(segments: re.Match[str]) -> str:
    """A line is drawn as thousands of loose segments, for speed. An editor wants one path."""
    steps = []
    at = ""
    for start, end in re.findall(_SEGMENT, segments[0]):
        steps.append(f" {end}" if start == at else f"M{start} {end}")
        at = end
    return f'<path fill="none" stroke-linejoin="round" d="{"".join(steps)}"/>\n'
