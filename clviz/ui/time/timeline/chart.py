"""The timeline: host, queue and device lanes on one clock."""

import math
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from clviz.analysis.time.lanes import KINDS, Lane, build_lanes, extent_ns, opening_view_ns
from clviz.analysis.time.ordering import Handover
from clviz.model.events import EventLog
from clviz.model.run import Run
from clviz.model.units import count
from clviz.ui.charts.base import PlainAxis
from clviz.ui.time.canvas import RIGHT, PaintedPlot, instant, tip_table, unit_for, write
from clviz.ui.time.timeline.focus import FocusMarks
from clviz.ui.time.timeline.lanes import LaneView
from clviz.ui.time.timeline.text import event_tip, slice_labels

NARROWEST_NS = 500
Layout = tuple[list[Lane], tuple[int, int] | None]  # the lanes, and the view to open on
LANE_HELP = {
    "host": "The calls that the host program makes.",
    "queue": "Commands that have been enqueued and have not started.",
    "device": "Commands that are running. In the gaps, the device is idle.",
}


def _lay_out(events: EventLog) -> Layout:
    return build_lanes(events), opening_view_ns(events)


def _origin_ns(left_ns: float, right_ns: float) -> tuple[float, float]:
    """A round instant to count from, so that ticks stay short deep in a long run, and how round it is."""
    step_ns = 10.0 ** math.ceil(math.log10(max(right_ns - left_ns, 1)))
    return (math.floor(left_ns / step_ns) * step_ns if left_ns >= 10 * step_ns else 0.0), step_ns


class _TimeAxis(PlainAxis):
    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        left_ns, right_ns = self.range
        origin_ns = _origin_ns(left_ns, right_ns)[0]
        unit_ns = unit_for(right_ns - left_ns)[1]
        return super().tickStrings(
            [(value - origin_ns) / unit_ns for value in values], 1.0, spacing / unit_ns
        )


class TimelinePlot(PaintedPlot):
    view_changed = Signal()
    focus_dropped = Signal()
    laid_out = Signal()  # after work in the background

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, axisItems={"bottom": _TimeAxis("bottom")})
        self.run: Run | None = None
        self.lanes: list[Lane] = []
        self.extent_ns = self._opening_ns = (0, 1)
        self.handover: Handover | None = None
        self._hovered: int | None = None
        self._coming: Future[Layout] | None = None
        self._poll = QTimer(self, interval=20)
        self._poll.timeout.connect(self._take_if_ready)
        self.box.setMouseEnabled(x=True, y=False)
        self.box.sigXRangeChanged.connect(self._moved)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Timeline")
        self.show_run(None)

    def show_run(self, run: Run | None, in_background: bool = False) -> None:
        """A run that was only renamed or checked keeps its view."""
        before = self.run
        self.run = run
        if run is None or before is None or before.events is not run.events or not len(run.events):
            self.lanes = []
            self.handover = None
            self._hovered = None
            self._coming = None
            self._poll.stop()
            if run is None or not len(run.events):
                self.set_empty_text(self._why_empty(run))
            elif in_background:
                self.set_empty_text(f"Laying out {len(run.events):,} events...")
                thread = ThreadPoolExecutor(1, "clviz-timeline")
                self._coming = thread.submit(_lay_out, run.events)
                thread.shutdown(wait=False)
                self._poll.start()
            else:
                self._take(*_lay_out(run.events))
        self.refresh()

    def settle(self) -> None:
        """Wait for lanes that are being laid out in the background."""
        coming = self._coming
        self._coming = None
        self._poll.stop()
        if coming:
            self._take(*coming.result())
            self.refresh()
            self.laid_out.emit()

    def _take_if_ready(self) -> None:
        if self._coming and self._coming.done():
            self.settle()

    def _take(self, lanes: list[Lane], opening_ns: tuple[int, int] | None) -> None:
        self.lanes = lanes
        self.extent_ns = left, right = extent_ns(lanes)
        self._opening_ns = opening_ns or self.extent_ns
        slack = max(
            (right - left) * 0.3, NARROWEST_NS
        )  # room for the labels of a focus at either end
        self.box.setLimits(xMin=left - slack, xMax=right + slack, minXRange=NARROWEST_NS)
        self.set_empty_text(None)
        self.show_steps()

    def show_span(self, left_ns: float, right_ns: float, padding: float = 0.0) -> None:
        self.box.setXRange(left_ns, max(right_ns, left_ns + 1), padding=padding)

    def show_all(self) -> None:
        self.show_span(*self.extent_ns, padding=0.01)

    def show_steps(self) -> None:
        if self.lanes:
            self.show_span(*self._opening_ns, padding=0.01)

    def set_focus_on(self, handover: Handover | None) -> None:
        self.handover = handover
        if handover and self.run:
            look = self.run.events.rows[handover.look_row]
            read = self.run.events.rows[handover.read_row]
            times_ns = [
                int(ns) for ns in (look["call_start"], look["call_end"], read["start"], read["end"])
            ]
            self.show_span(min(times_ns), max(times_ns), padding=0.5)
        self.redraw()

    def lane_views(self) -> list[LaneView]:
        area = self.area
        gap = self.metrics.height() * 0.3
        pitch = min(area.height() / max(1, len(self.lanes)), self.metrics.height() * 8)
        top = area.bottom() - pitch * len(self.lanes)
        boxes = (
            QRectF(
                round(area.left()),
                round(top + index * pitch),
                max(1, round(area.width())),
                round(pitch - gap),
            )
            for index in range(len(self.lanes))
        )
        return [
            LaneView(lane, box, *self.x_range) for lane, box in zip(self.lanes, boxes, strict=True)
        ]

    def focus_marks(self, views: list[LaneView]) -> FocusMarks | None:
        return (
            FocusMarks(self.run.events, self.handover, views, self.theme)
            if self.run and self.handover
            else None
        )

    def arrange(self) -> None:
        names = max(
            self.metrics.horizontalAdvance(name)
            for name in ("device", *(lane.name for lane in self.lanes))
        )
        self.set_margins(names + 16, self.metrics.height() + 10, 12)

    def draw(self, painter: QPainter) -> None:
        if not (run := self.run) or not self.lanes:
            return
        present = {kind for lane in self.lanes for kind in lane.kind_names}
        self.draw_legend(
            painter, self.area.left(), [(k, self.theme.phases[k]) for k in KINDS if k in present]
        )
        views = self.lane_views()
        for view in views:
            name_box = QRectF(0, view.box.top(), view.box.left() - 7, view.box.height())
            write(painter, name_box, view.lane.name, self.theme.text, RIGHT)
            view.draw(
                painter,
                self.theme,
                lambda row: [] if self.handover else slice_labels(run.events, row),
            )
        if marks := self.focus_marks(views):
            marks.draw(painter)
        # The same command is outlined in every lane, which shows its way from the host to the device.
        painter.setPen(QPen(QColor(self.theme.text), self.theme.line_width))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for view in views:
            for each in view.slices or ():
                if each.row == self._hovered:
                    painter.drawRect(each.box.intersected(view.box))

    def tip_at(self, point: QPointF) -> str:
        view, row = self._hit(point)
        if view is None or self.run is None:
            return ""
        if row is not None:
            return event_tip(self.run.events, row)
        if point.x() < view.box.left():
            size = count(len(view.lane.rows), "call" if view.lane.role == "host" else "command")
            return tip_table(f"{view.lane.name}: {size}", (), LANE_HELP[view.lane.role])
        return ""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        row = None if event.buttons() else self._hit(event.position())[1]
        if row != self._hovered:
            self._hovered = row
            tip = event_tip(self.run.events, row) if self.run and row is not None else ""
            QToolTip.showText(event.globalPosition().toPoint(), tip, self)
            self.redraw()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Zoom to the slice or label under the pointer, or to the whole run where there is none."""
        view, row = self._hit(event.position())
        if self.run is None or view is None or row is None:
            self.show_all()
            return
        first, last = {"host": ("call_start", "call_end"), "queue": ("queued", "start")}.get(
            view.lane.role, ("start", "end")
        )
        self.show_span(
            int(self.run.events.rows[row][first]), int(self.run.events.rows[row][last]), padding=2.0
        )

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._hovered = None
        self.redraw()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key
        (left, right) = self.x_range
        moves = {key.Key_Left: (-0.2, -0.2), key.Key_Right: (0.2, 0.2), key.Key_Minus: (-0.5, 0.5)}
        moves |= {key.Key_Plus: (0.25, -0.25), key.Key_Equal: (0.25, -0.25)}
        if move := next((move for each, move in moves.items() if each == event.key()), None):
            self.show_span(left + move[0] * (right - left), right + move[1] * (right - left))
        elif event.key() == key.Key_Home:
            self.show_all()
        elif event.key() == key.Key_Escape and self.handover:
            self.set_focus_on(None)
            self.focus_dropped.emit()
        else:
            event.ignore()

    def _hit(self, point: QPointF) -> tuple[LaneView | None, int | None]:
        views = self.lane_views()
        view = next(
            (view for view in views if view.box.top() <= point.y() <= view.box.bottom()), None
        )
        if view is None or not view.box.contains(point):
            return view, None
        marks = self.focus_marks(views)
        labelled = (
            [row for row, box in marks.labels.items() if box.contains(point)] if marks else []
        )
        return view, labelled[0] if labelled else view.row_at(point)

    def _moved(self) -> None:
        left_ns, right_ns = self.x_range
        (origin_ns, step_ns) = _origin_ns(left_ns, right_ns)
        unit = unit_for(right_ns - left_ns)[0]
        self.set_axis(
            "bottom", f"Time after {instant(origin_ns, step_ns)}" if origin_ns else "Time", unit
        )
        self.redraw()
        self.view_changed.emit()

    @staticmethod
    def _why_empty(run: Run | None) -> str:
        if run is None:
            return "Press Run to see each call on the host, in the queue and on the device."
        if run.running:
            return (
                "The timeline appears when the run ends: reading timestamps now would slow it down."
            )
        return "This run ended before its timestamps could be read. Let a run finish, with fewer steps if need be."
