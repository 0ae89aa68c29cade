"""How well some repeats pin down a time, and whether two sets of them differ."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

Change: TypeAlias = Literal["faster", "slower", "same", "ambiguous"]

TOLERANCE = 0.05  # a smaller difference counts as none
LEAST_REPEATS = 3
# With too few repeats to show the noise, take it that a time may be off by this factor either way.
# Two such times must then differ twofold, which is more than a busy CPU varies by.
BLIND_FACTOR = math.sqrt(2)
LEAST_MS = 1e-6  # a timer may give zero


def median_bounds(values_ms: Sequence[float]) -> tuple[float, float]:
    """Two repeats that hold the true median about nine times in ten, whatever the noise's shape."""
    ordered = sorted(max(value, LEAST_MS) for value in values_ms)
    total = len(values_ms)
    if total < LEAST_REPEATS:
        return ordered[0] / BLIND_FACTOR, ordered[-1] * BLIND_FACTOR
    rank = max(0, math.floor(total / 2 - 0.75 * math.sqrt(total)))
    return ordered[rank], ordered[-1 - rank]


def _median_ms(values_ms: Sequence[float]) -> float:
    return max(statistics.median(values_ms), LEAST_MS)


def uncertainty(values_ms: Sequence[float]) -> float:
    """Half the width of `median_bounds`, as a share of the median."""
    low, high = median_bounds(values_ms)
    return (high - low) / 2 / _median_ms(values_ms)


@dataclass(frozen=True)
class Ratio:
    """The second time over the first."""

    median: float
    low: float
    high: float
    change: Change


def ratio_of(
    first_ms: Sequence[float], second_ms: Sequence[float], tolerance: float = TOLERANCE
) -> Ratio:
    first_low, first_high = median_bounds(first_ms)
    second_low, second_high = median_bounds(second_ms)
    median = _median_ms(second_ms) / _median_ms(first_ms)
    low = second_low / first_high
    high = second_high / first_low
    limit = 1 + tolerance
    change: Change = "ambiguous"
    if list(first_ms) == list(second_ms):
        low = 1.0
        high = 1.0
        change = "same"
    elif low > limit:
        change = "slower"
    elif high < 1 / limit:
        change = "faster"
    elif low >= 1 / limit and high <= limit:
        change = "same"
    return Ratio(median, low, high, change)
