"""Vary the launch: other work-group sizes, a count that leaves a part group, and other shapes."""

import dataclasses
import math

from clviz.checks import differences, sizes, variants
from clviz.checks.controls import innocent
from clviz.checks.differences import Difference
from clviz.checks.faults import Observation
from clviz.checks.probes import guards, poison
from clviz.checks.rig import ProbeNotes, Rig, TrialError
from clviz.model.errors import EngineBugError, InputError
from clviz.model.options import number_or_text
from clviz.model.plan import Plan
from clviz.model.remedy import Remedy
from clviz.model.run import Run
from clviz.model.spec import work_group_text
from clviz.model.units import count

PURPOSE = "Other work-group sizes, and ranges that are oblong or end in mid-group, should work too."
# Kernels that work in groups mostly assume a power of two, and enough items for a tile. Any other
# must take any size.
COOPERATIVE_SIZES = (256, 16, 32, 128)
ANY_SIZES = (1, 256, 48, 16, 2)
MOST_SIZES = 2


def probe(rig: Rig, sheet: ProbeNotes) -> None:
    others = _other_sizes(rig)
    tried = []
    ragged = sizes.first_plan(
        rig.plan, sizes.RAGGED, lambda plan: sizes.is_ragged(plan) and sizes.has_groups(plan)
    )
    if others:
        tried.append(f"work-groups of {' and '.join(map(_group, others))}")
    if ragged:
        tried.append(f"{count(ragged.items, 'item')}, which {_group(ragged)} does not divide")
    if oblongs := sizes.oblongs(rig.plan, rig.traits, rig.spec):
        shapes = [work_group_text(plan.main_launch.wanted_size) for plan in oblongs]
        tried.append(f"ranges of {' and '.join(shapes)}")
    if not tried:
        sheet.needless("The work-group size is fixed, and the launch is never padded.")
        return
    sheet.detail = f"Tried {', and '.join(tried)}."
    for plan in filter(None, (ragged, *oblongs)):
        _odd_size(rig, sheet, plan)
    for plan in others:
        seen = _regrouped(rig, plan)
        sheet.add(*(_excused(rig, plan, one) for one in seen))
        if any(one.kind == "hang" for one in seen):
            break
    if any(_may_damage_process(rig, plan) for plan in others):
        rig.engine.close()  # or a later probe would meet the damage, and blame the kernel


def _regrouped(rig: Rig, plan: Plan) -> list[Observation]:
    seen = ProbeNotes()
    try:
        trial = rig.trial(plan)
        seen.add(*guards.overruns(rig, trial), _compare(rig, rig.baseline(), trial.run))
    except TrialError as error:
        seen.add(error.observation)
    except EngineBugError:
        if not _may_damage_process(rig, plan):
            raise
        rig.engine.close()
        seen.add(Observation("crash", "unsafe", "The kernel damaged its process."))
    return seen.observations


def _group(plan: Plan) -> str:
    return work_group_text(plan.main_launch.local_size)


def _other_sizes(rig: Rig) -> list[Plan]:
    plans = {rig.start.main_launch.local_size: rig.start}
    # A larger group would overrun an array that was sized for this one, and only a manifest can say
    # that it was not.
    unsure = rig.program.guessed and rig.traits.has_local_array
    most = math.prod(rig.start.main_launch.local_size or ()) if unsure else math.inf
    for size in COOPERATIVE_SIZES if rig.traits.knows_groups else ANY_SIZES:
        if size > most:
            continue
        try:
            plan = rig.plan(work_group=size)
        except InputError:
            continue
        plans.setdefault(plan.main_launch.local_size, plan)
        if len(plans) > MOST_SIZES:
            break
    return list(plans.values())[1:]


def _odd_size(rig: Rig, sheet: ProbeNotes, plan: Plan) -> None:
    zeros = guards.look_beside(rig, sheet, plan)
    poisoned = rig.run(variants.filled(plan, "poison"))
    ones = rig.run(variants.filled(plan, "ones"))
    for name, mask in poison.never_written(zeros, poisoned, ones).items():
        sheet.add(poison.unwritten(rig, poisoned, name, mask))


def _compare(rig: Rig, first: Run, other: Run) -> Observation | None:
    if not (masks := differences.differences(first, other)):
        return None
    difference = Difference(first, other, masks)
    sides = f"in work-groups of {_group(first.plan)}", f"in work-groups of {_group(other.plan)}"
    message = f"{difference.name} changes with the work-group size, {difference.amount}."
    note = innocent(rig, difference, sides)
    return note or difference.observe("launch-dependent", "corrupt", message, sides)


def _may_not_fit(rig: Rig, plan: Plan) -> bool:
    """Only a manifest promises that a kernel which knows its geometry works in any."""
    padding_changed = sizes.work_items(plan) != sizes.work_items(rig.start)
    aware = rig.traits.knows_groups or (rig.traits.knows_global_size and padding_changed)
    is_promised = not (rig.program.guessed or rig.program.captured)
    return aware and not is_promised


def _may_damage_process(rig: Rig, plan: Plan) -> bool:
    """On a CPU, a write that clears the guard zones lands in the process's own memory."""
    return rig.device.kind == "cpu" and _may_not_fit(rig, plan)


def _excused(rig: Rig, plan: Plan, seen: Observation) -> Observation:
    if seen.severity == "note" or not _may_not_fit(rig, plan):
        return seen
    return dataclasses.replace(
        seen,
        kind="launch-dependent",
        severity="note",
        message=f"{seen.message} That was in work-groups of {_group(plan)}, "
        "which the kernel may not be meant for.",
        fix=(
            "If it should work in them, check it with ",
            Remedy(option="work_group", value=number_or_text(_group(plan))),
            ", or write a manifest.",
        ),
        subjects=frozenset(),
    )
