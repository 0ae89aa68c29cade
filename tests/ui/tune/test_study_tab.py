import dataclasses
import json

import pytest
from PySide6.QtCore import Qt

from clviz.ui.shell import runner


@pytest.fixture
def panel(window, small):
    window.document.show_bundle(small)
    return window.studying.panel


def test_the_tab_is_lazy_and_starts_with_the_questions(window):
    assert not window.tabs.named("study").is_built
    panel = window.tabs.show_view("Study")
    assert panel.chooser.isVisible()
    assert ("neurons", True) in panel.chooser.buttons


def test_the_menu_runs_a_study_that_can_then_be_saved(window, qtbot):
    menu = window.actions.menu("Studies")
    assert not [
        item for item in menu.actions() if item.text().endswith("?")
    ]  # no study is read at start-up
    for _ in range(2):
        menu.aboutToShow.emit()
    (question,) = [item for item in menu.actions() if "word search" in item.text()]
    question.trigger()
    window.wait()
    bundle = window.document.bundle()
    panel = window.studying.panel
    assert window.tabs.current_name == "study"
    assert bundle.studies[0].parts[0].sweep_keys == (bundle.sweeps[0].key,)
    opening = panel.answer.toPlainText()
    assert opening.startswith(bundle.studies[0].parts[0].sentences[0])
    assert not panel.context.isVisible()
    qtbot.waitUntil(lambda: panel.charts.height() > 0.6 * panel.height())
    qtbot.mouseClick(panel.whole_button, Qt.MouseButton.LeftButton)
    assert panel.context.isVisible()
    assert "every case is ok" in panel.answer.toPlainText()


def test_every_page_draws_in_every_theme(window, panel):
    for theme in ("dark", "light"):
        window.window.use_theme(theme)
        for page in range(1, panel.pages.count()):
            panel.pages.setCurrentIndex(page)
            (plot,) = panel.charts.shown
            assert (plot.empty_text, plot.theme.name, plot.grab().isNull()) == (None, theme, False)
    panel.pages.setCurrentIndex(0)
    window.document.put_study(panel.study.model_copy(update={"notes": "<b>small</b>"}))
    assert "<b>small</b>" in panel.summary.toPlainText()


def test_the_threads_figures_and_numpy_are_drawn_beside_the_lines(panel):
    panel.pages.setCurrentIndex(2)
    (plot,) = panel.charts.shown
    ((_, y, _),) = plot.quoted
    assert 10**y == pytest.approx(5000)
    assert y < plot.frame().y[1]
    assert len(plot.guides) == 1
    assert "From the thread" in panel.context.toPlainText()


def test_typing_a_size_projects_again(window, panel, qtbot):
    panel.pages.setCurrentIndex(4)
    panel.sizes.data.clear()
    qtbot.keyClicks(panel.sizes.data, "2 ")
    assert "Give a number above zero and a unit" in panel.sizes.problem.text()
    qtbot.keyClicks(panel.sizes.data, "TB")
    assert not panel.sizes.problem.text()
    assert "Projection, not a measurement: 2 TB" in panel.answer.toPlainText()
    assert window.document.bundle().studies[0].parts[3].part.projection.data == "2 TB"


def test_a_row_opens_its_run(window, panel, qtbot):
    panel.pages.setCurrentIndex(4)
    bars = panel.charts.bars
    qtbot.wait(20)
    qtbot.mouseClick(
        bars.viewport(), Qt.MouseButton.LeftButton, pos=bars.band_box(1).center().toPoint()
    )
    assert panel.open_button.text() == "Open the run"
    panel.open_button.click()
    assert (window.runs.current.name, window.tabs.current_name) == ("serial", "traces")


def test_the_arrow_keys_choose_a_row(panel, qtbot):
    panel.pages.setCurrentIndex(4)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Up):
        qtbot.keyClick(panel.charts.bars, key)
    assert panel.picked.case == "serial, more"
    assert panel.open_button.isVisible()


def test_a_clicker_turns_a_studys_pages_and_stops_at_the_last(window, panel):
    window.actions.trigger("present")
    pages = []
    for _ in range(4):
        window.actions.trigger("present-next")
        pages.append((window.tabs.current_name, panel.pages.currentIndex()))
    assert pages == [("study", page) for page in (2, 3, 4, 4)]


def test_the_view_is_restored_and_survives_nonsense(panel):
    panel.restore_view_state({"study": panel.study.key, "page": 2, "metric": "kernel"})
    state = json.loads(json.dumps(panel.view_state()))
    panel.restore_view_state({"study": [], "page": -9, "metric": {}})
    assert panel.pages.currentIndex() == 0
    panel.restore_view_state(state)
    assert (panel.pages.currentIndex(), panel.charts.shown[0].chosen_metric) == (2, "kernel")


def test_a_study_without_its_sweeps_still_shows_its_answer(window, small):
    window.document.show_bundle(dataclasses.replace(small, sweeps=(), runs=()))
    panel = window.studying.panel
    panel.pages.setCurrentIndex(3)
    assert "not in the file" in panel.charts.shown[0].empty_text
    assert "against the rounded reference" in panel.answer.toPlainText()


@pytest.mark.parametrize("agrees", [False, True])
def test_a_users_python_is_asked_about(window, with_python, monkeypatch, agrees):
    monkeypatch.setattr(runner, "ask", lambda *_: runner.AGREE if agrees else None)
    window.studying.start(str(with_python))
    window.wait()
    assert (with_python.parent / "ran").exists() == bool(window.document.studies) == agrees
