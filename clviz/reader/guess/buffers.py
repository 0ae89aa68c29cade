"""Guesses a buffer's role, length and way of plotting from how the kernel touches it."""

from collections.abc import Mapping
from dataclasses import dataclass

from clviz.model.manifest import Init, Role
from clviz.model.types import split_type
from clviz.reader.guess.geometry import GuessedRange
from clviz.reader.guess.polynomial import Poly
from clviz.reader.guess.signature import Unit, Variable
from clviz.reader.guess.usage import (
    GLOBAL_IDS,
    GLOBAL_SIZES,
    GROUP_IDS,
    LOADED,
    LOCAL_IDS,
    Access,
    Usage,
    varies,
)

ZEROS = Init(kind="constant")
RANDOM = Init(kind="random")
FEW_TERMS = 16
MOST_ENDS = 8
_GROUP_NAMES = {"work_group", "groups", "local_x", "local_y", "local_z"}


@dataclass(frozen=True)
class GuessedRole:
    """What a buffer is for, and what it starts as."""

    role: Role
    init: Init | None
    reason: str
    rival: Role | None = None  # another that the source allows


@dataclass(frozen=True)
class GuessedLength:
    """A buffer is as long as the largest of `ends`."""

    ends: list[Poly]
    is_derived: bool  # every index was followed, and none was assumed to stay within bounds


def guess_role(arg: Variable, usage: Usage) -> GuessedRole:
    accesses = usage.of(arg.name)
    changes = [access for access in accesses if access.kind != "read"]
    is_plain_image = arg.type == "image2d_t" and not arg.qualifiers
    if is_plain_image or arg.qualifiers & {"const", "constant", "read_only"}:
        return GuessedRole("input", RANDOM, "It cannot be written, so it is an input.")
    if not changes and (accesses or any(access.kind != "read" for access in usage.accesses)):
        return GuessedRole("input", RANDOM, "The kernel never writes it, so it is an input.")
    if not changes:
        return GuessedRole("output", None, "It is not const, so it is an output.", "inout")
    first = accesses[0]
    adds_anywhere = first.kind == "add" and (first.index is None or loaded_in(first))
    if first.kind == "atomic" or adds_anywhere:
        return GuessedRole("inout", ZEROS, "The kernel counts into it.")
    is_cleared = any(access.kind == "write" for access in changes)
    if first.kind == "add" and _accumulates(first) and not is_cleared:
        return _role_of_a_sum(first, usage)
    if first.kind == "add" and first.index == Poly():
        return GuessedRole("inout", ZEROS, "The kernel adds to its first element.")
    reads = [access for access in accesses if access.kind != "write"]
    overwritten = first.kind == "write" and all(
        access.conditions >= first.conditions or first.index != access.index for access in reads
    )
    if not overwritten:
        why = "The kernel reads it before writing it, so it is updated in place."
        return GuessedRole("inout", RANDOM, why)
    why = "The kernel writes it before any read, so it is an output."
    reads_others = any(not access.is_exact or access.index != first.index for access in reads)
    return GuessedRole("output", None, why, "inout" if reads_others else None)


def _accumulates(access: Access) -> bool:
    """Whether a loop comes back to the same element, rather than moving along the buffer."""
    index = access.index
    return bool(access.loops and access.loops[-1] and index and access.loops[-1] not in index.names)


def _role_of_a_sum(access: Access, usage: Usage) -> GuessedRole:
    """A few fixed terms are a whole formula. A sum over the data may be part of a longer one."""
    terms = usage.bounds[access.loops[-1]][0].number
    if terms is not None and terms <= FEW_TERMS:
        why = (
            f"It is a sum of {terms} terms, so it is an output that the kernel should clear first."
        )
        return GuessedRole("output", None, why)
    return GuessedRole("inout", ZEROS, "A loop adds to it, so the host may set it first.", "output")


def loaded_in(access: Access) -> list[str]:
    """The integer buffers whose values make up the index."""
    return [
        name.removeprefix(LOADED)
        for name in (access.index or Poly()).names
        if name.startswith(LOADED)
    ]


def guess_length(
    name: str, usage: Usage, known: Mapping[str, Poly], fallback: Poly, is_local: bool
) -> GuessedLength:
    """`fallback` is the length where an index cannot be followed."""
    ends = []
    counts = []
    is_derived = bool(usage.of(name))
    for access in usage.of(name):
        try:
            end = _end(access, usage, known)
        except (LookupError, OverflowError):
            end = None
        if end is None or not access.is_exact:
            ends.append(fallback * access.width)
            is_derived = False
        if end is None:
            continue
        if access.index and usage.rounds_down(access.index):
            is_derived = False
        if not is_local and end != end.leading and _minds_edges(access, usage):
            end = end.leading  # a stencil never reaches the neighbour beyond the last element
            is_derived = False
        ends.append(end)
        if count_of(access):
            counts.append(end)
    if counts and not is_local:
        # A host sizes data by its count. To fit it to the groups would hide an overrun.
        ends = [end for end in ends if end in counts or not end.names & _GROUP_NAMES]
    if any(end.names for end in ends):  # `x[0]` says nothing beside `x[i]`
        ends = [end for end in ends if end.names or end.factor() > 4]
    return GuessedLength(_largest(ends) or [fallback], is_derived)


def count_of(access: Access) -> Poly | None:
    """The scalar argument that a guard keeps this very index below."""
    limits = (limit for left, limit in access.guards if left == access.index and limit.name)
    return next(limits, None)


def _minds_edges(access: Access, usage: Usage) -> bool:
    ids = access.index.names & set(GLOBAL_IDS) if access.index else set()
    return bool(ids) and ids <= usage.minded


def _largest(ends: list[Poly]) -> list[Poly]:
    """Those that no other is sure to exceed."""
    kept: list[Poly] = []
    for end in dict.fromkeys(ends):
        if not any(_covers(other, end) for other in kept):
            kept = [*(other for other in kept if not _covers(end, other)), end][:MOST_ENDS]
    return kept


def _covers(larger: Poly, smaller: Poly) -> bool:
    excess = larger - smaller
    if smaller.names:
        excess = excess.leading
    return all(factor > 0 for _, factor in excess.terms)


def _end(access: Access, usage: Usage, known: Mapping[str, Poly]) -> Poly:
    if access.index is None:
        raise LookupError
    last = access.index + (access.width - 1)
    caps = [limit for left, limit in access.guards if left == last and not left.name and limit.name]
    picked = {left.name: limit for left, limit in access.guards if limit.number}
    known = {**known, **{name: picked[name] for name in LOCAL_IDS if name in picked}}
    if GLOBAL_SIZES[0] in usage.geometry and usage.dimensions == 1 and not access.guards:
        # Where work-items stride over the count, what they use outside that loop is their own.
        known[GLOBAL_IDS[0]] = known[GLOBAL_SIZES[0]]
    end = usage.end_of(caps[0] - 1 if caps else _within_guards(last, access), known)
    if any(name[0] == "#" for name in end.names) or not end.terms or end.terms[0][1] <= 0:
        raise LookupError
    return end.leading if len(end.terms) == 2 and end.factor() < 0 else end


def _within_guards(index: Poly, access: Access) -> Poly:
    """The index, with a part that a guard bounds replaced by that bound.

    A tiled transpose pairs one dimension's group with another's local id, and only its guard
    bounds their sum.
    """
    for left, limit in access.guards:
        if len(left.terms) == 2 and left.names & set(GROUP_IDS) and limit.name:
            part = Poly(tuple(term for term in index.terms if left.names & set(term[0])))
            first = Poly(tuple(term for term in part.terms if left.terms[0][0][0] in term[0]))
            pitch = first.over(Poly(left.terms[:1]))
            if pitch and not varies(pitch) and part == left * pitch:
                index = index - part + (limit - 1) * pitch
    return index


def writes_part(arg: Variable, usage: Usage, unit: Unit, permutations: set[str]) -> bool:
    """Whether elements may rightly stay unwritten."""
    writes = [access for access in usage.of(arg.name) if access.kind != "read"]
    some_vary = any(access.index and varies(access.index) for access in writes)

    def is_certain(access: Access) -> bool:
        if access.index is None or not permutations.issuperset(loaded_in(access)):
            return False
        always = not access.conditions or access.index.names <= set(GROUP_IDS)
        return always and (varies(access.index) or not some_vary)

    certain = list(filter(is_certain, writes))
    if not certain:
        return bool(writes)
    if all(access.member for access in certain):
        members = {access.member for access in certain}
        if vector := split_type(arg.type):
            return len(set("".join(members)) & set("xyzw")) < vector[1]
        return members != set(unit.structs[arg.type])
    widths = {access.index: access.width for access in certain if access.index}
    if any(index.names != {GLOBAL_IDS[0]} for index in widths):
        return False
    stride = min(index.factor(GLOBAL_IDS[0]) for index in widths)
    return sum(widths.values()) < stride


def history_steps(name: str, usage: Usage, geometry: GuessedRange) -> Poly | None:
    """For a buffer written as `[step * n + item]`, what the step stays below."""
    rows = [*map(Poly.of, geometry.sizes), *geometry.extents]
    if not geometry.pad:
        rows.append(Poly.of(GLOBAL_SIZES[0]))
    for access in usage.of(name):
        if access.kind == "read" or access.index is None or len(geometry.extents) > 1:
            continue
        for counter in usage.loop_counters & access.index.names:
            end = usage.bounds[counter][0]
            histories = (Poly.of(counter) * row + Poly.of(GLOBAL_IDS[0]) for row in rows)
            if access.index in histories and (end.name or end.number):
                return None if varies(end) or end.name in geometry.sizes else end
    return None


def image_sides(
    name: str, usage: Usage, geometry: GuessedRange, length: list[Poly]
) -> tuple[str, str] | None:
    """Width and height, for a buffer with one element for each point of a 2-D range."""
    if len(geometry.sides) != 2 or length != [geometry.whole]:
        return None
    if list(map(str, geometry.extents)) != geometry.sides:  # a work-item has several elements
        return None
    width, height = geometry.sides
    # In `[id0 * n + id1]` it is the second id that runs along a row.
    indices = [access.index for access in usage.of(name) if access.index and access.kind != "read"]
    turned = any(
        index.factor(GLOBAL_IDS[1]) == 1 or index.factor(GROUP_IDS[1]) for index in indices
    )
    return (height, width) if turned else (width, height)
