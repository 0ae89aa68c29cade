"""Folds what the probes saw into one finding for each fault."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from clviz.checks.report import PROBES, Fault, Place
from clviz.model.finding import Finding, Severity
from clviz.model.plan import LaunchPlan, Plan
from clviz.model.program import Program
from clviz.model.remedy import Remedy, Sentence
from clviz.model.run import Run
from clviz.model.spec import work_group_text
from clviz.model.units import count

# A cause names the mistake. A symptom says only that values changed, so it becomes evidence for the
# first cause.
CAUSES = (
    "barrier-divergence",
    "out-of-bounds",
    "data-race",
    "misaligned",
    "uninitialised",
    "overflow",
    "conversion",
    "undefined",
    "unread-store",
    "precision",
)
# After one of these, a kernel may also read, or leave, values that were never set.
UPSETS = ("barrier-divergence", "out-of-bounds", "data-race")
SYMPTOMS = ("nondeterministic", "launch-dependent", "device-mismatch")
SEVERITIES: tuple[Severity, ...] = ("corrupt", "unsafe", "note")
MOST_EVIDENCE = 6

CHECK_THE_INDEX = "Check the index against the length."
FIXES: dict[str, Sentence] = {
    "out-of-bounds": (CHECK_THE_INDEX,),
    "data-race": (
        "Give each work-item its own element, use an atomic function, or write to a second buffer. "
        "A barrier orders the work-items of one group only: to order groups, use two launches.",
    ),
    "barrier-divergence": (
        "Every work-item of a group must reach the same barrier. Move it out of the branch, "
        "and replace an early return with an if round the loads and stores.",
    ),
    "misaligned": (
        "A pointer to a vector must be aligned to the vector's size. Use vloadn and vstoren "
        "instead.",
    ),
    "uninitialised": (
        "Set the value before its first use. Buffers, local memory and variables do not start at "
        "zero.",
    ),
    "unwritten": (
        "Write every element on every path. If the gaps are meant, set partial = true on the "
        "output.",
    ),
    "async-copy": (
        "Every work-item of a group must make the same async copy, and then wait for its event.",
    ),
    "invalid-operation": ("The evidence has Oclgrind's own words.",),
    "precision": (
        "Use the full-precision function, or bring the argument into a small range first.",
    ),
    "nondeterministic": (
        "Look for work-items that share an element with no barrier or atomic function between "
        "them.",
    ),
    "launch-dependent": (
        "Look for a race, or a work-group size written into the code. If the output should "
        "depend on the size, set varies_with_work_group = true on it, or fix the size with "
        "reqd_work_group_size.",
    ),
    "device-mismatch": (
        "Look for a race, a missing barrier, or a shift or conversion out of range. "
        "If this is rounding, raise the output's atol or rtol.",
    ),
    "crash": (
        "Look for an index far outside its buffer, a huge private array, or a barrier that some "
        "items miss.",
    ),
    "hang": (
        "Look for an endless loop, or work-items that wait for each other. If it is only slow, "
        "raise ",
        Remedy(option="timeout_s"),
        ".",
    ),
}


@dataclass(frozen=True, eq=False)
class Observation:
    """One thing that one probe saw on one device."""

    kind: str
    severity: Severity
    message: str
    evidence: str = ""
    fix: Sentence = ()  # where something more exact than the kind's usual fix is known
    places: tuple[Place, ...] = ()
    traced: bool = False  # the places were seen at fault, not just found by searching the source
    # Sharing one, or having none, makes two of a kind the same fault.
    subjects: frozenset[str] = frozenset()
    follows: tuple[str, ...] = ()  # causes that would explain it
    condition: str = ""  # under which a note is a fault: "if x holds a negative value"
    space: str = ""  # such as local
    output: str | None = None
    item_ranges: tuple[tuple[int, int], ...] = ()
    item: int | None = None  # a work-item, where no items of an output are known
    step: int | None = None
    count: int | None = None
    figures: dict[str, int | float] = field(default_factory=dict)
    trial: Run | None = None
    probe: str = ""
    device: str = ""


def length_hint(program: Program, buffer: str) -> Sentence:
    """What follows a fix for an index beyond a length that was only guessed."""
    if not program.guessed:
        return ()
    remedy = Remedy(option="params", name=f"{buffer}.length")
    return f" If {buffer} is longer than was guessed, say so with ", remedy, "."


def launch_size(plan: Plan, launch: LaunchPlan) -> str:
    """A range with sides is given by them, since a fault may depend on its shape."""
    items = count(plan.items, "item")
    if len(launch.wanted_size) > 1:
        items = f"{work_group_text(launch.wanted_size)} work-items"
    return f"{items} in work-groups of {work_group_text(launch.local_size)}"


def consolidate(observations: Iterable[Observation]) -> tuple[Fault, ...]:
    seen = list(observations)
    accusing = [one for one in seen if one.severity != "note"]
    # Only a fault that was traced to its line can explain away another cause.
    roots = [
        one for one in accusing if one.traced and not _first_of(one.follows, accusing, traced=True)
    ]

    def cause_of(one: Observation) -> str | None:
        if one.kind in SYMPTOMS:
            return _first_of(CAUSES, roots) or _first_of(CAUSES, accusing)
        confirmed = not one.traced and any(root.kind == one.kind for root in roots)
        return None if confirmed else _first_of(one.follows, roots)

    groups = _same_fault([one for one in accusing if cause_of(one) is None])
    for one in accusing:
        if cause := cause_of(one):
            next((group for group in groups if group[0].kind == cause), groups[0]).append(one)
    # Beside a fault, a doubt that the fault would explain says nothing more.
    kinds = {one.kind for one in accusing}
    notes = [
        one
        for one in seen
        if one.severity == "note" and one.kind not in kinds and cause_of(one) is None
    ]
    faults = [_fault(group) for group in (*groups, *_same_fault(notes))]
    return tuple(sorted(faults, key=lambda fault: _rank(fault.finding)))


def _first_of(
    kinds: Sequence[str], observations: Sequence[Observation], traced: bool = False
) -> str | None:
    present = {one.kind for one in observations if one.traced or not traced}
    return next((kind for kind in kinds if kind in present), None)


def _rank(finding: Finding) -> tuple[int, bool]:
    return SEVERITIES.index(finding.severity), finding.kind not in CAUSES


def _same_fault(observations: Sequence[Observation]) -> list[list[Observation]]:
    """Groups of one kind that are linked by their subjects, each led by what says most."""

    def linked(a: Observation, b: Observation) -> bool:
        if a.kind in SYMPTOMS and b.kind in SYMPTOMS:
            return True
        if a.kind != b.kind:
            return False
        return not a.subjects or not b.subjects or not a.subjects.isdisjoint(b.subjects)

    groups: list[list[Observation]] = []
    for one in observations:
        joined = [group for group in groups if any(linked(one, member) for member in group)]
        groups = [group for group in groups if group not in joined]
        groups.append([*(member for group in joined for member in group), one])
    return [
        sorted(group, key=lambda one: (not one.traced, observations.index(one))) for group in groups
    ]


def _evidence(group: Sequence[Observation]) -> str:
    """A line for each different thing that a probe saw on a device."""
    lead = group[0]
    lines: dict[tuple[str, str, str], str] = {}
    for one in group:
        words = one.evidence if one is lead else f"{one.message} {one.evidence}".strip()
        if not words or not one.probe or (one.traced and one.kind != lead.kind):
            continue
        where = PROBES[one.probe]
        if one.probe != "oclgrind":
            where += f" on {one.device}"
        topic = one.message if one.traced and one.kind != "data-race" else one.kind
        lines.setdefault((one.probe, one.device, topic), f"{where}: {words}")
    return "\n".join(list(lines.values())[:MOST_EVIDENCE])


def _fault(group: Sequence[Observation]) -> Fault:
    lead = group[0]
    alike = [one for one in group if one.kind == lead.kind and one.traced == lead.traced]
    places = merge_places(place for one in alike for place in one.places)
    # Values that really went wrong show the damage better than the work-items that a simulator
    # names.
    shown = min(group, key=lambda one: (not one.item_ranges, SEVERITIES.index(one.severity)))
    fix = lead.fix
    if not fix and lead.severity != "note":
        fix = FIXES.get(lead.kind, ())
    finding = Finding(
        kind=lead.kind,
        severity=min((one.severity for one in group), key=SEVERITIES.index),
        message=lead.message,
        output=shown.output,
        item=shown.item_ranges[0][0] if shown.item_ranges else shown.item,
        step=shown.step,
        file=places[0].file if places else None,
        lines=tuple(place.line for place in places if place.file == places[0].file),
        count=shown.count,
        figures={name: value for one in reversed(group) for name, value in one.figures.items()},
        evidence=_evidence(group),
        item_ranges=shown.item_ranges,
    )
    seen_by = tuple(dict.fromkeys((one.probe, one.device) for one in group))
    subjects = frozenset().union(*(one.subjects for one in group))
    return Fault(
        finding.with_fix(*fix), places, seen_by, shown.trial, subjects, lead.condition, lead.space
    )


def merge_places(places: Iterable[Place]) -> tuple[Place, ...]:
    """One for each line, in order, with everything that happens there."""
    actions: dict[tuple[str, int, str], set[str]] = {}
    for place in places:
        done = actions.setdefault((place.file, place.line, place.text), set())
        done.update(place.action.split(" and "))
    return tuple(
        Place(file, line, " and ".join(sorted(filter(None, done))), text)
        for (file, line, text), done in sorted(actions.items())
    )
