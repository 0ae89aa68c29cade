"""Which ceiling a kernel's time is held against. The memory and arithmetic rules share this choice."""

from dataclasses import dataclass

from clviz.analysis.diagnosis.evidence import Evidence
from clviz.analysis.time.roofline import Roof

NEAR = 0.6  # of a ceiling: about as close as ordinary code comes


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


def floors_of(e: Evidence) -> Floors | None:
    if not (e.roof and e.limits and (e.work_bytes or e.work_flops) and e.kernel_ms > 0):
        return None
    memory_ms = e.work_bytes / e.roof.bytes_per_s * 1e3
    arithmetic_ms = e.work_flops / e.roof.flops_per_s * 1e3
    # Left of the ridge, yet far from the memory ceiling: on a CPU, arithmetic in one lane may explain more.
    one_lane_ms = arithmetic_ms * (e.device.float_lanes if e.device.kind == "cpu" else 1)
    uncached_ms = e.work_bytes / e.limits.memory_bytes_per_s * 1e3
    by_arithmetic = arithmetic_ms >= memory_ms or (
        one_lane_ms > uncached_ms and memory_ms < NEAR * e.kernel_ms
    )
    return Floors(e.roof, memory_ms, arithmetic_ms, by_arithmetic)
