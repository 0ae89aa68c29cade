"""Maps: every sample as a coloured cell, by its value or by what is wrong with it."""

from typing import TypeVar

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from clviz.analysis.outputs.envelope import Pyramid, Window
from clviz.model.base import Array
from clviz.model.finding import Damage
from clviz.ui.charts.legend import ColourBar, Entry, number
from clviz.ui.charts.marks import bit
from clviz.ui.charts.painting import PixelFrame, colour_table, draw_pixels, marker_radius, padded
from clviz.ui.output.layout import Scale
from clviz.ui.output.plot import FEW, Cell, SheetPlot
from clviz.ui.output.sheet import Sheet
from clviz.ui.theme import blend

T = TypeVar("T")
CLICK_REACH_PX = 3


class HeatMap(SheetPlot):
    """Time runs across and items run up. Folded rows and images run down the page."""

    def arrange_sheet(self, sheet: Sheet) -> None:
        across, up = self._scales(sheet)
        self.x_extent = self.scale_axis("bottom", across)
        self.y_extent = self.scale_axis("left", up)
        self.y_down = sheet.layout.folded
        self.square = sheet.layout.image
        self.axes["bottom"].within = across.extent
        self.axes["left"].within = up.extent
        self.choose_colours(sheet)

    def choose_colours(self, sheet: Sheet) -> None:
        """Set the colour bar and the legend."""
        name = sheet.channel.name
        limits = padded(self.shared_limits or sheet.limits, 0)
        if sheet.content == "difference":
            reach = max(map(abs, limits))
            label = _label(f"Δ {name}", sheet)
            self.colour_bar = ColourBar(label, (-reach, reach), self.theme.diverging)
            self.legend = []
        else:
            self.colour_bar = ColourBar(_label(name, sheet), limits, self.theme.ramp)
            self.legend = self.damage_entries(sheet)

    def draw_sheet(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        self.draw_values(painter, sheet, frame)
        self.draw_items(painter, sheet, frame, self.selection.per_group)
        if sheet.counts and sheet.content != "difference":
            if not sheet.layout.folded:  # in the rug, a NaN would seem to be in the last item
                kinds = [kind for kind in sheet.counts if kind != Damage.NON_FINITE]
                self.draw_rug(painter, sheet, frame, kinds)
            self._draw_non_finite(painter, sheet, frame)
            self.mark_rare(sheet, frame, self.window_of(sheet, sheet.marks, frame))

    def _draw_non_finite(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        """Over any bin that holds one. Bins are coarser here, as a line of one pixel is missed."""
        if Damage.NON_FINITE not in sheet.counts:
            return
        if window := self.window_of(sheet, sheet.marks, frame, 2 * self.theme.line_width):
            colour = np.uint32(QColor(self.theme.damage[Damage.NON_FINITE.kind]).rgb())
            pixels = np.where(window.grids[0] & bit(Damage.NON_FINITE), colour, np.uint32(0))
            self.draw_bins(painter, sheet, frame, window, pixels)

    def window_of(
        self, sheet: Sheet, pyramid: Pyramid, frame: PixelFrame, least_px: float = 1.0
    ) -> Window | None:
        """No bin is smaller than a pixel, so stretching the image never drops one."""
        across, up = self._scales(sheet)
        width, height = (int(size_px / least_px) for size_px in frame.size)
        rows, columns = _turned(sheet, across.span(frame.x), up.span(frame.y))
        bins = _turned(sheet, _bins(across, frame.x_span, width), _bins(up, frame.y_span, height))
        return pyramid.window(rows, columns, bins)

    def draw_values(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        bar = self.colour_bar
        window = self.window_of(sheet, sheet.values, frame)
        if bar is None or window is None:
            return
        low, high = bar.limits
        with np.errstate(all="ignore"):
            values = self.shown_values(sheet, *window.grids)
            levels = ((values - low) * (255 / (high - low))).clip(0, 255)
        levels[np.isnan(levels)] = 256
        table = np.append(colour_table(bar.stops), np.uint32(0))
        self.draw_bins(painter, sheet, frame, window, table.take(levels.astype(np.intp)))

    def shown_values(self, sheet: Sheet, low: Array, high: Array) -> Array:
        return np.where(high - sheet.typical >= sheet.typical - low, high, low)

    def draw_bins(
        self, painter: QPainter, sheet: Sheet, frame: PixelFrame, window: Window, pixels: Array
    ) -> None:
        layout = sheet.layout
        rows = layout.rows.at(np.array(window.rows) - 0.5)
        columns = layout.columns.at(np.array(window.columns) - 0.5)
        x, y = _turned(sheet, rows, columns)
        first = QPointF(frame.px(x[0]), frame.py(y[0]))
        last = QPointF(frame.px(x[1]), frame.py(y[1]))
        target = QRectF(first, last)
        draw_pixels(painter, target.normalized(), pixels if layout.folded else pixels.T[::-1])

    def draw_items(
        self, painter: QPainter, sheet: Sheet, frame: PixelFrame, per_group: int | None
    ) -> None:
        """Work-group boundaries, marked items, and a tab at each item that the traces show."""
        layout = sheet.layout
        if layout.folded:
            if per_group and layout.rows.name == "group":
                self.rule(painter, frame, 1, across=False)
            self._shade_folded(painter, sheet, frame)
            return
        self.draw_groups(painter, frame, per_group, across=False)
        size = marker_radius(self.theme)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(QColor(self.theme.surface))
        rect = frame.rect
        columns = self.selection.columns(sheet.channel.plan)
        for column, colour in zip(columns, self.theme.series, strict=False):
            item = layout.columns.at(float(column))
            if frame.y[0] <= item <= frame.y[1]:
                top = min(max(frame.py(item) - size / 2, rect.top()), rect.bottom() - size - 1)
                painter.setBrush(QColor(colour))
                painter.drawRect(QRectF(rect.left(), top, size * 3.5, size))

    def mark_rare(self, sheet: Sheet, frame: PixelFrame, window: Window | None) -> None:
        """One pixel is lost on a projector, so damage that is rare in this view gets markers."""
        if window is None:
            return
        for kind in sheet.counts:
            found = window.grids[0] & bit(kind)
            if np.count_nonzero(found) <= FEW * 4:
                for i, j in np.argwhere(found).tolist():
                    self.mark(sheet, frame, kind, sheet.locate(window, i, j, bit(kind)))

    def point_of(self, sheet: Sheet, frame: PixelFrame, cell: Cell) -> QPointF | None:
        row = sheet.layout.rows.at(float(cell[0]))
        column = sheet.layout.columns.at(float(cell[1]))
        x, y = _turned(sheet, row, column)
        return frame.point(x, y) if frame.shows(x, y) else None

    def cell_at(self, sheet: Sheet, frame: PixelFrame, point: QPointF) -> Cell | None:
        layout = sheet.layout
        row, column = _turned(sheet, *frame.value_at(point))
        cell = (layout.rows.index(row), layout.columns.index(column))
        sample = sheet.sample(*cell)
        if sheet.counts and not (sample and sample.damage):
            reach = QPointF(CLICK_REACH_PX, CLICK_REACH_PX)
            corners = [_turned(sheet, *frame.value_at(at)) for at in (point - reach, point + reach)]
            low, high = np.sort(corners, axis=0)
            rows = layout.rows.span((low[0], high[0]))
            columns = layout.columns.span((low[1], high[1]))
            near = sheet.marks.window(rows, columns, (8, 8))
            if near is not None and near.grids[0].any():
                return sheet.first_in(near)
        return cell

    def _scales(self, sheet: Sheet) -> tuple[Scale, Scale]:
        """Across and up."""
        return _turned(sheet, sheet.layout.rows, sheet.layout.columns)

    def _shade_folded(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        """A stretch of items covers the end of one row, some whole rows, and the start of one."""
        layout = sheet.layout
        end = layout.columns.length - 1
        for first_item, last_item in self.selection.marked:
            top, first = layout.cell(0, round(first_item / layout.columns.pitch))
            bottom, last = layout.cell(0, round(last_item / layout.columns.pitch))
            boxes = [(top, top, first, last)]
            if top < bottom:
                boxes = [(top, top, first, end), (bottom, bottom, 0, last)]
            if top + 1 < bottom:
                boxes.append((top + 1, bottom - 1, 0, end))
            for from_row, to_row, from_column, to_column in boxes:
                x = (layout.columns.at(from_column - 0.5), layout.columns.at(to_column + 0.5))
                y = (layout.rows.at(from_row - 0.5), layout.rows.at(to_row + 0.5))
                self.shade(painter, frame, x, y)


class DamageMap(HeatMap):
    """Bad samples by kind, over the size of the drift in the rest."""

    def choose_colours(self, sheet: Sheet) -> None:
        theme = self.theme
        self.legend = self.damage_entries(sheet)
        palest = blend(theme.surface, theme.muted, 0.06)
        deepest = blend(theme.surface, theme.muted, 0.6)
        largest = self._largest_drift(sheet)
        if not self.legend and not sheet.pending and sheet.values.done:
            drift = "All equal the reference."
            if largest:
                most = f"{number(largest, 3)} {sheet.channel.plan.declared.unit}".rstrip()
                drift = f"Drift from the reference is at most {most}."
            self.legend = [Entry(f"No bad samples. {drift}", colour=theme.text)]
            deepest = theme.series[0]
        per_group = self._per_group(sheet)
        if per_group and not sheet.layout.folded:
            colour = blend(theme.surface, theme.text, 0.4)
            self.legend.append(Entry(f"work-groups of {per_group:,}", "line", colour))
        self.colour_bar = None
        if largest > 1e-290:
            self.colour_bar = ColourBar(_label("drift", sheet), (0.0, largest), (palest, deepest))

    def shown_values(self, sheet: Sheet, low: Array, high: Array) -> Array:
        return np.maximum(high, -low)

    def draw_sheet(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        if self.colour_bar:
            self.draw_values(painter, sheet, frame)
        if window := self.window_of(sheet, sheet.marks, frame):
            table = np.zeros(256, np.uint32)
            if not self.colour_bar:
                table[0] = QColor(blend(self.theme.surface, self.theme.muted, 0.1)).rgb()
            for kind in sheet.counts:  # the rarest kind in a bin gives it its colour
                table[np.arange(256) & bit(kind) != 0] = QColor(self.theme.damage[kind.kind]).rgb()
            self.draw_bins(painter, sheet, frame, window, table.take(window.grids[0]))
        self.draw_items(painter, sheet, frame, self._per_group(sheet))
        self.mark_rare(sheet, frame, window)

    def _per_group(self, sheet: Sheet) -> int | None:
        return self.selection.per_group or sheet.run.items_per_group(sheet.channel.output)

    def _largest_drift(self, sheet: Sheet) -> float:
        values = sheet.values.overview()
        marks = sheet.marks.overview()
        if values is None or marks is None:
            return 0.0
        drift = self.shown_values(sheet, *values.grids)[: len(marks.grids[0])]
        drift = drift[(marks.grids[0][: len(drift)] == 0) & np.isfinite(drift)]
        return float(drift.max(initial=0.0))


def _turned(sheet: Sheet, first: T, second: T) -> tuple[T, T]:
    """From (row, column) to (across, up), and back. Only a folded sheet's rows run down."""
    if sheet.layout.folded:
        return second, first
    return first, second


def _bins(scale: Scale, shown_span: float, size_px: int) -> int:
    low, high = scale.extent
    used = min(1.0, (high - low) / shown_span)
    return max(1, int(size_px * used) - 2)


def _label(name: str, sheet: Sheet) -> str:
    unit = sheet.channel.plan.declared.unit
    return f"{name} ({unit})" if unit else name
