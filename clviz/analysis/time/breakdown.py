"""Splits the wall time into phases that sum to it."""

from collections.abc import Mapping

import numpy as np

from clviz.model.base import Array
from clviz.model.events import HOST_PHASES, PHASE_OPS, Op
from clviz.model.timing import Timing

# An instant in which commands overlap counts once, for the first of these that was running.
PRECEDENCE = ("kernel", "write", "read")


def covered_ns(starts: Array, ends: Array) -> int:
    """The length of the union of some intervals."""
    if not len(starts):
        return 0
    order = np.argsort(starts, kind="stable")
    starts = starts[order]
    reach = np.maximum.accumulate(ends[order])
    return int(np.maximum(reach - np.maximum(starts, np.append(starts[0], reach[:-1])), 0).sum())


def timing_of(events: Array, wall_ns: int, apparent_ns: int) -> Timing:
    """From events on the host's clock."""
    starts = events["start"].clip(0, wall_ns)
    ends = events["end"].clip(0, wall_ns)
    busy_ns = {}
    counted = np.zeros(len(events), bool)
    before = 0
    for phase in PRECEDENCE:
        counted |= np.isin(events["op"], PHASE_OPS[phase])
        busy_ns[phase] = covered_ns(starts[counted], ends[counted]) - before
        before += busy_ns[phase]
    in_call = events["call_end"].clip(0, wall_ns) - events["call_start"].clip(0, wall_ns)
    looks = events["op"] == Op.LOOK
    host_ns = {
        "enqueue": in_call[~events["blocking"] & ~looks].sum(),
        "blocked": in_call[events["blocking"]].sum(),
        "look": in_call[looks].sum(),
        "recording": wall_ns - in_call.sum(),
    }
    return Timing(
        wall_ms=wall_ns / 1e6,
        apparent_ms=apparent_ns / 1e6,
        phases_ms=_with_idle(busy_ns, wall_ns),
        host_ms={phase: float(host_ns[phase]) / 1e6 for phase in HOST_PHASES},
    )


def estimate(busy_ns: Mapping[str, float], wall_ns: int) -> Timing:
    """From the sample of events that is read while the run goes on."""
    scale = min(1.0, wall_ns / max(sum(busy_ns.values()), 1))
    phases_ms = _with_idle({phase: busy_ns.get(phase, 0) * scale for phase in PHASE_OPS}, wall_ns)
    return Timing(
        wall_ms=wall_ns / 1e6,
        apparent_ms=wall_ns / 1e6,
        phases_ms=phases_ms,
        host_ms={},
        estimated=True,
    )


def _with_idle(busy_ns: Mapping[str, float], wall_ns: int) -> dict[str, float]:
    idle_ns = max(0.0, wall_ns - sum(busy_ns.values()))
    return {phase: busy_ns[phase] / 1e6 for phase in PHASE_OPS} | {"idle": idle_ns / 1e6}
