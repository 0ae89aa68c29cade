"""Blocking round trips: the host waits for the device, and then the device waits for the host."""

from typing import Any

from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.units import count, duration


def advise(e: Evidence) -> Advice | None:
    plan = e.plan
    runs_ahead = plan.locking == "events" and plan.ring > 1 and plan.finish != "step"
    if e.waits < 2 or runs_ahead:  # one wait, at the end, cannot be done without
        return None
    # With no waits the two work side by side, and the slower of them sets the time.
    saving_ms = e.wall_ms - max(e.busy_ms, e.host_own_ms)
    often = (
        f", {round(e.waits / plan.rounds, 1):g} a round"
        if e.waits >= plan.rounds > 1 and not e.run.partial
        else ""
    )
    often = often.replace("round", "step") if plan.chunk == 1 else often
    return e.advice(
        "round-trips",
        "Blocking round trips",
        message=(
            f"The host waits for the device {count(e.waits, 'time')}{often}, for "
            f"{duration(e.host_ms['blocked'] / e.waits)} each. The queue empties at every wait."
        ),
        remedy=f"Read without blocking{' into pinned memory' * e.stages}, and wait only for data that is needed.",
        costs_ms={"idle": saving_ms - e.staging_ms},
        saving_ms=saving_ms,
        bound_when="With no waits",
        change=_change(e, saving_ms),
    )


def _change(e: Evidence, saving_ms: float) -> Change | None:
    """Never locking none, which is as fast and is wrong."""
    plan = e.plan
    choices: dict[str, Any] = {}
    labels = []
    if plan.locking != "events":
        choices["locking"] = "events"
        labels.append("locking events")
    if plan.finish == "step":
        choices["finish"] = "end"
        labels.append("one finish")
    # The device cannot run ahead into a mapped buffer, and a read into pageable memory still needs the host.
    if e.stages or (plan.host_memory == "mapped" and plan.rounds > 1):
        choices["host_memory"] = "pinned"
        labels.append("pinned memory")
    if plan.spec.force_race:
        choices["force_race"] = False
    if not labels:
        return None
    if e.stages:  # pinned memory shortens the transfers too
        saving_ms = e.wall_ms - max(e.kernel_ms, e.host_own_ms)
    return Change(
        label=" and ".join(labels), choices=choices, predicted_ms=e.after_saving(saving_ms)
    )
