"""Arithmetic: the kernel's time goes on computing."""

from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.ceilings import NEAR, floors_of
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.units import percent, rate, three_figures

FAST_MATH = "-cl-fast-relaxed-math"


def advise(e: Evidence) -> Advice | None:
    floors = floors_of(e)
    if floors is None or e.limits is None or not floors.by_arithmetic:
        return None
    share = floors.arithmetic_ms / e.kernel_ms
    achieved = e.work_flops / e.kernel_ms * 1e3
    message = (
        f"The kernel computes at {rate(achieved, 'FLOP')}, {percent(share, 1)} of the device's "
        f"{rate(floors.roof.flops_per_s, 'FLOP')}{' for doubles' * floors.roof.double}."
    )
    if e.work_bytes:
        message += f" It does {three_figures(e.work_flops / e.work_bytes)} FLOPs for each byte."
    saving_ms = e.computing_ms - floors.ms
    change = None
    if share >= NEAR:
        remedy = (
            "That is near the ceiling, so do fewer operations"
            + ", or use floats" * floors.roof.double
            + "."
        )
    else:
        types = [buffer.type for buffer in e.plan.buffers.values()]
        types += [member for struct in e.plan.structs.values() for member in struct.values()]
        floating = any(name.startswith(("float", "double", "half")) for name in types)
        costly = "exp and division" if floating else "division and remainders"
        remedy = f"Share or cheapen costly operations, such as {costly}, and avoid branches that diverge."
        if (
            e.device.kind == "cpu"
            and achieved < 4 * e.limits.scalar_flops_per_s < e.limits.flops_per_s
        ):
            message += (
                f" Scalar code reaches about {rate(e.limits.scalar_flops_per_s, 'FLOP')} here."
            )
            remedy = f"Use vector types, which have {e.device.float_lanes} lanes of 32 bits here. {remedy}"
        if floating and FAST_MATH not in e.plan.build.options:
            choices = {"build_options": (*e.plan.spec.build_options, FAST_MATH)}
            change = Change(
                label="less exact maths", choices=choices, predicted_ms=e.after_saving(saving_ms)
            )
    return e.advice(
        "arithmetic",
        "Arithmetic",
        message=message,
        remedy=remedy,
        costs_ms={"kernel": e.inner_ms},
        saving_ms=saving_ms,
        bound_when="With the same work at the ceiling",
        change=change,
    )
