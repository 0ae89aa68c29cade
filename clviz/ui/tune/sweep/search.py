"""Pictures of a large space: the best so far, the settings that matter, and every point at once."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from clviz.model.base import Array
from clviz.model.timing import Metric
from clviz.model.units import duration, times
from clviz.sweeps.axes import axis_label, value_text
from clviz.sweeps.importance import best_so_far_ms, effects
from clviz.sweeps.result import Sweep
from clviz.sweeps.series import best_among, best_text, matching
from clviz.ui.charts.axes import Extent, even_ticks, log_ticks
from clviz.ui.charts.base import Margins
from clviz.ui.charts.legend import Entry
from clviz.ui.charts.painting import (
    LEFT,
    PixelFrame,
    draw_fault,
    draw_grid,
    draw_line,
    draw_ring,
    line_height,
    marker_radius,
    text_width,
    translucent,
    write,
)
from clviz.ui.tune.sweep.chart import NONE_MEASURED, SweepPlot

LONGEST_LABEL = 16
NEAR_PX = 12
LEAST_MS = 1e-6  # a coarse timer may say 0, which has no logarithm
FAST_SHARE = 0.05
MOST_THREADS = 1500  # of the slower points, in parallel coordinates
MOST_LABELS = 10  # on one upright


class RankedPlot(SweepPlot):
    """A chart of the points that were timed, with the best of them named."""

    indices: list[int]
    log_ms: Array
    best: int | None

    def rank(self, sweep: Sweep, metric: Metric, sound_only: bool) -> None:
        timed = [index for index in matching(sweep, self.where) if sweep.points[index].wall]
        self.indices = [index for index in timed if sweep.points[index].sound or not sound_only]
        times_ms = [sweep.points[index].ms(metric) for index in self.indices]
        self.log_ms = np.log10(np.maximum(times_ms, LEAST_MS))
        sound = [index for index in timed if sweep.points[index].sound]
        self.best = min(sound, key=lambda index: sweep.points[index].ms(metric), default=None)
        if not sweep.running and (best := best_among(sweep, timed, metric)):
            self.best = best.index
            self.heading = best_text(sweep, best, metric)
        elif self.best is not None:
            point = sweep.points[self.best]
            self.heading = (
                f"Best so far: {duration(point.ms(metric))}, with {sweep.describe(point)}."
            )

    def rows_of_points(self) -> list[list[int]]:
        return [self.indices]


class BestSoFar(RankedPlot):
    """Each trial's time in the order of measuring, over the steps by which the best fell."""

    title = "Best so far"

    def arrange_sweep(self, sweep: Sweep, metric: Metric) -> str | None:
        self.rank(sweep, metric, sound_only=False)
        if not self.indices:
            return NONE_MEASURED
        best_ms = np.maximum(best_so_far_ms(sweep, metric), LEAST_MS)
        self._steps = np.where(np.isfinite(best_ms), np.log10(best_ms), np.nan)
        margin = max(0.03, 0.06 * np.ptp(self.log_ms))
        self.x_extent = Extent((0, max(sweep.planned, len(sweep.points)) + 1), "trial", 4)
        self.y_extent = Extent((self.log_ms.min() - margin, self.log_ms.max() + margin))
        self.bottom_axis.supply = _whole_ticks
        self.left_axis.supply = log_ticks
        self.set_axis("bottom", "trial", "count")
        self.set_axis("left", sweep.time_name(metric), "ms")
        self.legend = [Entry("best so far", "line", self.theme.series[0])]
        self.notes = self.fault_entries(sweep.points)
        if failed := sum(not point.wall for point in sweep.points):
            self.notes.append(Entry(f"{failed:,} not measured"))
        if sweep.finalists:
            self.notes.append(Entry("times as first measured"))
        return None

    def draw_sweep(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        theme = self.theme
        draw_grid(painter, theme, frame, ys=self.ticks("left", frame))
        painter.setClipRect(frame.rect)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        radius = marker_radius(theme) * (0.6 if len(self.indices) < 500 else 0.35)
        for index, log_ms in zip(self.indices, self.log_ms, strict=True):
            at = QPointF(frame.px(index + 1), frame.py(float(log_ms)))
            if sweep.points[index].faulty:
                draw_fault(painter, theme, sweep.points[index].verdict, at)
            else:
                painter.setPen(QColor(0, 0, 0, 0))
                painter.setBrush(translucent(theme.muted, 0.55))
                painter.drawEllipse(at, radius, radius)
        trials = np.repeat(np.arange(1, len(self._steps) + 1), 2)[1:]
        levels = np.repeat(self._steps, 2)[:-1]
        draw_line(
            painter, frame.px(trials), frame.py(levels), theme.series[0], 1.4 * theme.line_width
        )
        for marked in {self.best, self.selected}:
            if marked is not None and (ring := self.position_of(marked)):
                draw_ring(painter, theme, ring)

    def position_of(self, index: int) -> QPointF | None:
        if index not in self.indices:
            return None
        frame = self.frame()
        return QPointF(frame.px(index + 1), frame.py(float(self.log_ms[self.indices.index(index)])))

    def index_at(self, position: QPointF) -> int | None:
        frame = self.frame()
        across = frame.px(np.array(self.indices) + 1) - position.x()
        distances = np.hypot(across, frame.py(self.log_ms) - position.y())
        return self.indices[distances.argmin()] if distances.min() < NEAR_PX else None


def _whole_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    return [(at, text) for at, text in even_ticks(low, high, most) if at == round(at) and at > 0]


class SettingEffects(SweepPlot):
    """A bar for each setting: how much slower its worst value is than its best."""

    title = "Which settings matter"

    def arrange_sweep(self, sweep: Sweep, metric: Metric) -> str | None:
        self.effects = effects(sweep, metric)
        if not self.effects:
            return "It takes two sound points to tell which settings matter."
        names = list(map(axis_label, self.effects))
        most = max(self.effects.values())
        self.heading = (
            f"{names[0]} matters most: all else equal, its worst value takes {times(most)} as long "
            "as its best."
        )
        self.y_down = True
        self.y_extent = Extent((-0.6, max(len(names), 4) - 0.4))
        self.x_extent = Extent((0, max(0.02, 1.12 * math.log10(most))))
        self.left_axis.supply = lambda *_: list(enumerate(names))
        self.bottom_axis.supply = log_ticks
        self.set_axis("bottom", f"{sweep.time_name(metric)} at the worst value, over the best", "×")
        return None

    def draw_sweep(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        theme = self.theme
        draw_grid(painter, theme, frame, xs=self.ticks("bottom", frame))
        height_px = min(0.6 * frame.rect.height() / frame.y_span, 2 * line_height(theme))
        for row, factor in enumerate(self.effects.values()):
            bar = QRectF(frame.rect.left(), frame.py(float(row)) - height_px / 2, 0, height_px)
            bar.setRight(max(bar.left() + 1, frame.px(math.log10(factor))))
            painter.fillRect(bar, QColor(theme.series[0]))
            beside = QRectF(bar.right() + 6, bar.top(), frame.rect.width(), height_px)
            write(painter, beside, times(factor), theme.text)

    def rows_of_points(self) -> list[list[int]]:
        return []

    def position_of(self, index: int) -> QPointF | None:
        return None

    def index_at(self, position: QPointF) -> int | None:
        return None


class ParallelCoordinates(RankedPlot):
    """An upright for each setting and for the time. Each sound point is a thread through them."""

    title = "Parallel coordinates"

    def arrange_sweep(self, sweep: Sweep, metric: Metric) -> str | None:
        self.rank(sweep, metric, sound_only=True)
        if not self.indices:
            return NONE_MEASURED
        self._labels: list[list[tuple[float, str]]] = []
        heights = []
        # Threads that share a value would hide each other, so each is moved aside a little.
        aside = np.random.default_rng(0).uniform(-0.012, 0.012, len(self.indices))
        for axis in sweep.axes:
            values = sweep.values(axis)
            levels = {value: (rank + 0.5) / len(values) for rank, value in enumerate(values)}
            named = values[:: math.ceil(len(values) / MOST_LABELS)]
            self._labels.append([(levels[value], value_text(value)) for value in named])
            heights.append(
                aside + [levels[sweep.value(sweep.points[i], axis)] for i in self.indices]
            )
        low = self.log_ms.min() - 0.02
        span = self.log_ms.max() + 0.02 - low
        ticks = [tick for tick in log_ticks(low, low + span, 6) if low <= tick[0] <= low + span]
        self._labels.append([((at - low) / span, duration(10**at)) for at, _ in ticks])
        self._heights = np.column_stack([*heights, (self.log_ms - low) / span])
        names = [*map(axis_label, sweep.axes), "time"]
        self.x_extent = Extent((-0.25, len(names) - 0.5))
        self.bottom_axis.supply = lambda *_: list(enumerate(names))
        self.plotItem.hideAxis("left")
        self.legend = [
            Entry("the best", "line", self.theme.text),
            Entry(f"the fastest {FAST_SHARE:.0%}", "line", self.theme.series[0]),
            Entry("the rest", "line", self.theme.border),
        ]
        return None

    def margins(self) -> Margins:
        return Margins(left=12, top=8, right=22, bottom=5)

    def draw_sweep(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        theme = self.theme
        order = np.argsort(self.log_ms)
        fast = math.ceil(FAST_SHARE * len(order))
        stride = math.ceil(len(order) / MOST_THREADS)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        faintness = min(0.5, max(0.06, 25 / len(order)))
        self._draw_threads(
            painter, frame, order[fast::stride], translucent(theme.muted, faintness), 1
        )
        self._draw_threads(painter, frame, order[:fast], translucent(theme.series[0], 0.6), 1)
        for marked, colour in ((self.selected, theme.series[1]), (self.best, theme.text)):
            if marked is not None and marked in self.indices:
                rows = np.array([self.indices.index(marked)])
                self._draw_threads(painter, frame, rows, QColor(colour), 1.6 * theme.line_width)
        for upright, labels in enumerate(self._labels):
            x = frame.px(upright)
            painter.fillRect(
                QRectF(x, frame.rect.top(), 1, frame.rect.height()), QColor(theme.muted)
            )
            for height, label in labels:
                text = label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"
                box = QRectF(x + 4, 0, text_width(theme, text) + 6, line_height(theme))
                box.moveTop(frame.py(float(height)) - box.height() / 2)
                painter.fillRect(box, translucent(theme.surface, 0.85))
                write(painter, box.adjusted(3, 0, 0, 0), text, theme.text, LEFT)

    def _draw_threads(
        self, painter: QPainter, frame: PixelFrame, rows: Array, colour: QColor, width_px: float
    ) -> None:
        xs = frame.px(np.arange(self._heights.shape[1])).tolist()
        painter.setPen(QPen(colour, width_px))
        for ys in frame.py(self._heights[rows]).tolist():
            ends = zip(xs, ys, xs[1:], ys[1:], strict=False)
            painter.drawLines([QLineF(*segment) for segment in ends])

    def position_of(self, index: int) -> QPointF | None:
        if index not in self.indices:
            return None
        frame = self.frame()
        height = float(self._heights[self.indices.index(index), -1])
        return QPointF(frame.px(self._heights.shape[1] - 1), frame.py(height))

    def index_at(self, position: QPointF) -> int | None:
        frame = self.frame()
        last = self._heights.shape[1] - 1
        x = min(max(frame.value_at(position)[0], 0), last)
        left = min(int(x), max(0, last - 1))
        ends = self._heights[:, [left, min(left + 1, last)]]
        distances = abs(frame.py(ends @ [left + 1 - x, x - left]) - position.y())
        return self.indices[distances.argmin()] if distances.min() < NEAR_PX else None
