"""A capture: a run whose calls another program made."""

from dataclasses import dataclass, field
from typing import Self

from pydantic import Field

from clviz.captures.spec import CaptureSpec
from clviz.model.base import Array, Frozen
from clviz.model.device import Device, key_on
from clviz.model.finding import Finding
from clviz.model.kept import KeptLaunch
from clviz.model.machine import Machine
from clviz.model.plan import OutputPlan
from clviz.model.program import Source
from clviz.model.run import BaseRun
from clviz.model.timing import TransferTime
from clviz.model.units import count


def launch_label_of(finding: Finding) -> str:
    """A replayed launch's buffer is named LABEL.ARG."""
    return (finding.output or "").partition(".")[0]


class ProgramBuild(Frozen):
    """All the builds of one source with the same options."""

    source: int | None  # among the capture's sources; None for a binary, SPIR-V or a link
    options: str
    kernels: tuple[str, ...]  # those that the program made of it
    count: int
    failed: int
    total_ms: float
    repeats: int  # how many came after the first for their process and device
    repeats_ms: float


class CallCount(Frozen):
    """All the calls of one OpenCL function, and the host's time in them."""

    name: str
    count: int
    total_ms: float


class RemadeBuffer(Frozen):
    """Buffers of one use and size that were made again and again between launches."""

    name: str
    size_bytes: int
    count: int
    total_ms: float


class CaptureFacts(Frozen):
    """What a capture knows beyond any run, and a run file stores as it is."""

    spec: CaptureSpec
    exit_status: int | None = None  # negative for a signal; None while the program runs
    stopped: bool = False  # by the user
    link_lost: bool = False  # to the machine that it ran on
    devices: tuple[Device, ...] = ()
    watched: dict[str, OutputPlan] = Field(default_factory=dict)
    structs: dict[str, dict[str, str]] = Field(default_factory=dict)  # of the watched outputs
    calls: tuple[CallCount, ...] = ()
    sources: tuple[Source, ...] = ()
    builds: tuple[ProgramBuild, ...] = ()
    remade_buffers: tuple[RemadeBuffer, ...] = ()
    unchanged_uploads: tuple[TransferTime, ...] = ()
    kept: tuple[KeptLaunch, ...] = ()
    watchable: tuple[str, ...] = ()  # each KERNEL.ARG whose buffer the program read back
    printing_kept: bool = False  # whether the log is what the program printed
    machine: str = ""  # the label of the machine that it ran on, unless that was this one
    host: str = ""  # that label again, where it is all that --host needs

    def on_machine(self, machine: Machine) -> Self:
        """With its devices named as an engine names those of another machine."""
        label = machine.label
        place = {"machine": label, "host": machine.plain_host}
        devices = tuple(
            device.model_copy(update=place | {"key": key_on(label, device.key)})
            for device in self.devices
        )
        kept = tuple(
            launch.model_copy(update={"device_key": key_on(label, launch.device_key)})
            for launch in self.kept
        )
        return self.model_copy(update=place | {"devices": devices, "kept": kept})


@dataclass(frozen=True, eq=False, kw_only=True)
class Capture(BaseRun):
    """Its wall time runs from the program's first OpenCL call to the end of its last."""

    facts: CaptureFacts
    blobs: dict[str, Array] = field(default_factory=dict)  # the bytes that kept launches name

    @property
    def spec(self) -> CaptureSpec:
        return self.facts.spec

    @property
    def failed(self) -> bool:
        return bool(self.facts.exit_status or self.facts.link_lost) and not self.facts.stopped

    def kept_launch(self, kernel: str, number: int | None = None) -> KeptLaunch | None:
        """With no number, the kernel's first that was kept."""
        own = (launch for launch in self.facts.kept if launch.kernel == kernel)
        return next((launch for launch in own if number in (None, launch.number)), None)

    @property
    def accused_launch(self) -> KeptLaunch | None:
        """The one whose results differed on the reference device."""
        labels = [launch_label_of(each) for each in self.findings if each.severity == "corrupt"]
        return next((launch for launch in self.facts.kept if launch.label in labels), None)

    def source_of(self, kernel: str) -> Source | None:
        for build in self.facts.builds:
            if kernel in build.kernels and build.source is not None:
                return self.sources[build.source]
        return None

    @property
    def subject(self) -> str:
        return self.spec.program_name

    @property
    def devices(self) -> tuple[Device, ...]:
        return self.facts.devices

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.facts.sources

    @property
    def inputs(self) -> list[Array]:
        return list(self.blobs.values())

    @property
    def outputs(self) -> dict[str, OutputPlan]:
        return self.facts.watched

    @property
    def steps(self) -> int:
        return max(1, self.steps_done)

    @property
    def settings(self) -> str:
        launches = sum(kernel.launches for kernel in self.timing.kernels)
        calls = sum(call.count for call in self.facts.calls)
        return f"{count(launches, 'launch', 'launches')} in {count(calls, 'call')}"
