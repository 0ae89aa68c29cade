"""Tells honest divergence from damage.

Near a firing threshold, rounding alone can add or remove a whole spike, so no tolerance on the
trace is both tight and safe. But each honest step still follows from the step before it. Where a
manifest gives a one-step function, an item that leaves the reference while every one of its steps
is right has only drifted.
"""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from clviz.analysis.outputs.tolerance import distance
from clviz.model.base import Array

# Rows of every output for some columns, to the rows that should follow them.
Advance: TypeAlias = Callable[[dict[str, Array], Array], dict[str, Array]]

FIRST_BLOCK = 16
BLOCK_SAMPLES = 1 << 18


def forgive_divergence(
    values: Mapping[str, Array],
    expected: Mapping[str, Array],
    wrong: Mapping[str, Array],
    step_atol: Mapping[str, float],
    advance: Advance,
) -> Array:
    """Clear `wrong` in place where an item drifted honestly, and return those items' columns."""
    names = list(values)
    anywhere = np.logical_or.reduce([wrong[name] for name in names])
    rows = len(anywhere)
    leaves = anywhere.argmax(axis=0)
    # The first step has no step before it, so it must match the reference itself, and closely.
    starts_right = np.logical_and.reduce(
        [distance(values[n][0], expected[n][0]) <= step_atol[n] for n in names]
    )
    columns = np.flatnonzero(anywhere.any(axis=0) & starts_right)
    broken = {name: np.zeros_like(anywhere) for name in names}
    first = 1
    size = FIRST_BLOCK
    while first < rows and len(columns):
        last = min(rows, first + size)
        before = {name: values[name][first - 1 : last - 1, columns] for name in names}
        predicted = advance(before, columns)
        breaks = np.zeros((last - first, len(columns)), bool)
        for name in names:
            off = ~(distance(values[name][first:last, columns], predicted[name]) <= step_atol[name])
            broken[name][first:last, columns] = off
            breaks |= off
        # A wrong step before the item left the reference means that it did not leave honestly.
        breaks_early = breaks.any(axis=0) & (first + breaks.argmax(axis=0) <= leaves[columns])
        columns = columns[~breaks_early]
        first = last
        size = min(4 * size, max(FIRST_BLOCK, BLOCK_SAMPLES // max(len(columns), 1)))
    if len(columns):
        # From there on the one-step test is the judge. A bad sample also spoils the prediction that
        # follows it.
        spoiled = np.logical_or.reduce([broken[name][:, columns] for name in names])
        for name in names:
            judged = broken[name][:, columns]
            judged[1:] &= ~spoiled[:-1] | ~np.isfinite(values[name][1:, columns])
            wrong[name][:, columns] = judged
    return columns
