"""Every point of a sweep in a table that sorts by value."""

import math
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QTableView

from clviz.model.timing import Metric
from clviz.model.units import count, duration
from clviz.sweeps.axes import Value, axis_label
from clviz.sweeps.result import Sweep
from clviz.sweeps.series import best_points, matching
from clviz.ui.theme import VERDICT_SYMBOLS, current
from clviz.ui.widgets import having, tip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
COLUMNS = ("Verdict", "Wall", "Kernel", "Spread", "Repeats", "Remark")
_ROOT = QModelIndex()
_RIGHT, _LEFT = (
    side | Qt.AlignmentFlag.AlignVCenter
    for side in (Qt.AlignmentFlag.AlignRight, Qt.AlignmentFlag.AlignLeft)
)


def point_text(sweep: Sweep, index: int, metric: Metric) -> str:
    """A row in one line, for under a plot."""
    point = sweep.points[index]
    if (samples := point.samples(metric)) is None:
        return f"{sweep.describe(point)}: {point.status}. {' '.join(point.reason.split())}"
    spread = f"{duration(samples.low_ms)} to {duration(samples.high_ms)}, {count(len(samples.values_ms), 'repeat')}"
    fault = f" {point.remark}" if point.faulty else ""
    return f"{sweep.describe(point)}: {duration(samples.median_ms)} ({spread}), {point.verdict}.{fault}"


class PointsModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.sweep = Sweep()
        self.order = list[int]()  # the index of the point in each row
        self.headings: tuple[str, ...] = ()
        self._axes: tuple[str, ...] = ()
        self._metric: Metric = "wall"
        self._best: set[int] = set()
        self._sorting = -1, False

    def show(self, sweep: Sweep, metric: Metric, where: dict[str, Value]) -> None:
        self.beginResetModel()
        self.sweep = sweep
        self._metric = metric
        self._axes = sweep.axes or ("kernel",)
        self.headings = (
            *(axis_label(a) if "." in a else axis_label(a).capitalize() for a in self._axes),
            *COLUMNS,
        )
        self._best = {best.index for best in best_points(sweep, metric)}
        self.order = matching(sweep, where)
        self._arrange()
        self.endResetModel()

    def _cell(self, index: int, column: int) -> tuple[Value, str]:
        """What it sorts by, and its text."""
        point = self.sweep.points[index]
        if column < len(self._axes):
            return self.sweep.value(point, self._axes[column]), self.sweep.text(
                point, self._axes[column]
            )
        name = COLUMNS[column - len(self._axes)]
        samples = point.samples(self._metric)
        if name == "Verdict":
            text = f"{VERDICT_SYMBOLS[point.verdict]} {point.verdict}" if samples else point.status
            return point.outcome, text + " · best" * (index in self._best)
        if name == "Remark":
            return (
                ("", "")
                if point.verdict == "ok" and point.sound
                else (point.remark, " ".join(point.remark.split()))
            )
        if samples is None:
            return math.nan, "–"
        if name == "Repeats":
            return len(samples.values_ms), f"{len(samples.values_ms):,}"
        if name == "Spread":
            share = (
                (samples.high_ms - samples.low_ms) / 2 / samples.median_ms
                if samples.median_ms
                else 0.0
            )
            return (share, f"±{share:.1%}") if len(samples.values_ms) > 1 else (math.nan, "–")
        ms = point.ms("wall" if name == "Wall" else "kernel")
        return ms, duration(ms)

    def _arrange(self) -> None:
        """Points with no value stay at the end, whichever way it sorts."""
        column, falling = self._sorting
        if 0 <= column < len(self.headings):
            keys = {index: self._cell(index, column)[0] for index in self.order}
            present = [index for index in self.order if keys[index] == keys[index]]
            present.sort(
                key=lambda index: (isinstance(keys[index], str), keys[index]), reverse=falling
            )
            self.order = present + [index for index in self.order if keys[index] != keys[index]]

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        self._sorting = column, order == Qt.SortOrder.DescendingOrder
        self._arrange()
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.headings)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.headings):
            return None
        if role == Role.TextAlignmentRole:
            return self._alignment(section)
        if role == Role.ToolTipRole and section == len(self._axes) + COLUMNS.index("Spread"):
            return "Half the distance between the quartiles"
        return self.headings[section] if role == Role.DisplayRole else None

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        return (
            _LEFT
            if self.order and isinstance(self._cell(self.order[0], column)[0], str)
            else _RIGHT
        )

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        number = self.order[index.row()]
        if role == Role.DisplayRole:
            return self._cell(number, index.column())[1]
        if role == Role.TextAlignmentRole:
            return self._alignment(index.column())
        if role == Role.ToolTipRole:
            return tip(self.sweep.points[number].remark)
        if role == Role.ForegroundRole and index.column() == len(self._axes) + COLUMNS.index(
            "Verdict"
        ):
            return QColor(current().verdicts[self.sweep.points[number].verdict])
        return None


class SweepTable(QTableView):
    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        having(self, alternatingRowColors=True, tabKeyNavigation=False)
        self.points = PointsModel()
        self._selected: int | None = None
        self._fitted: object = None
        self.setModel(self.points)
        self.setAccessibleName("Points of the sweep")
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setStyleSheet("QTableView::item { padding: 0 4px; }")
        self.verticalHeader().hide()
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setResizeContentsPrecision(30)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        self.clicked.connect(self._pick)
        self.points.modelReset.connect(lambda: self.select(self._selected))

    def show_sweep(self, sweep: Sweep, metric: Metric, where: dict[str, Value]) -> None:
        scrolled = self.verticalScrollBar().value()
        self.points.show(sweep, metric, where)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        if (
            state := (
                sweep.key,
                sweep.running,
                min(len(sweep.points), 30),
                self.font().pointSizeF(),
            )
        ) != self._fitted:
            self._fitted = state
            for column in range(len(self.points.headings) - 1):
                self.resizeColumnToContents(column)
                self.setColumnWidth(column, min(self.columnWidth(column), 260))
        self.verticalScrollBar().setValue(scrolled)

    def select(self, index: int | None) -> None:
        self._selected = index
        self.setAutoScroll(False)  # a live update must not move what the user is reading
        if index is not None and index in self.points.order:
            self.selectRow(self.points.order.index(index))
        self.setAutoScroll(True)

    def _pick(self, index: QModelIndex) -> None:
        self.picked.emit(self.points.order[index.row()])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentIndex().isValid():
            self._pick(self.currentIndex())
        else:
            super().keyPressEvent(event)
