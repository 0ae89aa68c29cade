"""The driver's timestamps cannot be true, or are too coarse to trust."""

import itertools
from collections.abc import Iterator

import numpy as np

from clviz.analysis.time.clock import commands_by_clock, untimed
from clviz.model.base import Array
from clviz.model.device import STUCK_TIMER
from clviz.model.events import STAMPS, EventLog, Op
from clviz.model.finding import Finding
from clviz.model.units import count, duration


def impossible_timestamps(log: EventLog, wall_ns: int, resolution_ns: int) -> list[Finding]:
    """From the log as the driver gave it, before its clocks are aligned."""
    return [
        Finding(
            kind="timestamps",
            severity="note",
            message=f"The breakdown may be off: {problem}.",
            fix="Trust the wall time, which is the host's own, and give each command more work.",
        )
        for own in commands_by_clock(log)
        for problem in _problems(log.rows[own], wall_ns, resolution_ns)
    ]


def stuck_timer() -> Finding:
    return Finding(kind="timestamps", severity="note", message=STUCK_TIMER)


def _problems(commands: Array, wall_ns: int, resolution_ns: int) -> Iterator[str]:
    missing = untimed(commands)
    commands = commands[~missing & (commands["call_start"] <= wall_ns)]
    if not len(commands):
        return
    if missing.any():
        calls = count(int(missing.sum()), "map or unmap call")
        yield f"the driver did not time {calls}, counted as 0 ns"

    slack_ns = 2 * resolution_ns + 1000
    disordered = np.zeros(len(commands), bool)
    for earlier, later in itertools.pairwise(STAMPS):
        disordered |= commands[later] + slack_ns < commands[earlier]
    if disordered.any():
        yield f"{count(int(disordered.sum()), 'command')} came back with timestamps out of order"

    took_ns = commands["end"] - commands["start"]
    work_ns = max(commands["end"].max() - commands["start"].min(), took_ns.max())
    if work_ns > wall_ns * 1.01 + slack_ns + 50_000:
        work = duration(work_ns / 1e6)
        yield f"the device reports {work} of work within a wall time of {duration(wall_ns / 1e6)}"

    kernels_ns = took_ns[(commands["op"] == Op.KERNEL) & ~disordered]
    if brief := int((kernels_ns < resolution_ns).sum()):
        kernels = count(brief, "kernel")
        yield f"{kernels} took less than the timer's resolution of {resolution_ns:,} ns"
