"""`Chart`, from which every chart in the window derives.

It supplies the theme, the axes, the legend, tooltips, the mouse and keys, and what an export needs.
A new chart is a subclass in its feature's folder, with two methods:

    class WallTimes(Chart):
        def __init__(self, times_ms):
            super().__init__("Wall times", PlainAxis("bottom"), PlainAxis("left"))
            self.times_ms = times_ms
            self.refresh()

        def arrange(self):
            self.x_extent = Extent((0, len(self.times_ms)), name="repeat", least=1)
            self.y_extent = Extent((0, self.times_ms.max()))
            self.set_axis("left", "Wall time", "ms")
            self.legend = [Entry("each repeat", "line", self.theme.series[0])]

        def draw(self, painter, frame):
            x = frame.px(np.arange(len(self.times_ms)))
            draw_line(painter, x, frame.py(self.times_ms), self.theme.series[0], 1)
"""

import contextlib
import html
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QHelpEvent,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QToolTip, QWidget

from clviz.ui.charts.axes import Extent, PlainAxis, Side
from clviz.ui.charts.legend import ColourBar, Entry, draw_entries, wrap
from clviz.ui.charts.painting import PixelFrame, Range, line_height, plot_font
from clviz.ui.theme import Theme, announcer, current

DRAG_PX = 4
WHEEL_ZOOM = 0.8  # of the span, for each notch
LEGEND_LEFT_PX = 12
LEGEND_TOP_PX = 4
_CTRL_OR_SHIFT = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
# To the right, and up.
_ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
_CLOSER: dict[int, int] = {Qt.Key.Key_Plus: 1, Qt.Key.Key_Equal: 1, Qt.Key.Key_Minus: -1}


class Margins(NamedTuple):
    """Pixels round the axes, besides the room that the legend and the colour bar take."""

    left: float = 4
    top: float = 4
    right: float = 12
    bottom: float = 2


def tip_table(title: str, rows: Iterable[Sequence[str]], note: str = "") -> str:
    """A tooltip in which every piece of text stays text."""
    text = f"<b style='white-space:pre'>{html.escape(title)}</b><table style='white-space:pre'>"
    for name, *values in rows:
        text += f"<tr><td>{html.escape(name)}</td>"
        for value in values:
            text += f"<td align='right'>&nbsp;&nbsp;{html.escape(value)}</td>"
        text += "</tr>"
    text += "</table>"
    if note:
        text += f"<div style='white-space:pre'>{html.escape(note)}</div>"
    return text


class PaintLayer(QGraphicsItem):
    """Paints in pixels over the whole of a chart. It is a scene item, so it exports as vectors."""

    def __init__(self, chart: "Chart", draw: Callable[[QPainter], None]) -> None:
        super().__init__(chart.plotItem)
        self._draw = draw

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, 1 << 15, 1 << 15)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        self._draw(painter)


class Chart(pg.PlotWidget):
    """Axes round an area that a subclass paints afresh for each frame.

    Only this class handles Qt's events, and it passes on what they mean: `clicked`, `hovered`,
    `arrow_pressed`. It follows the application's theme by itself. A subclass calls `refresh`
    once its own fields exist, and again whenever its data changes.
    """

    restyled_for_export = Signal(object)  # a Theme, for a view that colours part of the legend

    key_zoom = WHEEL_ZOOM**2  # of the span, for each press of +
    key_pan = 1 / 8  # of the span, for each press of an arrow
    zooms_both_axes = False
    least_area_px = 8  # nothing is drawn in a smaller plotting area

    def __init__(self, name: str, *axes: PlainAxis) -> None:
        """`name` is for screen readers and exports. A side that is given no axis shows none."""
        self.axes: dict[Side, PlainAxis] = {axis.orientation: axis for axis in axes}
        super().__init__(enableMenu=False, axisItems=dict(self.axes))
        self.theme = current()
        self.empty_text: str | None = None
        self.x_extent = Extent((0.0, 1.0))
        self.y_extent = Extent((0.0, 1.0))
        self.y_down = False
        self.square = False  # an image keeps its pixels square
        self.legend: list[Entry] = []
        self.colour_bar: ColourBar | None = None
        self._zoom: dict[str, Range] = {}
        self._axis_labels: dict[Side, str] = {}
        self._legend_lines: list[list[Entry]] = []
        self._legend_px = LEGEND_TOP_PX
        self._legend_exposed = True
        self._press: tuple[QPointF, PixelFrame] | None = None
        self._dragging = False
        self._layer = PaintLayer(self, self._paint)

        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.plotItem.hideButtons()
        self.destroyed.connect(self.plotItem.ctrlMenu.deleteLater)  # made with no parent
        self.plotItem.vb.disableAutoRange()
        self.scene().contextMenu = []  # the stock export dialog, whose SVG writer fails on a line
        for side in ("left", "bottom"):
            self.plotItem.showAxis(side, side in self.axes)
        for axis in axes:
            # The view box holds nothing, and going through it would cost a tenth of a frame.
            axis.unlinkFromView()
        self._style_axes()
        self.plotItem.vb.sigResized.connect(self.lay_out)
        self.plotItem.geometryChanged.connect(self.lay_out)
        announcer().applied.connect(self.set_theme)

    # What a subclass says.

    def arrange(self) -> None:
        """Set the extents, the axes' labels and the legend, from the data and the theme."""

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        """Paint the data. The painter is not clipped, so labels can stand in the margins."""

    def margins(self) -> Margins:
        return Margins()

    def legend_lines(self) -> list[list[Entry]]:
        """All that stands above the plotting area, at the present width."""
        return self.wrapped(self.legend)

    def tip_at(self, point: QPointF) -> str:
        return ""

    def clicked(self, point: QPointF, add: bool) -> None:
        """A press and release with no drag between them. Ctrl or Shift means `add`."""

    def double_clicked(self, point: QPointF) -> None:
        self.show_all()

    def hovered(self, point: QPointF | None) -> None:
        """The pointer moved, or left."""

    def arrow_pressed(self, right: int, up: int) -> bool:
        """Pans, unless a subclass moves its selection instead. Returns whether the key was used."""
        frame = self.frame()
        rise = -up if self.y_down else up
        self._pan(frame, right * frame.x_span * self.key_pan, rise * frame.y_span * self.key_pan)
        return self.zoomable

    def wheel_turned(self, notches: float) -> bool:
        """For a chart that does not zoom. Returns whether it was used."""
        return False

    def enter_pressed(self) -> bool:
        return False

    def escape_pressed(self) -> bool:
        return False

    # Where things are.

    def frame(self) -> PixelFrame:
        rect = self.area
        x = self.x_extent.fit(self.zoom.get(self.x_extent.name))
        y = self.y_extent.fit(self.zoom.get(self.y_extent.name))
        if self.square and not rect.isEmpty():
            per_px = max((x[1] - x[0]) / rect.width(), (y[1] - y[0]) / rect.height())
            x = _widened(x, per_px * rect.width())
            y = _widened(y, per_px * rect.height())
        return PixelFrame(rect, x, y, self.y_down)

    @property
    def area(self) -> QRectF:
        """The plotting area, in pixels."""
        return QRectF(self.plotItem.vb.geometry())

    @property
    def x_range(self) -> Range:
        return self.frame().x

    @property
    def metrics(self) -> QFontMetricsF:
        return QFontMetricsF(plot_font(self.theme))

    @property
    def legend_px(self) -> int:
        """How far down the legend reaches."""
        return self._legend_px

    @property
    def legend_width_px(self) -> int:
        return int(self.width()) - 2 * LEGEND_LEFT_PX

    def wrapped(self, entries: Sequence[Entry]) -> list[list[Entry]]:
        return wrap(self.theme, entries, self.legend_width_px)

    def ticks(self, side: Side, frame: PixelFrame) -> list[float]:
        """Where an axis has its ticks, for grid lines."""
        if side == "left":
            return self.axes[side].places(frame.y, frame.rect.height())
        return self.axes[side].places(frame.x, frame.rect.width())

    # Keeping up to date.

    def refresh(self) -> None:
        """After a change to the data, or to how it is shown."""
        self.arrange()
        self.lay_out()
        self.plotItem.layout.activate()

    def lay_out(self) -> None:
        """Share the room out between the legend, the margins and the plotting area."""
        self._legend_lines = self.legend_lines()
        self._legend_px = round(LEGEND_TOP_PX + len(self._legend_lines) * line_height(self.theme))
        left, top, right, bottom = self.margins()
        if self.colour_bar:
            right += self.colour_bar.width(self.theme)
        margins = (round(left), round(top) + self._legend_px, round(right), round(bottom))
        if margins != self.plotItem.layout.getContentsMargins():
            self.plotItem.layout.setContentsMargins(*margins)
            if self.plotItem.width() > self.width():  # the old margins kept it from shrinking
                self.plotItem.setGeometry(self.range)
        self._move_axes()
        self.redraw()

    def redraw(self) -> None:
        self._layer.update()

    def set_theme(self, theme: Theme) -> None:
        if theme is not self.theme:  # restyling an axis lays its label out again, three times
            self.theme = theme
            self._style_axes()
            self.refresh()

    def set_axis(self, side: Side, label: str, unit: str = "") -> None:
        text = f"{label} ({unit})" if unit else label
        if self._axis_labels.get(side) != text:
            self._axis_labels[side] = text
            self._label_axis(side)

    def axis_text(self, side: Side) -> str:
        return self._axis_labels.get(side, "")

    def set_empty_text(self, text: str | None) -> None:
        """Show `text` in place of the chart, or the chart again for None."""
        if text != self.empty_text:
            self.empty_text = text
            self.viewport().update()

    def _style_axes(self) -> None:
        theme = self.theme
        self.setBackground(theme.surface)
        for axis in self.axes.values():
            axis.setPen(theme.border)
            axis.setTickPen(theme.border)
            axis.setTextPen(theme.muted)
            axis.setTickFont(plot_font(theme))
            axis.label.setFont(plot_font(theme))
        for side in self._axis_labels:
            self._label_axis(side)

    def _label_axis(self, side: Side) -> None:
        self.axes[side].setLabel(html.escape(self._axis_labels[side]), color=self.theme.muted)

    def _move_axes(self) -> None:
        frame = self.frame()
        shown = {"bottom": frame.x, "left": frame.y[::-1] if self.y_down else frame.y}
        for side, axis in self.axes.items():
            if tuple(axis.range) != shown[side]:
                axis.setRange(*shown[side])

    # Zooming. An axis zooms if its extent has a name.

    @property
    def zoomable(self) -> bool:
        return bool(self.x_extent.name or self.y_extent.name)

    @property
    def zoom(self) -> Mapping[str, Range]:
        """By the extent's name. One that is missing shows everything."""
        return self._zoom

    def set_zoom(self, ranges: Mapping[str, Range | None]) -> None:
        self._zoom = {name: shown for name, shown in {**self._zoom, **ranges}.items() if shown}
        self.follow_zoom()

    def follow_zoom(self) -> None:
        """The legend is not painted again, as it stays the same."""
        self._move_axes()
        self._layer.update(QRectF(0, self._legend_px + 3, self.width(), self.height()))

    def show_all(self) -> None:
        self.set_zoom({self.x_extent.name: None, self.y_extent.name: None})

    def _pan(self, frame: PixelFrame, across: float, up: float) -> None:
        # An axis that shows everything stays put, so that a sideways drag does not nudge the
        # values off their scale.
        wanted = {}
        if self.x_extent.name in self.zoom:
            wanted[self.x_extent] = (frame.x[0] + across, frame.x[1] + across)
        if self.y_extent.name in self.zoom:
            wanted[self.y_extent] = (frame.y[0] + up, frame.y[1] + up)
        self._show(wanted)

    def _zoom_about(self, point: QPointF, factor: float, vertical: bool) -> None:
        frame = self.frame()
        x, y = frame.value_at(point)
        both = self.square or self.zooms_both_axes
        vertical = vertical and bool(self.y_extent.name)
        wanted = {}
        if both or not vertical:
            wanted[self.x_extent] = _scaled(frame.x, x, factor, self.x_extent.least)
        if both or vertical:
            wanted[self.y_extent] = _scaled(frame.y, y, factor, self.y_extent.least)
        self._show(wanted)

    def _show(self, wanted: Mapping[Extent, Range]) -> None:
        ranges: dict[str, Range | None] = {}
        for extent, shown in wanted.items():
            fitted = extent.fit(shown)
            ranges[extent.name] = None if fitted == extent.whole else fitted
        self.set_zoom(ranges)

    # Qt's events. An empty chart answers none of the user's.

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.empty_text or not self.zoomable:
            is_used = not self.empty_text and self.wheel_turned(event.angleDelta().y() / 120)
            event.setAccepted(is_used)  # or else it is for a scroll area round the chart
            return
        over_left_axis = event.position().x() < self.area.left()
        vertical = over_left_axis or bool(event.modifiers() & _CTRL_OR_SHIFT)
        notches = (event.angleDelta().y() or event.angleDelta().x()) / 120
        self._zoom_about(event.position(), WHEEL_ZOOM**notches, vertical)
        event.accept()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not self.empty_text:
            self._press = (event.position(), self.frame())
            self._dragging = False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.empty_text:
            return
        if self._press is None:
            self.hovered(event.position())
            return
        start, frame = self._press
        if self.zoomable and (event.position() - start).manhattanLength() > DRAG_PX:
            self._dragging = True
        if self._dragging:
            from_x, from_y = frame.value_at(start)
            to_x, to_y = frame.value_at(event.position())
            self._pan(frame, from_x - to_x, from_y - to_y)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_click = self._press is not None and not self._dragging
        self._press = None
        if was_click and not self.empty_text:
            self.clicked(event.position(), add=bool(event.modifiers() & _CTRL_OR_SHIFT))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self.empty_text:
            self.double_clicked(event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.setAccepted(not self.empty_text and self._use_key(event))

    def _use_key(self, event: QKeyEvent) -> bool:
        key = event.key()
        if key in _ARROWS:
            return self.arrow_pressed(*_ARROWS[key])
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            return self.enter_pressed()
        if key == Qt.Key.Key_Escape:
            return self.escape_pressed()
        if self.zoomable and key in _CLOSER:
            vertical = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            self._zoom_about(self.area.center(), self.key_zoom ** _CLOSER[key], vertical)
            return True
        if self.zoomable and key == Qt.Key.Key_Home:
            self.show_all()
            return True
        return False

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            self.show_tip(QPointF(event.pos()))
            return True
        return bool(super().viewportEvent(event))

    def show_tip(self, point: QPointF) -> None:
        text = "" if self.empty_text else self.tip_at(point)
        QToolTip.showText(self.viewport().mapToGlobal(point.toPoint()), text, self)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.empty_text is not None:
            self._paint_empty(self.empty_text)
            return
        self._legend_exposed = event.rect().top() < self._legend_px
        super().paintEvent(event)
        self._legend_exposed = True  # for an export, which paints with no event

    def _paint_empty(self, text: str) -> None:
        area = QRectF(self.viewport().rect())
        margin = max(16.0, (area.width() - self.theme.font_pt * 56) / 2)
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        with QPainter(self.viewport()) as painter:
            painter.fillRect(area, QColor(self.theme.surface))
            painter.setPen(QColor(self.theme.muted))
            painter.drawText(area.adjusted(margin, 0, -margin, 0), flags, text)

    def _paint(self, painter: QPainter) -> None:
        frame = self.frame()
        if self.empty_text or min(frame.rect.width(), frame.rect.height()) < self.least_area_px:
            return
        painter.save()
        painter.setFont(plot_font(self.theme))
        self.draw(painter, frame)
        painter.restore()
        if self._legend_exposed:
            line = QRectF(
                LEGEND_LEFT_PX, LEGEND_TOP_PX, self.legend_width_px, line_height(self.theme)
            )
            for entries in self._legend_lines:
                draw_entries(painter, self.theme, line, entries)
                line.translate(0, line.height())
        if self.colour_bar:
            self.colour_bar.draw(painter, self.theme, frame.rect)

    # Export.

    def paint_onto(self, painter: QPainter) -> None:
        """Item by item, so that every call passes through the painter's own Python methods."""
        base = painter.worldTransform()
        hollow = QGraphicsItem.GraphicsItemFlag.ItemHasNoContents
        painter.setClipRect(QRectF(self.rect()), Qt.ClipOperation.IntersectClip)
        for item in self.scene().items(Qt.SortOrder.AscendingOrder):
            if not item.isVisible() or item.flags() & hollow:
                continue
            option = QStyleOptionGraphicsItem()
            option.exposedRect = item.boundingRect()
            painter.save()
            painter.setWorldTransform(item.deviceTransform(QTransform()) * base)
            painter.setOpacity(item.effectiveOpacity())
            if item.isClipped():
                painter.setClipRect(item.clipPath().boundingRect(), Qt.ClipOperation.IntersectClip)
            item.paint(painter, option, None)
            painter.restore()

    @staticmethod
    @contextlib.contextmanager
    def staged(charts: Sequence["Chart"], theme: Theme, size: QSize) -> Iterator[None]:
        """The charts in another size and theme. No events are processed, so no one sees it."""
        # Undone in the reverse order: the sizes, then the themes, then the axes' room.
        with contextlib.ExitStack() as undo:
            for chart in charts:
                for axis in chart.axes.values():
                    undo.callback(_restore_room, axis, axis.textWidth, axis.textHeight)
            for chart in charts:
                undo.callback(chart._restyle, chart.theme)
            for chart in charts:
                undo.callback(chart.setMaximumSize, chart.maximumSize())
                undo.callback(chart.setMinimumSize, chart.minimumSize())
                undo.callback(chart._force_size, chart.size())
                chart._force_size(size)
            for chart in charts:
                chart._restyle(theme)
            for chart in charts:
                chart._force_size(size)  # it may ask for a height of its own in each theme
                chart._measure_axes()
            yield

    def _restyle(self, theme: Theme) -> None:
        self.restyled_for_export.emit(theme)
        self.set_theme(theme)

    def _force_size(self, size: QSize) -> None:
        old = self.size()
        self.setFixedSize(size)  # or a scroll area would at once fit it to the window again
        if not self.isVisible():  # a hidden widget is told of its new size only when it is shown
            self.viewport().resize(size)
            self.resizeEvent(QResizeEvent(size, old))

    def _measure_axes(self) -> None:
        """An axis learns how much room its ticks need only by being painted."""
        image = QImage(1, 1, QImage.Format.Format_RGB32)
        for _ in range(2):
            self.plotItem.layout.activate()
            with QPainter(image) as painter:
                for axis in self.axes.values():
                    axis.forget_ticks()
                    axis.paint(painter, None, None)
        self.plotItem.layout.activate()
        self.scene().prepareForPaint()


def _restore_room(axis: PlainAxis, width_px: float, height_px: float) -> None:
    """An axis would otherwise keep its room, unless the ticks shrank by more than ten pixels."""
    axis.textWidth = width_px
    axis.textHeight = height_px
    axis._adjustSize()


def _widened(shown: Range, span: float) -> Range:
    return (shown[0] + shown[1] - span) / 2, (shown[0] + shown[1] + span) / 2


def _scaled(shown: Range, about: float, factor: float, least: float) -> Range:
    """A range that would be narrower than `least` stops there, and does not slide."""
    low, high = shown
    factor = max(factor, min(1.0, least / (high - low)))
    return about + (low - about) * factor, about + (high - about) * factor
