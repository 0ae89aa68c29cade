"""The histogram of a picture, whose two handles and two fields set its contrast limits."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from clviz.model.base import Array
from clviz.ui.charts.painting import Range
from clviz.ui.charts.plane import Plane
from clviz.ui.theme import blend, current
from clviz.ui.widgets import having, refresh_text, typed_number

BINS = 64
EDGE_PX = 4


class Histogram(QWidget):
    """Its heights are logarithmic, or a flat background would leave nothing else to see."""

    chosen = Signal(object)  # limits, or None for the natural ones

    def __init__(self) -> None:
        super().__init__()
        self.counts: Array = np.zeros(BINS)
        self.reach: Range = (0.0, 1.0)
        self.limits: Range = (0.0, 1.0)
        self.held: int | None = None  # the handle that is being dragged
        self.setMinimumSize(70, 24)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setToolTip("The histogram. Drag either end to set the contrast; double-click to undo.")

    def px_of(self, value: float) -> float:
        low, high = self.reach
        return EDGE_PX + (value - low) / (high - low) * (self.width() - 2 * EDGE_PX)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = current()
        heights = np.log1p(self.counts) / max(1.0, float(np.log1p(self.counts.max())))
        bin_px = (self.width() - 2 * EDGE_PX) / BINS
        handles = [self.px_of(limit) for limit in self.limits]
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.surface))
            for at, share in enumerate(heights.tolist()):
                left = EDGE_PX + at * bin_px
                is_shown = handles[0] <= left + bin_px / 2 <= handles[1]
                colour = blend(theme.surface, theme.muted, 0.8 if is_shown else 0.25)
                bar = QRectF(left, self.height(), bin_px, -share * (self.height() - 2))
                painter.fillRect(bar.normalized(), QColor(colour))
            for x in handles:
                painter.fillRect(QRectF(x - 1, 0, 2, self.height()), QColor(theme.accent))
                painter.fillRect(QRectF(x - 3, 0, 6, 5), QColor(theme.accent))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        gaps = [abs(self.px_of(limit) - event.position().x()) for limit in self.limits]
        self.held = gaps.index(min(gaps))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.held is None:
            return
        low, high = self.reach
        share = (event.position().x() - EDGE_PX) / (self.width() - 2 * EDGE_PX)
        limits = list(self.limits)
        limits[self.held] = low + min(max(share, 0.0), 1.0) * (high - low)
        if limits[0] < limits[1]:
            self.chosen.emit(tuple(limits))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.held = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.chosen.emit(None)


class Contrast(QWidget):
    """The lower limit, the histogram and the upper limit, in a row."""

    def __init__(self) -> None:
        super().__init__()
        self.histogram = Histogram()
        self.chosen = self.histogram.chosen
        self.fields = [
            having(QLineEdit(), accessibleName=f"{end} contrast limit")
            for end in ("Lower", "Upper")
        ]
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(3)
        row.addWidget(self.fields[0])
        row.addWidget(self.histogram, 1)
        row.addWidget(self.fields[1])
        for field in self.fields:
            field.setMaximumWidth(self.fontMetrics().horizontalAdvance("-0.00000") + 14)
            field.setToolTip(f"{field.accessibleName()}. Empty it to follow the data again.")
            field.editingFinished.connect(self._typed)

    def show_plane(self, plane: Plane, natural: Range, limits: Range) -> None:
        histogram = self.histogram
        if histogram.held is None:  # or the scale would move under the pointer
            histogram.reach = min(natural[0], limits[0]), max(natural[1], limits[1])
        histogram.limits = limits
        histogram.counts = plane.histogram(histogram.reach, BINS)
        histogram.update()
        for field, limit in zip(self.fields, limits, strict=True):
            refresh_text(field, f"{limit:.0f}" if 1000 <= abs(limit) < 1e7 else f"{limit:.4g}")

    def _typed(self) -> None:
        if not any(field.isModified() for field in self.fields):
            return
        low, high = (
            typed_number(field.text()) if field.isModified() else limit
            for field, limit in zip(self.fields, self.histogram.limits, strict=True)
        )
        for field in self.fields:
            field.setModified(False)
        self.chosen.emit(
            (low, high) if low is not None and high is not None and low < high else None
        )
