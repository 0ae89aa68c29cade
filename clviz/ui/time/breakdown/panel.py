"""Where the time went: bars, a table and latency distributions, with one sentence under them."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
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
from clviz.ui.charts.legend import verdict_text
from clviz.ui.theme import Theme
from clviz.ui.time.breakdown.bars import BreakdownPlot
from clviz.ui.time.breakdown.table import BreakdownTable, largest_so_far, summary
from clviz.ui.time.latency import LatencyPlot
from clviz.ui.widgets import inset

BARS, TABLE, LATENCY = range(3)
TABS = {
    "Bars": "The wall time of each ticked run, split by what the device was doing",
    "Table": "The figures for the chosen run, with the host's own split and the set-up",
    "Latency": "How long single commands wait and run. Waits overlap between commands, so they are never summed",
}


class BreakdownPanel(QWidget):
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
        bar.addWidget(self.copy_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(toolbar)
        layout.addWidget(self._pages, 1)
        layout.addWidget(self.sentence)

        self.tabs.currentChanged.connect(self._show_page)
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
        """The table, the latencies and the sentence are about `current`, or else the last ticked run."""
        self._run = current or (ticked[-1] if ticked else None)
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
        }

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        self.tabs.setCurrentIndex(
            next((i for i, name in enumerate(TABS) if name == state.get("page")), BARS)
        )
        self.shares_box.setChecked(state.get("shares") is True)

    def _as_shown(self, run: Run) -> Run:
        timing = self._so_far.get(run.key)
        return dataclasses.replace(run, timings=(timing,), shown_repeat=0) if timing else run

    def _show_bars(self) -> None:
        runs = list(self._ticked)
        if (
            self._run
            and self._run.key in self._so_far
            and all(run.key != self._run.key for run in runs)
        ):
            runs.append(self._run)  # a replayed run has a bar, ticked or not
        ends_ms = [run.timings[run.shown_repeat].wall_ms for run in runs if run.key in self._so_far]
        self.bars.show_runs(
            [self._as_shown(run) for run in runs], self._run, max(ends_ms, default=0.0)
        )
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
        self.copy_button.setVisible(page == TABLE)
        self.copy_button.setEnabled(run is not None)
        if page == TABLE:
            self.table.show_run(run)
        if run is None:
            self.sentence.setText("Press Run to fill this table." if page == TABLE else " ")
        elif page != BARS:
            self.sentence.setText(f"{run.title}   {verdict_text(run)}")
        elif run.key in self._so_far:
            self.sentence.setText(largest_so_far(run.timing))
        else:
            has_bar = any(each.key == run.key for each in self.bars.runs)
            self.sentence.setText(summary(run) if has_bar else f"{run.title}. {summary(run)}")
