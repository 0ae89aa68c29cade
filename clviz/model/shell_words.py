"""A line of words, as this system's own shell would split it and want it quoted."""

import re
import shlex
import sys
from collections.abc import Iterable

_WINDOWS = sys.platform == "win32"
# On Windows a backslash is itself, unless it stands before a double quote.
_PIECE = re.compile(r'(\\*)"|\s|.', re.S)
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")  # to cmd and to PowerShell


def split_words(text: str, windows: bool = _WINDOWS) -> list[str]:
    """Raises ValueError for a quote that is never closed."""
    if not windows:
        return shlex.split(text)
    words: list[str] = []
    is_quoted = False
    is_in_word = False
    for piece in _PIECE.finditer(text):
        if piece[0].isspace() and not is_quoted:
            is_in_word = False
            continue
        if not is_in_word:
            words.append("")
            is_in_word = True
        if piece[1] is None:
            words[-1] += piece[0]
            continue
        pairs, is_escaped = divmod(len(piece[1]), 2)
        words[-1] += piece[1][:pairs] + ('"' if is_escaped else "")
        is_quoted ^= not is_escaped
    if is_quoted:
        raise ValueError("No closing quotation")
    return words


def quoted(word: str, windows: bool = _WINDOWS) -> str:
    if not windows:
        return shlex.quote(word)
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    escaped = re.sub(r'(\\*)"', r'\1\1\\"', word)
    return '"{}"'.format(re.sub(r"(\\+)\Z", r"\1\1", escaped))


def joined_words(words: Iterable[str], windows: bool = _WINDOWS) -> str:
    return " ".join(quoted(word, windows) for word in words)
