"""The host loop of a streamed run.

Each slot has a queue of its own, and its pieces go down it as write, kernel, read. The queue's order keeps a slot
from being overwritten too soon, and slots share nothing that changes, so no command waits for another queue.
"""

import collections
import gc
from collections.abc import Iterable
from time import perf_counter_ns as now
from typing import Any

import pyopencl as cl
from pyopencl._cl import _enqueue_read_buffer, _enqueue_write_buffer

from clviz.engine.child.harvest import event_table
from clviz.engine.child.launches import ReadyLaunch
from clviz.engine.child.link import Link
from clviz.engine.child.streaming_memory import StreamMemory
from clviz.engine.child.transfers import Entry
from clviz.model.base import Array
from clviz.model.events import Op
from clviz.model.plan import LaunchPlan, Plan, StreamPlan
from clviz.model.types import from_plain

_ORDER = ("before", "each", "after")


class StreamLoop:
    def __init__(self, plan: Plan, stream: StreamPlan, memory: StreamMemory, link: Link) -> None:
        self._plan, self._stream, self._memory, self._link = plan, stream, memory, link
        bound = [{name: buffer.memory for name, buffer in (memory.resident | slot).items()} for slot in memory.slots]
        self._full, self._last = (self._ready(launches, bound) for launches in (stream.launches, stream.last_launches))
        targets = {name: target for target, name in enumerate(plan.buffers)}
        self._resident = [(targets[name], name) for name in memory.resident if name in memory.sources]
        self._writes = [(targets[name], name) for name in stream.split if name in memory.sources]
        self._reads = [(target, name, output.arg) for target, (name, output) in enumerate(plan.outputs.items())]
        self._bound = bound
        self._entries: list[Entry] = []
        self.pieces_done = self.start_ns = self.wall_ns = 0

    def _ready(
        self, launches: tuple[LaunchPlan, ...], bound: list[dict[str, Any]]
    ) -> list[tuple[int, ReadyLaunch, dict[int, Array]]]:
        """Each launch in running order, with the value of its offset argument for every piece."""
        plan, stream, ready = self._plan, self._stream, []
        firsts = range(0, plan.items, stream.piece_items)
        for target, launch in sorted(enumerate(launches), key=lambda pair: _ORDER.index(pair[1].when)):
            offsets = {
                index: from_plain(firsts, plan.dtype(arg.type), f"Argument {arg.name}")
                for index, arg in enumerate(launch.args)
                if arg.name == stream.offset_arg
            }
            ready.append((target, ReadyLaunch(plan, launch, bound, self._memory.context), offsets))
        return ready

    def run(self, pieces: Iterable[int]) -> None:
        # With two queues, each holds its next piece too, so that neither runs dry while the host wakes up.
        ahead = 1 if self._stream.slots == 1 else 2 * self._stream.slots
        pending: collections.deque[tuple[int, int]] = collections.deque()
        self._entries.clear()
        self.pieces_done = 0
        gc.disable()
        try:
            self.start_ns = now()
            self._write_resident()
            for piece in pieces:
                self._enqueue(piece)
                pending.append((piece, len(self._entries) - 1))
                if len(pending) == ahead:
                    self._wait(*pending.popleft())
                if self._link.stopping:
                    break
            while pending:
                self._wait(*pending.popleft())
            self.wall_ns = now() - self.start_ns
        finally:
            gc.enable()

    def _write_resident(self) -> None:
        """Blocking, because every queue will read them."""
        queue = self._memory.queues[0]
        for target, name in self._resident:
            buffer, start = self._memory.resident[name], now()
            region: Any = {"origin": (0, 0), "region": buffer.plan.image} if buffer.plan.image else {}
            event = cl.enqueue_copy(queue, buffer.memory, self._memory.sources[name][0], **region)
            self._entries.append((Op.WRITE, target, True, 0, start, now(), event))

    def _enqueue(self, piece: int) -> None:
        memory, slot, log = self._memory, piece % self._stream.slots, self._entries.append
        queue, bound = memory.queues[slot], self._bound[slot]
        for target, name in self._writes:
            start = now()
            event = _enqueue_write_buffer(queue, bound[name], memory.sources[name][piece], 0, None, False)
            log((Op.WRITE, target, False, piece, start, now(), event))
        for target, launch, offsets in self._last if piece == self._stream.pieces - 1 else self._full:
            kernel, start = launch.kernels[slot], now()
            for index, firsts in offsets.items():
                kernel.set_arg(index, firsts[piece])
            event = cl.enqueue_nd_range_kernel(queue, kernel, launch.global_size, launch.local_size)
            log((Op.KERNEL, target, False, piece, start, now(), event))
        for target, name, arg in self._reads:
            start = now()
            event = _enqueue_read_buffer(queue, bound[arg], memory.results[name][piece], 0, None, False)
            log((Op.READ, target, False, piece, start, now(), event))
        queue.flush()  # waiting on one queue does not start the other

    def _wait(self, piece: int, row: int) -> None:
        start = now()
        self._entries[row][6].wait()
        self._entries.append((Op.WAIT, 0, True, piece, start, now(), row))
        self.pieces_done += 1

    def look(self) -> dict[str, Array]:
        """The recorded outputs. Every piece has its own place on the host, so one look, at the end, will do."""
        # The last read of each queue, found apart from the waits, so that the log can show a missing one.
        slots = self._stream.slots
        last_reads = {
            entry[3] % slots: (entry[3], row) for row, entry in enumerate(self._entries) if entry[0] == Op.READ
        }
        start = now()
        records = {name: self._memory.record(name) for name in self._plan.outputs}
        for piece, row in sorted(last_reads.values()):
            end = now()
            self._entries.append((Op.LOOK, 0, False, piece, start, end, row))
            start = end
        return records

    def events(self) -> Array:
        """The event table, in which `round` is the piece."""
        table = event_table(self._entries, self.start_ns)
        table["queue"] = table["round"] % self._stream.slots
        return table
