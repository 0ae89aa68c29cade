"""Keeps an output from overwriting an input or another output, under any of its names."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from clviz.model.errors import InputError
from clviz.model.paths import check_can_write


class ClashError(InputError):
    """One file is named both as an output and as something else."""

    code = "same-file"


@dataclass
class FileGuard:
    """The files that one command or call has read, and those that it means to write.

    Outputs are claimed first, so a clash shows as soon as the input is opened, before measuring.
    """

    inputs: set[Path] = field(default_factory=set)
    outputs: list[Path] = field(default_factory=list)

    def claim(self, output: Path) -> None:
        if other := next((each for each in self.outputs if _is_same(each, output)), None):
            raise ClashError(f"{_both(output, other)} two outputs. Give each a name of its own.")
        self.check(output)
        self.outputs.append(output)

    def check(self, output: Path) -> None:
        for path in self.inputs:
            _refuse_if_same(output, path)
        check_can_write(output)

    def note(self, path: Path) -> None:
        self.inputs.add(path.absolute())
        for output in self.outputs:
            _refuse_if_same(output, path)


_current: ContextVar[FileGuard | None] = ContextVar("guard", default=None)


@contextlib.contextmanager
def guarding() -> Iterator[FileGuard]:
    """Notes each file that this thread reads inside the block."""
    guard = FileGuard()
    token = _current.set(guard)
    try:
        yield guard
    finally:
        _current.reset(token)


def current_guard() -> FileGuard:
    """Outside any block, one that knows of no file."""
    return _current.get() or FileGuard()


def _is_same(one: Path, other: Path) -> bool:
    """Through symbolic and hard links, and for files that do not exist yet."""
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return _resolved(one) == _resolved(other)


def _resolved(path: Path) -> str:
    try:
        return os.path.normcase(os.path.realpath(path))
    except ValueError:
        return str(path)


def _both(output: Path, other: Path) -> str:
    if output.absolute() == other.absolute():
        return f"{output} is named as"
    return f"{output} and {other} are one file, which is named as"


def _refuse_if_same(output: Path, path: Path) -> None:
    if _is_same(output, path):
        raise ClashError(
            f"{_both(output, path)} an output and also as an input. It was left alone. Choose "
            "another name for the output."
        )
