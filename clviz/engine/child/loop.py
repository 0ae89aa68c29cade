"""The host loop: the code that is timed. It logs each call, and does as little else as it can."""

import collections
import gc
from time import perf_counter_ns as now
from typing import Any

import pyopencl as cl

from clviz.engine.child.launches import ReadyLaunch, bindings
from clviz.engine.child.link import Link
from clviz.engine.child.memory import Memory
from clviz.engine.child.transfers import CopiedOutput, Entry, MappedOutput, write_inputs
from clviz.model.events import Op
from clviz.model.plan import Plan

KERNEL = int(Op.KERNEL)
WAIT = int(Op.WAIT)
LOOK = int(Op.LOOK)
Outputs = list[CopiedOutput]


class HostLoop:
    """Writes the inputs, then launches, reads and looks, round by round, as its plan locks."""

    def __init__(self, plan: Plan, memory: Memory, link: Link) -> None:
        self.plan = plan
        self._memory = memory
        self._link = link
        self._queue = memory.queue
        self.entries: list[Entry] = []
        self._log = self.entries.append
        bound = bindings(plan, memory)
        self._launches: dict[str, list[tuple[int, ReadyLaunch]]] = collections.defaultdict(list)
        for target, launch in enumerate(plan.launches):
            ready = ReadyLaunch(plan, launch, bound, self._queue.context)
            self._launches[launch.when].append((target, ready))
        self._mapped = plan.host_memory == "mapped"
        self.outputs: dict[str, CopiedOutput] = {}
        for name, output in plan.outputs.items():
            in_place = self._mapped and not plan.buffers[output.arg].image
            kind = MappedOutput if in_place else CopiedOutput
            self.outputs[name] = kind(plan, name, memory, bound, self._log)
        self._last_reads = list(self.outputs.values())
        if plan.locking == "vout":
            # The primary output goes last, so that waiting for it covers the others.
            self._last_reads = self._last_reads[1:] + self._last_reads[:1]
        self._each_reads = [output for output in self._last_reads if output.output.timed]
        self.rounds_seen = 0
        self.start_ns = 0
        self.apparent_ns = 0
        self.wall_ns = 0

    def reset(self) -> None:
        self._memory.reset(self.plan)
        for output in self.outputs.values():
            output.reset()
        self.entries.clear()
        self.rounds_seen = 0
        self.start_ns = 0

    def run(self, rounds: int) -> None:
        gc.disable()
        try:
            self.start_ns = now()
            write_inputs(self.plan, self._memory, self._log)
            self._launch("before", 0, None)
            if self.plan.locking == "events":
                self._run_ring(rounds)
            elif self.plan.may_race:
                self._run_racy(rounds)
            else:
                self._run_blocking(rounds)
        finally:
            gc.enable()

    def _run_blocking(self, rounds: int) -> None:
        """A blocking read or a finish covers the round, so the host looks straight after it."""
        finish_each = self.plan.finish == "step"
        link = self._link
        self._set_blocking(self._each_reads)
        for number in range(rounds):
            last = number == rounds - 1
            if last:
                self._set_blocking(self._last_reads)
            outputs = self._enqueue(number, last, None)
            needs = len(self.entries) - 1
            if finish_each:
                self._finish(number, Op.FINISH)
            if last or link.stopping:
                break
            self._look(number, outputs, needs)
        self._stop_clock(number, covered=bool(outputs) or finish_each)
        self._look(number, outputs, needs)

    def _run_ring(self, rounds: int) -> None:
        """`events`: the device runs ahead, and the host waits for the oldest reads, then looks."""
        finish_each = self.plan.finish == "step"
        link = self._link
        depth = self.plan.ring
        pending: collections.deque[tuple[int, Outputs, int]] = collections.deque()
        for number in range(rounds):
            last = number == rounds - 1
            pending.append((number, self._enqueue(number, last, None), len(self.entries) - 1))
            if finish_each:
                self._finish(number, Op.FINISH)
            if last or link.stopping:
                break
            if len(pending) == depth:
                self._wait(*pending[0])
                self._look(*pending.popleft())
        while len(pending) > 1:
            self._wait(*pending[0])
            self._look(*pending.popleft())
        self._wait(*pending[0])
        self._stop_clock(number, covered=bool(pending[0][1]) or finish_each)
        self._look(*pending[0])

    def _run_racy(self, rounds: int) -> None:
        """`none`: the host looks straight after asking."""
        link = self._link
        forced = self.plan.spec.force_race
        for number in range(rounds):
            gate = [cl.UserEvent(self._queue.context)] if forced else None
            outputs = self._enqueue(number, number == rounds - 1, gate)
            needs = len(self.entries) - 1
            self._look(number, outputs, needs)
            if gate:
                # Only now may the read happen. Letting it finish keeps the host one round ahead.
                gate[0].set_status(cl.command_execution_status.COMPLETE)
                self._wait(number, outputs, needs)
            if link.stopping:
                break
        self._stop_clock(number, covered=False)

    def _set_blocking(self, outputs: Outputs) -> None:
        for output in outputs:
            output.blocking = self.plan.locking == "all"
        if self.plan.locking == "vout" and outputs:
            outputs[-1].blocking = True

    def _enqueue(self, number: int, last: bool, gate: Any) -> Outputs:
        # Mapped memory may be the device's own, so to hold the data back the kernel has to wait
        # too.
        self._launch("each", number, gate if self._mapped else None)
        if last:
            self._launch("after", number, None)
        outputs = self._last_reads if last else self._each_reads
        for output in outputs:
            output.read(number, gate)
        return outputs

    def _launch(self, when: str, number: int, gate: Any) -> None:
        for target, launch in self._launches[when]:
            kernel = launch.kernels[number % len(launch.kernels)]
            start = now()
            for index, values in launch.varying:
                kernel.set_arg(index, values[number])
            event = cl.enqueue_nd_range_kernel(
                self._queue,
                kernel,
                launch.global_size,
                launch.local_size,
                launch.global_offset,
                gate,
            )
            self._log((KERNEL, target, False, number, start, now(), event))

    def _wait(self, number: int, outputs: Outputs, needs: int) -> None:
        if outputs:
            events = [entry[6] for entry in self.entries[needs + 1 - len(outputs) : needs + 1]]
            start = now()
            cl.wait_for_events(events)
            self._log((WAIT, 0, True, number, start, now(), needs))

    def _look(self, number: int, outputs: Outputs, needs: int) -> None:
        if outputs:
            start = now()
            for output in outputs:
                output.look(number)
            self._log((LOOK, 0, False, number, start, now(), needs))
            if self._mapped:
                for output in outputs:
                    output.release(number)
        self.rounds_seen = number + 1

    def _finish(self, number: int, op: Op) -> None:
        start = now()
        self._queue.finish()
        self._log((op, 0, True, number, start, now(), -1))

    def _stop_clock(self, number: int, covered: bool) -> None:
        """The wall time ends when the queue is empty, whether or not the loop waited for that."""
        if self.plan.finish == "end":
            self._finish(number, Op.FINISH)
        self.apparent_ns = self.wall_ns = now() - self.start_ns
        if not covered and self.plan.finish != "end":
            self._finish(number, Op.DRAIN)
            self.wall_ns = now() - self.start_ns
