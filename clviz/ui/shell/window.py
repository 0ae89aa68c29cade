"""The main window: it lays the panels out, and nothing else."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPaintEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QProgressBar, QVBoxLayout, QWidget

from clviz.ui.problems.banner import VerdictBanner
from clviz.ui.shell.choices import Choices
from clviz.ui.shell.controls import ControlsPanel
from clviz.ui.shell.deferred import Deferred
from clviz.ui.shell.focus import move_focus
from clviz.ui.shell.run_list import RunList
from clviz.ui.shell.runs_panel import RunsPanel
from clviz.ui.shell.tabs import Tabs
from clviz.ui.widgets import having, inset, label

if TYPE_CHECKING:
    from clviz.ui.time.breakdown.panel import BreakdownPanel
    from clviz.ui.time.timeline.panel import TimelinePanel

LEFT = Qt.DockWidgetArea.LeftDockWidgetArea
BOTTOM = Qt.DockWidgetArea.BottomDockWidgetArea
SIDE_PX = 300


def _column(*widgets: QWidget) -> tuple[QWidget, QVBoxLayout]:
    holder = QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for widget in widgets:
        layout.addWidget(widget, widget is widgets[-1])
    return holder, layout


class MainWindow(QMainWindow):
    closing = Signal(object)  # the QCloseEvent, which a listener may ignore
    files_dropped = Signal(object)
    painted = Signal()
    run_chosen = Signal(object)  # by its bar

    def __init__(self, choices: Choices, runs: RunList) -> None:
        super().__init__()
        self.setWindowTitle("clviz")
        self.setAcceptDrops(True)
        self.banner = VerdictBanner()
        self.tabs = Tabs()
        self.controls = ControlsPanel(choices)
        self.runs_panel = RunsPanel(runs)
        self.timing_panels = (
            Deferred(
                self._make_breakdown,
                "Press Run to see where the time goes: writing, the kernel, reading, or idle.",
            ),
            Deferred(
                self._make_timeline,
                "Press Run to see each call on the host, in the queue and on the device.",
            ),
        )
        self.banner.error_changed.connect(self.controls.said_elsewhere)
        self.controls.problem_passed.connect(self.banner.dismiss_button.click)
        self._centre, self.centre_layout = _column(self.banner, self.tabs)
        self.setCentralWidget(self._centre)
        timing, self.breakdown_layout = _column(self.timing_panels[0])
        runs_holder, runs_layout = _column(self.runs_panel)
        runs_layout.setContentsMargins(10, 6, 6, 6)
        self.setCorner(Qt.Corner.BottomLeftCorner, LEFT)
        self.docks = {
            "controls": self._dock("controls", "Settings", self.controls),
            "runs": self._dock("runs", "Runs", runs_holder),
            "breakdown": self._dock("breakdown", "Where the time went", timing),
            "timeline": self._dock("timeline", "Timeline", self.timing_panels[1]),
        }
        self.docks["controls"].setFeatures(QDockWidget.DockWidgetFeature.DockWidgetMovable)
        self.status = label()
        self.progress = having(QProgressBar(textVisible=False), maximumWidth=220, maximumHeight=10)
        self.status.setMinimumWidth(1)
        inset(self.status, 8, 0)
        self.statusBar().addWidget(self.status, 1)
        self.statusBar().addPermanentWidget(self.progress)
        self.progress.hide()
        self.resize(1366, 768)
        self.reset_layout()

    @property
    def breakdown(self) -> "BreakdownPanel":
        return self.timing_panels[0].panel()

    @property
    def timeline(self) -> "TimelinePanel":
        return self.timing_panels[1].panel()

    def _make_breakdown(self) -> "BreakdownPanel":
        from clviz.ui.time.breakdown.panel import BreakdownPanel

        panel = BreakdownPanel()
        panel.run_chosen.connect(self.run_chosen)
        return panel

    def _make_timeline(self) -> "TimelinePanel":
        from clviz.ui.time.timeline.panel import TimelinePanel

        return TimelinePanel()

    def _dock(self, name: str, title: str, widget: QWidget) -> QDockWidget:
        dock = having(QDockWidget(title, self), objectName=name)
        dock.setWidget(widget)
        return dock

    def reset_layout(self) -> None:
        controls, runs, breakdown, timeline = self.docks.values()
        for dock, area in ((controls, LEFT), (runs, LEFT), (breakdown, BOTTOM), (timeline, BOTTOM)):
            dock.setFloating(False)
            self.addDockWidget(area, dock)
            dock.show()
        height = self.height()
        half = (self.width() - SIDE_PX) // 2
        self.resizeDocks(
            [controls, breakdown, timeline], [SIDE_PX, half, half], Qt.Orientation.Horizontal
        )
        heights = [round(height * share) for share in (0.55, 0.37, 0.39)]
        self.resizeDocks([controls, runs, breakdown], heights, Qt.Orientation.Vertical)

    @property
    def panels(self) -> list[QWidget]:
        """In reading order: down the left side, then the middle, then along the bottom."""
        docks = sorted(self.findChildren(QDockWidget), key=lambda dock: (dock.x(), dock.y()))
        left = [dock for dock in docks if self.dockWidgetArea(dock) == LEFT]
        return [*left, self._centre, *(dock for dock in docks if dock not in left)]

    def focusNextPrevChild(self, next: bool) -> bool:
        docked = [panel for panel in self.panels if not panel.isWindow()]
        return move_focus(docked, next) or super().focusNextPrevChild(next)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self.painted.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closing.emit(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()
            self.statusBar().showMessage(
                "Drop a kernel to open and run it, or a run file to open it.", 4000
            )

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        self.statusBar().clearMessage()
        self.files_dropped.emit(
            [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        )
