"""Reports progress from a side thread, so that a slow reader never holds up the timed loop."""

import bisect
import os
import threading
from time import perf_counter_ns as now
from typing import Any

import numpy as np
import pyopencl as cl

from clviz.engine.child.link import Link
from clviz.engine.child.loop import HostLoop
from clviz.engine.child.playing.passes import Pass
from clviz.model.base import Array
from clviz.model.events import PHASE_OPS, is_command, phase_of

FIRST_REPORT_S = 0.02
LIVE_PERIOD_S = 0.05
# With few cores, drawing competes with the loop that is being timed, so it gets fewer frames.
FEW_CORES = 4
FEW_CORES_PERIOD_S = 0.25
QUIET_PERIOD_S = 0.25
SAMPLE = 24  # events read at each report; reading all of them would slow the run


class Reporter(threading.Thread):
    """Sends how far a host loop has got and, if it is `live`, the rows that it has recorded."""

    def __init__(self, loop: HostLoop, playing: Pass, link: Link, live: bool) -> None:
        super().__init__(daemon=True)
        self._loop = loop
        self._pass = playing
        self._queued = np.flatnonzero(is_command(playing.script.commands))  # rows with an event
        self._link = link
        self._live = live
        self._over = threading.Event()
        self._rounds_sent = 0
        self._commands_done = 0
        self._start_ns = 0
        self._busy_ns = dict.fromkeys(PHASE_OPS, 0.0)

    def run(self) -> None:
        self._start_ns = now()
        wait_s = period_s = QUIET_PERIOD_S
        if self._live:
            wait_s = FIRST_REPORT_S
            period_s = FEW_CORES_PERIOD_S if (os.cpu_count() or 1) <= FEW_CORES else LIVE_PERIOD_S
        while not self._over.wait(wait_s):
            wait_s = period_s
            if self._pass.position:
                try:
                    self._report()
                except cl.Error:  # the main thread meets the same failure, and reports it
                    return

    def end(self) -> None:
        self._over.set()
        self.join()

    @property
    def rounds_seen(self) -> int:
        return self._loop.rounds_seen(self._pass.script, self._pass.position)

    def new_rows(self) -> dict[str, Array]:
        """By output, those recorded since the last call."""
        plan = self._loop.plan
        sent = self._rounds_sent
        seen = self._rounds_sent = self.rounds_seen
        found = {}
        for name, record in self._loop.records.items():
            rows = record.rows[plan.rows_after(name, sent) : plan.rows_after(name, seen)]
            if len(rows):
                found[name] = rows
        return found

    def _report(self) -> None:
        queued = self._queued[: np.searchsorted(self._queued, self._pass.position)]
        before = self._commands_done
        # The queue is in order, so the completed commands come first.
        done = bisect.bisect_left(queued, True, lo=before, key=self._is_pending)
        self._commands_done = done
        fresh = done - before
        # Inputs are written once, at the start, so the first commands stand for themselves alone.
        first = min(fresh, SAMPLE) if before == 0 else 0
        self._add(queued[before : before + first], 1.0)
        sample = queued[max(before + first, done - SAMPLE) : done]
        if len(sample):
            self._add(sample, (fresh - first) / len(sample))
        rounds = self._pass.script.commands["round"]
        head: dict[str, Any] = {
            "type": "progress",
            "rounds_done": int(rounds[queued[done - 1]]) if done else 0,
            "busy_ns": self._busy_ns,
        }
        arrays = {}
        if self._live or self._link.stopping:
            arrays = {f"output:{name}": rows for name, rows in self.new_rows().items()}
            head["rounds_seen"] = self._rounds_sent
        self._link.send(head | {"wall_ns": now() - self._start_ns}, arrays)

    def _is_pending(self, row: int) -> bool:
        status: int = self._pass.event(row).command_execution_status
        return status > cl.command_execution_status.COMPLETE

    def _add(self, rows: Array, weight: float) -> None:
        for row in rows:
            if phase := phase_of(self._pass.script.commands["op"][row]):
                event = self._pass.event(row)
                start = event.profile.start
                end = event.profile.end
                if 0 < start < end:
                    self._busy_ns[phase] += weight * (end - start)
