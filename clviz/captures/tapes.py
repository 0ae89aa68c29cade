"""Reads the files that the layer writes. clviz/engine/layer/format.h describes them."""

import functools
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clviz.model.base import Array

_HEAD = struct.Struct("=QII")
_NOTE = struct.Struct("=II10Q")
RECORD = np.dtype(
    [
        ("began_ns", "i8"),
        ("returned_ns", "i8"),
        ("stamps", "i8", 4),
        ("size_bytes", "i8"),
        *((name, "u4") for name in ("thread", "queue", "target", "site", "fingerprint", "digest")),
        ("status", "i4"),
        ("function", "u2"),
        ("action", "u1"),
        ("flags", "u1"),
    ]
)
WAIT = np.dtype([("row", "u4"), ("on", "u4")])
USE = np.dtype(
    [
        ("first", "i8"),
        ("size_bytes", "i8"),
        *((name, "u4") for name in ("row", "buffer", "how", "arg")),
    ]
)
TOTAL = np.dtype(
    [
        *((name, "i8") for name in ("count", "size_bytes", "host_ns", "device_ns", "last_ns")),
        ("target", "u4"),
        ("function", "u2"),
        ("action", "u1"),
        ("flags", "u1"),
    ]
)
BLOCKING = 1
TIMED = 2
SAW_COMPLETE = 4
KEEPING = "keeping"
NOT_CALLS = ("a callback runs", KEEPING, "waiting to keep")  # rows that the layer itself adds


class Ending(IntEnum):
    """Why a tape took no more entries."""

    NOT_ENDED = 0
    BY_LIMIT = 1
    BY_FULL_DISK = 2


class How(IntEnum):
    """What a command does to the memory of a use."""

    READS = 1
    WRITES = 2
    AS_ARGUMENT = 3


class NoteKind(IntEnum):
    """What a note's numbers and bytes mean."""

    THREAD = 1
    DEVICE = auto()
    QUEUE = auto()
    BUFFER = auto()
    IMAGE = auto()
    SOURCE = auto()
    BUILD = auto()
    KERNEL = auto()
    ARG = auto()
    BINDING = auto()
    SHAPE = auto()
    SITE = auto()
    EXTENSION = auto()
    TOUCHED = auto()
    CHANGED = auto()
    UNWATCHED = auto()
    READ_BACK = auto()
    KEPT = auto()
    KEPT_ARG = auto()
    KEPT_AFTER = auto()
    NOT_KEPT = auto()


class TapeNote(NamedTuple):
    """Anything that the layer says other than a call."""

    numbers: tuple[int, ...]
    content: bytes

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")


@functools.cache
def function_names() -> tuple[str, ...]:
    """By the number that a record gives."""
    table = resources.files("clviz.engine").joinpath("layer/functions.def").read_text("utf-8")
    return (*re.findall(r"^FUNCTION\((\w+),", table, re.M), *NOT_CALLS)


def is_function(entries: Array, pattern: str) -> Array:
    """A mask of the records, or totals, whose function's whole name matches."""
    matches = np.array([bool(re.fullmatch(pattern, name)) for name in function_names()])
    found: Array = matches[entries["function"]]
    return found


class _Tape(NamedTuple):
    content: Array  # bytes
    ended_by: Ending
    exited: bool

    def entries(self, dtype: np.dtype[Any]) -> Array:
        whole_bytes = len(self.content) // dtype.itemsize * dtype.itemsize
        return self.content[:whole_bytes].view(dtype)


def _read_tape(path: Path) -> _Tape:
    """A tape that a full disk left with no head is empty."""
    with path.open("rb") as file:
        head = file.read(_HEAD.size)
        if len(head) < _HEAD.size:
            return _Tape(np.empty(0, np.uint8), Ending.BY_FULL_DISK, exited=False)
        used_bytes, ended_by, exited = _HEAD.unpack(head)
        content = np.fromfile(file, np.uint8, min(used_bytes, path.stat().st_size - _HEAD.size))
    return _Tape(content, Ending(ended_by), bool(exited))


def _notes_in(content: Array) -> Iterator[tuple[int, TapeNote]]:
    """Up to the first whose size is not there yet. One that is half written is passed over."""
    view = content.data
    at = 0
    while at + _NOTE.size <= len(view):
        kind, size_bytes, *numbers = _NOTE.unpack_from(view, at)
        first = at + _NOTE.size
        if first + size_bytes > len(view) or not (kind or size_bytes):
            return
        if kind:
            yield kind, TapeNote(tuple(numbers), bytes(view[first : first + size_bytes]))
        at = first + -(-size_bytes // 8) * 8


@dataclass(frozen=True, eq=False)
class Tapes:
    """All that one process has logged so far."""

    calls: Array
    waits: Array
    uses: Array
    totals: Array
    notes: dict[int, list[TapeNote]]  # by kind
    ended_by: Ending
    traces_ended_by: Ending
    exited: bool  # by way of exit(), and not by a signal or by starting another program


def endings_in(folder: Path) -> set[Ending]:
    """Of every process's detail. A full disk may have left a process with no tape of calls."""
    endings = set()
    for path in folder.glob("*.totals"):
        calls = path.with_suffix(".calls")
        head = b""
        if calls.exists():
            with calls.open("rb") as file:
                head = file.read(_HEAD.size)
        is_whole = len(head) == _HEAD.size
        endings.add(Ending(_HEAD.unpack(head)[1]) if is_whole else Ending.BY_FULL_DISK)
    return endings


def read_tapes(folder: Path) -> list[Tapes]:
    """In the order in which the processes made their first calls."""
    paths = sorted(folder.glob("*.calls"), key=lambda path: int(path.stem.partition("-")[2]))
    return [_of_process(path) for path in paths]


def _of_process(path: Path) -> Tapes:
    """The calls first, so that the other tapes cover them even if the process is still writing."""
    calls = _read_tape(path)
    waits, uses, totals, notes, traces = (
        _read_tape(path.with_suffix(f".{kind}"))
        for kind in ("waits", "uses", "totals", "notes", "traces")
    )
    by_kind: dict[int, list[TapeNote]] = {kind: [] for kind in NoteKind}
    for tape in (notes, traces):
        for kind, note in _notes_in(tape.content):
            by_kind[kind].append(note)
    return Tapes(
        calls=calls.entries(RECORD),
        waits=waits.entries(WAIT),
        uses=uses.entries(USE),
        totals=totals.entries(TOTAL),
        notes=by_kind,
        ended_by=calls.ended_by,
        traces_ended_by=traces.ended_by,
        exited=calls.exited,
    )
