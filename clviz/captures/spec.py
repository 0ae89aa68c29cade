"""What the user asked of a capture."""

import re
from pathlib import Path, PurePath
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator

from clviz.model.base import Frozen
from clviz.model.errors import InputError, reason_of
from clviz.model.kept import launch_named
from clviz.model.machine import HERE, Machine
from clviz.model.shell_words import joined_words, split_words
from clviz.reader.text import is_file

EVERY_LAUNCH = "all"
EVERY_FIRST = ":1"
EVERY_NUMBER = ":all"  # `EVERY_LAUNCH`, as the layer takes it
RECORD_MIB = 128  # these two are the default budgets
KEEP_MIB = 512
MOST_MIB = 8192


def _entries(value: Any) -> Any:
    """One text or several, each of which may be a list with commas."""
    texts = [value] if isinstance(value, str) else value or ()
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        return value
    parts = (part.strip() for text in texts for part in text.split(","))
    return tuple(dict.fromkeys(filter(None, parts)))


def larger_budget(mib: int) -> int:
    """One to suggest, which is never more than would be accepted."""
    return min(MOST_MIB, 4 * mib)


def folder_on(machine: Machine, typed: str) -> str:
    """Here it is made whole, so that a file can say where its program ran."""
    if machine == HERE:
        try:
            return str(Path(typed).expanduser().absolute())
        except RuntimeError:
            raise InputError(f"There is no folder {typed}: it names no user's home.") from None
    if typed == "~":  # a relay starts in the home folder
        return ""
    return typed.removeprefix("~/")


def words_of(command: str) -> list[str]:
    """Split as a shell would split it, though no shell runs. A program's own path stays whole."""
    if is_file(Path(command)):
        return [command]
    try:
        return split_words(command)
    except ValueError as error:
        raise InputError(f"The command cannot be read: {str(error).lower()}.") from None


class CaptureSpec(Frozen):
    """The command and the options. The environment is no part of it, and is never stored."""

    command: tuple[str, ...] = Field(min_length=1)
    folder: str = ""  # where it runs; empty for the current one
    check: bool = False
    keep: tuple[str, ...] = ()
    watch: tuple[str, ...] = ()
    reference: str | None = None
    device_times: bool = True
    record_mib: int = Field(RECORD_MIB, ge=1, le=MOST_MIB)
    keep_mib: int = Field(KEEP_MIB, ge=1, le=MOST_MIB)

    _split = field_validator("keep", "watch", mode="before")(_entries)

    @field_validator("command")
    @classmethod
    def _has_no_nul(cls, words: tuple[str, ...]) -> tuple[str, ...]:
        if any("\0" in word for word in words):
            raise ValueError("it holds a NUL character")
        return words

    @field_validator("keep")
    @classmethod
    def _names_launches(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in entries:
            if entry != EVERY_FIRST:
                launch_named(entry)
        return entries

    @field_validator("watch")
    @classmethod
    def _names_arguments(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in entries:
            if not re.fullmatch(r"\w+\.\w+", entry):
                raise ValueError(f"'{entry:.80}' is not of the form KERNEL.ARG, such as step.Vout")
        return entries

    @classmethod
    def of(cls, **choices: Any) -> Self:
        """From a user's choices, with a readable error for a bad one."""
        if not choices.get("command"):
            raise InputError("There is no program to capture. Give its command.")
        try:
            return cls(**choices)
        except ValidationError as error:
            first = error.errors()[0]
        raise InputError(f"The capture's {first['loc'][0]} is wrong: {reason_of(first)}.")

    @property
    def command_text(self) -> str:
        return joined_words(self.command)

    def as_command(self, *flags: str) -> str:
        """The same capture on the command line, with any flags that are no part of a spec."""
        words = ["clviz", "capture", *flags]
        if self.check:
            words.append("--check")
        if not self.device_times:
            words.append("--no-device-times")
        values = {
            "--folder": self.folder,
            "--keep": ",".join(self.keep),
            "--watch": ",".join(self.watch),
            "--reference": self.reference,
            "--record-mib": None if self.record_mib == RECORD_MIB else self.record_mib,
            "--keep-mib": None if self.keep_mib == KEEP_MIB else self.keep_mib,
        }
        for flag, value in values.items():
            if value:
                words += [flag, str(value)]
        return joined_words([*words, "--", *self.command])

    @property
    def program_name(self) -> str:
        """For an interpreter, the script or archive says more than the interpreter's own name."""
        names = [PurePath(word).name for word in self.command]
        if re.fullmatch(r"(python|java|bash|sh|julia|node)[\d.]*", names[0]):
            return next((name for name in names[1:] if re.fullmatch(r"\w.*\.\w+", name)), names[0])
        return names[0]

    @property
    def kept_for_user(self) -> tuple[str, ...]:
        """Each entry of `keep` as KERNEL:N, where an empty kernel stands for all."""
        entries = []
        for entry in self.keep:
            if entry == EVERY_LAUNCH:
                entries.append(EVERY_NUMBER)
            elif entry == EVERY_FIRST:
                entries.append(entry)
            else:
                kernel, number = launch_named(entry)
                entries.append(f"{kernel}:{number or 1}")
        return tuple(entries)

    @property
    def needs_source(self) -> bool:
        """Whether kernels must come from their source, and not from a program's own cache."""
        return bool(self.check or self.keep or self.watch or self.reference)
