"""The error of each output in ULPs: a row for each case, and a cell for each output."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from clviz.model.units import duration, percent
from clviz.studies.answers.evidence import PartEvidence, Row
from clviz.studies.result import Ulps
from clviz.sweeps.result import Metric
from clviz.ui.theme import blend
from clviz.ui.time.canvas import CENTRE, RIGHT, ink_on, tip_table, write
from clviz.ui.tune.study.rows import PAD, Band, RowsPlot

MOST_OUTPUTS = 16
FULL_SHADE_ULPS = 16  # at least, so that an error of one ULP never looks alarming


class StudyUlps(RowsPlot):
    outputs: tuple[str, ...] = ()

    def show_part(self, evidence: PartEvidence, metric: Metric) -> None:
        self.evidence = evidence
        self.bands = self.device_bands(evidence)
        self.outputs = tuple(dict.fromkeys(each.output for each in evidence.result.ulps))[
            :MOST_OUTPUTS
        ]
        self.axis.supply = lambda low, high, most: []
        self.set_axis(
            "bottom",
            "Largest error against the rounded reference, and the share that is exact",
            "ULPs, %",
        )
        self.setAccessibleName(evidence.part.title)
        self.refresh()

    def errors_of(self, row: Row) -> dict[str, Ulps]:
        every = self.evidence.result.ulps if self.evidence else ()
        return {
            each.output: each
            for each in every
            if (each.device, each.case) == (row.device.key, row.case)
        }

    def arrange(self) -> None:
        self.set_margins(self.label_width(), self.metrics.height() + 10, self.metrics.height() * 12)

    def _cell(self, column: int, row: QRectF) -> QRectF:
        width = self.area.width() / len(self.outputs)
        return QRectF(
            self.area.left() + column * width + 1, row.top() + 1, width - 2, row.height() - 2
        )

    def _columns(self, row: QRectF) -> tuple[QRectF, QRectF]:
        time = QRectF(self.area.right(), row.top(), self.metrics.height() * 5, row.height())
        return time, time.translated(time.width() + 1.5 * PAD, 0)

    def draw_key(self, painter: QPainter) -> None:
        top = QRectF(0, 4, 1, self.metrics.height())
        for column, name in enumerate(self.outputs):
            cell = self._cell(column, top)
            write(
                painter,
                cell,
                self.metrics.elidedText(name, Qt.TextElideMode.ElideRight, cell.width()),
                self.theme.text,
                CENTRE,
            )
        time, verdict = self._columns(top)
        write(painter, time, "Kernel", self.theme.muted, RIGHT)
        write(painter, verdict, "Output", self.theme.muted)

    def draw_band(self, painter: QPainter, band: Band, box: QRectF) -> None:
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
            text = "not finite" if error.non_finite else f"{error.largest:,}"
            longer = f"{text}  ({math.floor(error.exact_share * 100)}%)"
            write(
                painter,
                cell,
                longer if self.metrics.horizontalAdvance(longer) < cell.width() else text,
                ink_on(colour),
                CENTRE,
            )
        time, verdict = self._columns(box)
        if band.row.point.kernel:
            write(painter, time, duration(band.row.point.kernel.median_ms), theme.text, RIGHT)
        self.draw_outcome(painter, band.row, verdict)

    def tip_at(self, point: QPointF) -> str:
        if not ((band := self.band_at(point)) and band.row):
            return ""
        rows = [
            (name, f"{error.largest:,}", f"{error.mean:,.2f}", percent(error.exact_share, 1))
            for name, error in self.errors_of(band.row).items()
        ]
        return tip_table(band.label, [("ULPs", "largest", "mean", "exact"), *rows])
