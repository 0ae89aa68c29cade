"""Control experiments, which stand between a difference and an accusation."""

import contextlib
import functools
from collections.abc import Callable

from clviz.checks import differences, variants
from clviz.checks.differences import Difference, Masks
from clviz.checks.faults import Observation
from clviz.checks.rig import Rig, TrialError
from clviz.model.errors import InputError
from clviz.model.run import Run

CONFIRMATIONS = 4


def caused_by_change(
    rig: Rig, plain: Run, changed: Run, redo: tuple[Callable[[], Run], Callable[[], Run]]
) -> Masks:
    """Where a change that should not matter made a difference. `redo` runs each side again.

    A racy kernel differs from run to run whatever is changed, so each side has to come out the
    same again.
    """
    if wild := differences.differences(plain, changed, differences.wild):
        redo_plain, redo_changed = redo
        # An unset variable is wild now and then, whatever is changed.
        for _ in range(CONFIRMATIONS):
            if differences.differences(plain, redo_plain(), differences.wild):
                return {}
            if not differences.differences(plain, redo_changed(), differences.wild):
                return {}
        return differences.differences(plain, changed, differences.any_bit) if rig.steady else wild
    if rig.erratic or rig.traits.takes_turns:
        return {}
    is_exact = rig.steady and not rig.traits.uses_atomics
    test = differences.any_bit if is_exact else differences.beyond_rounding
    masks = differences.differences(plain, changed, test)
    if not masks:
        return {}
    for _ in range(CONFIRMATIONS):
        for first, again in zip((plain, changed), redo, strict=True):
            if differences.differences(first, again(), test):
                return {}
    return masks


def order_of_atomics(
    rig: Rig, difference: Difference, sides: tuple[str, str]
) -> Observation | None:
    """A note, if the order in which work-items won their atomics explains the difference."""
    if not rig.traits.uses_atomics:
        return None
    if not differences.differences(difference.a, difference.b, differences.reordered):
        why = "holds the same values in another order, as the kernel's atomics allow"
    elif rig.traits.takes_turns:
        why = (
            "varies, as it may when work-items take turns through an atomic, so its values were "
            "not judged"
        )
    else:
        return None
    return difference.observe("atomic-order", "note", f"{difference.name} {why}.", sides)


def amplifies_rounding(rig: Rig, difference: Difference) -> bool:
    """Whether the input's last bits move the output as widely, as thresholds and chaos do."""
    if rig.erratic or not rig.traits.uses_floats:
        return False
    with contextlib.suppress(InputError, TrialError):
        plan = difference.a.plan
        test = functools.partial(differences.beyond_rounding, share=0.1)
        program, nudged = variants.nudged(rig.program, plan)
        moved = differences.differences(difference.a, rig.run(nudged, program), test)
        repeats = not differences.differences(difference.a, rig.run(plan))
        return repeats and 2 * differences.total(moved) >= differences.total(difference.masks)
    return False


def innocent(rig: Rig, difference: Difference, sides: tuple[str, str]) -> Observation | None:
    """A note in place of a fault, where there is an innocent explanation.

    Trial `a` ran on this rig.
    """
    if note := order_of_atomics(rig, difference, sides):
        return note
    if amplifies_rounding(rig, difference):
        message = (
            f"{difference.name} {sides[1]} differs {difference.amount}, but changing the last "
            "bits of the input does as much: the kernel amplifies rounding."
        )
        return difference.observe("sensitive", "note", message, sides)
    return None
