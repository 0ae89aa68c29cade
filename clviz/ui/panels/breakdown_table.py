"""The breakdown as a table."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QKeySequence, QPixmap
from PySide6.QtWidgets import QAbstractItemView, QApplication, QHeaderView, QTableWidget, QTableWidgetItem

from clviz.model.run import Run
from clviz.model.units import duration, percent
from clviz.ui.panels.breakdown_text import Row, as_tab_separated, table_rows
from clviz.ui.plots.timeline_canvas import LEFT, RIGHT
from clviz.ui.theme import Theme, current


class BreakdownTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self._run: Run | None = None
        self._theme = current()
        self.setAccessibleName("Time by phase, as a table")
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setStyleSheet("QTableView { border: none; border-radius: 0; } QTableView::item { padding: 0 4px; }")
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.show_run(self._run)

    def show_run(self, run: Run | None) -> None:
        self._run = run
        rows = table_rows(run) if run else []
        heads = ["Part", "Estimate" if run and run.timing.estimated else "Time", "Share"]
        heads += ["25%", "Median", "75%"] if run and len(run.timings) > 1 else []
        self.setRowCount(len(rows))
        self.setColumnCount(len(heads))
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 3)
        for column, head in enumerate(heads):
            item = QTableWidgetItem(head)
            item.setTextAlignment(RIGHT if column else LEFT)
            if column > 2:
                item.setToolTip(
                    "Quartiles over the repeats, part by part. Time is from the median repeat, so it adds up."
                )
            self.setHorizontalHeaderItem(column, item)
            self.setColumnWidth(
                column, self.fontMetrics().horizontalAdvance("Share" if column == 2 else "8.88 ms") + 20
            )
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for index, row in enumerate(rows):
            self._fill(index, row, len(heads))

    def copy(self) -> None:
        if self._run:
            QApplication.clipboard().setText(as_tab_separated(self._run))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        else:
            super().keyPressEvent(event)

    def _fill(self, index: int, row: Row, columns: int) -> None:
        spread = (row.spread.low, row.spread.median, row.spread.high) if row.spread else ()
        cells = [row.name, duration(row.ms), "" if row.share is None else percent(row.share, 1), *map(duration, spread)]
        for column in range(columns):
            item = QTableWidgetItem(cells[column] if column < len(cells) else "")
            item.setTextAlignment(RIGHT if column else LEFT)
            item.setToolTip(row.meaning)
            if row.level == "total":
                font = item.font()
                font.setBold(column < 2)
                item.setFont(font)
                item.setBackground(QColor(self._theme.grid))
            elif column == 0:
                swatch = QPixmap(10, 10)
                swatch.fill(QColor(self._theme.phases.get(row.name, Qt.GlobalColor.transparent)))
                item.setIcon(QIcon(swatch))
            self.setItem(index, column, item)
