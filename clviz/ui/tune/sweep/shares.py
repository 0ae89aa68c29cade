"""Where the time goes along a sweep: a bar of shares for each point, with the series side by side."""

import itertools
import math
from typing import Any

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen
from PySide6.QtWidgets import QWidget

from clviz.model.events import PHASES
from clviz.sweeps.axes import axis_label, setting_text, value_text
from clviz.sweeps.result import Metric, Sweep
from clviz.sweeps.series import is_numeric, main_axis, series_of
from clviz.ui.charts.base import plot_font
from clviz.ui.charts.legend import Entry, line_height
from clviz.ui.charts.painting import PixelFrame, marker_radius
from clviz.ui.time.canvas import ink_on
from clviz.ui.tune.sweep.chart import SweepPlot
from clviz.ui.tune.sweep.scales import Tick, axis_title

TOP = 107.0  # room above 100% for the marks of faults
MOST_NAME_ROWS = 3
Name = tuple[str, str]  # in full, and for a narrow place


class SweepShares(SweepPlot):
    def __init__(
        self, sweep: Sweep | None = None, parent: QWidget | None = None, **options: Any
    ) -> None:
        self.bars: dict[int, int] = {}  # slot: the point's index
        self._groups: list[range] = []  # the slots of each series
        self._names: list[
            list[Name]
        ] = []  # over the groups: a row for each setting that tells them apart
        super().__init__(sweep, parent, **options)

    def arrange(self, sweep: Sweep, metric: Metric) -> str | None:
        along = self.along or main_axis(sweep)
        self.bars = {}
        self._groups = []
        labels = []
        slot = 0
        for series in series_of(sweep, along, self.where):
            if timed := [index for index in series.indices if sweep.points[index].timing]:
                self.bars |= dict(enumerate(timed, slot))
                self._groups.append(range(slot, slot + len(timed)))
                labels.append((series.label, series.label))
                slot += len(timed) + max(1, len(timed) // 10)
        if not self.bars:
            return "No point with these settings was measured. The table gives the reasons."
        self.notes = [Entry(phase, "patch", self.theme.phases[phase]) for phase in PHASES]
        self.notes += self.fault_entries([sweep.points[index] for index in self.bars.values()])
        self.notes += [Entry("from one end-to-end run of each point")] * (sweep.metric == "kernel")
        self._names = self._settings(sweep, along) or [labels]
        others = [
            axis_label(axis) for axis in sweep.axes if axis != along and axis not in self.where
        ]
        self.notes += [Entry(f"grouped by {' and '.join(others)}")] * (
            0 < len(others) <= MOST_NAME_ROWS
        )
        self.top_px = len(self._names) * line_height(self.theme)
        texts = {at: sweep.text(sweep.points[index], along) for at, index in self.bars.items()}
        self._bottom.supply = lambda low, high, most: self._ticks(texts)
        self._left.supply = lambda low, high, most: [
            (share, str(share)) for share in range(0, 101, 25)
        ]
        label, unit = axis_title(along, sweep.units)
        if (
            len(self._groups) > 1
            and len(longest := max(self._groups, key=len)) > 2
            and is_numeric(sweep, along)
        ):
            label += f" from {texts[longest[0]]} to {texts[longest[-1]]} in each group"
        self.set_axis("bottom", label, unit)
        self.set_axis("left", "share of wall time", "%")
        self.plotItem.vb.setRange(xRange=(-0.7, max(self.bars) + 0.7), yRange=(0, TOP), padding=0)
        return None

    def _settings(self, sweep: Sweep, along: str) -> list[list[Name]]:
        firsts = [sweep.points[self.bars[group[0]]] for group in self._groups]
        values = {
            axis: [sweep.value(point, axis) for point in firsts]
            for axis in sweep.axes
            if axis != along
        }
        rows = [
            [(setting_text(a, v), value_text(v)) for v in row]
            for a, row in values.items()
            if len(set(row)) > 1
        ]
        rows.sort(key=lambda row: len(list(itertools.groupby(row))))  # the widest spans on top
        return [] if firsts[0].series or len(rows) > MOST_NAME_ROWS else rows

    def _ticks(self, texts: dict[int, str]) -> list[Tick]:
        """The same ones under every group, or none: a few that differ would read as one scale."""
        metrics = QFontMetricsF(plot_font(self.theme))
        frame = self.frame()
        needed_px = metrics.horizontalAdvance(max(texts.values(), key=len)) + 14
        stride = math.ceil(needed_px / max(frame.px(1) - frame.px(0), 1e-3))
        if len(self._groups) == 1 or stride == 1:
            return list(texts.items())
        kept = [group[: max(0, len(group) + 2 - stride) : stride] for group in self._groups]
        return [(at, texts[at]) for group in kept if len(group) > 1 for at in group]

    def draw(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        theme = self.theme
        pitch = frame.px(1) - frame.px(0)
        width = min(pitch * 0.86, theme.font_pt * 9) if pitch > 5 else pitch + 0.5
        colours = {phase: QColor(theme.phases[phase]) for phase in PHASES}
        floor = float(frame.py(0))
        ceiling = float(frame.py(100))
        least_labelled_px = line_height(theme) if width > theme.font_pt * 3.4 else math.inf
        painter.setFont(plot_font(theme))
        for slot, index in self.bars.items():
            point = sweep.points[index]
            left = frame.px(slot) - width / 2
            bottom = floor
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            for phase in PHASES if point.timing and point.timing.wall_ms else ():
                share = (
                    point.timing.phases_ms.get(phase, 0) / point.timing.wall_ms
                    if point.timing
                    else 0
                )
                height = share * (floor - ceiling)
                box = QRectF(left, bottom - height, width, height)
                bottom = bottom - height
                painter.fillRect(box, colours[phase])
                if height > least_labelled_px:
                    painter.setPen(QColor(ink_on(theme.phases[phase])))
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, f"{share:.0%}")
            if point.faulty:
                at = QPointF(frame.px(slot), ceiling - marker_radius(theme) * 1.6)
                self.draw_fault(painter, point, at, min(1.0, max(0.4, width / 12)))
            if index == self.selected:
                painter.setPen(QPen(QColor(theme.text), 2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(QRectF(left, ceiling, width, floor - ceiling))
        for number, names in enumerate(self._names):
            self._draw_names(
                painter, frame, names, frame.rect.top() - self.top_px + number * line_height(theme)
            )

    def _draw_names(
        self, painter: QPainter, frame: PixelFrame, names: list[Name], top: float
    ) -> None:
        metrics = painter.fontMetrics()
        line = line_height(self.theme)
        spans = []
        for name, same in itertools.groupby(
            zip(names, self._groups, strict=True), lambda pair: pair[0]
        ):
            groups = [group for _, group in same]
            left = frame.px(groups[0][0] - 0.4)
            right = frame.px(groups[-1][-1] + 0.4)
            spans.append((name, QRectF(left, top, right - left, line)))
        in_full = all(metrics.horizontalAdvance(name[0]) < area.width() for name, area in spans)
        for (full, short), area in spans:
            if (
                text := metrics.elidedText(
                    full if in_full else short, Qt.TextElideMode.ElideMiddle, int(area.width())
                )
            ) != "…":
                painter.setPen(QColor(self.theme.text))
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)
            painter.setPen(QColor(self.theme.border))
            painter.drawLine(QLineF(area.bottomLeft(), area.bottomRight()))

    def rows_of_points(self) -> list[list[int]]:
        return [list(self.bars.values())]

    def position_of(self, index: int) -> QPointF | None:
        return next(
            (self.frame().point(slot, 50) for slot, each in self.bars.items() if each == index),
            None,
        )

    def index_at(self, position: QPointF) -> int | None:
        x, y = self.frame().value_at(position)
        return self.bars.get(round(x)) if 0 <= y <= 100 else None
