"""Faults that do not depend on the values: looking too early, stopping the clock too early, and overruns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from clviz.model.base import Array
from clviz.model.events import Op
from clviz.model.finding import Finding
from clviz.model.plan import Plan
from clviz.model.timing import Timing
from clviz.model.units import count, duration

SAFE_LOCKING = (
    "Use locking events, which waits for each read before looking, or vout, which blocks once."
)


def uncovered_looks(events: Array) -> Array:
    """The rows where the host looked at data that no blocking call, wait or finish had covered.

    Only the order of the calls counts. Timestamps cannot decide this: a driver may stamp a read as ended
    before its bytes reach the host's array. Each queue is in order, so covering a command covers all before it
    on its own queue, and none on another.
    """
    rows = np.arange(len(events))
    queues = events["queue"]
    covers = np.where(
        events["op"] == Op.WAIT, events["needs"], np.where(events["blocking"], rows, -1)
    )
    uncovered = np.zeros(len(events), bool)
    for queue in np.unique(queues):
        reach = np.maximum.accumulate(np.where(queues[covers] == queue, covers, -1))
        uncovered |= (queues[events["needs"]] == queue) & (events["needs"] > reach)
    return np.flatnonzero((events["op"] == Op.LOOK) & uncovered)


def early_clock(events: Array, timing: Timing) -> list[Finding]:
    if not (events["op"] == Op.DRAIN).any() or timing.apparent_ms > 0.995 * timing.wall_ms:
        return []
    return [
        Finding(
            kind="clock-stopped-early",
            severity="note",
            message=f"The host loop stopped its clock at {duration(timing.apparent_ms)} without draining the queue; "
            f"the honest time is {duration(timing.wall_ms)}.",
            fix="Call finish() before stopping the clock. It adds no work: it only seems slower.",
            figures={"apparent_ms": timing.apparent_ms, "wall_ms": timing.wall_ms},
        )
    ]


def overrun_findings(
    plan: Plan, overruns: Sequence[Mapping[str, Any]], guessed: bool
) -> list[Finding]:
    findings = []
    for overrun in overruns:
        name = overrun["buffer"]
        first = overrun["first"]
        last = overrun["last"]
        launch = plan.main_launch
        length = plan.buffers[name].length
        whose = "its"
        if plan.stream and name in plan.stream.split:
            whose = "a piece's"
            length = plan.stream.split[name] * plan.stream.piece_items
        fix = "Check the index against the buffer's length."
        if launch.global_size != launch.wanted_size:
            fix = "The global size is padded to whole work-groups: start the kernel with if (i >= n) return."
        if guessed:
            fix += f" If {name} should be longer than the guess, say so with --set {name}.length=EXPRESSION."
        side = "before the start" if first < 0 else "past the end"
        findings.append(
            Finding(
                kind="out-of-bounds",
                severity="unsafe",
                message=f"The kernel wrote {count(overrun['count'], 'element')} {side} of {name} "
                f"(index {first:,} to {last:,}; {whose} length is {length:,}).",
                fix=fix,
                output=name,
                item=first,
                count=overrun["count"],
            )
        )
    return findings
