"""The run list: tick runs to compare them, and select one to look at."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from clviz.analysis.explain import tone_of
from clviz.model.finding import VERDICT_SYMBOLS
from clviz.model.run import BaseRun
from clviz.model.units import duration
from clviz.ui.shell.run_list import RunList
from clviz.ui.theme import current
from clviz.ui.widgets import having, tip

KEY = Qt.ItemDataRole.UserRole
EMPTY = "Each run is kept here.\nTick runs to compare them."
PADDING_PX = 4

Index = QModelIndex | QPersistentModelIndex


def _verdict(run: BaseRun) -> str:
    return "running" if run.running else f"{VERDICT_SYMBOLS[tone_of(run)]} {run.verdict}"


def _details(run: BaseRun, name: str) -> str:
    """The marks and the machine come first, where a narrow list cannot cut them off."""
    unsaid = [each for each in (run.subject, run.device_label) if each not in name]
    machine = run.devices[0].machine if run.devices else ""
    if machine and run.device_label in unsaid:  # the same device may be here too
        unsaid = [machine, *(each.removesuffix(f" @ {machine}") for each in unsaid)]
    parts = (run.marks.strip(" ()"), duration(run.timing.program_ms), *unsaid)
    return " · ".join(filter(None, parts))


class RunRow(QStyledItemDelegate):
    """Draws a run's name, and under it the verdict and whatever the name leaves unsaid."""

    def __init__(self, runs: RunList, view: QListWidget) -> None:
        super().__init__(view)
        self._runs = runs
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(1, 2 * (self._view.fontMetrics().height() + PADDING_PX))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        style = self._view.style()
        frame = QStyleOptionViewItem(option)
        self.initStyleOption(frame, index)
        area = style.subElementRect(QStyle.SubElement.SE_ItemViewItemText, frame, self._view)
        frame.text = ""
        style.drawControl(QStyle.ControlElement.CE_ItemViewItem, frame, painter, self._view)
        run = self._runs.get(index.data(KEY))
        if run is None:
            return
        theme = current()
        metrics = self._view.fontMetrics()
        top = area.center().y() - metrics.height() + 1
        line = QRect(area.left() + PADDING_PX, top, area.width() - PADDING_PX, metrics.height())
        self._write(painter, line, index.data(), theme.text)
        line.translate(0, metrics.height())
        colour = theme.muted if run.running else theme.verdicts[tone_of(run)]
        self._write(painter, line, _verdict(run), colour)
        line.setLeft(line.left() + metrics.horizontalAdvance(f"{_verdict(run)}  "))
        self._write(painter, line, _details(run, index.data()), theme.muted)

    def _write(self, painter: QPainter, line: QRect, text: str, colour: str) -> None:
        shown = self._view.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, line.width())
        painter.save()
        painter.setPen(QColor(colour))
        painter.drawText(line, Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, shown)
        painter.restore()


class RunsPanel(QListWidget):
    """Mirrors the `RunList`. A row is described again only when its run or name has changed."""

    menu_wanted = Signal(QPoint)

    def __init__(self, runs: RunList) -> None:
        super().__init__()
        having(self, accessibleName="Runs", minimumHeight=48)
        self._runs = runs
        self._shown: dict[str, tuple[BaseRun, QListWidgetItem]] = {}
        self.setItemDelegate(RunRow(runs, self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(
            lambda at: self.menu_wanted.emit(self.viewport().mapToGlobal(at))
        )
        self.currentItemChanged.connect(lambda item: runs.choose(item.data(KEY) if item else ""))
        self.itemChanged.connect(
            lambda item: runs.tick(item.data(KEY), item.checkState() == Qt.CheckState.Checked)
        )
        runs.changed.connect(self._refresh)

    def _refresh(self) -> None:
        self.blockSignals(True)
        for key in [key for key in self._shown if self._runs.get(key) is None]:
            self.takeItem(self.row(self._shown.pop(key)[1]))
        ticked = {run.key for run in self._runs.ticked}
        for run in self._runs.all:
            name = self._runs.names[run.key]
            before, item = self._shown.get(run.key) or (None, QListWidgetItem(self))
            if before is not run or item.text() != name:
                self._describe(item, run, name)
            is_ticked = run.key in ticked
            item.setCheckState(Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked)
            self._shown[run.key] = run, item
            if run is self._runs.current and item is not self.currentItem():
                self.setCurrentItem(item)
        self.blockSignals(False)

    def _describe(self, item: QListWidgetItem, run: BaseRun, name: str) -> None:
        item.setData(KEY, run.key)
        item.setText(name)
        spoken = f"{name}, {_verdict(run)}, {_details(run, name)}"
        item.setData(Qt.ItemDataRole.AccessibleTextRole, spoken)
        about = (name, f"{run.subject} on {run.device_label}: {run.settings}", run.partial)
        item.setToolTip(tip("\n".join(filter(None, (*about, run.notes)))))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.scrollTo(self.currentIndex())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Delete and (run := self._runs.current) and not run.running:
            self._runs.remove(run.key)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._shown:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(current().muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                area = self.viewport().rect().adjusted(16, 0, -16, 0)
                painter.drawText(area, flags, EMPTY)
