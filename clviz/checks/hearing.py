"""Stands between what the probes saw and the verdict, so that a guess never convicts or acquits.

A fault is the kernel's if it shows on captured or stated facts, or under every plausible choice of
the guessed ones. Any other becomes a note with its condition.
"""

import dataclasses
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from clviz.analysis import guesses
from clviz.analysis.explain import RACE
from clviz.checks.faults import SEVERITIES
from clviz.checks.report import SIMULATOR, Cell, Fault, Report, proviso
from clviz.model.errors import InputError
from clviz.model.guesswork import Keys, Reliance, Rival
from clviz.model.options import number_or_text
from clviz.model.program import Program
from clviz.model.remedy import Remedy, Sentence
from clviz.model.spec import Spec, work_group_text
from clviz.reader.settings import apply_settings
from clviz.reader.sizes import with_legal_work_group

MOST_HARSHER = 3
# The kinds that can come of a wrong launch, by what has to be looked at.
OF_A_LINE = ("out-of-bounds", "data-race", "misaligned", "barrier-divergence", "async-copy")
OF_THE_KERNEL = (
    "uninitialised",
    "unwritten",
    "nondeterministic",
    "launch-dependent",
    "device-mismatch",
    "invalid-operation",
    "crash",
    "hang",
)
OF_A_VALUE = ("overflow", "conversion", "non-finite")
Retry: TypeAlias = Callable[[Program, Spec, Collection[str]], Report]  # with only these probes


@dataclass(frozen=True)
class Hearing:
    """Tries the rivals of one report's launch."""

    report: Report
    spec: Spec
    retry: Retry

    def fair_report(self) -> Report:
        report = self.report
        faults = list(report.faults)
        for rival in report.program.guesswork.rivals:
            if not rival.harsher:
                faults = self._after(rival, faults)
        faults = [_weighed(report.program, fault) for fault in faults]
        if not any(map(_is_open, faults)):
            faults += self._hidden(faults)
        faults.sort(key=lambda one: (SEVERITIES.index(one.finding.severity), not one.condition))
        cells = tuple(_amended(cell, faults) for cell in report.cells)
        return dataclasses.replace(report, faults=tuple(faults), cells=cells)

    def _after(self, rival: Rival, faults: list[Fault]) -> list[Fault]:
        """Each fault that the rival does not have is excused, unless it has others of its own."""
        accused = list(filter(_is_open, faults))
        is_the_same = rival.work_group is not None and work_group_text(
            rival.work_group
        ) == work_group_text(self.report.start.main_launch.local_size)
        if not accused or is_the_same:
            return faults
        probes = {probe for fault in accused for probe in _witnesses(fault)}
        other = self._tried(rival, probes)
        if other is None or any(cell.state == "untested" for cell in other.cells):
            return faults
        theirs = [one for one in other.accusations if not grounds(other.program, one)]
        if not all(any(_is_same(new, old) for old in accused) for new in theirs):
            return faults
        gone = [old for old in accused if not any(_is_same(new, old) for new in other.accusations)]
        return [self._cleared(fault, rival, other) if fault in gone else fault for fault in faults]

    def _cleared(self, fault: Fault, rival: Rival, other: Report) -> Fault:
        if not rival.missing_guard or self.report.program.origin("items") != "stated":
            return _as_note(fault, rival.condition, _how_to_choose(rival))
        # The user chose the item count, so the sound launch does not excuse the fault. It explains.
        first = math.prod(other.start.main_launch.global_size)
        last = self.report.start.items - 1
        cause = f"Items {first:,} to {last:,} run with no guard."
        finding = fault.finding.model_copy(update={"message": f"{cause} {fault.finding.message}"})
        fix = f"Start the kernel with if (get_global_id(0) >= {rival.missing_guard}) return."
        return dataclasses.replace(fault, finding=finding.with_fix(fix))

    def _hidden(self, known: list[Fault]) -> list[Fault]:
        """What only the harsher launches show."""
        simulated = self.report.cell("oclgrind", SIMULATOR)
        probes = ["repeat", "poison", "guards", "launch"]
        if simulated and simulated.state in ("clean", "note", "fault"):
            probes = ["oclgrind"]
        found: list[Fault] = []
        harsher = [rival for rival in self.report.program.guesswork.rivals if rival.harsher]
        for rival in harsher[:MOST_HARSHER]:
            other = self._tried(rival, probes)
            for fault in filter(_is_open, other.faults if other else ()):
                if not any(_is_same(fault, old) for old in (*known, *found) if old.condition):
                    found.append(_as_note(fault, rival.condition, _if_it_can_happen(fault)))
        return found

    def _tried(self, rival: Rival, probes: Collection[str]) -> Report | None:
        """None if it cannot be launched, and so is not plausible after all."""
        program = self.report.program
        settings = dict(rival.settings)
        spec = self.spec.but(params=self.spec.params | settings)
        if rival.work_group:
            settings["local"] = "auto"
            spec = spec.but(work_group=rival.work_group)
        elif "global" in settings:
            spec = spec.but(work_group="auto")
        try:
            manifest = apply_settings(program.manifest, settings, Path(), guessed=True)
            manifest = with_legal_work_group(manifest, spec)
            return self.retry(dataclasses.replace(program, manifest=manifest), spec, probes)
        except InputError:
            return None


def _is_open(fault: Fault) -> bool:
    """Whether it is an accusation of the kernel. The host loop's own race is none."""
    return fault.finding.severity != "note" and fault.finding.kind != RACE


def _witnesses(fault: Fault) -> set[str]:
    probes = {probe for probe, _ in fault.seen_by}
    return {"oclgrind"} if "oclgrind" in probes else probes


def _is_same(a: Fault, b: Fault) -> bool:
    if a.finding.kind != b.finding.kind:
        return False
    lines = set(a.finding.lines)
    return not lines or not b.finding.lines or not lines.isdisjoint(b.finding.lines)


def grounds(program: Program, fault: Fault) -> Keys:
    """The guesses, too many to try, that may be all that there is to a fault."""
    kind = fault.finding.kind
    everywhere = program.guesswork.everywhere
    if kind == "crash":
        return guesses.under_a_crash(program)
    if kind == "hang":
        return guesses.under_a_hang(program)
    lengths = guesses.guessed(program, (f"{name}.length" for name in program.guesswork.buffers))
    if kind in OF_THE_KERNEL:
        return (*guesses.under_a_choice(program, everywhere), *lengths)
    if kind in OF_A_VALUE:
        return guesses.guessed(program, program.guesswork.garbled)
    if kind not in OF_A_LINE:
        return ()
    touched = program.guesswork.buffers
    buffers = sorted(fault.subjects & touched.keys())
    there = [touched[name] for name in buffers] or _reliances(program, fault)
    if not there or (not buffers and fault.space in ("global", "constant")):
        there = everywhere
        buffers = list(touched)
    elif fault.space == "local":  # a report does not say which argument that is
        buffers = [name for name in touched if program.manifest.args[name].role == "local"]
    if kind != "out-of-bounds":
        return guesses.under_a_choice(program, there)
    own_lengths = [f"{name}.length" for name in buffers]
    return guesses.guessed(program, [*guesses.under_an_index(program, there), *own_lengths])


def _reliances(program: Program, fault: Fault) -> list[Reliance]:
    places = {(place.file, place.line) for place in fault.places}
    lines = program.guesswork.lines
    return [lines[line] for line in lines if program.source.locate(line) in places]


def _weighed(program: Program, fault: Fault) -> Fault:
    keys = grounds(program, fault) if _is_open(fault) else ()
    if not keys:
        return fault
    return _as_note(fault, f"with {guesses.listed(keys)}", guesses.how_to_settle(keys))


def _as_note(fault: Fault, condition: str, advice: Sentence) -> Fault:
    noted = dataclasses.replace(fault, condition=condition)
    gist = proviso([noted])
    message = f"{gist[0].upper()}{gist[1:]}. {fault.finding.message}"
    finding = fault.finding.model_copy(update={"severity": "note", "message": message})
    return dataclasses.replace(noted, finding=finding.with_fix(*advice))


def _how_to_choose(rival: Rival) -> Sentence:
    parts: list[str | Remedy] = ["It is sound with"]
    if rival.work_group:
        size = number_or_text(work_group_text(rival.work_group))
        parts += [" ", Remedy(option="work_group", value=size)]
    for name, value in rival.settings.items():
        parts += [" ", Remedy(option="params", name=name, value=value)]
    return *parts, ". State what your host does, and Check will judge that."


def _if_it_can_happen(fault: Fault) -> Sentence:
    finding = fault.finding
    return "Rule that out in the host, or mend the kernel. ", *(finding.fix_parts or (finding.fix,))


def _amended(cell: Cell, faults: list[Fault]) -> Cell:
    """A cell says what its worst finding has come to."""
    seen = [fault for fault in faults if (cell.probe, cell.device) in fault.seen_by]
    if cell.state not in ("fault", "clean") or not seen or any(map(_is_open, seen)):
        return cell
    if any(fault.finding.kind in ("crash", "hang") for fault in seen):
        return dataclasses.replace(cell, state="untested", detail="It did not survive the guess.")
    return dataclasses.replace(cell, state="note")
