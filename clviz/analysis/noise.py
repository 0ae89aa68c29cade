"""How well some repeats pin down a time, and whether two sets of them differ."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from clviz.model.timing import Timing, median_timing

Change: TypeAlias = Literal["faster", "slower", "same", "ambiguous"]

TOLERANCE = 0.05  # a smaller difference counts as none
LEAST_REPEATS = 3
# With too few repeats to show the noise, take it that a time may be off by this factor either way.
# Two such times must then differ twofold, which is more than a busy CPU varies by.
BLIND_FACTOR = math.sqrt(2)
# Shares of the processor that other programs take. Below the first, it is the meter's own error.
QUIET_SHARE = 0.05
BUSY_SHARE = 0.15
MOST_SHARE = 0.9
QUIET_DRIFT = 1.01
SPREAD_WEIGHT = 0.6
LEAST_MS = 1e-6  # a timer may give zero


def is_busy(load_share: float | None) -> bool:
    return (load_share or 0.0) >= BUSY_SHARE


def busy_note(timings: Iterable[Timing]) -> str:
    """Empty unless other programs were in the way of these, on average."""
    shares = [timing.load_share or 0.0 for timing in timings]
    if not shares or not is_busy(share := statistics.fmean(shares)):
        return ""
    return f"The machine was busy: other programs took {share:.0%} of the processor."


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


def drift_of(values_ms: Sequence[float]) -> float:
    """The factor by which a whole run may be off, which more repeats do not narrow.

    Repeats in a row share a process, its memory and a moment in the machine's life. How much
    they vary shows how far another moment may differ. Other work only ever slows a repeat, so
    the fastest one counts, and a few very slow ones do not.
    """
    spread = 1.0
    if len(values_ms) >= LEAST_REPEATS:
        upper_quartile_ms = statistics.quantiles(values_ms, method="inclusive")[-1]
        spread = max(upper_quartile_ms, LEAST_MS) / max(min(values_ms), LEAST_MS)
    return float(QUIET_DRIFT * spread**SPREAD_WEIGHT)


def slowing_of(load_share: float | None) -> float:
    """The factor by which a run that needs the whole processor is slowed by this load."""
    share = min(MOST_SHARE, max(QUIET_SHARE, load_share or 0.0))
    return (1 - QUIET_SHARE) / (1 - share)


def ratio_of(
    first_ms: Sequence[float],
    second_ms: Sequence[float],
    tolerance: float = TOLERANCE,
    drift: float = 1.0,
) -> Ratio:
    """`drift` is 1 for two sides that were timed in turns.

    Otherwise it is the product of each side's `drift_of` and the greater `slowing_of`. Load slows
    both the same way, so theirs do not multiply.
    """
    first_low, first_high = median_bounds(first_ms)
    second_low, second_high = median_bounds(second_ms)
    median = _median_ms(second_ms) / _median_ms(first_ms)
    low = second_low / first_high / drift
    high = second_high / first_low * drift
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


def ratio_apart(
    first: Sequence[Timing],
    second: Sequence[Timing],
    pick_ms: Callable[[Timing], float] = lambda timing: timing.wall_ms,
    tolerance: float = TOLERANCE,
) -> Ratio:
    """Of the repeats of two runs that were made at different times."""
    sides_ms = []
    slowings = []
    for timings in comparable(first, second):
        sides_ms.append([pick_ms(timing) for timing in timings])
        slowings.append(slowing_of(median_timing(timings).load_share))
    drift = math.prod(map(drift_of, sides_ms)) * max(slowings)
    return ratio_of(sides_ms[0], sides_ms[1], tolerance, drift)


def both_unprofiled(first: Sequence[Timing], second: Sequence[Timing]) -> bool:
    return first[0].unprofiled_ms is not None and second[0].unprofiled_ms is not None


def comparable(first: Sequence[Timing], second: Sequence[Timing]) -> list[Sequence[Timing]]:
    """Both runs' repeats without what measuring added, or else both with it."""
    if not both_unprofiled(first, second):
        return [first, second]
    return [
        [timing.without_measuring() for timing in timings if timing.unprofiled_ms is not None]
        for timings in (first, second)
    ]
