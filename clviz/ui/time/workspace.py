"""The Time workspace: the breakdown, the work by name, what could be gained, and the timeline."""

import functools
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QScrollArea,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from clviz.model.run import BaseRun, Run
from clviz.model.timing import Timing
from clviz.ui.console import Console
from clviz.ui.theme import Theme, announcer, current
from clviz.ui.time.breakdown.names import NamedTimesPlot
from clviz.ui.time.breakdown.strip import BreakdownStrip
from clviz.ui.time.breakdown.table import TablePage
from clviz.ui.time.diagnosis.limits import LimitsPage
from clviz.ui.time.diagnosis.ranking import Ranking
from clviz.ui.time.diagnosis.shown import ShownDiagnosis
from clviz.ui.time.latency import LatencyPlot
from clviz.ui.time.timeline.panel import TimelinePanel
from clviz.ui.widgets import having, label, tip

EMPTY = "Press Run to see where the time goes: writing, the kernel, reading, or an idle device."
GAP_PX = 5  # as wide as a splitter's handle
# In units of the font's size. With no room for both, the middle becomes a page of the lower part.
LEAST_MIDDLE = 14
LEAST_LOWER = 17


class TimePage(StrEnum):
    """What the lower part shows. Bookmarks store these."""

    TIMELINE = "Timeline"
    LATENCY = "Latency"
    ROOFLINE = "Roofline"
    TABLE = "Table"
    GAINS = "Gains"  # the middle part, in a window too low to show it apart


_TIPS = {
    TimePage.TIMELINE: "Each call on the host, in the queue and on the device",
    TimePage.LATENCY: "How long single commands wait and run. Waits overlap, so are never summed",
    TimePage.ROOFLINE: "The kernel under the device's ceilings, and the device's measured limits",
    TimePage.TABLE: "The figures, by phase, by kernel or by buffer",
    TimePage.GAINS: "The time of each kernel and transfer, and what could be gained",
}


def _headed(heading: QWidget, body: QWidget, *controls: QWidget) -> QWidget:
    """A sheet with its heading on top, and controls at the right of that."""
    sheet = having(QWidget(), objectName="sheet")
    row = having(QHBoxLayout(), spacing=6)
    row.setContentsMargins(0, 3, 11, 1)
    row.addWidget(heading)
    row.addStretch()
    for control in controls:
        row.addWidget(control, control.sizePolicy().horizontalStretch())
    column = having(QVBoxLayout(sheet), spacing=0)
    column.setContentsMargins(0, 0, 0, 0)
    column.addLayout(row)
    column.addWidget(body, 1)
    return sheet


def _heading(text: str) -> QWidget:
    return having(label(text), objectName="heading")


def _scrolling(body: QWidget) -> QScrollArea:
    area = having(QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(body)
    return area


class TimeWorkspace(QStackedWidget):
    """Where the selected run's time went. Only the bars at the top show other runs too."""

    run_chosen = Signal(str)  # its key
    try_wanted = Signal(object)  # a Change
    measure_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._run: BaseRun | None = None
        self._diagnosis = ShownDiagnosis()
        self._is_low = False
        self.bars = BreakdownStrip()
        self.named = NamedTimesPlot()
        self.ranking = Ranking()
        self.console = Console()
        self.timeline = TimelinePanel()
        self.figures = TablePage()
        self.shares_box = having(QCheckBox("Shares"), styleSheet="margin: 4px 12px 0 4px")
        self.shares_box.setToolTip("Stretch each bar to 100%, to compare runs of unlike lengths")
        self.shares_box.setProperty("control", True)
        self.measure_button = having(QToolButton(), objectName="outlined")
        self.tabs = having(QTabBar(expanding=False), accessibleName="More about the time")
        self.tabs.setUsesScrollButtons(False)
        for page in TimePage:
            self.tabs.setTabToolTip(self.tabs.addTab(page), _TIPS[page])
        self.placeholder = having(
            label(EMPTY, wrap=True, muted=True),
            alignment=Qt.AlignmentFlag.AlignCenter,
            objectName="placeholder",
        )
        self._lay_out()
        self._connect()
        self.set_theme(current())
        self._set_low(False)

    def _lay_out(self) -> None:
        top = having(QWidget(), objectName="sheet")
        self._top = top
        top.installEventFilter(self)  # it grows with the runs that are ticked
        row = having(QHBoxLayout(top), spacing=0)
        row.setContentsMargins(0, 2, 0, 4)
        row.addWidget(self.bars, 1)
        row.addWidget(self.shares_box, 0, Qt.AlignmentFlag.AlignTop)

        self._middle = QSplitter(childrenCollapsible=False)
        self._middle.addWidget(_headed(_heading("Kernels and transfers"), _scrolling(self.named)))
        gains = _headed(_heading("What could be gained"), self.ranking, self.measure_button)
        # A program that is still running has no diagnosis, and may have something to say.
        self._beside = QStackedWidget()
        self._beside.addWidget(gains)
        self._beside.addWidget(_headed(_heading("What the program prints"), self.console))
        self._middle.addWidget(self._beside)
        self._middle.setSizes([4_200, 5_800])

        self._pages = QStackedWidget()
        self._pages.addWidget(self.timeline)
        self._pages.addWidget(self.figures)
        self._lower = _headed(self.tabs, self._pages, self.timeline.toolbar, self.figures.toolbar)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(self._lower)
        self._splitter = splitter

        body = QWidget()
        column = having(QVBoxLayout(body), spacing=GAP_PX)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(top)
        column.addWidget(splitter, 1)
        self.addWidget(self.placeholder)
        self.addWidget(_scrolling(body))

    def _connect(self) -> None:
        self.tabs.currentChanged.connect(self._show_page)
        self.shares_box.toggled.connect(self.bars.set_shares)
        self.bars.run_chosen.connect(lambda run: self.run_chosen.emit(run.key))
        self.ranking.try_wanted.connect(self.try_wanted)
        # It is disabled while it works, which would drop the focus.
        self.measure_button.clicked.connect(lambda: self.ranking.setFocus())
        self.measure_button.clicked.connect(self.measure_wanted)
        announcer().applied.connect(self.set_theme)

    @functools.cached_property
    def latency(self) -> LatencyPlot:
        plot = LatencyPlot()
        self._pages.addWidget(plot)
        return plot

    @functools.cached_property
    def limits(self) -> LimitsPage:
        page = LimitsPage()
        page.roofline.run_chosen.connect(self.run_chosen)
        self._pages.addWidget(page)
        return page

    @property
    def page(self) -> TimePage:
        return list(TimePage)[self.tabs.currentIndex()]

    def turn_to(self, page: TimePage) -> None:
        if page != TimePage.GAINS or self._is_low:
            self.tabs.setCurrentIndex(list(TimePage).index(page))

    def set_theme(self, theme: Theme) -> None:
        self.timeline.set_theme(theme)
        self.figures.table.set_theme(theme)
        self._middle.setMinimumHeight(round(LEAST_MIDDLE * theme.font_pt))
        self._lower.setMinimumHeight(round(LEAST_LOWER * theme.font_pt))
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fit()
        return False

    def _fit(self) -> None:
        parts_px = self._middle.minimumHeight() + self._lower.minimumHeight()
        is_low = self.height() < self._top.sizeHint().height() + parts_px + 2 * GAP_PX
        if self.isVisible() and is_low != self._is_low:
            self._set_low(is_low)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._fit()

    def _set_low(self, is_low: bool) -> None:
        self._is_low = is_low
        if is_low:
            self._pages.addWidget(self._middle)
        else:
            if self.page == TimePage.GAINS:
                self.turn_to(TimePage.TIMELINE)
            self._splitter.insertWidget(0, self._middle)
            self._middle.show()
            self._splitter.setSizes([4_600, 5_400])
        self.tabs.setTabVisible(list(TimePage).index(TimePage.GAINS), is_low)
        self._show_page()

    def show_runs(
        self,
        ticked: Sequence[BaseRun],
        selected: BaseRun | None,
        names: Mapping[str, str] | None = None,
    ) -> None:
        self.setCurrentIndex(0 if selected is None else 1)
        self.bars.compare(ticked, selected, names)
        self.shares_box.setVisible(len(self.bars.runs) > 1 or self.shares_box.isChecked())
        if selected is not self._run:
            self._run = selected
            self.named.show_run(selected)
            self.timeline.show_run(selected)
            self._show_printing(selected)
            self._show_page()

    def _show_printing(self, run: BaseRun | None) -> None:
        if run is None or isinstance(run, Run) or not run.running:
            self._beside.setCurrentIndex(0)
            return
        self.console.show_log(run.log)
        self._beside.setCurrentIndex(1)

    def show_diagnosis(self, shown: ShownDiagnosis) -> None:
        self._diagnosis = shown
        self.ranking.show_state(shown)
        self.measure_button.setEnabled(shown.can_run)
        hint = "Tells memory from arithmetic. It takes a few seconds, best on an idle machine."
        self.measure_button.setToolTip(tip(shown.obstacle or hint))
        self.measure_button.setText("Measure again" if shown.limits else "Measure limits")
        self._show_page()

    def show_replay(self, so_far: Mapping[str, Timing]) -> None:
        self.bars.show_replay(so_far)
        self._show_page()

    def view_state(self) -> dict[str, Any]:
        return {
            "page": self.page.value,
            "shares": self.shares_box.isChecked(),
            "by": self.figures.by.currentData(),
        }

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        """Release 0.1.0 also had a page called Bars, which is now always in view."""
        for page in TimePage:
            if page == state.get("page"):
                self.turn_to(page)
        by = self.figures.by
        by.setCurrentIndex(max(0, by.findData(str(state.get("by")))))
        self.shares_box.setChecked(state.get("shares") is True)

    def _show_page(self) -> None:
        """Only the page in view is brought up to date, as a live run arrives 20 times a second."""
        page = self.page
        shown = self._diagnosis
        self.timeline.toolbar.setVisible(page == TimePage.TIMELINE)
        self.figures.toolbar.setVisible(page == TimePage.TABLE)
        unmeasured = shown.limits is None and shown.device_here
        self.measure_button.setVisible(unmeasured or page == TimePage.ROOFLINE)
        match page:
            case TimePage.TIMELINE:
                self._pages.setCurrentWidget(self.timeline)
            case TimePage.LATENCY:
                self.latency.show_run(self._run)
                self._pages.setCurrentWidget(self.latency)
            case TimePage.ROOFLINE:
                self.limits.show_state(shown)
                self._pages.setCurrentWidget(self.limits)
            case TimePage.TABLE:
                self.figures.show_run(self._run and self.bars.as_shown(self._run))
                self._pages.setCurrentWidget(self.figures)
            case TimePage.GAINS:
                self._pages.setCurrentWidget(self._middle)
