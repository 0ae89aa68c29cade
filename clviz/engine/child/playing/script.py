"""The list of commands that a host loop comes to. Its layout is that of engine/player/player.c."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from clviz.model.base import Array
from clviz.model.events import Op


class Chore(IntEnum):
    """What a player does besides the calls of `Op`. None has a row in the event log."""

    SET_ARG = 128
    RECORD = 129  # copy what the host sees of an output into its record
    FLUSH = 130
    CLOSE_GATE = 131  # make the user event that holds back `gated` commands
    OPEN_GATE = 132
    STOP_APPARENT = 133  # stops both clocks
    STOP_WALL = 134


COMMAND = np.dtype(
    [
        ("handle", np.uintp),  # the buffer or the kernel
        ("data", np.uintp),  # host memory, an argument's value or a global size; 0 if mapped
        ("shape", np.uintp),  # an image's region or a local size, if there is one
        ("offset", np.uintp),  # a global offset, if there is one
        ("size_bytes", np.uintp),
        ("round", np.int32),
        ("needs", np.int32),  # as in `CALL`
        ("target", np.uint16),  # as in `CALL`
        ("number", np.uint16),  # dimensions of a launch, index of an argument, events of a wait
        ("op", np.uint8),
        ("queue", np.uint8),
        ("blocking", np.bool_),
        ("gated", np.bool_),
        ("awaited", np.bool_),  # it needs an event even where nothing is profiled
        ("may_stop", np.bool_),  # Stop may end the list just before it
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Record:
    """Where an output is recorded, and which of what the host sees goes there."""

    rows: Array  # [row, recorded item]
    items: Array | None  # their places in a row that was read, unless they are its first
    rows_each: int  # in one read
    advance: int  # steps from one round to the next
    stride: int  # elements from one row of a read to the next
    every: int  # steps from one recorded row to the next
    first_step: int


@dataclass(frozen=True, eq=False)
class Script:
    """Commands in the order of their calls. Those from `length` on are played only after Stop."""

    commands: Array
    turns: Array  # of each command
    length: int
    records: Sequence[Record]  # by output
    alive: Sequence[object]  # what the addresses point into

    def turns_done(self, played: int) -> float:
        return float(self.turns[played]) if played < self.length else np.inf


class ScriptWriter:
    """Takes each call of a loop's body once, with an array for whatever changes from turn to turn.

    Within a turn, commands keep the order in which they were added.
    """

    AFTER_STOP = np.array([np.iinfo(np.int64).max])

    def __init__(self) -> None:
        self._added: list[tuple[Array, dict[str, Any]]] = []
        self._count = 0
        self._alive: list[object] = []

    def add(self, op: Op | Chore, turns: Array, **fields: Any) -> Array:
        """One command in each of `turns`. Returns what a later command's `needs` calls them."""
        if len(turns):
            self._added.append((turns, fields | {"op": op}))
        self._count += len(turns)
        return np.arange(self._count - len(turns), self._count)

    def address(self, array: Array) -> int:
        self._alive.append(array)
        return array.ctypes.data

    def sizes(self, sizes: Sequence[int] | None) -> int:
        """The address of three `size_t`, or 0 for none."""
        if not sizes:
            return 0
        return self.address(np.array([*sizes, 1, 1][:3], np.uintp))

    def script(self, queue_count: int, records: Sequence[Record] = ()) -> Script:
        length = self._count
        self.add(Chore.STOP_APPARENT, self.AFTER_STOP)
        for queue in range(queue_count):
            self.add(Op.DRAIN, self.AFTER_STOP, queue=queue, blocking=True)
        self.add(Chore.STOP_WALL, self.AFTER_STOP)

        turns = np.concatenate([turns for turns, _ in self._added])
        order = np.argsort(turns, kind="stable")
        rows = np.empty_like(order)
        rows[order] = np.arange(len(order))
        commands = np.zeros(len(order), COMMAND)
        commands["needs"] = -1
        first = 0
        for own_turns, fields in self._added:
            own = rows[first : first + len(own_turns)]
            first += len(own_turns)
            for name, values in fields.items():
                commands[name][own] = rows[values] if name == "needs" else values
        turns = turns[order]
        commands["may_stop"][1:length] = np.diff(turns[:length]) > 0
        return Script(commands, turns, length, records, self._alive)


def in_rotation(values: Sequence[int], numbers: Array) -> Array:
    """Handles or addresses that take turns: one for each of `numbers`."""
    chosen: Array = np.array(values, np.uintp)[numbers % len(values)]
    return chosen
