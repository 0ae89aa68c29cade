"""A sweep as T4 JSON, the autotuning results format."""

import json
from typing import BinaryIO

from clviz.model.errors import InputError
from clviz.model.units import count
from clviz.store.exports import Request
from clviz.store.sweep_export import t4_document


def write_results(file: BinaryIO, request: Request) -> str:
    if not request.bundle.sweeps:
        raise InputError("There is no sweep to export. T4 holds the points of one sweep.")
    sweep = request.bundle.sweeps[0]
    file.write(json.dumps(t4_document(sweep), indent=1).encode())
    return f"{count(len(sweep.points), 'point')} of {sweep.title}"
