"""Evaluates a kernel's expressions symbolically, noting each buffer access and each guard."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from fractions import Fraction

from clviz.model.types import split_type
from clviz.reader.guess import usage as ids
from clviz.reader.guess.polynomial import Poly, combine, literal
from clviz.reader.guess.signature import Function, Unit
from clviz.reader.guess.syntax import ASSIGNMENTS, Node
from clviz.reader.guess.usage import Access, AccessKind, Usage, alias, varies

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
_ASSIGNMENT_ACCESSES: dict[str, AccessKind] = {"=": "write", "+=": "add"}
_PIXEL_TYPES = {"f": "float4", "h": "float4", "i": "int4", "ui": "uint4"}


@dataclass(frozen=True)
class Value:
    """What is known of an expression. With no polynomial, its value cannot be followed."""

    poly: Poly | None = None  # for a pointer, its offset into the buffer
    sources: frozenset[str] = frozenset()  # the scalar arguments that it depends on
    buffer: str | None = None  # set for a pointer
    stride: Fraction = Fraction(1)  # elements of the buffer in one step of the pointer
    sizes: tuple[int | None, ...] = ()  # set for a local array


def either(a: Value, b: Value) -> Value:
    """Of two possible values, the one that reaches further."""
    further = b if _reach(b) > _reach(a) else a
    return replace(further, sources=a.sources | b.sources)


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
        self.loops: tuple[str, ...] = ()
        self.conditions = 0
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
            return self.variables.get(node.text, Value())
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
            return self._call(node.text, values)
        if node.kind == "cast":
            return self._cast(node.text, values[0])
        if (node.kind, node.text) == ("unary", "-"):
            return self._binary("-", Value(Poly()), values[0])
        if node.kind in COMPARISONS:
            self.compare(node.kind, *values)
        return self._binary(node.kind, *values) if len(values) == 2 else _opaque(values)

    def _choose(self, test: Node, then: Node, otherwise: Node) -> Value:
        within = None
        first = len(self.usage.guards)
        if test.kind in COMPARISONS:
            within = self.compare(test.kind, *map(self.value, test.parts))
        else:
            self.value(test)
        guards = self.usage.guards[first:]
        values = []
        for part, beyond in ((then, within is False), (otherwise, within is True)):
            start = len(self.usage.accesses)
            values.append(self.value(part))
            if beyond:
                self.doubt(guards, self.usage.accesses[start:])
        return either(*values)

    def doubt(self, guards: list[tuple[Poly, Poly]], beyond: list[Access]) -> None:
        """An argument is a threshold, not a count, if work-items beyond it use their elements."""
        for left, limit in guards:
            goes_on = any(access.index == left for access in beyond)
            if limit.name and left.name in ids.GLOBAL_IDS and goes_on:
                self.usage.guards.remove((left, limit))
                self.usage.steering.add(limit.name)

    def compare(self, operator: str, a: Value, b: Value) -> bool | None:
        """True if it says that an id is within a count, False if beyond it, or else None."""
        if a.poly is None or b.poly is None or a.buffer or not (varies(a.poly) or varies(b.poly)):
            return None
        left = a.poly
        right = b.poly
        if not varies(left):
            left, right = right, left
            operator = operator.translate(str.maketrans("<>", "><"))
        limit = right + 1 if operator in ("<=", ">") else right
        if left.name in ids.GLOBAL_IDS and right.name and not varies(right):
            limit = right  # `i > n` is a bounds guard gone wrong, which must not shape the lengths
        if operator not in ("==", "!=") and not varies(right) and len(limit.terms) == 1:
            self.usage.guards.append((left, limit))
            if (limit.names or limit.factor() >= 16) and not (left.factor() and left.leading.name):
                return operator[0] == "<"
        if left.names & set(ids.GLOBAL_IDS):
            self.usage.minds_edges = True
            self.usage.steering |= a.sources | b.sources
            # `i < n - 1` still shows the count.
            if not varies(right) and right.leading.name and left.leading.name:
                self.usage.guards.append((left.leading, right.leading))
        return None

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
            return Value(remainder, sources)
        divisor = _divisor(operator, b.poly)
        if a.poly is None or divisor is None:
            return Value(None, sources)
        if varies(a.poly):
            return Value(self.below(a.poly + 1, divisor), sources)
        return Value(a.poly.over(divisor), sources)

    def _fold_ids(self, poly: Poly) -> Poly:
        """`group * local_size + local_id` is the global id."""
        for d, (group, local) in enumerate(zip(ids.GROUP_IDS, ids.LOCAL_IDS, strict=True)):
            if poly.factor(local) != 1:
                continue
            if poly.factor(group, ids.LOCAL_SIZES[d]) == 1:
                size = Poly.of(ids.LOCAL_SIZES[d])
            elif 1 < poly.factor(group) <= self.usage.tiles.get(d, 0):
                # A local array may be padded beyond its tile.
                size = Poly.of(poly.factor(group))
                self.usage.tiles[d] = int(poly.factor(group))
            else:
                continue
            poly = poly - Poly.of(group) * size - Poly.of(local) + Poly.of(ids.GLOBAL_IDS[d])
        return poly

    def _cast(self, to: str, value: Value) -> Value:
        if not value.buffer:
            return _opaque([value]) if re.match("float|double|half", to) else value
        base, lanes = self.types[value.buffer]
        new = split_type(to.rstrip(" *"))
        # Components, not bytes: a float3 pointer over packed triples is a fault that a longer
        # buffer would hide.
        if new and new[0] == base:
            return replace(value, stride=Fraction(new[1], lanes))
        return replace(value, poly=None)

    def _address(self, node: Node) -> tuple[Value, str]:
        """The pointer behind something that can be assigned to, and the member that it names."""
        if node.kind == "member":
            return self._address(node.parts[0])[0], self._first_member(node)
        if (node.kind, node.text) == ("unary", "*"):
            return self.value(node.parts[0]), ""
        if node.kind != "index":
            return _opaque([self.value(node)]), ""
        if node.parts[0].kind == "member":  # an array inside a struct
            self.value(node.parts[1])
            return self._address(node.parts[0])
        base = self.value(node.parts[0])
        index = self.value(node.parts[1])
        if base.sizes:
            size = base.sizes[0]
            if size and index.poly and index.poly.name in ids.LOCAL_IDS:
                d = ids.LOCAL_IDS.index(index.poly.name)
                self.usage.tiles[d] = min(size, self.usage.tiles.get(d, size))
            return Value(sizes=base.sizes[1:]), ""
        return (self._binary("+", base, index) if base.buffer else Value()), ""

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
        width = max(1, int(lanes * pointer.stride))
        self.usage.accesses.append(
            Access(pointer.buffer, kind, pointer.poly, width, self.loops, self.conditions, member)
        )
        self.usage.steering |= pointer.sources
        is_index = kind == "read" and width == 1 and self.is_integer(pointer.buffer)
        return Value(Poly.of(ids.LOADED + pointer.buffer) if is_index else None)

    def _assign(self, node: Node) -> Value:
        target = node.parts[0]
        value = self.value(node.parts[1])
        if target.kind != "name":
            self._touch(target, _ASSIGNMENT_ACCESSES.get(node.kind, "update"))
            return value if node.kind == "=" else Value()
        old = self.value(target)
        new = value if node.kind == "=" else self._binary(node.kind[:-1], old, value)
        self.variables[target.text] = new
        return old if node.text == "after" else new

    def _call(self, name: str, values: list[Value]) -> Value:
        if name in self.unit.functions:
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
            return replace(_opaque(values), poly=self.below(caps[0] + 1) if caps else None)
        if re.fullmatch(r"convert_u?(int|long)\w*|abs", name):
            return first
        self._note_accesses(name, values)
        return _opaque(values)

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
            self._access(first, "read" if image[1] == "read" else "write")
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


def _opaque(values: list[Value]) -> Value:
    return Value(None, frozenset().union(*(value.sources for value in values)))
