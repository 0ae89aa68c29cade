"""The timeline in Chrome's trace event format, for Perfetto.

Perfetto drops a slice that overlaps another on its track without nesting in it, so no two here
overlap at all.
"""

import functools
import heapq
import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from clviz.analysis.time.lanes import KINDS, Lane, build_lanes, extent_ns
from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.events import EventLog
from clviz.model.run import BaseRun
from clviz.model.units import count
from clviz.store.exports import Request
from clviz.store.exports.spreadsheet import NO_EVENTS

# A host that never waits can have tens of thousands of commands queued at once, and a track for
# each would bury the rest. Past this many, the waits become async slices, which the viewer stacks
# in one folding track.
MOST_TRACKS = 32
IDS_PER_RUN = 10_000  # room for the tracks of 256 queues
BLOCK = 1 << 14


def levels_of(starts: Array, ends: Array) -> Array:
    """For slices in order of their start: the lowest track on which each overlaps nothing."""
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    levels = np.empty(len(starts), np.int64)
    for index, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        level = heapq.heappop(free) if free else len(busy)
        levels[index] = level
        heapq.heappush(busy, (end, level))
    return levels


def write_trace(file: BinaryIO, request: Request) -> str:
    runs = [run for run in request.runs if len(run.events)]
    if not runs:
        raise InputError(f"{request.chosen.title} {NO_EVENTS}")
    file.write(b'{"displayTimeUnit":"ns","traceEvents":[\n')
    separator = ""
    for number, run in enumerate(runs, 1):
        for lines in _blocks(run, number * IDS_PER_RUN):
            file.write((separator + ",\n".join(lines)).encode(errors="replace"))
            separator = ",\n"
    file.write(b"\n]}\n")
    left_out = len(request.runs) - len(runs)
    text = f"{count(sum(len(run.events) for run in runs), 'event')} of {count(len(runs), 'run')}"
    if left_out:
        text += f". Left out for having no events: {count(left_out, 'run')}"
    return text


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # Perfetto shows a \u escape as it stands


def _meta(kind: str, pid: int, tid: int, **args: Any) -> str:
    return _json({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": args})


def _blocks(run: BaseRun, pid: int) -> Iterator[list[str]]:
    devices = ", ".join(device.name for device in run.devices)
    yield [
        _meta("process_name", pid, pid, name=f"{run.title} [{run.verdict}]"),
        _meta("process_labels", pid, pid, labels=f"{devices}; {run.settings}"),
    ]
    yield from LogTrace(run.events, pid).blocks()


def _us(ns: int) -> str:
    """In decimal, so that slices that touch do not come to overlap by a float's rounding."""
    return f"{ns // 1000}.{ns % 1000:03d}"


class LogTrace:
    """One event log as the tracks of one process."""

    def __init__(self, log: EventLog, pid: int) -> None:
        self._log = log
        self._pid = pid
        # The queue's many tracks go last.
        self._lanes = sorted(build_lanes(log), key=lambda lane: lane.role == "queue")
        # Perfetto drops negative times, which aligning the clocks can give.
        self._origin_ns = extent_ns(self._lanes)[0]
        self._names = np.array(list(map(functools.cache(_json), log.descriptions())), object)

    def blocks(self) -> Iterator[list[str]]:
        """Lines of JSON, a few thousand at a time."""
        first_tid = self._pid + 1
        for lane in self._lanes:
            levels = levels_of(lane.starts, lane.ends)
            tracks = int(levels.max(initial=-1)) + 1
            parts = [slice(start, start + BLOCK) for start in range(0, len(levels), BLOCK)]
            if tracks <= MOST_TRACKS:
                yield from self._track_names(lane, first_tid, tracks)
                yield from (self._slices(lane, part, first_tid + levels[part]) for part in parts)
            else:
                yield from (self._async_slices(lane, part) for part in parts)
            first_tid += min(tracks, MOST_TRACKS)

    def _track_names(self, lane: Lane, first_tid: int, tracks: int) -> Iterator[list[str]]:
        for level in range(tracks):
            tid = first_tid + level
            name = f"{lane.name}, lane {level + 1}" if tracks > 1 else lane.name
            yield [
                _meta("thread_name", self._pid, tid, name=name),
                _meta("thread_sort_index", self._pid, tid, sort_index=tid - self._pid),
            ]

    def _spans(self, lane: Lane, part: slice) -> Iterator[tuple[int, str, int, int, int]]:
        """The row, name, round, start and end of each slice."""
        rows = lane.rows[part]
        return zip(
            rows.tolist(),
            self._names[rows].tolist(),
            self._log.rows["round"][rows].tolist(),
            (lane.starts[part] - self._origin_ns).tolist(),
            (lane.ends[part] - self._origin_ns).tolist(),
            strict=True,
        )

    def _slices(self, lane: Lane, part: slice, tids: Array) -> list[str]:
        kinds = lane.kinds[part].tolist()
        slices = zip(self._spans(lane, part), kinds, tids.tolist(), strict=True)
        return [
            f'{{"ph":"X","name":{name},"cat":"{KINDS[kind]}","pid":{self._pid},"tid":{tid},'
            f'"ts":{_us(start)},"dur":{_us(end - start)},'
            f'"args":{{"event":{row},"round":{number}}}}}'
            for (row, name, number, start, end), kind, tid in slices
        ]

    def _async_slices(self, lane: Lane, part: slice) -> list[str]:
        """The viewer groups these by name, so what each one is goes in its arguments."""
        track = f'"name":{_json(lane.name)},"cat":"{lane.role}","pid":{self._pid},"tid":{self._pid}'
        lines = []
        for row, name, number, start, end in self._spans(lane, part):
            head = f'{track},"id2":{{"local":"{row:#x}"}}'
            args = f'"call":{name},"event":{row},"round":{number}'
            lines.append(f'{{"ph":"b",{head},"ts":{_us(start)},"args":{{{args}}}}}')
            lines.append(f'{{"ph":"e",{head},"ts":{_us(end)}}}')
        return lines
