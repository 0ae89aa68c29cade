"""Guesses a buffer's role, length and way of plotting from how the kernel touches it."""

import contextlib
from collections.abc import Mapping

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
    Access,
    Usage,
    varies,
)

ZEROS = Init(kind="constant")
RANDOM = Init(kind="random")


def guess_role(arg: Variable, usage: Usage) -> tuple[Role, Init | None, str]:
    accesses = usage.of(arg.name)
    changes = [access for access in accesses if access.kind != "read"]
    is_plain_image = arg.type == "image2d_t" and not arg.qualifiers
    if is_plain_image or arg.qualifiers & {"const", "constant", "read_only"}:
        return "input", RANDOM, "It cannot be written, so it is an input"
    if not changes and (accesses or any(access.kind != "read" for access in usage.accesses)):
        return "input", RANDOM, "The kernel never writes it, so it is an input"
    if not changes:
        return "output", None, "It is not const, so it is an output"
    first = accesses[0]
    adds_anywhere = first.kind == "add" and (first.index is None or loaded_in(first))
    if first.kind == "atomic" or adds_anywhere:
        return "inout", ZEROS, "The kernel counts into it, so it starts at 0"
    is_cleared = any(access.kind == "write" for access in changes)
    if first.kind == "add" and _accumulates(first) and not is_cleared:
        why = "A loop sums into it, so it is an output that the kernel should clear first"
        return "output", None, why
    if first.kind == "add" and first.index == Poly():
        return "inout", ZEROS, "The kernel adds to its first element, so it starts at 0"
    overwritten = first.kind == "write" and all(
        access.conditions >= first.conditions or first.index != access.index
        for access in accesses
        if access.kind != "write"
    )
    if overwritten:
        return "output", None, "The kernel writes it before any read, so it is an output"
    return "inout", RANDOM, "The kernel reads it before writing it, so it is updated in place"


def _accumulates(access: Access) -> bool:
    """Whether a loop comes back to the same element, rather than moving along the buffer."""
    index = access.index
    return bool(access.loops and access.loops[-1] and index and access.loops[-1] not in index.names)


def loaded_in(access: Access) -> list[str]:
    """The integer buffers whose values make up the index."""
    return [
        name.removeprefix(LOADED)
        for name in (access.index or Poly()).names
        if name.startswith(LOADED)
    ]


def guess_length(
    name: str, usage: Usage, known: Mapping[str, Poly], fallback: Poly, is_local: bool
) -> list[Poly]:
    """The length is the largest of these."""
    ends = []
    for access in usage.of(name):
        end = fallback
        with contextlib.suppress(LookupError, OverflowError):
            end = _end(access, usage, known, trim=usage.minds_edges and not is_local)
        ends.append(end if end.terms and end.terms[0][1] > 0 else fallback)
    ends = list(dict.fromkeys(ends)) or [fallback]
    if any(end.names for end in ends):  # `x[0]` says nothing beside `x[i]`
        ends = [end for end in ends if end.names or end.factor() > 4]
    return [end for end in ends if not any(other != end and _covers(other, end) for other in ends)]


def _covers(larger: Poly, smaller: Poly) -> bool:
    excess = larger - smaller
    if smaller.names:
        excess = excess.leading
    return all(factor > 0 for _, factor in excess.terms)


def _end(access: Access, usage: Usage, known: Mapping[str, Poly], trim: bool) -> Poly:
    if access.index is None:
        raise LookupError
    last = access.index + (access.width - 1)
    caps = [limit for left, limit in usage.guards if left == last and not left.name and limit.name]
    end = usage.end_of(caps[0] - 1 if caps else _within_guards(last, usage), known)
    if any(name[0] == "#" for name in end.names):
        raise LookupError
    # A stencil that minds its edges never reaches the neighbour beyond the last element.
    if trim and last.names & set(GLOBAL_IDS):
        return end.leading
    return end.leading if len(end.terms) == 2 and end.factor() < 0 else end


def _within_guards(index: Poly, usage: Usage) -> Poly:
    """The index, with a part that a guard bounds replaced by that bound.

    A tiled transpose pairs one dimension's group with another's local id, and only its guard
    bounds their sum.
    """
    for left, limit in usage.guards:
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
    width, height = geometry.sides
    # In `[id0 * n + id1]` it is the second id that runs along a row.
    indices = [access.index for access in usage.of(name) if access.index and access.kind != "read"]
    turned = any(
        index.factor(GLOBAL_IDS[1]) == 1 or index.factor(GROUP_IDS[1]) for index in indices
    )
    return (height, width) if turned else (width, height)
