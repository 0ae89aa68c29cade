import pytest
from PySide6.QtCore import QModelIndex, Qt

from clviz.model.bookmark import Bookmark
from clviz.model.spec import Spec
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle
from clviz.sweeps.sweeper import run_sweep


def captions(bench):
    return [bookmark.caption for bookmark in bench.bookmarks.deck.bookmarks]


def add(bench, qtbot, caption):
    bench.press("Ctrl+M")
    qtbot.keyClicks(bench.bookmarks.panel.caption, caption)
    bench.press("Return")


def test_add_caption_reorder_and_delete(bench, qtbot):
    for caption in ("one", "<b>two</b>", "three"):
        add(bench, qtbot, caption)
    panel = bench.bookmarks.panel
    panel.buttons["Up"].click()
    assert captions(bench) == ["one", "three", "<b>two</b>"]
    panel.list.model().moveRow(QModelIndex(), 0, QModelIndex(), 3)  # as a drag does
    qtbot.waitUntil(lambda: captions(bench) == ["three", "<b>two</b>", "one"])
    assert panel.list.item(2).text() == "3. one"
    bench.press("Up", "Del")
    assert captions(bench) == ["three", "one"]
    qtbot.mouseClick(panel.buttons["Undelete"], Qt.MouseButton.LeftButton)
    assert captions(bench) == ["three", "<b>two</b>", "one"]


def test_a_talk_survives_its_file(bench, qtbot, tmp_path, safe, racy):
    bench.outputs.selection.set_zoom({"time": (1.0, 2.0)})
    why = "The answer to an earlier question."
    bench.window.banner.show_detail(why)
    timeline = bench.timing.timeline.view_state()
    bench.bookmarks.add()
    bench.runs.choose(safe.key)
    bench.runs.tick_only([safe.key])
    bench.tabs.show_view("Heat map")
    bench.outputs.reset_zoom()
    bench.replay.open()
    bench.replay.seek(2e6)
    bench.bookmarks.add()
    save_bundle(tmp_path / "talk.clviz", bench.document.bundle())
    for run in bench.runs.all:
        bench.runs.remove(run.key)
    for _ in range(2):
        bench.bookmarks.deck.delete(0)
    for _ in range(2):
        bench.document.show_bundle(load_bundle(tmp_path / "talk.clviz"))
    assert len(captions(bench)) == 2

    bench.bookmarks.step(1)
    assert (bench.tabs.current_name, bench.runs.current.key, len(bench.runs.ticked)) == (
        "traces",
        racy.key,
        2,
    )
    assert bench.outputs.selection.zoom == {"time": (1.0, 2.0)}
    assert why == bench.window.banner.detail.text() != ""
    assert bench.timing.timeline.view_state() == timeline
    bench.bookmarks.step(1)
    qtbot.wait(10)
    assert (bench.tabs.current_name, bench.runs.current.key, len(bench.runs.ticked)) == (
        "heat-map",
        safe.key,
        1,
    )
    assert (bench.replay.position_ns, bench.replay.playing, bench.outputs.selection.zoom) == (
        2e6,
        False,
        {},
    )
    assert not bench.worker.busy


def test_every_tab_can_be_bookmarked_and_survives_a_state_that_makes_no_sense(bench, racy):
    names = [tab.name for tab in bench.tabs.all]
    for name in names:
        bench.tabs.show_view(name)
        bench.bookmarks.add()
    save = bench.document.bundle().bookmarks
    for index, name in reversed(list(enumerate(names))):
        bench.bookmarks.go(index)
        assert bench.tabs.current_name == name
    for nonsense in (None, [1], {"x": []}, float("nan"), -1, "?"):
        for good in save:
            state = {
                key: dict.fromkeys(part or ("position_ns", "speed"), nonsense)
                if isinstance(part, dict)
                else nonsense
                for key, part in good.state.items()
            }
            bench.bookmarks.deck.replace(0, good.model_copy(update={"state": state}))
            bench.bookmarks.go(0)
            assert bench.runs.current is racy


def test_a_bookmark_keeps_its_sweep_and_view(bench, engine):
    specs = [Spec.of(kernel="square", device="cpu", items=items) for items in (64, 128)]
    first = run_sweep(engine, specs)
    bench.document.put_sweep(first)
    panel = bench.tabs.show_view("Sweep")
    panel.show_view("Table")
    bench.bookmarks.add()
    bench.document.put_sweep(first.model_copy(update={"key": "later"}))
    panel.show_view("Time")
    bench.press("F11", "Home")
    assert (panel.sweep.key, panel.view.currentText()) == (first.key, "Table")
    assert panel.form.visibleRegion().isEmpty()
    assert panel.view.visibleRegion().isEmpty()
    bench.press("Esc")
    assert not panel.view.visibleRegion().isEmpty()


@pytest.mark.parametrize(
    ("view", "run", "said"), [("traces", "gone", "no longer open"), ("later", None, "not have")]
)
def test_a_caption_never_stands_over_the_wrong_thing(bench, view, run, said):
    bench.document.show_bundle(
        Bundle(bookmarks=(Bookmark(caption="The GPU is right", view=view, current=run),))
    )
    bench.press("F11", "Right")
    assert said in bench.presentation.bar.caption.text()
