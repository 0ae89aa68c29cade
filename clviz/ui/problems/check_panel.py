"""The Check tab: what each probe found on each device, with the evidence for each fault.

Details are rich text, in which whatever came from a user's file is escaped.
"""

import dataclasses
from html import escape

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractScrollArea,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QTableWidget,
    QTableWidgetItem,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from clviz.checks.probes import probe_module
from clviz.checks.report import PROBES, STATE_WORDS, Cell, Fault, Report
from clviz.model.finding import VERDICT_SYMBOLS
from clviz.model.run import Channel, Run
from clviz.ui.output.layout import item_scale
from clviz.ui.output.selection import Selection
from clviz.ui.output.single import TracesView
from clviz.ui.theme import Theme, current
from clviz.ui.widgets import inset, label, tip

NOTE_SYMBOL = "•"
NOT_PROOF = (
    "Other inputs, sizes or devices may still show a fault. Check cannot see a wrong formula: "
    "for that, name a file under Expected in the Launch tab, and press Run."
)


def purpose(probe: str) -> str:
    return str(probe_module(probe).PURPOSE)


def fault_title(fault: Fault) -> str:
    finding = fault.finding
    lines = ""
    if finding.lines:
        noun = "lines" if len(finding.lines) > 1 else "line"
        lines = f", {noun} {', '.join(map(str, finding.lines))}"
    if finding.severity == "note":
        return f"{NOTE_SYMBOL} Note: {finding.kind}{lines}"
    kind = finding.kind.replace("-", " ").capitalize()
    return f"{VERDICT_SYMBOLS[finding.severity]} {kind}{lines}"


def fault_html(fault: Fault, theme: Theme) -> str:
    """A link's address is the index of its place."""
    finding = fault.finding
    parts = [f"<p><b>{escape(finding.message)}</b></p>"]
    for index, place in enumerate(fault.places):
        where = f"{escape(place.file)}:{place.line}"
        link = f'<a href="#{index}" style="color: {theme.accent}">{where}</a>'
        action = f'<span style="color: {theme.muted}">{escape(place.action)}</span>'
        code = f"<code>{escape(place.text[:200])}</code>"
        parts.append(f'<p style="margin: 2px 0">{link} {action}<br>{code}</p>')
    if finding.fix:
        parts.append(f"<p><b>Fix.</b> {escape(finding.fix)}</p>")
    parts += [
        f'<p style="color: {theme.muted}; margin: 4px 0">{escape(line)}</p>'
        for line in finding.evidence.splitlines()
    ]
    return "".join(parts)


def cell_html(cell: Cell, theme: Theme) -> str:
    title = f"{PROBES[cell.probe]}, {escape(cell.device)}: {STATE_WORDS[cell.state].lower()}"
    return (
        f"<p><b>{title}</b></p>"
        f'<p>{escape(cell.detail)}</p><p style="color: {theme.muted}">{purpose(cell.probe)}</p>'
    )


def overview_html(cells: tuple[Cell, ...], theme: Theme) -> str:
    """What was tried, which is all that a clean result means."""
    ordered = sorted(cells, key=lambda cell: cell.state != "untested")
    distinct = {(cell.probe, cell.detail): cell for cell in ordered if cell.state != "needless"}
    parts = []
    for cell in distinct.values():
        title = PROBES[cell.probe]
        if cell.state == "untested":
            title += " (not tested)"
        parts.append(f'<p style="margin: 3px 0"><b>{title}.</b> {escape(cell.detail)}</p>')
    return "".join(parts) + f'<p style="color: {theme.muted}">{NOT_PROOF}</p>'


_WORDS = {
    "clean": f"{VERDICT_SYMBOLS['ok']} none",
    "note": f"{NOTE_SYMBOL} note",
    "fault": f"{VERDICT_SYMBOLS['corrupt']} fault",
    "untested": f"{VERDICT_SYMBOLS['unchecked']} not tested",
    "needless": "n/a",
}


def _caption_item(text: str, probe: str, theme: Theme) -> QTableWidgetItem:
    """One that cannot be chosen."""
    item = QTableWidgetItem(text)
    item.setToolTip(tip(purpose(probe)))
    item.setForeground(QColor(theme.text))
    item.setFlags(Qt.ItemFlag.ItemIsEnabled)
    return item


class ProbeTable(QTableWidget):
    """A row for each probe and a column for each device, as narrow and short as it can be."""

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
            numbered = f"{kind} {kinds[:index].count(kind)}"
            heading = QTableWidgetItem(kind if kinds.count(kind) == 1 else numbered)
            heading.setToolTip(tip(column))
            self.setHorizontalHeaderItem(index, heading)
        colours = {
            "clean": theme.verdicts["ok"],
            "fault": theme.verdicts["corrupt"],
            "note": theme.text,
            "untested": theme.verdicts["unsafe"],
            "needless": theme.muted,
        }
        for row, (probe, title) in enumerate(PROBES.items()):
            self.setRowHeight(row, self.fontMetrics().height() + 4)
            self.setItem(row, 0, _caption_item(title, probe, theme))
            for index, column in enumerate(report.columns, 1):
                if cell := report.cell(probe, column):
                    item = QTableWidgetItem(_WORDS[cell.state])
                    item.setToolTip(tip(cell.detail))
                    item.setForeground(QColor(colours[cell.state]))
                else:
                    item = _caption_item("", probe, theme)
                self.setItem(row, index, item)
        rows_px = sum(self.rowHeight(row) for row in range(self.rowCount()))
        self.setMaximumHeight(rows_px + self.horizontalHeader().sizeHint().height() + 4)

    @property
    def wanted_width_px(self) -> int:
        header = self.horizontalHeader()
        widths = [
            max(self.sizeHintForColumn(index), header.sectionSizeHint(index))
            for index in range(self.columnCount())
        ]
        return sum(widths) + 12

    def _announce(self) -> None:
        if self._report is None:
            return
        for item in self.selectedItems():
            probe = list(PROBES)[item.row()]
            if cell := self._report.cell(probe, self._report.columns[item.column() - 1]):
                self.chosen.emit(cell)


INVITATION = (
    "Check looks for races, overruns and unset values: "
    "the faults that one device forgives and another does not.\n"
    "It needs no reference and no GPU. To see it at work, choose the kernel race-bad."
)
GROUPS_SHOWN = 3  # enough to see a pattern, and few enough to see their boundaries


class CheckPanel(QStackedWidget):
    """Shows a report, or while there is none an invitation or the progress of the check."""

    check_requested = Signal()
    place_chosen = Signal(object, object)  # a Fault, and one of its places

    def __init__(self) -> None:
        super().__init__()
        self.report: Report | None = None
        self.fault: Fault | None = None
        self._theme = current()
        self.addWidget(self._build_invitation())
        self.addWidget(self._build_results())

    def _build_invitation(self) -> QWidget:
        page = QWidget()
        self.start_button = QPushButton("Check this kernel")
        self.invitation = label(INVITATION, wrap=True, muted=True)
        self.invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.start_button.clicked.connect(self.check_requested)
        column = QVBoxLayout(page)
        column.addStretch()
        column.addWidget(self.invitation)
        column.addSpacing(8)
        column.addWidget(self.start_button, alignment=Qt.AlignmentFlag.AlignCenter)
        column.addStretch()
        return page

    def _build_results(self) -> QWidget:
        self.verdict = label()
        self.headline = label(selectable=True)
        self.about = label(muted=True)
        self.about.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.headline.setMinimumWidth(1)
        self.table = ProbeTable()
        self.findings = QListWidget()
        self.details = QTextBrowser(openLinks=False)
        self.findings.setAccessibleName("Findings")
        self.findings.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.findings.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.findings.setMinimumHeight(2 * self.fontMetrics().height())
        self.details.setAccessibleName("The chosen finding")
        self.details.document().setDocumentMargin(8)
        self.selection = Selection(self)
        self.view = TracesView(self.selection)
        self.caption = label(wrap=True, muted=True)
        inset(self.caption, 8, 2)
        self.plot = _stack(self.view, self.caption)
        self._splitter = QSplitter(childrenCollapsible=False)
        panes = ((_stack(self.findings, self.table), 0), (self.details, 3), (self.plot, 2))
        for index, (pane, stretch) in enumerate(panes):
            self._splitter.addWidget(pane)
            self._splitter.setStretchFactor(index, stretch)
        page = QWidget()
        top = QHBoxLayout()
        top.setContentsMargins(8, 5, 8, 5)
        top.setSpacing(10)
        top.addWidget(self.verdict)
        top.addWidget(self.headline)
        top.addWidget(self.about, 1)
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(top)
        column.addWidget(self._splitter, 1)
        self.findings.currentRowChanged.connect(self._choose_row)
        self.findings.itemActivated.connect(lambda: self._go_to(0))
        self.table.chosen.connect(self._choose_cell)
        self.details.anchorClicked.connect(lambda address: self._go_to(int(address.fragment())))
        return page

    def show_waiting(self, text: str | None) -> None:
        """In place of the results while a check runs. None goes back to them."""
        focused = self.window().focusWidget()
        self.invitation.setText(text or INVITATION)
        self.start_button.setVisible(text is None)
        self.setCurrentIndex(1 if text is None and self.report else 0)
        if focused not in (self, self.start_button):
            return
        # The focus waits here, and then goes to what has appeared.
        if text:
            self.setFocus()
        elif self.report:
            self.findings.setFocus()
        else:
            self.start_button.setFocus()

    def show_report(self, report: Report | None) -> None:
        self.report = report
        self.fault = None
        self.show_waiting(None)
        if report is None:
            self.view.show_run(None, False)
            return
        self._fill(report, 0 if report.verdict != "ok" else len(report.faults))
        left_px = self.table.wanted_width_px
        rest_px = max(self.width() - left_px, 2)
        self._splitter.setSizes([left_px, rest_px * 3 // 5, rest_px * 2 // 5])

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.view.set_theme(theme)
        if self.report:
            self._fill(self.report, max(self.findings.currentRow(), 0))

    def _fill(self, report: Report, row: int) -> None:
        colours = self._theme.verdicts
        # These probes cannot show a kernel to be right, so they never say OK.
        word = "" if report.verdict == "ok" else f" {report.verdict.upper()}"
        self.verdict.setText(VERDICT_SYMBOLS[report.verdict] + word)
        self.verdict.setStyleSheet(f"color: {colours[report.verdict]}; font-weight: bold")
        self.headline.setText(report.headline)
        self.about.setText(f"{report.program.name}, {report.settings}")
        self.table.show_report(report, self._theme)
        self.findings.clear()
        for fault in report.faults:
            item = QListWidgetItem(fault_title(fault), self.findings)
            item.setForeground(QColor(colours.get(fault.finding.severity, self._theme.muted)))
            item.setToolTip(tip(fault.finding.message))
        self.findings.addItem("What was tried")
        self.findings.setCurrentRow(row)

    def _choose_row(self, row: int) -> None:
        if self.report is None or row < 0:
            return
        self.table.clearSelection()
        if row < len(self.report.faults):
            fault = self.report.faults[row]
            self._show(fault, fault_html(fault, self._theme))
        else:
            self._show(None, overview_html(self.report.cells, self._theme))

    def _choose_cell(self, cell: Cell) -> None:
        assert self.report is not None
        fault = next(
            (one for one in self.report.faults if (cell.probe, cell.device) in one.seen_by), None
        )
        self.findings.setCurrentRow(-1)
        html = cell_html(cell, self._theme)
        if fault:
            html += fault_html(fault, self._theme)
        self._show(fault, html)

    def _show(self, fault: Fault | None, html: str) -> None:
        self.fault = fault
        self.details.setHtml(html)
        if fault and fault.trial and fault.finding.item_ranges:
            run = _as_lines(fault.trial)
            for channel in run.channels.values():
                if channel.output == fault.finding.output:
                    self.plot.show()
                    self._plot(run, channel, fault.finding.item_ranges)
                    return
        self.plot.hide()
        self.view.show_run(None, False)

    def _plot(self, run: Run, channel: Channel, ranges: tuple[tuple[int, int], ...]) -> None:
        selection = self.selection
        end = channel.plan.count - 1
        # An overrun lies off the plot, so the item at that edge stands for it.
        marked = tuple((min(max(first, 0), end), min(max(last, 0), end)) for first, last in ranges)
        selection.channel = channel.name
        selection.cursor = None
        selection.zoom = {}
        selection.marked = marked
        selection.per_group = run.items_per_group(channel.output)
        selection.items = (marked[0][0],)
        self.view.show_run(run, False)
        group = selection.per_group or 64
        first = max(0, marked[0][0] // group - GROUPS_SHOWN // 2) * group
        beyond = min(first + GROUPS_SHOWN * group, end + 1)
        selection.set_zoom({item_scale(channel.plan).name: (first - 0.5, beyond - 0.5)})
        caption = "Shaded: the items affected."
        if ranges[0][0] > end or ranges[-1][1] < 0:
            caption = f"Items {ranges[0][0]:,} to {ranges[-1][1]:,} lie beyond the shaded edge."
        elif channel.plan.timed:
            caption = f"Item {marked[0][0]:,} is the first affected."
        if selection.per_group and not channel.plan.timed:
            caption += " Upright lines: work-groups."
        self.caption.setText(f"{caption} {run.checked}".strip())

    def _go_to(self, index: int) -> None:
        if self.fault and self.fault.places:
            self.place_chosen.emit(self.fault, self.fault.places[index])


def _as_lines(trial: Run) -> Run:
    """The plot would point to the Heat map tab for an image, and that tab shows another run."""
    outputs = {
        name: output.model_copy(update={"image": None})
        for name, output in trial.plan.outputs.items()
    }
    return dataclasses.replace(trial, plan=trial.plan.model_copy(update={"outputs": outputs}))


def _stack(top: QWidget, bottom: QWidget) -> QWidget:
    both = QWidget()
    column = QVBoxLayout(both)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(1)
    column.addWidget(top, 1)
    column.addWidget(bottom)
    return both
