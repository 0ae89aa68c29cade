"""Traces, events and timings as a NumPy .npz, which `numpy.load` opens with no pickle."""

import json
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from clviz.model.base import Array
from clviz.model.calls import calls_of
from clviz.model.events import HOST_PHASES, PHASES
from clviz.model.run import Run
from clviz.model.types import to_plain
from clviz.model.units import count
from clviz.runs.summary import run_summary
from clviz.store.exports import Request


def _arrays(run: Run) -> Iterator[tuple[str, Array]]:
    """Outputs have their own names. The rest have a slash, which an output's name is made to lack."""
    for output_name, record in run.records.items():
        output = run.plan.outputs[output_name]
        name = _safe(output_name)
        for key, rows in ((name, record), (f"expected/{name}", run.expected.get(output_name))):
            if rows is not None and len(rows):
                shaped = rows.reshape(len(rows), *output.image[::-1]) if output.image else rows
                yield key, to_plain(shaped if output.timed else shaped[0])
        yield f"items/{name}", output.items
        if output.timed and run.plan.dt:
            yield f"time/{name}", np.arange(1, len(record) + 1) * run.plan.dt
    for name, codes in run.damage.items():
        yield f"damage/{_safe(name)}", codes if run.channels[name].plan.timed else codes.reshape(-1)
    yield "timing/wall_ms", np.array([timing.wall_ms for timing in run.timings])
    yield "timing/apparent_ms", np.array([timing.apparent_ms for timing in run.timings])
    for phase in PHASES:
        yield f"timing/{phase}_ms", np.array([timing.phases_ms[phase] for timing in run.timings])
    for phase in HOST_PHASES:
        yield (
            f"timing/host_{phase}_ms",
            np.array([timing.host_ms.get(phase, np.nan) for timing in run.timings]),
        )
    yield "run/events", calls_of(run.plan, run.events)
    yield "run/verdict", np.array(run.verdict)
    yield (
        "run/summary",
        np.array(json.dumps({"title": run.title, "user_notes": run.notes} | run_summary(run))),
    )


def _safe(name: str) -> str:
    return name.replace("/", "_").replace("\\", "_").replace("\0", "_")


def write_npz(file: BinaryIO, request: Request) -> str:
    runs = request.runs
    # Not numpy.savez, which takes names as keywords and so cannot save an output called `file`.
    with zipfile.ZipFile(file, "w") as archive:
        for number, run in enumerate(runs, 1):
            prefix = f"run{number}/" if len(runs) > 1 else ""
            for name, array in _arrays(run):
                with archive.open(f"{prefix}{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
    named = f", under run1/ to run{len(runs)}/" if len(runs) > 1 else ""
    return f"the traces, events and timings of {count(len(runs), 'run')}{named}"
