"""The Picture and Raster views, and NaN in the heat map."""

import json
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QTabWidget

import clviz
from clviz.analysis.outputs.spikes import crossings
from clviz.ui.output.views import OutputViews
from clviz.ui.theme import apply_theme, current
from tests.pictures import COLOUR, GREY, VOLUME

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def views(qtbot, qapp):
    apply_theme(qapp, "light")
    tabs = QTabWidget()
    views = OutputViews(tabs)
    qtbot.addWidget(tabs)
    tabs.resize(1000, 520)
    tabs.show()

    def show(run, name="picture"):
        view = getattr(views, name)
        tabs.setCurrentIndex(tabs.addTab(view, ""))
        views.show_run(run)
        view.settle()
        for _ in range(2):  # an axis learns its width by being painted
            QApplication.processEvents()
            view.grab()
        return view

    views.show = show
    return views


def at(plot, x, y):
    return plot.frame().point(x, y).toPoint()


def colour_at(plot, x, y):
    return plot.grab().toImage().pixelColor(at(plot, x, y))


def choose(chooser, text):
    chooser.activated.emit(chooser.findText(text))


def type_into(qtbot, field, text):
    field.selectAll()
    qtbot.keyClicks(field, text)
    qtbot.keyClick(field, Qt.Key.Key_Return)


def test_input_and_stages_stand_on_linked_axes_with_values_under_the_pointer(views, edges):
    view = views.show(edges)
    assert [plot.title for plot in view.panes] == ["src", "mask"]
    choose(view.bar.company, "Every stage")
    views.show(edges)
    assert [plot.title for plot in view.panes] == ["src", "blurred", "grad", "mask"]
    view.panes[1].set_zoom({"picture across": (9.5, 29.5), "picture down": (9.5, 24.5)})
    for plot in view.panes:
        frame = plot.frame()
        assert frame.rect.width() / frame.x_span == pytest.approx(
            frame.rect.height() / frame.y_span
        )
        assert sum(frame.x) == pytest.approx(39)
    view.panes[2].hovered(view.panes[2].frame().point(20, 15))
    blurred = edges.records["blurred"][0, 15 * 64 + 20]
    assert (
        f"x 20, y 15  ·  src = {GREY[15, 20]}  ·  blurred = {blurred:.6g}" in view.read_out.text()
    )
    assert [plot.ring for plot in view.panes] == [(20, 15), (20, 15), None, (20, 15)]


def test_colour_is_true_and_one_component_can_be_seen_alone(views, copied):
    view = views.show(copied("uchar4", "colour.png"))
    assert colour_at(view.panes[1], 5, 7) == QColor(*COLOUR[7, 5].tolist())
    choose(view.bar.part, "Only y")
    views.show(view.run)
    assert colour_at(view.panes[1], 5, 7).getRgb()[:3] == (COLOUR[7, 5, 1],) * 3


def test_contrast_is_typed_or_dragged_and_the_colour_map_chosen(views, qtbot, copied):
    view = views.show(copied("float", np.tile(np.arange(20.0), (10, 1))))
    plot = view.panes[1]
    choose(view.bar.colours, "Grey")
    type_into(qtbot, view.bar.contrast.fields[1], "10")
    assert [colour_at(plot, x, 3).red() for x in (0, 2, 10, 15)] == [0, 51, 255, 255]
    histogram = view.bar.contrast.histogram
    assert histogram.counts.sum() == 200
    qtbot.mousePress(histogram, LEFT, pos=QPoint(3, 5))
    qtbot.mouseMove(histogram, QPoint(round(histogram.px_of(5)), 5))
    qtbot.mouseRelease(histogram, LEFT)
    assert plot.limits == pytest.approx((5, 10), abs=0.2)
    state = json.loads(json.dumps(views.view_state()))
    qtbot.mouseDClick(histogram, LEFT)
    assert plot.limits == (0, 19)
    views.restore_view_state(state)
    assert (plot.limits[1], plot.colours) == (10, "grey")
    views.restore_view_state({"look": {"slice": -4, "limits": "?"}})
    assert plot.limits == (0, 19)


def test_one_nan_in_a_million_shows_at_every_zoom_and_can_be_clicked(views, qtbot, copied):
    pixels = np.ones((1000, 1000), np.float32)
    pixels[417, 633] = np.nan
    plot = views.show(copied("float", pixels)).panes[1]
    for half in (500, 333, 120, 40, 3):
        plot.set_zoom(
            {"picture across": (633 - half, 633 + half), "picture down": (417 - half, 417 + half)}
        )
        assert colour_at(plot, 633, 417) == QColor(current().damage["non-finite"])
    plot.show_all()
    plot.grab()
    qtbot.mouseClick(plot.viewport(), LEFT, pos=at(plot, 633, 417) + QPoint(2, 2))
    assert views.selection.cursor.item == 417_633


def test_a_volume_is_sliced_along_any_axis(views, volume):
    view = views.show(volume)
    for axis, expected in (("z", VOLUME[3]), ("y", VOLUME[:, 3]), ("x", VOLUME[..., 3])):
        choose(view.axis, f"Along {axis}")
        view.slices.scrubber.setValue(3)
        assert (view.panes[0].plane.values[0] == expected).all()
    views.go_to("dst", (5 * 12 + 7) * 16 + 9, None)
    assert (view.panes[1].plane.cut.index, view.panes[1].ring) == (9, (7, 5))


def test_frames_follow_a_live_run_and_then_play(views, qtbot, frames):
    def so_far(rows):
        return frames.but(running=True, records={"view": frames.records["view"][:rows]})

    view = views.show(so_far(10))
    views.show_run(so_far(20))
    assert view.panes[0].notes == ["step 79"]
    view.frames.scrubber.setValue(4)
    views.show_run(frames)
    assert (view.panes[0].plane.values[0].ravel() == frames.records["view"][4]).all()
    view.frames.scrubber.setValue(45)
    qtbot.mouseClick(view.frames.play_button, LEFT)
    qtbot.waitUntil(lambda: not view.frames.playing)
    assert view.frames.place.text() == "frame 50 of 50"
    views.show_rows({(frames.key, "view"): 3})
    assert view.panes[0].notes == ["step 11"]


def test_any_output_can_be_folded_by_typing_its_sides(views, qtbot, execute):
    view = views.show(execute("square", items=600))
    assert "has 600 elements" in view.plots[0].empty_text
    type_into(qtbot, view.bar.sides, "20x10")
    assert (view.panes[0].plane.width, len(view.panes[0].plane.values)) == (20, 3)


@pytest.fixture(scope="module")
def neurons(execute):
    return execute("hh-loop", items=1000, steps=3000, reference="off")


def test_the_raster_has_every_spike_and_the_rate_adds_up(views, qtbot, neurons):
    view = views.show(neurons, "raster")
    plot = view.plot
    threshold = neurons.outputs["Vout"].declared.spike_threshold
    spikes = len(crossings(neurons.records["Vout"], threshold)[0])
    edges_ms, rates_hz = plot.rates(plot.sheet, plot.frame())
    assert spikes > 500
    assert plot.legend[0].text == f"{spikes:,} spikes in Vout"
    assert (rates_hz * np.diff(edges_ms)).sum() == pytest.approx(spikes)
    type_into(qtbot, view.threshold, "500")
    view.settle()
    assert plot.legend[0].text == "0 spikes in Vout"


def test_an_output_of_0_and_1_needs_no_threshold(views, frames):
    assert "not just 0 or 1" in views.show(frames, "raster").plot.empty_text
    ones = np.zeros_like(frames.records["view"])
    ones[20, 2000] = 1
    plot = views.show(frames.but(records={"view": ones}), "raster").plot
    assert plot.legend[0].text == "1 spike in view"
    near = [colour_at(plot, 83, 2000 + step).lightness() for step in (-12, 0, 12)]
    assert min(near) < 100 < colour_at(plot, 60, 2000).lightness()


@pytest.mark.parametrize("name", ["heat_map", "raster"])
def test_a_row_of_nan_is_on_its_own_row_at_every_zoom(views, neurons, name):
    values = neurons.records["Vout"].copy()
    values[700:, 417] = np.nan
    plot = views.show(neurons.but(records={"Vout": values}), name).plot
    late = 2500 * neurons.dt
    for half in (500, 200, 30, 4):
        views.selection.set_zoom({"item": (417 - half, 417 + half)})
        image = plot.grab().toImage()
        x = at(plot, late, 417).x()
        nan = QColor(current().damage["non-finite"])
        rows = [y for y in range(plot.legend_px, image.height()) if image.pixelColor(x, y) == nan]
        reach = max(5, plot.area.height() / half / 4 + 1)
        assert rows
        assert max(abs(y - at(plot, late, 417).y()) for y in rows) <= reach


WAVE = """
import numpy as np, pyopencl as cl
context = cl.Context(next(p for p in cl.get_platforms() if "Portable" in p.name).get_devices()[:1])
queue = cl.CommandQueue(context)
source = "kernel void k(global int *u, int t) { u[0] = t; }"
kernel = cl.Program(context, source).build().k
host = np.empty(150 * 100, "i4")
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, host.nbytes)
for step in range(3):
    kernel(queue, (160, 112), (16, 16), buffer, np.int32(step))
    cl.enqueue_copy(queue, host, buffer)
"""


def test_a_watched_buffer_takes_its_shape_from_a_padded_launch(views):
    capture = clviz.capture([sys.executable, "-c", WAVE], watch=["k.u"])._run
    view = views.show(capture)
    assert (view.main.shape.text, view.frames.place.text()) == ("150 x 100", "frame 3 of 3")
    assert view.panes[0].plane.values[0][0, 0] == 2
