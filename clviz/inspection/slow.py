"""Findings about slow lines: each names the cause and the usual cure, and what that might save."""

import collections
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from clviz.engine.inspecting import Counted, MemorySpace, Mode
from clviz.inspection.counting import LaunchCounts
from clviz.inspection.hardware import USUAL_GROUP, best_group, lanes_filled
from clviz.inspection.rewriting.sites import AccessSite, Block
from clviz.inspection.wording import about
from clviz.model.finding import Finding
from clviz.model.inspection import AccessCounts
from clviz.model.remedy import Remedy, Sentence
from clviz.model.units import count, percent, size

LEAST_SHARE = 0.1  # of the whole cost, for a cure to be worth naming
LEAST_SECTOR_RATIO = 1.75  # one sector more, for an access that is out of line, is no fault
LEAST_WAYS = 1.9
LEAST_COLLIDING = 0.25
LEAST_LOCAL_COLLIDING = 0.85  # local atomics are the cure, so only the worst are named
LEAST_IDLE_SHARE = 0.3
LEAST_FILL = 0.8
LEAST_ITEMS = 256  # with fewer, no size of work-group would fill a device


@dataclass(frozen=True)
class Waste:
    """Cost that one change to one line might save."""

    kind: str
    line: int
    cost: float
    message: str
    fix: Sentence
    figures: dict[str, int | float] = field(default_factory=dict)
    buffer: str = ""


def slow_findings(
    launches: Sequence[LaunchCounts], place: Callable[[int], tuple[str, int]]
) -> list[Finding]:
    """The costliest first."""
    whole = sum(counts.cost for counts in launches)
    found = [waste for counts in launches for rule in RULES for waste in rule(counts)]
    # One cause may be spread over several lines, such as those that read an array of structs.
    causes: dict[tuple[object, ...], list[Waste]] = collections.defaultdict(list)
    for waste in sorted(found, key=lambda waste: -waste.cost):
        causes[waste.kind, waste.buffer or waste.line, place(waste.line)[0]].append(waste)
    findings = []
    for wastes in causes.values():
        worst = wastes[0]
        share = min(1.0, sum(waste.cost for waste in wastes) / whole) if whole else 0.0
        if share >= LEAST_SHARE:
            alike = [waste for waste in wastes if waste.cost >= LEAST_SHARE * worst.cost]
            finding = Finding(
                kind=worst.kind,
                severity="note",
                message=worst.message,
                file=place(worst.line)[0],
                lines=tuple(dict.fromkeys(place(waste.line)[1] for waste in alike)),
                figures={"cost_share": share, **worst.figures},
            )
            findings.append(finding.with_fix(*worst.fix))
    return sorted(findings, key=lambda finding: -finding.figures["cost_share"])


def _by_line(
    counts: LaunchCounts, wanted: Callable[[AccessSite, AccessCounts], bool]
) -> Iterator[dict[AccessSite, AccessCounts]]:
    lines: dict[int, dict[AccessSite, AccessCounts]] = collections.defaultdict(dict)
    for site, access in counts.accesses.items():
        if wanted(site, access):
            lines[site.line][site] = access
    yield from lines.values()


def stride_bytes(access: AccessCounts) -> int | None:
    """The distance between neighbouring lanes, if most of them keep to one."""
    offsets = access.example.offsets if access.example else ()
    pairs = [(a, b) for a, b in itertools.pairwise(offsets) if a is not None and b is not None]
    steps = collections.Counter(abs(b - a) for a, b in pairs).most_common(1)
    return steps[0][0] if steps and steps[0][1] > len(pairs) / 2 else None


def uncoalesced(counts: LaunchCounts) -> Iterator[Waste]:
    hardware = counts.hardware
    costs = hardware.costs

    def is_spread(site: AccessSite, access: AccessCounts) -> bool:
        is_plain = site.space == MemorySpace.GLOBAL and site.how != Mode.ATOMIC
        if _is_merged(counts, site, access):
            return False
        spare = access.sectors - LEAST_SECTOR_RATIO * access.least_sectors
        return is_plain and spare >= 0 and access.sectors - access.least_sectors > access.requests

    for accesses in _by_line(counts, is_spread):
        sectors = sum(access.sectors for access in accesses.values())
        least = sum(access.least_sectors for access in accesses.values())
        misses = sum(counts.of(site, Counted.MISSES) for site in accesses)
        cost = costs["sector"] * (sectors - least) + costs["miss"] * max(0, misses - least)
        site, access = max(accesses.items(), key=lambda pair: pair[1].cost)
        cause, cure = _why_spread(site, access)
        each = access.sectors / access.requests
        yield Waste(
            "uncoalesced",
            site.line,
            cost,
            f"The {access.action}s of {site.text} are not coalesced: {cause}. A {hardware.warp} "
            f"touches {about(each)} {hardware.sector}s where "
            f"{about(access.least_sectors / access.requests)} would do, and uses "
            f"{percent(access.used_share or 0, 1)} of their bytes.",
            (cure,),
            {"used_share": access.used_share or 0, "sectors_per_request": each},
            access.buffer,
        )


def _is_merged(counts: LaunchCounts, site: AccessSite, access: AccessCounts) -> bool:
    """A compiler makes one request of `v[i].x` and `v[i].y`, so neighbours do lie together."""
    if not site.vector or stride_bytes(access) != site.element_bytes:
        return False
    taken_bytes = sum(
        other.size_bytes
        for other in counts.accesses
        if (other.vector, other.how, other.block) == (site.vector, site.how, site.block)
    )
    return 2 * taken_bytes >= site.element_bytes


def _why_spread(site: AccessSite, access: AccessCounts) -> tuple[str, str]:
    stride = stride_bytes(access)
    if stride is None:
        return (
            "the lanes' addresses are scattered",
            "Sort or group the indices, so that neighbouring work-items use neighbouring elements.",
        )
    is_struct = site.is_member or site.size_bytes > site.align_bytes
    if is_struct and stride == site.element_bytes:
        return (
            f"each lane takes one part of a {stride}-byte struct",
            "Give each field an array of its own: a struct of arrays, not an array of structs.",
        )
    if stride <= site.size_bytes <= site.align_bytes:
        return (
            "the lanes lie in several short stretches, such as rows",
            "Make the work-group wider in its first dimension, and let that run along the rows.",
        )
    if stride == site.size_bytes:
        return (
            f"each lane moves its {stride} bytes in several requests",
            "Use a vector type of at most 16 bytes, through a pointer of that type.",
        )
    return (
        f"neighbouring lanes are {size(stride)} apart",
        "Let neighbouring work-items take neighbouring elements: swap the roles of the indices, "
        "transpose the data, or pass it through a tile in local memory.",
    )


def bank_conflicts(counts: LaunchCounts) -> Iterator[Waste]:
    def conflicts(site: AccessSite, access: AccessCounts) -> bool:
        is_local = site.space == MemorySpace.LOCAL and site.how != Mode.ATOMIC
        return is_local and access.passes >= LEAST_WAYS * access.least_passes

    hardware = counts.hardware
    for accesses in _by_line(counts, conflicts):
        spare = sum(access.passes - access.least_passes for access in accesses.values())
        site, access = max(accesses.items(), key=lambda pair: pair[1].passes)
        ways = access.passes / access.least_passes
        cure = "Let neighbouring work-items take neighbouring words of local memory."
        if (stride := stride_bytes(access)) and stride >= hardware.banks * hardware.bank_bytes:
            cure = f"Make each row of {access.buffer or 'the array'} one element longer."
        yield Waste(
            "bank-conflict",
            site.line,
            hardware.costs["bank_pass"] * spare,
            f"The {access.action}s of {site.text} have a {about(ways)}-way bank conflict: lanes "
            "want different words of the same bank, and take turns.",
            (cure,),
            {"ways": ways},
            access.buffer,
        )


def atomic_contention(counts: LaunchCounts) -> Iterator[Waste]:
    def collides(site: AccessSite, access: AccessCounts) -> bool:
        least = LEAST_LOCAL_COLLIDING if site.space == MemorySpace.LOCAL else LEAST_COLLIDING
        return access.collisions >= least * access.runs

    for accesses in _by_line(counts, collides):
        site, access = max(accesses.items(), key=lambda pair: pair[1].collisions)
        price = counts.hardware.costs["collision"]
        cure = "Gather in local memory first, and let each work-group add its total once."
        if site.space == MemorySpace.LOCAL:
            price = counts.hardware.costs["local_collision"]
            cure = "Gather in a private variable first, or sum the group's values as a tree."
        yield Waste(
            "atomic-contention",
            site.line,
            price * sum(one.collisions for one in accesses.values()),
            f"In {site.text}, {percent(access.collisions, access.runs)} of the lanes wait for "
            f"another lane of their {counts.hardware.warp} at the same address.",
            (cure,),
            {"colliding_share": access.collisions / access.runs},
            access.buffer,
        )


def double_precision(counts: LaunchCounts) -> Iterator[Waste]:
    """Only where a literal brought it in. A `double` that is declared is taken to be meant."""
    costs = counts.hardware.costs
    wasted: dict[int, float] = collections.defaultdict(float)
    operations: collections.Counter[int] = collections.Counter()
    for block in counts.blocks:
        for line, work in block.work.items():
            if work["promoted"]:
                spent = counts.work_cost(block, line, ["double"])
                wasted[line] += spent * (1 - costs["float"] / costs["double"])
                operations[line] += work["promoted"] * counts.of(block, Counted.ACTIVE)
    for line, cost in wasted.items():
        yield Waste(
            "double-precision",
            line,
            cost,
            f"{count(operations[line], 'operation')} here are in double precision only because a "
            "literal such as 0.5 is a double.",
            ("Write each literal with an f, as 0.5f.",),
            {"operations": operations[line]},
        )


def divergence(counts: LaunchCounts) -> Iterator[Waste]:
    """Each block's idle lanes are put down to the decision above it that idled the most."""
    if not counts.hardware.lockstep:
        return
    spent: dict[Block, float] = collections.defaultdict(float)
    for block in counts.blocks:
        spent[block] += sum(counts.work_cost(block, line) for line in block.work)
    for site in counts.accesses:
        spent[site.block] += counts.hardware.costs["request"] * counts.of(site, Counted.WARPS)
    idle: dict[int, float] = collections.defaultdict(float)
    culprits: dict[int, Block] = {}
    for block, cost in spent.items():
        if cost and (culprit := _culprit(counts, block)):
            idle[culprit.line] += cost * (1 - _busy(counts, block))
            worst = culprits.setdefault(culprit.line, culprit)
            culprits[culprit.line] = min(worst, culprit, key=lambda one: _busy(counts, one))
    for line, cost in idle.items():
        if cost >= LEAST_IDLE_SHARE * counts.cost:
            yield _parting(counts, culprits[line], cost)


def _busy(counts: LaunchCounts, block: Block) -> float:
    """Of the lanes that have a work-item."""
    return counts.of(block, Counted.ACTIVE) / max(1, counts.of(block, Counted.PRESENT))


def _culprit(counts: LaunchCounts, block: Block) -> Block | None:
    chain = [block]
    while above := chain[-1].above or max(
        chain[-1].sum_of, key=lambda call: counts.of(call, Counted.WARPS), default=None
    ):
        chain.append(above)
    drops = {one: _busy(counts, up) - _busy(counts, one) for one, up in itertools.pairwise(chain)}
    return max(drops, key=drops.__getitem__, default=None)


def _parting(counts: LaunchCounts, block: Block, cost: float) -> Waste:
    warp = counts.hardware.warp
    busy = _busy(counts, block)
    cause = f"The lanes of a {warp} take different ways here, and each way runs in turn"
    cure = "Order the data so that neighbours take the same way, or work out both and select one."
    if block.role in ("body", "latch"):
        cause = f"The lanes of a {warp} leave this loop at different turns, and wait for the last"
        cure = "Give neighbours similar amounts of work, or let a whole group share each long loop."
    message = f"{cause}: {percent(busy, 1)} of them are active."
    return Waste("divergence", block.line, cost, message, (cure,), {"active_share": busy})


def awkward_size(counts: LaunchCounts) -> Iterator[Waste]:
    returned = counts.returned
    hardware = counts.hardware
    members = math.prod(returned.facts.local_size)
    items = math.prod(returned.launch.global_size)
    fill = lanes_filled(members, hardware.lanes)
    is_chosen = returned.launch.local_size is not None
    if fill >= LEAST_FILL or items < LEAST_ITEMS or (is_chosen and not hardware.lockstep):
        return
    best = math.prod(best_group(returned.launch.global_size, hardware.lanes, USUAL_GROUP))
    if not is_chosen and lanes_filled(best, hardware.lanes) >= LEAST_FILL:
        return  # another driver would choose better
    cause = f"Work-groups of {members}"
    fix: Sentence = (f"Choose a multiple of {hardware.lanes}, such as ",)
    if not is_chosen:
        cause = (
            f"The driver must divide {items:,} work-items into equal groups, and no good size "
            f"does that. Groups of {members}"
        )
        fix = ("Round the range up, let the spare work-items return, and name a size such as ",)
    yield Waste(
        "awkward-size",
        returned.kernel.line,
        counts.cost * (1 - fill),
        f"{cause} fill {percent(fill, 1)} of the lanes of a {hardware.warp}.",
        (*fix, Remedy(option="work_group", value=max(64, hardware.lanes)), "."),
        {"work_group": members, "filled_share": fill},
    )


RULES = (uncoalesced, bank_conflicts, atomic_contention, double_precision, divergence, awkward_size)
