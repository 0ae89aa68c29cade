"""Inspections as CSV: a row for each line of the source, and one for each of its accesses."""

from collections.abc import Iterator
from typing import BinaryIO

from clviz.model.errors import InputError
from clviz.model.inspection import PRECISIONS, Inspection
from clviz.model.run import Run
from clviz.model.units import count
from clviz.store.exports import Request
from clviz.store.exports.spreadsheet import write_rows

_OF_ACCESSES = (
    *("space", "action", "buffer", "bytes", "requests", "sectors", "used_share", "passes"),
    "collisions",
)
_COLUMNS = (
    *("run", "model", "file", "line", "text", "runs", "active_share", "cost"),
    *(f"{precision}_operations" for precision in PRECISIONS),
    *_OF_ACCESSES,
)


def _rows(run: Run, inspection: Inspection) -> Iterator[dict[str, object]]:
    """An access's cost is part of its line's, and so is left out, for the sake of sums."""
    for line in inspection.lines:
        place = {"run": run.title, "model": inspection.hardware.name}
        text = run.program.source.line_of(line.file, line.line).strip()
        operations = {f"{name}_operations": number for name, number in line.operations.items()}
        yield {**place, **dict(line), "text": text, **operations}
        for access in line.accesses:
            yield {**place, "file": line.file, "line": line.line, **dict(access), "cost": ""}


def write_lines(file: BinaryIO, request: Request) -> str:
    runs = [run for run in request.runs if isinstance(run, Run) and run.inspection]
    if not runs:
        raise InputError("No run here has been inspected, so there are no lines to export.")
    rows = [row for run in runs if run.inspection for row in _rows(run, run.inspection)]
    write_rows(file, [_COLUMNS, *([row.get(column) for column in _COLUMNS] for row in rows)])
    return f"the lines of {count(len(runs), 'inspection')}"
