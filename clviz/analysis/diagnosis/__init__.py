"""Ranks what limits a run. A rule is one module, with `advise(evidence)`, and one line in `RULES`."""

from collections.abc import Callable

from clviz.analysis.diagnosis import (
    arithmetic,
    bandwidth,
    few_groups,
    group_size,
    host_loop,
    kernel_time,
    launches,
    round_trips,
    transfers,
)
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.analysis.limits_table import disturbance
from clviz.model.advice import Advice, Diagnosis
from clviz.model.run import Run

# Of two that cost the same, the earlier ranks first.
RULES: tuple[Callable[[Evidence], Advice | None], ...] = (
    round_trips.advise,
    launches.advise,
    host_loop.advise,
    transfers.advise,
    few_groups.advise,
    group_size.advise,
    bandwidth.advise,
    arithmetic.advise,
    kernel_time.advise,
)
LEAST_SHARE = 0.03
NO_LIMITS = "The device's limits have not been measured, so the kernel is not compared with them."


def diagnose(run: Run) -> Diagnosis:
    """Needs no device. Without `run.limits` it says what the run's own measurements show."""
    if run.running:
        return Diagnosis(notes=("The diagnosis follows when the run ends.",))
    if run.plan.device.kind == "simulator":
        return Diagnosis(notes=("A simulator's times say nothing about hardware. Run on a real device.",))
    if run.timing.estimated or run.timing.wall_ms <= 0 or not len(run.events):
        return Diagnosis(notes=("This run has no record of its commands to diagnose. Run it again, to the end.",))
    evidence = Evidence(run)
    found = [advice for rule in RULES if (advice := rule(evidence))]
    found = [advice for advice in found if advice.cost_ms >= LEAST_SHARE * evidence.wall_ms]
    found.sort(key=lambda advice: -round(advice.cost_ms / evidence.wall_ms, 6))
    if run.partial:  # the time of a part predicts nothing about a whole run
        found = [advice.model_copy(update={"change": None}) for advice in found]
    return Diagnosis(advice=tuple(found), notes=tuple(filter(None, _notes(run))))


def _notes(run: Run) -> list[str]:
    spread = run.wall_quartiles_ms
    noisy = spread.high - spread.low > 0.3 * spread.median
    return [
        f"The output is {run.verdict}: put that right before making it faster."
        * (run.verdict in ("unsafe", "corrupt")),
        "This covers only the part that ran." * bool(run.partial),
        "The repeats vary widely, so the ranking may change from run to run." * noisy,
        disturbance(run.limits) if run.limits else NO_LIMITS,
    ]
