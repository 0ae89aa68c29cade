"""The event table: one row for each call that the host made, in the order that it made them."""

from enum import IntEnum

import numpy as np

from clviz.model.base import Array
from clviz.model.plan import Plan


class Op(IntEnum):
    """Stored in run files: add new members at the end."""

    WRITE = 0
    KERNEL = 1
    READ = 2
    MAP_WRITE = 3
    UNMAP_WRITE = 4
    MAP_READ = 5
    UNMAP_READ = 6
    WAIT = 7
    FINISH = 8
    LOOK = 9  # the host uses the data
    DRAIN = 10  # clviz's own finish, after the host loop has stopped its clock


PHASES = ("write", "kernel", "read", "idle")
HOST_PHASES = ("enqueue", "blocked", "look", "recording")
PHASE_OPS = {
    "write": (Op.WRITE, Op.MAP_WRITE, Op.UNMAP_WRITE),
    "kernel": (Op.KERNEL,),
    "read": (Op.READ, Op.MAP_READ, Op.UNMAP_READ),
}
STAMPS = ("queued", "submit", "start", "end")

# Times are nanoseconds from the start of the run, on the host's clock.
EVENT = np.dtype(
    [
        ("op", "u1"),
        ("blocking", "?"),
        ("queue", "u1"),
        ("target", "<u2"),  # index of the launch, the buffer written or the output read
        ("round", "<i4"),
        ("needs", "<i4"),  # for a wait or a look: the row of the last read that it is about
        ("call_start", "<i8"),
        ("call_end", "<i8"),
        *((stamp, "<i8") for stamp in STAMPS),
    ]
)


def no_events() -> Array:
    return np.empty(0, EVENT)


def is_command(events: Array) -> Array:
    """Which rows went through the queue, and so have the four device timestamps."""
    found: Array = events["op"] <= Op.UNMAP_READ
    return found


def phase_of(op: int) -> str | None:
    return next((phase for phase, ops in PHASE_OPS.items() if op in ops), None)


def describe(plan: Plan, event: np.void) -> str:
    op = Op(int(event["op"]))
    target = int(event["target"])
    if op == Op.KERNEL:
        return f"kernel {plan.launches[target].kernel}"
    if phase := phase_of(op):
        name = list(plan.buffers if phase == "write" else plan.outputs)[target]
        return f"{op.name.lower().split('_')[0]} {name}"
    return {
        Op.WAIT: "wait for reads",
        Op.FINISH: "finish",
        Op.LOOK: "look at data",
        Op.DRAIN: "queue drains",
    }[op]
