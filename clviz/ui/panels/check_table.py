"""The table of probe against device."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractScrollArea,
    QFrame,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
)

from clviz.model.check import PROBES, Report
from clviz.ui.panels.check_text import NOTE_SYMBOL, purpose
from clviz.ui.theme import VERDICT_SYMBOLS, Theme
from clviz.ui.widgets import tip

_WORDS = {
    "clean": f"{VERDICT_SYMBOLS['ok']} none",
    "note": f"{NOTE_SYMBOL} note",
    "fault": f"{VERDICT_SYMBOLS['corrupt']} fault",
    "untested": f"{VERDICT_SYMBOLS['unchecked']} not tested",
    "needless": "n/a",
}


class ProbeTable(QTableWidget):
    chosen = Signal(object)  # a Cell

    def __init__(self) -> None:
        super().__init__(len(PROBES), 0)
        self._report: Report | None = None
        self.setAccessibleName("Faults found by each probe on each device")
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setWordWrap(False)
        self.setSizeAdjustPolicy(QAbstractScrollArea.SizeAdjustPolicy.AdjustToContents)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(8)
        header = self.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        self.itemSelectionChanged.connect(self._announce)

    def show_report(self, report: Report, theme: Theme) -> None:
        self._report = report
        self.clearContents()
        self.setColumnCount(1 + len(report.columns))
        # The kind alone keeps the table narrow. A cell's details name its device.
        kinds = [column.split()[0] for column in report.columns]
        self.setHorizontalHeaderItem(0, QTableWidgetItem("Probe"))
        for index, (kind, column) in enumerate(zip(kinds, report.columns, strict=True), 1):
            heading = QTableWidgetItem(kind if kinds.count(kind) == 1 else f"{kind} {kinds[:index].count(kind)}")
            heading.setToolTip(tip(column))
            self.setHorizontalHeaderItem(index, heading)
        colours = {"clean": theme.verdicts["ok"], "fault": theme.verdicts["corrupt"], "note": theme.text}
        colours |= {"untested": theme.verdicts["unsafe"], "needless": theme.muted}
        for row, (probe, title) in enumerate(PROBES.items()):
            self.setRowHeight(row, self.fontMetrics().height() + 4)
            for index, cell in enumerate((None, *(report.cell(probe, column) for column in report.columns))):
                item = QTableWidgetItem(_WORDS[cell.state] if cell else "" if index else title)
                item.setToolTip(tip(cell.detail if cell else purpose(probe)))
                item.setForeground(QColor(colours[cell.state] if cell else theme.text))
                if cell is None:
                    item.setFlags(Qt.ItemFlag.ItemIsEnabled)
                self.setItem(row, index, item)
        rows_px = sum(self.rowHeight(row) for row in range(self.rowCount()))
        self.setMaximumHeight(rows_px + self.horizontalHeader().sizeHint().height() + 4)

    @property
    def wanted_width_px(self) -> int:
        header = self.horizontalHeader()
        columns = range(self.columnCount())
        return sum(max(self.sizeHintForColumn(index), header.sectionSizeHint(index)) for index in columns) + 12

    def _announce(self) -> None:
        for item in self.selectedItems():
            if self._report and (
                cell := self._report.cell(list(PROBES)[item.row()], self._report.columns[item.column() - 1])
            ):
                self.chosen.emit(cell)
