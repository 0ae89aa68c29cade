"""A sweep as plain JSON data. These keys are public: add to them, and never rename one."""

import dataclasses
from typing import Any

from clviz.runs.summary import device_summary, finding_summary, itemised_summary, unprofiled_summary
from clviz.sweeps.crossover import races
from clviz.sweeps.importance import effects
from clviz.sweeps.result import METRIC_NAMES, Point, Samples, Sweep
from clviz.sweeps.series import best_points, main_axis


def _quartiles(samples: Samples | None) -> list[float] | None:
    return [samples.low_ms, samples.median_ms, samples.high_ms] if samples else None


def point_summary(sweep: Sweep, point: Point) -> dict[str, Any]:
    """Like a run's. The times are None where there is no measurement, and `reason` says why."""
    device = sweep.devices.get(point.spec.device or "")
    timing = point.timing
    return {
        "spec": point.spec.model_dump(mode="json") | ({"device": device.name} if device else {}),
        "device": device and device_summary(device),
        "series": point.series,
        "status": point.status,
        "reason": point.reason,
        "verdict": point.verdict,
        "findings": [finding_summary(finding) for finding in point.findings],
        "checked": point.checked,
        "forced": point.spec.force_race,
        **unprofiled_summary(timing, point.end_to_end.values_ms if point.end_to_end else ()),
        "wall_ms": timing and timing.wall_ms,
        "apparent_ms": timing and timing.apparent_ms,
        "wall_quartiles_ms": _quartiles(point.wall),
        "repeats_ms": list(point.wall.values_ms) if point.wall else [],
        "kernel_ms": point.kernel and point.kernel.median_ms,
        "kernel_quartiles_ms": _quartiles(point.kernel),
        "kernel_repeats_ms": list(point.kernel.values_ms) if point.kernel else [],
        "phases_ms": timing and timing.phases_ms,
        "host_ms": timing and timing.host_ms,
        **itemised_summary(timing),
        "local_size": point.local_size and list(point.local_size),
        "ending": point.ending,
    }


def sweep_summary(sweep: Sweep) -> dict[str, Any]:
    best = {each.index for each in best_points(sweep, sweep.metric)}
    return {
        "name": sweep.name,
        "axes": list(sweep.axes),
        "metric": sweep.metric,
        "planned": sweep.planned,
        "partial": bool(sweep.partial),
        "elapsed_s": sweep.elapsed_s,
        "points": [
            point_summary(sweep, point) | {"best": index in best}
            for index, point in enumerate(sweep.points)
        ],
        "where": list(sweep.origin.where) if sweep.origin else [],
        "trials": sweep.origin and sweep.origin.trials,
        "finalists": [
            point_summary(sweep, point) | {"best": index in best}
            for index, point in sweep.finalists.items()
        ],
        "effects": effects(sweep, sweep.metric),
        "remarks": list(sweep.remarks),
        "crossovers": [
            {"metric": metric, "axis": main_axis(sweep), **dataclasses.asdict(crossover)}
            for metric in METRIC_NAMES
            if not sweep.needs_final
            for race in races(sweep, metric)
            for crossover in race.crossovers
        ],
    }
