"""What a script's calls share: a warm engine for each machine, and every call's manners."""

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
from clviz.model.machine import HERE, Machine

_lock = threading.Lock()
_holder: int | None = None  # the thread that has the engine
# By process too: a fork must not talk to its parent's child.
_engines: dict[tuple[int, Machine], Engine] = {}


@contextlib.contextmanager
def public_call() -> Iterator[None]:
    """Notes the files that are read, words errors for Python, and keeps forks safe."""
    with working(), python_errors(), guarding():
        yield


@contextlib.contextmanager
def shared_engine(machine: Machine = HERE) -> Iterator[Engine]:
    """Threads take turns, so that no measurement runs beside another."""
    global _holder
    if _holder == threading.get_ident():
        raise InputError("clviz cannot measure from inside its own callback. Do that afterwards.")
    with contextlib.ExitStack() as turn:
        with resting():
            turn.enter_context(_lock)
        _holder = threading.get_ident()
        try:
            key = os.getpid(), machine
            if key not in _engines:
                _engines[key] = Engine(machines=[machine])
            yield _engines[key]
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
    for key in [key for key in _engines if key[0] == os.getpid()]:
        _engines.pop(key).disconnect()
