"""NumPy's .npy and .npz files. Python objects in them are never loaded."""

import math
import tokenize
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.reader.data.contents import (
    ALL_COLUMNS,
    Contents,
    check_unpacked_size,
    place_of,
    which_column,
)
from clviz.reader.data.formats import unread


def read_npy(file: BinaryIO, path: Path, column: int | str | None) -> Contents:
    values = _array(file, path, path.stat().st_size)
    names = _column_names(values)
    if column is None or column == ALL_COLUMNS:
        return Contents(values, "NumPy", columns=names)
    if not names and column == 0:
        return Contents(values, "NumPy")
    if not names:
        raise InputError(f"{path} holds one row of numbers, so it has no column '{column}'.")
    place = place_of(path, column, names, "column")
    taken = values[names[place]] if values.dtype.names else values[..., place]
    return Contents(taken, "NumPy", names[place], names)


def _column_names(values: Array) -> tuple[str, ...]:
    if values.dtype.names:
        return values.dtype.names
    return tuple(map(str, range(values.shape[-1]))) if values.ndim > 1 and values.size else ()


def read_npz(file: BinaryIO, path: Path, column: int | str | None) -> Contents:
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if not members or not all(each.filename.endswith(".npy") for each in members):
                raise unread(path, "is a spreadsheet or a zip archive, and not a .npz file")
            names = tuple(each.filename.removesuffix(".npy") for each in members)
            if column is None and len(names) > 1:
                raise which_column(path, names, "array")
            place = place_of(path, column or 0, names, "array")
            with archive.open(members[place]) as member:
                values = _array(member, path, members[place].file_size)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise InputError(
            f"{path} is not a whole .npz file. Save it again with numpy.savez."
        ) from None
    return Contents(values, "NumPy", names[place], names)


def _array(stream: IO[bytes], path: Path, size_bytes: int) -> Array:
    """The header is read first, so that one which claims terabytes allocates nothing."""
    check_unpacked_size(path, size_bytes)
    try:
        with warnings.catch_warnings(action="ignore"):
            if np.lib.format.read_magic(stream) == (1, 0):
                shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
            else:
                shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
            if dtype.hasobject:
                raise InputError(
                    f"{path} holds Python objects, which are never loaded. Save an array of "
                    "numbers."
                )
            if math.prod(shape) * max(1, dtype.itemsize) > size_bytes:
                raise ValueError("the header promises more than there is")
            stream.seek(0)
            values: Array = np.lib.format.read_array(stream, allow_pickle=False)
            return values
    except (ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError):
        raise InputError(
            f"{path} is not a whole .npy file. Save it again with numpy.save."
        ) from None
