"""The strips above and below the editor: a notice about the file, and find."""

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor, QTextDocument
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from clviz.model.units import count
from clviz.ui.code.editor.code_editor import CodeEditor
from clviz.ui.code.editor.open_file import OpenFile
from clviz.ui.theme import Theme, blend

# The words on the button that keeps the editor's text, and on the one that drops it.
CHOICES = {"conflict": ("Keep mine", "Load theirs"), "restored": ("Keep", "Discard")}


class NoticeBar(QFrame):
    reloaded = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._file: OpenFile | None = None
        self.setObjectName("notice")
        self.label = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.keep_button = QPushButton()
        self.drop_button = QPushButton()
        self.drop_button.setToolTip("Show the file as it is on disk. Undo brings your edits back.")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 4, 8, 4)
        layout.addWidget(self.label, 1)
        layout.addWidget(self.keep_button)
        layout.addWidget(self.drop_button)
        self.keep_button.clicked.connect(self._keep)
        self.drop_button.clicked.connect(self._drop)

    def set_theme(self, theme: Theme) -> None:
        self.setStyleSheet(
            f"#notice {{ background: {blend(theme.surface, theme.phases['write'], 0.22)}; }}"
        )

    def show_file(self, file: OpenFile | None) -> None:
        self._file = file
        self.setVisible(bool(file and file.notice))
        if file and file.notice:
            keep, drop = CHOICES.get(file.notice.kind, ("Dismiss", ""))
            self.label.setText(file.notice.text)
            self.keep_button.setText(keep)
            self.drop_button.setText(drop)
            self.drop_button.setVisible(bool(drop))

    def _keep(self) -> None:
        if (file := self._file) and file.notice:
            (file.keep_mine if file.notice.kind == "conflict" else file.dismiss)()
            file.editor.setFocus()

    def _drop(self) -> None:
        if (file := self._file) and file.notice:
            was_conflict = file.notice.kind == "conflict"
            file.discard()
            file.editor.setFocus()
            if was_conflict:
                self.reloaded.emit()


class FindBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.editor: CodeEditor | None = None
        self.field = QLineEdit(placeholderText="Find")
        self.field.setMaximumWidth(320)
        self.field.installEventFilter(self)
        self.result = QLabel()
        self.result.setProperty("muted", True)
        self.previous_button = QToolButton()
        self.next_button = QToolButton()
        self.previous_button.setText("Previous")
        self.next_button.setText("Next")
        self.previous_button.setToolTip("Shift+Enter")
        self.next_button.setToolTip("Enter")
        close_button = QToolButton()
        close_button.setText("Close")
        close_button.setToolTip("Esc")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 3, 8, 3)
        layout.addWidget(self.field, 2)
        layout.addWidget(self.previous_button)
        layout.addWidget(self.next_button)
        layout.addWidget(self.result, 1)
        layout.addWidget(close_button)
        self.field.textEdited.connect(self._retyped)
        self.previous_button.clicked.connect(self._find_previous)
        self.next_button.clicked.connect(self._find_next)
        close_button.clicked.connect(self.close_bar)
        self.hide()

    def open_bar(self) -> None:
        if self.editor is None:
            return
        if (selected := self.editor.textCursor().selectedText()) and selected.isprintable():
            self.field.setText(selected)
        self.show()
        self.field.setFocus()
        self.field.selectAll()

    def close_bar(self) -> None:
        self.hide()
        if self.editor:
            self.editor.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.key() not in (
            Qt.Key.Key_Escape,
            Qt.Key.Key_Return,
            Qt.Key.Key_Enter,
        ):
            return False
        if event.type() == QEvent.Type.ShortcutOverride:  # the window may use Esc too
            event.setAccepted(event.key() == Qt.Key.Key_Escape)
        elif event.type() == QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Escape:
            self.close_bar()
        elif event.type() == QEvent.Type.KeyPress:
            self._find(backwards=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        return True

    def _find_next(self) -> None:
        self._find(backwards=False)

    def _find_previous(self) -> None:
        self._find(backwards=True)

    def _retyped(self) -> None:
        if self.editor:
            self.editor.setTextCursor(
                self._at(self.editor, self.editor.textCursor().selectionStart())
            )
            self._find(backwards=False)

    def _find(self, backwards: bool) -> None:
        editor = self.editor
        wanted = self.field.text()
        self.result.clear()
        if editor is None or not wanted:
            return
        document = editor.document()
        flags = QTextDocument.FindFlag.FindBackward if backwards else QTextDocument.FindFlag(0)
        for start in (
            editor.textCursor(),
            self._at(editor, document.characterCount() - 1 if backwards else 0),
        ):
            if not (found := document.find(wanted, start, flags)).isNull():
                editor.setTextCursor(found)
                break
        matches = editor.toPlainText().lower().count(wanted.lower())
        self.result.setText(f"Found {count(matches, 'time')}" if matches else "Not found")

    @staticmethod
    def _at(editor: CodeEditor, position: int) -> QTextCursor:
        cursor = QTextCursor(editor.document())
        cursor.setPosition(position)
        return cursor
