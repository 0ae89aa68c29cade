"""Turns Oclgrind's reports into observations, and sets aside those it is known to get wrong."""

import math
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from clviz.analysis.outputs.wording import item_ranges
from clviz.checks.faults import (
    CHECK_THE_INDEX,
    UPSETS,
    Observation,
    launch_size,
    length_hint,
    merge_places,
)
from clviz.checks.report import Place, place_of
from clviz.checks.simulator.log import LogEntry, Side
from clviz.model.base import Array
from clviz.model.plan import LaunchPlan, Plan
from clviz.model.program import Program
from clviz.model.remedy import Sentence
from clviz.model.run import Run
from clviz.model.units import count

PADDING_FIX = (
    "The global size is padded to whole work-groups, so guard each access with if (i < n)."
)
UNPADDED_HINT = " If your own launch is never padded, set pad to false."
LOCAL_RACE_FIX = (
    "Put barrier(CLK_LOCAL_MEM_FENCE) between the two accesses, where every work-item reaches it. "
    "A loop needs one after the reads too. For a shared counter, use an atomic function."
)
COUNTER_FIX = (
    "If the work-items add to a shared total, use an atomic function such as atomic_add. "
    "If they read their neighbours' elements, write to a second buffer."
)
FLOAT3_FIX = (
    "A 3-component vector takes the room of four. For packed triples, use vload3 and vstore3."
)
SAME_ELEMENT_FIX = (
    "Check the index: a wrong row length, such as the height for the width, makes rows overlap. "
    "If they are meant to share the element, use an atomic function."
)
# One unset value, or one early return, shows on many lines.
ONE_CAUSE = ("uninitialised", "barrier-divergence")
MESSAGES = {
    "barrier-divergence": "The work-items of a group do not all reach the same barrier.",
    "async-copy": "The work-items of a group do not all make, and wait for, the same async copy.",
    "misaligned": "A pointer is not aligned to the type that it points to.",
}
RETRY_LINES = 12  # how far above a compare-and-swap its first read may stand
_TRIPLE = re.compile(r"\b(?:u?(?:char|short|int|long)|half|float|double)3\b")
_COMPONENT_WRITE = re.compile(r"\.(?:[xyzw]{1,4}|s[0-9a-fA-F]+|lo|hi|even|odd)\s*=(?!=)")


@dataclass
class _Account:
    """The part of an observation that depends on the kind of report."""

    message: str
    actions: list[str]  # what each side does on its line
    evidence: str = ""  # where Oclgrind's own title can be bettered
    fix: Sentence = ()
    subjects: list[str] = field(default_factory=list)
    follows: tuple[str, ...] = ()


def _feeds_an_atomic(read: Side, update: Side) -> bool:
    """Whether the read is only a first look, before a compare-and-swap or an atomic min or max."""
    if not (read.reads and update.atomic):
        return False
    above = (update.line or 0) - (read.line or 0)
    if "xchg" in update.instruction:
        return 0 <= above <= RETRY_LINES
    return bool(re.search("_m(in|ax)", update.instruction)) and 0 <= above <= 1


def _race_action(side: Side) -> str:
    if side.reads:
        return "reads"
    return "updates" if side.atomic else "writes"


def _work_items(group: list[LogEntry], launch: LaunchPlan) -> set[tuple[int, ...]]:
    """The ids that the reports name, or else every id of the work-groups that they name."""
    ids = {side.item for entry in group for side in entry.sides if side.item}
    if ids:
        return ids
    local = (*(launch.local_size or ()), 1, 1, 1)[:3]
    for whole in {entry.group for entry in group if entry.group}:
        for within in np.ndindex(local):
            ids.add(tuple(g * n + i for g, n, i in zip(whole, local, within, strict=True)))
    return ids


def _items_covered(ids: set[tuple[int, ...]], launch: LaunchPlan, item_count: int) -> Array:
    """Each work-item is taken to have an equal share of an output's items, in order."""
    width, height = (*launch.wanted_size, 1)[:2]
    scale = item_count / math.prod(launch.wanted_size)
    spans = []
    for x, y, z in ids:
        column = x if height == 1 else min(x, width - 1)
        at = column + width * (y + height * z)
        first = int(at * scale)
        spans.append(np.arange(first, max(int((at + 1) * scale), first + 1)))
    return np.unique(np.concatenate(spans))


@dataclass(frozen=True)
class Simulation:
    """One simulated plan, against which its reports are read."""

    program: Program
    plan: Plan
    buffers: Mapping[int, str]  # Oclgrind's number for each
    trial: Run | None

    def observations(self, entries: Sequence[LogEntry]) -> list[Observation]:
        groups: dict[object, list[LogEntry]] = {}
        for entry in entries:
            if entry.kind in ("fatal", "suppressed"):
                continue
            lines = frozenset(side.line for side in entry.sides)
            title = re.sub(r"\b\d+|0x\w+", "", entry.title.split(" 0x")[0])
            key = (entry.kind, title, self._buffer(entry), lines, self._doubt(entry))
            groups.setdefault(key, []).append(entry)
        # A write does more harm than a read, so it leads the finding.
        ordered = sorted(groups.values(), key=lambda group: not group[0].leads)
        return list(filter(None, map(self._describe, ordered)))

    def _buffer(self, entry: LogEntry) -> str | None:
        if entry.space not in ("global", "constant"):
            return None
        return self.buffers.get(entry.buffer or 0)

    def _launch(self, entry: LogEntry) -> LaunchPlan:
        named = (launch for launch in self.plan.launches if launch.kernel == entry.kernel)
        return next(named, self.plan.main_launch)

    def _place(self, side: Side, action: str) -> list[Place]:
        line = (side.line or 0) - self.plan.build.header_lines
        return [place_of(self.program.source, line, action)] if line > 0 else []

    def _doubt(self, entry: LogEntry) -> str:
        """Why a report may be no fault."""
        if entry.kind == "data-race" and len(entry.sides) == 2:
            first, second = entry.sides
            if _feeds_an_atomic(first, second) or _feeds_an_atomic(second, first):
                return "the read only feeds an atomic function, which checks the value again"
        if entry.kind == "uninitialised" and entry.sides:
            side = entry.sides[0]
            text = "".join(place.text for place in self._place(side, ""))
            if any(buffer.image for buffer in self.plan.buffers.values()):
                return "it may come from an image, whose contents Oclgrind does not track"
            if entry.space == "local":
                return "it is only copied to local memory"
            if entry.space and "memcpy" in side.instruction:
                return "it may be a struct's padding"
            vector = entry.space and re.search(r"store <\d+ x", side.instruction)
            has_spare = _COMPONENT_WRITE.search(text) or _TRIPLE.search(self.program.source.text)
            if vector and has_spare:
                return "it may be a vector's unused component"
        return ""

    def _describe(self, group: list[LogEntry]) -> Observation | None:
        first = group[0]
        doubt = self._doubt(first)
        if doubt and first.kind == "data-race":
            return None
        describe = {
            "data-race": self._race,
            "out-of-bounds": self._bounds,
            "uninitialised": self._unset,
        }
        account = describe.get(first.kind, self._other)(group)
        if doubt:
            account.message = f"Oclgrind saw an unset value in use, but {doubt}."
        places = merge_places(
            place
            for side, action in zip(first.sides, account.actions, strict=False)
            for place in self._place(side, action)
        )
        subjects = [*account.subjects, *(f"{place.file}:{place.line}" for place in places)]
        subjects += filter(None, [self._buffer(first)])
        size = launch_size(self.plan, self._launch(first))
        output, ranges, affected = self._items(group)
        return Observation(
            first.kind,
            "note" if doubt else "unsafe",
            account.message,
            f"{account.evidence or first.title} ({count(len(group), 'report')}, with {size}).",
            fix=account.fix,
            places=places,
            traced=True,
            subjects=frozenset(() if first.kind in ONE_CAUSE else subjects),
            follows=account.follows,
            space=first.space,
            output=output,
            item_ranges=ranges,
            count=affected,
            figures={"reports": len(group)},
            trial=self.trial,
        )

    def _race(self, group: list[LogEntry]) -> _Account:
        first = group[0]
        if buffer := self._buffer(first):
            where = f"the same element of {buffer}"
            element = self._element(first, buffer)
        else:
            where = f"the same {first.space} memory"
            element = f"byte {first.offset:,} of a {first.space} array"
        how = "One work-item reads and another writes" if first.reads else "Two work-items write"
        between = "with no barrier between"
        if any(len({side.group for side in entry.sides}) > 1 for entry in group):
            between = "from different work-groups, which no barrier can order"
        stories = []
        for side in first.sides:
            line = "".join(f" at line {place.line}" for place in self._place(side, ""))
            stories.append(f"{self._who(first, side)} {_race_action(side)}{line}")
        return _Account(
            f"{how} {where}, {between}.",
            actions=list(map(_race_action, first.sides)),
            evidence=f"At {element}, {' while '.join(stories)}",
            fix=self._race_fix(first),
            subjects=[f"{first.space} {first.buffer}"],
        )

    def _race_fix(self, entry: LogEntry) -> Sentence:
        if entry.space == "local":
            return (LOCAL_RACE_FIX,)
        if len({side.line for side in entry.sides}) != 1:
            return ()
        has_rows = len(self._launch(entry).global_size) > 1
        if has_rows and self._buffer(entry) and not entry.reads:
            return (SAME_ELEMENT_FIX,)
        return (COUNTER_FIX,)

    def _bounds(self, group: list[LogEntry]) -> _Account:
        first = group[0]
        if not (first.writes or first.reads):
            return _Account("An index is beyond the end of an array.", [""])
        action = "writes" if first.writes else "reads"
        account = _Account(
            f"The kernel {action} outside an array in {first.space} memory.", [action]
        )
        wanted = self._launch(first).wanted_size
        ids = [side.item for entry in group for side in entry.sides if side.item]
        in_padding = bool(ids) and all(any(map(operator.ge, item, wanted)) for item in ids)
        lines = [place.text for side in first.sides for place in self._place(side, "")]
        if in_padding:
            account.fix = (PADDING_FIX,)
            account.subjects.append("padding")
        elif any(map(_TRIPLE.search, lines)):
            account.fix = (FLOAT3_FIX,)
        else:
            account.fix = (CHECK_THE_INDEX,)
        buffer = self._buffer(first)
        if buffer is None:
            return account
        end = "before the start" if first.offset < 0 else "past the end"
        who = self._who(first, first.sides[0]) if first.sides else "a work-item"
        account.message = f"The kernel {action} {end} of {buffer}."
        account.evidence = (
            f"{who.capitalize()} {action} {self._element(first, buffer)}, "
            f"and the length is {self.plan.buffers[buffer].length:,}"
        )
        if not in_padding:
            account.fix += length_hint(self.program, buffer)
        elif self.program.guessed:
            account.fix += (UNPADDED_HINT,)
        return account

    def _unset(self, group: list[LogEntry]) -> _Account:
        first = group[0]
        buffer = self._buffer(first)
        if first.space and first.writes:
            effect = f"reaches {buffer or 'memory'}"
        elif first.branches:
            effect = "steers a branch"
        else:
            effect = "steers the kernel"
        account = _Account(f"A value that was never set {effect}.", ["uses it"], follows=UPSETS)
        if first.sides:
            into = f" for {self._element(first, buffer)}" if buffer else ""
            account.evidence = f"{self._who(first, first.sides[0]).capitalize()} uses it{into}"
        return account

    def _other(self, group: list[LogEntry]) -> _Account:
        first = group[0]
        action = "waits" if first.kind == "barrier-divergence" else ""
        account = _Account(MESSAGES.get(first.kind, f"{first.title}."), [action, action])
        if first.remark and first.group:
            account.evidence = f"{first.remark} in work-group {self._ids(first, first.group)}"
        return account

    def _ids(self, entry: LogEntry, ids: tuple[int, ...]) -> str:
        used = ids[: len(self._launch(entry).global_size)]
        return str(used[0]) if len(used) == 1 else str(used)

    def _who(self, entry: LogEntry, side: Side) -> str:
        return f"work-item {self._ids(entry, side.item)}" if side.item else "the work-group"

    def _element(self, entry: LogEntry, buffer: str) -> str:
        plan = self.plan.buffers[buffer]
        last = entry.offset + (max(entry.size_bytes - 1, 0) if entry.offset >= 0 else 0)
        return f"{buffer}[{last // (plan.size_bytes // plan.length)}]"

    def _items(
        self, group: list[LogEntry]
    ) -> tuple[str | None, tuple[tuple[int, int], ...], int | None]:
        """The work-items in the reports, as items of an output.

        Those in the padding lie beyond its end.
        """
        launch = self._launch(group[0])
        buffer = self._buffer(group[0])
        outputs = sorted(self.plan.outputs, key=lambda name: self.plan.outputs[name].arg != buffer)
        ids = _work_items(group, launch)
        if not ids or not outputs:
            return None, (), None
        output = self.plan.outputs[outputs[0]]
        if group[0].kind == "data-race" and output.arg == buffer:
            element_bytes = self.plan.dtype(output.type).itemsize
            fought_over = [max(entry.offset, 0) // element_bytes for entry in group]
            items = np.unique([element % output.stride for element in fought_over])
        else:
            items = _items_covered(ids, launch, output.count)
        affected = np.zeros(int(items[-1]) + 1, bool)
        affected[items] = True
        return outputs[0], item_ranges(affected, np.arange(len(affected))), len(items)
