"""Every limit of a run, costliest first."""

import re

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QLabel, QProgressBar, QPushButton, QScrollArea, QVBoxLayout, QWidget

from clviz.analysis.diagnosis import limits_note
from clviz.model.advice import Advice, Change, times
from clviz.model.units import duration, percent
from clviz.ui.panels.diagnosis_strip import Shown
from clviz.ui.theme import VERDICT_SYMBOLS
from clviz.ui.widgets import label

EMPTY = "Press Run. What limits the run is ranked here, with the most that each change could gain."


def _prose(text: str, muted: bool = False) -> QLabel:
    """Wrapped, but never between a number and its unit."""
    joined = re.sub(r"(?<=\d) (?=([mµn]?s|[KMGT]iB|[kMGT]?(B|FLOP)/s)\b)", "\N{NO-BREAK SPACE}", text)
    return label(joined, wrap=True, muted=muted, selectable=True)


def _bold(text: str) -> QLabel:
    made = _prose(text)
    made.setStyleSheet("font-weight: 600")
    return made


class Ranking(QScrollArea):
    try_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("What limits this run")
        self.setStyleSheet("Ranking { border: 1px solid transparent } Ranking:focus { border-color: palette(accent) }")
        self.buttons: list[tuple[Change, QPushButton]] = []
        self._drawn: object = None

    def show_state(self, shown: Shown) -> None:
        content = (shown.run is None, shown.diagnosis, shown.came_from, shown.tried)
        if content != self._drawn:  # or a tick in the run list would lose the reader's place
            self._drawn = content
            self._build(shown)
        for change, button in self.buttons:
            button.setEnabled(shown.can_run)
            button.setToolTip(shown.try_tip(change))

    def _build(self, shown: Shown) -> None:
        self.buttons = []
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(12, 8, 12, 8)
        column.setSpacing(3)
        if trial := shown.came_from:
            column.addWidget(_bold(f"{VERDICT_SYMBOLS[trial.verdict]} {trial.text}"))
            column.addSpacing(8)
        # What there is to say about the device's limits stands beside them.
        notes = [note for note in shown.diagnosis.notes if note != limits_note(shown.limits)] if shown.run else [EMPTY]
        if notes:
            column.addWidget(label(" ".join(notes), wrap=True, muted=True))
            column.addSpacing(6)
        for rank, advice in enumerate(shown.diagnosis.advice, 1):
            self._add(column, rank, advice, shown)
        column.addStretch()
        # The old page may hold the very button whose click led here.
        if old := self.takeWidget():
            old.deleteLater()
        self.setWidget(page)

    def _add(self, column: QVBoxLayout, rank: int, advice: Advice, shown: Shown) -> None:
        bar = QProgressBar(textVisible=False, maximum=1000, value=round(1000 * advice.cost_ms / advice.wall_ms))
        bar.setFixedSize(90, 8)
        bar.setToolTip(f"{percent(advice.cost_ms, advice.wall_ms)} of the wall time")
        top = QHBoxLayout()
        top.setSpacing(8)
        top.addWidget(_bold(f"{rank}. {advice.title}"), 1)
        top.addWidget(bar)
        column.addLayout(top)
        column.addWidget(_prose(advice.message))
        column.addWidget(_prose(f"{advice.remedy} {advice.bound}", muted=True))
        if change := advice.change:
            trial = next((each for each in reversed(shown.tried) if each.change.choices == change.choices), None)
            button = QPushButton("Try it again" if trial else "Try it")
            button.clicked.connect(lambda: self.setFocus())  # the button is disabled while it works
            button.clicked.connect(lambda: self.try_wanted.emit(change))
            self.buttons.append((change, button))
            gain = times(advice.wall_ms * change.work_factor / change.predicted_ms)
            each = " per item" * (change.work_factor > 1)
            offer = f"With {change.label}: {duration(change.predicted_ms)} at best, {gain} as fast{each}."
            row = QHBoxLayout()
            row.setSpacing(8)
            row.addWidget(button)
            row.addWidget(_prose(trial.text if trial else offer), 1)
            column.addLayout(row)
        column.addSpacing(10)
