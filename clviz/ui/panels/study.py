"""The Study tab: for each part, its chart above its answer, with the thread's figures beside that."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, QUrl, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QPushButton,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from clviz.analysis.answers import projected_to
from clviz.analysis.answers.evidence import Evidence, Row
from clviz.model.bundle import Bundle
from clviz.model.errors import InputError
from clviz.model.study import StudyResult
from clviz.model.sweep import METRIC_NAMES, Metric
from clviz.ui.panels.menu_button import MORE, menu_button
from clviz.ui.panels.study_charts import StudyCharts
from clviz.ui.panels.study_chooser import StudyChooser
from clviz.ui.panels.study_sizes import SizesForm
from clviz.ui.panels.study_text import answer_text, context_text, summary_text
from clviz.ui.theme import Theme, current
from clviz.ui.widgets import combo, label, widen_popup

FOCUS_RING = "QTextBrowser:focus { border-color: palette(highlight); }"


class _Text(QTextBrowser):
    def __init__(self, name: str) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName(name)
        self.setStyleSheet("QTextBrowser { border-color: palette(base); border-radius: 0; }" + FOCUS_RING)
        self.document().setDocumentMargin(10)
        self.setMinimumHeight(self.fontMetrics().height() * 2)
        self._html = ""

    def show_html(self, text: str) -> None:
        if text != self._html:  # or each snapshot would lose the reader's place
            self._html = text
            self.setHtml(text)


def _boxed(
    layout: QHBoxLayout | QVBoxLayout, *parts: tuple[QWidget, int], margins: tuple[int, ...] = (0, 0, 0, 0)
) -> QWidget:
    holder = QWidget()
    holder.setLayout(layout)
    layout.setContentsMargins(*margins)
    layout.setSpacing(6 if any(margins) else 0)
    for widget, stretch in parts:
        layout.addWidget(widget, stretch)
    return holder


class StudyPanel(QStackedWidget):
    """`held` gives every study, with the sweeps and runs that they refer to."""

    open_wanted = Signal(object)  # a Row
    projected = Signal(object)  # a StudyResult, with its answers for other sizes
    wants_room = True

    def __init__(self, held: Callable[[], Bundle]) -> None:
        super().__init__()
        self._held, self._theme = held, current()
        self.study: StudyResult | None = None
        self.picked: Row | None = None
        self.following = False  # turns to each part as it starts, until the user chooses one
        self._metric: Metric | None = None
        self._laid_out: object = None
        self.chooser, self.charts, self.sizes = StudyChooser(), StudyCharts(), SizesForm()
        self.studies, self.metrics = combo(), QComboBox()
        more, self.more_menu = menu_button(MORE, "Rename or remove this study")
        self.studies.setAccessibleName("Study")
        self.metrics.setAccessibleName("Time to plot")
        self.metrics.addItems([name.capitalize() for name in METRIC_NAMES.values()])
        self.pages = QTabBar(expanding=False)
        self.summary, self.answer, self.context = _Text("Summary"), _Text("Answer"), _Text("Thread and method")
        self.remark, self.open_button = label(muted=True), QPushButton()
        self.remark.setMinimumWidth(1)
        self._point_row = _boxed(QHBoxLayout(), (self.remark, 1), (self.open_button, 0), margins=(12, 2, 8, 2))
        words = _boxed(QHBoxLayout(), (self.answer, 5), (self.context, 3))
        self._split = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._split.addWidget(self.charts)
        self._split.addWidget(_boxed(QVBoxLayout(), (self._point_row, 0), (self.sizes, 0), (words, 1)))
        top = _boxed(QHBoxLayout(), (self.studies, 1), (self.metrics, 0), (more, 0), margins=(8, 4, 8, 0))
        for control in (top, self._point_row, self.sizes, self.context):
            control.setProperty("control", True)  # folded away in a talk
        self.addWidget(self.chooser)
        self.addWidget(_boxed(QVBoxLayout(), (top, 0), (self.pages, 0), (self.summary, 1), (self._split, 1)))

        self.studies.activated.connect(lambda index: self.show_study(self.studies.itemData(index)))
        self.metrics.activated.connect(self._choose_metric)
        self._split.installEventFilter(self)
        self.pages.currentChanged.connect(self._turned)
        self.summary.anchorClicked.connect(self._follow_link)
        self.charts.picked.connect(self._pick)
        self.sizes.edited.connect(self._project)
        self.open_button.clicked.connect(lambda: self.open_wanted.emit(self.picked))

    def show_study(self, key: str | None, page: int | None = None) -> None:
        """Page 0 is the summary. A key that is not held shows the newest study, or the list of questions."""
        bundle, before = self._held(), self.study
        held = {study.key: study for study in bundle.studies}
        self.study = study = held.get(key or "") or next(reversed(held.values()), None)
        self.setCurrentIndex(int(study is not None))
        if study is None:
            return
        entries = [(f"{each.title} · {'; '.join(each.devices)}", each.key) for each in held.values()]
        if entries != [(self.studies.itemText(at), self.studies.itemData(at)) for at in range(self.studies.count())]:
            self.studies.clear()
            for text, each in entries:
                self.studies.addItem(text, each)
            widen_popup(self.studies)
        self.studies.setCurrentIndex(list(held).index(study.key))
        if page is None:
            same = before is not None and before.key == study.key
            page = len(study.parts) if study.running and self.following else self.pages.currentIndex() if same else 1
        self.pages.blockSignals(True)
        titles = ["Summary", *(result.part.title.replace("&", "&&") for result in study.parts)]
        if titles != [self.pages.tabText(at) for at in range(self.pages.count())]:
            while self.pages.count():
                self.pages.removeTab(0)
            for title in titles:
                self.pages.addTab(title)
        self.pages.setCurrentIndex(max(0, min(page, len(study.parts))))
        self.pages.blockSignals(False)
        self._show_page(study, bundle)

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
        evidence = Evidence.of(study.parts[page - 1], bundle)
        part, measuring = evidence.part, study.running and page == len(study.parts)
        if self.picked and all(row.point is not self.picked.point for row in evidence.rows):
            self.charts.clear_selection()
            self.picked = None
        metric = self._metric if self._metric in evidence.metrics else part.time
        self.metrics.setVisible(len(evidence.metrics) > 1 and part.chart != "ulps")
        self.metrics.setCurrentIndex(list(METRIC_NAMES).index(metric))
        missing = (
            "This part's measurements are not in the file." if evidence.result.sweep_keys else "Nothing was measured."
        )
        self.charts.show_part(evidence, metric, "Measuring the first point…" if measuring else missing)
        self.answer.show_html(answer_text(evidence.result, measuring, self._theme))
        self.context.show_html(context_text(evidence, metric, self._theme))
        self.context.setVisible(not self.context.document().isEmpty())
        self.sizes.setVisible("projection" in part.answers and not study.running)
        self.sizes.show_sizes(part.projection)
        self._pick(self.picked)
        self._share_height()

    def _share_height(self) -> None:
        """When the chart or the room changes. Otherwise the splitter stays where the user put it."""
        total, rows = self._split.height(), self.charts.heights()
        if (total, rows) != self._laid_out:
            self._laid_out = total, rows
            # A chart that is cut off has lost its axis, whereas text reads well enough when scrolled.
            chart = min(max(rows[0] + 8, min(rows[1], total * 0.68)), total * 0.88) if rows else total * 0.62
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
        self.remark.setText(f"{row.tag}, {row.case}: {row.point.outcome}. {' '.join(row.point.remark.split())}")

    def _project(self, data: str, device_memory: str) -> None:
        if self.study:
            try:
                self.projected.emit(projected_to(self.study, self._held(), data, device_memory))
            except InputError as error:
                self.sizes.problem.setText(f"✕ {error}")

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.charts.set_theme(theme)
        self.refresh()

    def view_state(self) -> dict[str, Any]:
        return {"study": self.study and self.study.key, "page": self.pages.currentIndex(), "metric": self._metric}

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        key, page = state.get("study"), state.get("page")
        self._metric = next((metric for metric in METRIC_NAMES if metric == state.get("metric")), None)
        self.following = False
        self.show_study(key if isinstance(key, str) else None, page if isinstance(page, int) else None)
