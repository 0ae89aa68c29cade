"""A sweep's lines, with what a study adds: NumPy, the thread's figures, and the edges of any stairs."""

import math

import numpy as np
from PySide6.QtGui import QPainter

from clviz.analysis.noise import LEAST_MS
from clviz.model.base import Array
from clviz.studies.answers.evidence import PartEvidence
from clviz.studies.answers.staircase import stairs_of
from clviz.studies.answers.thread import figure_for
from clviz.sweeps.axes import axis_value
from clviz.sweeps.result import Metric, Sweep
from clviz.ui.charts.legend import Entry
from clviz.ui.charts.painting import PixelFrame, draw_line
from clviz.ui.tune.study.bars import draw_diamond
from clviz.ui.tune.sweep.lines import SweepLines


class StudyLines(SweepLines):
    def __init__(self) -> None:
        self.evidence: PartEvidence | None = None
        self.guides: list[tuple[Array, Array]] = []  # dashed lines, on the axes' scales
        self.quoted: list[
            tuple[float, float, str]
        ] = []  # the thread's figures, in the colours of their lines
        self.edges: list[float] = []  # where one stair ends and the next begins
        super().__init__()

    def show_part(self, evidence: PartEvidence, sweep: Sweep, metric: Metric) -> None:
        self.evidence = evidence
        self.chosen_metric = metric
        self.along = evidence.part.along
        self.log = evidence.part.log
        self.setAccessibleName(evidence.part.title)
        self.set_sweep(sweep)

    def _y(self, ms: float) -> float:
        return math.log10(max(ms, LEAST_MS)) if self.log else ms

    def arrange(self, sweep: Sweep, metric: Metric) -> str | None:
        self.guides = []
        self.quoted = []
        self.edges = []
        if (problem := super().arrange(sweep, metric)) or not (evidence := self.evidence):
            return problem
        # The answer says it case by case, where a sweep's heading would take each device at its best.
        self.heading = (
            ", ".join(map(sweep.device_label, sweep.devices)) if len(sweep.devices) == 1 else ""
        )
        if len(self.lines) > len(sweep.devices):
            self.crossovers = []
        self._add_numpy(evidence, sweep, metric)
        if (
            "staircase" in evidence.part.answers
            and metric == "kernel"
            and self._placement.kind != "slots"
        ):
            self._add_stairs(evidence, sweep)
        self._add_thread(evidence, sweep, metric)
        added = [y for _, y, _ in self.quoted] + [float(y) for _, ys in self.guides for y in ys]
        if added and not self._zoomed:
            low, high = self.plotItem.vb.viewRange()[1]
            margin = (max(high, *added) - min(low, *added)) * 0.06
            low = min(low, min(added) - margin) if self.log else 0.0
            self.plotItem.vb.setYRange(low, max(high, max(added) + margin), padding=0)
        return None

    def _add_thread(self, evidence: PartEvidence, sweep: Sweep, metric: Metric) -> None:
        rows = {id(row.point): row for row in evidence.rows}
        for line in self.lines if metric == evidence.part.time else ():
            for index, x in zip(line.indices, line.x.tolist(), strict=True):
                if (row := rows.get(id(sweep.points[index]))) and (
                    figure := figure_for(evidence.part, row)
                ):
                    self.quoted.append((x, self._y(figure.ms), line.style.colour))
        if self.quoted:
            self.legend.append(Entry("◇ the thread's figures", "text", self.theme.text))

    def _add_numpy(self, evidence: PartEvidence, sweep: Sweep, metric: Metric) -> None:
        along = evidence.part.along
        placed = sorted(
            (self._placement.at(value), self._y(each.wall.median_ms))
            for each in evidence.result.baselines
            if each.wall and (value := axis_value(each.spec, along)) in sweep.values(along)
        )
        timed = [each.wall for each in evidence.result.baselines if each.wall]
        if len(timed) == 1 and not along.startswith(
            ("items", "steps", "params.")
        ):  # a launch means nothing to NumPy
            placed = [(x, self._y(timed[0].median_ms)) for x in self._placement.extent]
        if len(placed) > 1:
            x, y = np.array(placed).T
            self.guides.append((x, y))
            self.legend.append(Entry("NumPy, not ported", "dashed", self.theme.reference))

    def _add_stairs(self, evidence: PartEvidence, sweep: Sweep) -> None:
        for line in evidence.lines().values():
            rows = [row for row in line if row.point.groups and row.sweep is sweep]
            if rows and (stairs := stairs_of(rows)):
                known = [row.point.groups or 0 for row in rows]
                places = [self._placement.at(row.at(evidence.part.along)) for row in rows]
                edges = np.interp(
                    np.arange(stairs.first, known[-1], stairs.width) + 0.5, known, places
                )
                self.edges += edges.tolist()
                text = f"every {stairs.width:,} groups"
                self.legend.append(Entry(text, "dashed", self.theme.reference))

    def draw(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        super().draw(painter, sweep, frame)
        upright = [(np.full(2, x), np.array(frame.y)) for x in self.edges]
        for xs, ys in (*self.guides, *upright):
            across = frame.px(xs).clip(-2e4, 2e4)
            down = frame.py(ys).clip(-2e4, 2e4)
            draw_line(
                painter,
                across,
                down,
                self.theme.reference,
                self.theme.line_width * 0.8,
                dashed=True,
            )
        for x, y, colour in self.quoted:
            draw_diamond(painter, self.theme, frame.point(x, y), colour)
