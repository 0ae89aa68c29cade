"""What traces and maps share: the selection's zoom, marks on bad samples, and the read-out."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPen

from clviz.model.finding import Damage
from clviz.ui.charts.axes import Extent, PlainAxis, Side
from clviz.ui.charts.base import Chart, Margins
from clviz.ui.charts.curtain import Covering, beyond
from clviz.ui.charts.legend import Entry, number
from clviz.ui.charts.marks import bit
from clviz.ui.charts.painting import (
    PixelFrame,
    Range,
    draw_markers,
    draw_ring,
    marker_radius,
    translucent,
)
from clviz.ui.output.layout import Scale, column_of
from clviz.ui.output.selection import Selection
from clviz.ui.output.sheet import Sample, Sheet

Cell = tuple[int, int]  # a row and a column of a sheet
FEW = 40  # up to this many bad bins of one kind each get a marker
LEAST_GROUP_PX = 6
TICK_OVERHANG_PX = 20


class Marker(NamedTuple):
    """Where a bad sample was painted."""

    kind: Damage
    point: QPointF
    cell: Cell


class SheetPlot(Chart):
    """A chart of one sheet. Its zoom and cursor are the selection's, so all views move as one."""

    read_out = Signal(str)

    def __init__(self, selection: Selection) -> None:
        super().__init__("Plot", PlainAxis("left"), PlainAxis("bottom"))
        self.selection = selection
        self.sheet: Sheet | None = None
        self.heading: list[list[Entry]] = []  # lines above the legend
        self.lead: list[Entry] = []  # before the legend
        self.notes: list[Entry] = []  # after it
        # These two keep plots that stand side by side level.
        self.least_legend_lines = 1
        self.shared_limits: Range | None = None
        self.markers: list[Marker] = []  # as last painted, which is what a click aims at
        self.axes["bottom"].setStyle(hideOverlappingLabels=TICK_OVERHANG_PX)
        selection.zoomed.connect(self.follow_zoom)

    def arrange_sheet(self, sheet: Sheet) -> None:
        raise NotImplementedError

    def draw_sheet(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        raise NotImplementedError

    def cell_at(self, sheet: Sheet, frame: PixelFrame, point: QPointF) -> Cell | None:
        raise NotImplementedError

    def point_of(self, sheet: Sheet, frame: PixelFrame, cell: Cell) -> QPointF | None:
        """Where a cell is drawn, if it is in view."""
        raise NotImplementedError

    @property
    def zoom(self) -> Mapping[str, Range]:
        return self.selection.zoom

    def set_zoom(self, ranges: Mapping[str, Range | None]) -> None:
        self.selection.set_zoom(ranges)

    def follow_zoom(self) -> None:
        if self.sheet is None:  # one that gets a sheet later catches up in `refresh`
            return
        super().follow_zoom()
        if self.selection.cursor:  # its ring may have reached into the legend
            self.redraw()

    def arrange(self) -> None:
        if self.sheet is not None:
            self.arrange_sheet(self.sheet)

    def scale_axis(self, side: Side, scale: Scale) -> Extent:
        self.set_axis(side, scale.label, scale.unit)
        self.axes[side].counts = scale.name != "time"
        return Extent(scale.extent, scale.name, least=min(scale.length, 6) * scale.pitch)

    def wrapped_legend(self) -> list[list[Entry]]:
        return self.wrapped(self.lead + self.legend + self.notes)

    def legend_lines(self) -> list[list[Entry]]:
        lines = self.wrapped_legend()
        while len(lines) < self.least_legend_lines:
            lines.append([])
        return self.heading + lines

    def margins(self) -> Margins:
        margins = Margins(
            left=6,
            top=5 + round(1.3 * marker_radius(self.theme)),
            right=0 if self.colour_bar else 20,
            bottom=5,
        )
        if not self.square:
            return margins
        # What an image cannot fill becomes margin, to keep the axis and colour bar beside it.
        spare_px = self._spare_px(margins) // 2
        return margins._replace(left=margins.left + spare_px, right=margins.right + spare_px)

    def inked_area(self) -> QRectF:
        """All that shows samples, which a replay has to cover."""
        return self.area

    def covering(self, rows: int) -> Covering | None:
        """What to hide while a replay has reached only so many rows."""
        sheet = self.sheet
        if sheet is None or rows >= len(sheet.channel.values):
            return None
        overhang = marker_radius(self.theme) * 1.4  # of markers at the edge
        area = self.inked_area().adjusted(1, -overhang, overhang, 0)
        if not rows:
            return Covering(area, text=f"The host has not looked at {sheet.channel.name} yet.")
        if sheet.layout.folded:
            if sheet.layout.folded_step == rows - 1:
                return None
            return Covering(area, text="This picture is of the last step.")
        last = rows - 1.0
        if self.colour_bar is not None:
            last += 0.5  # a map's cell reaches beyond its middle
        return beyond(area, self.frame().px(sheet.layout.rows.at(last)))

    def _spare_px(self, margins: Margins) -> int:
        width = self.width() - margins.left - margins.right - self.axes["left"].width()
        if self.colour_bar:
            width -= self.colour_bar.width(self.theme)
        height = self.height() - self.legend_px - margins.top - margins.bottom
        height -= self.axes["bottom"].height()
        left, right = self.x_extent.whole
        low, high = self.y_extent.whole
        return max(0, int(width - height * max(1.0, (right - left) / (high - low))))

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        sheet = self.sheet
        self.markers = []
        if sheet is None:
            return
        painter.save()
        painter.setClipRect(frame.rect, Qt.ClipOperation.IntersectClip)
        self.draw_sheet(painter, sheet, frame)
        painter.restore()
        self._thin_markers()
        for kind in sheet.counts:  # the rarest last, and so on top
            points = [marker.point for marker in self.markers if marker.kind == kind]
            draw_markers(painter, self.theme, kind, points)
        cursor = self._cursor_cell(sheet)
        if cursor and (point := self.point_of(sheet, frame, cursor)) is not None:
            draw_ring(painter, self.theme, point)

    def mark(self, sheet: Sheet, frame: PixelFrame, kind: Damage, cell: Cell) -> None:
        if (point := self.point_of(sheet, frame, cell)) is not None:
            self.markers.append(Marker(kind, point, cell))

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
                kept.append(Marker(kind, point, cell))
        self.markers = kept

    def _cursor_cell(self, sheet: Sheet) -> Cell | None:
        cursor = self.selection.cursor
        if cursor is None or cursor.channel != sheet.channel.name:
            return None
        plan = sheet.channel.plan
        row = plan.row_of(cursor.step or 0)
        if row >= len(sheet.channel.values):
            return None
        return sheet.layout.cell(row, column_of(plan, cursor.item))

    def damage_entries(self, sheet: Sheet) -> list[Entry]:
        return [Entry(f"{kind.kind} {total:,}", kind) for kind, total in sheet.counts.items()]

    def draw_rug(
        self, painter: QPainter, sheet: Sheet, frame: PixelFrame, kinds: Iterable[Damage]
    ) -> None:
        """A strip along the top, coloured wherever any item is bad."""
        rows = sheet.layout.rows
        everything = (0, sheet.layout.columns.length)
        window = sheet.marks.window(rows.span(frame.x), everything, (frame.size[0] // 2, 1))
        if window is None:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        top = frame.rect.top()
        height = marker_radius(self.theme) * 1.2
        for kind in kinds:
            bad = (window.grids[0] & bit(kind)).any(axis=1)
            changes = np.flatnonzero(np.diff(bad, prepend=False, append=False))
            edges = (window.rows[0] + changes * window.bin[0]).clip(max=window.rows[1])
            colour = QColor(self.theme.damage[kind.kind])
            for left, right in frame.px(rows.at(edges - 0.5)).reshape(-1, 2).tolist():
                painter.fillRect(QRectF(left - 1, top, right - left + 2, height), colour)

    def draw_groups(
        self, painter: QPainter, frame: PixelFrame, per_group: int | None, across: bool
    ) -> None:
        """Shade the marked items and rule off the work-groups, along an axis of items."""
        for first, last in self.selection.marked:
            band = (first - 0.5, last + 0.5)
            if across:
                self.shade(painter, frame, band, frame.y)
            else:
                self.shade(painter, frame, frame.x, band)
        if per_group:
            self.rule(painter, frame, per_group, across)

    def shade(self, painter: QPainter, frame: PixelFrame, x: Range, y: Range) -> None:
        if x[1] >= frame.x[0] and x[0] <= frame.x[1] and y[1] >= frame.y[0] and y[0] <= frame.y[1]:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(QPen(QColor(self.theme.verdicts["corrupt"]), 1))
            painter.setBrush(translucent(self.theme.verdicts["corrupt"], 0.16))
            painter.drawRect(QRectF(frame.point(x[0], y[0]), frame.point(x[1], y[1])).normalized())

    def rule(self, painter: QPainter, frame: PixelFrame, every: int, across: bool) -> None:
        low, high = frame.x if across else frame.y
        size_px = frame.size[0] if across else frame.size[1]
        if (high - low) / every * LEAST_GROUP_PX > size_px:
            return
        rect = frame.rect
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(QPen(translucent(self.theme.text, 0.4), 1))
        for edge in np.arange(max(1, low // every), high // every + 1) * every - 0.5:
            if across:
                x = frame.px(edge)
                painter.drawLine(QLineF(x, rect.top(), x, rect.bottom()))
            else:
                y = frame.py(edge)
                painter.drawLine(QLineF(rect.left(), y, rect.right(), y))

    def aimed_at(self, point: QPointF) -> Sample | None:
        """The sample under the pointer. A bad one nearby wins, as it may be under a pixel wide."""
        sheet = self.sheet
        frame = self.frame()
        reach = marker_radius(self.theme) * 2
        if sheet is None or not frame.rect.adjusted(-reach, -reach, reach, reach).contains(point):
            return None
        near = []  # the rarest kind wins, and then the nearest
        for kind, at, marked in self.markers:
            distance = QLineF(point, at).length()
            if distance <= reach:
                near.append((sheet.counts.get(kind, 0), distance, marked))
        cell = min(near)[2] if near else self.cell_at(sheet, frame, point)
        return sheet.sample(*cell) if cell else None

    def clicked(self, point: QPointF, add: bool) -> None:
        if self.sheet is not None and (sample := self.aimed_at(point)):
            self.selection.pick(sample, self.sheet.channel.plan, add)

    def hovered(self, point: QPointF | None) -> None:
        sample = self.aimed_at(point) if point is not None else None
        if sample and sample.damage:
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        else:
            self.viewport().setCursor(Qt.CursorShape.CrossCursor)
        self.read_out.emit(self.describe(sample) if sample else "")

    def describe(self, sample: Sample) -> str:
        if self.sheet is None:
            return ""
        run = self.sheet.run
        parts = [sample.damage.kind] if sample.damage else []
        parts.append(f"item {sample.item:,}")
        if sample.step is not None:
            step = f"step {sample.step:,}"
            if run.dt:
                time = f"{number((sample.step + 1) * run.dt, 8)} {run.time_unit}".rstrip()
                step += f" ({time})"
            parts.append(step)
        parts.append(f"{number(sample.value, 6)} {self.sheet.channel.plan.declared.unit}".rstrip())
        if sample.expected is not None:
            parts.append(f"expected {number(sample.expected, 6)}")
        return " · ".join(parts)
