"""What Check found: the faults, and the table of probe against device."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, TypeAlias

from clviz.model.device import Device
from clviz.model.finding import Finding, Verdict, verdict_of
from clviz.model.plan import Plan
from clviz.model.program import Program, Source
from clviz.model.remedy import Sentence, Voice, worded
from clviz.model.run import Run
from clviz.model.units import count

State: TypeAlias = Literal["clean", "note", "fault", "untested", "needless"]

STATE_WORDS: dict[State, str] = {
    "clean": "nothing found",
    "note": "note",
    "fault": "FAULT",
    "untested": "not tested",
    "needless": "does not apply",
}
PROBES = {
    "repeat": "Repeat",
    "poison": "Poison",
    "guards": "Guard zones",
    "launch": "Vary the launch",
    "fast-math": "Fast math",
    "devices": "Other devices",
    "values": "Wrong values",
    "oclgrind": "Oclgrind",
}
# The heading of Oclgrind's column, which is there even when Oclgrind is not.
SIMULATOR = "Simulator"
MOST_PROVISOS = 3  # in the headline
_DEEDS = {
    "out-of-bounds": ("run", " out of bounds"),
    "data-race": ("race", ""),
    "barrier-divergence": ("miss", " a barrier"),
    "misaligned": ("use", " a misaligned pointer"),
    "uninitialised": ("use", " an unset value"),
    "precision": ("lose", " precision"),
    "nondeterministic": ("differ", " from run to run"),
    "launch-dependent": ("differ", " between work-group sizes"),
    "device-mismatch": ("differ", " between devices"),
    "non-finite": ("make", " a NaN or an infinity"),
    "overflow": ("overflow", ""),
    "conversion": ("convert", " a value that does not fit"),
    "undefined": ("do", " something undefined"),
    "crash": ("crash", ""),
    "hang": ("hang", ""),
}


class Place(NamedTuple):
    """A line of the user's source."""

    file: str
    line: int
    action: str  # what happens there, such as "writes"
    text: str


def place_of(source: Source, line: int, action: str) -> Place:
    """From a line of the pasted source."""
    file, number = source.locate(line)
    lines = source.files[file].split("\n")
    text = lines[number - 1].strip() if number <= len(lines) else ""
    return Place(file, number, action, text)


@dataclass(frozen=True)
class Cell:
    """What came of one probe on one device."""

    probe: str
    device: str  # the column's heading
    state: State
    detail: str  # what was tried, or why nothing was
    detail_parts: Sentence = ()  # the same as `detail`, where that names an option
    died: bool = False  # it is untested because its process or its tool failed

    def worded(self, voice: Voice) -> Self:
        if not self.detail_parts:
            return self
        return replace(self, detail=worded(self.detail_parts, voice))

    def summary(self) -> dict[str, str]:
        """As plain JSON data. These keys are public."""
        return {
            "probe": self.probe,
            "device": self.device,
            "state": self.state,
            "detail": self.detail,
        }


@dataclass(frozen=True, eq=False)
class Fault:
    """A finding, with what it takes to show it."""

    finding: Finding
    places: tuple[Place, ...]
    seen_by: tuple[tuple[str, str], ...]  # probe and device
    trial: Run | None  # the run that the finding's items belong to
    subjects: frozenset[str] = frozenset()  # among them, the buffers that it is about
    condition: str = ""  # under which a note is a fault: "if to holds a value twice"
    space: str = ""  # the address space that it is in, where that is known


def proviso(faults: Sequence[Fault]) -> str:
    """For faults of one kind and condition: "line 8 races if to holds a value twice"."""
    finding = faults[0].finding
    condition = faults[0].condition
    if finding.kind == "unwritten":
        return f"{finding.output} is left unwritten {condition}"
    if finding.kind == "layout":
        return f"{min(faults[0].subjects)} is misread {condition}"
    verb, rest = _DEEDS.get(finding.kind, ("show", f" a fault ({finding.kind})"))
    lines = sorted({line for fault in faults for line in fault.finding.lines})[:MOST_PROVISOS]
    if len(lines) > 1:
        return f"lines {', '.join(map(str, lines[:-1]))} and {lines[-1]} {verb}{rest} {condition}"
    subject = f"line {lines[0]}" if lines else "the kernel"
    ending = "es" if verb.endswith(("sh", "ss", "o")) else "s"
    return f"{subject} {verb}{ending}{rest} {condition}"


@dataclass(frozen=True, eq=False)
class Report:
    """The whole result of one check."""

    program: Program
    devices: tuple[Device, ...]
    columns: tuple[str, ...]
    cells: tuple[Cell, ...]
    faults: tuple[Fault, ...]  # worst first, with the notes last
    settings: str  # the size that the probes started from
    elapsed_s: float
    start: Plan  # and all the rest of that launch

    def worded(self, voice: Voice) -> Self:
        """With the options in its fixes and details named as one front end names them."""
        cells = tuple(cell.worded(voice) for cell in self.cells)
        faults = tuple(replace(one, finding=one.finding.worded(voice)) for one in self.faults)
        return replace(self, cells=cells, faults=faults)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(fault.finding for fault in self.faults)

    @property
    def verdict(self) -> Verdict:
        checked = any(cell.state in ("clean", "note") for cell in self.cells)
        return verdict_of(self.findings, checked and not any(cell.died for cell in self.cells))

    @property
    def untested(self) -> tuple[Cell, ...]:
        return tuple(cell for cell in self.cells if cell.state == "untested")

    @property
    def headline(self) -> str:
        kinds = [finding.kind for finding in self.findings if finding.severity != "note"]
        if kinds:
            return f"{count(len(kinds), 'fault')} found: {', '.join(dict.fromkeys(kinds))}."
        if self.provisos:
            outcome = f"It depends on the launch: {'; '.join(self.provisos[:MOST_PROVISOS])}."
        elif any(cell.died for cell in self.cells):
            outcome = "A probe died, so this is no clean result."
        elif self.verdict == "unchecked":
            return "No probe could run."
        else:
            outcome = "No fault found by these probes."
        missed = ", ".join(dict.fromkeys(PROBES[cell.probe] for cell in self.untested))
        return f"{outcome} Not tested: {missed}." if missed else outcome

    @property
    def provisos(self) -> list[str]:
        alike: dict[tuple[str, str], list[Fault]] = {}
        for fault in self.faults:
            if fault.condition:
                alike.setdefault((fault.finding.kind, fault.condition), []).append(fault)
        return list(map(proviso, alike.values()))

    @property
    def accusations(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.finding.severity != "note"]

    def cell(self, probe: str, column: str) -> Cell | None:
        return next(
            (cell for cell in self.cells if (cell.probe, cell.device) == (probe, column)), None
        )
