"""What else a proposal might have said, and which of its guesses each line depends on."""

import math
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction

from clviz.model.guesswork import Guesswork, Reliance, Rival
from clviz.model.spec import Table, work_group_text
from clviz.reader.guess import buffers
from clviz.reader.guess.geometry import ITEMS
from clviz.reader.guess.polynomial import Poly
from clviz.reader.guess.proposal import Proposal, length_text
from clviz.reader.guess.usage import (
    FOLDED,
    GLOBAL_IDS,
    GLOBAL_SIZES,
    GROUP_IDS,
    LOADED,
    LOCAL_IDS,
    LOCAL_SIZES,
    varies,
)
from clviz.reader.short_text import list_text

# In smaller groups, code that lacks a barrier may have nobody left to race with.
GROUP_SIZES = range(16, 1025)
MOST_GROUPS = 3
LONGEST_TEST = 60


def guesswork_of(proposal: Proposal) -> Guesswork:
    """For a proposal whose manifest has been made."""
    usage = proposal.usage
    lines = {
        line: _reliance(proposal, usage.index_sources[line], path)
        for line, path in usage.path_sources.items()
    }
    touching = {
        name: _reliance(
            proposal,
            {source for access in usage.of(name) for source in access.sources},
            {source for access in usage.of(name) for source in access.path},
        )
        for name in proposal.lengths
    }
    rivals = (
        *_fewer_work_items(proposal),
        *_other_ranges(proposal),
        *_other_groups(proposal),
        *_other_roles(proposal),
        *_repeated_indices(proposal),
        *_part_tile(proposal),
        *_exact_lengths(proposal),
        *_padding(proposal),
    )
    gaps = {name: _gap(proposal, name) for name in proposal.outputs}
    return Guesswork(
        facts=proposal.facts,
        rivals=rivals,
        lines=lines,
        trips=_keys(proposal, usage.trips),
        garbled=_keys(proposal, (LOADED + name for name in usage.recast)),
        buffers=touching,
        gaps=gaps,
    )


def _reliance(proposal: Proposal, index: Iterable[str], path: Iterable[str]) -> Reliance:
    unfolded = [source for source in index if not source.startswith(FOLDED)]
    if _is_written_for_another_group(proposal):
        path = [*path, "work_group"]
    return Reliance(index=_keys(proposal, unfolded), path=_keys(proposal, path))


def _is_written_for_another_group(proposal: Proposal) -> bool:
    """Whether the kernel spaces its groups by a number that the guess does not account for."""
    usage = proposal.usage
    if usage.geometry & set(LOCAL_SIZES) or not usage.geometry & set(LOCAL_IDS):
        return False
    return any(steps and usage.tiles.get(d) not in steps for d, steps in usage.group_steps.items())


def _keys(proposal: Proposal, sources: Iterable[str]) -> tuple[str, ...]:
    keys = {re.sub(f"(?:{LOADED}|{FOLDED})(.*)", r"\1.init", source) for source in sources}
    return tuple(sorted(keys & proposal.facts.keys()))


def _gap(proposal: Proposal, name: str) -> str:
    """Where the data decides that an output's own element is not written."""
    writes = [access for access in proposal.usage.of(name) if access.kind == "write"]
    for access in writes:
        is_by_data = any(source.startswith((LOADED, FOLDED)) for source in access.path)
        if not (is_by_data and access.is_exact):
            return ""
    tests = list(dict.fromkeys(access.test for access in writes))
    if not 1 <= len(tests) <= 3 or not all(0 < len(test) <= LONGEST_TEST for test in tests):
        return ""
    if len(tests) == 1:
        return f"where {tests[0]} does not hold"
    return f"where neither {' nor '.join(tests)} holds"


def _fewer_work_items(proposal: Proposal) -> Iterator[Rival]:
    """A count that the user gave may be what the ids should have been kept below."""
    geometry = proposal.geometry
    if geometry.extents != [ITEMS] or geometry.guarded_by:
        return
    for name in proposal.integers:
        value = proposal.chosen.get(name)
        if isinstance(value, int) and value >= GROUP_SIZES.start:
            condition = f"unless only {name} work-items run"
            yield Rival(condition=condition, settings={"global": name}, missing_guard=name)


def _other_ranges(proposal: Proposal) -> Iterator[Rival]:
    """With no guard, it is the host that keeps the ids where they belong."""
    usage = proposal.usage
    extents = proposal.geometry.extents
    if proposal.geometry.is_derived or proposal.spec.items:
        return
    indices = [access.index for access in usage.accesses if access.index]
    terms = (Poly((term,)) for index in indices for term in index.terms if term[1] < 0)
    if not all(map(varies, terms)):  # the first work-item looks before the start
        start = max(1, *(-math.floor(index.factor()) for index in indices))
        settings: Table = {
            "offset": list_text([start] * len(extents)),
            "global": list_text([str(extent - 2 * start) for extent in extents]),
        }
        yield Rival(condition=f"unless the ids start at {start}", settings=settings)
    if len(extents) == 1 and LOCAL_IDS[0] in usage.geometry and GROUP_IDS[0] not in usage.geometry:
        one_group = usage.tiles.get(0, "work_group")
        yield Rival(condition="unless one work-group runs it", settings={"global": one_group})


def _other_groups(proposal: Proposal) -> Iterator[Rival]:
    usage = proposal.usage
    dimensions = len(proposal.geometry.extents)
    if proposal.kernel.function.required_size:
        return
    has_locals = usage.uses_local_array or len(proposal.lengths) > len(proposal.roles)
    shapes: list[tuple[int, ...]] = []
    if not usage.geometry & {*LOCAL_IDS, *GROUP_IDS, *LOCAL_SIZES}:
        if has_locals:
            shapes = [(1,) * dimensions]
    elif dimensions == 1:
        shapes = [(size,) for size in _likeliest(usage.group_hints) if size in GROUP_SIZES]
    elif dimensions == 2 and usage.group_hints:
        shapes = [(16, 16), (32, 8), (32, 32)]
    for shape in shapes[:MOST_GROUPS]:
        condition = f"unless the work-groups are of {work_group_text(shape)}"
        yield Rival(condition=condition, work_group=shape)


def _likeliest(hints: set[int]) -> list[int]:
    """Powers of two come first. A local array may be a little longer than its group."""
    sizes = hints | {1 << (hint.bit_length() - 1) for hint in hints if hint > 0}
    return sorted(sizes, key=lambda size: (size.bit_count() > 1, -size))


def _other_roles(proposal: Proposal) -> Iterator[Rival]:
    for name, guessed in proposal.roles.items():
        if guessed.rival:
            yield Rival(
                condition=f"unless the host sets {name} first",
                settings={f"{name}.role": guessed.rival, f"{name}.init": "none"},
                harsher=guessed.rival == "output",
            )


def _repeated_indices(proposal: Proposal) -> Iterator[Rival]:
    for name, (init, _) in proposal.index_data.items():
        condition = f"if {name} holds a value twice"
        updates = [
            access
            for access in proposal.usage.accesses
            if access.kind in ("add", "update") and name in buffers.loaded_in(access)
        ]
        if init.kind == "permutation":
            repeating = "indices(ceil_div(length, 4))"
            yield Rival(condition=condition, settings={f"{name}.init": repeating}, harsher=True)
        elif updates and proposal.known.get(LOADED + name) == proposal.geometry.whole:
            yield Rival(condition=condition, settings={f"{name}.init": "permutation"})


def _part_tile(proposal: Proposal) -> Iterator[Rival]:
    """A count that is a whole number of tiles hides what the last work-item does with a part."""
    geometry = proposal.geometry
    if geometry.tile == 1:
        return
    (count,) = geometry.guarded_by
    in_tiles = Poly.of(count) * Fraction(1, geometry.tile)
    settings: Table = {count: str(ITEMS * geometry.tile - 1)}
    for name, ends in proposal.lengths.items():
        if proposal.facts[f"{name}.length"].origin == "derived":
            exact = [
                end.substitute(lambda n: in_tiles if n == "items" else Poly.of(n)) for end in ends
            ]
            settings[f"{name}.length"] = length_text(exact)
    condition = f"unless {count} is a multiple of {geometry.tile}"
    yield Rival(condition=condition, settings=settings, harsher=True)


def _exact_lengths(proposal: Proposal) -> Iterator[Rival]:
    """A length of n + 1 may be a fence's posts, or may have been fitted to an overrun."""
    usage = proposal.usage
    for name, ends in proposal.lengths.items():
        counts = [
            limit
            for access in usage.of(name)
            for left, limit in access.guards
            if left.name == GLOBAL_IDS[0] and limit.name in proposal.geometry.guarded_by
        ]
        if name in usage.offsets or name not in proposal.roles or len(ends) > 1 or not counts:
            continue
        excess = (ends[0] - proposal.known.get(str(counts[0]), counts[0])).number
        if excess and excess > 0:
            condition = f"unless {name} holds {counts[0] + excess} elements"
            settings: Table = {f"{name}.length": str(counts[0])}
            yield Rival(condition=condition, settings=settings, harsher=True)


def _padding(proposal: Proposal) -> Iterator[Rival]:
    geometry = proposal.geometry
    takes_a_size = any(name in geometry.sizes for name in proposal.integers)
    knows_its_range = proposal.usage.geometry & set(GLOBAL_SIZES)
    if takes_a_size and not (geometry.is_derived or knows_its_range):
        condition = "if the range is padded to whole work-groups"
        yield Rival(condition=condition, settings={"pad": "true"}, harsher=True)
