"""Arranges a sweep's points into lines, and names the best."""

import collections
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from clviz.analysis.noise import ratio_of
from clviz.model.shell_words import joined_words, split_words
from clviz.model.spec import Spec
from clviz.model.timing import Metric
from clviz.model.units import count, duration
from clviz.runs.reproduce import as_command
from clviz.sweeps.axes import Value, with_settings
from clviz.sweeps.result import Sweep


@dataclass(frozen=True)
class Series:
    """One line of a chart: points that differ only along its axis."""

    label: str
    indices: tuple[int, ...]  # into the sweep's points, in order along the axis


def is_numeric(sweep: Sweep, axis: str) -> bool:
    return bool(sweep.points) and not any(isinstance(value, str) for value in sweep.values(axis))


def main_axis(sweep: Sweep) -> str:
    """What to plot against: a size if one varies, else a number, else what has the most values."""
    for axis in ("items", "steps", "work_group"):
        if axis in sweep.axes:
            return axis

    def merit(axis: str) -> tuple[bool, int]:
        return is_numeric(sweep, axis), len(sweep.values(axis))

    return max(sweep.axes, key=merit, default="kernel")


def matching(sweep: Sweep, where: Mapping[str, Value]) -> list[int]:
    return [
        index
        for index, point in enumerate(sweep.points)
        if all(sweep.value(point, axis) == value for axis, value in where.items())
    ]


def series_of(sweep: Sweep, along: str, where: Mapping[str, Value] = {}) -> list[Series]:
    """A line for each combination of the other settings, or for each name that the points have."""
    others = [axis for axis in sweep.axes if axis != along and axis not in where]
    if not others and along != "device":
        others = ["device"]
    place = {value: rank for rank, value in enumerate(sweep.values(along))}
    lines: dict[str, list[int]] = {}
    for index in matching(sweep, where):
        point = sweep.points[index]
        label = point.series or sweep.describe(point, others or ["kernel"])
        lines.setdefault(label, []).append(index)

    def position(index: int) -> int:
        return place[sweep.value(sweep.points[index], along)]

    return [Series(label, tuple(sorted(indices, key=position))) for label, indices in lines.items()]


@dataclass(frozen=True)
class Best:
    """The fastest sound point among some rivals."""

    index: int
    close: tuple[int, ...]  # others that are not clearly slower


def best_points(sweep: Sweep, metric: Metric) -> list[Best]:
    """Times compare only for the same work, so each size that has rivals has its own best."""
    sizes = collections.defaultdict(list)
    for index, point in enumerate(sweep.points):
        sizes[point.spec.items, point.spec.steps].append(index)
    bests = (best_among(sweep, rivals, metric) for rivals in sizes.values() if len(rivals) > 1)
    return [best for best in bests if best]


def best_among(sweep: Sweep, rivals: Iterable[int], metric: Metric) -> Best | None:
    """Rivals of different sizes are judged by their time for each item and step."""
    each_ms = {}
    medians_ms = {}
    if sweep.needs_final:
        rivals = [index for index in rivals if index in sweep.finalists]
    for index in rivals:
        point = sweep.judged(index)
        samples = point.samples(metric)
        if samples and point.sound:
            each_ms[index] = samples.values_ms
            medians_ms[index] = samples.median_ms / point.work
    if not each_ms:
        return None
    best, *others = sorted(medians_ms, key=lambda index: medians_ms[index])
    close = []
    for index in others:
        scale = sweep.points[best].work / sweep.points[index].work
        if ratio_of(each_ms[best], [ms * scale for ms in each_ms[index]]).change != "slower":
            close.append(index)
    return Best(best, tuple(close))


def best_text(sweep: Sweep, best: Best, metric: Metric) -> str:
    point = sweep.judged(best.index)
    time = duration(point.ms(metric))
    caveat = " (unchecked)" if point.verdict == "unchecked" else ""
    text = f"Best {sweep.time_name(metric)}: {time}, with {sweep.describe(point)}{caveat}."
    if sweep.finalists:
        text += f" The {len(sweep.finalists)} fastest were measured again, in turns."
    if best.close:
        text += f" {count(len(best.close), 'other is', 'others are')} not clearly slower."
    return text


def as_options(sweep: Sweep, index: int) -> str:
    """What sets a point apart, as it would be typed: its defines as -D options."""
    spec = sweep.points[index].spec
    own = Spec(kernel="")
    for axis in sweep.axes:
        table, _, name = axis.partition(".")
        if axis not in ("kernel", "device"):
            value = getattr(spec, table)[name] if name else getattr(spec, axis)
            own = with_settings(own, {axis: value})
    return joined_words(split_words(as_command(own))[3:])


def tally(sweep: Sweep) -> str:
    """Such as "24 points: 22 ok, 2 illegal"."""
    reached = len(sweep.points)
    text = count(max(sweep.planned, reached), "point")
    if reached < sweep.planned:
        text = f"{reached:,} of {text}"
    elif sweep.running:
        text += ", still sampling"
    if sweep.origin and sweep.origin.trials:
        text += f", searched among {sweep.origin.space_size:,}"
    outcomes = collections.Counter(point.outcome for point in sweep.points)
    if outcomes:
        text += ": " + ", ".join(f"{total:,} {word}" for word, total in outcomes.most_common())
    return text
