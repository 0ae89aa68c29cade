"""Strips the window down for an audience, and puts it back exactly as it was."""

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtWidgets import QDockWidget, QPushButton, QSplitter, QToolButton, QWidget
from shiboken6 import isValid

from clviz.ui.shell.tabs import WorkspaceName
from clviz.ui.shell.window import MainWindow

RETURN_MS = 2000  # for the window manager to leave full screen


class Stage:
    """The bare window of a talk. While it is up, it alone arranges the docks."""

    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._before: tuple[QByteArray, Qt.WindowState, QSize] | None = None
        self._folded: dict[QWidget, tuple[QSize, QSize]] = {}
        self._panes: list[QWidget] = []
        self._returning: tuple[QByteArray, QSize] | None = None
        self._patience = QTimer(window, singleShot=True, interval=RETURN_MS)
        self._patience.timeout.connect(self._settled)

    @property
    def is_up(self) -> bool:
        return self._before is not None

    def put_up(self) -> None:
        window = self._window
        docks, size = self._returning or (window.saveState(), window.size())
        self._before = docks, window.windowState() & ~Qt.WindowState.WindowFullScreen, size
        self._returning = None
        for dock in window.findChildren(QDockWidget):
            dock.hide()
        self._show_frame(False)
        self.fold_controls()
        window.showFullScreen()

    def take_down(self) -> None:
        if self._before is None:
            return
        window = self._window
        docks, state, size = self._before
        self._before = None
        for widget, (least, most) in self._folded.items():
            if isValid(widget):
                widget.setMinimumSize(least)
                widget.setMaximumSize(most)
        for pane in filter(isValid, self._panes):
            pane.show()
        self._folded = {}
        self._panes = []
        self._show_frame(True)
        window.banner.show()
        self._show_bar(True)
        window.setWindowState(state)
        window.restoreState(docks)
        self._returning = docks, size
        self._patience.start()

    def resized(self) -> None:
        """The window manager gives the old size back a moment later: only then do the docks fit."""
        if self._returning and self._window.size() == self._returning[1]:
            self._window.restoreState(self._returning[0])

    def _settled(self) -> None:
        self._returning = None

    def arrange(self, timing: bool, banner: bool) -> None:
        self._window.banner.setVisible(banner)
        self._show_bar(timing)
        self.fold_controls()

    def _show_bar(self, shown: bool) -> None:
        tabs = self._window.tabs
        in_output = tabs.current_workspace == WorkspaceName.OUTPUT
        tabs.workspaces[WorkspaceName.OUTPUT].footer.setVisible(shown and in_output)

    def fold_controls(self) -> None:
        """Buttons, widgets marked `control`, and added strips, unless their `control` is False.

        They are shrunk to nothing rather than hidden, because their views show and hide them as
        runs change.
        """
        for widget in self._controls():
            if not isinstance(widget.parent(), QSplitter):
                self._folded.setdefault(widget, (widget.minimumSize(), widget.maximumSize()))
                widget.setFixedSize(0, 0)
            elif not widget.isHidden():  # a splitter would forget the width of a pane that shrank
                self._panes.append(widget)
                widget.hide()

    def _controls(self) -> list[QWidget]:
        window = self._window
        column = window.centre_layout
        core = (window.banner, window.tabs)
        items = [column.itemAt(index) for index in range(column.count())]
        widgets = [item.widget() for item in items if item]
        strips = [widget for widget in widgets if widget and widget not in core]
        found = [strip for strip in strips if strip.property("control") is not False]
        for root in (window.banner, window.tabs, *strips):
            for widget in root.findChildren(QWidget):
                marked = widget.property("control")
                if marked or (marked is None and isinstance(widget, QPushButton | QToolButton)):
                    found.append(widget)
        return found

    def _show_frame(self, shown: bool) -> None:
        for part in (self._window.menuBar(), self._window.statusBar(), self._window.tabs.row):
            part.setVisible(shown)
