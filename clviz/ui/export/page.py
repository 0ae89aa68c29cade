"""Lays plots out on a page of any size, in any theme, above a caption, for any paint device."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QResizeEvent, QTransform
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem

from clviz.model.errors import InputError
from clviz.ui.charts.base import SIDES, ThemedPlot, plot_font
from clviz.ui.output.frame import OutputView
from clviz.ui.theme import Theme, load_theme

DEFAULT_SIZE = (1600, 900)
SIDE_LIMITS_PX = (200, 8192)
NATURAL_SIZE = (900, 420)  # up to this size, type is as large as in the window
MOST_THEME_SCALE = 2.0
MOST_CAPTION_SHARE = 0.3
_WRAPPED = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop | Qt.TextFlag.TextWordWrap


@dataclass(frozen=True)
class Page:
    plots: Sequence[ThemedPlot]  # side by side
    caption: str = ""
    size: tuple[int, int] = DEFAULT_SIZE
    theme_name: str = "light"
    scale: float | None = None  # of type and lines; by default they grow with the page

    @property
    def ground(self) -> str:
        return load_theme(self.theme_name).surface

    def require_content(self) -> None:
        if empty := next((plot.empty_text for plot in self.plots if plot.empty_text), None):
            raise InputError(f"This plot is empty, so there is nothing to export. {empty}")

    def paint(self, painter: QPainter) -> None:
        """Onto a device of `size` with the screen's dots per inch, so that text fits the room made for it."""
        scale = self.scale or max(
            1.0, min(side / natural for side, natural in zip(self.size, NATURAL_SIZE, strict=True))
        )
        # A larger theme gives images and decimated lines the page's full detail. Past a point, the fixed
        # margins would look mean beside the type, so the painter does the rest.
        zoom = max(1.0, scale / MOST_THEME_SCALE)
        base = load_theme(self.theme_name)
        scale = scale / zoom
        theme = dataclasses.replace(
            base, font_pt=base.font_pt * scale, line_width=base.line_width * scale
        )
        painter.fillRect(QRectF(0, 0, *self.size), QColor(theme.surface))
        painter.setClipRect(QRectF(0, 0, *self.size))
        painter.scale(zoom, zoom)
        margin = round(4 * scale)
        area = QRectF(0, 0, self.size[0] / zoom, self.size[1] / zoom).adjusted(
            margin, margin, -margin, -margin
        )
        area.setBottom(self._paint_caption(painter, theme, area))
        each = QSize(int(area.width() / len(self.plots)), int(area.height()))
        with _staged(self.plots, theme, each):
            for index, plot in enumerate(self.plots):
                painter.save()
                painter.translate(area.left() + index * each.width(), area.top())
                _paint_scene(painter, plot, QRectF(0, 0, each.width(), each.height()))
                painter.restore()

    def _paint_caption(self, painter: QPainter, theme: Theme, area: QRectF) -> float:
        """Returns where it starts."""
        if not self.caption.strip():
            return area.bottom()
        font = plot_font(theme)
        room = area.adjusted(12, 0, -12, 0)
        for share in (0.95, 0.8, 0.65, 0.5):
            font.setPointSizeF(plot_font(theme).pointSizeF() * share)
            height = QFontMetricsF(font).boundingRect(room, _WRAPPED, self.caption).height()
            if height <= area.height() * MOST_CAPTION_SHARE:
                break
        room.setTop(area.bottom() - min(height, area.height() * MOST_CAPTION_SHARE) - 2)
        painter.setFont(font)
        painter.setPen(QColor(theme.muted))
        painter.drawText(room, _WRAPPED, self.caption)
        return room.top() - theme.font_pt * 0.7


def _paint_scene(painter: QPainter, plot: ThemedPlot, area: QRectF) -> None:
    base = painter.worldTransform()
    painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
    for item in plot.scene().items(Qt.SortOrder.AscendingOrder):
        if not item.isVisible() or item.flags() & QGraphicsItem.GraphicsItemFlag.ItemHasNoContents:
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


@contextlib.contextmanager
def _staged(plots: Sequence[ThemedPlot], theme: Theme, size: QSize) -> Iterator[None]:
    """The plots themselves in another size and theme. No events are processed meanwhile, so no one sees it."""
    old_theme = plots[0].theme
    before = [(plot, plot.size(), plot.minimumSize(), plot.maximumSize()) for plot in plots]
    # An axis keeps its room unless the ticks shrink by more than ten pixels.
    rooms = [
        (axis, axis.textWidth, axis.textHeight)
        for plot in plots
        for axis in map(plot.getAxis, SIDES)
    ]
    try:
        for plot in plots:
            _resize(plot, size)
        _set_theme(plots, theme)
        for plot in plots:
            _resize(plot, size)  # a plot may ask for a height of its own in each theme
            for _ in range(2):  # an axis learns how much room its ticks need only by being painted
                plot.plotItem.layout.activate()
                _paint_axes(plot)
            plot.plotItem.layout.activate()
            plot.scene().prepareForPaint()
        yield
    finally:
        for plot, old_size, least, most in before:
            _resize(plot, old_size)
            plot.setMinimumSize(least)
            plot.setMaximumSize(most)
        _set_theme(plots, old_theme)
        for axis, width, height in rooms:
            axis.textWidth = width
            axis.textHeight = height
            axis._adjustSize()


def _resize(plot: ThemedPlot, size: QSize) -> None:
    old = plot.size()
    plot.setFixedSize(size)  # or a scroll area would at once fit it to the window again
    if not plot.isVisible():  # a hidden widget is told of its new size only when it is shown
        plot.viewport().resize(size)
        plot.resizeEvent(QResizeEvent(size, old))


def _set_theme(plots: Sequence[ThemedPlot], theme: Theme) -> None:
    if isinstance(
        view := plots[0].parentWidget(), OutputView
    ):  # it colours their headings, and links their axes
        view.set_theme(theme)
        view.settle()
    else:
        for plot in plots:
            plot.set_theme(theme)


def _paint_axes(plot: ThemedPlot) -> None:
    image = QImage(1, 1, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        for side in SIDES:
            if (axis := plot.getAxis(side)).isVisible():
                axis.picture = None
                axis.paint(painter, None, None)
