"""Other devices: compares each with the first."""

import contextlib
from collections.abc import Callable

from clviz.checks import differences, variants
from clviz.checks.controls import innocent
from clviz.checks.differences import Difference
from clviz.checks.faults import Observation
from clviz.checks.probes import guards
from clviz.checks.rig import ProbeNotes, Rig, TrialError, UntestedError
from clviz.checks.traits import ROUGH_CALL
from clviz.model.errors import InputError
from clviz.model.plan import Plan

PURPOSE = "Devices should agree, to within rounding."
FEW = 0.01  # of the samples: so few may have fallen on the other side of a threshold


def probe(rig: Rig, sheet: ProbeNotes, other: Rig) -> None:
    sheet.add(*guards.overruns(rig, rig.first_trial()))
    ours = rig.baseline()
    try:
        theirs = other.baseline()
    except TrialError as error:
        sheet.add(error.observation)
        return
    regrouped = ours.plan.main_launch.local_size != theirs.plan.main_launch.local_size
    if not any(differences.pairs(theirs, ours)) or (
        regrouped and rig.program.guessed and rig.traits.knows_groups
    ):
        raise UntestedError(f"No output has the same size and meaning on {other.label}.")
    sheet.detail = f"Compared {rig.label} with {other.label}: every bit agrees."
    large = differences.differences(theirs, ours)
    if not (masks := large or differences.differences(theirs, ours, differences.any_bit)):
        return
    difference = Difference(theirs, ours, masks)
    sheet.detail = (
        f"Compared {rig.label} with {other.label}: {difference.name} differs {difference.in_ulps}."
    )
    if large:
        sheet.add(_explain(rig, other, difference))
    else:
        sheet.detail += " That is rounding."


def _explain(rig: Rig, other: Rig, difference: Difference) -> Observation:
    def agree(change: Callable[[Plan], Plan]) -> bool:
        with contextlib.suppress(InputError, TrialError):
            return not differences.differences(
                other.run(change(other.start)), rig.run(change(rig.start))
            )
        return False

    sides = f"on {other.label}", f"on {rig.label}"
    message = f"{rig.label} and {other.label} disagree on {difference.name} {difference.in_ulps}."
    steady = rig.steady and other.steady
    calls = ", ".join(rig.traits.rough_calls)
    if steady and calls and agree(variants.precise):
        cause = f"{message} They agree with {calls} at full precision."
        places = rig.traits.places(ROUGH_CALL.pattern)
        return difference.observe(
            "precision",
            "corrupt" if difference.share > FEW else "note",
            cause,
            sides,
            places=places,
        )
    if not rig.erratic and (note := innocent(other, difference, sides)):
        return note
    if steady and rig.traits.uses_floats and agree(variants.unfused):
        cause = f"{message} They agree once both round each operation alike: the kernel amplifies rounding."
        return difference.observe("sensitive", "note", cause, sides)
    return difference.observe("device-mismatch", "corrupt", message, sides)
