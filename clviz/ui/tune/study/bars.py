"""A row for each case: its time on a log axis, where that time went, its verdict, and the thread's figure."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen, QPolygonF

from clviz.analysis.noise import LEAST_MS
from clviz.model.events import PHASES
from clviz.model.timing import Timing
from clviz.model.units import count, duration, percent
from clviz.studies.answers.evidence import PartEvidence
from clviz.studies.answers.thread import LABEL, figure_for
from clviz.sweeps.result import METRIC_NAMES, Metric, Samples
from clviz.ui.charts.base import plot_font
from clviz.ui.theme import Theme, blend
from clviz.ui.time.canvas import CENTRE, RIGHT, ink_on, tip_table, write
from clviz.ui.tune.study.rows import PAD, Band, RowsPlot


def draw_diamond(painter: QPainter, theme: Theme, at: QPointF, colour: str) -> None:
    """The mark for a figure from the thread. It is hollow, as nothing was measured."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(colour), theme.line_width))
    painter.setBrush(QColor(theme.surface))
    corners = ((0, -1), (1, 0), (0, 1), (-1, 0))
    painter.drawPolygon(QPolygonF([at + QPointF(x, y) * theme.font_pt * 0.5 for x, y in corners]))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


class StudyBars(RowsPlot):
    timed: Metric = "wall"  # not `metric`, which every widget has as a method

    def show_part(self, evidence: PartEvidence, metric: Metric) -> None:
        self.evidence = evidence
        self.timed = metric
        self.bands = self.device_bands(evidence)
        timed = [(index, each) for index, each in enumerate(evidence.result.baselines) if each.wall]
        if timed:
            self.bands += [Band("Not ported", heading=True)]
            sized = len({row.size for row in evidence.rows}) > 1
            for index, each in timed:
                which = each.series or count(each.spec.items or 1, "item") * sized
                self.bands += [Band(", ".join(filter(None, ("NumPy", which))), index=index)]
        times = [
            ms for band in self.bands if (s := self._samples(band)) for ms in (s.low_ms, s.high_ms)
        ]
        times += [ms for band in self.bands if (ms := self._thread_ms(band))]
        low, high = (math.log10(max(pick(times, default=1.0), LEAST_MS)) for pick in (min, max))
        self.box.setXRange(math.floor(low - 0.2), high + 0.15, padding=0)
        self.set_axis("bottom", METRIC_NAMES[metric].capitalize(), "ms, log scale")
        self.setAccessibleName(evidence.part.title)
        self.axis.refresh()
        self.refresh()

    def _samples(self, band: Band) -> Samples | None:
        if band.index is not None and self.evidence:
            return self.evidence.result.baselines[band.index].wall
        return band.row.point.samples(self.timed) if band.row else None

    def _thread_ms(self, band: Band) -> float | None:
        if not (self.evidence and band.row and self.timed == self.evidence.part.time):
            return None
        return figure.ms if (figure := figure_for(self.evidence.part, band.row)) else None

    def _widths(self) -> dict[str, float]:
        """The columns to the right of the axis."""
        text = self.metrics.horizontalAdvance
        quoted = any(map(self._thread_ms, self.bands))
        outcomes = [band.row.point.outcome for band in self.bands if band.row]
        return {
            "time": text("Measured") + 2 * PAD,
            "thread": (text("Thread's") + 3 * PAD) * quoted,
            "shares": min(self.plotItem.width() * 0.24, self.metrics.height() * 18) + PAD,
            "verdict": max(map(text, ["Output", *outcomes])) * 1.15 + text("✕ ") + 2.5 * PAD,
        }

    def _columns(self, row: QRectF) -> dict[str, QRectF]:
        found = {}
        left = self.area.right()
        for name, width in self._widths().items():
            found[name] = QRectF(left + PAD, row.top(), width - PAD, row.height())
            left = left + width
        return found

    def arrange(self) -> None:
        self.set_margins(
            self.label_width(), self.metrics.height() + 10, sum(self._widths().values())
        )

    def _x(self, ms: float) -> float:
        return self.pixel_of(math.log10(max(ms, LEAST_MS)))

    def draw_key(self, painter: QPainter) -> None:
        theme = self.theme
        line = self.metrics.height()
        columns = self._columns(QRectF(0, 4, 1, line))
        write(painter, columns["time"], "Measured", theme.muted, RIGHT)
        write(painter, columns["verdict"], "Output", theme.muted)
        notes = ["⊢⊣ quartiles"] * any(
            (s := self._samples(band)) is not None and s.low_ms < s.high_ms for band in self.bands
        )
        notes += ["hatched: unsafe or corrupt"] * any(
            band.row.point.faulty for band in self.bands if band.row
        )
        if self.metrics.horizontalAdvance(key := "    ".join(notes)) < self.area.width():
            write(painter, QRectF(self.area.left(), 4, 1, line), key, theme.muted)
        if (thread := columns["thread"]).width() > 0:
            write(painter, thread, "Thread's", theme.muted, RIGHT)
            draw_diamond(
                painter, theme, QPointF(thread.left() + PAD, thread.center().y()), theme.text
            )
        if (
            sum(line * 1.55 + self.metrics.horizontalAdvance(phase) for phase in PHASES)
            < columns["shares"].width() + PAD
        ):
            self.draw_legend(
                painter,
                columns["shares"].left(),
                [(phase, theme.phases[phase]) for phase in PHASES],
            )
        else:
            write(painter, columns["shares"], ", ".join(PHASES), theme.muted)

    def draw_band(self, painter: QPainter, band: Band, box: QRectF) -> None:
        theme = self.theme
        row = band.row
        middle = box.center().y()
        inset = max(1.5, box.height() * 0.16)
        bar = box.adjusted(0, inset, 0, -inset)
        columns = self._columns(bar)
        if samples := self._samples(band):
            length = QRectF(
                self.area.left(),
                bar.top(),
                self._x(samples.median_ms) - self.area.left(),
                bar.height(),
            )
            colour = QColor(blend(theme.surface, theme.series[2] if row else theme.muted, 0.6))
            if row and row.point.faulty:
                painter.setPen(colour)
                painter.setBrush(QBrush(colour, Qt.BrushStyle.BDiagPattern))
                painter.drawRect(length.adjusted(0, 0, 0, -1))
            else:
                painter.fillRect(length, colour)
            if samples.low_ms < samples.high_ms:
                low = self._x(samples.low_ms)
                high = self._x(samples.high_ms)
                painter.setPen(QPen(QColor(theme.text), 1))
                painter.drawLines(
                    [
                        QLineF(low, middle, high, middle),
                        *(QLineF(x, middle - 3, x, middle + 3) for x in (low, high)),
                    ]
                )
            painter.setFont(plot_font(theme, bold=True))
            write(painter, columns["time"], duration(samples.median_ms), theme.text, RIGHT)
            painter.setFont(plot_font(theme))
        if ms := self._thread_ms(band):
            draw_diamond(painter, theme, QPointF(self._x(ms), middle), theme.text)
            write(painter, columns["thread"], duration(ms), theme.muted, RIGHT)
        if row:
            if row.point.timing:
                self._draw_shares(painter, row.point.timing, columns["shares"])
            self.draw_outcome(painter, row, columns["verdict"])

    def _draw_shares(self, painter: QPainter, timing: Timing, box: QRectF) -> None:
        left = box.left()
        for phase in PHASES:
            ms = timing.phases_ms.get(phase, 0.0)
            colour = self.theme.phases[phase]
            part = QRectF(left, box.top(), box.width() * ms / (timing.wall_ms or 1.0), box.height())
            painter.fillRect(part, QColor(colour))
            share = percent(ms, timing.wall_ms)
            fits = (
                t
                for t in (f"{phase} {share}", share)
                if self.metrics.horizontalAdvance(t) + 6 < part.width()
            )
            write(painter, part, next(fits, ""), ink_on(colour), CENTRE)
            left = part.right()

    def tip_at(self, point: QPointF) -> str:
        band = self.band_at(point)
        if band is None or band.heading:
            return ""
        rows = []
        notes = []
        if samples := self._samples(band):
            rows += [
                (METRIC_NAMES[self.timed if band.row else "wall"], duration(samples.median_ms), "")
            ]
            spread = f"{duration(samples.low_ms)} to {duration(samples.high_ms)}"
            notes += [f"Median of {count(len(samples.values_ms), 'repeat')}; quartiles {spread}."]
        if band.row and (timing := band.row.point.timing):
            rows += [
                (phase, duration(ms), percent(ms, timing.wall_ms))
                for phase, ms in timing.phases_ms.items()
            ]
        if ms := self._thread_ms(band):
            notes += [f"{LABEL}: {duration(ms)}."]
        return tip_table(
            f"{band.label}: {band.row.point.outcome}" if band.row else band.label,
            rows,
            "\n".join(notes),
        )
