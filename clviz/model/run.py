"""A run: what was asked, what was measured, and what was found."""

import abc
import dataclasses
import functools
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self, TypedDict

from clviz.model.base import Array
from clviz.model.device import Device
from clviz.model.events import EventLog
from clviz.model.finding import Finding, Verdict
from clviz.model.inspection import Inspection
from clviz.model.limits import DeviceLimits
from clviz.model.plan import OutputPlan, Plan
from clviz.model.program import Program, Source
from clviz.model.spec import work_group_text
from clviz.model.timing import Quartiles, Timing, median_timing, program_times_ms
from clviz.model.types import components
from clviz.model.units import count


class Overrun(TypedDict):
    """Where a buffer's guard zone changed, in elements counted from the buffer's start."""

    buffer: str
    first: int
    last: int
    count: int


@dataclass(frozen=True, eq=False)
class Channel:
    """One scalar series that can be plotted and checked: an output, or one component of it."""

    name: str
    output: str
    plan: OutputPlan
    values: Array  # [row, recorded item]
    expected: Array | None = None  # may have fewer rows than the values
    damage: Array | None = None  # `Damage` codes; None where nothing is wrong


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseRun(abc.ABC):
    """What was measured and found, whoever made the calls. A view that needs no more takes this.

    It has every repeat's timing, and the outputs, events and findings of the worst repeat.
    """

    records: dict[str, Array]  # output: [row, recorded item]
    steps_done: int
    timings: tuple[Timing, ...]  # one for each repeat; never empty
    shown_repeat: int = 0  # the repeat that the records and events come from
    events: EventLog = field(default_factory=EventLog)
    setup_ms: dict[str, float] = field(default_factory=dict)
    expected: dict[str, Array] = field(default_factory=dict)  # by output
    damage: dict[str, Array] = field(default_factory=dict)  # by channel
    # By output: when each row was read, where the rounds of the log do not say.
    arrivals_ns: dict[str, Array] = field(default_factory=dict)
    verdict: Verdict = "unchecked"
    findings: tuple[Finding, ...] = ()
    checked: str = ""  # what the verdict was checked against, and how much
    partial: str = ""  # why the run ended early, if it did
    traces_left_out: bool = False  # of the file that it was read from
    log: str = ""  # what the kernel and the driver printed
    running: bool = False  # a snapshot: later ones have the same key and more rows
    limits: DeviceLimits | None = None  # of the device, where they had been measured
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    name: str = ""
    notes: str = ""
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))

    @property
    @abc.abstractmethod
    def subject(self) -> str:
        """A short name for what ran."""

    @property
    @abc.abstractmethod
    def devices(self) -> tuple[Device, ...]: ...

    @property
    @abc.abstractmethod
    def sources(self) -> tuple[Source, ...]:
        """Of the kernels that ran."""

    @property
    @abc.abstractmethod
    def outputs(self) -> dict[str, OutputPlan]:
        """The primary output is first."""

    @property
    @abc.abstractmethod
    def steps(self) -> int:
        """How long the time axis is, once the run has ended."""

    @property
    @abc.abstractmethod
    def settings(self) -> str:
        """How it ran, in a line."""

    @property
    def device_label(self) -> str:
        labels = dict.fromkeys(device.label for device in self.devices)
        return " and ".join(labels) or "no device"

    @property
    def inputs(self) -> list[Array]:
        """The data that it holds beside its outputs, so that it can be run again."""
        return []

    @property
    def forced(self) -> bool:
        return False

    @property
    def dt(self) -> float | None:
        """The simulated time of one step, in `time_unit`."""
        return None

    @property
    def time_unit(self) -> str:
        return ""

    def items_per_group(self, output: str) -> int | None:
        """How many neighbouring items one work-group makes, where that is known."""
        return None

    def but(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def without_traces(self) -> Self:
        """The verdict, findings, times and events stay."""
        if not self.records:
            return self
        return self.but(records={}, expected={}, damage={}, traces_left_out=True)

    @functools.cached_property
    def timing(self) -> Timing:
        return median_timing(self.timings)

    @property
    def wall_quartiles_ms(self) -> Quartiles:
        return Quartiles.of([timing.wall_ms for timing in self.timings])

    @functools.cached_property
    def program_timing(self) -> Timing:
        """What is shown first and judged by: the median repeat, less what measuring added."""
        return self.timing.without_measuring()

    @property
    def program_times_ms(self) -> list[float]:
        return program_times_ms(self.timings)

    @property
    def program_quartiles_ms(self) -> Quartiles:
        return Quartiles.of(self.program_times_ms)

    @functools.cached_property
    def channels(self) -> dict[str, Channel]:
        found = {}
        for output, record in self.records.items():
            plan = self.outputs[output]
            expected = {}
            if output in self.expected:
                expected = dict(components(self.expected[output], output))
            for name, values in components(record, output):
                damage = self.damage.get(name)
                found[name] = Channel(name, output, plan, values, expected.get(name), damage)
        return found

    @property
    def marks(self) -> str:
        """What must be said wherever the run appears."""
        marks = []
        if self.forced:
            marks.append("forced race")
        if self.partial:
            marks.append("partial")
        return f" ({', '.join(marks)})" if marks else ""

    @property
    def title(self) -> str:
        return (self.name or f"{self.subject} · {self.device_label}") + self.marks


@dataclass(frozen=True, eq=False, kw_only=True)
class Run(BaseRun):
    """A run that clviz planned and made itself."""

    program: Program
    plan: Plan
    inspection: Inspection | None = None

    @property
    def subject(self) -> str:
        return self.program.name

    @property
    def devices(self) -> tuple[Device, ...]:
        return (self.plan.device,)

    @property
    def sources(self) -> tuple[Source, ...]:
        return (self.program.source,)

    @property
    def inputs(self) -> list[Array]:
        return [*self.program.data.values(), *self.program.expected.values()]

    @property
    def outputs(self) -> dict[str, OutputPlan]:
        return self.plan.outputs

    @property
    def steps(self) -> int:
        return self.plan.steps

    @property
    def forced(self) -> bool:
        return self.plan.spec.force_race

    @property
    def dt(self) -> float | None:
        return self.plan.dt

    @property
    def time_unit(self) -> str:
        return self.plan.time_unit

    def items_per_group(self, output: str) -> int | None:
        return self.plan.items_per_group(output)

    @property
    def title(self) -> str:
        name = self.name or f"{self.subject} · {self.device_label} · {self.plan.locking}"
        return name + self.marks

    @property
    def settings(self) -> str:
        plan = self.plan
        parts = [count(plan.items, "item")]
        if self.program.manifest.uses_steps:
            parts.append(count(plan.steps, "step"))
        parts.append(f"work-group {work_group_text(plan.main_launch.local_size)}")
        parts.append(f"locking {plan.locking}")
        if plan.finish != "never":
            parts.append({"end": "finish at the end", "step": "finish each step"}[plan.finish])
        parts.append(f"{plan.host_memory} memory")
        return ", ".join(parts)
