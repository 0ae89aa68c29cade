"""The numbered places of a rewritten kernel, and the ledger that hands them out."""

import collections
import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, TypeVar

from clviz.engine.inspecting import MemorySpace, Mode
from clviz.model.units import shortened
from clviz.reader.clang import TranslationUnit
from clviz.reader.tree import CType, Syntax

MOST_TEXT = 90
CheckKind: TypeAlias = Literal[
    "born",  # a NaN or an infinity is made. The next site is `kept`
    "kept",  # ... and stored
    "overflow",
    "division",
    "mul24",
    "conversion",
    "read-only",
    "index",  # of a private array
    "pixel",
    "filter",
]


class NotUnderstoodError(Exception):
    """A kernel cannot be rewritten at all."""

    def __init__(self, line: int, why: str) -> None:
        super().__init__(why)
        self.line = line


@dataclass(eq=False, kw_only=True)
class KernelSite:
    """One place in the source. Lower numbers run first, which is what the replay relies on."""

    line: int  # of the text that is built
    text: str = ""
    number: int = 0
    function: str = ""
    loops: tuple["Block", ...] = ()  # the bodies around it in its function, outermost first


@dataclass(eq=False, kw_only=True)
class Block(KernelSite):
    """Code that the same lanes run from start to end. `line` is that of what decides who does."""

    role: Literal["entry", "branch", "body", "latch", "test", "rest", "call", "start"]
    above: "Block | None" = None  # the block in which that is decided
    # With any, it logs nothing: it runs as often as these together.
    sum_of: list["Block"] = field(default_factory=list)
    callee: str = ""
    # By line: operations by precision, and under "slow float" and its like those that take long.
    # "promoted" counts double operations that no double variable asked for.
    work: dict[int, collections.Counter[str]] = field(
        default_factory=lambda: collections.defaultdict(collections.Counter)
    )


@dataclass(eq=False, kw_only=True)
class AccessSite(KernelSite):
    """A load, store or atomic operation, outside private memory."""

    block: Block
    space: MemorySpace
    how: Mode
    object: int | None  # None where the source does not show which
    size_bytes: int
    align_bytes: int
    element_bytes: int  # what an index counts in
    is_member: bool = False
    vector: str = ""  # the text of the vector, if it takes some of one's components
    accumulates: bool = False  # a store to local memory of something read from it


@dataclass(eq=False, kw_only=True)
class CheckSite(KernelSite):
    """A place where a value can go wrong."""

    kind: CheckKind
    scalar: str = ""  # the type of the operands
    operands: tuple[str, ...] = ()  # their text
    detail: str = ""  # the operator, the type converted to, or the array's name
    element_bytes: int = 1


@dataclass(eq=False, kw_only=True)
class ValueSite(KernelSite):
    """An assignment whose value a followed work-item logs."""

    type: CType
    begins_a_turn: bool = False  # it is in the third part of a `for`


@dataclass(eq=False, kw_only=True)
class StatementSite(KernelSite):
    """A statement, which a followed work-item logs as it comes to it."""


SomeSite = TypeVar("SomeSite", bound=KernelSite)


class Ledger:
    """What the rewriting of one kernel has made so far, and where it now stands."""

    block: Block

    def __init__(self, unit: TranslationUnit, follows: bool) -> None:
        self.unit = unit
        self.follows = follows
        self.sites: list[KernelSite] = []
        self.gaps: list[tuple[int, str]] = []
        self.entries: dict[int, Block] = {}  # by the declaration of a function
        self.function = ""
        self.loops: tuple[Block, ...] = ()
        self.spare_bytes = {MemorySpace.GLOBAL: 0, MemorySpace.LOCAL: 0}
        # Loads, by their text, whose value a compiler would still hold.
        self.held: dict[str, AccessSite] = {}
        self._names = 0

    def add(self, site: SomeSite) -> SomeSite:
        site.number = len(self.sites)
        site.function = self.function
        site.loops = self.loops
        self.sites.append(site)
        return site

    def quote(self, node: Syntax) -> str:
        """A node's text, short enough for a sentence."""
        text = " ".join(self.unit.text_of(node).split())
        return shortened(text, MOST_TEXT)

    def temporary(self) -> str:
        self._names += 1
        return f"clviz_{self._names}"

    def count(self, line: int, precision: str, number: int = 1) -> None:
        self.block.work[line][precision] += number

    def visit(self, line: int) -> None:
        """Notes that a line runs with the current block, even if it does no arithmetic."""
        self.block.work[line].update(())

    def gap(self, line: int, what: str) -> None:
        if (line, what) not in self.gaps:
            self.gaps.append((line, what))

    def enter(self, block: Block) -> str:
        """Goes on in a new block. Returns the call that logs it."""
        block.above = block.above or self.block
        self.block = self.add(block)
        return mark(block)

    @contextlib.contextmanager
    def branch(self, line: int) -> Iterator[str]:
        """Code that only some lanes run, after which all go on together."""
        before = self.block
        held = dict(self.held)
        yield self.enter(Block(line=line, role="branch"))
        self.block = before
        self.held = {text: site for text, site in held.items() if text in self.held}

    def forget(self, variable: str) -> None:
        """A private variable has changed, so a load that names it is a new one."""
        name = re.compile(rf"\b{re.escape(variable)}\b")
        self.held = {text: site for text, site in self.held.items() if not name.search(text)}

    def splice(self, node: Syntax, parts: list[tuple[Syntax, str]]) -> str:
        """A node's text with some of its descendants replaced."""
        text = self.unit.text
        pieces = []
        done = node.start
        for part, new in sorted(parts, key=lambda pair: pair[0].start):
            if done <= part.start and part.end <= node.end:
                pieces += [text[done : part.start], new]
                done = part.end
        return "".join(pieces) + text[done : node.end]

    def traced(self, line: int, label: str, variable: str, kind: CType) -> str:
        """A statement that logs a private variable's value, if a work-item is being followed."""
        if not self.follows or kind.kind not in ("bool", "integer", "float", "record"):
            return ""
        site = self.add(ValueSite(line=line, text=label, type=kind))
        address = f"(private const uchar *)&{variable}"
        return f"clviz_value(clviz, {site.number}, {address}, {kind.size_bytes}); "


def mark(site: KernelSite) -> str:
    return f"clviz_mark(clviz, {site.number})"


def statements(*parts: str) -> str:
    """Statements as one expression, whose value is the last's. Every driver's compiler has this."""
    return "(({ " + "".join(parts) + " }))"
