"""Parses OpenCL C with libclang. Import it where it is needed: the library takes 60 MB."""

import bisect
import ctypes
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from clang import cindex

from clviz.model.errors import InputError
from clviz.model.paths import bundled
from clviz.model.types import SCALARS, dtype_of, split_type
from clviz.reader.tree import CType, Member, Space, Syntax, TypeKind

_FILE = "kernel.cl"
_HEADER = "/clviz/opencl.h"
_SPACES: dict[int, Space] = {1: "global", 2: "local", 3: "constant", 5: "generic"}
# By CXTypeKind. The bindings lack some of the kinds, and raise an error on meeting one.
_SCALARS = {
    4: "uchar",
    5: "uchar",
    8: "ushort",
    9: "uint",
    10: "ulong",
    11: "ulong",
    13: "char",
    14: "char",
    16: "short",
    17: "int",
    18: "long",
    19: "long",
    21: "float",
    22: "double",
    31: "half",
    32: "half",
}
_VOID = 2
_BOOL = 3
_POINTER = 101
_RECORD = 105
_ENUM = 106
_ARRAYS = (112, 114)
_VECTORS = (113, 176)
_IMAGES = range(121, 157)
_SAMPLER = 157
_CURSOR_KINDS = {kind.value: kind.name for kind in cindex.CursorKind.get_all_kinds()}
_NAMED = ("DECL_REF_EXPR", "CALL_EXPR", "VAR_DECL", "PARM_DECL", "FUNCTION_DECL")
_QUALIFIERS = re.compile(
    r"\b(const|volatile|restrict|__(private|global|local|constant|generic))\b\s*"
)
_OPERATOR = re.compile(r"<<=|>>=|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\w+|\S")
_LITERAL = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
_NO_TYPE = CType("other", "")


@dataclass(frozen=True)
class Definition:
    """A function with a body, or a variable at the top level."""

    name: str
    is_function: bool
    is_kernel: bool
    declaration: int
    start: int
    name_start: int
    end: int


class TranslationUnit:
    """One parsed source, which `macros.expand` has been through. A faulty one still has a tree."""

    def __init__(self, text: str, flags: Sequence[str] = ()) -> None:
        """`flags` are clang's, such as -cl-std=CL2.0. By default it is OpenCL C 1.2."""
        self.text = text
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        code = _LITERAL.sub(lambda literal: " " * len(literal[0]), text)
        steps = ((character == "(") - (character == ")") for character in code)
        self._depths = [0, *itertools.accumulate(steps)]
        self._types: dict[tuple[int, int], CType] = {}
        self._unit = _parse(text, flags)
        # An offset in the text, and the compiler's message.
        self.errors: list[tuple[int, str]] = [
            (found.location.offset, found.spelling)
            for found in self._unit.diagnostics
            if found.severity >= cindex.Diagnostic.Error and str(found.location.file) == _FILE
        ]
        self.prototypes: list[Definition] = []  # of functions, with no body
        self._cursors: dict[Definition, Any] = {}
        for cursor in self._unit.cursor.get_children():
            self._note(cursor)

    @property
    def definitions(self) -> list[Definition]:
        return list(self._cursors)

    def line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._line_starts, offset)

    def text_of(self, node: Syntax) -> str:
        return self.text[node.start : node.end]

    def tree(self, definition: Definition) -> Syntax:
        """A function's children are its parameters, and then its body."""
        return self._node(self._cursors[definition])

    def variable(self, definition: Definition) -> Syntax:
        """Its declaration without the initialiser, which may be a table of many thousands."""
        cursor = self._cursors[definition]
        line = self.line_at(definition.name_start)
        node = Syntax("VAR_DECL", definition.start, definition.end, line, self._type(cursor.type))
        self._describe(node, cursor)
        return node

    def _note(self, cursor: Any) -> None:
        kind = _kind(cursor)
        if kind not in ("FUNCTION_DECL", "VAR_DECL") or str(cursor.location.file) != _FILE:
            return
        start = cursor.extent.start.offset
        end = cursor.extent.end.offset
        head = self.text[start : cursor.location.offset]
        is_kernel = bool(re.search(r"\b(__)?kernel\b", head))
        is_function = kind == "FUNCTION_DECL"
        found = Definition(
            cursor.spelling,
            is_function,
            is_kernel,
            _identity(cursor),
            start,
            start + len(head),
            end,
        )
        if not is_function or cursor.is_definition():
            self._cursors[found] = cursor
        elif "(" in self.text[start:end]:  # a built-in is declared where it is first called
            self.prototypes.append(found)

    def _node(self, cursor: Any) -> Syntax:
        extent = cursor.extent
        start = extent.start.offset
        end = self.closed(start, extent.end.offset)
        node = Syntax(_kind(cursor), start, end, self.line_at(start), self._type(cursor.type))
        parts = [part for part in cursor.get_children() if _is_code(part)]
        if node.kind == "CALL_EXPR":
            parts = parts[1:]
        elif node.kind == "VAR_DECL":
            parts = list(filter(None, [_library().clang_Cursor_getVarDeclInitializer(cursor)]))
        elif node.kind == "PARM_DECL":
            parts = []
        node.children = [self._node(part) for part in parts]
        self._describe(node, cursor)
        return node

    def closed(self, start: int, end: int) -> int:
        """`end`, moved on until the parentheses balance. libclang ends `(float4)(x)` too soon."""
        while start < end < len(self.text) and self._depths[end] > self._depths[start]:
            end += 1
        return end

    def _describe(self, node: Syntax, cursor: Any) -> None:
        children = node.children
        if node.kind in _NAMED:
            node.name = cursor.spelling
            node.line = self.line_at(cursor.location.offset)
            defined = cursor.get_definition()
            if defined is not None and _kind(defined) != "ENUM_CONSTANT_DECL":
                node.declaration = _identity(defined)
        elif node.kind == "MEMBER_REF_EXPR":
            node.name = cursor.spelling
            member = cursor.referenced
            node.offset_bytes = max(0, member.get_field_offsetof()) // 8 if member else 0
        elif node.kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            self._read_operator(node, children[0].end)
        elif node.kind == "UNARY_OPERATOR":
            node.postfix = children[0].start == node.start and children[0].end < node.end
            self._read_operator(node, children[0].end if node.postfix else node.start)
        elif node.kind == "UNEXPOSED_EXPR" and len(children) == 1:
            rest = "".join(self.text[children[0].end : node.end].split())
            if children[0].start == node.start and not rest:
                node.kind = "IMPLICIT_CAST"
            elif re.fullmatch(r"(\.|->)\w+", rest) and children[0].start == node.start:
                node.kind = "SWIZZLE"
                node.name = rest.lstrip(".->")

    def _read_operator(self, node: Syntax, offset: int) -> None:
        # Inside one of the header's macros, such as INFINITY, there is no operator to read.
        if match := _OPERATOR.search(self.text, offset, node.end):
            node.name = match[0]
            node.line = self.line_at(match.start())

    def _type(self, written: Any, depth: int = 0) -> CType:
        if not written._kind_id:
            return _NO_TYPE
        canonical = written.get_canonical()
        key = (canonical.data[0], depth)
        if key not in self._types:
            self._types[key] = self._new_type(canonical, depth)
        return self._types[key]

    def _new_type(self, canonical: Any, depth: int) -> CType:
        kind, shape = self._shape(canonical, depth)
        if kind == "other":
            return CType(kind, **shape)
        return CType(
            kind,
            space=_SPACES.get(canonical.get_address_space(), "private"),
            const=canonical.is_const_qualified(),
            volatile=canonical.is_volatile_qualified(),
            size_bytes=max(0, canonical.get_size()),
            align_bytes=max(1, canonical.get_align()),
            **shape,
        )

    def _shape(self, canonical: Any, depth: int) -> tuple[TypeKind, dict[str, Any]]:
        code = canonical._kind_id
        name = _QUALIFIERS.sub("", canonical.spelling).strip()
        if code == _ENUM:
            return self._shape(canonical.get_declaration().enum_type.get_canonical(), depth)
        if code in _SCALARS or code in _VECTORS:
            return _number(canonical)
        if code == _POINTER:
            target = self._type(canonical.get_pointee(), depth + 1)
            return "pointer", {"name": pointer_to(target), "target": target}
        if code in _ARRAYS:
            target = self._type(canonical.element_type, depth)
            length = max(0, canonical.get_array_size())
            return "array", {"name": "", "target": target, "length": length}
        if code == _RECORD:
            return "record", {
                "name": "" if "(" in name else name,
                "members": tuple(self._members(canonical, depth)) if depth < 2 else (),
                "is_union": _kind(canonical.get_declaration()) == "UNION_DECL",
            }
        simple: dict[int, TypeKind] = {_VOID: "void", _BOOL: "bool", _SAMPLER: "sampler"}
        return "image" if code in _IMAGES else simple.get(code, "other"), {"name": name}

    def _members(self, record: Any, depth: int) -> Iterator[Member]:
        for one in record.get_fields():
            yield Member(one.spelling, self._type(one.type, depth), one.get_field_offsetof() // 8)


def pointer_to(target: CType) -> str:
    """How to spell a pointer to a type. Empty if the type has no name."""
    if not target.name:
        return ""
    words = [target.name]
    if target.const:
        words.append("const")
    if target.volatile:
        words.append("volatile")
    if target.space != "generic":
        words.append(f"__{target.space}")
    return " ".join(words) + " *"


def _number(canonical: Any) -> tuple[TypeKind, dict[str, Any]]:
    if canonical._kind_id in _VECTORS:
        scalar = _SCALARS.get(canonical.element_type.get_canonical()._kind_id, "int")
        lanes = canonical.element_count
        shape = {"name": f"{scalar}{lanes}", "scalar": scalar, "lanes": lanes}
    else:
        scalar = _SCALARS[canonical._kind_id]
        shape = {"name": scalar, "scalar": scalar}
    return "float" if SCALARS[scalar].startswith("f") else "integer", shape


def _kind(cursor: Any) -> str:
    return str(_CURSOR_KINDS.get(cursor._kind_id, "UNKNOWN"))


def _is_code(cursor: Any) -> bool:
    """Statements, expressions and variables, as against attributes and mentions of types."""
    return 100 <= cursor._kind_id < 300 or _kind(cursor) in ("VAR_DECL", "PARM_DECL")


def _identity(cursor: Any) -> int:
    return int(cursor.canonical.location.offset)


@functools.cache
def _library() -> Any:
    library = cindex.conf.lib
    initializer = library.clang_Cursor_getVarDeclInitializer  # the bindings lack it
    initializer.argtypes = [cindex.Cursor]
    initializer.restype = cindex.Cursor
    initializer.errcheck = cindex.Cursor.from_cursor_result
    library.clang_getAddressSpace.argtypes = [cindex.Type]
    library.clang_getAddressSpace.restype = ctypes.c_uint
    return library


def _reinterpretations(text: str) -> Iterator[str]:
    """Compilers make as_float and its kin macros. As functions, they have a place in the tree."""
    names = [f"{scalar}{lanes}" for scalar in SCALARS for lanes in ("", 2, 3, 4, 8, 16)]
    sizes = {name: dtype_of(name, {}).itemsize for name in names}
    for wanted in filter(split_type, sorted(set(re.findall(r"\bas_(\w+)", text)))):
        for given in names:
            if sizes[given] == sizes[wanted]:
                yield f"{wanted} __attribute__((overloadable)) as_{wanted}({given});\n"


def _parse(text: str, flags: Sequence[str]) -> Any:
    header = (bundled("resources") / "reader" / "opencl.h").read_text("utf-8")
    files = [(_FILE, text), (_HEADER, header + "".join(_reinterpretations(text)))]
    arguments = [
        *("-x", "cl", "-cl-std=CL1.2", "-target", "spir64", "-include", _HEADER),
        *("-cl-no-stdinc", "-nostdinc", "-Xclang", "-fdeclare-opencl-builtins"),
        # Drivers are built on older compilers, which let more pass.
        *("-Wno-everything", "-ferror-limit=0"),
        *flags,
    ]
    _library()
    try:
        return cindex.Index.create().parse(_FILE, arguments, files)
    except cindex.TranslationUnitLoadError:
        raise InputError("libclang could not read the source at all.") from None
