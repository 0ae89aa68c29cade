"""The player in Python, for machines with no C compiler. It follows engine/player/player.c."""

import collections
import ctypes
import gc
from collections.abc import Callable
from time import perf_counter_ns as now
from typing import Any

import numpy as np
import pyopencl as cl

from clviz.engine.child.playing.script import COMMAND, Chore, Script
from clviz.engine.child.playing.state import PassState, driver
from clviz.model.base import Array
from clviz.model.events import Op
from clviz.model.timing import PlayerName

Command = collections.namedtuple("Command", COMMAND.names or ())  # type: ignore[misc]
_ORIGIN = (ctypes.c_size_t * 3)()
_HANDLE_BYTES = ctypes.sizeof(ctypes.c_void_p)
_PART_OF_THE_NEXT = frozenset((int(Chore.SET_ARG), int(Chore.RECORD)))


def _array_at(address: int, kind: Any, length: int) -> Any:
    return (kind * length).from_address(address)


class InterpretedPlayer:
    """A `Player` whose every call costs a few microseconds more than C's."""

    name: PlayerName = "python"

    def __init__(self, script: Script, state: PassState) -> None:
        count = len(script.commands)
        self._cl = driver()
        self._state = state
        self._records = script.records
        self._commands: list[Any] = list(map(Command._make, script.commands.tolist()))
        queue_count = int(script.commands["queue"].max()) + 1
        self._queues = list(_array_at(state.queues, ctypes.c_void_p, queue_count))
        self._events = _array_at(state.events, ctypes.c_void_p, count)
        self._calls_ns = _array_at(state.calls_ns, ctypes.c_int64, 2 * count)
        self._stopping = ctypes.c_int32.from_address(state.stopping)
        self._profiled = bool(state.profiled)
        self._mapped: dict[int, int] = {}
        self._views: dict[tuple[int, int], Array] = {}
        self._gate = ctypes.c_void_p()
        self._status = ctypes.c_int32()
        self._actions: dict[int, Callable[[Any, int], int | None]] = {
            Op.KERNEL: self._launch,
            Op.WRITE: self._copy,
            Op.READ: self._copy,
            Op.MAP_WRITE: self._map,
            Op.MAP_READ: self._map,
            Op.UNMAP_WRITE: self._unmap,
            Op.UNMAP_READ: self._unmap,
            Op.STORE: self._store,
            Op.LOOK: lambda command, row: None,
            Op.WAIT: self._wait,
            Op.FINISH: self._finish,
            Op.DRAIN: self._finish,
            Chore.SET_ARG: self._set_arg,
            Chore.RECORD: self._record,
            Chore.FLUSH: self._flush,
            Chore.CLOSE_GATE: self._close_gate,
            Chore.OPEN_GATE: self._open_gate,
            Chore.STOP_APPARENT: self._stop_clock,
            Chore.STOP_WALL: self._stop_clock,
        }

    def play(self, first: int, end: int) -> int:
        gc.disable()
        try:
            return self._play(first, end)
        finally:
            gc.enable()

    def _play(self, first: int, end: int) -> int:
        state = self._state
        if not first:
            state.start_ns = now()
        start_ns = state.start_ns
        called_ns = 0
        for row in range(first, end):
            command = self._commands[row]
            if command.may_stop and self._stopping.value:
                break
            timed = self._profiled or command.blocking
            if timed and not called_ns:
                called_ns = now()
            if status := self._actions[command.op](command, row):
                return status
            if timed and command.op not in _PART_OF_THE_NEXT:
                returned_ns = now()
                if self._profiled:
                    self._calls_ns[2 * row] = called_ns - start_ns
                    self._calls_ns[2 * row + 1] = returned_ns - start_ns
                if command.blocking:
                    state.blocked_ns += returned_ns - called_ns
                called_ns = 0
            state.played += 1
        return 0

    def read_stamps(self, events: Array, stamps_ns: Array) -> int:
        address = stamps_ns.ctypes.data
        keys = [cl.profiling_info.QUEUED + stamp for stamp in range(stamps_ns.shape[1])]
        for event in events.tolist():
            for key in keys:
                if status := self._cl.profiling_info(event, key, 8, address, None):
                    return int(status)
                address += 8
        return 0

    def release_events(self, first: int, end: int) -> None:
        for row in range(first, end):
            if event := self._events[row]:
                self._cl.release_event(event)
                self._events[row] = None

    def _waits(self, command: Any, row: int) -> tuple[Any, ...]:
        """The last three arguments of an enqueue."""
        event = None
        if self._profiled or command.awaited:
            event = self._state.events + row * _HANDLE_BYTES
        if command.gated:
            return 1, ctypes.byref(self._gate), event
        return 0, None, event

    def _launch(self, command: Any, row: int) -> Any:
        sizes = (command.number, command.offset, command.data, command.shape)
        queue = self._queues[command.queue]
        return self._cl.launch(queue, command.handle, *sizes, *self._waits(command, row))

    def _copy(self, command: Any, row: int) -> Any:
        reads = command.op == Op.READ
        where: tuple[Any, ...]
        if command.shape:
            function = self._cl.read_image if reads else self._cl.write_image
            where = (_ORIGIN, command.shape, 0, 0, command.data)
        else:
            function = self._cl.read_buffer if reads else self._cl.write_buffer
            where = (0, command.size_bytes, command.data)
        queue = self._queues[command.queue]
        return function(queue, command.handle, command.blocking, *where, *self._waits(command, row))

    def _map(self, command: Any, row: int) -> int:
        flags = cl.map_flags
        access = flags.READ if command.op == Op.MAP_READ else flags.WRITE_INVALIDATE_REGION
        self._mapped[command.target] = self._cl.map(
            self._queues[command.queue],
            command.handle,
            command.blocking,
            access,
            0,
            command.size_bytes,
            *self._waits(command, row),
            ctypes.byref(self._status),
        )
        return self._status.value

    def _unmap(self, command: Any, row: int) -> Any:
        queue = self._queues[command.queue]
        mapped = self._mapped[command.target]
        return self._cl.unmap(queue, command.handle, mapped, *self._waits(command, row))

    def _store(self, command: Any, row: int) -> None:
        ctypes.memmove(self._mapped[command.target], command.data, command.size_bytes)

    def _set_arg(self, command: Any, row: int) -> Any:
        return self._cl.set_arg(command.handle, command.number, command.size_bytes, command.data)

    def _record(self, command: Any, row: int) -> None:
        if not self._profiled:
            return
        record = self._records[command.target]
        key = (command.target, command.data or self._mapped[command.target])
        if key not in self._views:
            size_bytes = record.rows_each * record.stride * record.rows.itemsize
            raw = np.frombuffer(_array_at(key[1], ctypes.c_char, size_bytes), record.rows.dtype)
            self._views[key] = raw.reshape(record.rows_each, record.stride)
        step = command.round * record.advance
        skipped = (record.first_step - step) % record.every
        seen = self._views[key][skipped :: record.every]
        first = (step + skipped) // record.every
        rows = record.rows[first : first + len(seen)]
        seen = seen[: len(rows)]
        if record.items is None:
            rows[:] = seen[:, : rows.shape[1]]
        else:
            seen.take(record.items, axis=1, out=rows, mode="clip")

    def _wait(self, command: Any, row: int) -> Any:
        first = command.needs + 1 - command.number
        status = self._cl.wait(command.number, self._state.events + first * _HANDLE_BYTES)
        if not self._profiled:
            self.release_events(first, command.needs + 1)
        return status

    def _flush(self, command: Any, row: int) -> Any:
        return self._cl.flush(self._queues[command.queue])

    def _finish(self, command: Any, row: int) -> Any:
        return self._cl.finish(self._queues[command.queue])

    def _close_gate(self, command: Any, row: int) -> int:
        status = ctypes.byref(self._status)
        self._gate.value = self._cl.create_user_event(self._state.context, status)
        return self._status.value

    def _open_gate(self, command: Any, row: int) -> Any:
        status = self._cl.set_user_event(self._gate, cl.command_execution_status.COMPLETE)
        self._cl.release_event(self._gate)
        return status

    def _stop_clock(self, command: Any, row: int) -> None:
        self._state.wall_ns = now() - self._state.start_ns
        if command.op == Chore.STOP_APPARENT:
            self._state.apparent_ns = self._state.wall_ns
