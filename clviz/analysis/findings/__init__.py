"""Findings about one repeat that need no reference.

To add one, write a function in this folder that returns findings, and call it in `findings_of`.
"""

from collections.abc import Sequence

from clviz.analysis.findings import hazards, overruns, timestamps
from clviz.model.events import EventLog
from clviz.model.finding import Finding
from clviz.model.run import Overrun, Run


def findings_of(
    run: Run, driver_log: EventLog, guard_changes: Sequence[Overrun]
) -> tuple[Finding, ...]:
    """`driver_log` has the timestamps as the driver gave them.

    A live snapshot and a killed run have records, but their logs are empty.
    """
    plan = run.plan
    wall_ns = round(run.timing.wall_ms * 1e6)
    if len(run.events):
        early_looks = hazards.early_looks(run.events, forced=plan.spec.force_race)
    else:
        early_looks = hazards.planned_early_looks(plan, run.steps_done)
    of_times = [timestamps.stuck_timer()]
    if plan.device.timer_works:
        of_times = timestamps.impossible_timestamps(
            driver_log, wall_ns, plan.device.timer_resolution_ns
        )
    return (
        *of_times,
        *early_looks,
        *(overruns.overrun_of_a_run(run.program, plan, each) for each in guard_changes),
    )
