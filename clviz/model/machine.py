"""Where an engine runs. This is no part of a spec, so no file can make clviz connect or run it."""

import re
import shlex
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from clviz.model.errors import InputError

MOST_CHARACTERS = 2000


def command_words(text: str, what: str) -> tuple[str, ...]:
    """Split as a shell would split it. No shell sees it unquoted, so `;` and `$` are only text."""
    if len(text) > MOST_CHARACTERS or re.search(r"[\x00-\x08\x0a-\x1f]", text):
        raise InputError(f"{what} must be one line of at most {MOST_CHARACTERS:,} characters.")
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise InputError(f"{what} cannot be read: {str(error).lower()}.") from None


@dataclass(frozen=True)
class Machine:
    """A host that ssh reaches, a command to put before the engine's, both, or neither."""

    host: str = ""
    via: tuple[str, ...] = ()

    @classmethod
    def of(cls, host: str | None = None, via: str | None = None) -> Self:
        """From what a user typed."""
        name = (host or "").strip()
        if name and not re.fullmatch(r"[\w\[][\w.@:%/\[\]+-]{0,254}", name):
            raise InputError(
                f"'{name:.80}' is not the name of a host. Give it as you would to ssh, such as "
                "gpu1 or me@gpu1.example.org. Ports and keys belong in ~/.ssh/config."
            )
        return cls(name, command_words(via or "", "The command to go through"))

    @property
    def plain_host(self) -> str:
        """Empty where a command stands between, as the host alone would then be another machine."""
        return "" if self.via else self.host

    @property
    def flags(self) -> list[str]:
        """What chooses it on the command line."""
        given = {"--host": self.host, "--via": shlex.join(self.via)}
        return [word for flag, value in given.items() if value for word in (flag, value)]

    @property
    def label(self) -> str:
        """What devices and results are named with. It is empty for this machine."""
        if not self.via:
            return self.host
        program = PurePath(self.via[0]).name
        return f"{self.host} via {program}" if self.host else program


HERE = Machine()
