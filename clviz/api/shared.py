"""What a script's calls share: one warm engine, and the manners of every public function."""

import atexit
import contextlib
import os
import threading
from collections.abc import Iterator

from clviz.api.wording import python_errors
from clviz.engine.client import Engine
from clviz.model.errors import InputError
from clviz.model.forking import resting, working
from clviz.model.guarding import guarding

_lock = threading.Lock()
_holder: int | None = None  # the thread that has the engine
_engines: dict[int, Engine] = {}  # by process: a fork must not talk to its parent's child


@contextlib.contextmanager
def public_call() -> Iterator[None]:
    """Notes the files that are read, words errors for Python, and keeps forks safe."""
    with working(), python_errors(), guarding():
        yield


@contextlib.contextmanager
def shared_engine() -> Iterator[Engine]:
    """Threads take turns, so that no measurement runs beside another."""
    global _holder
    if _holder == threading.get_ident():
        raise InputError("clviz cannot measure from inside its own callback. Do that afterwards.")
    with contextlib.ExitStack() as turn:
        with resting():
            turn.enter_context(_lock)
        _holder = threading.get_ident()
        try:
            if os.getpid() not in _engines:
                _engines[os.getpid()] = Engine()
            yield _engines[os.getpid()]
        finally:
            _holder = None


def _start_afresh() -> None:
    global _lock, _holder
    _lock = threading.Lock()
    _holder = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


@atexit.register
def _close() -> None:
    if engine := _engines.pop(os.getpid(), None):
        engine.close()
