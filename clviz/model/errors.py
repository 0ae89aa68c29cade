"""The errors that users see. Each message says what happened, why, and what to try."""

import difflib
import os
import traceback
from collections.abc import Iterable, Sequence

from clviz.model.base import Frozen


class ClvizError(Exception):
    """Any failure that clviz can explain."""

    exit_status = 3


class InputError(ClvizError):
    """A file, option or value is wrong. Nothing ran."""

    exit_status = 2


class DeviceError(ClvizError):
    """The device, the driver or the kernel failed."""

    partial: object = None  # the run so far, where some of it was recorded


class CrashError(DeviceError):
    """The child process died."""


class TimeLimitError(DeviceError):
    """The child process was ended for taking too long."""


class StoppedError(ClvizError):
    """The user stopped the work before it had anything to keep."""


class ConsentError(InputError):
    """A manifest names Python that the user has not agreed to run."""


class Diagnostic(Frozen):
    """One compiler message, placed in the user's own file."""

    file: str
    line: int
    column: int
    severity: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: {self.severity}: {self.message}"


class BuildError(InputError):
    """The kernel does not compile."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


def explained(error: BaseException) -> ClvizError:
    """Any exception as one that a user can be shown."""
    if isinstance(error, ClvizError):
        return error
    if isinstance(error, MemoryError):
        return ClvizError("clviz ran out of memory. Try fewer items or steps, or a smaller recording budget.")
    if os.environ.get("CLVIZ_DEBUG"):
        traceback.print_exception(error)
    return ClvizError(f"This is a bug in clviz ({type(error).__name__}: {error}). Set CLVIZ_DEBUG=1 to see where.")


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest valid word, or all of them when none is close."""
    known = list(choices)
    folded = {choice.lower(): choice for choice in known}
    if close := difflib.get_close_matches(word.lower(), folded, n=1, cutoff=0.6):
        return f"Did you mean '{folded[close[0]]}'?"
    return f"Choose from: {', '.join(known)}." if known else "There are none to choose from."
