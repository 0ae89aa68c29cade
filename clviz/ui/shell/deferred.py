"""A panel that the window can open without."""

from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

from clviz.ui.theme import Theme
from clviz.ui.widgets import having, label

Panel = TypeVar("Panel", bound=QWidget)


class Deferred(QStackedWidget, Generic[Panel]):
    """Shows a sentence while the panel has nothing to show, so the panel need not be built until it is wanted."""

    def __init__(self, make: Callable[[], Panel], sentence: str) -> None:
        super().__init__()
        self._make = make
        self._panel: Panel | None = None
        self.sentence = having(
            label(sentence, wrap=True, muted=True),
            alignment=Qt.AlignmentFlag.AlignCenter,
            margin=16,
            objectName="placeholder",
        )
        self.addWidget(self.sentence)

    def panel(self) -> Panel:
        if self._panel is None:
            self._panel = self._make()
            self.addWidget(self._panel)
        return self._panel

    def reveal(self, shown: bool) -> None:
        self.setCurrentWidget(self.panel() if shown else self.sentence)

    def set_theme(self, theme: Theme) -> None:
        if restyle := getattr(self._panel, "set_theme", None):
            restyle(theme)
