"""Finds the program's own line among the frames that the layer logged."""

import functools
import itertools
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from clviz.captures.environment import holds
from clviz.captures.tapes import TapeNote
from clviz.model.errors import ClvizError
from clviz.model.finding import EXCERPT_MARK
from clviz.reader.text import read_text

logger = logging.getLogger(__name__)

CONTEXT_LINES = 3
ADDR2LINE_S = 30
# Code that only passes the program's calls and accesses on.
_GO_BETWEENS = re.compile(r"lib(OpenCL|c|m|pthread|stdc\+\+|gcc_s|asan|ubsan|tsan|ffi)\b|ld-linux")
_SYSTEM_SOURCES = re.compile(r"^/usr/(include|lib)/|/CL/(cl|cl2|opencl)\.hpp$")
_PYTHON_LIBRARIES = re.compile(r"/(site|dist)-packages/|/lib/python\d")


@dataclass(frozen=True)
class Site:
    """A place in the host program: a file and line, or else a library and perhaps a symbol."""

    file: str | None = None
    line: int | None = None
    symbol: str = ""

    def __str__(self) -> str:
        if self.file is None:
            return "an unknown place"
        name = PurePath(self.file).name
        if self.line:
            return f"{name}:{self.line}"
        if not self.symbol:
            return name
        call = self.symbol if "(" in self.symbol else f"{self.symbol}()"
        return f"{call} of {name}"

    @property
    def at(self) -> str:
        """With its preposition: "at sim.c:54", or "in main() of sim"."""
        if self.file is None or self.line:
            return f"at {self}"
        return f"in {self}"

    def is_near(self, other: "Site") -> bool:
        """Whether their excerpts would overlap."""
        if self.file != other.file or not self.line or not other.line:
            return False
        return abs(self.line - other.line) <= 2 * CONTEXT_LINES


def excerpt(sites: Sequence[Site]) -> str:
    """The lines around some sites of one file, if the file is at hand."""
    file = sites[0].file
    marks = {site.line: EXCERPT_MARK for site in sites if site.line}
    if not file or not marks:
        return ""
    try:
        lines = read_text(Path(file)).text.split("\n")
    except ClvizError:
        return ""
    first = max(1, min(marks) - CONTEXT_LINES)
    shown = enumerate(lines[first - 1 : max(marks) + CONTEXT_LINES], first)
    return "\n".join(f"{marks.get(at, ' ')}{at:5}  {text:.160}".rstrip() for at, text in shown)


class Sites:
    """Those of one process, by the layer's numbers. Each is looked up only if it is asked for."""

    def __init__(self, notes: list[TapeNote]) -> None:
        self._frames = {note.numbers[0]: os.fsdecode(note.content) for note in notes}
        self.site = functools.cache(self._site)

    def _site(self, number: int) -> Site:
        frames = [line.split("\t") for line in self._frames.get(number, "").splitlines()]
        python = [frame[1:] for frame in frames if frame[0] == "python" and len(frame) == 3]
        native = [frame[1:] for frame in frames if frame[0] == "native" and len(frame) == 4]
        return _python_site(python) or _native_site(native)


def _python_site(frames: list[list[str]]) -> Site | None:
    """The user's own script if it is among them, or else the library that called pyopencl."""
    callers = [
        Site(file, int(line))
        for file, line in frames
        if "/pyopencl/" not in file and not file.startswith(("<pyopencl", "<generated", "<frozen"))
    ]
    own = [site for site in callers if not _PYTHON_LIBRARIES.search(site.file or "")]
    return next(iter(own or callers), None)


def _native_site(frames: list[list[str]]) -> Site:
    callers = [frame for frame in frames if not _GO_BETWEENS.match(PurePath(frame[0]).name)]
    if not callers:
        return Site()
    library = callers[0][0]
    # A frame of the same library may stand behind a wrapper from a system's header.
    own = list(itertools.takewhile(lambda frame: frame[0] == library, callers))
    places = _look_up(library, [int(offset) for _, offset, _ in own])
    for place in places:
        if place.line and not _SYSTEM_SOURCES.search(place.file or ""):
            return place
    # In a stripped library, addr2line names whichever exported function comes before.
    if places and places[0].symbol and holds(Path(library), b".symtab\0"):
        return Site(library, symbol=places[0].symbol)
    return Site(library, symbol=own[0][2])


def _look_up(library: str, offsets: list[int]) -> list[Site]:
    """Innermost first, through inlined functions too. Nothing, where there is no addr2line."""
    if not shutil.which("addr2line"):
        return []
    command = ["addr2line", "--functions", "--demangle", "--inlines", f"--exe={library}"]
    try:
        answer = subprocess.run(
            [*command, *map(hex, offsets)],
            capture_output=True,
            check=True,
            stdin=subprocess.DEVNULL,
            timeout=ADDR2LINE_S,
        )
    except (OSError, subprocess.SubprocessError) as error:
        logger.debug("addr2line failed on %s: %s", library, error)
        return []
    lines = os.fsdecode(answer.stdout).splitlines()
    sites = []
    for function, place in zip(lines[::2], lines[1::2], strict=False):
        symbol = function.removeprefix("??")
        if found := re.fullmatch(r"(.+):([1-9]\d*)( \(discriminator \d+\))?", place):
            sites.append(Site(os.path.normpath(found[1]), int(found[2]), symbol))
        else:
            sites.append(Site(symbol=symbol))
    return sites
