"""How an option is named, typed and explained. The options themselves are the fields of `Spec`."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from clviz.model.errors import InputError

Kind: TypeAlias = Literal[
    "text",
    "count",  # a whole number, or for a work-group also a shape or auto
    "number",
    "choice",  # one of `Option.choices`
    "switch",
    "table",  # NAME=VALUE, any number of times
    "paths",  # any number of files or folders
    "words",  # a compiler's command line
]
Section: TypeAlias = Literal["main", "more", "build", "parameters"]


@dataclass(frozen=True)
class Choice:
    """One value of an option that has only a few."""

    value: str
    label: str
    tip: str


@dataclass(frozen=True, kw_only=True)
class Option:
    """All that the command line, Python, the window, sweeps and the manual know of one option."""

    label: str  # the caption of its control
    help: str  # one sentence, for --help and the manual
    kind: Kind = "text"
    metavar: str = ""
    default: str = ""  # in words, for the manual
    choices: tuple[Choice, ...] = ()
    section: Section | None = "more"  # of the window's form; None has no control of its own
    tip: str = ""  # the control's tooltip, where there is more to teach than `help` says
    placeholder: str = ""
    in_check: bool = False  # Check takes it too
    check_help: str = ""  # where it means something else to Check
    affects_reading: bool = False  # the kernel's files are read differently when it changes
    belongs_to_kernel: bool = False  # the window keeps a value for each kernel
    # These follow from the field's name unless they are given.
    name: str = ""
    flag: str = ""
    keyword: str = ""
    noun: str = ""  # inside a sentence: "work-group 64"
    subject: str = ""  # at the start of a refusal: "Work-group size cannot be 0"


def number_or_text(text: int | float | str) -> int | float | str:
    if not isinstance(text, str):
        return text
    if re.fullmatch(r"[+-]?[0-9]{1,30}", text):
        return int(text)
    if re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?", text):
        return float(text)
    return text


def typed_count(text: str) -> int | str:
    """300,002 and 1e6 are counts. Anything else stays text, for the spec to refuse."""
    if re.fullmatch(r"[0-9]{1,3}([, ][0-9]{3}){1,9}", text):
        return int(re.sub("[, ]", "", text))
    if re.fullmatch(r"[0-9]{1,3}\.[0-9]{3}", text):
        return f"{text} (write thousands with no point)"
    value = number_or_text(text)
    if not isinstance(value, str) and value == int(value):
        return int(value)
    return text


def build_choices(text: str) -> dict[str, Any]:
    """The spec's defines, include folders and other options, from a compiler command line."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split = True
    lexer.escape = ""  # a backslash belongs to a Windows path
    lexer.commenters = ""
    try:
        return sorted_options(list(lexer))
    except ValueError as error:
        raise InputError(f"The build options cannot be read: {error}.") from None


def sorted_options(given: Iterable[str]) -> dict[str, Any]:
    """A compiler's words, with the -D and -I that reading the source depends on set apart."""
    words = iter(given)
    defines = {}
    folders = []
    others = []
    for word in words:
        if not word.startswith(("-D", "-I")):
            others.append(word)
            continue
        value = word[2:] or next(words, "")
        if not value:
            raise InputError(f"The build option {word} needs something after it.")
        if word.startswith("-I"):
            folders.append(value)
        else:
            name, equals, meaning = value.partition("=")
            defines[name] = meaning if equals else "1"
    return {"defines": defines, "include_dirs": tuple(folders), "build_options": tuple(others)}
