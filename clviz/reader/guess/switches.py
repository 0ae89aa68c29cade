"""Finds the macros that would switch a declaration on."""

import re

from clviz.reader.source import without_comments

_DIRECTIVE = re.compile(r"\s*#\s*(ifdef|ifndef|if|elif|else|endif)\b(.*)")
_POSITIVE = re.compile(
    r"(?<![!\w])(?:defined\s*\(?\s*)?(?!defined\b)([A-Za-z_]\w*)(?:\s*[=>]=\s*(\d+))?"
)
_NEGATIVE = re.compile(r"!\s*(?:defined\s*\(?\s*)?\w+")
Switches = dict[str, int]


def switches_for(name: str, text: str) -> list[Switches]:
    """For each declaration of `name` that stands under a condition, the defines that it needs."""
    word = re.escape(name)
    declares = re.compile(
        rf"#\s*define\s+{word}\b|(?:\btypedef\b.*|\}}\s*)\b{word}\s*;|^(?!\s*return)[\w\s*]*\w[\s*]+{word}\s*\("
    )
    found = []
    stack: list[tuple[Switches, Switches]] = []  # what this branch needs, and what its #else does
    for line in without_comments(text).split("\n"):
        if directive := _DIRECTIVE.match(line):
            _enter(stack, directive[1], directive[2])
        elif name in line and declares.search(line[:500]):
            found.append({key: value for needs, _ in stack for key, value in needs.items()})
    return [each for at, each in enumerate(found) if each and each not in found[:at]]


def _enter(stack: list[tuple[Switches, Switches]], directive: str, test: str) -> None:
    otherwise: Switches = {}
    if directive in ("elif", "else", "endif") and stack:
        otherwise = stack.pop()[1]
    if directive == "else":
        stack.append((otherwise, {}))
    elif directive == "ifndef":
        stack.append(({}, _needs(test)))
    elif directive != "endif":
        stack.append((_needs(test), {}))


def _needs(test: str) -> Switches:
    """One way to make a test true: its first alternative, less whatever is negated."""
    first = _NEGATIVE.sub("", test.partition("||")[0])
    return {name: int(value or 1) for name, value in _POSITIVE.findall(first)}
