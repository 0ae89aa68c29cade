"""One repeat for a sweep. It warms up only what is cold, and sends only outputs that the parent has not seen."""

import secrets
import time
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyopencl as cl

from clviz.engine.child.harvest import event_table
from clviz.engine.child.launches import ReadyLaunch, bindings
from clviz.engine.child.link import Answer, Link
from clviz.engine.child.live import QUIET_PERIOD_S, Reporter
from clviz.engine.child.loop import HostLoop
from clviz.engine.child.memory import Memory
from clviz.engine.child.programs import built_program, timed
from clviz.engine.child.repeat import WARM_UP_ROUNDS, memories
from clviz.engine.wire import Frame, as_bytes
from clviz.model.base import Array
from clviz.model.plan import Plan

OUTPUT_BYTES = 256 << 20
MOST_OUTPUTS = 256
MOST_KERNELS = 64  # for each set of buffers
BATCH_ROUNDS = 64  # enqueued between two looks at Stop, when only kernels are timed
_BLOCK_BYTES = 1 << 18


def _same(a: Array, b: Array) -> bool:
    """Block by block, which stays in the cache and stops at the first difference."""
    if len(a) % 8 == 0:
        a = a.view(np.uint64)
        b = b.view(np.uint64)
    step = _BLOCK_BYTES // a.itemsize
    return all((a[at : at + step] == b[at : at + step]).all() for at in range(0, len(a), step))


class _Outputs:
    """Gives equal outputs one token. Comparing is several times quicker than hashing, sending or checking."""

    def __init__(self) -> None:
        self._sweep = ""
        self._kept: dict[str, Mapping[str, Array]] = {}

    def token(self, sweep: str, raw: Mapping[str, Array]) -> str:
        if sweep != self._sweep:
            self._sweep = sweep
            self._kept = {}
        sizes = {name: len(array) for name, array in raw.items()}
        for token, kept in reversed(self._kept.items()):
            if sizes == {name: len(a) for name, a in kept.items()} and all(
                _same(raw[n], kept[n]) for n in raw
            ):
                self._kept[token] = self._kept.pop(token)
                return token
        token = secrets.token_hex(8)
        self._kept[token] = raw
        held = sum(len(array) for kept in self._kept.values() for array in kept.values())
        while self._kept and (held > OUTPUT_BYTES or len(self._kept) > MOST_OUTPUTS):
            held -= sum(map(len, self._kept.pop(next(iter(self._kept))).values()))
        return token


_outputs = _Outputs()


class _Kernels:
    """A plan's launches with no transfer between them. It must not hold the memory, which the cache may drop."""

    def __init__(self, plan: Plan, memory: Memory) -> None:
        self._plan = plan
        self._queue = memory.queue
        bound = bindings(plan, memory)
        self._ready = [
            (each.when, ReadyLaunch(plan, each, bound, memory.queue.context))
            for each in plan.launches
        ]

    def time_ns(self, memory: Memory, link: Link, rounds: int, fresh: bool) -> int | None:
        """None if it was stopped. `fresh` writes the inputs too, and not only what a run changes."""
        queue = self._queue
        swapped = {name for pair in self._plan.swap for name in pair}
        if fresh or swapped:
            memory.reset(self._plan)
        for name, data in memory.initial.items():
            if fresh or name in swapped or self._plan.buffers[name].role != "input":
                memory.buffers[name].upload(data)
        events = self._launch("before", 0)
        total_ns = 0
        told = time.monotonic()
        for first in range(0, rounds, BATCH_ROUNDS):
            for number in range(first, min(first + BATCH_ROUNDS, rounds)):
                events += self._launch("each", number)
            if number == rounds - 1:
                events += self._launch("after", number)
            queue.finish()
            total_ns += sum(max(0, event.profile.end - event.profile.start) for event in events)
            events = []
            if link.stopping:
                return None
            if time.monotonic() - told > QUIET_PERIOD_S:
                link.send({"type": "progress", "rounds_done": number})
                told = time.monotonic()
        return total_ns

    def _launch(self, wanted: str, number: int) -> list[cl.Event]:
        events = []
        for when, launch in self._ready:
            if when == wanted:
                kernel = launch.kernels[number % len(launch.kernels)]
                for index, values in launch.varying:
                    kernel.set_arg(index, values[number])
                events.append(
                    cl.enqueue_nd_range_kernel(
                        self._queue, kernel, launch.global_size, launch.local_size
                    )
                )
        return events


@dataclass
class _Warmth:
    """What one sweep has already run on one set of buffers."""

    sweep: str
    touched: bool = False
    programs: dict[int, weakref.ref[cl.Program]] = field(
        default_factory=dict
    )  # by point; a new build is cold
    kernels: dict[int, _Kernels] = field(
        default_factory=dict
    )  # by point: making one costs about a millisecond

    def kernels_of(self, point: int, plan: Plan, memory: Memory) -> _Kernels:
        if point not in self.kernels:
            if len(self.kernels) >= MOST_KERNELS:
                self.kernels.clear()
            self.kernels[point] = _Kernels(plan, memory)
        return self.kernels[point]


_warmth: weakref.WeakKeyDictionary[Memory, _Warmth] = weakref.WeakKeyDictionary()


def answer(request: Frame, link: Link) -> Answer:
    head = request.head
    plan = Plan(**request.head["plan"])
    setup_ms: dict[str, float] = {}
    with timed(setup_ms, "allocation"):
        memory = memories.get(request, plan)
    if memory not in _warmth or _warmth[memory].sweep != head["sweep"]:
        _warmth[memory] = _Warmth(head["sweep"])
    warmth = _warmth[memory]
    point = head["point"]
    program = built_program(plan.build)
    touched = warmth.touched
    cold = point not in warmth.programs or warmth.programs[point]() is not program
    warmth.touched = True
    warmth.programs[point] = weakref.ref(program)
    warmups = plan.spec.warmup if cold else min(plan.spec.warmup, int(head["brief"]))
    few_rounds = min(plan.rounds, WARM_UP_ROUNDS)

    if head["kernel_only"]:
        kernels = warmth.kernels_of(point, plan, memory)
        for _ in range(warmups):
            kernels.time_ns(memory, link, few_rounds, fresh=not touched)
        return Answer(
            {
                "kernel_ns": kernels.time_ns(
                    memory, link, plan.rounds, fresh=not touched and not warmups
                )
            }
        )

    loop = HostLoop(plan, memory, link)
    with timed(setup_ms, "warm-up"):
        for _ in range(warmups):
            if touched and head["timing_kernels"]:  # only the launch is new
                warmth.kernels_of(point, plan, memory).time_ns(
                    memory, link, few_rounds, fresh=False
                )
            else:
                loop.reset()
                loop.run(few_rounds)
                memory.queue.finish()
    return _end_to_end(request, loop, memory, link, setup_ms)


def _end_to_end(
    request: Frame, loop: HostLoop, memory: Memory, link: Link, setup_ms: dict[str, float]
) -> Answer:
    if request.head["known"] is None and request.head["timing_kernels"] and not loop.entries:
        memory.reset(
            loop.plan.model_copy(update={"fill": "nothing"})
        )  # nothing will look for the poison
    else:
        loop.reset()
    reporter = Reporter(loop, link, stream=False)
    reporter.start()
    try:
        loop.run(loop.plan.rounds)
        memory.queue.finish()
    finally:
        reporter.end()
    if loop.rounds_seen < loop.plan.rounds:
        return Answer({})
    overruns = [overrun for buffer in memory.buffers.values() for overrun in buffer.overruns()]
    arrays = {"events": event_table(loop.entries, loop.start_ns)}
    token = ""
    if (known := request.head["known"]) is not None:
        raw = {f"output:{name}": as_bytes(output.record) for name, output in loop.outputs.items()}
        token = _outputs.token(request.head["sweep"], raw)
        arrays |= {} if token in known else raw
    times = {"wall_ns": loop.wall_ns, "apparent_ns": loop.apparent_ns, "setup_ms": setup_ms}
    return Answer(
        {**times, "rounds_seen": loop.rounds_seen, "overruns": overruns, "token": token}, arrays
    )
