"""Asks the child for one repeat of a plan, and gathers what it streams back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clviz.engine.client import Engine
from clviz.engine.wire import Frame
from clviz.model.base import Array
from clviz.model.calls import CALL, log_of
from clviz.model.events import EventLog
from clviz.model.plan import Plan
from clviz.model.program import Program
from clviz.model.run import Overrun

_REPORTED = (
    "rounds_seen",
    "rounds_done",
    "pieces_done",
    "wall_ns",
    "apparent_ns",
    "busy_ns",
    "setup_ms",
    "overruns",
)


@dataclass
class Measurement:
    """Filled in as the run goes, so that it still holds the trace so far if the child is killed."""

    plan: Plan
    records: dict[str, Array] = field(default_factory=dict)
    rounds_seen: int = 0  # rounds whose data has arrived
    rounds_done: int = 0  # rounds that the device has completed
    pieces_done: int = 0  # of a streamed run, which is one round
    wall_ns: int = 0
    apparent_ns: int = 0
    busy_ns: dict[str, float] = field(
        default_factory=dict
    )  # estimated from a sample, while running
    events: EventLog = field(default_factory=EventLog)  # still on the device's clock
    setup_ms: dict[str, float] = field(default_factory=dict)
    overruns: list[Overrun] = field(default_factory=list)
    finished: bool = False

    @property
    def share_done(self) -> float:
        plan = self.plan
        return (
            self.pieces_done / plan.stream.pieces
            if plan.stream
            else plan.steps_after(self.rounds_done) / plan.steps
        )

    def seen(self) -> dict[str, Array]:
        """The rows that have arrived. They do not change afterwards."""
        return {
            name: record[: self.plan.rows_after(name, self.rounds_seen)]
            for name, record in self.records.items()
        }

    def absorb(self, frame: Frame) -> bool:
        """Take in a frame, and say whether the run has moved on."""
        head = frame.head
        before = (self.rounds_done, self.pieces_done, len(self.setup_ms))
        for name, output in self.plan.outputs.items():
            if (raw := frame.arrays.get(f"output:{name}")) is None:
                continue
            rows = raw.view(self.plan.dtype(output.type)).reshape(-1, output.recorded)
            if len(rows) == output.rows:
                self.records[name] = rows
            else:
                if name not in self.records:
                    self.records[name] = np.zeros((output.rows, output.recorded), rows.dtype)
                first = self.plan.rows_after(name, self.rounds_seen)
                self.records[name][first : first + len(rows)] = rows
        for key in _REPORTED:
            if key in head:
                setattr(self, key, head[key])
        if "events" in frame.arrays:
            self.events = log_of(self.plan, frame.arrays["events"].view(CALL))
            self.finished = True
        return before != (self.rounds_done, self.pieces_done, len(self.setup_ms))


def plan_request(
    kind: str, program: Program, plan: Plan
) -> tuple[dict[str, Any], dict[str, Array]]:
    arrays = {
        f"data:{name}": program.data[name]
        for name, buffer in plan.buffers.items()
        if buffer.data_key
    }
    return {"type": kind, "plan": plan.model_dump(mode="json"), "python": program.python}, arrays


def measure(
    engine: Engine,
    program: Program,
    measurement: Measurement,
    *,
    warmup: int,
    on_progress: Callable[[], None] | None = None,
    stream: bool = False,
) -> None:
    """With `stream`, traces arrive as they are made; without it, at the end."""

    def progress(frame: Frame) -> bool:
        moved = measurement.absorb(frame)
        if on_progress:
            on_progress()
        return moved

    head, arrays = plan_request(
        "stream" if measurement.plan.stream else "measure", program, measurement.plan
    )
    head |= {"warmup": warmup, "stream": stream}
    timeout_s = measurement.plan.spec.timeout_s
    measurement.absorb(
        engine.request(head, arrays, on_progress=progress, timeout_s=timeout_s, what="The kernel")
    )
