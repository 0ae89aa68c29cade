"""Standard streams that cannot end a command: a reader that has gone, or a full disk."""

import errno
import io
import os
import sys
from typing import Any, TextIO

# Windows says EINVAL where others say EPIPE.
_READER_HAS_GONE = (errno.EPIPE, errno.EINVAL, errno.ECONNRESET)


class PatientFile(io.FileIO):
    """After its first failure it drops what it is given, and remembers why."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        if self.failure is None:
            try:
                return super().write(data)
            except OSError as error:
                self.failure = error
        return memoryview(data).nbytes


def _patient(stream: TextIO | None) -> tuple[TextIO, PatientFile | None]:
    if stream is None:  # it was closed before clviz started
        return io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8", "replace"), None
    is_original = any(stream is each for each in (sys.__stdout__, sys.__stderr__))
    if not is_original or stream.isatty():
        return stream, None
    raw = PatientFile(stream.fileno(), "w", closefd=False)
    buffered = io.BufferedWriter(raw)
    return io.TextIOWrapper(buffered, stream.encoding, "replace", line_buffering=True), raw


class StandardStreams:
    """Takes the place of standard output and error for the rest of the process."""

    def __init__(self) -> None:
        sys.stdout, self._output = _patient(sys.stdout)
        sys.stderr, _ = _patient(sys.stderr)

    def loss(self) -> str:
        """Why the output is not whole. Nothing if it is, or if its reader wanted no more."""
        sys.stdout.flush()
        failure = self._output.failure if self._output else None
        if failure is None or failure.errno in _READER_HAS_GONE:
            return ""
        return f"Could not write to standard output: {failure.strerror}."
