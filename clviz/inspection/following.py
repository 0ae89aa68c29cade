"""Follows one work-item through one step: the lines that it ran, and each value that it set."""

import collections
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from clviz.engine.client import Engine
from clviz.engine.inspecting import FAULT_FLAG, SITE_SHIFT
from clviz.inspection.planning import refuse_unknown_item, round_of, round_teller, stepwise
from clviz.inspection.rewriting.sites import (
    AccessSite,
    Block,
    CheckSite,
    KernelSite,
    StatementSite,
    ValueSite,
)
from clviz.inspection.subject import Returned, RewrittenPlan
from clviz.inspection.wrong import number_text
from clviz.model.device import Device, others_at_hand
from clviz.model.errors import InputError
from clviz.model.inspection import Followed, Footprint, Parting, Trail, TrailLoop
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.model.types import SCALARS
from clviz.reader.tree import CType
from clviz.runs.preparing import prepare
from clviz.runs.progress import Progress, Watcher

MOST_FOOTPRINTS = 20_000
MOST_ELEMENTS = 16  # shown of an array in a struct
_FAULT_WORDS = {
    "born": "makes a NaN or an infinity",
    "overflow": "overflows",
    "division": "divides by zero",
    "mul24": "has an operand beyond 24 bits",
    "conversion": "is out of range",
    "read-only": "writes to a read-only buffer",
    "index": "is outside its array",
    "pixel": "is outside its image",
    "filter": "filters integers",
}


@dataclass(frozen=True)
class Quarry:
    """Whom to follow: a work-item or, with `output`, whichever wrote that item of the output."""

    item: int
    step: int | None = None
    output: str | None = None


def follow(
    engine: Engine,
    program: Program,
    plan: Plan,
    quarry: Quarry,
    *,
    other: Device | None = None,
    watcher: Watcher | None = None,
) -> Followed:
    """With `other`, it does the same there, and finds where the two part."""
    program, plan = stepwise(engine, program, plan)
    number = round_of(plan, quarry.step)
    here = _Tracker(engine, program, plan, number, watcher)
    item = here.writer_of(quarry.output, quarry.item) if quarry.output else quarry.item
    refuse_unknown_item(plan, item)
    trails = here.trails(item)
    if not trails:
        raise InputError(f"Work-item {item:,} is in no launch of that step that can be rewritten.")
    if other is None:
        return Followed(trails=trails)
    spec = plan.spec.but(device=other.key)
    there = _Tracker(engine, program, prepare(engine, program, spec).plan, number, watcher)
    partings = map(_parting, trails, there.trails(item))
    parting = next(filter(None, partings), None)
    return Followed(trails=trails, other_device=other.label, parting=parting)


def second_device(engine: Engine, first: Device) -> Device | None:
    return next(iter(others_at_hand(engine.devices(), first)), None)


class _Tracker:
    """Runs a plan up to one round, as often as it is asked."""

    def __init__(
        self, engine: Engine, program: Program, plan: Plan, number: int, watcher: Watcher | None
    ) -> None:
        if watcher:
            watcher(Progress(f"Rewriting the kernel for {plan.device.label}"))
        self._subject = RewrittenPlan(engine, program, plan, follows=True)
        self._round = number
        self._on_round = round_teller(plan, watcher, "Going to")
        if not self._subject.kernels:
            gap = self._subject.gaps[0]
            raise InputError(f"No work-item can be followed. {gap.file}:{gap.line}: {gap.message}")

    def _send(self, **errand: Any) -> list[Returned]:
        returned = self._subject.send(self._on_round, task="follow", round=self._round, **errand)
        return [one for one in returned if "events" in one.arrays]

    def writer_of(self, output: str, item: int) -> int:
        """If nobody wrote it, the work-item of the same number has most likely failed to."""
        plan = self._subject.plan
        planned = plan.outputs[output]
        name = planned.arg
        index = (
            int(np.searchsorted(planned.items, item)) if planned.declared.recorded_only else item
        )
        offset_bytes = index * plan.dtype(plan.buffers[name].type).itemsize
        writers = [one.facts.writer for one in self._send(sought=(name, offset_bytes))]
        return next((writer for writer in reversed(writers) if writer is not None), item)

    def trails(self, item: int) -> tuple[Trail, ...]:
        returned = self._send(item=item)
        inside = [one for one in returned if item < math.prod(one.launch.global_size)]
        return tuple(self._trail(one, item) for one in inside)

    def _trail(self, returned: Returned, item: int) -> Trail:
        subject = self._subject
        walk = _Walk(subject, returned)
        footprints = tuple(itertools.islice(walk.footprints(), MOST_FOOTPRINTS + 1))
        has_step = subject.program.manifest.uses_steps and returned.launch.when == "each"
        places = [subject.place(loop.line) for loop in walk.loops]
        return Trail(
            kernel=returned.launch.kernel,
            device=subject.plan.device.label,
            item=item,
            step=self._round if has_step else None,
            footprints=footprints[:MOST_FOOTPRINTS],
            loops=tuple(TrailLoop(file=file, line=line) for file, line in places),
            is_cut_short=len(footprints) > MOST_FOOTPRINTS or returned.facts.logged_share < 1,
        )


class _Walk:
    """Reads one work-item's events in order, keeping track of its calls and its loops' turns."""

    def __init__(self, subject: RewrittenPlan, returned: Returned) -> None:
        self._place = subject.place
        self._sites = returned.kernel.sites
        self._events = map(int, returned.arrays["events"].view(np.uint64))
        self._calls: list[Block] = []
        self._turns: dict[Block, int] = {}
        # What `k++` has set, which is shown with the turn that it begins.
        self._advances: dict[Block, list[tuple[ValueSite, str]]] = collections.defaultdict(list)
        self.loops: dict[Block, int] = {}  # each one's index, in the order in which they were met

    def footprints(self) -> Iterator[Footprint]:
        """A line's bare footprint is left out where a value on that line follows it."""
        waiting = None
        for footprint in self._every_footprint():
            if waiting and (waiting.file, waiting.line, waiting.turns) != _where(footprint):
                yield waiting
            waiting = None if footprint.label else footprint
            if footprint.label:
                yield footprint
        if waiting:
            yield waiting

    def _every_footprint(self) -> Iterator[Footprint]:
        for event in self._events:
            number = event >> SITE_SHIFT
            site = self._sites[number % FAULT_FLAG]
            self._return_to(site.function)
            if number >= FAULT_FLAG:
                yield from self._fault(site)
            elif isinstance(site, ValueSite) and site.begins_a_turn:
                self._advances[site.loops[-1]].append((site, self._value(site.type, event)))
            elif isinstance(site, ValueSite):
                yield self._footprint(site, site.text, self._value(site.type, event))
            elif isinstance(site, StatementSite):
                yield self._footprint(site)
            elif isinstance(site, Block):
                self._enter(site)
                for advance, value in self._advances.pop(site, ()):
                    yield self._footprint(advance, advance.text, value)

    def _return_to(self, function: str) -> None:
        while self._calls and self._calls[-1].callee != function:
            self._calls.pop()

    def _enter(self, block: Block) -> None:
        if block.role == "call":
            self._calls.append(block)
        elif block.role == "body":
            self._turns[block] = self._turns.get(block, -1) + 1
            self.loops.setdefault(block, len(self.loops))
        elif block.role == "start":
            later = itertools.islice(self._sites, block.number, None)
            body = next(one for one in later if isinstance(one, Block) and one.role == "body")
            self._turns.pop(body, None)
            self._advances.pop(body, None)

    def _fault(self, site: KernelSite) -> Iterator[Footprint]:
        if isinstance(site, AccessSite):
            yield self._footprint(site, site.text, "is outside its buffer", is_fault=True)
        elif isinstance(site, CheckSite) and site.kind in _FAULT_WORDS:
            yield self._footprint(site, site.text, _FAULT_WORDS[site.kind], is_fault=True)

    def _value(self, kind: CType, first: int) -> str:
        """A value takes an event for each four of its bytes."""
        events = [first, *itertools.islice(self._events, (kind.size_bytes - 1) // 4)]
        data = np.array(events, np.uint64).astype(np.uint32).tobytes()
        return value_text(kind, data) if len(data) >= kind.size_bytes else "…"

    def _footprint(
        self, site: KernelSite, label: str = "", value: str = "", is_fault: bool = False
    ) -> Footprint:
        around = [loop for one in (*self._calls, site) for loop in one.loops if loop in self._turns]
        file, line = self._place(site.line)
        return Footprint(
            file=file,
            line=line,
            label=label,
            value=value,
            is_fault=is_fault,
            turns=tuple((self.loops[loop], self._turns[loop]) for loop in around),
        )


def _where(footprint: Footprint) -> tuple[object, ...]:
    return footprint.file, footprint.line, footprint.turns


def value_text(kind: CType, data: bytes) -> str:
    if kind.kind == "bool":
        return "true" if data[0] else "false"
    if kind.scalar:
        lanes = [number_text(one) for one in np.frombuffer(data, SCALARS[kind.scalar], kind.lanes)]
        return lanes[0] if kind.lanes == 1 else f"({', '.join(lanes)})"
    if kind.kind == "array" and kind.target:
        starts = [kind.target.size_bytes * at for at in range(min(kind.length, MOST_ELEMENTS))]
        elements = [value_text(kind.target, data[start:]) for start in starts]
        if kind.length > MOST_ELEMENTS:
            elements.append("…")
        return f"[{', '.join(elements)}]"
    if kind.kind == "record":
        members = (
            f"{one.name}: {value_text(one.type, data[one.offset_bytes :])}" for one in kind.members
        )
        return f"{{{', '.join(members)}}}"
    return "…"  # an address says nothing, and is another on each device


def _parting(here: Trail, there: Trail) -> Parting | None:
    pairs = itertools.zip_longest(here.footprints, there.footprints)
    for index, (mine, theirs) in enumerate(pairs):
        if mine != theirs:
            return Parting(kernel=here.kernel, index=index, here=mine, there=theirs)
    return None
