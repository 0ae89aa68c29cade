"""Guesses the range of a launch, and which scalar arguments hold its sizes."""

import math
import re
from collections.abc import Container
from dataclasses import dataclass, field

from clviz.model.expression import Expression
from clviz.reader.guess.polynomial import Poly
from clviz.reader.guess.usage import (
    GLOBAL_IDS,
    GLOBAL_SIZES,
    GROUP_COUNTS,
    GROUP_IDS,
    LOCAL_IDS,
    LOCAL_SIZES,
    Usage,
)

_COUNT = re.compile(
    r"n|len|length|size|count|total|numel|items_arg"
    r"|(n|num|total)_?(items|elem\w*|values|points|samples|particles|bodies|neurons|cells|pixels)"
    r"|(item|element|array|data|vector|buffer|input)_?(count|size|len|length)",
    re.I,
)
_SIDES = (r"w|\w*width|nx|(n|num)?_?col(umn)?s", r"h|\w*height|ny|(n|num)?_?rows", r"d|\w*depth|nz")
_SIDE_NAMES = ("width", "height", "depth")
_SQUARE = "floor(sqrt(items))"
_CUBE = "floor((items + 0.5) ** (1 / 3))"
ITEMS = Poly.of("items")


@dataclass
class GuessedRange:
    """The range of a launch, and the values of the scalars that describe it to the kernel."""

    extents: list[Poly]  # the global size, in the manifest's names
    pad: bool
    reason: str
    # For each scalar, its value and why.
    sizes: dict[str, tuple[Expression, str]] = field(default_factory=dict)
    # The scalars that hold a width, a height and a depth.
    sides: list[str] = field(default_factory=list)
    known: dict[str, Poly] = field(default_factory=dict)  # for `Usage.end_of`

    @property
    def whole(self) -> Poly:
        return ITEMS if self.extents == [Poly.of(1)] else math.prod(self.extents, start=Poly.of(1))


def guess_geometry(
    usage: Usage, integers: list[str], given: Container[str], taken: Container[str]
) -> GuessedRange:
    """`given` names the scalars that the user has set, and `taken` every name that is in use."""
    tiled = [d + 1 for d, size in usage.tiles.items() if size > 1]
    dimensions = max([usage.dimensions, *tiled])
    if dimensions > 1:
        geometry = _grid(usage, integers, dimensions, taken)
    else:
        geometry = _line(usage, integers, given)
    if dimensions == 0:
        geometry.extents = [Poly.of(1)]
        geometry.pad = False
        geometry.reason = "The kernel never asks for an id, so one work-item runs it."
    flat = dimensions <= 1
    for d, extent in enumerate(geometry.extents):
        local = Poly.of("work_group" if flat else f"local_{'xyz'[d]}")
        groups = Poly.of("groups" if flat else f"ceil_div({extent}, {local})")
        geometry.known |= {GLOBAL_IDS[d]: extent, LOCAL_IDS[d]: local, LOCAL_SIZES[d]: local}
        geometry.known |= {GROUP_IDS[d]: groups, GROUP_COUNTS[d]: groups, GLOBAL_SIZES[d]: extent}
    if flat and geometry.pad:
        geometry.known[GLOBAL_SIZES[0]] = Poly.of("global_size")
    return geometry


def _limits(usage: Usage, d: int) -> list[tuple[Poly, int]]:
    """What the kernel keeps a global id below, scalars first.

    Each comes with the number of elements that one work-item covers.
    """
    found = []
    for left, limit in usage.guards:
        scale = left.factor(GLOBAL_IDS[d])
        is_nameable = all(name.isidentifier() for name in limit.names)
        is_count = limit.names or limit.factor() >= 16
        if left.names == {GLOBAL_IDS[d]} and scale >= 1 and is_nameable and is_count:
            found.append((limit, int(scale)))
    return sorted(found, key=lambda pair: not pair[0].names)


def _line(usage: Usage, integers: list[str], given: Container[str]) -> GuessedRange:
    limits = _limits(usage, 0)
    # A guard such as `i < offset` may come first, so a name that sounds like a count wins.
    limit, scale = min(
        limits, key=lambda pair: not _COUNT.fullmatch(pair[0].name or ""), default=(None, 1)
    )
    strides = {
        scalar
        for access in usage.accesses
        for by, scalar in access.strides
        if by in (GLOBAL_IDS[0], GROUP_IDS[0])
    }
    named = next(
        (name for name in integers if _COUNT.fullmatch(name) and name not in strides), None
    )
    if limit and limit.degree == 2 and limit.terms[0][1] == 1 and scale == 1:
        sides = sorted(
            limit.terms[0][0], key=lambda name: (not re.fullmatch(_SIDES[0], name, re.I), name)
        )
        why = f"One work-item for each of the {limit} elements that the kernel guards with."
        return GuessedRange([limit], True, why, _side_sizes(sides), sides)
    if limit and limit.degree == 1:
        count = min(limit.names)
        why = "The kernel compares the global id with it, so it is the item count."
        elements = int(scale / limit.terms[0][1]) or 1
    elif named:
        count = named
        why = "Its name says that it is the item count."
        elements = 1
    elif limit and limit.number:
        extent = Poly.of(-(-limit.number // scale))
        return GuessedRange([extent], True, f"The kernel stops at {limit.number}.")
    else:
        why = "One work-item for each item. Not padded: there is no count to guard with."
        return GuessedRange([ITEMS], False, why)
    reason = (
        "One work-item for each item, padded to whole groups because the kernel takes the count "
        f"{count}."
    )
    geometry = GuessedRange([ITEMS], True, reason, {count: (str(ITEMS * elements), why)})
    if count in given:  # every size then follows the user's value, whatever the item count is
        geometry.extents = [Poly.of(count).over(Poly.of(elements)) or ITEMS]
    else:
        geometry.known[count] = ITEMS * elements
    return geometry


def _side_sizes(sides: list[str]) -> dict[str, tuple[Expression, str]]:
    distinct = list(dict.fromkeys(sides))
    sizes: dict[str, tuple[Expression, str]] = {}
    for name in distinct:
        value = _SQUARE if len(sides) == 2 else _CUBE
        if name == distinct[-1] and len(distinct) == len(sides):
            value = f"max(1, items // {' // '.join(distinct[:-1])})"
        sizes[name] = value, "It is a side of the range, and the sides multiply to the item count."
    return sizes


def _grid(
    usage: Usage, integers: list[str], dimensions: int, taken: Container[str]
) -> GuessedRange:
    strides = [
        (a, by, scalar) for a in usage.accesses for by, scalar in a.strides if by in GLOBAL_IDS
    ]
    extents: list[Poly] = []
    pad = not usage.geometry & set(GLOBAL_SIZES)
    for d in range(dimensions):
        guarded = [
            limit
            for limit, scale in _limits(usage, d)
            if scale == 1 and (limit.name or limit.number)
        ]
        pitches = [
            scalar
            for access, _, scalar in strides
            if access.index and access.index.factor(GLOBAL_IDS[d]) == 1
        ]
        named = [
            name
            for name in integers
            if re.fullmatch(_SIDES[d], name, re.I) and Poly.of(name) not in extents
        ]
        square = [name for name in integers if _COUNT.fullmatch(name)]
        fixed = _constant_pitch(usage, d)
        own = _SIDE_NAMES[d] if _SIDE_NAMES[d] not in taken else f"range_{_SIDE_NAMES[d]}"
        candidates = [*guarded, *map(Poly.of, [*pitches, *named, *square]), *fixed, Poly.of(own)]
        extents.append(candidates[0])
        pad = pad and bool(guarded or named)
    sides = [extent.name or str(extent) for extent in extents]
    sizes = {name: size for name, size in _side_sizes(sides).items() if name.isidentifier()}
    for _, _, scalar in strides:  # such as the inner size of a matrix product
        why = "It is the length of a row, taken to be as long as the range is wide."
        sizes.setdefault(scalar, (sides[0], why))
    ending = "not padded, because the kernel may not guard every side"
    if pad:
        ending = "padded to whole groups"
    reason = f"The kernel uses {dimensions} dimensions; {ending}."
    return GuessedRange(extents, pad, reason, sizes, sides)


def _constant_pitch(usage: Usage, d: int) -> list[Poly]:
    """`y * 640 + x` shows the width."""
    indices = [
        access.index
        for access in usage.accesses
        if access.index and access.index.factor(GLOBAL_IDS[d]) == 1
    ]
    pitches = [
        index.factor(other) for index in indices for other in GLOBAL_IDS if index.factor(other) > 4
    ]
    return [Poly.of(min(pitches))] if pitches else []
