"""Reads and writes files away from the GUI thread."""

import concurrent.futures
import itertools
from collections.abc import Callable
from typing import TypeVar

from clviz.model.errors import explained
from clviz.ui.shell.worker import Job
from clviz.ui.workbench import Workbench

T = TypeVar("T")


class Disk:
    """It has its own thread, so that Save need not wait for a sweep to end."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._numbers = itertools.count()
        self._thread = concurrent.futures.ThreadPoolExecutor(1, "clviz-disk")
        bench.closed.connect(
            self._thread.shutdown
        )  # waits, so that Quit straight after Save still saves

    def submit(self, doing: str, work: Callable[[], T], done: Callable[[T], object]) -> None:
        bench = self._bench
        worker = self._bench.worker

        def failed(error: Exception) -> None:
            bench.say("")
            bench.show_error(explained(error))

        def attempt() -> None:
            try:
                result = work()
            except Exception as error:
                worker.call_on_gui(lambda error=error: failed(error))  # type: ignore[misc]
            else:
                worker.call_on_gui(lambda: done(result))

        if doing:
            bench.say(f"{doing}...")
        future = self._thread.submit(attempt)
        # The next measurement waits for the disk, and so does whoever waits for the worker to be idle.
        worker.submit(Job(lambda *_: future.result(), quiet=f"disk {next(self._numbers)}"))
