import dataclasses
import json

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip

from clviz.model.events import STAMPS, EventLog, Op
from clviz.ui.time.timeline.panel import TimelinePanel
from tests.analysis.time.test_any_log import command, program
from tests.logs import log_of_calls

__all__ = ["program"]

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture(scope="module")
def safe(execute):
    return execute("hh-step", steps=400, locking="all")


@pytest.fixture(scope="module")
def forced(execute):
    return execute("hh-step", steps=50, locking="none", force_race=True)


@pytest.fixture
def panel(qtbot):
    panel = TimelinePanel()
    qtbot.addWidget(panel)
    panel.resize(520, 270)
    panel.show()
    return panel


def span_ns(panel):
    return panel.plot.x_range[1] - panel.plot.x_range[0]


def test_it_opens_on_slices_and_zooms_out_to_coverage(qtbot, panel, safe):
    panel.show_run(safe)
    assert all(view.slices for view in panel.plot.lane_views())
    qtbot.mouseClick(panel.whole_button, LEFT)
    assert span_ns(panel) >= safe.timing.wall_ms * 1e6
    device = panel.plot.lane_views()[2]
    assert device.slices is None
    image = panel.plot.grab().toImage()
    floor = round(device.box.bottom()) - 1
    colours = {
        image.pixelColor(x, floor).name()
        for x in range(round(device.box.left()), round(device.box.right()))
    }
    assert panel.plot.theme.phases["kernel"] in colours


def test_wheel_keys_and_overview_move_the_view(qtbot, panel, safe):
    panel.show_run(safe)
    panel.reset_zoom()
    whole_ns = span_ns(panel)
    at = QPointF(panel.plot.area.center())
    none = (
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(
        panel.plot.viewport(), QWheelEvent(at, at, QPoint(), QPoint(0, 1200), *none)
    )
    assert span_ns(panel) < whole_ns / 2
    qtbot.mouseClick(panel.overview, LEFT, pos=QPoint(panel.overview.width() // 4, 5))
    assert sum(panel.plot.x_range) / 2 == pytest.approx(panel.plot.extent_ns[1] / 4, rel=0.05)
    before_ns = span_ns(panel)
    qtbot.keyClick(panel.plot, Qt.Key.Key_Plus)
    assert span_ns(panel) == pytest.approx(before_ns / 2)


def test_the_unit_follows_the_zoom(panel, safe):
    panel.show_run(safe)
    panel.plot.show_span(0, 5e6)
    assert panel.plot.axis_text("bottom") == "Time (ms)"
    panel.plot.show_span(4.21e6, 4.26e6)
    assert panel.plot.axis_text("bottom") == "Time after 4.2 ms (µs)"
    assert panel.plot.getAxis("bottom").tickStrings([4.22e6], 1, 1e4) == ["20"]


def test_hovering_gives_four_timestamps_and_the_clock_error(qtbot, panel, safe):
    panel.show_run(safe)
    device = panel.plot.lane_views()[2]
    kernel = next(
        each for each in device.slices if each.kind == "kernel" and device.box.contains(each.box)
    )
    qtbot.mouseMove(panel.plot.viewport(), QPoint(1, 1))
    qtbot.mouseMove(panel.plot.viewport(), kernel.box.center().toPoint())
    qtbot.waitUntil(lambda: all(word in QToolTip.text() for word in (*STAMPS, "aligned to ±")))
    assert "kernel hh_step" in panel.plot.tip_at(kernel.box.center())
    QToolTip.hideText()


@pytest.mark.parametrize("delay_ns", [10**5, 3 * 10**9])
def test_focus_shows_the_look_and_its_read_however_far_apart(qtbot, panel, forced, delay_ns):
    events = forced.events.rows.copy()
    for stamp in STAMPS[1:]:
        events[stamp] += delay_ns
    panel.show_run(forced.but(events=dataclasses.replace(forced.events, rows=events)))
    assert panel.focus_step(20, "Vout")
    handover = panel.plot.handover
    (left, right) = panel.plot.x_range
    assert left < events["call_start"][handover.look_row] < events["end"][handover.read_row] < right
    assert panel.caption.text().startswith("Step 20: the host looked at Vout")
    assert "forced race" in panel.caption.text()
    label = panel.plot.focus_marks(panel.plot.lane_views()).labels[handover.read_row]
    assert panel.plot.area.contains(label)
    assert (
        panel.plot.grab()
        .toImage()
        .pixelColor(round(label.left()) + 2, round(label.center().y()))
        .name()
        == panel.plot.theme.phases["read"]
    )
    qtbot.mouseDClick(panel.plot.viewport(), LEFT, pos=label.center().toPoint())
    assert panel.plot.x_range[0] < events["start"][handover.read_row] < panel.plot.x_range[1]
    assert span_ns(panel) <= 5 * (events["end"] - events["start"])[handover.read_row] + 1000
    qtbot.keyClick(panel.plot, Qt.Key.Key_Escape)
    assert panel.plot.handover is None and not panel.caption.isVisible()


def test_a_view_comes_back_from_json_and_survives_a_rename(panel, safe):
    panel.show_run(safe)
    panel.focus_step(100, "n")
    assert "waited for the read of n" in panel.caption.text()
    state = json.loads(json.dumps(panel.view_state()))
    assert not panel.focus_step(10_000, "n")
    panel.reset_zoom()
    panel.restore_view_state({"range_ns": ["a", None], "focus": 3})
    panel.restore_view_state(state)
    panel.show_run(dataclasses.replace(safe, name="renamed"))
    assert panel.view_state() == {"range_ns": pytest.approx(state["range_ns"]), "focus": [100, "n"]}


def test_empty_states_say_what_to_do(panel, safe):
    assert "Press Run" in panel.plot.empty_text
    panel.show_run(dataclasses.replace(safe, running=True, events=EventLog()))
    assert "when the run ends" in panel.plot.empty_text
    assert not panel.focus_step(1, "Vout") and not panel.whole_button.isEnabled()


def test_a_long_run_is_laid_out_in_the_background(qtbot, panel, safe, forced, monkeypatch):
    panel.show_run(safe)
    opening = panel.plot.x_range
    monkeypatch.setattr("clviz.ui.time.timeline.panel.MANY_EVENTS", 10)
    panel.show_run(forced)
    panel.show_run(safe)  # the earlier run's lanes must not arrive in its place
    assert "Laying out" in panel.plot.empty_text
    assert not panel.whole_button.isEnabled()
    qtbot.waitUntil(panel.whole_button.isEnabled)
    assert panel.plot.empty_text is None
    assert panel.plot.x_range == opening
    assert len(panel.plot.lanes[0].rows) == len(safe.events)

    panel.show_run(forced)
    assert panel.focus_step(10, "Vout")  # waits for them


def test_each_host_thread_and_each_queue_has_a_lane(panel, safe, program):
    panel.show_run(dataclasses.replace(safe, events=program))
    views = panel.plot.lane_views()
    assert [view.lane.role for view in views] == ["host", "host", "queue", "device", "device"]
    finish = max(views[1].slices, key=lambda each: each.box.width())
    assert "host, blocked" in panel.plot.tip_at(finish.box.center())
    image = panel.plot.grab().toImage()
    corner = finish.box.topLeft().toPoint() + QPoint(2, 2)
    assert image.pixelColor(corner).name() == panel.plot.theme.phases["blocked"]


def test_many_threads_and_queues_fit_and_can_be_zoomed_into(qtbot, panel, safe):
    calls = [
        command(Op.KERNEL, thread, thread % 24, 0, thread, (thread + 1, thread + 9))
        for thread in range(64)
    ]
    panel.show_run(safe.but(events=log_of_calls(calls)))
    plot = panel.plot

    def names():
        seen = [view for view in plot.lane_views() if view.box.intersects(plot.area)]
        return [name for name, _ in plot.lane_names(seen)]

    assert names() == ["host × 64", "queue", "device × 24"]
    assert all(plot.area.adjusted(-1, -1, 1, 1).contains(view.box) for view in plot.lane_views())
    beside = QPointF(4, plot.lane_views()[10].box.center().y())
    assert "thread 10" in plot.tip_at(beside)
    whole = plot.x_range
    wheel = QWheelEvent(
        beside,
        beside,
        QPoint(),
        QPoint(0, 120 * 12),
        Qt.MouseButton.NoButton,
        Qt.KeyboardModifier.NoModifier,
        Qt.ScrollPhase.NoScrollPhase,
        False,
    )
    QApplication.sendEvent(plot.viewport(), wheel)
    assert "thread 10" in names()
    assert plot.x_range == whole
    for _ in range(80):
        qtbot.keyClick(plot, Qt.Key.Key_Down)
    assert "device, queue 24" in names()
    plot.grab()
    qtbot.keyClick(plot, Qt.Key.Key_Home)
    assert names()[0] == "host × 64"
