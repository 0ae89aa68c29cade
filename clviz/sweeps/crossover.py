"""Where one device, or one line, overtakes another."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from clviz.analysis.noise import Ratio, ratio_of
from clviz.model.timing import Metric
from clviz.sweeps.axes import Value, axis_label, value_text
from clviz.sweeps.result import Samples, Sweep
from clviz.sweeps.series import is_numeric, main_axis, matching, series_of

Curve = Mapping[float, Samples]


@dataclass(frozen=True)
class Crossover:
    """`before` was measured as clearly faster at `low`, and `after` at `high`. `at` is interpolated."""

    at: float
    low: float
    high: float
    before: str
    after: str


@dataclass(frozen=True)
class Race:
    """Two contenders along one axis."""

    names: tuple[str, str]
    crossovers: tuple[Crossover, ...]
    text: str


def races(
    sweep: Sweep, metric: Metric, along: str | None = None, where: Mapping[str, Value] = {}
) -> list[Race]:
    """Each pair of devices, at their best sound settings; on one device, its two lines if it has two."""
    along = along or main_axis(sweep)
    if along not in sweep.axes or not is_numeric(sweep, along):
        return []
    by_device: dict[str, list[int]] = {}
    for index in matching(sweep, where):
        if (key := sweep.points[index].spec.device) in sweep.devices:
            by_device.setdefault(sweep.device_label(key), []).append(index)
    kinds = [label.split()[0] for label in by_device]
    if len(set(kinds)) == len(kinds):
        by_device = {
            f"the {kind}": indices for kind, indices in zip(kinds, by_device.values(), strict=True)
        }
    contenders = by_device
    if len(contenders) < 2:
        contenders = {line.label: list(line.indices) for line in series_of(sweep, along, where)}
        if len(contenders) != 2:
            return []
    curves = {name: _fastest(sweep, indices, metric, along) for name, indices in contenders.items()}
    found = [race(a, curves[a], b, curves[b], along) for a, b in itertools.combinations(curves, 2)]
    if any(len(indices) > len(sweep.values(along)) for indices in contenders.values()):
        found[-1] = dataclasses.replace(
            found[-1], text=f"{found[-1].text} Each is taken at its best settings."
        )
    return found


def _fastest(sweep: Sweep, indices: list[int], metric: Metric, along: str) -> Curve:
    curve: dict[float, Samples] = {}
    for point in (sweep.points[index] for index in indices):
        x = sweep.value(point, along)
        samples = point.samples(metric)
        if point.sound and samples and not isinstance(x, str):
            curve[x] = min(curve.get(x, samples), samples, key=lambda each: each.median_ms)
    return curve


def race(first: str, a: Curve, second: str, b: Curve, along: str = "items") -> Race:
    xs = sorted(a.keys() & b.keys())
    ratios = [ratio_of(a[x].values_ms, b[x].values_ms, tolerance=0.0) for x in xs]
    clear = [
        (i, first if r.change == "slower" else second)
        for i, r in enumerate(ratios)
        if r.low > 1 or r.high < 1
    ]
    found = tuple(
        Crossover(_meeting(xs[i : j + 1], ratios[i : j + 1]), xs[i], xs[j], before, after)
        for (i, before), (j, after) in itertools.pairwise(clear)
        if before != after
    )
    if found:
        text = " ".join(_overtaking(crossover, along) for crossover in found[-3:])
        text = f"The lead changes {len(found)} times. Last: {text}" if len(found) > 3 else text
    elif len(xs) < 2:
        text = f"No crossover can be found: {first} and {second} have sound times at fewer than two shared points."
    else:
        text = f"No crossover in this range, {value_text(xs[0])} to {_place(xs[-1], along)}: "
        if not clear:
            text += f"{first} and {second} are too close to tell apart."
        elif len(clear) == len(xs):
            text += f"{clear[0][1]} is faster throughout."
        else:
            text += f"{clear[0][1]} is faster at {len(clear)} of {len(xs)} points, and the rest are too close to tell."
    return Race((first, second), found, text)


def _meeting(xs: list[float], ratios: list[Ratio]) -> float:
    """Where the medians meet, on log axes. Noise may make them meet several times: then the middle one."""
    meetings = []
    for (x0, r0), (x1, r1) in itertools.pairwise(
        zip(xs, (math.log(ratio.median) for ratio in ratios), strict=True)
    ):
        if r0 != r1 and r0 * r1 <= 0:
            share = r0 / (r0 - r1)
            meetings.append(x0 * (x1 / x0) ** share if x0 > 0 else x0 + (x1 - x0) * share)
    return min(max(meetings[len(meetings) // 2], xs[0]), xs[-1])


def rounded(value: float) -> float:
    """Two figures, which is all that an interpolated crossover is worth."""
    short = float(f"{value:.2g}")
    return int(short) if short.is_integer() else short


def _place(value: float, along: str) -> str:
    return (
        f"{value_text(value)} {along}"
        if along in ("items", "steps")
        else f"{value_text(value)} ({axis_label(along)})"
    )


def near(crossover: Crossover) -> float:
    """`at`, rounded unless that would take it outside its own bounds."""
    short = rounded(crossover.at)
    if crossover.low <= short <= crossover.high:
        return short
    return (
        round(crossover.at) if crossover.high - crossover.low > 2 else float(f"{crossover.at:.6g}")
    )


def _overtaking(crossover: Crossover, along: str) -> str:
    return (
        f"Crossover: {crossover.after} overtakes {crossover.before} near {_place(near(crossover), along)} "
        f"(between {value_text(crossover.low)} and {value_text(crossover.high)})."
    )
