"""A plain-text editor for kernels and manifests."""

from collections.abc import Iterable

from PySide6.QtCore import QMimeData, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFontDatabase,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from clviz.ui.code.editor import indenting
from clviz.ui.code.editor.gutter import Gutter, Mark, MarkKind, mark_colour
from clviz.ui.code.editor.highlighter import Highlighter, language_of
from clviz.ui.theme import Theme, blend, current

# Qt takes these three for line ends. Code points that Unicode keeps for internal use stand in.
_BREAKS = "\u2029\ufdd0\ufdd1"
_STAND_INS = "\ufded\ufdee\ufdef"
_INTO_QT = str.maketrans(_BREAKS, _STAND_INS)
_OUT_OF_QT = str.maketrans("\u2029" + _STAND_INS, "\n" + _BREAKS)


class CodeEditor(QPlainTextEdit):
    """Gives back exactly the text that it was given, but for the user's edits."""

    def __init__(self, name: str, text: str, read_only: bool) -> None:
        super().__init__()
        self.name = name
        self.gutter = Gutter(self)
        self._indent = indenting.unit_of(text)
        self.setAccessibleName(f"Source of {name}")
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setPlainText(text.translate(_INTO_QT))
        self.set_locked(read_only)
        self._highlighter = Highlighter(self.document(), language_of(name))
        self.set_theme(current())
        # The lines in view need to know which comments are open above them.
        self._highlighter.rehighlight()
        self.blockCountChanged.connect(self._lines_moved)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.updateRequest.connect(self._repaint_gutter)
        self.cursorPositionChanged.connect(self._shade_lines)

    def set_theme(self, theme: Theme) -> None:
        self.gutter.theme = theme
        family = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        selected = blend(theme.surface, theme.accent, 0.3)
        # The application's style sheet would override a font that was set directly.
        self.setStyleSheet(
            f"QPlainTextEdit {{ font-family: '{family}', 'DejaVu Sans Mono', monospace; "
            f"font-size: {theme.font_pt + 0.5}pt; border: none; border-radius: 0; "
            f"selection-color: {theme.text}; selection-background-color: {selected}; }}"
        )
        self.ensurePolished()
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance(" " * indenting.WIDTH))
        self._highlighter.set_theme(theme)
        self._lines_moved()
        self._shade_lines()

    def set_locked(self, read_only: bool) -> None:
        self.setReadOnly(read_only)
        self.setTextInteractionFlags(
            self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )

    def text(self) -> str:
        """Exactly what is there: `toPlainText` turns no-break spaces into spaces."""
        return self.document().toRawText().translate(_OUT_OF_QT)

    def replace_text(self, text: str) -> None:
        """As one edit that can be undone, keeping the cursor's line and the scroll position."""
        line = self.textCursor().blockNumber() + 1
        column = self.textCursor().positionInBlock() + 1
        scrolled = self.verticalScrollBar().value()
        marks = [(m, m.cursor.blockNumber() + 1) for m in self.gutter.marks]
        cursor = QTextCursor(self.document())
        cursor.beginEditBlock()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(text.translate(_INTO_QT))
        cursor.endEditBlock()
        self.gutter.marks = [
            Mark(self.cursor_at(number), mark.kind, mark.message) for mark, number in marks
        ]
        self.setTextCursor(self.cursor_at(line, column))
        self.verticalScrollBar().setValue(scrolled)
        self._shade_lines()

    def cursor_at(self, line: int, column: int = 1) -> QTextCursor:
        block = self.document().findBlockByNumber(min(max(line, 1), self.blockCount()) - 1)
        cursor = QTextCursor(block)
        cursor.setPosition(block.position() + min(max(column, 1), block.length()) - 1)
        return cursor

    def go_to(self, cursor: QTextCursor) -> None:
        self.setTextCursor(cursor)
        self.centerCursor()

    def add_marks(self, marks: Iterable[Mark]) -> None:
        self.gutter.marks += marks
        self._shade_lines()

    def remove_marks(self, *kinds: MarkKind) -> None:
        self.gutter.marks = [mark for mark in self.gutter.marks if mark.kind not in kinds]
        self._shade_lines()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        cursor = self.textCursor()
        chord = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
        if key == Qt.Key.Key_Escape:  # Tab indents, so this is the way out
            self.setTabChangesFocus(True)
            self.focusNextChild()
            self.setTabChangesFocus(False)
        elif self.isReadOnly() or event.modifiers() & chord:
            super().keyPressEvent(event)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            indenting.new_line(cursor, self._indent)
            self.setTextCursor(cursor)
        elif key in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab):
            indenting.shift(cursor, self._indent, outwards=key == Qt.Key.Key_Backtab)
        elif event.text() == "}":
            indenting.close_brace(cursor, self._indent)
            self.setTextCursor(cursor)
        else:
            super().keyPressEvent(event)

    def createMimeDataFromSelection(self) -> QMimeData:
        """Qt's own would lose no-break spaces in a cut and paste."""
        # One made in Python crashes the exit if the clipboard still holds it, so Qt's is refilled.
        data = super().createMimeDataFromSelection()
        data.text()  # it fills itself at the first read
        data.clear()
        data.setText(self.textCursor().selectedText().translate(_OUT_OF_QT))
        return data

    def insertFromMimeData(self, source: QMimeData) -> None:
        if not self.isReadOnly():
            self.insertPlainText(source.text().translate(_INTO_QT))
            self.ensureCursorVisible()

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        """A dropped file is for the window to open."""
        return source.hasText() and not source.hasUrls()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._lines_moved()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Each marked line gets its message after its text, to be read without hovering."""
        super().paintEvent(event)
        shown = self._lines_in_view()
        with QPainter(self.viewport()) as painter:
            for number, marks in self.gutter.by_line().items():
                if number in shown:
                    self._paint_remark(painter, number, marks[0])

    def _paint_remark(self, painter: QPainter, block_number: int, mark: Mark) -> None:
        metrics = self.fontMetrics()
        end = self.cursor_at(block_number + 1)
        end.movePosition(QTextCursor.MoveOperation.EndOfBlock)
        box = QRectF(self.cursorRect(end)).translated(metrics.horizontalAdvance("    "), 0)
        box.setRight(self.viewport().width() - 8)
        remark = mark.message.partition("\n")[0]
        text = metrics.elidedText(f"← {remark}", Qt.TextElideMode.ElideRight, int(box.width()))
        painter.setPen(QColor(mark_colour(self.gutter.theme, mark.kind)))
        painter.drawText(box, Qt.TextFlag.TextSingleLine, text)

    def _lines_in_view(self) -> range:
        # The lexers take a tenth of a second to load, which start-up can do without.
        if not self.isVisible():
            return range(0)
        first = self.verticalScrollBar().value()
        rows = self.viewport().height() // self.fontMetrics().height()
        return range(max(0, first - 1), first + rows + 3)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._lines_moved()

    def _scrolled(self) -> None:
        self._highlighter.show_lines(self._lines_in_view())

    def _lines_moved(self) -> None:
        width = self.gutter.wanted_width()
        if self.viewportMargins().left() != width:
            self.setViewportMargins(width, 0, 0, 0)
        self.gutter.setGeometry(0, self.viewport().y(), width, self.viewport().height())
        self._highlighter.show_lines(self._lines_in_view(), again=True)

    def _repaint_gutter(self) -> None:
        self.gutter.update()

    def _shade_lines(self) -> None:
        theme = self.gutter.theme
        shades = [(self.textCursor(), blend(theme.surface, theme.grid, 0.55))]
        shades += [
            (m.cursor, blend(theme.surface, mark_colour(theme, m.kind), 0.12))
            for m in self.gutter.marks
        ]
        selections = []
        for cursor, colour in shades:
            selection = QTextEdit.ExtraSelection()
            selection.format.setBackground(QColor(colour))
            selection.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            selection.cursor = QTextCursor(cursor)
            selection.cursor.clearSelection()
            selections.append(selection)
        self.setExtraSelections(selections)
        self.viewport().update()
