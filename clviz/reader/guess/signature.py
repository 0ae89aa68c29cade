"""Finds the functions in preprocessed code, and the real types of their arguments."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from clviz.model.errors import InputError, closest
from clviz.model.types import SCALARS, dtype_of, split_type
from clviz.reader.guess.polynomial import constant
from clviz.reader.guess.preprocess import Code
from clviz.reader.guess.syntax import QUALIFIERS, Parser, closing, split

_ALIASES = {"size_t": "ulong", "ptrdiff_t": "long", "void": "uchar", "bool": "uchar"}
_ALIASES |= {f"atomic_{name}": name for name in ("int", "uint", "long", "ulong", "float")}
OPAQUE = ("image2d_t", "sampler_t")


class UndefinedTypeError(LookupError):
    """A type that is like no known one, and so may be a macro that the host defines."""

    def __init__(self, name: str) -> None:
        super().__init__(f"unknown type '{name}'")
        self.name = name


@dataclass(frozen=True)
class Variable:
    """An argument, a struct's member or a typedef, with its type resolved."""

    name: str
    type: str  # a built-in type, a struct's name, or the word that could not be resolved
    qualifiers: frozenset[str] = frozenset()
    pointer: bool = False
    count: int | None = 0  # elements, for an array; None if they cannot be worked out


@dataclass(frozen=True)
class Function:
    """A function's signature, and its body as tokens that are parsed only if it is followed."""

    name: str
    line: int
    args: tuple[Variable, ...]
    body: list[str]
    body_lines: list[int]  # of each token
    is_kernel: bool
    required_size: tuple[int, ...] | None


@dataclass
class Unit:
    """All that a source declares at its top level."""

    functions: dict[str, Function] = field(default_factory=dict)
    typedefs: dict[str, Variable] = field(default_factory=dict)
    structs: dict[str, dict[str, str]] = field(default_factory=dict)
    constants: dict[str, int] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)  # struct: why it has no known layout

    @property
    def kernels(self) -> dict[str, Function]:
        return {name: function for name, function in self.functions.items() if function.is_kernel}

    def structs_in(self, type_name: str) -> dict[str, dict[str, str]]:
        """The structs that a type needs.

        Raises LookupError, with the message for the user, if one is unknown.
        """
        found: dict[str, dict[str, str]] = {}
        waiting = [type_name]
        while waiting:
            name = waiting.pop().partition("[")[0]
            if name in self.unusable:
                raise LookupError(
                    f"{name} {self.unusable[name]}. Write a manifest that passes it as uchar."
                )
            if name in self.structs and name not in found:
                found[name] = self.structs[name]
                waiting += self.structs[name].values()
            elif not (split_type(name) or name in OPAQUE or name in found):
                raise self._unknown(name)
        return found

    def resolved(self, written: str) -> str:
        """The type that the words of a cast or a sizeof name, or that they point to."""
        return _variable(self, [*written.split(), "_"]).type

    def size_bytes(self, type_name: str) -> int | None:
        with contextlib.suppress(LookupError, InputError):
            return dtype_of(type_name, self.structs_in(type_name)).itemsize
        return None

    def _unknown(self, name: str) -> LookupError:
        if name.startswith("image") and name.endswith("_t"):
            return LookupError(f"{name} is not supported. Use image2d_t or a buffer.")
        close = None if name.isupper() else closest(name, [*SCALARS, *self.typedefs])
        if close:
            return LookupError(f"unknown type '{name}'. Did you mean '{close}'?")
        return UndefinedTypeError(name)


def read_unit(code: Code) -> Unit:
    unit = Unit()
    for start, head, body in _top_level(code.tokens):
        words, attributes = _without_attributes(head)
        if body is None:
            _declare(unit, words, attributes)
            continue
        # A missing semicolon above a kernel leaves stray words in front of it.
        if "kernel" in words:
            words = words[words.index("kernel") :]
        if "(" in words[1:]:
            opening = words.index("(", 1)
            parts = split(words[opening + 1 : closing(words, opening)], ",")
            args = tuple(_variable(unit, part) for part in parts if part != ["void"])
            name = words[opening - 1]
            is_kernel = "kernel" in words[:opening]
            unit.functions[name] = Function(
                name,
                code.lines[start],
                args,
                code.tokens[body],
                code.lines[body],
                is_kernel,
                _required(attributes),
            )
    return unit


def _top_level(tokens: list[str]) -> Iterator[tuple[int, list[str], slice | None]]:
    """Each declaration: where it starts, its tokens, and its body if it is a function."""
    start = 0
    at = 0
    while at < len(tokens):
        if tokens[at] == "{":
            end = closing(tokens, at)
            head = tokens[start:at]
            plain = _without_attributes(head)[0]
            if plain[-1:] == [")"] or ("kernel" in plain and "(" in plain):
                # A brace that is never closed must not swallow the kernels after it.
                if "kernel" in tokens[at:end]:
                    end = tokens.index("kernel", at) - 1
                yield start, head, slice(at + 1, end + 1)
                start = end + 1
            at = end
        elif tokens[at] == ";":
            yield start, tokens[start:at], None
            start = at + 1
        at += 1


def _without_attributes(tokens: list[str]) -> tuple[list[str], list[str]]:
    words = []
    attributes = []
    at = 0
    while at < len(tokens):
        is_attribute = tokens[at] in ("__attribute__", "__attribute", "_Pragma")
        if is_attribute and tokens[at + 1 : at + 2] == ["("]:
            end = closing(tokens, at + 1)
            attributes += tokens[at + 2 : end]
            at = end
        else:
            words.append(tokens[at])
        at += 1
    return words, attributes


def _number(tokens: Sequence[str]) -> int | None:
    with contextlib.suppress(SyntaxError, OverflowError):
        return constant(Parser(tokens).expression())
    return None


def _required(attributes: list[str]) -> tuple[int, ...] | None:
    for at, word in enumerate(attributes[:-1]):
        if word == "reqd_work_group_size" and attributes[at + 1] == "(":
            sizes = split(attributes[at + 2 : closing(attributes, at + 1)], ",")
            return tuple(max(1, _number(size) or 1) for size in sizes[:3])
    return None


def _element_count(tokens: list[str]) -> int | None:
    """0 for what is no array, and None for one whose size cannot be worked out."""
    starts = [at for at, token in enumerate(tokens) if token == "["]
    sizes = [_number(tokens[at + 1 : closing(tokens, at)]) for at in starts]
    if None in sizes:
        return None
    return math.prod(filter(None, sizes)) if sizes else 0


def _before(tokens: list[str], token: str) -> list[str]:
    """All of them, if it is not there."""
    return tokens[: tokens.index(token)] if token in tokens else tokens


def _variable(unit: Unit, tokens: list[str]) -> Variable:
    count = _element_count(tokens)
    names = [word for word in _before(tokens, "[") if word.isidentifier()]
    *words, name = [word for word in names if word not in QUALIFIERS] or ["unnamed"]
    # In `float *const x` it is the pointer that is constant, not the data.
    qualifiers = QUALIFIERS.intersection(_before(tokens, "*"))
    base = next((word for word in words if word not in ("unsigned", "signed", "int")), "int")
    if "enum" in qualifiers:
        base = "int"
    elif "unsigned" in words:
        base = f"u{base}"
    pointer = "*" in tokens
    if alias := unit.typedefs.get(base):
        if "[" not in tokens:
            count = alias.count
        return Variable(
            name, alias.type, qualifiers | alias.qualifiers, alias.pointer or pointer, count
        )
    return Variable(name, _ALIASES.get(base, base), qualifiers, pointer, count)


def _variables(unit: Unit, tokens: list[str]) -> Iterator[Variable]:
    """`float a, b[2]` declares two."""
    first, *others = split(tokens, ",") or [[]]
    variable = _variable(unit, first)
    yield variable
    type_words = _before(first, variable.name) if variable.name in first else []
    base = [word for word in type_words if word != "*"]
    for other in others:
        yield _variable(unit, base + other)


def _declare(unit: Unit, words: list[str], attributes: list[str]) -> None:
    if "=" in words and "{" not in words:
        if (value := _number(words[words.index("=") + 1 :])) is not None:
            unit.constants[_variable(unit, words[: words.index("=")]).name] = value
        return
    words = _hoist_struct(unit, words, attributes, "")
    if "typedef" in words:
        for variable in _variables(unit, [word for word in words if word != "typedef"]):
            unit.typedefs[variable.name] = variable


def _hoist_struct(unit: Unit, words: list[str], attributes: list[str], outer: str) -> list[str]:
    """Record a struct that a declaration defines, and return the declaration with just its name."""
    if "{" not in words or "=" in words[: words.index("{")]:
        return words
    start = words.index("{")
    end = closing(words, start)
    before = words[:start]
    after = words[end + 1 :]
    if "enum" in before:
        return [*before[: before.index("enum")], "int", *after]
    if before and before[-1] not in ("struct", "union"):
        name = before.pop()
    else:
        name = outer + next((word for word in after if word.isidentifier()), "unnamed")
    members = [
        member
        for part in split(words[start + 1 : end], ";")
        for member in _variables(unit, _hoist_struct(unit, part, [], f"{name}_"))
    ]
    unit.structs[name] = {
        member.name: f"{member.type}[{member.count}]" if member.count else member.type
        for member in members
    }
    if "union" in before or {"packed", "aligned", "__packed__", "__aligned__"} & set(attributes):
        unit.unusable[name] = "is a union, or has a packed or aligned attribute"
    elif any(member.pointer or member.count is None for member in members):
        unit.unusable[name] = "holds a pointer, or an array of unknown size"
    return [*before, name, *after]
