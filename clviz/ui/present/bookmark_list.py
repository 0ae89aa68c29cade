"""The list of bookmarks: caption, reorder and delete them."""

from collections.abc import Callable

from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QAbstractItemView,
    QGridLayout,
    QLineEdit,
    QListWidget,
    QPushButton,
    QWidget,
)

from clviz.ui.present.deck import Deck
from clviz.ui.present.overlays import LONGEST_CAPTION
from clviz.ui.present.view_states import LAYOUTS, layout_of
from clviz.ui.widgets import combo, label, later

EMPTY = (
    "Set up a view, then press Add (Ctrl+M). "
    "Bookmarks are saved in the run file, and F11 presents them."
)


class BookmarksPanel(QWidget):
    """Mirrors the `Deck`, and edits the bookmark that the talk has reached."""

    chosen = Signal(int)
    add_wanted = Signal()
    update_wanted = Signal()

    def __init__(self, deck: Deck) -> None:
        super().__init__()
        self._deck = deck
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setToolTip("Click to show a bookmark, and drag to reorder")
        self.list.setAccessibleName("Bookmarks")
        self.list.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.invitation = label(EMPTY, wrap=True, muted=True)
        self.invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.caption = QLineEdit(maxLength=LONGEST_CAPTION, placeholderText="Caption")
        self.caption.setAccessibleName("Caption")
        self.layouts = combo()
        self.layouts.setAccessibleName("Layout")
        self.layouts.setToolTip("What the screen holds when this bookmark is presented")
        for key, text in LAYOUTS.items():
            self.layouts.addItem(text, key)

        grid = QGridLayout(self)
        grid.setContentsMargins(6, 6, 10, 6)
        grid.setSpacing(5)
        # Only one of the first two shows at a time.
        grid.addWidget(self.invitation, 0, 0, 1, 3)
        grid.addWidget(self.list, 0, 0, 1, 3)
        grid.addWidget(self.caption, 1, 0, 1, 3)
        grid.addWidget(self.layouts, 2, 0, 1, 3)
        grid.setRowStretch(0, 1)
        self.buttons: dict[str, QPushButton] = {}
        jobs: tuple[tuple[str, str, Callable[[], object]], ...] = (
            ("Add", "Bookmark what the window shows now", self.add_wanted.emit),
            (
                "Update",
                "Make this bookmark show what the window shows now",
                self.update_wanted.emit,
            ),
            ("Delete", "Delete this bookmark", self._delete),
            ("Up", "Show this bookmark earlier", lambda: self._move(-1)),
            ("Down", "Show this bookmark later", lambda: self._move(1)),
            ("Undelete", "Bring back the bookmark deleted last", deck.undelete),
        )
        for place, (text, tip, do) in enumerate(jobs):
            button = QPushButton(text)
            self.buttons[text] = button
            button.setToolTip(tip)
            button.clicked.connect(lambda _=False, do=do: do())
            grid.addWidget(button, 3 + place // 3, place % 3)

        remove = QShortcut(QKeySequence.StandardKey.Delete, self.list)
        remove.setContext(Qt.ShortcutContext.WidgetShortcut)
        remove.activated.connect(self._delete)
        self.list.currentRowChanged.connect(self._choose)
        self.list.clicked.connect(lambda index: self._choose(index.row()))
        self.list.doubleClicked.connect(self.edit_caption)
        self.list.model().rowsMoved.connect(self._dropped)
        self.caption.textEdited.connect(lambda text: self._change(caption=text))
        self.caption.returnPressed.connect(self.list.setFocus)
        self.layouts.activated.connect(self._choose_layout)
        deck.changed.connect(self._refresh)
        deck.moved.connect(self._refresh)
        self._refresh()

    def take_focus(self) -> None:
        target = self.list if self._deck.bookmarks else self.buttons["Add"]
        # A list that gains the focus would choose its first row, and so change the view.
        with QSignalBlocker(self.list):
            target.setFocus()
            self.list.setCurrentRow(-1 if self._deck.index is None else self._deck.index)

    def edit_caption(self) -> None:
        self.caption.setFocus()
        self.caption.selectAll()

    def _choose(self, row: int) -> None:
        if row >= 0:
            self.chosen.emit(row)

    def _change(self, **changes: object) -> None:
        if self._deck.index is not None and (bookmark := self._deck.current):
            self._deck.replace(self._deck.index, bookmark.model_copy(update=changes))

    def _choose_layout(self) -> None:
        if bookmark := self._deck.current:
            self._change(state=bookmark.state | {"layout": self.layouts.currentData()})

    def _move(self, by: int) -> None:
        if self._deck.index is not None:
            self._deck.move(self._deck.index, self._deck.index + by)

    def _delete(self) -> None:
        if self._deck.index is not None:
            self._deck.delete(self._deck.index)

    def _dropped(
        self, parent: QModelIndex, first: int, last: int, target: QModelIndex, before: int
    ) -> None:
        to = before - 1 if before > first else before
        # The list must finish its drop before it is filled again.
        later(0, self, lambda: self._deck.move(first, to))

    def _refresh(self) -> None:
        deck = self._deck
        bookmark = self._deck.current
        row = -1 if deck.index is None else deck.index
        with QSignalBlocker(self.list):
            while self.list.count() > len(deck.bookmarks):
                self.list.takeItem(self.list.count() - 1)
            self.list.addItems([""] * (len(deck.bookmarks) - self.list.count()))
            for index, each in enumerate(deck.bookmarks):
                text = each.caption[:LONGEST_CAPTION] or "(no caption)"
                self.list.item(index).setText(f"{index + 1}. {text}")
            self.list.setCurrentRow(row)
        self.list.setVisible(bool(deck.bookmarks))
        self.invitation.setVisible(not deck.bookmarks)
        caption = bookmark.caption if bookmark else ""
        if caption != self.caption.text():
            self.caption.setText(caption)
            self.caption.setCursorPosition(0)
        self.layouts.setCurrentIndex(self.layouts.findData(layout_of(bookmark)) if bookmark else 0)
        for widget in (self.caption, self.layouts, self.buttons["Update"], self.buttons["Delete"]):
            widget.setEnabled(bookmark is not None)
        self.buttons["Up"].setEnabled(row > 0)
        self.buttons["Down"].setEnabled(0 <= row < len(deck.bookmarks) - 1)
        self.buttons["Undelete"].setEnabled(deck.can_undelete)
