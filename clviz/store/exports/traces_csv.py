"""One run's recorded samples as CSV: a row for each step, or for each item where there is no time axis."""

from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import InputError, nearest
from clviz.model.run import Channel, Run
from clviz.model.units import count
from clviz.store.exports import Request
from clviz.store.exports.cells import write_rows

BLOCK_CELLS = 1 << 16
SHEET_ROWS = 1 << 20
SHEET_COLUMNS = 1 << 14
_DIGITS = {2: "%.5g", 4: "%.9g", 8: "%r"}  # enough to read back the same bits


def write_traces(file: BinaryIO, request: Request) -> str:
    run = request.chosen
    wanted = _wanted(run, request.output)
    first = wanted[0]
    channels = [channel for channel in wanted if _rows_mean(channel) == _rows_mean(first)]
    blocks: list[tuple[Array, str]]
    if first.plan.timed:
        steps = np.arange(len(first.values))
        headings = ["step"]
        blocks = [(steps[:, None], "%d")]
        if run.plan.dt:  # sample s is the state after step s
            headings += [_with_unit("time", run.plan.time_unit)]
            blocks += [((steps[:, None] + 1) * run.plan.dt, "%.12g")]
        for channel in channels:
            unit = channel.plan.declared.unit
            headings += [
                _with_unit(f"{channel.name}[{item}]", unit) for item in channel.plan.items.tolist()
            ]
            blocks += [(channel.values, _format(channel.values))]
    else:
        headings = [
            "item",
            *(_with_unit(channel.name, channel.plan.declared.unit) for channel in channels),
        ]
        blocks = [
            (first.plan.items[:, None], "%d"),
            *((c.values.T, _format(c.values)) for c in channels),
        ]
    write_rows(file, [headings])
    rows = len(blocks[0][0])
    _write_numbers(file, blocks, rows, max(1, BLOCK_CELLS // len(headings)))
    text = (
        f"{', '.join(dict.fromkeys(c.output for c in channels))} of {run.title} ({run.verdict}), "
    )
    text += f"in {count(rows, 'row')} of {count(len(headings), 'column')}"
    if left_out := dict.fromkeys(channel.output for channel in wanted if channel not in channels):
        text += f". Left out for having other rows: {', '.join(left_out)}; choose one with --output"
    if rows >= SHEET_ROWS or len(headings) > SHEET_COLUMNS:
        text += ". That is more than a spreadsheet holds: .npz suits it better"
    return text


def _wanted(run: Run, output: str | None) -> list[Channel]:
    channels = [channel for channel in run.channels.values() if len(channel.values)]
    if not channels:
        raise InputError(
            f"{run.title} recorded no output. Export its timings instead (--table timings)."
        )
    if output is None:
        return channels
    if found := [channel for channel in channels if output in (channel.name, channel.output)]:
        return found
    raise InputError(
        f"{run.title} has no output called '{output}'. {nearest(output, run.channels)}"
    )


def _rows_mean(channel: Channel) -> object:
    return (
        len(channel.values) if channel.plan.timed else (channel.plan.count, channel.plan.recorded)
    )


def _with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def _format(values: Array) -> str:
    return _DIGITS[values.dtype.itemsize] if values.dtype.kind == "f" else "%d"


def _write_numbers(
    file: BinaryIO, blocks: Sequence[tuple[Array, str]], rows: int, at_once: int
) -> None:
    line = ",".join(",".join([style] * values.shape[1]) for values, style in blocks) + "\r\n"
    for start in range(0, rows, at_once):
        # As Python's own numbers, since no one dtype holds both a ulong and a float.
        cells = np.hstack([values[start : start + at_once].astype(object) for values, _ in blocks])
        file.write((line * len(cells) % tuple(cells.ravel().tolist())).encode("ascii"))
