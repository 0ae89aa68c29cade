"""A painter that makes up for two faults in Qt's vector output."""

from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPaintDevice, QPainter, QPainterPath


class VectorPainter(QPainter):
    """Only calls from Python reach these methods, which is why a page paints a scene's items one by one."""

    def __init__(self, device: QPaintDevice, ground: str) -> None:
        super().__init__(device)
        self._ground = QColor(ground).rgb() & 0xFFFFFF
        self.setRenderHint(
            QPainter.RenderHint.LosslessImageRendering
        )  # JPEG would blur a single bad sample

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
        """Clear pixels are stored as black, which viewers blend into their neighbours as a dark fringe."""
        plain = image.convertToFormat(QImage.Format.Format_ARGB32)
        if not plain.isNull():
            pixels = np.frombuffer(plain.bits(), np.uint32)
            pixels[pixels >> 24 == 0] = self._ground
        super().drawImage(where, plain, *more)
