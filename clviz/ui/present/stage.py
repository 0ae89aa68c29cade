"""Strips the window down for an audience, and puts it back exactly as it was."""

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtWidgets import QDockWidget, QPushButton, QSplitter, QToolButton, QWidget
from shiboken6 import isValid

from clviz.ui.shell.window import BOTTOM, MainWindow
from clviz.ui.time.docks import TimingDocks

TIMING_SHARE = 0.39  # of the height, under a view
RETURN_MS = 2000  # for the window manager to leave full screen
BREAKDOWN_SHARE = 0.46  # of the width


class Stage:
    """The bare window of a talk. While it is up, it alone arranges the docks."""

    def __init__(self, window: MainWindow, timing: TimingDocks) -> None:
        self._window = window
        self._timing = timing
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
        self._timing.take_room_back()  # so that the layout to come back to is the user's own
        self._timing.lends_room = False
        docks, size = self._returning or (window.saveState(), window.size())
        self._before = docks, window.windowState() & ~Qt.WindowState.WindowFullScreen, size
        self._returning = None
        for dock in window.findChildren(QDockWidget):
            dock.hide()
        for dock in self._timing.docks:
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
        for dock in self._timing.docks:
            dock.titleBarWidget().deleteLater()
            dock.setTitleBarWidget(None)  # type: ignore[arg-type]
        self._show_frame(True)
        window.banner.show()
        window.tabs.show()
        window.setWindowState(state)
        window.restoreState(docks)
        self._timing.lends_room = True
        self._timing.follow_tab()
        self._returning = docks, size
        self._patience.start()

    def resized(self) -> None:
        """The window manager gives the old size back a moment later: only then do the docks fit."""
        if self._returning and self._window.size() == self._returning[1]:
            self._window.restoreState(self._returning[0])
            self._timing.follow_tab()

    def _settled(self) -> None:
        self._returning = None

    def arrange(self, view: bool, timing: bool, banner: bool) -> None:
        window = self._window
        window.tabs.setVisible(view)
        window.banner.setVisible(banner)
        for dock in self._timing.docks:
            dock.setVisible(timing)
        self.fold_controls()
        if timing:
            width = window.width()
            height = window.height()
            breakdown_px = round(width * BREAKDOWN_SHARE)
            timing_px = round(height * TIMING_SHARE) if view else height
            widths = [breakdown_px, width - breakdown_px]
            window.resizeDocks(self._timing.docks, widths, Qt.Orientation.Horizontal)
            window.resizeDocks(self._timing.docks, [timing_px] * 2, Qt.Orientation.Vertical)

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
        columns = window.centre_layout, window.breakdown_layout
        core = (window.banner, window.tabs, *self._timing.holders)
        items = [column.itemAt(index) for column in columns for index in range(column.count())]
        widgets = [item.widget() for item in items if item]
        strips = [widget for widget in widgets if widget and widget not in core]
        found = [strip for strip in strips if strip.property("control") is not False]
        timing = (self._timing.breakdown, self._timing.timeline)
        for root in (window.banner, window.tabs, *timing, *strips):
            for widget in root.findChildren(QWidget):
                marked = widget.property("control")
                if marked or (marked is None and isinstance(widget, QPushButton | QToolButton)):
                    found.append(widget)
        return found

    def _show_frame(self, shown: bool) -> None:
        for part in (self._window.menuBar(), self._window.statusBar(), self._window.tabs.tabBar()):
            part.setVisible(shown)
