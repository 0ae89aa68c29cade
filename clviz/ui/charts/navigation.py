"""A plot whose axes pan and zoom through the shared selection, by mouse and by keyboard."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent

from clviz.ui.charts.base import ThemedPlot
from clviz.ui.charts.painting import PixelFrame
from clviz.ui.charts.selection import Selection
from clviz.ui.output.layout import Range

HELP = (
    "Scroll to zoom, with Ctrl for the vertical axis. Drag to pan. Double-click to see everything.\n"
    "Click to pick a trace or a bad sample, with Ctrl to add it. Keys: arrows, +, − and Home."
)
DRAG_PX = 4
ZOOM_STEP = 0.8
_ADD = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


@dataclass(frozen=True)
class Axis:
    name: str
    whole: Range  # shown when not zoomed
    least: float  # the narrowest zoom
    bounded: bool = True  # whether the view must stay inside `whole`

    def fit(self, wanted: Range | None) -> Range:
        if wanted is None:
            return self.whole
        span = max(wanted[1] - wanted[0], self.least, abs(wanted[0]) * 1e-12)
        low = (wanted[0] + wanted[1] - span) / 2
        if not self.bounded:
            return (low, low + span) if span < 1e300 else self.whole
        if span >= (self.whole[1] - self.whole[0]) * (1 - 1e-9):
            return self.whole
        low = min(max(low, self.whole[0]), self.whole[1] - span)
        return low, low + span


class NavigablePlot(ThemedPlot):
    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self.selection = selection
        self.x_axis = self.y_axis = Axis("", (0.0, 1.0), 1.0)
        self.y_down = False
        self.square = False  # an image keeps its pixels square
        self._press: tuple[QPointF, PixelFrame] | None = None
        self._dragging = False
        self.plotItem.vb.disableAutoRange()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Plot")

    def frame(self) -> PixelFrame:
        rect = self.plotItem.vb.geometry()
        zoom = self.selection.zoom
        x, y = (axis.fit(zoom.get(axis.name)) for axis in (self.x_axis, self.y_axis))
        if self.square and not rect.isEmpty():
            per_px = max((x[1] - x[0]) / rect.width(), (y[1] - y[0]) / rect.height())
            x = _around(x, per_px * rect.width())
            y = _around(y, per_px * rect.height())
        return PixelFrame(rect, x, y, self.y_down)

    def clicked(self, point: QPointF, add: bool) -> None:
        """A press and release with no drag between them."""

    def hovered(self, point: QPointF | None) -> None:
        """The pointer moved, or left."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        frame = self.frame()
        vertical = bool(event.modifiers() & _ADD) or event.position().x() < frame.rect.left()
        notches = (event.angleDelta().y() or event.angleDelta().x()) / 120
        self._zoom(ZOOM_STEP**notches, frame.value_at(event.position()), vertical)
        event.accept()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.empty_text is None:
            self._press = (event.position(), self.frame())
            self._dragging = False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press is None:
            self.hovered(event.position())
            return
        start, frame = self._press
        self._dragging |= (event.position() - start).manhattanLength() > DRAG_PX
        if self._dragging:
            (x0, y0) = frame.value_at(start)
            (x1, y1) = frame.value_at(event.position())
            self._pan(frame, x0 - x1, y0 - y1)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        press = self._press
        self._press = None
        if press is not None and not self._dragging:
            self.clicked(event.position(), bool(event.modifiers() & _ADD))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._show_all()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        frame = self.frame()
        key = Qt.Key
        across = (event.key() == key.Key_Right) - (event.key() == key.Key_Left)
        up = (event.key() == key.Key_Up) - (event.key() == key.Key_Down)
        closer = (event.key() in (key.Key_Plus, key.Key_Equal)) - (event.key() == key.Key_Minus)
        if across or up:
            width = frame.x[1] - frame.x[0]
            height = (frame.y[1] - frame.y[0]) * (-1 if self.y_down else 1)
            self._pan(frame, across * width / 8, up * height / 8)
        elif closer:
            vertical = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            self._zoom(ZOOM_STEP ** (2 * closer), frame.value_at(frame.rect.center()), vertical)
        elif event.key() == key.Key_Home:
            self._show_all()
        else:
            event.ignore()

    def _show_all(self) -> None:
        self.selection.set_zoom({self.x_axis.name: None, self.y_axis.name: None})

    def _pan(self, frame: PixelFrame, across: float, up: float) -> None:
        # An axis that shows everything stays put, so a sideways drag does not nudge the values off their scale.
        moves = ((self.x_axis, frame.x, across), (self.y_axis, frame.y, up))
        self._set(
            {
                axis: (at[0] + by, at[1] + by)
                for axis, at, by in moves
                if axis.name in self.selection.zoom
            }
        )

    def _zoom(self, factor: float, centre: tuple[float, float], vertical: bool) -> None:
        frame = self.frame()
        wanted = {}
        sides = ((self.x_axis, frame.x, centre[0]), (self.y_axis, frame.y, centre[1]))
        for axis, (low, high), about in sides if self.square else sides[vertical:][:1]:
            held = max(factor, min(1.0, axis.least / (high - low)))
            wanted[axis] = (about + (low - about) * held, about + (high - about) * held)
        self._set(wanted)

    def _set(self, wanted: dict[Axis, Range]) -> None:
        if self.empty_text is None:
            fitted = {axis: axis.fit(shown) for axis, shown in wanted.items()}
            self.selection.set_zoom(
                {axis.name: None if at == axis.whole else at for axis, at in fitted.items()}
            )


def _around(shown: Range, span: float) -> Range:
    return (shown[0] + shown[1] - span) / 2, (shown[0] + shown[1] + span) / 2
