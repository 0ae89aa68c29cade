"""Expands macros with pcpp, to see the source as the compiler will."""

import collections
import contextlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pcpp
from pcpp.evaluator import Value

from clviz.model.errors import InputError
from clviz.reader.source import without_comments

MAX_CODE_CHARACTERS = 1 << 20
MAX_EXPANDED_TOKENS = 200_000
NOT_FOUND = "was not found."
# What nearly every driver defines, for when no driver has been asked.
USUAL_MACROS: dict[str, object] = {
    "__OPENCL_VERSION__": 120,
    "__OPENCL_C_VERSION__": 120,
    "__ENDIAN_LITTLE__": 1,
    "__IMAGE_SUPPORT__": 1,
    **{
        f"CL_VERSION_{version // 100}_{version // 10 % 10}": version
        for version in (100, 110, 120, 200, 300)
    },
    "cl_khr_fp64": 1,
}
_PCPP_TRIPS = (AssertionError, AttributeError, IndexError, KeyError, TypeError, ValueError)
_MEANINGFUL_PRAGMA = re.compile(r"(OPENCL|STDC|pack)\b")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_OPERATORS = frozenset("+-*/%&|^<>=!")

# pcpp shifts first and cuts to 64 bits afterwards, so `#if 1 << 99999999999` would take all the
# memory there is.
_shift = Value.__lshift__
Value.__lshift__ = lambda value, by: _shift(value, by if 0 <= int(by) < 64 else 64)


@dataclass(frozen=True)
class Expanded:
    """Source with no macros, conditions or comments. Everything is still on its own line.

    What a macro makes stands on the line that uses it. Of the directives, only the pragmas that
    change a program's meaning are left.
    """

    text: str
    # A line and a message, for each #error and missing include that is reached.
    obstacles: list[tuple[int, str]]

    @property
    def missing_headers(self) -> list[str]:
        """As they are written, with their quotes."""
        messages = (message for _, message in self.obstacles if message.endswith(NOT_FOUND))
        return [message.removesuffix(NOT_FOUND).strip() for message in messages]

    @property
    def ascii(self) -> str:
        """With universal character names, so that an offset in bytes is one in characters."""
        return _NON_ASCII.sub(lambda match: f"\\U{ord(match[0]):08x}", self.text)


def expand(text: str, defines: Mapping[str, object], purpose: str, advice: str) -> Expanded:
    """`purpose` and `advice` word the refusal of a source that is past a limit."""
    source = re.sub(r"[ \t\f\v]+", " ", without_comments(text))
    limit = f"the limit for {purpose}. {advice}"
    if len(source) > MAX_CODE_CHARACTERS:
        raise InputError(f"The source has more than 1 MiB of code, {limit}")
    obstacles: list[tuple[int, str]] = []
    rows: dict[int, list[str]] = collections.defaultdict(list)
    processor = _processor(rows, obstacles, limit)
    try:
        # What pcpp read before it tripped is still worth having.
        with contextlib.suppress(*_PCPP_TRIPS):
            for name, value in defines.items():
                processor.define(f"{name} {value}")
            processor.parse(source + "\n")
            _collect(processor, rows)
    except RecursionError:
        raise InputError(f"The macros nest too deeply for {purpose}. {advice}") from None
    lines = ("".join(rows.get(line, ())).strip() for line in range(1, max(rows, default=0) + 1))
    return Expanded("\n".join(lines) + "\n", obstacles)


def _collect(processor: Any, rows: dict[int, list[str]]) -> None:
    line = 0
    last = " "
    last_end = 0
    while token := processor.token():
        word = str(token.value)
        if not line or not token.expanded_from or last == "\n":
            line = max(line, token.lineno)
        if word.isspace():
            rows[line].append("" if last.isspace() else " ")
        elif token.lexpos != last_end and _would_join(last, word):
            rows[line].append(f" {word}")
        else:
            rows[line].append(word)
        last = word or last
        last_end = token.lexpos + len(word)  # pcpp cuts 1.0f in two, which must be joined again


def _would_join(left: str, right: str) -> bool:
    """Whether two tokens, side by side, might be read as one: `-` and `-1` must not be `--1`."""
    if left.lstrip(".")[:1].isdigit() and right[:1].isalpha():
        return False  # a number and a suffix that ## has put together
    pair = left[-1:] + right[:1]
    return pair.replace("_", "a").isalnum() or set(pair) <= _OPERATORS


def _processor(rows: dict[int, list[str]], obstacles: list[tuple[int, str]], limit: str) -> Any:
    """A pcpp that opens no file and expands only so far. It leaves complaints to the compiler."""
    processor = pcpp.Preprocessor()
    expand_macros = processor.expand_macros
    spent = 0

    def expand_within_limit(tokens: list[Any], expanding_from: Sequence[str] = ()) -> Any:
        nonlocal spent
        expanded = expand_macros(tokens, list(expanding_from))
        if expanding_from:
            spent += len(expanded) + 1
        if spent > MAX_EXPANDED_TOKENS:
            raise InputError(
                f"The macros expand to more than {MAX_EXPANDED_TOKENS:,} tokens, {limit}"
            )
        return expanded

    def on_directive(directive: Any, tokens: list[Any], *_: Any) -> bool:
        rest = "".join(token.value for token in tokens).strip()
        if directive.value == "include":  # those that exist are pasted in already
            obstacles.append((directive.lineno, f"{rest} {NOT_FOUND}"))
        elif directive.value == "error":
            obstacles.append((directive.lineno, f"#error {rest}"))
        elif directive.value == "pragma" and _MEANINGFUL_PRAGMA.match(rest):
            rows[directive.lineno].append(f"#pragma {rest}")
        raise pcpp.OutputDirective(pcpp.Action.IgnoreAndRemove)

    processor.expand_macros = expand_within_limit
    processor.on_error = lambda *_: None
    processor.on_directive_unknown = on_directive
    processor.include = lambda tokens, line: on_directive(processor.lastdirective, tokens)
    return processor
