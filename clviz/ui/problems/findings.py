"""Everything that was found in a run, and what it was checked against."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QFontDatabase, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QPlainTextEdit,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from clviz.model.finding import Finding, sample_place
from clviz.model.run import Run
from clviz.ui.theme import VERDICT_SYMBOLS, Theme, current
from clviz.ui.widgets import having, label, tip


class FindingsPanel(QWidget):
    finding_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._run: Run | None = None
        self.findings: list[Finding] = []  # in the table's order
        self.summary = label(wrap=True, muted=True, selectable=True)
        self.table = having(
            QTableWidget(0, 4), showGrid=False, alternatingRowColors=True, tabKeyNavigation=False
        )
        self.table.setHorizontalHeaderLabels(["Kind", "What was found", "Where", "What to do"])
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.table.verticalHeader().hide()
        self.table.setAccessibleName("Findings")
        header = self.table.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        for column in range(4):
            mode = (
                QHeaderView.ResizeMode.Stretch
                if column % 2
                else QHeaderView.ResizeMode.ResizeToContents
            )
            header.setSectionResizeMode(column, mode)
        header.sectionResized.connect(self.table.resizeRowsToContents)
        self.log = having(
            QPlainTextEdit(readOnly=True),
            maximumHeight=90,
            toolTip="What the kernel and the driver printed",
        )
        self.log.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        layout = QVBoxLayout(self)
        for widget in (self.summary, self.table, self.log):
            layout.addWidget(widget)
        self.table.cellActivated.connect(lambda row: self.finding_chosen.emit(self.findings[row]))
        self.show_run(None)

    def set_theme(self, theme: Theme) -> None:
        self.show_run(self._run)

    def show_run(self, run: Run | None) -> None:
        self._run = run = None if run is None or run.running else run
        # A host that looks too soon explains all the damage, so it goes first.
        findings = self.findings = sorted(
            run.findings if run else (), key=lambda f: f.kind != "read-before-complete"
        )
        theme = current()
        fixes = set()
        notes = (
            (run.partial, run.checked, *run.plan.notes)
            if run
            else ("Findings appear here when a run ends.",)
        )
        hint = (
            "Enter or a double click goes to a finding."
            if findings
            else "Nothing was found."
            if run
            else ""
        )
        self.summary.setText(" ".join(filter(None, (*notes, hint))))
        self.log.setPlainText(run.log if run else "")
        self.log.setVisible(bool(run and run.log.strip()))
        self.summary.setAlignment(
            Qt.AlignmentFlag.AlignLeft if findings else Qt.AlignmentFlag.AlignCenter
        )
        self.table.setVisible(bool(findings))
        self.table.setRowCount(len(findings))
        for row, finding in enumerate(findings):
            kind = f"{VERDICT_SYMBOLS.get(finding.severity, '·')} {finding.kind}"
            cells = (
                kind,
                finding.message,
                ", ".join(sample_place(finding)),
                "" if finding.fix in fixes else finding.fix,
            )
            fixes.add(finding.fix)
            for column, text in enumerate(cells):
                cell = QTableWidgetItem(text)
                cell.setToolTip(tip(finding.evidence))
                if column == 0:
                    cell.setForeground(QColor(theme.verdicts.get(finding.severity, theme.muted)))
                self.table.setItem(row, column, cell)
        self.table.setCurrentCell(0, 0)
        self.table.resizeRowsToContents()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.table.resizeRowsToContents()
