"""Traces: the picked items as lines, above the density of all items."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from clviz.analysis.outputs.density import Extremes, interpolated, joined_density
from clviz.analysis.outputs.envelope import Pyramid, outline
from clviz.model.base import Array
from clviz.ui.charts.axes import Extent
from clviz.ui.charts.legend import Entry
from clviz.ui.charts.marks import bit
from clviz.ui.charts.painting import (
    PixelFrame,
    colour_table,
    draw_grid,
    draw_line,
    draw_pixels,
    marker_radius,
    padded,
)
from clviz.ui.output.layout import item_of
from clviz.ui.output.plot import FEW, Cell, SheetPlot
from clviz.ui.output.sheet import Sheet
from clviz.ui.output.sources import value_of
from clviz.ui.theme import blend

MOST_DENSITY_TRACES = 330  # neighbours are merged above this
PICKED_REACH_PX = 6
DOT_PX = 12  # samples this far apart are drawn as dots too


class TracePlot(SheetPlot):
    """Lines against time, over their reference, with bad samples marked.

    An output with no time axis is one line against the item.
    """

    names_lines = True

    def columns(self, sheet: Sheet) -> list[int]:
        return [0] if sheet.layout.folded else self.selection.columns(sheet.channel.plan)

    def overlaid(self, sheet: Sheet) -> bool:
        return self.selection.overlay and sheet.layout.columns.length > len(self.columns(sheet))

    def arrange_sheet(self, sheet: Sheet) -> None:
        channel = sheet.channel
        unit = channel.plan.declared.unit
        low, high = padded(self.shared_limits or sheet.limits, 0.08)
        self.x_extent = self.scale_axis("bottom", sheet.layout.rows)
        self.legend = self._line_entries(sheet) if self.names_lines else []
        if sheet.content == "difference":
            name = "difference"
            self.set_axis("left", f"Δ {channel.name}", unit)
        else:
            name = "value"
            self.set_axis("left", channel.name, unit)
            self.legend += self.damage_entries(sheet)
        self.y_extent = Extent((low, high), name, least=(high - low) * 1e-9, bounded=False)

    def _line_entries(self, sheet: Sheet) -> list[Entry]:
        channel = sheet.channel
        if sheet.layout.folded:
            names = [channel.name]
        else:
            names = [f"item {item_of(channel.plan, column):,}" for column in self.columns(sheet)]
        coloured = zip(names, self.theme.series, strict=False)
        entries = [Entry(name, "line", colour) for name, colour in coloured]
        if sheet.reference.done:
            entries.append(Entry("reference", "dashed", self.theme.reference))
        if self.overlaid(sheet):
            entries.append(Entry("all items", "patch", self._density_stops()[1]))
        return entries

    def draw_sheet(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        theme = self.theme
        columns = self.columns(sheet)
        draw_grid(painter, theme, frame, ys=self.ticks("left", frame))
        if self.overlaid(sheet):
            self._draw_density(painter, sheet, frame)
        if sheet.layout.folded:
            self.draw_groups(painter, frame, self.selection.per_group, across=True)
        for column, colour in zip(columns, theme.series, strict=False):
            x, y = self._line(sheet, sheet.reference, frame, column)
            tint = blend(theme.reference, colour, 0.5) if len(columns) > 1 else theme.reference
            draw_line(painter, x, y, tint, theme.line_width * 0.67, dashed=True)
        for column, colour in zip(columns, theme.series, strict=False):
            x, y = self._line(sheet, sheet.values, frame, column)
            draw_line(painter, x, y, colour, theme.line_width)
            if frame.x_span / sheet.layout.rows.pitch * DOT_PX < frame.size[0]:
                self._draw_dots(painter, x, y, colour)
        if sheet.counts and sheet.content != "difference":
            self.draw_rug(painter, sheet, frame, sheet.counts)
            self._place_markers(sheet, frame, columns)

    def point_of(self, sheet: Sheet, frame: PixelFrame, cell: Cell) -> QPointF | None:
        x = sheet.layout.rows.at(float(cell[0]))
        if not frame.x[0] <= x <= frame.x[1] or cell[0] >= sheet.values.source.shape[0]:
            return None
        y = value_of(sheet.values.source, *cell)
        if math.isnan(y) and cell[0] < sheet.reference.source.shape[0]:
            y = value_of(sheet.reference.source, *cell)  # a NaN is marked where it should have been
        return frame.point(x, y)

    def cell_at(self, sheet: Sheet, frame: PixelFrame, point: QPointF) -> Cell | None:
        scale = sheet.layout.rows
        x, _ = frame.value_at(point)
        row = scale.index(x)
        width = sheet.layout.columns.length
        if sheet.counts and point.y() < frame.rect.top() + marker_radius(self.theme) * 2:
            reach = frame.x_span / frame.size[0] * 3
            rug = sheet.marks.window(scale.span((x - reach, x + reach)), (0, width), (3, 1))
            if rug is not None and rug.grids[0].any():
                return sheet.first_in(rug)
        if row >= sheet.values.done:
            return None
        columns = self.columns(sheet)
        # A pixel's worth of samples, because on a spike's edge one sample is far from the line.
        reach = 0.0
        if width < 1 << 12 and not sheet.layout.folded:
            reach = frame.x_span / frame.size[0]
        first, last = scale.span((x - reach, x + reach))
        heights = frame.py(sheet.values.source[first:last, :].astype(np.float64))
        above = np.fmin.reduce(heights) - point.y()
        below = point.y() - np.fmax.reduce(heights)
        distance = np.nan_to_num(np.maximum(above, below).clip(min=0), nan=np.inf)
        best = min(columns, key=lambda column: distance[column])
        if self.overlaid(sheet) and distance[best] > PICKED_REACH_PX:
            best = int(distance.argmin())
        return row, best

    def _line(
        self, sheet: Sheet, pyramid: Pyramid, frame: PixelFrame, column: int
    ) -> tuple[Array, Array]:
        scale = sheet.layout.rows
        bins = int(frame.size[0] / max(1.0, self.theme.line_width * 0.75))
        window = pyramid.window(scale.span(frame.x, beyond=1), (column, column + 1), (bins, 1))
        if window is None:
            return np.empty(0), np.empty(0)
        rows, values = outline(window)
        return frame.px(scale.at(rows)), frame.py(values)

    def _draw_dots(self, painter: QPainter, x: Array, y: Array, colour: str) -> None:
        radius = self.theme.line_width + 1
        shown = np.abs(y) < 1e5
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        for across, down in zip(x[shown], y[shown], strict=True):
            painter.drawEllipse(QPointF(across, down), radius, radius)

    def _density_stops(self) -> list[str]:
        return [blend(self.theme.surface, self.theme.muted, share) for share in (0.13, 0.32, 0.55)]

    def _draw_density(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        scale = sheet.layout.rows
        width, height = frame.size
        everything = (0, sheet.layout.columns.length)
        if self.selection.moving:
            width //= 2
        rows = scale.span(frame.x, beyond=1)
        window = sheet.values.window(rows, everything, (width * 2 // 3, MOST_DENSITY_TRACES))
        if window is None or len(window.grids[0]) < 2:
            return
        bins, traces = window.grids[0].shape
        left = frame.px(scale.at(float(window.rows[0])))
        right = frame.px(scale.at(window.rows[1] - 1.0))

        def in_pixels(grid: Array) -> Array:
            below_top: Array = frame.py(grid) - frame.rect.top()
            return below_top.clip(-1e5, 1e5).astype(np.float32, copy=False)

        def extremes(part: slice) -> tuple[Array, Array]:
            return in_pixels(window.grids[1][part]), in_pixels(window.grids[0][part])

        read: Extremes = extremes
        if window.bin[0] == 1 and bins < width // 2:
            # There are more pixels than samples, so follow each line from one sample to the next.
            bins = max(2, int((right - left) * width / frame.size[0]) // 2)
            read = interpolated(*extremes(slice(None)), bins)
        levels = np.sqrt(np.linspace(0, 1, traces + 1)) * 255
        shades = colour_table(self._density_stops())[levels.astype(np.intp)]
        shades[0] = 0
        pixels = np.empty((height, bins), np.uint32)
        for part, counts in joined_density(read, (bins, traces), height):
            pixels[:, part] = shades.take(counts, mode="clip").T
        draw_pixels(painter, QRectF(left, frame.rect.top(), right - left, height), pixels)

    def _place_markers(self, sheet: Sheet, frame: PixelFrame, columns: list[int]) -> None:
        """On the picked lines, thinned so as not to hide them. Rare damage is marked anywhere."""
        scale = sheet.layout.rows
        span = scale.span(frame.x)
        slots = max(1, int(frame.size[0] / (marker_radius(self.theme) * 9)))
        samples = span[1] - span[0]
        pitch = 1 if samples * DOT_PX < frame.size[0] else -(-samples // slots)
        windows = [
            sheet.marks.window(span, (column, column + 1), (1 << 14, 1)) for column in columns
        ]
        others = sheet.marks.window(span, (0, sheet.layout.columns.length), (frame.size[0], 64))
        for kind in sheet.counts:
            cells: set[Cell] = set()
            for window in filter(None, windows):
                bins = np.flatnonzero(window.grids[0][:, 0] & bit(kind))
                rows = window.rows[0] + bins * window.bin[0]
                if len(bins) > FEW // 4:
                    kept = np.diff(rows // pitch, prepend=-1) > 0
                    bins = bins[kept]
                    rows = rows[kept]
                if window.bin[0] == 1:
                    cells.update((row, window.columns[0]) for row in rows.tolist())
                else:
                    cells.update(sheet.locate(window, i, 0, bit(kind)) for i in bins.tolist())
            if others is not None and not sheet.layout.folded:
                found = others.grids[0] & bit(kind)
                if np.count_nonzero(found) <= FEW:
                    for i, j in np.argwhere(found).tolist():
                        cells.add(sheet.locate(others, i, j, bit(kind)))
            for cell in sorted(cells):
                self.mark(sheet, frame, kind, cell)
