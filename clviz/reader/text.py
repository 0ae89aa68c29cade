"""Text files as people save them, read and written back the same way."""

import codecs
import contextlib
import math
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from clviz.model.errors import InputError, closest
from clviz.model.guarding import current_guard
from clviz.model.paths import atomic_write
from clviz.model.units import size

MAX_TEXT_BYTES = 4 << 20
# Latin-1 has a character for every byte, so a comment in any other code page survives a save.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


@dataclass(frozen=True)
class TextFile:
    """A file's text, with what it takes to write it back as it was."""

    text: str  # lines end in "\n"
    encoding: str = "utf-8"
    newline: str = "\n"
    marked: bool = False  # it starts with a byte-order mark


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    with opened(path, limit_bytes) as file:
        return file.read()


@contextlib.contextmanager
def opened(path: Path, limit_bytes: int) -> Iterator[BinaryIO]:
    """A regular file within the limit. The system's refusals become messages."""
    current_guard().note(path)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise InputError(f"{path} is a folder or a device, not a file. Name a file.")
        if status.st_size > limit_bytes:
            raise InputError(
                f"{path} is {size(status.st_size)}, above the limit of {size(limit_bytes)} for "
                "its kind."
            )
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. {_similar(path)}") from None
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None


def _similar(path: Path) -> str:
    if close := closest(path.name, (file.name for file in path.parent.glob("*"))):
        return f"Did you mean '{close}'?"
    return "Check the name and the folder."


def is_file(path: Path) -> bool:
    """False also for a name that the system rejects, where `Path.is_file` raises."""
    try:
        return path.is_file()
    except OSError:
        return False


def decoded(raw: bytes) -> TextFile | None:
    """None for bytes that are not text."""
    matches = charset_normalizer.from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf)
    # Not the library's `best`, which finds "Â°" in cp1252 more plausible than "°" in UTF-8.
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None or "\0" in (text := str(match).removeprefix("\ufeff")):
        return None
    encoding = codecs.lookup(match.encoding).name
    if encoding == "utf-16":  # to be written back in the same byte order
        encoding += "-be" if raw.startswith(codecs.BOM_UTF16_BE) else "-le"
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return TextFile(lines, encoding, _newline(text), match.bom)


def read_text(path: Path, limit_bytes: int = MAX_TEXT_BYTES) -> TextFile:
    file = decoded(read_bytes(path, limit_bytes))
    if file is None:
        raise InputError(
            f"{path} is not text, or is UTF-16 with no byte-order mark. Save it as UTF-8."
        )
    return file


def _newline(text: str) -> str:
    if "\r\n" in text:
        return "\r\n"
    if "\r" in text and "\n" not in text:
        return "\r"
    return "\n"


def write_text(path: Path, file: TextFile) -> TextFile:
    """Returns what was written: UTF-8, if a character does not fit the file's own encoding."""
    text = file.text.replace("\n", file.newline)
    mark = "\ufeff" if file.marked else ""
    try:
        raw = (mark + text).encode(file.encoding)
    except UnicodeEncodeError:
        raw = text.encode(errors="replace")
        file = TextFile(file.text, "utf-8", file.newline)
    with atomic_write(path) as out:
        out.write(raw)
    return file
