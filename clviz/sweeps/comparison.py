"""Two runs side by side: what was changed, what it did to the time, and what it did to the output."""

import dataclasses
import difflib
import json
from dataclasses import dataclass

from clviz.analysis.noise import LEAST_REPEATS, TOLERANCE, Change, Ratio, ratio_of
from clviz.analysis.outputs.changes import OutputChange, compare_outputs
from clviz.model.events import PHASES
from clviz.model.run import Run
from clviz.model.spec import work_group_text
from clviz.model.timing import Metric
from clviz.model.units import duration, three_figures
from clviz.sweeps.axes import axis_label, axis_value, value_text, varying_axes
from clviz.sweeps.result import METRIC_NAMES, Point, Sweep

MOST_DIFF_LINES = 2000
_SETTINGS = (
    "items",
    "steps",
    "locking",
    "finish",
    "host_memory",
    "force_race",
    "build_options",
    "reference",
)


@dataclass(frozen=True)
class SettingChange:
    name: str
    before: str
    after: str


@dataclass(frozen=True)
class TimeChange:
    name: str  # `wall`, or a phase
    before_ms: float
    after_ms: float
    ratio: Ratio

    @property
    def difference(self) -> str:
        change_ms = self.after_ms - self.before_ms
        return ("+" if change_ms > 0 else "−" if change_ms < 0 else "") + duration(abs(change_ms))

    @property
    def relative(self) -> str:
        return signed_share(self.after_ms / self.before_ms) if self.before_ms else ""


@dataclass(frozen=True)
class Comparison:
    change: Change  # of the later run, against the baseline
    headline: str
    cautions: tuple[str, ...]
    settings: tuple[SettingChange, ...]
    times: tuple[TimeChange, ...]  # the wall time, then its phases
    outputs: tuple[OutputChange, ...]
    source_diff: tuple[str, ...]  # unified


def signed_share(ratio: float) -> str:
    """A large increase reads better as a factor."""
    if ratio >= 3:
        return f"{three_figures(ratio)}×"
    return f"{ratio - 1:+,.0%}".replace("-", "−") if abs(ratio - 1) >= 0.005 else "0%"


def _settings(run: Run) -> dict[str, str]:
    plan = run.plan
    manifest = run.program.manifest
    found = {"kernel": run.program.name, "device": plan.device.label, "driver": plan.device.driver}
    found["work-group"] = work_group_text(plan.main_launch.local_size)
    found |= {axis_label(name): value_text(axis_value(plan.spec, name)) for name in _SETTINGS}
    found |= {
        f"--set {name}": str(value)
        for name, value in plan.spec.params.items()
        if name not in manifest.params
    }
    found |= {
        name: f"{value_text(plan.names[name])} {param.unit}".strip()
        for name, param in manifest.params.items()
        if name in plan.names
    }
    defines = (
        line.split(" ", 2) for line in plan.build.text.split("\n")[: plan.build.header_lines]
    )
    found |= {f"-D {words[1]}": " ".join(words[2:]) for words in defines if len(words) > 1}
    return found | {
        f"data of {name}": f"#{b.data_key[:8]}" for name, b in plan.buffers.items() if b.data_key
    }


def _texts(run: Run, main: str, with_manifest: bool) -> dict[str, str]:
    """The main files are compared with each other, whatever they are called."""
    files = {
        main if name == run.program.source.main else name: text
        for name, text in run.program.source.files.items()
    }
    if with_manifest:
        manifest = run.program.manifest.model_dump(mode="json", exclude_defaults=True)
        files["manifest"] = json.dumps(manifest, indent=1, ensure_ascii=False)
    return files


def source_diff(before: Run, after: Run) -> tuple[str, ...]:
    # Different kernels' manifests differ everywhere, and a guessed one follows from the source.
    with_manifest = before.program.name == after.program.name and not (
        before.program.guessed or after.program.guessed
    )
    old, new = (_texts(run, "", with_manifest) for run in (before, after))
    lines: list[str] = []
    for name in dict.fromkeys((*old, *new)):
        names = (name or before.program.source.main, name or after.program.source.main)
        lines += difflib.unified_diff(
            old.get(name, "").splitlines(), new.get(name, "").splitlines(), *names, lineterm=""
        )
    left_out = len(lines) - MOST_DIFF_LINES
    return (*lines[:MOST_DIFF_LINES], *[f"… and {left_out:,} more lines"] * (left_out > 0))


def _time_change(before: Run, after: Run, name: str, tolerance: float) -> TimeChange:
    def of(run: Run) -> tuple[float, list[float]]:
        shown, *repeats = (
            t.wall_ms if name == "wall" else t.phases_ms[name] for t in (run.timing, *run.timings)
        )
        return shown, repeats

    (before_ms, first) = of(before)
    (after_ms, second) = of(after)
    ratio = ratio_of(first, second, tolerance)
    if before.partial or after.partial:
        ratio = dataclasses.replace(ratio, change="ambiguous")
    return TimeChange(name, before_ms, after_ms, ratio)


def _headline(time: TimeChange, metric: Metric, tolerance: float) -> str:
    ratio = time.ratio
    times = f"{duration(time.after_ms)} against {duration(time.before_ms)}"
    bounds = f"the change lies between {signed_share(ratio.low)} and {signed_share(ratio.high)}"
    if ratio.change in ("faster", "slower"):
        low, middle, high = (
            three_figures(f)
            for f in sorted(max(r, 1 / r) for r in (ratio.low, ratio.median, ratio.high))
        )
        bounds = f"{middle}× {ratio.change} (between {low}× and {high}×)"
    elif ratio.change == "same":
        bounds = f"any change is within {tolerance * 100:g}%"
    return f"{METRIC_NAMES[metric].capitalize()} is {times}: {bounds}."


def _cautions(before: Run, after: Run, change: Change) -> list[str]:
    cautions = []
    for which, run in (("The baseline", before), ("This run", after)):
        if run.verdict in ("unsafe", "corrupt"):
            cautions.append(
                f"{which} is {run.verdict}{run.marks}, so its time is not that of a correct run."
            )
        if run.partial:
            cautions.append(f"{which} did not finish, so the times cannot be compared.")
    works = [run.plan.items * run.plan.steps for run in (before, after)]
    if works[0] != works[1]:
        each = (after.timing.wall_ms / works[1]) / max(before.timing.wall_ms / works[0], 1e-300)
        ratio = f"{three_figures(1 / each)}× faster" if 0 < each < 0.5 else signed_share(each)
        cautions.append(f"The runs do different amounts of work. For each item and step: {ratio}.")
    if change == "ambiguous" and not (before.partial or after.partial):
        few = min(len(before.timings), len(after.timings)) < LEAST_REPEATS
        cautions.append(
            f"With fewer than {LEAST_REPEATS} repeats the noise is unknown. Run both with 7 or more."
            if few
            else "The repeats vary too much to tell. Run both with more repeats, on a quiet machine."
        )
    return cautions


def compare_runs(
    before: Run,
    after: Run,
    metric: Metric = "wall",
    tolerance: float = TOLERANCE,
    with_outputs: bool = True,
) -> Comparison:
    times = {name: _time_change(before, after, name, tolerance) for name in ("wall", *PHASES)}
    old = _settings(before)
    new = _settings(after)
    change = times[metric].ratio.change
    return Comparison(
        change=change,
        headline=_headline(times[metric], metric, tolerance),
        cautions=tuple(_cautions(before, after, change)),
        settings=tuple(
            SettingChange(name, old.get(name, "–"), new.get(name, "–"))
            for name in dict.fromkeys((*old, *new))
            if old.get(name) != new.get(name)
        ),
        times=tuple(times.values()),
        outputs=tuple(compare_outputs(before, after)) if with_outputs else (),
        source_diff=source_diff(before, after),
    )


@dataclass(frozen=True)
class PointChange:
    label: str
    before: Point
    after: Point
    ratio: Ratio | None  # None where either has no time


def fixed_differences(before: Sweep, after: Sweep) -> list[SettingChange]:
    """The settings that neither sweep varies, but which are not the same in both."""
    if not (before.points and after.points):
        return []
    specs = [before.points[0].spec, after.points[0].spec]
    fixed = (axis for axis in varying_axes(specs) if axis not in (*before.axes, *after.axes))
    found = (
        SettingChange(
            axis_label(axis), *(each.text(each.points[0], axis) for each in (before, after))
        )
        for axis in fixed
    )
    return [change for change in found if change.before != change.after]


def compare_sweeps(
    before: Sweep, after: Sweep, metric: Metric, tolerance: float = TOLERANCE
) -> list[PointChange]:
    """The points that both sweeps have, matched by the settings that vary in either."""
    axes = tuple(dict.fromkeys((*before.axes, *after.axes)))
    earlier = {before.describe(point, axes): point for point in before.points}
    found = []
    for point in after.points:
        if old := earlier.get(label := after.describe(point, axes)):
            first = old.samples(metric)
            second = point.samples(metric)
            ratio = (
                ratio_of(first.values_ms, second.values_ms, tolerance) if first and second else None
            )
            found.append(PointChange(label or after.describe(point), old, point, ratio))
    return found
