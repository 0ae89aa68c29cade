"""The one warm engine that a script's calls share."""

import atexit
import contextlib
import os
import threading
from collections.abc import Iterator

from clviz.engine.client import Engine

_lock = threading.Lock()
_engines: dict[int, Engine] = {}  # by process: a fork must not talk to its parent's child


@contextlib.contextmanager
def shared_engine() -> Iterator[Engine]:
    with _lock:
        if os.getpid() not in _engines:
            _engines[os.getpid()] = Engine()
        yield _engines[os.getpid()]


@atexit.register
def _close() -> None:
    if engine := _engines.pop(os.getpid(), None):
        engine.close()
