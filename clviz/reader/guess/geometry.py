"""Guesses the range of a launch, and which scalar arguments hold its sizes."""

import math
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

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
SIDES = (r"w|\w*width|nx|\w*col(umn)?s", r"h|\w*height|ny|\w*rows", r"d|\w*depth|nz")
PITCH = re.compile(r"\w*(step|stride|pitch)(\d*|_\w+)", re.I)
_GROUP_MACRO = re.compile(
    r"(WGS?|L(?=SIZE)|LOCAL|GRP|GROUP|WORK_?GROUP|(THREAD_)?BLOCK)_?(SIZE|DIM)?_?(?P<axis>[XY01]?)"
)
_AXES = {"": 0, "X": 0, "0": 0, "Y": 1, "1": 1}
_SIDE_NAMES = ("width", "height", "depth")
_SQUARE = "floor(sqrt(items))"
_CUBE = "floor((items + 0.5) ** (1 / 3))"
LARGEST_FACTOR = 16  # with a larger one, `i < factor * n` says that n counts blocks, not items
ITEMS = Poly.of("items")
ONE_GROUP = Poly.of("work_group")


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
    guarded_by: set[str] = field(default_factory=set)  # the scalars that the ids are kept below
    is_derived: bool = False  # every id has a guard, or there is no id
    tile: int = 1  # elements of the count that one work-item covers

    @property
    def whole(self) -> Poly:
        if self.extents in ([Poly.of(1)], [ONE_GROUP]):
            return ITEMS
        return math.prod(self.extents, start=Poly.of(1))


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
        _square_if_pitched(geometry, integers)
    if dimensions == 0:
        geometry.extents = [Poly.of(1)]
        geometry.pad = False
        geometry.is_derived = True
        geometry.reason = "The kernel never asks for an id, so one work-item runs it."
    elif dimensions == 1 and not usage.geometry & {GLOBAL_IDS[0], GROUP_IDS[0], GLOBAL_SIZES[0]}:
        geometry.extents = [Poly.of(usage.tiles[0]) if has_fixed_tile(usage, 1) else ONE_GROUP]
        geometry.pad = False
        geometry.is_derived = True
        geometry.reason = "The kernel cannot tell its groups apart, so one group runs it."
    flat = dimensions <= 1
    for d, extent in enumerate(geometry.extents):
        local = Poly.of("work_group" if flat else f"local_{'xyz'[d]}")
        groups = Poly.of("groups" if flat else f"ceil_div({extent}, {local})")
        geometry.known |= {GLOBAL_IDS[d]: extent, LOCAL_IDS[d]: local, LOCAL_SIZES[d]: local}
        geometry.known |= {GROUP_IDS[d]: groups, GROUP_COUNTS[d]: groups, GLOBAL_SIZES[d]: extent}
    if flat and geometry.pad:
        geometry.known[GLOBAL_SIZES[0]] = Poly.of("global_size")
    return geometry


def _square_if_pitched(geometry: GuessedRange, integers: list[str]) -> None:
    """A work-item may have a whole row or column of a picture."""
    sides = [name for name in geometry.sizes if re.fullmatch("|".join(SIDES[:2]), name, re.I)]
    if len(sides) == 1 and any(map(PITCH.fullmatch, integers)):
        geometry.sides = sides * 2


def has_fixed_tile(usage: Usage, dimensions: int) -> bool:
    """Whether the code is written for one work-group size."""
    has_all = all(d in usage.tiles for d in range(dimensions))
    return has_all and not usage.geometry & set(LOCAL_SIZES)


def _may_be_padded(usage: Usage, d: int, limit: Poly) -> bool:
    """Whether a test of this id is a bounds guard, by its name or by all that it covers."""
    if any(re.fullmatch(f"{_COUNT.pattern}|{'|'.join(SIDES)}", n, re.I) for n in limit.names):
        return True
    return all(
        any(GLOBAL_IDS[d] in left.names for left, _ in access.guards)
        for access in usage.accesses
        if access.index and GLOBAL_IDS[d] in access.index.names
    )


def named_group(macros: Mapping[str, object], dimensions: int) -> tuple[int, ...] | None:
    """Hosts often pass the work-group to the compiler, under names such as LSIZE0 or GRP_SIZEX."""
    sides: dict[int, int] = {}
    for name, value in macros.items():
        match = _GROUP_MACRO.fullmatch(name)
        if match and re.fullmatch("[1-9][0-9]{0,3}", str(value)):
            sides.setdefault(_AXES[match["axis"]], int(str(value)))
    if sides.keys() != set(range(dimensions)):
        return None
    return tuple(sides[d] for d in range(dimensions))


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
    # A number that only some accesses are kept below picks a few work-items out.
    kept = [
        pair for pair in dict.fromkeys(found) if pair[0].names or _may_be_padded(usage, d, pair[0])
    ]
    return sorted(kept, key=lambda pair: not pair[0].names)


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
    if limit is None or (limit.number and named):
        return _unguarded_line(usage, named, given)
    pad = _may_be_padded(usage, 0, limit)
    if limit.degree == 2 and limit.terms[0][1] == 1 and scale == 1:
        sides = sorted(
            limit.terms[0][0], key=lambda name: (not re.fullmatch(SIDES[0], name, re.I), name)
        )
        why = f"One work-item for each of the {limit} elements that the kernel guards with."
        sizes = _side_sizes(sides)
        return GuessedRange([limit], pad, why, sizes, sides, guarded_by=set(sides), is_derived=pad)
    if limit.degree != 1 or limit.terms[0][1] > LARGEST_FACTOR * scale:
        usage.steering |= limit.names
        extent = limit * Fraction(1, scale)
        return GuessedRange([extent], pad, f"The kernel stops at {limit}.", is_derived=pad)
    why = "The kernel compares the global id with it, so it is the item count."
    geometry = _counted(min(limit.names), why, given, pad, int(scale / limit.terms[0][1]) or 1)
    if limit.terms[0][1] > scale:  # such as i < 3 * n
        geometry.extents = [geometry.extents[0] * (limit.terms[0][1] / scale)]
    geometry.guarded_by = set(limit.names)
    geometry.is_derived = pad
    return geometry


def _unguarded_line(usage: Usage, named: str | None, given: Container[str]) -> GuessedRange:
    if named:
        # A count that the kernel takes and never uses is there for a guard that it forgot.
        guards = (guard for access in usage.accesses for guard in access.guards)
        has_guard = any(
            limit.name == named and left.names & set(GROUP_IDS) for left, limit in guards
        )
        pad = has_guard or named not in usage.mentioned
        geometry = _counted(named, "Its name says that it is the item count.", given, pad)
        geometry.is_derived = pad
        geometry.guarded_by = {named} if has_guard else set()
        return geometry
    why = "One work-item for each item. Not padded: there is no count to guard with."
    return GuessedRange([ITEMS], False, why)


def _counted(count: str, why: str, given: Container[str], pad: bool, tile: int = 1) -> GuessedRange:
    reason = f"One work-item for each item. Not padded: {count} may not guard every access."
    if pad:
        reason = (
            "One work-item for each item, padded to whole groups because the kernel takes the "
            f"count {count}."
        )
    geometry = GuessedRange([ITEMS], pad, reason, {count: (str(ITEMS * tile), why)}, tile=tile)
    if count in given:  # every size then follows the user's value, whatever the item count is
        geometry.extents = [Poly.of(count) * Fraction(1, tile)]
    else:
        geometry.known[count] = ITEMS * tile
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
    sides: list[Poly] = []
    scales = []
    guarded = []
    for d in range(dimensions):
        limits = [pair for pair in _limits(usage, d) if pair[0].name or pair[0].number]
        side, scale = (
            limits[0] if limits else (_unguarded_side(usage, d, integers, sides, taken), 1)
        )
        sides.append(side)
        scales.append(scale)
        if limits and _may_be_padded(usage, d, side):
            guarded.append(side)
    names = [side.name or str(side) for side in sides]
    sizes = {name: size for name, size in _side_sizes(names).items() if name.isidentifier()}
    for _, _, scalar in strides:  # such as the inner size of a matrix product
        if not PITCH.fullmatch(scalar):
            why = "It is the length of a row, taken to be as long as the range is wide."
            sizes.setdefault(scalar, (names[0], why))
    is_derived = len(guarded) == dimensions
    pad = is_derived and not usage.geometry & set(GLOBAL_SIZES)
    for d, name in enumerate(names):
        multiple = scales[d] if pad else scales[d] * usage.tiles.get(d, 1)
        if multiple > 1 and name in sizes:
            value, why = sizes[name]
            sizes[name] = f"round_up({value}, {multiple})", why
    ending = "not padded, because the kernel may not guard every side"
    if pad:
        ending = "padded to whole groups"
    return GuessedRange(
        extents=[side * Fraction(1, scale) for side, scale in zip(sides, scales, strict=True)],
        pad=pad,
        reason=f"The kernel uses {dimensions} dimensions; {ending}.",
        sizes=sizes,
        sides=names,
        guarded_by={side.name for side in guarded if side.name},
        is_derived=is_derived,
    )


def _unguarded_side(
    usage: Usage, d: int, integers: list[str], earlier: list[Poly], taken: Container[str]
) -> Poly:
    pitches = [
        scalar
        for access in usage.accesses
        for by, scalar in access.strides
        if by in GLOBAL_IDS and access.index and access.index.factor(GLOBAL_IDS[d]) == 1
    ]
    named = [
        name
        for name in integers
        if re.fullmatch(SIDES[d], name, re.I) and Poly.of(name) not in earlier
    ]
    exact = [name for name in pitches if not PITCH.fullmatch(name)]
    square = [name for name in integers if _COUNT.fullmatch(name)]
    own = _SIDE_NAMES[d] if _SIDE_NAMES[d] not in taken else f"range_{_SIDE_NAMES[d]}"
    scalars = map(Poly.of, [*exact, *named, *pitches, *square])
    return [*scalars, *_constant_pitch(usage, d), Poly.of(own)][0]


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
