"""Reads Oclgrind's log. It exits with 0 whatever it finds, so the log is all there is."""

import re
from dataclasses import dataclass

_BUFFER_BITS = 48  # an address is a buffer's number, then an offset of this many bits
_ADDRESS = re.compile(r"(global|local|private|constant) memory address 0x([0-9a-f]{1,16})\b")
_SIZE = re.compile(r"of size (\d{1,12})")
_KERNEL = re.compile(r"Kernel:\s+(\S+)")
_ITEM = re.compile(r"Global\((\d{1,18}),(\d{1,18}),(\d{1,18})\) Local\([\d,]+\) Group\(([\d,]+)\)")
_GROUP = re.compile(r"(?:Work-group:\s+|[Ee]ntity:\s+Group)\((\d{1,18}),(\d{1,18}),(\d{1,18})\)")
_LINE = re.compile(r"At line (\d{1,9})(?: \(column \d+\))? of (.*):")
_KINDS = (
    (r"FATAL ERROR", "fatal"),  # first, as it names a source file such as Uninitialized.cpp
    (r"data race", "data-race"),
    (r"^Invalid (read|write) of size|exceeds static array size", "out-of-bounds"),
    (r"not aligned|[Uu]naligned", "misaligned"),
    (r"divergence detected \(barrier", "barrier-divergence"),
    (r"divergence detected|without waiting for events|[Ii]nvalid wait event", "async-copy"),
    (r"[Uu]ninitiali[sz]ed", "uninitialised"),
    (r"suppressing further errors", "suppressed"),
    (r"^Invalid ", "invalid-operation"),
)


@dataclass(frozen=True)
class Side:
    """One work-item's part in a report. A race has two."""

    item: tuple[int, ...] | None
    group: str
    line: int | None  # of the text that was built
    instruction: str

    @property
    def atomic(self) -> bool:
        return bool(re.search(r"call .*@_Z\d+atom", self.instruction))

    @property
    def reads(self) -> bool:
        return bool(re.search(r"= load |call .*@_Z\d+(vload|read_image)", self.instruction))


@dataclass(frozen=True)
class LogEntry:
    """One report. Only this module knows the words that Oclgrind uses for it."""

    kind: str
    title: str
    kernel: str
    space: str
    buffer: int | None
    offset: int  # bytes from the buffer's start; negative before it
    size_bytes: int
    group: tuple[int, ...] | None  # where a whole work-group is named
    sides: tuple[Side, ...]
    remark: str

    @property
    def reads(self) -> bool:
        """For a race, whether one of the two sides does."""
        return "read" in self.title.lower()

    @property
    def writes(self) -> bool:
        return bool(re.search("write|written", self.title))

    @property
    def branches(self) -> bool:
        return "control" in self.title.lower()

    @property
    def leads(self) -> bool:
        """Whether it is the most telling of its kind: a stray write, or a read that races one."""
        if self.kind == "data-race":
            return self.reads
        return self.kind == "out-of-bounds" and self.writes


def parse_log(log: str) -> list[LogEntry]:
    """An entry is a line at the margin and the indented lines under it."""
    blocks: list[list[str]] = []
    for line in log.split("\n"):
        if line[:1].strip():
            blocks.append([line])
        elif blocks and line.strip():
            blocks[-1].append(line.strip())
    return [entry for title, *body in blocks if (entry := _entry(title.strip(), body))]


def _entry(title: str, body: list[str]) -> LogEntry | None:
    kind = next((kind for pattern, kind in _KINDS if re.search(pattern, title)), None)
    if kind is None:
        return None
    kernel = ""
    remark = ""
    group = None
    sides = []
    item: re.Match[str] | None = None
    previous = ""
    quoted = False
    for line in body:
        at = _LINE.fullmatch(line)
        if quoted:  # the user's own line, which could look like anything
            quoted = False
        elif at or line.startswith("Debugging information not available"):
            number = int(at[1]) if at and at[2].endswith("input.cl") else None
            ids = tuple(int(item[axis]) for axis in (1, 2, 3)) if item else None
            sides.append(Side(ids, item[4] if item else "", number or None, previous))
            item = None
            quoted = bool(at)
        elif found := _KERNEL.match(line):
            kernel = found[1]
        elif found := _ITEM.search(line):
            item = found
        elif found := _GROUP.search(line):
            group = tuple(map(int, found.groups()))
        elif line.startswith("Only "):
            remark = line
        previous = line
    space, buffer, offset = _address(title)
    size = _SIZE.search(title)
    return LogEntry(
        kind,
        title,
        kernel,
        space,
        buffer,
        offset,
        int(size[1]) if size else 0,
        group,
        tuple(sides),
        remark,
    )


def _address(title: str) -> tuple[str, int | None, int]:
    """The address space, the buffer's number, and the offset into it."""
    match = _ADDRESS.search(title)
    if not match:
        return "", None, 0
    address = int(match[2], 16)
    # An index of -1 borrows from the buffer's number, so round to the nearest buffer.
    buffer = (address + (1 << (_BUFFER_BITS - 1))) >> _BUFFER_BITS
    return match[1], buffer, address - (buffer << _BUFFER_BITS)
