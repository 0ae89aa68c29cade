"""Hides the part of a plot that a replay has not reached. The plot is drawn whole, so its axes hold still."""

from collections.abc import Callable

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from clviz.ui.plots.base import ThemedPlot, plot_font

RESTING_MS = 400
# The area to cover, whether a playhead stands at its left edge, and words to show in it.
Cover = tuple[QRectF, bool, str]


class Curtain(QGraphicsItem):
    def __init__(self, plot: ThemedPlot, cover: Callable[[], Cover | None]) -> None:
        super().__init__(plot.plotItem)
        self._plot, self.cover, self._kept = plot, cover, False
        self.setZValue(100)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self._resting = QTimer(plot, singleShot=True, interval=RESTING_MS)
        self._resting.timeout.connect(lambda: self._keep_picture(False))
        # When a view grows, Qt paints only the new strip of a kept picture, and leaves the rest as it was.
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

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, 1 << 15, 1 << 15)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        if (cover := self.cover()) is None:
            return
        (area, has_playhead, text), theme = cover, self._plot.theme
        painter.fillRect(area, QColor(theme.surface))
        if has_playhead:
            painter.fillRect(QRectF(area.left(), area.top(), theme.line_width, area.height()), QColor(theme.text))
        painter.setFont(plot_font(theme))
        painter.setPen(QColor(theme.muted))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)

    def _keep_picture(self, keep: bool) -> None:
        """While the curtain moves, what lies under it is painted once. At rest it is vectors again, for exports."""
        if keep != self._kept:
            self._kept, mode = keep, QGraphicsItem.CacheMode
            for item in self._plot.plotItem.childItems():
                if item is not self and not isinstance(item, pg.AxisItem | pg.ViewBox):  # these are cheap
                    item.setCacheMode(mode.DeviceCoordinateCache if keep else mode.NoCache)
