"""Points out a look and the read that it needed, however thin or far apart they are."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen

from clviz.analysis.time.ordering import Handover
from clviz.model.events import EventLog
from clviz.ui.charts.painting import CENTRE, ink_on, plot_font, polygon, translucent, write
from clviz.ui.theme import Theme
from clviz.ui.time.timeline.lanes import LaneView
from clviz.ui.time.timeline.text import slice_labels, span_text

LEAST_WIDTH_PX = 6


class FocusMarks:
    """Two marks with their labels, placed for one frame, over a veil on the rest."""

    def __init__(
        self, log: EventLog, handover: Handover, views: list[LaneView], theme: Theme
    ) -> None:
        self._theme = theme
        self._handover = handover
        self._error_ns = log.tables.clock_error_ns
        self._metrics = QFontMetricsF(plot_font(theme, bold=True))
        look = log.rows[handover.look_row]
        read = log.rows[handover.read_row]
        host = views[int(look["thread"])]
        self._queue = next(view for view in views if view.lane.role == "queue")
        devices = (view for view in views if view.lane.role == "device")
        device = next(
            view for view in devices if log.rows["queue"][view.lane.rows[0]] == read["queue"]
        )
        self._area = views[0].box.united(views[-1].box)
        self._look = self._mark(host, int(look["call_start"]), int(look["call_end"]))
        self._read = self._mark(device, int(read["start"]), int(read["end"]))
        self._texts = ("host looks", slice_labels(log, handover.read_row)[1])
        look_first = handover.gap_ns > 0
        # Each label stands on the outer side of its mark, which leaves the gap between them clear.
        self.labels = {
            handover.look_row: self._label(self._look, self._texts[0], on_left=look_first),
            handover.read_row: self._label(self._read, self._texts[1], on_left=not look_first),
        }

    def draw(self, painter: QPainter) -> None:
        theme = self._theme
        painter.save()
        painter.fillRect(self._area, translucent(theme.surface, 0.6))
        painter.setClipRect(self._area.adjusted(0, -2, 0, 2))
        painter.setFont(plot_font(theme, bold=True))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self._handover.gap_ns > self._error_ns and not self._handover.waited:
            self._draw_gap(painter)
        marks = zip(
            (self._look, self._read),
            ("look", "read"),
            self._texts,
            self.labels.values(),
            strict=True,
        )
        for mark, phase, text, label in marks:
            painter.setPen(QPen(QColor(theme.text), theme.line_width))
            painter.setBrush(QColor(theme.phases[phase]))
            painter.drawRect(mark)
            if not mark.intersects(self._area):
                text = f"◂ {text}" if mark.left() < self._area.left() else f"{text} ▸"
            self._draw_chip(painter, label, text, theme.phases[phase])
        painter.restore()

    def _mark(self, view: LaneView, start_ns: int, end_ns: int) -> QRectF:
        left = view.pixel_of(start_ns)
        right = view.pixel_of(end_ns)
        grow = max(0.0, LEAST_WIDTH_PX - (right - left)) / 2
        return QRectF(left - grow, view.box.top(), right - left + 2 * grow, view.box.height())

    def _chip(self, text: str, centre: QPointF) -> QRectF:
        line = self._metrics.height()
        box = QRectF(0, 0, self._metrics.horizontalAdvance(text) + line * 1.2, line + 4)
        box.moveCenter(centre)
        return box

    def _kept_inside(self, box: QRectF) -> QRectF:
        least = self._area.left() + 2
        most = self._area.right() - box.width() - 2
        box.moveLeft(min(max(box.left(), least), most))
        return box

    def _label(self, mark: QRectF, text: str, on_left: bool) -> QRectF:
        box = self._chip(text, mark.center())
        if mark.width() < box.width():
            fits_left = mark.left() - box.width() - 6 > self._area.left()
            fits_right = mark.right() + box.width() + 6 < self._area.right()
            left = fits_left if on_left else not fits_right
            box.moveLeft(mark.left() - box.width() - 4 if left else mark.right() + 4)
        return self._kept_inside(box)

    def _draw_chip(self, painter: QPainter, box: QRectF, text: str, fill: str) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(fill))
        painter.drawRoundedRect(box, 4, 4)
        write(painter, box, text, ink_on(fill), CENTRE)

    def _draw_gap(self, painter: QPainter) -> None:
        colour = self._theme.verdicts["corrupt"]
        y = self._queue.box.center().y()
        left = self._look.left()
        right = self._read.right()
        if right < self._area.left() or left > self._area.right():
            return
        painter.setPen(QPen(QColor(colour), self._theme.line_width + 0.5))
        painter.setBrush(QColor(colour))
        corners = [
            (left, self._look.bottom()),
            (left, y),
            (right, y),
            (right, self._read.top() - 4),
        ]
        painter.drawPolyline(polygon(corners))
        arrow = polygon(((-3, -6), (3, -6), (0, 0)))
        painter.drawPolygon(arrow.translated(right, self._read.top() - 2))
        text = f"{span_text(self._handover.gap_ns)} too early"
        middle = (max(left, self._area.left()) + min(right, self._area.right())) / 2
        box = self._kept_inside(self._chip(text, QPointF(middle, y)))
        self._draw_chip(painter, box, text, colour)
