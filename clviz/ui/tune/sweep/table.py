"""Every point of a sweep in a table that sorts by value."""

import math
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QTableView

from clviz.model.timing import Metric
from clviz.model.units import count, duration
from clviz.sweeps.axes import Value
from clviz.sweeps.result import Samples, Sweep
from clviz.sweeps.series import best_points, matching
from clviz.ui.charts.legend import verdict_label
from clviz.ui.charts.painting import LEFT, RIGHT
from clviz.ui.theme import current
from clviz.ui.tune.sweep.chart import axis_heading, remark_of
from clviz.ui.widgets import having, tip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
COLUMNS = ("Verdict", "Wall", "Kernel", "Spread", "Repeats", "Remark")
_ROOT = QModelIndex()


class SortedCell(NamedTuple):
    """A cell's text, and what it sorts by."""

    value: Value | None  # None stays at the end, whichever way the table sorts
    text: str


NO_VALUE = SortedCell(None, "–")


def point_text(sweep: Sweep, index: int, metric: Metric) -> str:
    """A row in one line, for under a plot."""
    point = sweep.judged(index)
    if (samples := point.samples(metric)) is None:
        return f"{sweep.describe(point)}: {point.status}. {remark_of(point)}"
    repeats = count(len(samples.values_ms), "repeat")
    spread = f"{duration(samples.low_ms)} to {duration(samples.high_ms)}, {repeats}"
    text = f"{sweep.describe(point)}: {duration(samples.median_ms)} ({spread}), {point.verdict}."
    return f"{text} {remark_of(point)}" if point.faulty else text


def _spread(samples: Samples) -> SortedCell:
    if len(samples.values_ms) <= 1:
        return NO_VALUE
    half_ms = (samples.high_ms - samples.low_ms) / 2
    share = half_ms / samples.median_ms if samples.median_ms else 0.0
    return SortedCell(share, f"±{share:.1%}")


class PointsModel(QAbstractTableModel):
    """A column for each axis, and then `COLUMNS`. Cells are worked out as they are shown."""

    def __init__(self) -> None:
        super().__init__()
        self.sweep = Sweep()
        self.order: list[int] = []  # the index of the point in each row
        self.headings: tuple[str, ...] = ()
        self._axes: tuple[str, ...] = ()
        self._metric: Metric = "wall"
        self._best: set[int] = set()
        self._sort_column = -1
        self._falling = False

    def show(self, sweep: Sweep, metric: Metric, where: dict[str, Value]) -> None:
        self.beginResetModel()
        self.sweep = sweep
        self._metric = metric
        self._axes = sweep.axes or ("kernel",)
        self.headings = (*map(axis_heading, self._axes), *COLUMNS)
        self._best = {best.index for best in best_points(sweep, metric)}
        self.order = matching(sweep, where)
        self._arrange()
        self.endResetModel()

    def _column_name(self, column: int) -> str | None:
        """One of `COLUMNS`, or None for an axis."""
        return COLUMNS[column - len(self._axes)] if column >= len(self._axes) else None

    def _cell(self, index: int, column: int) -> SortedCell:
        point = self.sweep.judged(index)
        name = self._column_name(column)
        if name is None:
            axis = self._axes[column]
            return SortedCell(self.sweep.value(point, axis), self.sweep.text(point, axis))
        samples = point.samples(self._metric)
        if name == "Verdict":
            text = verdict_label(point.verdict) if samples else point.status
            if index in self._best:
                text += " · best"
            return SortedCell(point.outcome, text)
        if name == "Remark":
            remark = "" if point.verdict == "ok" and point.sound else remark_of(point)
            return SortedCell(remark, remark)
        if samples is None:
            return NO_VALUE
        if name == "Repeats":
            return SortedCell(len(samples.values_ms), f"{len(samples.values_ms):,}")
        if name == "Spread":
            return _spread(samples)
        ms = point.ms("wall" if name == "Wall" else "kernel")
        return SortedCell(None if math.isnan(ms) else ms, duration(ms))

    def _arrange(self) -> None:
        if not 0 <= self._sort_column < len(self.headings):
            return
        keys = {}
        missing = []
        for index in self.order:
            value = self._cell(index, self._sort_column).value
            if value is None:
                missing.append(index)
            else:
                keys[index] = (isinstance(value, str), value)  # numbers and words never meet
        self.order = sorted(keys, key=keys.__getitem__, reverse=self._falling) + missing

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        self._sort_column = column
        self._falling = order == Qt.SortOrder.DescendingOrder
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
        if role == Role.ToolTipRole and self._column_name(section) == "Spread":
            return "Half the distance between the quartiles"
        return self.headings[section] if role == Role.DisplayRole else None

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        if self.order and isinstance(self._cell(self.order[0], column).value, str):
            return LEFT
        return RIGHT

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        number = self.order[index.row()]
        if role == Role.DisplayRole:
            return self._cell(number, index.column()).text
        if role == Role.TextAlignmentRole:
            return self._alignment(index.column())
        if role == Role.ToolTipRole:
            return tip(remark_of(self.sweep.judged(number)))
        if role == Role.ForegroundRole and self._column_name(index.column()) == "Verdict":
            return QColor(current().verdicts[self.sweep.judged(number).verdict])
        return None


class SweepTable(QTableView):
    """Keeps its place, its order and its selection as a live sweep grows."""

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
        # Fitting the columns is slow, so it is done only when their contents may have changed.
        state = (sweep.key, sweep.running, min(len(sweep.points), 30), self.font().pointSizeF())
        if state != self._fitted:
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
