"""The devices, queues, buffers, builds and kernels of one process, as the layer's notes tell them.

Each is found by the number that the layer gave it. The constants are those of OpenCL's headers.
"""

import collections
import functools
import os
import struct
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clviz.captures.devices import devices_in
from clviz.captures.tapes import NoteKind, TapeNote
from clviz.model.units import size

_OUT_OF_ORDER = 1
_PROFILED = 2
_WRITE_ONLY_MEMORY = 2
_READ_ONLY_MEMORY = 4
_USES_HOST_MEMORY = 8
_BUFFER = 0x10F0
_IMAGE_2D = 0x10F1
_SPACES = {0x119B: "global", 0x119C: "local", 0x119D: "constant", 0x119E: "private"}
_READ_ONLY_ACCESS = 0x11A0
_WRITE_ONLY_ACCESS = 0x11A1
_CONST = 1


class QueueSeen(NamedTuple):
    """A command queue, as the program asked for it."""

    device: int
    in_order: bool
    profiled: bool


class ImageSeen(NamedTuple):
    """An image's format, in OpenCL's constants, and its three sides."""

    order: int
    channel_type: int
    element_bytes: int
    sides: tuple[int, ...]


class BufferSeen(NamedTuple):
    """A buffer, an image or a stretch of shared virtual memory."""

    row: int  # of the call that made it
    type: int  # 0 for shared virtual memory
    size_bytes: int
    flags: int
    parent: int
    offset: int
    host_address: int

    @property
    def kind(self) -> Literal["buffer", "image", "svm"]:
        if not self.type:
            return "svm"
        return "buffer" if self.type == _BUFFER else "image"

    @property
    def is_plain_image(self) -> bool:
        return self.type == _IMAGE_2D

    @property
    def read_only(self) -> bool:
        """For kernels."""
        return bool(self.flags & _READ_ONLY_MEMORY)

    @property
    def write_only(self) -> bool:
        return bool(self.flags & _WRITE_ONLY_MEMORY)

    @property
    def in_host_memory(self) -> bool:
        """Whether a kernel may change the host's own array."""
        return self.kind == "svm" or bool(self.flags & _USES_HOST_MEMORY)


class BuildSeen(NamedTuple):
    """One call that builds, compiles or links a program."""

    row: int
    source: int  # 0 for none
    device: int  # the driver's handle of the first that it is for
    options: str
    folder: str


class ParameterSeen(NamedTuple):
    """What the driver says of a kernel's parameter. Of a binary it may say nothing."""

    name: str
    type: str  # with no star
    space: str
    read_only: bool
    write_only: bool


@dataclass
class KernelSeen:
    """A kernel function of one build."""

    name: str
    build: int
    parameters: dict[int, ParameterSeen] = field(default_factory=dict)


class Shape(NamedTuple):
    """A kernel with the sizes of a launch. `local_size` is empty where the driver chose."""

    kernel: int
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]
    global_offset: tuple[int, ...]


class Binding(NamedTuple):
    """A buffer has been this argument of this kernel."""

    kernel: int
    arg: int


class Objects:
    """What the calls of one process refer to."""

    def __init__(self, notes: dict[int, list[TapeNote]]) -> None:
        self.threads = {note.numbers[0]: note.text for note in notes[NoteKind.THREAD]}
        self.devices = devices_in(notes[NoteKind.DEVICE])
        self.queues = {note.numbers[0]: _queue(note) for note in notes[NoteKind.QUEUE]}
        self.buffers = {
            note.numbers[0]: BufferSeen(*note.numbers[1:8]) for note in notes[NoteKind.BUFFER]
        }
        self.images = {note.numbers[0]: _image(note) for note in notes[NoteKind.IMAGE]}
        self.sources = {note.numbers[0]: note.content for note in notes[NoteKind.SOURCE]}
        self.builds = {note.numbers[0]: _build(note) for note in notes[NoteKind.BUILD]}
        self.kernels = {
            note.numbers[0]: KernelSeen(note.text, note.numbers[1])
            for note in notes[NoteKind.KERNEL]
        }
        for note in notes[NoteKind.ARG]:
            self.kernels[note.numbers[0]].parameters[note.numbers[1]] = _parameter(note)
        self.shapes = {note.numbers[0]: _shape(note) for note in notes[NoteKind.SHAPE]}
        self.bindings: dict[int, list[Binding]] = {}  # by buffer, first to last
        for note in notes[NoteKind.BINDING]:
            self.bindings.setdefault(note.numbers[2], []).append(Binding(*note.numbers[:2]))

    def kernel_of(self, shape: int) -> KernelSeen:
        if shape in self.shapes:
            return self.kernels[self.shapes[shape].kernel]
        return KernelSeen("unknown kernel", build=0)  # a native one, or made by an extension

    def whole_of(self, buffer: int) -> tuple[int, int]:
        """The buffer that this one is a part of, or itself, and where in that it starts."""
        offset = 0
        while buffer in self.buffers and self.buffers[buffer].parent:
            offset += self.buffers[buffer].offset
            buffer = self.buffers[buffer].parent
        return buffer, offset

    @functools.cached_property
    def buffer_names(self) -> dict[int, str]:
        """OpenCL's buffers have no names, so each takes that of an argument that it was.

        An argument that many buffers pass through, as in a kernel that clears them, says least.
        """
        shared_by = collections.Counter(each for own in self.bindings.values() for each in own)
        first = {
            buffer: min(own, key=shared_by.__getitem__) for buffer, own in self.bindings.items()
        }
        for buffer, seen in self.buffers.items():
            if seen.parent and buffer in first:
                first.setdefault(seen.parent, first[buffer])
        for buffer, seen in self.buffers.items():
            if seen.parent in first:
                first.setdefault(buffer, first[seen.parent])
        names = self._argument_names(set(first.values()))
        return {
            buffer: names[first[buffer]] if buffer in first else _by_size(seen)
            for buffer, seen in self.buffers.items()
        }

    def _argument_names(self, bindings: set[Binding]) -> dict[Binding, str]:
        """With the kernel's name in front, where the argument's alone would not do."""
        pairs = {}
        for binding in bindings:
            kernel = self.kernels[binding.kernel]
            pairs[binding] = kernel.name, kernel.parameters[binding.arg].name or str(binding.arg)
        uses = collections.Counter(arg for _, arg in set(pairs.values()))
        return {
            binding: arg if uses[arg] == 1 and not arg.isdecimal() else f"{kernel}.{arg}"
            for binding, (kernel, arg) in pairs.items()
        }


def _by_size(buffer: BufferSeen) -> str:
    kind = "shared memory" if buffer.kind == "svm" else buffer.kind
    return f"{kind} of {size(buffer.size_bytes)}"


def _queue(note: TapeNote) -> QueueSeen:
    _, device, properties = note.numbers[:3]
    return QueueSeen(device, not properties & _OUT_OF_ORDER, bool(properties & _PROFILED))


def _image(note: TapeNote) -> ImageSeen:
    _, order, channel_type, element_bytes = note.numbers[:4]
    return ImageSeen(order, channel_type, element_bytes, note.numbers[4:7])


def _build(note: TapeNote) -> BuildSeen:
    options, _, folder = note.content.partition(b"\0")
    _, row, source, device = note.numbers[:4]
    return BuildSeen(row, source, device, options.decode(errors="replace"), os.fsdecode(folder))


def _parameter(note: TapeNote) -> ParameterSeen:
    name, _, type_name = note.text.partition("\0")
    space_code, access, qualifiers = note.numbers[2:5]
    space = _SPACES.get(space_code, "")
    read_only = space == "constant" or bool(qualifiers & _CONST)
    if type_name.startswith("image"):
        read_only = access == _READ_ONLY_ACCESS
    type_name = type_name.rstrip("* ").replace("unsigned ", "u")
    return ParameterSeen(name, type_name, space, read_only, access == _WRITE_ONLY_ACCESS)


def _shape(note: TapeNote) -> Shape:
    _, kernel, dimensions = note.numbers[:3]
    sizes = struct.unpack("=9Q", note.content)
    global_size, local_size, offset = (sizes[at : at + dimensions] for at in (0, 3, 6))
    return Shape(
        kernel=kernel,
        global_size=global_size,
        local_size=local_size if any(local_size) else (),
        global_offset=offset if any(offset) else (),
    )
