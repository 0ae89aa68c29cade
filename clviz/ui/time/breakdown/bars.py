"""Where the time went: one stacked bar for each run, summing to its wall time."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QMouseEvent, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from clviz.analysis.titles import distinct_titles
from clviz.model.events import PHASES
from clviz.model.run import Run
from clviz.model.timing import Timing
from clviz.model.units import count, duration, percent
from clviz.ui.charts.base import PlainAxis, plot_font
from clviz.ui.theme import blend
from clviz.ui.time.canvas import (
    CENTRE,
    RIGHT,
    PaintedPlot,
    ink_on,
    tip_table,
    unit_for,
    verdict_text,
    write,
)

EMPTY = "Press Run to see where the time goes: writing, the kernel, reading, or an idle device."
PAD = 10
TIGHTEST_ROW = 0.85  # of a line of text
ROOMY_ROW = 2.1  # from here on, the labels stand above the bar and leave it the full width


def stopped_early(timing: Timing) -> bool:
    """Whether the host's clock stopped noticeably before the queue had drained."""
    return 0 < timing.apparent_ms < 0.98 * timing.wall_ms


def _wall_text(run: Run) -> str:
    return "≈ " * run.timing.estimated + duration(run.timing.wall_ms)


class _CloseAxis(PlainAxis):
    """Its numbers are short, so they can stand closer than usual, and a narrow axis still has several."""

    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        return super().tickSpacing(minVal, maxVal, size + 200)


class BreakdownPlot(PaintedPlot):
    run_chosen = Signal(object)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent, axisItems={"bottom": _CloseAxis("bottom")})
        self.runs: tuple[Run, ...] = ()
        self.shares = False
        self._current_key = ""
        self._extent_ms = 0.0
        self._least_ms = 0.0
        self._roomy = True
        self.titles: dict[str, str] = {}
        self.setAccessibleName("Time by phase")
        self.show_runs((), None)

    def show_runs(
        self, runs: Sequence[Run], current: Run | None = None, least_ms: float = 0.0
    ) -> None:
        """The axis reaches `least_ms` at least, which holds it still under a bar that grows."""
        self._least_ms = least_ms
        self.runs = tuple(runs)
        self._current_key = current.key if current else ""
        self.titles = distinct_titles(runs)
        self.set_empty_text(None if runs else EMPTY)
        self._rescale()

    def set_shares(self, shares: bool) -> None:
        self.shares = shares
        self._rescale()

    def least_height(self) -> int:
        return round(self._frame_px() + len(self.runs) * self.metrics.height() * TIGHTEST_ROW)

    def row_box(self, index: int) -> QRectF:
        height = min(self.area.height() / len(self.runs), self.metrics.height() * 5.5)
        top = self.area.center().y() - height * len(self.runs) / 2
        return QRectF(0, top + index * height, self.plotItem.width(), height)

    def segments(self, index: int) -> dict[str, QRectF]:
        run = self.runs[index]
        row = self.row_box(index)
        line = self.metrics.height()
        if self._roomy:
            pad = (row.height() - line) * 0.14
            top = row.top() + line + pad
            bottom = row.bottom() - pad - 1
        else:
            top = row.top() + row.height() * 0.14
            bottom = row.bottom() - row.height() * 0.14
        found = {}
        used_ms = 0.0
        for phase in PHASES:
            left = self._x(run, used_ms)
            used_ms = used_ms + run.timing.phases_ms.get(phase, 0.0)
            found[phase] = QRectF(
                left, round(top), self._x(run, used_ms) - left, round(bottom - top)
            )
        return found

    def run_at(self, point: QPointF) -> Run | None:
        return next(
            (run for index, run in enumerate(self.runs) if self.row_box(index).contains(point)),
            None,
        )

    def arrange(self) -> None:
        line = self.metrics.height()
        self._roomy = self.plotItem.height() - self._frame_px() >= len(self.runs) * line * ROOMY_ROW
        if self._roomy:
            self.set_margins(PAD + 2, line + 8, PAD + 2)
            return
        titles = max(
            (self.metrics.horizontalAdvance(self.titles[run.key] + run.marks) for run in self.runs),
            default=0,
        )
        self.set_margins(
            min(titles, self.plotItem.width() * 0.36) + 2 * PAD,
            line + 8,
            sum(self._columns()) + 1.5 * PAD,
        )

    def draw(self, painter: QPainter) -> None:
        self._draw_key(painter)
        for index, run in enumerate(self.runs):
            row = self.row_box(index)
            if run.key == self._current_key and len(self.runs) > 1:
                painter.fillRect(row, QColor(blend(self.theme.surface, self.theme.accent, 0.1)))
                painter.fillRect(QRectF(0, row.top(), 3, row.height()), QColor(self.theme.accent))
            segments = self.segments(index)
            painter.setFont(self._row_font(row))
            self._draw_bar(painter, run, segments)
            self._draw_marks(painter, run, segments["idle"])
            self._draw_labels(painter, run, row, segments["idle"].top())

    def tip_at(self, point: QPointF) -> str:
        if not (run := self.run_at(point)):
            return ""
        timing = run.timing
        spread = run.wall_quartiles_ms
        rows = [
            (phase, duration(ms), percent(ms, timing.wall_ms))
            for phase, ms in timing.phases_ms.items()
        ]
        rows += [("wall time", duration(timing.wall_ms), "")]
        rows += [("clock stopped at", duration(timing.apparent_ms), "")] * stopped_early(timing)
        notes = [run.settings] + ["Estimated from a sample of the events."] * timing.estimated
        if len(run.timings) > 1:
            quartiles = f"{duration(spread.low)} to {duration(spread.high)}"
            notes += [f"Median of {count(len(run.timings), 'repeat')}; quartiles {quartiles}."]
        return tip_table(f"{run.title}: {verdict_text(run)}", rows, "\n".join(notes))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (run := self.run_at(event.position())):
            self.run_chosen.emit(run)

    def _rescale(self) -> None:
        if self.shares:
            reach = [
                run.wall_quartiles_ms.high / run.timing.wall_ms
                for run in self.runs
                if run.timing.wall_ms
            ]
            self.box.setXRange(0, 100 * max([1.0, *reach]), padding=0)
            self.set_axis("bottom", "Share of the wall time", "%")
        else:
            needed_ms = max([self._least_ms, *map(self._reach_ms, self.runs)]) or 1.0
            live = any(run.running for run in self.runs)
            # While a run grows, the axis holds still unless the forecast moves a long way.
            if not (live and needed_ms <= self._extent_ms <= needed_ms * 1.6):
                self._extent_ms = needed_ms * (1.2 if live else 1.02)
            unit, scale_ns = unit_for(self._extent_ms * 1e6)
            self.box.setXRange(0, self._extent_ms * 1e6 / scale_ns, padding=0)
            self.set_axis("bottom", "Time", unit)
        self.refresh()

    @staticmethod
    def _reach_ms(run: Run) -> float:
        forecast = (
            min(20.0, run.plan.steps / run.steps_done) if run.running and run.steps_done else 1.0
        )
        return max(
            run.timing.wall_ms * forecast,
            run.wall_quartiles_ms.high if len(run.timings) > 1 else 0.0,
        )

    def _x(self, run: Run, ms: float) -> float:
        if self.shares:
            return self.pixel_of(100 * ms / (run.timing.wall_ms or 1.0))
        return self.area.left() + self.area.width() * ms / self._extent_ms

    def _frame_px(self) -> float:
        return self.metrics.height() + 12 + float(self.getAxis("bottom").maximumHeight())

    def _columns(self) -> tuple[float, float]:
        """The widths of the wall time and the verdict."""
        bold = QFontMetricsF(plot_font(self.theme, bold=True))
        walls = ["888 ms", *(["≈ 888 ms"] * any(run.timing.estimated for run in self.runs))]
        verdicts = [verdict_text(run) for run in self.runs] or [""]
        return max(map(bold.horizontalAdvance, walls)) + PAD, max(
            map(bold.horizontalAdvance, verdicts)
        ) + PAD

    def _row_font(self, row: QRectF, bold: bool = False) -> QFont:
        font = plot_font(self.theme, bold)
        font.setPointSizeF(
            font.pointSizeF() * min(1.0, max(0.8, row.height() / self.metrics.height()))
        )
        return font

    def _draw_key(self, painter: QPainter) -> None:
        left = self.draw_legend(
            painter, PAD + 2, [(phase, self.theme.phases[phase]) for phase in PHASES]
        )
        notes = ["▼ clock stopped"] * any(stopped_early(run.timing) for run in self.runs)
        notes += ["⊢⊣ quartiles"] * any(len(run.timings) > 1 for run in self.runs)
        notes += ["≈ estimate"] * any(run.timing.estimated for run in self.runs)
        write(
            painter, QRectF(left, 4, 1, self.metrics.height()), "   ".join(notes), self.theme.muted
        )

    def _draw_bar(self, painter: QPainter, run: Run, segments: dict[str, QRectF]) -> None:
        metrics = QFontMetricsF(painter.font())
        first = segments[PHASES[0]]
        # A run a thousand times shorter than its neighbour would otherwise leave no trace.
        longest = max(PHASES, key=lambda phase: segments[phase].width())
        painter.fillRect(
            QRectF(first.left(), first.top(), 2, first.height()), QColor(self.theme.phases[longest])
        )
        for phase, box in segments.items():
            colour = self.theme.phases[phase]
            painter.fillRect(box, QColor(colour))
            share = percent(run.timing.phases_ms.get(phase, 0.0), run.timing.wall_ms)
            free = self._clear_of_marks(run, box)
            text = next(
                (
                    t
                    for t in (f"{phase} {share}", share)
                    if metrics.horizontalAdvance(t) + 8 < free.width()
                ),
                "",
            )
            if box.height() >= metrics.ascent():
                write(painter, free, text, ink_on(colour), CENTRE)

    def _clear_of_marks(self, run: Run, box: QRectF) -> QRectF:
        """The widest part of a segment that no whisker or mark crosses."""
        left = box.left()
        right = box.right()
        if len(run.timings) > 1:
            right = max(left, min(right, self._x(run, run.wall_quartiles_ms.low)))
        if (
            stopped_early(run.timing)
            and left < (mark := self._x(run, run.timing.apparent_ms)) < right
        ):
            left, right = (left, mark) if mark - left > right - mark else (mark, right)
        return QRectF(left, box.top(), right - left, box.height())

    def _draw_marks(self, painter: QPainter, run: Run, bar: QRectF) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(self.theme.text), self.theme.line_width))
        if len(run.timings) > 1:
            spread = run.wall_quartiles_ms
            middle = bar.center().y()
            cap = min(6.0, max(3.0, bar.height() * 0.2))
            low = self._x(run, spread.low)
            high = self._x(run, spread.high)
            painter.drawLine(QPointF(low, middle), QPointF(high, middle))
            for x in (low, high):
                painter.drawLine(QPointF(x, middle - cap), QPointF(x, middle + cap))
        if stopped_early(run.timing):
            x = self._x(run, run.timing.apparent_ms)
            top = bar.top() - 1
            half = min(4.0, bar.height() * 0.25)
            painter.drawLine(QPointF(x, top), QPointF(x, bar.bottom()))
            painter.setBrush(QColor(self.theme.text))
            painter.drawPolygon(
                QPolygonF(
                    [QPointF(x - half, top), QPointF(x + half, top), QPointF(x, top + half * 1.5)]
                )
            )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def _draw_labels(self, painter: QPainter, run: Run, row: QRectF, bar_top: float) -> None:
        (wall_px, verdict_px) = self._columns()
        line = self.metrics.height()
        top, height = (bar_top - line - 2, line) if self._roomy else (row.top(), row.height())
        split = row.right() - PAD - verdict_px
        room = (split - wall_px if self._roomy else self.area.left() - PAD / 2) - PAD
        metrics = QFontMetricsF(painter.font())
        # The marks must be seen wherever the run is, so they are never the part that is cut.
        room -= metrics.horizontalAdvance(run.marks)
        title = (
            metrics.elidedText(self.titles[run.key], Qt.TextElideMode.ElideMiddle, room) + run.marks
        )
        write(painter, QRectF(PAD + 2, top, 1, height), title, self.theme.text)
        painter.setFont(self._row_font(row, bold=True))
        write(painter, QRectF(split - 1, top, 1, height), _wall_text(run), self.theme.text, RIGHT)
        colour = self.theme.muted if run.running else self.theme.verdicts[run.verdict]
        write(painter, QRectF(split + PAD, top, 1, height), verdict_text(run), colour)
