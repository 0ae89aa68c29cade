"""Writes a sweep as CSV, and as T4 JSON, the autotuning results format."""

import json
from pathlib import Path
from typing import Any, BinaryIO

from clviz.model.errors import InputError
from clviz.model.events import PHASES
from clviz.model.paths import atomic_write
from clviz.model.remedy import Remedy
from clviz.model.units import count
from clviz.store.exports import Request
from clviz.store.exports.spreadsheet import write_rows
from clviz.sweeps.result import Point, Samples, Sweep
from clviz.sweeps.series import best_points

T4_VERSION = "1.0.0"
_ALWAYS = ("kernel", "device", "items", "steps", "work_group", "locking", "finish", "host_memory")
_INVALIDITY = {"illegal": "constraints", "build-failed": "compile", "timed-out": "timeout"}


def _times(samples: Samples | None) -> list[Any]:
    if samples is None:
        return ["", "", "", 0]
    return [samples.median_ms, samples.low_ms, samples.high_ms, len(samples.values_ms)]


def sweep_rows(sweep: Sweep) -> list[list[Any]]:
    """Headings, then the points.

    `kernel_ms` is a median of its own. The `phase_` columns sum to `wall_ms`.
    """
    settings = list(dict.fromkeys((*_ALWAYS, *sweep.axes)))
    best = {each.index for each in best_points(sweep, sweep.metric)}
    headings = [*settings, "series", "status", "verdict", "best"]
    for metric in ("wall", "kernel"):
        headings += [f"{metric}_{part}" for part in ("ms", "q1_ms", "q3_ms", "repeats")]
    headings += [f"phase_{phase}_ms" for phase in PHASES]
    headings += ["ending", "remark", "unprofiled_ms"]
    rows: list[list[Any]] = [headings]
    for index, point in enumerate(sweep.points):
        row: list[Any] = [sweep.value(point, axis) for axis in settings]
        row += [point.series, point.status, point.verdict, int(index in best)]
        row += _times(point.wall) + _times(point.kernel)
        row += [point.timing.phases_ms[phase] if point.timing else "" for phase in PHASES]
        row += [point.ending, point.remark, point.timing and point.timing.unprofiled_ms]
        rows.append(row)
    return rows


def write_sweep_csv(sweep: Sweep, path: Path) -> None:
    with atomic_write(path) as file:
        write_rows(file, sweep_rows(sweep))


def _t4_result(sweep: Sweep, point: Point) -> dict[str, Any]:
    invalidity = "correctness" if point.faulty else "correct"
    if point.status != "measured":
        invalidity = _INVALIDITY.get(point.status, "runtime")
    samples = point.samples(sweep.metric)
    times = {
        "time": samples,
        "wall_time": point.wall,
        "unprofiled_time": point.unprofiled,
        "kernel_time": point.kernel,
    }
    measurements = [
        {"name": name, "value": each.median_ms, "unit": "ms"}
        for name, each in times.items()
        if each
    ]
    measurements.append({"name": "verdict", "value": point.outcome, "unit": ""})
    short = [axis.partition(".")[2] or axis for axis in sweep.axes]
    return {
        "timestamp": sweep.created,
        "configuration": {
            name if short.count(name) == 1 else axis: sweep.value(point, axis)
            for name, axis in zip(short, sweep.axes, strict=True)
        },
        "times": {"runtimes": list(samples.values_ms) if samples else []},
        "invalidity": invalidity,
        "correctness": int(invalidity == "correct"),
        "measurements": measurements,
        "objectives": ["time"],
    }


def t4_document(sweep: Sweep) -> dict[str, Any]:
    """T4 has no word for unchecked.

    As with Kernel Tuner it counts as correct, and `verdict` tells the two apart.
    """
    return {
        "schema_version": T4_VERSION,
        "metadata": {
            "timeunit": "milliseconds",
            "time": sweep.metric,
            "name": sweep.name,
            "devices": [device.name for device in sweep.devices.values()],
        },
        "results": [_t4_result(sweep, point) for point in sweep.points],
    }


def write_t4(sweep: Sweep, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(t4_document(sweep), indent=1).encode())


def write_points(file: BinaryIO, request: Request) -> str:
    sweeps = request.bundle.sweeps
    if not sweeps:
        raise InputError(
            "There is no sweep to export. For runs, choose timings, traces or events with ",
            Remedy(option="table"),
            ".",
        )
    rows: list[dict[str, object]] = []
    for sweep in sweeps:
        own, *points = sweep_rows(sweep)
        rows += [{"sweep": sweep.title} | dict(zip(own, point, strict=True)) for point in points]
    # Sweeps over different parameters have different columns.
    headings = list(dict.fromkeys(heading for row in rows for heading in row)) or ["sweep"]
    write_rows(file, [headings, *([row.get(heading, "") for heading in headings] for row in rows)])
    return f"{count(len(rows), 'point')} of {count(len(sweeps), 'sweep')}"


def write_results(file: BinaryIO, request: Request) -> str:
    if not request.bundle.sweeps:
        raise InputError("There is no sweep to export. T4 holds the points of one sweep.")
    sweep = request.bundle.sweeps[0]
    file.write(json.dumps(t4_document(sweep), indent=1).encode())
    return f"{count(len(sweep.points), 'point')} of {sweep.title}"
