"""A poor work-group size: lanes left empty, or so many groups that starting them is the work."""

from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.analysis.diagnosis.resizing import other_size
from clviz.model.units import count, duration, percent

GROUPS_PER_UNIT = 4  # a larger size must still leave every unit some groups


def advise(e: Evidence) -> Advice | None:
    worst = max(e.geometries, key=lambda each: each.group_ms, default=None)
    if worst is None or worst.size is None or worst.group_saving_ms < 0.1 * worst.ms:
        return None
    which = f" in {worst.launch.kernel}" if len(e.plan.launches) > 1 else ""
    sentences = []
    if worst.filled < 0.9:
        sentences.append(
            f"The device runs {worst.lanes} work-items in step, and groups of {worst.size:,}{which} fill "
            f"{percent(worst.filled, 1)} of those lanes."
        )
    if worst.starting_ms >= 0.1 * worst.ms:
        sentences.append(
            f"A size of {worst.size:,}{which} makes {count(worst.groups, 'work-group')} a launch. Starting so many "
            f"takes about {duration(worst.starting_ms)} of the kernel's {duration(worst.ms)}."
        )
    saving_ms = sum(each.group_saving_ms for each in e.geometries)
    wanted = min(256, max(worst.lanes, worst.items // (GROUPS_PER_UNIT * e.device.compute_units)))
    size = other_size(e, worst, wanted)
    change = None
    if size and (size > worst.size or size % worst.lanes == 0 < worst.size % worst.lanes):
        predicted_ms = e.after_saving(saving_ms)
        change = Change(
            label=f"work-groups of {size}", choices={"work_group": size}, predicted_ms=predicted_ms
        )
    multiple = f", a multiple of {worst.lanes}" if worst.lanes > 1 else ""
    return e.advice(
        "work-group-size",
        "A poor work-group size",
        message=" ".join(sentences),
        remedy=f"Use a larger size{multiple}. A sweep of the work-group size finds the best.",
        costs_ms={"kernel": sum(each.group_ms for each in e.geometries)},
        saving_ms=saving_ms,
        bound_when="With that cost gone",
        change=change,
    )
