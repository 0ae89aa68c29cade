"""Evaluates a kernel's expressions symbolically, noting each buffer access and each guard."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction

from clviz.model.types import split_type
from clviz.reader.guess import usage as ids
from clviz.reader.guess.polynomial import Poly, combine, literal
from clviz.reader.guess.signature import Function, Unit
from clviz.reader.guess.syntax import ASSIGNMENTS, Node
from clviz.reader.guess.usage import Access, AccessKind, Guard, Sources, Usage, alias, varies

_QUERIES = {
    "get_global_id": ids.GLOBAL_IDS,
    "get_local_id": ids.LOCAL_IDS,
    "get_group_id": ids.GROUP_IDS,
    "get_global_size": ids.GLOBAL_SIZES,
    "get_local_size": ids.LOCAL_SIZES,
    "get_num_groups": ids.GROUP_COUNTS,
}
COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
ONE = Poly.of(1)
MOST_GUARDS = 16
LARGEST_GROUP = 1024
FEW_VALUES = 256  # with no more bins than this, work-items share one whatever the data
_ASSIGNMENT_ACCESSES: dict[str, AccessKind] = {"=": "write", "+=": "add"}
_PIXEL_TYPES = {"f": "float4", "h": "float4", "i": "int4", "ui": "uint4"}


@dataclass(frozen=True)
class Value:
    """What is known of an expression. With no polynomial, its value cannot be followed."""

    poly: Poly | None = None  # for a pointer, its offset into the buffer
    sources: Sources = frozenset()
    buffer: str | None = None  # set for a pointer
    stride: Fraction = Fraction(1)  # elements of the buffer in one step of the pointer
    sizes: tuple[int | None, ...] = ()  # set for a local array
    is_array: bool = False  # so its sources are those of its contents, and not of its address
    least_of: tuple[Poly, ...] = ()  # set for the result of min

    def also_from(self, sources: Iterable[str]) -> "Value":
        return replace(self, sources=self.sources.union(sources))


@dataclass(frozen=True)
class Outcome:
    """What a test says on each of its sides."""

    sources: Sources
    # True if it only says that the ids are in range, False if only that they are not.
    within: bool | None = None
    if_true: tuple[Guard, ...] = ()
    if_false: tuple[Guard, ...] = ()
    is_uniform: bool = False  # it is the same for every work-item


@dataclass(frozen=True)
class Position:
    """What surrounds the statement in hand. `Access` says what each field means."""

    loops: tuple[str, ...] = ()
    rounds: tuple[Poly, ...] = ()  # of those loops whose count is known
    conditions: int = 0
    path: Sources = frozenset()
    guards: tuple[Guard, ...] = ()
    test: str = ""

    def past(self, outcome: Outcome, side: bool) -> "Position":
        """On one side of a test."""
        guards = outcome.if_true if side else outcome.if_false
        latest = (*self.guards, *guards)[-MOST_GUARDS:]
        return replace(self, path=self.path | outcome.sources, guards=latest)


def either(a: Value, b: Value) -> Value:
    """Of two possible values, the one that reaches further."""
    if a is b:
        return a
    further, nearer = (b, a) if _reach(b) > _reach(a) else (a, b)
    if nearer.poly not in (further.poly, Poly()) or nearer.buffer != further.buffer:
        further = further.also_from([ids.ROUGH])
    return further.also_from(nearer.sources)


def _reach(value: Value) -> tuple[bool, int]:
    """A value that cannot be followed could be anything, so it reaches furthest."""
    if value.poly is None:
        return True, 99
    return varies(value.poly), value.poly.degree


class Evaluator(ABC):
    """Follows expressions, and adds what they do to `usage`. A subclass follows statements."""

    def __init__(self, unit: Unit, kernel: Function) -> None:
        self.unit = unit
        self.usage = Usage()
        self.types = {arg.name: split_type(arg.type) or (arg.type, 1) for arg in kernel.args}
        self.variables = {
            name: Value(Poly.of(value))
            for name, value in unit.constants.items()
            if abs(value) < 2**40
        }
        self.place = Position()
        self.lines = range(0)  # of the statement in hand
        self._local_args = {arg.name for arg in kernel.args if "local" in arg.qualifiers}
        self._kernel_name = kernel.name
        self._stored: dict[str, Sources] = defaultdict(frozenset)  # by buffer
        self._remainders: dict[Poly, Poly | None] = {}  # each one, and what it is the remainder of
        for arg in kernel.args:
            if arg.pointer or arg.count != 0 or arg.type == "image2d_t":
                self.variables[arg.name] = Value(Poly(), buffer=arg.name)
            else:
                exact = Poly.of(alias(arg.name)) if self.is_integer(arg.name) else None
                self.variables[arg.name] = Value(exact, frozenset({alias(arg.name)}))

    @abstractmethod
    def call(self, function: Function, values: list[Value]) -> Value: ...

    def is_integer(self, arg: str) -> bool:
        base, lanes = self.types[arg]
        return lanes == 1 and bool(re.fullmatch("u?(char|short|int|long)", base))

    def below(self, dividend: Poly, divisor: Poly = ONE) -> Poly:
        """A new name for something that is only known to lie between 0 and dividend / divisor."""
        name = f"@{len(self.usage.bounds)}"
        self.usage.bounds[name] = dividend, divisor
        return Poly.of(name)

    def value(self, node: Node) -> Value:
        try:
            return self._value(node)
        except OverflowError:
            return Value()

    def _value(self, node: Node) -> Value:
        if node.kind == "number":
            return Value(literal(node.text))
        if node.kind == "name":
            self.usage.mentioned.add(alias(node.text))
            return self.variables.get(node.text, Value())
        if node.kind == "sizeof":
            size_bytes = self.unit.size_bytes(self.unit.resolved(node.text))
            return Value(Poly.of(size_bytes) if size_bytes else None)
        if node.kind in ASSIGNMENTS:
            return self._assign(node)
        if node.kind in ("index", "member") or (node.kind, node.text) == ("unary", "*"):
            return self._touch(node, "read")
        if (node.kind, node.text) == ("unary", "&"):
            return self._address(node.parts[0])[0]
        if node.kind == "?":
            return self._choose(*node.parts)
        values = [self.value(part) for part in node.parts]
        if node.kind == "call":
            self._hand_over(node.parts, values)
            return self._call(node.text, values)
        if node.kind == "cast":
            return self._cast(node.text, values[0])
        if (node.kind, node.text) == ("unary", "-"):
            return self._binary("-", Value(Poly()), values[0])
        if node.kind in COMPARISONS:
            self._compare(node.kind, *values)
        return self._binary(node.kind, *values) if len(values) == 2 else _opaque(values)

    def _hand_over(self, args: tuple[Node, ...], values: list[Value]) -> None:
        """A function may put anything in a variable whose address it gets."""
        for arg in args:
            if (arg.kind, arg.text) == ("unary", "&"):
                self._store_within(arg.parts[0], _opaque(values).sources)

    def test(self, node: Node) -> Outcome:
        if node.kind in COMPARISONS:
            return self._compare(node.kind, *map(self.value, node.parts))
        if (node.kind, node.text) == ("unary", "!"):
            inner = self.test(node.parts[0])
            within = None if inner.within is None else not inner.within
            return Outcome(inner.sources, within, inner.if_false, inner.if_true)
        if node.kind not in ("&&", "||"):
            return Outcome(self.value(node).sources)
        is_and = node.kind == "&&"
        outer = self.place
        a = self.test(node.parts[0])
        self.place = outer.past(a, is_and)
        b = self.test(node.parts[1])
        self.place = outer
        within = is_and if a.within == b.within == is_and else None
        if is_and:
            return Outcome(a.sources | b.sources, within, if_true=a.if_true + b.if_true)
        return Outcome(a.sources | b.sources, within, if_false=a.if_false + b.if_false)

    def _choose(self, test: Node, then: Node, otherwise: Node) -> Value:
        first = len(self.usage.guards)
        outcome = self.test(test)
        guards = self.usage.guards[first:]
        outer = self.place
        values = []
        for part, side in ((then, True), (otherwise, False)):
            start = len(self.usage.accesses)
            self.place = outer.past(outcome, side)
            values.append(self.value(part))
            if outcome.within is (not side):
                self.doubt(guards, self.usage.accesses[start:])
        self.place = outer
        return either(*values).also_from(outcome.sources)

    def doubt(self, guards: list[Guard], beyond: list[Access]) -> None:
        """An argument is a threshold, not a count, if work-items beyond it use their elements."""
        for left, limit in guards:
            goes_on = any(access.index == left for access in beyond)
            is_kept = (left, limit) in self.usage.guards
            if limit.name and left.name in ids.GLOBAL_IDS and goes_on and is_kept:
                self.usage.guards.remove((left, limit))
                self.usage.steering.add(limit.name)

    def _compare(self, operator: str, a: Value, b: Value) -> Outcome:
        sources = a.sources | b.sources
        if a.poly is None or b.poly is None or a.buffer:
            return Outcome(sources)
        if not (varies(a.poly) or varies(b.poly)):
            return Outcome(sources, is_uniform=True)
        left = a.poly
        right = next((cap for cap in b.least_of if not varies(cap)), b.poly)
        if not varies(left):
            left = b.poly
            right = a.poly
            operator = operator.translate(str.maketrans("<>", "><"))
        limit = right + 1 if operator in ("<=", ">") else right
        if left.names & set(ids.LOCAL_IDS) and limit.number:
            self.usage.group_hints |= {limit.number, limit.number + 1, 2 * limit.number}
        holds = ((left, limit),) if operator not in ("==", "!=") and not varies(right) else ()
        if left.name in ids.GLOBAL_IDS and right.name and not varies(right):
            limit = right  # `i > n` is a bounds guard gone wrong, which must not shape the lengths
        is_count = False
        if holds and len(limit.terms) == 1:
            self.usage.guards.append((left, limit))
            is_large = bool(limit.names) or limit.factor() >= 16
            is_count = is_large and not (left.factor() and left.leading.name)
        if not is_count and left.names & set(ids.GLOBAL_IDS):
            self.usage.minded |= left.names
            self.usage.steering |= sources
            # `i < n - 1` still shows the count.
            if not varies(right) and right.leading.name and left.leading.name:
                self.usage.guards.append((left.leading, right.leading))
        if operator[0] == "<":
            return Outcome(sources, True if is_count else None, if_true=holds)
        return Outcome(sources, False if is_count else None, if_false=holds)

    def _binary(self, operator: str, a: Value, b: Value) -> Value:
        if b.buffer and operator == "+":
            a, b = b, a
        sources = a.sources | b.sources
        if a.buffer and not b.buffer and operator in ("+", "-"):
            offset = combine(operator, a.poly, b.poly * a.stride) if a.poly and b.poly else None
            return replace(a, poly=self._fold_ids(offset) if offset else None, sources=sources)
        if operator == "-" and a.poly and b.poly and self._remainders.get(b.poly) == a.poly:
            # `i - i % 16` is a whole number of sixteens.
            multiple, _ = self.usage.bounds[min(b.poly.names)]
            return Value(self.below(a.poly + 1, multiple) * multiple, sources)
        if a.poly and b.poly and (exact := combine(operator, a.poly, b.poly)):
            return Value(self._fold_ids(exact), sources)
        if operator in ("%", "&") and b.poly and not varies(b.poly):
            remainder = self.below(b.poly + 1 if operator == "&" else b.poly)
            self._remainders[remainder] = a.poly
            if b.poly.number is not None and b.poly.number <= FEW_VALUES:
                sources = _folded(sources)
            return Value(remainder, sources - {ids.ROUGH, ids.STALE})
        divisor = _divisor(operator, b.poly)
        if a.poly is None or divisor is None:
            return Value(None, sources)
        if varies(a.poly):
            return Value(self.below(a.poly + 1, divisor), sources)
        return Value(a.poly.over(divisor), sources)

    def _fold_ids(self, poly: Poly) -> Poly:
        """`group * local_size + local_id` is the global id."""
        for d, (group, local) in enumerate(zip(ids.GROUP_IDS, ids.LOCAL_IDS, strict=True)):
            factor = poly.factor(group)
            if factor > 1:
                self.usage.group_hints.add(int(factor))
                self.usage.group_steps[d].add(int(factor))
            if poly.factor(local) != 1:
                continue
            if poly.factor(group, ids.LOCAL_SIZES[d]) == 1:
                size = Poly.of(ids.LOCAL_SIZES[d])
            elif 1 < factor <= self._largest_tile(d):
                size = Poly.of(factor)
                self.usage.tiles[d] = int(factor)
            else:
                continue
            poly = poly - Poly.of(group) * size - Poly.of(local) + Poly.of(ids.GLOBAL_IDS[d])
        return poly

    def _largest_tile(self, d: int) -> int:
        """That `group * K + local_id` could stand for. A local array may be padded beyond it."""
        if self._is_picked(ids.LOCAL_IDS[d]):
            return 0
        asks_for_size = ids.LOCAL_SIZES[d] in self.usage.geometry
        return self.usage.tiles.get(d, 0 if asks_for_size else LARGEST_GROUP)

    def _is_picked(self, local_id: str) -> bool:
        """Whether only some work-items of a group get here, so that nothing shows its size."""
        return any(left.name == local_id for left, _ in self.place.guards)

    def _cast(self, to: str, value: Value) -> Value:
        if not value.buffer:
            return _opaque([value]) if re.match("float|double|half", to) else value
        base, lanes = self.types[value.buffer]
        new = self.unit.resolved(to)
        # Components, not bytes: a float3 pointer over packed triples is a fault that a longer
        # buffer would hide.
        if (built_in := split_type(new)) and built_in[0] == base:
            return replace(value, stride=Fraction(built_in[1], lanes))
        new_bytes = self.unit.size_bytes(new)
        old_bytes = self.unit.size_bytes(base if lanes == 1 else f"{base}{lanes}")
        if not (new_bytes and old_bytes and to.endswith("*")):
            return replace(value, poly=None)
        if new_bytes > old_bytes and not new.startswith(("char", "uchar")):
            self.usage.recast.add(value.buffer)
        return replace(value, stride=Fraction(new_bytes, old_bytes))

    def _address(self, node: Node) -> tuple[Value, str]:
        """The pointer behind something that can be assigned to, and the member that it names."""
        if node.kind == "member":
            return self._address(node.parts[0])[0], self._first_member(node)
        if (node.kind, node.text) == ("unary", "*"):
            return self.value(node.parts[0]), ""
        if node.kind != "index":
            return _opaque([self.value(node)]), ""
        if node.parts[0].kind == "member":  # an array inside a struct
            self._note_index(self.value(node.parts[1]).sources)
            return self._address(node.parts[0])
        base = self.value(node.parts[0])
        index = self.value(node.parts[1])
        if base.buffer:
            return self._binary("+", base, index), ""
        self._note_index(index.sources if base.is_array else base.sources | index.sources)
        size = base.sizes[0] if base.sizes else None
        name = index.poly.name if index.poly else None
        if size and size > 0 and name in ids.LOCAL_IDS and not self._is_picked(name):
            d = ids.LOCAL_IDS.index(name)
            self.usage.tiles[d] = min(_less_halo(size), self.usage.tiles.get(d, size))
        return replace(base, poly=None, sizes=base.sizes[1:]).also_from(index.sources), ""

    def _note_index(self, sources: Sources) -> None:
        for line in self.lines:
            self.usage.index_sources[line] |= sources
            self.usage.path_sources[line] |= self.place.path

    @staticmethod
    def _first_member(node: Node) -> str:
        while node.parts[0].kind == "member":
            node = node.parts[0]
        return node.text

    def _touch(self, node: Node, kind: AccessKind) -> Value:
        pointer, member = self._address(node)
        if pointer.buffer:
            return self._access(pointer, kind, member=member)
        return replace(pointer, poly=None)

    def _access(self, pointer: Value, kind: AccessKind, lanes: int = 1, member: str = "") -> Value:
        if not pointer.buffer:
            return Value()
        place = self.place
        access = Access(
            buffer=pointer.buffer,
            kind=kind,
            index=pointer.poly,
            width=max(1, int(lanes * pointer.stride)),
            loops=place.loops,
            conditions=place.conditions,
            member=member,
            sources=pointer.sources,
            path=place.path,
            guards=place.guards,
            test=place.test,
        )
        self.usage.accesses.append(access)
        self.usage.steering |= pointer.sources
        if pointer.buffer in self._local_args:
            self._note_index(pointer.sources)
        loaded = ids.LOADED + pointer.buffer
        sources = (pointer.sources | self._stored[pointer.buffer] | {loaded}) - {
            ids.ROUGH,
            ids.STALE,
        }
        is_whole = lanes == pointer.stride == 1
        if kind == "read" and is_whole and self.is_integer(pointer.buffer):
            is_byte = self.types[pointer.buffer][0] in ("char", "uchar")
            return Value(Poly.of(loaded), _folded(sources) if is_byte else sources)
        return Value(None, sources)

    def _assign(self, node: Node) -> Value:
        target = node.parts[0]
        value = self.value(node.parts[1])
        if target.kind != "name":
            before = self._touch(target, _ASSIGNMENT_ACCESSES.get(node.kind, "update"))
            self._store_within(target, value.sources)
            return value if node.kind == "=" else _opaque([before, value])
        old = self.value(target)
        new = value if node.kind == "=" else self._binary(node.kind[:-1], old, value)
        self.variables[target.text] = new
        return old if node.text == "after" else new

    def _store_within(self, target: Node, sources: Sources) -> None:
        """Whatever is read from the array, struct or buffer afterwards may come from `sources`."""
        while target.parts:
            target = target.parts[0]
        owner = self.variables.get(target.text)
        if owner and owner.buffer:
            self._stored[owner.buffer] |= sources
        elif owner:
            self.variables[target.text] = replace(owner, poly=None).also_from(sources)

    def _call(self, name: str, values: list[Value]) -> Value:
        # A kernel that is called `mix` calls the built-in of that name, and not itself.
        if name in self.unit.functions and name != self._kernel_name:
            return self.call(self.unit.functions[name], values)
        if not values:
            return Value()
        first = values[0]
        if name in _QUERIES:
            d = first.poly.number if first.poly else None
            if d is None or not 0 <= d < 3:
                return Value()
            self.usage.geometry.add(_QUERIES[name][d])
            return Value(Poly.of(_QUERIES[name][d]))
        if name in ("mad24", "mul24") and len(values) >= 2:
            addend = values[2] if len(values) > 2 else Value(Poly())
            return self._binary("+", self._binary("*", first, values[1]), addend)
        if name == "max" and len(values) == 2:
            return either(*values)
        if name in ("min", "clamp"):
            limits = values[2:] if name == "clamp" else values
            caps = [value.poly for value in limits if value.poly]
            caps.sort(key=lambda cap: (varies(cap), not cap.names))
            poly = self.below(caps[0] + 1) if caps else None
            return replace(_opaque(values), poly=poly, least_of=tuple(caps))
        if re.fullmatch(r"convert_u?(int|long)\w*|abs", name):
            return first
        self._note_accesses(name, values)
        loaded = (ids.LOADED + value.buffer for value in values if value.buffer)
        return _opaque(values).also_from(loaded)

    def _note_accesses(self, name: str, values: list[Value]) -> None:
        """For the built-in functions that reach memory through an argument."""
        first = values[0]
        vector = re.match(r"v(load|store)(?:a?_half)?(\d{0,2})", name)
        image = re.fullmatch("(read|write)_image(f|i|ui|h)", name)
        if vector and len(values) >= 2:
            lanes = int(vector[2] or 1)
            offset = self._binary("*", values[-2], Value(Poly.of(lanes)))
            start = self._binary("+", values[-1], offset)
            self._access(start, "read" if vector[1] == "load" else "write", lanes)
        elif image and first.buffer:
            self.usage.pixel_types[first.buffer] = _PIXEL_TYPES[image[2]]
            pixel = first.also_from(_opaque(values[1:2]).sources)
            self._access(pixel, "read" if image[1] == "read" else "write")
        elif re.match("atom(ic)?_", name):
            self._access(first, "atomic")
        elif name.startswith("async_work_group") and len(values) >= 2:
            self._access(replace(values[1], poly=None), "read")
            self._access(replace(first, poly=None), "write")
        elif name in ("sincos", "fract", "modf", "frexp"):
            self._access(values[-1], "write")


def _divisor(operator: str, right: Poly | None) -> Poly | None:
    """What a division or a shift to the right divides by."""
    if operator == "/":
        return right
    if operator == ">>" and right:
        return combine("<<", ONE, right)
    return None


def _less_halo(size: int) -> int:
    """An array of 17 or 18 is for a group of 16."""
    power = 1 << (size.bit_length() - 1)
    return power if 8 * (size - power) <= size else size


def _folded(sources: Sources) -> Sources:
    return frozenset(source.replace(ids.LOADED, ids.FOLDED) for source in sources)


def _opaque(values: list[Value]) -> Value:
    return Value(None, frozenset().union(*(value.sources for value in values)))
