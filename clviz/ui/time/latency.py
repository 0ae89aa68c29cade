"""How long single commands wait and run."""

import math

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from clviz.analysis.time.latency import Latency, latencies
from clviz.model.run import BaseRun
from clviz.model.units import count, duration
from clviz.ui.charts.axes import Extent, LogAxis, decades, unit_for
from clviz.ui.charts.base import Chart, Margins, tip_table
from clviz.ui.charts.painting import RIGHT, PixelFrame, draw_grid, plot_font, write

PAD = 10
STAGE_GAP = 0.025  # of the height
MEANINGS = {
    "queued": "The driver held the command before handing it to the device.",
    "submit": "The device had the command, and had not begun it.",
    "start": "The device was running the command.",
}


def _decade_text(ns: float) -> str:
    unit, unit_ns = unit_for(ns)
    return f"{ns / unit_ns:g} {unit}"


def _why_empty(run: BaseRun | None) -> str:
    if run is None:
        return "Press Run to see how long each command waits, and how long it runs."
    if not run.timing.device_timed:
        return "The device was not timed, so there are no latencies."
    if run.running:
        return "Latencies appear when the run ends: reading them now would slow it down."
    return "This run ended before its timestamps could be read. Let a run finish to see them."


def _stage_text(latency: Latency) -> str:
    return " → ".join(latency.stage)


def _median_text(latency: Latency) -> str:
    return duration(latency.quartiles_ns.median / 1e6) if latency.quartiles_ns.median else "0 ns"


class LatencyPlot(Chart):
    """A small histogram for each stage and kind of command, on one log axis."""

    def __init__(self) -> None:
        super().__init__("Latency distributions", LogAxis("bottom", _decade_text, extra_ticks=1))
        self.latencies: list[Latency] = []
        self._run: BaseRun | None = None
        self.set_axis("bottom", "Time for one command", "log scale")
        self.show_run(None)

    def show_run(self, run: BaseRun | None) -> None:
        if not (run and self._run and run.events is self._run.events):
            is_timed = run is not None and run.timing.device_timed
            self.latencies = latencies(run.events) if run and is_timed else []
        self._run = run
        self.set_empty_text(None if self.latencies else _why_empty(run))
        self.refresh()

    def arrange(self) -> None:
        edges = [latency.edges_log_ns for latency in self.latencies if len(latency.counts)]
        if edges:
            first = math.floor(min(each[0] for each in edges))
            high = float(max(each[-1] for each in edges))
            self.x_extent = Extent((first - 0.3, max(high + 0.2, first + 1.3)))

    def margins(self) -> Margins:
        width = self.metrics.horizontalAdvance
        return Margins(
            left=width("queued → submit") + width("kernel") + 3.5 * PAD,
            top=self.metrics.height(),
            right=width("median") + 3 * PAD,
        )

    def row_box(self, index: int) -> QRectF:
        area = self.area
        stages = list(dict.fromkeys(latency.stage for latency in self.latencies))
        gap = area.height() * STAGE_GAP
        height = (area.height() - gap * len(stages)) / len(self.latencies)
        top = area.top() + index * height + gap * (stages.index(self.latencies[index].stage) + 0.5)
        return QRectF(area.left(), top, area.width(), height)

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        theme = self.theme
        edge = self.plotItem.width() - PAD
        write(painter, QRectF(edge - 1, 3, 1, self.metrics.height()), "median", theme.muted, RIGHT)
        draw_grid(painter, theme, frame, xs=decades(frame.x))
        for index, latency in enumerate(self.latencies):
            row = self.row_box(index)
            line = QRectF(PAD, row.top(), edge - PAD, row.height())
            if index == 0 or latency.stage != self.latencies[index - 1].stage:
                rule_top = round(row.top() - frame.rect.height() * STAGE_GAP / 2)
                painter.fillRect(QRectF(PAD, rule_top, line.width(), 1), QColor(theme.border))
                write(painter, line, _stage_text(latency), theme.text)
            before = QRectF(row.left() - PAD / 2, row.top(), 1, row.height())
            write(painter, before, latency.phase, theme.muted, RIGHT)
            self._draw_histogram(painter, frame, latency, row)
            painter.setFont(plot_font(theme, bold=True))
            write(painter, line, _median_text(latency), theme.text, RIGHT)
            painter.setFont(plot_font(theme))

    def tip_at(self, point: QPointF) -> str:
        for index, latency in enumerate(self.latencies):
            row = self.row_box(index)
            if row.top() <= point.y() < row.bottom():
                return _tip(latency)
        return ""

    def _draw_histogram(
        self, painter: QPainter, frame: PixelFrame, latency: Latency, row: QRectF
    ) -> None:
        theme = self.theme
        if not len(latency.counts):
            write(painter, row.translated(PAD, 0), "too short for the device's timer", theme.muted)
            return
        edges = frame.px(latency.edges_log_ns).round().tolist()
        floor = round(row.bottom()) - 1
        colour = QColor(theme.phases[latency.phase])
        for index, share in enumerate((latency.counts / latency.counts.max()).tolist()):
            if share:  # one slow command among thousands still gets a pixel
                height = max(1, round(share * (row.height() - 3)))
                width = edges[index + 1] - edges[index]
                painter.fillRect(QRectF(edges[index], floor - height, width, height), colour)
        if latency.quartiles_ns.median:
            width = round(theme.line_width)
            left = round(frame.px(math.log10(latency.quartiles_ns.median)) - width / 2)
            mark = QRectF(left, row.top() + 1, width, row.height() - 1)
            painter.fillRect(mark, QColor(theme.text))


def _tip(latency: Latency) -> str:
    spread = latency.quartiles_ns
    figures_ns = {
        "lower quartile": spread.low,
        "median": spread.median,
        "upper quartile": spread.high,
        "longest": latency.longest_ns,
    }
    rows = [(name, duration(ns / 1e6)) for name, ns in figures_ns.items()]
    if latency.unresolved:
        rows.append(("too short to measure", f"{latency.unresolved:,}"))
    title = f"{_stage_text(latency)}: {count(latency.commands, latency.phase)}"
    return tip_table(title, rows, MEANINGS[latency.stage[0]])
