"""The engine as the rest of clviz sees it: requests to a warm child process."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import Any, Self

from clviz.engine.diagnostics import crash_error, parse_build_log
from clviz.engine.pocl_cache import explain_no_room
from clviz.engine.process import ChildProcess
from clviz.engine.wire import Frame, error_from
from clviz.model.base import Array
from clviz.model.device import BuiltKernel, Device
from clviz.model.errors import (
    BuildError,
    ClvizError,
    CrashError,
    DeviceError,
    InputError,
    StoppedError,
    TimeLimitError,
)
from clviz.model.plan import Build, Plan
from clviz.model.program import Program, Source
from clviz.model.remedy import Remedy

logger = logging.getLogger(__name__)
STALL_S = 60.0  # with no time limit given, this long without progress counts as endless
STOP_GRACE_S = 0.5
_POLL_S = 0.02
_BUILDS_KEPT = 64


def plan_request(
    kind: str, program: Program, plan: Plan
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The head and arrays of a request that is about a plan."""
    given = [name for name, buffer in plan.buffers.items() if buffer.data_key]
    arrays = {f"data:{name}": program.data[name] for name in given}
    return {"type": kind, "plan": plan.model_dump(mode="json"), "python": program.python}, arrays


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
            logger.info("Started the OpenCL process, pid %d", self._child.pid)
        return self._child

    def close(self, grace_s: float = 0.0) -> int:
        child = self._child
        self._child = None
        if child is None:
            return 0
        status = child.end(grace_s)
        logger.info("The OpenCL process, pid %d, ended with status %d", child.pid, status)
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
        """Send a request and wait for its answer. `on_progress` says whether it has moved on."""
        if self.stop.is_set():
            raise StoppedError("Stopped.")
        child = self.start()
        logger.debug("Request: %s %s", head["type"], head.get("method", ""))
        try:
            child.send(head, arrays)
            answer = self._wait(child, on_progress, timeout_s, what)
        except BaseException:
            self.close()  # the child is in mid-request, and OpenCL cannot cancel a kernel
            raise
        if answer.head["type"] == "error":
            error = error_from(answer.head)
            logger.info("The request failed (%s): %s", error.code, error)
            if not isinstance(error, InputError):
                self.close()  # a context that has failed stays failed
            raise error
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
                raise _too_long(what, timeout_s)
            try:
                frame = child.frames.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            if frame is None:
                if self.stop.is_set():
                    raise StoppedError("Stopped.")
                status = self.close(grace_s=1.0)
                if no_room := explain_no_room(child.environment):
                    raise CrashError(no_room)
                raise crash_error(status, self._last_log)
            if frame.head["type"] != "progress":
                return frame
            if on_progress and on_progress(frame) and not timeout_s:
                deadline = time.monotonic() + STALL_S

    def devices(self) -> list[Device]:
        if not self._devices:
            answer = self.request({"type": "devices"})
            self._devices = [Device(**device) for device in answer.head["devices"]]
            for device in self._devices:
                logger.info("Device %s: %s %s", device.name, device.platform, device.driver)
        return self._devices

    def build(
        self, build: Build, source: Source
    ) -> tuple[dict[str, BuiltKernel], dict[str, float]]:
        """The program's kernels, and the set-up time that this call took."""
        if build in self._built:
            return self._built[build], {"context": 0.0, "build": 0.0}
        logger.info("Building %s with options %s", source.main, list(build.options))
        try:
            head = {"type": "build", "build": build.model_dump()}
            answer = self.request(head, what="The compiler").head
        except BuildError as error:
            raise self._build_failure(str(error), build, source) from None
        if len(self._built) >= _BUILDS_KEPT:
            self._built.clear()
        kernels = {name: BuiltKernel(**kernel) for name, kernel in answer["kernels"].items()}
        self._built[build] = kernels
        return kernels, answer["setup_ms"]

    def _build_failure(self, log: str, build: Build, source: Source) -> ClvizError:
        found = parse_build_log(log, lambda line: source.locate(line - build.header_lines))
        if not found and self._child and (no_room := explain_no_room(self._child.environment)):
            self.close()  # the next child looks for room elsewhere
            return DeviceError(no_room)
        detail = "\n".join(map(str, found[:20])) or log.strip()[-2000:]
        error = BuildError(f"{source.main} does not build:\n{detail}")
        error.diagnostics = tuple(found)
        return error


def _too_long(what: str, timeout_s: float | None) -> TimeLimitError:
    cause = f"{what} made no progress for {STALL_S:g} s, and was ended."
    if timeout_s:
        cause = f"{what} did not finish within {timeout_s:g} s, and was ended."
    advice = "Look for an endless loop, make the run smaller, or allow it longer with a time limit"
    return TimeLimitError(f"{cause} {advice} (", Remedy(option="timeout_s"), ").", cause=cause)
