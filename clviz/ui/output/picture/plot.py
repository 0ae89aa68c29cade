"""One picture, with square pixels, on axes that every picture shares."""

import math
from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter

from clviz.model.base import Array
from clviz.model.finding import Damage
from clviz.ui.charts.axes import Extent, PlainAxis, Side
from clviz.ui.charts.base import Chart, Margins
from clviz.ui.charts.legend import ColourBar, Entry, draw_entries
from clviz.ui.charts.marks import bit
from clviz.ui.charts.painting import (
    PixelFrame,
    Range,
    colour_table,
    draw_markers,
    draw_pixels,
    draw_ring,
    line_height,
    marker_radius,
)
from clviz.ui.charts.plane import AXES, GREY, LEFT_OUT, Plane, coloured
from clviz.ui.output.look import ColourMap
from clviz.ui.output.selection import Selection

Pixel = tuple[int, int]  # a column and a row

FEW = 100  # up to this many bad bins of one kind each get a marker
HEAT = ("#000000", "#7a1500", "#e05a00", "#ffc933", "#ffffff")
ACROSS = "picture across"
DOWN = "picture down"


class PicturePlot(Chart):
    """Its zoom is kept as shares of the picture, so that one of half the size follows too."""

    pointed = Signal(object)  # a Pixel, or None
    picked = Signal(object)  # a Pixel

    def __init__(self, selection: Selection) -> None:
        super().__init__("Picture", PlainAxis("left"), PlainAxis("bottom"))
        self.selection = selection
        self.plane: Plane | None = None
        self.limits: Range = (0.0, 1.0)
        self.colours: ColourMap = "grey"
        self.title = ""
        self.notes: list[str] = []
        self.company: list[PicturePlot] = []  # all leave the same room for a colour bar
        self.ring: Pixel | None = None
        self.markers: list[tuple[Damage, QPointF, Pixel]] = []  # as last painted
        self.square = True
        self.y_down = True
        self.viewport().setCursor(Qt.CursorShape.CrossCursor)
        selection.zoomed.connect(self.follow_zoom)

    @property
    def stops(self) -> tuple[str, ...]:
        theme = self.theme
        known = {"heat": HEAT, "spectrum": theme.ramp, "diverging": theme.diverging}
        return known.get(self.colours, GREY)

    def _lengths(self) -> dict[str, int]:
        return {ACROSS: self.plane.width, DOWN: self.plane.height} if self.plane else {}

    @property
    def zoom(self) -> Mapping[str, Range]:
        return {
            name: (shown[0] * length - 0.5, shown[1] * length - 0.5)
            for name, length in self._lengths().items()
            if (shown := self.selection.zoom.get(name))
        }

    def set_zoom(self, ranges: Mapping[str, Range | None]) -> None:
        lengths = self._lengths()
        shares = {
            name: shown and ((shown[0] + 0.5) / lengths[name], (shown[1] + 0.5) / lengths[name])
            for name, shown in ranges.items()
            if name in lengths
        }
        self.selection.set_zoom(shares)

    def arrange(self) -> None:
        if self.plane is None:
            return
        _, across, down = AXES[self.plane.cut.axis]
        self.x_extent = self._axis("bottom", across, ACROSS)
        self.y_extent = self._axis("left", down, DOWN)
        self.colour_bar = None
        if len(self.plane.values) == 1:
            plan = self.plane.picture.plan
            self.colour_bar = ColourBar(plan.declared.unit if plan else "", self.limits, self.stops)

    def _axis(self, side: Side, label: str, name: str) -> Extent:
        length = self._lengths()[name]
        is_volume = self.plane and self.plane.picture.shape.depth > 1
        self.set_axis(side, label if is_volume else "")  # which is which goes without saying
        self.axes[side].counts = True
        self.axes[side].within = (-0.5, length - 0.5)
        return Extent((-0.5, length - 0.5), name, least=min(length, 6))

    def margins(self) -> Margins:
        """What the picture cannot fill becomes margin, so the colour bar stays beside it."""
        own_px = self.colour_bar.width(self.theme) if self.colour_bar else 0
        bars_px = [plot.colour_bar.width(self.theme) for plot in self.company if plot.colour_bar]
        least = Margins(4, line_height(self.theme) + 6, max([16, own_px, *bars_px]) - own_px, 2)
        if self.plane is None:
            return least
        width = self.width() - least.left - least.right - self.axes["left"].width()
        width -= own_px
        height = self.height() - self.legend_px - least.top - least.bottom
        height -= self.axes["bottom"].height()
        aspect = min(max(self.plane.width / self.plane.height, 1 / 3), 4)
        across = max(0, width - height * aspect) // 2
        down = max(0, height - width / aspect) // 2
        return Margins(
            least.left + across, least.top + down, least.right + across, least.bottom + down
        )

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        plane = self.plane
        self.markers = []
        if plane is None:
            return
        painter.save()
        painter.setClipRect(frame.rect, Qt.ClipOperation.IntersectClip)
        self._draw_plane(painter, plane, frame)
        painter.restore()
        for kind in plane.counts:
            draw_markers(
                painter, self.theme, kind, [at for own, at, _ in self.markers if own == kind]
            )
        if self.ring and frame.shows(*self.ring):
            draw_ring(painter, self.theme, frame.point(*self.ring))
        self._draw_heading(painter, plane, frame)

    def _draw_heading(self, painter: QPainter, plane: Plane, frame: PixelFrame) -> None:
        line = line_height(self.theme)
        left = frame.rect.left()
        entries = [Entry(self.title, "bold", self.theme.text)]
        entries += [Entry(f"{kind.kind} {total:,}", kind) for kind, total in plane.counts.items()]
        entries += map(Entry, self.notes)
        area = QRectF(left, frame.rect.top() - line - 4, self.width() - left - 4, line)
        draw_entries(painter, self.theme, area, entries)

    def _draw_plane(self, painter: QPainter, plane: Plane, frame: PixelFrame) -> None:
        """No bin is smaller than a pixel of the screen, so stretching never drops a bad one."""
        screen_px = frame.rect.width() * painter.device().devicePixelRatioF()
        side = max(1, math.ceil(frame.x_span / screen_px - 1e-9))
        level = plane.level(side)
        columns = _bins_in(frame.x, plane.width, side)
        rows = _bins_in(frame.y, plane.height, side)
        shown = [part[rows, columns] for part in level.values]
        pixels = coloured(shown, self.limits, colour_table(self.stops))
        if level.marks is not None:
            self._blot(pixels, level.marks[rows, columns])
            self._mark_rare(plane, frame, side, level.marks, (rows, columns))

        def corner(column: int, row: int) -> QPointF:
            return QPointF(frame.px(column - 0.5), frame.py(row - 0.5))

        whole = QRectF(corner(0, 0), corner(plane.width, plane.height))
        painter.setClipRect(whole.intersected(frame.rect), Qt.ClipOperation.IntersectClip)
        first = corner(columns.start * side, rows.start * side)
        draw_pixels(painter, QRectF(first, corner(columns.stop * side, rows.stop * side)), pixels)

    def _blot(self, pixels: Array, marks: Array) -> None:
        """A wrong number keeps its colour, but what is no number at all has one of its own."""
        pixels[marks & LEFT_OUT != 0] = 0
        for kind in (Damage.UNWRITTEN, Damage.NON_FINITE):
            pixels[marks & bit(kind) != 0] = QColor(self.theme.damage[kind.kind]).rgb()

    def _mark_rare(
        self, plane: Plane, frame: PixelFrame, side: int, marks: Array, shown: tuple[slice, slice]
    ) -> None:
        """One pixel is lost on a projector. Markers stop once a pixel is as large as one."""
        is_large = frame.rect.width() / frame.x_span > 2.5 * marker_radius(self.theme)
        for kind in plane.counts:
            found = marks[shown] & bit(kind)
            is_blotted = kind in (Damage.UNWRITTEN, Damage.NON_FINITE)
            if np.count_nonzero(found) > FEW or (is_large and is_blotted):
                continue
            corner = np.array([shown[0].start, shown[1].start])
            for row, column in (np.argwhere(found) + corner).tolist():
                pixel = plane.first_marked(side, row, column, bit(kind))
                if frame.shows(*pixel):
                    self.markers.append((kind, frame.point(*pixel), pixel))

    def pixel_at(self, point: QPointF) -> Pixel | None:
        """A marked one nearby wins, as it may be far smaller than its marker."""
        frame = self.frame()
        if self.plane is None or not frame.rect.contains(point):
            return None
        near = [((at - point).manhattanLength(), pixel) for _, at, pixel in self.markers]
        if near and min(near)[0] <= 2 * marker_radius(self.theme):
            return min(near)[1]
        column, row = map(round, frame.value_at(point))
        is_inside = 0 <= column < self.plane.width and 0 <= row < self.plane.height
        return (column, row) if is_inside else None

    def hovered(self, point: QPointF | None) -> None:
        self.pointed.emit(None if point is None else self.pixel_at(point))

    def clicked(self, point: QPointF, add: bool) -> None:
        if pixel := self.pixel_at(point):
            self.picked.emit(pixel)


def _bins_in(shown: Range, length: int, side: int) -> slice:
    first = min(max(math.floor(shown[0] + 0.5), 0), length - 1)
    end = min(max(math.ceil(shown[1] + 0.5), first + 1), length)
    return slice(first // side, -(-end // side))
