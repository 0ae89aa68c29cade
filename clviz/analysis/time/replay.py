"""A finished run at any instant of its wall time, worked out from its events."""

import math

import numpy as np

from clviz.analysis.time.breakdown import device_shares, with_idle
from clviz.model.base import Array
from clviz.model.events import Op
from clviz.model.run import BaseRun, Run
from clviz.model.timing import Timing

USUAL_PLAY_S = 10.0
SHORTEST_PLAY_S = 1.0
SLOWEST_ROUND_S = 20.0


class Playback:
    """Of the repeat whose events were kept. Nothing is interpolated: a pause there is one here."""

    def __init__(self, run: BaseRun) -> None:
        self.run = run
        self._whole = run.timings[run.shown_repeat]
        self.wall_ns = max(1, round(self._whole.wall_ms * 1e6))
        self._shares = device_shares(run.events, self.wall_ns)
        looks = run.events.of(Op.LOOK)
        # The last look comes just after the clock has stopped, and belongs to the last instant.
        self._looks = looks["call_end"].clip(1, self.wall_ns), looks["round"]
        kernels = run.events.of(Op.KERNEL)
        kernel_ends = np.maximum.accumulate(kernels["end"].clip(0, self.wall_ns))
        self._kernels = kernel_ends, kernels["round"]

    def timing_at(self, ns: int) -> Timing:
        """The device's phases from the start until `ns`. They sum to it."""
        ns = min(max(ns, 0), self.wall_ns)
        return Timing(
            wall_ms=ns / 1e6,
            apparent_ms=min(ns / 1e6, self._whole.apparent_ms),
            phases_ms=with_idle(self._shares.until(ns), ns),
            host_ms={},
            device_timed=self._whole.device_timed,
        )

    def rows_at(self, output: str, ns: int) -> int:
        """How many rows of an output the host had looked at."""
        recorded = len(self.run.records.get(output, ()))
        if ns >= self.wall_ns:
            return recorded
        if not isinstance(self.run, Run):
            arrivals_ns = self.run.arrivals_ns.get(output, ())
            return min(recorded, int(np.searchsorted(arrivals_ns, ns, side="right")))
        return min(recorded, self.run.plan.rows_after(output, _rounds(*self._looks, ns)))

    def steps_at(self, ns: int) -> int:
        """Steps that the host had seen or, if it looks only at the end, that the device had run."""
        if ns >= self.wall_ns:
            return self.run.steps_done
        if not isinstance(self.run, Run):
            return max((self.rows_at(output, ns) for output in self.run.records), default=0)
        plan = self.run.plan
        timed = any(output.timed for output in plan.outputs.values())
        instants, rounds = self._looks if timed else self._kernels
        return min(self.run.steps_done, plan.steps_after(_rounds(instants, rounds, ns)))


def _rounds(instants: Array, rounds: Array, ns: int) -> int:
    passed = int(np.searchsorted(instants, ns, side="right"))
    return max(0, int(rounds[passed - 1]) + 1) if passed else 0


def why_not(run: BaseRun | None) -> str:
    """Why a run cannot be replayed, or nothing if it can."""
    if run is None:
        return "There is no run to replay. Press Run, or open a run file."
    if run.running:
        return "This run is still going. It can be replayed when it ends."
    if not len(run.events):
        return (
            "This run ended before its timestamps could be read, so it cannot be replayed. "
            "Let a run finish."
        )
    return ""


def speeds(wall_ns: int, rounds: int) -> list[float]:
    """Multiples of real time, from where a round can be followed to where the run takes 1 s."""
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
