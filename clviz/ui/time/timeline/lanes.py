"""Draws one lane: slice by slice when zoomed in, and as per-pixel coverage when zoomed out."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from clviz.analysis.time.lanes import KINDS, Lane
from clviz.ui.charts.painting import CENTRE, draw_pixels, first_fitting, ink_on, write
from clviz.ui.theme import Theme, blend

PIXELS_PER_SLICE = 2.5  # any denser, and separate slices turn into moiré
MAX_SLICES = 400
MAX_LEVELS = 8
THINNEST_SLICED_PX = 5  # a thinner lane shows only when it is in use
HATCH_PX = 6


@dataclass(frozen=True)
class Slice:
    """One event of the log, where it is drawn in a lane."""

    row: int
    kind: str
    box: QRectF


class LaneView:
    """A lane, placed in a box, for one stretch of time."""

    def __init__(self, lane: Lane, box: QRectF, left_ns: float, right_ns: float) -> None:
        self.lane = lane
        self.box = box
        self.left_ns = left_ns
        self.right_ns = right_ns

    def pixel_of(self, ns: float) -> float:
        """Clamped to just outside the box, because Qt's rasteriser fails on huge coordinates."""
        share = (ns - self.left_ns) / (self.right_ns - self.left_ns)
        return self.box.left() + min(max(share * self.box.width(), -20), self.box.width() + 20)

    def ns_of(self, x: float) -> float:
        share = (x - self.box.left()) / self.box.width()
        return self.left_ns + share * (self.right_ns - self.left_ns)

    def row_at(self, point: QPointF) -> int | None:
        """The event within a few pixels of the pointer, so that thin slices can be hit."""

        def away_px(each: Slice) -> float:
            return max(each.box.left() - point.x(), point.x() - each.box.right(), 0)

        if self.slices is not None:
            near = [each for each in self.slices if each.box.adjusted(-3, -1, 3, 1).contains(point)]
            return min(near, key=away_px).row if near else None
        lane = self.lane
        now_ns = self.ns_of(point.x())
        found = lane.within(self.ns_of(point.x() - 2), self.ns_of(point.x() + 2))
        if found is None or not len(found):
            return None
        away_ns = np.maximum(np.maximum(lane.starts[found] - now_ns, now_ns - lane.ends[found]), 0)
        return int(lane.rows[found[np.argmin(away_ns)]])

    def draw(self, painter: QPainter, theme: Theme, labels: Callable[[int], list[str]]) -> None:
        painter.fillRect(self.box, QColor(blend(theme.surface, theme.grid, 0.6)))
        if self.slices is None:
            self.draw_coverage(painter, theme)
            return
        metrics = QFontMetricsF(painter.font())
        for each in self.slices:
            # Neighbours of one colour would merge without the gap.
            gap_px = 1 if each.box.width() > 3 else 0
            box = each.box.adjusted(0, 0, -gap_px, 0).intersected(self.box)
            fill = theme.phases[each.kind]
            painter.fillRect(box, QColor(fill))
            # Waiting is hollow. Paler would not do, as a pale read has the colour of a write.
            if self.lane.role == "queue" and min(box.width(), box.height()) > 4:
                fill = theme.surface
                painter.fillRect(box.adjusted(2, 2, -2, -2), QColor(fill))
            if box.width() > 12 and box.height() >= metrics.ascent():
                text = first_fitting(metrics, labels(each.row), box.width() - 6)
                write(painter, box, text, ink_on(fill), CENTRE)

    @functools.cached_property
    def slices(self) -> list[Slice] | None:
        """None where there are too many to tell apart."""
        lane = self.lane
        box = self.box
        if box.height() < THINNEST_SLICED_PX:
            return None
        stacked = lane.role == "queue"
        most = min(MAX_SLICES, int(box.width() / PIXELS_PER_SLICE))
        shown = lane.within(self.left_ns, self.right_ns, most)
        if shown is None:
            return None
        levels = lane.stack(shown, MAX_LEVELS) if stacked else [0] * len(shown)
        if levels is None:
            return None
        least_levels = 2 if stacked else 1
        gap_px = 1 if stacked else 0
        height = box.height() / max(least_levels, max(levels, default=0) + 1)
        fields = (lane.rows, lane.kinds, lane.starts, lane.ends)
        columns = [field[shown].tolist() for field in fields]
        found = []
        for level, row, kind, start, end in zip(levels, *columns, strict=True):
            left = round(self.pixel_of(start))
            width = max(1, round(self.pixel_of(end)) - left)
            bottom = round(box.bottom() - level * height)
            top = round(box.bottom() - (level + 1) * height) + gap_px
            found.append(Slice(row, KINDS[kind], QRectF(left, top, width, bottom - top)))
        return found

    def draw_coverage(self, painter: QPainter, theme: Theme) -> None:
        """Height is the share of time in use, or in the queue how many commands wait.

        Waiting is hatched.
        """
        edges_ns = np.linspace(self.left_ns, self.right_ns, max(1, round(self.box.width())) + 1)
        coverage = self.lane.coverage(edges_ns)
        deepest = 1
        if self.lane.role == "queue":
            deepest = max(1, math.ceil(coverage.sum(axis=0).max() - 1e-6))
        height = max(1, round(self.box.height()))
        pixels = np.zeros((height, coverage.shape[1]), np.uint32)
        levels = np.arange(height, 0, -1, dtype=np.float32)[:, None] - 0.5
        heights = coverage / deepest * height
        tops = np.cumsum(heights, axis=0, dtype=np.float32)
        # Work too brief to fill a pixel still shows, in the colour of its largest part.
        faint = np.flatnonzero((tops[-1] > 1e-6) & (tops[-1] < 1))
        tops[:, faint] = np.arange(len(KINDS))[:, None] >= heights[:, faint].argmax(axis=0)
        for name in reversed(self.lane.kind_names):
            colour = QColor(theme.phases[name]).rgba()
            np.copyto(pixels, colour, where=levels < tops[KINDS.index(name)])
        if self.lane.role == "queue":
            for offset in range(HATCH_PX):
                for blank in range(HATCH_PX - 2):
                    pixels[offset::HATCH_PX, (blank - offset) % HATCH_PX :: HATCH_PX] = 0
        draw_pixels(painter, self.box, pixels)
        if deepest > 1 and self.box.height() >= QFontMetricsF(painter.font()).height():
            text = f"up to {deepest:,} waiting"
            place = QFontMetricsF(painter.font()).boundingRect(text).adjusted(0, 0, 10, 2)
            place.moveTopLeft(self.box.topLeft())
            painter.fillRect(place, QColor(theme.surface))
            write(painter, place, text, theme.text, CENTRE)
