"""Latency distributions: a small histogram for each stage and kind of command, on one log axis."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from clviz.analysis.time.latency import Latency, latencies
from clviz.model.run import Run
from clviz.model.units import count, duration
from clviz.ui.charts.base import PlainAxis, plot_font
from clviz.ui.time.canvas import RIGHT, PaintedPlot, tip_table, unit_for, write

PAD = 10
MEANINGS = {
    "queued": "The driver held the command before handing it to the device.",
    "submit": "The device had the command, and had not begun it.",
    "start": "The device was running the command.",
}


class _DecadeAxis(PlainAxis):
    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        return (
            [(max(1, math.ceil(super().tickSpacing(minVal, maxVal, size * 1.6)[0][0])), 0)]
            if size > 0
            else []
        )

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        units = [unit_for(10.0 ** round(value)) for value in values]
        return [
            f"{10.0 ** round(value) / ns:g} {unit}"
            for value, (unit, ns) in zip(values, units, strict=True)
        ]


def _stage_text(latency: Latency) -> str:
    return " → ".join(latency.stage)


def _median_text(latency: Latency) -> str:
    return duration(latency.quartiles_ns.median / 1e6) if latency.quartiles_ns.median else "0 ns"


class LatencyPlot(PaintedPlot):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, axisItems={"bottom": _DecadeAxis("bottom")})
        self.latencies: list[Latency] = []
        self._run: Run | None = None
        self.setAccessibleName("Latency distributions")
        self.set_axis("bottom", "Time for one command", "log scale")
        self.show_run(None)

    def show_run(self, run: Run | None) -> None:
        if not (run and self._run and run.events is self._run.events):
            self.latencies = latencies(run.events) if run else []
        self._run = run
        if self.latencies:
            self.set_empty_text(None)
        elif run is None:
            self.set_empty_text(
                "Press Run to see how long each command waits, and how long it runs."
            )
        elif run.running:
            self.set_empty_text(
                "Latencies appear when the run ends: reading them now would slow it down."
            )
        else:
            self.set_empty_text(
                "This run ended before its timestamps could be read. Let a run finish to see them."
            )
        if edges := [latency.edges_log_ns for latency in self.latencies if len(latency.counts)]:
            low = min(each[0] for each in edges)
            high = max(each[-1] for each in edges)
            self.box.setXRange(
                math.floor(low) - 0.3, max(high + 0.2, math.floor(low) + 1.3), padding=0
            )
        self.refresh()

    def row_box(self, index: int) -> QRectF:
        area = self.area
        stages = list(dict.fromkeys(latency.stage for latency in self.latencies))
        gap = area.height() * 0.025
        height = (area.height() - gap * len(stages)) / len(self.latencies)
        top = area.top() + index * height + gap * (stages.index(self.latencies[index].stage) + 0.5)
        return QRectF(area.left(), top, area.width(), height)

    def arrange(self) -> None:
        width = self.metrics.horizontalAdvance
        self.set_margins(
            width("queued → submit") + width("kernel") + 3.5 * PAD,
            self.metrics.height() + 4,
            width("median") + 3 * PAD,
        )

    def draw(self, painter: QPainter) -> None:
        theme = self.theme
        area = self.area
        edge = self.plotItem.width() - PAD
        write(painter, QRectF(edge - 1, 3, 1, self.metrics.height()), "median", theme.muted, RIGHT)
        for decade in range(math.ceil(self.x_range[0]), math.floor(self.x_range[1]) + 1):
            painter.fillRect(
                QRectF(round(self.pixel_of(decade)), area.top(), 1, area.height()),
                QColor(theme.grid),
            )
        for index, latency in enumerate(self.latencies):
            row = self.row_box(index)
            if index == 0 or latency.stage != self.latencies[index - 1].stage:
                rule = QRectF(PAD, round(row.top() - area.height() * 0.0125), edge - PAD, 1)
                painter.fillRect(rule, QColor(theme.border))
                write(
                    painter,
                    QRectF(PAD, row.top(), 1, row.height()),
                    _stage_text(latency),
                    theme.text,
                )
            write(
                painter,
                QRectF(row.left() - PAD / 2, row.top(), 1, row.height()),
                latency.phase,
                theme.muted,
                RIGHT,
            )
            self._draw_histogram(painter, latency, row)
            painter.setFont(plot_font(theme, bold=True))
            write(
                painter,
                QRectF(edge - 1, row.top(), 1, row.height()),
                _median_text(latency),
                theme.text,
                RIGHT,
            )
            painter.setFont(plot_font(theme))

    def tip_at(self, point: QPointF) -> str:
        for index, latency in enumerate(self.latencies):
            if self.row_box(index).top() <= point.y() < self.row_box(index).bottom():
                spread = latency.quartiles_ns
                figures = {
                    "lower quartile": spread.low,
                    "median": spread.median,
                    "upper quartile": spread.high,
                }
                rows = [
                    (name, duration(ns / 1e6))
                    for name, ns in (figures | {"longest": latency.longest_ns}).items()
                ]
                rows += [("too short to measure", f"{latency.unresolved:,}")] * bool(
                    latency.unresolved
                )
                title = f"{_stage_text(latency)}: {count(latency.commands, latency.phase)}"
                return tip_table(title, rows, MEANINGS[latency.stage[0]])
        return ""

    def _draw_histogram(self, painter: QPainter, latency: Latency, row: QRectF) -> None:
        if not len(latency.counts):
            write(
                painter,
                row.adjusted(PAD, 0, 0, 0),
                "too short for the device's timer",
                self.theme.muted,
            )
            return
        edges = [round(self.pixel_of(edge)) for edge in latency.edges_log_ns.tolist()]
        floor = round(row.bottom()) - 1
        colour = QColor(self.theme.phases[latency.phase])
        for index, share in enumerate((latency.counts / latency.counts.max()).tolist()):
            if share:  # one slow command among thousands still gets a pixel
                height = max(1, round(share * (row.height() - 3)))
                painter.fillRect(
                    QRectF(edges[index], floor - height, edges[index + 1] - edges[index], height),
                    colour,
                )
        if latency.quartiles_ns.median:
            x = self.pixel_of(math.log10(latency.quartiles_ns.median))
            width = round(self.theme.line_width)
            painter.fillRect(
                QRectF(round(x - width / 2), row.top() + 1, width, row.height() - 1),
                QColor(self.theme.text),
            )
