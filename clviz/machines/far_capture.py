"""Captures a program for the near end, which gets each capture as the bytes of a run file."""

import contextlib
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from clviz.captures.result import Capture
from clviz.captures.running import Attendance, capture
from clviz.captures.spec import CaptureSpec
from clviz.engine.client import Engine
from clviz.engine.wire import Frame, error_head
from clviz.machines.outbox import Outbox
from clviz.model.base import Array
from clviz.model.errors import explained
from clviz.runs.progress import Progress
from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle

SAFETY_PERIOD_S = 10.0  # with nobody watching, snapshots are only in case the link is lost
REST_FACTOR = 3  # a snapshot is followed by this many times as long without one


def _as_file(result: Capture) -> dict[str, Array]:
    with tempfile.TemporaryDirectory(prefix="clviz-relay-") as folder:
        path = Path(folder, "capture.clviz")
        save_bundle(path, Bundle(runs=(result,)), durable=False)
        return {"file": np.fromfile(path, np.uint8)}


class FarCapture:
    """One capture, on a thread of its own. A snapshot is left out while the link is busy."""

    def __init__(self, number: int, outbox: Outbox) -> None:
        self._number = number
        self._outbox = outbox
        self._engine = Engine()
        self._thread: threading.Thread | None = None
        self._next_snapshot_s = 0.0

    def serve(self, request: Frame) -> None:
        if request.head["type"] == "stop":
            self._engine.stop.set()
            return
        self._thread = threading.Thread(target=self._capture, args=(request.head,), daemon=True)
        self._thread.start()

    def end(self) -> None:
        self._engine.abandon()
        if self._thread:
            self._thread.join()

    def _send(self, head: dict[str, Any], arrays: dict[str, Array] | None = None) -> None:
        self._outbox.put(Frame(head | {"child": self._number}, arrays or {}))

    def _capture(self, asked: dict[str, Any]) -> None:
        attendance = Attendance(
            streams="collected",
            watcher=self._tell,
            live=True,
            period_s=Attendance.period_s if asked["live"] else SAFETY_PERIOD_S,
            on_output=self._printed,
        )
        try:
            with self._engine:
                result = capture(self._engine, CaptureSpec(**asked["spec"]), attendance)
            self._send({"type": "done"}, _as_file(result))
        except Exception as error:
            self._send({"type": "error", **error_head(explained(error))})

    def _printed(self, block: bytes) -> None:
        # With the disk full, output is dropped: to stop reading it would stop the program.
        with contextlib.suppress(OSError):
            self._outbox.put_printed({"type": "progress", "child": self._number}, block)

    def _tell(self, progress: Progress) -> None:
        began_s = time.monotonic()
        head = {"type": "progress", "text": progress.text}
        if not isinstance(progress.run, Capture):
            self._send(head)
        elif self._outbox.is_clear and began_s >= self._next_snapshot_s:
            self._send(head, _as_file(progress.run.but(running=False)))
            ended_s = time.monotonic()
            self._next_snapshot_s = ended_s + REST_FACTOR * (ended_s - began_s)
