"""Turns Oclgrind's reports into observations, and sets aside the ones that it is known to get wrong."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clviz.analysis.outputs.wording import item_ranges
from clviz.checks.faults import UPSETS, Observation, launch_size, merge_places
from clviz.checks.report import Place
from clviz.checks.simulator.log import LogEntry, Side
from clviz.model.finding import Severity
from clviz.model.plan import LaunchPlan, Plan
from clviz.model.program import Program, Source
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
ONE_CAUSE = (
    "uninitialised",
    "barrier-divergence",
)  # one unset value, or one early return, shows on many lines
RETRY_LINES = 12  # how far above a compare-and-swap its first read may stand
_TRIPLE = re.compile(r"\b(?:u?(?:char|short|int|long)|half|float|double)3\b")
_COMPONENT_WRITE = re.compile(r"\.(?:[xyzw]{1,4}|s[0-9a-fA-F]+|lo|hi|even|odd)\s*=(?!=)")


def place_of(source: Source, line: int, action: str) -> Place:
    """From a line of the pasted source."""
    file, number = source.locate(line)
    lines = source.files[file].split("\n")
    return Place(file, number, action, lines[number - 1].strip() if number <= len(lines) else "")


def length_hint(program: Program, buffer: str) -> str:
    return (
        f" If {buffer} is longer than was guessed, set {buffer}.length (--set, or the Launch tab)."
        * program.guessed
    )


@dataclass(frozen=True)
class Simulation:
    program: Program
    plan: Plan
    buffers: Mapping[int, str]  # Oclgrind's number for each
    trial: Run | None

    def observations(self, entries: Sequence[LogEntry]) -> list[Observation]:
        groups: dict[object, list[LogEntry]] = {}
        for entry in entries:
            lines = frozenset(side.line for side in entry.sides)
            key = (
                entry.kind,
                re.sub(r"\b\d+|0x\w+", "", entry.title.split(" 0x")[0]),
                self._buffer(entry),
                lines,
            )
            groups.setdefault((*key, self._doubt(entry)), []).append(entry)
        found = [
            self._describe(group)
            for group in groups.values()
            if group[0].kind not in ("fatal", "suppressed")
        ]
        # A write does more harm than a read, so it leads the finding.
        return sorted(filter(None, found), key=lambda one: " writes " not in one.message)

    def _buffer(self, entry: LogEntry) -> str | None:
        return (
            self.buffers.get(entry.buffer or 0) if entry.space in ("global", "constant") else None
        )

    def _launch(self, entry: LogEntry) -> LaunchPlan:
        return next(
            (launch for launch in self.plan.launches if launch.kernel == entry.kernel),
            self.plan.main_launch,
        )

    def _place(self, side: Side, action: str) -> list[Place]:
        line = (side.line or 0) - self.plan.build.header_lines
        return [place_of(self.program.source, line, action)] if line > 0 else []

    def _doubt(self, entry: LogEntry) -> str:
        """Why a report may be no fault."""
        if entry.kind == "data-race" and len(entry.sides) == 2:
            for read, update in (entry.sides, entry.sides[::-1]):
                above = (update.line or 0) - (read.line or 0)
                if read.reads and update.atomic:
                    retries = "xchg" in update.instruction and 0 <= above <= RETRY_LINES
                    if retries or (re.search("_m(in|ax)", update.instruction) and 0 <= above <= 1):
                        return (
                            "the read only feeds an atomic function, which checks the value again"
                        )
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
            if vector and (
                _COMPONENT_WRITE.search(text) or _TRIPLE.search(self.program.source.text)
            ):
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
        message, actions, more = describe.get(first.kind, self._other)(group)
        places = merge_places(
            place
            for side, action in zip(first.sides, actions, strict=False)
            for place in self._place(side, action)
        )
        severity: Severity = "note" if doubt else "unsafe"
        if doubt:
            message = f"Oclgrind saw an unset value in use, but {doubt}."
        subjects = {f"{place.file}:{place.line}" for place in places} | set(
            more.pop("subjects", ())
        )
        size = launch_size(self.plan, self._launch(first))
        evidence = (
            f"{more.pop('evidence', first.title)} ({count(len(group), 'report')}, with {size})."
        )
        output, ranges, affected = self._items(group)
        return Observation(
            first.kind,
            severity,
            message,
            evidence,
            places=places,
            traced=True,
            subjects=frozenset(() if first.kind in ONE_CAUSE else subjects),
            output=output,
            item_ranges=ranges,
            count=affected,
            figures={"reports": len(group)},
            trial=self.trial,
            **more,
        )

    def _race(self, group: list[LogEntry]) -> tuple[str, list[str], dict[str, Any]]:
        first = group[0]
        actions = [
            "reads" if side.reads else "updates" if side.atomic else "writes"
            for side in first.sides
        ]
        buffer = self._buffer(first)
        where = f"the same element of {buffer}" if buffer else f"the same {first.space} memory"
        how = (
            "One work-item reads and another writes"
            if "Read" in first.title
            else "Two work-items write"
        )
        across = any(len({side.group for side in entry.sides}) > 1 for entry in group)
        between = (
            "from different work-groups, which no barrier can order"
            if across
            else "with no barrier between"
        )
        story = " while ".join(
            f"{self._who(first, side)} {action}"
            + "".join(f" at line {p.line}" for p in self._place(side, ""))
            for side, action in zip(first.sides, actions, strict=True)
        )
        subject = (
            self._element(first, buffer)
            if buffer
            else f"byte {first.offset:,} of a {first.space} array"
        )
        one_line = len({side.line for side in first.sides}) == 1
        fix = LOCAL_RACE_FIX if first.space == "local" else COUNTER_FIX if one_line else ""
        if (
            buffer
            and one_line
            and "Read" not in first.title
            and len(self._launch(first).global_size) > 1
        ):
            fix = SAME_ELEMENT_FIX
        more = {
            "evidence": f"At {subject}, {story}",
            "fix": fix,
            "subjects": [f"{first.space} {first.buffer}"],
        }
        return f"{how} {where}, {between}.", actions, more

    def _bounds(self, group: list[LogEntry]) -> tuple[str, list[str], dict[str, Any]]:
        first = group[0]
        action = "writes" if "write" in first.title else "reads" if "read" in first.title else ""
        if not action:
            return "An index is beyond the end of an array.", [action], {}
        buffer = self._buffer(first)
        launch = self._launch(first)
        side = "before the start" if first.offset < 0 else "past the end"
        ids = [one.item for entry in group for one in entry.sides if one.item]
        padding = bool(ids) and all(any(map(int.__ge__, item, launch.wanted_size)) for item in ids)
        fix = PADDING_FIX if padding else "Check the index against the length."
        if (
            any(_TRIPLE.search(place.text) for one in first.sides for place in self._place(one, ""))
            and not padding
        ):
            fix = FLOAT3_FIX
        more: dict[str, Any] = {"fix": fix, "subjects": ["padding"] * padding}
        if buffer is None:
            return f"The kernel {action} outside an array in {first.space} memory.", [action], more
        length = self.plan.buffers[buffer].length
        who = self._who(first, first.sides[0]) if first.sides else "a work-item"
        more["evidence"] = (
            f"{who.capitalize()} {action} {self._element(first, buffer)}, and the length is {length:,}"
        )
        more["subjects"].append(buffer)
        more["fix"] += (
            UNPADDED_HINT * self.program.guessed if padding else length_hint(self.program, buffer)
        )
        return f"The kernel {action} {side} of {buffer}.", [action], more

    def _unset(self, group: list[LogEntry]) -> tuple[str, list[str], dict[str, Any]]:
        first = group[0]
        buffer = self._buffer(first)
        message = f"A value that was never set reaches {buffer or 'memory'}."
        if not first.space or "written" not in first.title:
            message = f"A value that was never set steers {'a branch' if 'ontrol' in first.title else 'the kernel'}."
        more: dict[str, Any] = {"follows": UPSETS}
        if first.sides:
            into = f" for {self._element(first, buffer)}" if buffer else ""
            more["evidence"] = f"{self._who(first, first.sides[0]).capitalize()} uses it{into}"
        return message, ["uses it"], more

    def _other(self, group: list[LogEntry]) -> tuple[str, list[str], dict[str, Any]]:
        first = group[0]
        message = {
            "barrier-divergence": "The work-items of a group do not all reach the same barrier.",
            "async-copy": "The work-items of a group do not all make, and wait for, the same async copy.",
            "misaligned": "A pointer is not aligned to the type that it points to.",
        }.get(first.kind, f"{first.title}.")
        more = {}
        if first.remark and first.group:
            more["evidence"] = f"{first.remark} in work-group {self._ids(first, first.group)}"
        return message, ["waits" if first.kind == "barrier-divergence" else ""] * 2, more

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
        """The work-items in the reports, as items of an output. Those in the padding lie beyond its end."""
        launch = self._launch(group[0])
        buffer = self._buffer(group[0])
        outputs = sorted(self.plan.outputs, key=lambda name: self.plan.outputs[name].arg != buffer)
        ids = {side.item for entry in group for side in entry.sides if side.item}
        local = (*(launch.local_size or ()), 1, 1, 1)[:3]
        for whole in {entry.group for entry in group if entry.group and not ids}:
            ids |= {
                tuple(g * n + i for g, n, i in zip(whole, local, at, strict=True))
                for at in np.ndindex(local)
            }
        if not ids or not outputs:
            return None, (), None
        width, height = (*launch.wanted_size, 1)[:2]
        output = self.plan.outputs[outputs[0]]
        scale = output.count / math.prod(launch.wanted_size)
        flat = [
            (x if height == 1 else min(x, width - 1)) + width * (y + height * z) for x, y, z in ids
        ]
        spans = (
            np.arange(int(at * scale), max(int((at + 1) * scale), int(at * scale) + 1))
            for at in flat
        )
        items = np.unique(np.concatenate(list(spans)))
        if (
            group[0].kind == "data-race" and output.arg == buffer
        ):  # the elements that were fought over
            element_bytes = self.plan.dtype(output.type).itemsize
            items = np.unique(
                [max(entry.offset, 0) // element_bytes % output.stride for entry in group]
            )
        affected = np.zeros(int(items[-1]) + 1, bool)
        affected[items] = True
        return outputs[0], item_ranges(affected, np.arange(len(affected))), len(items)
