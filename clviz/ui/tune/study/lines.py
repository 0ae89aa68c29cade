"""A sweep's lines, with what a study adds to them."""

import dataclasses
import math

import numpy as np
from PySide6.QtGui import QPainter

from clviz.analysis.noise import LEAST_MS
from clviz.model.base import Array
from clviz.model.timing import Metric
from clviz.studies.answers.evidence import PartEvidence
from clviz.studies.answers.staircase import stairs_of
from clviz.studies.answers.thread import figure_for
from clviz.sweeps.axes import axis_value
from clviz.sweeps.result import Sweep
from clviz.ui.charts.legend import Entry
from clviz.ui.charts.painting import FAR_PX, PixelFrame, draw_line
from clviz.ui.tune.study.rows import draw_diamond
from clviz.ui.tune.sweep.lines import SweepLines


class StudyLines(SweepLines):
    """Adds NumPy's times, the thread's figures, and the edges of any stairs."""

    def __init__(self) -> None:
        self.evidence: PartEvidence | None = None
        self.guides: list[tuple[Array, Array]] = []  # dashed lines, on the axes' scales
        self.quoted: list[tuple[float, float, str]] = []  # the thread's: x, y and the line's colour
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

    def arrange_sweep(self, sweep: Sweep, metric: Metric) -> str | None:
        self.guides = []
        self.quoted = []
        self.edges = []
        problem = super().arrange_sweep(sweep, metric)
        evidence = self.evidence
        if problem or evidence is None:
            return problem
        # The answer says it case by case, where a sweep's heading takes each device at its best.
        self.heading = ""
        if len(sweep.devices) == 1:
            self.heading = sweep.device_label(next(iter(sweep.devices)))
        if len(self.lines) > len(sweep.devices):
            self.crossovers = []
        self._add_numpy(evidence, sweep)
        has_stairs = "staircase" in evidence.part.answers and metric == "kernel"
        if has_stairs and self.placement.kind != "slots":
            self._add_stairs(evidence, sweep)
        if metric == evidence.part.time:
            self._add_thread(evidence, sweep)
        self._make_room()
        return None

    def _make_room(self) -> None:
        added = [y for _, y, _ in self.quoted] + [float(y) for _, ys in self.guides for y in ys]
        if not added:
            return
        low, high = self.y_extent.whole
        margin = (max(high, *added) - min(low, *added)) * 0.06
        low = min(low, min(added) - margin) if self.log else 0.0
        high = max(high, max(added) + margin)
        self.y_extent = dataclasses.replace(self.y_extent, whole=(low, high))

    def _add_thread(self, evidence: PartEvidence, sweep: Sweep) -> None:
        rows = {id(row.point): row for row in evidence.rows}
        for line in self.lines:
            for index, x in zip(line.indices, line.x.tolist(), strict=True):
                row = rows.get(id(sweep.points[index]))
                if row and (figure := figure_for(evidence.part, row)):
                    self.quoted.append((x, self._y(figure.ms), line.style.colour))
        if self.quoted:
            self.legend.append(Entry("◇ the thread's figures", "text", self.theme.text))

    def _add_numpy(self, evidence: PartEvidence, sweep: Sweep) -> None:
        along = evidence.part.along
        placed = sorted(
            (self.placement.at(value), self._y(each.wall.median_ms))
            for each in evidence.result.baselines
            if each.wall and (value := axis_value(each.spec, along)) in sweep.values(along)
        )
        timed = [each.wall for each in evidence.result.baselines if each.wall]
        # How a kernel is launched means nothing to NumPy, so its one time is a level line.
        if len(timed) == 1 and not along.startswith(("items", "steps", "params.")):
            placed = [(x, self._y(timed[0].median_ms)) for x in self.placement.extent]
        if len(placed) > 1:
            x, y = np.array(placed).T
            self.guides.append((x, y))
            self.legend.append(Entry("NumPy, not ported", "dashed", self.theme.reference))

    def _add_stairs(self, evidence: PartEvidence, sweep: Sweep) -> None:
        for line in evidence.lines().values():
            rows = [row for row in line if row.point.groups and row.sweep is sweep]
            if rows and (stairs := stairs_of(rows)):
                known = [row.point.groups or 0 for row in rows]
                places = [self.placement.at(row.at(evidence.part.along)) for row in rows]
                edges = np.arange(stairs.first, known[-1], stairs.width) + 0.5
                self.edges += np.interp(edges, known, places).tolist()
                text = f"every {stairs.width:,} groups"
                self.legend.append(Entry(text, "dashed", self.theme.reference))

    def draw_sweep(self, painter: QPainter, sweep: Sweep, frame: PixelFrame) -> None:
        super().draw_sweep(painter, sweep, frame)
        theme = self.theme
        upright = [(np.full(2, x), np.array(frame.y)) for x in self.edges]
        for xs, ys in (*self.guides, *upright):
            across = frame.px(xs).clip(-FAR_PX, FAR_PX)
            width = theme.line_width * 0.8
            draw_line(painter, across, frame.py(ys), theme.reference, width, dashed=True)
        for x, y, colour in self.quoted:
            draw_diamond(painter, self.theme, frame.point(x, y), colour)
