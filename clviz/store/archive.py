"""Writes the zip under a run file. `reader/archive.py` reads it."""

import json
import zipfile
from typing import Any, BinaryIO

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.units import size
from clviz.reader.archive import INDEX, MAX_INDEX_BYTES, MAX_UNPACKED_BYTES


class ArchiveWriter:
    """Gathers arrays first, so that the index that names them can stand at the file's front."""

    def __init__(self, compress: bool) -> None:
        self._compress = compress
        self._names: dict[object, str] = {}
        self._members: dict[str, tuple[Array, bool]] = {}

    def add(self, array: Array, shrinks: bool = False) -> str:
        """Runs that share a reference hold views of the same memory, which is stored once."""
        content = array.tobytes() if self._compress else (array.ctypes.data, array.strides)
        identity = (content, array.shape, array.dtype)
        name = self._names.setdefault(identity, f"arrays/{len(self._names)}.npy")
        self._members.setdefault(name, (array, shrinks or self._compress))
        return name

    @property
    def size_bytes(self) -> int:
        """Of the arrays that are stored as they are. The others shrink to next to nothing."""
        return sum(array.nbytes for array, packed in self._members.values() if not packed)

    def write(self, file: BinaryIO, index: dict[str, Any]) -> None:
        text = json.dumps(index, separators=(",", ":")).encode("ascii")
        total = sum(array.nbytes for array, _ in self._members.values())
        _refuse_to_save("samples", total, MAX_UNPACKED_BYTES)
        _refuse_to_save("text", len(text), MAX_INDEX_BYTES)
        with zipfile.ZipFile(file, "w", compresslevel=9 if self._compress else 1) as archive:
            archive.writestr(INDEX, text, zipfile.ZIP_DEFLATED)
            for name, (array, packed) in self._members.items():
                archive.compression = zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED
                with archive.open(name, "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)


def _refuse_to_save(what: str, found_bytes: int, limit_bytes: int) -> None:
    if found_bytes > limit_bytes:
        raise InputError(
            f"These runs hold {size(found_bytes)} of {what}, and one run file takes "
            f"{size(limit_bytes)}. Save fewer runs at a time."
        )
