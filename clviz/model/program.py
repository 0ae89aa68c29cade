"""A program: a manifest with every file that it names, read into memory."""

import bisect
from dataclasses import dataclass, field
from pathlib import Path

from clviz.model.base import Array, Frozen
from clviz.model.guesswork import Guesswork, Origin
from clviz.model.manifest import Manifest
from clviz.model.reading import Reading


class Source(Frozen):
    """Kernel source with its includes pasted in, so that it builds anywhere and is stored whole."""

    files: dict[str, str]  # as the user wrote them, main file first
    text: str
    spans: tuple[tuple[int, str, int], ...]  # from this line of `text`: this file, from this line

    @property
    def main(self) -> str:
        return next(iter(self.files))

    def line_of(self, file: str, line: int) -> str:
        """Empty if there is no such line."""
        lines = self.files.get(file, "").split("\n")
        return lines[line - 1] if 0 < line <= len(lines) else ""

    def locate(self, line: int) -> tuple[str, int]:
        """The file and line that a line of `text` came from."""
        spans_begun = bisect.bisect_right(self.spans, line, key=lambda span: span[0])
        first, file, offset = self.spans[max(0, spans_begun - 1)]
        return file, max(1, line - first + offset)


@dataclass(frozen=True, eq=False)
class Program:
    """All that a run needs from the user's files, so that nothing later reads the disk."""

    name: str
    manifest: Manifest
    source: Source
    python: dict[str, str] = field(default_factory=dict)  # file name: code, not yet run
    # Initial data from a file or the caller, by argument.
    data: dict[str, Array] = field(default_factory=dict)
    # Expected values from a file or the caller, by output.
    expected: dict[str, Array] = field(default_factory=dict)
    # What was read, by argument, or as NAME.expected for an output.
    readings: dict[str, Reading] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)  # where each of `source.files` lives
    manifest_path: Path | None = None
    built_in: bool = False
    guessed: bool = False  # there is no manifest file: the launch was proposed from the source
    captured: bool = False  # it is a launch that a capture kept
    kernel_names: tuple[str, ...] = ()  # the kernels that a guess could choose between
    reasons: dict[str, str] = field(default_factory=dict)  # why each guess was made
    guesswork: Guesswork = field(default_factory=lambda: Guesswork())

    def origin(self, key: str) -> Origin:
        """Of the setting with this key, such as `x.init`."""
        if key in self.guesswork.facts:
            return self.guesswork.facts[key].origin
        if self.guessed:
            return "guessed"
        return "captured" if self.captured else "stated"
