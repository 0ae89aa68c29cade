"""Guard zones: puts a pattern on each side of each buffer."""

from clviz.analysis.findings.overruns import overrun_finding
from clviz.checks import variants
from clviz.checks.controls import caused_by_change
from clviz.checks.differences import Difference
from clviz.checks.faults import CHECK_THE_INDEX, Observation, length_hint
from clviz.checks.rig import ProbeNotes, Rig, Trial, size_of
from clviz.checks.sizes import is_ragged
from clviz.model.plan import Plan
from clviz.model.run import Run
from clviz.model.units import size

PURPOSE = "Nothing beside a buffer should be written, and nothing there should matter."
# With these, any change may move the output.
MISLEADING = ("barrier-divergence", "data-race", "uninitialised")


def probe(rig: Rig, sheet: ProbeNotes) -> None:
    zones = {
        name: one.guard_after_bytes
        for name, one in rig.start.buffers.items()
        if one.guard_after_bytes
    }
    if not zones:
        sheet.needless("Images and constant memory cannot have guard zones.")
        return
    sheet.detail = (
        f"Put {size(min(zones.values()))} or more on each side of {', '.join(zones)}, in two "
        "patterns."
    )
    look_beside(rig, sheet, rig.start)


def look_beside(rig: Rig, sheet: ProbeNotes, plan: Plan) -> Run:
    """Look for writes and reads outside the buffers. Returns the run between the first patterns."""
    plan = variants.guarded_in_front(plan)
    trial = rig.trial(plan)
    sheet.add(*overruns(rig, trial))
    names = [name for name, buffer in plan.buffers.items() if buffer.guard_after_bytes]
    if names and _pattern_matters(rig, trial.run, names):
        for name in names:
            if difference := _pattern_matters(rig, trial.run, [name]):
                sheet.add(_stray_read(rig, name, difference))
    return trial.run


def _stray_read(rig: Rig, name: str, difference: Difference) -> Observation:
    return difference.observe(
        "out-of-bounds",
        "corrupt",
        f"The kernel reads outside {name}, which changes {difference.name} in {difference.extent}.",
        (f"with one pattern beside {name}", "with a second pattern"),
        fix=(CHECK_THE_INDEX, *length_hint(rig.program, name)),
        places=rig.traits.uses_of(name),
        subjects=frozenset([name]),
        follows=MISLEADING,
    )


def _pattern_matters(rig: Rig, plain: Run, names: list[str]) -> Difference | None:
    program, twins = variants.with_twins(rig.program, plain.plan, names)
    other = rig.run(twins, program)
    masks = caused_by_change(rig, plain, other, (rig.again(plain.plan), rig.again(twins, program)))
    shown = other.but(program=plain.program, plan=plain.plan)
    return Difference(plain, shown, masks) if masks else None


def overruns(rig: Rig, trial: Trial) -> list[Observation]:
    plan = trial.run.plan
    found = []
    padding = ["padding"] if is_ragged(plan) else []
    for hit in trial.overruns:
        finding = overrun_finding(plan, hit, rig.program.guessed)
        buffer = str(hit["buffer"])
        output = next((name for name, one in plan.outputs.items() if one.arg == buffer), None)
        found.append(
            Observation(
                "out-of-bounds",
                "unsafe",
                finding.message,
                f"The guard zone changed, with {size_of(plan)}.",
                finding.fix_parts or (finding.fix,),
                places=rig.traits.uses_of(buffer),
                subjects=frozenset([buffer, *padding]),
                follows=("barrier-divergence",),  # PoCL then runs the work-items that had returned
                output=output,
                item_ranges=((int(hit["first"]), int(hit["last"])),) if output else (),
                count=finding.count,
                trial=trial.run,
            )
        )
    return found
