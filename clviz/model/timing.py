"""Where the time of a run went."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from clviz.model.base import Frozen


class Timing(Frozen):
    """One repeat. The phases sum to the wall time, and so does the host's split."""

    wall_ms: float  # until the queue had drained
    apparent_ms: float  # until the host loop stopped its clock
    phases_ms: dict[str, float]
    host_ms: dict[str, float]
    estimated: bool = False  # from a sample of the events: the run is going on, or was killed


class Quartiles(Frozen):
    low: float
    median: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        low, median, high = np.percentile(values, (25, 50, 75))
        return cls(low=float(low), median=float(median), high=float(high))


def median_timing(timings: Sequence[Timing]) -> Timing:
    """The repeat with the median wall time. Medians taken phase by phase would not sum to it."""
    ordered = sorted(timings, key=lambda timing: timing.wall_ms)
    a = ordered[(len(ordered) - 1) // 2]
    b = ordered[len(ordered) // 2]
    return Timing(
        wall_ms=(a.wall_ms + b.wall_ms) / 2,
        apparent_ms=(a.apparent_ms + b.apparent_ms) / 2,
        phases_ms={key: (value + b.phases_ms[key]) / 2 for key, value in a.phases_ms.items()},
        host_ms={key: (value + b.host_ms[key]) / 2 for key, value in a.host_ms.items()},
        estimated=a.estimated or b.estimated,
    )
