"""Bookmarks: views to come back to, in the order of a talk, saved in the run file."""

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QDockWidget

from clviz.ui.present.bookmark_list import BookmarksPanel
from clviz.ui.present.deck import Deck
from clviz.ui.present.view_states import ViewStates, heading, layout_of
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.document import Document
from clviz.ui.shell.services import Shell


class Bookmarks(QObject):
    """Adds views to the deck and goes back to them. A bookmarked run is never dropped for space."""

    shown = Signal(object, str)  # a Bookmark, and why it could not be shown, if it could not

    def __init__(self, shell: Shell, document: Document, states: ViewStates) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._document = document
        self._states = states
        self.deck = Deck(self)
        self._dock: QDockWidget | None = None
        self.stage_layout: str | None = None  # while presenting
        document.opened.connect(lambda bundle: self.deck.extend(bundle.bookmarks))
        self.deck.changed.connect(self._deck_changed)
        tip = "Keep these runs, this view and its zoom, to come back to in a talk"
        shell.actions.add(
            MenuGroup("View/Bookmarks", 60),
            Action("add-bookmark", "Add bookmark", self.add, keys=("Ctrl+M",), tip=tip),
            Action(
                "next-bookmark",
                "Next bookmark",
                lambda: self.step(1),
                keys=("Alt+Right",),
                enabled=lambda: self.deck.bookmarks,
            ),
            Action(
                "previous-bookmark",
                "Previous bookmark",
                lambda: self.step(-1),
                keys=("Alt+Left",),
                enabled=lambda: self.deck.bookmarks,
            ),
            Action("bookmarks", "List of bookmarks", self._toggle_list, keys=("Ctrl+Shift+M",)),
        )

    @property
    def dock(self) -> QDockWidget:
        if self._dock is None:
            window = self._shell.window
            panel = BookmarksPanel(self.deck)
            self._dock = QDockWidget("Bookmarks", window)
            self._dock.setObjectName("bookmarks")
            self._dock.setWidget(panel)
            window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self._dock)
            self._dock.hide()
            panel.chosen.connect(self.go)
            panel.add_wanted.connect(self.add)
            panel.update_wanted.connect(self.update)
        return self._dock

    @property
    def panel(self) -> BookmarksPanel:
        panel = self.dock.widget()
        assert isinstance(panel, BookmarksPanel)
        return panel

    def add(self) -> None:
        layout = self.stage_layout or "both"
        self.deck.add(self._states.capture(heading(self._shell), layout))
        self._shell.messages.say(f"Added bookmark {len(self.deck.bookmarks)}.")
        self.shown.emit(self.deck.current, "")
        if self.stage_layout is None:
            self._show_list()
            self.panel.edit_caption()

    def update(self) -> None:
        if self.deck.index is not None and (old := self.deck.current):
            self.deck.replace(self.deck.index, self._states.capture(old.caption, layout_of(old)))
            self._shell.messages.say(f"Bookmark {self.deck.index + 1} now shows this view.")
            self.shown.emit(self.deck.current, "")

    def step(self, by: int) -> None:
        """It stops at either end: one click too many must not start the talk again."""
        index = 0 if self.deck.index is None else self.deck.index + by
        if 0 <= index < len(self.deck.bookmarks):
            self.go(index)
        else:
            self._shell.messages.say(f"This is the {'last' if by > 0 else 'first'} bookmark.")

    def go(self, index: int) -> None:
        bookmark = self.deck.bookmarks[index]
        self.deck.go(index)
        problem = self._states.missing_from(bookmark)
        # In a talk, the caption says it.
        self._shell.messages.say(problem if self.stage_layout is None else "")
        if not problem:
            self._states.restore(bookmark)
        self.shown.emit(bookmark, problem)

    def _show_list(self) -> None:
        self.dock.show()
        self.dock.raise_()
        self.panel.take_focus()

    def _toggle_list(self) -> None:
        if self.dock.isVisible():
            self.dock.hide()
        elif self.stage_layout is None:
            self._show_list()

    def _deck_changed(self) -> None:
        self._document.bookmarks = tuple(self.deck.bookmarks)
        kept = self._shell.runs.kept
        for bookmark in self.deck.bookmarks:
            kept.update(bookmark.ticked)
            if bookmark.current:
                kept.add(bookmark.current)
        self._shell.actions.refresh()
