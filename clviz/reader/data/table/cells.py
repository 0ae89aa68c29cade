"""What a line or a cell of a table looks like. Nothing here turns text into a number."""

import csv
import enum
import re
import unicodedata
from dataclasses import dataclass

MOST_LINES_IN_A_CELL = 20
SPACES = " "  # as a delimiter: any run of them

_GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{3}})+(?:{1}\d*)?"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_NUMBER = re.compile(
    rf"[-+]?(?:(?:\d+(?:\.\d*|,\d+)?|[.,]\d+){_EXPONENT}|(?i:nan|inf|infinity)"
    + "|"
    + _GROUPED.format(",", r"\.")
    + "|"
    + _GROUPED.format(r"\.", ",")
    + "|"
    + _GROUPED.format("[ '’]", "[.,]")
    + ")",
    re.A,
)
# What programs leave in place of a number. Taken for a header or a comment, it would shift every
# value.
_ERROR = r"#[A-ZÄÖÜ/0_]+[!?]|#N/?[AVD]|#+"
_MISSING = re.compile(
    rf"{_ERROR}|Err:\d+|<?NA>?|NaT|(?i:n/a|null|none|true|false|wahr|falsch)|[-?.–—]+"
)
_SPOILT = re.compile(r"[-+(<>~$€£]* ?[.,]?\d.*|\S+ -?\d+[.,]\d+ ?\S*")
_COMMENT = re.compile(rf'\s*"?(?!(?:{_ERROR})(?:[,;\t|"]|\s+[-+\d]|\s*$))(?:#|%(?![,;\t|]|$)|//)')
_OPENS_A_CELL = re.compile(r'(^|[,;\t|])"([^"]|"")*$')
_CLOSES_A_CELL = re.compile(r'([^"]|"")*"($|[,;\t|])')
_SUMMARY = (
    r"(?:grand |sub-?)?totals?|sum|(?:gesamt|zwischen)?summe|gesamt(?:ergebnis)?|mean|average|avg"
    r"|mittelwert|median|st(?:an)?d(?:ev)?|min(?:imum)?|max(?:imum)?"
)
SUMMARY_CELL = re.compile(rf"(?i)(?:{_SUMMARY})(?: ?[:(].*)?")
# The look ahead, at the first letters of those words, makes the search several times faster.
SUMMARY_LINE = re.compile(rf'\n(?=[ ",;\tagmstzAGMSTZ])[ ",;\t]*(?i:{_SUMMARY})\b')


class CellKind(enum.Enum):
    """Only a word can be a column's name. The others belong among the data."""

    EMPTY = enum.auto()
    NUMBER = enum.auto()
    MISSING = enum.auto()  # such as NA or #DIV/0!
    SPOILT = enum.auto()  # such as 5 mV, or a date
    WORD = enum.auto()


def kind_of(cell: str) -> CellKind:
    if not cell:
        return CellKind.EMPTY
    text = plain(cell[:200])
    if _NUMBER.fullmatch(text):
        return CellKind.NUMBER
    if _MISSING.fullmatch(text):
        return CellKind.MISSING
    return CellKind.SPOILT if _SPOILT.fullmatch(text) else CellKind.WORD


def plain(cell: str) -> str:
    """With the minus, the spaces and the wide digits of other keyboards as ASCII has them."""
    if cell.isascii():
        return cell
    narrowed = (
        character
        if unicodedata.category(character) == "No"
        else unicodedata.normalize("NFKC", character)
        for character in cell  # which would make 102 of 10²
    )
    return "".join(narrowed).replace("−", "-")


def is_blank(line: str) -> bool:
    """A lone `""` is not: it is how pandas writes a missing value in a single column."""
    return not line.strip(' \t\n\f,;|"\x1a\xa0') and line.strip() != '""'


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def split(line: str, delimiter: str | None) -> list[str]:
    """With no delimiter, the line is one cell. Raises csv.Error."""
    if delimiter == SPACES:
        line = line.replace("\t", SPACES).strip()
    line = line.rstrip("\n")
    reader = csv.reader([line], delimiter=delimiter or "\0", skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]


@dataclass(frozen=True)
class TableRow:
    """A line that has been split. Empty cells at its end are left off."""

    number: int  # of the line, from 1
    line: str
    cells: list[str]
    kinds: list[CellKind]  # of the first cells only, in a very wide table

    def kind(self, column: int) -> CellKind:
        return self.kinds[column] if column < len(self.kinds) else CellKind.EMPTY


def trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def with_cells_rejoined(lines: list[str]) -> list[str]:
    """A quoted cell may run over several lines. Comments keep their places, for the numbering."""
    for first in [at for at, line in enumerate(lines) if line.count('"') % 2]:
        if is_comment(lines[first]) or not _OPENS_A_CELL.search(lines[first]):
            continue
        following = range(first + 1, min(first + MOST_LINES_IN_A_CELL, len(lines)))
        last = next((at for at in following if lines[at].count('"') % 2), None)
        if last and _CLOSES_A_CELL.match(lines[last]):
            continued = ["// continued" for _ in range(first, last)]
            lines[first : last + 1] = [" ".join(lines[first : last + 1]), *continued]
    return lines
