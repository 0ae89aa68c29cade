"""Numbers from CSV as spreadsheets save it.

What could be read two ways is refused, with the line and the fix.
"""

import csv
import re
import unicodedata
from pathlib import Path
from typing import TypeAlias

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import InputError, nearest

Row: TypeAlias = tuple[int, list[str]]  # a line number, and its cells

_NUMERIC = re.compile(r"[-+(]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?\S?|[-+]?(?:nan|inf|infinity)", re.I)
# What a spreadsheet leaves in place of a number. Taken for a header or a comment, it would shift
# every value.
_SPOILT = re.compile(r"#[A-Z/0]+[!?]|#?[nN]/[aA]|NA|(?i:null|none)|\S* ?-?\d+[.,]\d+ ?\S*")
_SPACED = re.compile(r"\d +[-+.\d]")  # two numbers with only spaces between them
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)", re.I | re.A)
_ONE_OR_TWO = re.compile(r"[-+]?\d+(?:,\d+(?:[eE][-+]?\d+)?)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+")


def parse_csv(
    text: str,
    file: str,
    column: int | str | None = None,
    decimal: str | None = None,
    lanes: int = 1,
) -> Array:
    """As [row, column], or flat for one column. `lanes` is how many numbers make one element."""
    reader = _CsvReader(file, decimal)
    plain = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    numbered = enumerate(plain.split("\n"), 1)
    lines = [(number, line) for number, line in numbered if not _is_blank(line)]
    rows = reader.split(lines, one_column=column is None and lanes == 1)
    start = next(
        (at for at, (_, cells) in enumerate(rows) if any(map(_NUMERIC.fullmatch, cells))), None
    )
    if start is None:
        raise InputError(f"{file} holds no numbers.")
    while start and all(map(_SPOILT.fullmatch, rows[start - 1][1])):
        start -= 1
    # The last row above the numbers is the header, unless that holds units and an earlier one names
    # the column.
    above = [cells for _, cells in reversed(rows[:start])] or [[]]
    header = next(
        (cells for cells in above if str(column).casefold() in map(str.casefold, cells)), above[0]
    )
    rows = rows[start:]
    columns = reader.columns(header, rows, column, lanes)
    cells = [(number, row[at] if at < len(row) else "") for number, row in rows for at in columns]
    values = reader.numbers(cells)
    return values if len(columns) == 1 else values.reshape(len(rows), -1)


def _is_blank(line: str) -> bool:
    if not line.strip(' \t,;"'):
        return True
    first_word = line.lstrip()[:8].split(" ")[0]
    return first_word.startswith("#") and not _SPOILT.match(first_word)


class _CsvReader:
    """The stages of reading one file, each of which names it when it refuses."""

    def __init__(self, file: str, decimal: str | None) -> None:
        self.file = file
        self.decimal = decimal
        name = Path(file).name
        self._say = f'say file("{name}", decimal=",") for decimal commas, or decimal="." otherwise'
        self._pick = f"{name}:COLUMN, or column = COLUMN in a manifest"

    def split(self, lines: list[tuple[int, str]], one_column: bool) -> list[Row]:
        middle = lines[len(lines) // 2 :][:50]
        sample = "\n".join(re.sub(r'"[^"]*"', "", line).strip() for _, line in middle)
        delimiter = next((mark for mark in "\t;|" if mark in sample), ",")
        if delimiter == ",":
            ends_in_semicolon = any(line.rstrip().endswith(";") for _, line in lines[-1:])
            if ends_in_semicolon or self.decimal == ",":
                delimiter = ";"
            elif one_column and self._has_decimal_commas(lines):
                delimiter = ";"  # which no line holds, so each stays whole
            elif "," not in sample and _SPACED.search(sample):
                return [(number, line.split()) for number, line in self._without_grouping(lines)]
        rows = []
        for number, line in lines:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"{self.file}, line {number}: {error}.") from None
            rows.append((number, [cell.strip() for cell in cells]))
        return rows

    def _without_grouping(self, lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
        """Spaces separate columns, unless every one of them could be a thousands separator."""
        spaced = [(number, line.strip()) for number, line in lines if _SPACED.search(line)]
        if all(re.fullmatch(r"-?\d{1,3}( \d{3})+(\.\d+)?", line) for _, line in spaced[1:]):
            number, line = spaced[-1]
            raise InputError(
                f"{self.file}, line {number}: '{line[:40]}' could be one number or several. "
                "Remove thousands separators, or put commas between columns."
            )
        return lines

    def _has_decimal_commas(self, lines: list[tuple[int, str]]) -> bool:
        """`1,5` on every line is one column of decimals or two of integers.

        Only a header can tell.
        """
        start = next(
            (at for at, (_, line) in enumerate(lines) if re.match(r"\s*[-+]?\d+\s*(,|$)", line)),
            len(lines),
        )
        pairs = [(number, line.strip()) for number, line in lines[start:] if "," in line]
        if self.decimal or not pairs:
            return False
        if not all(_ONE_OR_TWO.fullmatch(line.strip()) for _, line in lines[start:]):
            return False
        if not start:
            raise InputError(
                f"{self.file}, line {pairs[0][0]}: '{pairs[0][1][:40]}' could be one number or "
                f"two. Add a header, or {self._say}."
            )
        return "," not in lines[start - 1][1]

    def columns(
        self, header: list[str], rows: list[Row], column: int | str | None, lanes: int
    ) -> list[int]:
        width = max(len(cells) for _, cells in rows)
        used = sorted({at for _, cells in rows for at, cell in enumerate(cells) if cell})
        if isinstance(column, str):
            names = [name.casefold() for name in header]
            if names.count(column.casefold()) != 1:
                problem = "more than one column" if column.casefold() in names else "no column"
                raise InputError(
                    f"{self.file} has {problem} named '{column}'. {nearest(column, header)}"
                )
            column = names.index(column.casefold())
        if column is None:
            if header:  # columns of labels or remarks are no candidates
                used = [
                    at
                    for at in used
                    if any(at < len(row) and _NUMERIC.fullmatch(row[at]) for _, row in rows)
                ]
            if len(list(filter(None, header))) > 1 and len(used) not in (1, lanes):
                raise InputError(
                    f"{self.file} has the columns {', '.join(header)[:200]}. Choose one: "
                    f"{self._pick}."
                )
            return used
        if not 0 <= column < width:
            raise InputError(
                f"{self.file} has no column {column}: they are numbered from 0 to {width - 1}."
            )
        # A decimal comma in a comma-separated file splits a cell, and moves every later one.
        long = next((number for number, cells in rows if any(cells[len(header) :])), None)
        if header and long:
            raise InputError(
                f"{self.file}, line {long}: there are more cells than the header has names. "
                "With decimal commas, put semicolons between the columns."
            )
        return [column]

    def _decimal_mark(self, cells: list[tuple[int, str]]) -> str:
        commas = [(number, cell) for number, cell in cells if "," in cell]
        if self.decimal or not commas:
            return self.decimal or "."
        number, cell = commas[0]
        points = [number for number, cell in cells if "." in cell]
        if all(_THOUSANDS.fullmatch(cell) for _, cell in commas):
            doubt = f"the comma in '{cell[:40]}' could be a decimal comma or a thousands separator"
        elif points:
            doubt = f"'{cell[:40]}' has a comma and line {points[0]} a point"
        else:
            return ","
        raise InputError(
            f"{self.file}, line {number}: {doubt}. Remove thousands separators, or {self._say}."
        )

    def numbers(self, cells: list[tuple[int, str]]) -> Array:
        swap = str.maketrans(",.", ".,") if self._decimal_mark(cells) == "," else {}
        plain = []
        for number, cell in cells:
            if not cell:
                raise InputError(
                    f"{self.file}, line {number}: a cell is empty. Fill it, or write nan."
                )
            text = cell.translate(swap)
            if self.decimal and re.fullmatch(_THOUSANDS.pattern + r"(\.\d*)?", text):
                text = text.replace(",", "")
            if len(text) > 100 or not _NUMBER.fullmatch(text):
                raise InputError(
                    f"{self.file}, line {number}: '{cell[:40]}' is not a plain number. "
                    "Write digits with no units or spaces, or nan."
                )
            plain.append(text)
        try:
            # Integers stay exact, where a float would round.
            return np.array([int(text) for text in plain], np.int64)
        except (ValueError, OverflowError):
            return np.array([float(text) for text in plain])
