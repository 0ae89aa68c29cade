"""Where a captured program's time went, with the totals of calls that came after the log's end."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from clviz.analysis.time import breakdown
from clviz.captures import tapes as t
from clviz.captures.log import ProcessLog, ops_of
from clviz.captures.result import CallCount
from clviz.model.base import Array
from clviz.model.events import (
    CAPTURED_HOST_PHASES,
    STAMPS,
    TRANSFERS,
    UNMAPS,
    EventLog,
    Op,
    is_command,
    phase_of,
)
from clviz.model.timing import KernelTime, Timing, TransferTime


class Pauses:
    """The stretches in which the layer was keeping launches, which are cut out of the time."""

    def __init__(self, processes: Sequence[ProcessLog]) -> None:
        starts = [each.keeping["began_ns"] - each.origin_ns for each in processes]
        ends = [each.keeping["returned_ns"] - each.origin_ns for each in processes]
        nothing = np.empty(0, np.int64)
        self._cover = breakdown.Cover(
            np.concatenate([nothing, *starts]), np.concatenate([nothing, *ends])
        )
        self.total_ns = self._cover.total_ns

    def without(self, times_ns: Array) -> Array:
        earlier: Array = times_ns - self._cover.until_each(times_ns)
        return earlier

    def earlier_ns(self, time_ns: int) -> int:
        return time_ns - self._cover.until(time_ns)

    def cut_from(self, log: EventLog) -> EventLog:
        if not self.total_ns:
            return log
        rows = log.rows.copy()
        for column in ("call_start", "call_end", *STAMPS):
            rows[column] = self.without(rows[column])
        return dataclasses.replace(log, rows=rows)


class _Late(NamedTuple):
    """Calls of one kind that came after their process's log had ended."""

    op: Op
    subject: str
    blocking: bool
    calls: int
    size_bytes: int
    host_ns: int
    device_ns: int


def _late_calls(processes: Sequence[ProcessLog]) -> Iterator[_Late]:
    for process in processes:
        objects = process.objects
        totals = process.tapes.totals
        for total, op in zip(totals, ops_of(totals).tolist(), strict=True):
            target = int(total["target"])
            subject = objects.buffer_names.get(target, "host memory")
            if op == Op.KERNEL:
                subject = objects.kernel_of(target).name
            sums = (int(total[name]) for name in ("count", "size_bytes", "host_ns", "device_ns"))
            yield _Late(Op(op), subject, bool(total["flags"] & t.BLOCKING), *sums)


def timing_of(
    processes: Sequence[ProcessLog], whole: EventLog, cut: EventLog, pauses: Pauses, timed: bool
) -> Timing:
    """Each command's own time comes from the whole log, in case it ran beside some keeping."""
    rows = cut.rows
    late = list(_late_calls(processes))
    ends_ns = [rows["call_end"].max(initial=0), rows["end"].max(initial=0)]
    for process in processes:
        last_ns = process.tapes.totals["last_ns"].max(initial=0) - process.origin_ns
        ends_ns.append(last_ns - pauses.total_ns)
    wall_ns = int(max(ends_ns))
    busy_ns = breakdown.device_shares(cut, wall_ns).until(wall_ns)
    host_ns = _host_split_ns(rows, wall_ns)
    for each in late:
        if phase := phase_of(each.op):
            busy_ns[phase] += each.device_ns
        host_ns[_host_phase(each)] += each.host_ns
    host_ms = {phase: ns / 1e6 for phase, ns in _within(host_ns, wall_ns).items()}
    host_ms["program"] = max(0.0, wall_ns / 1e6 - sum(host_ms.values()))
    return Timing(
        wall_ms=wall_ns / 1e6,
        apparent_ms=wall_ns / 1e6,
        phases_ms=breakdown.with_idle(_within(busy_ns, wall_ns), wall_ns),
        host_ms={phase: host_ms[phase] for phase in CAPTURED_HOST_PHASES},
        estimated=bool(late),
        device_timed=timed,
        kernels=_with_late_launches(breakdown.kernel_times(whole), late),
        transfers=_with_late_transfers(breakdown.transfer_times(whole), late),
    )


def _within(parts_ns: dict[str, int], wall_ns: int) -> dict[str, float]:
    """Totals cannot tell what overlapped, and so may come to more than the wall time."""
    scale = min(1.0, wall_ns / max(1, sum(parts_ns.values())))
    return {name: ns * scale for name, ns in parts_ns.items()}


def _host_split_ns(rows: Array, wall_ns: int) -> dict[str, int]:
    """With several threads, the host is blocked only while none of them is in another call."""
    sets = {"build": rows["op"] == Op.BUILD, "enqueue": ~rows["blocking"]}
    sets["blocked"] = rows["blocking"]
    return breakdown.Shares(rows["call_start"], rows["call_end"], wall_ns, sets).until(wall_ns)


def _host_phase(calls: _Late) -> str:
    if calls.op == Op.BUILD:
        return "build"
    return "blocked" if calls.blocking else "enqueue"


def _with_late_launches(logged: Sequence[KernelTime], late: list[_Late]) -> tuple[KernelTime, ...]:
    """The median stays that of the logged launches. With none of those, the mean stands in."""
    kernels = {kernel.name: kernel for kernel in logged}
    for each in late:
        if each.op != Op.KERNEL or not each.calls:
            continue
        mean_ms = each.device_ns / each.calls / 1e6
        none = KernelTime(name=each.subject, launches=0, total_ms=0, median_ms=mean_ms)
        before = kernels.get(each.subject, none)
        sums = {
            "launches": before.launches + each.calls,
            "total_ms": before.total_ms + each.device_ns / 1e6,
        }
        kernels[each.subject] = before.model_copy(update=sums)
    return tuple(kernels.values())


def _with_late_transfers(
    logged: Sequence[TransferTime], late: list[_Late]
) -> tuple[TransferTime, ...]:
    transfers = {(each.buffer, each.direction): each for each in logged}
    for each in late:
        if each.op not in TRANSFERS:
            continue
        direction = breakdown.direction_of(each.op)
        none = TransferTime(buffer=each.subject, direction=direction, count=0, bytes=0, total_ms=0)
        before = transfers.get((each.subject, direction), none)
        sums = {
            "count": before.count + (0 if each.op in UNMAPS else each.calls),
            "bytes": before.bytes + each.size_bytes,
            "total_ms": before.total_ms + each.device_ns / 1e6,
        }
        transfers[each.subject, direction] = before.model_copy(update=sums)
    return tuple(transfers.values())


def call_counts(processes: Sequence[ProcessLog]) -> tuple[CallCount, ...]:
    """The costliest function first."""
    names = t.function_names()
    counts = np.zeros(len(names))
    host_ns = np.zeros(len(names))

    def add(sums: Array, entries: Array, weights: Array) -> None:
        sums += np.bincount(entries["function"], weights, len(names))

    for process in processes:
        records = process.records
        rows = process.log.rows
        totals = process.tapes.totals
        more_polls = np.where(t.is_function(records, "clGetEventInfo"), records["size_bytes"], 0)
        add(counts, records, 1 + more_polls)
        add(counts, totals, totals["count"])
        add(host_ns, records, rows["call_end"] - rows["call_start"])
        add(host_ns, totals, totals["host_ns"])
    return tuple(
        CallCount(
            name=names[function], count=int(counts[function]), total_ms=host_ns[function] / 1e6
        )
        for function in np.argsort(-host_ns, kind="stable")
        if counts[function] and names[function] not in t.NOT_CALLS
    )


def untimed_commands(processes: Sequence[ProcessLog]) -> int:
    """Those whose times the layer never got: the process ended first, or the command failed."""
    untimed = 0
    for process in processes:
        rows = process.log.rows
        has_work = is_command(rows) & (rows["op"] != Op.MARKER) & (rows["op"] != Op.BARRIER)
        untimed += int(np.count_nonzero(has_work & ~process.timed))
    return untimed
