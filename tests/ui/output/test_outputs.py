import json
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QBuffer, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QWheelEvent
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QTabWidget

from clviz.model.finding import Damage
from clviz.model.types import SCALARS
from clviz.ui.output.layout import column_of, item_of
from clviz.ui.output.views import OutputViews
from clviz.ui.theme import current, load_theme

SINGLE = ("traces", "heat_map", "difference")


@pytest.fixture(scope="module")
def neurons(execute):
    return execute("hh-loop", work_group=64)


@pytest.fixture(scope="module")
def squares(execute):
    return execute("square", items=100_003, work_group=64)


@pytest.fixture
def views(qtbot):
    tabs = QTabWidget()
    views = OutputViews(tabs)
    for view in views.views:
        tabs.addTab(view, "")
    qtbot.addWidget(tabs)
    tabs.resize(1040, 360)
    tabs.show()

    def bring_up(name):
        view = getattr(views, name)
        tabs.setCurrentWidget(view)
        view.settle()
        QApplication.processEvents()
        view.grab()
        return view.plots[0]

    views.bring_up = bring_up
    return views


def plant(run, *spots):
    name = next(iter(run.records))
    values = run.records[name].copy()
    damage = np.zeros(run.records[name].shape, np.uint8)
    for place, value, kind in spots:
        values[place] = value
        damage[place] = kind
    return replace(
        run, records=run.records | {name: values}, damage={name: damage}, verdict="corrupt"
    )


def with_output(run, **changes):
    outputs = {name: output.model_copy(update=changes) for name, output in run.plan.outputs.items()}
    return replace(run, plan=run.plan.model_copy(update={"outputs": outputs}))


def snapshot(run, rows, **changes):
    return replace(
        run, running=True, records={name: r[:rows] for name, r in run.records.items()}, **changes
    )


def pixels_of(plot, colour):
    """Where this colour shows in the plotting area, clear of the strip along its top."""
    image = plot.viewport().grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1)
    found = np.argwhere(pixels == QColor(colour).rgb())
    area = plot.frame().rect.adjusted(-5, 8, 5, 5)
    return [QPoint(x, y) for y, x in found.tolist() if area.contains(x, y)]


def at(plot, x, y):
    return plot.frame().point(x, y).toPoint()


def click(qtbot, plot, point, modifier=Qt.KeyboardModifier.NoModifier):
    qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, modifier, point)


def scroll(plot, point, notches):
    none = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase)
    event = QWheelEvent(
        QPointF(point), QPointF(point), QPoint(), QPoint(0, 120 * notches), *none, False
    )
    QApplication.sendEvent(plot.viewport(), event)


def legend(plot):
    return [entry.text for line in plot.heading + plot.wrapped_legend() for entry in line]


def test_empty_views_say_what_to_do(views):
    assert all("Run" in views.bring_up(name).empty_text for name in (*SINGLE, "side_by_side"))


@pytest.mark.parametrize("name", SINGLE)
@pytest.mark.parametrize(("value", "kind"), [(np.nan, Damage.NON_FINITE), (40.0, Damage.MISMATCH)])
def test_one_bad_sample_in_four_million_shows_and_can_be_clicked(
    views, qtbot, neurons, name, value, kind
):
    views.show_run(plant(neurons, ((12_999, 77), value, kind)))
    plot = views.bring_up(name)
    for first_ms in (0, 100, 129, 129.9):
        views.restore_view_state({"zoom": {"time": [first_ms, 131 if first_ms == 0 else 130.005]}})
        found = pixels_of(plot, current().damage[kind.kind])
        assert len(found) >= 4
        with qtbot.waitSignal(views.sample_chosen) as chosen:
            click(qtbot, plot, found[len(found) // 2])
        sample = chosen.args[0]
        assert (sample.output, sample.item, sample.step, sample.damage) == (
            "Vout",
            77,
            12_999,
            kind,
        )
        assert sample.expected == neurons.expected["Vout"][12_999, 77]


def test_rare_damage_shows_amid_common_damage(views, neurons):
    views.show_run(plant(neurons, (np.s_[:, :], 0, Damage.STALE), ((6000, 9), 1, Damage.TORN)))
    plot = views.bring_up("difference")
    assert pixels_of(plot, current().damage["torn"])
    assert legend(plot) == ["stale 3,925,999", "torn 1", "work-groups of 64"]


def test_a_nan_is_marked_with_no_reference(views, neurons):
    run = replace(plant(neurons, ((500, 3), np.nan, 0)), damage={}, expected={})
    views.show_run(run)
    assert "non-finite 1" in legend(views.bring_up("traces"))
    assert "no reference for Vout" in views.bring_up("difference").empty_text


@pytest.mark.parametrize("checked", [True, False])
def test_a_huge_value_does_not_flatten_the_plot(views, neurons, checked):
    run = plant(
        neurons, ((9000, 0), 1e30, Damage.MISMATCH), (np.s_[100:, 5], -np.inf, Damage.NON_FINITE)
    )
    views.show_run(run if checked else replace(run, expected={}, damage={}))
    low, high = views.bring_up("traces").frame().y
    assert -30 < low < -10 and 100 < high < 130
    assert views.bring_up("heat_map").colour_bar.limits[1] < 130


def test_next_bad_walks_in_order_wraps_and_brings_into_view(views, neurons):
    views.show_run(
        plant(
            neurons,
            *(((step, item), 0, Damage.STALE) for step, item in [(10, 7), (10, 9), (9000, 2)]),
        )
    )
    plot = views.bring_up("traces")
    seen = []
    views.sample_chosen.connect(lambda sample: seen.append((sample.step, sample.item)))
    views.restore_view_state({"zoom": {"time": [50, 51]}})
    for direction in (1, 1, 1, 1, -1):
        views.next_bad(direction)
    assert seen == [(10, 7), (10, 9), (9000, 2), (10, 7), (9000, 2)]
    assert plot.frame().x == pytest.approx((89.51, 90.51))
    assert views.traces.items.text() == "2"
    assert "stale · item 2 · step 9,000 (90.01 ms)" in views.traces.read_out.text()


def test_next_bad_finds_another_channel_or_nothing(views, neurons):
    views.show_run(neurons)
    assert views.next_bad(1) is None
    damage = np.zeros((13_000, 302), np.uint8)
    damage[40, 4] = Damage.TORN
    views.show_run(replace(neurons, damage={"h": damage}))
    assert views.next_bad(-1).channel == "h"
    assert views.traces.channels.currentText() == "h"


def test_a_click_picks_a_trace(views, qtbot, neurons):
    views.show_run(neurons)
    plot = views.bring_up("heat_map")
    click(qtbot, plot, at(plot, 60, 200))
    (item,) = views.view_state()["items"]
    assert abs(item - 200) <= 2
    plot = views.bring_up("traces")
    views.restore_view_state({"zoom": {"time": [0.5, 1.5], "value": [5, 15]}})
    click(
        qtbot,
        plot,
        at(plot, 1.01, neurons.records["Vout"][100, 90]),
        Qt.KeyboardModifier.ControlModifier,
    )
    assert views.view_state()["items"] == [0, 301, pytest.approx(90, abs=3)]


def test_wheel_drag_and_keys_move_every_view(views, qtbot, neurons):
    views.show_run(neurons)
    plot = views.bring_up("traces")
    scroll(plot, at(plot, 65, 50), 6)
    low, high = plot.frame().x
    assert low < 65 < high and high - low < 40
    qtbot.mousePress(plot.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(600, 150))
    qtbot.mouseMove(plot.viewport(), QPoint(400, 170))
    qtbot.mouseRelease(plot.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(400, 170))
    moved = plot.frame().x
    assert moved[0] > low + 5 and list(views.view_state()["zoom"]) == ["time"]
    other = views.bring_up("heat_map")
    assert other.frame().x == moved and other.getAxis("bottom").range == pytest.approx(moved)
    qtbot.keyClick(other, Qt.Key.Key_Home)
    assert views.view_state()["zoom"] == {}


def test_typed_items_snap_to_recorded_ones(views, qtbot, execute):
    run = execute("hh-loop", items=5000, steps=500, record_mib=1)
    output = run.plan.outputs["Vout"]
    assert [item_of(output, column) for column in range(output.recorded)] == output.items.tolist()
    assert [column_of(output, item) for item in output.items.tolist()] == list(
        range(output.recorded)
    )
    views.show_run(replace(run, partial="stopped"))
    plot = views.bring_up("traces")
    views.traces.items.selectAll()
    qtbot.keyClicks(views.traces.items, "2500, x 99999999")
    qtbot.keyClick(views.traces.items, Qt.Key.Key_Return)
    middle, last = map(int, views.traces.items.text().split(","))
    assert middle in output.items and abs(middle - 2500) < 25 and last == 4999
    assert legend(plot)[-2:] == ["partial", f"{output.recorded} of 5,000 items recorded"]


def test_live_snapshots_grow_restart_and_end(views, neurons):
    bad = plant(neurons, ((100, 1), 0, Damage.STALE))
    views.show_run(snapshot(neurons, 0, expected={}))
    plot = views.bring_up("traces")
    assert plot.frame().x == pytest.approx((0, 130), abs=0.01)
    views.show_run(snapshot(bad, 500, damage={"Vout": bad.damage["Vout"][:50]}))
    sheet = plot.sheet
    assert not sheet.counts
    views.show_run(snapshot(bad, 900, damage={"Vout": bad.damage["Vout"][:800]}))
    views.bring_up("traces")
    assert plot.sheet is sheet and sheet.values.done == 900 and sheet.counts == {Damage.STALE: 1}
    assert views.heat_map.plot.sheet is None
    views.show_run(snapshot(neurons, 20))
    assert plot.sheet.values.done == 20 and not plot.sheet.counts
    views.show_run(neurons)
    views.bring_up("traces")
    assert plot.sheet.values.done == 13_000


def test_large_outputs_finish_loading_by_themselves(views, qtbot, neurons, monkeypatch):
    monkeypatch.setattr("clviz.ui.output.frame.SLICE_S", 0.0)
    views.show_run(neurons)
    sheet = views.traces.plot.sheet
    assert sheet.pending
    qtbot.waitUntil(lambda: not sheet.pending)


def test_untimed_outputs_fold_by_work_group(views, qtbot, squares):
    views.show_run(plant(squares, ((0, 100_002), 9, Damage.UNWRITTEN)))
    assert views.bring_up("traces").axis_text("bottom") == "item (index)"
    plot = views.bring_up("difference")
    assert plot.axis_text("left") == "work-group (index)"
    with qtbot.waitSignal(views.sample_chosen) as chosen:
        click(qtbot, plot, at(plot, 100_002 % 64, 100_002 // 64))
    assert (chosen.args[0].item, chosen.args[0].step) == (100_002, None)


@pytest.mark.parametrize("name", SINGLE)
def test_marked_items_are_shaded_until_cleared(views, squares, name):
    views.show_run(squares)
    plot = views.bring_up(name)
    colour = current().verdicts["corrupt"]
    views.mark_items([(30_000, 40_000)], 64)
    assert pixels_of(plot, colour)
    views.mark_items([], None)
    assert not pixels_of(plot, colour)


@pytest.mark.parametrize("dtype", SCALARS.values())
def test_every_scalar_type_draws(views, squares, dtype):
    garbage = (
        np.random.default_rng(1)
        .integers(0, 256, (1, 100_003 * np.dtype(dtype).itemsize), np.uint8)
        .view(dtype)
    )
    run = replace(squares, records={"y": garbage}, expected={"y": garbage[:, ::-1]})
    views.show_run(run)
    views.show_pair(run, replace(run, records=run.expected))
    for name in (*SINGLE, "side_by_side"):
        assert np.isfinite(views.bring_up(name).frame().y).all()
    assert pixels_of(views.bring_up("traces"), current().series[0])


@pytest.mark.parametrize(("kernel", "sizes"), [("square", {}), ("hh-loop", {"steps": 1})])
def test_a_single_sample_draws(views, execute, kernel, sizes):
    views.show_run(execute(kernel, items=1, **sizes))
    assert all(views.bring_up(name).empty_text is None for name in SINGLE)
    assert pixels_of(views.bring_up("traces"), current().series[0])


def test_an_image_keeps_square_pixels(views, qtbot, execute):
    run = plant(
        with_output(execute("square", items=64 * 32), image=(64, 32)),
        ((0, 5 * 64 + 9), 3, Damage.MISMATCH),
    )
    views.show_run(run)
    plot = views.bring_up("heat_map")
    corner = plot.frame().point(10, 10) - plot.frame().point(0, 0)
    assert corner.x() == pytest.approx(corner.y())
    with qtbot.waitSignal(views.sample_chosen) as chosen:
        click(qtbot, plot, at(plot, 9, 5))
    assert chosen.args[0].item == 5 * 64 + 9
    views.show_pair(run, run)
    views.bring_up("side_by_side")
    assert views.side_by_side.panes == views.side_by_side.images


def test_side_by_side_links_axes_and_names_both_runs(views, neurons, squares, execute):
    views.show_pair(
        replace(plant(neurons, ((9, 9), 150, Damage.STALE)), name="<b>racy", key="racy"), neurons
    )
    views.bring_up("side_by_side")
    a, b, difference = views.side_by_side.panes
    assert (
        legend(a)[:2] == ["A: <b>racy", "✕ corrupt"]
        and "stale 1" in legend(a)
        and "✓ ok" in legend(b)
    )
    scroll(b, at(b, 30, 50), 4)
    assert a.frame().x == b.frame().x == difference.frame().x != a.x_extent.whole
    assert a.frame().y == b.frame().y
    assert difference.sheet.limits == pytest.approx((0, 150 - neurons.records["Vout"][9, 9]))
    views.show_pair(neurons, execute("hh-loop", items=10, steps=100))
    assert "different items" in difference.empty_text
    views.show_pair(neurons, squares)
    assert "no output in common" in a.empty_text


def test_view_state_survives_json_and_nonsense(views, neurons):
    views.show_run(neurons)
    views.go_to("m", 33, 4000)
    scroll(views.bring_up("traces"), QPoint(500, 150), 3)
    views.traces.overlay.click()
    state = json.loads(json.dumps(views.view_state()))
    assert (state["channel"], state["items"], state["overlay"]) == ("m", [33], False)
    views.restore_view_state(
        {"channel": 4, "items": [10**30, "x"], "zoom": {"time": [5, float("nan")], "value": 1}}
    )
    assert views.view_state()["zoom"] == {} and views.traces.items.text() == "301"
    views.restore_view_state(state)
    assert views.view_state() == state


def test_a_theme_recolours_the_lines_and_svg_keeps_them_as_vectors(views, neurons):
    views.show_run(neurons)
    plot = views.bring_up("traces")
    dark = load_theme("dark")
    views.set_theme(dark)
    assert pixels_of(plot, dark.series[1])
    file = QBuffer()
    svg = QSvgGenerator()
    svg.setOutputDevice(file)
    svg.setSize(plot.size())
    with QPainter(svg) as painter:
        plot.scene().render(painter)
    text = bytes(file.data().data()).decode()
    assert f'stroke="{dark.series[1]}"' in text and text.count("<polyline") > 1000


def test_the_axes_stay_beside_an_image_as_the_window_changes(views, execute):
    views.show_run(with_output(execute("square", items=64 * 32), image=(64, 32)))
    plot = views.bring_up("heat_map")
    for width in (1800, 700, 1200):
        plot.window().resize(width, 360)
        views.bring_up("heat_map")
        area = plot.frame().rect
        assert area.width() == pytest.approx(2 * area.height(), abs=8)
        assert area.center().x() == pytest.approx(plot.width() / 2, abs=40)


def test_after_a_movement_the_plot_is_drawn_in_full(views, qtbot, neurons):
    views.show_run(plant(neurons, ((4000, 0), 1e6, Damage.MISMATCH)))
    plot = views.bring_up("traces")
    views.selection.set_zoom({"time": (20.0, 90.0)})
    assert not views.selection.moving
    at_rest = plot.grab().toImage()
    for shown in ((10.0, 50.0), (20.0, 90.0)):
        views.selection.set_zoom({"time": shown})
    assert views.selection.moving
    qtbot.waitUntil(lambda: not views.selection.moving)
    assert plot.grab().toImage() == at_rest
    assert plot.getAxis("bottom").range == [20, 90]
