"""Too few work-groups: a group runs on one compute unit, so the other units have nothing to do."""

from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.analysis.diagnosis.geometry import Geometry
from clviz.analysis.diagnosis.resizing import other_size
from clviz.model.units import count, percent

GROUPS_PER_UNIT = 8  # enough that an uneven last wave costs little
WIDE = 8  # a GPU's unit runs about this many sets of lanes at once, so a smaller group is no faster there


def advise(e: Evidence) -> Advice | None:
    worst = max(e.geometries, key=lambda each: each.unused_ms, default=None)
    if worst is None or worst.used > 0.8:
        return None
    shape = (
        f"{count(worst.groups, 'work-group')} of {worst.size:,}"
        if worst.size
        else count(worst.items, "work-item")
    )
    which = f" in {worst.launch.kernel}" if len(e.plan.launches) > 1 else ""
    smaller = _smaller_groups(e, worst)
    return e.advice(
        "few-work-groups",
        "Too few work-groups",
        message=(
            f"With {shape}{which} for {count(e.device.compute_units, 'compute unit')}, "
            f"at most {percent(worst.used, 1)} of the device is at work."
        ),
        remedy="Use smaller work-groups, so that every unit gets some."
        if smaller
        else "Split the work into more work-items, or run more items: the unused units would take them for free.",
        costs_ms={"kernel": sum(each.unused_ms for each in e.geometries)},
        bound_when="Spread over every unit",
        change=smaller or e.more_items(1 / worst.used, kernel_grows=False),
    )


def _smaller_groups(e: Evidence, worst: Geometry) -> Change | None:
    least = WIDE * worst.lanes if e.device.kind == "gpu" else 1
    if worst.size is None or worst.size <= least:
        return None
    size = other_size(
        e, worst, max(least, worst.items // (GROUPS_PER_UNIT * e.device.compute_units))
    )
    if size is None or size >= worst.size or size >= worst.items:
        return None
    used = min(1.0, worst.used * -(-worst.items // size) / worst.groups)
    saving_ms = worst.ms * (1 - worst.used / used)
    return Change(
        label=f"work-groups of {size}",
        choices={"work_group": size},
        predicted_ms=e.after_saving(saving_ms),
    )
