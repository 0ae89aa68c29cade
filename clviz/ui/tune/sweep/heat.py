"""A heat map of one setting against another, usually work-group size against item count."""

import itertools
import math
from typing import Any

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QWidget

from clviz.analysis.noise import LEAST_MS
from clviz.model.units import duration
from clviz.sweeps.axes import axis_label, setting_text
from clviz.sweeps.result import METRIC_NAMES, Metric, Point, Sweep
from clviz.sweeps.series import main_axis, matching
from clviz.ui.charts.base import plot_font
from clviz.ui.charts.legend import Entry, line_height
from clviz.ui.charts.painting import PixelFrame, colour_table, draw_pixels, marker_radius
from clviz.ui.time.canvas import ink_on
from clviz.ui.tune.sweep.chart import SweepPlot
from clviz.ui.tune.sweep.scales import AxisPlacement, axis_title, compact

ONE_AXIS = (
    "A heat map needs two settings that vary, such as the item count and the work-group size."
)
LEAST_SPAN = 1.5  # so that noise does not take up the whole range of colours


def rows_axis(sweep: Sweep, along: str) -> str | None:
    others = [axis for axis in sweep.axes if axis != along]
    return max(
        others, key=lambda axis: (axis == "work_group", len(sweep.values(axis))), default=None
    )


def key_ticks(span: float, most: float) -> list[float]:
    """Both ends, and as many round ratios as fit between them on a log scale with room for `most` labels."""
    apart = span ** (1 / max(most, 1))
    rounds = [
        factor * 10.0**power for factor in (1, 2, 5, 3, 1.5, 1.2, 7, 4, 2.5) for power in range(12)
    ]
    ticks = [1.0, span]
    for value in rounds:  # the roundest first
        if 1 < value < span and all(max(value / tick, tick / value) >= apart for tick in ticks):
            ticks.append(value)
    return sorted(ticks)


class SweepHeatMap(SweepPlot):
    """Colour is the time over the best of its column: the size of the problem would swamp anything else.

    Any third axis is held at its first value, unless `where` gives another.
    """

    def __init__(
        self,
        sweep: Sweep | None = None,
        parent: QWidget | None = None,
        *,
        rows: str | None = None,
        **options: Any,
    ) -> None:
        self.rows = rows
        self.cells: dict[tuple[int, int], int] = {}  # column and row: the point's index
        self.ratios: dict[int, float] = {}  # for each sound point
        self._span = LEAST_SPAN
        super().__init__(sweep, parent, **options)

    def arrange(self, sweep: Sweep, metric: Metric) -> str | None:
        along = self.along or main_axis(sweep)
        rows = self.rows or rows_axis(sweep, along)
        if rows is None:
            return ONE_AXIS
        held = {
            a: self.where.get(a, sweep.values(a)[0]) for a in sweep.axes if a not in (along, rows)
        }
        places = {
            i: tuple(sweep.value(sweep.points[i], axis) for axis in (along, rows))
            for i in matching(sweep, held)
        }
        if not places:
            return "No point has these settings. Choose others under Only."
        # A value that only other devices or settings have would leave the axis running past the last cell.
        reached = [set(values) for values in zip(*places.values(), strict=True)]
        across, up = (
            AxisPlacement(tuple(value for value in sweep.values(axis) if value in own), "slots")
            for axis, own in zip((along, rows), reached, strict=True)
        )
        column, row = ({value: at for at, value in enumerate(side.values)} for side in (across, up))
        self.cells = {(column[x], row[y]): index for index, (x, y) in places.items()}
        times = {
            at: max(sweep.points[i].ms(metric), LEAST_MS)
            for at, i in self.cells.items()
            if sweep.points[i].sound
        }
        least: dict[int, float] = {}
        for (x, _), ms in times.items():
            least[x] = min(least.get(x, ms), ms)
        self.ratios = {self.cells[at]: ms / least[at[0]] for at, ms in times.items()}
        self._span = max([LEAST_SPAN, *self.ratios.values()])
        setting = "".join(f", {setting_text(axis, value)}" for axis, value in held.items())
        self.heading = f"{METRIC_NAMES[metric].capitalize()} by {axis_label(rows)} and {axis_label(along)}{setting}"
        shown = [sweep.points[index] for index in self.cells.values()]
        self.notes = [Entry("□ best of its column"), *self.fault_entries(shown)]
        self.notes += [Entry("not measured", "patch", self.theme.raised)] * any(
            point.wall is None for point in shown
        )
        for side, axis, placement, item in (
            ("bottom", along, across, self._bottom),
            ("left", rows, up, self._left),
        ):
            self.set_axis(side, *axis_title(axis, sweep.units))
            item.supply = placement.ticks
        self.right_px = self.theme.font_pt * 5.6 + line_height(self.theme) + 18
        self.plotItem.vb.setRange(xRange=across.extent, yRange=up.extent, padding=0)
        return None

    @staticmethod
    def _box(frame: PixelFrame, cell: tuple[int, int]) -> QRectF:
        x, y = cell
        return QRectF(frame.point(x - 0.5, y + 0.5), frame.point(x + 0.5, y - 0.5))

    def draw(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        theme = self.theme
        metric = self.chosen_metric or sweep.metric
        colours = colour_table(theme.ramp)[::-1].tolist()  # the best is the brightest
        painter.setFont(plot_font(theme))
        size = self._box(frame, (0, 0)).size()
        roomy = size.width() > painter.fontMetrics().horizontalAdvance("0.00 ms") + 8
        roomy = roomy and size.height() >= line_height(theme) - 3
        gap = 0.5 if min(size.width(), size.height()) > 8 else -0.25
        first = self._box(frame, (0, 0)).adjusted(gap, gap, -gap, -gap)
        (width, height) = (size.width(), size.height())
        boxes = {
            index: first.translated(x * width, -y * height) for (x, y), index in self.cells.items()
        }
        grounds = dict.fromkeys(boxes, QColor(theme.raised))
        for index, ratio in self.ratios.items():
            grounds[index] = QColor(colours[round(255 * math.log(ratio) / math.log(self._span))])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for index, box in boxes.items():
            painter.fillRect(box, grounds[index])
        for index, box in boxes.items():
            point = sweep.points[index]
            best = self.ratios.get(index) == 1
            if roomy or best or not point.sound:
                painter.setPen(
                    QPen(QColor(ink_on(grounds[index].name())), theme.line_width if roomy else 1)
                )
                painter.setBrush(Qt.BrushStyle.NoBrush)
                if best:
                    inset = max(1.0, gap * 3)
                    painter.drawRect(box.adjusted(inset, inset, -inset, -inset))
                self._label_cell(painter, box, point, metric, roomy)
        if self.selected in boxes:
            painter.setPen(QPen(QColor(theme.accent), theme.line_width * 2.5))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(boxes[self.selected])
        self._draw_key(painter, frame.rect)

    def _label_cell(
        self, painter: QPainter, box: QRectF, point: Point, metric: Metric, roomy: bool
    ) -> None:
        radius = marker_radius(self.theme)
        if point.wall is None:
            painter.setPen(QColor(self.theme.muted))
            fits = painter.fontMetrics().horizontalAdvance(point.status) < box.width() - 4
            painter.drawText(
                box, Qt.AlignmentFlag.AlignCenter, point.status if roomy and fits else "–"
            )
            return
        text = duration(point.ms(metric)) if roomy else ""
        width = painter.fontMetrics().horizontalAdvance(text)
        if point.faulty:
            text, width = (text, width) if width + radius * 5 < box.width() else ("", 0)
            painter.drawText(box.translated(radius * 2, 0), Qt.AlignmentFlag.AlignCenter, text)
            scale = min(1.0, min(box.width(), box.height()) / (radius * 3.5))
            self.draw_fault(painter, point, box.center() - QPointF(width / 2, 0), scale)
        elif text:
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

    def _draw_key(self, painter: QPainter, plot: QRectF) -> None:
        theme = self.theme
        line = line_height(self.theme)
        bar = QRectF(plot.right() + 10, plot.top(), theme.font_pt * 1.3, plot.height())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        draw_pixels(painter, bar, colour_table(theme.ramp)[:, None])
        painter.setPen(QColor(theme.muted))
        for value in key_ticks(self._span, bar.height() / line / 1.15):
            y = bar.bottom() - bar.height() * math.log(value) / math.log(self._span)
            painter.drawLine(QLineF(bar.right(), y, bar.right() + 3, y))
            text = f"{compact(round(value, 1 if value < 10 else None))}×"
            painter.drawText(
                QRectF(bar.right() + 6, y - line / 2, 200, line),
                Qt.AlignmentFlag.AlignVCenter,
                text,
            )
        painter.translate(plot.right() + self.right_px - line - 2, bar.center().y())
        painter.rotate(-90)
        painter.drawText(
            QRectF(-bar.height(), 0, bar.height() * 2, line),
            Qt.AlignmentFlag.AlignCenter,
            "time ÷ best",
        )

    def rows_of_points(self) -> list[list[int]]:
        from_the_top = sorted(self.cells, key=lambda cell: (-cell[1], cell[0]))
        return [
            [self.cells[cell] for cell in row]
            for _, row in itertools.groupby(from_the_top, lambda cell: cell[1])
        ]

    def position_of(self, index: int) -> QPointF | None:
        return next(
            (
                self._box(self.frame(), cell).center()
                for cell, i in self.cells.items()
                if i == index
            ),
            None,
        )

    def index_at(self, position: QPointF) -> int | None:
        x, y = self.frame().value_at(position)
        return self.cells.get((round(x), round(y)))
