"""Maps: every sample as a coloured cell, by its value or by what is wrong with it."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from clviz.analysis.outputs.envelope import Pyramid, Window
from clviz.model.base import Array
from clviz.ui.charts.canvas import FEW, Cell, SheetPlot, padded
from clviz.ui.charts.legend import ColourBar, Entry, number
from clviz.ui.charts.painting import PixelFrame, colour_table, draw_pixels, marker_radius
from clviz.ui.output.layout import Scale
from clviz.ui.output.sheet import Sheet
from clviz.ui.output.sources import bit
from clviz.ui.theme import blend

CLICK_REACH_PX = 3


class HeatMap(SheetPlot):
    """Time runs across and items run up. Folded rows and images run down the page."""

    shared_limits: tuple[float, float] | None = None  # to keep level with another plot

    def arrange(self, sheet: Sheet) -> None:
        across, up = self._scales(sheet)
        self.x_axis = self.scale_axis("bottom", across)
        self.y_axis = self.scale_axis("left", up)
        self.y_down = sheet.layout.folded
        self.square = sheet.layout.image
        for side, axis in (("bottom", self.x_axis), ("left", self.y_axis)):
            self.getAxis(side).within = axis.whole
        self.colour_bar, self.legend = self.colours(sheet)

    def colours(self, sheet: Sheet) -> tuple[ColourBar | None, list[Entry]]:
        limits = padded(self.shared_limits or sheet.limits, 0)
        if sheet.content == "difference":
            reach = max(map(abs, limits))
            return ColourBar(
                _label(f"Δ {sheet.channel.name}", sheet), (-reach, reach), self.theme.diverging
            ), []
        return ColourBar(
            _label(sheet.channel.name, sheet), limits, self.theme.ramp
        ), self.damage_entries(sheet)

    def draw(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        self.draw_values(painter, sheet, frame)
        self.draw_items(painter, sheet, frame, self.selection.per_group)
        if sheet.counts and sheet.content != "difference":
            if not sheet.layout.folded:
                self.draw_rug(painter, sheet, frame)
            self.mark_rare(sheet, frame, self.window_of(sheet, sheet.marks, frame))

    def window_of(self, sheet: Sheet, pyramid: Pyramid, frame: PixelFrame) -> Window | None:
        """No bin is smaller than a pixel, so stretching the image never drops one."""
        (across, up) = self._scales(sheet)
        spans = []
        bins = []
        for scale, shown, pixels in zip((across, up), (frame.x, frame.y), frame.size, strict=True):
            spans.append(scale.span(shown))
            used = min(1.0, (scale.extent[1] - scale.extent[0]) / (shown[1] - shown[0]))
            bins.append(max(1, int(pixels * used) - 2))
        order = -1 if sheet.layout.folded else 1
        (rows, columns) = spans[::order]
        (down, along) = bins[::order]
        return pyramid.window(rows, columns, (down, along))

    def draw_values(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        bar = self.colour_bar
        window = self.window_of(sheet, sheet.values, frame)
        if bar is None or window is None:
            return
        with np.errstate(all="ignore"):
            values = self.shown_values(sheet, *window.grids)
            levels = ((values - bar.limits[0]) * (255 / (bar.limits[1] - bar.limits[0]))).clip(
                0, 255
            )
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
        x, y = (columns, rows) if layout.folded else (rows, columns)
        target = QRectF(
            QPointF(frame.px(x[0]), frame.py(y[0])), QPointF(frame.px(x[1]), frame.py(y[1]))
        )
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
        for column, colour in zip(
            self.selection.columns(sheet.channel.plan), self.theme.series, strict=False
        ):
            if frame.y[0] <= (item := layout.columns.at(float(column))) <= frame.y[1]:
                top = min(
                    max(frame.py(item) - size / 2, frame.rect.top()), frame.rect.bottom() - size - 1
                )
                painter.setBrush(QColor(colour))
                painter.drawRect(QRectF(frame.rect.left(), top, size * 3.5, size))

    def mark_rare(self, sheet: Sheet, frame: PixelFrame, window: Window | None) -> None:
        """One pixel is lost on a projector, so damage that is rare in this view gets markers."""
        for kind in sheet.counts:
            if (
                window is not None
                and np.count_nonzero(found := window.grids[0] & bit(kind)) <= FEW * 4
            ):
                for i, j in np.argwhere(found).tolist():
                    cell = sheet.locate(window, i, j, bit(kind))
                    if (point := self.point_of(sheet, frame, cell)) is not None:
                        self.markers.append((kind, point, cell))

    def point_of(self, sheet: Sheet, frame: PixelFrame, cell: Cell) -> QPointF | None:
        row = sheet.layout.rows.at(float(cell[0]))
        column = sheet.layout.columns.at(float(cell[1]))
        x, y = (column, row) if sheet.layout.folded else (row, column)
        return (
            frame.point(x, y)
            if frame.x[0] <= x <= frame.x[1] and frame.y[0] <= y <= frame.y[1]
            else None
        )

    def cell_at(self, sheet: Sheet, frame: PixelFrame, point: QPointF) -> Cell | None:
        order = -1 if sheet.layout.folded else 1
        layout = sheet.layout
        reach = QPointF(CLICK_REACH_PX, CLICK_REACH_PX)
        row, column = frame.value_at(point)[::order]
        corners = np.sort(
            [frame.value_at(point - reach)[::order], frame.value_at(point + reach)[::order]], axis=0
        )
        cell = (layout.rows.index(row), layout.columns.index(column))
        sample = sheet.sample(*cell)
        if sheet.counts and not (sample and sample.damage):
            rows = layout.rows.span(tuple(corners[:, 0]))
            columns = layout.columns.span(tuple(corners[:, 1]))
            near = sheet.marks.window(rows, columns, (8, 8))
            if near is not None and near.grids[0].any():
                return sheet.first_in(near)
        return cell

    def _scales(self, sheet: Sheet) -> tuple[Scale, Scale]:
        layout = sheet.layout
        return (layout.columns, layout.rows) if layout.folded else (layout.rows, layout.columns)

    def _shade_folded(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        layout = sheet.layout
        end = layout.columns.length - 1
        for items in self.selection.marked:
            (top, first), (bottom, last) = (
                layout.cell(0, round(item / layout.columns.pitch)) for item in items
            )
            boxes = [
                (top, top, first, end),
                (top + 1, bottom - 1, 0, end),
                (bottom, bottom, 0, last),
            ]
            for row0, row1, column0, column1 in (
                boxes if top < bottom else [(top, top, first, last)]
            ):
                if row0 <= row1:
                    x = (layout.columns.at(column0 - 0.5), layout.columns.at(column1 + 0.5))
                    self.shade_box(
                        painter, frame, x, (layout.rows.at(row0 - 0.5), layout.rows.at(row1 + 0.5))
                    )


class DamageMap(HeatMap):
    """Bad samples by kind, over the size of the drift in the rest."""

    def colours(self, sheet: Sheet) -> tuple[ColourBar | None, list[Entry]]:
        theme = self.theme
        legend = self.damage_entries(sheet)
        stops = tuple(blend(theme.surface, theme.muted, share) for share in (0.06, 0.6))
        largest = self._largest_drift(sheet)
        if not legend and not sheet.pending and sheet.values.done:
            unit = f" {sheet.channel.plan.declared.unit}".rstrip()
            drift = f"Drift from the reference is at most {number(largest, 3)}{unit}."
            legend = [
                Entry(
                    f"No bad samples. {drift if largest else 'All equal the reference.'}",
                    colour=theme.text,
                )
            ]
            stops = (stops[0], theme.accent)
        if (per_group := self._per_group(sheet)) and not sheet.layout.folded:
            legend += [
                Entry(
                    f"work-groups of {per_group:,}", "line", blend(theme.surface, theme.text, 0.4)
                )
            ]
        return ColourBar(
            _label("drift", sheet), (0.0, largest), stops
        ) if largest > 1e-290 else None, legend

    def shown_values(self, sheet: Sheet, low: Array, high: Array) -> Array:
        return np.maximum(high, -low)

    def draw(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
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
        return self.selection.per_group or sheet.run.plan.items_per_group(sheet.channel.output)

    def _largest_drift(self, sheet: Sheet) -> float:
        values = sheet.values.overview()
        marks = sheet.marks.overview()
        if values is None or marks is None:
            return 0.0
        drift = self.shown_values(sheet, *values.grids)[: len(marks.grids[0])]
        drift = drift[(marks.grids[0][: len(drift)] == 0) & np.isfinite(drift)]
        return float(drift.max(initial=0.0))


def _label(name: str, sheet: Sheet) -> str:
    unit = sheet.channel.plan.declared.unit
    return f"{name} ({unit})" if unit else name
