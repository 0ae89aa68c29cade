"""The plan: one run with every size worked out. It is all that the child process needs."""

import math
from typing import Any, Literal

import numpy as np

from clviz.model.base import Array, Frozen
from clviz.model.device import Device
from clviz.model.errors import InputError
from clviz.model.expression import Expression, Number
from clviz.model.manifest import Addressing, Filtering, Init, Output, Role
from clviz.model.picture import PictureShape
from clviz.model.remedy import Remedy
from clviz.model.spec import Finish, HostMemory, Locking, Spec
from clviz.model.types import DType, dtype_of, from_plain, to_plain


class Build(Frozen):
    """All that the compiler is given. Equal builds make the same program."""

    device_key: str
    text: str
    options: tuple[str, ...]
    header_lines: int  # the defines, which stand before the user's first line


class BufferPlan(Frozen):
    """One allocation on the device. `size_bytes` leaves out the guard zones."""

    role: Role
    type: str
    length: int
    size_bytes: int
    image: tuple[int, int] | None = None
    channels: str = ""
    normalized: bool = False
    init: Init | None = None  # with numbers in place of expressions
    data_key: str = ""  # a digest of data that travels beside the plan
    guard_before_bytes: int = 0
    guard_after_bytes: int = 0


class ArgPlan(Frozen):
    """What one parameter of a launch is set to. A buffer is found by `name`."""

    name: str
    role: Role
    type: str
    # Numbers, or expressions where they change from round to round.
    values: tuple[Expression, ...] = ()
    local_bytes: int = 0
    sampler: tuple[bool, Addressing, Filtering] = (False, "edge", "nearest")  # normalized first

    @property
    def varies(self) -> bool:
        return any(isinstance(value, str) for value in self.values)


class LaunchPlan(Frozen):
    """One launch. `global_size` is `wanted_size` after padding to whole work-groups."""

    kernel: str
    when: Literal["before", "each", "after"]
    args: tuple[ArgPlan, ...]
    wanted_size: tuple[int, ...]
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    global_offset: tuple[int, ...] | None = None

    @property
    def groups(self) -> int | None:
        if not self.local_size:
            return None
        return math.prod(self.global_size) // math.prod(self.local_size)


class OutputPlan(Frozen):
    """What is read back from one buffer, and how much of that is kept."""

    arg: str
    type: str
    count: int  # items in one row
    stride: int  # elements from one row of a history to the next
    rows: int  # samples in time; 1 with no time axis
    timed: bool
    recorded: int  # items kept in each row
    image: tuple[int, int] | None
    declared: Output
    picture: PictureShape | None = None  # a volume, or a picture with several elements to a pixel
    # Where whole frames are kept and fewer of them: the steps between two, and that of the first.
    every: int = 1
    first_step: int = 0

    @property
    def shape(self) -> PictureShape | None:
        if self.image:
            return PictureShape(width=self.image[0], height=self.image[1])
        return self.picture

    def step_of(self, row: int) -> int:
        return self.first_step + row * self.every

    def row_of(self, step: int) -> int:
        """The first row that is not before the step."""
        return max(0, -(-(step - self.first_step) // self.every))

    def steps_of(self, rows: int) -> Array:
        return self.first_step + np.arange(rows) * self.every

    def shaped(self, rows: Array) -> Array:
        """As users expect it: folded if it is a picture, with no time axis unless it has one."""
        if shape := self.shape:
            rows = rows.reshape(len(rows), *shape.plain_axes)
        return to_plain(rows if self.timed else rows[0])

    @property
    def items(self) -> Array:
        return spread(self.count, self.recorded)

    @property
    def gathers(self) -> bool:
        """Whether the host picks the recorded items out of a longer row."""
        return self.recorded < self.count and not self.declared.recorded_only


def spread(count: int, kept: int) -> Array:
    """`kept` of `count` indices, evenly spread, with the first and the last."""
    if kept >= count:
        return np.arange(count)
    return np.linspace(0, count - 1, kept).round().astype(np.int64)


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
    """A spec, a manifest and a device's limits, resolved into sizes that the device accepts."""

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
    # With one, the buffers and launches above still describe the whole data.
    stream: StreamPlan | None = None
    notes: tuple[str, ...] = ()
    # What buffers with no initial data start as.
    fill: Literal["poison", "zeros", "ones", "nothing"] = "poison"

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
        if self.outputs[output].timed:
            return self.outputs[output].row_of(self.steps_after(rounds))
        return 1 if rounds >= self.rounds else 0

    def items_per_group(self, output: str) -> int | None:
        """How many neighbouring items one work-group makes, where that is plain from the sizes."""
        launch = self.main_launch
        count = self.outputs[output].count
        if launch.local_size is None or len(launch.local_size) > 1 or count < launch.wanted_size[0]:
            return None
        return launch.local_size[0] * -(-count // launch.wanted_size[0])


def fit_expected(plan: Plan, name: str, values: Any, steps: int, origin: str) -> Array:
    """Expected values as [row, recorded item], given for every item or for the recorded alone."""
    output = plan.outputs[name]
    flat = from_plain(values, plan.dtype(output.type), f"The expected {name} from {origin}")
    rows = steps if output.timed else 1
    frames = slice(output.first_step, None, output.every)
    if len(flat) == rows * output.recorded:
        return np.ascontiguousarray(flat.reshape(rows, -1)[frames])
    if len(flat) == rows * output.count:
        return flat.reshape(rows, -1)[:, output.items]
    if len(flat) == output.row_of(rows) * output.recorded:
        return flat.reshape(-1, output.recorded)
    shape = f" ({rows:,} steps of {output.count:,})" if output.timed else ""
    raise InputError(
        f"The expected {name} from {origin} has {len(flat):,} elements, but this run gives "
        f"{rows * output.count:,}{shape}. Match the sizes, or turn checking off with ",
        Remedy(option="reference", value="off"),
        ".",
    )
