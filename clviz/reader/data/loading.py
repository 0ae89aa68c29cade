"""Hands a data file to the reader of its format, and remembers the large ones."""

import dataclasses
import os
import re
import threading
from pathlib import Path
from typing import BinaryIO

from clviz.model.errors import InputError
from clviz.model.manifest import Init
from clviz.model.types import DType
from clviz.reader.data import formats
from clviz.reader.data.contents import MAX_DATA_BYTES, Contents
from clviz.reader.data.fitting import Data, fitted, lane_types
from clviz.reader.data.raw import read_raw
from clviz.reader.text import opened

WORTH_KEEPING_BYTES = 1 << 20
KEPT_BYTES = 1 << 30
MOSTLY = 0.5

# The window reads a kernel's files again whenever a setting changes. The latest is last.
_kept: dict[object, Data] = {}
_kept_lock = threading.Lock()


def from_file(init: Init, folder: Path, dtype: DType) -> Data:
    path = folder / str(init.path)
    with opened(path, MAX_DATA_BYTES) as file:
        status = os.fstat(file.fileno())
        key = (
            path,
            init,
            dtype,
            status.st_ino,
            status.st_size,
            status.st_ctime_ns,
            status.st_mtime_ns,
        )
        data = _kept.get(key) or fitted(_contents(file, path, init, dtype), dtype, str(path))
    if status.st_size >= WORTH_KEEPING_BYTES:
        _keep(key, data)
    return data


def _keep(key: object, data: Data) -> None:
    with _kept_lock:
        _kept.pop(key, None)
        _kept[key] = data
        while len(_kept) > 1 and sum(each.values.nbytes for each in _kept.values()) > KEPT_BYTES:
            del _kept[next(iter(_kept))]


def _contents(file: BinaryIO, path: Path, init: Init, dtype: DType) -> Contents:
    head = file.read(formats.HEAD_BYTES + 1)
    file.seek(0)
    if not head:
        raise InputError(f"{path} is empty. Give at least one element.")
    if init.raw or init.layout:
        return _raw(file, path, init, dtype)
    if form := formats.format_of(head, path):
        return _of_format(form, file, path, init, dtype)
    text = formats.text_of(head, path)
    if text is None:
        formats.check_may_be_raw(head, path)
        return _raw(file, path, init, dtype)
    if _is_text_to_work_on(text.text, path, init, dtype):
        formats.check_may_be_raw(b"", path)
        return dataclasses.replace(_raw(file, path, init, dtype), form="characters")
    from clviz.reader.data.table.body import read_table

    return read_table(file, path, text, init, lane_types(dtype))


def _is_text_to_work_on(text: str, path: Path, init: Init, dtype: DType) -> bool:
    """A buffer of bytes takes prose as it is, as a kernel that searches it would want."""
    if dtype.itemsize != len(lane_types(dtype)) or init.column is not None:
        return False
    if path.suffix.lower() in formats.TABLE_SUFFIXES:
        return False
    last_line = text.rstrip().rpartition("\n")[2]
    has_figures = formats.share_of_figures(last_line) > MOSTLY and re.search(r"\d", last_line)
    return not (has_figures or formats.share_of_figures(text) > MOSTLY)


def _of_format(form: str, file: BinaryIO, path: Path, init: Init, dtype: DType) -> Contents:
    """Each library is slow to import, and most runs need none."""
    if init.lines:
        raise InputError(f"{path} is not a table of text, so it has no lines to choose.")
    lanes = len(lane_types(dtype))
    if form in ("NumPy", "zip"):
        from clviz.reader.data.arrays import read_npy, read_npz

        read = read_npy if form == "NumPy" else read_npz
        return read(file, path, init.column)
    if form == "sound":
        from clviz.reader.data.sound import read_sound

        return read_sound(file, path, init.column, lane_types(dtype))
    from clviz.reader.data.pictures import read_picture

    return read_picture(file, path, form, init.column, lanes)


def _raw(file: BinaryIO, path: Path, init: Init, dtype: DType) -> Contents:
    if init.column is not None or init.lines:
        raise InputError(f"{path} holds raw numbers, so it has no columns or lines to choose.")
    return read_raw(file.read(), path, dtype, init.layout)
