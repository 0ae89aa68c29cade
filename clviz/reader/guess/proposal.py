"""Puts the guesses together as a manifest, with a reason for each."""

import contextlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from clviz.model.expression import RESERVED_NAMES, Expression
from clviz.model.guesswork import Fact
from clviz.model.manifest import Arg, Defaults, Init, Launch, Manifest, Output, Param, Role
from clviz.model.spec import Spec
from clviz.model.types import split_type
from clviz.reader.data import Data
from clviz.reader.guess import buffers, scalars
from clviz.reader.guess.geometry import ITEMS, PITCH, guess_geometry, has_fixed_tile, named_group
from clviz.reader.guess.kernel import Kernel
from clviz.reader.guess.polynomial import Poly
from clviz.reader.guess.signature import Variable
from clviz.reader.guess.usage import (
    GLOBAL_IDS,
    GLOBAL_SIZES,
    GROUP_IDS,
    LOADED,
    LOCAL_IDS,
    LOCAL_SIZES,
    alias,
)

DEFAULT_ITEMS = 65536
CUBE_ITEMS = 64**3
FEW_ITEMS = 1024
DEFAULT_STEPS = 100
DEFAULT_WORK_GROUP = 64
MOST_ROUNDS = 1 << 27  # of loops, in all: about a second of a CPU
SMALL_VALUES = 8  # for made-up data that counts a loop's rounds
_INTEGER = re.compile("u?(char|short|int|long)")
_SMALL_INDICES = {"char": 128, "uchar": 256, "short": 32768, "ushort": 65536}


def _text(size: Poly | Expression) -> Expression:
    text = str(size)
    return int(text) if text.isdecimal() else text


def length_text(ends: list[Poly]) -> Expression:
    return _text(ends[0]) if len(ends) == 1 else f"max({', '.join(map(str, ends))})"


def _fact(is_derived: bool, reason: str) -> Fact:
    return Fact(origin="derived" if is_derived else "guessed", reason=reason)


@dataclass
class Proposal:
    """One attempt at a manifest. `manifest` is called once, and fills in `facts` as it goes."""

    kernel: Kernel
    source: str
    spec: Spec
    given: Mapping[str, Data] = field(default_factory=dict)
    facts: dict[str, Fact] = field(default_factory=dict)

    def __post_init__(self) -> None:
        args = self.kernel.function.args
        self.usage = self.kernel.usage
        values = [arg for arg in args if not arg.pointer and arg.count == 0]
        self.integers = [alias(arg.name) for arg in values if _INTEGER.fullmatch(arg.type)]
        taken = {arg.name for arg in args} | set(self.spec.defines)
        self.chosen = {alias(name): value for name, value in self.spec.params.items()}
        self.geometry = guess_geometry(self.usage, self.integers, self.chosen, taken)
        layout = scalars.layout_of(self.integers, self.usage, self.geometry)
        self.sizes = dict(self.geometry.sizes)
        self.known = dict(self.geometry.known)
        for name, (value, why) in layout.items():
            self.sizes[name] = _text(value), why
            if name not in self.chosen:
                self.known[name] = value
        if len(self.geometry.extents) > 1 and not self.usage.geometry & set(LOCAL_SIZES):
            self.known |= {LOCAL_IDS[d]: Poly.of(size) for d, size in self.usage.tiles.items()}
        self.params: dict[str, Param] = {}
        self.outputs: dict[str, Output] = {}  # histories get in first, and so are primary
        self.defaults: dict[str, Any] = {}
        self.roles: dict[str, buffers.GuessedRole] = {}
        self.lengths: dict[str, list[Poly]] = {}
        self.index_data: dict[str, tuple[Init, str]] = {}

    def manifest(self) -> Manifest:
        function = self.kernel.function
        for arg in function.args:
            if steps := buffers.history_steps(arg.name, self.usage, self.geometry):
                self._history(arg.name, steps)
            self._indices(arg)
        args = {arg.name: self._argument(arg) for arg in function.args}
        self._sizes_from_shapes()
        # The sizes come first and in their own order, because later ones are worked out from
        # earlier ones.
        sizes = {
            name: Param(default=_text(value), help=why) for name, (value, why) in self.sizes.items()
        }
        extents = tuple(_text(extent) for extent in self.geometry.extents)
        self.facts["global"] = _fact(self.geometry.is_derived, self.geometry.reason)
        self.facts["pad"] = _fact(self.geometry.is_derived, "")
        launch = Launch(
            kernel=function.name,
            global_size=extents,
            local_size=self._local(),
            pad=self.geometry.pad,
        )
        self.defaults["items"] = self._default_items()
        self.defaults["work_group"] = self._default_work_group()
        return Manifest(
            source=self.source,
            defaults=Defaults(**self.defaults),
            params=sizes | self.params,
            structs=self.kernel.structs,
            args=args,
            launches=(launch,),
            outputs=self.outputs,
        )

    def _history(self, name: str, steps: Poly) -> None:
        count = self.geometry.extents[0]
        self.outputs[name] = Output(history=True, count=None if count == ITEMS else _text(count))
        chosen = str(self.chosen.get(steps.name or "", ""))
        steps_given = int(chosen) if chosen.isdecimal() else DEFAULT_STEPS
        self.defaults["steps"] = max(1, steps.number or steps_given)
        if steps.name:
            why = f"It counts the rows of {name}, so it is the step count."
            self.sizes[steps.name] = "steps", why
            if not chosen:
                self.known[steps.name] = Poly.of("steps")

    def _indices(self, arg: Variable) -> None:
        """Settle the range of an integer buffer's values, which sizes the buffers it indexes."""
        uses = [access for access in self.usage.accesses if arg.name in buffers.loaded_in(access)]
        if arg.name in self.usage.offsets or (uses and self._counts_rounds(arg)):
            self.index_data[arg.name] = Init(kind="ramp"), "Its values start loops, so they rise."
        elif self._counts_rounds(arg):
            self._counts(arg.name)
        if not uses:
            return
        tables = [
            len(self.given[use.buffer].values) // max(1, int(use.index.factor(LOADED + arg.name)))
            for use in uses
            if use.buffer in self.given and use.index
        ]
        below = Poly.of(min(tables)) if tables else self.geometry.whole
        cap = _SMALL_INDICES.get(arg.type)
        if cap:
            below = Poly.of(min([cap, *tables]))
        if arg.name in self.given and self.given[arg.name].values.dtype.kind in "iu":
            beyond_largest = int(self.given[arg.name].values.max()) + 1
            below = Poly.of(min(max(beyond_largest, cap or 1), 1 << 40))
        self.known[LOADED + arg.name] = below
        init = Init(kind="indices", below=_text(below))
        if below == self.geometry.whole and any(use.kind == "write" for use in uses):
            init = Init(kind="permutation")  # no two work-items may write the same element
        why = f"Its values index {uses[0].buffer}, so they are valid indices."
        self.index_data.setdefault(arg.name, (init, why))

    def _counts_rounds(self, arg: Variable) -> bool:
        return LOADED + arg.name in self.usage.trips and bool(_INTEGER.fullmatch(arg.type))

    def _counts(self, name: str) -> None:
        below = SMALL_VALUES
        if name in self.given and self.given[name].values.dtype.kind in "iu":
            below = max(1, int(self.given[name].values.max()) + 1)
        elif f"{name}.init" in self.chosen:
            return
        self.known[LOADED + name] = Poly.of(below)
        init = Init(kind="random", low=0, high=SMALL_VALUES)
        self.index_data[name] = init, "Its values end loops, so they are small."

    def _argument(self, arg: Variable) -> Arg:
        if arg.type == "sampler_t":
            why = "It takes the nearest pixel, clamped to the edge, in pixel coordinates."
            self.facts[arg.name] = _fact(False, why)
            return Arg(role="sampler")
        if not arg.pointer and arg.count == 0 and arg.type != "image2d_t":
            return self._scalar(arg)
        if "local" not in arg.qualifiers:
            return self._buffer(arg)
        length = self._length(arg.name, Poly.of("work_group"), is_local=True)
        self.facts[f"{arg.name}.role"] = _fact(True, "It is local memory.")
        return Arg(role="local", type=arg.type, length=length)

    def _scalar(self, arg: Variable) -> Arg:
        name = alias(arg.name)
        built_in = split_type(arg.type)
        default: Expression | None = 0.01 if name == "dt" and name not in self.integers else 1
        reason = f"Nothing in the source gives its value, so it is {default}."
        if name in self.sizes:
            default, reason = self.sizes[name]
        elif not built_in:
            default = None
            reason = f"{arg.name} is a struct: give its fields as a comma list."
        elif name in self.usage.steering and built_in[0] not in ("half", "float", "double"):
            default = None
            reason = f"{arg.name} steers an index or a loop, so a guess could mislead."
        # A count is derived if it guards the ids, or if nothing depends on it.
        is_unused = name not in self.usage.mentioned and self.geometry.is_derived
        is_count = name in self.geometry.guarded_by or is_unused
        self.facts[name] = _fact(is_count and name in self.geometry.sizes, reason)
        if not built_in or built_in[1] > 1:
            return Arg(role="scalar", type=arg.type, value=default)
        if name not in self.sizes:
            self.params[name] = Param(default=default, help=reason if default is None else "")
        return Arg(role="scalar", type=arg.type, value=None if name == arg.name else name)

    def _length(self, name: str, fallback: Poly, is_local: bool = False) -> Expression:
        length = buffers.guess_length(name, self.usage, self.known, fallback, is_local)
        ends = self.lengths[name] = length.ends
        why = "" if length.is_derived else "Its length may differ, as not every index is certain."
        self.facts[f"{name}.length"] = _fact(length.is_derived, why)
        return length_text(ends)

    def _fallback(self, name: str) -> Poly:
        """The length of a buffer whose index cannot be followed."""
        sources = {source for access in self.usage.of(name) for source in access.sources}
        pitches = sorted(filter(PITCH.fullmatch, sources & self.sizes.keys()))
        sides = self.geometry.sides
        if pitches and len(sides) == 2 and sides[1].isidentifier():
            return Poly.of(pitches[0]) * Poly.of(sides[1])
        if len(self.geometry.extents) == 1 and self.geometry.whole.number:
            # A fixed range says nothing of the tables that its work-items look into.
            return Poly.of(max(DEFAULT_ITEMS, self.geometry.whole.number))
        return self.geometry.whole

    def _buffer(self, arg: Variable) -> Arg:
        name = arg.name
        geometry = self.geometry
        guessed = self.roles[name] = buffers.guess_role(arg, self.usage)
        role = guessed.role
        init = guessed.init
        why = "It starts at 0." if init == buffers.ZEROS else "It is filled at random."
        if init == buffers.RANDOM and name in self.index_data:
            init, why = self.index_data[name]
        self.facts[f"{name}.role"] = _fact(guessed.rival is None, guessed.reason)
        if init:
            self.facts[f"{name}.init"] = _fact(False, why)
        if arg.type == "image2d_t":
            width, height = [*map(_text, geometry.extents), 1][:2]
            if role != "input":
                self.outputs[name] = Output()
            pixel = self.usage.pixel_types.get(name, "float4")
            return Arg(role=role, type=pixel, image=(width, height), init=init)
        length = self._length(name, self._fallback(name))
        if name in self.given and not self._follows_ids(name):
            if isinstance(length, int):
                length = max(len(self.given[name].values), length)
            elif self._is_table(name):
                length = len(self.given[name].values)
        if role != "input":
            self._output(arg, role)
        return Arg(role=role, type=arg.type, length=length, init=init)

    def _output(self, arg: Variable, role: Role) -> None:
        lengths = self.lengths[arg.name]
        permutations = {
            name for name, (data, _) in self.index_data.items() if data.kind == "permutation"
        }
        ragged = sum(len(end.terms) for end in lengths) > 1  # such as items + 1
        partial = role == "output" and (
            ragged or buffers.writes_part(arg, self.usage, self.kernel.unit, permutations)
        )
        sides = buffers.image_sides(arg.name, self.usage, self.geometry, lengths)
        image = tuple(map(_text, sides)) if sides else None
        output = self.outputs.get(arg.name, Output())
        self.outputs[arg.name] = output.model_copy(update={"partial": partial, "image": image})

    def _is_table(self, name: str) -> bool:
        accesses = self.usage.of(name)
        return any(access.index is None or buffers.loaded_in(access) for access in accesses)

    def _follows_ids(self, name: str) -> bool:
        accesses = self.usage.of(name)
        return any(access.index and access.index.names & set(GLOBAL_IDS) for access in accesses)

    def _sizes_from_shapes(self) -> None:
        """A 2-D array says how wide and high it is."""
        for name, given in self.given.items():
            pitch = next(
                (scalar for access in self.usage.of(name) for _, scalar in access.strides), None
            )
            sides: list[str | None] = [*self.geometry.sides]
            rows = self.lengths[name][0].over(Poly.of(pitch)) if pitch else None
            if rows and rows.name:
                sides = [pitch, rows.name]
            elif self.lengths.get(name, [self.geometry.whole]) != [self.geometry.whole]:
                continue
            shape = given.shape[: len(sides)]
            if len(shape) == len(sides) > 1 and math.prod(shape) == len(given.values):
                for side, size in zip(sides, reversed(shape), strict=True):
                    if side in self.sizes:
                        why = f"The shape of the data for {name} gives it."
                        self.sizes[side] = size, why
                        self.facts[side] = _fact(True, why)

    def _local(self) -> tuple[Expression, ...] | None:
        dimensions = len(self.geometry.extents)
        tile = tuple(self.usage.tiles.get(d, 1) for d in range(dimensions))
        if self.kernel.function.required_size:
            self.facts["local"] = _fact(True, "The kernel's reqd_work_group_size sets it.")
        elif has_fixed_tile(self.usage, dimensions) and self._named_group() in (None, tile):
            self.facts["local"] = _fact(False, "The kernel's indices are written for this size.")
            return tuple(map(self._define_for, tile))
        return None

    def _named_group(self) -> tuple[int, ...] | None:
        if not self.usage.geometry & set(LOCAL_IDS):
            return None
        return named_group(self.spec.defines, len(self.geometry.extents))

    def _define_for(self, size: int) -> Expression:
        """Name the define that a size came from, so that a saved manifest follows it."""
        names = [name for name, value in self.spec.defines.items() if str(value) == str(size)]
        return names[0] if len(names) == 1 and names[0] not in RESERVED_NAMES else size

    def _grows_fast(self) -> bool:
        """Whether the work or the memory goes with the square of the item count."""
        usage = self.usage
        geometry = self.geometry
        terms = (names for ends in self.lengths.values() for names, _ in ends[0].terms)
        if any(names.count("items") > 1 for names in terms):
            return True
        if geometry.extents == [ITEMS] and geometry.sides:
            return True
        scans_all = any(self.known.get(name) == ITEMS for name in usage.trips & self.sizes.keys())
        return (
            scans_all and GLOBAL_SIZES[0] not in usage.geometry and GLOBAL_IDS[0] in usage.geometry
        )

    def _has_little_room(self) -> bool:
        """Whether the items must all fit in local memory, or in one row of an image."""
        local = self.lengths.keys() - self.roles.keys()
        if any("items" in end.names for name in local for end in self.lengths[name]):
            return True
        return len(self.geometry.extents) == 1 and bool(self.usage.pixel_types)

    def _default_items(self) -> int:
        extents = self.geometry.extents
        tiles = self.usage.tiles
        items = CUBE_ITEMS if len(extents) == 3 else DEFAULT_ITEMS
        if self._grows_fast() or self._has_little_room():
            items = FEW_ITEMS
        while items > DEFAULT_WORK_GROUP and items * self._rounds_each() > MOST_ROUNDS:
            items //= 4
        if len(extents) == 1 and not self.geometry.pad:
            items = -(-items // tiles.get(0, 1)) * tiles.get(0, 1)
        chosen = {
            name: str(self.chosen.get(name, value)) for name, (value, _) in self.sizes.items()
        }
        # Where every side is a plain number, they give the count.
        with contextlib.suppress(KeyError, ValueError, OverflowError):
            whole = self.geometry.whole.substitute(lambda name: Poly.of(int(chosen[name])))
            items = whole.number or items
        return max(1, items)

    def _rounds_each(self) -> int:
        """Of one work-item's longest loops, as far as numbers and the user's values tell."""
        rounds = [1]
        for nest in self.usage.nests:
            with contextlib.suppress(KeyError, ValueError, OverflowError):
                ends = [
                    end.substitute(lambda name: Poly.of(int(self.chosen[name]))) for end in nest
                ]
                rounds.append(math.prod(end.number or 1 for end in ends))
        return max(rounds)

    def _default_work_group(self) -> int | str | tuple[int, ...]:
        asked = self.usage.geometry
        self.facts["work_group"] = _fact(bool(self.kernel.function.required_size), "")
        if "local" in self.facts or self.geometry.extents == [Poly.of(1)]:
            return "auto"
        if asked & set(GROUP_IDS) and not asked & {*LOCAL_IDS, *GLOBAL_IDS}:
            why = "The kernel cannot tell a group's work-items apart, so each group has one."
            self.facts["work_group"] = _fact(True, why)
            return 1
        if named := self._named_group():
            self.facts["work_group"] = _fact(False, "The names of the defines suggest it.")
            return named
        if self.usage.tiles:
            return min(DEFAULT_WORK_GROUP, math.prod(self.usage.tiles.values()))
        return DEFAULT_WORK_GROUP
