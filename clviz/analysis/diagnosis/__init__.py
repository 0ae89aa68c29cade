"""Ranks what limits a run. A rule is one module, with `advise(evidence)`, and one line in `RULES`."""

import importlib

from clviz.analysis.diagnosis.advice import Advice, Diagnosis
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.analysis.time.limits_table import disturbance
from clviz.model.limits import DeviceLimits
from clviz.model.run import Run

# Modules of this package. Of two that cost the same, the earlier ranks first.
RULES = (
    "round_trips",
    "launches",
    "host_loop",
    "transfers",
    "few_groups",
    "group_size",
    "bandwidth",
    "arithmetic",
    "kernel_time",
)
LEAST_SHARE = 0.03
OVERLAP = "Some limits claim the same idle time, so the costs do not add up."
NO_LIMITS = "The device's limits have not been measured, so the kernel is not compared with them."


def diagnose(run: Run) -> Diagnosis:
    """Needs no device. Without `run.limits` it says what the run's own measurements show."""
    if run.running:
        return Diagnosis(notes=("The diagnosis follows when the run ends.",))
    if run.plan.device.kind == "simulator":
        return Diagnosis(
            notes=("A simulator's times say nothing about hardware. Run on a real device.",)
        )
    if run.timing.estimated or run.timing.wall_ms <= 0 or not len(run.events):
        return Diagnosis(
            notes=("This run has no record of its commands to diagnose. Run it again, to the end.",)
        )
    evidence = Evidence(run)
    answers: list[Advice | None] = [
        importlib.import_module(f"{__name__}.{rule}").advise(evidence) for rule in RULES
    ]
    found = [
        advice for advice in answers if advice and advice.cost_ms >= LEAST_SHARE * evidence.wall_ms
    ]
    found.sort(key=lambda advice: -round(advice.cost_ms / evidence.wall_ms, 6))
    if run.partial:  # the time of a part predicts nothing about a whole run
        found = [advice.model_copy(update={"change": None}) for advice in found]
    return Diagnosis(advice=tuple(found), notes=tuple(filter(None, _notes(run, evidence, found))))


def limits_note(limits: DeviceLimits | None) -> str:
    return disturbance(limits) if limits else NO_LIMITS


def _notes(run: Run, evidence: Evidence, found: list[Advice]) -> list[str]:
    # The device can wait for several reasons at once. The kernel's time is shared out with no overlap.
    explained_ms = sum(evidence.costs_ms[advice.kind].get("idle", 0.0) for advice in found)
    spread = run.wall_quartiles_ms
    noisy = spread.high - spread.low > 0.3 * spread.median
    return [
        f"The output is {run.verdict}: put that right before making it faster."
        * (run.verdict in ("unsafe", "corrupt")),
        "This covers only the part that ran." * bool(run.partial),
        "The repeats vary widely, so the ranking may change from run to run." * noisy,
        OVERLAP * (explained_ms > evidence.idle_ms),
        limits_note(run.limits),
    ]
