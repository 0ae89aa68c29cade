"""Rules for the kernel's own time, held against the ceilings of memory and arithmetic."""

from dataclasses import dataclass

from clviz.analysis.diagnosis.advice import Advice
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.analysis.diagnosis.lines import costliest_line
from clviz.analysis.time.roofline import Roof
from clviz.model.units import percent, rate, size, three_figures

NEAR = 0.6  # of a ceiling: about as close as ordinary code comes
FAR = 0.1
FAST_MATH = "-cl-fast-relaxed-math"


@dataclass(frozen=True)
class Floors:
    """The least time that the kernel's bytes, and its FLOPs, could take."""

    roof: Roof
    memory_ms: float
    arithmetic_ms: float
    by_arithmetic: bool

    @property
    def ms(self) -> float:
        return max(self.memory_ms, self.arithmetic_ms)


def floors_of(evidence: Evidence) -> Floors | None:
    """Which ceiling the kernel's time is held against. None without limits, or counts of work."""
    if evidence.roof is None or evidence.limits is None or evidence.kernel_ms <= 0:
        return None
    if not (evidence.work_bytes or evidence.work_flops):
        return None
    memory_ms = evidence.work_bytes / evidence.roof.bytes_per_s * 1e3
    arithmetic_ms = evidence.work_flops / evidence.roof.flops_per_s * 1e3
    # Left of the ridge, yet far from the memory ceiling: on a CPU, arithmetic in one lane may
    # explain more.
    one_lane_ms = arithmetic_ms * (
        evidence.device.float_lanes if evidence.device.kind == "cpu" else 1
    )
    uncached_ms = evidence.work_bytes / evidence.limits.memory_bytes_per_s * 1e3
    scalar_code_explains = one_lane_ms > uncached_ms and memory_ms < NEAR * evidence.kernel_ms
    by_arithmetic = arithmetic_ms >= memory_ms or scalar_code_explains
    return Floors(evidence.roof, memory_ms, arithmetic_ms, by_arithmetic)


def bandwidth(evidence: Evidence) -> Advice | None:
    """The kernel waits for its data."""
    floors = floors_of(evidence)
    if floors is None or floors.by_arithmetic:
        return None
    share = floors.memory_ms / evidence.kernel_ms
    source = "caches give for data of this size" if floors.roof.cached else "memory gives"
    achieved = evidence.work_bytes / evidence.kernel_ms * 1e3
    message = (
        f"The kernel moves {size(evidence.work_bytes)} at {rate(achieved, 'B')}, "
        f"{percent(share, 1)} of the {rate(floors.roof.bytes_per_s, 'B')} that the device's "
        f"{source}."
    )
    if evidence.work_flops:
        message += (
            f" It does {three_figures(evidence.work_flops / evidence.work_bytes)} FLOPs for each "
            "byte."
        )
    if share >= NEAR:
        title = "Memory bandwidth"
        remedy = (
            "That is near the ceiling, so move fewer bytes: use smaller types, or merge kernels "
            "that share data."
        )
    else:
        title = "Memory access"
        remedy = (
            "Have neighbouring work-items use neighbouring addresses, and reuse data while it is "
            "in a cache or in local memory."
        )
    if share < FAR and evidence.work_flops:
        title = "Memory access or costly functions"
        message += (
            " So far below both ceilings, the counts cannot tell scattered access from functions "
            "such as exp."
        )
    return evidence.advice(
        "memory-bandwidth",
        title,
        message=message,
        remedy=remedy,
        costs_ms={"kernel": evidence.inner_ms},
        saving_ms=evidence.computing_ms - floors.ms,
        bound_when="With the same bytes at the ceiling",
        is_bound=True,
    )


def arithmetic(evidence: Evidence) -> Advice | None:
    """The kernel's time goes on computing."""
    floors = floors_of(evidence)
    if floors is None or evidence.limits is None or not floors.by_arithmetic:
        return None
    share = floors.arithmetic_ms / evidence.kernel_ms
    achieved = evidence.work_flops / evidence.kernel_ms * 1e3
    precision = " for doubles" if floors.roof.double else ""
    message = (
        f"The kernel computes at {rate(achieved, 'FLOP')}, {percent(share, 1)} of the device's "
        f"{rate(floors.roof.flops_per_s, 'FLOP')}{precision}."
    )
    if evidence.work_bytes:
        message += (
            f" It does {three_figures(evidence.work_flops / evidence.work_bytes)} FLOPs for each "
            "byte."
        )
    saving_ms = evidence.computing_ms - floors.ms
    change = None
    further = ""
    if share >= NEAR:
        narrower = ", or use floats" if floors.roof.double else ""
        remedy = f"That is near the ceiling, so do fewer operations{narrower}."
    else:
        types = [buffer.type for buffer in evidence.plan.buffers.values()]
        types += [member for struct in evidence.plan.structs.values() for member in struct.values()]
        floating = any(name.startswith(("float", "double", "half")) for name in types)
        costly = "exp and division" if floating else "division and remainders"
        remedy = (
            f"Share or cheapen costly operations, such as {costly}, and avoid branches that "
            "diverge."
        )
        scalar = evidence.limits.scalar_flops_per_s
        if evidence.device.kind == "cpu" and achieved < 4 * scalar < evidence.limits.flops_per_s:
            message += f" Scalar code reaches about {rate(scalar, 'FLOP')} here."
            further = remedy
            lanes = evidence.device.float_lanes
            remedy = f"Use vector types, which have {lanes} lanes of 32 bits here."
        if floating and FAST_MATH not in evidence.plan.build.options:
            choices = {"build_options": (*evidence.plan.spec.build_options, FAST_MATH)}
            change = evidence.change("less exact maths", choices, saving_ms, is_bound=True)
    return evidence.advice(
        "arithmetic",
        "Arithmetic",
        message=message,
        remedy=remedy,
        further=further,
        costs_ms={"kernel": evidence.inner_ms},
        saving_ms=saving_ms,
        bound_when="With the same work at the ceiling",
        is_bound=True,
        change=change,
    )


def kernel_time(evidence: Evidence) -> Advice | None:
    """The kernel's own time, where too little is known to tell memory from arithmetic."""
    if evidence.kernel_ms <= 0 or floors_of(evidence):
        return None
    counted = ((evidence.work_bytes, "B"), (evidence.work_flops, "FLOP"))
    rates = " and ".join(
        rate(work / evidence.kernel_ms * 1e3, unit) for work, unit in counted if work
    )
    measure = "To tell memory from arithmetic, measure the device's limits."
    further = "" if evidence.limits else measure
    inspection = evidence.run.inspection
    if inspection and (advice := costliest_line(evidence, inspection, further)):
        return advice
    return evidence.advice(
        "kernel",
        "The kernel itself",
        message=f"It runs at {rates}." if rates else "",
        remedy="Inspect it, to find the line and to count its bytes and FLOPs.",
        further=further,
        costs_ms={"kernel": evidence.inner_ms},
        bound_when="If this part took no time",
    )
