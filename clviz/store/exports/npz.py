"""Traces, events and timings as a NumPy .npz, which `numpy.load` opens with no pickle."""

import json
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from clviz.captures.summary import summary_of
from clviz.model.base import Array
from clviz.model.calls import calls_of
from clviz.model.events import HOST_PHASES, PHASES
from clviz.model.run import BaseRun, Run
from clviz.model.units import count
from clviz.store.exports import Request


def _arrays(run: BaseRun) -> Iterator[tuple[str, Array]]:
    """Outputs have their own names. The rest have a slash, which `_safe` takes out of those."""
    yield from _samples(run)
    yield from _timings(run)
    summary = {"title": run.title, "user_notes": run.notes} | summary_of(run)
    if isinstance(run, Run):
        yield "run/events", calls_of(run.plan, run.events)
    else:
        yield "run/events", run.events.rows
        yield "run/tables", np.array(run.events.tables.model_dump_json())
    yield "run/verdict", np.array(run.verdict)
    yield "run/summary", np.array(json.dumps(summary))


def _samples(run: BaseRun) -> Iterator[tuple[str, Array]]:
    for output_name, record in run.records.items():
        output = run.outputs[output_name]
        name = _safe(output_name)
        for key, rows in ((name, record), (f"expected/{name}", run.expected.get(output_name))):
            if rows is not None and len(rows):
                yield key, output.shaped(rows)
        yield f"items/{name}", output.items
        if output.every > 1:
            yield f"steps/{name}", output.steps_of(len(record))
        if output.timed and run.dt:
            yield f"time/{name}", (output.steps_of(len(record)) + 1) * run.dt
    for name, codes in run.damage.items():
        timed = run.channels[name].plan.timed
        yield f"damage/{_safe(name)}", codes if timed else codes.reshape(-1)


def _timings(run: BaseRun) -> Iterator[tuple[str, Array]]:
    yield "timing/wall_ms", np.array([timing.wall_ms for timing in run.timings])
    yield "timing/apparent_ms", np.array([timing.apparent_ms for timing in run.timings])
    yield "timing/unprofiled_ms", np.array([each.unprofiled_ms for each in run.timings], float)
    for phase in PHASES:
        times_ms = [timing.known_phases_ms.get(phase, np.nan) for timing in run.timings]
        yield f"timing/{phase}_ms", np.array(times_ms)
    for phase in run.timing.host_ms or HOST_PHASES:
        times_ms = [timing.host_ms.get(phase, np.nan) for timing in run.timings]
        yield f"timing/host_{phase}_ms", np.array(times_ms)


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
