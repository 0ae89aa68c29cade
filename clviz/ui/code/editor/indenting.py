"""What Enter, Tab and a closing brace do to the indentation."""

from PySide6.QtGui import QTextCursor

WIDTH = 4


def _leading(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _before(cursor: QTextCursor) -> str:
    start = QTextCursor(cursor)
    start.setPosition(cursor.selectionStart())
    start.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
    return start.selectedText()


def unit_of(text: str) -> str:
    """One level of indentation, as this text has it."""
    if text.count("\n\t") > text.count("\n  "):
        return "\t"
    two = text.count("\n  ") - text.count("\n   ")
    return "  " if two > text.count("\n    ") / 4 else " " * WIDTH


def new_line(cursor: QTextCursor, unit: str) -> None:
    before = _before(cursor)
    indent = _leading(before)
    if before.rstrip().endswith(("{", "(", "[")):
        indent += unit
    cursor.insertText("\n" + indent)


def close_brace(cursor: QTextCursor, unit: str) -> None:
    cursor.beginEditBlock()
    before = _before(cursor)
    if not cursor.hasSelection() and before.isspace() and before.endswith(unit):
        cursor.movePosition(
            QTextCursor.MoveOperation.Left, QTextCursor.MoveMode.KeepAnchor, len(unit)
        )
    cursor.insertText("}")
    cursor.endEditBlock()


def shift(cursor: QTextCursor, unit: str, outwards: bool) -> None:
    """Indent or outdent the selected lines. With nothing selected, Tab goes to the next stop."""
    if not cursor.hasSelection() and not outwards:
        cursor.insertText(unit[cursor.positionInBlock() % len(unit) :])
        return
    document = cursor.document()
    first = document.findBlock(cursor.selectionStart()).blockNumber()
    # A selection that ends at the start of a line leaves that line alone.
    end = cursor.selectionEnd() - 1 if cursor.hasSelection() else cursor.position()
    last = document.findBlock(end).blockNumber()
    cursor.beginEditBlock()
    for number in range(first, last + 1):
        block = document.findBlockByNumber(number)
        edit = QTextCursor(block)
        if outwards:
            leading = _leading(block.text())
            width = 1 if leading.startswith("\t") else min(len(unit), len(leading))
            edit.movePosition(
                QTextCursor.MoveOperation.Right, QTextCursor.MoveMode.KeepAnchor, width
            )
            edit.removeSelectedText()
        elif block.text():
            edit.insertText(unit)
    cursor.endEditBlock()
