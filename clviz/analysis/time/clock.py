"""Puts the device's timestamps on the host's clock."""

import numpy as np

from clviz.model.base import Array
from clviz.model.events import STAMPS, Op, is_command

BLOCK = 256  # commands that share one offset, where the clocks drift apart
_TRANSFERS_IN_PLACE = (Op.MAP_WRITE, Op.UNMAP_WRITE, Op.MAP_READ, Op.UNMAP_READ)


def unstamped(events: Array) -> Array:
    """Commands that the driver did not time. NVIDIA's leaves zeros or old values on a map or unmap with no work."""
    in_place = np.isin(events["op"], _TRANSFERS_IN_PLACE)
    if not in_place.any() or not len(others := events[is_command(events) & ~in_place]):
        return np.zeros(len(events), bool)
    queued = events["queued"] - others["queued"][0] + others["call_start"][0]
    slack_ns = (
        others["call_end"][0] - others["call_start"][0] + 1_000_000 + events["call_end"] // 1000
    )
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
    commands = events[rows]
    aligned = events.copy()
    for stamp in STAMPS:
        aligned[stamp][missing] = events["call_end"][missing]
    if not len(commands):
        return aligned, 0
    origin = commands["queued"][0]
    queued = commands["queued"] - origin
    least = commands["call_start"] - queued
    most = commands["call_end"] - queued
    ended = np.where(commands["blocking"], commands["call_end"] - (commands["end"] - origin), most)
    if least.max() <= np.minimum(most, ended).min():
        most = np.minimum(most, ended)
    starts = np.arange(0, len(commands), len(commands) if least.max() <= most.min() else BLOCK)
    low = np.maximum.reduceat(least, starts)
    high = np.minimum.reduceat(most, starts)
    knots = np.maximum.accumulate(queued[(starts + np.append(starts[1:], len(commands)) - 1) // 2])
    for stamp in STAMPS:
        since = commands[stamp] - origin
        aligned[stamp][rows] = since + np.interp(since, knots, (low + high) / 2).astype(np.int64)
    return aligned, int(np.abs(high - low).max() // 2)
