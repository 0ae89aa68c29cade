"""Wraps each access to global, local or constant memory in a call that checks and logs it."""

import dataclasses
import re
from collections.abc import Callable
from dataclasses import dataclass

from clviz.engine.inspecting import ANY_OBJECT, MemorySpace, Mode
from clviz.inspection.rewriting.objects import PRIVATE, SPACES, Origins, address_among
from clviz.inspection.rewriting.sites import AccessSite, CheckSite, Ledger
from clviz.reader.clang import pointer_to
from clviz.reader.tree import CType, Syntax

_PARTS = ("MEMBER_REF_EXPR", "SWIZZLE")
_EFFECTS = ("=", "++", "--")
_PURE_CALL = re.compile(r"get_\w+|min|max|clamp|mul24|mad24|abs")


@dataclass(frozen=True)
class Reach:
    """The bytes that one access touches: `size_bytes` from `offset_bytes` into a `whole`."""

    node: Syntax
    whole: CType
    origins: set[int]
    size_bytes: int
    align_bytes: int
    offset_bytes: int = 0


@dataclass(frozen=True)
class Lvalue:
    """A place as text. `once` may be evaluated once; after `setup`, `again` any number of times."""

    once: str
    setup: str
    again: str
    is_shared: bool = False  # it is outside private memory


def is_place(node: Syntax) -> bool:
    if node.kind == "UNARY_OPERATOR":
        return node.name == "*"
    return node.kind in ("DECL_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR", *_PARTS)


class Places:
    """Rewrites lvalues. `value` rewrites the expressions inside them."""

    def __init__(self, ledger: Ledger, origins: Origins, value: Callable[[Syntax], str]) -> None:
        self._ledger = ledger
        self._origins = origins
        self._value = value

    def address(self, node: Syntax) -> str:
        """An lvalue that is not itself loaded or stored, as under `&`."""
        if node.kind == "PAREN_EXPR":
            return f"({self.address(node.children[0])})"
        if not is_place(node):
            return self._value(node)
        parts = []
        for child in node.children:
            is_container = child is node.children[0] and _is_inside(node)
            parts.append((child, self.address(child) if is_container else self._value(child)))
        if node.kind == "ARRAY_SUBSCRIPT_EXPR":
            self._ledger.count(node.line, "integer")
        return self._ledger.splice(node, parts)

    def place(self, node: Syntax, how: Mode, accumulates: bool = False) -> Lvalue:
        root, offset_bytes, size_bytes, suffix = self._split(node)
        through_arrow = root.kind in _PARTS
        whole = root.children[0].type.target if through_arrow else root.type
        if whole is None or not is_place(root):  # part of a value, such as f().x
            text = f"({self._value(root)}){suffix}"
            return Lvalue(text, "", text)
        origins = self._origins.of_place(root)
        is_private = whole.space == "private" or origins == {PRIVATE}
        if root.kind == "DECL_REF_EXPR" and is_private:
            if how & Mode.STORES:
                self._ledger.forget(root.name)
            return Lvalue(root.name + suffix, "", root.name + suffix)
        if through_arrow:
            pointer = f"({self._value(root.children[0])})"
        else:
            pointer = f"&({self._element(root) if is_private else self.address(root)})"
        if not is_private:
            align_bytes = min(node.type.align_bytes, whole.align_bytes)
            reach = Reach(node, whole, origins, size_bytes, align_bytes, offset_bytes)
            pointer = self.watched(pointer, reach, how, accumulates)
        elif how & Mode.STORES:
            self._ledger.held.clear()
        once = f"(*{pointer}){suffix}"
        if not pointer_to(whole):
            return Lvalue(once, "", "", not is_private)
        name = self._ledger.temporary()
        setup = f"{pointer_to(whole)}{name} = {pointer}; "
        return Lvalue(once, setup, f"(*{name}){suffix}", not is_private)

    def watched(self, pointer: str, reach: Reach, how: Mode, accumulates: bool = False) -> str:
        """A pointer to the same place, or to a harmless one if that is outside its object."""
        ledger = self._ledger
        known = [number for number in reach.origins if number >= 0]
        number = known[0] if len(reach.origins) == len(known) == 1 else None
        space = SPACES.get(reach.whole.space)
        if space is None and number is not None:
            space = self._origins.objects[number].space
        if space is None or not pointer_to(reach.whole) or not reach.size_bytes:
            what = "through a generic pointer" if space is None else "of a type with no name"
            ledger.gap(reach.node.line, f"{ledger.quote(reach.node)} is an access {what}")
            return pointer
        if space in ledger.spare_bytes:
            needed_bytes = max(reach.whole.size_bytes, reach.size_bytes)
            ledger.spare_bytes[space] = max(ledger.spare_bytes[space], needed_bytes)
        site, how = self._site(reach, space, number, how, accumulates)
        word = space.name.lower()
        arguments = (
            f"{site.number}, {ANY_OBJECT if number is None else number}, ({word} uchar *)"
            f"({pointer}), {reach.offset_bytes}, {reach.size_bytes}, {int(how)}"
        )
        call = f"clviz_{word}(clviz, {arguments})"
        return f"({pointer_to(reach.whole)}){call}"

    def _site(
        self, reach: Reach, space: MemorySpace, number: int | None, how: Mode, accumulates: bool
    ) -> tuple[AccessSite, Mode]:
        ledger = self._ledger
        node = reach.node
        key = ledger.unit.text_of(node)
        if how == Mode.LOADS and key in ledger.held:
            return ledger.held[key], Mode.LOADS | Mode.REPEATED
        model = AccessSite(
            line=node.line,
            text=ledger.quote(node),
            block=ledger.block,
            space=space,
            how=how,
            object=number,
            size_bytes=reach.size_bytes,
            align_bytes=reach.align_bytes,
            element_bytes=reach.whole.size_bytes,
            is_member=reach.whole.kind == "record" and reach.size_bytes < reach.whole.size_bytes,
            vector=key.rpartition(".")[0] if node.kind == "SWIZZLE" else "",
            accumulates=accumulates,
        )
        ledger.visit(node.line)
        sites = [ledger.add(dataclasses.replace(model, how=part)) for part in how]
        if how != Mode.LOADS:
            ledger.held = {text: one for text, one in ledger.held.items() if one.space != space}
            ledger.add(
                CheckSite(
                    line=node.line,
                    text=model.text,
                    kind="read-only",
                    element_bytes=model.element_bytes,
                )
            )
        if how != Mode.ATOMIC and not reach.whole.volatile and _is_repeatable(node):
            ledger.held[key] = sites[0]
        return sites[0], how

    def _element(self, node: Syntax) -> str:
        """An element of a private array, with its index checked."""
        array = node.children[0].bare
        is_sized = array.type.kind == "array" and not self._origins.is_parameter(array)
        if node.kind != "ARRAY_SUBSCRIPT_EXPR" or not is_sized or not array.type.length:
            return self.address(node)
        index = node.children[1]
        ledger = self._ledger
        literal = ledger.unit.text_of(index)
        if literal.isdecimal() and int(literal) < array.type.length:
            return f"{self.address(array)}[{literal}]"
        site = CheckSite(
            line=node.line, text=ledger.quote(node), kind="index", detail=ledger.quote(array)
        )
        base = self._element(array) if array.kind == node.kind else self.address(array)
        checked = f"{self._value(index)}, {array.type.length}"
        return f"({base})[clviz_index(clviz, {ledger.add(site).number}, {checked})]"

    def _split(self, node: Syntax) -> tuple[Syntax, int, int, str]:
        """The struct or vector that a member is part of, with the member's offset, size and text.

        For `p->a.b` the root is `p->a`, though the text is still `.a.b`.
        """
        size_bytes = node.type.size_bytes
        offset_bytes = 0
        suffix = ""
        while True:
            if node.kind == "PAREN_EXPR":
                node = node.children[0]
                continue
            if node.kind not in _PARTS and not _is_inside(node):
                return node, offset_bytes, size_bytes, suffix
            container = node.children[0].type
            container = container.target or container
            if node.kind == "MEMBER_REF_EXPR":
                offset_bytes += node.offset_bytes
            elif (lane := _first_lane(node, container)) is not None:
                offset_bytes += lane * (node.type.size_bytes // node.type.lanes)
            else:
                offset_bytes = 0
                size_bytes = container.size_bytes
            if node.kind not in _PARTS:
                suffix = f"[{self._value(node.children[1])}]{suffix}"
            elif node.name:  # the way into an anonymous union has none
                suffix = f".{node.name}{suffix}"
            if not _is_inside(node):
                return node, offset_bytes, size_bytes, suffix
            node = node.children[0]


def _is_inside(node: Syntax) -> bool:
    """Whether a place is part of its first child, as against where that child points."""
    if node.kind not in (*_PARTS, "ARRAY_SUBSCRIPT_EXPR") or not node.children:
        return False
    return address_among(node.children).type.kind not in ("pointer", "array")


def _first_lane(node: Syntax, vector: CType) -> int | None:
    """Of a swizzle that takes one component, or one half of its vector."""
    name = node.name.lower()
    if name in ("lo", "hi"):
        return 0 if name == "lo" else (vector.lanes + 1) // 2
    if len(name) == 1:
        return "xyzwrgba".index(name) % 4
    return int(name[1], 16) if re.fullmatch("s[0-9a-f]", name) else None


def _is_repeatable(node: Syntax) -> bool:
    """Whether the same text, evaluated again, would be the same place."""
    for part in node.walk():
        if part.kind == "CALL_EXPR" and not _PURE_CALL.fullmatch(part.name):
            return False
        if part.name in _EFFECTS or part.kind == "COMPOUND_ASSIGNMENT_OPERATOR":
            return False
    return True
