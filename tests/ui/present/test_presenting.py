import collections

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QWidget

from clviz.ui.theme import current, fit_projector, load_theme


def controls_in_sight(bench):
    kinds = QAbstractButton | QComboBox | QLineEdit
    return [
        w
        for w in bench.window.findChildren(QWidget)
        if isinstance(w, kinds) and not w.visibleRegion().isEmpty()
    ]


def test_one_key_strips_the_window_and_another_puts_it_back(bench, qtbot):
    window = bench.window
    bench.actions.trigger("side")
    qtbot.wait(20)
    before = (
        controls_in_sight(bench),
        window.size(),
        window.side.isVisible(),
    )
    qtbot.mouseClick(window.menuBar().cornerWidget(), Qt.MouseButton.LeftButton)
    bench.press("Space")
    assert window.isFullScreen()
    assert current().name == "projector"
    assert bench.replay.playing
    assert controls_in_sight(bench) == []
    qtbot.wait(20)
    for plot in (bench.outputs.traces.plots[0], bench.timing.bar):
        assert plot.visibleRegion().boundingRect().width() > 100
    bench.press("T")
    assert not bench.timing.bar.isVisible()
    bench.press("T")
    assert bench.timing.bar.isVisible()
    bench.press("Ctrl+2")
    assert bench.timing.timeline.isVisible()
    assert controls_in_sight(bench) == []
    bench.press("Ctrl+1", "T")
    bench.press("Ctrl+Shift+P", "Esc")
    qtbot.wait(20)
    assert (window.isFullScreen(), current().name) == (False, "light")
    assert set(controls_in_sight(bench)) == set(before[0])
    assert (window.size(), window.side.isVisible()) == before[1:]


def test_a_clicker_steps_through_the_bookmarks_wherever_the_focus_is(bench):
    for view in ("Traces", "Source", "Findings"):
        bench.tabs.show_view(view)
        bench.bookmarks.add()
    bench.press("F11", "Home")
    bench.outputs.traces.plot.setFocus()
    places = []
    for key in ("Right", "PgDown", "PgDown", "PgUp", "Left", "Left", "End"):
        bench.press(key)
        places.append(bench.presentation.bar.place.text()[0])
    assert "".join(places) == "2332113"
    bench.press(".")
    assert bench.presentation.blank.isVisible()
    bench.press("PgUp")
    assert (bench.presentation.blank.isVisible(), bench.tabs.current_name) == (False, "findings")


def test_with_no_bookmarks_a_clicker_passes_over_tools_and_empty_views(bench):
    bench.press("F11")
    seen = []
    for _ in range(10):
        bench.press("Right")
        seen.append(bench.tabs.current_name)
    assert {"launch", "check", "sweep", "study"}.isdisjoint(seen)
    assert (seen[0], seen[-1]) == ("heat-map", "compare")
    assert bench.presentation.bar.caption.text() == "locking none (forced race) against locking all"


def test_a_live_run_shows_and_esc_stops_it_before_it_leaves(bench, qtbot):
    bench.bookmarks.add()
    bench.choices.set(device="cpu", items=64, steps=200_000, reference="off")
    bench.wait()
    bench.press("F11", "F5")
    qtbot.waitUntil(
        lambda: bench.runs.current.running and bench.runs.current.steps_done > 0, timeout=60_000
    )
    qtbot.waitUntil(lambda: "of 200,000" in bench.presentation.bar.place.text())
    assert bench.presentation.bar.caption.text().endswith(bench.runs.current.title)
    assert controls_in_sight(bench) == []
    bench.press("Esc")
    bench.wait()
    assert bench.runs.current.partial
    assert bench.presentation.is_on
    bench.press("Esc")
    assert not bench.presentation.is_on


def test_closing_in_a_talk_does_not_remember_its_layout(bench):
    bench.press("F11")
    bench.shut_down()
    assert not bench.presentation.is_on
    assert not bench.window.side.isHidden()


def test_type_grows_with_the_screen(bench):
    fit_projector(1920, 1080)
    bench.window.use_theme("projector")
    assert current().font_pt == load_theme("projector").font_pt * 1.4
    bench.window.use_theme("light")
    assert current() == load_theme("light")
    fit_projector(1366, 768)


def test_no_key_has_two_meanings(bench):
    keys = collections.Counter(
        key for action, _ in bench.actions.table.values() for key in action.keys
    )
    assert [key for key, uses in keys.items() if uses > 1] == ["Esc"]  # never both enabled


def test_a_talk_that_starts_on_a_study_gives_the_window_back(bench):
    bench.bookmarks.add()
    bench.tabs.show_view("Study")
    bench.press("F11", "Home", "Esc")
    assert bench.timing.bar.isVisible()
    large_pt = load_theme("projector").font_pt
    assert [
        w
        for w in bench.window.findChildren(QWidget)
        if w.isVisible() and w.font().pointSizeF() == large_pt
    ] == []


def test_a_talk_that_ends_on_a_study_gives_the_time_bar_back_with_the_next_view(bench, qtbot):
    bench.tabs.show_view("Study")
    bench.press("F11", "Esc")
    qtbot.wait(50)
    bench.tabs.show_view("Traces")
    assert bench.timing.bar.isVisible()
