"""The chart of one part of a study, or a chart for each device side by side."""

import functools

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QScrollArea, QWidget

from clviz.model.timing import Metric
from clviz.studies.answers.evidence import PartEvidence
from clviz.ui.charts.base import Chart
from clviz.ui.tune.study.lines import StudyLines
from clviz.ui.tune.study.rows import StudyBars, StudyUlps


class StudyCharts(QScrollArea):
    """Holds every kind of chart, and shows those that the part asks for."""

    picked = Signal(object)  # a Row

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.bars = StudyBars()
        self.ulps = StudyUlps()
        self.lines: list[StudyLines] = []
        self.shown: list[Chart] = []
        self._holder = QWidget()
        self._row = QHBoxLayout(self._holder)
        self._row.setContentsMargins(0, 0, 0, 0)
        self._row.setSpacing(1)
        self.setWidget(self._holder)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for plot in (self.bars, self.ulps):
            self._row.addWidget(plot, 1)
            plot.picked.connect(self.picked)

    def show_part(self, evidence: PartEvidence, metric: Metric, empty_text: str) -> None:
        if evidence.part.chart == "lines" and evidence.sweeps:
            while len(self.lines) < len(evidence.sweeps):
                line = StudyLines()
                self.lines.append(line)
                self._row.addWidget(line, 1)
                line.picked.connect(functools.partial(self._pick, line))
            self.shown = list(self.lines[: len(evidence.sweeps)])
            for line, sweep in zip(self.lines, evidence.sweeps, strict=False):
                line.show_part(evidence, sweep, metric)
            self._holder.setMinimumHeight(0)
        else:
            as_ulps = evidence.part.chart == "ulps" and evidence.result.ulps
            plot = self.ulps if as_ulps else self.bars
            plot.show_part(evidence, metric)
            plot.set_empty_text(None if plot.bands else empty_text)
            self._holder.setMinimumHeight(plot.least_height())
            self.shown = [plot]
        for each in (self.bars, self.ulps, *self.lines):
            each.setVisible(each in self.shown)

    def least_height(self) -> int:
        """What a chart of rows needs, to be seen whole. Lines take what they get."""
        return self._holder.minimumHeight()

    def clear_selection(self) -> None:
        self.bars.selected = None
        self.ulps.selected = None
        for line in self.lines:
            line.select(None)

    def _pick(self, plot: StudyLines, index: int) -> None:
        if plot.evidence and plot.sweep:
            point = plot.sweep.points[index]
            self.picked.emit(next((row for row in plot.evidence.rows if row.point is point), None))
