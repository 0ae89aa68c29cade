"""One capture from start to verdict: the call behind the window, `clviz capture` and Python."""

import logging
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from clviz.captures.assembling import Assembler
from clviz.captures.environment import environment_for, holds
from clviz.captures.keeping import unkept_findings, wanted_only
from clviz.captures.process import GRACE_S, ProgramProcess, Streams
from clviz.captures.replaying import compared_with_reference
from clviz.captures.result import Capture
from clviz.captures.spec import CaptureSpec
from clviz.engine.client import Engine
from clviz.engine.native import compiled
from clviz.model.device import choose_device
from clviz.model.errors import InputError
from clviz.model.units import count
from clviz.runs.progress import Progress, Watcher

logger = logging.getLogger(__name__)

LAYER_FLAGS = ("-fvisibility=hidden",)
POLL_S = 0.05
REST_FACTOR = 5  # a snapshot is followed by this many times as long without one
# The names of drivers' own libraries, which a program may link to in place of a loader.
_DRIVERS = (
    b"libpocl.so",
    b"libnvidia-opencl",
    b"libamdocl",
    b"libintelocl",
    b"libigdrcl",
    b"libmali",
)


@dataclass(frozen=True, kw_only=True)
class Attendance:
    """How a front end wants to follow a capture."""

    streams: Streams = "inherited"
    watcher: Watcher = lambda progress: None
    live: bool = False  # the watcher gets snapshots
    period_s: float = 0.25  # the least between two of them
    on_output: Callable[[bytes], object] = lambda block: None  # of what is collected


def capture(engine: Engine, spec: CaptureSpec, attendance: Attendance) -> Capture:
    """A program that fails is a result. The engine is used only for its Stop, and a reference."""
    if sys.platform != "linux":
        raise InputError(
            "Capture works on Linux only, so far. Captures made there open on any system."
        )
    reference = choose_device(engine.devices(), spec.reference) if spec.reference else None
    attendance.watcher(Progress("Preparing the layer"))
    layer = compiled("layer", *LAYER_FLAGS)
    with _scratch() as folder:
        result = _Session(spec, Path(folder), engine.stop.is_set, attendance).run(layer)
    if reference and not result.facts.stopped:
        result = compared_with_reference(engine, result, reference, attendance.watcher)
    result = wanted_only(result)
    return result.but(findings=(*result.findings, *unkept_findings(result)))


def _scratch() -> tempfile.TemporaryDirectory[str]:
    try:
        return tempfile.TemporaryDirectory(prefix="clviz-capture-", ignore_cleanup_errors=True)
    except OSError as error:
        raise InputError(
            f"There is nowhere to put the log: {error.strerror}. Free some space, or set TMPDIR."
        ) from None


class _Session:
    """Runs the program to its end, with snapshots on the way."""

    def __init__(
        self,
        spec: CaptureSpec,
        folder: Path,
        is_stopped: Callable[[], bool],
        attendance: Attendance,
    ) -> None:
        self._spec = spec
        self._folder = folder
        self._is_stopped = is_stopped
        self._attendance = attendance
        self._assembler = Assembler(spec, folder)
        self._key = secrets.token_hex(8)
        self._next_snapshot = 0.0

    def run(self, layer: Path) -> Capture:
        environment = environment_for(self._spec, layer, self._folder)
        logger.info("Capturing %s through %s", self._spec.program_name, layer)
        self._attendance.watcher(Progress(""))
        attendance = self._attendance
        process = ProgramProcess(self._spec, environment, attendance.streams, attendance.on_output)
        try:
            exit_status = self._follow(process)
        except BaseException:
            process.stop()
            raise
        ended_ns = time.monotonic_ns()
        stopped = self._is_stopped()
        self._attendance.watcher(Progress("Reading the log"))
        result = self._assembler.finish(exit_status, stopped, ended_ns)
        if not len(result.events):
            result = result.but(checked=_why_no_calls(self._spec))
        return self._with_printing(result, process)

    def _with_printing(self, capture: Capture, process: ProgramProcess) -> Capture:
        is_kept = self._attendance.streams == "collected"
        facts = capture.facts.model_copy(update={"printing_kept": is_kept})
        return capture.but(key=self._key, facts=facts, log=process.output)

    def _follow(self, process: ProgramProcess) -> int:
        while (exit_status := process.wait(POLL_S)) is None:
            if self._is_stopped():
                if self._attendance.streams != "collected":
                    process.wait(GRACE_S)  # Ctrl-C has reached it too
                return process.stop()
            if self._attendance.live and time.monotonic() >= self._next_snapshot:
                self._show(process)
        return exit_status

    def _show(self, process: ProgramProcess) -> None:
        began = time.monotonic()
        snapshot = self._with_printing(self._assembler.snapshot(), process)
        snapshot = snapshot.but(running=True, findings=())
        calls = sum(call.count for call in snapshot.facts.calls)
        self._attendance.watcher(Progress(f"Capturing: {count(calls, 'call')}", run=snapshot))
        ended = time.monotonic()
        self._next_snapshot = ended + max(self._attendance.period_s, REST_FACTOR * (ended - began))


def _why_no_calls(spec: CaptureSpec) -> str:
    name = spec.command[0]
    program = Path(spec.folder, name if "/" in name else shutil.which(name) or name)
    if driver := next((each for each in _DRIVERS if holds(program, each)), None):
        return (
            f"No OpenCL call was seen: the program links to its driver directly "
            f"({driver.decode()}), which no layer can see. Link it with -lOpenCL."
        )
    return (
        "No OpenCL call was seen. The program made none, found no driver, cleared its environment, "
        "or reached its driver without a loader that has layers."
    )
