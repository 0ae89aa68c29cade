"""The strips around the editor: a notice about the file, find, and the compiler's messages."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QTextCursor, QTextDocument
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from clviz.model.errors import Diagnostic
from clviz.model.units import count
from clviz.ui.code.editor.code_editor import CodeEditor
from clviz.ui.code.editor.gutter import SYMBOLS, MarkKind, mark_colour
from clviz.ui.code.editor.open_file import OpenFile
from clviz.ui.shell.wording import listed_message
from clviz.ui.theme import Theme, blend, current
from clviz.ui.widgets import tip

# The words on the button that keeps the editor's text, and on the one that drops it.
CHOICES = {"conflict": ("Keep mine", "Load theirs"), "restored": ("Keep", "Discard")}


class NoticeBar(QFrame):
    """Shows what an `OpenFile` has to say, with the answers that fit it."""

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
        tint = blend(theme.surface, theme.verdicts["unsafe"], 0.18)
        self.setStyleSheet(f"#notice {{ background: {tint}; }}")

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
            if file.notice.kind == "conflict":
                file.keep_mine()
            else:
                file.dismiss()
            file.editor.setFocus()

    def _drop(self) -> None:
        if (file := self._file) and file.notice:
            was_conflict = file.notice.kind == "conflict"
            file.discard()
            file.editor.setFocus()
            if was_conflict:
                self.reloaded.emit()


class FindBar(QWidget):
    """Finds text in the editor in front, whatever its case, and wraps round at either end."""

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
        keys = (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if not isinstance(event, QKeyEvent) or event.key() not in keys:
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
            start = self.editor.textCursor().selectionStart()
            self.editor.setTextCursor(self._at(self.editor, start))
            self._find(backwards=False)

    def _find(self, backwards: bool) -> None:
        editor = self.editor
        wanted = self.field.text()
        self.result.clear()
        if editor is None or not wanted:
            return
        document = editor.document()
        flags = QTextDocument.FindFlag.FindBackward if backwards else QTextDocument.FindFlag(0)
        wrapped = self._at(editor, document.characterCount() - 1 if backwards else 0)
        for start in (editor.textCursor(), wrapped):
            found = document.find(wanted, start, flags)
            if not found.isNull():
                editor.setTextCursor(found)
                break
        matches = editor.toPlainText().lower().count(wanted.lower())
        self.result.setText(f"Found {count(matches, 'time')}" if matches else "Not found")

    @staticmethod
    def _at(editor: CodeEditor, position: int) -> QTextCursor:
        cursor = QTextCursor(editor.document())
        cursor.setPosition(position)
        return cursor


ROWS_IN_VIEW = 3


def kind_of(diagnostic: Diagnostic) -> MarkKind:
    return "error" if diagnostic.severity == "error" else "warning"


class ProblemList(QListWidget):
    """The compiler's messages. It takes no room while there are none."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.diagnostics: tuple[Diagnostic, ...] = ()
        self._theme = current()
        self.setAccessibleName("Build messages")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet(
            "QListView { border-width: 1px 0 0 0; border-radius: 0; } ::item { padding: 2px 6px; }"
        )
        self.itemClicked.connect(self._choose)
        self.itemActivated.connect(self._choose)
        self.hide()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.show_diagnostics(self.diagnostics)

    def show_diagnostics(self, diagnostics: Sequence[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        self.clear()
        for each in diagnostics:
            item = QListWidgetItem(f"{SYMBOLS[kind_of(each)]}  {listed_message(each)}")
            item.setToolTip(tip(listed_message(each)))
            item.setForeground(QColor(mark_colour(self._theme, kind_of(each))))
            self.addItem(item)
        self.setVisible(bool(diagnostics))
        if diagnostics:
            # Half a row shows that there are more.
            rows = min(len(diagnostics), ROWS_IN_VIEW + 0.5)
            self.setFixedHeight(round(self.sizeHintForRow(0) * rows) + 4)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if item := self.currentItem():  # the one that Enter goes to
            item.setSelected(True)

    def _choose(self, item: QListWidgetItem) -> None:
        self.chosen.emit(self.row(item))
