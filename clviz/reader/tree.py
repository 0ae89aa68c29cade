"""OpenCL C as a typed syntax tree. These are plain records: `reader.clang` makes them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Space: TypeAlias = Literal["private", "global", "local", "constant", "generic"]
TypeKind: TypeAlias = Literal[
    "void", "bool", "integer", "float", "pointer", "array", "record", "image", "sampler", "other"
]


@dataclass(frozen=True)
class CType:
    """A type with its typedefs resolved, and its true size and alignment.

    A vector has the kind of its components. `space` is where a value of this type lives, so that
    of a `global float *` is private, and that of its `target` is global.
    """

    kind: TypeKind
    name: str  # as one would declare a private value of it; empty if it has no name
    space: Space = "private"
    const: bool = False
    volatile: bool = False
    size_bytes: int = 0
    align_bytes: int = 0
    scalar: str = ""  # of a number or a vector, such as `uint`
    lanes: int = 1
    target: "CType | None" = None  # what a pointer points to, or an array holds
    length: int = 0  # of an array
    members: tuple["Member", ...] = ()  # those of a record that is reached by value or one pointer
    is_union: bool = False


@dataclass(frozen=True)
class Member:
    """One field of a struct or a union."""

    name: str
    type: CType
    offset_bytes: int


@dataclass(eq=False, slots=True)
class Syntax:
    """A declaration, statement or expression, which covers `text[start:end]` of its unit.

    `kind` is the name of libclang's cursor kind, such as `FOR_STMT`. Two kinds that libclang does
    not expose are added: `IMPLICIT_CAST`, and `SWIZZLE` for `v.xy`.
    """

    kind: str
    start: int
    end: int
    line: int  # of the operator or the name, where there is one
    type: CType
    name: str = ""  # what is declared, referred to or called; a member, a swizzle or an operator
    # Equal for a variable's or function's declaration and each use of it. None for a built-in.
    declaration: int | None = None
    offset_bytes: int = 0  # of a member in its record
    postfix: bool = False
    children: list["Syntax"] = field(default_factory=list)  # a call's are its arguments

    def walk(self) -> Iterator["Syntax"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    @property
    def bare(self) -> "Syntax":
        """Without the parentheses and implicit casts around it."""
        node = self
        while node.kind in ("PAREN_EXPR", "IMPLICIT_CAST") and node.children:
            node = node.children[0]
        return node
