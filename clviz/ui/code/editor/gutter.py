"""Line numbers, and the marks that errors and findings leave beside them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from PySide6.QtCore import QEvent, QPoint, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QPainter, QPaintEvent, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QToolTip, QWidget

from clviz.ui.theme import Theme, blend, current
from clviz.ui.widgets import tip

MarkKind: TypeAlias = Literal["error", "warning", "finding"]
SYMBOLS: dict[MarkKind, str] = {"error": "✕", "warning": "▲", "finding": "◆"}


def mark_colour(theme: Theme, kind: MarkKind) -> str:
    return theme.verdicts["corrupt" if kind == "error" else "unsafe"]


@dataclass(frozen=True, eq=False)
class Mark:
    """A message that belongs to a line."""

    cursor: QTextCursor  # follows its line through edits
    kind: MarkKind
    message: str


class Gutter(QWidget):
    """The margin of an editor. It holds the editor's marks."""

    def __init__(self, editor: QPlainTextEdit) -> None:
        super().__init__(editor)
        self._editor = editor
        self.theme = current()
        self.marks: list[Mark] = []
        self.heat: list[tuple[QTextCursor, float]] = []  # a line, and its cost beside the greatest

    def show_heat(self, heat: list[tuple[QTextCursor, float]]) -> None:
        self.heat = heat
        self.update()

    def wanted_width(self) -> int:
        digits = max(2, len(str(self._editor.blockCount())))
        return self._editor.fontMetrics().horizontalAdvance("9") * (digits + 4)

    def by_line(self) -> dict[int, list[Mark]]:
        """By block number, the gravest first."""
        found: dict[int, list[Mark]] = {}
        for mark in sorted(self.marks, key=lambda mark: list(SYMBOLS).index(mark.kind)):
            found.setdefault(mark.cursor.blockNumber(), []).append(mark)
        return found

    def paintEvent(self, event: QPaintEvent) -> None:
        editor = self._editor
        theme = self.theme
        marks = self.by_line()
        heat = {cursor.blockNumber(): share for cursor, share in self.heat}
        digit = editor.fontMetrics().horizontalAdvance("9")
        block = editor.firstVisibleBlock()
        with QPainter(self) as painter:
            painter.setFont(editor.font())
            painter.fillRect(self.rect(), QColor(theme.surface))
            painter.fillRect(self.width() - 1, 0, 1, self.height(), QColor(theme.grid))
            while block.isValid():
                box = editor.blockBoundingGeometry(block).translated(editor.contentOffset())
                if box.top() > self.height():
                    break
                line = QRectF(
                    digit * 0.7,
                    box.top(),
                    self.width() - digit * 1.7,
                    editor.fontMetrics().height(),
                )
                if share := heat.get(block.blockNumber()):
                    bar = QRectF(0, line.top() + 1, max(2, share * self.width()), line.height() - 2)
                    painter.fillRect(bar, QColor(blend(theme.surface, theme.phases["kernel"], 0.4)))
                is_current = block == editor.textCursor().block()
                painter.setPen(QColor(theme.text if is_current else theme.muted))
                if here := marks.get(block.blockNumber()):
                    painter.setPen(QColor(mark_colour(theme, here[0].kind)))
                    painter.drawText(line, Qt.AlignmentFlag.AlignLeft, SYMBOLS[here[0].kind])
                painter.drawText(line, Qt.AlignmentFlag.AlignRight, str(block.blockNumber() + 1))
                block = block.next()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            line = self._editor.cursorForPosition(QPoint(0, event.y())).blockNumber()
            marks = self.by_line().get(line, [])
            QToolTip.showText(event.globalPos(), "".join(tip(mark.message) for mark in marks), self)
            return True
        return super().event(event)
