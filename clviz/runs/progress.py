"""What a run tells its watcher while it goes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from clviz.analysis.outputs.damage import classify, wrong_samples
from clviz.analysis.outputs.tolerance import Tolerance
from clviz.analysis.outputs.verdict import Expected
from clviz.model.base import Array
from clviz.model.run import BaseRun
from clviz.model.types import components

# Marked at each update, so that marking never competes with the run for long.
CATCH_UP_SAMPLES = 1 << 18


@dataclass(frozen=True)
class Progress:
    """How far some work has got. With no `fraction`, that is not known."""

    text: str
    fraction: float | None = None
    left_s: float | None = None
    run: BaseRun | None = None  # a snapshot


Watcher: TypeAlias = Callable[[Progress], None]


class LiveMarks:
    """Marks the primary output's bad samples as they arrive. The verdict later covers all."""

    def __init__(self, expected: Expected | None, may_race: bool) -> None:
        self._expected = expected
        # Where items can drift away honestly, only the full check can tell; until then, say nothing
        # of safe runs.
        self._marks = expected is not None and (may_race or expected.advance is None)
        self._codes: Array | None = None
        self._rows = 0

    def add_to(self, run: BaseRun) -> BaseRun:
        if self._expected is None:
            return run
        expected = {
            name: rows[: len(run.records[name])]
            for name, rows in self._expected.values.items()
            if name in run.records
        }
        run = run.but(expected=expected)
        channel = next(iter(run.channels.values()), None)
        if not self._marks or channel is None or channel.expected is None or not channel.plan.timed:
            return run
        whole = next(components(self._expected.values[channel.output]))[1]
        if self._codes is None:
            self._codes = np.zeros(whole.shape, np.uint8)
        first = self._rows
        most_rows = max(1, CATCH_UP_SAMPLES // whole.shape[1])
        last = self._rows = min(len(channel.expected), first + most_rows)
        if last > first:
            values = channel.values[:last]
            tolerance = Tolerance.of(channel.plan.declared, whole)
            wrong = wrong_samples(values, whole, tolerance, first)
            if wrong.any():
                self._codes[first:last] = classify(values, whole, wrong, tolerance, first).codes
        return run.but(damage={channel.name: self._codes[:last]})
