"""The statements of a host loop in each language. Each comes as lines that fit half a projector."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from clviz.model.types import DType

Lines: TypeAlias = list[str]

WIDTH = 56  # of a statement, before the loop indents it
INDENT = "    "


@dataclass(frozen=True)
class Read:
    """One output on its way to the host."""

    buffer: str
    array: str
    size_bytes: int
    dtype: DType
    image: tuple[int, int] | None
    mapped: bool
    blocking: bool = False
    event: str = ""  # where its event is kept, if the host will wait for it


def call(opening: str, arguments: Sequence[object], closing: str) -> Lines:
    """Broken between arguments where it is too long."""
    pieces = [f"{argument}," for argument in arguments[:-1]]
    pieces.append(f"{arguments[-1]}{closing}")
    lines = [opening + pieces[0]]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) < WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(INDENT + piece)
    return lines


def indented(lines: Lines) -> Lines:
    return [INDENT + line for line in lines]


class HostLanguage(abc.ABC):
    """How one language spells what a host loop does."""

    title: str
    suffix: str  # of its files
    remark: str  # what starts a comment
    end = ""  # of a statement

    def comment(self, text: str) -> Lines:
        return [f"{self.remark} {text}"]

    def use(self, function: str, arguments: Sequence[str]) -> Lines:
        """A call of the reader's own function."""
        return call(f"{function}(", arguments, f"){self.end}")

    @abc.abstractmethod
    def opening(self, holds_events: bool, waits: bool, depth: int) -> Lines: ...

    @abc.abstractmethod
    def integer(self, name: str, value: str) -> Lines: ...

    @abc.abstractmethod
    def choice(self, condition: str, then: str, otherwise: str) -> str: ...

    @abc.abstractmethod
    def repeat(self, counter: str, times: int, body: Lines) -> Lines: ...

    @abc.abstractmethod
    def block(self, word: str, condition: str, body: Lines) -> Lines:
        """An `if` or a `while`."""

    @abc.abstractmethod
    def swap(self, a: str, b: str) -> Lines: ...

    @abc.abstractmethod
    def set_argument(self, kernel: str, index: int, value: str) -> Lines: ...

    @abc.abstractmethod
    def launch(self, kernel: str, total: Sequence[int], group: Sequence[int] | None) -> Lines: ...

    @abc.abstractmethod
    def read(self, read: Read) -> Lines: ...

    @abc.abstractmethod
    def unmap(self, read: Read) -> Lines: ...

    @abc.abstractmethod
    def wait(self, event: str) -> Lines: ...

    @abc.abstractmethod
    def finish(self) -> Lines: ...


def _sizes(sizes: Sequence[int]) -> str:
    return f"(size_t[]){{{', '.join(map(str, sizes))}}}"


class CLanguage(HostLanguage):
    """C99, with the OpenCL API."""

    title = "C"
    suffix = "c"
    remark = "//"
    end = ";"

    def opening(self, holds_events: bool, waits: bool, depth: int) -> Lines:
        if not waits:
            return []
        return [f"cl_event done[{depth}];" if depth > 1 else "cl_event done;"]

    def integer(self, name: str, value: str) -> Lines:
        return [f"int {name} = {value};"]

    def choice(self, condition: str, then: str, otherwise: str) -> str:
        return f"{condition} ? {then} : {otherwise}"

    def repeat(self, counter: str, times: int, body: Lines) -> Lines:
        return self.block("for", f"int {counter} = 0; {counter} < {times}; {counter}++", body)

    def block(self, word: str, condition: str, body: Lines) -> Lines:
        return [f"{word} ({condition}) {{", *indented(body), "}"]

    def swap(self, a: str, b: str) -> Lines:
        return [f"cl_mem swapped = {a};", f"{a} = {b};", f"{b} = swapped;"]

    def set_argument(self, kernel: str, index: int, value: str) -> Lines:
        return self.use("clSetKernelArg", (kernel, str(index), f"sizeof {value}", f"&{value}"))

    def launch(self, kernel: str, total: Sequence[int], group: Sequence[int] | None) -> Lines:
        sizes = (_sizes(total), _sizes(group) if group else "NULL")
        arguments = ("queue", kernel, len(total), "NULL", *sizes, "0, 0, 0")
        return call("clEnqueueNDRangeKernel(", arguments, ");")

    def read(self, read: Read) -> Lines:
        source = ("queue", read.buffer, "CL_TRUE" if read.blocking else "CL_FALSE")
        events = ("0, NULL", f"&{read.event}" if read.event else "NULL")
        if read.image:
            region = (_sizes((0, 0, 0)), _sizes((*read.image, 1)), "0, 0")
            return call("clEnqueueReadImage(", (*source, *region, read.array, *events), ");")
        extent = f"0, {read.size_bytes}"
        if read.mapped:
            arguments = (*source, "CL_MAP_READ", extent, *events, "NULL")
            return call(f"{read.array} = clEnqueueMapBuffer(", arguments, ");")
        first, *rest = call("", (extent, read.array, *events), ");")
        # Always broken here, so that a change to the wait leaves the first line alone.
        return [f"clEnqueueReadBuffer({', '.join(source)},", INDENT + first, *rest]

    def unmap(self, read: Read) -> Lines:
        arguments = ("queue", read.buffer, read.array, "0, NULL, NULL")
        return self.use("clEnqueueUnmapMemObject", arguments)

    def wait(self, event: str) -> Lines:
        return [f"clWaitForEvents(1, &{event});", f"clReleaseEvent({event});"]

    def finish(self) -> Lines:
        return ["clFinish(queue);"]


class PyOpenCLLanguage(HostLanguage):
    """Python, with pyopencl as `cl` and NumPy as `np`."""

    title = "pyopencl"
    suffix = "py"
    remark = "#"

    def opening(self, holds_events: bool, waits: bool, depth: int) -> Lines:
        lines = []
        if holds_events:
            lines.append("events = []  # dropping a copy's event would wait for it")
        if depth > 1:
            lines.append(f"done = [None] * {depth}")
        return lines

    def integer(self, name: str, value: str) -> Lines:
        return [f"{name} = {value}"]

    def choice(self, condition: str, then: str, otherwise: str) -> str:
        return f"{then} if {condition} else {otherwise}"

    def repeat(self, counter: str, times: int, body: Lines) -> Lines:
        return self.block("for", f"{counter} in range({times})", body)

    def block(self, word: str, condition: str, body: Lines) -> Lines:
        return [f"{word} {condition}:", *indented(body)]

    def swap(self, a: str, b: str) -> Lines:
        return [f"{a}, {b} = {b}, {a}"]

    def set_argument(self, kernel: str, index: int, value: str) -> Lines:
        return [f"{kernel}.set_arg({index}, {value})"]

    def launch(self, kernel: str, total: Sequence[int], group: Sequence[int] | None) -> Lines:
        arguments = ("queue", kernel, tuple(total), tuple(group) if group else None)
        return call("cl.enqueue_nd_range_kernel(", arguments, ")")

    def read(self, read: Read) -> Lines:
        blocking = f"is_blocking={read.blocking}"
        if read.mapped:
            # A vector or a struct has no short name in NumPy.
            dtype = "uint8" if read.dtype.names else read.dtype.name
            length = read.size_bytes // (1 if read.dtype.names else read.dtype.itemsize)
            arguments = ("queue", read.buffer, "cl.map_flags.READ", 0, length, f"np.{dtype}")
            opening = f"{read.array}, {read.event or '_'} = cl.enqueue_map_buffer("
            return call(opening, (*arguments, blocking), ")")
        region = (f"origin=(0, 0), region={read.image}",) if read.image else ()
        rest = (read.array, read.buffer, *region, blocking)
        if read.blocking:
            return call("cl.enqueue_copy(", ("queue", *rest), ")")
        first, *others = call("", rest, "))")
        lines = ["events.append(cl.enqueue_copy(queue,", INDENT + first, *others]
        if read.event:
            lines.append(f"{read.event} = events[-1]")
        return lines

    def unmap(self, read: Read) -> Lines:
        return [f"{read.array}.base.release(queue)"]

    def wait(self, event: str) -> Lines:
        return [f"{event}.wait()"]

    def finish(self) -> Lines:
        return ["queue.finish()"]


LANGUAGES: tuple[HostLanguage, ...] = (CLanguage(), PyOpenCLLanguage())
