"""The list of problems, with Check under it and the chosen problem's evidence beside it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QShowEvent
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSplitter,
    QStackedWidget,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
    QWidget,
)

from clviz.analysis.explain import RACE
from clviz.checks.report import PROBES, Report
from clviz.model.finding import VERDICT_SYMBOLS, Verdict
from clviz.model.run import Run
from clviz.model.units import count
from clviz.ui.output.layout import column_of
from clviz.ui.output.sheet import Sample, sample_at
from clviz.ui.problems.catalogue import Catalogue
from clviz.ui.problems.entries import Problem
from clviz.ui.problems.evidence import EvidenceView
from clviz.ui.problems.probes import NOTE_SYMBOL
from clviz.ui.theme import Theme, blend, current
from clviz.ui.widgets import having, label, tip

NOTHING_YET = (
    "Press Run to compare the output with a reference, "
    "or Check to look for races, overruns and unset values."
)
NOT_CHECKED = "Not tested yet: races inside the kernel, overruns and unset values."
OPEN_TO_CHECK = "To look inside a kernel, open one of its launches in Code."
LIST_CHARACTERS = 36
_WHERE = Qt.ItemDataRole.UserRole
_TONE = Qt.ItemDataRole.UserRole + 1
Index = QModelIndex | QPersistentModelIndex


@dataclass(frozen=True)
class ProblemRow:
    """One row of the list. With no tone, it is a note."""

    code: str  # by which a bookmark finds it again
    title: str
    where: str
    tone: Verdict | None
    show: Callable[[], None]
    problem: Problem | None = None


class _RowPainter(QStyledItemDelegate):
    """A symbol in the colour of the problem's weight, its title, and under that where it is."""

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(1, round(option.fontMetrics.height() * 2.9))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme = current()
        tone = index.data(_TONE)
        where = index.data(_WHERE)
        line = option.fontMetrics.height()
        top = option.rect.center().y() - (line if where else line // 2)
        title = QRect(option.rect.left() + line * 2, top, option.rect.width() - line * 2 - 6, line)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(blend(theme.surface, theme.accent, 0.2)))
        self._write(painter, title.translated(0, line + 1), where, theme.muted)
        font = QFont(option.font)
        font.setBold(bool(tone))
        painter.setFont(font)
        self._write(painter, title, index.data(), theme.text)
        painter.setPen(QColor(theme.verdicts.get(tone, theme.muted)))
        symbol = QRect(option.rect.left(), top, line * 2, line)
        painter.drawText(
            symbol, Qt.AlignmentFlag.AlignCenter, VERDICT_SYMBOLS.get(tone, NOTE_SYMBOL)
        )
        painter.restore()

    def _write(self, painter: QPainter, box: QRect, text: str, colour: str) -> None:
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, box.width())
        painter.setPen(QColor(colour))
        painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, shown)


def _check_summary(report: Report | None) -> str:
    if report is None:
        return NOT_CHECKED
    faults = sum(finding.severity != "note" for finding in report.findings)
    summary = f"Check found {count(faults, 'fault') if faults else 'no fault'}."
    if report.provisos and not faults:
        summary = f"Check found {count(len(report.provisos), 'fault')} that the launch decides."
    if missed := dict.fromkeys(PROBES[cell.probe] for cell in report.untested):
        summary += f" Not tested: {', '.join(missed)}."
    return summary


class ProblemsPanel(QSplitter):
    """Follows the catalogue. While it is hidden it draws no evidence."""

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__(childrenCollapsible=False)
        self._catalogue = catalogue
        self._doing = ""
        self._undrawn = False
        self.rows: list[ProblemRow] = []
        self.subject = label(wrap=True, muted=True)
        self.entries = having(QListWidget(), accessibleName="Problems")
        self.entries.setItemDelegate(_RowPainter(self.entries))
        self.entries.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.check_summary = label(wrap=True, muted=True)
        self.check_button = having(
            QPushButton(), toolTip="Look for races, overruns and unset values (F7)"
        )
        self.evidence = EvidenceView()
        self.placeholder = having(
            label(NOTHING_YET, wrap=True, muted=True),
            alignment=Qt.AlignmentFlag.AlignCenter,
            margin=16,
            objectName="placeholder",
        )
        side = QWidget()
        layout = QVBoxLayout(side)
        layout.setContentsMargins(8, 6, 2, 5)
        for widget in (self.subject, self.entries, self.check_summary, self.check_button):
            layout.addWidget(widget)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.placeholder)
        self._pages.addWidget(self.evidence)
        self.addWidget(side)
        self.addWidget(self._pages)
        self.setStretchFactor(1, 1)
        self._size_list()
        self.entries.currentRowChanged.connect(self._draw)
        self.entries.itemActivated.connect(self.evidence.follow)
        catalogue.changed.connect(self._fill)
        self._fill()

    def set_theme(self, theme: Theme) -> None:
        self.evidence.set_theme(theme)
        self._size_list()
        self._draw()

    def show_progress(self, doing: str, busy: bool) -> None:
        self._doing = doing
        self.check_button.setEnabled(not busy)
        self._describe()

    def explain(self, sample: Sample | None) -> None:
        """A host that looks too soon explains all the damage."""
        causes = (RACE, sample.damage.kind) if sample else ()
        self._choose(lambda row: row.code in causes, sample)
        self.entries.setFocus()

    def choose_from_check(self) -> None:
        self._choose(lambda row: bool(row.tone and row.problem and row.problem.fault))

    def view_state(self) -> dict[str, Any]:
        if not self.rows:
            return {}
        state = {"entry": self.rows[self.entries.currentRow()].code}
        if sample := self.evidence.sample:
            return state | {"sample": [sample.channel, sample.item, sample.step or 0]}
        return state

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        run = self._catalogue.run
        sample = None
        match state.get("sample"):
            case [str(name), int(item), int(step)] if isinstance(run, Run) and name in run.channels:
                channel = run.channels[name]
                item = min(max(item, 0), channel.plan.count - 1)
                sample = sample_at(
                    run, channel, channel.plan.row_of(step), column_of(channel.plan, item)
                )
        self._choose(lambda row: row.code == state.get("entry"), sample)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._undrawn:
            self._draw()

    def _size_list(self) -> None:
        list_px = self.fontMetrics().averageCharWidth() * LIST_CHARACTERS
        self.setSizes([list_px, max(1, self.width() - list_px)])

    def _choose(self, wanted: Callable[[ProblemRow], bool], sample: Sample | None = None) -> None:
        """Or else the first row."""
        index = next((index for index, row in enumerate(self.rows) if wanted(row)), 0)
        with QSignalBlocker(self.entries):
            self.entries.setCurrentRow(index)
        if sample and self.rows and (problem := self.rows[index].problem):
            self._undrawn = False
            self.evidence.show_problem(problem, sample)
        else:
            self._draw()

    def _make_rows(self) -> list[ProblemRow]:
        catalogue = self._catalogue
        evidence = self.evidence
        run = catalogue.run
        if run is None and catalogue.report is None:
            return []
        rows = [
            ProblemRow(
                problem.finding.kind,
                problem.title,
                problem.where,
                None if problem.weight == "note" else problem.weight,
                partial(evidence.show_problem, problem),
                problem,
            )
            for problem in catalogue.problems
        ]
        if run and run.log.strip():
            show_log = partial(evidence.show_printed, run.log)
            rows.append(ProblemRow("printed", "What was printed", "", None, show_log))
        show = partial(evidence.show_tested, run, catalogue.report)
        if catalogue.faults or (catalogue.report and catalogue.report.provisos):
            return [*rows, ProblemRow("tested", "What was tested", "", None, show)]
        # Check's probes cannot show a kernel to be right, so they never earn a tick.
        tone: Verdict = "ok" if run and run.verdict == "ok" else "unchecked"
        return [ProblemRow("tested", "No problem found", "what was tested", tone, show), *rows]

    def _fill(self) -> None:
        self.rows = self._make_rows()
        self.evidence.pictures.clear()
        self.evidence.pictures.release()
        with QSignalBlocker(self.entries):
            self.entries.clear()
            for row in self.rows:
                item = QListWidgetItem(row.title, self.entries)
                item.setData(_WHERE, row.where)
                item.setData(_TONE, row.tone)
                item.setToolTip(tip(row.problem.finding.message if row.problem else row.title))
            self.entries.setCurrentRow(0)
        self._describe()
        self._draw()

    def _describe(self) -> None:
        report = self._catalogue.report
        self.subject.setVisible(self._catalogue.stands_alone)
        if report:
            self.subject.setText(f"Check of {report.program.name}, apart from any run")
        self.check_summary.setText(self._doing or _check_summary(report))
        self.check_button.setText("Check again" if report else "Check this kernel")
        self.placeholder.setText(self._doing or NOTHING_YET)
        run = self._catalogue.run
        has_one_kernel = run is None or isinstance(run, Run)
        self.check_button.setVisible(has_one_kernel)
        if not has_one_kernel:
            self.check_summary.setText(OPEN_TO_CHECK)

    def _draw(self) -> None:
        index = self.entries.currentRow()
        self._pages.setCurrentWidget(self.evidence if index >= 0 else self.placeholder)
        self._undrawn = not self.isVisible()
        if index >= 0 and not self._undrawn:
            self.rows[index].show()
