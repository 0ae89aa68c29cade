"""Reads the zip under a run file.

Nothing is unpacked until its size has been checked, and nothing is unpickled.
"""

import contextlib
import json
import math
import os
import stat
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import psutil

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.guarding import current_guard
from clviz.model.remedy import Remedy
from clviz.model.units import size

SUFFIX = ".clviz"
INDEX = "clviz.json"
MAX_INDEX_BYTES = 64 << 20
MAX_UNPACKED_BYTES = 16 << 30
# Measured data never shrinks this much, so a larger file that does was made to fill memory.
MAX_RATIO = 100
ANY_RATIO_BYTES = 128 << 20
_ZIP_MAGIC = b"PK\x03\x04"
_FIRST_NAME_AT = 30
# What reading a zip, or an array in it, raises when its bytes are not what was written.
_CHANGED_BYTES = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    OverflowError,
    NotImplementedError,
)


class DamageError(Exception):
    """A run file contradicts itself. The message is a clause, with no capital and no full stop."""


def not_a_run_file(path: Path, why: str) -> InputError:
    return InputError(
        f"{path} is not a clviz run file: {why}. Run files come from Save, or from ",
        Remedy(option="out"),
        ".",
    )


@contextlib.contextmanager
def opened_archive(path: Path) -> Iterator["ArchiveReader"]:
    """Whatever goes wrong with the file inside the block becomes an error that names the cause."""
    current_guard().note(path)
    try:
        with _open_zip(path) as archive:
            yield ArchiveReader(path, archive)
        return
    except DamageError as error:
        cause = str(error)
    except _CHANGED_BYTES:
        cause = "some of its bytes have changed since it was saved"
    except MemoryError:
        raise InputError(
            f"{path} does not fit in memory. Close some runs or other programs first."
        ) from None
    except OSError as error:
        raise InputError(f"Could not open {path}: {error.strerror or error}.") from error
    raise InputError(f"{path} is damaged: {cause}. Fetch it again from where it was saved.")


def _open_zip(path: Path) -> zipfile.ZipFile:
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):  # opening a pipe would wait for ever
        why = "it is a folder" if stat.S_ISDIR(mode) else "it is not an ordinary file"
        raise not_a_run_file(path, why)
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        with path.open("rb") as file:
            head = file.read(_FIRST_NAME_AT + len(INDEX))
            length = file.seek(0, os.SEEK_END)
    if not head:
        raise InputError(f"{path} is empty. The copy or download may have failed: fetch it again.")
    if _ZIP_MAGIC.startswith(head[:4]) and INDEX.encode().startswith(head[_FIRST_NAME_AT:]):
        raise InputError(
            f"{path} is truncated: it ends after {size(length)}, before its table of contents. "
            "The copy or download may have been cut short: fetch it again."
        )
    if head.startswith(b"version https://git-lfs"):
        raise InputError(
            f"{path} is a Git LFS pointer, not the run file itself. Fetch it with git lfs pull."
        )
    raise not_a_run_file(path, "it is not a zip archive")


class ArchiveReader:
    """Reads a zip that may lie about itself. An array that several runs share is read once."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._path = path
        self._archive = archive
        self._arrays: dict[str, Array] = {}

    def index(self) -> Any:
        names = self._archive.namelist()
        if INDEX not in names:
            why = f"the zip has no {INDEX}"
            if any(name.endswith((".clviz", f"/{INDEX}")) for name in names):
                why = "it is a zip with a run file inside, which must be unpacked"
            raise not_a_run_file(self._path, why)
        info = self._member(INDEX)
        self._refuse_over("an index of", info.file_size, MAX_INDEX_BYTES, "the limit of {}")
        with self._archive.open(info) as member:
            # With no count, a member that lies about its size is unpacked whole.
            text = member.read(info.file_size)
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise DamageError(f"its {INDEX} is not valid JSON") from None

    def check_size(self) -> None:
        total = sum(info.file_size for info in self._archive.infolist())
        packed = self._path.stat().st_size
        self._refuse_over("contents of", total, MAX_UNPACKED_BYTES, "the limit of {}")
        if total > max(ANY_RATIO_BYTES, MAX_RATIO * packed):
            raise InputError(
                f"{self._path} would unpack from {size(packed)} to {size(total)}, above the limit "
                f"of {MAX_RATIO} times its size. clviz does not write such files: ask for the "
                "original."
            )
        free = psutil.virtual_memory().available
        self._refuse_over("contents of", total, free, "the {} of memory that is free")

    def array(self, name: str) -> Array:
        if name not in self._arrays:
            info = self._member(name)
            with self._archive.open(info) as member:
                _check_header(name, member, info.file_size)
                member.seek(0)
                self._arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
        return self._arrays[name]

    def _member(self, name: str) -> zipfile.ZipInfo:
        try:
            info = self._archive.getinfo(name)
        except KeyError:
            raise DamageError(f"{name:.80} is missing") from None
        if info.flag_bits & 1:
            raise DamageError(f"{name:.80} is encrypted")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DamageError(f"{name:.80} is packed with a method other than deflate")
        return info

    def _refuse_over(self, what: str, found: int, limit: int, limit_text: str) -> None:
        if found > limit:
            raise InputError(
                f"{self._path} is too large to open: it has {what} {size(found)}, above "
                f"{limit_text.format(size(limit))}. Save fewer runs in one file, or record less "
                "with ",
                Remedy(option="record_mib"),
                ".",
            )


def _check_header(name: str, member: IO[bytes], size_bytes: int) -> None:
    """NumPy sets aside what a header asks for before it reads anything."""
    npy = np.lib.format
    try:
        if npy.read_magic(member) == (1, 0):
            shape, _, dtype = npy.read_array_header_1_0(member)
        else:
            shape, _, dtype = npy.read_array_header_2_0(member)
    except zipfile.BadZipFile:
        raise
    except Exception:  # NumPy reads the header with Python's own parser, which fails in many ways
        raise DamageError(f"{name:.80} is not a NumPy array") from None
    if dtype.hasobject:
        raise DamageError(f"{name:.80} holds pickled objects, which clviz never loads")
    claimed_bytes = math.prod(shape) * dtype.itemsize
    if not dtype.itemsize or claimed_bytes != size_bytes - member.tell():
        raise DamageError(f"{name:.80} is not as long as its header says")
