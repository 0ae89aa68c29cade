"""Starts the program, and ends it with all that it has started."""

import contextlib
import errno
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

import psutil

from clviz.captures.spec import CaptureSpec
from clviz.model.errors import InputError
from clviz.model.forking import resting
from clviz.model.printed import PrintedText
from clviz.reader.text import is_file

# inherited: the program has clviz's own streams. to_stderr: the same, but its standard output goes
# to standard error. collected: it has no input, and what it prints is kept.
Streams: TypeAlias = Literal["inherited", "to_stderr", "collected"]
GRACE_S = 2.0
_STANDARD_ERROR = 2


class ProgramProcess:
    """With clviz's streams it stays in clviz's process group, and so keeps the terminal."""

    def __init__(
        self,
        spec: CaptureSpec,
        environment: Mapping[str, str],
        streams: Streams,
        on_output: Callable[[bytes], object],
    ) -> None:
        self._on_output = on_output
        self._has_own_group = streams == "collected"
        how: dict[str, Any] = {"close_fds": False}
        if streams == "to_stderr":
            how["stdout"] = _STANDARD_ERROR
        elif streams == "collected":
            how = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
            how |= {"stderr": subprocess.STDOUT, "start_new_session": True}
        try:
            self._process = subprocess.Popen(
                spec.command, cwd=spec.folder or None, env=environment, **how
            )
        except OSError as error:
            raise _not_started(spec, error) from None
        self._printed = PrintedText()
        self._reader = threading.Thread(target=self._drain, name="clviz-program", daemon=True)
        self._reader.start()

    def _drain(self) -> None:
        if pipe := self._process.stdout:
            with pipe:
                while block := os.read(pipe.fileno(), 1 << 14):
                    self._printed.add(block)
                    self._on_output(block)

    @property
    def output(self) -> str:
        """What it has printed, where that is collected."""
        return self._printed.text()

    def wait(self, timeout_s: float) -> int | None:
        """Its exit status, negative for a signal, or None if it is still running."""
        try:
            with resting():
                status = self._process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            return None
        self._reader.join(0.2)  # a child that outlives it may hold the pipe open
        return status

    def stop(self) -> int:
        """Asks first, so that the program can tidy up."""
        family = self._family()
        self._signal(family, signal.SIGTERM)
        self.wait(GRACE_S)
        self._signal({*family, *self._family()}, signal.SIGKILL)
        status = self._process.wait()
        self._reader.join(1)
        return status

    def _family(self) -> set[psutil.Process]:
        if self._process.poll() is not None:  # its number may be another's by now
            return set()
        with contextlib.suppress(psutil.Error):
            program = psutil.Process(self._process.pid)
            return {program, *program.children(recursive=True)}
        return set()

    def _signal(self, family: set[psutil.Process], number: int) -> None:
        if self._has_own_group and sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, number)
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)


def _not_started(spec: CaptureSpec, error: OSError) -> InputError:
    name = spec.command[0]
    folder = Path(spec.folder)
    path = folder / name
    if not folder.is_dir():
        why = f"there is no folder {folder}"
    elif error.errno == errno.EACCES and os.access(path, os.F_OK) and path.is_dir():
        why = "it is a folder"
    elif error.errno == errno.ENOENT and is_file(path) and "/" not in name:
        why = f"it is not on the PATH. Write ./{name}"
    elif error.errno == errno.ENOENT and is_file(path):
        why = "the interpreter that it names is missing, or its first line ends as on Windows"
    elif error.errno == errno.ENOENT:
        why = "there is no such program"
    elif error.errno in (errno.EACCES, errno.ENOEXEC):
        why = "it is not executable. For a script, put its interpreter first, such as python"
    else:
        why = error.strerror or str(error)
    return InputError(f"Cannot start {name}: {why}.")


def ending_text(exit_status: int) -> str:
    """What became of a program that failed, to follow "The program"."""
    if exit_status >= 0:
        return f"failed with exit status {exit_status}"
    meaning = signal.strsignal(-exit_status) or f"signal {-exit_status}"
    if -exit_status in (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL):
        return f"crashed ({meaning.lower()})"
    return f"was killed by signal {-exit_status} ({meaning.lower()})"
