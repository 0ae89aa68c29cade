"""Where the time of a run went."""

from collections.abc import Sequence
from typing import Literal, Self, TypeAlias, TypeVar

import numpy as np

from clviz.model.base import Frozen

Metric: TypeAlias = Literal["wall", "kernel"]  # what repeats time
Direction: TypeAlias = Literal["write", "read", "copy", "fill", "migrate"]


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
    return Timing(
        wall_ms=(a.wall_ms + b.wall_ms) / 2,
        apparent_ms=(a.apparent_ms + b.apparent_ms) / 2,
        phases_ms={key: (value + b.phases_ms[key]) / 2 for key, value in a.phases_ms.items()},
        host_ms={key: (value + b.host_ms[key]) / 2 for key, value in a.host_ms.items()},
        estimated=a.estimated or b.estimated,
        device_timed=a.device_timed,
        kernels=_between(itemised[0].kernels, itemised[-1].kernels, "total_ms", "median_ms"),
        transfers=_between(itemised[0].transfers, itemised[-1].transfers, "total_ms"),
    )


def _between(a: tuple[Named, ...], b: tuple[Named, ...], *times: str) -> tuple[Named, ...]:
    """Repeats make the same calls, so their entries pair off in order."""
    if a is b or len(a) != len(b):
        return a
    means = []
    for one, other in zip(a, b, strict=True):
        mean_ms = {name: (getattr(one, name) + getattr(other, name)) / 2 for name in times}
        means.append(one.model_copy(update=mean_ms))
    return tuple(means)
