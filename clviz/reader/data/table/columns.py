"""Which of a table's columns to read."""

from pathlib import Path

from clviz.model.errors import InputError
from clviz.reader.data.contents import ALL_COLUMNS, place_of, which_column
from clviz.reader.data.table.cells import SPACES, CellKind, split
from clviz.reader.data.table.layout import TableLayout

_INDEX_NAMES = ("", "Unnamed: 0")  # as pandas and R write it, and as pandas writes it again
_ENOUGH_TO_TELL = 3


def column_names(layout: TableLayout) -> list[str]:
    """What chooses each column: its name, or its number where that would not do."""
    names = layout.names or [""] * layout.width
    if layout.names and len(set(names)) < len(names):
        names = [name if names.count(name) == 1 else "" for name in names]
    return [name or str(at) for at, name in enumerate(names)]


def candidates(layout: TableLayout) -> list[int]:
    """With a header, labels, remarks and an index are not offered."""
    if not layout.names:
        return layout.places(*(kind for kind in CellKind if kind != CellKind.EMPTY))
    places = layout.places(CellKind.NUMBER)
    if places[0] == 0 and len(places) > 1 and layout.names[0] in _INDEX_NAMES:
        return places[1:]
    return places


def choose_columns(
    layout: TableLayout, path: Path, wanted: int | str | None, lanes: int
) -> list[int]:
    """Adds to the layout's notes what it had to assume."""
    is_by_place = isinstance(wanted, int) or wanted == ALL_COLUMNS
    # A decimal comma splits a cell and moves every later one, so even a number would mislead.
    if layout.misfit and not (is_by_place and layout.delimiter == SPACES):
        raise InputError(layout.misfit)
    if wanted is not None and wanted != ALL_COLUMNS:
        chosen = [_place(layout, path, wanted)]
    else:
        chosen = candidates(layout)
        names = [layout.names[at] for at in chosen] if layout.names else []
        is_matrix = not names or names == _counting(len(names))
        if wanted is None and not is_matrix and len(chosen) not in (1, lanes):
            offered = column_names(layout)
            raise which_column(path, [offered[at] for at in chosen], "column", "all, row by row")
        if layout.names and layout.kinds[0] == CellKind.NUMBER and 0 not in chosen:
            layout.notes.append("The first column has no name, and is left out as an index.")
    if not layout.names:
        layout.notes += _doubts(layout, chosen)
    return chosen


def _place(layout: TableLayout, path: Path, wanted: int | str) -> int:
    if isinstance(wanted, int):
        if str(wanted) in layout.names:  # as in a frame that pandas has numbered
            place = layout.names.index(str(wanted))
            if place != wanted:
                layout.notes.append(
                    f"This is the column named {wanted}, not the one in that place."
                )
            return place
        return place_of(path, wanted, column_names(layout), "column")
    for names in (layout.names, *layout.other_names):
        if len(names) == layout.width and wanted.casefold() in map(str.casefold, names):
            return place_of(path, wanted, names, "column")
    return place_of(path, wanted, layout.names or column_names(layout), "column")


def _counting(length: int, first: int = 0) -> list[str]:
    return [str(number) for number in range(first, first + length)]


def _doubts(layout: TableLayout, chosen: list[int]) -> list[str]:
    """Of a table with no header."""
    first, *rest = layout.rows
    notes = []
    if rest and first.cells == _counting(layout.width) and rest[0].cells[:1] != [str(layout.width)]:
        notes.append(
            f"Line {first.number} is read as data, but may be a header: pandas numbers columns "
            f'so. To leave it out, give the file lines="{first.number + 1}-".'
        )
    longest = max(len(split(row.line, layout.delimiter)) for row in layout.rows[:_ENOUGH_TO_TELL])
    if len(chosen) > 1 and longest > len(chosen):
        notes.append(f"Of {longest} columns, only {len(chosen)} hold anything.")
    firsts = [row.cells[0] for row in layout.rows if row.cells]
    counts_rows = firsts in (_counting(len(firsts)), _counting(len(firsts), 1))
    if counts_rows and len(firsts) >= _ENOUGH_TO_TELL and len(chosen) > 1:
        notes.append("The first column is read as data, but counts the rows, and may be an index.")
    return notes
