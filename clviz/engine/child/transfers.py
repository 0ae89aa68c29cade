"""The OpenCL calls behind each kind of host memory, and the log that they are entered in."""

from collections.abc import Callable, Sequence
from time import perf_counter_ns as now
from typing import Any, TypeAlias

import numpy as np
import pyopencl as cl

# enqueue_copy spends about 3 µs in Python choosing between these two, which would be timed.
from pyopencl._cl import _enqueue_read_buffer, _enqueue_write_buffer

from clviz.engine.child.memory import Memory, map_buffer
from clviz.model.base import Array
from clviz.model.calls import CALL
from clviz.model.events import STAMPS, Op, is_command
from clviz.model.plan import Plan
from clviz.model.types import poison

# op, target, blocking, round, call start, call end, and the event, or the row that a wait or a look
# needs. Holding every event matters: dropping the event of a non-blocking copy waits for it.
Entry: TypeAlias = tuple[int, int, bool, int, int, int, Any]
Log: TypeAlias = Callable[[Entry], None]

READ = int(Op.READ)
MAP_READ = int(Op.MAP_READ)
UNMAP_READ = int(Op.UNMAP_READ)


def call_table(entries: Sequence[Entry], start_ns: int) -> Array:
    """Reads every event's timestamps, so it belongs after the clock has stopped."""
    table = np.zeros(len(entries), CALL)
    for column, name in enumerate(("op", "target", "blocking", "round", "call_start", "call_end")):
        table[name] = [entry[column] for entry in entries]
    table["call_start"] -= start_ns
    table["call_end"] -= start_ns
    table["needs"] = [entry[6] if isinstance(entry[6], int) else -1 for entry in entries]
    commands = is_command(table)
    queries = [entries[row][6].get_profiling_info for row in np.flatnonzero(commands).tolist()]
    for stamp in STAMPS:
        key = getattr(cl.profiling_info, stamp.upper())
        stamps_ns = np.array([query(key) for query in queries], np.uint64)
        table[stamp][commands] = stamps_ns.view(np.int64)
    return table


def write_inputs(plan: Plan, memory: Memory, log: Log) -> None:
    queue = memory.queue
    blocking = plan.locking == "all"
    for target, (name, buffer) in enumerate(memory.buffers.items()):
        if buffer.plan.role not in ("input", "inout"):
            continue
        data = memory.initial[name]
        start = now()
        if image := buffer.plan.image:
            event = cl.enqueue_copy(
                queue, buffer.memory, data, origin=(0, 0), region=image, is_blocking=blocking
            )
        elif plan.host_memory == "mapped":
            flags = cl.map_flags.WRITE_INVALIDATE_REGION
            mapped, event = map_buffer(queue, buffer.memory, flags, 0, data.shape, np.uint8)
            log((Op.MAP_WRITE, target, True, 0, start, now(), event))
            start = now()
            mapped[:] = data
            log((Op.LOOK, target, False, 0, start, now(), -1))
            start = now()
            event = mapped.base.release(queue)
            log((Op.UNMAP_WRITE, target, False, 0, start, now(), event))
            continue
        else:
            event = _enqueue_write_buffer(queue, buffer.memory, data, 0, None, blocking)
        log((Op.WRITE, target, blocking, 0, start, now(), event))


class CopiedOutput:
    """An output that is read into host arrays, pageable or pinned, and recorded from there."""

    def __init__(
        self, plan: Plan, name: str, memory: Memory, bound: list[dict[str, Any]], log: Log
    ) -> None:
        self.output = output = plan.outputs[name]
        self.target = list(plan.outputs).index(name)
        self.blocking = False
        self._queue = memory.queue
        self._log = log
        self._buffers = [binding[output.arg] for binding in bound]
        self._image = plan.buffers[output.arg].image
        self._size_bytes = plan.buffers[output.arg].size_bytes
        self._rows = plan.chunk if output.declared.history else 1
        self._advance = self._rows if output.timed else 0
        self._items = output.items if output.gathers else None
        dtype = plan.dtype(output.type)
        # Structs copy fastest whole.
        self._element = np.dtype(f"V{dtype.itemsize}") if dtype.names else dtype
        self._poison = poison(dtype).view(self._element)
        # Filled, not just allocated, so that no page is first touched while the clock runs.
        self.record = np.full((output.rows, output.recorded), self._poison[0], self._element)
        self._hosts = self._host_arrays(plan, name, memory)
        self._views = [self._rows_of(host) for host in self._hosts]

    def _host_arrays(self, plan: Plan, name: str, memory: Memory) -> list[Array]:
        return [memory.host(name, self.output.arg, slot) for slot in range(plan.ring)]

    def _rows_of(self, raw: Array) -> Array:
        stride = self.output.stride
        rows = raw.view(self._element)[: self._rows * stride].reshape(self._rows, stride)
        return rows if self.output.gathers else rows[:, : self.output.recorded]

    def reset(self) -> None:
        for host in self._hosts:
            host.view(self._element)[:] = self._poison[0]

    def read(self, number: int, gate: list[cl.Event] | None) -> None:
        buffer = self._buffers[number % len(self._buffers)]
        host = self._hosts[number % len(self._hosts)]
        start = now()
        if self._image:
            event = cl.enqueue_copy(
                self._queue,
                host,
                buffer,
                origin=(0, 0),
                region=self._image,
                wait_for=gate,
                is_blocking=self.blocking,
            )
        else:
            event = _enqueue_read_buffer(self._queue, buffer, host, 0, gate, self.blocking)
        self._log((READ, self.target, self.blocking, number, start, now(), event))

    def look(self, number: int) -> None:
        seen = self._views[number % len(self._views)]
        first = number * self._advance
        if self._rows == 1 and self._items is None:
            self.record[first] = seen
            return
        rows = self.record[first : first + self._rows]
        if self._items is None:
            rows[:] = seen[: len(rows)]
        else:
            seen[: len(rows)].take(self._items, axis=1, out=rows, mode="clip")

    def release(self, number: int) -> None:
        """Hand the memory back to the device, after the host has looked."""


class MappedOutput(CopiedOutput):
    """An output that the host looks at in place, between a map and an unmap."""

    def _host_arrays(self, plan: Plan, name: str, memory: Memory) -> list[Array]:
        return []

    def read(self, number: int, gate: list[cl.Event] | None) -> None:
        buffer = self._buffers[number % len(self._buffers)]
        start = now()
        self._mapped, event = map_buffer(
            self._queue,
            buffer,
            cl.map_flags.READ,
            0,
            (self._size_bytes,),
            np.uint8,
            "C",
            None,
            gate,
            self.blocking,
        )
        self._log((MAP_READ, self.target, self.blocking, number, start, now(), event))
        self._views = [self._rows_of(self._mapped)]

    def release(self, number: int) -> None:
        start = now()
        event = self._mapped.base.release(self._queue)
        self._log((UNMAP_READ, self.target, False, number, start, now(), event))
