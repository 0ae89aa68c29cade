"""Tables worked out from a channel a piece at a time.

A whole copy of 33 million samples would stall the window.
"""

from dataclasses import dataclass

import numpy as np

from clviz.analysis.outputs.envelope import SampleSource
from clviz.model.base import Array
from clviz.model.finding import Damage
from clviz.model.run import Channel
from clviz.model.types import is_poison
from clviz.ui.charts.marks import bit


@dataclass(frozen=True)
class Values:
    """Samples of any type as floats."""

    array: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    def __getitem__(self, key: tuple[slice, slice]) -> Array:
        dtype = np.promote_types(self.array.dtype, np.float32)
        # Garbage memory holds signalling NaNs, which fmin does not skip. Adding 0 makes them quiet.
        with np.errstate(invalid="ignore"):
            floats: Array = np.add(self.array[key], 0, dtype=dtype)
        return floats


@dataclass(frozen=True)
class DifferenceTable:
    """`a - b`, over the rows that both have."""

    a: Array
    b: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return min(len(self.a), len(self.b)), self.a.shape[1]

    def __getitem__(self, key: tuple[slice, slice]) -> Array:
        rows = self.shape[0]
        a = self.a[:rows][key]
        b = self.b[:rows][key]
        if a.dtype == b.dtype and a.dtype.kind in "iu":
            # As floats, two large integers that differ by one would look equal.
            gap = np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)
            return np.where(a < b, -1.0, 1.0) * gap
        with np.errstate(invalid="ignore", over="ignore"):
            difference: Array = np.subtract(a, b, dtype=np.result_type(a, b, np.float32))
        return difference


@dataclass(frozen=True)
class Marks:
    """A bit for each kind of damage, so that merged bins still tell every kind inside them.

    In rows that no check has reached, a NaN is marked all the same: a line would only show it as
    a tiny gap.
    """

    channel: Channel

    @property
    def shape(self) -> tuple[int, ...]:
        return self.channel.values.shape

    def __getitem__(self, key: tuple[slice, slice]) -> Array:
        channel = self.channel
        values = channel.values[key]
        masks = np.zeros(values.shape, np.uint8)
        checked = 0
        if channel.damage is not None:
            codes = channel.damage[: len(channel.values)][key]
            checked = len(codes)
            if codes.any():
                masks[:checked] = (np.uint8(1) << codes.astype(np.uint8, copy=False)) >> 1
        if values.dtype.kind == "f" and not np.isfinite(values[checked:]).all():
            odd = ~np.isfinite(values)
            odd[:checked] = False
            if channel.expected is not None:
                expected = channel.expected[: len(channel.values)][key]
                odd[: len(expected)] &= np.isfinite(expected)
            masks[odd] = bit(Damage.NON_FINITE)
            unwritten = 0 if channel.plan.declared.partial else bit(Damage.UNWRITTEN)
            masks[odd & is_poison(values)] = unwritten
        return masks


@dataclass(frozen=True)
class Folded:
    """One row of a table, wrapped into rows of `width`."""

    source: SampleSource
    row: int
    width: int

    @property
    def shape(self) -> tuple[int, ...]:
        rows, columns = self.source.shape
        if self.row >= rows:
            return 0, self.width
        return -(-columns // self.width), self.width

    def __getitem__(self, key: tuple[slice, slice]) -> Array:
        start, stop, _ = key[0].indices(self.shape[0])
        flat = self.source[self.row : self.row + 1, start * self.width : stop * self.width].ravel()
        if short := -len(flat) % self.width:
            filler = np.nan if flat.dtype.kind == "f" else 0
            flat = np.concatenate((flat, np.full(short, filler, flat.dtype)))
        return flat.reshape(-1, self.width)[:, key[1]]


def value_of(source: SampleSource, row: int, column: int) -> float:
    # A frame may mark a hundred samples, and slicing costs ten times more.
    if isinstance(source, Values):
        return float(source.array.item(row, column))
    return float(source[row : row + 1, column : column + 1].item())


def next_marked(
    channel: Channel, after: tuple[int, int] | None, direction: int
) -> tuple[int, int] | None:
    """The row and column of the nearest bad sample beyond `after`, by step and then by item."""
    rows = len(channel.values)
    width = channel.plan.recorded
    begin = 0
    end = rows * width
    if after is not None:
        place = after[0] * width + after[1]
        if direction > 0:
            begin = place + 1
        else:
            end = min(place, end)
    marks = Marks(channel)
    block = 1 << 20
    down = max(1, block // width)
    for row in range(begin // width, -(-end // width), down)[::direction]:
        for column in range(0, width, block)[::direction]:
            masks = marks[row : row + down, column : column + block]
            if masks.any():
                found = np.flatnonzero(masks) + row * width + column
                found = found[(found >= begin) & (found < end)]
                if len(found):
                    return divmod(int(found[0 if direction > 0 else -1]), width)
    return None
