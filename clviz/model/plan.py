"""The plan: one run with every size worked out. It is all that the child process needs."""

import math
from typing import Literal

import numpy as np

from clviz.model.base import Array, Frozen
from clviz.model.device import Device
from clviz.model.expression import Expression, Number
from clviz.model.manifest import Init, Output, Role
from clviz.model.spec import Finish, HostMemory, Locking, Spec
from clviz.model.types import DType, dtype_of


class Build(Frozen):
    device_key: str
    text: str
    options: tuple[str, ...]
    header_lines: int  # the defines, which stand before the user's first line


class BufferPlan(Frozen):
    role: Role
    type: str
    length: int
    size_bytes: int
    image: tuple[int, int] | None = None
    normalized: bool = False
    init: Init | None = None  # with numbers in place of expressions
    data_key: str = ""  # a digest of data that travels beside the plan
    guard_before_bytes: int = 0
    guard_after_bytes: int = 0


class ArgPlan(Frozen):
    name: str
    role: Role
    type: str
    values: tuple[
        Expression, ...
    ] = ()  # numbers, or expressions where they change from round to round
    local_bytes: int = 0


class LaunchPlan(Frozen):
    kernel: str
    when: Literal["before", "each", "after"]
    args: tuple[ArgPlan, ...]
    wanted_size: tuple[int, ...]
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None

    @property
    def groups(self) -> int | None:
        return (
            math.prod(self.global_size) // math.prod(self.local_size) if self.local_size else None
        )


class OutputPlan(Frozen):
    arg: str
    type: str
    count: int  # items in one row
    stride: int  # elements from one row of a history to the next
    rows: int  # samples in time; 1 with no time axis
    timed: bool
    recorded: int  # items kept in each row
    image: tuple[int, int] | None
    declared: Output

    @property
    def items(self) -> Array:
        return spread(self.count, self.recorded)

    @property
    def gathers(self) -> bool:
        """Whether the host picks the recorded items out of a longer row."""
        return self.recorded < self.count and not self.declared.recorded_only


def spread(count: int, kept: int) -> Array:
    """`kept` of `count` indices, evenly spread, with the first and the last."""
    return (
        np.arange(count)
        if kept >= count
        else np.linspace(0, count - 1, kept).round().astype(np.int64)
    )


class StreamPlan(Frozen):
    """How a run is cut into pieces that pass through the device in turn. See docs/streaming.md."""

    slots: int  # pieces on the device at once, each with a queue of its own
    cap_bytes: int
    pieces: int
    piece_items: int  # the last piece may have fewer
    split: dict[str, int]  # buffer: its elements for each item
    item_bytes: int  # of all the split buffers
    resident_bytes: int  # of the other buffers, which stay on the device
    offset_arg: str | None  # the scalar that is told each piece's first item
    launches: tuple[LaunchPlan, ...]  # for a full piece
    last_launches: tuple[LaunchPlan, ...]

    @property
    def device_bytes(self) -> int:
        return self.resident_bytes + self.slots * self.piece_items * self.item_bytes


class Plan(Frozen):
    spec: Spec
    device: Device
    build: Build
    names: dict[str, Number]
    structs: dict[str, dict[str, str]]
    buffers: dict[str, BufferPlan]
    launches: tuple[LaunchPlan, ...]
    outputs: dict[str, OutputPlan]  # the primary output is first
    swap: tuple[tuple[str, str], ...]
    chunk: int  # steps in one round of the host loop
    ring: int  # sets of host arrays that reads rotate through
    dt: float | None
    time_unit: str
    work_bytes: float | None
    work_flops: float | None
    stream: StreamPlan | None = (
        None  # with one, the buffers and launches above still describe the whole data
    )
    notes: tuple[str, ...] = ()
    fill: Literal["poison", "zeros", "ones", "nothing"] = (
        "poison"  # what buffers with no initial data start as
    )

    @property
    def items(self) -> int:
        return self.spec.items or 1

    @property
    def steps(self) -> int:
        return self.spec.steps or 1

    @property
    def locking(self) -> Locking:
        return self.spec.locking or "all"

    @property
    def finish(self) -> Finish:
        return self.spec.finish or "never"

    @property
    def host_memory(self) -> HostMemory:
        return self.spec.host_memory or "pageable"

    @property
    def may_race(self) -> bool:
        """Whether the host looks at reads that nothing has waited for."""
        return self.locking == "none" and self.finish != "step"

    @property
    def rounds(self) -> int:
        return -(-self.steps // self.chunk)

    @property
    def main_launch(self) -> LaunchPlan:
        return next((launch for launch in self.launches if launch.when == "each"), self.launches[0])

    def dtype(self, type_name: str) -> DType:
        return dtype_of(type_name, self.structs)

    def steps_after(self, rounds: int) -> int:
        return min(self.steps, rounds * self.chunk)

    def rows_after(self, output: str, rounds: int) -> int:
        """How many rows of an output the host has seen after so many rounds."""
        return (
            self.steps_after(rounds) if self.outputs[output].timed else int(rounds >= self.rounds)
        )

    def items_per_group(self, output: str) -> int | None:
        """How many neighbouring items one work-group makes, where that is plain from the sizes."""
        launch = self.main_launch
        count = self.outputs[output].count
        if launch.local_size is None or len(launch.local_size) > 1 or count < launch.wanted_size[0]:
            return None
        return launch.local_size[0] * -(-count // launch.wanted_size[0])
