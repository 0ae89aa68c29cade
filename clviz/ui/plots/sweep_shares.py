"""Where the time goes along a sweep: a bar of shares for each point, with the series side by side."""

from typing import Any

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QWidget

from clviz.analysis.sweep_series import main_axis, series_of
from clviz.model.events import PHASES
from clviz.model.sweep import Metric, Sweep
from clviz.ui.plots.base import plot_font
from clviz.ui.plots.legend import Entry, line_height
from clviz.ui.plots.painting import Frame, marker_radius
from clviz.ui.plots.sweep_base import SweepPlot
from clviz.ui.plots.sweep_scales import Tick, axis_title

TOP = 112.0  # room above 100% for the names of the series


class SweepShares(SweepPlot):
    def __init__(self, sweep: Sweep | None = None, parent: QWidget | None = None, **options: Any) -> None:
        self.bars: dict[int, int] = {}  # slot: the point's index
        self._groups: list[tuple[str, int, int]] = []  # label, first slot, last slot
        super().__init__(sweep, parent, **options)

    def arrange(self, sweep: Sweep, metric: Metric) -> str | None:
        along = self.along or main_axis(sweep)
        self.bars, self._groups, slot = {}, [], 0
        for series in series_of(sweep, along, self.where):
            if timed := [index for index in series.indices if sweep.points[index].timing]:
                self.bars |= dict(enumerate(timed, slot))
                self._groups.append((series.label, slot, slot + len(timed) - 1))
                slot += len(timed) + 1
        if not self.bars:
            return "No point with these settings was measured. The table gives the reasons."
        self.notes = [Entry(phase, "patch", self.theme.phases[phase]) for phase in PHASES]
        self.notes += self.fault_entries([sweep.points[index] for index in self.bars.values()])
        self.notes += [Entry("from one end-to-end run of each point")] * (sweep.metric == "kernel")
        ticks: list[Tick] = [(at, sweep.text(sweep.points[index], along)) for at, index in self.bars.items()]
        self._bottom.supply = lambda low, high, most: ticks
        self._left.supply = lambda low, high, most: [(share, str(share)) for share in range(0, 101, 25)]
        self.set_axis("bottom", *axis_title(along, sweep.units))
        self.set_axis("left", "share of wall time", "%")
        self.plotItem.vb.setRange(xRange=(-0.7, slot - 1.3), yRange=(0, TOP), padding=0)
        return None

    def draw(self, painter: QPainter, sweep: Sweep, frame: Frame) -> None:
        theme, pitch = self.theme, frame.px(1) - frame.px(0)
        width = min(pitch * 0.86, 90.0) if pitch > 5 else pitch + 0.5
        colours = {phase: QColor(theme.phases[phase]) for phase in PHASES}
        painter.setFont(plot_font(theme))
        for slot, index in self.bars.items():
            point, left, bottom = sweep.points[index], frame.px(slot) - width / 2, frame.py(0)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            for phase in PHASES if point.timing and point.timing.wall_ms else ():
                share = point.timing.phases_ms.get(phase, 0) / point.timing.wall_ms if point.timing else 0
                height = share * (frame.py(0) - frame.py(100))
                box, bottom = QRectF(left, bottom - height, width, height), bottom - height
                painter.fillRect(box, colours[phase])
                if width > theme.font_pt * 3.4 and height > line_height(theme):
                    painter.setPen(QColor("#111111" if colours[phase].lightnessF() > 0.42 else "#ffffff"))
                    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, f"{share:.0%}")
            if point.faulty:
                at = QPointF(frame.px(slot), frame.py(100) + marker_radius(theme) * 2)
                self.draw_fault(painter, point, at, min(1.0, max(0.4, width / 12)))
            if index == self.selected:
                painter.setPen(QPen(QColor(theme.text), 2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(QRectF(QPointF(left, frame.py(100)), QPointF(left + width, frame.py(0))))
        painter.setPen(QColor(theme.text))
        for label, first, last in self._groups:
            area = QRectF(frame.px(first - 0.9), frame.py(100) - line_height(theme) - 2, 0, line_height(theme))
            area.setRight(frame.px(last + 0.9))
            if area.width() > theme.font_pt * 4:
                text = painter.fontMetrics().elidedText(label, Qt.TextElideMode.ElideMiddle, int(area.width()))
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)

    def position_of(self, index: int) -> QPointF | None:
        return next((self.frame().point(slot, 50) for slot, each in self.bars.items() if each == index), None)

    def index_at(self, position: QPointF) -> int | None:
        x, y = self.frame().value_at(position)
        return self.bars.get(round(x)) if 0 <= y <= 100 else None
