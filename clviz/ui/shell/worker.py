"""The worker thread, which owns the engine."""

import collections
import contextlib
import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from clviz.engine.client import Engine
from clviz.model.errors import ClvizError, explained
from clviz.reader.progress import following_reads
from clviz.runs.progress import Progress, Watcher

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Job(Generic[T]):
    """`work` runs on the worker thread. The callbacks run on the GUI thread."""

    work: Callable[[Engine, Watcher], T]
    done: Callable[[T], object] | None = None
    failed: Callable[[ClvizError], object] | None = None  # None: the window shows the error
    progress: Callable[[Progress], object] | None = None  # gets the latest; some may be skipped
    # Names background work, which shows no progress and replaces waiting work of the same name.
    quiet: str = ""


class Worker(QObject):
    """Does one job at a time, in order, so that nothing disturbs a measurement."""

    busy_changed = Signal(bool)
    progressed = Signal(object)
    failed = Signal(object)
    _posted = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.engine = Engine()
        self._waiting: collections.deque[Job[Any]] = collections.deque()
        self._wake = threading.Condition()
        self._open: list[Job[Any]] = []  # submitted and not yet answered; GUI thread only
        self._latest: tuple[Job[Any], Progress] | None = None
        self._reading: Job[Any] | None = None
        self._busy = False
        self._closing = False
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._serve, name="clviz-worker", daemon=True)

    @property
    def busy(self) -> bool:
        return self._busy

    @property
    def closed(self) -> bool:
        return self._closing

    @property
    def idle(self) -> bool:
        """Nothing is left to do, background work included."""
        return not self._open

    def submit(self, job: Job[Any]) -> None:
        with self._wake:
            if job.quiet:
                self._drop(lambda waiting: waiting.quiet == job.quiet)
            self._waiting.append(job)
            self._wake.notify()
        self._open.append(job)
        self._update_busy()

    def call_on_gui(self, function: Callable[[], object]) -> None:
        """For work that has results on the way, none of which may be skipped."""
        self._posted.emit(function)

    def stop(self) -> None:
        with self._wake:
            self._drop(lambda waiting: not waiting.quiet)
            self.engine.stop.set()
        self._update_busy()

    def close(self) -> None:
        with self._wake:
            self._closing = True
            self.engine.abandon()
            self._wake.notify()
        if self._thread.is_alive():
            self._thread.join(3)

    def start(self) -> None:
        """Jobs wait until this is called."""
        if not self._closing and self._thread.ident is None:
            self._thread.start()

    def _drop(self, unwanted: Callable[[Job[Any]], bool]) -> None:
        for job in [job for job in self._waiting if unwanted(job)]:
            self._waiting.remove(job)
            self._open.remove(job)

    def _is_shown(self, job: Job[Any]) -> bool:
        return not job.quiet or job is self._reading

    def _show_reading(self, job: Job[Any]) -> None:
        """Background work that reads a large file shows its progress, and can be stopped."""
        self._reading = job
        self._update_busy()

    def _update_busy(self) -> None:
        if (busy := any(map(self._is_shown, self._open))) != self._busy:
            self._busy = busy
            self.busy_changed.emit(busy)

    def _serve(self) -> None:
        with self.engine:
            while self._serve_one():
                pass

    def _serve_one(self) -> bool:
        with self._wake:
            self._wake.wait_for(lambda: self._waiting or self._closing)
            if self._closing:
                return False
            job = self._waiting.popleft()
            self.engine.stop.clear()

        def watch(progress: Progress) -> None:
            with self._wake:
                last_was_shown = self._latest is None
                self._latest = (job, progress)
            if last_was_shown:  # a slow window skips updates; it never queues them
                self._post(self._show_progress)

        def watch_read(text: str, share: float) -> None:
            if job.quiet:
                self._post(functools.partial(self._show_reading, job))
            watch(Progress(text, share))

        self.engine.may_connect = not job.quiet
        self.engine.on_waiting = lambda text: watch(Progress(text))
        try:
            self.engine.start()
            with following_reads(watch_read, self.engine.stop):
                result = job.work(self.engine, watch)
        except Exception as error:
            self._post(functools.partial(self._finish, job, None, explained(error)))
        else:
            self._post(functools.partial(self._finish, job, result, None))
        return True

    def _post(self, function: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # the window has gone
            self._posted.emit(function)

    def _deliver(self, function: Callable[[], object]) -> None:
        if not self._closing:
            function()

    def _show_progress(self) -> None:
        with self._wake:
            latest = self._latest
            self._latest = None
        if latest:
            job, progress = latest
            if self._is_shown(job):
                self.progressed.emit(progress)
            if job.progress:
                job.progress(progress)

    def _finish(self, job: Job[Any], result: Any, error: ClvizError | None) -> None:
        self._open.remove(job)
        try:
            if error is not None:
                report = job.failed or self.failed.emit
                report(error)
            elif job.done:
                job.done(result)
        finally:
            self._update_busy()
