"""The list of problems: a run's findings and Check's, each fault once, and the worst first."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from clviz.analysis.explain import BLANKS, RACE
from clviz.checks.report import Fault, Place, Report
from clviz.model.finding import Finding, source_place
from clviz.model.inspection import SLOW_KINDS
from clviz.model.run import BaseRun, Run
from clviz.ui.shell.wording import fix_of

Weight: TypeAlias = Literal["corrupt", "unsafe", "note"]
WORST_FIRST: tuple[Weight, ...] = ("corrupt", "unsafe", "note")

# Any other kind is spelt out from its code.
TITLES = {
    RACE: "The host looked too soon",
    "write-before-complete": "The host changed data too soon",
    "unordered-queues": "Nothing orders two queues",
    "unwaited-rows": "The plot may be stale",
    "api-error": "A call failed",
    "stale": "Stale values",
    "torn": "Old and new values mixed",
    "unwritten": "Unwritten output",
    "non-finite": "NaN or infinite output",
    "mismatch": "Wrong values",
    "uninitialised": "Unset value",
    "precision": "Lost precision",
    "drift": "Rounding",
    "unread-store": "Lost in local memory",
    "conversion": "Conversion out of range",
    "undefined": "Undefined behaviour",
    "launch-dependent": "Depends on the work-group",
    "device-mismatch": "Devices disagree",
}


@dataclass(frozen=True, eq=False)
class Problem:
    """One entry, with all that it takes to show it."""

    finding: Finding
    weight: Weight
    run: BaseRun | None = None  # the selected run, if the fault was found in it
    fault: Fault | None = None  # if Check found it
    alike: tuple[Finding, ...] = ()  # the same kind of thing, in other outputs
    places: tuple[Place, ...] = ()  # only those whose text is to hand
    files: Mapping[str, str] = field(default_factory=dict)  # the source that the places are in

    @property
    def title(self) -> str:
        kind = self.finding.kind
        return TITLES.get(kind) or kind.replace("-", " ").capitalize()

    @property
    def where(self) -> str:
        """In a few words: the lines or the outputs, and whether Check found it."""
        lines = [str(place.line) for place in self.places]
        outputs = dict.fromkeys(each.output for each in (self.finding, *self.alike))
        if lines:
            parts = [f"{'lines' if len(lines) > 1 else 'line'} {', '.join(lines)}"]
        else:
            parts = source_place(self.finding, short=True) or [", ".join(filter(None, outputs))]
        if self.fault and self.fault.condition:
            parts.append("depends on the launch")
        elif self.fault:
            parts.append("this run and Check" if self.run else "found by Check")
        return " · ".join(filter(None, parts))

    @property
    def fix(self) -> str:
        """Check knows more about a cause than a run does."""
        if self.fault and self.fault.finding.fix:
            return self.fault.finding.fix
        return fix_of(self.finding)

    def remark(self, place: Place) -> str:
        """The first line stands beside the code, and the whole is the margin's tooltip."""
        brief = self.title
        if self.finding.kind == "data-race":
            brief += f": this line {place.action}"
            if other := next((each for each in self.places if each != place), None):
                brief += f", and line {other.line} {other.action}"
        return f"{brief}\n{self.finding.message}\n{self.fix}"


def problems_of(run: BaseRun | None, report: Report | None) -> list[Problem]:
    """The report must be about the run's own kernel and source."""
    problems = _of_run(run) if run else []
    if report:
        for fault in report.faults:
            _add_fault(problems, fault, report)
    return sorted(problems, key=_rank)


def _rank(problem: Problem) -> tuple[int, bool, bool, bool]:
    """Among equals, a cause comes before what it did."""
    is_race = problem.finding.kind == RACE
    has_condition = bool(problem.fault and problem.fault.condition)
    return WORST_FIRST.index(problem.weight), not is_race, not has_condition, not problem.places


def _weight(finding: Finding, run: BaseRun) -> Weight:
    if finding.kind == RACE and run.verdict == "corrupt":
        return "corrupt"
    # With no reference these leave the verdict alone, but they are seldom meant.
    if finding.kind in BLANKS and finding.severity == "note":
        return "unsafe"
    return finding.severity


def _of_run(run: BaseRun) -> list[Problem]:
    groups: dict[object, list[Finding]] = {}
    for finding in (*run.findings, *_inspected(run)):
        same = (finding.kind, finding.severity, finding.file, finding.lines)
        groups.setdefault(same, []).append(finding)
    files = run.program.source.files if isinstance(run, Run) else {}
    return [
        Problem(
            first,
            _weight(first, run),
            run=run,
            alike=tuple(alike),
            places=_places(first, files),
            files=files,
        )
        for first, *alike in groups.values()
    ]


def _inspected(run: BaseRun) -> list[Finding]:
    """Slow lines are no problem of this list's."""
    inspection = run.inspection if isinstance(run, Run) else None
    return [one for one in inspection.findings if one.kind not in SLOW_KINDS] if inspection else []


def _places(finding: Finding, files: Mapping[str, str]) -> tuple[Place, ...]:
    if finding.file is None or finding.file not in files:
        return ()
    lines = files[finding.file].split("\n")
    return tuple(
        Place(finding.file, line, "", lines[line - 1].strip())
        for line in finding.lines
        if 1 <= line <= len(lines)
    )


def _is_same_fault(problem: Problem, found: Finding) -> bool:
    if problem.fault or problem.finding.kind != found.kind:
        return False
    outputs = {each.output for each in (problem.finding, *problem.alike)}
    return found.output is None or found.output in outputs


def _add_fault(problems: list[Problem], fault: Fault, report: Report) -> None:
    found = fault.finding
    files = report.program.source.files
    for index, problem in enumerate(problems):
        if _is_same_fault(problem, found):
            weight = min(problem.weight, found.severity, key=WORST_FIRST.index)
            problems[index] = dataclasses.replace(
                problem, weight=weight, fault=fault, places=fault.places, files=files
            )
            return
    problems.append(Problem(found, found.severity, fault=fault, places=fault.places, files=files))
