"""Faults in the order of the host's calls: looking too early, and stopping the clock too early."""

import numpy as np

from clviz.analysis.time.ordering import unwaited_reads
from clviz.model.events import EventLog, Op
from clviz.model.finding import Finding
from clviz.model.plan import Plan
from clviz.model.timing import Timing
from clviz.model.units import count, duration

SAFE_LOCKING = (
    "Use locking events, which waits for each read before looking, or vout, which blocks once."
)


def early_looks(log: EventLog, forced: bool = False) -> list[Finding]:
    unwaited = unwaited_reads(log)
    if not len(unwaited):
        return []
    first_look, first_read = unwaited[0].tolist()
    step = int(log.rows["round"][first_look]) * log.tables.rounds.steps_each
    early = len(np.unique(unwaited["row"]))
    looks = int(np.count_nonzero(log.rows["op"] == Op.LOOK))
    return [_early_look(log.subject(first_read), step, early, looks, forced)]


def planned_early_looks(plan: Plan, steps_done: int) -> list[Finding]:
    """For a run whose log has not arrived, or was lost: its calls follow from its plan."""
    looks_each_round = any(output.timed for output in plan.outputs.values())
    if not (plan.may_race and looks_each_round and steps_done):
        return []
    looks = -(-steps_done // plan.chunk)
    return [_early_look(next(iter(plan.outputs)), 0, looks, looks, plan.spec.force_race)]


def _early_look(output: str, step: int, early: int, looks: int, forced: bool) -> Finding:
    message = "The host looked at its data without waiting for the read"
    if looks > 1:
        message += f", in {early:,} of {count(looks, 'look')}"
    if forced:
        message += " (the race was forced)"
    return Finding(
        kind="read-before-complete",
        severity="unsafe",
        message=f"{message}.",
        fix=SAFE_LOCKING,
        output=output,
        step=step,
        count=early,
    )


def early_clock(timing: Timing) -> list[Finding]:
    """The two times differ only where clviz itself had to drain the queue."""
    if timing.apparent_ms >= 0.995 * timing.wall_ms:
        return []
    return [
        Finding(
            kind="clock-stopped-early",
            severity="note",
            message=f"The host loop stopped its clock at {duration(timing.apparent_ms)} without "
            f"draining the queue; the honest time is {duration(timing.wall_ms)}.",
            fix="Call finish() before stopping the clock. It adds no work: it only seems slower.",
            figures={"apparent_ms": timing.apparent_ms, "wall_ms": timing.wall_ms},
        )
    ]
