"""Shrinks millions of samples to one value a pixel, and never loses an extreme on the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from clviz.model.base import Array

Span: TypeAlias = tuple[int, int]  # first index, and one past the last
EXTREMES = (np.fmin, np.fmax)  # these skip NaN, so a spike beside one survives
BLOCK_SAMPLES = 1 << 18
SMALLEST_LEVEL = 1 << 14
CHEAP_SAMPLES = 1 << 20
# The most that one window reads, even if its bins must then be coarser than asked.
MOST_SAMPLES = 1 << 22
OUTLIER_SPANS = 50
TRUSTED_SPANS = 5.0  # the same, where a reference gives the span
ABSURD = 1e20


class SampleSource(Protocol):
    """A table that is read a piece at a time, so it need never exist whole. An array is one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: tuple[slice, slice], /) -> Array: ...


def shrink(op: np.ufunc, table: Array, factors: Span) -> Array:
    """Combine each block of `factors` cells into one. Partial blocks at the edges count too."""
    for axis, factor in enumerate(factors):
        if factor == 1 or table.size == 0:
            continue
        if factor > 32:
            table = op.reduceat(table, np.arange(0, table.shape[axis], factor), axis)
            continue
        # NumPy reduces short runs slowly, so these are folded in one offset at a time.
        lines = table.swapaxes(0, axis)
        result = lines[::factor].copy(order="K")
        for offset in range(1, min(factor, len(lines))):
            part = lines[offset::factor]
            op(result[: len(part)], part, out=result[: len(part)])
        table = result.swapaxes(0, axis)
    return table


@dataclass(frozen=True)
class Window:
    """Bins over part of a table: a grid for each of the pyramid's operations."""

    grids: tuple[Array, ...]
    rows: Span
    columns: Span
    bin: Span  # rows and columns in one bin

    def cells(self, i: int, j: int) -> tuple[slice, slice]:
        row = self.rows[0] + i * self.bin[0]
        column = self.columns[0] + j * self.bin[1]
        return slice(row, min(row + self.bin[0], self.rows[1])), slice(column, column + self.bin[1])


class Pyramid:
    """Ever coarser copies of a table that grows by rows.

    It is built a block at a time, so no call takes long.
    """

    def __init__(self, ops: Sequence[np.ufunc], capacity: Span) -> None:
        self.ops = tuple(ops)
        self.source: SampleSource = np.empty((0, capacity[1]))
        self.done = 0  # rows taken in so far
        self._capacity = capacity
        self._block_rows = max(1, BLOCK_SAMPLES // capacity[1])
        self._factors = _level_factors(capacity)
        self._levels: dict[Span, list[Array]] = {}

    @property
    def pending(self) -> bool:
        return self.done < self.source.shape[0]

    def follow(self, source: SampleSource, unchanged_rows: int = 0) -> None:
        self.source = source
        self.done = min(self.done, unchanged_rows) if source.shape[0] >= self.done else 0

    def advance(self) -> tuple[int, Array]:
        """Take in one more block. Returns its first row and its samples."""
        start = self.done - self.done % self._block_rows
        stop = min(start + self._block_rows, self.source.shape[0])
        block = self.source[start:stop, :]
        for finer, factors in zip(self._factors, self._factors[1:], strict=False):
            first = start - start % factors[0]
            ratio = (factors[0] // finer[0], factors[1] // finer[1])
            if finer == (1, 1) and first == start:
                parts = [block] * len(self.ops)
            else:
                parts = self._read(finer, (first, stop), (0, self._capacity[1]))
            if factors not in self._levels:
                shape = [
                    -(-length // factor)
                    for length, factor in zip(self._capacity, factors, strict=True)
                ]
                self._levels[factors] = [np.empty(shape, block.dtype) for _ in self.ops]
            for op, part, level in zip(self.ops, parts, self._levels[factors], strict=True):
                level[first // factors[0] : -(-stop // factors[0])] = shrink(op, part, ratio)
        self.done = stop
        return start, block

    def window(self, rows: Span, columns: Span, bins: Span) -> Window | None:
        """At most about `bins` bins over these cells.

        Bins keep their edges during a pan, so nothing shimmers.
        """
        lengths = (rows[1] - rows[0], columns[1] - columns[0])
        if min(lengths) <= 0 or rows[0] >= self.done:
            return None
        need = (-(-lengths[0] // max(1, bins[0])), -(-lengths[1] // max(1, bins[1])))
        factors = self._level_for(need, math.prod(lengths))
        size = (-(-need[0] // factors[0]) * factors[0], -(-need[1] // factors[1]) * factors[1])
        rows = _aligned(rows, size[0], self.done)
        if need[1] == self._capacity[1]:
            size = (size[0], max(size[1], self._capacity[1]))
        columns = _aligned(columns, size[1], self._capacity[1])
        ratio = (size[0] // factors[0], size[1] // factors[1])
        parts = self._read(factors, rows, columns)
        grids = tuple(shrink(op, part, ratio) for op, part in zip(self.ops, parts, strict=True))
        return Window(grids, rows, columns, size)

    def overview(self) -> Window | None:
        return self.window((0, self._capacity[0]), (0, self._capacity[1]), (256, 64))

    def _level_for(self, need: Span, samples: int) -> Span:
        chosen = self._factors[0]
        for factors in self._factors[1:]:
            cost = samples // math.prod(chosen)
            # A level close to the bin's size rounds the bin up by much, so it is used only to save
            # real work.
            slack = 2 if cost <= CHEAP_SAMPLES else 1
            fits = all(
                factor == 1 or factor * slack <= most
                for factor, most in zip(factors, need, strict=True)
            )
            if not fits and cost <= MOST_SAMPLES:
                break
            chosen = factors
        return chosen

    def _read(self, factors: Span, rows: Span, columns: Span) -> list[Array]:
        down = slice(rows[0] // factors[0], -(-rows[1] // factors[0]))
        across = slice(columns[0] // factors[1], -(-columns[1] // factors[1]))
        if factors == (1, 1):
            return [self.source[down, across]] * len(self.ops)
        return [level[down, across] for level in self._levels[factors]]


def _aligned(span: Span, size: int, length: int) -> Span:
    return span[0] - span[0] % size, min(-(-span[1] // size) * size, length)


def _level_factors(shape: Span) -> list[Span]:
    """Each level shortens whichever side is then the longer."""
    levels = [(1, 1)]
    while math.prod(shape) > SMALLEST_LEVEL * math.prod(levels[-1]):
        down, across = levels[-1]
        step = 4
        if len(levels) == 1 and max(shape) > 1 << 16:
            step = 16  # saves memory on the largest level
        if shape[0] / down >= shape[1] / across:
            levels.append((down * step, across))
        else:
            levels.append((down, across * step))
    return levels


def robust_range(
    values: Array, trusted: Array | None = None, core_percent: float = 90
) -> tuple[float, float] | None:
    """The range of the values, less any so far out that they would flatten the rest.

    None if none is finite.
    """
    finite = values[np.isfinite(values)].astype(np.float64).clip(-1e300, 1e300)
    core = robust_range(trusted) if trusted is not None else None
    if core and core[0] < core[1]:
        low, high = core
        reach = TRUSTED_SPANS
        # Most values far off are a wrong factor, not outliers, and should be seen.
        middle = float(np.percentile(finite, 50, method="nearest")) if finite.size else low
        if not low - reach * (high - low) <= middle <= high + reach * (high - low):
            reach = max(reach, OUTLIER_SPANS * max(abs(low), abs(high)) / (high - low))
    elif finite.size:
        sane = finite[np.abs(finite) < ABSURD]
        finite = sane if sane.size * 10 > finite.size else finite
        low, high = np.percentile(
            finite, (50 - core_percent / 2, 50 + core_percent / 2), method="nearest"
        )
        reach = OUTLIER_SPANS
    else:
        return core
    margin = reach * (high - low) or math.inf
    kept = finite[(finite >= low - margin) & (finite <= high + margin)]
    return float(kept.min(initial=low)), float(kept.max(initial=high))


def outline(window: Window) -> tuple[Array, Array]:
    """Rows and values of a line through both extremes of each bin, in a window one column wide."""
    low, high = (grid[:, 0].astype(np.float64) for grid in window.grids)
    first = window.rows[0] + np.arange(len(low)) * window.bin[0]
    if window.bin[0] == 1:
        return first, low
    last = np.minimum(first + window.bin[0], window.rows[1]) - 1
    # Taking the extremes in the order of the trend makes the line exact wherever it only rises or
    # only falls.
    around = np.concatenate((low[:1], low, low[-1:]))
    falling = around[2:] < around[:-2]
    values = np.stack((np.where(falling, high, low), np.where(falling, low, high)), axis=1)
    return np.stack((first, last), axis=1).ravel(), values.ravel()
