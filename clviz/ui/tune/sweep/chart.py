"""What the plots of a sweep share: a heading and legend inside the plot, marks for faults, pointer and keys."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetricsF, QKeyEvent, QMouseEvent, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from clviz.sweeps.axes import Value
from clviz.sweeps.result import Metric, Point, Sweep
from clviz.ui.charts.base import Layer, ThemedPlot, plot_font
from clviz.ui.charts.legend import Entry, draw_entries, line_height, wrap
from clviz.ui.charts.painting import PixelFrame, marker_radius
from clviz.ui.theme import VERDICT_SYMBOLS, Theme
from clviz.ui.tune.sweep.scales import SuppliedAxis

NO_SWEEP = "There is no sweep yet."
MOST_HEADING_LINES = 3
LEGEND_SHARE = 0.2  # of the height
_MOVES: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
}


class SweepPlot(ThemedPlot):
    """`metric` defaults to what the sweep timed, `along` to its main axis. `where` holds some axes at one value."""

    picked = Signal(int)  # the index of a point
    pointed = Signal(int)  # the same under the pointer or reached by the arrow keys, or -1

    def __init__(
        self,
        sweep: Sweep | None = None,
        parent: QWidget | None = None,
        *,
        metric: Metric | None = None,
        along: str | None = None,
        where: Mapping[str, Value] | None = None,
    ) -> None:
        self._bottom = SuppliedAxis("bottom")
        self._left = SuppliedAxis("left")
        super().__init__(parent, axisItems={"bottom": self._bottom, "left": self._left})
        self.sweep = sweep
        self.chosen_metric = metric
        self.along = along
        self.where = dict(where or {})
        self.heading = ""  # the finding, in a sentence
        self.legend: list[Entry] = []  # cut short where it would crowd the plot out
        self.notes: list[Entry] = []  # never cut
        self.selected: int | None = None
        self.top_px = 0.0
        self.right_px = 22.0  # beside the plotting area, for a subclass to draw in
        self._lines: list[list[Entry]] = []
        self._pressed = QPointF()
        self._layer = Layer(self, self.paint_sweep)
        self.plotItem.vb.setMouseEnabled(False, False)
        self.plotItem.vb.sigResized.connect(self._make_room)
        self.present()

    def set_sweep(self, sweep: Sweep | None) -> None:
        self.sweep = sweep
        self.present()

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self.present()

    def select(self, index: int | None) -> None:
        self.selected = index
        self._layer.update()

    def present(self) -> None:
        """Call this after changing an option."""
        self.heading = ""
        self.legend = []
        self.notes = []
        sweep = self.sweep
        if sweep is None:
            self.set_empty_text(NO_SWEEP)
        elif not any(point.wall for point in sweep.points):
            first = f" The first says: {sweep.points[0].reason}" if sweep.points else ""
            self.set_empty_text(
                "Measuring the first point…" if sweep.running else f"No point was measured.{first}"
            )
        else:
            self.set_empty_text(self.arrange(sweep, self.chosen_metric or sweep.metric))
        self._bottom.refresh()
        self._left.refresh()
        self._make_room()

    def arrange(self, sweep: Sweep, metric: Metric) -> str | None:
        """Work out what to draw, or say why there is nothing."""
        raise NotImplementedError

    def draw(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        raise NotImplementedError

    def index_at(self, position: QPointF) -> int | None:
        raise NotImplementedError

    def rows_of_points(self) -> list[list[int]]:
        """The indices that are drawn, as the arrow keys walk them."""
        raise NotImplementedError

    def position_of(self, index: int) -> QPointF | None:
        """Where a point is drawn, in the widget's pixels."""
        raise NotImplementedError

    def frame(self) -> PixelFrame:
        box = self.plotItem.vb
        x, y = box.viewRange()
        return PixelFrame(box.mapRectToItem(self.plotItem, box.rect()), (x[0], x[1]), (y[0], y[1]))

    def _make_room(self, *_: Any) -> None:
        width = self.width() - 24
        metrics = QFontMetricsF(plot_font(self.theme, bold=True))
        lines = [""]
        for word in self.heading.split():
            if (
                metrics.horizontalAdvance(f"{lines[-1]} {word}") > width
                and len(lines) < MOST_HEADING_LINES
            ):
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".lstrip()
        self._lines = [[Entry(line, "bold", self.theme.text)] for line in lines if line]
        most = max(2, int(self.height() * LEGEND_SHARE / line_height(self.theme)))
        for kept in range(len(self.legend), -1, -1):
            rest = [Entry(f"and {len(self.legend) - kept:,} more")] * (kept < len(self.legend))
            if (
                len(legend := wrap(self.theme, self.legend[:kept] + rest + self.notes, width))
                <= most
            ):
                break
        self._lines += legend
        margins = (
            4,
            round(len(self._lines) * line_height(self.theme) + 12 + self.top_px),
            round(self.right_px),
            5,
        )
        if margins != self.plotItem.layout.getContentsMargins():
            self.plotItem.layout.setContentsMargins(*margins)
        self._layer.update()

    def paint_sweep(self, painter: QPainter) -> None:
        frame = self.frame()
        height = line_height(self.theme)
        if (
            self.sweep is None
            or self.empty_text
            or min(frame.rect.width(), frame.rect.height()) < 8
        ):
            return
        painter.save()
        self.draw(painter, self.sweep, frame)
        painter.restore()
        for row, entries in enumerate(self._lines):
            draw_entries(
                painter,
                self.theme,
                QRectF(12, 4 + row * height, self.width() - 24, height),
                entries,
            )

    def fault_entries(self, points: list[Point]) -> list[Entry]:
        present = {point.verdict for point in points if point.wall}
        return [
            Entry(f"{VERDICT_SYMBOLS[verdict]} {verdict}", "bold", self.theme.verdicts[verdict])
            for verdict in ("unsafe", "corrupt")
            if verdict in present
        ]

    def draw_fault(self, painter: QPainter, point: Point, at: QPointF, scale: float = 1.0) -> None:
        """The verdict's own symbol, edged so that it shows on any ground."""
        radius = marker_radius(self.theme) * scale
        colour = QColor(self.theme.verdicts[point.verdict])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if point.verdict == "unsafe":
            painter.setPen(QPen(QColor(self.theme.surface), 1.2))
            painter.setBrush(colour)
            corners = ((0, -1.5), (1.4, 1.1), (-1.4, 1.1))
            painter.drawPolygon(QPolygonF([at + QPointF(x, y) * radius for x, y in corners]))
            return
        arms = [
            QLineF(at - QPointF(radius, side * radius), at + QPointF(radius, side * radius))
            for side in (1, -1)
        ]
        for ink, width in ((QColor(self.theme.surface), 4.5), (colour, 2.2)):
            painter.setPen(QPen(ink, width * scale, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
            painter.drawLines(arms)

    def _under(self, event: QMouseEvent) -> int | None:
        return None if self.empty_text else self.index_at(event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        rows = [] if self.empty_text else self.rows_of_points()
        at = next(
            (
                (number, row.index(self.selected))
                for number, row in enumerate(rows)
                if self.selected in row
            ),
            None,
        )
        if rows and (move := _MOVES.get(event.key())):
            number, place = (at[0] + move[0], at[1] + move[1]) if at else (0, 0)
            row = rows[min(max(number, 0), len(rows) - 1)]
            self.select(row[min(max(place, 0), len(row) - 1)])
            self.pointed.emit(self.selected)
        elif at and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.picked.emit(self.selected)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = event.position()
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        still = (event.position() - self._pressed).manhattanLength() < 5
        if (
            still
            and event.button() == Qt.MouseButton.LeftButton
            and (index := self._under(event)) is not None
        ):
            self.select(index)
            self.picked.emit(index)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        index = self._under(event)
        self.viewport().setCursor(
            Qt.CursorShape.ArrowCursor if index is None else Qt.CursorShape.PointingHandCursor
        )
        self.pointed.emit(-1 if index is None else index)
