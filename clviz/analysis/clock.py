"""Puts the device's timestamps on the host's clock, and flags those that cannot be true."""

import itertools

import numpy as np

from clviz.model.base import Array
from clviz.model.events import STAMPS, Op, is_command
from clviz.model.finding import Finding
from clviz.model.units import count, duration

BLOCK = 256  # commands that share one offset, where the clocks drift apart
_TRANSFERS_IN_PLACE = (Op.MAP_WRITE, Op.UNMAP_WRITE, Op.MAP_READ, Op.UNMAP_READ)


def unstamped(events: Array) -> Array:
    """Commands that the driver did not time. NVIDIA's leaves zeros or old values on a map or unmap with no work."""
    in_place = np.isin(events["op"], _TRANSFERS_IN_PLACE)
    if not in_place.any() or not len(others := events[is_command(events) & ~in_place]):
        return np.zeros(len(events), bool)
    queued = events["queued"] - others["queued"][0] + others["call_start"][0]
    slack_ns = others["call_end"][0] - others["call_start"][0] + 1_000_000 + events["call_end"] // 1000
    astray = (queued < events["call_start"] - slack_ns) | (queued > events["call_end"] + slack_ns)
    early = np.minimum(events["start"], events["end"]) < events["queued"] - 1_000_000
    found: Array = in_place & (astray | early)
    return found


def align(events: Array) -> tuple[Array, int]:
    """The events on the host's clock, and how far off that may be, in ns.

    A command is QUEUED during the call that enqueues it, and a blocking one has ended when the call returns.
    Each of these bounds the offset between the clocks. Drivers' own `device_and_host_timer` fails too often to use.
    """
    missing = unstamped(events)
    rows = is_command(events) & ~missing
    commands, aligned = events[rows], events.copy()
    for stamp in STAMPS:
        aligned[stamp][missing] = events["call_end"][missing]
    if not len(commands):
        return aligned, 0
    origin = commands["queued"][0]
    queued = commands["queued"] - origin
    least, most = commands["call_start"] - queued, commands["call_end"] - queued
    ended = np.where(commands["blocking"], commands["call_end"] - (commands["end"] - origin), most)
    if least.max() <= np.minimum(most, ended).min():
        most = np.minimum(most, ended)
    starts = np.arange(0, len(commands), len(commands) if least.max() <= most.min() else BLOCK)
    low, high = np.maximum.reduceat(least, starts), np.minimum.reduceat(most, starts)
    knots = np.maximum.accumulate(queued[(starts + np.append(starts[1:], len(commands)) - 1) // 2])
    for stamp in STAMPS:
        since = commands[stamp] - origin
        aligned[stamp][rows] = since + np.interp(since, knots, (low + high) / 2).astype(np.int64)
    return aligned, int(np.abs(high - low).max() // 2)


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
        problems.append(f"the driver did not time {count(int(missing.sum()), 'map or unmap call')}, counted as 0 ns")
    if disordered.any():
        problems.append(f"{count(int(disordered.sum()), 'command')} came back with timestamps out of order")
    span_ns = int(commands["end"].max() - commands["start"].min())
    if max(span_ns, took.max()) > wall_ns * 1.01 + slack_ns + 50_000:
        longest = duration(max(span_ns, took.max()) / 1e6)
        problems.append(f"the device reports {longest} of work within a wall time of {duration(wall_ns / 1e6)}")
    if brief := int((took[(commands["op"] == Op.KERNEL) & ~disordered] < resolution_ns).sum()):
        problems.append(f"{count(brief, 'kernel')} took less than the timer's resolution of {resolution_ns:,} ns")
    return [
        Finding(
            kind="timestamps",
            severity="note",
            message=f"The breakdown may be off: {problem}.",
            fix="Trust the wall time, which is the host's own, and give each command more work.",
        )
        for problem in problems
    ]
