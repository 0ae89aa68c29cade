"""Sweeps as CSV: the tables that `clviz sweep` writes, one under another."""

from typing import BinaryIO

from clviz.model.errors import InputError
from clviz.model.units import count
from clviz.store.exports import Request
from clviz.store.exports.cells import write_rows
from clviz.store.sweep_export import sweep_rows


def write_points(file: BinaryIO, request: Request) -> str:
    sweeps = request.bundle.sweeps
    if not sweeps:
        raise InputError("There is no sweep to export. For runs, choose --table timings, traces or events.")
    rows: list[dict[str, object]] = []
    for sweep in sweeps:
        own, *points = sweep_rows(sweep)
        rows += [{"sweep": sweep.title} | dict(zip(own, point, strict=True)) for point in points]
    # Sweeps over different parameters have different columns.
    headings = list(dict.fromkeys(heading for row in rows for heading in row)) or ["sweep"]
    write_rows(file, [headings, *([row.get(heading, "") for heading in headings] for row in rows)])
    return f"{count(len(rows), 'point')} of {count(len(sweeps), 'sweep')}"
