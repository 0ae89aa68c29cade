"""Findings and verdicts."""

from collections.abc import Iterable
from enum import IntEnum
from pathlib import PurePath
from typing import Literal, Self, TypeAlias

from clviz.model.base import Frozen
from clviz.model.remedy import Remedy, Sentence, Voice, if_remedied, worded

Verdict: TypeAlias = Literal["ok", "unsafe", "corrupt", "unchecked"]
Severity: TypeAlias = Literal["note", "unsafe", "corrupt"]
BY_BADNESS: tuple[Verdict, ...] = ("ok", "unchecked", "unsafe", "corrupt")

EXCERPT_MARK = ">"  # in evidence, it starts each line of source that is at fault
VERDICT_SYMBOLS = {"ok": "✓", "unsafe": "▲", "corrupt": "✕", "unchecked": "?"}


class Damage(IntEnum):
    """What is wrong with one sample. Stored in run files."""

    NONE = 0
    STALE = 1
    TORN = 2
    UNWRITTEN = 3
    NON_FINITE = 4
    MISMATCH = 5

    @property
    def kind(self) -> str:
        return self.name.lower().replace("_", "-")


class Finding(Frozen):
    """One thing that clviz noticed. `kind` is its code. A `note` leaves the verdict alone."""

    kind: str
    severity: Severity
    message: str
    fix: str = ""
    output: str | None = None
    item: int | None = None
    step: int | None = None
    file: str | None = None
    lines: tuple[int, ...] = ()
    count: int | None = None
    figures: dict[str, int | float] = {}
    evidence: str = ""
    item_ranges: tuple[tuple[int, int], ...] = ()  # the first and last of each affected stretch
    fix_parts: Sentence = ()  # the same as `fix`, where that names an option

    def with_fix(self, *sentence: str | Remedy) -> Self:
        return self.model_copy(update={"fix": worded(sentence), "fix_parts": if_remedied(sentence)})

    def is_about(self, file: str, line: int) -> bool:
        return self.file == file and line in self.lines

    def worded(self, voice: Voice) -> Self:
        """With the options in its fix named as one front end names them."""
        if not self.fix_parts:
            return self
        return self.model_copy(update={"fix": worded(self.fix_parts, voice)})


def source_place(finding: Finding, short: bool = False) -> list[str]:
    """`short` leaves out the folders."""
    if not finding.lines:
        return []
    lines = ",".join(map(str, finding.lines))
    file = PurePath(finding.file or "").name if short else finding.file
    return [f"{file}:{lines}"]


def sample_place(finding: Finding) -> list[str]:
    places = {"item": finding.item, "step": finding.step}
    return [f"{name} {at:,}" for name, at in places.items() if at is not None]


def verdict_of(findings: Iterable[Finding], checked: bool) -> Verdict:
    severities = {finding.severity for finding in findings}
    if "corrupt" in severities:
        return "corrupt"
    if "unsafe" in severities:
        return "unsafe"
    return "ok" if checked else "unchecked"


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    order = ("corrupt", "unsafe", "note")
    return tuple(sorted(findings, key=lambda finding: order.index(finding.severity)))


def exit_status(verdict: Verdict) -> int:
    return int(verdict in ("unsafe", "corrupt"))
