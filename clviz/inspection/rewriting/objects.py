"""The buffers and arrays that a kernel can reach, and which of them each pointer leads into."""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clviz.engine.inspecting import ANY_OBJECT, MemorySpace
from clviz.inspection.rewriting.sites import NotUnderstoodError
from clviz.reader.tree import CType, Syntax

SPACES = {
    "global": MemorySpace.GLOBAL,
    "local": MemorySpace.LOCAL,
    "constant": MemorySpace.CONSTANT,
}
UNKNOWN = -1
PRIVATE = -2
_TRANSPARENT = ("PAREN_EXPR", "IMPLICIT_CAST", "CSTYLE_CAST_EXPR")
_ADDRESSES = ("pointer", "array", "image")


@dataclass(frozen=True)
class MemoryObject:
    """A kernel's argument, or a variable in local or constant memory."""

    name: str
    space: MemorySpace
    argument: int | None  # its place among the kernel's parameters
    size_bytes: int  # of a variable. Only the launch knows an argument's
    const: bool


class Origins:
    """Which objects each pointer may lead into, whatever path the kernel takes."""

    def __init__(self, functions: Sequence[Syntax], variables: Sequence[Syntax]) -> None:
        """The kernel is the last of `functions`. `variables` are those at the top level."""
        self.objects: list[MemoryObject] = []
        self.numbers: dict[int | None, int] = {}  # of variables that are objects, by declaration
        self._leads: dict[int | None, set[int]] = collections.defaultdict(set)
        self._functions = {function.declaration: function for function in functions}
        nodes = [node for function in functions for node in function.walk()]
        self._parameters = {node.declaration for node in nodes if node.kind == "PARM_DECL"}
        kernel = functions[-1]
        for index, parameter in enumerate(kernel.children[:-1]):
            self._add_argument(index, parameter)
        used = {node.declaration for node in nodes}
        for node in (*variables, *nodes):
            if node.kind == "VAR_DECL" and node.declaration in used:
                self._add_variable(node)
        if len(self.objects) >= ANY_OBJECT:
            raise NotUnderstoodError(
                kernel.line, f"it has over {ANY_OBJECT - 1} buffers and arrays"
            )
        self._settle([flow for node in nodes for flow in self._flows(node)])

    def is_parameter(self, node: Syntax) -> bool:
        """One that is declared as an array is a pointer, whatever libclang says of its type."""
        return node.kind == "DECL_REF_EXPR" and node.declaration in self._parameters

    def of_pointer(self, node: Syntax) -> set[int]:
        children = node.children
        if node.type.kind not in _ADDRESSES:
            return set() if node.kind == "INTEGER_LITERAL" else {UNKNOWN}
        if node.type.kind == "array" and node.kind not in _TRANSPARENT:
            return self._leads[node.declaration] if self.is_parameter(node) else self.of_place(node)
        if node.kind == "DECL_REF_EXPR":
            return self._leads[node.declaration]
        if node.kind in _TRANSPARENT or node.name in ("=", ","):
            return self.of_pointer(children[-1])
        if node.kind == "UNARY_OPERATOR" and node.name == "&":
            return self.of_place(children[0])
        if node.kind == "CONDITIONAL_OPERATOR":
            return self.of_pointer(children[1]) | self.of_pointer(children[2])
        if node.name in ("+", "-", "+=", "-=", "++", "--"):
            return self.of_pointer(address_among(children))
        return {UNKNOWN}

    def of_place(self, node: Syntax) -> set[int]:
        if node.kind == "DECL_REF_EXPR":
            return {self.numbers.get(node.declaration, PRIVATE)}
        if node.kind not in (
            "ARRAY_SUBSCRIPT_EXPR",
            "MEMBER_REF_EXPR",
            "SWIZZLE",
            "UNARY_OPERATOR",
        ):
            return self.of_place(node.children[0]) if node.kind == "PAREN_EXPR" else {UNKNOWN}
        base = address_among(node.children)
        return self.of_pointer(base) if base.type.kind in _ADDRESSES else self.of_place(base)

    def _add_argument(self, index: int, parameter: Syntax) -> None:
        target = parameter.type.target
        if parameter.type.kind == "image":
            space = MemorySpace.IMAGE
        elif target and space_of(parameter.type) in SPACES:
            space = SPACES[space_of(parameter.type)]
        else:
            return
        const = bool(target and target.const) or space == MemorySpace.CONSTANT
        self._leads[parameter.declaration].add(len(self.objects))
        self.objects.append(MemoryObject(parameter.name, space, index, 0, const))

    def _add_variable(self, node: Syntax) -> None:
        kind = node.type
        is_folded = kind.space == "constant" and kind.kind not in ("array", "record")
        if kind.space in SPACES and not is_folded:
            self.numbers[node.declaration] = len(self.objects)
            const = kind.space == "constant"
            self.objects.append(
                MemoryObject(node.name, SPACES[kind.space], None, kind.size_bytes, const)
            )

    def _flows(self, node: Syntax) -> Iterator[tuple[int | None, Syntax]]:
        """Each pointer variable that this node sets, with what it is set to."""
        children = node.children
        if node.kind == "VAR_DECL" and children and node.type.kind == "pointer":
            yield node.declaration, children[0]
        elif node.kind == "CALL_EXPR" and node.declaration in self._functions:
            parameters = self._functions[node.declaration].children[:-1]
            for parameter, argument in zip(parameters, children, strict=False):
                if parameter.type.kind in _ADDRESSES:
                    yield parameter.declaration, argument
        elif node.name in ("=", "&") and children and children[0].type.kind in _ADDRESSES:
            variable = children[0].bare
            if variable.kind == "DECL_REF_EXPR" and node.name == "=":
                yield variable.declaration, children[1]
            elif variable.kind == "DECL_REF_EXPR":  # anything may be written through its address
                self._leads[variable.declaration].add(UNKNOWN)

    def _settle(self, flows: list[tuple[int | None, Syntax]]) -> None:
        changed = True
        while changed:
            changed = False
            for variable, source in flows:
                if new := self.of_pointer(source) - self._leads[variable]:
                    self._leads[variable] |= new
                    changed = True


def address_among(operands: Sequence[Syntax]) -> Syntax:
    """The pointer of `p + 1` or `1[p]`, or else the first operand."""
    return next((one for one in operands if one.type.kind in _ADDRESSES), operands[0])


def space_of(address: CType) -> str:
    """Where a pointer or an array leads."""
    if address.kind == "pointer" and address.target:
        return address.target.space
    return address.space
