"""Where the time went: one stacked bar for each run, summing to its time.

That is the unprofiled time where there is one. What measuring added follows it, hatched.
"""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen

from clviz.analysis.explain import tone_of
from clviz.analysis.time.largest import added_share, time_name
from clviz.analysis.titles import distinct_titles
from clviz.model.events import PHASES
from clviz.model.run import BaseRun
from clviz.model.timing import Timing
from clviz.model.units import count, duration, percent
from clviz.ui.charts.axes import Extent, TimeAxis
from clviz.ui.charts.base import Chart, Margins, tip_table
from clviz.ui.charts.legend import Entry, verdict_text
from clviz.ui.charts.painting import (
    CENTRE,
    RIGHT,
    PixelFrame,
    draw_hatched,
    draw_whisker,
    first_fitting,
    ink_on,
    plot_font,
    polygon,
    text_width,
    write,
)
from clviz.ui.theme import Theme, blend

EMPTY = "Press Run to see where the time goes: writing, the kernel, reading, or an idle device."
PAD = 10
LEAST_MEASURING = 0.005  # a smaller share would be shown as 0%
ROOMY_ROW = 2.4  # from here on, the labels stand above the bar and leave it the full width


def stopped_early(timing: Timing) -> bool:
    """Whether the host's clock stopped noticeably before the queue had drained."""
    return 0 < timing.apparent_ms < 0.98 * timing.wall_ms


def _parts_ms(timing: Timing) -> dict[str, float]:
    """A device that was not timed cannot be called idle, so the host's side stands in."""
    if timing.device_timed:
        return {phase: timing.phases_ms.get(phase, 0.0) for phase in PHASES}
    return timing.host_ms


def _colour(theme: Theme, part: str) -> str:
    """A program's own code is what a look at the data is to a run."""
    return theme.phases["look" if part == "program" else part]


def _wall_text(run: BaseRun) -> str:
    text = duration(run.program_timing.wall_ms)
    return f"≈ {text}" if run.program_timing.estimated else text


def _shows_measuring(run: BaseRun) -> bool:
    return run.timing.measuring_ms >= LEAST_MEASURING * run.timing.program_ms > 0


def _repeated(run: BaseRun) -> bool:
    return len(run.timings) > 1


def _reach_ms(run: BaseRun) -> float:
    """How far its bar and whisker go, or will go once the run has ended."""
    reach_ms = run.timing.program_ms + run.timing.measuring_ms
    if run.running and run.steps_done:
        reach_ms *= min(20.0, run.steps / run.steps_done)
    if _repeated(run):
        return max(reach_ms, run.program_quartiles_ms.high)
    return reach_ms


def _share_reached(run: BaseRun) -> float:
    timing = run.timing
    reach_ms = max(timing.program_ms + timing.measuring_ms, run.program_quartiles_ms.high)
    return reach_ms / timing.program_ms


class BreakdownPlot(Chart):
    """The bars share one time axis, or with `shares` are all stretched to 100%."""

    run_chosen = Signal(object)

    least_area_px = 0  # the names and figures stand in the margins

    def __init__(self) -> None:
        self._axis = TimeAxis("bottom", extra_ticks=2)
        super().__init__("Time by phase", self._axis)
        self.runs: tuple[BaseRun, ...] = ()
        self.shares = False
        self._current_key = ""
        self._extent_ms = 0.0
        self._least_ms = 0.0
        self._roomy = True
        self.titles: Mapping[str, str] = {}
        self.show_runs((), None)

    def show_runs(
        self,
        runs: Sequence[BaseRun],
        current: BaseRun | None = None,
        least_ms: float = 0.0,
        names: Mapping[str, str] | None = None,
    ) -> None:
        """The axis reaches `least_ms` at least, which holds it still under a bar that grows."""
        self._least_ms = least_ms
        self.runs = tuple(runs)
        self._current_key = current.key if current else ""
        self.titles = names or distinct_titles(runs)
        self.set_empty_text(None if runs else EMPTY)
        self.refresh()

    def set_shares(self, shares: bool) -> None:
        self.shares = shares
        self.refresh()

    def label_of(self, run: BaseRun) -> str:
        return self.titles[run.key]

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
        for phase, ms in _parts_ms(run.program_timing).items():
            left = self._x(run, used_ms)
            used_ms += ms
            width = self._x(run, used_ms) - left
            found[phase] = QRectF(left, round(top), width, round(bottom - top))
        return found

    def run_at(self, point: QPointF) -> BaseRun | None:
        for index, run in enumerate(self.runs):
            if self.row_box(index).contains(point):
                return run
        return None

    def arrange(self) -> None:
        parts = dict.fromkeys(part for run in self.runs for part in _parts_ms(run.timing))
        self.legend = [Entry(part, "patch", _colour(self.theme, part)) for part in parts or PHASES]
        if any(map(_shows_measuring, self.runs)):
            self.legend.append(Entry("measuring", "hatched", self.theme.phases["recording"]))
        if any(stopped_early(run.program_timing) for run in self.runs):
            self.legend.append(Entry("▼ clock stopped"))
        if any(map(_repeated, self.runs)):
            self.legend.append(Entry("⊢⊣ quartiles"))
        if any(run.program_timing.estimated for run in self.runs):
            self.legend.append(Entry("≈ estimate"))
        self._axis.in_ns = not self.shares
        if self.shares:
            timed = [run for run in self.runs if run.program_timing.wall_ms]
            reaches = [_share_reached(run) for run in timed]
            self.x_extent = Extent((0, 100 * max([1.0, *reaches])))
            self.set_axis("bottom", "Share of the time", "%")
            return
        needed_ms = max([self._least_ms, *map(_reach_ms, self.runs)]) or 1.0
        live = any(run.running for run in self.runs)
        # While a run grows, the axis holds still unless the forecast moves a long way.
        if not (live and needed_ms <= self._extent_ms <= needed_ms * 1.6):
            self._extent_ms = needed_ms * (1.2 if live else 1.02)
        self.x_extent = Extent((0, self._extent_ms * 1e6))
        self.set_axis("bottom", *TimeAxis.title(self.x_extent.whole))

    def margins(self) -> Margins:
        metrics = self.metrics
        room_px = self.plotItem.height() - self.frame_px()
        self._roomy = room_px >= len(self.runs) * metrics.height() * ROOMY_ROW
        if self._roomy:
            return Margins(left=PAD + 2, top=1, right=PAD + 2)
        titles = [self.label_of(run) + run.marks for run in self.runs]
        widest_px = max(map(metrics.horizontalAdvance, titles), default=0)
        left = min(widest_px, self.plotItem.width() * 0.3) + (2 * PAD + 4 if widest_px else PAD + 2)
        return Margins(left=left, top=1, right=sum(self._columns_px()) + 1.5 * PAD)

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        for index, run in enumerate(self.runs):
            row = self.row_box(index)
            if run.key == self._current_key and len(self.runs) > 1:
                painter.fillRect(row, QColor(blend(self.theme.surface, self.theme.accent, 0.1)))
                painter.fillRect(QRectF(0, row.top(), 3, row.height()), QColor(self.theme.accent))
            segments = self.segments(index)
            last = [*segments.values()][-1]
            painter.setFont(self._row_font(row))
            self._draw_bar(painter, run, segments)
            if _shows_measuring(run):
                self._draw_measuring(painter, run, last)
            self._draw_marks(painter, run, last)
            self._draw_labels(painter, run, row, last.top())

    def tip_at(self, point: QPointF) -> str:
        if not (run := self.run_at(point)):
            return ""
        timing = run.program_timing
        spread = run.program_quartiles_ms
        rows = [
            (phase, duration(ms), percent(ms, timing.wall_ms))
            for phase, ms in _parts_ms(timing).items()
        ]
        rows.append((time_name(timing).lower(), duration(timing.wall_ms), ""))
        if timing.second_pass:
            rows.append(("measuring", duration(run.timing.measuring_ms), added_share(run.timing)))
        notes = [run.settings]
        if stopped_early(timing):
            rows.append(("clock stopped at", duration(timing.apparent_ms), ""))
            notes.append("The host stopped its clock before the queue had drained.")
        if timing.estimated:
            notes.append("Estimated from a sample of the events.")
        if _repeated(run):
            quartiles = f"{duration(spread.low)} to {duration(spread.high)}"
            notes.append(f"Median of {count(len(run.timings), 'repeat')}; quartiles {quartiles}.")
        return tip_table(f"{run.title}: {verdict_text(run)}", rows, "\n".join(notes))

    def clicked(self, point: QPointF, add: bool) -> None:
        if run := self.run_at(point):
            self.run_chosen.emit(run)

    def _x(self, run: BaseRun, ms: float) -> float:
        value = 100 * ms / (run.program_timing.wall_ms or 1.0) if self.shares else ms * 1e6
        return float(self.frame().px(value))

    def frame_px(self) -> float:
        """The height that the legend and the axis take."""
        return self.legend_px + 5 + float(self._axis.maximumHeight())

    def _columns_px(self) -> tuple[float, float]:
        """The widths of the wall time and the verdict."""
        estimated = any(run.program_timing.estimated for run in self.runs)
        wall_px = text_width(self.theme, "≈ 888 ms" if estimated else "888 ms", bold=True)
        verdicts_px = [text_width(self.theme, verdict_text(run), bold=True) for run in self.runs]
        return wall_px + PAD, max(verdicts_px, default=0) + PAD

    def _row_font(self, row: QRectF, bold: bool = False) -> QFont:
        font = plot_font(self.theme, bold)
        shrink = min(1.0, max(0.8, row.height() / self.metrics.height()))
        font.setPointSizeF(font.pointSizeF() * shrink)
        return font

    def _draw_bar(self, painter: QPainter, run: BaseRun, segments: dict[str, QRectF]) -> None:
        metrics = QFontMetricsF(painter.font())
        first = next(iter(segments.values()))
        # A run a thousand times shorter than its neighbour would otherwise leave no trace.
        longest = max(segments, key=lambda phase: segments[phase].width())
        sliver = QRectF(first.left(), first.top(), 2, first.height())
        painter.fillRect(sliver, QColor(_colour(self.theme, longest)))
        for phase, box in segments.items():
            colour = _colour(self.theme, phase)
            painter.fillRect(box, QColor(colour))
            share = percent(_parts_ms(run.program_timing)[phase], run.program_timing.wall_ms)
            free = self._clear_of_marks(run, box)
            text = first_fitting(metrics, (f"{phase} {share}", share), free.width() - 8)
            if box.height() >= metrics.ascent():
                write(painter, free, text, ink_on(colour), CENTRE)

    def _draw_measuring(self, painter: QPainter, run: BaseRun, last: QRectF) -> None:
        right = self._x(run, run.timing.wall_ms)
        box = QRectF(last.right(), last.top(), right - last.right(), last.height())
        draw_hatched(painter, box, self.theme.phases["recording"])
        if _repeated(run):
            box.setLeft(min(right, max(box.left(), self._x(run, run.program_quartiles_ms.high))))
        metrics = QFontMetricsF(painter.font())
        share = added_share(run.timing)
        text = first_fitting(metrics, (f"measuring {share}", share), box.width() - 12)
        if text and box.height() >= metrics.ascent():
            height = min(metrics.height(), box.height() - 2)
            behind = QRectF(0, 0, metrics.horizontalAdvance(text) + 6, height)
            behind.moveCenter(box.center())
            painter.fillRect(behind, QColor(self.theme.surface))
            write(painter, box, text, self.theme.muted, CENTRE)

    def _clear_of_marks(self, run: BaseRun, box: QRectF) -> QRectF:
        """The widest part of a segment that no whisker or mark crosses."""
        left = box.left()
        right = box.right()
        if _repeated(run):
            right = max(left, min(right, self._x(run, run.program_quartiles_ms.low)))
        mark = self._x(run, run.program_timing.apparent_ms)
        if stopped_early(run.program_timing) and left < mark < right:
            if mark - left > right - mark:
                right = mark
            else:
                left = mark
        return QRectF(left, box.top(), right - left, box.height())

    def _draw_marks(self, painter: QPainter, run: BaseRun, bar: QRectF) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(self.theme.text), self.theme.line_width))
        if _repeated(run):
            spread = run.program_quartiles_ms
            cap_px = min(6.0, max(3.0, bar.height() * 0.2))
            low = self._x(run, spread.low)
            high = self._x(run, spread.high)
            draw_whisker(painter, low, high, bar.center().y(), cap_px)
        if stopped_early(run.program_timing):
            x = self._x(run, run.program_timing.apparent_ms)
            top = bar.top() - 1
            half = min(4.0, bar.height() * 0.25)
            painter.drawLine(QPointF(x, top), QPointF(x, bar.bottom()))
            painter.setBrush(QColor(self.theme.text))
            painter.drawPolygon(polygon(((-1, 0), (1, 0), (0, 1.5)), half).translated(x, top))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)

    def _draw_labels(self, painter: QPainter, run: BaseRun, row: QRectF, bar_top: float) -> None:
        wall_px, verdict_px = self._columns_px()
        split = row.right() - PAD - verdict_px
        if self._roomy:
            height = self.metrics.height()
            top = bar_top - height - 2
            room = split - wall_px - PAD
        else:
            height = row.height()
            top = row.top()
            room = self.area.left() - 2 * PAD
        metrics = QFontMetricsF(painter.font())
        # The marks must be seen wherever the run is, so they are never the part that is cut.
        room -= metrics.horizontalAdvance(run.marks)
        title = metrics.elidedText(self.label_of(run), Qt.TextElideMode.ElideMiddle, room)
        write(painter, QRectF(PAD + 2, top, 1, height), title + run.marks, self.theme.text)
        painter.setFont(self._row_font(row, bold=True))
        write(painter, QRectF(split - 1, top, 1, height), _wall_text(run), self.theme.text, RIGHT)
        colour = self.theme.muted if run.running else self.theme.verdicts[tone_of(run)]
        write(painter, QRectF(split + PAD, top, 1, height), verdict_text(run), colour)
