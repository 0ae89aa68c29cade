"""Every limit of a run, costliest first, beside the roofline and the device's limits."""

import re

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from clviz.analysis.diagnosis import limits_note
from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.time.limits_table import disturbance, limit_rows, provenance
from clviz.analysis.time.roofline import place, why_unplaced
from clviz.model.finding import VERDICT_SYMBOLS
from clviz.model.limits import DeviceLimits
from clviz.model.units import duration, percent, times
from clviz.ui.theme import Theme
from clviz.ui.time.diagnosis.strip import ShownDiagnosis
from clviz.ui.time.roofline import RooflinePlot
from clviz.ui.widgets import inset, label, tip

EMPTY = "Press Run. What limits the run is ranked here, with the most that each change could gain."
NO_LIMITS_YET = "Press Measure limits. It takes a few seconds, once for each device and driver."
LIMITS_ELSEWHERE = "This run was saved without its device's limits, and the device is not here."
_BEFORE_A_UNIT = r"(?<=\d) (?=([mµn]?s|[KMGT]iB|[kMGT]?(B|FLOP)/s)\b)"


def _prose(text: str, muted: bool = False) -> QLabel:
    """Wrapped, but never between a number and its unit."""
    joined = re.sub(_BEFORE_A_UNIT, "\N{NO-BREAK SPACE}", text)
    return label(joined, wrap=True, muted=muted, selectable=True)


def _bold(text: str) -> QLabel:
    made = _prose(text)
    made.setStyleSheet("font-weight: 600")
    return made


def _offer(advice: Advice, change: Change) -> str:
    gain = f"{times(advice.wall_ms * change.work_factor / change.predicted_ms)} as fast"
    if change.work_factor > 1:
        gain += " per item"
    return f"With {change.label}: {duration(change.predicted_ms)} at best, {gain}."


class Ranking(QScrollArea):
    """Each limit with what it costs, and a button where clviz can try lifting it."""

    try_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("What limits this run")
        self.setStyleSheet(
            "Ranking { border: 1px solid transparent }"
            "Ranking:focus { border-color: palette(accent) }"
        )
        self.buttons: list[tuple[Change, QPushButton]] = []
        self._drawn: object = None

    def show_state(self, shown: ShownDiagnosis) -> None:
        content = (shown.run is None, shown.diagnosis, shown.came_from, shown.tried)
        if content != self._drawn:  # or a tick in the run list would lose the reader's place
            self._drawn = content
            self._build(shown)
        for change, button in self.buttons:
            button.setEnabled(shown.can_run)
            button.setToolTip(shown.try_tip(change))

    def _build(self, shown: ShownDiagnosis) -> None:
        self.buttons = []
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(12, 8, 12, 8)
        column.setSpacing(3)
        if trial := shown.came_from:
            column.addWidget(_bold(f"{VERDICT_SYMBOLS[trial.verdict]} {trial.text}"))
            column.addSpacing(8)
        notes = [EMPTY]
        if shown.run:
            # What there is to say about the device's limits stands beside them.
            notes = [note for note in shown.diagnosis.notes if note != limits_note(shown.limits)]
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

    def _add(self, column: QVBoxLayout, rank: int, advice: Advice, shown: ShownDiagnosis) -> None:
        bar = QProgressBar(textVisible=False, maximum=1000)
        bar.setValue(round(1000 * advice.cost_ms / advice.wall_ms))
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
            trials = [each for each in shown.tried if each.change.choices == change.choices]
            button = QPushButton("Try it again" if trials else "Try it")
            button.clicked.connect(lambda: self.setFocus())  # the button is disabled while it works
            button.clicked.connect(lambda: self.try_wanted.emit(change))
            self.buttons.append((change, button))
            row = QHBoxLayout()
            row.setSpacing(8)
            row.addWidget(button)
            row.addWidget(_prose(trials[-1].text if trials else _offer(advice, change)), 1)
            column.addLayout(row)
        column.addSpacing(10)


class LimitsTable(QWidget):
    """What was measured of a device, with when and how."""

    def __init__(self) -> None:
        super().__init__()
        self.tree = QTreeWidget()
        self.tree.setRootIsDecorated(False)
        self.tree.setAccessibleName("Device limits")
        self.tree.setHeaderLabels(["", "Limit", "Measured"])
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.note = label(NO_LIMITS_YET, wrap=True, muted=True)
        inset(self.note, 6, 2)
        self._limits: DeviceLimits | None = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.tree, 1)
        layout.addWidget(self.note)
        self._fill()

    def show_limits(self, limits: DeviceLimits | None) -> None:
        if limits != self._limits:
            self._limits = limits
            self._fill()

    def _fill(self) -> None:
        limits = self._limits
        section = ""
        self.tree.clear()
        self.tree.setVisible(limits is not None)
        if limits is None:
            self.note.setAlignment(Qt.AlignmentFlag.AlignCenter)
            self.note.setText(NO_LIMITS_YET)
            return
        self.note.setAlignment(Qt.AlignmentFlag.AlignLeft)
        self.note.setText(f"{limits.device_label}. {provenance(limits)} {disturbance(limits)}")
        for row in limit_rows(limits):
            heading = "" if row.section == section else f"{row.section}  "
            section = row.section
            item = QTreeWidgetItem([heading, f"{row.name}  ", row.value])
            for column in range(3):
                item.setToolTip(column, tip(row.meaning))
            self.tree.addTopLevelItem(item)


class DiagnosisPanel(QWidget):
    """Draws a `ShownDiagnosis`, and asks for trials and measurements without making them."""

    try_wanted = Signal(object)
    measure_wanted = Signal()
    run_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.ranking = Ranking()
        self.roofline = RooflinePlot()
        self.limits = LimitsTable()
        self.caption = label(wrap=True, selectable=True)
        inset(self.caption, 6, 2)
        self.measure_button = QPushButton()
        self.measure_button.setStyleSheet("padding: 1px 8px")
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.roofline, 1)
        column.addWidget(self.caption)
        corner = QWidget()
        row = QHBoxLayout(corner)
        row.setContentsMargins(0, 2, 6, 2)
        row.addWidget(self.measure_button)
        self.sides = QTabWidget(documentMode=True)
        self.sides.addTab(page, "Roofline")
        self.sides.addTab(self.limits, "Device limits")
        self.sides.setCornerWidget(corner)
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(self.ranking)
        splitter.addWidget(self.sides)
        splitter.setSizes([10_000, 10_000])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(splitter)
        self.ranking.try_wanted.connect(self.try_wanted)
        # It is disabled while it works, which would drop the focus.
        self.measure_button.clicked.connect(lambda: self.sides.setFocus())
        self.measure_button.clicked.connect(self.measure_wanted)
        self.roofline.run_chosen.connect(self.run_chosen)

    def set_theme(self, theme: Theme) -> None:
        self.roofline.set_theme(theme)

    def show_state(self, shown: ShownDiagnosis) -> None:
        run = shown.run
        limits = shown.limits
        self.ranking.show_state(shown)
        self.measure_button.setText("Measure again" if limits else "Measure limits")
        self.measure_button.setEnabled(shown.can_run)
        hint = shown.obstacle or "Best done while the machine is otherwise idle."
        self.measure_button.setToolTip(tip(hint))
        if run and run.running:  # drawing would take time from the run that is being measured
            self.caption.setText(why_unplaced(run))
            return
        self.limits.show_limits(limits)
        self.roofline.show_runs(limits, run, shown.others)
        if limits is None and shown.device and not shown.device_here:
            self.roofline.set_empty_text(LIMITS_ELSEWHERE)
        if run is None:
            text = "Press Run to place a run."
        elif placement := place(run):
            text = placement.text
        else:
            text = why_unplaced(run)
        if limits and limits.disturbed:
            text += " The ceilings were measured on a busy machine."
        self.caption.setText(text)
        self.caption.setVisible(limits is not None)
