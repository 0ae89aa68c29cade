"""Reads build logs and crashes, and words them for the user."""

import re
import signal
from collections.abc import Callable

from clviz.model.errors import Diagnostic

# PoCL: "error: /tmp/x.cl:3:5: text", perhaps with "<Spelling=...>". NVIDIA and Clang: "<kernel>:3:5: error: text".
_SEVERITY = r"(?:fatal )?(?P<severity>error|warning)"
_PLACE = r".*?:(?P<line>\d+):(?P<column>\d+)(?: <Spelling=[^>]*>)?"
_FORMATS = (
    re.compile(rf"{_SEVERITY}: {_PLACE}: (?P<message>.*)"),
    re.compile(rf"{_PLACE}: {_SEVERITY}: (?P<message>.*)"),
    re.compile(rf'".*?", line (?P<line>\d+)(?P<column>): {_SEVERITY}: (?P<message>.*)'),
)


def parse_build_log(log: str, locate: Callable[[int], tuple[str, int]]) -> list[Diagnostic]:
    """Errors first. `locate` turns a line of the text that was built into the user's file and line."""
    found = []
    for text in log.splitlines():
        if match := next(filter(None, (pattern.match(text.strip()) for pattern in _FORMATS)), None):
            file, line = locate(int(match["line"]))
            column = int(match["column"] or 1)
            found.append(
                Diagnostic(
                    file=file,
                    line=line,
                    column=column,
                    severity=match["severity"],
                    message=match["message"],
                )
            )
    return sorted(dict.fromkeys(found), key=lambda diagnostic: diagnostic.severity != "error")


def explain_crash(status: int, log: str) -> str:
    try:
        how = signal.Signals(-status).name
    except ValueError:
        how = f"exit status {status}"
    last = next((line.strip() for line in reversed(log.splitlines()) if line.strip()), "")
    if re.search(
        r"final linking|unable to execute command|cannot find -l|linker command failed", log, re.I
    ):
        return (
            "PoCL could not link the kernel, because this machine has no linker or C library files. "
            "On Debian and Ubuntu: apt install gcc libc6-dev."
        )
    if how == "SIGKILL":
        return "The process running the kernel was killed, most likely for lack of memory. Try fewer items."
    if status < 0:
        return (
            f"The kernel crashed its process ({how}). The usual cause is a read or write outside a buffer: "
            "check the indices and the buffer lengths, or let Check find the line."
        ) + (f" Last message: {last[:300]}" if last else "")
    return f"The OpenCL process ended with {how}. {last[:300]} Check that the driver works, for example with clinfo."
