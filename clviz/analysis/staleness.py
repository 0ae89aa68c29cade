"""Finds the earlier step that a wrong row of values really belongs to."""

import numpy as np

from clviz.analysis.tolerance import widen
from clviz.model.base import Array

PROBES = 12  # items compared while searching; the match is then verified on every item
BLOCK = 256
NEAR = 512  # reads complete in order, so the source is usually just after the last one
FAR = 1 << 15  # the longest lag that is looked for afresh


def probe_columns(width: int) -> Array:
    return np.unique(np.linspace(0, width - 1, PROBES).round().astype(np.int64))


def _clean(values: Array) -> Array:
    wide = widen(values).astype(np.float64)
    wide[~(np.abs(wide) < 1e100)] = 0.0
    return wide


def nearest_earlier(probed: Array, history: Array, rows: Array, first: int, last: int) -> Array:
    """For each of `rows`, the row of `history` in [first, last) that comes before it and is most like it."""
    window = _clean(history[first : min(last, int(rows[-1]))])
    centre = window.mean(axis=0)
    window -= centre
    score = (_clean(probed) - centre) @ (-2 * window.T)
    score += (window * window).sum(axis=1)
    ahead = max(0, int(rows[0]) - first)
    np.copyto(score[:, ahead:], np.inf, where=np.arange(first + ahead, first + len(window)) >= rows[:, None])
    # Of equally good rows, the latest.
    found: Array = first + len(window) - 1 - score[:, ::-1].argmin(axis=1)
    return found


def source_of_samples(values: Array, expected: Array, row: int, columns: Array) -> int:
    """The earlier row that best explains these wrong samples of one row."""
    some = columns[probe_columns(len(columns))]
    first = max(0, row - FAR)
    gaps = np.abs(_clean(expected[first:row, some]) - _clean(values[row, some]))
    gaps.sort(axis=1)
    return row - 1 - int(gaps[::-1, len(some) // 2].argmin())
