"""Splits the wall time into phases that sum to it, and itemises it by kernel and by buffer."""

from collections.abc import Iterator, Mapping

import numpy as np

from clviz.model.base import Array
from clviz.model.events import HOST_PHASES, PHASE_OPS, TOUCHES, UNMAPS, EventLog, Op, has_op
from clviz.model.timing import Direction, KernelTime, Timing, TransferTime

# An instant in which commands overlap counts once, for the first of these that was running.
PRECEDENCE = ("kernel", "write", "read")
_DIRECTIONS: dict[Direction, tuple[Op, ...]] = {
    "write": (Op.WRITE, Op.MAP_WRITE, Op.UNMAP_WRITE),
    "read": PHASE_OPS["read"],
    "copy": (Op.COPY,),
    "fill": (Op.FILL,),
    "migrate": (Op.MIGRATE,),
}


class Cover:
    """The union of some intervals. Its length up to any instant takes one search."""

    def __init__(self, starts: Array, ends: Array) -> None:
        order = np.argsort(starts, kind="stable")
        starts = starts[order]
        reach = np.maximum.accumulate(ends[order])
        self._starts = np.maximum(starts, np.concatenate((starts[:1], reach[:-1])))
        self._lengths = np.maximum(reach - self._starts, 0)
        self._totals = np.cumsum(self._lengths)

    @property
    def total_ns(self) -> int:
        return int(self._totals[-1]) if len(self._totals) else 0

    def until(self, ns: int) -> int:
        last = int(self._starts.searchsorted(ns, side="right")) - 1
        if last < 0:
            return 0
        beyond_ns = max(0, self._starts[last] + self._lengths[last] - ns)
        return int(self._totals[last] - beyond_ns)

    def until_each(self, times_ns: Array) -> Array:
        """`until` for many instants at once."""
        if not len(self._starts):
            return np.zeros_like(times_ns)
        last = self._starts.searchsorted(times_ns, side="right") - 1
        beyond_ns = np.maximum(0, self._starts[last] + self._lengths[last] - times_ns)
        return np.where(last < 0, 0, self._totals[last] - beyond_ns)


def direction_of(transfer: Op) -> Direction:
    return next(direction for direction, ops in _DIRECTIONS.items() if transfer in ops)


def covered_ns(starts: Array, ends: Array) -> int:
    return Cover(starts, ends).total_ns


class Shares:
    """Gives each instant to the first of some sets of intervals that covers it."""

    def __init__(self, starts: Array, ends: Array, wall_ns: int, sets: Mapping[str, Array]) -> None:
        starts = np.minimum(np.maximum(starts, 0), wall_ns)
        ends = np.minimum(np.maximum(ends, starts), wall_ns)
        counted = np.zeros(len(starts), bool)
        self._covers = {}
        for name, members in sets.items():
            counted |= members
            self._covers[name] = Cover(starts[counted], ends[counted])

    def until(self, ns: int) -> dict[str, int]:
        shares_ns = {}
        taken_ns = 0
        for name, cover in self._covers.items():
            shares_ns[name] = cover.until(ns) - taken_ns
            taken_ns += shares_ns[name]
        return shares_ns


def device_shares(log: EventLog, wall_ns: int) -> Shares:
    rows = log.rows
    phases = {phase: has_op(rows, *PHASE_OPS[phase]) for phase in PRECEDENCE}
    return Shares(rows["start"], rows["end"], wall_ns, phases)


def timing_of(log: EventLog, wall_ns: int, apparent_ns: int) -> Timing:
    """From a log whose times are all on the host's clock."""
    return Timing(
        wall_ms=wall_ns / 1e6,
        apparent_ms=apparent_ns / 1e6,
        phases_ms=with_idle(device_shares(log, wall_ns).until(wall_ns), wall_ns),
        host_ms=_host_split_ms(log.rows, wall_ns),
        kernels=kernel_times(log),
        transfers=transfer_times(log),
    )


def estimate(busy_ns: Mapping[str, float], wall_ns: int) -> Timing:
    """From the sample of events that is read while the run goes on."""
    scale = min(1.0, wall_ns / max(sum(busy_ns.values()), 1))
    scaled_ns = {phase: busy_ns.get(phase, 0) * scale for phase in PHASE_OPS}
    return Timing(
        wall_ms=wall_ns / 1e6,
        apparent_ms=wall_ns / 1e6,
        phases_ms=with_idle(scaled_ns, wall_ns),
        host_ms={},
        estimated=True,
    )


def with_idle(busy_ns: Mapping[str, float], wall_ns: int) -> dict[str, float]:
    """The phases in ms."""
    idle_ns = max(0.0, wall_ns - sum(busy_ns.values()))
    return {phase: busy_ns[phase] / 1e6 for phase in PHASE_OPS} | {"idle": idle_ns / 1e6}


def _host_split_ms(rows: Array, wall_ns: int) -> dict[str, float]:
    """With several threads, the host is blocked only while none of them does anything else."""
    sets = {"look": has_op(rows, *TOUCHES), "enqueue": ~rows["blocking"]}
    sets["blocked"] = rows["blocking"]
    split_ns = Shares(rows["call_start"], rows["call_end"], wall_ns, sets).until(wall_ns)
    split_ns["recording"] = wall_ns - sum(split_ns.values())
    return {phase: split_ns[phase] / 1e6 for phase in HOST_PHASES}


def kernel_times(log: EventLog) -> tuple[KernelTime, ...]:
    took_ns = _took_ns(log.rows)
    launches = np.flatnonzero(log.rows["op"] == Op.KERNEL)
    names = [kernel.name for kernel in log.tables.kernels]
    found = {}
    for name, own in _by_name(launches, log.rows["target"][launches], names):
        ordered_ns = np.sort(took_ns[own])
        middle_ns = ordered_ns[(len(own) - 1) // 2] + ordered_ns[len(own) // 2]
        found[own[0]] = KernelTime(
            name=name,
            launches=len(own),
            total_ms=int(ordered_ns.sum()) / 1e6,
            median_ms=int(middle_ns) / 2e6,
        )
    return tuple(found[first] for first in sorted(found))


def transfer_times(log: EventLog) -> tuple[TransferTime, ...]:
    rows = log.rows
    took_ns = _took_ns(rows)
    counted = ~has_op(rows, *UNMAPS)
    names = [buffer.name for buffer in log.tables.buffers]
    found = {}
    for direction, ops in _DIRECTIONS.items():
        transfers = np.flatnonzero(has_op(rows, *ops))
        for name, own in _by_name(transfers, rows["target"][transfers], names):
            found[own[0]] = TransferTime(
                buffer=name,
                direction=direction,
                count=int(counted[own].sum()),
                bytes=int(rows["size_bytes"][own].sum()),
                total_ms=int(took_ns[own].sum()) / 1e6,
            )
    return tuple(found[first] for first in sorted(found))


def _took_ns(rows: Array) -> Array:
    took_ns: Array = np.maximum(rows["end"] - rows["start"], 0)  # a driver's can be out of order
    return took_ns


def _by_name(rows: Array, targets: Array, names: list[str]) -> Iterator[tuple[str, Array]]:
    """Row numbers, in groups whose targets have the same name."""
    if not len(rows):
        return
    group_of_name = {name: target for target, name in enumerate(names)}
    groups = np.array([group_of_name[name] for name in names])[targets]
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    ends = sizes.cumsum()
    for group in np.flatnonzero(sizes):
        yield names[group], rows[order[ends[group] - sizes[group] : ends[group]]]
