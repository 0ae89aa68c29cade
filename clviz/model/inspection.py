"""What an inspection found: counts for each line, findings, and the trail of a work-item.

Counts are for the whole of one launch of each kernel. A sampled group stands for its neighbours.
"""

import functools
from collections.abc import Mapping
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from clviz.model.base import Frozen
from clviz.model.finding import Finding, Verdict, verdict_of

# How the rewritten kernel's outputs compare with the original's.
Agreement: TypeAlias = Literal[
    "identical",
    "rounding",
    "reordered",  # the same values in another order, as where an atomic hands out places
    "unsteady",  # they differ, as the order in which work-items run may decide them
    "undefined",  # they differ, or the original was not run, because of a fault that was found
    "different",
    "not-compared",
]
SpaceName: TypeAlias = Literal["global", "local", "constant", "image"]
Count: TypeAlias = Annotated[int, Field(ge=0, lt=2**80)]
Cost: TypeAlias = Annotated[float, Field(ge=0, lt=1e30)]
# The loops around something, outermost first: an index into a trail's, and the turn from 0.
Turns: TypeAlias = tuple[tuple[int, int], ...]
SLOW_TITLES = {
    "uncoalesced": "Uncoalesced access",
    "bank-conflict": "Bank conflict",
    "divergence": "Divergence",
    "atomic-contention": "Atomic contention",
    "double-precision": "Double precision",
    "awkward-size": "Awkward size",
}
SLOW_KINDS = tuple(SLOW_TITLES)
FLOAT_PRECISIONS = ("half", "float", "double")
PRECISIONS = (*FLOAT_PRECISIONS, "integer")


class Hardware(Frozen):
    """A model of one kind of device. They are in `resources/inspection/models.toml`."""

    name: str
    title: str
    warp: str  # what its maker calls the lanes that run in step
    lanes: int = Field(ge=1, le=64)
    sector: str  # and the unit in which global memory is fetched
    sector_bytes: int = Field(ge=4, le=1024)
    widest_bytes: int = Field(ge=4, le=128)
    banks: int = Field(ge=0, le=64)
    bank_bytes: int = Field(ge=1, le=64)
    cache_sectors: int
    caches_stores: bool = False
    lockstep: bool = True
    compared_with: str = ""
    costs: dict[str, float]


class WarpExample(Frozen):
    """One request: where in its buffer each lane went, or None for a lane that was not active."""

    group: int
    warp: int
    size_bytes: int = Field(ge=1, le=128)  # of one lane's part
    offsets: tuple[int | None, ...] = Field(max_length=64)

    @property
    def is_active(self) -> bool:
        return any(offset is not None for offset in self.offsets)


class AccessCounts(Frozen):
    """One load, store or atomic operation in the source."""

    text: str
    buffer: str  # empty where it may be one of several
    space: SpaceName
    action: Literal["load", "store", "atomic"]
    runs: Count  # by single work-items
    bytes: Count
    requests: Count
    sectors: Count = 0
    least_sectors: Count = 0  # that would hold the bytes which were used
    used_share: float | None = None  # of the bytes in those sectors
    passes: Count = 0
    least_passes: Count = 0  # with no bank conflict
    collisions: Count = 0  # lanes that had to wait for another at the same address
    cost: Cost = 0.0
    example: WarpExample | None = None


class LineCounts(Frozen):
    """One line of the user's own file."""

    file: str
    line: int = Field(ge=1)
    runs: Count  # by single work-items. Where its parts differ, those of the busiest
    active_share: float  # of the lanes of the warps that ran it
    operations: dict[str, Count]  # by precision: half, float, double and integer
    accesses: tuple[AccessCounts, ...]
    cost: Cost  # in the model's own unit, which only ranks


class Gap(Frozen):
    """Something that the figures do not cover."""

    file: str
    line: int
    message: str


class KernelResources(Frozen):
    """What the original kernel takes of a compute unit. None where the driver does not tell."""

    local_bytes: int
    private_bytes: int | None = None
    registers: int | None = None
    spill_bytes: int | None = None
    occupancy: float | None = None  # the share of a compute unit's warps that can be resident
    limited_by: str = ""


class InspectedLaunch(Frozen):
    """One launch of one kernel. With no sampled groups, it has no figures."""

    kernel: str
    when: Literal["before", "each", "after"]
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] = ()
    groups: Count = 0
    sampled_groups: Count = 0
    agreement: Agreement = "not-compared"
    kernel_ms: float | None = None  # of the original
    resources: KernelResources | None = None
    flops: Count = 0
    double_flops: Count = 0
    bytes: Count = 0  # that work-items load and store in global memory and images
    traffic_bytes: Count = 0  # the same, but no more than each buffer's size in each direction
    cost: Cost = 0.0


class Footprint(Frozen):
    """One thing that a followed work-item did. With no label, it only passed through the line."""

    file: str
    line: int
    label: str = ""
    value: str = ""
    is_fault: bool = False
    turns: Turns = ()


class TrailLoop(Frozen):
    """A loop that a followed work-item went round."""

    file: str
    line: int


class Trail(Frozen):
    """What one work-item did in one launch, in order."""

    kernel: str
    device: str
    item: int
    step: int | None
    footprints: tuple[Footprint, ...]
    loops: tuple[TrailLoop, ...] = ()
    is_cut_short: bool = False

    def in_turns(self, chosen: Mapping[TrailLoop, int]) -> list[Footprint]:
        """Those of one turn of each loop: by default its first, and at most its last."""
        return [
            one
            for one in self.footprints
            if all(
                turn == min(chosen.get(self.loops[loop], 0), self.last_turns[one.turns[:at], loop])
                for at, (loop, turn) in enumerate(one.turns)
            )
        ]

    @functools.cached_property
    def last_turns(self) -> dict[tuple[Turns, int], int]:
        """Of each loop, within each turn of the loops around it."""
        return {
            (one.turns[:depth], loop): turn
            for one in self.footprints
            for depth, (loop, turn) in enumerate(one.turns)
        }


class Parting(Frozen):
    """The first line at which a work-item does not do the same on two devices."""

    kernel: str
    index: int  # among the footprints of the first device's trail
    here: Footprint | None
    there: Footprint | None


class Followed(Frozen):
    """One work-item, in each launch of one step."""

    trails: tuple[Trail, ...] = Field(min_length=1)
    other_device: str = ""  # if it was followed there too
    parting: Parting | None = None


class Inspection(Frozen):
    """It names lines of the program that it was made from, and is kept with that program's run."""

    hardware: Hardware
    device: str
    models_the_run: bool = True  # the hardware is of the kind that the plan's device is
    step: int | None  # the first of the launches that were counted, if the kernel has steps
    counted_steps: int = Field(ge=1)
    budget_bytes: int
    launches: tuple[InspectedLaunch, ...] = Field(min_length=1)
    lines: tuple[LineCounts, ...]
    findings: tuple[Finding, ...]  # wrong lines, then slow lines with the costliest first
    gaps: tuple[Gap, ...]
    followed: Followed | None = None
    elapsed_s: float = 0.0

    @property
    def verdict(self) -> Verdict:
        trusted = ("identical", "rounding", "reordered", "undefined")
        is_checked = all(launch.agreement in trusted for launch in self.launches)
        return verdict_of(self.findings, is_checked)

    @property
    def groups(self) -> int:
        return sum(launch.groups for launch in self.launches)

    @property
    def sampled_groups(self) -> int:
        return sum(launch.sampled_groups for launch in self.launches)

    @property
    def cost(self) -> float:
        return sum(launch.cost for launch in self.launches)

    @property
    def slow_findings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.kind in SLOW_KINDS)

    @property
    def costliest_line(self) -> LineCounts | None:
        return max(self.lines, key=lambda line: line.cost, default=None)

    @functools.cached_property
    def totals(self) -> dict[str, int]:
        """These keys are public."""
        accesses = [access for line in self.lines for access in line.accesses]
        totals = {}
        for space, unit in (("global", "sectors"), ("local", "passes")):
            for counter in ("requests", unit):
                for action in ("load", "store"):
                    totals[f"{space}_{action}_{counter}"] = sum(
                        getattr(access, counter)
                        for access in accesses
                        if (access.space, access.action) == (space, action)
                    )
        totals["flops"] = sum(launch.flops for launch in self.launches)
        totals["bytes"] = sum(launch.bytes for launch in self.launches)
        return totals

    def step_of(self, item: int) -> int | None:
        """The step at which a work-item is best followed: that of its fault, if it has one."""
        steps = (one.step for one in self.findings if one.item == item and one.step is not None)
        return next(steps, None)

    def work_of(self, steps: int) -> tuple[float, float]:
        """Bytes of traffic and FLOPs of a whole run, taking each step to be like those counted."""
        traffic_bytes = 0.0
        flops = 0.0
        for launch in self.launches:
            times = steps / self.counted_steps if launch.when == "each" else 1
            traffic_bytes += times * launch.traffic_bytes
            flops += times * launch.flops
        return traffic_bytes, flops
