"""Repeat: runs the same input again and again."""

from clviz.checks import differences
from clviz.checks.controls import order_of_atomics
from clviz.checks.rig import ProbeNotes, Rig

PURPOSE = "The same input should give the same output."
RUNS = 8
LEAST_RUNS = 3
SLOW_S = 2.0


def probe(rig: Rig, sheet: ProbeNotes) -> None:
    first = rig.baseline()
    if not first.channels:
        sheet.needless("It ran, but it has no output to compare.")
        return
    runs = max(2, rig.repeats or (LEAST_RUNS if rig.first_s > SLOW_S else RUNS))
    sheet.detail = f"Ran it {runs} times on the same input."
    for number in range(2, runs + 1):
        later = rig.run(rig.start)
        difference, large = differences.compare(first, later)
        if difference is None:
            continue
        rig.steady = False
        sides = ("in run 1", f"in run {number}")
        if rig.traits.uses_atomics and not large:
            message = (
                f"{difference.name} varies {difference.in_ulps}, as float sums do when atomics "
                "change their order."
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
