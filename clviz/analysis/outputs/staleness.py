"""Finds the earlier step that a wrong row of values really belongs to."""

import numpy as np

from clviz.analysis.outputs.tolerance import widen
from clviz.model.base import Array

PROBES = 12  # items compared while searching; the match is then verified on every item
BLOCK = 256
NEAR = 512  # reads complete in order, so the source is usually just after the last one
FAR = 1 << 15  # the longest lag that is looked for afresh
# BLAS hands a larger product to its threads, and on a busy machine waiting for them takes many
# times as long.
PRODUCT_SIZE = 1 << 18


def probe_columns(width: int) -> Array:
    return np.unique(np.linspace(0, width - 1, PROBES).round().astype(np.int64))


def _clean(values: Array) -> Array:
    wide = widen(values).astype(np.float64)
    wide[~(np.abs(wide) < 1e100)] = 0.0
    return wide


def nearest_earlier(probed: Array, history: Array, rows: Array, first: int, last: int) -> Array:
    """For each of `rows`, the likest of the rows before it in `history[first:last]`."""
    end = min(last, int(rows[-1]))
    # Backwards, so that of equally good rows the latest is found.
    window = _clean(history[first:end][::-1])
    centre = window.mean(axis=0)
    window -= centre
    # The squared distance, less the part that is the same for every row of the window, as one
    # product.
    weights = np.vstack([-2 * window.T, np.einsum("ij,ij->i", window, window)])
    seen = np.column_stack([_clean(probed) - centre, np.ones(len(rows))])
    found = np.empty_like(rows)
    size = max(1, PRODUCT_SIZE // weights.size)
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        top = min(end, int(some[-1]))
        score = seen[start : start + size] @ weights[:, end - top :]
        later = np.arange(top - 1, some[0] - 1, -1)
        np.copyto(score[:, : len(later)], np.inf, where=later >= some[:, None])
        found[start : start + size] = top - 1 - score.argmin(axis=1)
    return found


def source_of_samples(values: Array, expected: Array, row: int, columns: Array) -> int:
    """The earlier row that best explains these wrong samples of one row."""
    some = columns[probe_columns(len(columns))]
    first = max(0, row - FAR)
    gaps = np.abs(_clean(expected[first:row, some]) - _clean(values[row, some]))
    gaps.sort(axis=1)
    return row - 1 - int(gaps[::-1, len(some) // 2].argmin())
