"""Places a run under its device's two ceilings: memory bandwidth and arithmetic."""

from dataclasses import dataclass

from clviz.model.inspection import InspectedLaunch
from clviz.model.limits import CACHE_GAIN, DeviceLimits
from clviz.model.plan import Plan
from clviz.model.run import Run
from clviz.model.units import percent, rate, three_figures


@dataclass(frozen=True)
class Roof:
    """The two ceilings that apply to one plan, given the size and the type of its data."""

    bytes_per_s: float
    flops_per_s: float
    cached: bool  # the data is small enough for a cache to raise the ceiling
    double: bool

    @property
    def ridge(self) -> float:
        """The FLOPs per byte at which the ceilings meet."""
        return self.flops_per_s / self.bytes_per_s

    def at(self, flops_per_byte: float) -> float:
        return min(self.flops_per_s, flops_per_byte * self.bytes_per_s)


@dataclass(frozen=True)
class Placement:
    """Where a run stands under its roof, by the work that is stated or counted."""

    flops_per_byte: float
    flops_per_s: float  # over the kernel time alone
    roof: Roof

    @property
    def share(self) -> float:
        return self.flops_per_s / self.roof.at(self.flops_per_byte)

    @property
    def text(self) -> str:
        ceiling = "arithmetic"
        if self.flops_per_byte < self.roof.ridge:
            ceiling = "cache" if self.roof.cached else "memory"
        text = (
            f"{rate(self.flops_per_s, 'FLOP')} at {three_figures(self.flops_per_byte)} FLOP/B: "
            f"{percent(self.share, 1)} of the {ceiling} ceiling."
        )
        if self.share > 1.15:
            text += (
                " The manifest may count more work than is done, or the limits were measured on "
                "a busy machine."
            )
        return text


def roof_for(plan: Plan, limits: DeviceLimits, work_bytes: float) -> Roof:
    # The kernel may touch only a part of its buffers, and then no more than it moves in one round.
    data_bytes = sum(buffer.size_bytes for buffer in plan.buffers.values())
    if work_bytes:
        data_bytes = min(data_bytes, int(work_bytes / plan.rounds))
    bandwidth = limits.bandwidth_for(data_bytes)
    types = {buffer.type.rstrip("0123456789") for buffer in plan.buffers.values()}
    double_peak = limits.double_flops_per_s if "double" in types and "float" not in types else None
    cached = bandwidth > CACHE_GAIN * limits.memory_bytes_per_s
    if not cached:
        bandwidth = limits.memory_bytes_per_s
    return Roof(bandwidth, double_peak or limits.flops_per_s, cached, double_peak is not None)


def planned_work(run: Run) -> tuple[float, float] | None:
    """Bytes and FLOPs of all its steps: as the manifest states them, or else as inspected."""
    plan = run.plan
    counted = run.inspection.work_of(run.steps) if run.inspection else None
    if plan.work_bytes is None and plan.work_flops is None:
        return counted
    counted_bytes, counted_flops = counted or (0.0, 0.0)
    work_bytes = counted_bytes if plan.work_bytes is None else plan.work_bytes
    flops = counted_flops if plan.work_flops is None else plan.work_flops
    return max(0.0, work_bytes), max(0.0, flops)


def work_done(run: Run) -> tuple[float, float]:
    """Bytes and FLOPs of the steps that ran, or zero."""
    share = run.steps_done / run.steps
    work_bytes, flops = planned_work(run) or (0.0, 0.0)
    return work_bytes * share, flops * share


def roof_of(run: Run, limits: DeviceLimits) -> Roof:
    work_bytes, _ = planned_work(run) or (0.0, 0.0)
    return roof_for(run.plan, limits, work_bytes)


def why_unplaced(run: Run) -> str:
    """Empty if the run has a place on the roofline."""
    if run.plan.device.kind == "simulator":
        return "A simulator's times say nothing about hardware. Run on a real device."
    if run.running:
        return "The run is placed on the roofline when it ends."
    if run.limits is None:
        return "Measure the device's limits to draw its roofline."
    if run.inspection is None and None in (run.plan.work_bytes, run.plan.work_flops):
        return (
            "To place this run, inspect it, or give bytes and flops under [work] in its manifest."
        )
    if not all(work_done(run)):
        return "A run with no bytes or no FLOPs has no place on a roofline."
    if run.timing.phases_ms["kernel"] <= 0:
        return "The kernel was too short for the timer. Try more items."
    return ""


def place(run: Run) -> Placement | None:
    if run.limits is None or why_unplaced(run):
        return None
    work_bytes, flops = work_done(run)
    return Placement(
        flops / work_bytes,
        flops / run.timing.phases_ms["kernel"] * 1e3,
        roof_of(run, run.limits),
    )


def place_launch(launch: InspectedLaunch, plan: Plan, limits: DeviceLimits) -> Placement | None:
    """By an inspection's counts, and the time of one launch of the original."""
    if not (launch.flops and launch.traffic_bytes and launch.kernel_ms):
        return None
    roof = roof_for(plan, limits, launch.traffic_bytes * plan.rounds)
    flops_per_s = launch.flops / launch.kernel_ms * 1e3
    return Placement(launch.flops / launch.traffic_bytes, flops_per_s, roof)
