"""Rewrites calls: to the program's own functions, and to the built-in ones."""

import re
from collections.abc import Callable

from clviz.engine.inspecting import MemorySpace, Mode
from clviz.inspection.rewriting import checks
from clviz.inspection.rewriting.checks import Operand
from clviz.inspection.rewriting.memory import Places, Reach, is_place
from clviz.inspection.rewriting.objects import PRIVATE, Origins, space_of
from clviz.inspection.rewriting.sites import (
    AccessSite,
    Block,
    CheckSite,
    Ledger,
    mark,
    statements,
)
from clviz.reader.tree import Syntax

_VECTOR_ACCESS = re.compile(r"v(load|store)(a?)(_half)?(\d*)(_rt[eznp])?")
_CONVERSION = re.compile(r"convert_([a-z]+)\d*(_sat)?(?:_(rt[eznp]))?")
_FREE = re.compile(r"get_\w+|as_\w+|shuffle2?|printf|prefetch|nan|vec_step")
_FENCE = re.compile(r"\w*barrier|\w*fence|wait_group_events")
# These pick, round or move numbers. They are no arithmetic, and make no NaN of their own.
_PICKING = re.compile(
    r"f?(min|max)(mag)?|fabs|clamp|(bit)?select|floor|ceil|trunc|round|rint|copysign|sign|step"
    r"|(sub|work)_group_\w+"
)
# Floating-point operations, as so many for each component and so many more. Any other is one, slow.
_ARITHMETIC = {
    "fma": (2, 0),
    "mad": (2, 0),
    "mix": (3, 0),
    "dot": (2, -1),
    "cross": (0, 9),
    "length": (2, 0),
    "distance": (3, 0),
    "normalize": (3, 0),
    "fdim": (1, 0),
    "degrees": (1, 0),
    "radians": (1, 0),
}
_GEOMETRIC = ("dot", "cross", "length", "distance", "normalize")


class Calls:
    """`value` rewrites the arguments."""

    def __init__(
        self, ledger: Ledger, origins: Origins, places: Places, value: Callable[[Syntax], str]
    ) -> None:
        self._ledger = ledger
        self._origins = origins
        self._places = places
        self._value = value

    def call(self, node: Syntax) -> str:
        arguments = [self._argument(node, index) for index in range(len(node.children))]
        name = node.name
        if node.declaration in self._ledger.entries:
            return self._own(node, arguments)
        if match := _VECTOR_ACCESS.fullmatch(name):
            return self._vector_access(node, arguments, match)
        if name.startswith(("atomic_", "atom_")) and self._is_shared(node.children[0]):
            return self._atomic(node, arguments)
        if name.startswith(("read_image", "write_image")):
            return self._image(node, arguments)
        if _FENCE.fullmatch(name):
            self._ledger.held.clear()
        elif not _FREE.fullmatch(name):
            return self._computing(node, arguments)
        return _plain(node, arguments)

    def _argument(self, call: Syntax, index: int) -> str:
        """libclang puts a constant sampler's flags in place of its name, which NVIDIA misreads."""
        children = call.children
        if children[index].type.kind != "sampler":
            return self._value(children[index])
        text = self._ledger.unit.text
        before = [one for one in children[:index] if one.type.kind != "sampler"]
        after = [one for one in children[index:] if one.type.kind != "sampler"]
        start = text.index(",", before[-1].end) if before else text.index("(", call.start)
        end = text.rindex(",", 0, after[0].start) if after else call.end - 1
        first = children.index(before[-1]) + 1 if before else 0
        return text[start + 1 : end].split(",")[index - first]

    def _own(self, node: Syntax, arguments: list[str]) -> str:
        """The callee logs the call's site, once the arguments have been worked out."""
        ledger = self._ledger
        site = ledger.add(Block(line=node.line, role="call", above=ledger.block, callee=node.name))
        ledger.entries[node.declaration or 0].sum_of.append(site)
        ledger.held.clear()
        return _plain(node, ["clviz", str(site.number), *arguments])

    def _is_shared(self, node: Syntax) -> bool:
        if node.type.target is None or space_of(node.type) == "private":
            return False
        return self._origins.of_pointer(node) != {PRIVATE}

    def _vector_access(self, node: Syntax, arguments: list[str], match: re.Match[str]) -> str:
        *_, base = node.children
        element = base.type.target
        stores = match[1] == "store"
        if element is None or not self._is_shared(base):
            if stores:
                self._ledger.held.clear()
            return _plain(node, arguments)
        lanes = int(match[4] or 1)
        stride = 4 if match[2] and lanes == 3 else lanes
        # Only vloada promises more than the alignment of one element.
        align_bytes = element.size_bytes * (stride if match[2] else 1)
        size_bytes = element.size_bytes * stride
        reach = Reach(node, element, self._origins.of_pointer(base), size_bytes, align_bytes)
        pointer = f"({arguments[-1]}) + (size_t)({arguments[-2]}) * {stride}"
        self._ledger.count(node.line, "integer")
        watched = self._places.watched(pointer, reach, Mode.STORES if stores else Mode.LOADS)
        if not stores:
            return _plain(node, ["0", watched])
        kind = node.children[0].type
        name = self._ledger.temporary()
        store = _plain(node, [name, "0", watched])
        return statements(
            f"{kind.name} {name} = {arguments[0]}; ", checks.keeping(name, kind), f"{store};"
        )

    def _atomic(self, node: Syntax, arguments: list[str]) -> str:
        base = node.children[0]
        element = base.type.target
        assert element
        origins = self._origins.of_pointer(base)
        reach = Reach(node, element, origins, element.size_bytes, element.size_bytes)
        return _plain(
            node, [self._places.watched(arguments[0], reach, Mode.ATOMIC), *arguments[1:]]
        )

    def _image(self, node: Syntax, arguments: list[str]) -> str:
        ledger = self._ledger
        image, second, *_ = node.children
        stores = node.name.startswith("write")
        origins = self._origins.of_pointer(image)
        site = AccessSite(
            line=node.line,
            text=ledger.quote(node),
            block=ledger.block,
            space=MemorySpace.IMAGE,
            how=Mode.STORES if stores else Mode.LOADS,
            object=min(origins) if len(origins) == 1 and min(origins) >= 0 else None,
            size_bytes=0,
            align_bytes=0,
            element_bytes=0,
        )
        ledger.visit(node.line)
        # Wrapped around the last argument, so that it is logged after the others' own events.
        kind = node.children[-1].type
        name = ledger.temporary()
        parts = [f"{kind.name} {name} = {arguments[-1]}; {mark(ledger.add(site))}; "]
        if stores:
            parts.append(checks.keeping(name, kind))
        elif node.name.endswith("i") and "CLK_FILTER_LINEAR" in self._sampler_text(second):
            check = ledger.add(CheckSite(line=node.line, text=site.text, kind="filter"))
            parts.append(f"clviz_fault_of(clviz, {check.number}, 0, 0); ")
        arguments = [*arguments[:-1], statements(*parts, f"{name};")]
        if stores and "image2d_t" in image.type.name:
            return self._inside_image(node, arguments)
        return _plain(node, arguments)

    def _sampler_text(self, node: Syntax) -> str:
        """libclang puts a constant sampler's initialiser in its place."""
        if node.type.kind != "sampler":
            return ""
        return " ".join(self._ledger.unit.text_of(part) for part in node.walk())

    def _inside_image(self, node: Syntax, arguments: list[str]) -> str:
        ledger = self._ledger
        name = ledger.quote(node.children[0])
        site = CheckSite(line=node.line, text=ledger.quote(node), kind="pixel", detail=name)
        image, place, colour = arguments
        at = ledger.temporary()
        return statements(
            f"int2 {at} = {place}; ",
            f"if (any({at} < 0 || {at} >= get_image_dim({image}))) ",
            f"clviz_fault_of(clviz, {ledger.add(site).number}, {at}.x, {at}.y); ",
            f"else {_plain(node, [image, at, colour])};",
        )

    def _computing(self, node: Syntax, arguments: list[str]) -> str:
        ledger = self._ledger
        kind = node.type
        if any(child.type.target for child in node.children):
            ledger.held.clear()
            if any(map(self._is_shared, node.children)):
                ledger.gap(node.line, f"the memory that {node.name} touches is not counted")
        if match := _CONVERSION.fullmatch(node.name):
            return self._conversion(node, arguments[0], match)
        if node.name in ("mul24", "mad24"):
            return self._short_product(node, arguments)
        if kind.kind != "float" or _PICKING.fullmatch(node.name):
            ledger.count(node.line, "integer", kind.lanes)
            return _plain(node, arguments)
        return self._mathematics(node, arguments)

    def _short_product(self, node: Syntax, arguments: list[str]) -> str:
        self._ledger.count(node.line, "integer", node.type.lanes)
        product = checks.integer(self._ledger, node, "mul24", node.type, *arguments[:2])
        return product if node.name == "mul24" else f"({product} + ({arguments[2]}))"

    def _conversion(self, node: Syntax, argument: str, match: re.Match[str]) -> str:
        source = node.children[0]
        self._ledger.count(node.line, "integer", node.type.lanes)
        if node.type.kind == "integer" and not match[2]:
            argument = checks.fitting(
                self._ledger, node, source, argument, match[1], match[3] or "rtz"
            )
        return _plain(node, [argument])

    def _mathematics(self, node: Syntax, arguments: list[str]) -> str:
        ledger = self._ledger
        kind = node.type
        name = node.name.removeprefix("fast_")
        lanes = max(child.type.lanes for child in (node, *node.children))
        each, more = _ARITHMETIC.get(name, (1, 0))
        ledger.count(node.line, kind.scalar, each * lanes + more)
        if name not in _ARITHMETIC:
            ledger.count(node.line, f"slow {kind.scalar}", lanes)
        if kind.scalar == "double" and is_promoted(node):
            ledger.count(node.line, "promoted", lanes)
        setup = []
        operands = []
        for index, child in enumerate(node.children):
            if child.type.scalar:
                operand = Operand(ledger.temporary(), child.type, ledger.quote(child))
                setup.append(f"{child.type.name} {operand.name} = {arguments[index]}; ")
                arguments[index] = operand.name
                operands.append(operand)
        result = Operand(ledger.temporary(), kind, ledger.quote(node))
        return statements(
            *setup,
            f"{kind.name} {result.name} = {_plain(node, arguments)}; ",
            checks.birth(ledger, node, result, operands, mixes=name in _GEOMETRIC),
            f"{result.name};",
        )


def is_promoted(node: Syntax) -> bool:
    """Whether an expression is in double precision only because of a literal such as 0.5."""
    return not any(
        part.type.scalar == "double" and _asks_for_its_type(part) for part in node.walk()
    )


def _asks_for_its_type(node: Syntax) -> bool:
    if node.kind == "CALL_EXPR":
        return node.declaration is not None or node.name.startswith(("convert_", "vload", "as_"))
    return is_place(node) or node.kind == "CSTYLE_CAST_EXPR"


def _plain(node: Syntax, arguments: list[str]) -> str:
    return f"{node.name}({', '.join(arguments)})"
