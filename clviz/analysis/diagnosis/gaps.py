"""Gives the device's idle time to the commands that it was waiting for."""

import numpy as np

from clviz.model.base import Array
from clviz.model.events import is_command


def idle_around_ns(events: Array) -> Array:
    """For each row, how long the device stood idle with that command on its way, or on its way back."""
    rows = np.flatnonzero(is_command(events))
    start, end, call_end = events["start"][rows], events["end"][rows], events["call_end"][rows]
    gaps = np.maximum(start - np.maximum.accumulate(np.append(0, end[:-1])), 0)
    # From the end of the host's previous call, so that its work to prepare this one counts too.
    previous_call = np.append(0, events["call_end"])[rows]
    blocking = events["blocking"][rows]
    # Where it can be helped, no host time is subtracted from a device time: the clocks agree only roughly.
    preparing = np.where(blocking, events["queued"][rows], call_end) - previous_call
    under_way = np.maximum(start - events["queued"][rows], 0) + np.maximum(preparing, 0)
    idle = np.zeros(len(events), np.int64)
    idle[rows] = np.minimum(gaps, under_way) + blocking * np.maximum(call_end - end, 0)
    return idle
