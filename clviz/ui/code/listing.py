"""Code to read and not to edit, with some of its lines marked."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontDatabase, QResizeEvent, QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from clviz.model.finding import Verdict
from clviz.ui.code.editor.highlighter import Highlighter, language_of
from clviz.ui.theme import Theme, blend, current

MOST_COLOURED = 300  # lines, round the first that is marked


class CodeListing(QPlainTextEdit):
    """Keeps its first marked line in view."""

    def __init__(self) -> None:
        super().__init__(readOnly=True)
        self.marked: Sequence[int] = ()
        self._tone: Verdict = "unchecked"
        self._theme = current()
        self._scale = 1.0
        self._keeps_top = False
        self._highlighter: Highlighter | None = None
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.document().setDocumentMargin(10)
        self._restyle()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._restyle()
        self._shade()
        if self._highlighter:
            self._highlighter.set_theme(theme)

    def set_scale(self, scale: float) -> None:
        if scale != self._scale:
            self._scale = scale
            self._restyle()

    def show_text(
        self, name: str, text: str, marked: Sequence[int] = (), tone: Verdict = "unchecked"
    ) -> None:
        """The name's suffix gives the language. Lines count from 1."""
        self.marked = marked
        self._keeps_top = False
        self._tone = tone
        if self._highlighter:
            self._highlighter.setDocument(None)
            self._highlighter.deleteLater()
        self.setAccessibleName(name)
        self.setPlainText(text.rstrip("\n"))
        self._highlighter = Highlighter(self.document(), language_of(name))
        self._highlighter.set_theme(self._theme)
        self._highlighter.rehighlight()
        first = max(0, min(marked, default=0) - MOST_COLOURED // 2)
        self._highlighter.show_lines(range(first, first + MOST_COLOURED))
        self._shade()
        self._reveal()

    def show_top(self) -> None:
        """For a short text, which is read from its start."""
        self._keeps_top = True
        self._reveal()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._reveal()

    def _cursor_at(self, line: int) -> QTextCursor:
        return QTextCursor(self.document().findBlockByNumber(line - 1))

    def _reveal(self) -> None:
        if self._keeps_top:
            self.verticalScrollBar().setValue(0)
        elif self.marked:
            self.verticalScrollBar().setValue(max(0, min(self.marked) - 3))

    def _restyle(self) -> None:
        family = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        size_pt = self._theme.font_pt * self._scale
        # The application's style sheet would override a font that was set directly.
        self.setStyleSheet(
            f"QPlainTextEdit {{ font-family: '{family}', 'DejaVu Sans Mono', monospace; "
            f"font-size: {size_pt:.1f}pt; border: none; border-radius: 0; }}"
        )

    def _shade(self) -> None:
        theme = self._theme
        colour = QColor(blend(theme.surface, theme.verdicts[self._tone], 0.16))
        selections = []
        for line in self.marked:
            selection = QTextEdit.ExtraSelection()
            selection.format.setBackground(colour)
            selection.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            selection.cursor = self._cursor_at(line)
            selections.append(selection)
        self.setExtraSelections(selections)
