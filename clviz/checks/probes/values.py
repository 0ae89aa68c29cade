"""Wrong values: runs the kernel rewritten, so that each line reports what it makes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clviz.checks.faults import Observation, launch_size
from clviz.checks.report import Place
from clviz.checks.rig import ProbeNotes, Rig, UntestedError
from clviz.model.errors import InputError, TimeLimitError
from clviz.model.plan import Plan
from clviz.model.units import count

if TYPE_CHECKING:
    from clviz.inspection.hearing import Weighed
    from clviz.inspection.inspecting import WrongLines

PURPOSE = "Names the line that makes a NaN, overflows or leaves its buffer, at full size."
LIMIT_S = 30.0
# After one of these, a value may be anything.
MISLEADING = ("barrier-divergence", "data-race", "uninitialised", "out-of-bounds")


def probe(rig: Rig, sheet: ProbeNotes) -> None:
    if rig.has_hung:
        raise UntestedError("The kernel does not finish.")
    try:
        plan = rig.plan(
            items=rig.whole.items, steps=rig.whole.steps, work_group=rig.whole.work_group
        )
        found = _watched(rig, plan)
    except (InputError, TimeLimitError):  # a long run is no hang
        plan = rig.start
        found = _watched(rig, plan)
        sheet.detail = "The whole run is too large or too long. "
    sheet.add(*(_observed(rig, one) for one in found.findings))
    gaps = " ".join(f"{gap.file}:{gap.line}: {gap.message}" for gap in found.gaps[:2])
    if not found.is_rewritten:
        raise UntestedError(gaps)
    steps = f", over {count(plan.steps, 'step')}" if rig.program.manifest.uses_steps else ""
    sheet.detail += f"Watched {launch_size(plan, plan.main_launch)}{steps}. {gaps}".strip()


def _watched(rig: Rig, plan: Plan) -> WrongLines:
    from clviz.inspection.inspecting import wrong_lines  # which loads libclang

    spec = plan.spec.but(timeout_s=rig.spec.timeout_s or LIMIT_S)
    return wrong_lines(rig.engine, rig.program, plan.model_copy(update={"spec": spec}))


def _observed(rig: Rig, weighed: Weighed) -> Observation:
    finding = weighed.finding
    source = rig.program.source
    file = finding.file or source.main
    is_outside = finding.kind == "out-of-bounds"
    subject = finding.output if is_outside else f"{file}:{finding.lines[0]}"
    return Observation(
        finding.kind,
        finding.severity,
        finding.message,
        finding.evidence,
        finding.fix_parts or (finding.fix,),
        places=tuple(
            Place(file, line, "", source.line_of(file, line).strip()) for line in finding.lines
        ),
        traced=True,
        subjects=frozenset(filter(None, [subject])),
        follows=MISLEADING[:1] if is_outside else MISLEADING,
        condition=weighed.condition,
        item=finding.item,
        step=finding.step,
        count=finding.count,
        figures=finding.figures,
    )
