"""The engine as the rest of clviz sees it: requests to a warm child process."""

import queue
import threading
import time
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import Any, Self

from clviz.engine.diagnostics import explain_crash, parse_build_log
from clviz.engine.pocl_cache import explain_no_room
from clviz.engine.process import ChildProcess
from clviz.engine.wire import Frame
from clviz.model.base import Array
from clviz.model.device import BuiltKernel, Device
from clviz.model.errors import (
    BuildError,
    CrashError,
    DeviceError,
    InputError,
    StoppedError,
    TimeLimitError,
)
from clviz.model.plan import Build
from clviz.model.program import Source

STALL_S = 60.0  # with no time limit given, this long without progress counts as endless
STOP_GRACE_S = 0.5
_POLL_S = 0.02
_BUILDS_KEPT = 64
_ERRORS = {"input": InputError, "build": BuildError, "device": DeviceError}


class Engine:
    """One caller at a time. `stop` and `abandon` may be used from any thread."""

    def __init__(
        self, environment: Mapping[str, str] | None = None, stop: threading.Event | None = None
    ) -> None:
        self.stop = stop or threading.Event()
        self.environment = dict(environment or {})
        self._child: ChildProcess | None = None
        self._devices: list[Device] = []
        self._built: dict[Build, dict[str, BuiltKernel]] = {}
        self._last_log = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    def start(self) -> ChildProcess:
        """Start the child if there is none. Returns at once."""
        if self._child and not self._child.alive:
            self.close()
        if self._child is None:
            try:
                self._child = ChildProcess(self.environment)
            except OSError as error:
                raise DeviceError(
                    f"Could not start the OpenCL process: {error.strerror}."
                ) from error
        return self._child

    def close(self, grace_s: float = 0.0) -> int:
        child = self._child
        self._child = None
        if child is None:
            return 0
        status = child.end(grace_s)
        self._last_log += child.take_log()
        self._built.clear()
        return status

    def abandon(self) -> None:
        """Stop with no grace, for closing down."""
        self.stop.set()
        if child := self._child:
            child.kill()

    def take_log(self) -> str:
        log = self._last_log
        self._last_log = ""
        return log + (self._child.take_log() if self._child else "")

    def request(
        self,
        head: Mapping[str, Any],
        arrays: Mapping[str, Array] | None = None,
        *,
        on_progress: Callable[[Frame], bool] | None = None,
        timeout_s: float | None = None,
        what: str = "The driver",
    ) -> Frame:
        """Send a request and wait for its answer. `on_progress` returns whether the work has moved on."""
        if self.stop.is_set():
            raise StoppedError("Stopped.")
        child = self.start()
        try:
            child.send(head, arrays)
            answer = self._wait(child, on_progress, timeout_s, what)
        except BaseException:
            self.close()  # the child is in mid-request, and OpenCL cannot cancel a kernel
            raise
        if answer.head["type"] == "error":
            if answer.head["kind"] == "device":
                self.close()  # a context that has failed stays failed
            raise _ERRORS[answer.head["kind"]](answer.head["message"])
        return answer

    def _wait(
        self,
        child: ChildProcess,
        on_progress: Callable[[Frame], bool] | None,
        timeout_s: float | None,
        what: str,
    ) -> Frame:
        deadline = time.monotonic() + (timeout_s or STALL_S)
        kill_at = None
        while True:
            if self.stop.is_set() and kill_at is None:
                child.send({"type": "stop"})
                kill_at = time.monotonic() + (STOP_GRACE_S if on_progress else 0.1)
            if kill_at is not None and time.monotonic() > kill_at:
                raise StoppedError("Stopped.")
            if time.monotonic() > deadline:
                waited = (
                    f"did not finish within {timeout_s:g} s"
                    if timeout_s
                    else f"made no progress for {STALL_S:g} s"
                )
                raise TimeLimitError(
                    f"{what} {waited}, and was ended. Look for an endless loop, make the run smaller, "
                    "or allow it longer with a time limit (--timeout)."
                )
            try:
                frame = child.frames.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            if frame is None:
                if self.stop.is_set():
                    raise StoppedError("Stopped.")
                status = self.close(grace_s=1.0)
                raise CrashError(
                    explain_no_room(child.environment) or explain_crash(status, self._last_log)
                )
            if frame.head["type"] != "progress":
                return frame
            if on_progress and on_progress(frame) and not timeout_s:
                deadline = time.monotonic() + STALL_S

    def devices(self) -> list[Device]:
        if not self._devices:
            self._devices = [
                Device(**device) for device in self.request({"type": "devices"}).head["devices"]
            ]
        return self._devices

    def build(
        self, build: Build, source: Source
    ) -> tuple[dict[str, BuiltKernel], dict[str, float]]:
        """The program's kernels, and the set-up time that this call took."""
        if build in self._built:
            return self._built[build], {"context": 0.0, "build": 0.0}
        try:
            answer = self.request(
                {"type": "build", "build": build.model_dump()}, what="The compiler"
            ).head
        except BuildError as error:
            found = parse_build_log(
                str(error), lambda line: source.locate(line - build.header_lines)
            )
            if not found and self._child and (no_room := explain_no_room(self._child.environment)):
                self.close()  # the next child looks for room elsewhere
                raise DeviceError(no_room) from None
            detail = "\n".join(map(str, found[:20])) or str(error).strip()[-2000:]
            raise BuildError(f"{source.main} does not build:\n{detail}", found) from None
        if len(self._built) >= _BUILDS_KEPT:
            self._built.clear()
        self._built[build] = {
            name: BuiltKernel(**kernel) for name, kernel in answer["kernels"].items()
        }
        return self._built[build], answer["setup_ms"]
