"""The host loop of a plan, written out as a script: what locking and host memory mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clviz.engine.child.launches import ReadyLaunch, bindings
from clviz.engine.child.memory import Memory
from clviz.engine.child.playing.script import Chore, Record, Script, ScriptWriter, in_rotation
from clviz.model.base import Array
from clviz.model.events import Op
from clviz.model.plan import Plan
from clviz.model.types import poison

START = np.zeros(1, np.int64)


class HostOutput:
    """An output on the host: the arrays that it is read into, unless it is mapped."""

    def __init__(self, plan: Plan, name: str, memory: Memory, bound: list[dict[str, Any]]) -> None:
        self.plan = plan.outputs[name]
        self.target = list(plan.outputs).index(name)
        self.buffer = plan.buffers[self.plan.arg]
        self.handles = [binding[self.plan.arg].int_ptr for binding in bound]
        self.mapped = plan.host_memory == "mapped" and not self.buffer.image
        slots = range(0 if self.mapped else plan.ring)
        self.hosts = [memory.host(name, self.plan.arg, slot) for slot in slots]
        self._rows_each = plan.chunk if self.plan.declared.history else 1
        dtype = plan.dtype(self.plan.type)
        # Structs copy fastest whole.
        self._poison = poison(dtype).view(f"V{dtype.itemsize}" if dtype.names else dtype)

    def new_record(self) -> Record:
        output = self.plan
        # Filled, not just allocated, so that no page is first touched while the clock runs.
        rows = np.full((output.rows, output.recorded), self._poison[0], self._poison.dtype)
        return Record(
            rows=rows,
            items=output.items.astype(np.int64) if output.gathers else None,
            rows_each=self._rows_each,
            advance=self._rows_each if output.timed else 0,
            stride=output.stride,
            every=output.every,
            first_step=output.first_step,
        )

    def addresses(self, rounds: Array) -> Array:
        return in_rotation([host.ctypes.data for host in self.hosts] or [0], rounds)

    def reset(self) -> None:
        for host in self.hosts:
            host.view(self._poison.dtype)[:] = self._poison[0]


class HostLoop:
    """A plan's kernels and host arrays, ready to script. Only a `recording` one has records."""

    def __init__(self, plan: Plan, memory: Memory, recording: bool) -> None:
        self.plan = plan
        self.memory = memory
        bound = bindings(plan, memory)
        context = memory.queue.context
        self.launches = [ReadyLaunch(plan, launch, bound, context) for launch in plan.launches]
        self.outputs = {name: HostOutput(plan, name, memory, bound) for name in plan.outputs}
        self.records: dict[str, Record] = {}
        if recording:
            self.records = {name: output.new_record() for name, output in self.outputs.items()}
        # With `events`, the device runs so many rounds ahead of the host's looks.
        self.lag = plan.ring - 1 if plan.locking == "events" else 0

    def reset(self) -> None:
        self.memory.reset(self.plan)
        for output in self.outputs.values():
            output.reset()

    def script(self, rounds: int) -> Script:
        return _LoopScript(self, rounds).write()

    def rounds_seen(self, script: Script, played: int) -> int:
        return int(np.clip(script.turns_done(played) - self.lag, 0, self.plan.rounds))


@dataclass(frozen=True)
class _Reads:
    """The reads of some rounds that are all alike."""

    rounds: Array
    outputs: list[HostOutput]
    last: Array  # the last read of each round


class _LoopScript:
    """Writes the inputs, then launches, reads and looks, round by round, as its plan locks."""

    def __init__(self, loop: HostLoop, rounds: int) -> None:
        self._loop = loop
        self._plan = loop.plan
        self._writer = ScriptWriter()
        self._all = np.arange(rounds)
        self._last = self._all[-1:]
        self._forced = loop.plan.may_race and loop.plan.spec.force_race
        self._waits = self._forced or loop.plan.locking == "events"

    def write(self) -> Script:
        plan = self._plan
        self._write_inputs()
        self._launch("before", START)
        if self._forced:
            self._writer.add(Chore.CLOSE_GATE, self._all)
        # Mapped memory may be the device's own, so to hold the data back the kernel has to wait
        # too.
        self._launch("each", self._all, gated=self._forced and plan.host_memory == "mapped")
        self._launch("after", self._last)
        outputs = list(self._loop.outputs.values())
        if plan.locking == "vout":
            # The primary output goes last, so that waiting for it covers the others.
            outputs = outputs[1:] + outputs[:1]
        early = self._read(self._all[:-1], [output for output in outputs if output.plan.timed])
        final = self._read(self._last, outputs)
        if plan.finish == "step":
            self._writer.add(Op.FINISH, self._all, round=self._all, blocking=True)
        if plan.may_race:
            self._look_too_soon(early, final)
        else:
            self._look_when_ready(early, final)
        return self._writer.script(1, list(self._loop.records.values()))

    def _look_when_ready(self, early: _Reads, final: _Reads) -> None:
        """A blocking read, a wait or a finish covers each round before the host looks at it."""
        if self._waits:
            self._wait(early)
            self._wait(final)
        self._look(early)
        self._stop_clock(covered=bool(final.outputs) or self._plan.finish == "step")
        self._look(final)

    def _look_too_soon(self, early: _Reads, final: _Reads) -> None:
        """`none`: the host looks straight after asking."""
        self._look(early)
        self._look(final)
        if self._forced:
            # Only now may the reads happen. Letting them finish keeps the host one round ahead.
            self._writer.add(Chore.OPEN_GATE, self._all)
            self._wait(early)
            self._wait(final)
        self._stop_clock(covered=False)

    def _write_inputs(self) -> None:
        writer = self._writer
        memory = self._loop.memory
        for target, (name, buffer) in enumerate(memory.buffers.items()):
            if buffer.plan.role not in ("input", "inout"):
                continue
            data = memory.initial[name]
            fields = {
                "target": target,
                "handle": buffer.memory.int_ptr,
                "data": writer.address(data),
                "size_bytes": data.nbytes,
            }
            if self._plan.host_memory == "mapped" and not buffer.plan.image:
                writer.add(Op.MAP_WRITE, START, blocking=True, **fields)
                writer.add(Op.STORE, START, **fields)
                writer.add(Op.UNMAP_WRITE, START, **fields)
            else:
                blocking = self._plan.locking == "all"
                region = writer.sizes(buffer.plan.image)
                writer.add(Op.WRITE, START, blocking=blocking, shape=region, **fields)

    def _launch(self, when: str, rounds: Array, gated: bool = False) -> None:
        for target, launch in enumerate(self._loop.launches):
            if self._plan.launches[target].when == when:
                launch.add_to(self._writer, rounds, rounds, target=target, gated=gated)

    def _read(self, rounds: Array, outputs: list[HostOutput]) -> _Reads:
        locking = self._plan.locking
        last = rounds
        for output in outputs:
            last = self._writer.add(
                Op.MAP_READ if output.mapped else Op.READ,
                rounds,
                round=rounds,
                target=output.target,
                handle=in_rotation(output.handles, rounds),
                data=output.addresses(rounds),
                size_bytes=output.buffer.size_bytes,
                shape=self._writer.sizes(output.buffer.image),
                blocking=locking == "all" or (locking == "vout" and output is outputs[-1]),
                gated=self._forced,
                awaited=self._waits,
            )
        return _Reads(rounds, outputs, last)

    def _wait(self, reads: _Reads) -> None:
        if reads.outputs:
            self._writer.add(
                Op.WAIT,
                reads.rounds + self._loop.lag,
                round=reads.rounds,
                needs=reads.last,
                number=len(reads.outputs),
                blocking=True,
            )

    def _look(self, reads: _Reads) -> None:
        if not reads.outputs:
            return
        add = self._writer.add
        rounds = reads.rounds
        turns = rounds + self._loop.lag
        for output in reads.outputs if self._loop.records else ():
            seen = output.addresses(rounds)
            add(Chore.RECORD, turns, round=rounds, target=output.target, data=seen)
        add(Op.LOOK, turns, round=rounds, needs=reads.last)
        for output in reads.outputs:
            if output.mapped:
                handles = in_rotation(output.handles, rounds)
                add(Op.UNMAP_READ, turns, round=rounds, target=output.target, handle=handles)

    def _stop_clock(self, covered: bool) -> None:
        """The wall time ends when the queue is empty, whether or not the loop waited for that."""
        turn = self._last + self._loop.lag
        if self._plan.finish == "end":
            self._writer.add(Op.FINISH, turn, round=self._last, blocking=True)
        self._writer.add(Chore.STOP_APPARENT, turn)
        if not covered and self._plan.finish != "end":
            self._writer.add(Op.DRAIN, turn, round=self._last, blocking=True)
            self._writer.add(Chore.STOP_WALL, turn)
