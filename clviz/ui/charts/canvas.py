"""What line plots and maps share: a sheet painted afresh for each frame, its legend, its marks and the read-out."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen

from clviz.model.finding import Damage
from clviz.ui.charts.base import SIDES, Layer
from clviz.ui.charts.legend import ColourBar, Entry, draw_entries, line_height, number, wrap
from clviz.ui.charts.navigation import Axis, NavigablePlot
from clviz.ui.charts.painting import PixelFrame, draw_markers, draw_ring, marker_radius, translucent
from clviz.ui.charts.selection import Selection
from clviz.ui.output.layout import Range, Scale, column_of
from clviz.ui.output.sheet import Sample, Sheet
from clviz.ui.output.sources import bit
from clviz.ui.theme import Theme

Cell = tuple[int, int]
Marker = tuple[Damage, QPointF, Cell]
FEW = 40  # up to this many bad bins of one kind each get a marker
LEAST_GROUP_PX = 6


def padded(limits: Range | None, share: float) -> Range:
    low, high = limits or (0.0, 1.0)
    flat = high - low <= max(abs(low) * 1e-12, 1e-290)
    margin = (abs(low) * 0.1 if abs(low) > 1e-280 else 1.0) if flat else (high - low) * share
    return low - margin, high + margin


class SheetPlot(NavigablePlot):
    read_out = Signal(str)

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection)
        self.sheet: Sheet | None = None
        self.heading: list[list[Entry]] = []  # lines above the legend
        self.lead: list[Entry] = []  # before the legend
        self.notes: list[Entry] = []
        self.legend: list[Entry] = []
        self.legend_lines = 1  # the least room to keep, so that plots side by side stay level
        self.colour_bar: ColourBar | None = None
        self.markers: list[Marker] = []  # as last painted, which is what a click aims at
        self._layer = Layer(self, self.paint_sheet)
        self._legend_px = 0
        self._legend_exposed = True
        for side in (
            SIDES
        ):  # the view box holds nothing, and going through it would cost a tenth of a frame
            self.getAxis(side).unlinkFromView()
        self.getAxis("bottom").setStyle(
            hideOverlappingLabels=20
        )  # pixels that the end ticks may overhang
        self.plotItem.vb.sigResized.connect(self.sync)
        selection.zoomed.connect(self._zoomed)

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self.present()

    def present(self) -> None:
        """Bring the axes and the legend up to date with the sheet and the selection."""
        if self.sheet is not None:
            self.arrange(self.sheet)
        self.sync()

    def arrange(self, sheet: Sheet) -> None:
        raise NotImplementedError

    def draw(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        raise NotImplementedError

    def cell_at(self, sheet: Sheet, frame: PixelFrame, point: QPointF) -> Cell | None:
        raise NotImplementedError

    def point_of(self, sheet: Sheet, frame: PixelFrame, cell: Cell) -> QPointF | None:
        raise NotImplementedError

    def scale_axis(self, side: str, scale: Scale) -> Axis:
        self.set_axis(side, scale.label, scale.unit)
        self.getAxis(side).whole = scale.name != "time"
        return Axis(scale.name, scale.extent, min(scale.length, 6) * scale.pitch)

    def wrapped_legend(self) -> list[list[Entry]]:
        return wrap(self.theme, self.lead + self.legend + self.notes, self.width() - 24)

    def _zoomed(self) -> None:
        if self.sheet is not None:  # one that gets a sheet later catches up in `present`
            self._set_axes()
            # The legend stays as it is, unless the cursor's ring may have reached into it.
            top = 0 if self.selection.cursor else self._legend_px + 3
            self._layer.update(QRectF(0, top, self.width(), self.height()))

    def sync(self) -> None:
        lines = len(self.heading) + max(len(self.wrapped_legend()), self.legend_lines)
        right = self.colour_bar.width(self.theme) if self.colour_bar else 20
        self._legend_px = round(4 + lines * line_height(self.theme))
        top = self._legend_px + 5 + round(1.3 * marker_radius(self.theme))
        spare = self._spare_px(self.width() - 6 - right, self.height() - top - 5) // 2
        margins = (6 + spare, top, round(right) + spare, 5)
        if margins != self.plotItem.layout.getContentsMargins():
            self.plotItem.layout.setContentsMargins(*margins)
            if (
                self.plotItem.size().width() > self.width()
            ):  # the old margins kept it from shrinking
                self.plotItem.setGeometry(self.range)
        self._set_axes()
        self._layer.update()

    def _set_axes(self) -> None:
        frame = self.frame()
        for side, shown in (
            ("bottom", frame.x),
            ("left", frame.y[::-1] if self.y_down else frame.y),
        ):
            if tuple((axis := self.getAxis(side)).range) != shown:
                axis.setRange(*shown)

    def paintEvent(self, event: QPaintEvent) -> None:
        self._legend_exposed = event.rect().top() < self._legend_px
        super().paintEvent(event)
        self._legend_exposed = True  # for an export, which paints with no event

    def _spare_px(self, width: float, height: float) -> int:
        """The width that an image cannot fill. It becomes margin, to keep the axis and colour bar beside it."""
        if not self.square:
            return 0
        (left, right) = self.x_axis.whole
        (low, high) = self.y_axis.whole
        width = width - self.getAxis("left").width()
        height = height - self.getAxis("bottom").height()
        return max(0, int(width - height * max(1.0, (right - left) / (high - low))))

    def paint_sheet(self, painter: QPainter) -> None:
        sheet = self.sheet
        frame = self.frame()
        theme = self.theme
        self.markers = []
        if sheet is None or frame.rect.width() < 8 or frame.rect.height() < 8:
            return
        painter.save()
        painter.setClipRect(frame.rect, Qt.ClipOperation.IntersectClip)
        self.draw(painter, sheet, frame)
        painter.restore()
        self._thin_markers()
        for kind in sheet.counts:  # the rarest last, and so on top
            draw_markers(
                painter, theme, kind, (point for each, point, _ in self.markers if each == kind)
            )
        cursor = self.cursor_cell(sheet)
        if cursor and (point := self.point_of(sheet, frame, cursor)) is not None:
            draw_ring(painter, theme, point)
        height = line_height(theme)
        for index, entries in enumerate(
            self.heading + self.wrapped_legend() if self._legend_exposed else ()
        ):
            draw_entries(
                painter, theme, QRectF(12, 4 + index * height, self.width() - 24, height), entries
            )
        if self.colour_bar:
            self.colour_bar.draw(painter, theme, frame.rect)

    def _thin_markers(self) -> None:
        """Markers of one kind that overlap hide each other's shape, so only the first stays."""
        kept: list[Marker] = []
        taken: set[tuple[Damage, int, int]] = set()
        side = marker_radius(self.theme)
        for kind, point, cell in self.markers:
            x = int(point.x() / side)
            y = int(point.y() / side)
            if (kind, x, y) not in taken:
                taken.update((kind, x + dx, y + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1))
                kept.append((kind, point, cell))
        self.markers = kept

    def cursor_cell(self, sheet: Sheet) -> Cell | None:
        cursor = self.selection.cursor
        if (
            cursor is None
            or cursor.channel != sheet.channel.name
            or (cursor.step or 0) >= len(sheet.channel.values)
        ):
            return None
        return sheet.layout.cell(cursor.step or 0, column_of(sheet.channel.plan, cursor.item))

    def damage_entries(self, sheet: Sheet) -> list[Entry]:
        return [Entry(f"{kind.kind} {total:,}", kind) for kind, total in sheet.counts.items()]

    def draw_rug(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        """A strip along the top, coloured wherever any item is bad."""
        rows = sheet.layout.rows
        everything = (0, sheet.layout.columns.length)
        window = (
            sheet.marks.window(rows.span(frame.x), everything, (frame.size[0] // 2, 1))
            if sheet.counts
            else None
        )
        if window is None:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        top = frame.rect.top()
        height = marker_radius(self.theme) * 1.2
        for kind in sheet.counts:
            bad = (window.grids[0] & bit(kind)).any(axis=1)
            edges = (
                np.flatnonzero(np.diff(bad, prepend=False, append=False)) * window.bin[0]
                + window.rows[0]
            )
            colour = QColor(self.theme.damage[kind.kind])
            for left, right in (
                frame.px(rows.at(edges.clip(max=window.rows[1]) - 0.5)).reshape(-1, 2).tolist()
            ):
                painter.fillRect(QRectF(left - 1, top, right - left + 2, height), colour)

    def draw_groups(
        self, painter: QPainter, frame: PixelFrame, per_group: int | None, across: bool
    ) -> None:
        """Shade the marked items and rule off the work-groups, along an axis that counts items."""
        self.shade(
            painter,
            frame,
            [(first - 0.5, last + 0.5) for first, last in self.selection.marked],
            across,
        )
        if per_group:
            self.rule(painter, frame, per_group, across)

    def shade(
        self, painter: QPainter, frame: PixelFrame, bands: Sequence[Range], across: bool
    ) -> None:
        for low, high in bands:
            x, y = ((low, high), frame.y) if across else (frame.x, (low, high))
            self.shade_box(painter, frame, x, y)

    def shade_box(self, painter: QPainter, frame: PixelFrame, x: Range, y: Range) -> None:
        if x[1] >= frame.x[0] and x[0] <= frame.x[1] and y[1] >= frame.y[0] and y[0] <= frame.y[1]:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(QPen(QColor(self.theme.verdicts["corrupt"]), 1))
            painter.setBrush(translucent(self.theme.verdicts["corrupt"], 0.16))
            painter.drawRect(QRectF(frame.point(x[0], y[0]), frame.point(x[1], y[1])).normalized())

    def rule(self, painter: QPainter, frame: PixelFrame, every: int, across: bool) -> None:
        low, high = frame.x if across else frame.y
        if (high - low) / every * LEAST_GROUP_PX > frame.size[not across]:
            return
        rect = frame.rect
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(QPen(translucent(self.theme.text, 0.4), 1))
        for edge in np.arange(max(1, low // every), high // every + 1) * every - 0.5:
            x = frame.px(edge)
            y = frame.py(edge)
            painter.drawLine(
                QLineF(x, rect.top(), x, rect.bottom())
                if across
                else QLineF(rect.left(), y, rect.right(), y)
            )

    def aimed_at(self, point: QPointF) -> Sample | None:
        """The sample under the pointer. A bad one nearby wins, as it may be far smaller than a pixel."""
        sheet = self.sheet
        frame = self.frame()
        reach = marker_radius(self.theme) * 2
        if sheet is None or not frame.rect.adjusted(-reach, -reach, reach, reach).contains(point):
            return None
        every = [
            (QLineF(point, at).length(), sheet.counts.get(kind, 0), cell)
            for kind, at, cell in self.markers
        ]
        near = [(count, distance, cell) for distance, count, cell in every if distance <= reach]
        cell = min(near)[2] if near else self.cell_at(sheet, frame, point)
        return sheet.sample(*cell) if cell else None

    def clicked(self, point: QPointF, add: bool) -> None:
        if self.sheet is not None and (sample := self.aimed_at(point)):
            self.selection.pick(sample, self.sheet.channel.plan, add)

    def hovered(self, point: QPointF | None) -> None:
        sample = self.aimed_at(point) if point is not None else None
        self.viewport().setCursor(
            Qt.CursorShape.PointingHandCursor
            if sample and sample.damage
            else Qt.CursorShape.CrossCursor
        )
        self.read_out.emit(self.describe(sample) if sample else "")

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered(None)

    def describe(self, sample: Sample) -> str:
        if self.sheet is None:
            return ""
        plan = self.sheet.run.plan
        unit = f" {self.sheet.channel.plan.declared.unit}".rstrip()
        parts = [sample.damage.kind] if sample.damage else []
        parts += [f"item {sample.item:,}"]
        if sample.step is not None:
            when = (
                f" ({number((sample.step + 1) * plan.dt, 8)} {plan.time_unit}".rstrip() + ")"
                if plan.dt
                else ""
            )
            parts += [f"step {sample.step:,}{when}"]
        parts += [f"{number(sample.value, 6)}{unit}"]
        parts += [] if sample.expected is None else [f"expected {number(sample.expected, 6)}"]
        return " · ".join(parts)
