"""Runs as CSV that a spreadsheet reads as it was meant: their timings, events and traces."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import InputError, nearest
from clviz.model.events import CAPTURED_HOST_PHASES, HOST_PHASES, PHASES, STAMPS, is_command
from clviz.model.remedy import Remedy
from clviz.model.run import BaseRun, Channel, Run
from clviz.model.spec import work_group_text
from clviz.model.units import count
from clviz.store.exports import Request

NO_EVENTS = (
    "ended before its timestamps could be read, so it has no events. Export a run that finished."
)
BLOCK_CELLS = 1 << 16
SHEET_ROWS = 1 << 20
SHEET_COLUMNS = 1 << 14
_DIGITS = {2: "%.5g", 4: "%.9g", 8: "%r"}  # enough to read back the same bits


def as_text(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe stands first."""
    if not isinstance(cell, str) or re.fullmatch(r"-[0-9.]+(e[+-]?[0-9]+)?", cell):
        return cell
    if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")):
        return f"'{cell}"
    return cell


def write_rows(file: BinaryIO, rows: Iterable[Sequence[object]]) -> None:
    """Writes the start of a file."""
    text = io.StringIO()
    csv.writer(text).writerows([as_text(cell) for cell in row] for row in rows)
    data = text.getvalue().encode(errors="replace")
    # Excel needs the mark to read UTF-8, and other readers are better off without it.
    file.write(data if data.isascii() else codecs.BOM_UTF8 + data)


def _settings(run: BaseRun) -> dict[str, object]:
    """A capture has none of these."""
    if not isinstance(run, Run):
        return dict.fromkeys(
            ("items", "steps", "work_group", "locking", "finish", "host_memory"), ""
        )
    plan = run.plan
    return {
        "items": plan.items,
        "steps": run.steps_done,
        "work_group": work_group_text(plan.main_launch.local_size),
        "locking": plan.locking,
        "finish": plan.finish,
        "host_memory": plan.host_memory,
    }


def timing_rows(run: BaseRun) -> Iterator[dict[str, object]]:
    """Every time stands beside its run's verdict."""
    for repeat, timing in enumerate(run.timings, 1):
        phases_ms = timing.known_phases_ms
        yield {
            "run": run.title,
            "kernel": run.subject,
            "device": ", ".join(device.name for device in run.devices),
            "driver": ", ".join(device.driver_label for device in run.devices),
            **_settings(run),
            "verdict": run.verdict,
            "repeat": repeat,
            "wall_ms": timing.wall_ms,
            "apparent_ms": timing.apparent_ms,
            **{f"{phase}_ms": phases_ms.get(phase, "") for phase in PHASES},
            **{f"host_{phase}_ms": timing.host_ms.get(phase, "") for phase in HOST_PHASES},
            "estimated": int(timing.estimated),
            "created": run.created,
            "notes": run.notes,
            **{f"host_{phase}_ms": timing.host_ms.get(phase, "") for phase in CAPTURED_HOST_PHASES},
            "unprofiled_ms": timing.unprofiled_ms,
        }


def write_timings(file: BinaryIO, request: Request) -> str:
    rows = [row for run in request.runs for row in timing_rows(run)]
    write_rows(file, [list(rows[0]), *(list(row.values()) for row in rows)])
    return f"the timings of {count(len(request.runs), 'run')}, a row for each repeat"


def write_events(file: BinaryIO, request: Request) -> str:
    run = request.chosen
    events = run.events.rows
    if not len(events):
        raise InputError(f"{run.title} {NO_EVENTS}")
    columns = {
        "call": run.events.descriptions(),
        "round": events["round"],
        "blocking": events["blocking"].astype(int),
        "queue": events["queue"],
        "call_start_ns": events["call_start"],
        "call_end_ns": events["call_end"],
    }
    timed = is_command(events) & run.timing.device_timed
    for stamp in STAMPS:
        columns[f"{stamp}_ns"] = np.where(timed, events[stamp].astype(object), "")
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    write_rows(file, [list(columns), *rows])
    return f"{count(len(events), 'event')} of {run.title} ({run.verdict})"


class _Columns(NamedTuple):
    """Neighbouring columns of numbers that are all written the same way."""

    headings: list[str]
    values: Array  # [row, column]
    style: str


def write_traces(file: BinaryIO, request: Request) -> str:
    """A row for each step, or for each item where there is no time axis."""
    run = request.chosen
    wanted = _wanted(run, request.output)
    channels = [channel for channel in wanted if _rows_mean(channel) == _rows_mean(wanted[0])]
    blocks = _by_step(run, channels) if channels[0].plan.timed else _by_item(channels)
    headings = [heading for block in blocks for heading in block.headings]
    rows = len(blocks[0].values)
    write_rows(file, [headings])
    _write_numbers(file, blocks, rows, at_once=max(1, BLOCK_CELLS // len(headings)))
    text = f"{_outputs_text(channels)} of {run.title} ({run.verdict}), "
    text += f"in {count(rows, 'row')} of {count(len(headings), 'column')}"
    if left_out := [channel for channel in wanted if channel not in channels]:
        option = request.voice(Remedy(option="output"))
        text += f". Left out for having other rows: {_outputs_text(left_out)}"
        text += f"; choose one with {option}"
    if rows >= SHEET_ROWS or len(headings) > SHEET_COLUMNS:
        text += ". That is more than a spreadsheet holds: .npz suits it better"
    return text


def _wanted(run: BaseRun, output: str | None) -> list[Channel]:
    channels = [channel for channel in run.channels.values() if len(channel.values)]
    if not channels:
        lack = "was saved without its traces" if run.traces_left_out else "recorded no output"
        raise InputError(
            f"{run.title} {lack}. Export its timings instead (",
            Remedy(option="table", value="timings"),
            ").",
        )
    if output is None:
        return channels
    if found := [channel for channel in channels if output in (channel.name, channel.output)]:
        return found
    raise InputError(
        f"{run.title} has no output called '{output}'. {nearest(output, run.channels)}"
    )


def _rows_mean(channel: Channel) -> object:
    """Equal for channels that can share a table."""
    if channel.plan.timed:
        return len(channel.values), channel.plan.step_of(0), channel.plan.every
    return channel.plan.count, channel.plan.recorded


def _by_step(run: BaseRun, channels: list[Channel]) -> list[_Columns]:
    steps = channels[0].plan.steps_of(len(channels[0].values))[:, None]
    blocks = [_Columns(["step"], steps, "%d")]
    if run.dt:
        times = (steps + 1) * run.dt  # sample s is the state after step s
        blocks.append(_Columns([_with_unit("time", run.time_unit)], times, "%.12g"))
    for channel in channels:
        unit = channel.plan.declared.unit
        items = channel.plan.items.tolist()
        headings = [_with_unit(f"{channel.name}[{item}]", unit) for item in items]
        blocks.append(_Columns(headings, channel.values, _format(channel.values)))
    return blocks


def _by_item(channels: list[Channel]) -> list[_Columns]:
    blocks = [_Columns(["item"], channels[0].plan.items[:, None], "%d")]
    for channel in channels:
        heading = _with_unit(channel.name, channel.plan.declared.unit)
        blocks.append(_Columns([heading], channel.values.T, _format(channel.values)))
    return blocks


def _outputs_text(channels: list[Channel]) -> str:
    return ", ".join(dict.fromkeys(channel.output for channel in channels))


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _format(values: Array) -> str:
    return _DIGITS[values.dtype.itemsize] if values.dtype.kind == "f" else "%d"


def _write_numbers(file: BinaryIO, blocks: list[_Columns], rows: int, at_once: int) -> None:
    line = ",".join(block.style for block in blocks for _ in block.headings) + "\r\n"
    for start in range(0, rows, at_once):
        part = slice(start, start + at_once)
        # As Python's own numbers, since no one dtype holds both a ulong and a float.
        cells = np.hstack([block.values[part].astype(object) for block in blocks])
        lines = line * len(cells)
        file.write((lines % tuple(cells.ravel().tolist())).encode("ascii"))
