"""Two runs or sweeps side by side: what was changed, and what that did to time and output."""

import dataclasses
import difflib
import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from clviz.analysis.noise import (
    LEAST_REPEATS,
    TOLERANCE,
    Change,
    Ratio,
    both_unprofiled,
    comparable,
    is_busy,
    ratio_apart,
)
from clviz.analysis.outputs.changes import OutputChange, compare_outputs
from clviz.captures.result import Capture
from clviz.model.errors import InputError
from clviz.model.events import PHASES
from clviz.model.remedy import Remedy
from clviz.model.run import BaseRun, Run
from clviz.model.spec import OPTIONS, work_group_text
from clviz.model.timing import Metric, Timing, median_timing
from clviz.model.units import duration, three_figures
from clviz.sweeps.axes import axis_label, axis_value, value_text, varying_axes
from clviz.sweeps.result import METRIC_NAMES, Point, Samples, Sweep

_Settings: TypeAlias = dict[str | Remedy, str]

MOST_DIFF_LINES = 2000
NOTABLE_BUILD_SHARE = 0.1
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
    """A setting that differs, with both values as they are shown."""

    name: str  # as on the command line, and in JSON
    before: str
    after: str
    entry: Remedy | None = None  # where the name is a flag and one of its entries

    @property
    def cells(self) -> tuple[str, str, str]:
        return self.name, self.before, self.after


@dataclass(frozen=True)
class TimeChange:
    """One time in both runs. `ratio` says whether the difference stands out from the noise."""

    name: str  # `wall`, or a phase
    before_ms: float
    after_ms: float
    ratio: Ratio

    @property
    def difference(self) -> str:
        change_ms = self.after_ms - self.before_ms
        if change_ms == 0:
            return duration(0)
        sign = "+" if change_ms > 0 else "−"
        return sign + duration(abs(change_ms))

    @property
    def relative(self) -> str:
        return signed_share(self.after_ms / self.before_ms) if self.before_ms else ""


@dataclass(frozen=True)
class Comparison:
    """A later run against a baseline, worked out once for the terminal and the window."""

    change: Change  # of the later run, against the baseline
    headline: str
    unprofiled: bool  # the times leave out what measuring added
    cautions: tuple[str, ...]
    settings: tuple[SettingChange, ...]
    times: tuple[TimeChange, ...]  # the wall time, then its phases
    outputs: tuple[OutputChange, ...]
    source_diff: tuple[str, ...]  # unified
    source_noun: str = "source"  # what the diff is of


def signed_share(ratio: float) -> str:
    """A large increase reads better as a factor."""
    if ratio >= 3:
        return f"{three_figures(ratio)}×"
    if abs(ratio - 1) >= 0.005:
        return f"{ratio - 1:+,.0%}".replace("-", "−")
    return "0%"


def _setting_change(setting: str | Remedy, before: str, after: str) -> SettingChange:
    if isinstance(setting, str):
        return SettingChange(setting, before, after)
    return SettingChange(f"{OPTIONS[setting.option].flag} {setting.name}", before, after, setting)


def _settings(run: BaseRun) -> _Settings:
    if isinstance(run, Run):
        return _planned_settings(run)
    assert isinstance(run, Capture)
    spec = run.spec
    found: _Settings = {"command": spec.command_text, "device": run.device_label}
    found["driver"] = ", ".join(device.driver for device in run.devices)
    found["host checked"] = value_text(spec.check)
    found["device times"] = value_text(spec.device_times)
    return found | {f"launches of {each.name}": f"{each.launches:,}" for each in run.timing.kernels}


def _planned_settings(run: Run) -> _Settings:
    plan = run.plan
    manifest = run.program.manifest
    found: _Settings = {
        "kernel": run.program.name,
        "device": plan.device.label,
        "driver": plan.device.driver,
    }
    found["work-group"] = work_group_text(plan.main_launch.local_size)
    found |= {axis_label(name): value_text(axis_value(plan.spec, name)) for name in _SETTINGS}
    for name, value in plan.spec.params.items():
        if name not in manifest.params:
            found[Remedy(option="params", name=name)] = str(value)
    for name, param in manifest.params.items():
        if name in plan.names:
            found[name] = f"{value_text(plan.names[name])} {param.unit}".strip()
    for line in plan.build.text.split("\n")[: plan.build.header_lines]:
        words = line.split(" ", 2)  # "#define", the name and the value
        if len(words) > 1:
            found[Remedy(option="defines", name=words[1])] = " ".join(words[2:])
    for name, buffer in plan.buffers.items():
        if buffer.data_key:
            found[f"data of {name}"] = f"#{buffer.data_key[:8]}"
    return found


def _texts(run: BaseRun, with_manifest: bool) -> dict[str, str]:
    """The first main file has no name here, so that two are compared whatever they are called."""
    files = {name: text for source in run.sources for name, text in source.files.items()}
    files = {"" if name == _main_name(run) else name: text for name, text in files.items()}
    if with_manifest and isinstance(run, Run):
        manifest = run.program.manifest.model_dump(mode="json", exclude_defaults=True)
        files["manifest"] = json.dumps(manifest, indent=1, ensure_ascii=False)
    return files


def _main_name(run: BaseRun) -> str:
    return next((source.main for source in run.sources), "no source")


def source_diff(before: BaseRun, after: BaseRun) -> tuple[str, ...]:
    # Different kernels' manifests differ everywhere, and a guessed one follows from the source.
    stated = all(isinstance(run, Run) and not run.program.guessed for run in (before, after))
    with_manifest = stated and before.subject == after.subject
    old = _texts(before, with_manifest)
    new = _texts(after, with_manifest)
    lines: list[str] = []
    for name in dict.fromkeys((*old, *new)):
        names = (name or _main_name(before), name or _main_name(after))
        lines += difflib.unified_diff(
            old.get(name, "").splitlines(), new.get(name, "").splitlines(), *names, lineterm=""
        )
    left_out = len(lines) - MOST_DIFF_LINES
    if left_out > 0:
        return (*lines[:MOST_DIFF_LINES], f"… and {left_out:,} more lines")
    return tuple(lines)


def _time_change(before: BaseRun, after: BaseRun, name: str, tolerance: float) -> TimeChange:
    def ms(timing: Timing) -> float:
        return timing.wall_ms if name == "wall" else timing.phases_ms[name]

    ratio = ratio_apart(before.timings, after.timings, ms, tolerance)
    if before.partial or after.partial:
        ratio = dataclasses.replace(ratio, change="ambiguous")
    old, new = map(median_timing, comparable(before.timings, after.timings))
    return TimeChange(name, ms(old), ms(new), ratio)


def _if_notable(time: TimeChange, judged: TimeChange, tolerance: float) -> TimeChange:
    """In a single sample, one interruption can make a small phase several times as long."""
    is_small = abs(time.after_ms - time.before_ms) < tolerance * judged.before_ms
    if time is judged or not is_small or time.ratio.change == "same":
        return time
    return dataclasses.replace(time, ratio=dataclasses.replace(time.ratio, change="ambiguous"))


def _headline(time: TimeChange, name: str, tolerance: float) -> str:
    ratio = time.ratio
    times = f"{duration(time.after_ms)} against {duration(time.before_ms)}"
    bounds = f"the change lies between {signed_share(ratio.low)} and {signed_share(ratio.high)}"
    if ratio.change in ("faster", "slower"):
        factors = sorted(max(each, 1 / each) for each in (ratio.low, ratio.median, ratio.high))
        low, middle, high = map(three_figures, factors)
        bounds = f"{middle}× {ratio.change} (between {low}× and {high}×)"
    elif ratio.change == "same":
        bounds = f"any change is within {tolerance * 100:g}%"
    return f"{name.capitalize()} is {times}: {bounds}."


def _captures(*runs: BaseRun) -> list[Capture]:
    return [run for run in runs if isinstance(run, Capture)]


def _capture_cautions(before: BaseRun, after: BaseRun) -> list[str]:
    cautions = ["A capture is one sample, so only a change of more than twofold counts."]
    if any(capture.spec.check for capture in _captures(before, after)):
        cautions.append("Checking slows the host: for true times, capture both without it.")
    timings = before.timing, after.timing
    builds_ms = [timing.host_ms.get("build", 0.0) for timing in timings]
    if max(builds_ms) > NOTABLE_BUILD_SHARE * min(timing.wall_ms for timing in timings):
        old, new = (timing.wall_ms - ms for timing, ms in zip(timings, builds_ms, strict=True))
        cautions.append(
            f"Apart from building kernels, which a driver may cache, it is {duration(new)} "
            f"against {duration(old)}."
        )
    return cautions


def _cautions(before: BaseRun, after: BaseRun, change: Change) -> list[str]:
    cautions = []
    for which, run in (("The baseline", before), ("This run", after)):
        if run.verdict in ("unsafe", "corrupt"):
            cautions.append(
                f"{which} is {run.verdict}{run.marks}, so its time is not that of a correct run."
            )
        if run.partial:
            cautions.append(f"{which} did not finish, so the times cannot be compared.")
    if not (isinstance(before, Run) and isinstance(after, Run)):
        return [*cautions, *_capture_cautions(before, after)]
    cautions += timing_cautions([before.timing], [after.timing])
    old, new = map(median_timing, comparable(before.timings, after.timings))
    work_before = before.plan.items * before.plan.steps
    work_after = after.plan.items * after.plan.steps
    if work_before != work_after:
        each_before_ms = max(old.wall_ms / work_before, 1e-300)
        ratio = new.wall_ms / work_after / each_before_ms
        text = f"{three_figures(1 / ratio)}× faster" if 0 < ratio < 0.5 else signed_share(ratio)
        cautions.append(f"The runs do different amounts of work. For each item and step: {text}.")
    if change == "ambiguous" and not (before.partial or after.partial):
        cautions.append(_why_ambiguous(min(len(before.timings), len(after.timings))))
    return cautions


def timing_cautions(before: Sequence[Timing], after: Sequence[Timing]) -> list[str]:
    """What was different about the measuring. Each side is a run's median, or a sweep's."""
    if not (before and after):
        return []
    cautions = []
    loads = [statistics.fmean(each.load_share or 0 for each in side) for side in (before, after)]
    if any(map(is_busy, loads)):
        cautions.append(
            f"The machine was noisy: other programs took {loads[0]:.0%} of the processor during "
            f"the baseline, and {loads[1]:.0%} during this one. The bounds allow for that."
        )
    if any(each.second_pass for each in (*before, *after)) and not both_unprofiled(before, after):
        cautions.append("Only one has an unprofiled time, so the profiled times are compared.")
    if (before[0].player == "c") != (after[0].player == "c"):
        cautions.append(
            "Python made the calls of one and C those of the other, which alone changes the time "
            "of short commands."
        )
    return cautions


def _why_ambiguous(repeats: int) -> str:
    if repeats < LEAST_REPEATS:
        return (
            f"With fewer than {LEAST_REPEATS} repeats the noise is unknown. "
            "Run both with 7 or more."
        )
    return "The repeats vary too much to tell. Run both with more repeats, on a quiet machine."


def compare_runs(
    before: BaseRun,
    after: BaseRun,
    metric: Metric = "wall",
    tolerance: float = TOLERANCE,
    with_outputs: bool = True,
) -> Comparison:
    both_timed = before.timing.device_timed and after.timing.device_timed
    if metric != "wall" and not both_timed:
        raise InputError("One of these has no device times, so only the wall time can be compared.")
    names = ("wall", *PHASES) if both_timed else ("wall",)
    times = {name: _time_change(before, after, name, tolerance) for name in names}
    if _captures(before, after):
        times = {name: _if_notable(time, times[metric], tolerance) for name, time in times.items()}
    old = _settings(before)
    new = _settings(after)
    change = times[metric].ratio.change
    second_pass = bool(before.timing.second_pass or after.timing.second_pass)
    unprofiled = second_pass and both_unprofiled(before.timings, after.timings)
    name = METRIC_NAMES[metric]
    if unprofiled and metric == "wall":
        name = f"unprofiled {name}"
    return Comparison(
        change=change,
        headline=_headline(times[metric], name, tolerance),
        unprofiled=unprofiled,
        cautions=tuple(_cautions(before, after, change)),
        settings=tuple(
            _setting_change(name, old.get(name, "–"), new.get(name, "–"))
            for name in dict.fromkeys((*old, *new))
            if old.get(name) != new.get(name)
        ),
        times=tuple(times.values()),
        outputs=tuple(compare_outputs(before, after)) if with_outputs else (),
        source_diff=source_diff(before, after),
        source_noun="kernels' source" if _captures(before, after) else "source",
    )


@dataclass(frozen=True)
class PointChange:
    """One configuration that two sweeps both have."""

    label: str
    before: Point
    after: Point
    before_samples: Samples | None  # those that were compared
    after_samples: Samples | None
    ratio: Ratio | None  # None where either has no time


def fixed_differences(before: Sweep, after: Sweep) -> list[SettingChange]:
    """The settings that neither sweep varies, but which are not the same in both."""
    if not (before.points and after.points):
        return []
    specs = [before.points[0].spec, after.points[0].spec]
    found = []
    for axis in varying_axes(specs):
        if axis not in (*before.axes, *after.axes):
            old = before.text(before.points[0], axis)
            new = after.text(after.points[0], axis)
            if old != new:
                found.append(SettingChange(axis_label(axis), old, new))
    return found


def compare_sweeps(
    before: Sweep, after: Sweep, metric: Metric, tolerance: float = TOLERANCE
) -> list[PointChange]:
    """The points that both sweeps have, matched by the settings that vary in either."""
    axes = tuple(dict.fromkeys((*before.axes, *after.axes)))
    earlier = {before.describe(point, axes): point for point in before.points}
    found = []
    for point in after.points:
        label = after.describe(point, axes)
        if label not in earlier:
            continue
        label_shown = label or after.describe(point)
        found.append(_point_change(label_shown, earlier[label], point, metric, tolerance))
    return found


def _point_change(
    label: str, before: Point, after: Point, metric: Metric, tolerance: float
) -> PointChange:
    first = before.samples(metric)
    second = after.samples(metric)
    ratio = None
    if first and second and before.timing and after.timing:
        if metric == "wall" and not both_unprofiled([before.timing], [after.timing]):
            first = before.wall or first
            second = after.wall or second
        first = first.taken_apart(before.timing.load_share)
        second = second.taken_apart(after.timing.load_share)
        ratio = second.against(first, tolerance)
    return PointChange(label, before, after, first, second, ratio)
