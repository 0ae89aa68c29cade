"""A repeat whose data stays on the host, and passes through the device a piece or two at a time."""

import contextlib
import threading
from collections.abc import Iterator
from time import perf_counter_ns as now
from typing import Any

import numpy as np

from clviz.engine.child.devices import open_device, plain_queue, profiled_queue
from clviz.engine.child.initial import initial_data
from clviz.engine.child.launches import ReadyLaunch
from clviz.engine.child.link import Link
from clviz.engine.child.live import QUIET_PERIOD_S
from clviz.engine.child.memory import DeviceBuffer, fill_element, pinned_array
from clviz.engine.child.playing.passes import Pass
from clviz.engine.child.playing.script import Chore, Script, ScriptWriter, in_rotation
from clviz.engine.method import Method
from clviz.engine.wire import Frame, as_bytes
from clviz.model.base import Array
from clviz.model.events import Op, is_command
from clviz.model.plan import LaunchPlan, Plan, StreamPlan
from clviz.model.run import Overrun
from clviz.model.timing import profiling_matters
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
    """Scripts the loop that writes, runs and reads each piece on the queue of its slot."""

    def __init__(self, plan: Plan, stream: StreamPlan, memory: StreamMemory) -> None:
        self._plan = plan
        self._stream = stream
        self._memory = memory
        self._bound = [
            {name: buffer.memory for name, buffer in (memory.resident | slot).items()}
            for slot in memory.slots
        ]
        self._full = self._ready(stream.launches)
        self._last = self._ready(stream.last_launches)
        # With two queues, each holds its next piece too, so that neither runs dry while the host
        # wakes up.
        self._lag = 0 if stream.slots == 1 else 2 * stream.slots - 1

    def _ready(self, launches: tuple[LaunchPlan, ...]) -> dict[int, ReadyLaunch]:
        """By target, in running order, with the value of the offset argument for every piece."""
        plan = self._plan
        ready = {}
        firsts = range(0, plan.items, self._stream.piece_items)
        in_order = sorted(enumerate(launches), key=lambda pair: _ORDER.index(pair[1].when))
        for target, launch in in_order:
            ready[target] = ReadyLaunch(plan, launch, self._bound, self._memory.context)
            ready[target].varying.clear()  # there is one round, whose values have been set
            for index, arg in enumerate(launch.args):
                if arg.name == self._stream.offset_arg:
                    values = from_plain(firsts, plan.dtype(arg.type), f"Argument {arg.name}")
                    ready[target].varying[index] = as_bytes(values).reshape(len(firsts), -1)
        return ready

    def script(self, pieces: Array) -> Script:
        """A turn for each of `pieces`, which end with the last. `round` is the piece."""
        writer = ScriptWriter()
        memory = self._memory
        slots = self._stream.slots
        turns = np.arange(len(pieces))
        queues = pieces % slots
        targets = {name: target for target, name in enumerate(self._plan.buffers)}
        for name in memory.resident:
            if name in memory.sources:
                whole = self._transfer(name, memory.sources[name], turns[:1])
                region = writer.sizes(self._plan.buffers[name].image)
                written = writer.add(
                    Op.WRITE, turns[:1], target=targets[name], awaited=True, shape=region, **whole
                )
                # Every queue will read it, and even a blocking write may return before it is done.
                writer.add(
                    Op.WAIT, turns[:1], round=turns[:1], needs=written, number=1, blocking=True
                )
        for name in self._stream.split:
            if name in memory.sources:
                each = self._transfer(name, memory.sources[name], pieces)
                writer.add(Op.WRITE, turns, target=targets[name], **each)
        for launches, part in ((self._full, slice(-1)), (self._last, slice(-1, None))):
            for target, launch in launches.items():
                launch.add_to(writer, turns[part], pieces[part], target=target, queue=queues[part])
        reads = turns
        for target, (name, output) in enumerate(self._plan.outputs.items()):
            each = self._transfer(output.arg, memory.results[name], pieces)
            awaited = target == len(self._plan.outputs) - 1
            reads = writer.add(Op.READ, turns, target=target, awaited=awaited, **each)
        writer.add(Chore.FLUSH, turns, queue=queues)  # waiting on one does not start the other
        late = turns + self._lag
        waiting = {"round": pieces, "queue": queues, "blocking": True}
        if not self._plan.outputs:
            writer.add(Op.FINISH, late, **waiting)
            writer.add(Chore.STOP_APPARENT, late[-1:])
            return writer.script(slots)
        writer.add(Op.WAIT, late, needs=reads, number=1, **waiting)
        writer.add(Chore.STOP_APPARENT, late[-1:])
        # Each piece has its own place on the host, so one look at the end of each queue will do.
        ends = slice(-slots, None)
        at_last = np.full_like(pieces[ends], late[-1])
        writer.add(Op.LOOK, at_last, round=pieces[ends], queue=queues[ends], needs=reads[ends])
        return writer.script(slots)

    def _transfer(self, buffer: str, hosts: list[Array], pieces: Array) -> dict[str, Array]:
        return {
            "round": pieces,
            "queue": pieces % self._stream.slots,
            "handle": in_rotation([binding[buffer].int_ptr for binding in self._bound], pieces),
            "data": in_rotation([host.ctypes.data for host in hosts], pieces),
            "size_bytes": in_rotation([host.nbytes for host in hosts], pieces),
        }

    def pieces_done(self, playing: Pass) -> int:
        turns = playing.script.turns_done(playing.position)
        return int(np.clip(turns - self._lag, 0, self._stream.pieces))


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
        return self._memory

    def passed(self, plan: Plan, stream: StreamPlan, ends_a_repeat: bool) -> None:
        self._repeats += ends_a_repeat
        is_last = self._repeats >= (plan.spec.repeats or 1)
        if is_last and plan.items * stream.item_bytes > KEPT_BYTES:
            self._memory = None


_last = _LastMemory()


@contextlib.contextmanager
def _reporting(loop: StreamLoop, playing: Pass, link: Link) -> Iterator[None]:
    """From a side thread, so that a slow reader never holds up the timed loop."""
    over = threading.Event()
    start_ns = now()

    def report() -> None:
        while not over.wait(QUIET_PERIOD_S):
            done = loop.pieces_done(playing)
            link.send({"type": "progress", "pieces_done": done, "wall_ns": now() - start_ns})

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


class StreamedWork:
    """The `Workload` of a plan whose data passes through the device in pieces."""

    _pass: Pass

    def __init__(self, request: Frame, plan: Plan, method: Method, link: Link) -> None:
        assert plan.stream is not None
        self.memory = _last.get(request, plan, plan.stream)
        self._stream = plan.stream
        self._plan = plan
        self._link = link
        self._loop = StreamLoop(plan, plan.stream, self.memory)
        self._profiled = method.timed != "unprofiled"
        self._queues = self.memory.queues
        if not self._profiled:
            self._queues = [plain_queue(plan.device.key, slot) for slot in range(plan.stream.slots)]
        self._records: dict[str, Array] = {}
        self._open = contextlib.ExitStack()

    def _new_pass(self, pieces: Array) -> Pass:
        self.close()
        made = Pass(self._loop.script(pieces), self._queues, self._link)
        self._open.callback(made.close)
        return made

    def close(self) -> None:
        self._open.close()

    def warm_up(self, memory_is_fresh: bool) -> None:
        """Every slot, and the last piece, whose size may need its own compilation."""
        self._new_pass(np.unique([*range(self._stream.slots), self._stream.pieces - 1])).play()

    def run(self, memory_is_fresh: bool) -> dict[str, Any]:
        plan = self._plan
        self._pass = self._new_pass(np.arange(self._stream.pieces))
        self.memory.reset()
        with _reporting(self._loop, self._pass, self._link):
            self._pass.play()
        outcome = self._pass.outcome()
        if outcome["complete"] and self._profiled:  # part of an output is no output
            self._records = {name: self.memory.record(name) for name in plan.outputs}
        commands = int(is_command(self._pass.script.commands).sum())
        again = plan.spec.unprofiled == "auto" and profiling_matters(commands, outcome["wall_ns"])
        _last.passed(plan, self._stream, ends_a_repeat=not (self._profiled and again))
        return outcome | {
            "rounds_seen": int(outcome["complete"]),
            "rounds_done": int(outcome["complete"]),
            "pieces_done": self._loop.pieces_done(self._pass),
        }

    def records(self) -> dict[str, Array]:
        return self._records

    def overruns(self) -> list[Overrun]:
        """One for each buffer, however many slots it has."""
        found = [overrun for buffer in self.memory.buffers for overrun in buffer.overruns()]
        return list({overrun["buffer"]: overrun for overrun in found}.values())

    def calls(self) -> Array:
        return self._pass.calls()
