"""A study page by page: each part's chart over its answer.

The words are rich text, in which everything from a file stays plain.
"""

import functools
import html
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, QUrl, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from clviz.model.errors import InputError
from clviz.model.finding import VERDICT_SYMBOLS
from clviz.model.timing import Metric
from clviz.model.units import duration
from clviz.store.bundle import Bundle
from clviz.studies.answers import projected_to
from clviz.studies.answers.evidence import PartEvidence, Row
from clviz.studies.answers.thread import LABEL, figure_for, thread_lines
from clviz.studies.definition import Projected
from clviz.studies.reading import known_studies, title_of
from clviz.studies.result import PartResult, StudyResult
from clviz.sweeps.result import METRIC_NAMES
from clviz.ui.shell.wording import message_of
from clviz.ui.theme import Theme, current
from clviz.ui.tune.study.charts import StudyCharts
from clviz.ui.tune.sweep.chart import remark_of
from clviz.ui.widgets import MORE, combo, having, label, menu_button, widen_popup

INTRODUCTION = (
    "A study answers one question by measuring it on this machine's devices. "
    "The quick sizes take under a minute. "
    "Full size can take several minutes, and Stop keeps what there is."
)


def _paragraphs(texts: Iterable[str], colour: str) -> str:
    return "".join(
        f"<p style='color:{colour}; margin:0 0 6px 0'>{html.escape(text)}</p>"
        for text in texts
        if text
    )


def _heading(text: str, colour: str) -> str:
    return f"<p style='color:{colour}; margin:4px 0 3px 0'><b>{html.escape(text)}</b></p>"


def provenance(study: StudyResult) -> str:
    devices = "; ".join(study.devices)
    if study.running:
        return f"Measuring on {devices}…"
    sizes = "at the quick sizes" if study.quick else "at full size"
    elapsed = duration(study.elapsed_s * 1e3)
    return f"Measured {sizes} on {devices}, {study.created[:10]}, in {elapsed}. {study.partial}"


def summary_text(study: StudyResult, theme: Theme) -> str:
    """The first kind of answer of each part."""
    text = _paragraphs([study.question], theme.text) + _paragraphs([provenance(study)], theme.muted)
    text += _paragraphs(study.notes.splitlines(), theme.text)
    for number, result in enumerate(study.parts):
        link = f"<a href='#{number}' style='color:{theme.accent}'>"
        title = html.escape(result.part.title)
        text += f"<p style='margin:12px 0 3px 0'><b>{link}{title} →</a></b></p>"
        if result.answers:
            text += _paragraphs(result.answers[0], theme.text)
        elif study.running and result is study.parts[-1]:
            text += _paragraphs(["Measuring…"], theme.muted)
        else:
            text += _paragraphs(["There is no answer."], theme.muted)
        text += _remarks(result, theme)
    return text


def _remarks(result: PartResult, theme: Theme) -> str:
    remarks = [f"{VERDICT_SYMBOLS['unsafe']} {text}" for text in result.remarks]
    return _paragraphs(remarks, theme.verdicts["unsafe"])


def answer_text(result: PartResult, measuring: bool, whole: bool, theme: Theme) -> str:
    """Unless it is `whole`, only its opening. What casts doubt on it is always there."""
    waiting = "Too little was measured."
    if measuring:
        waiting = "The answer follows when this part has been measured."
    sentences = result.sentences if whole else result.sentences[:1]
    text = _paragraphs(sentences, theme.text) or _paragraphs([waiting], theme.muted)
    return text + _remarks(result, theme)


def context_text(evidence: PartEvidence, metric: Metric, theme: Theme) -> str:
    """Without the thread's figures that a chart of bars already gives in a column."""
    text = ""
    if evidence.busy_note:
        text = _paragraphs([evidence.busy_note], theme.verdicts["unsafe"])
    part = evidence.part
    listed = []
    if part.chart == "bars" and metric == part.time:
        listed = [figure_for(part, row) for row in evidence.rows]
    unlisted = tuple(each for each in part.thread if each.note or each not in listed)
    rest = part.model_copy(update={"thread": unlisted})
    for heading, lines in ((LABEL, thread_lines(rest)), ("Method", [part.about])):
        if any(lines):
            text += _heading(heading, theme.muted) + _paragraphs(lines, theme.muted)
    return text


class StudyChooser(QScrollArea):
    """The questions that there are studies for, each with two buttons to start it."""

    chosen = Signal(str, bool)  # the study's name, and whether to use its quick sizes

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.buttons: dict[tuple[str, bool], QPushButton] = {}
        holder = QWidget(maximumWidth=round(self.fontMetrics().height() * 56))
        grid = QGridLayout(holder)
        grid.setContentsMargins(24, 18, 24, 12)
        grid.setVerticalSpacing(10)
        grid.addWidget(label(INTRODUCTION, wrap=True, muted=True), 0, 0, 1, 3)
        for row, (name, path) in enumerate(known_studies().items(), 1):
            title = title_of(path) or name
            grid.addWidget(label(title, wrap=True), row, 0)
            for column, (text, quick) in enumerate((("Quick", True), ("Full size", False)), 1):
                button = QPushButton(text)
                self.buttons[name, quick] = button
                button.setAccessibleName(f"{text}: {title}")
                button.clicked.connect(functools.partial(self._choose, name, quick))
                grid.addWidget(button, row, column)
        grid.setColumnStretch(0, 1)
        grid.setRowStretch(grid.rowCount(), 1)
        self.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.setWidget(holder)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _choose(self, name: str, quick: bool, *_: object) -> None:
        self.chosen.emit(name, quick)


class SizesForm(QWidget):
    """The sizes that a projection is for. It tells of each keystroke."""

    edited = Signal(str, str)  # the data size and the device's memory

    def __init__(self) -> None:
        super().__init__()
        self.data = QLineEdit(maxLength=30)
        self.memory = QLineEdit(maxLength=30)
        self.problem = label(wrap=True)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 4, 12, 4)
        for widget in (
            label("Project to"),
            self.data,
            label("of data, on a device with"),
            self.memory,
        ):
            layout.addWidget(widget)
        layout.addWidget(self.problem, 1)
        for box, name in ((self.data, "Data size"), (self.memory, "Device memory")):
            box.setAccessibleName(name)
            box.setMaximumWidth(self.fontMetrics().height() * 6)
            box.textEdited.connect(self._tell)

    def show_sizes(self, sizes: Projected) -> None:
        for box, text in ((self.data, sizes.data), (self.memory, sizes.device_memory)):
            if box.text() != text:
                box.setText(text)
        self.problem.clear()

    def _tell(self) -> None:
        self.edited.emit(self.data.text(), self.memory.text())


class _Text(QTextBrowser):
    """Rich text that keeps the reader's place while it stays the same."""

    def __init__(self, name: str) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName(name)
        self.setObjectName("flush")
        self.document().setDocumentMargin(10)
        self.setMinimumHeight(self.fontMetrics().height() * 2)
        self._html = ""

    def height_for(self, width_px: int) -> int:
        trial = self.document().clone()
        trial.setTextWidth(width_px - 2 * self.frameWidth())
        return math.ceil(trial.size().height()) + 2 * self.frameWidth()

    def show_html(self, text: str) -> None:
        if text != self._html:
            self._html = text
            self.setHtml(text)


def _boxed(
    layout: QHBoxLayout | QVBoxLayout,
    *parts: tuple[QWidget, int],
    margins: tuple[int, ...] = (0, 0, 0, 0),
) -> QWidget:
    holder = QWidget()
    holder.setLayout(layout)
    layout.setContentsMargins(*margins)
    layout.setSpacing(6 if any(margins) else 0)
    for widget, stretch in parts:
        layout.addWidget(widget, stretch)
    return holder


class StudyPanel(QStackedWidget):
    """The list of questions, or one study's pages. Page 0 is its summary.

    `held` gives every study, with the sweeps and runs that they refer to.
    """

    open_wanted = Signal(object)  # a Row
    projected = Signal(object)  # a StudyResult, with its answers for other sizes

    def __init__(self, held: Callable[[], Bundle]) -> None:
        super().__init__()
        self._held = held
        self._theme = current()
        self.study: StudyResult | None = None
        self.picked: Row | None = None
        self.following = False  # turns to each part as it starts, until the user chooses one
        self._metric: Metric | None = None
        self._laid_out: object = None
        self.chooser = StudyChooser()
        self.charts = StudyCharts()
        self.sizes = SizesForm()
        self.studies = combo()
        self.metrics = QComboBox()
        more, self.more_menu = menu_button(MORE, "Rename or remove this study")
        self.studies.setAccessibleName("Study")
        self.metrics.setAccessibleName("Time to plot")
        self.metrics.addItems([name.capitalize() for name in METRIC_NAMES.values()])
        self.pages = QTabBar(expanding=False)
        self.summary = _Text("Summary")
        self.answer = _Text("Answer")
        self.context = _Text("Thread and method")
        self.remark = label(muted=True)
        self.open_button = QPushButton()
        self.whole_button = having(QPushButton("Whole answer"), checkable=True)
        self.whole_button.setToolTip("The rest of the answer, and how it was measured")
        self.remark.setMinimumWidth(1)
        row = ((self.remark, 1), (self.open_button, 0), (self.whole_button, 0))
        self._point_row = _boxed(QHBoxLayout(), *row, margins=(12, 3, 8, 3))
        words = _boxed(QHBoxLayout(), (self.answer, 5), (self.context, 3))
        lower = _boxed(QVBoxLayout(), (self._point_row, 0), (self.sizes, 0), (words, 1))
        self._split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._split.addWidget(self.charts)
        self._split.addWidget(lower)
        bar = ((self.studies, 1), (self.metrics, 0), (more, 0))
        top = _boxed(QHBoxLayout(), *bar, margins=(8, 4, 8, 0))
        for control in (top, self._point_row, self.sizes, self.context):
            control.setProperty("control", True)  # folded away in a talk
        self.addWidget(self.chooser)
        self.addWidget(
            _boxed(QVBoxLayout(), (top, 0), (self.pages, 0), (self.summary, 1), (self._split, 1))
        )

        self.studies.activated.connect(lambda index: self.show_study(self.studies.itemData(index)))
        self.metrics.activated.connect(self._choose_metric)
        self._split.installEventFilter(self)
        self.pages.currentChanged.connect(self._turned)
        self.summary.anchorClicked.connect(self._follow_link)
        self.charts.picked.connect(self._pick)
        self.whole_button.toggled.connect(self.refresh)
        self.sizes.edited.connect(self._project)
        self.open_button.clicked.connect(lambda: self.open_wanted.emit(self.picked))

    def show_study(self, key: str | None, page: int | None = None) -> None:
        """A key that is not held shows the newest study, or else the list of questions."""
        bundle = self._held()
        before = self.study
        held = {study.key: study for study in bundle.studies}
        study = held.get(key or "") or next(reversed(held.values()), None)
        self.study = study
        self.setCurrentIndex(0 if study is None else 1)
        if study is None:
            return
        self._list_studies(held.values())
        self.studies.setCurrentIndex(list(held).index(study.key))
        if page is None:
            page = self._natural_page(study, before)
        with QSignalBlocker(self.pages):
            self._list_pages(study)
            self.pages.setCurrentIndex(max(0, min(page, len(study.parts))))
        self._show_page(study, bundle)

    def _natural_page(self, study: StudyResult, before: StudyResult | None) -> int:
        if study.running and self.following:
            return len(study.parts)
        if before is not None and before.key == study.key:
            return self.pages.currentIndex()
        return 1

    def _list_studies(self, studies: Iterable[StudyResult]) -> None:
        box = self.studies
        entries = [(f"{each.title} · {'; '.join(each.devices)}", each.key) for each in studies]
        if entries != [(box.itemText(at), box.itemData(at)) for at in range(box.count())]:
            box.clear()
            for text, key in entries:
                box.addItem(text, key)
            widen_popup(box)

    def _list_pages(self, study: StudyResult) -> None:
        titles = ["Summary", *(result.part.title.replace("&", "&&") for result in study.parts)]
        if titles != [self.pages.tabText(at) for at in range(self.pages.count())]:
            while self.pages.count():
                self.pages.removeTab(0)
            for title in titles:
                self.pages.addTab(title)

    def refresh(self) -> None:
        self.show_study(self.study.key if self.study else None)

    def turn(self, by: int) -> bool:
        """To another page, if there is one that way."""
        page = self.pages.currentIndex()
        self.pages.setCurrentIndex(page + by)
        return page != self.pages.currentIndex()

    def _show_page(self, study: StudyResult, bundle: Bundle) -> None:
        page = self.pages.currentIndex()
        self.summary.setVisible(page == 0)
        self._split.setVisible(page > 0)
        if page == 0:
            self.metrics.hide()
            self.summary.show_html(summary_text(study, self._theme))
            return
        evidence = PartEvidence.of(study.parts[page - 1], bundle)
        part = evidence.part
        measuring = study.running and page == len(study.parts)
        if self.picked and all(row.point is not self.picked.point for row in evidence.rows):
            self.charts.clear_selection()
            self.picked = None
        metric = self._metric if self._metric in evidence.metrics else part.time
        self.metrics.setVisible(len(evidence.metrics) > 1 and part.chart != "ulps")
        self.metrics.setCurrentIndex(list(METRIC_NAMES).index(metric))
        if measuring:
            empty_text = "Measuring the first point…"
        elif evidence.result.sweep_keys:
            empty_text = "This part's measurements are not in the file."
        else:
            empty_text = "Nothing was measured."
        self.charts.show_part(evidence, metric, empty_text)
        projects = "projection" in part.answers  # its form changes the end of the answer
        whole = self.whole_button.isChecked()
        answer = answer_text(evidence.result, measuring, whole or projects, self._theme)
        self.answer.show_html(answer)
        self.context.show_html(context_text(evidence, metric, self._theme))
        self.context.setVisible(whole and not self.context.document().isEmpty())
        self.sizes.setVisible(projects and not study.running)
        self.sizes.show_sizes(part.projection)
        self._pick(self.picked)
        self._share_height()

    def _share_height(self) -> None:
        """Only when the chart or the room changes, so the splitter stays where it was put."""
        total = self._split.height()
        least = self.charts.least_height()
        whole = self.whole_button.isChecked()
        needed = self.answer.height_for(self._split.width())
        for row in (self._point_row, self.sizes):
            if not row.isHidden():
                needed += min(row.sizeHint().height(), row.maximumHeight())
        if (total, least, whole, needed) == self._laid_out:
            return
        self._laid_out = (total, least, whole, needed)
        chart = total * 0.55 if whole else max(total * 0.55, total - needed - 8)
        if not whole:
            # A chart that is cut off has lost its axis, whereas text reads well enough scrolled.
            chart = min(max(chart, least + 8), total * 0.88)
        self._split.setSizes([round(chart), total - round(chart)])

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._share_height()
        return False

    def _turned(self) -> None:
        self.following = False
        self.refresh()

    def _follow_link(self, link: QUrl) -> None:
        self.pages.setCurrentIndex(int(link.fragment()) + 1)

    def _choose_metric(self, index: int) -> None:
        self._metric = list(METRIC_NAMES)[index]
        self.refresh()

    def _pick(self, row: Row | None) -> None:
        self.picked = row
        self.open_button.setVisible(row is not None and row.point.status == "measured")
        if row is None:
            self.remark.setText("Choose a row or a point to open its run.")
            return
        kept = any(run.key == row.point.run_key for run in self._held().runs)
        self.open_button.setText("Open the run" if kept else "Run it again")
        remark = remark_of(row.point)
        self.remark.setText(f"{row.tag}, {row.case}: {row.point.outcome}. {remark}")

    def _project(self, data: str, device_memory: str) -> None:
        if self.study:
            try:
                self.projected.emit(projected_to(self.study, self._held(), data, device_memory))
            except InputError as error:
                self.sizes.problem.setText(f"✕ {message_of(error)}")

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.refresh()

    def view_state(self) -> dict[str, Any]:
        return {
            "study": self.study.key if self.study else None,
            "page": self.pages.currentIndex(),
            "metric": self._metric,
            "whole": self.whole_button.isChecked(),
        }

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        key = state.get("study")
        page = state.get("page")
        known = [metric for metric in METRIC_NAMES if metric == state.get("metric")]
        self._metric = known[0] if known else None
        self.following = False
        self.whole_button.setChecked(state.get("whole") is True)
        if not isinstance(page, int):
            page = None
        self.show_study(key if isinstance(key, str) else None, page)
