"""From the replay's counters of each site to counts and costs for each line of the source."""

import collections
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from clviz.engine.inspecting import OBJECT_SHIFT, Counted, MemorySpace, Mode, SiteField
from clviz.inspection.rewriting import Rewritten
from clviz.inspection.rewriting.sites import AccessSite, Block, KernelSite
from clviz.inspection.subject import Returned
from clviz.model.base import Array
from clviz.model.inspection import (
    PRECISIONS,
    AccessCounts,
    Hardware,
    LineCounts,
    WarpExample,
)
from clviz.model.plan import Plan

_ACTIONS = {Mode.LOADS: "load", Mode.STORES: "store", Mode.ATOMIC: "atomic"}


def piece_bytes(site: AccessSite, hardware: Hardware) -> int:
    """Hardware moves no more in one request than the alignment of the type allows."""
    piece = min(site.align_bytes, hardware.widest_bytes)
    while site.size_bytes % piece:
        piece //= 2
    return piece


def _in_memory(kernel: Rewritten) -> list[AccessSite]:
    return [site for site in kernel.sites if isinstance(site, AccessSite) and site.size_bytes]


def site_table(kernel: Rewritten, hardware: Hardware) -> Array:
    """What the replay needs to know of each site."""
    table = np.zeros((len(kernel.sites), len(SiteField)), np.uint32)
    for row, site in enumerate(_in_memory(kernel)):
        piece = piece_bytes(site, hardware)
        table[site.number] = (site.space, site.how, site.size_bytes, piece, row)
    return table


class LaunchCounts:
    """The counters of one launch, and what they would cost on the hardware."""

    def __init__(self, plan: Plan, returned: Returned, hardware: Hardware) -> None:
        self.returned = returned
        self.hardware = hardware
        self._plan = plan
        sites = returned.kernel.sites
        self._counts = returned.array("counts", np.int64, len(Counted))
        self._sums: dict[KernelSite, Array] = {}
        examples = returned.array("examples", np.int64, hardware.lanes + 2)
        self._examples = dict(zip(_in_memory(returned.kernel), examples, strict=False))
        self.blocks = [site for site in sites if isinstance(site, Block)]
        self.accesses = {
            site: self._access(site)
            for site in sites
            if isinstance(site, AccessSite) and self.of(site, Counted.WARPS)
        }

    def of(self, site: KernelSite, counter: Counted) -> int:
        return int(self._row(site)[counter])

    def _row(self, site: KernelSite) -> Array:
        if not isinstance(site, Block) or not site.sum_of:
            row: Array = self._counts[site.number]
            return row
        if site not in self._sums:
            self._sums[site] = np.sum([self._row(part) for part in site.sum_of], axis=0)
        return self._sums[site]

    def work_cost(self, block: Block, line: int, precisions: Iterable[str] = PRECISIONS) -> float:
        costs = self.hardware.costs
        work = block.work[line]
        each = sum(
            costs[name] * (work[name] + (costs["slow"] - 1) * work[f"slow {name}"])
            for name in precisions
        )
        return each * self.turns(block)

    def turns(self, site: KernelSite) -> float:
        """How often a warp pays for a site. Out of lockstep, only its active lanes cost."""
        if self.hardware.lockstep:
            return self.of(site, Counted.WARPS)
        return self.of(site, Counted.ACTIVE) / self.hardware.lanes

    @property
    def cost(self) -> float:
        work = sum(self.work_cost(block, line) for block in self.blocks for line in block.work)
        return work + sum(access.cost for access in self.accesses.values())

    def operations(self, *precisions: str) -> int:
        return sum(
            self.of(block, Counted.ACTIVE) * work[precision]
            for block in self.blocks
            for work in block.work.values()
            for precision in precisions
        )

    def bytes_moved(self) -> tuple[int, int]:
        """In global memory and images: all, and no more than each buffer's size each way."""
        moved: collections.Counter[tuple[int | None, bool]] = collections.Counter()
        for site, access in self.accesses.items():
            if site.space in (MemorySpace.GLOBAL, MemorySpace.IMAGE):
                moved[site.object, site.how == Mode.LOADS] += access.bytes
        objects = self.returned.watched.objects
        everything = sum(one.size_bytes for one in objects if one.buffer)
        traffic_bytes = sum(
            min(size_bytes, everything if number is None else objects[number].size_bytes)
            for (number, _), size_bytes in moved.items()
        )
        return moved.total(), traffic_bytes

    def _access(self, site: AccessSite) -> AccessCounts:
        counts = {counter: self.of(site, counter) for counter in Counted}
        fetched_bytes = counts[Counted.SECTORS] * self.hardware.sector_bytes
        objects = self.returned.kernel.objects
        return AccessCounts(
            text=site.text,
            buffer="" if site.object is None else objects[site.object].name,
            space=site.space.name.lower(),
            action=_ACTIONS[site.how],
            runs=counts[Counted.ACTIVE],
            bytes=counts[Counted.ACTIVE] * (site.size_bytes or self._pixel_bytes(site)),
            requests=counts[Counted.REQUESTS] or counts[Counted.WARPS],
            sectors=counts[Counted.SECTORS],
            least_sectors=counts[Counted.LEAST_SECTORS],
            used_share=counts[Counted.USED_BYTES] / fetched_bytes if fetched_bytes else None,
            passes=counts[Counted.PASSES],
            least_passes=counts[Counted.LEAST_PASSES],
            collisions=counts[Counted.COLLISIONS],
            cost=self._access_cost(site, counts),
            example=self._example(site),
        )

    def _pixel_bytes(self, site: AccessSite) -> int:
        """Where the image may be one of several, those of the first."""
        objects = self.returned.watched.objects
        images = [one for one in objects if one.space == MemorySpace.IMAGE]
        image = images[0] if site.object is None else objects[site.object]
        buffer = self._plan.buffers[image.buffer or ""]
        return buffer.size_bytes // buffer.length

    def _access_cost(self, site: AccessSite, counts: dict[Counted, int]) -> float:
        costs = self.hardware.costs
        if site.space == MemorySpace.IMAGE:
            return costs["image"] * self.turns(site)
        cost = (
            costs["request"] * self.turns(site) * counts[Counted.REQUESTS] / counts[Counted.WARPS]
        )
        if site.space == MemorySpace.CONSTANT:
            return costs["constant_pass"] * counts[Counted.PASSES] + cost / 4
        if site.space == MemorySpace.LOCAL:
            extra = counts[Counted.PASSES] - counts[Counted.REQUESTS]
            collisions = costs["local_collision"] * counts[Counted.COLLISIONS]
            return cost + costs["bank_pass"] * extra + collisions
        cost += costs["sector"] * counts[Counted.SECTORS] + costs["miss"] * counts[Counted.MISSES]
        if site.how == Mode.ATOMIC:
            cost += costs["atomic"] * counts[Counted.ACTIVE]
        return cost + costs["collision"] * counts[Counted.COLLISIONS]

    def _example(self, site: AccessSite) -> WarpExample | None:
        if site not in self._examples:
            return None
        group, warp, *lanes = self._examples[site].tolist()
        return WarpExample(
            group=group,
            warp=warp,
            size_bytes=piece_bytes(site, self.hardware),
            offsets=tuple(_offset(lane - 1) if lane else None for lane in lanes),
        )


def _offset(address: int) -> int:
    """One before the start of its object has wrapped around."""
    half = 1 << (OBJECT_SHIFT - 1)
    return (address + half) % (2 * half) - half


@dataclass
class _LineSums:
    """One line's figures so far."""

    runs: collections.Counter[int] = field(default_factory=collections.Counter)  # by launch
    active: int = 0
    warps: int = 0
    operations: collections.Counter[str] = field(default_factory=collections.Counter)
    accesses: list[AccessCounts] = field(default_factory=list)
    cost: float = 0.0


def lines_of(
    launches: Iterable[LaunchCounts], place: Callable[[int], tuple[str, int]]
) -> Iterator[LineCounts]:
    """Every line that holds code, whether or not it ran. One that kernels share has their sum."""
    sums: dict[tuple[str, int], _LineSums] = collections.defaultdict(_LineSums)
    lanes = 1
    for index, counts in enumerate(launches):
        lanes = counts.hardware.lanes
        for block in counts.blocks:
            active = counts.of(block, Counted.ACTIVE)
            for line, work in block.work.items():
                one = sums[place(line)]
                one.runs[index] = max(one.runs[index], active)
                one.active += active
                one.warps += counts.of(block, Counted.WARPS)
                one.operations.update({name: active * work[name] for name in PRECISIONS})
                one.cost += counts.work_cost(block, line)
        for site, access in counts.accesses.items():
            sums[place(site.line)].accesses.append(access)
            sums[place(site.line)].cost += access.cost
    for (file, line), one in sorted(sums.items()):
        yield LineCounts(
            file=file,
            line=line,
            runs=one.runs.total(),
            active_share=one.active / (one.warps * lanes) if one.warps else 0.0,
            operations={name: one.operations[name] for name in PRECISIONS},
            accesses=tuple(one.accesses),
            cost=one.cost,
        )
