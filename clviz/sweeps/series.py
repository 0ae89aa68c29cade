"""Arranges a sweep's points into lines, and names the best."""

import collections
from collections.abc import Mapping
from dataclasses import dataclass

from clviz.analysis.noise import ratio_of
from clviz.model.timing import Metric
from clviz.model.units import count, duration
from clviz.sweeps.axes import Value
from clviz.sweeps.result import METRIC_NAMES, Sweep


@dataclass(frozen=True)
class Series:
    label: str
    indices: tuple[int, ...]  # into the sweep's points, in order along the axis


def is_numeric(sweep: Sweep, axis: str) -> bool:
    return bool(sweep.points) and not any(isinstance(value, str) for value in sweep.values(axis))


def main_axis(sweep: Sweep) -> str:
    """What to plot against: a size if one varies, else a number, else the setting with the most values."""
    for axis in ("items", "steps", "work_group"):
        if axis in sweep.axes:
            return axis
    return max(
        sweep.axes,
        key=lambda axis: (is_numeric(sweep, axis), len(sweep.values(axis))),
        default="kernel",
    )


def matching(sweep: Sweep, where: Mapping[str, Value]) -> list[int]:
    return [
        index
        for index, point in enumerate(sweep.points)
        if all(sweep.value(point, axis) == value for axis, value in where.items())
    ]


def series_of(sweep: Sweep, along: str, where: Mapping[str, Value] = {}) -> list[Series]:
    """A line for each combination of the other settings, or for each name that the points were given."""
    others = [axis for axis in sweep.axes if axis != along and axis not in where]
    if not others and along != "device":
        others = ["device"]
    place = {value: rank for rank, value in enumerate(sweep.values(along))}
    lines: dict[str, list[int]] = {}
    for index in matching(sweep, where):
        point = sweep.points[index]
        lines.setdefault(point.series or sweep.describe(point, others or ["kernel"]), []).append(
            index
        )
    return [
        Series(
            label,
            tuple(
                sorted(indices, key=lambda index: place[sweep.value(sweep.points[index], along)])
            ),
        )
        for label, indices in lines.items()
    ]


@dataclass(frozen=True)
class Best:
    """The fastest sound point among those of one size."""

    index: int
    close: tuple[int, ...]  # others that are not clearly slower


def best_points(sweep: Sweep, metric: Metric) -> list[Best]:
    """Times compare only for the same work, so each size has its own best, if it has rivals at all."""
    sizes = collections.defaultdict(list)
    for index, point in enumerate(sweep.points):
        sizes[point.spec.items, point.spec.steps].append(index)
    found = []
    for rivals in sizes.values():
        times = {
            i: samples
            for i in rivals
            if sweep.points[i].sound and (samples := sweep.points[i].samples(metric))
        }
        if len(rivals) > 1 and times:
            best, *others = sorted(times, key=lambda index: times[index].median_ms)
            close = (
                i
                for i in others
                if ratio_of(times[best].values_ms, times[i].values_ms).change != "slower"
            )
            found.append(Best(best, tuple(close)))
    return found


def best_text(sweep: Sweep, best: Best, metric: Metric) -> str:
    point = sweep.points[best.index]
    text = (
        f"Best {METRIC_NAMES[metric]}: {duration(point.ms(metric))}, with {sweep.describe(point)}"
    )
    text += " (unchecked)." if point.verdict == "unchecked" else "."
    verb = "is" if len(best.close) == 1 else "are"
    return text + (
        f" {count(len(best.close), 'other')} {verb} not clearly slower." if best.close else ""
    )


def tally(sweep: Sweep) -> str:
    """Such as "24 points: 22 ok, 2 illegal"."""
    outcomes = collections.Counter(point.outcome for point in sweep.points)
    reached = f"{len(sweep.points):,} of " if len(sweep.points) < sweep.planned else ""
    parts = ", ".join(f"{total:,} {outcome}" for outcome, total in outcomes.most_common())
    so_far = ", still sampling" * (sweep.running and not reached)
    return f"{reached}{count(max(sweep.planned, len(sweep.points)), 'point')}{so_far}{': ' * bool(parts)}{parts}"
