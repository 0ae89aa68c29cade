"""Turns the tapes of one process into an event log, and joins those of several."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from clviz.analysis.time import clock
from clviz.captures import tapes as t
from clviz.captures.objects import Objects
from clviz.model.base import Array
from clviz.model.events import (
    DEPENDENCY,
    EVENT,
    STAMPS,
    TRANSFERS,
    EventLog,
    HostThread,
    LoggedBuffer,
    LoggedKernel,
    LogTables,
    Op,
    Queue,
    has_op,
    is_command,
)

Entry = TypeVar("Entry")
LONGEST_TICK_NS = 1_000_000
MOST_LANES = 1000  # of threads, and of queues. Any more share the last
MOST_OBJECTS = 2**26  # far more than the calls that a log holds could make
MOST_SHAPES = 10_000  # past this many, the log gives a launch's kernel but not its sizes
# By the layer's Action.
_OPS = np.array(
    [
        *(Op.CALL, Op.WRITE, Op.KERNEL, Op.READ, Op.MAP_WRITE, Op.UNMAP_WRITE, Op.MAP_READ),
        *(Op.UNMAP_READ, Op.COPY, Op.FILL, Op.MIGRATE, Op.MARKER, Op.BARRIER),
    ],
    np.uint8,
)


def ops_of(entries: Array) -> Array:
    """Of records or of totals."""
    ops: Array = _OPS[entries["action"]]
    ops[t.is_function(entries, "cl(Build|Compile|Link)Program")] = Op.BUILD
    ops[t.is_function(entries, "clFinish")] = Op.FINISH
    ops[t.is_function(entries, "clWaitForEvents")] = Op.WAIT
    return ops


def _tabled(
    numbers: Array, entries: Mapping[int, Entry], other: Entry
) -> tuple[Array, list[Entry]]:
    """A table of the distinct entries that some of the layer's numbers mean, and their places."""
    table: dict[Entry, int] = {}
    if numbers.max(initial=0) > MOST_OBJECTS:
        raise ValueError("an object's number is out of range")
    used = np.flatnonzero(np.bincount(numbers))
    places = np.zeros(used[-1] + 1 if len(used) else 0, np.uint32)
    for number in used.tolist():
        places[number] = table.setdefault(entries.get(number, other), len(table))
    return places[numbers], list(table)


class ProcessLog:
    """One process. `records[n]` is what the layer wrote of `log.rows[n]`.

    Times count from `origin_ns` on the system's monotonic clock. The log's clocks are aligned.
    """

    def __init__(self, tapes: t.Tapes, origin_ns: int, now_ns: int) -> None:
        self.tapes = tapes
        self.objects = Objects(tapes.notes)
        self.origin_ns = origin_ns
        calls = tapes.calls
        is_keeping = t.is_function(calls, t.KEEPING)
        self.keeping = calls[is_keeping & (calls["returned_ns"] > 0)]
        order = np.flatnonzero((calls["began_ns"] > 0) & ~is_keeping)
        order = order[np.argsort(calls["began_ns"][order], kind="stable")]
        is_whole = len(order) == len(calls) and (np.diff(order) > 0).all()
        self.records = calls if is_whole else calls[order]
        # The layer counts from 1. The last place stands for calls that came after the reading.
        self._rows = np.full(len(calls) + 2, -1, np.int32)
        self._rows[order + 1] = np.arange(len(order))
        self.timed = (self.records["flags"] & t.TIMED) > 0
        rows = self._event_rows(now_ns)
        ends = rows["end"][self.timed]
        self.timer_is_stuck = len(ends) > 1 and bool(
            (ends == ends[0]).all() and np.ptp(rows["call_start"][self.timed]) > LONGEST_TICK_NS
        )
        self.timed &= not self.timer_is_stuck
        log = EventLog(rows, self._dependencies(), self._tables(rows))
        self.driver_log = dataclasses.replace(log, rows=rows[self.timed])
        self.log = self._aligned(log)

    def rows_of(self, layers_rows: Array) -> Array:
        """Our numbers for the layer's, or -1 for a call that is not in the log."""
        rows: Array = self._rows[np.minimum(layers_rows, len(self._rows) - 1)]
        return rows

    def row_of(self, layers_row: int) -> int:
        return int(self._rows[min(layers_row, len(self._rows) - 1)])

    def function_at(self, row: int) -> str:
        return t.function_names()[int(self.records["function"][row])]

    def _event_rows(self, now_ns: int) -> Array:
        records = self.records
        rows = np.zeros(len(records), EVENT)
        rows["op"] = ops_of(records)
        rows["blocking"] = (records["flags"] & (t.BLOCKING | t.SAW_COMPLETE)) > 0
        rows["call_start"] = records["began_ns"] - self.origin_ns
        returned_ns = records["returned_ns"]
        rows["call_end"] = np.where(returned_ns > 0, returned_ns, now_ns) - self.origin_ns
        # A wait that failed has waited for nothing.
        failed = has_op(rows, Op.FINISH, Op.WAIT) & (records["status"] != 0)
        rows["op"][failed] = Op.CALL
        rows["size_bytes"] = np.where(has_op(rows, *TRANSFERS), records["size_bytes"], 0)
        for index, stamp in enumerate(STAMPS):
            rows[stamp] = records["stamps"][:, index]
        return rows

    def _dependencies(self) -> Array:
        waits = self.tapes.waits
        pairs = np.empty(len(waits), DEPENDENCY)
        pairs["row"] = self.rows_of(waits["row"])
        pairs["on"] = self.rows_of(waits["on"])
        pairs = pairs[(pairs["on"] >= 0) & (pairs["on"] < pairs["row"])]
        ordered: Array = pairs[np.argsort(pairs["row"], kind="stable")]
        return ordered

    def _tables(self, rows: Array) -> LogTables:
        """Also fills in the columns that refer to them."""
        records = self.records
        targets = records["function"].astype(np.uint32)
        launches = has_op(rows, Op.KERNEL)
        targets[launches], kernels = _tabled(
            records["target"][launches], self._kernels(), LoggedKernel(name="unknown kernel")
        )
        transfers = has_op(rows, *TRANSFERS)
        targets[transfers], buffers = _tabled(
            records["target"][transfers], self._buffers(), ("host memory", 0, "buffer")
        )
        rows["target"] = targets
        queues = self._queues()
        rows["queue"] = np.clip(records["queue"], 1, len(queues)) - 1
        return LogTables(
            threads=self._threads(rows),
            queues=queues,
            kernels=tuple(kernels),
            buffers=tuple(
                LoggedBuffer.model_validate({"name": name, "size_bytes": size_bytes, "kind": kind})
                for name, size_bytes, kind in buffers
            ),
            functions=t.function_names(),
        )

    def _kernels(self) -> dict[int, LoggedKernel]:
        objects = self.objects
        if len(objects.shapes) > MOST_SHAPES:
            plain = {n: LoggedKernel(name=kernel.name) for n, kernel in objects.kernels.items()}
            return {number: plain[shape.kernel] for number, shape in objects.shapes.items()}
        return {
            number: LoggedKernel(
                name=objects.kernel_of(number).name,
                global_size=shape.global_size,
                local_size=shape.local_size,
            )
            for number, shape in objects.shapes.items()
        }

    def _buffers(self) -> dict[int, tuple[str, int, str]]:
        """As tuples, because a program may make millions that come to a few entries."""
        names = self.objects.buffer_names
        return {
            number: (names[number], buffer.size_bytes, buffer.kind)
            for number, buffer in self.objects.buffers.items()
        }

    def _threads(self, rows: Array) -> tuple[HostThread, ...]:
        known = np.array(sorted(self.objects.threads) or [0])[:MOST_LANES]
        rows["thread"] = np.minimum(np.searchsorted(known, self.records["thread"]), len(known) - 1)
        if len(known) == 1:
            return (HostThread(),)
        return tuple(HostThread(name=f"thread {number + 1}") for number in range(len(known)))

    def _queues(self) -> tuple[Queue, ...]:
        """The layer numbers them from 1, with no gaps."""
        objects = self.objects
        queues = []
        for number in range(1, min(max(objects.queues, default=1), MOST_LANES) + 1):
            if seen := objects.queues.get(number):
                device = f"{objects.devices[seen.device].label} #{seen.device}"
                queues.append(Queue(device=device, in_order=seen.in_order))
            else:
                queues.append(Queue())
        return tuple(queues)

    def _aligned(self, log: EventLog) -> EventLog:
        """A command with no device time is put at the end of its call, and takes no time."""
        aligned = clock.align(self.driver_log)
        rows = log.rows
        commands = is_command(rows)
        for stamp in STAMPS:
            column = np.where(commands, rows["call_end"], 0)
            column[self.timed] = aligned.rows[stamp]
            rows[stamp] = column
        return dataclasses.replace(log, tables=aligned.tables)


def joined(processes: Sequence[ProcessLog]) -> EventLog:
    """One log of them all, in the order of the calls."""
    if not processes:
        return EventLog()
    if len(processes) == 1:
        return processes[0].log
    threads: list[HostThread] = []
    queues: list[Queue] = []
    kernels: list[LoggedKernel] = []
    buffers: list[LoggedBuffer] = []
    all_rows = []
    all_pairs = []
    rows_before = 0
    for number, process in enumerate(processes, 1):
        log = process.log
        rows = log.rows.copy()
        rows["thread"] = _moved(rows["thread"], len(threads))
        rows["queue"] = _moved(rows["queue"], len(queues))
        rows["target"][has_op(rows, Op.KERNEL)] += len(kernels)
        rows["target"][has_op(rows, *TRANSFERS)] += len(buffers)
        for thread in log.tables.threads:
            threads.append(HostThread(name=f"process {number} {thread.name}".removesuffix(" host")))
        queues += log.tables.queues
        kernels += log.tables.kernels
        buffers += log.tables.buffers
        pairs = log.dependencies.copy()
        pairs["row"] += rows_before
        pairs["on"] += rows_before
        rows_before += len(rows)
        all_rows.append(rows)
        all_pairs.append(pairs)
    tables = LogTables(
        threads=tuple(threads[:MOST_LANES]),
        queues=tuple(queues[:MOST_LANES]),
        kernels=tuple(kernels),
        buffers=tuple(buffers),
        functions=t.function_names(),
        clock_error_ns=max(process.log.tables.clock_error_ns for process in processes),
    )
    return _in_order(EventLog(np.concatenate(all_rows), np.concatenate(all_pairs), tables))


def _moved(places: Array, by: int) -> Array:
    moved: Array = np.minimum(places.astype(np.int64) + by, MOST_LANES - 1)
    return moved


def _in_order(log: EventLog) -> EventLog:
    order = np.argsort(log.rows["call_start"], kind="stable")
    new_row = np.empty(len(order), np.int32)
    new_row[order] = np.arange(len(order))
    pairs = log.dependencies
    pairs["row"] = new_row[pairs["row"]]
    pairs["on"] = new_row[pairs["on"]]
    pairs = pairs[np.argsort(pairs["row"], kind="stable")]
    return EventLog(log.rows[order], pairs, log.tables)


def number_rounds(log: EventLog) -> None:
    """A turn of the program's loop is taken to start at each launch of its commonest kernel."""
    rows = log.rows
    launches = has_op(rows, Op.KERNEL)
    if launches.any():
        commonest = np.bincount(rows["target"][launches]).argmax()
        starts = launches & (rows["target"] == commonest)
        rows["round"] = np.maximum(np.cumsum(starts, dtype=np.int32) - 1, 0)
