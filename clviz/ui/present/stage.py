"""Strips the window down for an audience, and puts it back exactly as it was."""

from collections.abc import Callable

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtWidgets import QDockWidget, QPushButton, QSplitter, QToolButton, QWidget
from shiboken6 import isValid

from clviz.ui.shell.window import BOTTOM, MainWindow

TIMING_SHARE = 0.39  # of the height, under a view
RETURN_MS = 2000  # for the window manager to leave full screen
BREAKDOWN_SHARE = 0.46  # of the width


class Stage:
    def __init__(self, window: MainWindow, restored: Callable[[], object]) -> None:
        """`restored` is called each time that the docks have been put back."""
        self._window = window
        self._restored = restored
        self._timing = [window.docks["breakdown"], window.docks["timeline"]]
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
        for dock in self._timing:
            dock.setFloating(False)
            window.addDockWidget(BOTTOM, dock)
            dock.setTitleBarWidget(QWidget())
        self._show_frame(False)
        self.fold_controls()
        window.showFullScreen()

    def take_down(self) -> None:
        if self._before is None:
            return
        window = self._window
        (docks, state, size) = self._before
        self._before = None
        for widget, (least, most) in self._folded.items():
            if isValid(widget):
                widget.setMinimumSize(least)
                widget.setMaximumSize(most)
        for pane in filter(isValid, self._panes):
            pane.show()
        self._folded = {}
        self._panes = []
        for dock in self._timing:
            dock.titleBarWidget().deleteLater()
            dock.setTitleBarWidget(None)  # type: ignore[arg-type]
        self._show_frame(True)
        window.banner.show()
        window.tabs.show()
        window.setWindowState(state)
        window.restoreState(docks)
        self._restored()
        self._returning = docks, size
        self._patience.start()

    def resized(self) -> None:
        """The window manager gives the old size back a moment later, and only then do the old docks fit."""
        if self._returning and self._window.size() == self._returning[1]:
            self._window.restoreState(self._returning[0])
            self._restored()

    def _settled(self) -> None:
        self._returning = None

    def arrange(self, view: bool, timing: bool, banner: bool) -> None:
        window = self._window
        window.tabs.setVisible(view)
        window.banner.setVisible(banner)
        for dock in self._timing:
            dock.setVisible(timing)
        self.fold_controls()
        if timing:
            width = window.width()
            height = window.height()
            breakdown_px = round(width * BREAKDOWN_SHARE)
            timing_px = round(height * TIMING_SHARE) if view else height
            window.resizeDocks(
                self._timing, [breakdown_px, width - breakdown_px], Qt.Orientation.Horizontal
            )
            window.resizeDocks(self._timing, [timing_px] * 2, Qt.Orientation.Vertical)

    def fold_controls(self) -> None:
        """Buttons, widgets marked `control`, and strips that features add, unless their `control` is False.

        They are shrunk to nothing rather than hidden, because their views show and hide them as runs change.
        """
        window = self._window
        columns = window.centre_layout, window.breakdown_layout
        core = window.banner, window.tabs, window.timing_panels[0]
        items = (column.itemAt(index) for column in columns for index in range(column.count()))
        added = [
            widget for item in items if item and (widget := item.widget()) and widget not in core
        ]
        found = [widget for widget in added if widget.property("control") is not False]
        for root in (window.banner, window.tabs, window.breakdown, window.timeline, *added):
            for widget in root.findChildren(QWidget):
                marked = widget.property("control")
                if marked or (marked is None and isinstance(widget, QPushButton | QToolButton)):
                    found.append(widget)
        for widget in found:
            if isinstance(
                widget.parent(), QSplitter
            ):  # which would forget the pane's width if it shrank
                self._panes += [] if widget.isHidden() else [widget]
                widget.hide()
            else:
                self._folded.setdefault(widget, (widget.minimumSize(), widget.maximumSize()))
                widget.setFixedSize(0, 0)

    def _show_frame(self, shown: bool) -> None:
        for part in (self._window.menuBar(), self._window.statusBar(), self._window.tabs.tabBar()):
            part.setVisible(shown)
