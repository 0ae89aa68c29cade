"""Reads build logs and crashes, and words them for the user."""

import re
import signal
from collections.abc import Callable

from clviz.model.errors import (
    CrashError,
    DeviceError,
    Diagnostic,
    DriverError,
    KilledError,
    how_to_define,
)

# PoCL: "error: /tmp/x.cl:3:5: text", perhaps with "<Spelling=...>".
# NVIDIA and Clang: "<kernel>:3:5: error: text".
_SEVERITY = r"(?:fatal )?(?P<severity>error|warning)"
_PLACE = r".*?:(?P<line>\d+):(?P<column>\d+)(?: <Spelling=[^>]*>)?"
_FORMATS = (
    re.compile(rf"{_SEVERITY}: {_PLACE}: (?P<message>.*)"),
    re.compile(rf"{_PLACE}: {_SEVERITY}: (?P<message>.*)"),
    re.compile(rf'".*?", line (?P<line>\d+)(?P<column>): {_SEVERITY}: (?P<message>.*)'),
)
# In capitals, and with no other spelling offered, so likely a macro and no slip.
_UNDEFINED_MACRO = re.compile(
    r"(use of undeclared identifier|unknown type name) '(?P<name>[A-Z][A-Z0-9_]*)'"
)
_LINKER_FAILED = re.compile(
    "final linking|unable to execute command|cannot find -l|linker command failed", re.IGNORECASE
)
# Not the C library's complaints about its heap, which a kernel's stray write does cause.
_DRIVER_GAVE_UP = re.compile(r".*(panicked at|LLVM ERROR:).*")
_FIRST_EXCEPTION = 0xC0000000
_WINDOWS_EXCEPTIONS = {
    0xC0000005: "access violation",
    0xC000001D: "illegal instruction",
    0xC0000094: "integer division by zero",
    0xC00000FD: "stack overflow",
    0xC0000374: "heap corruption",
    0xC0000409: "stack buffer overrun",
}


def parse_build_log(log: str, locate: Callable[[int], tuple[str, int]]) -> list[Diagnostic]:
    """Errors first. `locate` turns a line of the built text into the user's file and line."""
    found = []
    for text in log.splitlines():
        if match := next(filter(None, (pattern.match(text.strip()) for pattern in _FORMATS)), None):
            file, line = locate(int(match["line"]))
            column = int(match["column"] or 1)
            macro = _UNDEFINED_MACRO.fullmatch(match["message"])
            found.append(
                Diagnostic(
                    file=file,
                    line=line,
                    column=column,
                    severity=match["severity"],
                    message=match["message"],
                    advice=how_to_define(macro["name"]) if macro else (),
                )
            )
    return sorted(dict.fromkeys(found), key=lambda diagnostic: diagnostic.severity != "error")


def lacks_a_linker(log: str) -> bool:
    return bool(_LINKER_FAILED.search(log))


def ending_of(status: int) -> str:
    """A signal's name, the name of an exception of Windows, or else the number."""
    if status in _WINDOWS_EXCEPTIONS:
        return _WINDOWS_EXCEPTIONS[status]
    try:
        return signal.Signals(-status).name
    except ValueError:
        return f"exception {status:#x}" if status >= _FIRST_EXCEPTION else f"exit status {status}"


def crash_error(status: int, log: str) -> DeviceError:
    """From the child's exit status, and what it printed."""
    how = ending_of(status)
    last = log.strip().rpartition("\n")[2].strip()[:300]
    if lacks_a_linker(log):
        cause = (
            "PoCL could not link the kernel, because this machine has no linker or C library files."
        )
        return CrashError(f"{cause} On Debian and Ubuntu: apt install gcc libc6-dev.", cause=cause)
    if how == "SIGKILL":
        cause = "The process running the kernel was killed, most likely for lack of memory."
        return KilledError(f"{cause} Try fewer items.", cause=cause)
    if gave_up := _DRIVER_GAVE_UP.search(log[-4000:]):
        cause = f"The driver stopped itself ({gave_up[0].strip()[:300]})."
        return DriverError(
            f"{cause} That is its own fault. Try other settings, or another device.", cause=cause
        )
    if 0 <= status < _FIRST_EXCEPTION:
        cause = f"The OpenCL process ended with {how}."
        advice = "Check that the driver works, for example with clinfo."
        return CrashError(f"{cause} {last} {advice}", cause=cause)
    cause = f"The kernel crashed its process ({how})."
    advice = (
        "The usual cause is a read or write outside a buffer: "
        "check the indices and the buffer lengths, or let Check find the line."
    )
    if last:
        advice += f" Last message: {last}"
    error = CrashError(f"{cause} {advice}", cause=cause)
    error.may_be_the_kernel = True
    return error
