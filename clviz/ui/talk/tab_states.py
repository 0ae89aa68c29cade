"""What a bookmark keeps of a tab, unless the tab speaks for itself with `view_state`."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QTabWidget, QWidget


class PagesState:
    """Which of the tab's own pages are in front."""

    def __init__(self, tab: QWidget) -> None:
        self._books = tab.findChildren(QTabWidget)

    def view_state(self) -> dict[str, Any]:
        return {"pages": [book.currentIndex() for book in self._books]}

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        pages = state.get("pages")
        for book, page in zip(self._books, pages if isinstance(pages, list) else (), strict=False):
            if isinstance(page, int) and 0 <= page < book.count():
                book.setCurrentIndex(page)


def state_keeper(tab: QWidget) -> Any:
    return tab if hasattr(tab, "view_state") and hasattr(tab, "restore_view_state") else PagesState(tab)
