"""The engine as the rest of clviz sees it: requests to a warm child process on each machine."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from clviz.engine.diagnostics import crash_error, parse_build_log
from clviz.engine.process import Child, ChildProcess
from clviz.engine.wire import Frame, error_from
from clviz.model.base import Array
from clviz.model.device import BuiltKernel, Device
from clviz.model.errors import (
    BuildError,
    ClvizError,
    DeviceError,
    InputError,
    LinkError,
    StoppedError,
    TimeLimitError,
)
from clviz.model.forking import resting
from clviz.model.machine import HERE, Machine
from clviz.model.plan import Build, Plan
from clviz.model.program import Program, Source
from clviz.model.remedy import Remedy

if TYPE_CHECKING:
    from clviz.engine.remote.connection import Connection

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


@dataclass(frozen=True)
class Patience:
    """How long a request may take, and what to call its work if it takes longer."""

    what: str
    timeout_s: float | None = None
    stop_grace_s: float = 0.1


@dataclass
class _Post:
    """What an engine has going on one machine. The connection outlasts each child."""

    machine: Machine
    devices: list[Device] | None = None
    child: Child | None = None
    connection: "Connection | None" = None


class Engine:
    """One caller at a time. `stop` and `abandon` may be used from any thread.

    It has the devices of all its machines, and sends each request to the one with the device.
    """

    def __init__(
        self,
        environment: Mapping[str, str] | None = None,
        stop: threading.Event | None = None,
        machines: Sequence[Machine] = (HERE,),
    ) -> None:
        self.stop = stop or threading.Event()
        self.environment = dict(environment or {})
        self.may_connect = True  # work that nobody asked for must not wait in a cluster's queue
        self.on_waiting: Callable[[str], object] = lambda text: None
        self.last_child: Child | None = None
        self._posts = {machine.label: _Post(machine) for machine in machines}
        self._built: dict[Build, dict[str, BuiltKernel]] = {}
        self._last_log = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.disconnect()

    @property
    def machines(self) -> list[Machine]:
        return [post.machine for post in self._posts.values()]

    @property
    def pid(self) -> int | None:
        """Of the child on this machine."""
        post = self._posts.get(HERE.label)
        return post.child.pid if post and isinstance(post.child, ChildProcess) else None

    def add_machine(self, machine: Machine, devices: Sequence[Device] | None = None) -> None:
        """With the devices that it had last time, it is left alone until one of them is used."""
        self.remove_machine(machine)
        self._posts[machine.label] = _Post(machine, None if devices is None else list(devices))

    def remove_machine(self, machine: Machine) -> None:
        if post := self._posts.pop(machine.label, None):
            self._leave(post)

    def start(self) -> None:
        """Start the child on this machine, if that is in use and has none. Returns at once."""
        if post := self._posts.get(HERE.label):
            self._child_at(post)

    def close(self) -> None:
        """End every child. Other machines stay connected, so that an allocation is not lost."""
        for post in self._posts.values():
            self._end_child(post)

    def disconnect(self) -> None:
        for post in self._posts.values():
            self._leave(post)

    def abandon(self) -> None:
        """Stop with no grace, for closing down."""
        self.stop.set()
        for post in list(self._posts.values()):
            if child := post.child:
                child.kill()

    def take_log(self) -> str:
        log = self._last_log
        self._last_log = ""
        return log + "".join(post.child.take_log() for post in self._posts.values() if post.child)

    def _child_at(self, post: _Post) -> Child:
        if post.child and not post.child.alive:
            self._end_child(post)
        if post.child is None:
            post.child = self._connected(post).new_child() if post.machine.label else self._spawn()
        self.last_child = post.child
        return post.child

    def _spawn(self) -> ChildProcess:
        try:
            child = ChildProcess(self.environment)
        except OSError as error:
            raise DeviceError(f"Could not start the OpenCL process: {error.strerror}.") from error
        logger.info("Started the OpenCL process, pid %d", child.pid)
        return child

    def _connected(self, post: _Post) -> "Connection":
        from clviz.engine.remote.connection import Connection  # late, to keep start-up short

        if post.connection and post.connection.hold():
            return post.connection
        self._leave(post)
        if not self.may_connect:
            raise StoppedError(f"{post.machine.label} is not connected.")
        post.connection = Connection.open(post.machine, self.stop, self.on_waiting)
        return post.connection

    def _end_child(self, post: _Post, grace_s: float = 0.0) -> int:
        child = post.child
        post.child = None
        if child is None:
            return 0
        status = child.end(grace_s)
        logger.info("The OpenCL process ended with status %d", status)
        self._last_log += child.take_log()
        self._built.clear()
        return status

    def _leave(self, post: _Post) -> None:
        self._end_child(post)
        if post.connection:
            post.connection.close()
            post.connection = None

    def _post_of(self, device_key: str) -> _Post:
        posts = list(self._posts.values())
        for post in posts:
            if any(device.key == device_key for device in post.devices or ()):
                return post
        return posts[0]

    def request(
        self,
        device_key: str,
        head: Mapping[str, Any],
        arrays: Mapping[str, Array] | None = None,
        *,
        on_progress: Callable[[Frame], bool] | None = None,
        timeout_s: float | None = None,
        what: str = "The driver",
    ) -> Frame:
        """Ask the machine that has this device. `on_progress` says whether it has moved on."""
        patience = Patience(what, timeout_s, STOP_GRACE_S if on_progress else 0.1)
        return self._exchange(self._post_of(device_key), head, arrays, on_progress, patience)

    def request_of(
        self,
        machine: Machine,
        head: Mapping[str, Any],
        on_progress: Callable[[Frame], bool],
        patience: Patience,
    ) -> Frame:
        """For work that is about no one device."""
        return self._exchange(self._posts[machine.label], head, None, on_progress, patience)

    def _exchange(
        self,
        post: _Post,
        head: Mapping[str, Any],
        arrays: Mapping[str, Array] | None,
        on_progress: Callable[[Frame], bool] | None,
        patience: Patience,
    ) -> Frame:
        if self.stop.is_set():
            raise StoppedError("Stopped.")
        child = self._child_at(post)
        logger.debug("Request: %s %s", head["type"], head.get("method", ""))
        try:
            child.send(head, arrays)
            answer = self._wait(child, on_progress, patience)
            if answer is None:
                status = self._end_child(post, grace_s=1.0)
                raise child.mishap() or crash_error(status, self._last_log)
        except BaseException:
            self._end_child(post)  # it is in mid-request, and OpenCL cannot cancel a kernel
            raise
        if answer.head["type"] == "error":
            error = error_from(answer.head)
            logger.info("The request failed (%s): %s", error.code, error)
            if not isinstance(error, InputError):
                self._end_child(post)  # a context that has failed stays failed
            raise error
        return answer

    def _wait(
        self, child: Child, on_progress: Callable[[Frame], bool] | None, patience: Patience
    ) -> Frame | None:
        """None if the child has gone."""
        deadline = time.monotonic() + (patience.timeout_s or STALL_S) + child.delay_s
        kill_at = None
        while True:
            if self.stop.is_set() and kill_at is None:
                child.send({"type": "stop"})
                kill_at = time.monotonic() + patience.stop_grace_s + child.delay_s
            if kill_at is not None and time.monotonic() > kill_at:
                raise StoppedError("Stopped.")
            if time.monotonic() > deadline:
                raise _too_long(patience.what, patience.timeout_s)
            try:
                with resting():
                    frame = child.frames.get(timeout=_POLL_S)
            except queue.Empty:
                if child.is_transferring:
                    deadline += _POLL_S
                continue
            if frame is None and self.stop.is_set():
                raise StoppedError("Stopped.")
            if frame is None or frame.head["type"] != "progress":
                return frame
            if on_progress and on_progress(frame) and not patience.timeout_s:
                deadline = time.monotonic() + STALL_S + child.delay_s

    def devices(self) -> list[Device]:
        """Machine by machine."""
        return [device for post in self._posts.values() for device in self._devices_at(post)]

    def _devices_at(self, post: _Post) -> list[Device]:
        if post.devices is None or (post.machine == HERE and not post.devices):
            answer = self._exchange(post, {"type": "devices"}, None, None, Patience("The driver"))
            host = {"host": post.machine.plain_host}
            found = [Device(**device | host) for device in answer.head["devices"]]
            if any(device.machine != post.machine.label for device in found):
                raise LinkError(f"{post.machine.label} answered for another machine.")
            for device in found:
                logger.info("Device %s: %s %s", device.key, device.platform, device.driver)
            post.devices = found
        return post.devices

    def build(
        self, build: Build, source: Source
    ) -> tuple[dict[str, BuiltKernel], dict[str, float]]:
        """The program's kernels, and the set-up time that this call took."""
        if build in self._built:
            return self._built[build], {"context": 0.0, "build": 0.0}
        logger.info("Building %s with options %s", source.main, list(build.options))
        try:
            head = {"type": "build", "build": build.model_dump()}
            answer = self.request(build.device_key, head, what="The compiler").head
        except BuildError as error:
            raise self._build_failure(str(error), build, source) from None
        if len(self._built) >= _BUILDS_KEPT:
            self._built.clear()
        kernels = {name: BuiltKernel(**kernel) for name, kernel in answer["kernels"].items()}
        self._built[build] = kernels
        return kernels, answer["setup_ms"]

    def _build_failure(self, log: str, build: Build, source: Source) -> ClvizError:
        found = parse_build_log(log, lambda line: source.locate(line - build.header_lines))
        if not found and self.last_child and (mishap := self.last_child.mishap()):
            self.close()  # the next child looks for room elsewhere
            return DeviceError(str(mishap))
        heading = f"{source.main} does not build:"
        if found:
            return BuildError.listing(found, heading)
        return BuildError(f"{heading}\n{log.strip()[-2000:]}")


def _too_long(what: str, timeout_s: float | None) -> TimeLimitError:
    cause = f"{what} made no progress for {STALL_S:g} s, and was ended."
    if timeout_s:
        cause = f"{what} did not finish within {timeout_s:g} s, and was ended."
    advice = "Look for an endless loop, make the run smaller, or allow it longer with a time limit"
    return TimeLimitError(f"{cause} {advice} (", Remedy(option="timeout_s"), ").", cause=cause)
