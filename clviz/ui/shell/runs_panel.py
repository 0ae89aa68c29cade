"""The run list: tick runs to compare them, and pick one to look at."""

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from clviz.model.finding import VERDICT_SYMBOLS
from clviz.model.run import Run
from clviz.model.units import duration
from clviz.ui.shell.run_list import RunList
from clviz.ui.theme import Theme, current
from clviz.ui.widgets import having, tip

KEY = Qt.ItemDataRole.UserRole
EMPTY = "Each run is kept here. Tick runs to compare their times."


def _two_lines(run: Run) -> str:
    plan = run.plan
    first = run.name or f"{run.subject} · {plan.locking}"
    if not run.marks:
        return f"{first}\n{plan.device.label}"
    # The marks come first on their line, where a narrow list cannot cut them off.
    return f"{first}\n{run.marks.strip(' ()')} · {plan.device.label}"


class RunsPanel(QTreeWidget):
    """Mirrors the `RunList`. A row is described again only when its run has been replaced."""

    menu_wanted = Signal(QPoint)

    def __init__(self, runs: RunList) -> None:
        super().__init__(columnCount=2)
        having(self, headerHidden=True, rootIsDecorated=False, accessibleName="Runs")
        self._runs = runs
        self._theme = current()
        self._shown: dict[str, tuple[Run, QTreeWidgetItem]] = {}
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(
            lambda at: self.menu_wanted.emit(self.viewport().mapToGlobal(at))
        )
        self.currentItemChanged.connect(lambda item: runs.choose(item.data(0, KEY) if item else ""))
        self.itemChanged.connect(
            lambda item: runs.tick(item.data(0, KEY), item.checkState(0) == Qt.CheckState.Checked)
        )
        runs.changed.connect(self._refresh)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._refresh(everything=True)

    def _refresh(self, everything: bool = False) -> None:
        self.blockSignals(True)
        for key in [key for key in self._shown if self._runs.get(key) is None]:
            self.takeTopLevelItem(self.indexOfTopLevelItem(self._shown.pop(key)[1]))
        ticked = {run.key for run in self._runs.ticked}
        for number, run in enumerate(self._runs.all, 1):
            before, item = self._shown.get(run.key) or (None, QTreeWidgetItem())
            if before is None:
                self.addTopLevelItem(item)
            if before is not run or everything:
                self._describe(item, run)
            item.setText(0, f"{number}. {_two_lines(run)}")
            is_ticked = run.key in ticked
            item.setCheckState(0, Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked)
            self._shown[run.key] = run, item
            if run is self._runs.current and item is not self.currentItem():
                self.setCurrentItem(item, 0)
        self.blockSignals(False)

    def _describe(self, item: QTreeWidgetItem, run: Run) -> None:
        verdict = "running" if run.running else f"{VERDICT_SYMBOLS[run.verdict]} {run.verdict}"
        item.setData(0, KEY, run.key)
        item.setText(1, f"{verdict}\n{duration(run.timing.wall_ms)}")
        item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        colour = self._theme.muted if run.running else self._theme.verdicts[run.verdict]
        item.setForeground(1, QColor(colour))
        about = (run.title, run.settings, run.partial, run.notes)
        item.setToolTip(0, tip("\n".join(filter(None, about))))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Delete and (run := self._runs.current) and not run.running:
            self._runs.remove(run.key)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._shown:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(self._theme.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                area = self.viewport().rect().adjusted(16, 0, -16, 0)
                painter.drawText(area, flags, EMPTY)
