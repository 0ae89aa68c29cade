"""Initial and expected data, from a file or from the caller."""

import io
import math
import tokenize
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.manifest import Init
from clviz.model.types import DType, components, from_plain
from clviz.reader.csv_file import parse_csv
from clviz.reader.text import read_bytes, read_text

MAX_BINARY_BYTES = 4 << 30
MAX_CSV_BYTES = 32 << 20
_CSV_SUFFIXES = (".csv", ".tsv", ".txt")
_UNREAD_SUFFIXES = ".npz .xls .xlsx .ods .json .mat .h5 .png .jpg .pkl .gz .zip".split()


@dataclass(frozen=True)
class Data:
    """A buffer's contents, with the shape that they had before they were flattened."""

    values: Array  # flat, and of the buffer's type
    shape: tuple[int, ...]  # as it came


def from_caller(values: ArrayLike, dtype: DType, what: str) -> Data:
    try:
        given = np.array(values)  # a copy: the caller may change theirs while the run is kept
    except (ValueError, TypeError):
        raise InputError(f"{what} is not a regular array of numbers.") from None
    if not given.size:
        raise InputError(f"{what} is empty. Give at least one element.")
    return Data(from_plain(given, dtype, what), given.shape)


def from_file(init: Init, folder: Path, dtype: DType) -> Data:
    path = folder / str(init.path)
    suffix = path.suffix.lower()
    if suffix in _CSV_SUFFIXES:
        lanes = len(list(components(np.empty(0, dtype))))
        text = read_text(path, MAX_CSV_BYTES).text
        values = parse_csv(text, str(path), init.column, init.decimal, lanes)
        return from_caller(values, dtype, str(path))
    raw = read_bytes(path, MAX_BINARY_BYTES)
    if suffix == ".npy" or raw.startswith(np.lib.format.MAGIC_PREFIX):
        return from_caller(_npy(raw, path), dtype, str(path))
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(f"{path} would be misread as raw numbers. Save the data as .npy or .csv.")
    if len(raw) % dtype.itemsize:
        raise InputError(
            f"{path} has {len(raw):,} bytes, which is not a whole number of {dtype.itemsize}-byte "
            "elements. Check the type; a text file must be named .csv."
        )
    return from_caller(np.frombuffer(raw, dtype), dtype, str(path))


def _npy(raw: bytes, path: Path) -> Array:
    """The header is read first, so that one which claims terabytes allocates nothing."""
    stream = io.BytesIO(raw)
    try:
        with warnings.catch_warnings(action="ignore"):
            if np.lib.format.read_magic(stream) == (1, 0):
                shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
            else:
                shape, fortran, dtype = np.lib.format.read_array_header_2_0(stream)
        if dtype.hasobject:
            raise InputError(
                f"{path} holds Python objects, which are never loaded. Save an array of numbers."
            )
        flat = np.frombuffer(raw, dtype, math.prod(shape), stream.tell())
        return flat.reshape(shape, order="F" if fortran else "C")
    except (ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError):
        raise InputError(
            f"{path} is not a whole .npy file. Save it again with numpy.save."
        ) from None
