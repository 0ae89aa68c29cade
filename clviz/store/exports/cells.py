"""Writes CSV that a spreadsheet reads as it was meant."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import BinaryIO


def as_text(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe stands first."""
    if not isinstance(cell, str) or re.fullmatch(r"-[0-9.]+(e[+-]?[0-9]+)?", cell):
        return cell
    return (
        "'" + cell
        if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
        else cell
    )


def write_rows(file: BinaryIO, rows: Iterable[Sequence[object]]) -> None:
    """The start of a file. Excel needs the mark to read UTF-8, and other readers are better off without it."""
    text = io.StringIO()
    csv.writer(text).writerows([as_text(cell) for cell in row] for row in rows)
    data = text.getvalue().encode(errors="replace")
    file.write(data if data.isascii() else codecs.BOM_UTF8 + data)
