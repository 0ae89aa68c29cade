"""Reads a table a block of lines at a time.

NumPy takes a regular block whole. Any other is gone through cell by cell, to mend it or to name
the line that is wrong. So a large file is fast and small in memory, and no cell is ever skipped.
"""

import csv
import io
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import InputError, ValueRangeError
from clviz.model.manifest import Init
from clviz.model.types import DType
from clviz.model.units import count, size
from clviz.reader.data.contents import Contents, check_unpacked_size
from clviz.reader.data.fitting import loss_in
from clviz.reader.data.table import numbers
from clviz.reader.data.table.cells import (
    MOST_LINES_IN_A_CELL,
    SPACES,
    SUMMARY_CELL,
    SUMMARY_LINE,
    CellKind,
    is_blank,
    is_comment,
    kind_of,
    plain,
    split,
    trimmed,
    with_cells_rejoined,
)
from clviz.reader.data.table.columns import candidates, choose_columns, column_names
from clviz.reader.data.table.layout import (
    Line,
    TableLayout,
    find_layout,
    line_range,
    stating_decimal,
    stating_lines,
)
from clviz.reader.data.table.marks import SWAPPED, DecimalMark, PlacedCell
from clviz.reader.progress import report_read
from clviz.reader.text import TextFile

MAX_TABLE_BYTES = 1 << 30
MAX_LINE_CHARACTERS = 1 << 25
BLOCK_CHARACTERS = 1 << 19
TOP_LINES = 1000  # the layout is found from these
TOP_CHARACTERS = 1 << 18
LOOKED_AT_LINES = 200  # at the start of the data, these are always gone through cell by cell
REPORT_FROM_BYTES = 8 << 20
LEAST_SUMMED = 4


def read_table(
    file: BinaryIO, path: Path, start: TextFile, init: Init, lanes: Sequence[DType]
) -> Contents:
    """`start` is the top of the file, decoded. `lanes` has the types of one element's numbers."""
    size_bytes = path.stat().st_size
    if size_bytes > MAX_TABLE_BYTES:
        raise InputError(
            f"{path} is {size(size_bytes)}, above the limit of {size(MAX_TABLE_BYTES)} for a "
            "table. Save it as .npy."
        )
    # A stray byte further down can only spoil a cell, which is then refused or was never wanted.
    with io.TextIOWrapper(file, start.encoding, errors="replace") as text:
        source = _LineSource(text, path, size_bytes, line_range(init))
        layout = find_layout(source.top(), path, init)
        columns = choose_columns(layout, path, init.column, len(lanes))

        def read(chosen: Sequence[int], dtype: DType) -> Array:
            return _Body(path, init, layout, chosen, dtype).read(source.blocks(layout.first_line))

        if len(set(lanes)) == 1:
            values = read(columns, lanes[0])
        elif len(columns) == len(lanes):  # a struct, each of whose fields keeps its own type
            fields = [read([at], lane)[:, 0] for at, lane in zip(columns, lanes, strict=True)]
            values = np.rec.fromarrays(fields)
        else:
            values = read(columns, np.dtype(np.float64))
    names = column_names(layout)
    offered = tuple(names[at] for at in candidates(layout)) if layout.width > 1 else ()
    notes = tuple(dict.fromkeys(layout.notes))
    if len(columns) > 1:
        return Contents(np.asarray(values), "table", columns=offered, notes=notes)
    taken = names[columns[0]] if layout.names or offered else ""
    return Contents(values.reshape(-1), "table", taken, offered, notes=notes)


class _LineSource:
    """The lines of an open file, up to the last that is wanted."""

    def __init__(
        self, text: TextIO, path: Path, size_bytes: int, wanted: tuple[int | None, int | None]
    ) -> None:
        self._text = text
        self._path = path
        self._size_bytes = size_bytes
        self._first = wanted[0] or 1
        self._last = wanted[1] or math.inf

    def top(self) -> list[Line]:
        """Enough to find the layout from: with a first line stated, those round it."""
        top: list[Line] = []
        counted = 0
        characters = 0
        for first, lines in self.blocks(max(1, self._first - TOP_LINES)):
            for number, line in enumerate(lines, first):
                top.append((number, line))
                if number >= self._first and not is_comment(line):
                    counted += 1
                    characters += len(line)
                has_enough = counted >= TOP_LINES or (characters > TOP_CHARACTERS and counted > 8)
                if has_enough or len(top) > 100 * TOP_LINES:
                    return top
        return top

    def blocks(self, from_line: int) -> Iterator[tuple[int, list[str]]]:
        """Each with the number of its first line."""
        text = self._text
        text.seek(0)
        first = 1
        while first <= self._last and (block := text.read(BLOCK_CHARACTERS)):
            rest = text.readline(MAX_LINE_CHARACTERS)
            if len(rest) == MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{self._path} has a line of over {MAX_LINE_CHARACTERS:,} characters, which "
                    "is the limit. Put each number on a line of its own."
                )
            if first == 1:
                block = block.lstrip("\ufeff")
            lines = self._lines_of(block + rest)
            skipped = max(0, from_line - first)
            end = int(min(len(lines), self._last + 1 - first))
            if skipped < end:
                yield first + skipped, lines[skipped:end]
            first += len(lines)
            if self._size_bytes >= REPORT_FROM_BYTES:
                report_read(self._path.name, text.buffer.tell() / self._size_bytes)

    def _lines_of(self, block: str) -> list[str]:
        if '"' not in block:
            return block.removesuffix("\n").split("\n")
        for _ in range(MOST_LINES_IN_A_CELL):
            if block.count('"') % 2 == 0:
                break
            block += self._text.readline()
        return with_cells_rejoined(block.removesuffix("\n").split("\n"))


class _Body:
    """One pass over the data, for some columns of one type. It adds to the layout's notes."""

    def __init__(
        self, path: Path, init: Init, layout: TableLayout, columns: Sequence[int], dtype: DType
    ) -> None:
        self._path = path
        self._layout = layout
        self._columns = columns
        self._dtype = dtype
        self._mark = DecimalMark(path, init.decimal)
        self._trusts_rows = bool(init.lines)
        self._least_width = layout.places(CellKind.NUMBER)[-1] + 1
        self._empty_lines = 0
        self._first_empty = 0
        self._empty_at_end = 0  # of those, how many no data has followed yet
        self._last_row: Line = (0, "")
        self._loss = ""

    def read(self, blocks: Iterator[tuple[int, list[str]]]) -> Array:
        """[row, column]"""
        held = bytearray()  # grows in place, where joining blocks would need the memory twice
        for first, lines in blocks:
            numbered: Sequence[int] = range(first, first + len(lines))
            if not held:
                looked_at = max(2, LOOKED_AT_LINES // len(self._columns))
                held += self._block(numbered[:looked_at], lines[:looked_at], False).tobytes()
                numbered = numbered[looked_at:]
                lines = lines[looked_at:]
            if lines:
                held += self._block(numbered, lines, True).tobytes()
            check_unpacked_size(self._path, len(held))
        values = np.frombuffer(held, self._dtype).reshape(-1, len(self._columns))
        if len(values):
            self._cells(self._last_row)
        self._layout.notes += self._notes(values)
        return values

    def _block(self, numbered: Sequence[int], lines: list[str], may_hurry: bool) -> Array:
        values = self._whole(numbered, lines) if may_hurry else None
        if values is not None:
            self._empty_at_end = 0
        else:
            numbered, lines = self._without_gaps(numbered, lines)
            if not lines:
                return np.empty(0, self._dtype)
            values = self._whole(numbered, lines) if may_hurry else None
        if values is None:
            values = self._cell_by_cell(list(zip(numbered, lines, strict=True)))
        self._last_row = numbered[-1], lines[-1]
        return values

    def _without_gaps(
        self, numbered: Sequence[int], lines: list[str]
    ) -> tuple[list[int], list[str]]:
        kept = []
        for number, line in zip(numbered, lines, strict=True):
            is_data = line[:1].isdigit()
            if not is_data and is_blank(line):
                self._first_empty = self._first_empty or number
                self._empty_lines += 1
                self._empty_at_end += 1
            elif is_data or not is_comment(line):
                self._empty_at_end = 0
                is_data = True
            kept.append(is_data)
        return list(itertools.compress(numbered, kept)), list(itertools.compress(lines, kept))

    def _whole(self, numbered: Sequence[int], lines: list[str]) -> Array | None:
        """None where the block needs a closer look."""
        layout = self._layout
        delimiter = None if layout.delimiter == SPACES else layout.delimiter or "\0"
        if len(self._columns) < layout.width and self._may_have_summary(lines):
            return None
        if self._mark.mark == ",":
            lines = "\n".join(lines).translate(SWAPPED).split("\n")
            delimiter = delimiter and delimiter.translate(SWAPPED)
        width = layout.width
        if delimiter and lines[0].endswith(delimiter) and lines[0].count(delimiter) == width:
            if not all(line.endswith(delimiter) for line in lines):
                return None
            width += 1
        wide = numbers.loaded(lines, delimiter, width, self._columns, self._dtype)
        if wide is None or numbers.doubtful(wide, self._dtype).any():
            return None
        if not self._mark.mark and wide.dtype.kind == "f" and (wide != np.floor(wide)).any():
            self._mark.saw_points(numbered[0])
        self._loss = self._loss or loss_in(wide, self._dtype)
        return wide.astype(self._dtype)

    def _may_have_summary(self, lines: list[str]) -> bool:
        return not self._trusts_rows and bool(SUMMARY_LINE.search("\n" + "\n".join(lines)))

    def _cell_by_cell(self, lines: list[Line]) -> Array:
        rows = [(line[0], self._cells(line)) for line in lines]
        cells = [(number, plain(row[at])) for number, row in rows for at in self._columns]
        neighbours = ((number, cell) for number, row in rows for cell in row)
        self._mark.learn(cells, neighbours)
        texts = [self._mark.as_plain(cell) for _, cell in cells]
        wide = numbers.parsed(texts, self._dtype)
        if wide is None:
            raise self._not_a_number(cells[numbers.first_bad(texts, self._dtype)])
        with np.errstate(all="ignore"):
            values = wide.astype(self._dtype)
        for at in np.flatnonzero(numbers.doubtful(wide, self._dtype)):
            if (exact := numbers.exactly(texts[at], self._dtype)) is None:
                number, cell = cells[at]
                raise ValueRangeError(
                    f"{self._path}, line {number}: {cell[:40]} does not fit the type "
                    f"{self._dtype}. Change the buffer's type."
                )
            values[at] = exact
        self._loss = self._loss or self._loss_in(wide, texts)
        return values

    def _loss_in(self, wide: Array, texts: list[str]) -> str:
        """Whole numbers are read as such for this, as even a double may round them."""
        whole = None
        if self._dtype.kind == "f" and wide.max() >= numbers.EXACT_BELOW:
            whole = numbers.parsed(texts, np.dtype(np.uint64 if wide.min() >= 0 else np.int64))
        return loss_in(wide if whole is None else whole, self._dtype)

    def _cells(self, line: Line) -> list[str]:
        """As many as the table is wide. Refuses a row that is not one of its data."""
        number, text = line
        layout = self._layout
        try:
            cells = split(text, layout.delimiter)
        except csv.Error as error:
            raise self._refusal(number, f"{error}.") from None
        written = len(cells)
        cells = trimmed(cells)
        self._check_label(number, cells)
        if len(cells) > layout.width:
            advice = "Give every row as many."
            if layout.delimiter == ",":
                advice = "With decimal commas, put semicolons between the columns."
            counts = f"{len(cells)}, not {layout.width}"
            raise self._refusal(
                number, f"there are more cells than in other rows: {counts}. {advice}"
            )
        if written < self._least_width:
            raise self._refusal(
                number,
                f"'{text.strip()[:40]}' has {count(written, 'cell')}, where other rows have "
                f"{layout.width}. Fill the row, or {self._ending_before(number)}.",
            )
        return cells + [""] * (layout.width - len(cells))

    def _check_label(self, number: int, cells: list[str]) -> None:
        """A row of totals has a word for a label, or has one where the other rows have none."""
        layout = self._layout
        at, label = next(((at, cell) for at, cell in enumerate(cells) if cell), (0, ""))
        if self._trusts_rows or layout.width == 1 or label[:1].isdigit():
            return
        is_out_of_place = at == 0 and layout.kinds[0] == CellKind.NUMBER and 0 not in self._columns
        if SUMMARY_CELL.fullmatch(label) or (is_out_of_place and kind_of(label) == CellKind.WORD):
            raise self._refusal(
                number,
                f"the '{label[:40]}' row looks like a summary, and not data. Delete it, or "
                f"{self._ending_before(number)}.",
            )

    def _ending_before(self, number: int) -> str:
        first = self._layout.first_line
        if number == first:
            return stating_lines(self._path, first + 1)
        return stating_lines(self._path, first, number - 1)

    def _refusal(self, number: int, why: str) -> InputError:
        return InputError(f"{self._path}, line {number}: {why}")

    def _not_a_number(self, placed: PlacedCell) -> InputError:
        number, cell = placed
        if not cell:
            return self._refusal(number, "a cell is empty. Fill it, or write nan.")
        if set(cell) == {"#"}:
            why = "is what a spreadsheet shows in a narrow column. Widen it, and save again."
        elif kind_of(cell) == CellKind.NUMBER:
            why = (
                f"does not have the file's decimal mark. Mend it, or {stating_decimal(self._path)}."
            )
        elif kind_of(cell) == CellKind.WORD:
            why = f"is not a plain number. Mend it, or {self._ending_before(number)}."
        else:
            why = "is not a plain number. Write digits with no units or spaces, or nan."
        return self._refusal(number, f"'{cell[:40]}' {why}")

    def _notes(self, values: Array) -> list[str]:
        notes = [self._loss] if self._loss else []
        if inside := self._empty_lines - self._empty_at_end:
            notes.append(
                f"{count(inside, 'empty row')} among the data {'is' if inside == 1 else 'are'} "
                f"passed over, the first at line {self._first_empty}."
            )
        if self._mark.doubtful and self._layout.delimiter == ";":
            number, cell = self._mark.doubtful
            notes.append(
                f"The point in {cell}, on line {number}, is read as a decimal point. If it sets "
                'off thousands, give the file decimal=",".'
            )
        if self._layout.names and not self._trusts_rows and _ends_in_its_sum(values):
            notes.append(f"Line {self._last_row[0]} is read as data, but is the sum of the others.")
        return notes


def _ends_in_its_sum(values: Array) -> bool:
    if len(values) < LEAST_SUMMED or np.count_nonzero(values[:-1, 0]) < LEAST_SUMMED - 1:
        return False
    with np.errstate(all="ignore"):
        sums = values[:-1].sum(axis=0, dtype=np.float64)
    return bool(np.isfinite(sums).all() and sums.any() and np.allclose(values[-1], sums, 1e-6, 0))
