"""A study's charts of rows: a labelled row for each case, under a heading for each device.

`StudyBars` shows each case's time, and `StudyUlps` the error of each of its outputs.
"""

import math
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QPainter, QPen

from clviz.analysis.noise import LEAST_MS
from clviz.model.events import PHASES
from clviz.model.timing import Metric, Timing
from clviz.model.units import count, duration, percent
from clviz.studies.answers.evidence import PartEvidence, Row
from clviz.studies.answers.thread import LABEL, figure_for
from clviz.studies.result import Ulps
from clviz.sweeps.result import METRIC_NAMES, Samples
from clviz.ui.charts.axes import Extent, LogAxis, SuppliedAxis
from clviz.ui.charts.base import Chart, Margins, tip_table
from clviz.ui.charts.legend import draw_entries, phase_entries, verdict_label, wrap
from clviz.ui.charts.painting import (
    CENTRE,
    RIGHT,
    PixelFrame,
    draw_grid,
    draw_whisker,
    first_fitting,
    ink_on,
    plot_font,
    polygon,
    write,
)
from clviz.ui.theme import Theme, blend

PAD = 12
TIGHTEST_ROW = 1.0
ROOMIEST_ROW = 2.4  # in lines of text
MOST_OUTPUTS = 16
FULL_SHADE_ULPS = 16  # at least, so that an error of one ULP never looks alarming


def draw_diamond(painter: QPainter, theme: Theme, at: QPointF, colour: str) -> None:
    """The mark for a figure from the thread. It is hollow, as nothing was measured."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(colour), theme.line_width))
    painter.setBrush(QColor(theme.surface))
    shape = polygon(((0, -1), (1, 0), (0, 1), (-1, 0)), theme.font_pt * 0.5)
    painter.drawPolygon(shape.translated(at))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


@dataclass(frozen=True)
class Band:
    """One row of the chart."""

    label: str
    heading: bool = False
    row: Row | None = None
    baseline: Samples | None = None  # NumPy's time, where it shows that and no case


def _device_bands(evidence: PartEvidence) -> list[Band]:
    bands = []
    for key in evidence.tags:
        if rows := [row for row in evidence.rows if row.device.key == key]:
            bands.append(Band(rows[0].sweep.device_label(key), heading=True))
            bands += [Band(row.case, row=row) for row in rows]
    return bands


def _baseline_bands(evidence: PartEvidence) -> list[Band]:
    sizes_differ = len({row.size for row in evidence.rows}) > 1
    bands = []
    for baseline in evidence.result.baselines:
        label = "NumPy"
        if baseline.series:
            label += f", {baseline.series}"
        elif sizes_differ:
            label += f", {count(baseline.spec.items or 1, 'item')}"
        if baseline.wall:
            bands.append(Band(label, baseline=baseline.wall))
    return [Band("Not ported", heading=True), *bands] if bands else []


class RowsPlot(Chart):
    """Bands one under another, with columns to the right. A click or an arrow key picks a case."""

    picked = Signal(object)  # a Row

    def __init__(self, axis: SuppliedAxis) -> None:
        super().__init__("Study", axis)
        self.evidence: PartEvidence | None = None
        self.bands: list[Band] = []
        self.selected: Row | None = None

    def columns_px(self) -> float:
        """The room to keep to the right of the axis."""
        raise NotImplementedError

    def draw_headings(self, painter: QPainter, line: QRectF) -> None:
        raise NotImplementedError

    def draw_band(self, painter: QPainter, frame: PixelFrame, band: Band, box: QRectF) -> None:
        raise NotImplementedError

    def show_part(self, evidence: PartEvidence, metric: Metric) -> None:
        self.evidence = evidence
        self.setAccessibleName(evidence.part.title)
        self.refresh()

    def least_height(self) -> int:
        return round(self.metrics.height() * (len(self.bands) * TIGHTEST_ROW + 4.5))

    def band_box(self, number: int) -> QRectF:
        height = min(self.area.height() / len(self.bands), self.metrics.height() * ROOMIEST_ROW)
        return QRectF(0, self.area.top() + number * height, self.plotItem.width(), height)

    def band_at(self, point: QPointF) -> Band | None:
        for number, band in enumerate(self.bands):
            if self.band_box(number).contains(point):
                return band
        return None

    def margins(self) -> Margins:
        metrics = self.metrics
        labels = [band.label for band in self.bands if not band.heading]
        widest_px = max(map(metrics.horizontalAdvance, labels), default=0)
        return Margins(
            left=min(widest_px, self.plotItem.width() * 0.28) + 3 * PAD,
            top=metrics.height() + 6,
            right=self.columns_px(),
            bottom=5,  # room for descenders
        )

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        theme = self.theme
        if not self.bands:
            return
        highlight = QColor(blend(theme.surface, theme.accent, 0.12))
        for number, band in enumerate(self.bands):
            if self._is_selected(band.row):
                painter.fillRect(self.band_box(number), highlight)
        draw_grid(painter, theme, frame, xs=self.ticks("bottom", frame))
        self.draw_headings(painter, QRectF(0, 4, 1, self.metrics.height()))
        for number, band in enumerate(self.bands):
            box = self.band_box(number)
            if band.heading:
                self._draw_label(painter, band, box.adjusted(PAD, 0, -PAD, 0))
                continue
            room = box.adjusted(2 * PAD, 0, 0, 0)
            room.setRight(frame.rect.left() - PAD / 2)
            self._draw_label(painter, band, room)
            self.draw_band(painter, frame, band, box)

    def _draw_label(self, painter: QPainter, band: Band, box: QRectF) -> None:
        painter.setFont(plot_font(self.theme, bold=band.heading))
        metrics = painter.fontMetrics()
        text = metrics.elidedText(band.label, Qt.TextElideMode.ElideMiddle, int(box.width()))
        write(painter, box, text, self.theme.text)

    def draw_outcome(self, painter: QPainter, row: Row, box: QRectF) -> None:
        point = row.point
        painter.setFont(plot_font(self.theme, bold=True))
        if point.wall:
            write(painter, box, verdict_label(point.verdict), self.theme.verdicts[point.verdict])
        else:
            write(painter, box, point.outcome, self.theme.muted)
        painter.setFont(plot_font(self.theme))

    def clicked(self, point: QPointF, add: bool) -> None:
        band = self.band_at(point)
        if band and band.row:
            self._select(band.row)

    def arrow_pressed(self, right: int, up: int) -> bool:
        rows = [band.row for band in self.bands if band.row]
        if not (rows and up):
            return False
        place = next((at - up for at, row in enumerate(rows) if self._is_selected(row)), 0)
        self._select(rows[min(max(place, 0), len(rows) - 1)])
        return True

    def _is_selected(self, row: Row | None) -> bool:
        """Rows are made afresh for each snapshot of a study, but their points stay."""
        return bool(row and self.selected and row.point is self.selected.point)

    def _select(self, row: Row) -> None:
        self.selected = row
        self.redraw()
        self.picked.emit(row)


class StudyBars(RowsPlot):
    """Each case's time on a log axis, where that time went, its verdict and the thread's figure."""

    def __init__(self) -> None:
        super().__init__(LogAxis("bottom"))
        self.timed: Metric = "wall"  # not `metric`, which every widget has as a method

    def show_part(self, evidence: PartEvidence, metric: Metric) -> None:
        self.timed = metric
        super().show_part(evidence, metric)

    def arrange(self) -> None:
        if self.evidence is None:
            return
        self.bands = _device_bands(self.evidence) + _baseline_bands(self.evidence)
        times_ms = []
        for band in self.bands:
            if samples := self._samples(band):
                times_ms += [samples.low_ms, samples.high_ms]
            if thread_ms := self._thread_ms(band):
                times_ms.append(thread_ms)
        low = _log_ms(min(times_ms, default=1.0))
        high = _log_ms(max(times_ms, default=1.0))
        self.x_extent = Extent((math.floor(low - 0.2), high + 0.15))
        self.set_axis("bottom", METRIC_NAMES[self.timed].capitalize(), "ms, log scale")

    def _samples(self, band: Band) -> Samples | None:
        return band.row.point.samples(self.timed) if band.row else band.baseline

    def _thread_ms(self, band: Band) -> float | None:
        if not (self.evidence and band.row and self.timed == self.evidence.part.time):
            return None
        figure = figure_for(self.evidence.part, band.row)
        return figure.ms if figure else None

    def _widths_px(self) -> dict[str, float]:
        width = self.metrics.horizontalAdvance
        quoted = any(map(self._thread_ms, self.bands))
        outcomes = [band.row.point.outcome for band in self.bands if band.row]
        return {
            "time": width("Measured") + 2 * PAD,
            "thread": width("Thread's") + 3 * PAD if quoted else 0,
            "shares": min(self.plotItem.width() * 0.24, self.metrics.height() * 18) + PAD,
            "verdict": max(map(width, ["Output", *outcomes])) * 1.15 + width("✕ ") + 2.5 * PAD,
        }

    def columns_px(self) -> float:
        return sum(self._widths_px().values())

    def _columns(self, row: QRectF) -> dict[str, QRectF]:
        found = {}
        left = self.area.right()
        for name, width in self._widths_px().items():
            found[name] = QRectF(left + PAD, row.top(), width - PAD, row.height())
            left += width
        return found

    def _notes(self) -> str:
        notes = []
        if any(each and each.low_ms < each.high_ms for each in map(self._samples, self.bands)):
            notes.append("⊢⊣ quartiles")
        if any(band.row.point.faulty for band in self.bands if band.row):
            notes.append("hatched: unsafe or corrupt")
        return "    ".join(notes)

    def draw_headings(self, painter: QPainter, line: QRectF) -> None:
        theme = self.theme
        area = self.area
        columns = self._columns(line)
        notes = first_fitting(self.metrics, [self._notes()], area.width())
        write(painter, line.translated(area.left(), 0), notes, theme.muted)
        write(painter, columns["time"], "Measured", theme.muted, RIGHT)
        write(painter, columns["verdict"], "Output", theme.muted)
        thread = columns["thread"]
        if thread.width() > 0:
            write(painter, thread, "Thread's", theme.muted, RIGHT)
            at = QPointF(thread.left() + PAD, thread.center().y())
            draw_diamond(painter, theme, at, theme.text)
        key = phase_entries(theme, PHASES)
        if len(wrap(theme, key, columns["shares"].width())) == 1:
            draw_entries(painter, theme, columns["shares"], key)
        else:
            write(painter, columns["shares"], ", ".join(PHASES), theme.muted)

    def draw_band(self, painter: QPainter, frame: PixelFrame, band: Band, box: QRectF) -> None:
        theme = self.theme
        inset = max(1.5, box.height() * 0.16)
        bar = box.adjusted(0, inset, 0, -inset)
        columns = self._columns(bar)
        if samples := self._samples(band):
            self._draw_bar(painter, frame, band, samples, bar)
            painter.setFont(plot_font(theme, bold=True))
            write(painter, columns["time"], duration(samples.median_ms), theme.text, RIGHT)
            painter.setFont(plot_font(theme))
        if ms := self._thread_ms(band):
            at = QPointF(frame.px(_log_ms(ms)), box.center().y())
            draw_diamond(painter, theme, at, theme.text)
            write(painter, columns["thread"], duration(ms), theme.muted, RIGHT)
        if band.row:
            if timing := band.row.point.program_timing:
                self._draw_shares(painter, timing, columns["shares"])
            self.draw_outcome(painter, band.row, columns["verdict"])

    def _draw_bar(
        self, painter: QPainter, frame: PixelFrame, band: Band, samples: Samples, row: QRectF
    ) -> None:
        theme = self.theme
        bar = QRectF(row)
        bar.setLeft(frame.rect.left())
        bar.setRight(frame.px(_log_ms(samples.median_ms)))
        colour = QColor(blend(theme.surface, theme.series[0] if band.row else theme.muted, 0.6))
        if band.row and band.row.point.faulty:
            painter.setPen(colour)
            painter.setBrush(QBrush(colour, Qt.BrushStyle.BDiagPattern))
            painter.drawRect(bar.adjusted(0, 0, 0, -1))
        else:
            painter.fillRect(bar, colour)
        if samples.low_ms < samples.high_ms:
            low = frame.px(_log_ms(samples.low_ms))
            high = frame.px(_log_ms(samples.high_ms))
            painter.setPen(QPen(QColor(theme.text), 1))
            draw_whisker(painter, low, high, bar.center().y(), cap_px=3)

    def _draw_shares(self, painter: QPainter, timing: Timing, box: QRectF) -> None:
        left = box.left()
        for phase in PHASES:
            ms = timing.phases_ms.get(phase, 0.0)
            colour = self.theme.phases[phase]
            part = QRectF(left, box.top(), box.width() * ms / (timing.wall_ms or 1.0), box.height())
            painter.fillRect(part, QColor(colour))
            share = percent(ms, timing.wall_ms)
            text = first_fitting(self.metrics, (f"{phase} {share}", share), part.width() - 6)
            write(painter, part, text, ink_on(colour), CENTRE)
            left = part.right()

    def tip_at(self, point: QPointF) -> str:
        band = self.band_at(point)
        if band is None or band.heading:
            return ""
        rows = []
        notes = []
        if samples := self._samples(band):
            name = METRIC_NAMES[self.timed if band.row else "wall"]
            rows.append((name, duration(samples.median_ms), ""))
            spread = f"{duration(samples.low_ms)} to {duration(samples.high_ms)}"
            repeats = count(len(samples.values_ms), "repeat")
            notes.append(f"Median of {repeats}; quartiles {spread}.")
        if band.row and (timing := band.row.point.program_timing):
            for phase, ms in timing.phases_ms.items():
                rows.append((phase, duration(ms), percent(ms, timing.wall_ms)))
        if thread_ms := self._thread_ms(band):
            notes.append(f"{LABEL}: {duration(thread_ms)}.")
        title = f"{band.label}: {band.row.point.outcome}" if band.row else band.label
        return tip_table(title, rows, "\n".join(notes))


def _log_ms(ms: float) -> float:
    return math.log10(max(ms, LEAST_MS))


class StudyUlps(RowsPlot):
    """The error in ULPs, with a shaded cell for each output of each case."""

    def __init__(self) -> None:
        super().__init__(SuppliedAxis("bottom"))  # for its label alone
        self.outputs: list[str] = []
        label = "Largest error against the rounded reference, and the share that is exact"
        self.set_axis("bottom", label, "ULPs, %")

    def arrange(self) -> None:
        if self.evidence is not None:
            self.bands = _device_bands(self.evidence)
            names = dict.fromkeys(each.output for each in self.evidence.result.ulps)
            self.outputs = list(names)[:MOST_OUTPUTS]

    def errors_of(self, row: Row) -> dict[str, Ulps]:
        every = self.evidence.result.ulps if self.evidence else ()
        own = (each for each in every if each.device == row.device.key and each.case == row.case)
        return {each.output: each for each in own}

    def columns_px(self) -> float:
        return self.metrics.height() * 12

    def _cell(self, column: int, row: QRectF) -> QRectF:
        width = self.area.width() / len(self.outputs)
        cell = QRectF(self.area.left() + column * width, row.top(), width, row.height())
        return cell.adjusted(1, 1, -1, -1)

    def _columns(self, row: QRectF) -> tuple[QRectF, QRectF]:
        """For the kernel's time, and for the verdict."""
        time = QRectF(self.area.right(), row.top(), self.metrics.height() * 5, row.height())
        return time, time.translated(time.width() + 1.5 * PAD, 0)

    def draw_headings(self, painter: QPainter, line: QRectF) -> None:
        for column, name in enumerate(self.outputs):
            cell = self._cell(column, line)
            text = self.metrics.elidedText(name, Qt.TextElideMode.ElideRight, cell.width())
            write(painter, cell, text, self.theme.text, CENTRE)
        time, verdict = self._columns(line)
        write(painter, time, "Kernel", self.theme.muted, RIGHT)
        write(painter, verdict, "Output", self.theme.muted)

    def draw_band(self, painter: QPainter, frame: PixelFrame, band: Band, box: QRectF) -> None:
        if not (band.row and self.evidence):
            return
        errors = self.errors_of(band.row)
        theme = self.theme
        worst = max([FULL_SHADE_ULPS, *(each.largest for each in self.evidence.result.ulps)])
        for column, name in enumerate(self.outputs):
            if (error := errors.get(name)) is None:
                continue
            shade = 1.0 if error.non_finite else math.log1p(error.largest) / math.log1p(worst)
            cell = self._cell(column, box)
            colour = blend(theme.window, theme.diverging[-1], shade)
            painter.fillRect(cell, QColor(colour))
            short = "not finite" if error.non_finite else f"{error.largest:,}"
            full = f"{short}  ({math.floor(error.exact_share * 100)}%)"
            text = first_fitting(self.metrics, [full], cell.width()) or short
            write(painter, cell, text, ink_on(colour), CENTRE)
        time, verdict = self._columns(box)
        if band.row.point.kernel:
            write(painter, time, duration(band.row.point.kernel.median_ms), theme.text, RIGHT)
        self.draw_outcome(painter, band.row, verdict)

    def tip_at(self, point: QPointF) -> str:
        band = self.band_at(point)
        if not (band and band.row):
            return ""
        rows = [
            (name, f"{error.largest:,}", f"{error.mean:,.2f}", percent(error.exact_share, 1))
            for name, error in self.errors_of(band.row).items()
        ]
        return tip_table(band.label, [("ULPs", "largest", "mean", "exact"), *rows])
