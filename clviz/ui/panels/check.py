"""The Check tab: what each probe found, and for each fault its lines, its items, its evidence and its fix."""

import dataclasses

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from clviz.model.check import Cell, Fault, Report
from clviz.model.run import Channel, Run
from clviz.ui.panels.check_table import ProbeTable
from clviz.ui.panels.check_text import cell_html, fault_html, fault_title, overview_html
from clviz.ui.panels.outputs_single import TracesView
from clviz.ui.plots.layout import item_scale
from clviz.ui.plots.selection import Selection
from clviz.ui.theme import VERDICT_SYMBOLS, Theme, current
from clviz.ui.widgets import inset, label, tip

INVITATION = (
    "Check looks for races, overruns and unset values: the faults that one device forgives and another does not.\n"
    "It needs no reference and no GPU. To see it at work, choose the kernel race-bad."
)
GROUPS_SHOWN = 3  # enough to see a pattern, and few enough to see their boundaries


class CheckPanel(QStackedWidget):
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
        page, self.start_button = QWidget(), QPushButton("Check this kernel")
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
        self.verdict, self.headline, self.about = label(), label(selectable=True), label(muted=True)
        self.about.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.headline.setMinimumWidth(1)
        self.table, self.findings, self.details = ProbeTable(), QListWidget(), QTextBrowser(openLinks=False)
        self.findings.setAccessibleName("Findings")
        self.findings.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.findings.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.findings.setMinimumHeight(2 * self.fontMetrics().height())
        self.details.setAccessibleName("The chosen finding")
        self.details.document().setDocumentMargin(8)
        self.selection = Selection(self)
        self.view, self.caption = TracesView(self.selection), label(wrap=True, muted=True)
        inset(self.caption, 8, 2)
        self.plot = _stack(self.view, self.caption)
        self._splitter = QSplitter(childrenCollapsible=False)
        for stretch, widget in zip(
            (0, 3, 2), (_stack(self.findings, self.table), self.details, self.plot), strict=True
        ):
            self._splitter.addWidget(widget)
            self._splitter.setStretchFactor(self._splitter.count() - 1, stretch)
        page, top = QWidget(), QHBoxLayout()
        top.setContentsMargins(8, 5, 8, 5)
        top.setSpacing(10)
        for widget in (self.verdict, self.headline, self.about):
            top.addWidget(widget, widget is self.about)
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
        self.setCurrentIndex(int(text is None and self.report is not None))
        if focused in (self, self.start_button):  # the focus waits here, and then goes to what has appeared
            (self if text else self.findings if self.report else self.start_button).setFocus()

    def show_report(self, report: Report | None) -> None:
        self.report, self.fault = report, None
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
        word = "" if report.verdict == "ok" else f" {report.verdict.upper()}"  # these probes cannot show it to be right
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
        fault = self.report.faults[row] if row < len(self.report.faults) else None
        self._show(fault, fault_html(fault, self._theme) if fault else overview_html(self.report.cells, self._theme))

    def _choose_cell(self, cell: Cell) -> None:
        assert self.report is not None
        fault = next((one for one in self.report.faults if (cell.probe, cell.device) in one.seen_by), None)
        self.findings.setCurrentRow(-1)
        self._show(fault, cell_html(cell, self._theme) + (fault_html(fault, self._theme) if fault else ""))

    def _show(self, fault: Fault | None, html: str) -> None:
        self.fault = fault
        self.details.setHtml(html)
        run = _as_lines(fault.trial) if fault and fault.trial and fault.finding.item_ranges else None
        channels = [one for one in run.channels.values() if fault and one.output == fault.finding.output] if run else []
        self.plot.setVisible(bool(channels))
        if fault and run and channels:
            self._plot(run, channels[0], fault.finding.item_ranges)
        else:
            self.view.show_run(None, False)

    def _plot(self, run: Run, channel: Channel, ranges: tuple[tuple[int, int], ...]) -> None:
        selection, end = self.selection, channel.plan.count - 1
        # An overrun lies off the plot, so the item at that edge stands for it.
        marked = tuple((min(max(first, 0), end), min(max(last, 0), end)) for first, last in ranges)
        selection.channel, selection.cursor, selection.zoom = channel.name, None, {}
        selection.marked, selection.per_group = marked, run.plan.items_per_group(channel.output)
        selection.items = (marked[0][0],)
        self.view.show_run(run, False)
        group = selection.per_group or 64
        first = max(0, marked[0][0] // group - GROUPS_SHOWN // 2) * group
        selection.set_zoom(
            {item_scale(channel.plan).name: (first - 0.5, min(first + GROUPS_SHOWN * group, end + 1) - 0.5)}
        )
        caption = "Shaded: the items affected."
        if ranges[0][0] > end or ranges[-1][1] < 0:
            caption = f"Items {ranges[0][0]:,} to {ranges[-1][1]:,} lie beyond the shaded edge."
        elif channel.plan.timed:
            caption = f"Item {marked[0][0]:,} is the first affected."
        lines = "Upright lines: work-groups." if selection.per_group and not channel.plan.timed else ""
        self.caption.setText(" ".join(filter(None, (caption, lines, run.checked))))

    def _go_to(self, index: int) -> None:
        if self.fault and self.fault.places:
            self.place_chosen.emit(self.fault, self.fault.places[index])


def _as_lines(trial: Run) -> Run:
    """The plot would point to the Heat map tab for an image, and that tab shows another run."""
    outputs = {name: output.model_copy(update={"image": None}) for name, output in trial.plan.outputs.items()}
    return dataclasses.replace(trial, plan=trial.plan.model_copy(update={"outputs": outputs}))


def _stack(top: QWidget, bottom: QWidget) -> QWidget:
    both = QWidget()
    column = QVBoxLayout(both)
    column.setContentsMargins(0, 0, 0, 0)
    column.setSpacing(1)
    column.addWidget(top, 1)
    column.addWidget(bottom)
    return both
