"""A repeat whose data stays on the host, and passes through the device a piece or two at a time."""

import collections
import contextlib
import gc
import threading
from collections.abc import Iterable, Iterator
from time import perf_counter_ns as now
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl._cl import _enqueue_read_buffer, _enqueue_write_buffer

from clviz.engine.child.devices import open_device, profiled_queue
from clviz.engine.child.initial import initial_data
from clviz.engine.child.launches import ReadyLaunch
from clviz.engine.child.link import Link
from clviz.engine.child.live import QUIET_PERIOD_S
from clviz.engine.child.memory import DeviceBuffer, fill_element, pinned_array
from clviz.engine.child.transfers import Entry, call_table
from clviz.engine.method import Method
from clviz.engine.wire import Frame, as_bytes
from clviz.model.base import Array
from clviz.model.events import Op
from clviz.model.plan import LaunchPlan, Plan, StreamPlan
from clviz.model.run import Overrun
from clviz.model.types import from_plain, poison


class StreamMemory:
    """All the data on the host, and a slot on the device for each piece that is in flight."""

    def __init__(self, request: Frame, plan: Plan, stream: StreamPlan) -> None:
        self._plan = plan
        self._stream = stream
        _, self.context, first_queue = open_device(plan.device.key)
        self.queues = [
            first_queue,
            *(profiled_queue(self.context) for _ in range(stream.slots - 1)),
        ]
        self.resident = {
            name: DeviceBuffer(name, buffer, first_queue, mapped=False)
            for name, buffer in plan.buffers.items()
            if name not in stream.split
        }
        self.slots = [
            {name: self._slot(name, slot) for name in stream.split} for slot in range(stream.slots)
        ]
        # Host arrays, one for each piece. A buffer that stays on the device is one piece.
        self.sources: dict[str, list[Array]] = {}
        for name in plan.buffers:
            if (data := initial_data(request, plan, name)) is not None:
                self.sources[name] = self._cut(name, as_bytes(data))
        self.results = {
            name: self._cut(output.arg, np.empty(plan.buffers[output.arg].size_bytes, np.uint8))
            for name, output in plan.outputs.items()
        }

    def _piece_length(self, name: str) -> int:
        if name in self._stream.split:
            return self._stream.split[name] * self._stream.piece_items
        return self._plan.buffers[name].length

    def _piece_bytes(self, name: str) -> int:
        whole = self._plan.buffers[name]
        return whole.size_bytes // whole.length * self._piece_length(name)

    def _slot(self, name: str, slot: int) -> DeviceBuffer:
        sizes = {"length": self._piece_length(name), "size_bytes": self._piece_bytes(name)}
        buffer = self._plan.buffers[name].model_copy(update=sizes)
        guarded_bytes = buffer.size_bytes + buffer.guard_before_bytes + buffer.guard_after_bytes
        if guarded_bytes > self._plan.device.max_alloc_bytes:
            buffer = buffer.model_copy(update={"guard_before_bytes": 0, "guard_after_bytes": 0})
        return DeviceBuffer(name, buffer, self.queues[slot], mapped=False)

    def _cut(self, name: str, whole: Array) -> list[Array]:
        step = self._piece_bytes(name)
        pieces = [whole[first : first + step] for first in range(0, len(whole), step)]
        if self._plan.host_memory == "pinned":
            # Pinned memory is an OpenCL buffer, and the whole data may be above the limit for one.
            for number, piece in enumerate(pieces):
                pieces[number] = pinned_array(self.queues[0], len(piece))
                pieces[number][:] = piece
        return pieces

    @property
    def buffers(self) -> list[DeviceBuffer]:
        return [
            *self.resident.values(),
            *(buffer for slot in self.slots for buffer in slot.values()),
        ]

    def reset(self) -> None:
        """Untimed. It also touches every page of the results, so that no read has to."""
        plan = self._plan
        for buffer in self.buffers:
            if buffer.name not in self.sources and plan.fill != "nothing":
                buffer.fill(fill_element(plan, plan.dtype(buffer.plan.type)))
        for name, pieces in self.results.items():
            element = poison(plan.dtype(plan.outputs[name].type))
            for piece in pieces:
                piece.view(element.dtype)[:] = element[0]

    def record(self, name: str) -> Array:
        """The recorded items of an output, picked from its pieces."""
        output = self._plan.outputs[name]
        element = np.dtype(f"V{self._plan.dtype(output.type).itemsize}")
        pieces = [piece.view(element) for piece in self.results[name]]
        length = self._piece_length(output.arg)
        if not output.gathers:
            return np.concatenate(pieces)[: output.recorded]
        items = output.items
        parts = np.split(items, np.searchsorted(items, length * np.arange(1, len(pieces))))
        return np.concatenate(
            [pieces[number][part - number * length] for number, part in enumerate(parts)]
        )


_ORDER = ("before", "each", "after")


class StreamLoop:
    """The code that is timed: it writes, runs and reads each piece on the queue of its slot."""

    def __init__(self, plan: Plan, stream: StreamPlan, memory: StreamMemory, link: Link) -> None:
        self._plan = plan
        self._stream = stream
        self._memory = memory
        self._link = link
        bound = [
            {name: buffer.memory for name, buffer in (memory.resident | slot).items()}
            for slot in memory.slots
        ]
        self._full = self._ready(stream.launches, bound)
        self._last = self._ready(stream.last_launches, bound)
        targets = {name: target for target, name in enumerate(plan.buffers)}
        self._resident = [
            (targets[name], name) for name in memory.resident if name in memory.sources
        ]
        self._writes = [(targets[name], name) for name in stream.split if name in memory.sources]
        self._reads = [
            (target, name, output.arg) for target, (name, output) in enumerate(plan.outputs.items())
        ]
        self._bound = bound
        self._entries: list[Entry] = []
        self.pieces_done = 0
        self.start_ns = 0
        self.wall_ns = 0

    def _ready(
        self, launches: tuple[LaunchPlan, ...], bound: list[dict[str, Any]]
    ) -> list[tuple[int, ReadyLaunch, dict[int, Array]]]:
        """Each launch in running order, with the value of its offset argument for every piece."""
        plan = self._plan
        stream = self._stream
        ready = []
        firsts = range(0, plan.items, stream.piece_items)
        in_order = sorted(enumerate(launches), key=lambda pair: _ORDER.index(pair[1].when))
        for target, launch in in_order:
            offsets = {
                index: from_plain(firsts, plan.dtype(arg.type), f"Argument {arg.name}")
                for index, arg in enumerate(launch.args)
                if arg.name == stream.offset_arg
            }
            ready.append((target, ReadyLaunch(plan, launch, bound, self._memory.context), offsets))
        return ready

    def run(self, pieces: Iterable[int]) -> None:
        # With two queues, each holds its next piece too, so that neither runs dry while the host
        # wakes up.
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
        for target, name in self._resident:
            buffer = self._memory.resident[name]
            start = now()
            event = buffer.upload(self._memory.sources[name][0])
            self._entries.append((Op.WRITE, target, True, 0, start, now(), event))

    def _enqueue(self, piece: int) -> None:
        memory = self._memory
        slot = piece % self._stream.slots
        log = self._entries.append
        queue = memory.queues[slot]
        bound = self._bound[slot]
        for target, name in self._writes:
            start = now()
            event = _enqueue_write_buffer(
                queue, bound[name], memory.sources[name][piece], 0, None, False
            )
            log((Op.WRITE, target, False, piece, start, now(), event))
        launches = self._last if piece == self._stream.pieces - 1 else self._full
        for target, launch, offsets in launches:
            kernel = launch.kernels[slot]
            start = now()
            for index, firsts in offsets.items():
                kernel.set_arg(index, firsts[piece])
            event = cl.enqueue_nd_range_kernel(
                queue, kernel, launch.global_size, launch.local_size, launch.global_offset
            )
            log((Op.KERNEL, target, False, piece, start, now(), event))
        for target, name, arg in self._reads:
            start = now()
            event = _enqueue_read_buffer(
                queue, bound[arg], memory.results[name][piece], 0, None, False
            )
            log((Op.READ, target, False, piece, start, now(), event))
        queue.flush()  # waiting on one queue does not start the other

    def _wait(self, piece: int, row: int) -> None:
        start = now()
        self._entries[row][6].wait()
        self._entries.append((Op.WAIT, 0, True, piece, start, now(), row))
        self.pieces_done += 1

    def look(self) -> dict[str, Array]:
        """The recorded outputs. Each piece has its own place on the host, so one look will do."""
        # The last read of each queue, found apart from the waits, so that the log can show a
        # missing one.
        slots = self._stream.slots
        last_reads = {
            entry[3] % slots: (entry[3], row)
            for row, entry in enumerate(self._entries)
            if entry[0] == Op.READ
        }
        start = now()
        records = {name: self._memory.record(name) for name in self._plan.outputs}
        for piece, row in sorted(last_reads.values()):
            end = now()
            self._entries.append((Op.LOOK, 0, False, piece, start, end, row))
            start = end
        return records

    def calls(self) -> Array:
        """A table of `CALL`, in which `round` is the piece."""
        table = call_table(self._entries, self.start_ns)
        table["queue"] = table["round"] % self._stream.slots
        return table


KEPT_BYTES = 1 << 30  # larger data is let go after its run's last repeat


class _LastMemory:
    """Keeps one run's data from repeat to repeat: making it takes far longer than streaming it."""

    def __init__(self) -> None:
        self._key: object = None
        self._memory: StreamMemory | None = None
        self._repeats = 0

    def get(self, request: Frame, plan: Plan, stream: StreamPlan) -> StreamMemory:
        key = (request.head["plan"], request.head["python"])
        if self._memory is None or key != self._key:
            self._memory = None  # first, so that two runs' data are never held together
            self._memory = StreamMemory(request, plan, stream)
            self._key = key
            self._repeats = 0
        memory = self._memory
        self._repeats += 1
        is_last = self._repeats >= (plan.spec.repeats or 1)
        if is_last and plan.items * stream.item_bytes > KEPT_BYTES:
            self._memory = None
        return memory


_last = _LastMemory()


@contextlib.contextmanager
def _reporting(loop: StreamLoop, link: Link) -> Iterator[None]:
    """From a side thread, so that a slow reader never holds up the timed loop."""
    over = threading.Event()

    def report() -> None:
        while not over.wait(QUIET_PERIOD_S):
            wall_ns = now() - loop.start_ns
            link.send({"type": "progress", "pieces_done": loop.pieces_done, "wall_ns": wall_ns})

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


class StreamedWork:
    """The `Workload` of a plan whose data passes through the device in pieces."""

    def __init__(self, request: Frame, plan: Plan, method: Method, link: Link) -> None:
        assert plan.stream is not None
        self.memory = _last.get(request, plan, plan.stream)
        self._stream = plan.stream
        self._link = link
        self._loop = StreamLoop(plan, plan.stream, self.memory, link)
        self._records: dict[str, Array] = {}

    def warm_up(self, memory_is_fresh: bool) -> None:
        """Every slot, and the last piece, whose size may need its own compilation."""
        self._loop.run(sorted({*range(self._stream.slots), self._stream.pieces - 1}))

    def run(self, memory_is_fresh: bool) -> dict[str, Any]:
        loop = self._loop
        self.memory.reset()
        with _reporting(loop, self._link):
            loop.run(range(self._stream.pieces))
        complete = loop.pieces_done == self._stream.pieces
        if complete:  # part of an output is no output
            self._records = loop.look()
        return {
            "complete": complete,
            "rounds_seen": int(complete),
            "rounds_done": int(complete),
            "pieces_done": loop.pieces_done,
            "wall_ns": loop.wall_ns,
            "apparent_ns": loop.wall_ns,
        }

    def records(self) -> dict[str, Array]:
        return self._records

    def overruns(self) -> list[Overrun]:
        """One for each buffer, however many slots it has."""
        found = [overrun for buffer in self.memory.buffers for overrun in buffer.overruns()]
        return list({overrun["buffer"]: overrun for overrun in found}.values())

    def calls(self) -> Array:
        return self._loop.calls()
