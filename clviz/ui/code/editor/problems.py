"""The list of compiler messages under the editor."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from clviz.model.errors import Diagnostic
from clviz.ui.code.editor.gutter import SYMBOLS, MarkKind, mark_colour
from clviz.ui.theme import Theme, current

ROWS_IN_VIEW = 3


def kind_of(diagnostic: Diagnostic) -> MarkKind:
    return "error" if diagnostic.severity == "error" else "warning"


class ProblemList(QListWidget):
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
            item = QListWidgetItem(f"{SYMBOLS[kind_of(each)]}  {each}")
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
