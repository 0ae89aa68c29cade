"""A finished run at any instant of its wall time, worked out from its events."""

import math

import numpy as np

from clviz.analysis.time.breakdown import PRECEDENCE
from clviz.model.base import Array
from clviz.model.events import PHASE_OPS, Op
from clviz.model.run import Run
from clviz.model.timing import Timing

USUAL_PLAY_S = 10.0
SHORTEST_PLAY_S = 1.0
SLOWEST_ROUND_S = 20.0


class _Cover:
    """The union of some intervals, with running totals, so that its length up to an instant takes one search."""

    def __init__(self, starts: Array, ends: Array) -> None:
        order = np.argsort(starts, kind="stable")
        starts = starts[order]
        reach = np.maximum.accumulate(ends[order])
        self._starts = np.maximum(starts, np.concatenate((starts[:1], reach[:-1])))
        self._lengths = np.maximum(reach - self._starts, 0)
        self._before = np.cumsum(self._lengths) - self._lengths

    def until(self, ns: int) -> int:
        last = int(np.searchsorted(self._starts, ns, side="right")) - 1
        return (
            0
            if last < 0
            else int(self._before[last] + min(self._lengths[last], ns - self._starts[last]))
        )


class Playback:
    """Of the repeat whose events the run kept. Nothing is interpolated: a pause in the run is a pause here."""

    def __init__(self, run: Run) -> None:
        self.run = run
        events = run.events
        self._whole = run.timings[run.shown_repeat]
        self.wall_ns = max(1, round(self._whole.wall_ms * 1e6))
        starts = events["start"].clip(0, self.wall_ns)
        ends = events["end"].clip(0, self.wall_ns)
        counted = np.zeros(len(events), bool)
        self._covers = {}
        for phase in PRECEDENCE:
            counted |= np.isin(events["op"], PHASE_OPS[phase])
            self._covers[phase] = _Cover(starts[counted], np.maximum(ends, starts)[counted])
        looks = events["op"] == Op.LOOK
        kernels = events["op"] == Op.KERNEL
        # The last look comes just after the clock has stopped, and belongs to the last instant.
        self._looks = events["call_end"][looks].clip(1, self.wall_ns), events["round"][looks]
        self._kernels = np.maximum.accumulate(ends[kernels]), events["round"][kernels]

    def timing_at(self, ns: int) -> Timing:
        """The device's phases from the start until `ns`. They sum to it."""
        ns = min(max(ns, 0), self.wall_ns)
        busy_ns = {}
        before = 0
        for phase, cover in self._covers.items():
            busy_ns[phase] = cover.until(ns) - before
            before += busy_ns[phase]
        return Timing(
            wall_ms=ns / 1e6,
            apparent_ms=min(ns / 1e6, self._whole.apparent_ms),
            phases_ms={phase: busy_ns[phase] / 1e6 for phase in PHASE_OPS}
            | {"idle": (ns - before) / 1e6},
            host_ms={},
        )

    def rows_at(self, output: str, ns: int) -> int:
        """How many rows of an output the host had looked at."""
        recorded = len(self.run.records.get(output, ()))
        if ns >= self.wall_ns:
            return recorded
        return min(recorded, self.run.plan.rows_after(output, _rounds(*self._looks, ns)))

    def steps_at(self, ns: int) -> int:
        """Steps that the host had seen; or, where it looks only at the end, steps that the device had run."""
        plan = self.run.plan
        if ns >= self.wall_ns:
            return self.run.steps_done
        timed = any(output.timed for output in plan.outputs.values())
        instants, rounds = self._looks if timed else self._kernels
        return min(self.run.steps_done, plan.steps_after(_rounds(instants, rounds, ns)))


def _rounds(instants: Array, rounds: Array, ns: int) -> int:
    passed = int(np.searchsorted(instants, ns, side="right"))
    return max(0, int(rounds[passed - 1]) + 1) if passed else 0


def why_not(run: Run | None) -> str:
    """Why a run cannot be replayed, or nothing if it can."""
    if run is None:
        return "There is no run to replay. Press Run, or open a run file."
    if run.running:
        return "This run is still going. It can be replayed when it ends."
    if not len(run.events):
        return "This run ended before its timestamps could be read, so it cannot be replayed. Let a run finish."
    return ""


def speeds(wall_ns: int, rounds: int) -> list[float]:
    """Multiples of real time, slowest first: from where one round can be followed, to where the run takes a second."""
    wall_s = wall_ns / 1e9
    slowest = min(1.0, wall_s / max(rounds, 3) / SLOWEST_ROUND_S)
    fastest = wall_s / SHORTEST_PLAY_S
    decades = range(math.floor(math.log10(slowest)), math.ceil(math.log10(max(fastest, 1.0))) + 1)
    ladder = [float(f"{factor}e{decade}") for decade in decades for factor in (1, 2, 5)]
    return [speed for speed in ladder if slowest <= speed <= fastest or speed == 1]


def nearest_speed(choices: list[float], wanted: float) -> float:
    return min(choices, key=lambda speed: abs(math.log(speed) - math.log(wanted)))


def speed_text(speed: float) -> str:
    if speed == 1:
        return "real time"
    return f"{speed:,.0f}× faster" if speed > 1 else f"{1 / speed:,.0f}× slower"
