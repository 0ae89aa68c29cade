"""Starts, talks to and ends one child process."""

import contextlib
import ctypes
import os
import queue
import select
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from clviz.engine import wire
from clviz.engine.intel import with_intel_runtime
from clviz.engine.load import LoadReading, load_reading
from clviz.engine.pocl_cache import explain_no_room, with_usable_cache
from clviz.model.base import Array
from clviz.model.errors import ClvizError, CrashError
from clviz.model.printed import PrintedText

# Not multiprocessing: that would import the user's __main__ again, and a forked child hangs in the
# driver.
_START = (
    "import sys; sys.path.append(sys.argv[1]); from clviz.engine.child.server import main; main()"
)
# So that Ctrl-C is the parent's to handle. On Windows, no console opens beside the window either.
OWN_GROUP: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
_CATCH_UP_S = 0.2
_PIPE_BYTES = 1 << 20


class Child(Protocol):
    """A process that serves an engine's requests, on this machine or another."""

    frames: queue.SimpleQueue[wire.Frame | None]  # None means that it has gone

    @property
    def alive(self) -> bool: ...

    @property
    def delay_s(self) -> float:
        """The most that a short message takes to get there and back."""

    @property
    def is_transferring(self) -> bool:
        """Whether it is the link that a request is waiting for, and not the child."""

    def send(self, head: Mapping[str, Any], arrays: Mapping[str, Array] | None = None) -> None: ...

    def take_log(self) -> str: ...

    def load(self) -> LoadReading | None: ...

    def mishap(self) -> ClvizError | None:
        """Why it has failed, where the cause is its surroundings and not its work."""

    def kill(self) -> None: ...

    def end(self, grace_s: float = 0.0) -> int: ...


class ChildProcess:
    """Two threads drain its frames and what it prints, so that it never waits for a reader."""

    delay_s = 0.0
    is_transferring = False

    def __init__(self, environment: Mapping[str, str]) -> None:
        # A cached binary may lose the argument names. Idle BLAS threads would compete with a CPU
        # device.
        own = {"PYOPENCL_NO_CACHE": "1", "OPENBLAS_NUM_THREADS": "1"}
        self.environment = with_usable_cache(
            with_intel_runtime({**os.environ, **own, **environment})
        )
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, str(Path(__file__).resolve().parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=self.environment,
            **OWN_GROUP,
        )
        _children.add(self)
        if sys.platform == "linux" and self._process.stdout:
            import fcntl

            with contextlib.suppress(OSError):
                fcntl.fcntl(self._process.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        # None means that the child has gone.
        self.frames: queue.SimpleQueue[wire.Frame | None] = queue.SimpleQueue()
        self._printed = PrintedText()
        self._reading_log = threading.Lock()
        self._threads = [
            threading.Thread(target=drain, name="clviz-pipe", daemon=True)
            for drain in (self._drain_frames, self._drain_log)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def _drain_frames(self) -> None:
        assert self._process.stdout
        with contextlib.suppress(EOFError, OSError, ValueError, MemoryError):
            while True:
                self.frames.put(wire.receive(self._process.stdout))
        self.frames.put(None)

    def _drain_log(self) -> None:
        assert self._process.stderr
        with contextlib.suppress(OSError, ValueError):
            while self._read_log(wait=True):
                pass

    def _read_log(self, wait: bool) -> bool:
        """Whether there may be more. The lock means that whatever has been read is also kept."""
        assert self._process.stderr
        pipe = self._process.stderr.fileno()
        if sys.platform == "win32":  # it cannot wait on a pipe without reading it
            block = os.read(pipe, 1 << 16) if wait else b""
            self._printed.add(block)
            return bool(block)
        waiting = select.poll()
        waiting.register(pipe, select.POLLIN)
        waiting.poll(None if wait else 0)
        with self._reading_log:
            if not waiting.poll(0):
                return wait
            block = os.read(pipe, 1 << 16)
            self._printed.add(block)
        return bool(block)

    def send(self, head: Mapping[str, Any], arrays: Mapping[str, Array] | None = None) -> None:
        assert self._process.stdin
        # A dead child shows up as the end of its frames.
        with contextlib.suppress(OSError, ValueError):
            wire.send(self._process.stdin, head, arrays)

    def take_log(self) -> str:
        """What the kernel and the driver have printed since the last call."""
        deadline = time.monotonic() + _CATCH_UP_S
        with contextlib.suppress(OSError, ValueError):
            while self._read_log(wait=False) and time.monotonic() < deadline:
                pass
        return self._printed.text(then_forget=True)

    def disown(self) -> None:
        """In a fork, whose copies of the pipes would keep the child alive after its parent."""
        pipes = (self._process.stdin, self._process.stdout, self._process.stderr)
        with Path(os.devnull).open("r+b") as nothing:
            for pipe in pipes:
                if pipe and not pipe.closed:
                    os.dup2(nothing.fileno(), pipe.fileno(), inheritable=False)
        # Closing one would wait for a lock that a thread of the parent holds, so none is closed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._process))

    def load(self) -> LoadReading | None:
        return load_reading(self.pid)

    def mishap(self) -> ClvizError | None:
        no_room = explain_no_room(self.environment)
        return CrashError(no_room) if no_room else None

    def kill(self) -> None:
        if self.alive:
            kill_family(self._process)  # the driver may have a linker running

    def end(self, grace_s: float = 0.0) -> int:
        """End the child and free its pipes. Returns its exit status, negative for a signal."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(grace_s)
        self.kill()
        status = self._process.wait()
        for thread in self._threads:
            thread.join(1)
        for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
            with contextlib.suppress(OSError):
                if pipe:
                    pipe.close()
        return status


def kill_family(process: subprocess.Popen[Any]) -> None:
    """Of a process that was started with `OWN_GROUP`."""
    if sys.platform == "win32":
        import psutil

        # Even `python` may only be a launcher there, whose child does the work.
        with contextlib.suppress(psutil.Error, OSError):
            for descendant in psutil.Process(process.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    descendant.kill()
    else:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()


_children: weakref.WeakSet[ChildProcess] = weakref.WeakSet()


def _disown_children() -> None:
    for child in list(_children):
        child.disown()
    _children.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_children)
