"""Reports progress from a side thread, so that a slow reader never holds up the timed loop."""

import bisect
import os
import threading
from time import perf_counter_ns as now
from typing import Any

import pyopencl as cl

from clviz.engine.child.link import Link
from clviz.engine.child.loop import HostLoop
from clviz.engine.child.transfers import Entry
from clviz.model.base import Array
from clviz.model.events import PHASE_OPS, Op, phase_of

FIRST_REPORT_S = 0.02
STREAM_PERIOD_S = 0.05
# With few cores, drawing competes with the loop that is being timed, so it gets fewer frames.
FEW_CORES = 4
FEW_CORES_PERIOD_S = 0.25
QUIET_PERIOD_S = 0.25
SAMPLE = 24  # events read at each report; reading all of them would slow the run


def _is_command(entry: Entry) -> bool:
    return entry[0] <= Op.UNMAP_READ


class Reporter(threading.Thread):
    def __init__(self, loop: HostLoop, link: Link, stream: bool) -> None:
        super().__init__(daemon=True)
        self._loop = loop
        self._link = link
        self._stream = stream
        self._over = threading.Event()
        self._rounds_sent = 0
        self._entries_done = 0
        self._busy_ns = dict.fromkeys(PHASE_OPS, 0.0)

    def run(self) -> None:
        period_s = QUIET_PERIOD_S
        if self._stream:
            period_s = FEW_CORES_PERIOD_S if (os.cpu_count() or 1) <= FEW_CORES else STREAM_PERIOD_S
        wait_s = FIRST_REPORT_S if self._stream else period_s
        while not self._over.wait(wait_s):
            wait_s = period_s
            if self._loop.start_ns:
                try:
                    self._report()
                except cl.Error:  # the main thread meets the same failure, and reports it
                    return

    def end(self) -> None:
        self._over.set()
        self.join()

    def new_rows(self) -> tuple[dict[str, Any], dict[str, Array]]:
        plan = self._loop.plan
        sent = self._rounds_sent
        seen = self._loop.rounds_seen
        self._rounds_sent = seen
        rows = {
            f"output:{name}": output.record[
                plan.rows_after(name, sent) : plan.rows_after(name, seen)
            ]
            for name, output in self._loop.outputs.items()
        }
        return {"rounds_seen": seen}, {name: block for name, block in rows.items() if len(block)}

    def _report(self) -> None:
        entries = self._loop.entries
        before = self._entries_done
        # The queue is in order, so the completed commands are a prefix of the log.
        done = self._entries_done = bisect.bisect_left(
            range(len(entries)), True, lo=before, key=self._is_pending
        )
        fresh = done - before
        # Inputs are written once, at the start, so the first entries stand for themselves alone.
        first = min(fresh, SAMPLE) if before == 0 else 0
        self._add(entries[before : before + first], 1.0)
        if sample := entries[max(before + first, done - SAMPLE) : done]:
            self._add(sample, (fresh - first) / len(sample))
        head, arrays = self.new_rows() if self._stream or self._link.stopping else ({}, {})
        head |= {
            "type": "progress",
            "rounds_done": entries[done - 1][3] if done else 0,
            "busy_ns": self._busy_ns,
        }
        self._link.send(head | {"wall_ns": now() - self._loop.start_ns}, arrays)

    def _is_pending(self, index: int) -> bool:
        entries = self._loop.entries
        while index >= 0 and not _is_command(entries[index]):
            index -= 1
        return index >= 0 and bool(
            entries[index][6].command_execution_status > cl.command_execution_status.COMPLETE
        )

    def _add(self, sample: list[Entry], weight: float) -> None:
        for entry in sample:
            if phase := phase_of(entry[0]):
                start = entry[6].profile.start
                end = entry[6].profile.end
                self._busy_ns[phase] += weight * (end - start if 0 < start < end else 0)
