"""Makes a fork wait for a moment at which no other thread is in the middle of clviz's code.

A forked process has only the thread that forked. Any lock that another thread held, such as that of
a module being imported, would stay held there for ever.
"""

import contextlib
import importlib
import os
import threading
from collections.abc import Iterator

PATIENCE_S = 10.0  # a thread may be inside a callback of the user's, which waits for the fork

_changed = threading.Condition()
_working: set[int] = set()


def _mark(is_working: bool) -> bool:
    """Returns what this thread was before."""
    thread = threading.get_ident()
    with _changed:
        was_working = thread in _working
        if is_working:
            _working.add(thread)
        else:
            _working.discard(thread)
            _changed.notify_all()
    return was_working


@contextlib.contextmanager
def _marked(is_working: bool) -> Iterator[None]:
    before = _mark(is_working)
    try:
        yield
    finally:
        _mark(before)


def working() -> contextlib.AbstractContextManager[None]:
    return _marked(True)


def resting() -> contextlib.AbstractContextManager[None]:
    """For a wait, inside `working`, during which a fork is safe."""
    return _marked(False)


def _before_fork() -> None:
    _changed.acquire()
    _changed.wait_for(lambda: _working <= {threading.get_ident()}, PATIENCE_S)


def _in_parent() -> None:
    _changed.release()


def _in_child() -> None:
    global _changed
    _changed = threading.Condition()
    _working.intersection_update({threading.get_ident()})


if hasattr(os, "register_at_fork"):
    # These take locks of their own before a fork. The hook that is registered last runs first, and
    # ours must wait while those locks are still free.
    for _module in ("logging", "concurrent.futures.thread"):
        importlib.import_module(_module)
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
