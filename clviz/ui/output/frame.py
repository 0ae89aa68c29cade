"""The frame round each view of the outputs: its toolbar, and when it does its work."""

import math
import re
import time
from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from clviz.model.run import BaseRun, Channel
from clviz.ui.charts.legend import Entry
from clviz.ui.output.layout import item_of
from clviz.ui.output.plot import SheetPlot
from clviz.ui.output.selection import MOST_PICKED, Selection
from clviz.ui.theme import Theme, current
from clviz.ui.widgets import ElidingLabel, refresh_text

SLICE_S = 0.015  # the longest that taking in samples may hold the window at a time
ITEM_CONTROLS_CHARS = 60  # the least width of a toolbar that has them
NO_TRACES = "This run was saved without its traces. Run > Run again here makes them anew."
HELP = (
    "Scroll to zoom, with Ctrl for the vertical axis. Drag to pan. "
    "Double-click to see everything.\n"
    "Click to pick a trace or a bad sample, with Ctrl to add it. Keys: arrows, +, − and Home."
)


class OutputView(QWidget):
    """Plots under a toolbar. While it is hidden, it does no work.

    Subclasses say what their plots show, in `load` and `present`.
    """

    def __init__(self, selection: Selection, plots: Sequence[SheetPlot], picks_items: bool) -> None:
        super().__init__()
        self.selection = selection
        self.plots = list(plots)
        self.theme = current()
        self._picks_items = picks_items
        self._has_items = False
        self._stale = True
        self._cursor = selection.cursor
        self._timer = QTimer(self, singleShot=True, interval=4)
        self._timer.timeout.connect(self._work)
        self._build()
        for plot in plots:
            plot.read_out.connect(self._show_read_out)
            plot.restyled_for_export.connect(self._restyle_for_export)
        selection.changed.connect(self.invalidate)

    def _build(self) -> None:
        self.channels = QComboBox()
        self.items = QLineEdit()
        self.overlay = QCheckBox("All items")
        self.channels.setToolTip("The output to show")
        self.channels.setAccessibleName("Output")
        self.channels.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.channels.setMaximumWidth(220)
        self.items.setToolTip(
            f"Up to {MOST_PICKED} items to draw, such as 0, 150, 301 or 64-67.\n"
            "An item that was not recorded becomes the nearest one that was."
        )
        self.items.setAccessibleName("Items to draw")
        self.items.setMaximumWidth(170)
        self.overlay.setToolTip("Shade where the other items run. Click there to pick one.")
        self.read_out = ElidingLabel(muted=True)
        self.read_out.setToolTip(HELP)
        self._item_controls = (QLabel("Items"), self.items, self.overlay)
        self.toolbar = QWidget()
        self.toolbar.setProperty("control", True)
        self.toolbar.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        bar = self._bar = QHBoxLayout(self.toolbar)
        bar.setContentsMargins(8, 3, 8, 3)
        bar.setSpacing(8)
        for widget in (QLabel("Output"), self.channels, *self._item_controls):
            bar.addWidget(widget)
        bar.addSpacing(8)
        bar.addWidget(self.read_out, 1)
        row = QHBoxLayout()
        column = QVBoxLayout(self)
        row.setSpacing(1)
        for plot in self.plots:
            row.addWidget(plot, 1)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.toolbar)
        column.addLayout(row, 1)
        self.channels.textActivated.connect(self._choose_channel)
        self.items.editingFinished.connect(self._choose_items)
        self.overlay.clicked.connect(self._choose_overlay)

    def add_controls(self, *widgets: QWidget) -> None:
        """Before the read-out and the gap that sets it off."""
        for widget in widgets:
            self._bar.insertWidget(self._bar.count() - 2, widget)

    def load(self) -> None:
        """Give each plot its sheet, or a text that says why it has none."""
        raise NotImplementedError

    def present(self) -> None:
        for plot in self.plots:
            plot.refresh()

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        for plot in self.plots:
            plot.set_theme(theme)
        self.invalidate()

    def invalidate(self) -> None:
        self._stale = True
        if self.isVisible():
            self._work()

    def settle(self) -> None:
        """Take in everything now, shown or not, as before a screenshot or an export."""
        self.selection.come_to_rest()
        self._work(all_at_once=True)

    def showEvent(self, event: QShowEvent) -> None:
        self._work()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_item_controls()

    def _show_item_controls(self) -> None:
        """A narrow view does without them, as a click on the plot picks items too."""
        has_room = self.width() >= ITEM_CONTROLS_CHARS * self.fontMetrics().averageCharWidth()
        for widget in self._item_controls:
            widget.setVisible(self._has_items and has_room)

    def offer(self, names: Sequence[str], channel: Channel | None) -> None:
        """Bring the toolbar up to date."""
        self.toolbar.setVisible(channel is not None)
        if channel is None:
            return
        with QSignalBlocker(self.channels):
            listed = [self.channels.itemText(index) for index in range(self.channels.count())]
            if list(names) != listed:
                self.channels.clear()
                self.channels.addItems(names)
            if not self.channels.view().isVisible():
                self.channels.setCurrentText(channel.name)
        self._has_items = self._picks_items and channel.plan.timed
        self._show_item_controls()
        self.overlay.setChecked(self.selection.overlay)
        picked = self.selection.columns(channel.plan)
        refresh_text(self.items, ", ".join(str(item_of(channel.plan, column)) for column in picked))

    def _restyle_for_export(self, theme: Theme) -> None:
        if theme is not self.theme:
            self.set_theme(theme)
            self.settle()

    def _work(self, all_at_once: bool = False) -> None:
        if self._stale:
            self._stale = False
            self.load()
        sheets = [plot.sheet for plot in self.plots if plot.sheet is not None]
        for sheet in sheets:
            sheet.advance(math.inf if all_at_once else time.perf_counter() + SLICE_S / len(sheets))
        self.present()
        moved = self.selection.cursor is not self._cursor
        self._cursor = self.selection.cursor
        if moved or not any(plot.underMouse() for plot in self.plots):
            self._show_read_out("")
        if self.isVisible() and any(sheet.pending for sheet in sheets):
            self._timer.start()

    def _show_read_out(self, text: str) -> None:
        cursor = self.selection.cursor
        if cursor and not text:
            text = self.plots[0].describe(cursor)
        self.read_out.setText(text)

    def _choose_channel(self, name: str) -> None:
        self.selection.set_channel(name)
        self.selection.changed.emit()

    def _choose_items(self) -> None:
        if self.items.isModified():
            self.items.setModified(False)
            self.selection.items = parse_items(self.items.text())
            self.selection.changed.emit()

    def _choose_overlay(self, on: bool) -> None:
        self.selection.overlay = on
        self.selection.changed.emit()


def parse_items(text: str) -> tuple[int, ...]:
    """Numbers and ranges such as 64-67. Anything else separates them."""
    items: list[int] = []
    for first, last in re.findall(r"([0-9]{1,18})(?:\s*[-–]\s*([0-9]{1,18}))?", text):
        low, high = sorted((int(first), int(last or first)))
        items += range(low, high + 1)[:MOST_PICKED]
    return tuple(dict.fromkeys(items))[:MOST_PICKED]


def notes_on(run: BaseRun, channel: Channel, theme: Theme) -> list[Entry]:
    """What a viewer must know before trusting the plot."""
    notes = recording_notes(channel)
    if run.marks:
        notes.insert(0, Entry(run.marks.strip(" ()"), "bold", theme.verdicts["unsafe"]))
    return notes


def recording_notes(channel: Channel) -> list[Entry]:
    plan = channel.plan
    if plan.recorded < plan.count:
        return [Entry(f"{plan.recorded:,} of {plan.count:,} items recorded")]
    return []
