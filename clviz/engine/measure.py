"""Asks the child for one repeat of a plan, and gathers what it streams back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import BaseModel, Field

from clviz.engine.client import Engine, plan_request
from clviz.engine.method import Method
from clviz.engine.remote.failures import garbled
from clviz.engine.wire import Frame
from clviz.model.base import Array
from clviz.model.calls import CALL, check_calls, log_of
from clviz.model.events import EventLog
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.model.run import Overrun
from clviz.model.timing import PlayerName

Amount: TypeAlias = Annotated[int, Field(ge=0, lt=2**62)]
Time: TypeAlias = Annotated[float, Field(ge=0, lt=2**62)]


class _ReportedOverrun(BaseModel):
    """As `Overrun`."""

    buffer: str
    first: int
    last: int
    count: int


class _Reported(BaseModel):
    """The fields of a `Measurement` that a child may set. It may be on a stranger's machine."""

    complete: bool = False
    rounds_seen: Amount = 0
    rounds_done: Amount = 0
    pieces_done: Amount = 0
    wall_ns: Amount = 0
    apparent_ns: Amount = 0
    blocked_ns: Amount = 0
    player: PlayerName = ""
    kernel_ns: int = 0
    busy_ns: dict[str, Time] = {}
    setup_ms: dict[str, Time] = {}
    overruns: list[_ReportedOverrun] = []
    token: str = ""


@dataclass
class Measurement:
    """Filled in as the repeat goes, so that it holds the trace so far if the child is killed.

    The child reports a field by sending its name as a key.
    """

    plan: Plan
    records: dict[str, Array] = field(default_factory=dict)
    events: EventLog = field(default_factory=EventLog)  # still on the device's clock
    complete: bool = False  # it was neither stopped nor killed
    rounds_seen: int = 0  # rounds whose data has arrived
    rounds_done: int = 0  # rounds that the device has completed
    pieces_done: int = 0  # of a streamed run, which is one round
    wall_ns: int = 0
    apparent_ns: int = 0
    blocked_ns: int = 0  # the host's, in calls that wait
    player: PlayerName = ""
    kernel_ns: int = 0  # where only the kernels were timed
    busy_ns: dict[str, float] = field(default_factory=dict)  # from a sample, while it runs
    setup_ms: dict[str, float] = field(default_factory=dict)
    overruns: list[Overrun] = field(default_factory=list)
    token: str = ""

    @property
    def share_done(self) -> float:
        plan = self.plan
        if plan.stream:
            return self.pieces_done / plan.stream.pieces
        return plan.steps_after(self.rounds_done) / plan.steps

    def seen(self) -> dict[str, Array]:
        """The rows that have arrived. They do not change afterwards."""
        arrived = {}
        for name, record in self.records.items():
            if rows := self.plan.rows_after(name, self.rounds_seen):
                arrived[name] = record[:rows]
        return arrived

    def absorb(self, frame: Frame) -> bool:
        """Take in a frame, and say whether the repeat has moved on."""
        try:
            return self._absorb(frame)
        except (ValueError, LookupError) as error:
            if self.plan.device.machine:
                raise garbled(self.plan.device.machine, error) from None
            raise

    def _absorb(self, frame: Frame) -> bool:
        before = (self.rounds_done, self.pieces_done, len(self.setup_ms))
        for name in self.plan.outputs:
            if f"output:{name}" in frame.arrays:
                self._add_rows(name, frame.arrays[f"output:{name}"])
        reported = _Reported.model_validate(frame.head)
        if max(reported.rounds_seen, reported.rounds_done) > self.plan.rounds:
            raise ValueError("it has done more rounds than were planned")
        for key, value in reported.model_dump(exclude_unset=True).items():
            setattr(self, key, value)
        if "events" in frame.arrays:
            calls = frame.arrays["events"].view(CALL)
            check_calls(self.plan, calls)
            self.events = log_of(self.plan, calls)
        return before != (self.rounds_done, self.pieces_done, len(self.setup_ms))

    def _add_rows(self, name: str, raw: Array) -> None:
        output = self.plan.outputs[name]
        rows = raw.view(self.plan.dtype(output.type)).reshape(-1, output.recorded)
        if len(rows) == output.rows:
            self.records[name] = rows
            return
        if name not in self.records:
            self.records[name] = np.zeros((output.rows, output.recorded), rows.dtype)
        first = self.plan.rows_after(name, self.rounds_seen)
        self.records[name][first : first + len(rows)] = rows


def measure(
    engine: Engine,
    program: Program,
    measurement: Measurement,
    method: Method,
    on_progress: Callable[[], None] | None = None,
    timeout_s: float | None = None,
) -> None:
    """`timeout_s` stands in for the spec's."""

    def progress(frame: Frame) -> bool:
        moved = measurement.absorb(frame)
        if on_progress:
            on_progress()
        return moved

    plan = measurement.plan
    head, arrays = plan_request("measure", program, plan)
    head["method"] = vars(method)
    timeout_s = timeout_s or plan.spec.timeout_s
    answer = engine.request(
        plan.device.key, head, arrays, on_progress=progress, timeout_s=timeout_s, what="The kernel"
    )
    measurement.absorb(answer)
