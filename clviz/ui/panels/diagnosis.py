"""The Diagnosis tab: the ranking, beside the roofline and the device's limits."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QSplitter, QTabWidget, QVBoxLayout, QWidget

from clviz.analysis.roofline import place, why_unplaced
from clviz.ui.panels.diagnosis_ranking import Ranking
from clviz.ui.panels.diagnosis_strip import Shown
from clviz.ui.panels.limits import LimitsTable
from clviz.ui.plots.roofline import RooflinePlot
from clviz.ui.theme import Theme
from clviz.ui.widgets import inset, label, tip


class DiagnosisPanel(QWidget):
    try_wanted = Signal(object)
    measure_wanted = Signal()
    run_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.ranking, self.roofline, self.limits = Ranking(), RooflinePlot(), LimitsTable()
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
        self.measure_button.clicked.connect(lambda: self.sides.setFocus())  # it is disabled while it works
        self.measure_button.clicked.connect(self.measure_wanted)
        self.roofline.run_chosen.connect(self.run_chosen)

    def set_theme(self, theme: Theme) -> None:
        self.roofline.set_theme(theme)

    def show_state(self, shown: Shown) -> None:
        run, limits = shown.run, shown.limits
        self.ranking.show_state(shown)
        self.measure_button.setText("Measure again" if limits else "Measure limits")
        self.measure_button.setEnabled(shown.can_run)
        self.measure_button.setToolTip(tip(shown.obstacle or "Best done while the machine is otherwise idle."))
        if run and run.running:  # drawing would take time from the run that is being measured
            self.caption.setText(why_unplaced(run))
            return
        self.limits.show_limits(limits)
        self.roofline.show_runs(limits, run, shown.others)
        if limits is None and shown.device and not shown.device_here:
            self.roofline.set_empty_text("This run was saved without its device's limits, and the device is not here.")
        placement = place(run) if run else None
        text = placement.text if placement else why_unplaced(run) if run else "Press Run to place a run."
        busy = " The ceilings were measured on a busy machine." if limits and limits.disturbed else ""
        self.caption.setText(text + busy)
        self.caption.setVisible(limits is not None)
