"""Where the time went: bars, tables and latency distributions, with one sentence under them."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from clviz.model.run import Run
from clviz.model.timing import Timing
from clviz.model.units import duration, percent
from clviz.ui.charts.legend import verdict_text
from clviz.ui.theme import Theme
from clviz.ui.time.breakdown.bars import BreakdownPlot, stopped_early
from clviz.ui.time.breakdown.table import TABLES, BreakdownTable
from clviz.ui.time.latency import LatencyPlot
from clviz.ui.widgets import inset

BARS, TABLE, LATENCY = range(3)
TABS = {
    "Bars": "The wall time of each ticked run, split by what the device was doing",
    "Table": "The figures for the chosen run: by phase, by kernel or by buffer",
    "Latency": "How long single commands wait and run. "
    "Waits overlap between commands, so they are never summed",
}


def summary(run: Run) -> str:
    """One sentence on the largest part of the wall time."""
    timing = run.timing
    if timing.wall_ms <= 0 or not any(timing.phases_ms.values()):
        return "Setting up…" if run.running else "No time was measured."
    phase = max(timing.phases_ms, key=lambda name: timing.phases_ms[name])
    share = percent(timing.phases_ms[phase], timing.wall_ms)
    waits = "between steps" if run.plan.rounds > 1 else "between commands"
    head = f"About {share} {phase} (estimate)" if timing.estimated else f"{share} {phase}"
    reason = {
        "idle": f"the device waits for the host {waits}.",
        "kernel": "computing is the largest part of the time.",
        "read": "copying results to the host is the largest part.",
        "write": "copying inputs to the device is the largest part.",
    }[phase]
    text = f"{head}: {reason}"
    if stopped_early(timing):
        apparent = duration(timing.apparent_ms)
        text += f" The clock stopped at {apparent}, before the queue had drained."
    return text


def largest_so_far(timing: Timing) -> str:
    """Short enough for one line, so that the bars do not jump as it changes."""
    if timing.wall_ms <= 0:
        return "The clock has not started."
    phase = max(timing.phases_ms, key=lambda name: timing.phases_ms[name])
    return f"So far: {percent(timing.phases_ms[phase], timing.wall_ms)} {phase}."


class BreakdownPanel(QWidget):
    """Bars for the ticked runs, and figures for the current one."""

    run_chosen = Signal(object)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._run: Run | None = None
        self._ticked: Sequence[Run] = ()
        self._so_far: Mapping[str, Timing] = {}
        self.bars = BreakdownPlot()
        self.table = BreakdownTable()
        self.tabs = QTabBar(expanding=False)
        for name, tip in TABS.items():
            self.tabs.setTabToolTip(self.tabs.addTab(name), tip)
        self.shares_box = QCheckBox("Shares")
        self.shares_box.setToolTip(
            "Stretch every bar to 100%, to compare runs of very different lengths"
        )
        self.table_by = QComboBox()
        for key in TABLES:
            self.table_by.addItem(f"By {key}", key)
        self.table_by.setAccessibleName("What the table lists")
        self.table_by.setToolTip("Split the time by phase, by kernel or by buffer")
        self.table_by.setStyleSheet("QComboBox { padding-top: 1px; padding-bottom: 1px }")
        self.copy_button = QToolButton()
        self.copy_button.setText("Copy")
        self.copy_button.setToolTip("Copy the table, in milliseconds, for a spreadsheet")
        self.sentence = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.sentence.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        inset(self.sentence, 10, 3)

        self._scroller = QScrollArea(widgetResizable=True)
        self._scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroller.setWidget(self.bars)
        self._pages = QStackedWidget()
        for page in (self._scroller, self.table):
            self._pages.addWidget(page)
        toolbar = QWidget()
        toolbar.setProperty("control", True)
        bar = QHBoxLayout(toolbar)
        bar.setContentsMargins(0, 0, 10, 0)
        bar.addWidget(self.tabs)
        bar.addStretch()
        bar.addWidget(self.shares_box)
        bar.addWidget(self.table_by)
        bar.addWidget(self.copy_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(toolbar)
        layout.addWidget(self._pages, 1)
        layout.addWidget(self.sentence)

        self.tabs.currentChanged.connect(self._show_page)
        self.table_by.currentIndexChanged.connect(self._show_page)
        self.shares_box.toggled.connect(self.bars.set_shares)
        self.copy_button.clicked.connect(self.table.copy)
        self.bars.run_chosen.connect(self.run_chosen)
        self._show_page()

    @functools.cached_property
    def latency(self) -> LatencyPlot:
        """Made when it is first wanted, which keeps start-up quick."""
        plot = LatencyPlot()
        self._pages.addWidget(plot)
        return plot

    def set_theme(self, theme: Theme) -> None:
        self.bars.set_theme(theme)
        self.table.set_theme(theme)
        if self._pages.widget(LATENCY):
            self.latency.set_theme(theme)
        self.bars.setMinimumHeight(self.bars.least_height())

    def show_runs(self, ticked: Sequence[Run], current: Run | None) -> None:
        """All but the bars is about `current`, or else the last ticked run."""
        self._run = current
        if current is None and ticked:
            self._run = ticked[-1]
        self._ticked = ticked
        self._show_bars()
        self._show_page()

    def show_replay(self, so_far: Mapping[str, Timing]) -> None:
        """Show these runs, by key, as they stood at an instant. The others stay whole."""
        self._so_far = so_far
        self._show_bars()
        self._show_page()

    def view_state(self) -> dict[str, Any]:
        return {
            "page": self.tabs.tabText(self.tabs.currentIndex()),
            "shares": self.shares_box.isChecked(),
            "by": self.table_by.currentData(),
        }

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        page = str(state.get("page"))
        self.tabs.setCurrentIndex(list(TABS).index(page) if page in TABS else BARS)
        self.table_by.setCurrentIndex(max(0, self.table_by.findData(str(state.get("by")))))
        self.shares_box.setChecked(state.get("shares") is True)

    def _as_shown(self, run: Run) -> Run:
        timing = self._so_far.get(run.key)
        return dataclasses.replace(run, timings=(timing,), shown_repeat=0) if timing else run

    def _show_bars(self) -> None:
        runs = list(self._ticked)
        replayed = self._run and self._run.key in self._so_far
        if self._run and replayed and self._run.key not in [run.key for run in runs]:
            runs.append(self._run)  # it has a bar, ticked or not
        ends_ms = [run.timings[run.shown_repeat].wall_ms for run in runs if run.key in self._so_far]
        shown = [self._as_shown(run) for run in runs]
        self.bars.show_runs(shown, self._run, least_ms=max(ends_ms, default=0.0))
        self.bars.setMinimumHeight(self.bars.least_height())
        if self._run and not runs:
            self.bars.set_empty_text("Tick runs in the run list to compare them here.")

    def _show_page(self) -> None:
        """Only the page in view is brought up to date, as a live run arrives 20 times a second."""
        page = self.tabs.currentIndex()
        run = self._run and self._as_shown(self._run)
        if page == LATENCY or self._pages.widget(LATENCY):
            self.latency.show_run(run if page == LATENCY else None)
        self._pages.setCurrentIndex(page)
        self.shares_box.setVisible(page == BARS)
        self.table_by.setVisible(page == TABLE)
        self.copy_button.setVisible(page == TABLE)
        self.copy_button.setEnabled(run is not None)
        if page == TABLE:
            self.table.show_run(run, self.table_by.currentData())
        self.sentence.setText(self._sentence(page, run))

    def _sentence(self, page: int, run: Run | None) -> str:
        if run is None:
            return "Press Run to fill this table." if page == TABLE else " "
        if page == TABLE and not self.table.rowCount():
            by = self.table_by.currentData()
            if run.running or run.key in self._so_far:
                return f"Times by {by} appear when the run ends."
            return f"{run.title} has no times by {by}."
        if page != BARS:
            return f"{run.title}   {verdict_text(run)}"
        if run.key in self._so_far:
            return largest_so_far(run.timing)
        has_bar = any(each.key == run.key for each in self.bars.runs)
        return summary(run) if has_bar else f"{run.title}. {summary(run)}"
