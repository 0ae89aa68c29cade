"""The device's work by name: a bar for each kernel, and for each buffer in each direction."""

import math
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from clviz.model.run import BaseRun
from clviz.model.timing import Timing
from clviz.model.units import count, duration, percent, size
from clviz.ui.charts.axes import Extent
from clviz.ui.charts.base import Chart, Margins, tip_table
from clviz.ui.charts.painting import RIGHT, PixelFrame, text_width, write

PAD = 12
ROW = 1.55  # lines of text
TALLEST_ROW = 2.2
NAME_SHARE = 0.36  # of the width, at most
LEAST_BAR_PX = 70  # the amounts give way to keep this


@dataclass(frozen=True)
class NamedTime:
    """All the launches of a kernel, or all the transfers of a buffer in one direction."""

    name: str
    phase: str
    total_ms: float
    amount: str  # how often, or how much
    details: tuple[tuple[str, str], ...]


def named_times(timing: Timing) -> list[NamedTime]:
    """Longest first."""
    if not timing.device_timed:
        return []
    found = []
    for kernel in timing.kernels:
        amount = count(kernel.launches, "launch", "launches")
        details = (("launches", f"{kernel.launches:,}"), ("median", duration(kernel.median_ms)))
        found.append(NamedTime(kernel.name, "kernel", kernel.total_ms, amount, details))
    for transfer in timing.transfers:
        name = f"{transfer.direction} {transfer.buffer}"
        phase = "read" if transfer.direction == "read" else "write"
        amount = size(transfer.bytes)
        details = (("transfers", f"{transfer.count:,}"), ("in all", amount))
        found.append(NamedTime(name, phase, transfer.total_ms, amount, details))
    return sorted(found, key=lambda each: -each.total_ms)


class NamedTimesPlot(Chart):
    """One run's kernels and transfers. It grows with their number, so it wants a scroll area."""

    least_area_px = 0  # the names and figures stand in the margins

    def __init__(self) -> None:
        super().__init__("Kernels and transfers")
        self.run: BaseRun | None = None
        self.rows: list[NamedTime] = []
        self.show_run(None)

    def show_run(self, run: BaseRun | None) -> None:
        self.run = run
        rows = named_times(run.timing) if run else []
        if rows:
            self.set_empty_text(None)
        elif run and not run.timing.device_timed:
            self.set_empty_text("The device was not timed. The table has the counts.")
        elif run is None or run.running:
            self.set_empty_text("Times by name appear when the run ends.")
        else:
            self.set_empty_text("This run has no times by name.")
        if rows != self.rows:
            self.rows = rows
            self.refresh()

    def arrange(self) -> None:
        longest_ms = max((row.total_ms for row in self.rows), default=0.0)
        self.x_extent = Extent((0.0, longest_ms or 1.0))
        self.setMinimumHeight(math.ceil(len(self.rows) * ROW * self.metrics.height()) + 8)

    def margins(self) -> Margins:
        right = self._time_px() + self._amount_px() + PAD
        return Margins(left=self._name_px() + 2 * PAD, top=0, right=right)

    def row_box(self, index: int) -> QRectF:
        height = min(self.area.height() / len(self.rows), TALLEST_ROW * self.metrics.height())
        return QRectF(PAD, self.area.top() + index * height, self.width() - 2 * PAD, height)

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        theme = self.theme
        name_px = self._name_px()
        amount_px = self._amount_px()
        thickness = round(self.metrics.height() * 0.95)
        for index, row in enumerate(self.rows):
            box = self.row_box(index)
            name = self.metrics.elidedText(row.name, Qt.TextElideMode.ElideMiddle, name_px + 1)
            write(painter, box, name, theme.text)
            left = frame.rect.left()
            width = max(1.0, frame.px(row.total_ms) - left)
            bar = QRectF(left, round(box.center().y() - thickness / 2), width, thickness)
            painter.fillRect(bar, QColor(theme.phases[row.phase]))
            before_amount = box.adjusted(0, 0, -amount_px, 0)
            write(painter, before_amount, duration(row.total_ms), theme.text, RIGHT)
            if amount_px:
                write(painter, box, row.amount, theme.muted, RIGHT)

    def tip_at(self, point: QPointF) -> str:
        for index, row in enumerate(self.rows):
            if self.run and self.row_box(index).contains(point):
                share = ("of the wall time", percent(row.total_ms, self.run.timing.wall_ms))
                return tip_table(row.name, [("total", duration(row.total_ms)), share, *row.details])
        return ""

    def _name_px(self) -> float:
        widest_px = max((text_width(self.theme, row.name) for row in self.rows), default=0.0)
        return min(widest_px, self.width() * NAME_SHARE)

    def _time_px(self) -> float:
        return text_width(self.theme, "8.88 ms") + PAD

    def _amount_px(self) -> float:
        widths_px = [text_width(self.theme, row.amount) for row in self.rows]
        amount_px = max(widths_px, default=0.0) + PAD
        free_px = self.width() - self._name_px() - self._time_px() - 3 * PAD
        return amount_px if free_px - amount_px >= LEAST_BAR_PX else 0.0
