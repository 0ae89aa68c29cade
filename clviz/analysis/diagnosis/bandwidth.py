"""Memory bandwidth: the kernel waits for its data."""

from clviz.analysis.diagnosis.advice import Advice
from clviz.analysis.diagnosis.ceilings import NEAR, floors_of
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.units import percent, rate, size, three_figures

FAR = 0.1  # of the ceiling


def advise(e: Evidence) -> Advice | None:
    floors = floors_of(e)
    if floors is None or floors.by_arithmetic:
        return None
    share = floors.memory_ms / e.kernel_ms
    source = "caches give for data of this size" if floors.roof.cached else "memory gives"
    message = (
        f"The kernel moves {size(e.work_bytes)} at {rate(e.work_bytes / e.kernel_ms * 1e3, 'B')}, "
        f"{percent(share, 1)} of the {rate(floors.roof.bytes_per_s, 'B')} that the device's {source}."
    )
    if e.work_flops:
        message += f" It does {three_figures(e.work_flops / e.work_bytes)} FLOPs for each byte."
    title = "Memory bandwidth" if share >= NEAR else "Memory access"
    if share >= NEAR:
        remedy = "That is near the ceiling, so move fewer bytes: use smaller types, or merge kernels that share data."
    else:
        remedy = (
            "Have neighbouring work-items use neighbouring addresses, and reuse data while it is in a cache or in "
            "local memory."
        )
    if share < FAR and e.work_flops:
        title = "Memory access or costly functions"
        message += " So far below both ceilings, the counts cannot tell scattered access from functions such as exp."
    return e.advice(
        "memory-bandwidth",
        title,
        message=message,
        remedy=remedy,
        costs_ms={"kernel": e.inner_ms},
        saving_ms=e.computing_ms - floors.ms,
        bound_when="With the same bytes at the ceiling",
    )
