"""Which settings matter, and how a search went. Pure functions on a sweep."""

import math

import numpy as np

from clviz.model.base import Array
from clviz.model.timing import Metric
from clviz.sweeps.result import Sweep

MOST_LEVELS = 8  # a setting with more values has them put in so many ranges
SHRINKAGE = 1.0  # pulls the effect of a value that was seldom tried towards none


def best_so_far_ms(sweep: Sweep, metric: Metric) -> Array:
    """After each point. Infinite until one is sound."""
    times_ms = [point.ms(metric) if point.sound else math.inf for point in sweep.points]
    return np.minimum.accumulate(np.array(times_ms, float))


def effects(sweep: Sweep, metric: Metric) -> dict[str, float]:
    """By axis, largest first: the time at its worst value over that at its best, all else equal.

    A search tries good values together, so averages would credit each with the others' gains.
    One least-squares fit of the logarithm of the time, to all settings at once, parts them.
    """
    points = [point for point in sweep.points if point.sound and point.ms(metric) > 0]
    if len(points) < 2 or not sweep.axes:
        return {}
    columns = {}
    for axis in sweep.axes:
        values = sweep.values(axis)
        ranks = {value: rank for rank, value in enumerate(values)}
        levels = np.array([ranks[sweep.value(point, axis)] for point in points])
        levels = levels * min(len(values), MOST_LEVELS) // len(values)
        columns[axis] = (levels[:, None] == np.unique(levels)).astype(float)
    design = np.hstack(list(columns.values()))
    design -= design.mean(axis=0)
    logs = np.log([point.ms(metric) for point in points])
    steadied = design.T @ design + SHRINKAGE * np.eye(design.shape[1])
    fitted = np.linalg.solve(steadied, design.T @ (logs - logs.mean()))
    ends = np.cumsum([levels.shape[1] for levels in columns.values()])
    spreads = zip(columns, np.split(fitted, ends[:-1]), strict=True)
    found = {axis: math.exp(np.ptp(own)) for axis, own in spreads}
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))
