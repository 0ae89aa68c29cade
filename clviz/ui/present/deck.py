"""The bookmarks in the order of the talk, and which one the talk has reached."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal

from clviz.model.bookmark import Bookmark


class Deck(QObject):
    """An ordered list of bookmarks with a place in it. Deleting can be undone."""

    changed = Signal()  # the bookmarks themselves
    moved = Signal()  # the place in them

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.bookmarks: list[Bookmark] = []
        self.index: int | None = None
        self._deleted: list[tuple[int, Bookmark]] = []

    @property
    def current(self) -> Bookmark | None:
        return None if self.index is None else self.bookmarks[self.index]

    @property
    def can_undelete(self) -> bool:
        return bool(self._deleted)

    def go(self, index: int) -> None:
        self.index = index
        self.moved.emit()

    def add(self, bookmark: Bookmark) -> None:
        self._insert(len(self.bookmarks), bookmark)

    def extend(self, bookmarks: Iterable[Bookmark]) -> None:
        """A file that is opened twice adds its bookmarks once."""
        known = {each.model_dump_json() for each in self.bookmarks}
        new = [each for each in bookmarks if each.model_dump_json() not in known]
        if new:
            self.bookmarks += new
            self.changed.emit()

    def replace(self, index: int, bookmark: Bookmark) -> None:
        self.bookmarks[index] = bookmark
        self.changed.emit()

    def move(self, index: int, to: int) -> None:
        if 0 <= to < len(self.bookmarks):
            self._insert(to, self.bookmarks.pop(index))

    def delete(self, index: int) -> None:
        self._deleted.append((index, self.bookmarks.pop(index)))
        self.index = min(index, len(self.bookmarks) - 1) if self.bookmarks else None
        self.changed.emit()

    def undelete(self) -> None:
        if self._deleted:
            self._insert(*self._deleted.pop())

    def _insert(self, index: int, bookmark: Bookmark) -> None:
        self.index = min(index, len(self.bookmarks))
        self.bookmarks.insert(self.index, bookmark)
        self.changed.emit()
