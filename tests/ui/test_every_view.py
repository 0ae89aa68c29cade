"""What must hold in every view of a window that is in use: nothing cut off, and no flag named."""

import re

import pytest
from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPoint, QRect, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractScrollArea,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QScrollArea,
    QTabBar,
    QTextEdit,
    QWidget,
)

from clviz.ui.charts.base import Chart
from clviz.ui.screenshot import settle
from clviz.ui.shell.help import EXAMPLE
from clviz.ui.widgets import ElidingLabel

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]+")
CONTROLS = QAbstractButton | QComboBox | QLineEdit | QAbstractSpinBox | QTabBar
SLACK_PX = 2


@pytest.fixture
def in_use(window):
    """With the example's runs and sweep, a corrupt run of its own, and a changed setting."""
    window.opening.open([EXAMPLE])
    window.wait()
    window.choices.set(steps=50, repeats=1, force_race=True)
    window.actions.trigger("run")
    window.wait()
    window.choices.set(items=500)
    window.window.controls.more.header.click()
    return window


def every_view(bench):
    for tab in bench.tabs.all:
        bench.tabs.show_view(tab.name)
        settle(bench)
        yield tab.name


def sticks_out(widget):
    """Beyond what holds it, in a direction that cannot be scrolled."""
    holder = widget.parentWidget()
    while holder is not None:
        area = QRect(widget.mapTo(holder, QPoint()), widget.size())
        room = holder.rect().adjusted(-SLACK_PX, -SLACK_PX, SLACK_PX, SLACK_PX)
        scroller = holder.parentWidget()
        if isinstance(scroller, QAbstractScrollArea) and holder is scroller.viewport():
            is_too_wide = area.right() > room.right()
            scrolls_across = scroller.horizontalScrollBar().isVisible()
            return isinstance(scroller, QScrollArea) and is_too_wide and not scrolls_across
        if not room.contains(area):
            return True
        holder = scroller
    return False


def is_squeezed(widget):
    if isinstance(widget, QLabel):
        if not widget.text() or isinstance(widget, ElidingLabel):
            return False
        if widget.wordWrap():
            return widget.heightForWidth(widget.width()) > widget.height() + SLACK_PX
    if isinstance(widget, QComboBox | QLineEdit | QAbstractSpinBox):
        is_inner = isinstance(widget.parent(), QComboBox | QAbstractSpinBox)
        is_low = widget.height() + SLACK_PX < widget.minimumSizeHint().height()
        return not is_inner and (is_low or widget.width() < 40)
    if isinstance(widget, QTabBar) and widget.usesScrollButtons():
        return False
    has_icon_only = isinstance(widget, QAbstractButton) and not widget.text()
    wanted = widget.sizeHint()
    is_narrow = wanted.width() > widget.width() + SLACK_PX
    return not has_icon_only and (is_narrow or wanted.height() > widget.height() + SLACK_PX)


def clipped(window):
    found = []
    for widget in window.findChildren(QWidget):
        if not widget.isVisible() or widget.window() is not window:
            continue
        has_text = isinstance(widget, CONTROLS | QLabel)
        if (has_text and is_squeezed(widget)) or (
            (has_text or isinstance(widget, Chart)) and sticks_out(widget)
        ):
            found.append(f"{type(widget).__name__} {widget.property('text') or ''}"[:60])
    return found


# At 200% scaling, a screen of 1920x1080 has the room of 960x540.
@pytest.mark.parametrize(
    ("size", "with_bookmarks", "selected"),
    [((1366, 768), True, -1), ((960, 540), False, -1), ((960, 540), False, 0)],
)
def test_nothing_is_cut_off(in_use, size, with_bookmarks, selected):
    window = in_use.window
    in_use.runs.choose(in_use.runs.all[selected].key)
    if with_bookmarks:
        in_use.actions.trigger("add-bookmark")
    faults = []
    for name in every_view(in_use):
        window.resize(*size)
        settle(in_use)
        faults += [f"{name}: {fault}" for fault in clipped(window)]
        if window.size().toTuple() != size:
            faults.append(f"{name}: the window grew to {window.size().toTuple()}")
    assert not faults, "\n".join(faults)


def test_a_label_that_is_cut_off_is_found(window):
    assert clipped(window.window) == []
    window.window.controls.captions["items"].setFixedWidth(12)
    assert clipped(window.window) == ["QLabel Items"]


def cells(model: QAbstractItemModel, parent: QModelIndex):
    for row in range(model.rowCount(parent)):
        column = 0
        while (index := model.index(row, column, parent)).isValid():
            yield index.data()
            yield index.data(Qt.ItemDataRole.ToolTipRole)
            column += 1


def texts(window):
    for action in window.findChildren(QAction):
        yield from (action.text(), action.toolTip(), action.statusTip())
    for widget in window.findChildren(QWidget):
        yield from map(widget.property, ("text", "toolTip", "placeholderText", "title"))
        if isinstance(widget, QTextEdit):
            yield widget.toPlainText()
        elif isinstance(widget, Chart):
            yield widget.empty_text
        elif isinstance(widget, QTabBar):
            yield from map(widget.tabToolTip, range(widget.count()))
        elif isinstance(widget, QAbstractItemView | QComboBox) and widget.model():
            yield from cells(widget.model(), QModelIndex())


def flags_in(bench):
    found = set()
    for _ in every_view(bench):
        found |= {text for text in map(str, texts(bench.window)) if FLAG.search(text)}
    return found


def test_no_text_or_tooltip_names_a_flag(in_use, tmp_path):
    in_use.palette.entries()  # fills the menus that are made late
    assert flags_in(in_use) == set()
    (tmp_path / "k.cl").write_text(
        "kernel void f(global float *y, int n) { y[get_global_id(0) + 1] = sqrt(-1.0f * n); }"
    )
    in_use.opening.open([tmp_path / "k.cl"])
    for changes, action in (({"items": 64}, "run"), ({}, "check"), ({"items": "1e12"}, "run")):
        in_use.choices.set(**changes)
        in_use.actions.trigger(action)
        in_use.wait()
        assert flags_in(in_use) == set()
