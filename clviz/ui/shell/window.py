"""The main window: where the panels stand, and the order in which the keyboard visits them."""

from collections.abc import Callable, Iterator, Sequence

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QDockWidget,
    QMainWindow,
    QProgressBar,
    QScrollArea,
    QSizePolicy,
    QWidget,
)

from clviz.ui.shell.banner import VerdictBanner
from clviz.ui.shell.choices import Choices
from clviz.ui.shell.controls import ControlsPanel
from clviz.ui.shell.run_list import RunList
from clviz.ui.shell.runs_panel import RunsPanel
from clviz.ui.shell.tabs import Tabs
from clviz.ui.theme import THEME_NAMES, announcer, apply_theme
from clviz.ui.widgets import ElidingLabel, column, having, inset, label, later

LEFT = Qt.DockWidgetArea.LeftDockWidgetArea
SIDE_PX = 280
UNPAINTED_MS = 300
DROP_HINT = "Drop a kernel to open and run it, a run file to open it, or data for the kernel."


class MainWindow(QMainWindow):
    """Lays the panels out, and announces what happens to the window as a whole."""

    started = Signal()  # it is on screen for a user; never for a screenshot
    close_accepted = Signal()  # no guard has objected
    closed = Signal()  # the worker has stopped, and it is time to store what is remembered
    files_dropped = Signal(object)
    painted = Signal()

    def __init__(self, choices: Choices, runs: RunList) -> None:
        super().__init__()
        self.setWindowTitle("clviz")
        self.setAcceptDrops(True)
        # Each may keep the window open by returning False.
        self.close_guards: list[Callable[[], bool]] = []
        self.banner = VerdictBanner()
        self.tabs = Tabs()
        self.controls = ControlsPanel(choices)
        self.runs_panel = RunsPanel(runs)
        self.banner.error_changed.connect(self.controls.said_elsewhere)
        self.controls.problem_passed.connect(self.banner.dismiss_button.click)
        for panel in (self.banner, self.controls):
            announcer().applied.connect(panel.set_theme)

        self._centre, self.centre_layout = column()
        self.centre_layout.addWidget(self.banner)
        self.centre_layout.addWidget(self.tabs, 1)
        self.setCentralWidget(self._centre)
        self._runs_holder = self._hold_runs()
        self.side = self._make_side()

        self.status = ElidingLabel()
        self.progress = having(QProgressBar(textVisible=False), maximumWidth=220, maximumHeight=10)
        inset(self.status, 8, 0)
        self.statusBar().addWidget(self.status, 1)
        self.statusBar().addPermanentWidget(self.progress)
        self.progress.hide()
        self.controls.run_button.setFocus()
        self.resize(1366, 768)
        self.reset_layout()

    def _hold_runs(self) -> QWidget:
        holder, layout = column()
        layout.setSpacing(6)
        layout.addWidget(having(label("Runs", muted=True), objectName="side-heading"))
        # The list can scroll, so it gives way before the settings are squeezed.
        self.runs_panel.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.runs_panel.setMinimumHeight(5 * self.fontMetrics().height())
        layout.addWidget(self.runs_panel, 1)
        layout.addWidget(self.controls.capture_note)
        layout.addWidget(self.controls.absent_note)
        layout.addWidget(self.controls.aside_note)
        return holder

    def _make_side(self) -> QDockWidget:
        """The settings, and under them the runs, which have the room that More does not need."""
        holder, layout = column()
        layout.setContentsMargins(10, 8, 4, 6)
        layout.setSpacing(6)
        layout.addWidget(self.controls)
        layout.addWidget(self._runs_holder, 1)
        self.controls.more.header.toggled.connect(
            lambda unfolded: layout.setStretchFactor(self.controls, 4 if unfolded else 0)
        )
        # Saved layouts know it by this name.
        side = having(QDockWidget("Settings and runs", self), objectName="controls")
        side.setWidget(holder)
        side.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetClosable)
        side.setTitleBarWidget(QWidget())
        return side

    def reset_layout(self) -> None:
        self.addDockWidget(LEFT, self.side)
        self.side.show()
        self.resizeDocks([self.side], [SIDE_PX], Qt.Orientation.Horizontal)

    def use_theme(self, name: str) -> None:
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        apply_theme(app, name if name in THEME_NAMES else "light")

    def after_first_paint(self, slot: Callable[[], object]) -> None:
        """Or soon anyway, as a window that opens minimised is never painted."""
        timer = QTimer(self, singleShot=True)
        timer.timeout.connect(slot)
        timer.timeout.connect(timer.deleteLater)
        self.painted.connect(timer.start, Qt.ConnectionType.SingleShotConnection)
        later(UNPAINTED_MS, timer, timer.start)

    @property
    def panels(self) -> list[QWidget]:
        """In reading order: down the left side, then the middle, then the rest."""
        docks = [dock for dock in self.findChildren(QDockWidget) if dock is not self.side]
        return [self.controls, self._runs_holder, self._centre, *docks]

    def focus_next_panel(self, forward: bool) -> None:
        groups = [stops for panel in self.panels if (stops := stops_in(panel))]
        if groups and not _move_focus(groups, forward):
            _focus(groups[0][0], forward)

    def focusNextPrevChild(self, next: bool) -> bool:
        docked = [panel for panel in self.panels if not panel.isWindow()]
        singly = [[stop] for panel in docked for stop in stops_in(panel)]
        return _move_focus(singly, next) or super().focusNextPrevChild(next)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self.painted.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        if all(guard() for guard in self.close_guards):
            self.close_accepted.emit()
        else:
            event.ignore()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()
            self.statusBar().showMessage(DROP_HINT, 4000)

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        self.statusBar().clearMessage()
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        self.files_dropped.emit(paths)


def stops_in(widget: QWidget) -> list[QWidget]:
    """Where Tab stops, in reading order. Qt's order is that of creation, and tabs are made late."""
    if not (widget.isVisible() and widget.isEnabled()):
        return []
    children = [child for child in widget.children() if isinstance(child, QWidget)]
    shown = [child for child in children if child.isVisible() and not child.isWindow()]
    inner = [stop for child in _in_reading_order(shown) for stop in stops_in(child)]
    takes_focus = widget.focusPolicy() & Qt.FocusPolicy.TabFocus and widget.focusProxy() is None
    # A scroller follows the focus inside it, so it needs the keys itself only where there is none.
    if not takes_focus or (inner and isinstance(widget, QScrollArea)):
        return inner
    return [widget, *inner]


def _in_reading_order(widgets: list[QWidget]) -> Iterator[QWidget]:
    """Row by row. A row is whatever stands beside the topmost widget that is left."""
    waiting = sorted(widgets, key=lambda widget: widget.y())
    while waiting:
        bottom = waiting[0].geometry().bottom()
        row = [widget for widget in waiting if widget.y() <= bottom] or waiting[:1]
        waiting = waiting[len(row) :]
        yield from sorted(row, key=lambda widget: (widget.x(), widget.y()))


def _move_focus(groups: Sequence[Sequence[QWidget]], forward: bool) -> bool:
    """To the first stop of the next group. False if the focus is in none of them."""
    focused = QApplication.focusWidget()
    by = 1 if forward else -1
    for index, stops in enumerate(groups):
        if focused in stops:
            _focus(groups[(index + by) % len(groups)][0], forward)
            return True
    return False


def _focus(target: QWidget, forward: bool) -> None:
    reason = Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason
    target.activateWindow()  # its panel may be floating
    target.setFocus(reason)
