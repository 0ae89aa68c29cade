"""The driver's timestamps cannot be true, or are too coarse to trust."""

import itertools

import numpy as np

from clviz.analysis.findings.repeat import Repeat
from clviz.analysis.time.clock import unstamped
from clviz.model.base import Array
from clviz.model.events import STAMPS, Op, is_command
from clviz.model.finding import Finding
from clviz.model.units import count, duration


def find(repeat: Repeat) -> list[Finding]:
    return impossible_timestamps(
        repeat.driver_events, repeat.wall_ns, repeat.run.plan.device.timer_resolution_ns
    )


def impossible_timestamps(events: Array, wall_ns: int, resolution_ns: int) -> list[Finding]:
    """From the events as the driver gave them, before alignment."""
    missing = unstamped(events)
    commands = events[is_command(events) & ~missing & (events["call_start"] <= wall_ns)]
    if not len(commands):
        return []
    slack_ns = 2 * resolution_ns + 1000
    disordered = np.zeros(len(commands), bool)
    for earlier, later in itertools.pairwise(STAMPS):
        disordered |= commands[later] + slack_ns < commands[earlier]
    took = commands["end"] - commands["start"]
    problems = []
    if missing.any():
        problems.append(
            f"the driver did not time {count(int(missing.sum()), 'map or unmap call')}, counted as 0 ns"
        )
    if disordered.any():
        problems.append(
            f"{count(int(disordered.sum()), 'command')} came back with timestamps out of order"
        )
    span_ns = int(commands["end"].max() - commands["start"].min())
    if max(span_ns, took.max()) > wall_ns * 1.01 + slack_ns + 50_000:
        longest = duration(max(span_ns, took.max()) / 1e6)
        problems.append(
            f"the device reports {longest} of work within a wall time of {duration(wall_ns / 1e6)}"
        )
    if brief := int((took[(commands["op"] == Op.KERNEL) & ~disordered] < resolution_ns).sum()):
        problems.append(
            f"{count(brief, 'kernel')} took less than the timer's resolution of {resolution_ns:,} ns"
        )
    return [
        Finding(
            kind="timestamps",
            severity="note",
            message=f"The breakdown may be off: {problem}.",
            fix="Trust the wall time, which is the host's own, and give each command more work.",
        )
        for problem in problems
    ]
