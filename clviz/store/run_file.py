"""Saves and opens `.clviz` files: zips of JSON and .npy, with no pickle. See docs/run-files.md."""

import json
import os
import re
import zlib
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

from pydantic import ValidationError

from clviz.captures.result import Capture
from clviz.model.base import Frozen
from clviz.model.bookmark import Bookmark
from clviz.model.errors import InputError
from clviz.model.paths import atomic_write
from clviz.model.run import BaseRun, Run
from clviz.reader.archive import (
    INDEX,
    SUFFIX,
    ArchiveReader,
    DamageError,
    not_a_run_file,
    opened_archive,
)
from clviz.store.archive import ArchiveWriter
from clviz.store.bundle import Bundle
from clviz.store.consistency import check_sweep
from clviz.store.format_1 import RunOfFormat1
from clviz.store.stored import StoredCapture, StoredRun, pack_capture, pack_run
from clviz.studies.result import StudyResult
from clviz.sweeps.result import Sweep
from clviz.version import __version__

FORMAT = 2
Stored: TypeAlias = StoredRun | StoredCapture | RunOfFormat1
Growing = TypeVar("Growing", Sweep, StudyResult)


class IndexBase(Frozen):
    """What the index holds in every format."""

    format: int
    clviz: str
    sweeps: tuple[Sweep, ...] = ()
    studies: tuple[StudyResult, ...] = ()
    bookmarks: tuple[Bookmark, ...] = ()


class Index(IndexBase):
    """The JSON at the front of a run file."""

    runs: tuple[StoredRun, ...] = ()
    captures: tuple[StoredCapture, ...] = ()


class IndexOfFormat1(IndexBase):
    """The same, as release 0.1.0 wrote it."""

    runs: tuple[RunOfFormat1, ...] = ()


def refuse_other_file(path: Path) -> None:
    """A mistyped name must not turn a kernel or its data into a run file."""
    if (
        Path(os.path.realpath(path)).suffix.lower() != SUFFIX
        and path.is_file()
        and path.stat().st_size
    ):
        raise InputError(
            f"{path} exists and does not end in .clviz, so it was left alone. Choose another name."
        )


class FileChangedError(InputError):
    """Something else has saved the file since it was opened or saved here."""

    code = "file-changed"


class FileStamp(NamedTuple):
    """Differs after any save, as each makes a new file."""

    number: int
    size_bytes: int
    modified_ns: int


def stamp_of(path: Path) -> FileStamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return FileStamp(status.st_ino, status.st_size, status.st_mtime_ns)


def save_bundle(
    path: Path,
    bundle: Bundle,
    *,
    compress: bool = False,
    durable: bool = True,
    replacing: FileStamp | None = None,
) -> None:
    """`compress` trades seconds for a smaller file. Only `durable` waits for the disk.

    With `replacing`, any other file that is there by now is left alone.
    """

    def refuse_if_changed() -> None:
        if replacing and stamp_of(path) not in (replacing, None):
            raise FileChangedError(
                f"{path.name} has been saved from elsewhere since it was last opened or saved here."
            )

    refuse_other_file(path)
    refuse_if_changed()
    writer = ArchiveWriter(compress)
    index = _pack(bundle, writer)
    with atomic_write(path, durable) as file:
        writer.write(file, index.model_dump(mode="json", by_alias=True))
        refuse_if_changed()  # writing may have taken seconds


def expected_size_bytes(bundle: Bundle) -> int:
    """About how large its file would be. No sample is read."""
    writer = ArchiveWriter(compress=False)
    index = json.dumps(_pack(bundle, writer).model_dump(mode="json", by_alias=True))
    return writer.size_bytes + len(zlib.compress(index.encode(), 1))


def _pack(bundle: Bundle, writer: ArchiveWriter) -> Index:
    return Index(
        format=FORMAT,
        clviz=__version__,
        runs=tuple(pack_run(run, writer) for run in bundle.runs if isinstance(run, Run)),
        captures=tuple(
            pack_capture(run, place, writer)
            for place, run in enumerate(bundle.runs)
            if isinstance(run, Capture)
        ),
        sweeps=tuple(map(_at_rest, bundle.sweeps)),
        studies=tuple(map(_at_rest, bundle.studies)),
        bookmarks=bundle.bookmarks,
    )


def _at_rest(work: Growing) -> Growing:
    """Nothing will ever finish a snapshot that is in a file."""
    if work.running:
        return work.model_copy(update={"running": False, "partial": "Saved while running."})
    return work


def load_bundle(path: Path) -> Bundle:
    """Runs nothing, and needs no OpenCL."""
    with opened_archive(path) as reader:
        index = _read_index(path, reader.index())
        reader.check_size()
        for sweep in index.sweeps:
            check_sweep(sweep)
        stored: list[Stored] = list(index.runs)
        if isinstance(index, Index):
            for capture in index.captures:
                stored.insert(capture.place, capture)
        runs = [_read_run(number, each, reader) for number, each in enumerate(stored, 1)]
        sweeps = tuple(map(_at_rest, index.sweeps))
        return Bundle(tuple(runs), sweeps, tuple(map(_at_rest, index.studies)), index.bookmarks)


def _read_index(path: Path, document: Any) -> Index | IndexOfFormat1:
    found = document.get("format") if isinstance(document, dict) else None
    if type(found) is not int or found < 1:
        raise not_a_run_file(path, f"its {INDEX} gives no format number")
    author = str(document.get("clviz", "unknown"))[:40]
    newer = f"{path} was saved by a newer clviz ({author}), in format {found!s:.20}"
    if found > FORMAT:
        raise InputError(
            f"{newer}, and this one ({__version__}) reads up to format {FORMAT}. "
            "Upgrade to open it."
        )
    try:
        if found == 1:
            return IndexOfFormat1.model_validate(document)
        return Index.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
    place = ".".join(map(str, first["loc"]))[:120]
    if _numbers(author) > _numbers(__version__):
        raise InputError(
            f"{newer}, with a part that this one ({__version__}) cannot read: {place}. "
            "Upgrade to open it."
        )
    fault = {"missing": "is missing", "extra_forbidden": "is not part of the format"}
    raise DamageError(f"{place} {fault.get(first['type'], 'has a value that it cannot have')}")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall("[0-9]+", version)[:3]]


def _read_run(number: int, stored: Stored, reader: ArchiveReader) -> BaseRun:
    try:
        return stored.unpack(reader)
    except (DamageError, InputError) as error:  # a plan's types are read as a manifest's are
        raise DamageError(f"in run {number}, {str(error)[:300].rstrip('.?')}") from None
