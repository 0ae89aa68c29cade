"""Finds a table's delimiter, header and first row of data, from the lines at its top."""

import collections
import csv
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clviz.model.errors import InputError
from clviz.model.manifest import Init
from clviz.model.units import count
from clviz.reader.data.table.cells import (
    SPACES,
    CellKind,
    TableRow,
    is_blank,
    is_comment,
    kind_of,
    plain,
    split,
    trimmed,
)

Line = tuple[int, str]  # its number, from 1, and its text

TYPICAL_ROWS = 40
MOST_JUDGED_COLUMNS = 2000  # those beyond are taken to hold numbers
_DELIMITERS = ("\t", ";", "|", ",", SPACES)
_UNIT = re.compile(
    r"[\[(].*[\])]|[fpnuµμmckMG]?(s|V|A|Hz|m|g|Pa|K|W|N|S|Ohm)|°?[CF]|%|-|Volt|Second|"
)
_ONE_OR_TWO = re.compile(r"[-+]?\d+(?:,\d+(?:[eE][-+]?\d+)?)?")
_SPACED_THOUSANDS = re.compile(r"[-+]?\d{1,3}( \d{3})*([.,]\d+)?")
_HOLDS_A_NUMBER = re.compile(r"(?i)\b(\d|nan\b|inf)")
_STARTS_WITH_A_NUMBER = re.compile(r'[\s"]*[-+−]?[.,]?\d')
_LABELS = (CellKind.WORD, CellKind.EMPTY)


@dataclass
class TableLayout:
    """Where a table's numbers are. Every row from `first_line` on is data."""

    delimiter: str | None  # None: there is one column
    first_line: int
    rows: list[TableRow]  # the first of the data
    kinds: list[CellKind]  # of each column's usual cell
    names: list[str] = field(default_factory=list)  # empty with no header
    other_names: list[list[str]] = field(default_factory=list)  # from other rows of the header
    misfit: str = ""  # why the names in the header cannot be trusted
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.kinds)

    def places(self, *kinds: CellKind) -> list[int]:
        return [at for at, kind in enumerate(self.kinds) if kind in kinds]


def stating_decimal(path: Path) -> str:
    return f'say file("{path.name}", decimal=",") for decimal commas, or decimal="." otherwise'


def stating_lines(path: Path, first: int, last: int | None = None) -> str:
    return f'say file("{path.name}", lines="{first}-{last or ""}") for the lines of data'


def line_range(init: Init) -> tuple[int | None, int | None]:
    first, _, last = (init.lines or "-").partition("-")
    return int(first) if first else None, int(last) if last else None


def find_layout(top: Sequence[Line], path: Path, init: Init) -> TableLayout:
    return _LayoutFinder(top, path, init).find()


class _LayoutFinder:
    """Judges by typical rows, from the far end of the sample, as the near end may be anything."""

    def __init__(self, top: Sequence[Line], path: Path, init: Init) -> None:
        self._path = path
        self._init = init
        self._stated_first = line_range(init)[0]
        self._comments = [line for line in top if is_comment(line[1])]
        commented = {number for number, _ in self._comments}
        # A row of hashes is a number too wide for its cell, unless it frames a comment.
        self._lines = [
            (number, line)
            for number, line in top
            if not (number in commented or is_blank(line))
            and not (set(line.strip()) == {"#"} and commented & {number - 1, number + 1})
        ]
        first = self._stated_first or 0
        self._typical = _typical([line for line in self._lines if line[0] >= first])

    def find(self) -> TableLayout:
        if not self._typical:
            raise self._no_numbers()
        delimiter = self._delimiter()
        rows = [self._row(line, delimiter) for line in self._lines]
        typical = [self._row(line, delimiter) for line in self._typical]
        kinds = _usual_kinds([row for row in typical if CellKind.NUMBER in row.kinds] or rows)
        if CellKind.NUMBER not in kinds:
            raise self._no_numbers()
        start = self._start(rows, kinds, delimiter)
        layout = TableLayout(delimiter, rows[start].number, rows[start:], kinds)
        self._name_columns(layout, rows[:start])
        return layout

    def _no_numbers(self) -> InputError:
        example = ""
        if self._typical:
            number, line = self._typical[0]
            example = f" For one, line {number} is '{line.strip()[:40]}'."
        return InputError(
            f"{self._path} holds no numbers that stand by themselves.{example} To use its "
            f'characters, write file("{self._path.name}", raw=true).'
        )

    def _row(self, line: Line, delimiter: str | None) -> TableRow:
        number, text = line
        try:
            cells = trimmed(split(text, delimiter))
        except csv.Error as error:
            raise InputError(f"{self._path}, line {number}: {error}.") from None
        return TableRow(number, text, cells, [*map(kind_of, cells[:MOST_JUDGED_COLUMNS])])

    def _delimiter(self) -> str | None:
        """The one that leaves a number in the most rows, fits the header, and spoils least."""
        wordy = [
            (number, line.lstrip("#%/ "))
            for number, line in self._above(self._typical[0])
            if not _HOLDS_A_NUMBER.search(line)
        ]
        header = max(wordy, default=(0, ""))
        scores: dict[str | None, tuple[int, bool, int]] = {}
        for mark in (*_DELIMITERS, None):
            if mark == "," and self._has_decimal_commas():
                continue
            starts = [(number, line[:20_000]) for number, line in self._typical]
            rows = [self._row(line, mark) for line in starts]
            splitting = sum(len(split(line, mark)) > 1 for _, line in starts)
            if mark is None or splitting > (len(rows) / 2 if mark == SPACES else 0):
                with_numbers = sum(CellKind.NUMBER in row.kinds for row in rows)
                spoilt = sum(row.kinds.count(CellKind.SPOILT) for row in rows)
                fits = len(self._row(header, mark).cells) == len(rows[-1].cells) > 1
                scores[mark] = (with_numbers, fits, -spoilt)
        delimiter = max(scores, key=scores.__getitem__)
        if delimiter == SPACES:
            self._refuse_spaced_thousands()
        return delimiter

    def _above(self, line: Line) -> list[Line]:
        """Comments too."""
        return [each for each in (*self._comments, *self._lines) if each[0] < line[0]]

    def _data_lines(self) -> list[Line]:
        """From the first that starts as a number does."""
        starts = (re.match(r"\s*[-+−]?[.,]?\d+(?![-/:]\d)", line) for _, line in self._lines)
        first = next((at for at, found in enumerate(starts) if found), len(self._lines))
        return self._lines[first:]

    def _has_decimal_commas(self) -> bool:
        """`1,5` on every line is one column of decimals or two of integers: a header can tell."""
        if not all(_ONE_OR_TWO.fullmatch(plain(line.strip())) for _, line in self._typical):
            return self._init.decimal == "," and not any('"' in line for _, line in self._typical)
        data = self._data_lines()
        pairs = [line for line in data if "," in line[1]]
        if self._init.decimal or not pairs:
            return self._init.decimal == ","
        if not all(_ONE_OR_TWO.fullmatch(plain(line.strip())) for _, line in pairs):
            return False
        above = self._above(data[0])
        if above and len(pairs) < len(data):
            return True
        if above:
            return len(split(max(above)[1], ",")) == 1 and not isinstance(self._init.column, int)
        if self._init.column is not None:
            return False
        number, line = pairs[0]
        raise InputError(
            f"{self._path}, line {number}: '{line.strip()[:40]}' could be one number or two. "
            f"Add a header, or {stating_decimal(self._path)}."
        )

    def _refuse_spaced_thousands(self) -> None:
        data = self._data_lines()
        if not data or not all(_SPACED_THOUSANDS.fullmatch(line.strip()) for _, line in data):
            return
        above = self._above(data[0])
        names = max(above)[1].lstrip("#%/").split() if above else []
        spaced = [line for line in data if SPACES in line[1].strip()]
        if spaced and self._init.column is None and len(names) < 2:
            number, line = spaced[0]
            raise InputError(
                f"{self._path}, line {number}: '{line.strip()[:40]}' could be one number or "
                "several. Remove thousands separators, or put commas between columns."
            )

    def _start(self, rows: list[TableRow], kinds: list[CellKind], delimiter: str | None) -> int:
        """The first row of the data. A doubtful row counts, and is refused later if it is bad."""
        if self._stated_first:
            return next((at for at, row in enumerate(rows) if row.number >= self._stated_first), 0)
        judged = list(enumerate(kinds[:MOST_JUDGED_COLUMNS]))
        numbers = [at for at, kind in judged if kind == CellKind.NUMBER]
        values = [at for at, kind in judged if kind not in _LABELS]

        def has_word(row: TableRow) -> bool:
            return any(row.kind(at) == CellKind.WORD for at in values)

        def is_sound(row: TableRow) -> bool:
            return not has_word(row) and any(row.kind(at) == CellKind.NUMBER for at in numbers)

        if named := self._named_header(rows, len(kinds)):
            return next((at for at in range(named, len(rows)) if not _is_heading(rows[at])), named)
        start = next((at for at, row in enumerate(rows) if is_sound(row)), 0)
        start = _after_lone_values(rows, start, numbers)
        if _is_pandas_header(rows[start], rows[start + 1 : start + 3]):
            return start + 1
        while start and not has_word(rows[start - 1]) and not _is_title(rows[start - 1], delimiter):
            start -= 1
        # Words among numbers, under a row of nothing but names, are bad cells and no header.
        mixed = start
        while (
            mixed
            and len(rows[mixed - 1].cells) >= len(kinds)
            and CellKind.NUMBER in rows[mixed - 1].kinds
        ):
            mixed -= 1
        if mixed and len(rows[mixed - 1].cells) >= len(kinds) and _is_heading(rows[mixed - 1]):
            return mixed
        return start

    def _named_header(self, rows: list[TableRow], width: int) -> int | None:
        """The row after the one that names the wanted column, if only settings stand above that."""
        wanted = self._init.column
        if not isinstance(wanted, str):
            return None
        for at, row in enumerate(rows[:-1]):
            names = [name.casefold() for name in row.cells]
            if (
                wanted.casefold() in names
                and len(names) >= width
                and CellKind.NUMBER not in row.kinds
            ):
                return at + 1
            if row.kind(0) != CellKind.WORD and CellKind.NUMBER in row.kinds:
                break
        return None

    def _name_columns(self, layout: TableLayout, above: list[TableRow]) -> None:
        headers = [row for row in above if len(row.cells) >= layout.width or row is above[-1]]
        if len(headers) > 1 and all(map(_UNIT.fullmatch, headers[-1].cells)):
            headers[-2:] = headers[-1], headers[-2]
        if headers:
            self._fit_header(layout, headers[-1])
            layout.other_names = [row.cells for row in reversed(headers[:-1])]
        if not layout.names and not layout.misfit:
            self._use_comment(layout)
        skipped = len(above) - (1 if layout.misfit or (layout.names and headers) else 0)
        if skipped and not self._stated_first:
            layout.notes.append(
                f"The data starts at line {layout.first_line}. {count(skipped, 'line')} of text "
                f"above it {'is' if skipped == 1 else 'are'} passed over."
            )

    def _fit_header(self, layout: TableLayout, header: TableRow) -> None:
        names = header.cells
        if layout.delimiter == SPACES and len(names) != layout.width:
            aligned = re.split(r"\s{2,}|\t", header.line.strip())
            names = aligned if len(aligned) == layout.width else names
        if len(names) == layout.width - 1 and _has_row_names(layout):
            names = ["", *names]
        if len(names) > layout.width and layout.delimiter not in (SPACES, None):
            layout.kinds += [CellKind.EMPTY] * (len(names) - layout.width)
        is_unnamed_text = CellKind.NUMBER not in layout.kinds[len(names) :]
        if len(names) < layout.width and layout.delimiter != SPACES and is_unnamed_text:
            names = names + [""] * (layout.width - len(names))
        if len(names) == layout.width:
            layout.names = names
            if CellKind.NUMBER in header.kinds and not _is_pandas_header(header, layout.rows[:2]):
                layout.notes.append(
                    f"Line {header.number} holds numbers, but is taken for the header."
                )
        elif len(names) > 1 or set(layout.kinds) != {CellKind.NUMBER}:
            layout.misfit = self._misfit(layout, header.number, len(names))

    def _misfit(self, layout: TableLayout, header_line: int, names: int) -> str:
        if layout.delimiter == SPACES:
            return (
                f"{self._path}, line {header_line}: the header has {count(names, 'name')} and the "
                f"rows have {count(layout.width, 'cell')}. Take the spaces out of the names, or "
                f"choose a column by its number from 0, as in {self._path.name}:1."
            )
        longer = next((row for row in layout.rows if len(row.cells) > names), layout.rows[0])
        advice = "Name every column."
        if layout.delimiter == ",":
            advice = "With decimal commas, put semicolons between the columns."
        return (
            f"{self._path}, line {longer.number}: there are more cells than the header on line "
            f"{header_line} has names. {advice}"
        )

    def _use_comment(self, layout: TableLayout) -> None:
        """NumPy's savetxt writes the header as a comment."""
        comments = [line for line in self._comments if line[0] < layout.first_line]
        for number, line in reversed(comments[-2:]):
            for delimiter in (layout.delimiter, ",", SPACES):
                row = self._row((number, line.strip().lstrip("#%/ ")), delimiter)
                if len(row.cells) == layout.width and CellKind.NUMBER not in row.kinds:
                    layout.other_names.append(row.cells)
                    break
                if layout.width == 1:
                    break
        if usable := [names for names in layout.other_names if len(names) == layout.width]:
            is_units = len(usable) > 1 and all(map(_UNIT.fullmatch, usable[0]))
            layout.names = usable[1] if is_units else usable[0]


def _typical(lines: list[Line]) -> list[Line]:
    """Settings start with a name, and stand apart from the data, above a header."""
    with_numbers = [line for line in lines if _HOLDS_A_NUMBER.search(line[1])]
    runs = itertools.groupby(lines, lambda line: bool(_HOLDS_A_NUMBER.search(line[1])))
    last_run = [[], *(list(run) for holds_numbers, run in runs if holds_numbers)][-1]
    unlabelled = [line for line in with_numbers if _STARTS_WITH_A_NUMBER.match(line[1])]
    rows = max(unlabelled, last_run, key=len)
    return rows[len(rows) // 2 :][-TYPICAL_ROWS:]


def _usual_kinds(rows: list[TableRow]) -> list[CellKind]:
    """A column holds numbers if any of its cells is one, unless words far outnumber them."""
    if not rows:
        return []
    widths = collections.Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda each: (widths[each], each))
    kinds = []
    for at in range(min(width, MOST_JUDGED_COLUMNS)):
        seen = collections.Counter(row.kind(at) for row in rows)
        others = seen[CellKind.WORD] + seen[CellKind.SPOILT]
        if seen[CellKind.NUMBER] and 3 * seen[CellKind.NUMBER] >= others:
            kinds.append(CellKind.NUMBER)
        else:
            kinds.append(max(seen, key=lambda kind: (kind != CellKind.EMPTY, seen[kind])))
    return kinds + [CellKind.NUMBER] * (width - len(kinds))


def _is_heading(row: TableRow) -> bool:
    is_units = all(map(_UNIT.fullmatch, row.cells))
    return len(row.cells) > 1 and (is_units or set(row.kinds) <= set(_LABELS))


def _is_title(row: TableRow, delimiter: str | None) -> bool:
    """Text or a date, on a line that has no columns, in a table that has."""
    has_no_columns = delimiter not in (None, SPACES) and str(delimiter) not in row.line
    return has_no_columns and row.kind(0) in (CellKind.WORD, CellKind.SPOILT)


def _after_lone_values(rows: list[TableRow], start: int, numbers: list[int]) -> int:
    """Settings above a header can pass for data: `Gain,2` among labelled rows, or a lone count."""
    for at in range(start, min(len(rows) - 2, start + TYPICAL_ROWS)):
        row = rows[at]
        is_header = len(row.cells) > numbers[-1] > 0 and all(
            kind == CellKind.WORD for kind in row.kinds
        )
        is_above = all(len(each.cells) < len(row.cells) for each in rows[start:at])
        if is_header and is_above and at > start:
            return next(
                (below for below in range(at, len(rows)) if not _is_heading(rows[below])), at
            )
    return start


def _is_pandas_header(row: TableRow, below: list[TableRow]) -> bool:
    """`,0,1,2`: the columns of a frame that has no names, beside its index."""
    numbered = ["", *map(str, range(len(row.cells) - 1))]
    return (
        len(row.cells) > 1
        and row.cells == numbered
        and bool(below)
        and all(each.cells[0] for each in below if each.cells)
    )


def _has_row_names(layout: TableLayout) -> bool:
    """R's write.table gives them no cell in the header."""
    if all(row.line.lstrip().startswith('"') for row in layout.rows):
        return True
    firsts = [row.cells[:1] for row in layout.rows]
    counted = [[str(number)] for number in range(len(firsts) + 1)]
    counts_rows = len(firsts) > 1 and firsts in (counted[1:], counted[:-1])
    if layout.delimiter == ",":  # or it is a whole number, split from its decimals
        return layout.kinds[0] == CellKind.WORD
    return counts_rows or (layout.kinds[0] == CellKind.WORD and layout.delimiter != SPACES)
