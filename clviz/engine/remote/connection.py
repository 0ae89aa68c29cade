"""One link to a relay on another machine, over the standard streams of ssh or a like command."""

import collections
import contextlib
import io
import logging
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import IO, Any, Self, cast

from clviz.engine.process import OWN_GROUP
from clviz.engine.remote import failures, protocol
from clviz.engine.remote.commands import relay_command
from clviz.engine.remote.far_child import FarChild
from clviz.engine.wire import Frame
from clviz.model.base import Array
from clviz.model.errors import LinkError, StoppedError
from clviz.model.machine import Machine
from clviz.version import __version__

logger = logging.getLogger(__name__)

IDLE_S = 120.0  # after this long with no request, the machine is given back
MOST_BANNER_LINES = 10_000
CLOSING_S = 2.0
_POLL_S = 0.05


class Connection:
    """Three threads read its messages, write its messages, and keep what its command prints."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.failure: LinkError | None = None
        self.cached: set[str] = set()  # the digests of arrays that the far end has
        self._child: FarChild | None = None
        self._children = 0
        self._process = _started(relay_command(machine))
        self._listener = protocol.Listener(cast(IO[bytes], self._process.stdout))
        self._outbox: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
        self._said: collections.deque[bytes] = collections.deque(maxlen=64)
        self._settled = threading.Event()  # it has been greeted, or has failed
        self._lock = threading.Lock()
        self._used_s = time.monotonic()
        self._is_open = True
        self._is_writing = False
        self._hearing = _thread(self._keep_what_is_said)
        self._threads = [self._hearing, _thread(self._read), _thread(self._write)]

    @classmethod
    def open(cls, machine: Machine, stop: threading.Event, tell: Callable[[str], object]) -> Self:
        """A wait in a cluster's queue has no limit but Stop."""
        connection = cls(machine)
        try:
            while not connection._settled.wait(_POLL_S):
                if stop.is_set():
                    raise StoppedError(f"Stopped waiting for {machine.label}.")
                news = failures.last_line(connection.said)
                tell(": ".join(filter(None, (f"Waiting for {machine.label}", news))))
            if connection.failure:
                raise connection.failure
        except BaseException:
            connection.close(patiently=False)
            raise
        connection.hold()
        return connection

    @property
    def said(self) -> str:
        return b"".join(self._said.copy()).decode(errors="replace")

    @property
    def is_transferring(self) -> bool:
        return self._is_writing or self._listener.is_in_a_message

    def hold(self) -> bool:
        """Whether it is open. If so, it will not be given back for a while."""
        with self._lock:
            self._used_s = time.monotonic()
            return self._is_open

    def new_child(self) -> FarChild:
        self._children += 1
        self._child = FarChild(self, self._children)
        if not self.hold():
            self._child.link_has_ended()
        return self._child

    def post(self, head: Mapping[str, Any], arrays: Mapping[str, Array] | None = None) -> None:
        """Returns at once, so that Stop is heard during a long upload."""
        self._outbox.put(Frame(dict(head), dict(arrays or {})))

    def close(self, patiently: bool = True) -> None:
        """The end of its input tells the relay to end all that it has started."""
        with self._lock:
            self._is_open = False
        self._outbox.put(None)
        if patiently:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(CLOSING_S)
        self._end_command()
        for thread in self._threads:
            thread.join(1)

    def _end_command(self) -> None:
        """Asks first, so that srun can withdraw its job."""
        for is_last_resort in (False, True):
            if self._process.poll() is not None:
                return
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(
                        self._process.pid, signal.SIGKILL if is_last_resort else signal.SIGTERM
                    )
                self._process.wait(CLOSING_S)

    def _keep_what_is_said(self) -> None:
        with cast(IO[bytes], self._process.stderr) as stream:
            while block := stream.read(1 << 12):
                if text := block.replace(b"\0", b""):
                    self._said.append(text)

    def _read(self) -> None:
        with cast(IO[bytes], self._process.stdout):
            failure = self._greeting_failure() or self._relay_messages()
        self.failure = self.failure or failure  # first, for whoever finds it closed
        with self._lock:
            self._is_open = False
        self._outbox.put(None)
        self._settled.set()
        if self._child:
            self._child.link_has_ended()

    def _greeting_failure(self) -> LinkError | None:
        for _ in range(MOST_BANNER_LINES):
            line = self._listener.readline(1 << 12)
            if not line:
                return failures.never_greeted(self.machine, *self._last_words())
            if line.startswith(protocol.GREETING):
                version = line.removeprefix(protocol.GREETING).decode(errors="replace").strip()
                if version != __version__:
                    return failures.other_version(self.machine, version)
                return None
            logger.info("%s printed at login: %r", self.machine.label, line)
            self._said.append(line)
        return failures.garbled(self.machine.label, "its login prints without end")

    def _last_words(self) -> tuple[int, str]:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSING_S)
        self._hearing.join(CLOSING_S)
        return self._process.returncode or 0, self.said

    def _relay_messages(self) -> LinkError:
        try:
            self.cached = set(map(str, self._listener.receive().head["cached"]))
            self._said.clear()  # a banner, or news of the queue, would explain no later failure
            self.post({"type": "hello", "machine": self.machine.label})
            self._settled.set()
            while True:
                frame = self._listener.receive()
                if self._child:
                    self._child.take(frame)
        except (EOFError, OSError):
            return failures.lost(self.machine, self._last_words()[1])
        except (ValueError, KeyError, TypeError, MemoryError, RecursionError) as error:
            return failures.garbled(self.machine.label, error)

    def _write(self) -> None:
        pipe = cast(io.RawIOBase, self._process.stdin)
        with contextlib.suppress(OSError), io.BufferedWriter(pipe) as stream:
            while frame := self._next_to_send():
                self._is_writing = True
                protocol.send(stream, *frame)
                self._is_writing = False

    def _next_to_send(self) -> Frame | None:
        while True:
            with contextlib.suppress(queue.Empty):
                return self._outbox.get(timeout=protocol.BEAT_S)
            if not self._settled.is_set():
                continue
            if self._listener.has_gone_silent:
                self.failure = failures.lost(self.machine, "")
                self._end_command()
                return None
            if self._has_been_idle():
                logger.info("Giving %s back", self.machine.label)
                return None
            return Frame({"type": "alive"}, {})

    def _has_been_idle(self) -> bool:
        with self._lock:
            if self._child and self._child.is_busy:
                self._used_s = time.monotonic()
            if time.monotonic() - self._used_s > IDLE_S:
                self._is_open = False
            return not self._is_open


def _started(command: list[str]) -> subprocess.Popen[bytes]:
    logger.info("Starting %s", command)
    try:
        return subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **OWN_GROUP,
        )
    except OSError as error:
        raise failures.cannot_start(command[0], error) from None


def _thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="clviz-link", daemon=True)
    thread.start()
    return thread
