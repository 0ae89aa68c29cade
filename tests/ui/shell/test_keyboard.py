import collections

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication

from clviz.ui.shell.window import stops_in


@pytest.fixture
def active(qtbot, window):
    for locking in ("all", "none"):
        window.choices.set(steps=50, locking=locking, force_race=True)
        window.actions.trigger("run")
        window.wait()
    with qtbot.waitActive(window.window):
        window.window.activateWindow()
    return window


def press(qtbot, key, modifier=Qt.KeyboardModifier.NoModifier):
    qtbot.keyClick(QApplication.focusWidget(), key, modifier)
    return QApplication.focusWidget()


def test_tab_follows_the_layout_both_ways(qtbot, active):
    window = active.window
    traces = active.outputs.traces
    window.controls.fields["device"].setFocus()
    stops = [
        press(qtbot, Qt.Key.Key_Tab)
        for _ in range(sum(len(stops_in(panel)) for panel in window.panels))
    ]
    landmarks = [
        window.controls.fields["locking"],
        window.controls.run_button,
        window.runs_panel,
        window.tabs.bar,
        window.tabs.workspaces["output"].chooser,
        traces.channels,
        traces.plots[0],
        window.controls.fields["device"],
    ]
    assert [stop for stop in stops if stop in landmarks] == landmarks
    assert [press(qtbot, Qt.Key.Key_Backtab) for _ in stops[1:]] == stops[-2::-1]


def test_every_stop_of_every_view_shows_its_focus_and_lets_it_go(qtbot, active):
    unseen = []
    trapped = []
    for name in active.tabs.names:
        view = active.tabs.show_view(name)
        active.wait()
        QApplication.processEvents()
        for stop in stops_in(view):
            stop.setFocus(Qt.FocusReason.TabFocusReason)
            focused = stop.grab().toImage()
            if press(qtbot, Qt.Key.Key_Tab) is stop:
                trapped.append((name, stop))
            if stop.grab().toImage() == focused:
                unseen.append((name, stop))
    assert (unseen, trapped) == ([], [])


def test_f6_goes_round_the_panels(qtbot, active):
    window = active.window
    window.controls.fields["items"].setFocus()
    reached = [press(qtbot, Qt.Key.Key_F6) for _ in window.panels]
    holders = [
        next(panel for panel in window.panels if panel.isAncestorOf(stop)) for stop in reached
    ]
    assert holders == [window.runs_panel.parentWidget(), window.centralWidget(), window.controls]


def test_no_two_actions_that_can_be_used_together_share_a_key(active):
    active.actions.refresh()
    keys = [
        QKeySequence(key).toString()
        for a, item in active.actions.table.values()
        if item.isEnabled()
        for key in a.keys
    ]
    assert [key for key, uses in collections.Counter(keys).items() if uses > 1] == []


@pytest.mark.parametrize("size", [32, 5])
def test_typing_replaces_a_field_that_is_tabbed_into_from_a_changed_one(qtbot, active, size):
    items = active.window.controls.fields["items"]
    items.setFocus(Qt.FocusReason.TabFocusReason)
    qtbot.keyClicks(items, "128")
    press(qtbot, Qt.Key.Key_Tab)
    active.wait()
    qtbot.keyClicks(QApplication.focusWidget(), str(size))
    spec = active.runner.spec()
    assert (spec.items, spec.work_group) == (128, size)


def test_arrows_step_from_the_work_group_size_that_is_shown(qtbot, active):
    qtbot.keyClick(active.window.controls.box("work_group"), Qt.Key.Key_Down)
    assert active.runner.spec().work_group == 128


def test_a_refused_setting_is_said_once_and_goes_when_it_is_mended(active):
    banner = active.window.banner
    problem = active.window.controls.problem
    active.choices.set(work_group="99999")
    active.wait()
    assert problem.isVisible()
    active.actions.trigger("run")
    active.wait()
    assert "99999" in banner.sentence.text()
    assert not problem.isVisible()
    active.choices.set(work_group=None)
    active.wait()
    assert not banner.has_error
    assert not problem.isVisible()
