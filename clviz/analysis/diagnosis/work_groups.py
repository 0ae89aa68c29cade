"""Rules for work-groups that are too few, or of a poor size."""

from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.evidence import LEAST_MS, Evidence
from clviz.analysis.diagnosis.geometry import Geometry, resized
from clviz.model.expression import names_in
from clviz.model.units import count, duration, percent, times

SMALL_GROUPS_PER_UNIT = 8  # enough that an uneven last wave costs little
LARGE_GROUPS_PER_UNIT = 4  # a larger size must still leave every unit some groups
# A GPU's unit runs about this many sets of lanes at once, so a smaller group is no faster there.
WIDE = 8


def _in_kernel(evidence: Evidence, geometry: Geometry) -> str:
    """Names the launch, where there are several."""
    return f" in {geometry.launch.kernel}" if len(evidence.plan.launches) > 1 else ""


def _side_effects(evidence: Evidence) -> str:
    """Only a kernel that takes no time bounds these."""
    most_gain = evidence.wall_ms / max(evidence.wall_ms - evidence.computing_ms, LEAST_MS)
    return (
        "The size also changes how the code is vectorised and how it uses the caches, so the gain "
        f"could be anything up to {times(most_gain)}."
    )


def too_few(evidence: Evidence) -> Advice | None:
    """A group runs on one compute unit, so the other units have nothing to do."""
    worst = max(evidence.geometries, key=lambda each: each.unused_ms, default=None)
    if worst is None or worst.used > 0.8:
        return None
    shape = count(worst.items, "work-item")
    if worst.size:
        shape = f"{count(worst.groups, 'work-group')} of {worst.size:,}"
    which = _in_kernel(evidence, worst)
    smaller = _smaller_groups(evidence, worst)
    if smaller:
        remedy = "Use smaller work-groups, so that every unit gets some."
    else:
        remedy = (
            "Split the work into more work-items, or run more items: the unused units would take "
            "them for free."
        )
    return evidence.advice(
        "few-work-groups",
        "Too few work-groups",
        message=(
            f"With {shape}{which} for {count(evidence.device.compute_units, 'compute unit')}, "
            f"at most {percent(worst.used, 1)} of the device is at work."
        ),
        remedy=remedy,
        costs_ms={"kernel": sum(each.unused_ms for each in evidence.geometries)},
        bound_when="Spread over every unit",
        side_effects=_side_effects(evidence),
        change=smaller or evidence.more_items(1 / worst.used, kernel_grows=False),
    )


def _smaller_groups(evidence: Evidence, worst: Geometry) -> Change | None:
    least = WIDE * worst.lanes if evidence.device.kind == "gpu" else 1
    if worst.size is None or worst.size <= least:
        return None
    wanted = max(least, worst.items // (SMALL_GROUPS_PER_UNIT * evidence.device.compute_units))
    size = _other_size(evidence, worst, wanted)
    if size is None or size >= worst.size or size >= worst.items:
        return None
    used = min(1.0, worst.used * -(-worst.items // size) / worst.groups)
    saving_ms = worst.ms * (1 - worst.used / used)
    return evidence.change(f"work-groups of {size}", {"work_group": size}, saving_ms)


def poor_size(evidence: Evidence) -> Advice | None:
    """Lanes left empty, or so many groups that starting them is the work."""
    worst = max(evidence.geometries, key=lambda each: each.group_ms, default=None)
    if worst is None or worst.size is None or worst.group_saving_ms < 0.1 * worst.ms:
        return None
    which = _in_kernel(evidence, worst)
    sentences = []
    if worst.filled < 0.9:
        sentences.append(
            f"The device runs {worst.lanes} work-items in step, and groups of "
            f"{worst.size:,}{which} fill {percent(worst.filled, 1)} of those lanes."
        )
    if worst.starting_ms >= 0.1 * worst.ms:
        sentences.append(
            f"A size of {worst.size:,}{which} makes {count(worst.groups, 'work-group')} a launch. "
            f"Starting so many takes about {duration(worst.starting_ms)} of the kernel's "
            f"{duration(worst.ms)}."
        )
    saving_ms = sum(each.group_saving_ms for each in evidence.geometries)
    largest = worst.items // (LARGE_GROUPS_PER_UNIT * evidence.device.compute_units)
    size = _other_size(evidence, worst, min(256, max(worst.lanes, largest)))
    change = None
    if size:
        fills_more_lanes = size % worst.lanes == 0 and worst.size % worst.lanes != 0
        if size > worst.size or fills_more_lanes:
            change = evidence.change(f"work-groups of {size}", {"work_group": size}, saving_ms)
    multiple = f", a multiple of {worst.lanes}" if worst.lanes > 1 else ""
    return evidence.advice(
        "work-group-size",
        "A poor work-group size",
        message=" ".join(sentences),
        remedy=f"Use a larger size{multiple}.",
        further="A sweep of the work-group size finds the best.",
        costs_ms={"kernel": sum(each.group_ms for each in evidence.geometries)},
        saving_ms=saving_ms,
        bound_when="With that cost gone",
        side_effects=_side_effects(evidence),
        change=change,
    )


def _other_size(evidence: Evidence, geometry: Geometry, wanted: int) -> int | None:
    """A size near `wanted` that the user's setting can give this launch.

    None where the kernel fixes its own.
    """
    program = evidence.run.program
    declared = program.manifest.launches[evidence.plan.launches.index(geometry.launch)]
    sides = declared.local_size
    if sides is not None and not any("work_group" in names_in(side) for side in sides):
        return None
    if "reqd_work_group_size" in program.source.text:
        return None
    return resized(geometry, wanted, declared.pad, evidence.device)
