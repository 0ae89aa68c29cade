"""`clviz.capture`."""

import os
from collections.abc import Sequence

from clviz.api.options import PathLike
from clviz.api.running import Result
from clviz.api.shared import public_call
from clviz.captures.running import Attendance
from clviz.captures.spec import KEEP_MIB, RECORD_MIB, CaptureSpec, folder_on, words_of
from clviz.engine.client import Engine
from clviz.machines.capturing import capture_on
from clviz.model.machine import Machine


@public_call()
def capture(
    command: PathLike | Sequence[PathLike | int | float],
    *,
    check: bool = False,
    keep: str | Sequence[str] = (),
    watch: str | Sequence[str] = (),
    reference: str | int | None = None,
    device_times: bool = True,
    no_device_times: bool = False,
    folder: PathLike = "",
    record_mib: int = RECORD_MIB,
    keep_mib: int = KEEP_MIB,
    host: str | None = None,
    via: str | None = None,
) -> Result:
    """Profile and check a program, unmodified. See docs/capture.md.

    A program that fails is still a result: look at its `program["exit_status"]`.
    """
    machine = Machine.of(host, via)
    spec = CaptureSpec.of(
        command=_words(command),
        check=check,
        keep=keep,
        watch=watch,
        reference=None if reference is None else str(reference),
        device_times=device_times and not no_device_times,
        folder=folder_on(machine, os.fspath(folder)),
        record_mib=record_mib,
        keep_mib=keep_mib,
    )
    # Not the shared engine, which a long program would keep from every other thread.
    with Engine(machines=[machine]) as engine:
        return Result(capture_on(engine, machine, spec, Attendance()))


def _words(command: PathLike | Sequence[PathLike | int | float]) -> list[str]:
    if isinstance(command, os.PathLike):
        return [os.fspath(command)]
    if isinstance(command, str):
        return words_of(command)
    return [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in command]
