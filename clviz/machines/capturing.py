"""Captures a program on any of an engine's machines."""

import codecs
import math
import sys
import tempfile
from pathlib import Path

from clviz.captures import running
from clviz.captures.result import Capture
from clviz.captures.running import Attendance
from clviz.captures.spec import CaptureSpec
from clviz.engine.client import Engine, Patience
from clviz.engine.remote.failures import garbled
from clviz.engine.wire import Frame
from clviz.model.errors import InputError, LinkError
from clviz.model.machine import HERE, Machine
from clviz.runs.progress import Progress
from clviz.store.run_file import load_bundle

# A program may run for days. Once it is stopped, its log has still to be read and sent.
PATIENCE = Patience("The program", timeout_s=math.inf, stop_grace_s=60.0)


def capture_on(
    engine: Engine, machine: Machine, spec: CaptureSpec, attendance: Attendance
) -> Capture:
    """If the link is lost, the result is the last snapshot that came over it."""
    if machine == HERE:
        return running.capture(engine, spec, attendance)
    snapshots: list[Capture] = []
    decoder = codecs.getincrementaldecoder("utf-8")("replace")  # a block may end in a character

    def progress(frame: Frame) -> bool:
        if "output" in frame.arrays:
            _print(decoder.decode(frame.arrays["output"].tobytes()), attendance)
            return True
        snapshot = None
        if "file" in frame.arrays:
            snapshots[:] = [_opened(frame, machine)]
            snapshot = snapshots[0].but(running=True)
        attendance.watcher(Progress(str(frame.head["text"]), run=snapshot))
        return True

    head = {"type": "capture", "spec": spec.model_dump(mode="json"), "live": attendance.live}
    try:
        return _opened(engine.request_of(machine, head, progress, PATIENCE), machine)
    except LinkError as error:
        if not snapshots:
            raise
        facts = snapshots[0].facts.model_copy(update={"link_lost": True})
        return snapshots[0].but(
            facts=facts, partial=str(error), checked="This is what had arrived."
        )


def _print(text: str, attendance: Attendance) -> None:
    """The program's two streams come as one."""
    if attendance.streams == "collected":
        return
    stream = sys.stderr if attendance.streams == "to_stderr" else sys.stdout
    stream.write(text)
    stream.flush()


def _opened(frame: Frame, machine: Machine) -> Capture:
    """With every check that a stranger's run file gets."""
    with tempfile.TemporaryDirectory(prefix="clviz-capture-") as folder:
        path = Path(folder, "capture.clviz")
        frame.arrays["file"].tofile(path)
        try:
            runs = load_bundle(path).runs
        except InputError as error:
            raise garbled(machine.label, error) from None
    if len(runs) != 1 or not isinstance(runs[0], Capture):
        raise garbled(machine.label, "it is no capture")
    facts = runs[0].facts
    return runs[0].but(facts=facts.on_machine(machine))
