"""The player in C."""

import ctypes
import functools
from ctypes import byref, c_int64, c_void_p

import numpy as np

from clviz.engine.child.playing.script import Record, Script
from clviz.engine.child.playing.state import PassState, driver
from clviz.engine.native import compiled
from clviz.model.base import Array
from clviz.model.errors import CompilerError
from clviz.model.timing import PlayerName


@functools.cache
def library() -> ctypes.CDLL | None:
    """None where it cannot be compiled or loaded."""
    try:
        return ctypes.CDLL(str(compiled("player")))
    except (CompilerError, OSError):
        return None


def _fields(record: Record) -> tuple[int, ...]:
    """Those of `Record` in player.c."""
    rows, recorded = record.rows.shape
    items = 0 if record.items is None else record.items.ctypes.data
    sizes = (rows, record.rows_each, record.advance, recorded, record.stride, record.rows.itemsize)
    return (record.rows.ctypes.data, items, *sizes, record.every, record.first_step)


class CompiledPlayer:
    """A `Player` that runs with the interpreter's lock released."""

    name: PlayerName = "c"

    def __init__(self, functions: ctypes.CDLL, script: Script, state: PassState) -> None:
        self._functions = functions
        self._state = (byref(driver()), byref(state))
        self._records = np.array([_fields(record) for record in script.records], np.uint64)
        state.records = self._records.ctypes.data

    def play(self, first: int, end: int) -> int:
        return int(self._functions.play(*self._state, c_int64(first), c_int64(end)))

    def read_stamps(self, events: Array, stamps_ns: Array) -> int:
        status = self._functions.read_stamps(
            byref(driver()),
            c_void_p(events.ctypes.data),
            c_int64(len(events)),
            c_void_p(stamps_ns.ctypes.data),
        )
        return int(status)

    def release_events(self, first: int, end: int) -> None:
        self._functions.release_events(*self._state, c_int64(first), c_int64(end))
