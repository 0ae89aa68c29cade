"""Colours the lines in view. Lexing a whole long file would stall the window for a second."""

from PySide6.QtGui import QColor, QSyntaxHighlighter, QTextCharFormat, QTextDocument

from clviz.ui.code.editor.languages import Language, Style, state_after
from clviz.ui.theme import Theme, blend


def utf16_length(text: str) -> int:
    """Qt counts positions in UTF-16 units, and Python in characters."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


class Highlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument, language: Language) -> None:
        super().__init__(document)
        self._language = language
        self._formats: dict[Style, QTextCharFormat] = {}
        self._shown = range(0)

    def set_theme(self, theme: Theme) -> None:
        colours: dict[Style, str] = {
            "keyword": theme.series[2],
            "type": theme.series[0],
            "builtin": theme.verdicts["ok"],
            "number": blend(theme.phases["blocked"], theme.text, 0.2),
            "string": theme.series[4],
            "directive": blend(theme.phases["look"], theme.text, 0.0 if theme.dark else 0.3),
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
            if (again or number not in before) and (
                block := self.document().findBlockByNumber(number)
            ).isValid():
                self.rehighlightBlock(block)

    def highlightBlock(self, text: str) -> None:
        state = max(0, self.previousBlockState())
        self.setCurrentBlockState(state_after(self._language, state, text))
        if self.currentBlock().blockNumber() in self._shown:
            from clviz.ui.code.editor.lexers import spans  # Pygments would slow start-up

            for start, end, style in spans(self._language, state, text):
                self.setFormat(
                    utf16_length(text[:start]), utf16_length(text[start:end]), self._formats[style]
                )
