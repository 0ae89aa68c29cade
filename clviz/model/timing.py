"""Where the time of a run went."""

import statistics
from collections.abc import Sequence
from typing import Literal, Self, TypeAlias, TypeVar

import numpy as np

from clviz.model.base import Frozen

Metric: TypeAlias = Literal["wall", "kernel"]  # what repeats time
Direction: TypeAlias = Literal["write", "read", "copy", "fill", "migrate"]
PlayerName: TypeAlias = Literal["", "c", "python"]  # what made the calls, where that is recorded

PROFILING_NS = 10_000  # about the most that profiling adds to a command
NEGLIGIBLE_SHARE = 0.02


def profiling_matters(commands: int, wall_ns: float) -> bool:
    return commands * PROFILING_NS > NEGLIGIBLE_SHARE * wall_ns


class KernelTime(Frozen):
    """All the launches of one kernel, by the device's timestamps."""

    name: str
    launches: int
    total_ms: float
    median_ms: float


class TransferTime(Frozen):
    """All the transfers of one buffer in one direction. A map and its unmap count as one."""

    buffer: str
    direction: Direction
    count: int
    bytes: int
    total_ms: float


class SecondPass(Frozen):
    """The same commands on a queue with no profiling, with nothing logged or recorded."""

    wall_ms: float
    apparent_ms: float
    blocked_ms: float  # the host's, in calls that wait


class Timing(Frozen):
    """One repeat. The phases sum to the wall time, and so does the host's split.

    Kernels and transfers are in the order of their first call. Where commands overlap, their
    totals come to more than the phases, in which an instant counts once.
    """

    wall_ms: float  # until the queue had drained
    apparent_ms: float  # until the host loop stopped its clock
    phases_ms: dict[str, float]
    host_ms: dict[str, float]
    estimated: bool = False  # from a sample of the events: the run is going on, or was killed
    device_timed: bool = True  # if not, only the host's times and the counts mean anything
    kernels: tuple[KernelTime, ...] = ()
    transfers: tuple[TransferTime, ...] = ()
    second_pass: SecondPass | None = None
    profiling_is_negligible: bool = False  # so there was no need of a second pass
    player: PlayerName = ""
    load_share: float | None = None  # of the processor, that other programs took meanwhile

    @property
    def unprofiled_ms(self) -> float | None:
        if self.second_pass:
            return self.second_pass.wall_ms
        return self.wall_ms if self.profiling_is_negligible else None

    @property
    def program_ms(self) -> float:
        """The time to quote and to judge by: the unprofiled one, where there is one."""
        return self.second_pass.wall_ms if self.second_pass else self.wall_ms

    @property
    def measuring_ms(self) -> float:
        """What profiling and recording added."""
        return max(0.0, self.wall_ms - self.program_ms)

    def without_measuring(self) -> "Timing":
        """The splits of `program_ms`. No event can show them, so they are worked out.

        What measuring added comes out of the idle time, and any more out of the commands.
        """
        second = self.second_pass
        if second is None:
            return self
        busy_ms = {phase: ms for phase, ms in self.phases_ms.items() if phase != "idle"}
        scale = min(1.0, second.wall_ms / max(sum(busy_ms.values()), 1e-9))
        if second.wall_ms > self.wall_ms:  # noise, which no phase has more claim to than another
            scale = second.wall_ms / max(self.wall_ms, 1e-9)
        phases_ms = {phase: ms * scale for phase, ms in busy_ms.items()}
        phases_ms["idle"] = max(0.0, second.wall_ms - sum(phases_ms.values()))
        blocked_ms = min(second.blocked_ms, second.wall_ms)
        host_ms = {"enqueue": second.wall_ms - blocked_ms, "blocked": blocked_ms}
        changed = {
            "wall_ms": second.wall_ms,
            "apparent_ms": second.apparent_ms,
            "phases_ms": phases_ms,
            "host_ms": host_ms,
        }
        return self.model_copy(update=changed)

    @property
    def known_phases_ms(self) -> dict[str, float]:
        """The phases as they are shown. A device that was not timed cannot be called idle."""
        return self.phases_ms if self.device_timed else {"unknown": self.wall_ms}


class Quartiles(Frozen):
    """The middle of some measurements, and the ends of their middle half."""

    low: float
    median: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self:
        low, median, high = np.percentile(values, (25, 50, 75))
        return cls(low=float(low), median=float(median), high=float(high))


Named = TypeVar("Named", KernelTime, TransferTime)


def median_timing(timings: Sequence[Timing]) -> Timing:
    """The repeat with the median wall time. Medians taken phase by phase would not sum to it."""
    ordered = sorted(timings, key=lambda timing: timing.wall_ms)
    a = ordered[(len(ordered) - 1) // 2]
    b = ordered[len(ordered) // 2]
    # A run from a file of format 1 has its kernels and transfers for one repeat only.
    itemised = [timing for timing in (a, b) if timing.kernels or timing.transfers]
    itemised = itemised or [max(ordered, key=lambda timing: len(timing.kernels))]
    loads = [each.load_share for each in timings if each.load_share is not None]
    return Timing(
        wall_ms=(a.wall_ms + b.wall_ms) / 2,
        apparent_ms=(a.apparent_ms + b.apparent_ms) / 2,
        phases_ms={key: (value + b.phases_ms[key]) / 2 for key, value in a.phases_ms.items()},
        host_ms={key: (value + b.host_ms[key]) / 2 for key, value in a.host_ms.items()},
        estimated=a.estimated or b.estimated,
        device_timed=a.device_timed,
        kernels=_between(itemised[0].kernels, itemised[-1].kernels, "total_ms", "median_ms"),
        transfers=_between(itemised[0].transfers, itemised[-1].transfers, "total_ms"),
        second_pass=_median_pass([each.second_pass for each in timings if each.second_pass]),
        profiling_is_negligible=a.profiling_is_negligible,
        player=a.player,
        load_share=statistics.fmean(loads) if loads else None,
    )


def _median_pass(passes: Sequence[SecondPass]) -> SecondPass | None:
    """A median of its own: a repeat's two passes share no noise."""
    if not passes:
        return None
    ordered = sorted(passes, key=lambda each: each.wall_ms)
    a = ordered[(len(ordered) - 1) // 2]
    b = ordered[len(ordered) // 2]
    return SecondPass(**{name: (ms + getattr(b, name)) / 2 for name, ms in a})


def program_times_ms(timings: Sequence[Timing]) -> list[float]:
    """Each repeat's `program_ms`, but for one that was stopped between its passes."""
    unprofiled = [each.second_pass.wall_ms for each in timings if each.second_pass]
    return unprofiled or [each.wall_ms for each in timings]


def _between(a: tuple[Named, ...], b: tuple[Named, ...], *times: str) -> tuple[Named, ...]:
    """Repeats make the same calls, so their entries pair off in order."""
    if a is b or len(a) != len(b):
        return a
    means = []
    for one, other in zip(a, b, strict=True):
        mean_ms = {name: (getattr(one, name) + getattr(other, name)) / 2 for name in times}
        means.append(one.model_copy(update=mean_ms))
    return tuple(means)
