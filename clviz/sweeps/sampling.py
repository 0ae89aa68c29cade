"""When a point of a sweep has had enough repeats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from clviz.analysis.noise import LEAST_REPEATS, uncertainty
from clviz.model.errors import InputError
from clviz.model.timing import Metric
from clviz.sweeps.result import Ending, metric_named

SETTLE_REPEATS = 5  # fewer agree by chance too often


@dataclass(frozen=True)
class Sampling:
    """What the repeats time, and how long to go on for a spec that gives no number of them."""

    metric: Metric | None = None  # None: the kernel alone if no axis can change the transfers
    budget_s: float = 0.5  # for each point
    precision: float = 0.02  # the median is settled once it is known to this share
    most_repeats: int = 50
    as_runs: bool = False  # each point has the repeats that a run would
    in_a_row: bool = False  # and takes them all before the next point takes any

    @classmethod
    def of(cls, time: str | None, budget_s: float) -> Self:
        """From a user's choices, with a readable error for a bad one."""
        if not isinstance(budget_s, int | float) or not 0 <= budget_s < math.inf:
            raise InputError(
                f"The time budget cannot be {budget_s!r}. "
                "Give the seconds for each point, such as 2."
            )
        return cls(metric_named(time), budget_s)

    def ending(self, times_ms: Sequence[float], spent_s: float, wanted: int | None) -> Ending:
        if wanted:
            return "repeats" if len(times_ms) >= wanted else ""
        if len(times_ms) >= SETTLE_REPEATS and uncertainty(times_ms) <= self.precision:
            return "settled"
        if len(times_ms) >= LEAST_REPEATS and spent_s >= self.budget_s:
            return "budget"
        return "limit" if len(times_ms) >= self.most_repeats else ""

    def share_done(self, taken: int, spent_s: float, wanted: int | None) -> float:
        if wanted:
            return taken / wanted
        by_time = min(spent_s / max(self.budget_s, 1e-9), taken / LEAST_REPEATS)
        return min(1.0, max(taken / self.most_repeats, by_time))
