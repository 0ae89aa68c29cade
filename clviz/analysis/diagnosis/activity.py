"""What a diagnosis reads from the event log alone: bytes moved, launches, waits and idle gaps."""

from dataclasses import dataclass

import numpy as np

from clviz.model.base import Array
from clviz.model.events import READS, EventLog, Op, has_op, is_command

SMALL_BYTES = 64 << 10  # below this a transfer's time is mostly latency, on any link
WRITES = (Op.WRITE, Op.MAP_WRITE)


@dataclass(frozen=True)
class Traffic:
    """Some of the transfers between the host and a device."""

    count: int
    size_bytes: int

    @property
    def mean_bytes(self) -> int:
        return self.size_bytes // max(1, self.count)


class Activity:
    """Counts and sums over one log. It needs no plan, and allows any queues and threads."""

    def __init__(self, log: EventLog) -> None:
        rows = log.rows
        self._log = log
        self._idle_ns = _idle_around_ns(rows)
        self.commands = int(is_command(rows).sum())
        self.launches = int(has_op(rows, Op.KERNEL).sum())
        self.waits = int((rows["blocking"] & ~has_op(rows, Op.DRAIN)).sum())
        self.written = _traffic(log.of(*WRITES))
        self.read = _traffic(log.of(*READS))
        self.moved = _traffic(log.of(*WRITES, *READS))

    @property
    def launch_gaps_ns(self) -> float:
        """How long the device stood idle with a launch on its way."""
        return float(self._idle_ns[has_op(self._log.rows, Op.KERNEL)].sum())

    @property
    def first_launch_delays_ns(self) -> float:
        """How long the device stood idle before the first launch of each kernel."""
        launches = np.flatnonzero(has_op(self._log.rows, Op.KERNEL))
        _, firsts = np.unique(self._log.rows["target"][launches], return_index=True)
        return float(self._idle_ns[launches[firsts]].sum())

    @property
    def storing_ns(self) -> float:
        """How long the host spent on putting data in mapped memory."""
        stores = self._log.of(Op.STORE)
        return float((stores["call_end"] - stores["call_start"]).sum())

    def staging_ns(self, latency_ns: float) -> float:
        """How long the device stood idle around large transfers, beyond the latency of any call."""
        rows = self._log.rows
        large = has_op(rows, *WRITES, *READS) & (rows["size_bytes"] >= SMALL_BYTES)
        return float(np.maximum(self._idle_ns[large] - latency_ns, 0).sum())

    def kernel_shares(self) -> dict[int, tuple[int, float]]:
        """By entry of the log's table of kernels: its launches, and its share of their time."""
        kernels = self._log.of(Op.KERNEL)
        spans_ns = np.maximum(kernels["end"] - kernels["start"], 0)
        total_ns = max(1, spans_ns.sum())
        shares = {}
        for target in np.unique(kernels["target"]).tolist():
            own = kernels["target"] == target
            shares[target] = int(own.sum()), float(spans_ns[own].sum() / total_ns)
        return shares


def _traffic(transfers: Array) -> Traffic:
    return Traffic(len(transfers), int(transfers["size_bytes"].sum()))


def _gaps_before_ns(commands: Array) -> Array:
    """For each command, how long no queue had been at work when it started."""
    order = np.argsort(commands["start"], kind="stable")
    busy_until = np.maximum.accumulate(np.append(0, commands["end"][order]))[:-1]
    gaps = np.empty(len(commands), np.int64)
    gaps[order] = np.maximum(commands["start"][order] - busy_until, 0)
    return gaps


def _previous_call_ends(rows: Array) -> Array:
    """For each row, when the same thread's call before it returned."""
    ends = np.zeros(len(rows), np.int64)
    for thread in np.unique(rows["thread"]):
        own = np.flatnonzero(rows["thread"] == thread)
        ends[own[1:]] = rows["call_end"][own[:-1]]
    return ends


def _idle_around_ns(rows: Array) -> Array:
    """For each row, how long the device stood idle with that command on its way there or back."""
    chosen = is_command(rows)
    commands = rows[chosen]
    blocking = commands["blocking"]
    # Where it can be helped, no host time is subtracted from a device time: the clocks agree only
    # roughly.
    handed_over = np.where(blocking, commands["queued"], commands["call_end"])
    # From the end of the host's previous call, so that its work to prepare this one counts too.
    preparing = np.maximum(handed_over - _previous_call_ends(rows)[chosen], 0)
    queueing = np.maximum(commands["start"] - commands["queued"], 0)
    returning = np.where(blocking, np.maximum(commands["call_end"] - commands["end"], 0), 0)
    idle = np.zeros(len(rows), np.int64)
    idle[chosen] = np.minimum(_gaps_before_ns(commands), preparing + queueing) + returning
    return idle
