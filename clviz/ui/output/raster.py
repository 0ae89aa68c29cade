"""Spikes: a dot for each, by time and item, under the rate of the whole population."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QLineEdit

from clviz.analysis.outputs.envelope import Pyramid, SampleSource
from clviz.analysis.outputs.spikes import has_spikes
from clviz.model.base import Array
from clviz.model.run import BaseRun, Channel
from clviz.model.units import count
from clviz.ui.charts.axes import round_step
from clviz.ui.charts.base import Margins
from clviz.ui.charts.legend import Entry, number
from clviz.ui.charts.painting import RIGHT, PixelFrame, colour_table, draw_line, line_height, write
from clviz.ui.output.layout import Layout, line_layout
from clviz.ui.output.maps import HeatMap
from clviz.ui.output.selection import Selection
from clviz.ui.output.sheet import Sheet
from clviz.ui.output.single import RunView
from clviz.ui.theme import blend
from clviz.ui.widgets import having, label, refresh_text, typed_number

RATE_SHARE = 0.2  # of the chart's height
RATE_BIN_PX = 3
DOT_PX = 1.5
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6}


@dataclass(frozen=True)
class SpikeTable:
    """1 where an item spikes: as it crosses the threshold or, with none, wherever it is 1."""

    values: Array
    threshold: float | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __getitem__(self, key: tuple[slice, slice]) -> Array:
        if self.threshold is None:
            ones: Array = self.values[key] == 1
            return ones.astype(np.float32)
        start, stop, _ = key[0].indices(len(self.values))
        now = self.values[start:stop, key[1]]
        spikes = np.zeros(now.shape, np.float32)
        first = max(start, 1)
        before = self.values[first - 1 : max(first, stop) - 1, key[1]]
        is_above = now[first - start :] >= self.threshold
        spikes[first - start :] = is_above & (before < self.threshold)
        return spikes


class SpikeSheet(Sheet):
    """Its values are how many spikes there are in each bin."""

    def __init__(
        self, run: BaseRun, channel: Channel, layout: Layout, threshold: float | None
    ) -> None:
        super().__init__(run, channel, layout, "values")
        self.threshold = threshold
        self.values = Pyramid((np.add,), (layout.rows.length, layout.columns.length))

    def table_of(self, channel: Channel, baseline: Array | None) -> SampleSource:
        return SpikeTable(channel.values, self.threshold)


class RasterPlot(HeatMap):
    """The rate stands in the top margin, so that the two share their time axis and one export."""

    def choose_colours(self, sheet: Sheet) -> None:
        window = sheet.values.overview()
        spikes = int(window.grids[0].sum(dtype=np.float64)) if window else 0
        scale, unit = _rate_unit(sheet)
        mean = spikes * scale / max(1, sheet.values.done * sheet.layout.columns.length)
        rate = f"population rate ({unit}), {number(mean, 3)} on average"
        self.legend = [
            *self.damage_entries(sheet),
            Entry(f"{count(spikes, 'spike')} in {sheet.channel.name}", "patch", self.theme.text),
            Entry(rate, "line", self.theme.series[0]),
        ]

    def margins(self) -> Margins:
        margins = super().margins()
        return margins._replace(top=margins.top + round(self.height() * RATE_SHARE))

    def inked_area(self) -> QRectF:
        area = self.area
        area.setTop(self.legend_px + line_height(self.theme) / 2)
        return area

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        super().draw(painter, frame)
        if self.sheet is not None:
            self._draw_rate(painter, self.sheet, frame)

    def draw_values(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        """Where one dot stands for several spikes, it is darker."""
        dot_px = DOT_PX * self.theme.line_width / 1.5
        window = self.window_of(sheet, sheet.values, frame, dot_px)
        if window is None:
            return
        spikes = window.grids[0]
        table = colour_table((blend(self.theme.surface, self.theme.text, 0.6), self.theme.text))
        shades = spikes * (255 / max(1.0, float(spikes.max())))
        pixels = np.where(spikes > 0, table.take(shades.astype(np.intp), mode="clip"), 0)
        self.draw_bins(painter, sheet, frame, window, pixels)

    def draw_items(
        self, painter: QPainter, sheet: Sheet, frame: PixelFrame, per_group: int | None
    ) -> None:
        """With no tabs for the traces' items, which would hide the first spikes."""
        self.draw_groups(painter, frame, per_group, across=False)

    def rates(self, sheet: Sheet, frame: PixelFrame) -> tuple[Array, Array]:
        """The edges of each bin of time, and the rate in it."""
        rows = sheet.layout.rows
        items = sheet.layout.columns.length
        bins = (max(1, frame.size[0] // RATE_BIN_PX), 1)
        window = sheet.values.window(rows.span(frame.x), (0, items), bins)
        if window is None:
            return np.zeros(1), np.zeros(0)
        edges = np.append(np.arange(*window.rows, window.bin[0]), window.rows[1])
        rates = window.grids[0].sum(axis=1) / np.diff(edges) / items * _rate_unit(sheet)[0]
        return rows.at(edges - 0.5), rates

    def _draw_rate(self, painter: QPainter, sheet: Sheet, frame: PixelFrame) -> None:
        theme = self.theme
        line = line_height(theme)
        edges, rates = self.rates(sheet, frame)
        rect = QRectF(frame.rect)
        rect.setTop(self.legend_px + line * 0.7)
        rect.setBottom(frame.rect.top() - line * 0.9)
        if rect.height() < line or not len(rates):
            return
        highest = float(rates.max()) or 1.0
        step = round_step(highest / 5)
        strip = PixelFrame(rect, frame.x, (0.0, math.ceil(highest / step) * step))
        for value in strip.y:
            y = strip.py(value)
            painter.setPen(QColor(theme.grid if value else theme.border))
            painter.drawLine(QLineF(rect.left(), y, rect.right(), y))
            box = QRectF(0, y - line / 2, rect.left() - 6, line)
            write(painter, box, number(value, 3), theme.muted, RIGHT)
        x = strip.px(edges.repeat(2)[1:-1]).clip(rect.left(), rect.right())
        draw_line(painter, x, strip.py(rates.repeat(2)), theme.series[0], theme.line_width)


def _rate_unit(sheet: Sheet) -> tuple[float, str]:
    """What turns spikes for each item and row into a rate, and its unit."""
    run = sheet.run
    pitch = sheet.layout.rows.pitch
    if run.dt and run.dt > 0 and run.time_unit in SECONDS:
        return 1 / (pitch * SECONDS[run.time_unit]), "Hz"
    unit = (run.time_unit or "unit of time") if run.dt and run.dt > 0 else "step"
    return 1 / pitch, f"per item and {unit}"


class RasterView(RunView):
    """For an output that has a threshold, from its manifest or typed here, or is only 0 or 1."""

    content = "values"
    invitation = "Press Run to see each spike as a dot, under the rate of the whole population."

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection, RasterPlot(selection))
        self.threshold = having(QLineEdit(), accessibleName="Spike threshold", maximumWidth=80)
        self.threshold.setToolTip("An item spikes when it rises through this value")
        self.threshold.editingFinished.connect(self._choose_threshold)
        self.add_controls(label("Threshold"), self.threshold)
        self._channel: Channel | None = None

    def _threshold_of(self, channel: Channel) -> float | None:
        typed = self.selection.look.thresholds.get(channel.name)
        return channel.plan.declared.spike_threshold if typed is None else typed

    def _spikes(self, channel: Channel) -> bool:
        is_typed = channel.name in self.selection.look.thresholds
        return channel.plan.timed and (is_typed or has_spikes(channel))

    def default_channel(self, channels: Mapping[str, Channel]) -> Channel | None:
        return next(filter(self._spikes, channels.values()), super().default_channel(channels))

    def layout_for(self, run: BaseRun, channel: Channel) -> Layout:
        return line_layout(run, channel.plan)

    def obstacle(self, run: BaseRun, channel: Channel) -> str | None:
        self._channel = channel
        threshold = self._threshold_of(channel)
        refresh_text(self.threshold, "" if threshold is None else f"{threshold:g}")
        self.threshold.setEnabled(channel.plan.timed)
        sheet = self.plot.sheet
        if isinstance(sheet, SpikeSheet) and sheet.threshold != threshold:
            self.plot.sheet = None
        if not channel.plan.timed:
            return f"{channel.name} has no time axis, so it has no spikes."
        if len(channel.values) and not self._spikes(channel):
            return (
                f"{channel.name} is not just 0 or 1. To see its spikes, type a threshold above, "
                "or give it a spike_threshold in the manifest."
            )
        return super().obstacle(run, channel)

    def make_sheet(self, run: BaseRun, channel: Channel, layout: Layout) -> Sheet:
        return SpikeSheet(run, channel, layout, self._threshold_of(channel))

    def _choose_threshold(self) -> None:
        if not self.threshold.isModified() or self._channel is None:
            return
        self.threshold.setModified(False)
        thresholds = dict(self.selection.look.thresholds)
        thresholds.pop(self._channel.name, None)
        if (typed := typed_number(self.threshold.text())) is not None:
            thresholds[self._channel.name] = typed
        self.selection.set_look(thresholds=thresholds)
