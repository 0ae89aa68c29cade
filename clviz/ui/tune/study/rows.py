"""What the study's bar charts share: labelled rows under a heading for each device, on a log axis."""

import math
from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QWidget

from clviz.studies.answers.evidence import PartEvidence, Row
from clviz.ui.charts.base import plot_font
from clviz.ui.theme import VERDICT_SYMBOLS, blend
from clviz.ui.time.canvas import PaintedPlot, write
from clviz.ui.tune.sweep.scales import SuppliedAxis, compact, log_ticks

PAD = 12
TIGHTEST_ROW = 1.0
ROOMIEST_ROW = 2.4  # in lines of text


@dataclass(frozen=True)
class Band:
    """One row of the chart."""

    label: str
    heading: bool = False
    row: Row | None = None
    index: int | None = None  # into the part's baselines, where it shows one


class RowsPlot(PaintedPlot):
    picked = Signal(object)  # a Row

    def __init__(self, parent: QWidget | None = None) -> None:
        self.axis = SuppliedAxis("bottom")
        super().__init__(parent, axisItems={"bottom": self.axis})
        self.evidence: PartEvidence | None = None
        self.bands: list[Band] = []
        self.selected: Row | None = None
        self.box.sigResized.connect(
            lambda _: self.redraw()
        )  # the columns beside the axis move with it
        self.axis.supply = lambda low, high, most: [
            (math.log10(v), compact(v)) for v in log_ticks(low, high, most)
        ]

    def device_bands(self, evidence: PartEvidence) -> list[Band]:
        bands = []
        for key in evidence.tags:
            if rows := [row for row in evidence.rows if row.device.key == key]:
                bands += [
                    Band(rows[0].sweep.device_label(key), heading=True),
                    *(Band(r.case, row=r) for r in rows),
                ]
        return bands

    def set_margins(self, left: float, top: float, right: float) -> None:
        self.plotItem.layout.setContentsMargins(
            round(left), round(top), round(right), 5
        )  # room for descenders

    def least_height(self) -> int:
        return round(self.metrics.height() * (len(self.bands) * TIGHTEST_ROW + 4.5))

    def label_width(self) -> float:
        widest = max(
            (self.metrics.horizontalAdvance(band.label) for band in self.bands if not band.heading),
            default=0,
        )
        return min(widest, float(self.plotItem.width()) * 0.28) + 3 * PAD

    def band_box(self, number: int) -> QRectF:
        height = min(self.area.height() / len(self.bands), self.metrics.height() * ROOMIEST_ROW)
        return QRectF(0, self.area.top() + number * height, self.plotItem.width(), height)

    def band_at(self, point: QPointF) -> Band | None:
        return next(
            (
                band
                for number, band in enumerate(self.bands)
                if self.band_box(number).contains(point)
            ),
            None,
        )

    def draw_band(self, painter: QPainter, band: Band, box: QRectF) -> None:
        raise NotImplementedError

    def draw_key(self, painter: QPainter) -> None:
        raise NotImplementedError

    def draw(self, painter: QPainter) -> None:
        area = self.area
        theme = self.theme
        if not self.bands or area.width() < 8:
            return
        for number, band in enumerate(self.bands):
            if band.row and self.selected and band.row.point is self.selected.point:
                painter.fillRect(
                    self.band_box(number), QColor(blend(theme.surface, theme.accent, 0.12))
                )
        painter.setPen(QPen(QColor(theme.grid), 1))
        for x, _ in self.axis.shown(*self.x_range, area.width()):
            painter.drawLine(
                QLineF(self.pixel_of(x), area.top(), self.pixel_of(x), area.bottom() - 1)
            )
        self.draw_key(painter)
        for number, band in enumerate(self.bands):
            box = self.band_box(number)
            painter.setFont(plot_font(theme, bold=band.heading))
            left, room = (
                (PAD, box.width() - 2 * PAD) if band.heading else (2 * PAD, area.left() - 2.5 * PAD)
            )
            text = painter.fontMetrics().elidedText(
                band.label, Qt.TextElideMode.ElideMiddle, int(room)
            )
            write(painter, box.adjusted(left, 0, 0, 0), text, theme.text)
            if not band.heading:
                self.draw_band(painter, band, box)

    def draw_outcome(self, painter: QPainter, row: Row, box: QRectF) -> None:
        point = row.point
        painter.setFont(plot_font(self.theme, bold=True))
        if point.wall:
            write(
                painter,
                box,
                f"{VERDICT_SYMBOLS[point.verdict]} {point.verdict}",
                self.theme.verdicts[point.verdict],
            )
        else:
            write(painter, box, point.outcome, self.theme.muted)
        painter.setFont(plot_font(self.theme))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        band = None if self.empty_text else self.band_at(event.position())
        if event.button() == Qt.MouseButton.LeftButton and band and band.row:
            self._select(band.row)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        rows = [band.row for band in self.bands if band.row]
        if not rows or event.key() not in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            super().keyPressEvent(event)
            return
        at = next(
            (
                at
                for at, row in enumerate(rows)
                if self.selected and row.point is self.selected.point
            ),
            None,
        )
        place = 0 if at is None else at + (1 if event.key() == Qt.Key.Key_Down else -1)
        self._select(rows[min(max(place, 0), len(rows) - 1)])

    def _select(self, row: Row) -> None:
        self.selected = row
        self.redraw()
        self.picked.emit(row)
