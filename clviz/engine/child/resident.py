"""A repeat whose data all stays on the device."""

import contextlib
import time
import weakref
from typing import Any

import pyopencl as cl

from clviz.engine.child.devices import plain_queue
from clviz.engine.child.launches import ReadyLaunch, bindings
from clviz.engine.child.link import Link
from clviz.engine.child.live import QUIET_PERIOD_S, Reporter
from clviz.engine.child.loop import HostLoop
from clviz.engine.child.memory import Memory, MemoryCache
from clviz.engine.child.playing.passes import Pass
from clviz.engine.child.programs import built_program
from clviz.engine.method import Method
from clviz.engine.wire import Frame
from clviz.model.base import Array
from clviz.model.plan import Plan
from clviz.model.run import Overrun

WARM_UP_ROUNDS = 2
BATCH_ROUNDS = 64  # enqueued between two looks at Stop, when only kernels are timed
MOST_BARE_LAUNCHES = 64  # kept for each set of buffers


class BareLaunches:
    """A plan's launches, with no transfer between them.

    It must not hold the memory, which the cache may drop.
    """

    def __init__(self, plan: Plan, memory: Memory) -> None:
        self._plan = plan
        self._queue = memory.queue
        self.program = built_program(plan.build)
        bound = bindings(plan, memory)
        context = memory.queue.context
        self._ready = [
            (launch.when, ReadyLaunch(plan, launch, bound, context)) for launch in plan.launches
        ]

    def time_ns(self, memory: Memory, link: Link, rounds: int, fresh: bool) -> int | None:
        """None if it was stopped. `fresh` writes the inputs too, not only what a run changes."""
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
            self._queue.finish()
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
                for index, values in launch.varying.items():
                    kernel.set_arg(index, values[number])
                sizes = (launch.global_size, launch.local_size, launch.global_offset)
                events.append(cl.enqueue_nd_range_kernel(self._queue, kernel, *sizes))
        return events


_memories = MemoryCache()
# By batch and point. Making one costs about a millisecond.
_bare: weakref.WeakKeyDictionary[Memory, dict[tuple[str, int], BareLaunches]]
_bare = weakref.WeakKeyDictionary()


class ResidentWork:
    """The `Workload` of a plan that is not streamed."""

    _loop: HostLoop  # these are not made where only the kernels are timed
    _pass: Pass
    _reporter: Reporter

    def __init__(self, request: Frame, plan: Plan, method: Method, link: Link) -> None:
        self.memory = _memories.get(request, plan)
        self._plan = plan
        self._method = method
        self._link = link
        self._profiled = method.timed != "unprofiled"
        self._queues = [self.memory.queue if self._profiled else plain_queue(plan.device.key)]
        self._open = contextlib.ExitStack()
        self._outputs_are_unseen = method.outputs == "none" and method.warm_launches_only
        if method.timed != "kernels":
            # A lone round is recorded after the clock stops, so leaving that out changes no time.
            skips_record = self._outputs_are_unseen and plan.rounds == 1 and not plan.may_race
            self._loop = HostLoop(plan, self.memory, recording=self._profiled and not skips_record)

    def warm_up(self, memory_is_fresh: bool) -> None:
        rounds = min(self._plan.rounds, WARM_UP_ROUNDS)
        only_launch_is_new = self._method.warm_launches_only and not memory_is_fresh
        if self._method.timed == "kernels" or only_launch_is_new:
            self._time_launches_ns(rounds, memory_is_fresh)
            return
        self._loop.reset()
        self._new_pass(rounds).play()

    def _new_pass(self, rounds: int) -> Pass:
        self.close()
        made = Pass(self._loop.script(rounds), self._queues, self._link)
        self._open.callback(made.close)
        return made

    def close(self) -> None:
        self._open.close()

    def run(self, memory_is_fresh: bool) -> dict[str, Any]:
        plan = self._plan
        if self._method.timed == "kernels":
            kernel_ns = self._time_launches_ns(plan.rounds, memory_is_fresh)
            return {"kernel_ns": kernel_ns or 0, "complete": kernel_ns is not None}
        self._pass = self._new_pass(plan.rounds)
        if self._profiled:
            self._reporter = Reporter(self._loop, self._pass, self._link, self._method.live)
        if self._outputs_are_unseen:  # nothing will look for the poison
            self.memory.reset(plan.model_copy(update={"fill": "nothing"}))
        else:
            self._loop.reset()
        if not self._profiled:
            self._pass.play()
            return self._pass.outcome()
        self._reporter.start()
        try:
            self._pass.play()
        finally:
            self._reporter.end()
        seen = self._reporter.rounds_seen
        return self._pass.outcome() | {"rounds_seen": seen, "rounds_done": seen}

    def records(self) -> dict[str, Array]:
        return self._reporter.new_rows()

    def overruns(self) -> list[Overrun]:
        return [overrun for buffer in self.memory.buffers.values() for overrun in buffer.overruns()]

    def calls(self) -> Array:
        return self._pass.calls()

    def _time_launches_ns(self, rounds: int, fresh: bool) -> int | None:
        kept = _bare.setdefault(self.memory, {})
        key = (self._method.batch, self._method.point)
        if key not in kept or kept[key].program is not built_program(self._plan.build):
            if len(kept) >= MOST_BARE_LAUNCHES:
                kept.clear()
            kept[key] = BareLaunches(self._plan, self.memory)
        return kept[key].time_ns(self.memory, self._link, rounds, fresh)
