"""Bookmarks: views to come back to, in the order of a talk, saved in the run file."""

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QDockWidget

from clviz.model.bookmark import Bookmark
from clviz.ui.present.bookmark_list import BookmarksPanel
from clviz.ui.present.deck import Deck
from clviz.ui.present.view_states import (
    capture,
    heading,
    layout_of,
    missing_from,
    restore,
    usual_layout,
)
from clviz.ui.shell.actions import Action
from clviz.ui.workbench import Workbench

ORDER = 4


class Bookmarks(QObject):
    shown = Signal(object, str)  # a Bookmark, and why it could not be shown, if it could not

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._bench = bench
        self.deck = Deck(self)
        self._dock: QDockWidget | None = None
        self.stage_layout: str | None = None  # while presenting
        bench.bundle_parts["bookmarks"] = lambda: tuple(self.deck.bookmarks)
        bench.bundle_opened.connect(lambda bundle: self.deck.extend(bundle.bookmarks))
        self.deck.changed.connect(self._keep_runs)

        def some() -> bool:
            return bool(self.deck.bookmarks)

        menu = "View/Bookmarks"
        tip = "Keep these runs, this view and its zoom, to come back to in a talk"
        bench.actions.add(
            Action("add-bookmark", menu, "Add bookmark", self.add, ("Ctrl+M",), tip, 60),
            Action(
                "next-bookmark",
                menu,
                "Next bookmark",
                lambda: self.step(1),
                ("Alt+Right",),
                "",
                60,
                some,
            ),
            Action(
                "previous-bookmark",
                menu,
                "Previous bookmark",
                lambda: self.step(-1),
                ("Alt+Left",),
                "",
                60,
                some,
            ),
            Action(
                "bookmarks",
                menu,
                "List of bookmarks",
                self._toggle_list,
                ("Ctrl+Shift+M",),
                group=60,
            ),
        )

    @property
    def dock(self) -> QDockWidget:
        if self._dock is None:
            window = self._bench.window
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
        bench = self._bench
        self.deck.add(
            capture(
                bench, heading(bench), self.stage_layout or usual_layout(bench.tabs.current_name)
            )
        )
        bench.say(f"Added bookmark {len(self.deck.bookmarks)}.")
        self.shown.emit(self.deck.current, "")
        if self.stage_layout is None:
            self._show_list()
            self.panel.edit_caption()

    def update(self) -> None:
        if self.deck.index is not None and (old := self.deck.current):
            view = self._bench.tabs.current_name
            layout = layout_of(old) if view == old.view else usual_layout(view)
            self.deck.replace(self.deck.index, capture(self._bench, old.caption, layout))
            self._bench.say(f"Bookmark {self.deck.index + 1} now shows this view.")
            self.shown.emit(self.deck.current, "")

    def step(self, by: int) -> None:
        """It stops at either end: one click too many must not start the talk again."""
        index = 0 if self.deck.index is None else self.deck.index + by
        if 0 <= index < len(self.deck.bookmarks):
            self.go(index)
        else:
            self._bench.say(f"This is the {'last' if by > 0 else 'first'} bookmark.")

    def go(self, index: int) -> None:
        bookmark = self.deck.bookmarks[index]
        self.deck.go(index)
        self._bench.say(problem := missing_from(self._bench, bookmark))
        if not problem:
            restore(self._bench, bookmark)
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

    def _keep_runs(self) -> None:
        self._bench.runs.kept.update(key for each in self.deck.bookmarks for key in _run_keys(each))
        self._bench.actions.refresh()


def _run_keys(bookmark: Bookmark) -> list[str]:
    return [*bookmark.ticked, *filter(None, [bookmark.current])]


def install(bench: Workbench) -> Bookmarks:
    return Bookmarks(bench)
