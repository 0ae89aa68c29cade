"""Reads every event's timestamps, after the clock has stopped."""

from collections.abc import Sequence

import numpy as np
import pyopencl as cl

from clviz.engine.child.transfers import Entry
from clviz.model.base import Array
from clviz.model.calls import CALL
from clviz.model.events import STAMPS, is_command


def event_table(entries: Sequence[Entry], start_ns: int) -> Array:
    table = np.zeros(len(entries), CALL)
    for column, name in enumerate(("op", "target", "blocking", "round", "call_start", "call_end")):
        table[name] = [entry[column] for entry in entries]
    table["call_start"] -= start_ns
    table["call_end"] -= start_ns
    table["needs"] = [entry[6] if isinstance(entry[6], int) else -1 for entry in entries]
    commands = is_command(table)
    queries = [entries[row][6].get_profiling_info for row in np.flatnonzero(commands).tolist()]
    for stamp in STAMPS:
        key = getattr(cl.profiling_info, stamp.upper())
        table[stamp][commands] = np.array([query(key) for query in queries], np.uint64).view(
            np.int64
        )
    return table
