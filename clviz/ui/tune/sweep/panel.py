"""The views of one sweep, under the form for the next."""

import math
import time
from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QSizePolicy,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from clviz.model.timing import Metric
from clviz.sweeps.axes import Value, axis_label, setting_text, value_text
from clviz.sweeps.result import METRIC_NAMES, Sweep
from clviz.sweeps.series import best_points, main_axis, tally
from clviz.ui.theme import Theme
from clviz.ui.tune.sweep.chart import SweepPlot
from clviz.ui.tune.sweep.form import SweepForm
from clviz.ui.tune.sweep.heat import SweepHeatMap
from clviz.ui.tune.sweep.lines import SweepLines
from clviz.ui.tune.sweep.search import BestSoFar, ParallelCoordinates, SettingEffects
from clviz.ui.tune.sweep.shares import SweepShares
from clviz.ui.tune.sweep.table import SweepTable, point_text
from clviz.ui.widgets import (
    MORE,
    ElidingCombo,
    combo,
    having,
    inset,
    label,
    later,
    menu_button,
    widen_popup,
)

BY_COLUMN = "Heat map by column"
OF_A_SEARCH = (BestSoFar.title, SettingEffects.title, ParallelCoordinates.title)
VIEWS = ("Time", "Throughput", "Heat map", BY_COLUMN, "Shares", *OF_A_SEARCH, "Table")
EMPTY = (
    "Choose what to vary, then press Sweep. All else stays as it is set. "
    "Points appear as they are measured, and a click on one opens its run."
)
LEAST_REDRAW_MS = 200
PAINT_AFTER_MS = 20
# With painting, which costs as much again, live drawing takes under a tenth of a core.
REST_FACTOR = 25
MOST_MENU_VALUES = 40
ONE_ROW_CHARS = 112  # any narrower, and the controls over the chart take two rows


def _literal(text: str) -> str:
    """For a menu or a button, which would take an ampersand for a shortcut."""
    return text.replace("&", "&&")


def _shrinking_combo() -> QComboBox:
    """As wide as its longest entry, until the window is too narrow for that."""
    box = ElidingCombo()
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    box.setMinimumWidth(box.fontMetrics().averageCharWidth() * 10)
    return box


class SweepPanel(QWidget):
    """Shows one of `sweeps`. It redraws a live one only so often, not to disturb the timing.

    The form folds away when a sweep is shown, to leave the picture the room.
    """

    picked = Signal(object, int)  # a Sweep, and the index of one of its points

    def __init__(self, form: SweepForm, sweeps: Mapping[str, Sweep]) -> None:
        super().__init__()
        self.form = form
        self._sweeps = sweeps
        self._key = ""
        self.where: dict[str, Value] = {}
        self._selected: int | None = None
        self._stale = False
        self.chooser = combo()
        self.set_up = having(QPushButton("New sweep"), checkable=True)
        self.set_up.setToolTip("Show or hide the form for the next sweep")
        self.view = _shrinking_combo()
        self.timed = _shrinking_combo()
        self.along = _shrinking_combo()
        self.view.addItems(VIEWS)
        for metric, name in METRIC_NAMES.items():
            self.timed.addItem(name.capitalize(), metric)
        self.only, self._only_menu = menu_button("Only ▾", "Hold a setting at one value")
        self.more, self.more_menu = menu_button(MORE, "Rename, remove or export this sweep")
        self.lines = SweepLines()
        self.heat_map = SweepHeatMap()
        self.shares = SweepShares()
        self.table = SweepTable()
        self.of_a_search: dict[str, SweepPlot] = {
            plot.title: plot for plot in (BestSoFar(), SettingEffects(), ParallelCoordinates())
        }
        self.use_button = having(
            QPushButton("Use the best"), toolTip="Put it in Settings, and copy its options"
        )
        self.plots: tuple[SweepPlot, ...] = (
            self.lines,
            self.heat_map,
            self.shares,
            *self.of_a_search.values(),
        )
        self.stack = QStackedWidget()
        self.read_out = label(muted=True)
        self._lay_out()
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._catch_up)
        for plot in self.plots:
            plot.picked.connect(self._pick)
            plot.pointed.connect(self._tell)
        self.table.picked.connect(self._pick)
        self.chooser.activated.connect(lambda _: self.show_sweep(self.chooser.currentData()))
        for box in (self.view, self.timed, self.along):
            box.activated.connect(lambda _: self.redraw())
        self.set_up.toggled.connect(self.form.setVisible)
        self._only_menu.aboutToShow.connect(self._fill_only_menu)
        self.show_sweep(next(reversed(list(sweeps)), ""))

    def _lay_out(self) -> None:
        self._bar = QWidget()
        for control in (self.form, self._bar, self.read_out):
            control.setProperty("control", True)  # folded away in a talk
        column = QVBoxLayout(self)
        which = QHBoxLayout()
        which.addWidget(self.set_up)
        which.addWidget(self.chooser, 1)
        which.addWidget(self.more)
        how = QHBoxLayout()
        for control in (self.view, self.timed, self.along, self.only):
            how.addWidget(control)
        how.addStretch()
        self._halves = QBoxLayout(QBoxLayout.Direction.LeftToRight, self._bar)
        self._halves.setContentsMargins(12, 4, 8, 4)
        self._halves.addLayout(which, 1)
        self._halves.addLayout(how)
        boxes = {
            "Sweep": self.chooser,
            "View": self.view,
            "Which time": self.timed,
            "Along the bottom": self.along,
        }
        for name, box in boxes.items():
            box.setAccessibleName(name)
            box.setToolTip(name)
        for plot in self.plots:
            self.stack.addWidget(plot)
        self.stack.addWidget(self.table)
        self.read_out.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        inset(self.read_out, 12, 3)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self._bar)
        column.addWidget(self.form)
        column.addWidget(self.stack, 1)
        under = QHBoxLayout()
        under.setContentsMargins(0, 2, 8, 2)
        under.addWidget(self.read_out, 1)
        under.addWidget(self.use_button)
        column.addLayout(under)

    @property
    def sweep(self) -> Sweep | None:
        return self._sweeps.get(self._key)

    @property
    def best(self) -> int | None:
        """Of a sweep that has ended. Where each size has its own, that of the last."""
        sweep = self.sweep
        bests = best_points(sweep, self.chosen_metric) if sweep and not sweep.running else []
        return bests[-1].index if bests else None

    @property
    def chosen_metric(self) -> Metric:
        return "kernel" if self.timed.currentData() == "kernel" else "wall"

    def set_theme(self, theme: Theme) -> None:
        for plot in self.plots:
            plot.set_theme(theme)
        self.redraw()

    def show_view(self, name: str) -> None:
        self.view.setCurrentText(name)
        self.redraw()

    def show_sweep(self, key: str) -> None:
        self._key = key
        self.where = {}
        self._selected = None
        self._list_sweeps()
        self.set_up.setChecked(self.sweep is None)
        self.form.setVisible(self.sweep is None)
        self.along.clear()
        if sweep := self.sweep:
            self.timed.setCurrentIndex(self.timed.findData(sweep.metric))
            for axis in sweep.axes:
                self.along.addItem(f"by {axis_label(axis)}", axis)
            self.along.setCurrentIndex(self.along.findData(main_axis(sweep)))
            if sweep.needs_final != (self.view.currentText() in OF_A_SEARCH):
                self.view.setCurrentText(BestSoFar.title if sweep.needs_final else VIEWS[0])
        self.redraw()

    def view_state(self) -> dict[str, Any]:
        return {
            "sweep": self.sweep.key if self.sweep else None,
            "view": self.view.currentText(),
            "metric": self.chosen_metric,
            "along": self.along.currentData(),
            "where": dict(self.where),
        }

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        self.show_sweep(str(state.get("sweep")))
        for box, key in ((self.timed, "metric"), (self.along, "along")):
            if (index := box.findData(str(state.get(key)))) >= 0:
                box.setCurrentIndex(index)
        if (sweep := self.sweep) and isinstance(where := state.get("where"), dict):
            self.where = {
                axis: at
                for axis, at in where.items()
                if axis in sweep.axes and at in sweep.values(axis)
            }
        self.show_view(str(state.get("view")))

    def take(self, sweep: Sweep) -> None:
        """A sweep was added or has grown. A new one is shown."""
        if self.chooser.findData(sweep.key) < 0:
            self.show_sweep(sweep.key)
            return
        if not sweep.running:
            self._list_sweeps()
        if sweep.key == self._key:
            self._stale = True
            if not (sweep.running and self._timer.isActive()):
                self._catch_up()

    def _list_sweeps(self) -> None:
        self.chooser.clear()
        for number, sweep in enumerate(self._sweeps.values(), 1):
            title = f"{number}. {sweep.title}" if len(self._sweeps) > 1 else sweep.title
            self.chooser.addItem(title, sweep.key)
        self.chooser.setCurrentIndex(self.chooser.findData(self._key))
        widen_popup(self.chooser)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.width() < ONE_ROW_CHARS * self.fontMetrics().averageCharWidth():
            self._halves.setDirection(QBoxLayout.Direction.TopToBottom)
        else:
            self._halves.setDirection(QBoxLayout.Direction.LeftToRight)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._catch_up()

    def _catch_up(self) -> None:
        if not (self._stale and self.isVisible()):
            return
        began = time.perf_counter()
        self.redraw()
        if self.sweep and self.sweep.running:
            # So that the user is answered between arranging and painting.
            self.stack.setUpdatesEnabled(False)
            later(PAINT_AFTER_MS, self, lambda: self.stack.setUpdatesEnabled(True))
            taken_ms = (time.perf_counter() - began) * 1e3
            self._timer.start(max(LEAST_REDRAW_MS, round(taken_ms * REST_FACTOR)))

    def redraw(self) -> None:
        """Only the view in front is brought up to date."""
        sweep = self.sweep
        view = self.view.currentText()
        along = self.along.currentData()
        self._stale = False
        self._bar.setVisible(sweep is not None)
        self.read_out.setVisible(sweep is not None)
        self.use_button.setVisible(sweep is not None)
        self.where.pop(along, None)
        several = bool(sweep and len(sweep.axes) > 1)
        self.along.setVisible(several and view not in OF_A_SEARCH)
        self.use_button.setEnabled(self.best is not None)
        self.along.setEnabled(view != "Table")
        self.timed.setEnabled(view != "Shares")
        self.only.setVisible(several)
        held = ", ".join(setting_text(axis, value) for axis, value in self.where.items())
        only = f"Only {held}".strip()
        only = self.fontMetrics().elidedText(only, Qt.TextElideMode.ElideRight, 130)
        self.only.setText(f"{_literal(only)} ▾")
        if sweep and view == "Table":
            self.table.show_sweep(sweep, self.chosen_metric, self.where)
            self.table.select(self._selected)
            self.stack.setCurrentWidget(self.table)
        else:
            others = {"Heat map": self.heat_map, BY_COLUMN: self.heat_map, "Shares": self.shares}
            plot = self.of_a_search.get(view) or others.get(view, self.lines)
            self.heat_map.by_column = view == BY_COLUMN
            plot.chosen_metric = self.chosen_metric
            plot.along = along
            plot.where = dict(self.where)
            self.lines.throughput = view == "Throughput"
            plot.selected = self._selected
            plot.set_sweep(sweep)
            if sweep is None:
                plot.set_empty_text(EMPTY)
            self.stack.setCurrentWidget(plot)
        self._tell(-1)

    def hold(self, axis: str, value: Value | None) -> None:
        if value is None:
            self.where.pop(axis, None)
        else:
            self.where[axis] = value
        self.redraw()

    def _fill_only_menu(self) -> None:
        for old in self._only_menu.findChildren(QMenu):
            old.deleteLater()
        self._only_menu.clear()
        sweep = self.sweep or Sweep()
        for axis in sweep.axes:
            if axis == self.along.currentData():
                continue
            menu = self._only_menu.addMenu(_literal(axis_label(axis)))
            values = sweep.values(axis)
            stride = max(1, math.ceil(len(values) / MOST_MENU_VALUES))
            for value in (None, *values[::stride]):
                text = "every value" if value is None else value_text(value)
                action = menu.addAction(_literal(text))
                action.setCheckable(True)
                action.setChecked(self.where.get(axis) == value)
                action.triggered.connect(
                    lambda _=False, axis=axis, value=value: self.hold(axis, value)
                )

    def _pick(self, index: int) -> None:
        self._selected = index
        self.table.select(index)
        self._tell(index)
        self.picked.emit(self.sweep, index)

    def _tell(self, index: int) -> None:
        sweep = self.sweep
        if sweep is None:
            self.read_out.clear()
        elif 0 <= index < len(sweep.points):
            self.read_out.setText(point_text(sweep, index, self.chosen_metric))
        else:
            hint = "Click a point to open its run."
            if sweep.metric == "kernel" and self.chosen_metric == "wall":
                hint = "Each point ran end to end only once."
            self.read_out.setText(f"{tally(sweep)}. {sweep.partial or sweep.busy_note or hint}")
