"""Ranks what limits a run. A rule is a function of the `Evidence`, and a line in `RULES`."""

from collections.abc import Callable, Iterator

from clviz.analysis.diagnosis import ceilings, compiling, lines, transfers, waiting, work_groups
from clviz.analysis.diagnosis.advice import Advice, Diagnosis
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.analysis.time.limits_table import disturbance
from clviz.model.device import STUCK_TIMER
from clviz.model.limits import DeviceLimits
from clviz.model.run import Run

# Of two that cost the same, the earlier ranks first.
RULES: tuple[Callable[[Evidence], Advice | None], ...] = (
    compiling.first_launch,
    waiting.round_trips,
    waiting.launch_overhead,
    waiting.host_loop,
    transfers.transfers,
    work_groups.too_few,
    work_groups.poor_size,
    lines.slow_line,
    ceilings.bandwidth,
    ceilings.arithmetic,
    ceilings.kernel_time,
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
    if not run.timing.device_timed:
        return Diagnosis(notes=(STUCK_TIMER,))
    if run.timing.estimated or run.timing.wall_ms <= 0 or not len(run.events):
        return Diagnosis(
            notes=("This run has no record of its commands to diagnose. Run it again, to the end.",)
        )
    evidence = Evidence(run)
    answers = filter(None, (rule(evidence) for rule in RULES))
    found = [advice for advice in answers if advice.cost_ms >= LEAST_SHARE * evidence.wall_ms]
    found.sort(key=lambda advice: -round(advice.cost_ms / evidence.wall_ms, 6))
    if run.partial:  # the time of a part predicts nothing about a whole run
        found = [advice.model_copy(update={"change": None}) for advice in found]
    notes = tuple(_notes(run, evidence, found))
    return Diagnosis(advice=tuple(found), preface=compiling.build_preface(run), notes=notes)


def limits_note(limits: DeviceLimits | None) -> str:
    return disturbance(limits) if limits else NO_LIMITS


def _notes(run: Run, evidence: Evidence, found: list[Advice]) -> Iterator[str]:
    if run.verdict in ("unsafe", "corrupt"):
        yield f"The output is {run.verdict}: put that right before making it faster."
    if run.partial:
        yield "This covers only the part that ran."
    if run.timing.second_pass:
        yield "Costs and gains are of the unprofiled time."
    spread = run.program_quartiles_ms
    if spread.high - spread.low > 0.3 * spread.median:
        yield "The repeats vary widely, so the ranking may change from run to run."
    # The device can wait for several reasons at once. The kernel's time is shared out with no
    # overlap.
    explained_ms = sum(advice.phases_ms.get("idle", 0.0) for advice in found)
    if explained_ms > evidence.timing.phases_ms["idle"]:
        yield OVERLAP
    if note := limits_note(run.limits):
        yield note
