"""Timings and events as CSV. Every time stands beside its run's verdict."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from clviz.model.errors import InputError
from clviz.model.events import HOST_PHASES, PHASES, STAMPS, is_command
from clviz.model.run import Run
from clviz.model.spec import work_group_text
from clviz.model.units import count
from clviz.store.exports import Request
from clviz.store.exports.cells import write_rows

NO_EVENTS = (
    "ended before its timestamps could be read, so it has no events. Export a run that finished."
)


def timing_rows(run: Run) -> Iterator[dict[str, object]]:
    plan = run.plan
    for repeat, timing in enumerate(run.timings, 1):
        yield {
            "run": run.title,
            "kernel": run.program.name,
            "device": plan.device.name,
            "driver": f"{plan.device.platform} {plan.device.driver}",
            "items": plan.items,
            "steps": run.steps_done,
            "work_group": work_group_text(plan.main_launch.local_size),
            "locking": plan.locking,
            "finish": plan.finish,
            "host_memory": plan.host_memory,
            "verdict": run.verdict,
            "repeat": repeat,
            "wall_ms": timing.wall_ms,
            "apparent_ms": timing.apparent_ms,
            **{f"{phase}_ms": timing.phases_ms[phase] for phase in PHASES},
            **{f"host_{phase}_ms": timing.host_ms.get(phase, "") for phase in HOST_PHASES},
            "estimated": int(timing.estimated),
            "created": run.created,
            "notes": run.notes,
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
        **{
            f"{stamp}_ns": np.where(is_command(events), events[stamp].astype(object), "")
            for stamp in STAMPS
        },
    }
    write_rows(
        file, [list(columns), *zip(*(column.tolist() for column in columns.values()), strict=True)]
    )
    return f"{count(len(events), 'event')} of {run.title} ({run.verdict})"
