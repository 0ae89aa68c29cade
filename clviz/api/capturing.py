"""`clviz.capture`."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from clviz.api.options import PathLike
from clviz.api.running import Result
from clviz.api.wording import python_errors
from clviz.captures import running
from clviz.captures.spec import CaptureSpec
from clviz.engine.client import Engine
from clviz.model.errors import InputError
from clviz.reader.text import is_file


@python_errors()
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
    record_mib: int = CaptureSpec.model_fields["record_mib"].default,
    keep_mib: int = CaptureSpec.model_fields["keep_mib"].default,
) -> Result:
    """Profile and check a program, unmodified. See docs/capture.md.

    A program that fails is still a result: look at its `program["exit_status"]`.
    """
    spec = CaptureSpec.of(
        command=_words(command),
        check=check,
        keep=keep,
        watch=watch,
        reference=None if reference is None else str(reference),
        device_times=device_times and not no_device_times,
        folder=os.fspath(folder),
        record_mib=record_mib,
        keep_mib=keep_mib,
    )
    # Not the shared engine, which a long program would keep from every other thread.
    with Engine() as engine:
        return Result(running.capture(engine, spec, running.Attendance()))


def _words(command: PathLike | Sequence[PathLike | int | float]) -> list[str]:
    """Text is split as a shell would split it, but no shell runs."""
    if isinstance(command, os.PathLike) or (isinstance(command, str) and is_file(Path(command))):
        return [os.fspath(command)]
    if not isinstance(command, str):
        return [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in command]
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InputError(f"The command cannot be read: {str(error).lower()}.") from None
