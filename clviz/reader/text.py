"""Text files as people save them, read and written back the same way."""

import codecs
import stat
from dataclasses import dataclass
from pathlib import Path

from clviz.model.errors import InputError, closest
from clviz.model.paths import atomic_write
from clviz.model.units import size

MAX_TEXT_BYTES = 4 << 20
# Each name also says that the file starts with a byte-order mark.
_MARKED = {
    "utf-8-sig": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}


@dataclass(frozen=True)
class TextFile:
    """A file's text, with what it takes to write it back as it was."""

    text: str  # lines end in "\n"
    encoding: str = "utf-8"
    newline: str = "\n"


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise InputError(f"{path} is a folder or a device, not a file. Name a file.")
        if status.st_size > limit_bytes:
            raise InputError(
                f"{path} is {size(status.st_size)}, above the limit of {size(limit_bytes)} for "
                "its kind."
            )
        return path.read_bytes()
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


def read_text(path: Path, limit_bytes: int = MAX_TEXT_BYTES) -> TextFile:
    raw = read_bytes(path, limit_bytes)
    encoding = next((name for name, mark in _MARKED.items() if raw.startswith(mark)), "utf-8")
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError:
        text = raw.decode("latin-1")
        encoding = "latin-1"
    if "\0" in text:
        raise InputError(
            f"{path} is not text, or is UTF-16 with no byte-order mark. Save it as UTF-8."
        )
    return TextFile(text.replace("\r\n", "\n").replace("\r", "\n"), encoding, _newline(text))


def _newline(text: str) -> str:
    if "\r\n" in text:
        return "\r\n"
    if "\r" in text and "\n" not in text:
        return "\r"
    return "\n"


def write_text(path: Path, file: TextFile) -> TextFile:
    """Returns what was written: UTF-8, if a character does not fit the file's own encoding."""
    text = file.text.replace("\n", file.newline)
    mark = "\ufeff" if file.encoding.startswith("utf-16-") else ""
    try:
        raw = (mark + text).encode(file.encoding)
    except UnicodeEncodeError:
        raw = text.encode(errors="replace")
        file = TextFile(file.text, "utf-8", file.newline)
    with atomic_write(path) as out:
        out.write(raw)
    return file
