"""A strip that shows the whole run, and which part of it the timeline is showing."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from clviz.ui.charts.painting import translucent
from clviz.ui.time.timeline.chart import TimelinePlot
from clviz.ui.time.timeline.lanes import LaneView

LEAST_WINDOW_PX = 4
MOST_TRACKS = 4  # further queues are drawn over these


class TimelineOverview(QWidget):
    """The timeline's scroll bar, with the device's lanes drawn in its track."""

    def __init__(self, plot: TimelinePlot) -> None:
        super().__init__()
        self._plot = plot
        self.playhead_ns: int | None = None
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("The device's work over the whole run. Click or drag to move the view.")
        self.setAccessibleName("Timeline overview")
        plot.view_changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = self._plot.theme
        views = self._views()
        if not views:
            return
        with QPainter(self) as painter:
            painter.fillRect(self._strip(), QColor(theme.surface))
            for view in views:
                view.draw_coverage(painter, theme)
            if self.playhead_ns is not None:
                reached_px = max(0.0, views[0].pixel_of(self.playhead_ns))
                ahead = self._strip().adjusted(reached_px, 0, 0, 0)
                painter.fillRect(ahead.normalized(), QColor(theme.surface))
            painter.setPen(QColor(theme.border))
            painter.drawRect(self._strip().adjusted(0, 0, -1, 0))
            left, right = (views[0].pixel_of(ns) for ns in self._plot.x_range)
            grow = max(0.0, LEAST_WINDOW_PX - (right - left)) / 2
            window = QRectF(left - grow, 1, right - left + 2 * grow, self.height() - 2)
            painter.setPen(QPen(QColor(theme.text), 1))
            painter.setBrush(translucent(theme.accent, 0.18))
            painter.drawRect(window.intersected(QRectF(0, 0, self.width() - 1, self.height() - 1)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if views := self._views():
            left_ns, right_ns = self._plot.x_range
            middle_ns = views[0].ns_of(min(max(event.position().x(), 0), self.width()))
            half_ns = (right_ns - left_ns) / 2
            self._plot.show_span(middle_ns - half_ns, middle_ns + half_ns)

    def _strip(self) -> QRectF:
        return QRectF(0, 3, self.width(), self.height() - 7)

    def _views(self) -> list[LaneView]:
        lanes = [lane for lane in self._plot.lanes if lane.role == "device"]
        strip = self._strip()
        height = strip.height() / min(max(1, len(lanes)), MOST_TRACKS)
        views = []
        for index, lane in enumerate(lanes):
            box = QRectF(0, strip.top() + index % MOST_TRACKS * height, strip.width(), height)
            views.append(LaneView(lane, box, *self._plot.extent_ns))
        return views
