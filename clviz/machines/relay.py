"""The far end of a link. It passes requests to a child of its own, and never loads Qt.

It outlives a child that crashes or is stopped, so that a cluster's allocation is kept. When its
input ends or falls silent, it ends all that it has started.
"""

import contextlib
import os
import signal
import threading
from collections.abc import Callable
from typing import IO, Protocol

from clviz.engine.process import ChildProcess
from clviz.engine.remote import protocol
from clviz.engine.wire import MACHINE_VARIABLE, Frame, error_head
from clviz.machines.data_cache import DataCache
from clviz.machines.outbox import Outbox
from clviz.version import __version__


class Servant(Protocol):
    """Whatever the relay has started for one of the near end's children."""

    def serve(self, request: Frame) -> None: ...

    def end(self) -> None: ...


class _ForwardedChild:
    """A child process whose frames go to the outbox, with what it printed."""

    def __init__(self, number: int, environment: dict[str, str], outbox: Outbox) -> None:
        self._number = number
        self._outbox = outbox
        self._process = ChildProcess(environment)
        self._is_measuring = False
        self._thread = _started(self._forward)

    def serve(self, request: Frame) -> None:
        if request.head["type"] != "stop":
            self._is_measuring = request.head["type"] == "measure"
        self._process.send(*request)

    def end(self) -> None:
        self._process.kill()
        self._thread.join()

    def _forward(self) -> None:
        process = self._process
        while frame := process.frames.get():
            frame.head["child"] = self._number
            is_progress = frame.head["type"] == "progress"
            if not is_progress:
                frame.head.update(printed=process.take_log(), load=process.load())
            self._outbox.put(frame, is_joinable=is_progress and self._is_measuring)
        status = process.end(grace_s=1.0)
        mishap = process.mishap()
        ending = {"status": status, "mishap": mishap and error_head(mishap)}
        about = {"type": "ended", "child": self._number, "printed": process.take_log()}
        self._outbox.put(Frame(about | ending, {}))


class Relay:
    """Serves one link, until that ends."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._listener = protocol.Listener(incoming)
        self._outgoing = outgoing
        self._outbox = Outbox()
        self._cache = DataCache()
        self._environment: dict[str, str] = {}
        self._number = 0
        self._child: Servant | None = None
        self._capture: Servant | None = None

    def run(self) -> None:
        self._outgoing.write(b"\n" + protocol.GREETING + __version__.encode() + b"\n")
        self._outbox.put(Frame({"type": "ready", "cached": self._cache.digests()}, {}))
        _started(self._write)
        _started(self._watch)
        try:
            with contextlib.suppress(EOFError, OSError, ValueError):
                while True:
                    self._take(self._listener.receive())
        finally:
            self._end_servants()

    def _take(self, frame: Frame) -> None:
        match frame.head["type"]:
            case "alive":
                pass
            case "hello":
                self._environment = {MACHINE_VARIABLE: frame.head["machine"]}
            case "kill":
                self._end_servants()
            case "stop":
                for servant in filter(None, (self._child, self._capture)):
                    servant.serve(frame)
            case _:
                self._pass_on(frame)

    def _pass_on(self, frame: Frame) -> None:
        number = frame.head.pop("child")
        if number != self._number:
            self._end_servants()
            self._number = number
        arrays = self._cache.whole(frame.head.pop("digests"), frame.arrays)
        if arrays is None:
            self._outbox.put(Frame({"type": "missing", "child": number}, {}))
        elif frame.head["type"] == "capture":
            from clviz.machines.far_capture import FarCapture  # late, as most links never need it

            self._capture = FarCapture(number, self._outbox)
            self._capture.serve(frame)
        else:
            self._child = self._child or _ForwardedChild(number, self._environment, self._outbox)
            self._child.serve(Frame(frame.head, arrays))

    def _end_servants(self) -> None:
        for servant in filter(None, (self._child, self._capture)):
            servant.end()
            self._outbox.clear()
        self._child = None
        self._capture = None

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                frame = self._outbox.next(protocol.BEAT_S) or Frame({"type": "alive"}, {})
                protocol.send(self._outgoing, *frame)
        _interrupt()

    def _watch(self) -> None:
        never = threading.Event()
        while not self._listener.has_gone_silent:
            never.wait(protocol.BEAT_S)
        _interrupt()


def _interrupt() -> None:
    """The main thread is in a read, which only a signal ends."""
    os.kill(os.getpid(), signal.SIGTERM)


def _started(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="clviz-relay", daemon=True)
    thread.start()
    return thread


def _leave(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second must not cut the tidying short
    raise SystemExit


def serve() -> None:
    """The link moves off the standard streams, where a captured program could reach it."""
    incoming = os.fdopen(os.dup(0), "rb", buffering=0)
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGTERM, _leave)
    with contextlib.suppress(SystemExit):
        Relay(incoming, outgoing).run()
    os._exit(0)  # the writer may be stuck on a dead link, holding its stream's lock
