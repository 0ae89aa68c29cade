"""Writes the launches, reads, waits and looks of a plan, in the order of the engine's own loop.

The context, the buffers, the inputs and the arguments that never change are left to the reader,
and so are two functions: `look`, which gets each round's outputs, and `keep`, which gets those
that are read only at the end.
"""

import dataclasses
import difflib

from clviz.model.plan import LaunchPlan, Plan
from clviz.model.spec import Spec
from clviz.planning.host_code.languages import HostLanguage, Lines, Read
from clviz.planning.host_code.names import HostNames
from clviz.planning.planner import ring_depth


def host_code(plan: Plan, language: HostLanguage) -> str:
    """Not for a streamed plan, whose loop is another."""
    return "\n".join(_LoopWriter(plan, language).lines()) + "\n"


def relocked(plan: Plan, spec: Spec) -> Plan:
    """The plan that a spec would get, which differs from this one's only in how it waits."""
    read_bytes = sum(plan.buffers[output.arg].size_bytes for output in plan.outputs.values())
    ring = ring_depth(spec, plan.rounds, read_bytes)
    return plan.model_copy(update={"spec": spec, "ring": ring})


def changed_lines(before: str, after: str) -> tuple[list[int], list[int]]:
    """The lines of each that the other lacks, counted from 1."""
    matcher = difflib.SequenceMatcher(None, before.splitlines(), after.splitlines(), autojunk=False)
    removed: list[int] = []
    added: list[int] = []
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            removed += range(old_start + 1, old_end + 1)
            added += range(new_start + 1, new_end + 1)
    return removed, added


class _LoopWriter:
    """Decides what the host does, and leaves the spelling to a language."""

    def __init__(self, plan: Plan, language: HostLanguage) -> None:
        self._plan = plan
        self._say = language
        self._names = HostNames(plan)
        self._loops = plan.rounds > 1
        self._counter = "step" if plan.chunk == 1 else "batch"
        self._each = [name for name, output in plan.outputs.items() if output.timed and self._loops]
        self._last = [name for name in plan.outputs if name not in self._each]
        self._depth = plan.ring if self._each else 1
        self._waits = plan.locking == "events"

    def lines(self) -> Lines:
        plan = self._plan
        say = self._say
        reads = [*self._reads(self._each), *self._reads(self._last)]
        holds_events = any(not (read.blocking or read.mapped) for read in reads)
        lines = say.opening(holds_events, self._waits and bool(reads), self._depth)
        if self._depth > 1:
            lines += say.integer("seen", "0")
        lines += self._launches("before", "0")
        if self._loops:
            lines += say.repeat(self._counter, plan.rounds, self._round())
        else:
            lines += self._launches("each", "0")
        lines += self._launches("after", str(plan.rounds - 1))
        if self._last or not self._loops:
            event = "done[0]" if self._depth > 1 else "done"
            lines += self._hand_over(self._last, event, "keep")
        if plan.finish == "end":
            lines += say.finish()
        return lines

    def _round(self) -> Lines:
        lines = []
        for pair in self._plan.swap:
            a, b = (self._names.buffers[name] for name in pair)
            lines += self._say.block("if", f"{self._counter} > 0", self._say.swap(a, b))
        lines += self._launches("each", self._counter)
        if self._depth > 1:
            return lines + self._ring()
        return lines + self._hand_over(self._each, "done", "look", self._counter)

    def _launches(self, when: str, round_number: str) -> Lines:
        lines = []
        for launch in self._plan.launches:
            if launch.when == when:
                kernel = self._names.kernels[launch.kernel]
                lines += self._changing_arguments(launch, round_number)
                lines += self._say.launch(kernel, launch.global_size, launch.local_size)
        return lines

    def _changing_arguments(self, launch: LaunchPlan, round_number: str) -> Lines:
        names = self._names
        kernel = names.kernels[launch.kernel]
        swapped = {name for pair in self._plan.swap for name in pair}
        # One kernel in several launches has other arguments in each.
        shared = sum(each.kernel == launch.kernel for each in self._plan.launches) > 1
        lines = []
        if shared:
            lines += self._say.comment("Set the scalars of this launch here too.")
        for index, arg in enumerate(launch.args):
            if arg.name in names.buffers and (shared or (self._loops and arg.name in swapped)):
                lines += self._say.set_argument(kernel, index, names.buffers[arg.name])
            elif arg.varies and self._loops:
                value = f"{names.tables[arg.name]}[{round_number}]"
                lines += self._say.set_argument(kernel, index, value)
        return lines

    def _reads(self, outputs: list[str], event: str = "", slot: str = "") -> list[Read]:
        """The queue runs in order, so a wait for the last read covers them all."""
        plan = self._plan
        if plan.locking == "vout":
            outputs = outputs[1:] + outputs[:1]
        reads = []
        for name in outputs:
            output = plan.outputs[name]
            buffer = plan.buffers[output.arg]
            read = Read(
                buffer=self._names.buffers[output.arg],
                array=self._names.arrays[name] + slot,
                size_bytes=buffer.size_bytes,
                dtype=plan.dtype(output.type),
                image=buffer.image,
                mapped=plan.host_memory == "mapped" and not buffer.image,
                blocking=plan.locking == "all",
            )
            reads.append(read)
        if reads and plan.locking == "vout":
            reads[-1] = dataclasses.replace(reads[-1], blocking=True)
        if reads and self._waits:
            reads[-1] = dataclasses.replace(reads[-1], event=event)
        return reads

    def _enqueue(self, reads: list[Read]) -> Lines:
        lines = [line for read in reads for line in self._say.read(read)]
        if self._plan.finish == "step":
            lines += self._say.finish()
        return lines

    def _hand_over(self, outputs: list[str], event: str, function: str, *leading: str) -> Lines:
        """Reads the outputs, and gives them to the reader's function in the same round."""
        say = self._say
        reads = self._reads(outputs, event)
        lines = self._enqueue(reads)
        if not reads:
            return lines
        if self._waits:
            lines += say.wait(event)
        if self._plan.may_race:
            lines += say.comment("Too soon: nothing has waited for the data.")
        lines += say.use(function, [*leading, *(self._names.arrays[name] for name in outputs)])
        return lines + [line for read in reads if read.mapped for line in say.unmap(read)]

    def _ring(self) -> Lines:
        """The device runs ahead of the host, into one set of arrays after another."""
        say = self._say
        counter = self._counter
        ahead = self._depth - 1
        due = say.choice(f"{counter} < {self._plan.rounds - 1}", f"{counter} - {ahead}", counter)
        arrays = [f"{self._names.arrays[name]}[slot]" for name in self._each]
        catch_up = [
            f"slot = seen % {self._depth}{say.end}",
            *say.wait("done[slot]"),
            *say.use("look", ["seen", *arrays]),
            f"seen += 1{say.end}",
        ]
        return [
            *say.integer("slot", f"{counter} % {self._depth}"),
            *self._enqueue(self._reads(self._each, "done[slot]", "[slot]")),
            *say.comment(f"Look {ahead} rounds late, and catch up at the end."),
            *say.integer("due", due),
            *say.block("while", "seen <= due", catch_up),
        ]
