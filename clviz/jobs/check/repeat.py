"""Repeat: runs the same input again and again."""

from clviz.analysis import faults_compare as compare
from clviz.analysis.faults_compare import Difference
from clviz.jobs.check.controls import order_of_atomics
from clviz.jobs.check.rig import Rig, Sheet

PURPOSE = "The same input should give the same output."
RUNS, LEAST_RUNS = 8, 3
SLOW_S = 2.0


def probe(rig: Rig, sheet: Sheet) -> None:
    first = rig.baseline()
    if not first.channels:
        sheet.needless("It ran, but it has no output to compare.")
        return
    runs = max(2, rig.repeats or (LEAST_RUNS if rig.first_s > SLOW_S else RUNS))
    sheet.detail = f"Ran it {runs} times on the same input."
    for number in range(2, runs + 1):
        later = rig.run(rig.start)
        if not (masks := compare.differences(first, later, compare.any_bit)):
            continue
        rig.steady, sides = False, ("in run 1", f"in run {number}")
        large = compare.differences(first, later)
        difference = Difference(first, later, large or masks)
        if rig.traits.uses_atomics and not large:
            message = (
                f"{difference.name} varies {difference.in_ulps}, as float sums do when atomics change their order."
            )
            sheet.add(difference.observe("atomic-order", "note", message, sides))
        elif note := order_of_atomics(rig, difference, sides):
            sheet.add(note)
        else:
            message = f"The same input gave a different {difference.name} {difference.amount}."
            sheet.add(difference.observe("nondeterministic", "corrupt", message, sides))
            rig.erratic = True
            sheet.detail = f"Run {number} differed from the first."
            return
