"""One channel of one run, laid out and decimated for drawing."""

import time
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from clviz.analysis.outputs.envelope import EXTREMES, Pyramid, SampleSource, Window, robust_range
from clviz.model.base import Array
from clviz.model.finding import Damage
from clviz.model.run import BaseRun, Channel
from clviz.ui.charts.marks import KINDS, bit, kind_of
from clviz.ui.charts.painting import Range
from clviz.ui.output.layout import Layout, item_of
from clviz.ui.output.sources import DifferenceTable, Marks, Values

# Values alone; values with their reference; or values less a baseline.
Content: TypeAlias = Literal["values", "compared", "difference"]


@dataclass(frozen=True)
class Sample:
    """One recorded value, with its place in its run and what is wrong with it."""

    channel: str
    output: str
    item: int
    step: int | None  # None where the output has no time axis
    damage: Damage
    value: float
    expected: float | None
    run_key: str


def sample_at(run: BaseRun, channel: Channel, row: int, column: int) -> Sample | None:
    if not (0 <= row < len(channel.values) and 0 <= column < channel.plan.recorded):
        return None
    expected = None
    if channel.expected is not None and row < len(channel.expected):
        expected = channel.expected[row, column].item()
    return Sample(
        channel=channel.name,
        output=channel.output,
        item=item_of(channel.plan, column),
        step=channel.plan.step_of(row) if channel.plan.timed else None,
        damage=kind_of(Marks(channel)[row : row + 1, column : column + 1][0, 0]),
        value=channel.values[row, column].item(),
        expected=expected,
        run_key=run.key,
    )


class Sheet:
    """A channel's values, reference and marks at every level of detail.

    It takes rows in a slice at a time, so it can follow a live run without stalling the window.
    """

    def __init__(self, run: BaseRun, channel: Channel, layout: Layout, content: Content) -> None:
        self.run = run
        self.channel = channel
        self.layout = layout
        self.content = content
        capacity = (layout.rows.length, layout.columns.length)
        self.values = Pyramid(EXTREMES, capacity)
        self.reference = Pyramid(EXTREMES, capacity)
        self.marks = Pyramid((np.bitwise_or,), capacity)
        self.counts: dict[Damage, int] = {}  # of the kinds present, the most common first
        self.limits: Range | None = None
        # Where the values mostly lie. A bin shows whichever extreme is further from it.
        self.typical = 0.0
        self._block_counts: dict[int, list[int]] = {}

    @property
    def pending(self) -> bool:
        return any(pyramid.pending for pyramid in (self.values, self.reference, self.marks))

    def follow(self, run: BaseRun, channel: Channel, baseline: Array | None = None) -> None:
        """Take the first snapshot of a run, or a later one whose earlier rows are the same."""
        before = self.channel
        self.run = run
        self.channel = channel
        self.values.follow(self.layout.arrange(self.table_of(channel, baseline)), self.values.done)
        if self.content == "compared" and channel.expected is not None:
            expected = self.layout.arrange(Values(channel.expected))
            self.reference.follow(expected, self.reference.done)
        # Rows that a check has only now reached may have turned out bad.
        settled = self.marks.done
        if _checked_rows(before) != _checked_rows(channel):
            settled = 0 if self.layout.folded else _checked_rows(before)
        self.marks.follow(self.layout.arrange(Marks(channel)), settled)

    def table_of(self, channel: Channel, baseline: Array | None) -> SampleSource:
        if self.content == "difference":
            subtracted = channel.values[:0] if baseline is None else baseline
            return DifferenceTable(channel.values, subtracted)
        return Values(channel.values)

    def advance(self, deadline: float) -> None:
        """Take in new rows until there are none, or the clock passes `deadline`."""
        while self.pending:
            for pyramid in (self.values, self.reference):
                if pyramid.pending:
                    pyramid.advance()
            if self.marks.pending:
                start, masks = self.marks.advance()
                present = int(np.bitwise_or.reduce(masks, axis=None))
                self._block_counts[start] = [
                    int(np.count_nonzero(masks == bit(kind))) if present & bit(kind) else 0
                    for kind in KINDS
                ]
            if time.perf_counter() > deadline:
                break
        blocks = [counts for start, counts in self._block_counts.items() if start < self.marks.done]
        totals = sorted(zip(map(sum, zip(*blocks, strict=True)), KINDS, strict=False), reverse=True)
        self.counts = {kind: total for total, kind in totals if total}
        self._measure()

    def sample(self, row: int, column: int) -> Sample | None:
        return sample_at(self.run, self.channel, *self.layout.sample(row, column))

    def locate(self, window: Window, i: int, j: int, mask: int) -> tuple[int, int]:
        """The cell of a bad sample in one bin of the marks."""
        rows, columns = window.cells(i, j)
        if window.bin[0] * window.bin[1] > 1 << 16:
            spans = ((rows.start, rows.stop), (columns.start, columns.stop))
            finer = self.marks.window(*spans, (64, 64))
            if finer is not None and finer.bin != window.bin:
                return self.first_in(finer, mask)
        found = (self.marks.source[rows, columns] & mask) != 0
        down, across = divmod(int(found.argmax()), found.shape[1])
        return rows.start + down, columns.start + across

    def first_in(self, window: Window, mask: int = 0xFF) -> tuple[int, int]:
        i, j = np.argwhere(window.grids[0] & mask)[0].tolist()
        return self.locate(window, i, j, mask)

    def _measure(self) -> None:
        window = self.values.overview()
        reference = self.reference.overview()
        if window is None:
            self.limits = None
            return
        extremes = np.concatenate(window.grids, axis=None)
        expected = np.concatenate(reference.grids, axis=None) if reference else None
        self.limits = robust_range(extremes, expected)
        finite = extremes[np.isfinite(extremes)]
        self.typical = 0.0
        if finite.size and self.content != "difference":
            self.typical = float(np.percentile(finite, 50, method="nearest"))


def _checked_rows(channel: Channel) -> int:
    return 0 if channel.damage is None else len(channel.damage)
