"""The timeline in Chrome's trace event format, for Perfetto.

Perfetto drops a slice that overlaps another on its track without nesting in it, so no two here overlap at all.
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
from clviz.model.run import Run
from clviz.model.units import count
from clviz.store.exports import Request
from clviz.store.exports.tables_csv import NO_EVENTS, event_names

# A host that never waits can have tens of thousands of commands queued at once, and a track for each would
# bury the rest. Past this many, the waits become async slices, which the viewer stacks in one folding track.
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
        levels[index] = level = heapq.heappop(free) if free else len(busy)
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
    return text + (f". Left out for having no events: {count(left_out, 'run')}" if left_out else "")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # Perfetto shows a \u escape as it stands


def _meta(kind: str, pid: int, tid: int, **args: Any) -> str:
    return _json({"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": args})


def _blocks(run: Run, pid: int) -> Iterator[list[str]]:
    lanes = sorted(
        build_lanes(run.events), key=lambda lane: lane.role == "queue"
    )  # its many tracks go last
    origin_ns = extent_ns(lanes)[
        0
    ]  # Perfetto drops negative times, which aligning the clocks can give
    names = np.array(list(map(functools.cache(_json), event_names(run))), object)
    yield [
        _meta("process_name", pid, pid, name=f"{run.title} [{run.verdict}]"),
        _meta("process_labels", pid, pid, labels=f"{run.plan.device.name}; {run.settings}"),
    ]
    tid = pid + 1
    for lane in lanes:
        levels = levels_of(lane.starts, lane.ends)
        tracks = int(levels.max(initial=-1)) + 1
        if tracks <= MOST_TRACKS:
            for level in range(tracks):
                name = f"{lane.name}, lane {level + 1}" if tracks > 1 else lane.name
                yield [
                    _meta("thread_name", pid, tid + level, name=name),
                    _meta("thread_sort_index", pid, tid + level, sort_index=tid + level - pid),
                ]
        for start in range(0, len(levels), BLOCK):
            part = slice(start, start + BLOCK)
            tids = tid + levels[part] if tracks <= MOST_TRACKS else None
            yield list(_slices(run, lane, part, names, origin_ns, pid, tids))
        tid += min(tracks, MOST_TRACKS)


def _us(ns: int) -> str:
    """In decimal, not through a float, so that slices that touch do not come to overlap by rounding."""
    return f"{ns // 1000}.{ns % 1000:03d}"


def _slices(
    run: Run, lane: Lane, part: slice, names: Array, origin_ns: int, pid: int, tids: Array | None
) -> Iterator[str]:
    rows = lane.rows[part]
    columns = (
        rows,
        names[rows],
        lane.kinds[part],
        lane.starts[part] - origin_ns,
        lane.ends[part] - origin_ns,
    )
    more = (run.events["round"][rows], rows if tids is None else tids)
    for row, name, kind, start, end, number, tid in zip(
        *(c.tolist() for c in (*columns, *more)), strict=True
    ):
        args = f'"event":{row},"round":{number}'
        if tids is not None:
            yield (
                f'{{"ph":"X","name":{name},"cat":"{KINDS[kind]}","pid":{pid},"tid":{tid},'
                f'"ts":{_us(start)},"dur":{_us(end - start)},"args":{{{args}}}}}'
            )
        else:  # the viewer groups async slices by name, so what each one is goes in its arguments
            head = f'"name":"{lane.name}","cat":"{lane.role}","id2":{{"local":"{row:#x}"}},"pid":{pid},"tid":{pid}'
            yield f'{{"ph":"b",{head},"ts":{_us(start)},"args":{{"call":{name},{args}}}}}'
            yield f'{{"ph":"e",{head},"ts":{_us(end)}}}'
