"""The editor's languages, and the comments and strings that run on from one line to the next."""

import re
from typing import Literal, TypeAlias

Language: TypeAlias = Literal["opencl", "toml", "text"]
Style: TypeAlias = Literal["keyword", "type", "builtin", "number", "string", "comment", "directive"]

OPENERS = ("", "/*", '"""', "'''")  # what a line can start inside; a state is an index into these
_CLOSERS = {"/*": "*/", '"""': '"""', "'''": "'''"}
_STRINGS = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_OPENINGS = {
    "opencl": re.compile(rf"/\*|//.*|{_STRINGS}"),
    "toml": re.compile(rf"\"\"\"|'''|#.*|{_STRINGS}"),
}


def language_of(file_name: str) -> Language:
    suffix = file_name.rpartition(".")[2].lower()
    return "toml" if suffix == "toml" else "text" if suffix in ("py", "csv", "txt") else "opencl"


def state_after(language: Language, state: int, line: str) -> int:
    """Which comment or string is still open at the end of a line. Far cheaper than lexing it."""
    position = 0
    while language != "text":
        if state:
            closer = _CLOSERS[OPENERS[state]]
            if (position := line.find(closer, position)) < 0:
                return state
            position += len(closer)
        if not (match := _OPENINGS[language].search(line, position)):
            break
        state = OPENERS.index(match[0]) if match[0] in _CLOSERS else 0
        position = match.end()
    return 0
