"""What a run tells its watcher while it goes."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from clviz.analysis.outputs.damage import classify, wrong_samples
from clviz.analysis.outputs.tolerance import Tolerance
from clviz.analysis.outputs.verdict import Expected
from clviz.model.base import Array
from clviz.model.run import Run
from clviz.model.types import components

CATCH_UP_SAMPLES = (
    1 << 18
)  # marked at each update, so that marking never competes with the run for long


@dataclass(frozen=True)
class Progress:
    text: str
    fraction: float | None = None
    left_s: float | None = None
    run: Run | None = None  # a snapshot


Watcher: TypeAlias = Callable[[Progress], None]


class LiveMarks:
    """Marks bad samples of the primary output as they arrive. The verdict, afterwards, covers everything."""

    def __init__(self, expected: Expected | None, may_race: bool) -> None:
        self._expected = expected
        # Where items can drift away honestly, only the full check can tell; until then, say nothing of safe runs.
        self._marks = expected is not None and (may_race or expected.advance is None)
        self._codes: Array | None = None
        self._rows = 0

    def add_to(self, run: Run) -> Run:
        if self._expected is None:
            return run
        expected = {
            name: rows[: len(run.records[name])]
            for name, rows in self._expected.values.items()
            if name in run.records
        }
        run = dataclasses.replace(run, expected=expected)
        channel = next(iter(run.channels.values()), None)
        if not self._marks or channel is None or channel.expected is None or not channel.plan.timed:
            return run
        whole = next(components(self._expected.values[channel.output]))[1]
        if self._codes is None:
            self._codes = np.zeros(whole.shape, np.uint8)
        first = self._rows
        last = self._rows = min(
            len(channel.expected), first + max(1, CATCH_UP_SAMPLES // whole.shape[1])
        )
        if last > first:
            values = channel.values[:last]
            tolerance = Tolerance.of(channel.plan.declared, whole)
            wrong = wrong_samples(values, whole, tolerance, first)
            if wrong.any():
                self._codes[first:last] = classify(values, whole, wrong, tolerance, first).codes
        return dataclasses.replace(run, damage={channel.name: self._codes[:last]})
