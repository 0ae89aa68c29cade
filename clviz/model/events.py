"""The event log: every call that the host made, with tables of what the calls were about.

It describes itself. Whatever reads it needs no plan, step count or locking mode.
"""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

import numpy as np
from pydantic import Field

from clviz.model.base import Array, Frozen


class Op(IntEnum):
    """What a call does. Stored in run files: add new members at the end.

    An image or a stretch of shared virtual memory is a kind of buffer, not a kind of call.
    """

    WRITE = 0
    KERNEL = 1
    READ = 2
    MAP_WRITE = 3
    UNMAP_WRITE = 4
    MAP_READ = 5
    UNMAP_READ = 6
    WAIT = 7
    FINISH = 8
    LOOK = 9  # the host uses data that it has read
    DRAIN = 10  # clviz's own finish, after the host loop has stopped its clock
    STORE = 11  # the host puts data in mapped memory
    COPY = 12
    FILL = 13
    MIGRATE = 14
    MARKER = 15
    BARRIER = 16
    CALL = 17  # any other call, or one that failed. Its target is a function
    BUILD = 18  # likewise


PHASES = ("write", "kernel", "read", "idle")
HOST_PHASES = ("enqueue", "blocked", "look", "recording")
CAPTURED_HOST_PHASES = ("enqueue", "blocked", "build", "program")  # the last is its own code
PHASE_OPS = {
    "write": (Op.WRITE, Op.MAP_WRITE, Op.UNMAP_WRITE, Op.COPY, Op.FILL, Op.MIGRATE),
    "kernel": (Op.KERNEL,),
    "read": (Op.READ, Op.MAP_READ, Op.UNMAP_READ),
}
TRANSFERS = (*PHASE_OPS["write"], *PHASE_OPS["read"])  # their target is a buffer
COMMANDS = (*TRANSFERS, Op.KERNEL, Op.MARKER, Op.BARRIER)  # these go through a queue
READS = (Op.READ, Op.MAP_READ)
UNMAPS = (Op.UNMAP_WRITE, Op.UNMAP_READ)
FINISHES = (Op.FINISH, Op.DRAIN)
TOUCHES = (Op.LOOK, Op.STORE)  # the host's own work on the data, which is no OpenCL call
NAMED_CALLS = (Op.CALL, Op.BUILD)
STAMPS = ("queued", "submit", "start", "end")  # the device's, which only commands have

# Times are nanoseconds from the start of the run, on the host's clock.
EVENT = np.dtype(
    [
        ("op", "u1"),
        ("blocking", "?"),
        ("thread", "<u2"),
        ("queue", "<u2"),  # of a command or a finish
        ("target", "<u4"),  # the kernel of a launch; the buffer that a transfer fills or reads
        ("round", "<i4"),
        ("size_bytes", "<i8"),  # what a transfer moves; a map counts, and its unmap does not
        ("call_start", "<i8"),
        ("call_end", "<i8"),
        *((stamp, "<i8") for stamp in STAMPS),
    ]
)
# `row` cannot go ahead until the earlier row `on` is complete: a command's wait list, the events
# of a wait, or the reads whose data a look uses.
DEPENDENCY = np.dtype([("row", "<i4"), ("on", "<i4")])

_VERBS = {
    Op.MAP_WRITE: "map",
    Op.MAP_READ: "map",
    Op.UNMAP_WRITE: "unmap",
    Op.UNMAP_READ: "unmap",
    Op.WAIT: "wait for reads",
    Op.LOOK: "look at data",
    Op.DRAIN: "queue drains",
    Op.STORE: "fill mapped input",
}


class HostThread(Frozen):
    """A thread that makes calls."""

    name: str = "host"


class Queue(Frozen):
    """A command queue. Queues with the same `device` share a clock."""

    device: str = ""
    in_order: bool = True


class LoggedKernel(Frozen):
    """What a launch runs. Several entries may share a name, and their times are then summed."""

    name: str
    global_size: tuple[int, ...] = ()  # these two where a capture saw them
    local_size: tuple[int, ...] = ()


class LoggedBuffer(Frozen):
    """Memory that a transfer fills or reads."""

    name: str
    size_bytes: int = 0
    kind: Literal["buffer", "image", "svm"] = "buffer"
    parent: int | None = None  # the buffer that this one is a part of, or another name for


class Rounds(Frozen):
    """What the turns of the host's loop stand for, where that is known."""

    of: Literal["nothing", "steps", "pieces"] = "nothing"
    steps_each: int = 1
    steps: int = 1

    def text(self, number: int) -> str:
        if self.of == "nothing":
            return ""
        if self.of == "pieces":
            return f"piece {number:,}"
        first = number * self.steps_each
        last = min(self.steps, first + self.steps_each) - 1
        if last <= first:
            return f"step {first:,}"
        return f"steps {first:,}–{last:,}"


class LogTables(Frozen):
    """All of a log that is not an array. Rows refer to the entries by their place."""

    threads: tuple[HostThread, ...] = Field(default_factory=lambda: (HostThread(),))
    queues: tuple[Queue, ...] = Field(default_factory=lambda: (Queue(),))
    kernels: tuple[LoggedKernel, ...] = ()
    buffers: tuple[LoggedBuffer, ...] = ()
    functions: tuple[str, ...] = ()
    rounds: Rounds = Field(default_factory=Rounds)
    device_timed: bool = True  # if not, a command's stamps are those of its call
    clock_error_ns: int = 0  # how far the devices' times may be off the host's


@dataclass(frozen=True, eq=False)
class EventLog:
    """Rows are in the order in which their calls began, and dependencies in the order of rows."""

    rows: Array = field(default_factory=lambda: np.empty(0, EVENT))
    dependencies: Array = field(default_factory=lambda: np.empty(0, DEPENDENCY))
    tables: LogTables = field(default_factory=LogTables)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def size_bytes(self) -> int:
        return self.rows.nbytes + self.dependencies.nbytes

    @property
    def rounds(self) -> int:
        """How many turns the host's loop made."""
        return int(self.rows["round"].max(initial=0)) + 1

    def of(self, *ops: Op) -> Array:
        """The rows with one of these ops."""
        chosen: Array = self.rows[has_op(self.rows, *ops)]
        return chosen

    def subject(self, row: int) -> str:
        """The name of the kernel or buffer that a row is about, if it is about one."""
        event = self.rows[row]
        if event["op"] == Op.KERNEL:
            return self.tables.kernels[int(event["target"])].name
        if event["op"] in TRANSFERS:
            return self.tables.buffers[int(event["target"])].name
        return ""

    def describe(self, row: int) -> str:
        """Such as "read Vout"."""
        op = Op(int(self.rows[row]["op"]))
        if op in NAMED_CALLS:
            return self.tables.functions[int(self.rows[row]["target"])]
        verb = _VERBS.get(op, op.name.lower())
        if op == Op.WAIT and not has_op(self.rows[self.waited_for(row)], *READS).all():
            verb = "wait for events"
        return f"{verb} {self.subject(row)}".rstrip()

    def descriptions(self) -> Array:
        """`describe` for every row. There are few kinds, so each is put into words once."""
        kinds = self.rows["op"].astype(np.int64) << 32 | self.rows["target"]
        awaited = self.rows[self.dependencies["on"]]
        kinds[self.dependencies["row"][~has_op(awaited, *READS)]] |= 1 << 48
        _, firsts, kind_of_row = np.unique(kinds, return_index=True, return_inverse=True)
        words: Array = np.array([self.describe(row) for row in firsts], object)[kind_of_row]
        return words

    def waited_for(self, row: int) -> Array:
        """The rows that a row names as its dependencies."""
        first, last = np.searchsorted(self.dependencies["row"], (row, row + 1))
        return self.dependencies["on"][first:last]

    def launch_number(self, row: int) -> int:
        """From 1, among the launches of kernels with the same name."""
        name = self.subject(row)
        targets = [at for at, kernel in enumerate(self.tables.kernels) if kernel.name == name]
        so_far = self.rows[: row + 1]
        return int(np.isin(so_far["target"][so_far["op"] == Op.KERNEL], targets).sum())

    def row_at(self, call_start_ns: int) -> int | None:
        """The first call that began at that instant."""
        found = np.flatnonzero(self.rows["call_start"] == call_start_ns)
        return int(found[0]) if len(found) else None

    def buffer_rows(self, name: str, *ops: Op) -> Array:
        """The numbers of the rows that do one of `ops` to a buffer of this name."""
        buffers = self.tables.buffers
        targets = [target for target, buffer in enumerate(buffers) if buffer.name == name]
        return np.flatnonzero(has_op(self.rows, *ops) & np.isin(self.rows["target"], targets))


def has_op(rows: Array, *ops: Op) -> Array:
    """A mask. A table look-up is many times quicker than `np.isin`."""
    wanted = np.zeros(256, bool)
    wanted[list(ops)] = True
    found: Array = wanted[rows["op"]]
    return found


def is_command(rows: Array) -> Array:
    return has_op(rows, *COMMANDS)


def phase_of(op: int) -> str | None:
    return next((phase for phase, ops in PHASE_OPS.items() if op in ops), None)
