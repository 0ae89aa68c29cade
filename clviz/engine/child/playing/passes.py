"""One pass through a script, by whichever player there is, and the log that it leaves."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from clviz.engine.child.link import Link
from clviz.engine.child.playing.compiled import CompiledPlayer, library
from clviz.engine.child.playing.interpreted import InterpretedPlayer
from clviz.engine.child.playing.script import Chore, Script
from clviz.engine.child.playing.state import PassState, Player, failure
from clviz.model.base import Array
from clviz.model.calls import CALL
from clviz.model.events import STAMPS, Op, is_command

_FUNCTIONS: dict[int, str] = {
    Op.WRITE: "write_buffer",
    Op.KERNEL: "launch",
    Op.READ: "read_buffer",
    Op.MAP_WRITE: "map",
    Op.MAP_READ: "map",
    Op.UNMAP_WRITE: "unmap",
    Op.UNMAP_READ: "unmap",
    Op.WAIT: "wait",
    Op.FINISH: "finish",
    Op.DRAIN: "finish",
    Chore.SET_ARG: "set_arg",
    Chore.FLUSH: "flush",
    Chore.CLOSE_GATE: "create_user_event",
    Chore.OPEN_GATE: "set_user_event",
}


class Pass:
    """On queues that profile, it keeps every event, logs every call and records the outputs.

    On others it does none of that. It is played once, and must be closed.
    """

    def __init__(self, script: Script, queues: Sequence[cl.CommandQueue], link: Link) -> None:
        count = len(script.commands)
        profiled = bool(queues[0].properties & cl.command_queue_properties.PROFILING_ENABLE)
        self.script = script
        self._queues = queues
        self._handles = np.array([queue.int_ptr for queue in queues], np.uintp)
        # Filled, not just allocated, so that no page is first touched while the clock runs.
        self._events = np.full(count, 0, np.uintp)
        self._calls_ns = np.full((count if profiled else 0, 2), 0, np.int64)
        self._mapped = np.zeros(int(script.commands["target"].max()) + 1, np.uintp)
        self.state = PassState(
            commands=script.commands.ctypes.data,
            queues=self._handles.ctypes.data,
            context=queues[0].context.int_ptr,
            stopping=ctypes.addressof(link.stop_flag),
            events=self._events.ctypes.data,
            calls_ns=self._calls_ns.ctypes.data,
            mapped=self._mapped.ctypes.data,
            profiled=profiled,
        )
        self._player: Player
        if functions := library():
            self._player = CompiledPlayer(functions, script, self.state)
        else:
            self._player = InterpretedPlayer(script, self.state)
        self._stopped_at: int | None = None

    @property
    def position(self) -> int:
        """How many of the script's own commands have been played. Any thread may ask."""
        played: int = self.state.played
        return played if self._stopped_at is None else self._stopped_at

    def play(self) -> None:
        """Returns with the queues empty."""
        script = self.script
        self._play(0, script.length)
        if self.state.played < script.length:
            self._stopped_at = self.state.played
            self._play(script.length, len(script.commands))
        for queue in self._queues:
            queue.finish()

    def _play(self, first: int, end: int) -> None:
        before = self.state.played
        if status := self._player.play(first, end):
            command = self.script.commands[first + self.state.played - before]
            function = _FUNCTIONS[int(command["op"])]
            if command["shape"]:
                function = function.replace("buffer", "image")
            raise failure(function, status)

    def outcome(self) -> dict[str, Any]:
        """Fields of a `Measurement`."""
        return {
            "complete": self._stopped_at is None,
            "wall_ns": self.state.wall_ns,
            "apparent_ns": self.state.apparent_ns,
            "blocked_ns": self.state.blocked_ns,
            "player": self._player.name,
        }

    def event(self, row: int) -> cl.Event:
        return cl.Event.from_int_ptr(int(self._events[row]))

    def calls(self) -> Array:
        """A table of `CALL`. It reads every event's timestamps."""
        commands = self.script.commands
        logged = commands["op"] < min(Chore)
        if self._stopped_at is None:
            logged[self.script.length :] = False
        else:
            logged[self._stopped_at : self.script.length] = False
        rows = np.flatnonzero(logged)
        table = np.zeros(len(rows), CALL)
        for name in ("op", "blocking", "queue", "target", "round"):
            table[name] = commands[name][rows]
        table["op"][table["op"] == Op.STORE] = Op.LOOK
        table["round"] = np.where(rows < self.script.length, table["round"], table["round"].max())
        needs = commands["needs"][rows]
        table["needs"] = np.where(needs < 0, -1, np.searchsorted(rows, needs))
        table["call_start"], table["call_end"] = self._calls_ns[rows].T
        queued = is_command(table)
        events = self._events[rows[queued]]
        stamps_ns = np.empty((len(events), len(STAMPS)), np.int64)
        if status := self._player.read_stamps(events, stamps_ns):
            raise failure("profiling_info", status)
        for column, stamp in enumerate(STAMPS):
            table[stamp][queued] = stamps_ns[:, column]
        return table

    def close(self) -> None:
        self._player.release_events(0, len(self._events))
