"""Hides the part of a chart that a replay has not reached."""

from collections.abc import Callable
from typing import NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QGraphicsItem

from clviz.ui.charts.base import Chart, PaintLayer
from clviz.ui.charts.painting import plot_font

RESTING_MS = 400


class Covering(NamedTuple):
    """What a curtain hides just now."""

    area: QRectF
    has_playhead: bool = False  # at its left edge
    text: str = ""


class Curtain(PaintLayer):
    """Lies over one plot, and asks at each paint what it has to cover."""

    def __init__(self, plot: Chart, cover: Callable[[], Covering | None]) -> None:
        super().__init__(plot, self._paint)
        self._plot = plot
        self.cover = cover
        self._kept = False
        self.setZValue(100)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self._resting = QTimer(plot, singleShot=True, interval=RESTING_MS)
        self._resting.timeout.connect(lambda: self._keep_picture(False))
        # When a view grows, Qt paints only the new strip of a kept picture, and not the rest.
        plot.plotItem.geometryChanged.connect(lambda: self._keep_picture(False))
        self.hide()

    def moved(self) -> None:
        self.show()
        if self._plot.isVisible():
            self._keep_picture(True)
            self._resting.start()
            self.update()

    def lift(self) -> None:
        self.hide()
        self._keep_picture(False)

    def _paint(self, painter: QPainter) -> None:
        if (cover := self.cover()) is None:
            return
        area, has_playhead, text = cover
        theme = self._plot.theme
        painter.fillRect(area, QColor(theme.surface))
        if has_playhead:
            painter.fillRect(
                QRectF(area.left(), area.top(), theme.line_width, area.height()), QColor(theme.text)
            )
        painter.setFont(plot_font(theme))
        painter.setPen(QColor(theme.muted))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)

    def _keep_picture(self, keep: bool) -> None:
        """Under a moving curtain the plot is a picture. At rest it is vectors, for exports."""
        if keep != self._kept:
            self._kept = keep
            mode = QGraphicsItem.CacheMode
            for item in self._plot.plotItem.childItems():
                is_cheap = isinstance(item, pg.AxisItem | pg.ViewBox)
                if item is not self and not is_cheap:
                    item.setCacheMode(mode.DeviceCoordinateCache if keep else mode.NoCache)


def beyond(area: QRectF, edge: float) -> Covering | None:
    if edge >= area.right():
        return None
    covered = area.adjusted(max(0.0, edge - area.left()), 0, 0, 0)
    return Covering(covered, has_playhead=edge >= area.left())
