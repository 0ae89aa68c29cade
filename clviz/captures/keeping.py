"""Describes the launches that the layer kept, so that clviz can make them again."""

import collections
import itertools
import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clviz.captures.images import ADDRESSING, FILTERING, pixel_of
from clviz.captures.log import ProcessLog
from clviz.captures.result import Capture, launch_label_of
from clviz.captures.sources import BYTES, Element, Parameters, Sources
from clviz.captures.spec import EVERY_NUMBER, larger_budget
from clviz.captures.tapes import NoteKind, TapeNote
from clviz.model.base import Array
from clviz.model.errors import nearest
from clviz.model.finding import Finding
from clviz.model.kept import KeptArg, KeptLaunch
from clviz.model.remedy import Remedy
from clviz.model.types import dtype_of
from clviz.model.units import count, listed

# By the layer's Refusal.
_OVER_BUDGET = 1
MOST_LATER_LAUNCHES = 1000  # as in keeping.c
_REFUSALS = {
    _OVER_BUDGET: "its buffers did not fit in the budget for keeping",
    2: "it was launched from a callback or while a user event was unset, where waiting might hang",
    3: "the driver would not read its buffers",
    4: "the disk was full",
}
NO_SOURCE = (
    "the program gave no source for it: it came from a binary, from SPIR-V, or from linking. If "
    "the program caches its binaries, turn that off"
)


class _Given(IntEnum):
    """How the program set an argument: the layer's ArgKind."""

    UNSET = 0
    VALUE = 1
    LOCAL_OR_NULL = 2
    MEMORY = 3
    SAMPLER = 4


class _Portion(NamedTuple):
    """The bytes of a whole buffer that one argument stands for."""

    whole: int
    first: int
    end: int
    arg: KeptArg

    def overlaps(self, other: "_Portion") -> bool:
        return self.whole == other.whole and self.first < other.end and other.first < self.end


class _ObstacleError(Exception):
    """A launch cannot be made again. The message is a clause that says why."""


class LaunchKeeper:
    """Gathers kept launches, with the bytes that they name. Equal bytes are held once."""

    def __init__(self, folder: Path, sources: Sources) -> None:
        self._folder = folder
        self._sources = sources
        self.blobs: dict[str, Array] = {}

    def launches(self, processes: Sequence[ProcessLog]) -> list[KeptLaunch]:
        """In the order of their calls. Each process counts its own; the first of a label wins."""
        found: dict[str, KeptLaunch] = {}
        for process in processes:
            for launch in self._of_process(process):
                found.setdefault(launch.label, launch)
        return sorted(found.values(), key=lambda launch: launch.at_ns or 0)

    def _of_process(self, process: ProcessLog) -> Iterator[KeptLaunch]:
        notes = process.tapes.notes
        args = collections.defaultdict(list)
        for note in notes[NoteKind.KEPT_ARG]:
            args[note.numbers[0]].append(note)
        afters = {note.numbers[0]: note.content for note in notes[NoteKind.KEPT_AFTER]}
        for note in notes[NoteKind.KEPT]:
            layers_row, shape, number = note.numbers[:3]
            row = process.row_of(layers_row)
            if row < 0 or process.records["status"][row]:
                continue
            named = KeptLaunch(
                kernel=process.objects.kernel_of(shape).name,
                number=number,
                at_ns=int(process.log.rows["call_start"][row]),
            )
            after = memoryview(afters.get(layers_row, b"")).cast("Q").tolist()
            try:
                yield self._described(named, process, row, shape, args[layers_row], after)
            except _ObstacleError as obstacle:
                yield named.model_copy(update={"obstacle": str(obstacle)})
        for note in notes[NoteKind.NOT_KEPT]:
            shape, number, refusal = note.numbers[:3]
            kernel = process.objects.kernel_of(shape).name
            yield KeptLaunch(kernel=kernel, number=number, obstacle=_REFUSALS[refusal])

    def _described(
        self,
        named: KeptLaunch,
        process: ProcessLog,
        row: int,
        shape: int,
        notes: list[TapeNote],
        after: list[int],
    ) -> KeptLaunch:
        objects = process.objects
        kernel = objects.kernel_of(shape)
        built = self._sources.of_kernel(process, kernel)
        if built is None:
            raise _ObstacleError(NO_SOURCE)
        if len(notes) < len(kernel.parameters):
            raise _ObstacleError("the log ended while it was being kept")
        describer = _Describer(self, process, Parameters(self._sources, process, kernel))
        args = [
            describer.arg(note, kernel.parameters[note.numbers[1]].space, after) for note in notes
        ]
        describer.refuse_overlaps()
        sizes = objects.shapes[shape]
        queue = objects.queues.get(int(process.records["queue"][row]))
        details = {
            "device_key": objects.devices[queue.device].key if queue else "",
            "source": built.place,
            "options": built.options,
            "defines": built.defines,
            "global_size": sizes.global_size,
            "local_size": sizes.local_size,
            "global_offset": sizes.global_offset,
            "structs": describer.structs,
            "args": tuple(args),
        }
        return named.model_copy(update=details)

    def blob(self, digest: int, offset: int) -> str:
        """The name of some bytes that the layer kept, from `offset` on."""
        name = f"{digest:016x}+{offset}" if offset else f"{digest:016x}"
        if name not in self.blobs:
            try:
                path = self._folder / f"{digest:016x}.blob"
                self.blobs[name] = np.fromfile(path, np.uint8, offset=offset)
            except OSError:
                raise _ObstacleError("its buffers were lost before they could be read") from None
        return name


class _Describer:
    """The arguments of one launch, which may share memory and structs."""

    def __init__(self, keeper: LaunchKeeper, process: ProcessLog, parameters: Parameters) -> None:
        self._keeper = keeper
        self._objects = process.objects
        self._parameters = parameters
        self._memory: dict[tuple[int, int], KeptArg] = {}  # by buffer and offset
        self.structs: dict[str, dict[str, str]] = {}

    def arg(self, note: TapeNote, space: str, after: list[int]) -> KeptArg:
        _, index, given, size_bytes = note.numbers[:4]
        name = self._parameters.name(index)
        is_pointer = space in ("global", "constant")
        if given == _Given.MEMORY:
            return self._in_memory(name, note, after[index] if after else None)
        if given == _Given.SAMPLER:
            normalized, addressing, filtering = struct.unpack("=3Q", note.content)
            return KeptArg(
                name=name,
                kind="sampler",
                normalized=bool(normalized),
                addressing=ADDRESSING[addressing],
                filtering=FILTERING[filtering],
            )
        if given == _Given.UNSET or (is_pointer and any(note.content)):
            raise _ObstacleError(f"its argument {name} points to memory that clviz did not see")
        if is_pointer:
            return KeptArg(name=name, kind="null")
        if given == _Given.LOCAL_OR_NULL:
            type_name = self._type(index, size_bytes, BYTES)
            return KeptArg(name=name, kind="local", type=type_name, size_bytes=size_bytes)
        raw = Element(f"bytes{size_bytes}", {f"bytes{size_bytes}": {"b": f"uchar[{size_bytes}]"}})
        type_name = self._type(index, size_bytes, raw, exactly=True)
        return KeptArg(
            name=name, kind="value", type=type_name, size_bytes=size_bytes, value=note.content.hex()
        )

    def _type(self, index: int, size_bytes: int, other: Element, exactly: bool = False) -> str:
        """`other` is for bytes that the declared type does not fit."""
        element = self._parameters.element(index) or other
        element_bytes = dtype_of(element.type, element.structs).itemsize
        if size_bytes % element_bytes or (exactly and size_bytes != element_bytes):
            element = other
        self.structs |= element.structs
        return element.type

    def _in_memory(self, name: str, note: TapeNote, after: int | None) -> KeptArg:
        _, index, _, _, buffer, before, offset = note.numbers[:7]
        seen = self._objects.buffers[buffer]
        size_bytes = seen.size_bytes - offset
        facts: dict[str, Any] = {"kind": "buffer"}
        if buffer in self._objects.images:
            facts = self._image(name, buffer)
        elif seen.kind == "image":
            raise _ObstacleError(f"its argument {name} is a pipe")
        else:
            facts["type"] = self._type(index, size_bytes, BYTES)
        arg = KeptArg(
            name=name,
            size_bytes=size_bytes,
            before=self._keeper.blob(before, offset),
            after="" if after is None else self._keeper.blob(after, offset),
            read_only=seen.read_only or self._parameters.is_read_only(index),
            **facts,
        )
        first = self._memory.setdefault((buffer, offset), arg)
        return arg if first is arg else arg.model_copy(update={"same_as": first.name})

    def _image(self, name: str, buffer: int) -> dict[str, Any]:
        image = self._objects.images[buffer]
        pixel = pixel_of(image)
        if not self._objects.buffers[buffer].is_plain_image:
            raise _ObstacleError(f"its image {name} is not 2-D, and clviz launches only those")
        if pixel is None:
            raise _ObstacleError(f"its image {name} has a format that clviz cannot make")
        return {"kind": "image", "image": image.sides[:2], **pixel._asdict()}

    def refuse_overlaps(self) -> None:
        """Each would get memory of its own, so what one writes the other would not see."""
        portions = []
        for (buffer, offset), arg in self._memory.items():
            whole, start = self._objects.whole_of(buffer)
            portions.append(_Portion(whole, start + offset, start + offset + arg.size_bytes, arg))
        for one, other in itertools.combinations(portions, 2):
            is_changed = any(arg.before != arg.after for arg in (one.arg, other.arg))
            if is_changed and one.overlaps(other):
                raise _ObstacleError(
                    f"its arguments {one.arg.name} and {other.arg.name} overlap in part"
                )


def wanted_only(capture: Capture) -> Capture:
    """Less the launches that were kept only to be replayed, unless a finding is about them."""
    entries = set(capture.spec.kept_for_user)
    if EVERY_NUMBER in entries:
        return capture
    entries |= {launch_label_of(finding) for finding in capture.findings}
    kept = tuple(
        launch
        for launch in capture.facts.kept
        if launch.label in entries or f":{launch.number}" in entries
    )
    names = {name for launch in kept for arg in launch.args for name in (arg.before, arg.after)}
    return capture.but(
        facts=capture.facts.model_copy(update={"kept": kept}),
        blobs={name: blob for name, blob in capture.blobs.items() if name in names},
    )


def unkept_findings(capture: Capture) -> Iterator[Finding]:
    """A note for each launch that was asked for and cannot be opened."""
    kept = capture.facts.kept
    by_obstacle = collections.defaultdict(list)
    for launch in kept:
        if launch.obstacle:
            by_obstacle[launch.obstacle].append(launch.kernel)
    for obstacle, kernels in by_obstacle.items():
        finding = _unkept(f"{listed(dict.fromkeys(kernels))} cannot be opened: {obstacle}.")
        if obstacle == _REFUSALS[_OVER_BUDGET]:
            more = Remedy(option="keep_mib", value=larger_budget(capture.spec.keep_mib))
            finding = finding.with_fix("Try ", more, ".")
        yield finding
    launches = {kernel.name: kernel.launches for kernel in capture.timing.kernels}
    if EVERY_NUMBER in capture.spec.kept_for_user and len(kept) < sum(launches.values()):
        yield _unkept(
            f"{len(kept):,} of {sum(launches.values()):,} launches were kept. After each kernel's "
            f"first, {MOST_LATER_LAUNCHES:,} at most share half of the budget."
        )
    for entry in capture.spec.kept_for_user:
        kernel = entry.partition(":")[0]
        if not kernel or any(launch.label == entry for launch in kept):
            continue
        if kernel in launches:
            made = count(launches[kernel], "launch", "launches")
            yield _unkept(f"{entry} was not kept: the program made {made} of {kernel}.")
        else:
            yield _unkept(
                f"{kernel} was not kept: it was never launched. {nearest(kernel, launches)}"
            )


def _unkept(message: str) -> Finding:
    return Finding(kind="not-kept", severity="note", message=message)
