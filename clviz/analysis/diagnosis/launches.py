"""Launch overhead: the fixed price of starting a kernel, paid for little work."""

from clviz.analysis.diagnosis.advice import Advice
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.units import duration


def advise(e: Evidence) -> Advice | None:
    if not e.launches:
        return None
    cost_ms = e.launch_gaps_ms + e.empty_kernels_ms
    computing = "next to no" if e.next_to_empty else f"{duration(e.computing_ms / e.launches)} of"
    each = f"{duration(cost_ms / e.launches)} to start, for {computing} computing"
    if e.launches == 1:
        message = f"The one launch takes {each}."
        remedy = "Give the launch more to do."
    else:
        message = f"Each of {e.launches:,} launches takes {each}."
        remedy = "Do more in each launch: loop over the steps inside the kernel, or run more items."
    return e.advice(
        "launch-overhead",
        "Launch overhead",
        message=message,
        remedy=remedy,
        costs_ms={"idle": e.launch_gaps_ms, "kernel": e.empty_kernels_ms},
        bound_when="If launches cost nothing",
        change=e.more_items(e.wall_ms / max(e.computing_ms, 1e-6)),
    )
