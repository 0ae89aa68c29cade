import importlib
import pkgutil

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QHelpEvent, QImage, QWheelEvent
from PySide6.QtWidgets import QApplication, QGraphicsView, QToolTip

import clviz.ui
from clviz.inspection.following import Quarry
from clviz.inspection.inspecting import Wishes, inspect_run
from clviz.model.paths import bundled
from clviz.store.run_file import load_bundle
from clviz.studies.answers.evidence import PartEvidence
from clviz.ui.charts.axes import Extent, LogAxis, PlainAxis
from clviz.ui.charts.base import Chart
from clviz.ui.charts.legend import Entry
from clviz.ui.charts.painting import draw_line
from clviz.ui.export import PICTURES, VIEWS
from clviz.ui.export.figures import Subject, drawn
from clviz.ui.export.page import Page
from clviz.ui.export.pictures import as_image, paint_for
from clviz.ui.theme import apply_theme, load_theme
from tests.pictures import edges, picture_folder
from tests.studies.conftest import small, small_file
from tests.sweeps.conftest import mixed, moody, swept

__all__ = ["edges", "mixed", "moody", "picture_folder", "small", "small_file", "swept"]

SIGNATURES = {".png": b"\x89PNG", ".svg": b"<?xml", ".pdf": b"%PDF"}


class WallTimes(Chart):
    """All that a new chart has to write."""

    def __init__(self, times_ms):
        super().__init__("Wall times", PlainAxis("bottom"), PlainAxis("left"))
        self.times_ms = times_ms
        self.refresh()

    def arrange(self):
        self.x_extent = Extent((0, len(self.times_ms)), name="repeat", least=1)
        self.y_extent = Extent((0, self.times_ms.max()))
        self.set_axis("left", "Wall time", "ms")
        self.legend = [Entry("each repeat", "line", self.theme.accent)]

    def draw(self, painter, frame):
        x = frame.px(np.arange(len(self.times_ms)))
        draw_line(painter, x, frame.py(self.times_ms), self.theme.accent, 3)

    def tip_at(self, point):
        return f"repeat {round(self.frame().value_at(point)[0])}"


@pytest.fixture
def chart(qtbot):
    chart = WallTimes(np.arange(100.0))
    qtbot.addWidget(chart)
    chart.resize(600, 300)
    chart.show()
    return chart


def chart_classes():
    """Every view of a scene that the window defines, whatever it derives from."""
    found = set()
    for module in pkgutil.walk_packages(clviz.ui.__path__, "clviz.ui."):
        for value in vars(importlib.import_module(module.name)).values():
            is_view = isinstance(value, type) and issubclass(value, QGraphicsView)
            if is_view and value.__module__ == module.name:
                found.add(value)
    return found


def colours_in(image):
    image = image.convertToFormat(QImage.Format.Format_RGB32)
    pixels = np.frombuffer(image.constBits(), np.uint32)
    return {f"#{pixel & 0xFFFFFF:06x}" for pixel in np.unique(pixels).tolist()}


def export_in_every_format(charts, folder):
    for suffix in PICTURES:
        path = folder / f"chart{suffix}"
        paint_for(path, Page(charts, size=(900, 420)))()
        assert path.read_bytes().startswith(SIGNATURES[suffix])
    assert len(colours_in(QImage(str(folder / "chart.png")))) > 20
    assert "<text" in (folder / "chart.svg").read_text()


def scroll(chart, notches):
    at = QPointF(chart.area.center())
    none = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase)
    event = QWheelEvent(at, at, QPoint(), QPoint(0, 120 * notches), *none, False)
    QApplication.sendEvent(chart.viewport(), event)
    return event.isAccepted()


def test_every_chart_derives_from_the_base_and_leaves_events_to_it():
    classes = chart_classes()
    assert len(classes) > 10
    for each in classes - {Chart}:
        assert issubclass(each, Chart)
        assert not [name for name in vars(each) if name.endswith("Event")], each


def test_every_chart_exports_in_every_format(qapp, small, mixed, edges, tmp_path, engine, execute):
    runs = load_bundle(bundled("resources") / "examples" / "cpu-and-gpu.clviz").runs
    runs += (inspect_run(engine, execute("square", items=64), Wishes(), Quarry(0)),)
    subjects = {view: Subject(runs, mixed) for view in VIEWS if VIEWS[view].takes != "part"}
    wanted = list((subjects | dict.fromkeys(("picture", "stages"), Subject((edges,)))).items())
    for result in small.studies[0].parts:
        wanted.append(("study", Subject(part=PartEvidence.of(result, small))))
    exported = set()
    for view, subject in wanted:
        with drawn(view, subject) as made:
            export_in_every_format(made.plots, tmp_path)
            exported.update(type(made.plots[0]).__mro__)
    # One that `clviz export` does not offer must at least paint a page as it starts out.
    for make in chart_classes() - exported:
        assert not as_image(Page([make()])).isNull()


def test_a_new_chart_follows_the_theme_by_itself(qapp, chart):
    for name in ("dark", "light"):
        theme = apply_theme(qapp, name)
        assert {theme.surface, theme.accent} <= colours_in(chart.grab().toImage())


def test_a_new_chart_exports_with_its_legend_and_is_left_as_it_was(chart, tmp_path):
    before = (chart.size(), chart.theme, chart.x_range)
    path = tmp_path / "chart.svg"
    paint_for(path, Page([chart], theme_name="dark"))()
    for expected in ("each repeat", "Wall time (ms)", load_theme("dark").accent):
        assert expected in path.read_text()
    assert (chart.size(), chart.theme, chart.x_range) == before


def test_a_named_extent_zooms_and_pans_by_the_keys(qtbot, chart):
    qtbot.keyClick(chart, Qt.Key.Key_Plus)
    assert chart.x_range == pytest.approx((18, 82), abs=0.1)
    qtbot.keyClick(chart, Qt.Key.Key_Right)
    assert chart.x_range == pytest.approx((26, 90), abs=0.1)
    assert chart.frame().y == (0, 99)
    qtbot.keyClick(chart, Qt.Key.Key_Home)
    assert chart.x_range == (0, 100)


def test_a_chart_that_cannot_zoom_leaves_the_wheel_to_what_holds_it(chart):
    assert scroll(chart, 1)
    chart.x_extent = Extent((0, 100))
    assert not scroll(chart, 1)
    assert chart.x_range == (0, 100)


def test_a_tooltip_says_what_is_under_the_pointer(qtbot, chart):
    at = chart.frame().point(40, 50).toPoint()
    QApplication.sendEvent(chart.viewport(), QHelpEvent(QEvent.Type.ToolTip, at, at))
    qtbot.waitUntil(lambda: QToolTip.text() == "repeat 40")
    QToolTip.hideText()


def test_a_log_axis_thins_its_decades_evenly(qtbot):
    axis = LogAxis("bottom", "{:g}".format)
    qtbot.addWidget(Chart("Decades", axis))
    assert axis.places((-0.5, 4.5), 2000) == [0, 1, 2, 3, 4]
    assert len(set(np.diff(axis.places((-0.5, 12.5), 400)))) == 1
