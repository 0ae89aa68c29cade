"""What a kernel does with its arguments, as far as can be told without running it."""

import functools
import keyword
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from clviz.model.expression import RESERVED_NAMES
from clviz.reader.guess.polynomial import Poly

# In a polynomial, a name that starts with @ varies while the kernel runs, and one with # is a size
# of the launch.
GLOBAL_IDS = ["@global0", "@global1", "@global2"]
LOCAL_IDS = ["@local0", "@local1", "@local2"]
GROUP_IDS = ["@group0", "@group1", "@group2"]
GLOBAL_SIZES = ["#global0", "#global1", "#global2"]
LOCAL_SIZES = ["#local0", "#local1", "#local2"]
GROUP_COUNTS = ["#group0", "#group1", "#group2"]
LOADED = "@loaded:"  # followed by the integer buffer that the value came from
# The sources of a value are scalar arguments, LOADED buffers of any type, and these.
FOLDED = "@folded:"  # followed by a buffer whose value was cut down to a few possibilities
ROUGH = "@rough"  # the polynomial is only one of the values that it may have
STALE = "@stale"  # the polynomial is its value in the first round of a loop
Sources: TypeAlias = frozenset[str]
Guard: TypeAlias = tuple[Poly, Poly]  # something that varies, and what it stays below
AccessKind: TypeAlias = Literal["read", "write", "add", "update", "atomic"]


def alias(arg: str) -> str:
    """What expressions call a scalar argument: its own name, unless that is taken there."""
    return f"{arg}_arg" if arg in RESERVED_NAMES or keyword.iskeyword(arg) else arg


def varies(poly: Poly) -> bool:
    return any(name[0] == "@" for name in poly.names)


@dataclass
class Access:
    """One place where the kernel touches a buffer."""

    buffer: str
    kind: AccessKind
    index: Poly | None  # of the first element touched; None if it cannot be followed
    width: int  # elements touched
    loops: tuple[str, ...]  # the counters of the loops around it
    conditions: int  # around it, not counting a plain bounds guard
    member: str = ""
    sources: Sources = frozenset()  # of the index
    path: Sources = frozenset()  # of the tests that lead here
    guards: tuple[Guard, ...] = ()  # those that hold here
    test: str = ""  # the innermost of its conditions, as written

    @property
    def is_exact(self) -> bool:
        return self.index is not None and self.sources.isdisjoint((ROUGH, STALE))

    @property
    def strides(self) -> Iterator[tuple[str, str]]:
        """Each varying name that is multiplied by a scalar argument, with that argument."""
        for names, _ in self.index.terms if self.index else ():
            if len(names) == 2 and names[0][0] == "@" and names[1].isidentifier():
                yield names[0], names[1]


@dataclass
class Usage:
    """All that was seen in one walk through a kernel."""

    accesses: list[Access] = field(default_factory=list)
    guards: list[Guard] = field(default_factory=list)  # wherever they hold
    # A varying name is below the first divided by the second.
    bounds: dict[str, tuple[Poly, Poly]] = field(default_factory=dict)
    loop_counters: set[str] = field(default_factory=set)
    geometry: set[str] = field(default_factory=set)  # the ids and sizes that the kernel asks for
    steering: set[str] = field(default_factory=set)  # arguments that an index or a loop depends on
    offsets: set[str] = field(default_factory=set)  # integer buffers whose values start a loop
    # For each dimension, the local size that the code is written for.
    tiles: dict[int, int] = field(default_factory=dict)
    pixel_types: dict[str, str] = field(default_factory=dict)
    minded: set[str] = field(default_factory=set)  # ids tested against more than their count
    mentioned: set[str] = field(default_factory=set)  # every name in the code that was followed
    group_hints: set[int] = field(default_factory=set)  # numbers that may be a work-group's side
    # For each dimension, the numbers that its group id is multiplied by.
    group_steps: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    recast: set[str] = field(default_factory=set)  # buffers that are read as some wider type
    uses_local_array: bool = False
    nests: set[tuple[Poly, ...]] = field(default_factory=set)  # the rounds of loops within loops
    trips: set[str] = field(default_factory=set)  # the sources of the tests of loops
    # By line, the sources of its indices into local and private memory, and of the tests that
    # lead to it.
    index_sources: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    path_sources: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))

    def of(self, buffer: str) -> list[Access]:
        return self._by_buffer.get(buffer, [])

    @functools.cached_property
    def _by_buffer(self) -> dict[str, list[Access]]:
        """Asked for only once the walk is over."""
        found = defaultdict(list)
        for access in self.accesses:
            found[access.buffer].append(access)
        return found

    @property
    def dimensions(self) -> int:
        return max((int(name[-1]) + 1 for name in self.geometry), default=0)

    def rounds_down(self, index: Poly) -> bool:
        """Whether it scales a quotient, so that `end_of` is right only if nothing remains."""
        for names, factor in index.terms:
            for name in self.bounds.keys() & set(names):
                scale = Poly(((names, factor),)).over(Poly.of(name))
                divisor = self.bounds[name][1]
                if Poly.of(1) not in (scale, divisor) and scale != divisor:
                    return True
        return False

    def end_of(self, poly: Poly, known: Mapping[str, Poly], depth: int = 0) -> Poly:
        """One more than the largest value. Raises LookupError where there is no telling.

        `known` holds what each id stays below, and the value of other names.
        """

        def largest(name: str) -> Poly:
            if name[0] != "@":
                return known.get(name, Poly.of(name))
            if name in known:
                return known[name] - 1
            dividend, divisor = self.bounds[name]
            if depth > 8 or varies(divisor):
                raise LookupError
            largest_divisor = self.end_of(divisor, known, depth + 1) - 1
            end = self.end_of(dividend - 1, known, depth + 1).over(largest_divisor)
            if end is None:
                raise LookupError
            return end - Poly.of(end.factor()) + (math.ceil(end.factor()) - 1)

        # A term that is subtracted is largest when what varies in it is zero.
        kept = [
            (names, factor)
            for names, factor in poly.terms
            if factor > 0 or not varies(Poly(((names, factor),)))
        ]
        terms = (math.prod(map(largest, names), start=Poly.of(factor)) for names, factor in kept)
        return sum(terms, Poly.of(1))
