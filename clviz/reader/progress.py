"""Lets a front end follow, and stop, the reading of a large file, however deep that happens."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TypeAlias

from clviz.model.errors import StoppedError

Listener: TypeAlias = Callable[[str, float], None]  # what is being done, and the share done

_follower: ContextVar[tuple[Listener, threading.Event] | None] = ContextVar("reading", default=None)


@contextlib.contextmanager
def following_reads(listener: Listener, stop: threading.Event) -> Iterator[None]:
    """For the reads of this thread."""
    token = _follower.set((listener, stop))
    try:
        yield
    finally:
        _follower.reset(token)


def report_read(name: str, share: float) -> None:
    if follower := _follower.get():
        listener, stop = follower
        if stop.is_set():
            raise StoppedError(f"Stopped while reading {name}.")
        listener(f"Reading {name}", share)
