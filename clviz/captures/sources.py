"""The sources that a program built, and what they say of each kernel's parameters."""

import collections
import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from clviz.captures.log import ProcessLog
from clviz.captures.objects import BuildSeen, KernelSeen
from clviz.captures.result import ProgramBuild
from clviz.model.errors import ClvizError
from clviz.model.options import build_choices
from clviz.model.program import Source
from clviz.model.types import split_type
from clviz.reader.guess.kernel import Kernel, read_kernel
from clviz.reader.source import read_source

MOST_SOURCE_CHARACTERS = 12 << 20  # of them all, so that a run file's index stays within its limit
MOST_BUILDS = 5000


class Element(NamedTuple):
    """The type of a value or of a buffer's elements, with the structs that it needs."""

    type: str
    structs: dict[str, dict[str, str]]


BYTES = Element("uchar", {})


@dataclass
class BuiltSource:
    """A source with its includes pasted in, and the options that it was built with."""

    place: int  # among the capture's sources
    source: Source
    defines: dict[str, str]
    options: tuple[str, ...]
    _kernels: dict[str, Kernel | None] = field(default_factory=dict)

    def read(self, name: str) -> Kernel | None:
        """None where the source is beyond clviz's reader. This is slow, and is done once."""
        if name not in self._kernels:
            self._kernels[name] = None
            with contextlib.suppress(ClvizError):
                self._kernels[name] = read_kernel(self.source, self.defines, name)
        return self._kernels[name]


def _choices(options: str) -> dict[str, Any]:
    try:
        return build_choices(options)
    except ClvizError:  # the driver will have refused them too
        return build_choices("")


class Sources:
    """Each distinct source is read once, while the files that it includes are still there."""

    def __init__(self, scratch: Path) -> None:
        self._folder = scratch / "sources"
        self._places: dict[tuple[bytes, tuple[Path, ...]], int | None] = {}
        self._built: dict[tuple[bytes, str, str], BuiltSource | None] = {}
        self._characters = 0
        self.all: list[Source] = []

    def of_build(self, process: ProcessLog, build: BuildSeen) -> BuiltSource | None:
        """None for a binary, SPIR-V, a linked program, or a source that is past the limits."""
        text = process.objects.sources.get(build.source)
        if text is None:
            return None
        key = text, build.options, build.folder
        if key not in self._built:
            self._built[key] = self._read(text, build)
        return self._built[key]

    def of_kernel(self, process: ProcessLog, kernel: KernelSeen) -> BuiltSource | None:
        build = process.objects.builds.get(kernel.build)
        return self.of_build(process, build) if build else None

    def _read(self, text: bytes, build: BuildSeen) -> BuiltSource | None:
        choices = _choices(build.options)
        folders = tuple(Path(build.folder, each) for each in (*choices["include_dirs"], "."))
        if (text, folders) not in self._places:
            self._places[text, folders] = self._add(text, folders)
        place = self._places[text, folders]
        if place is None:
            return None
        return BuiltSource(place, self.all[place], choices["defines"], choices["build_options"])

    def _add(self, text: bytes, include_dirs: Sequence[Path]) -> int | None:
        if self._characters + len(text) > MOST_SOURCE_CHARACTERS:
            return None
        path = self._folder / f"source{len(self.all) + 1}.cl"
        try:
            self._folder.mkdir(exist_ok=True)
            path.write_bytes(text)
            source, _ = read_source(path, include_dirs)
        except (ClvizError, OSError):
            return None
        self._characters += len(source.text)
        self.all.append(source)
        return len(self.all) - 1


class Parameters:
    """What the driver says of a kernel's parameters, and the source where that is too little."""

    def __init__(self, sources: Sources, process: ProcessLog, kernel: KernelSeen) -> None:
        self._built = sources.of_kernel(process, kernel)
        self._seen = kernel

    @functools.cached_property
    def _read(self) -> Kernel | None:
        kernel = self._built.read(self._seen.name) if self._built else None
        if kernel and len(kernel.function.args) == len(self._seen.parameters):
            return kernel
        return None

    def name(self, index: int) -> str:
        if name := self._seen.parameters[index].name:
            return name
        return self._read.function.args[index].name if self._read else f"arg{index}"

    def element(self, index: int) -> Element | None:
        """A driver gives a typedef's own name, which only the source can explain."""
        type_name = self._seen.parameters[index].type
        if split_type(type_name):
            return Element(type_name, {})
        if self._read is None:
            return None
        type_name = self._read.function.args[index].type
        return Element(type_name, self._read.unit.structs_in(type_name))

    def is_read_only(self, index: int) -> bool:
        """By its declaration."""
        return self._seen.parameters[index].read_only

    def writes(self, index: int) -> bool | None:
        """Whether the kernel writes through this parameter, or None where there is no telling."""
        seen = self._seen.parameters[index]
        if seen.read_only or seen.write_only:
            return seen.write_only
        if self._read is None:
            return None
        accesses = self._read.usage.of(self._read.function.args[index].name)
        if not accesses:
            return None
        return any(access.kind != "read" for access in accesses)


@dataclass
class _Builds:
    """The builds of one source with the same options."""

    source: int | None
    options: str
    kernels: dict[str, None] = field(default_factory=dict)
    times_ms: list[float] = field(default_factory=list)
    repeats_ms: list[float] = field(default_factory=list)
    failed: int = 0


def builds_of(processes: Sequence[ProcessLog], sources: Sources) -> tuple[ProgramBuild, ...]:
    """In the order of each one's first."""
    groups: dict[object, _Builds] = {}
    for process in processes:
        objects = process.objects
        kernels = collections.defaultdict(list)
        for kernel in objects.kernels.values():
            kernels[kernel.build].append(kernel.name)
        built_here = set()
        for number, build in objects.builds.items():
            row = process.row_of(build.row)
            if row < 0:
                continue
            built = sources.of_build(process, build)
            identity = objects.sources.get(build.source, tuple(kernels[number]))
            key = identity, build.options
            group = groups.setdefault(key, _Builds(built.place if built else None, build.options))
            call = process.log.rows[row]
            took_ms = int(call["call_end"] - call["call_start"]) / 1e6
            group.times_ms.append(took_ms)
            group.kernels |= dict.fromkeys(kernels[number])
            group.failed += bool(process.records["status"][row])
            if (key, build.device) in built_here and identity:
                group.repeats_ms.append(took_ms)
            built_here.add((key, build.device))
    return tuple(
        ProgramBuild(
            source=group.source,
            options=group.options,
            kernels=tuple(group.kernels),
            count=len(group.times_ms),
            failed=group.failed,
            total_ms=sum(group.times_ms),
            repeats=len(group.repeats_ms),
            repeats_ms=sum(group.repeats_ms),
        )
        for group in list(groups.values())[:MOST_BUILDS]
    )
