"""The child's end of the stream."""

import ctypes
import os
import threading
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

from clviz.engine import wire
from clviz.model.base import Array


class Answer(NamedTuple):
    """What a request's handler returns: the last frame of its reply."""

    head: dict[str, Any]
    arrays: dict[str, Array] | None = None


class Link:
    """Sends frames from any thread, and knows whether the parent has asked to stop."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stop_flag = ctypes.c_int32()  # the timed loop, in C, reads it every round
        self._stream = stream
        self._lock = threading.Lock()

    @property
    def stopping(self) -> bool:
        return bool(self.stop_flag.value)

    def send(self, head: Mapping[str, Any], arrays: Mapping[str, Array] | None = None) -> None:
        with self._lock:
            try:
                wire.send(self._stream, head, arrays)
            except OSError:
                os._exit(0)
