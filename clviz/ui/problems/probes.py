"""The table of Check's probes: what each found on each device.

Details are rich text, in which whatever came from a user's file is escaped.
"""

from html import escape

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFrame,
    QHeaderView,
    QPushButton,
    QStackedWidget,
    QTableWidget,
    QTableWidgetItem,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from clviz.checks.probes import probe_module
from clviz.checks.report import PROBES, STATE_WORDS, Cell, Report
from clviz.model.finding import VERDICT_SYMBOLS
from clviz.ui.problems.catalogue import Catalogue
from clviz.ui.theme import Theme, current
from clviz.ui.widgets import column, having, inset, label, tip

NOTE_SYMBOL = "•"
NOT_PROOF = (
    "Other inputs, sizes or devices may still show a fault. Check cannot see a wrong formula: "
    "for that, name a file under Expected in Code > Launch, and press Run."
)
INVITATION = (
    "Check looks for races, overruns and unset values: "
    "the faults that one device forgives and another does not.\n"
    "It needs no reference and no GPU. To see it at work, choose the kernel race-bad."
)


def purpose(probe: str) -> str:
    return str(probe_module(probe).PURPOSE)


def cell_html(cell: Cell, report: Report) -> str:
    title = f"{PROBES[cell.probe]}, {escape(cell.device)}: {STATE_WORDS[cell.state].lower()}"
    seen = [each.finding for each in report.faults if (cell.probe, cell.device) in each.seen_by]
    texts = [cell.detail, *(finding.message for finding in seen)]
    return f"<p><b>{title}</b></p>" + "".join(f"<p>{escape(text)}</p>" for text in texts)


_WORDS = {
    "clean": f"{VERDICT_SYMBOLS['ok']} none",
    "note": f"{NOTE_SYMBOL} note",
    "fault": f"{VERDICT_SYMBOLS['corrupt']} fault",
    "untested": f"{VERDICT_SYMBOLS['unchecked']} not tested",
    "needless": "n/a",
}


def _caption_item(text: str, probe: str, colour: str) -> QTableWidgetItem:
    """One that cannot be chosen."""
    item = QTableWidgetItem(text)
    item.setToolTip(tip(purpose(probe)))
    item.setForeground(QColor(colour))
    item.setFlags(Qt.ItemFlag.ItemIsEnabled)
    return item


class ProbeTable(QTableWidget):
    """A row for each probe and a column for each device, and then what the probe does."""

    chosen = Signal(object)  # a Cell

    def __init__(self) -> None:
        super().__init__(len(PROBES), 0)
        self._report: Report | None = None
        self.setAccessibleName("Faults found by each probe on each device")
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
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
        last = 1 + len(report.columns)
        self.setColumnCount(last + 1)
        # The kind alone keeps the table narrow. A cell's details name its device.
        kinds = [device.split()[0] for device in report.columns]
        self.setHorizontalHeaderItem(0, QTableWidgetItem("Probe"))
        self.setHorizontalHeaderItem(last, QTableWidgetItem("What it does"))
        for index, (kind, device) in enumerate(zip(kinds, report.columns, strict=True), 1):
            numbered = f"{kind} {kinds[:index].count(kind)}"
            heading = QTableWidgetItem(kind if kinds.count(kind) == 1 else numbered)
            heading.setToolTip(tip(device))
            self.setHorizontalHeaderItem(index, heading)
        colours = {
            "clean": theme.verdicts["ok"],
            "fault": theme.verdicts["corrupt"],
            "note": theme.text,
            "untested": theme.verdicts["unsafe"],
            "needless": theme.muted,
        }
        for row, (probe, title) in enumerate(PROBES.items()):
            self.setRowHeight(row, self.fontMetrics().height() * 2 + 6)
            self.setItem(row, 0, _caption_item(title, probe, theme.text))
            self.setItem(row, last, _caption_item(purpose(probe), probe, theme.muted))
            for index, device in enumerate(report.columns, 1):
                if cell := report.cell(probe, device):
                    item = QTableWidgetItem(_WORDS[cell.state])
                    item.setToolTip(tip(cell.detail))
                    item.setForeground(QColor(colours[cell.state]))
                else:
                    item = _caption_item("", probe, theme.text)
                self.setItem(row, index, item)
        rows_px = sum(self.rowHeight(row) for row in range(self.rowCount()))
        self.setMaximumHeight(rows_px + self.horizontalHeader().sizeHint().height() + 4)

    def _announce(self) -> None:
        if self._report is None:
            return
        for item in self.selectedItems():
            probe = list(PROBES)[item.row()]
            if cell := self._report.cell(probe, self._report.columns[item.column() - 1]):
                self.chosen.emit(cell)


class ProbesPanel(QStackedWidget):
    """Shows the catalogue's report, or while there is none an invitation or a check's progress."""

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__()
        self._catalogue = catalogue
        self._theme = current()
        self._doing = ""
        self.check_button = QPushButton("Check this kernel")
        self.invitation = label(INVITATION, wrap=True, muted=True)
        self.invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        page = QWidget()
        layout = QVBoxLayout(page)
        layout.addStretch()
        layout.addWidget(self.invitation)
        layout.addSpacing(8)
        layout.addWidget(self.check_button, alignment=Qt.AlignmentFlag.AlignCenter)
        layout.addStretch()
        self.addWidget(page)

        self.headline = label(wrap=True, selectable=True)
        self.table = ProbeTable()
        self.details = having(QTextBrowser(), accessibleName="The chosen probe")
        self.details.setObjectName("flush")
        self.details.document().setDocumentMargin(12)
        self.table.setStyleSheet(
            "QTableView { border: none; border-radius: 0; }"
            "QTableView::item, QHeaderView::section { padding-left: 10px; padding-right: 14px; }"
        )
        inset(self.headline, 12, 8)
        results, layout = column()
        layout.setSpacing(1)
        layout.addWidget(self.headline)
        layout.addWidget(self.table, 3)
        layout.addWidget(self.details, 1)
        self.addWidget(results)
        self.table.chosen.connect(self._show_cell)
        catalogue.changed.connect(self._fill)
        self._fill()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._fill()

    def show_progress(self, doing: str, busy: bool) -> None:
        self._doing = doing
        self.invitation.setText(doing or INVITATION)
        self.check_button.setEnabled(not busy)
        self._turn()

    def _turn(self) -> None:
        self.setCurrentIndex(1 if self._catalogue.report and not self._doing else 0)

    def _fill(self) -> None:
        self._turn()
        if report := self._catalogue.report:
            self.headline.setText(f"{report.program.name}, from {report.settings}.")
            self.table.show_report(report, self._theme)
            self.details.setPlainText(f"Choose a result to see what was tried.\n\n{NOT_PROOF}")

    def _show_cell(self, cell: Cell) -> None:
        if report := self._catalogue.report:
            self.details.setHtml(cell_html(cell, report))
