"""Launch overhead: the fixed price of starting a kernel, paid for little work."""

import numpy as np

from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.advice import Advice
from clviz.model.events import Op, is_command
from clviz.model.units import duration


def advise(e: Evidence) -> Advice | None:
    if not e.launches:
        return None
    cost_ms = _gaps_ms(e) + e.empty_kernels_ms
    each = f"{duration(cost_ms / e.launches)} to start, for {duration(e.computing_ms / e.launches)} of computing"
    if e.launches == 1:
        message, remedy = f"The one launch takes {each}.", "Give the launch more to do."
    else:
        message = f"Each of {e.launches:,} launches takes {each}."
        remedy = "Do more in each launch: loop over the steps inside the kernel, or run more items."
    return e.advice(
        "launch-overhead",
        "Launch overhead",
        message=message,
        remedy=remedy,
        cost_ms=cost_ms,
        bound_when="If launches cost nothing",
        change=e.more_items(e.wall_ms / max(e.computing_ms, 1e-6)),
    )


def _gaps_ms(e: Evidence) -> float:
    """How long the device stood idle with a launch on its way. No host time is subtracted from a device time."""
    events = e.run.events
    rows = np.flatnonzero(is_command(events))
    commands = events[rows]
    free_from = np.maximum.accumulate(np.append(0, commands["end"][:-1]))
    gaps = np.maximum(commands["start"] - free_from, 0)
    # From the end of the host's previous call, so that its work to prepare this one counts too.
    preparing = commands["call_end"] - np.append(0, events["call_end"])[rows]
    under_way = np.maximum(commands["start"] - commands["queued"], 0) + np.maximum(preparing, 0)
    gaps_ms = float(np.minimum(gaps, under_way)[commands["op"] == Op.KERNEL].sum()) / 1e6
    shown_idle_ms = e.run.timings[min(e.run.shown_repeat, len(e.run.timings) - 1)].phases_ms["idle"]
    return e.idle_ms * min(1.0, gaps_ms / shown_idle_ms) if shown_idle_ms > 0 else 0.0
