"""Splits preprocessed source into tokens."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from clviz.reader.macros import USUAL_MACROS, expand

_TOKEN = re.compile(
    r"""[^\W\d]\w*|\.?\d(?:[eEpP][-+]|[\w.])*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'"""
    r"|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S"
)
_DOUBLED = re.compile(
    r"^__(?=(kernel|global|local|constant|private|read_only|write_only|read_write|restrict|const)$)"
)


@dataclass(frozen=True)
class Code:
    """Source as the compiler's parser would get it."""

    tokens: list[str]  # `__global` and its like are spelt without the underscores
    lines: list[int]  # of each token, in the pasted source
    # A line and a message, for each #error and missing include that is reached.
    obstacles: list[tuple[int, str]]


def preprocess(text: str, defines: Mapping[str, object]) -> Code:
    expanded = expand(text, USUAL_MACROS | dict(defines), "guessing a launch", "Write a manifest.")
    code = Code(tokens=[], lines=[], obstacles=expanded.obstacles)
    for line, row in enumerate(expanded.text.split("\n"), 1):
        if not row.startswith("#"):
            for word in _TOKEN.findall(row):
                code.tokens.append(_DOUBLED.sub("", word))
                code.lines.append(line)
    return code
