"""What both ends of a link agree on.

The far end begins with a greeting, so that whatever a login prints before it can be passed over.
After that each message is a mark, a frame as in `wire.py`, and a line's end, which makes `srun`
pass it on at once. Each end sends `alive` when it has nothing else to say.
"""

import io
import time
from collections.abc import Mapping
from typing import IO, Any, cast

from clviz.engine import wire
from clviz.model.base import Array

GREETING = b"clviz relay "  # then the version, to the end of the line
BEAT_S = 5.0
SILENCE_S = 45.0  # with nothing heard for this long, the link counts as lost
LEAST_CACHED_BYTES = 64 << 10
_MARK = b"#"
_END = b"\n"


def send(stream: IO[bytes], head: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    stream.write(_MARK)
    wire.send(stream, head, arrays, then=_END)


class Listener(io.RawIOBase):
    """Reads messages from an unbuffered stream, and knows when it last heard any of one."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = cast(io.RawIOBase, stream)
        self._heard_s = time.monotonic()
        self.is_in_a_message = False

    @property
    def has_gone_silent(self) -> bool:
        return time.monotonic() - self._heard_s > SILENCE_S

    def readinto(self, buffer: Any) -> int | None:
        size_bytes = self._stream.readinto(buffer)
        self._heard_s = time.monotonic()
        return size_bytes

    def receive(self) -> wire.Frame:
        """Raises EOFError at the link's end, and ValueError for what is no message."""
        self._expect(_MARK)
        self.is_in_a_message = True
        try:
            frame = wire.receive(cast(IO[bytes], self))
            self._expect(_END)
        finally:
            self.is_in_a_message = False
        return frame

    def _expect(self, mark: bytes) -> None:
        found = self.read(1)
        if not found:
            raise EOFError
        if found != mark:
            raise ValueError("something else is writing to the link")
