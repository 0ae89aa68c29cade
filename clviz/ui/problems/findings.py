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

from clviz.model.finding import VERDICT_SYMBOLS, Finding, sample_place
from clviz.model.run import Run
from clviz.ui.shell.wording import fix_of
from clviz.ui.theme import Theme, current
from clviz.ui.widgets import having, label, tip


def _summary(run: Run | None) -> str:
    if run is None:
        return "Findings appear here when a run ends."
    hint = "Enter or a double click goes to a finding." if run.findings else "Nothing was found."
    return " ".join(filter(None, (run.partial, run.checked, *run.plan.notes, hint)))


class FindingsPanel(QWidget):
    """The findings of a run that has ended, with each fix said once."""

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
        for column in (0, 2):
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.ResizeToContents)
        for column in (1, 3):
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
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
        if run and run.running:
            run = None
        self._run = run
        self.findings = list(run.findings) if run else []
        # A host that looks too soon explains all the damage, so it goes first.
        self.findings.sort(key=lambda finding: finding.kind != "read-before-complete")
        self.summary.setText(_summary(run))
        self.log.setPlainText(run.log if run else "")
        self.log.setVisible(bool(run and run.log.strip()))
        flag = Qt.AlignmentFlag
        self.summary.setAlignment(flag.AlignLeft if self.findings else flag.AlignCenter)
        self.table.setVisible(bool(self.findings))
        self._fill_table()

    def _fill_table(self) -> None:
        theme = current()
        fixes_said = set()
        self.table.setRowCount(len(self.findings))
        for row, finding in enumerate(self.findings):
            kind = f"{VERDICT_SYMBOLS.get(finding.severity, '·')} {finding.kind}"
            place = ", ".join(sample_place(finding))
            fix = "" if finding.fix in fixes_said else fix_of(finding)
            fixes_said.add(finding.fix)
            for column, text in enumerate((kind, finding.message, place, fix)):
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
