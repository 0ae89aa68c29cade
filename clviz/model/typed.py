"""Values as people type them, on the command line or in the window."""

import re
import shlex
from collections.abc import Iterable
from typing import Any

from clviz.model.errors import InputError


def number_or_text(text: int | float | str) -> int | float | str:
    if isinstance(text, str) and re.fullmatch(r"[+-]?[0-9]{1,30}", text):
        return int(text)
    if isinstance(text, str) and re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?", text):
        return float(text)
    return text


def typed_count(text: str) -> int | str:
    """300,002 and 1e6 are counts. Anything else stays text, for the spec to refuse."""
    if re.fullmatch(r"[0-9]{1,3}([, ][0-9]{3}){1,9}", text):
        return int(re.sub("[, ]", "", text))
    if re.fullmatch(r"[0-9]{1,3}\.[0-9]{3}", text):
        return f"{text} (write thousands with no point)"
    value = number_or_text(text)
    return int(value) if not isinstance(value, str) and value == int(value) else text


def build_choices(text: str) -> dict[str, Any]:
    """The spec's defines, include folders and other options, from a compiler command line."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""  # a backslash belongs to a Windows path
    try:
        return sorted_options(list(lexer))
    except ValueError as error:
        raise InputError(f"The build options cannot be read: {error}.") from None


def sorted_options(given: Iterable[str]) -> dict[str, Any]:
    """A compiler's words, with the -D and -I that reading the source depends on set apart from the rest."""
    words, defines, folders, others = iter(given), {}, [], []
    for word in words:
        if word[:2] not in ("-D", "-I"):
            others.append(word)
        elif not (value := word[2:] or next(words, "")):
            raise InputError(f"The build option {word} needs something after it.")
        elif word[:2] == "-I":
            folders.append(value)
        else:
            name, equals, meaning = value.partition("=")
            defines[name] = meaning if equals else "1"
    return {"defines": defines, "include_dirs": tuple(folders), "build_options": tuple(others)}
