"""Expands macros with pcpp, to see the source as the compiler will."""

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
_PREDEFINED = {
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
_TOKEN = re.compile(
    r"""[^\W\d]\w*|\.?\d(?:[eEpP][-+]|[\w.])*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'"""
    r"|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S"
)
_DOUBLED = re.compile(
    r"^__(?=(kernel|global|local|constant|private|read_only|write_only|read_write|restrict|const)$)"
)
_PCPP_TRIPS = (AssertionError, AttributeError, IndexError, KeyError, TypeError, ValueError)

# pcpp shifts first and cuts to 64 bits afterwards, so `#if 1 << 99999999999` would take all the
# memory there is.
_shift = Value.__lshift__
Value.__lshift__ = lambda value, by: _shift(value, by if 0 <= int(by) < 64 else 64)


@dataclass(frozen=True)
class Code:
    """Source as the compiler's parser would get it."""

    tokens: list[str]  # `__global` and its like are spelt without the underscores
    lines: list[int]  # of each token, in the pasted source
    # A line and a message, for each #error and missing include that is reached.
    obstacles: list[tuple[int, str]]


def preprocess(text: str, defines: Mapping[str, object]) -> Code:
    source = re.sub(r"[ \t\f\v]+", " ", without_comments(text))
    if len(source) > MAX_CODE_CHARACTERS:
        raise InputError(
            "The source has more than 1 MiB of code, the limit for guessing a launch. Write a "
            "manifest."
        )
    code = Code(tokens=[], lines=[], obstacles=[])
    processor = _processor(code.obstacles)
    rows: list[tuple[int, list[str]]] = []
    try:
        # What pcpp read before it tripped is still worth having.
        with contextlib.suppress(*_PCPP_TRIPS):
            for name, value in (_PREDEFINED | dict(defines)).items():
                processor.define(f"{name} {value}")
            processor.parse(source + "\n")
            while token := processor.token():
                if not rows or (token.lineno != rows[-1][0] and not token.expanded_from):
                    rows.append((token.lineno, []))
                rows[-1][1].append(f" {token.value} " if token.expanded_from else str(token.value))
    except RecursionError:
        raise InputError(
            "The macros nest too deeply to guess a launch. Write a manifest."
        ) from None
    for line, parts in rows:
        for word in _TOKEN.findall("".join(parts)):
            code.tokens.append(_DOUBLED.sub("", word))
            code.lines.append(line)
    return code


def _processor(obstacles: list[tuple[int, str]]) -> Any:
    """A pcpp that opens no file and expands only so far. It leaves complaints to the compiler."""
    processor = pcpp.Preprocessor()
    expand = processor.expand_macros
    spent = 0

    def expand_within_limit(tokens: list[Any], expanding_from: Sequence[str] = ()) -> Any:
        nonlocal spent
        expanded = expand(tokens, list(expanding_from))
        if expanding_from:
            spent += len(expanded) + 1
        if spent > MAX_EXPANDED_TOKENS:
            raise InputError(
                f"The macros expand to more than {MAX_EXPANDED_TOKENS:,} tokens, the limit for "
                "guessing a launch. Write a manifest."
            )
        return expanded

    def on_directive(directive: Any, tokens: list[Any], *_: Any) -> bool:
        rest = "".join(token.value for token in tokens).strip()
        if directive.value == "include":  # those that exist are pasted in already
            # -I is the compiler's own option, so every front end takes it as it stands.
            message = f"{rest} was not found. Give its folder with -I FOLDER."
            obstacles.append((directive.lineno, message))
        elif directive.value == "error":
            obstacles.append((directive.lineno, f"#error {rest}"))
        raise pcpp.OutputDirective(pcpp.Action.IgnoreAndRemove)

    processor.expand_macros = expand_within_limit
    processor.on_error = lambda *_: None
    processor.on_directive_unknown = on_directive
    processor.include = lambda tokens, line: on_directive(processor.lastdirective, tokens)
    return processor
