import dataclasses

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QGraphicsItem

from clviz.model.events import EventLog, Op


def colours(plot, left, right):
    """How many colours stand between two shares of the plotting area's width."""
    image = plot.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    area = plot.plotItem.vb.geometry()
    pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1)
    across = slice(int(area.left() + left * area.width()), int(area.left() + right * area.width()))
    return len(np.unique(pixels[int(area.top()) + 2 : int(area.bottom()) - 2, across]))


def test_every_view_stands_at_the_same_instant_forwards_and_back(bench, racy):
    replay = bench.replay
    traces = bench.outputs.traces.plot
    timeline = bench.timing.timeline.plot
    looks = racy.events.of(Op.LOOK)
    before = bench.timing.timeline.view_state()
    assert replay.open()
    for step in (300, 100):
        ns = int(looks["call_end"][step - 1])
        replay.seek(ns)
        assert colours(traces, step / 400 - 0.1, step / 400 - 0.01) > 3
        assert colours(traces, step / 400 + 0.01, 1) == 1
        share = (timeline.frame().px(ns) - timeline.area.left()) / timeline.area.width()
        assert colours(timeline, 0, share) > 3
        assert colours(timeline, share + 0.02, 1) == 1
        other, replayed = bench.timing.breakdown.bars.runs
        assert sum(replayed.timing.phases_ms.values()) == pytest.approx(ns / 1e6)
        assert other is bench.runs.all[0]
        assert replay.bar.clock.text().startswith(f"step {step} ")
    assert bench.document.bundle().runs[1] is racy
    bench.press("Ctrl+Shift+P")
    assert colours(traces, 0.5, 1) > 3
    assert bench.timing.breakdown.bars.runs[1] is racy
    assert bench.timing.timeline.view_state()["range_ns"] == pytest.approx(before["range_ns"])


def test_it_plays_scrubs_and_stops_at_the_end(bench, qtbot):
    replay = bench.replay
    bench.press("Ctrl+P")
    qtbot.waitUntil(lambda: replay.position_ns > 0)
    speed = replay.speed
    bench.press("]", "Ctrl+P")
    assert replay.speed > speed
    assert not replay.playing
    scrubber = replay.bar.scrubber
    qtbot.mouseClick(scrubber, Qt.MouseButton.LeftButton, pos=QPoint(scrubber.width() // 2, 5))
    assert replay.position_ns == pytest.approx(replay.wall_ns / 2, rel=0.02)
    replay.seek(replay.wall_ns * 0.99)
    replay.bar.play_button.click()
    qtbot.waitUntil(lambda: not replay.playing)
    assert replay.position_ns == replay.wall_ns
    # At rest nothing is a cached picture, so an export is vectors.
    items = bench.outputs.traces.plot.plotItem.childItems()
    qtbot.waitUntil(
        lambda: all(item.cacheMode() == QGraphicsItem.CacheMode.NoCache for item in items)
    )


def test_zoomed_views_follow_the_playhead(bench):
    replay = bench.replay
    bench.outputs.selection.set_zoom({"time": (0.0, 0.5)})
    replay.open()
    replay.set_speed(1e-9)
    replay.seek(replay.wall_ns * 0.7)
    left_ns, right_ns = bench.timing.timeline.plot.x_range
    assert left_ns < replay.position_ns < right_ns < left_ns + replay.wall_ns / 100
    low, high = bench.outputs.selection.zoom["time"]
    assert (
        low
        <= next(iter(replay.playbacks.values())).steps_at(round(replay.position_ns)) * 0.01
        <= high
    )


def test_runs_side_by_side_share_a_clock_and_another_run_ends_the_replay(bench, qtbot, safe, racy):
    bench.tabs.show_view("Side by side")
    bench.replay.open()
    bench.replay.seek(1e6)
    assert [run.timing.wall_ms for run in bench.timing.breakdown.bars.runs] == [1.0, 1.0]
    bench.tabs.show_view("Heat map")
    qtbot.waitUntil(lambda: list(bench.replay.playbacks) == [racy.key])
    bench.runs.remove(racy.key)
    qtbot.waitUntil(lambda: not bench.replay.is_open)
    bench.runs.put(dataclasses.replace(safe, events=EventLog(), key="killed"))
    bench.press("Ctrl+P")
    assert "cannot be replayed" in bench.window.status.text()
    assert not bench.replay.playing


def test_a_view_that_grows_in_mid_replay_is_drawn_afresh(bench, qtbot):
    plot = bench.outputs.traces.plot
    replay = bench.replay
    replay.open()
    for height in (760, 900):
        bench.window.resize(1366, height)
        qtbot.wait(20)
        replay.seek(replay.wall_ns)
        plot.viewport().repaint()
    image = plot.grab().toImage()
    frame = plot.frame()
    line = plot.theme.grid
    lowest = min(plot.getAxis("left").tickValues(*frame.y, frame.rect.height())[0][1])
    near = [
        (x, int(frame.py(lowest)) + dy)
        for x in range(int(frame.rect.left()), 400)
        for dy in (-1, 0, 1)
    ]
    assert sum(image.pixelColor(*at).name() == line for at in near) > 20


def test_an_image_that_changes_in_time_shows_the_step_reached(bench, safe):
    outputs = {
        name: output.model_copy(update={"image": (8, 8)})
        for name, output in safe.plan.outputs.items()
    }
    bench.runs.put(
        dataclasses.replace(
            safe, key="image", plan=safe.plan.model_copy(update={"outputs": outputs})
        )
    )
    plot = bench.tabs.show_view("Heat map").plot
    bench.replay.open()
    bench.replay.seek(int(safe.events.of(Op.LOOK)["call_end"][49]))
    assert plot.sheet.layout.folded_step == 49
    bench.replay.close()
    assert plot.sheet.layout.folded_step == 399
