"""Colours the lines in view. Lexing a whole long file would stall the window for a second."""

import re
from typing import Literal, TypeAlias

from PySide6.QtGui import QColor, QSyntaxHighlighter, QTextCharFormat, QTextDocument

from clviz.ui.theme import Theme

Language: TypeAlias = Literal["opencl", "toml", "python", "text"]
Style: TypeAlias = Literal["keyword", "type", "builtin", "number", "string", "comment", "directive"]

OPENERS = ("", "/*", '"""', "'''")  # what a line can start inside; a state is an index into these
_CLOSERS = {"/*": "*/", '"""': '"""', "'''": "'''"}
_STRINGS = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_OPENINGS = {
    "opencl": re.compile(rf"/\*|//.*|{_STRINGS}"),
    "toml": re.compile(rf"\"\"\"|'''|#.*|{_STRINGS}"),
    "python": re.compile(rf"\"\"\"|'''|#.*|{_STRINGS}"),
}


def language_of(file_name: str) -> Language:
    suffix = file_name.rpartition(".")[2].lower()
    if suffix == "toml":
        return "toml"
    if suffix == "py":
        return "python"
    return "text" if suffix in ("csv", "txt") else "opencl"


def state_after(language: Language, state: int, line: str) -> int:
    """Which comment or string is still open at the end of a line. Far cheaper than lexing it."""
    position = 0
    while language != "text":
        if state:
            closer = _CLOSERS[OPENERS[state]]
            if (position := line.find(closer, position)) < 0:
                return state
            position += len(closer)
        if not (match := _OPENINGS[language].search(line, position)):
            break
        state = OPENERS.index(match[0]) if match[0] in _CLOSERS else 0
        position = match.end()
    return 0


def utf16_length(text: str) -> int:
    """Qt counts positions in UTF-16 units, and Python in characters."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


class Highlighter(QSyntaxHighlighter):
    """Tracks open comments through every line, and lexes only those that are shown."""

    def __init__(self, document: QTextDocument, language: Language) -> None:
        super().__init__(document)
        self._language = language
        self._formats: dict[Style, QTextCharFormat] = {}
        self._shown = range(0)

    def set_theme(self, theme: Theme) -> None:
        colours: dict[Style, str] = {
            "keyword": theme.syntax["keyword"],
            "type": theme.syntax["type"],
            "builtin": theme.syntax["builtin"],
            "number": theme.syntax["number"],
            "string": theme.syntax["string"],
            "directive": theme.syntax["directive"],
            "comment": theme.muted,
        }
        for style, colour in colours.items():
            self._formats[style] = QTextCharFormat()
            self._formats[style].setForeground(QColor(colour))
        self.show_lines(self._shown, again=True)

    def show_lines(self, numbers: range, again: bool = False) -> None:
        before = self._shown
        self._shown = numbers
        for number in numbers:
            block = self.document().findBlockByNumber(number)
            if block.isValid() and (again or number not in before):
                self.rehighlightBlock(block)

    def highlightBlock(self, text: str) -> None:
        state = max(0, self.previousBlockState())
        self.setCurrentBlockState(state_after(self._language, state, text))
        if self.currentBlock().blockNumber() in self._shown:
            from clviz.ui.code.editor.lexers import spans  # Pygments would slow start-up

            for start, end, style in spans(self._language, state, text):
                at = utf16_length(text[:start])
                self.setFormat(at, utf16_length(text[start:end]), self._formats[style])
