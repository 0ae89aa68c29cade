"""The timeline: host, queue and device lanes on one clock."""

import itertools
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from clviz.analysis.time.lanes import KINDS, Lane, build_lanes, extent_ns, opening_view_ns
from clviz.analysis.time.ordering import Handover
from clviz.model.events import EventLog
from clviz.model.run import BaseRun, Run
from clviz.model.units import count
from clviz.ui.charts.axes import Extent, TimeAxis
from clviz.ui.charts.base import Chart, Margins, tip_table
from clviz.ui.charts.legend import Entry, phase_entries
from clviz.ui.charts.painting import RIGHT, PixelFrame, text_width, write
from clviz.ui.time.timeline.focus import FocusMarks
from clviz.ui.time.timeline.lanes import LaneView
from clviz.ui.time.timeline.text import event_tip, slice_labels

NARROWEST_NS = 500
FEW_LANES = 6  # more than this can be zoomed into, and scrolled
NEIGHBOURS = 6  # calls shown on each side of one that is pointed out
FARTHEST_NEIGHBOUR = 4  # in lengths of that call
WIDEST_NAME = 0.2  # of the chart
LANE_HELP = {
    "host": "The calls that the host program makes.",
    "queue": "Commands that have been enqueued and have not started.",
    "device": "Commands that are running. In the gaps, the device is idle.",
}
# The fields of an event that bound its slice, in each kind of lane.
LANE_STAMPS = {
    "host": ("call_start", "call_end"),
    "queue": ("queued", "start"),
    "device": ("start", "end"),
}


class LaidOut(NamedTuple):
    """What can be worked out away from the GUI thread."""

    lanes: list[Lane]
    opening_ns: tuple[int, int] | None


def _laid_out(events: EventLog) -> LaidOut:
    return LaidOut(build_lanes(events), opening_view_ns(events))


def _lane_edges(lanes: list[Lane]) -> list[float]:
    """From the top. However many threads there are, each role keeps a fair share of the height."""
    sizes = Counter(lane.role for lane in lanes)
    heights = [max(1.0, len(lanes) / (4 * sizes[lane.role])) for lane in lanes]
    return [0.0, *itertools.accumulate(heights)]


def _why_empty(run: BaseRun | None) -> str:
    if run is None:
        return "Press Run to see each call on the host, in the queue and on the device."
    if not isinstance(run, Run):
        return "Waiting for the first OpenCL call." if run.running else run.checked
    if run.running:
        return "The timeline appears when the run ends: reading timestamps now would slow it down."
    return (
        "This run ended before its timestamps could be read. "
        "Let a run finish, with fewer steps if need be."
    )


class TimelinePlot(Chart):
    """The lanes of one run. It opens on a few steps, and zooms from there.

    A log that is still growing is shown whole, until the user zooms.
    """

    view_changed = Signal()
    focus_dropped = Signal()
    chosen_changed = Signal()
    laid_out = Signal()  # after work in the background

    key_zoom = 0.5
    key_pan = 0.2

    def __init__(self) -> None:
        super().__init__("Timeline", TimeAxis("bottom"))
        self.run: BaseRun | None = None
        self.lanes: list[Lane] = []
        self._edges = [0.0]
        self.y_down = True
        self.extent_ns = (0, 1)
        self._opening_ns = self.extent_ns
        self.handover: Handover | None = None
        self.chosen: int | None = None  # the row that was clicked
        self._hovered: int | None = None
        self._whole_view: tuple[float, float] | None = None  # of a growing log, as last shown
        self._coming: Future[LaidOut] | None = None
        self._poll = QTimer(self, interval=20)
        self._poll.timeout.connect(self._take_if_ready)
        self.show_run(None)

    def show_run(self, run: BaseRun | None, in_background: bool = False) -> None:
        """A run that was only renamed or checked keeps its view."""
        before = self.run
        self.run = run
        if run and before and before.events is run.events and len(run.events):
            self.refresh()
            return
        has_grown = bool(run and before and before.running and before.key == run.key)
        if not has_grown:
            self.lanes = []
            self.handover = None
            self.chosen = None
            self._hovered = None
            self._whole_view = None
        self._coming = None
        self._poll.stop()
        if run is None or not len(run.events):
            self.set_empty_text(_why_empty(run))
        elif in_background:
            self._lay_out_soon(run.events)
        else:
            self._take(*_laid_out(run.events))
        self.refresh()

    def _lay_out_soon(self, events: EventLog) -> None:
        if not self.lanes:
            self.set_empty_text(f"Laying out {len(events):,} events...")
        thread = ThreadPoolExecutor(1, "clviz-timeline")
        self._coming = thread.submit(_laid_out, events)
        thread.shutdown(wait=False)
        self._poll.start()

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
        was_growing = self._whole_view is not None
        user_has_zoomed = was_growing and self._whole_view != self.x_range
        view_ns = self.x_range
        self.lanes = lanes
        self.extent_ns = extent_ns(lanes)
        left, right = self.extent_ns
        self._opening_ns = opening_ns or self.extent_ns
        # Room for the labels of a focus at either end.
        slack = max((right - left) * 0.3, NARROWEST_NS)
        self.x_extent = Extent((left - slack, right + slack), "time", least=NARROWEST_NS)
        self._edges = _lane_edges(lanes)
        name = "lanes" if len(lanes) > FEW_LANES else ""
        self.y_extent = Extent((0.0, self._edges[-1]), name, least=FEW_LANES / 2)
        self.set_empty_text(None)
        if user_has_zoomed:
            self.show_span(*view_ns)
        elif self.run is None or isinstance(self.run, Run):
            self.set_zoom({"lanes": None})
            self.show_steps()
        else:  # another program's time may be anywhere, so none of it is left out
            self.show_all()
            self._whole_view = self.x_range

    def show_span(self, left_ns: float, right_ns: float, padding: float = 0.0) -> None:
        right_ns = max(right_ns, left_ns + 1)
        margin_ns = (right_ns - left_ns) * padding
        self.set_zoom({"time": self.x_extent.fit((left_ns - margin_ns, right_ns + margin_ns))})

    def show_all(self) -> None:
        self.set_zoom({"lanes": None})
        self.show_span(*self.extent_ns, padding=0.01)

    def show_steps(self) -> None:
        if self.lanes:
            self.show_span(*self._opening_ns, padding=0.01)

    def choose(self, row: int | None) -> None:
        self.chosen = row
        self.redraw()
        self.chosen_changed.emit()

    def show_call(self, row: int) -> None:
        """With its neighbours, and for a command all the way to its end on the device."""
        if self.run is None:
            return
        rows = self.run.events.rows
        near = rows[max(0, row - NEIGHBOURS) : row + NEIGHBOURS + 1]
        start_ns = int(rows["call_start"][row])
        own_ns = int(max(rows["call_end"][row], rows["end"][row])) - start_ns
        reach_ns = FARTHEST_NEIGHBOUR * max(own_ns, NARROWEST_NS)
        left_ns = max(int(near["call_start"][0]), start_ns - reach_ns)
        right_ns = min(int(near["call_end"].max()), start_ns + reach_ns)
        self.show_span(left_ns, max(right_ns, start_ns + own_ns), padding=0.1)
        self.choose(row)

    def set_focus_on(self, handover: Handover | None) -> None:
        self.handover = handover
        if handover and self.run:
            look = self.run.events.rows[handover.look_row]
            read = self.run.events.rows[handover.read_row]
            stamps = (look["call_start"], look["call_end"], read["start"], read["end"])
            times_ns = [int(ns) for ns in stamps]
            self.set_zoom({"lanes": None})
            self.show_span(min(times_ns), max(times_ns), padding=0.5)
        self.redraw()

    def lane_views(self) -> list[LaneView]:
        frame = self.frame()
        area = frame.rect
        line = self.metrics.height()
        width = max(1, round(area.width()))
        unit_px = min(area.height() / frame.y_span, line * 8)
        first_top = area.bottom() - unit_px * frame.y[1]
        tops = [round(first_top + edge * unit_px) for edge in self._edges]
        views = []
        for lane, top, bottom in zip(self.lanes, tops, tops[1:], strict=False):
            gap_px = round(min(line * 0.3, (bottom - top) * 0.2))
            box = QRectF(round(area.left()), top, width, max(1, bottom - top - gap_px))
            views.append(LaneView(lane, box, *frame.x))
        return views

    def focus_marks(self, views: list[LaneView]) -> FocusMarks | None:
        if self.run is None or self.handover is None:
            return None
        return FocusMarks(self.run.events, self.handover, views, self.theme)

    def arrange(self) -> None:
        present = {kind for lane in self.lanes for kind in lane.kind_names}
        self.legend = phase_entries(self.theme, (kind for kind in KINDS if kind in present))
        if len(self.lanes) > FEW_LANES:
            self.legend.append(Entry("Scroll over the names to zoom in on lanes"))

    def margins(self) -> Margins:
        names = ["device", *(lane.name for lane in self.lanes)]
        if len(self.lanes) > FEW_LANES:
            names.append(f"device × {len(self.lanes):,}")
        widest_px = max(text_width(self.theme, name) for name in names)
        return Margins(left=min(widest_px, self.width() * WIDEST_NAME) + 16, top=3)

    def follow_zoom(self) -> None:
        super().follow_zoom()
        self.set_axis("bottom", *TimeAxis.title(self.x_range))
        self.view_changed.emit()

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        views = self.lane_views()
        if "lanes" in self.zoom:
            painter.setClipRect(frame.rect.adjusted(-frame.rect.left(), 0, 0, 0))
        seen = [view for view in views if view.box.intersects(frame.rect)]
        for view in seen:
            view.draw(painter, self.theme, self._labels)
        for name, box in self.lane_names(seen):
            write(painter, box, name, self.theme.text, RIGHT)
        if marks := self.focus_marks(views):
            marks.draw(painter)
        # The same command is outlined in every lane, to show its way from the host to the device.
        painter.setPen(QPen(QColor(self.theme.text), self.theme.line_width))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for view in seen:
            for each in view.slices or ():
                if each.row in (self._hovered, self.chosen):
                    painter.drawRect(each.box.intersected(view.box))

    def lane_names(self, views: list[LaneView]) -> list[tuple[str, QRectF]]:
        """Each lane's, or one for all the lanes of a role where they are too thin for that."""
        metrics = self.metrics
        room_px = self.area.left() - 7
        names = []
        for role, group in itertools.groupby(views, lambda view: view.lane.role):
            named = [(view.lane.name, view.box) for view in group]
            whole = named[0][1].united(named[-1][1]).intersected(self.area)
            if len(named) > 1 and whole.height() / len(named) < metrics.ascent():
                named = [(f"{role} × {len(named):,}", whole)]
            for name, box in named:
                text = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room_px - 4)
                names.append((text, QRectF(0, box.top(), room_px, box.height())))
        return names

    def _labels(self, row: int) -> list[str]:
        """Slices go unnamed under a focus, which has labels of its own."""
        if self.run is None or self.handover:
            return []
        return slice_labels(self.run.events, row)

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

    def hovered(self, point: QPointF | None) -> None:
        row = None if point is None else self._hit(point)[1]
        if row != self._hovered:
            self._hovered = row
            self.redraw()
            if point is not None:
                self.show_tip(point)

    def clicked(self, point: QPointF, add: bool) -> None:
        self.choose(self._hit(point)[1])

    def double_clicked(self, point: QPointF) -> None:
        """Zoom to the slice or label under the pointer, or to the whole run where there is none."""
        view, row = self._hit(point)
        if self.run is None or view is None or row is None:
            self.show_all()
            return
        event = self.run.events.rows[row]
        first, last = LANE_STAMPS[view.lane.role]
        self.show_span(int(event[first]), int(event[last]), padding=2.0)

    def arrow_pressed(self, right: int, up: int) -> bool:
        return bool(right or self.y_extent.name) and super().arrow_pressed(right, up)

    def escape_pressed(self) -> bool:
        if self.handover is None:
            return False
        self.set_focus_on(None)
        self.focus_dropped.emit()
        return True

    def _hit(self, point: QPointF) -> tuple[LaneView | None, int | None]:
        views = self.lane_views()
        level = (view for view in views if view.box.top() <= point.y() <= view.box.bottom())
        view = next(level, None)
        if not self.area.top() <= point.y() <= self.area.bottom():
            return None, None
        if view is None or not view.box.contains(point):
            return view, None
        if marks := self.focus_marks(views):
            for row, box in marks.labels.items():
                if box.contains(point):
                    return view, row
        return view, view.row_at(point)
