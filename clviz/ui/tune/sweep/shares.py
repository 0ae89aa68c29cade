"""Where the time goes along a sweep."""

import itertools
import math
from typing import Any, NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from clviz.model.events import PHASES
from clviz.model.timing import Metric, Timing
from clviz.sweeps.axes import axis_label, setting_text, value_text
from clviz.sweeps.result import Sweep
from clviz.sweeps.series import is_numeric, main_axis, series_of
from clviz.ui.charts.axes import Extent, Tick
from clviz.ui.charts.base import Margins
from clviz.ui.charts.legend import Entry, phase_entries
from clviz.ui.charts.painting import (
    CENTRE,
    PixelFrame,
    draw_fault,
    ink_on,
    line_height,
    marker_radius,
    text_width,
    write,
)
from clviz.ui.tune.sweep.chart import NONE_MEASURED, SweepPlot, axis_title

TOP = 107.0  # room above 100% for the marks of faults
MOST_NAME_ROWS = 3


class GroupName(NamedTuple):
    """What stands over a group of bars."""

    full: str
    short: str  # for a narrow place


def _share_ticks(low: float, high: float, most: int) -> list[Tick]:
    return [(share, str(share)) for share in range(0, 101, 25)]


class SweepShares(SweepPlot):
    """A bar of the phases' shares for each point, with a group of bars for each series."""

    title = "Sweep shares"

    def __init__(self, sweep: Sweep | None = None, **options: Any) -> None:
        self.bars: dict[int, int] = {}  # slot: the point's index
        self._groups: list[range] = []  # the slots of each series
        self._names: list[list[GroupName]] = []  # a row for each setting that tells groups apart
        self._texts: dict[int, str] = {}  # under each slot
        super().__init__(sweep, **options)

    def arrange_sweep(self, sweep: Sweep, metric: Metric) -> str | None:
        along = self.along or main_axis(sweep)
        self.bars = {}
        self._groups = []
        labels = []
        slot = 0
        for series in series_of(sweep, along, self.where):
            if timed := [index for index in series.indices if sweep.points[index].timing]:
                self.bars |= dict(enumerate(timed, slot))
                self._groups.append(range(slot, slot + len(timed)))
                labels.append(GroupName(series.label, series.label))
                slot += len(timed) + max(1, len(timed) // 10)
        if not self.bars:
            return NONE_MEASURED
        self._names = self._settings(sweep, along) or [labels]
        self._texts = {at: sweep.text(sweep.points[i], along) for at, i in self.bars.items()}
        self._add_notes(sweep, along)
        self._arrange_axes(sweep, along)
        return None

    def margins(self) -> Margins:
        margins = super().margins()
        return margins._replace(top=margins.top + len(self._names) * line_height(self.theme))

    def _add_notes(self, sweep: Sweep, along: str) -> None:
        self.notes = phase_entries(self.theme, PHASES)
        self.notes += self.fault_entries(sweep.points[index] for index in self.bars.values())
        if sweep.metric == "kernel":
            self.notes.append(Entry("from one end-to-end run of each point"))
        others = [axis for axis in sweep.axes if axis != along and axis not in self.where]
        if 0 < len(others) <= MOST_NAME_ROWS:
            self.notes.append(Entry(f"grouped by {' and '.join(map(axis_label, others))}"))

    def _arrange_axes(self, sweep: Sweep, along: str) -> None:
        label, unit = axis_title(sweep, along)
        longest = max(self._groups, key=len)
        if len(self._groups) > 1 and len(longest) > 2 and is_numeric(sweep, along):
            label += f" from {self._texts[longest[0]]} to {self._texts[longest[-1]]} in each group"
        self.set_axis("bottom", label, unit)
        self.set_axis("left", "share of wall time", "%")
        self.bottom_axis.supply = self._slot_ticks
        self.left_axis.supply = _share_ticks
        self.x_extent = Extent((-0.7, max(self.bars) + 0.7))
        self.y_extent = Extent((0, TOP))

    def _settings(self, sweep: Sweep, along: str) -> list[list[GroupName]]:
        firsts = [sweep.points[self.bars[group[0]]] for group in self._groups]
        rows = []
        for axis in sweep.axes:
            values = [sweep.value(point, axis) for point in firsts]
            if axis != along and len(set(values)) > 1:
                rows.append([GroupName(setting_text(axis, v), value_text(v)) for v in values])
        if firsts[0].series or len(rows) > MOST_NAME_ROWS:
            return []
        rows.sort(key=lambda row: len(list(itertools.groupby(row))))  # the widest spans on top
        return rows

    def _slot_ticks(self, low: float, high: float, most: int) -> list[Tick]:
        """The same ones under every group, or none: a few that differ would read as one scale."""
        frame = self.frame()
        needed_px = text_width(self.theme, max(self._texts.values(), key=len)) + 14
        stride = math.ceil(needed_px / max(frame.px(1) - frame.px(0), 1e-3))
        if len(self._groups) == 1 or stride == 1:
            return list(self._texts.items())
        kept = [group[: max(0, len(group) + 2 - stride) : stride] for group in self._groups]
        return [(at, self._texts[at]) for group in kept if len(group) > 1 for at in group]

    def draw_sweep(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        theme = self.theme
        pitch = frame.px(1) - frame.px(0)
        width = min(pitch * 0.86, theme.font_pt * 9) if pitch > 5 else pitch + 0.5
        top = frame.py(100.0)
        height = frame.py(0.0) - top
        least_labelled_px = line_height(theme) if width > theme.font_pt * 3.4 else math.inf
        for slot, index in self.bars.items():
            point = sweep.points[index]
            bar = QRectF(frame.px(slot) - width / 2, top, width, height)
            if (timing := point.program_timing) and timing.wall_ms:
                self._draw_bar(painter, timing, bar, least_labelled_px)
            if point.faulty:
                at = QPointF(frame.px(slot), top - marker_radius(theme) * 1.6)
                draw_fault(painter, theme, point.verdict, at, min(1.0, max(0.4, width / 12)))
            if index == self.selected:
                painter.setPen(QPen(QColor(theme.text), 2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(bar)
        for above, names in enumerate(reversed(self._names), 1):
            self._draw_names(painter, frame, names, frame.rect.top() - above * line_height(theme))

    def _draw_bar(
        self, painter: QPainter, timing: Timing, bar: QRectF, least_labelled_px: float
    ) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        bottom = bar.bottom()
        for phase in PHASES:
            colour = self.theme.phases[phase]
            share = timing.phases_ms.get(phase, 0) / timing.wall_ms
            height = share * bar.height()
            bottom -= height
            box = QRectF(bar.left(), bottom, bar.width(), height)
            painter.fillRect(box, QColor(colour))
            if height > least_labelled_px:
                write(painter, box, f"{share:.0%}", ink_on(colour), CENTRE)

    def _draw_names(
        self, painter: QPainter, frame: PixelFrame, names: list[GroupName], top: float
    ) -> None:
        """Neighbours with the same name share it."""
        metrics = painter.fontMetrics()
        spans = []
        named = zip(names, self._groups, strict=True)
        for name, same in itertools.groupby(named, lambda pair: pair[0]):
            groups = [group for _, group in same]
            left = frame.px(groups[0][0] - 0.4)
            right = frame.px(groups[-1][-1] + 0.4)
            spans.append((name, QRectF(left, top, right - left, line_height(self.theme))))
        in_full = all(metrics.horizontalAdvance(name.full) < area.width() for name, area in spans)
        for name, area in spans:
            text = name.full if in_full else name.short
            text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(area.width()))
            if text != "…":
                write(painter, area, text, self.theme.text, CENTRE)
            painter.setPen(QColor(self.theme.border))
            painter.drawLine(QLineF(area.bottomLeft(), area.bottomRight()))

    def rows_of_points(self) -> list[list[int]]:
        return [list(self.bars.values())]

    def position_of(self, index: int) -> QPointF | None:
        for slot, each in self.bars.items():
            if each == index:
                return self.frame().point(slot, 50)
        return None

    def index_at(self, position: QPointF) -> int | None:
        x, y = self.frame().value_at(position)
        return self.bars.get(round(x)) if 0 <= y <= 100 else None
