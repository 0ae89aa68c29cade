"""The source as a list of rows with their counts, alone or beside another inspection's."""

import difflib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from clviz.model.finding import Finding
from clviz.model.inspection import Inspection, LineCounts
from clviz.model.program import Source
from clviz.model.units import times

CONTEXT_LINES = 3  # kept on each side of code that was counted
SHORT_FILE_LINES = 30  # a file of no more is shown whole


@dataclass(frozen=True, eq=False)
class ListedLine:
    """One line of the user's file. It has no counts if it holds no code of the kernels."""

    file: str
    line: int
    text: str
    counts: LineCounts | None
    findings: tuple[Finding, ...]

    @property
    def place(self) -> tuple[str, int]:
        return self.file, self.line

    @property
    def cost(self) -> float:
        return self.counts.cost if self.counts else 0.0


# Text is a file's name, or empty where lines are left out. None is room for the other side's line.
ListingCell: TypeAlias = ListedLine | str | None


def listing(source: Source, inspection: Inspection) -> list[ListedLine | str]:
    counts = {(one.file, one.line): one for one in inspection.lines}
    wanted = set(counts) | {(gap.file, gap.line) for gap in inspection.gaps}
    wanted |= {(one.file or "", line) for one in inspection.findings for line in one.lines}
    for trail in inspection.followed.trails if inspection.followed else ():
        wanted |= {(one.file, one.line) for one in trail.footprints}
    rows: list[ListedLine | str] = []
    for file, text in source.files.items():
        texts = text.rstrip().split("\n")
        numbers = _worth_showing([line for name, line in wanted if name == file], len(texts))
        if numbers:
            rows.append(file)
        for before, line in itertools.pairwise([0, *numbers]):
            if before and line > before + 1:
                rows.append("")
            findings = tuple(one for one in inspection.findings if one.is_about(file, line))
            code = texts[line - 1].expandtabs(4).rstrip().removesuffix("\\").rstrip()
            rows.append(ListedLine(file, line, code, counts.get((file, line)), findings))
    return rows


def _worth_showing(wanted: list[int], length: int) -> list[int]:
    reach = length if length <= SHORT_FILE_LINES else CONTEXT_LINES
    near = {line + by for line in wanted for by in range(-reach, reach + 1)}
    return [line for line in range(1, length + 1) if line in near]


def side_by_side(
    left: list[ListedLine | str], right: list[ListedLine | str]
) -> Iterator[tuple[ListingCell, ListingCell]]:
    """Lines with the same text stand together, and so do those that took each other's place."""
    texts = [[_key(row) for row in rows] for rows in (left, right)]
    matcher = difflib.SequenceMatcher(None, texts[0], texts[1], autojunk=False)
    for _, a, a_end, b, b_end in matcher.get_opcodes():
        yield from itertools.zip_longest(left[a:a_end], right[b:b_end])


def _key(row: ListedLine | str) -> str:
    if isinstance(row, str):
        return "#file" if row else "#gap"
    return "".join(row.text.split())


def cost_change(before: Inspection, after: Inspection) -> str:
    if before.hardware.name != after.hardware.name:
        return "They were counted for different models, so their costs cannot be compared."
    if not (before.cost and after.cost):
        return "One of them has no figures."
    if abs(after.cost / before.cost - 1) < 0.005:
        return "By the model, the two cost the same."
    if after.cost < before.cost:
        return f"By the model, the baseline costs {times(before.cost / after.cost)} as much."
    return f"By the model, this run costs {times(after.cost / before.cost)} as much."
