"""A part's measurements, arranged for wording, and the phrases that answers share."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from clviz.analysis.noise import LEAST_MS
from clviz.model.device import Device
from clviz.model.run import Run
from clviz.model.timing import Metric
from clviz.model.units import duration
from clviz.studies.definition import Part
from clviz.studies.result import PartResult, Results, case_of
from clviz.sweeps.axes import Value, axis_value, setting_text, value_text
from clviz.sweeps.result import Point, Samples, Sweep

MEASURES: dict[Metric, str] = {"wall": "end to end", "kernel": "in the kernel"}
Key = TypeVar("Key")


def device_tags(devices: Iterable[Device]) -> dict[str, str]:
    """By key: CPU or GPU, or the whole name where two would be alike. Never with a colon."""
    labels = {device.key: device.label.replace(":", "") for device in devices}
    kinds = [label.split()[0] for label in labels.values()]
    tags = [
        kind if kinds.count(kind) == 1 else label
        for kind, label in zip(kinds, labels.values(), strict=True)
    ]
    return {
        key: tag if tags.count(tag) == 1 else f"{tag} #{tags[: at + 1].count(tag)}"
        for at, (key, tag) in enumerate(zip(labels, tags, strict=True))
    }


@dataclass(frozen=True, eq=False)
class Row:
    """One point, with what a sentence calls it."""

    point: Point
    device: Device
    tag: str
    case: str
    sweep: Sweep

    def samples(self, metric: Metric) -> Samples:
        found = self.point.samples(metric)
        assert found, "only measured points have times"
        return found

    def ms(self, metric: Metric) -> float:
        return max(self.samples(metric).median_ms, LEAST_MS)

    def took(self, metric: Metric) -> str:
        time = duration(self.ms(metric))
        return f"{time} (unchecked)" if self.point.verdict == "unchecked" else time

    def at(self, axis: str) -> Value:
        return axis_value(self.point.spec, axis)

    def number(self, axis: str) -> float:
        """A count stays an int, and so is printed as one."""
        value = self.at(axis)
        assert not isinstance(value, str), "only the rows of a line have a number"
        return value

    def setting(self, axis: str) -> str:
        value = self.at(axis)
        return setting_text(axis, value if axis in ("items", "steps") else value_text(value))

    @property
    def size(self) -> tuple[int, int]:
        return self.point.spec.items or 1, self.point.spec.steps or 1


@dataclass(frozen=True, eq=False)
class PartEvidence:
    """A part's result, with the sweeps and runs that it refers to. Answers see nothing else."""

    result: PartResult
    sweeps: Sequence[Sweep]
    runs: Mapping[str, Run]

    @classmethod
    def of(cls, result: PartResult, results: Results) -> Self:
        held = {sweep.key: sweep for sweep in results.sweeps}
        return cls(
            result,
            [held[key] for key in result.sweep_keys if key in held],
            {run.key: run for run in results.runs if isinstance(run, Run)},
        )

    @property
    def part(self) -> Part:
        return self.result.part

    @property
    def busy_note(self) -> str:
        return next((sweep.busy_note for sweep in self.sweeps if sweep.busy_note), "")

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The part's own first.

        The other only if it was repeated as well, and was not ruled out.
        """
        return ("wall", "kernel") if self.part.time == "wall" else ("kernel",)

    @functools.cached_property
    def tags(self) -> dict[str, str]:
        devices = {key: device for sweep in self.sweeps for key, device in sweep.devices.items()}
        return device_tags(devices.values())

    @functools.cached_property
    def rows(self) -> list[Row]:
        return [
            Row(point, sweep.devices[key], self.tags[key], case_of(sweep, point), sweep)
            for sweep in self.sweeps
            for point in sweep.points
            if (key := point.spec.device) in sweep.devices
        ]

    @property
    def measured(self) -> list[Row]:
        return [
            row for row in self.rows if row.point.wall and row.point.kernel and row.point.timing
        ]

    @property
    def sound(self) -> list[Row]:
        """Only these may win anything."""
        return [row for row in self.measured if row.point.sound]

    def lines(self) -> dict[tuple[str, str], list[Row]]:
        """By device and case: the sound points with a number on the part's axis, rising."""
        along = self.part.along
        numeric = [row for row in self.sound if not isinstance(row.at(along), str)]
        return {
            (tag, case): sorted(line, key=lambda row: row.number(along))
            for tag, rows in by_device(numeric).items()
            for case, line in by_case(rows).items()
        }

    def with_case(self, case: str) -> str:
        """A clause that names the case, if there are several."""
        return f", with “{case}”" if len(by_case(self.rows)) > 1 else ""

    def where(self, tag: str, case: str) -> str:
        """Opens a sentence."""
        return f"On the {tag}{self.with_case(case)}"

    def streamed_run(self, row: Row) -> Run | None:
        """The row's run, if it was kept and was streamed."""
        run = self.runs.get(row.point.run_key)
        return run if run and run.plan.stream else None


def _grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    found: dict[Key, list[Row]] = {}
    for row in rows:
        found.setdefault(key(row), []).append(row)
    return found


def by_device(rows: Iterable[Row]) -> dict[str, list[Row]]:
    return _grouped(rows, lambda row: row.tag)


def by_route(rows: Iterable[Row]) -> dict[tuple[str, str], list[Row]]:
    """By device and kind of host memory, which between them set the pace of a transfer."""
    return _grouped(rows, lambda row: (row.tag, row.point.spec.host_memory or "pageable"))


def by_case(rows: Iterable[Row]) -> dict[str, list[Row]]:
    return _grouped(rows, lambda row: row.case)


def largest(rows: Sequence[Row]) -> list[Row]:
    """Times compare only for the same work, so these are the rows of the largest size."""
    size = max((row.size for row in rows), key=lambda size: size[0] * size[1], default=None)
    return [row for row in rows if row.size == size]


def fastest(rows: Iterable[Row], metric: Metric) -> Row:
    return min(rows, key=lambda row: row.ms(metric))


def times(factor: float) -> str:
    """Keeps two decimals further up than `units.times`, as answers often rest on small gains."""
    if factor >= 9.95:
        return f"{factor:,.0f}×"
    if factor >= 1.5:
        return f"{factor:.1f}×"
    return f"{factor:.2f}×"


def versus(subject: Samples, other: Samples) -> str:
    """Follows "is", and comes before the other's name.

    A difference that noise could explain is not claimed.
    """
    ratio = subject.against(other)
    if ratio.change in ("faster", "slower"):
        return f"{times(max(ratio.median, 1 / ratio.median))} {ratio.change} than"
    return "as fast as" if ratio.change == "same" else "not clearly different from"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
