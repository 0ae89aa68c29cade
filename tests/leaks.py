"""Finds what a test has left behind: threads, child processes, running timers and windows."""

import gc
import sys
import threading
import time

import psutil

PATIENCE_S = 3.0  # for something that has been told to end
PIPE_READER = "clviz-pipe"  # it lasts as long as its child process, which is checked


def _threads():
    return {thread for thread in threading.enumerate() if thread.name != PIPE_READER}


def _children():
    return set(psutil.Process().children())


def _application():
    """None unless a test has loaded Qt and made one."""
    widgets = sys.modules.get("PySide6.QtWidgets")
    return widgets.QApplication.instance() if widgets else None


def _qt_objects():
    """Top-level widgets and running timers, other than the application's own."""
    app = _application()
    if app is None:
        return set()
    from PySide6.QtCore import QEvent, QTimer
    from shiboken6 import Shiboken

    for _ in range(3):  # deleting one object may ask for others to be deleted
        app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    windows = {widget for widget in app.topLevelWidgets() if widget.parent() is None}
    timers = [each for each in Shiboken.getAllValidWrappers() if isinstance(each, QTimer)]
    return windows | {timer for timer in timers if timer.isActive() and timer.parent() is not app}


def _may_yet_end(leak):
    return isinstance(leak, threading.Thread | psutil.Process)


def _describe(leak):
    if isinstance(leak, threading.Thread):
        return f"thread {leak.name}"
    if isinstance(leak, psutil.Process):
        return f"child process {leak.pid}"
    if leak.isWidgetType():
        return f"top-level widget {type(leak).__name__}"
    return f"running timer of {leak.interval()} ms, owned by {type(leak.parent()).__name__}"


class LeakCheck:
    """Made before a test, and asked after it. `spared` gives the shared engines' process ids."""

    def __init__(self, spared):
        self._spared = spared
        self._before = _threads() | _children() | _qt_objects()

    def _new(self):
        children = {child for child in _children() if child.pid not in self._spared()}
        return (_threads() | children | _qt_objects()) - self._before

    def leaks(self):
        """A clean test pays for one look. Only a suspect costs a collection and a wait."""
        if not self._new():
            return []
        gc.collect()
        deadline = time.monotonic() + PATIENCE_S
        while any(map(_may_yet_end, self._new())) and time.monotonic() < deadline:
            time.sleep(0.02)
        return sorted(map(_describe, self._new()))
