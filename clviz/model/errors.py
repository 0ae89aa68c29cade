"""The errors that users see. Each message says what happened, why, and what to try."""

import difflib
import logging
import os
import traceback
from collections.abc import Iterable, Sequence
from typing import Self

from pydantic_core import ErrorDetails

from clviz.model.base import Frozen
from clviz.model.remedy import Remedy, Sentence, Voice, worded

logger = logging.getLogger(__name__)
MOST_LISTED = 20


class ClvizError(Exception):
    """Any failure that clviz can explain.

    Code decides on the class, which `code` names for JSON, and never on the words. The message
    is given in parts, of which some may be remedies; each front end words those its own way.
    """

    code = "failed"
    exit_status = 3
    partial: object = None  # the run so far, where some of it was recorded

    def __init__(self, *sentence: str | Remedy, cause: str = "") -> None:
        super().__init__(worded(sentence))
        self.sentence: Sentence = sentence
        self.cause = cause or str(self)  # what happened, with no advice

    @property
    def remedies(self) -> list[Remedy]:
        return [part for part in self.sentence if isinstance(part, Remedy)]

    def worded(self, voice: Voice) -> str:
        return worded(self.sentence, voice)


class InputError(ClvizError):
    """A file, option or value is wrong. Nothing ran."""

    code = "bad-input"
    exit_status = 2


class ValueRangeError(InputError):
    """A value does not fit the type that has to hold it."""

    code = "value-range"


class UnansweredError(InputError):
    """A parameter or an argument has no value yet."""


class ConsentError(InputError):
    """A manifest names Python that the user has not agreed to run."""

    code = "needs-consent"


class DeviceError(ClvizError):
    """The device, the driver or the kernel failed."""

    code = "device-failed"


class OutOfMemoryError(DeviceError):
    """The device or the host had no room, which is no fault of the kernel's code."""

    code = "out-of-memory"


class EngineBugError(DeviceError):
    """clviz's own code failed in the child process."""

    code = "bug"


class CrashError(DeviceError):
    """The child process died."""

    code = "crashed"
    may_be_the_kernel = False  # nothing in what it printed points elsewhere


class PrivateMemoryError(CrashError):
    """A private array was more than the device could hold."""

    code = "private-memory"


class DriverError(DeviceError):
    """The driver failed by a fault of its own, which says nothing of the kernel."""

    code = "driver-failed"


class KilledError(CrashError, OutOfMemoryError):
    """The system killed the child process, as it does when memory runs out."""

    code = "killed"


class TimeLimitError(DeviceError):
    """The child process was ended for taking too long."""

    code = "timed-out"


class LinkError(ClvizError):
    """Another machine could not be reached, or was lost. No kernel is to blame."""

    code = "link-failed"


class SetUpError(LinkError):
    """The other machine has no clviz, or another version of it."""

    code = "not-set-up"


class CompilerError(ClvizError):
    """The system has no C compiler, or it could not build clviz's own C."""

    code = "no-compiler"
    exit_status = 2


class StoppedError(ClvizError):
    """The user stopped the work before it had anything to keep."""

    code = "stopped"
    exit_status = 130


class Diagnostic(Frozen):
    """One compiler message, placed in the user's own file."""

    file: str
    line: int
    column: int
    severity: str
    message: str
    advice: Sentence = ()  # clviz's own, which follows the message

    @property
    def sentence(self) -> Sentence:
        said = f"{self.file}:{self.line}:{self.column}: {self.severity}: {self.message}"
        if self.advice:
            return (f"{said.rstrip('.')}. ", *self.advice)
        return (said,)

    def __str__(self) -> str:
        return worded(self.sentence)


class BuildError(InputError):
    """The kernel does not compile."""

    code = "build-failed"

    diagnostics: tuple[Diagnostic, ...] = ()
    only_lists = False  # its message says no more than its diagnostics do

    @classmethod
    def listing(cls, diagnostics: Sequence[Diagnostic], heading: str = "") -> Self:
        """The message has a line for each of the first few."""
        parts: list[str | Remedy] = [heading] if heading else []
        for diagnostic in diagnostics[:MOST_LISTED]:
            if parts:
                parts.append("\n")
            parts += diagnostic.sentence
        error = cls(*parts)
        error.diagnostics = tuple(diagnostics)
        error.only_lists = True
        return error


def how_to_define(name: str) -> Sentence:
    return (f"If {name} is a macro, define it with ", Remedy(option="defines", name=name), ".")


def error_class(code: str) -> type[ClvizError]:
    kinds = [ClvizError]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return next((kind for kind in kinds if kind.code == code), ClvizError)


def explained(error: BaseException) -> ClvizError:
    """Any exception as one that a user can be shown."""
    if isinstance(error, ClvizError):
        return error
    if isinstance(error, MemoryError):
        return ClvizError(
            "clviz ran out of memory. Try fewer items or steps, or a smaller recording budget."
        )
    logger.debug("An unexpected error", exc_info=error)
    if os.environ.get("CLVIZ_DEBUG"):
        traceback.print_exception(error)
    return ClvizError(
        f"This is a bug in clviz ({type(error).__name__}: {error}). Set CLVIZ_DEBUG=1 to see where."
    )


def reason_of(details: ErrorDetails) -> str:
    """Why pydantic refused a value, as a clause to follow a colon."""
    reason = details["msg"].removeprefix("Value error, ").partition(", unable")[0]
    return reason.replace("Input should", "it must").rstrip(".")


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that the word is likely a misspelling of."""
    folded = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), folded, n=1, cutoff=0.6)
    return folded[close[0]] if close else None


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest valid word, or all of them when none is close."""
    known = list(choices)
    if close := closest(word, known):
        return f"Did you mean '{close}'?"
    if known:
        return f"Choose from: {', '.join(known)}."
    return "There are none to choose from."
