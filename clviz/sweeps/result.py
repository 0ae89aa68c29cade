"""A sweep: many configurations of a kernel, each measured and checked."""

import math
import secrets
import statistics
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from clviz.analysis.noise import TOLERANCE, Ratio, busy_note, drift_of, ratio_of, slowing_of
from clviz.model.base import Frozen
from clviz.model.device import Device
from clviz.model.errors import InputError
from clviz.model.events import PHASES
from clviz.model.finding import Finding, Verdict
from clviz.model.remedy import Sentence, Voice, worded
from clviz.model.spec import Spec
from clviz.model.timing import Metric, Timing
from clviz.sweeps.axes import Value, axis_value, check_axis, setting_text, value_text

Ms: TypeAlias = Annotated[float, Field(ge=0, allow_inf_nan=False)]
METRIC_NAMES: dict[Metric, str] = {"wall": "end-to-end time", "kernel": "kernel time"}
Status: TypeAlias = Literal["measured", "illegal", "build-failed", "crashed", "timed-out", "failed"]
# Why a point has the repeats that it has. Empty while it is still being sampled.
Ending: TypeAlias = Literal["", "repeats", "settled", "budget", "limit", "stopped"]


def metric_named(word: str | None) -> Metric | None:
    found = next((metric for metric in METRIC_NAMES if metric == word), None)
    if word is not None and found is None:
        raise InputError(
            f"The time cannot be '{word}'. Choose wall, which is end to end, or kernel."
        )
    return found


class Samples(Frozen):
    """The repeats of one time, in the order taken, with the quartiles that every redraw needs."""

    values_ms: tuple[Ms, ...] = Field(min_length=1)
    low_ms: Ms
    median_ms: Ms
    high_ms: Ms
    # For repeats that were taken in a row, not in turns with those of the other points.
    drift: float = Field(default=1.0, ge=1, allow_inf_nan=False)
    slowing: float = Field(default=1.0, ge=1, allow_inf_nan=False)

    def against(self, first: "Samples", tolerance: float = TOLERANCE) -> Ratio:
        drift = first.drift * self.drift * max(first.slowing, self.slowing)
        return ratio_of(first.values_ms, self.values_ms, tolerance, drift)

    def taken_apart(self, load_share: float | None) -> Self:
        """To be held against repeats that were taken at another time."""
        allowances = {"drift": drift_of(self.values_ms), "slowing": slowing_of(load_share)}
        return self.model_copy(update=allowances)

    @classmethod
    def of(cls, values_ms: Sequence[float]) -> Self:
        low = median = high = values_ms[0]
        if len(values_ms) > 1:
            low, median, high = statistics.quantiles(values_ms, method="inclusive")
        return cls(values_ms=tuple(values_ms), low_ms=low, median_ms=median, high_ms=high)


class Point(Frozen):
    """One configuration, with no output: `run_key` names a kept run, and `spec` can run again."""

    spec: Spec  # with the manifest's defaults and the device's key filled in
    series: str = ""  # the caller's name for the line that it belongs to
    status: Status = "measured"
    reason: str = ""  # why there is no measurement
    reason_parts: Sentence = ()  # the same, where that names an option
    verdict: Verdict = "unchecked"  # of its worst repeat
    findings: tuple[Finding, ...] = ()
    checked: str = ""
    timing: Timing | None = None  # the median end-to-end repeat
    wall: Samples | None = None
    unprofiled: Samples | None = None  # where its repeats had a second pass
    kernel: Samples | None = None
    ending: Ending = ""
    local_size: tuple[int, ...] | None = None
    groups: int | None = None
    work_bytes: float | None = None
    work_flops: float | None = None
    run_key: str = ""
    position: tuple[int, ...] = ()  # in each of the lists that its sweep was asked for

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if len({self.timing is None, self.wall is None, self.kernel is None}) > 1:
            raise ValueError("a point has all of its times or none")
        if self.timing and set(self.timing.phases_ms) != set(PHASES):
            raise ValueError("a point's timing has every phase")
        return self

    def worded(self, voice: Voice) -> Self:
        """With the options in its reason and its fixes named as one front end names them."""
        findings = tuple(finding.worded(voice) for finding in self.findings)
        reason = worded(self.reason_parts, voice) or self.reason
        return self.model_copy(update={"findings": findings, "reason": reason})

    def samples(self, metric: Metric) -> Samples | None:
        return self.end_to_end if metric == "wall" else self.kernel

    @property
    def end_to_end(self) -> Samples | None:
        """The times to judge by: the unprofiled ones, where there are some."""
        return self.unprofiled or self.wall

    @property
    def program_timing(self) -> Timing | None:
        return self.timing.without_measuring() if self.timing else None

    def ms(self, metric: Metric) -> float:
        """The median, or NaN where there is none."""
        samples = self.samples(metric)
        return samples.median_ms if samples else math.nan

    @property
    def faulty(self) -> bool:
        return self.verdict in ("unsafe", "corrupt")

    @property
    def sound(self) -> bool:
        """Whether its time may count for a best or a crossover."""
        return self.status == "measured" and self.wall is not None and not self.faulty

    @property
    def work(self) -> int:
        return (self.spec.items or 1) * (self.spec.steps or 1)

    @property
    def outcome(self) -> str:
        """One word for lists: the verdict, or why there is no measurement."""
        return self.verdict if self.status == "measured" else self.status

    @property
    def remark(self) -> str:
        """The sentence behind `outcome`."""
        if self.reason:
            return self.reason
        return self.findings[0].message if self.faulty and self.findings else self.checked


class SweepOrigin(Frozen):
    """What a sweep was asked for, so that it goes on only as the same sweep."""

    lists: dict[str, tuple[str, ...]]  # by axis: its values, as text
    where: tuple[str, ...] = ()
    digests: tuple[str, ...] = ()  # of each kernel with its manifest and data
    trials: int | None = None  # of a search
    seed: int = 0
    space_size: int = 0  # before any was left out


class Sweep(Frozen):
    """Plain data, which holds all that is needed to draw and compare its points."""

    key: str = Field(default_factory=lambda: secrets.token_hex(8))
    name: str = ""
    notes: str = ""
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    axes: tuple[str, ...] = ()  # the settings that vary
    points: tuple[Point, ...] = ()  # those reached so far, in the order asked for
    planned: int = 0
    metric: Metric = "wall"  # with `kernel`, each point has only one end-to-end run
    devices: dict[str, Device] = Field(default_factory=dict)  # by key
    kernel_names: dict[str, str] = Field(default_factory=dict)  # short, by `Spec.kernel`
    units: dict[str, str] = Field(default_factory=dict)  # of the parameters, by axis
    sources: dict[str, dict[str, str]] = Field(default_factory=dict)  # each kernel's files
    elapsed_s: float = 0.0
    partial: str = ""  # why it ended early, if it did
    running: bool = False  # a snapshot: later ones have the same key
    origin: SweepOrigin | None = None
    # Its points were measured one after another, so only a final can name the best.
    needs_final: bool = False
    finalists: dict[int, Point] = Field(default_factory=dict)  # measured again, by index
    remarks: tuple[str, ...] = ()  # on workers that were lost or sent away

    @model_validator(mode="after")
    def _axes_exist(self) -> Self:
        for axis in self.axes:
            check_axis(axis, ValueError)
        if not all(0 <= index < len(self.points) for index in self.finalists):
            raise ValueError("a finalist is one of the points")
        return self

    @property
    def title(self) -> str:
        title = self.name or "Sweep"
        if self.partial:
            return f"{title} (partial)"
        return title

    @property
    def busy_note(self) -> str:
        return busy_note(point.timing for point in self.points if point.timing)

    def time_name(self, metric: Metric) -> str:
        """Says so where the times that it judges by were taken with no profiling."""
        if metric == "wall" and any(point.unprofiled for point in self.points):
            return f"unprofiled {METRIC_NAMES[metric]}"
        return METRIC_NAMES[metric]

    def worded(self, voice: Voice) -> Self:
        return self.model_copy(update={"points": tuple(each.worded(voice) for each in self.points)})

    def judged(self, index: int) -> Point:
        """A point as its latest measurement has it."""
        return self.finalists.get(index, self.points[index])

    def device_label(self, key: str | None) -> str:
        if key not in self.devices:
            return key or "default device"
        label = self.devices[key].label
        twins = [other for other, device in self.devices.items() if device.label == label]
        return f"{label} #{twins.index(key) + 1}" if len(twins) > 1 else label

    def value(self, point: Point, axis: str) -> Value:
        """A number where the setting is one, and otherwise text that a person can read."""
        if axis == "device":
            return self.device_label(point.spec.device)
        if axis == "kernel":
            return self.kernel_names.get(point.spec.kernel, point.spec.kernel)
        return axis_value(point.spec, axis)

    def values(self, axis: str) -> list[Value]:
        """Numbers in rising order, then the rest as they came."""
        found = dict.fromkeys(self.value(point, axis) for point in self.points)
        return sorted(found, key=lambda value: math.inf if isinstance(value, str) else value)

    def text(self, point: Point, axis: str) -> str:
        return value_text(self.value(point, axis))

    def describe(self, point: Point, axes: Sequence[str] | None = None) -> str:
        """Such as "CPU Ryzen, 4,096 items, work-group 64"."""
        if axes is None:
            axes = self.axes or ("kernel",)
        return ", ".join(setting_text(axis, self.value(point, axis)) for axis in axes)
