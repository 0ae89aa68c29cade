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
from clviz.model.finding import Severity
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
    may_mean_otherwise = regrouped and rig.program.guessed and rig.traits.knows_groups
    if may_mean_otherwise or not any(differences.pairs(theirs, ours)):
        raise UntestedError(f"No output has the same size and meaning on {other.label}.")
    sheet.detail = f"Compared {rig.label} with {other.label}: every bit agrees."
    difference, large = differences.compare(theirs, ours)
    if difference is None:
        return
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
            theirs = other.run(change(other.start))
            ours = rig.run(change(rig.start))
            return not differences.differences(theirs, ours)
        return False

    sides = f"on {other.label}", f"on {rig.label}"
    message = f"{rig.label} and {other.label} disagree on {difference.name} {difference.in_ulps}."
    steady = rig.steady and other.steady
    calls = ", ".join(rig.traits.rough_calls)
    if steady and calls and agree(variants.precise):
        cause = f"{message} They agree with {calls} at full precision."
        places = rig.traits.places(ROUGH_CALL.pattern)
        severity: Severity = "corrupt" if difference.share > FEW else "note"
        return difference.observe("precision", severity, cause, sides, places=places)
    if not rig.erratic and (note := innocent(other, difference, sides)):
        return note
    if steady and rig.traits.uses_floats and agree(variants.unfused):
        cause = (
            f"{message} They agree once both round each operation alike: the kernel amplifies "
            "rounding."
        )
        return difference.observe("sensitive", "note", cause, sides)
    return difference.observe("device-mismatch", "corrupt", message, sides)
