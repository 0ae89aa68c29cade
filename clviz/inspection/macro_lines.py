"""Gives the code of a function that a macro defines the lines on which it was written.

What any other macro makes belongs to the line that uses it, as in a compiler's messages. But a
whole function on one line would say nothing about which part of it is slow.
"""

import bisect
import difflib
import re
from collections.abc import Sequence

from clviz.reader.clang import TranslationUnit
from clviz.reader.source import without_comments

MOST_TOKENS = 5000  # of one macro. Matching takes time with their square
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\([^)]*\))?((?:.*\\\n)+.*)", re.M)
_TOKEN = re.compile(r"\w+|[^\s\\]")
_Token = tuple[str, int]  # its text, and its line


class UnfoldedUnit(TranslationUnit):
    """`written` is the source before its macros were expanded into `text`."""

    def __init__(self, text: str, flags: Sequence[str], written: str) -> None:
        super().__init__(text, flags)
        self._moved: dict[int, tuple[list[int], list[int]]] = {}  # by line: offsets, and lines
        code = without_comments(written)
        bodies = _macro_bodies(code)
        lines = code.split("\n")
        spans = [(one.start, one.end) for one in self.definitions if one.is_function]
        for line in {self.line_at(start) for start, end in spans if "\n" not in text[start:end]}:
            used = re.match(r"\s*(\w+)", lines[line - 1])
            earlier = (
                [body for body in bodies.get(used[1], ()) if body[0][1] < line] if used else []
            )
            if earlier:
                self._moved[line] = self._matched(line, earlier)

    def line_at(self, offset: int) -> int:
        line = super().line_at(offset)
        if line not in self._moved:
            return line
        offsets, lines = self._moved[line]
        return lines[bisect.bisect_right(offsets, offset) - 1]

    def _matched(self, line: int, bodies: list[list[_Token]]) -> tuple[list[int], list[int]]:
        """Of several definitions under #if, the one that matches best is taken to be in force."""
        start = self._line_starts[line - 1]
        made = list(_TOKEN.finditer(self.text, start, self._line_starts[line]))[:MOST_TOKENS]
        words = [token[0] for token in made]
        matchers = [
            difflib.SequenceMatcher(None, words, [word for word, _ in body], autojunk=False)
            for body in bodies
        ]
        matcher, body = max(zip(matchers, bodies, strict=True), key=lambda pair: pair[0].ratio())
        offsets = [start]
        lines = [body[0][1]]
        for here, there, length in matcher.get_matching_blocks():
            offsets += [token.start() for token in made[here : here + length]]
            lines += [number for _, number in body[there : there + length]]
        return offsets, lines


def _macro_bodies(code: str) -> dict[str, list[list[_Token]]]:
    """Each definition that takes several lines and has a block, by the macro's name."""
    bodies: dict[str, list[list[_Token]]] = {}
    for match in _DEFINITION.finditer(code):
        if "{" in match[2]:
            rows = enumerate(match[2].split("\n"), code.count("\n", 0, match.start(2)) + 1)
            tokens = [(word, number) for number, row in rows for word in _TOKEN.findall(row)]
            bodies.setdefault(match[1], []).append(tokens[:MOST_TOKENS])
    return bodies
