"""The kernel's own time, where there is too little to tell memory from arithmetic."""

from clviz.analysis.diagnosis.advice import Advice
from clviz.analysis.diagnosis.ceilings import floors_of
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.units import rate


def advise(e: Evidence) -> Advice | None:
    if e.kernel_ms <= 0 or floors_of(e):
        return None
    counted = ((e.work_bytes, "B"), (e.work_flops, "FLOP"))
    rates = " and ".join(rate(work / e.kernel_ms * 1e3, unit) for work, unit in counted if work)
    needs = ["measure the device's limits"] * (e.limits is None)
    needs += ["give bytes and flops under [work] in the manifest"] * (not rates)
    return e.advice(
        "kernel",
        "The kernel itself",
        message=f"It runs at {rates}." if rates else "",
        remedy=f"To learn whether memory or arithmetic holds it back, {', and '.join(needs)}.",
        costs_ms={"kernel": e.inner_ms},
        bound_when="If this part took no time",
    )
