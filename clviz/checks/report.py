"""What Check found: the faults, and the table of probe against device."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from clviz.model.device import Device
from clviz.model.finding import Finding, Verdict, verdict_of
from clviz.model.program import Program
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
    "oclgrind": "Oclgrind",
}
SIMULATOR = (
    "Simulator"  # the heading of Oclgrind's column, which is there even when Oclgrind is not
)


class Place(NamedTuple):
    """A line of the user's source."""

    file: str
    line: int
    action: str  # what happens there, such as "writes"
    text: str


@dataclass(frozen=True)
class Cell:
    probe: str
    device: str  # the column's heading
    state: State
    detail: str  # what was tried, or why nothing was


@dataclass(frozen=True, eq=False)
class Fault:
    """A finding, with what it takes to show it."""

    finding: Finding
    places: tuple[Place, ...]
    seen_by: tuple[tuple[str, str], ...]  # probe and device
    trial: Run | None  # the run that the finding's items belong to


@dataclass(frozen=True, eq=False)
class Report:
    program: Program
    devices: tuple[Device, ...]
    columns: tuple[str, ...]
    cells: tuple[Cell, ...]
    faults: tuple[Fault, ...]  # worst first, with the notes last
    settings: str  # the size that the probes started from
    elapsed_s: float

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(fault.finding for fault in self.faults)

    @property
    def verdict(self) -> Verdict:
        return verdict_of(
            self.findings, any(cell.state in ("clean", "note") for cell in self.cells)
        )

    @property
    def untested(self) -> tuple[Cell, ...]:
        return tuple(cell for cell in self.cells if cell.state == "untested")

    @property
    def headline(self) -> str:
        kinds = [finding.kind for finding in self.findings if finding.severity != "note"]
        if kinds:
            return f"{count(len(kinds), 'fault')} found: {', '.join(dict.fromkeys(kinds))}."
        if self.verdict == "unchecked":
            return "No probe could run."
        missed = ", ".join(dict.fromkeys(PROBES[cell.probe] for cell in self.untested))
        return "No fault found by these probes." + (f" Not tested: {missed}." if missed else "")

    def cell(self, probe: str, column: str) -> Cell | None:
        return next(
            (cell for cell in self.cells if (cell.probe, cell.device) == (probe, column)), None
        )
