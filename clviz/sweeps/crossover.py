"""Where one device, or one line, overtakes another."""

import dataclasses
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from clviz.analysis.noise import Ratio
from clviz.model.timing import Metric
from clviz.sweeps.axes import Value, axis_label, value_text
from clviz.sweeps.result import Samples, Sweep
from clviz.sweeps.series import is_numeric, main_axis, matching, series_of

Curve = Mapping[float, Samples]
MOST_TOLD = 3  # crossovers that are put into words


@dataclass(frozen=True)
class Crossover:
    """`before` was measured as clearly faster at `low`, and `after` at `high`.

    `at` is interpolated.
    """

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
    clause: str  # the same, fit to follow a colon


def races(
    sweep: Sweep, metric: Metric, along: str | None = None, where: Mapping[str, Value] = {}
) -> list[Race]:
    """Each pair of devices, at best sound settings. On one device, the lines if it has two."""
    along = along or main_axis(sweep)
    if along not in sweep.axes or not is_numeric(sweep, along):
        return []
    contenders = _by_device(sweep, where)
    if len(contenders) < 2:
        contenders = {line.label: list(line.indices) for line in series_of(sweep, along, where)}
        if len(contenders) != 2:
            return []
    curves = {name: _fastest(sweep, indices, metric, along) for name, indices in contenders.items()}
    found = [race(a, curves[a], b, curves[b], along) for a, b in itertools.combinations(curves, 2)]
    if any(len(indices) > len(sweep.values(along)) for indices in contenders.values()):
        last = found[-1]
        remark = " Each is taken at its best settings."
        found[-1] = dataclasses.replace(last, text=last.text + remark, clause=last.clause + remark)
    return found


def _by_device(sweep: Sweep, where: Mapping[str, Value]) -> dict[str, list[int]]:
    """Points by their device's label, or by "the GPU" where kinds tell the devices apart."""
    by_label: dict[str, list[int]] = {}
    for index in matching(sweep, where):
        key = sweep.points[index].spec.device
        if key in sweep.devices:
            by_label.setdefault(sweep.device_label(key), []).append(index)
    by_kind = {f"the {label.split()[0]}": indices for label, indices in by_label.items()}
    return by_kind if len(by_kind) == len(by_label) else by_label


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
    ratios = [b[x].against(a[x], tolerance=0.0) for x in xs]
    # The clear leader, by the place in `xs`, wherever there is one.
    leaders = {
        place: first if ratio.change == "slower" else second
        for place, ratio in enumerate(ratios)
        if ratio.low > 1 or ratio.high < 1
    }
    found = []
    for low, high in itertools.pairwise(leaders):
        if leaders[low] != leaders[high]:
            at = _meeting(xs[low : high + 1], ratios[low : high + 1])
            found.append(Crossover(at, xs[low], xs[high], leaders[low], leaders[high]))
    if found:
        text, clause = _crossovers_told(found, along)
    else:
        text, clause = _none_told(f"{first} and {second}", xs, list(leaders.values()), along)
    return Race((first, second), tuple(found), text, clause)


def _crossovers_told(found: list[Crossover], along: str) -> tuple[str, str]:
    """As sentences, and as a clause."""
    told = " Crossover: ".join(_overtaking(crossover, along) for crossover in found[-MOST_TOLD:])
    if len(found) <= MOST_TOLD:
        return f"Crossover: {told}", told
    rest = f"lead changes {len(found)} times. Last: Crossover: {told}"
    return f"The {rest}", f"the {rest}"


def _none_told(both: str, xs: list[float], leaders: list[str], along: str) -> tuple[str, str]:
    """Why there is no crossover: as a sentence, and as a clause."""
    if len(xs) < 2:
        where = "can be found"
        why = f"{both} have sound times at fewer than two shared points."
    else:
        where = f"in this range, {value_text(xs[0])} to {_place(xs[-1], along)}"
        why = _standing(both, leaders, len(xs))
    return f"No crossover {where}: {why}", f"no crossover {where}; {why}"


def _standing(both: str, leaders: list[str], points: int) -> str:
    if not leaders:
        return f"{both} are too close to tell apart."
    if len(leaders) == points:
        return f"{leaders[0]} is faster throughout."
    return (
        f"{leaders[0]} is faster at {len(leaders)} of {points} points, "
        "and the rest are too close to tell."
    )


def _meeting(xs: list[float], ratios: list[Ratio]) -> float:
    """Where the medians meet, on log axes. If noise makes them meet often, the middle meeting."""
    gaps = [math.log(ratio.median) for ratio in ratios]
    meetings = []
    for (x0, gap0), (x1, gap1) in itertools.pairwise(zip(xs, gaps, strict=True)):
        if gap0 != gap1 and gap0 * gap1 <= 0:
            share = gap0 / (gap0 - gap1)
            meetings.append(x0 * (x1 / x0) ** share if x0 > 0 else x0 + (x1 - x0) * share)
    return min(max(meetings[len(meetings) // 2], xs[0]), xs[-1])


def rounded(value: float) -> float:
    """Two figures, which is all that an interpolated crossover is worth."""
    short = float(f"{value:.2g}")
    return int(short) if short.is_integer() else short


def _place(value: float, along: str) -> str:
    if along in ("items", "steps"):
        return f"{value_text(value)} {along}"
    return f"{value_text(value)} ({axis_label(along)})"


def near(crossover: Crossover) -> float:
    """`at`, rounded unless that would take it outside its own bounds."""
    short = rounded(crossover.at)
    if crossover.low <= short <= crossover.high:
        return short
    if crossover.high - crossover.low > 2:
        return round(crossover.at)
    return float(f"{crossover.at:.6g}")


def _overtaking(crossover: Crossover, along: str) -> str:
    return (
        f"{crossover.after} overtakes {crossover.before} near {_place(near(crossover), along)} "
        f"(between {value_text(crossover.low)} and {value_text(crossover.high)})."
    )
