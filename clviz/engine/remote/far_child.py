"""A child process on another machine, as the engine sees it."""

from __future__ import annotations

import hashlib
import queue
import signal
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from clviz.engine.load import LoadReading
from clviz.engine.remote.protocol import LEAST_CACHED_BYTES
from clviz.engine.wire import Frame, as_bytes, error_from
from clviz.model.base import Array
from clviz.model.errors import ClvizError

if TYPE_CHECKING:
    from clviz.engine.remote.connection import Connection


class FarChild:
    """Every message carries its number, so that none of a child that was ended reaches the next."""

    delay_s = 2.0

    def __init__(self, connection: Connection, number: int) -> None:
        self.frames: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
        self.is_busy = False
        self._connection = connection
        self._number = number
        self._status: int | None = None
        self._mishap: ClvizError | None = None
        self._log = ""
        self._load: LoadReading | None = None
        self._request: Frame | None = None

    @property
    def alive(self) -> bool:
        return self._status is None and self._connection.hold()

    @property
    def is_transferring(self) -> bool:
        return self._connection.is_transferring

    def send(self, head: Mapping[str, Any], arrays: Mapping[str, Array] | None = None) -> None:
        """Large data that the far end already has goes by its digest alone."""
        if head["type"] == "stop":
            self._connection.post({**head, "child": self._number})
            return
        raw = {name: as_bytes(array) for name, array in (arrays or {}).items()}
        digests = {
            name: hashlib.sha256(array.data).hexdigest()
            for name, array in raw.items()
            if name.startswith("data:") and len(array) >= LEAST_CACHED_BYTES
        }
        cached = self._connection.cached
        fresh = {name: array for name, array in raw.items() if digests.get(name) not in cached}
        cached.update(digests.values())
        self.is_busy = True
        self._request = Frame({**head, "child": self._number, "digests": digests}, raw)
        self._connection.post(self._request.head, fresh)

    def take(self, frame: Frame) -> None:
        """On the thread that reads the link."""
        head = frame.head
        if head.pop("child", None) != self._number:
            return
        self._log += str(head.pop("printed", ""))
        if load := head.pop("load", None):
            self._load = LoadReading(*map(float, load))
        if head["type"] == "missing" and self._request:  # its cache has lost some data
            self._connection.post(*self._request)
        elif head["type"] == "ended":
            self._mishap = error_from(head["mishap"]) if head["mishap"] else None
            self._has_ended(int(head["status"]))
        else:
            if head["type"] != "progress":
                self._request = None
                self.is_busy = False
                self._connection.hold()
            self.frames.put(frame)

    def link_has_ended(self) -> None:
        self._mishap = self._connection.failure
        self._has_ended(0)

    def _has_ended(self, status: int) -> None:
        self._status = status
        self.is_busy = False
        self.frames.put(None)

    def take_log(self) -> str:
        log = self._log
        self._log = ""
        return log

    def load(self) -> LoadReading | None:
        return self._load

    def mishap(self) -> ClvizError | None:
        return self._mishap

    def kill(self) -> None:
        if self._status is None:
            self._connection.post({"type": "kill", "child": self._number})
            self._has_ended(-signal.SIGTERM)

    def end(self, grace_s: float = 0.0) -> int:
        """One that has ended by itself has already said how."""
        self.kill()
        return self._status or 0
