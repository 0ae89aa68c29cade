import dataclasses
import os
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from clviz.model.units import size
from clviz.store import desktop
from clviz.store.bundle import Bundle
from clviz.store.recovery import SpareCopies, leftovers
from clviz.store.run_file import expected_size_bytes, load_bundle, save_bundle
from clviz.ui.screenshot import settle
from clviz.ui.shell.help import EXAMPLE
from clviz.ui.widgets import ask
from tests.ui.dialogs import answer_with, open_dialog, press_in_dialog


def test_name_save_and_save_again(window, qtbot, safe, racy, tmp_path):
    window.runs.put(safe)
    window.actions.trigger("notes")
    dialog = open_dialog(window)
    qtbot.keyClicks(dialog.name, "<b>Mine</b>")
    qtbot.keyClicks(dialog.notes, "A note")
    qtbot.keyClick(dialog.name, Qt.Key.Key_Return)
    answer_with(tmp_path / "dt-0.01")
    window.actions.trigger("save")
    window.wait()
    path = tmp_path / "dt-0.01.clviz"
    assert [(run.name, run.notes) for run in load_bundle(path).runs] == [("<b>Mine</b>", "A note")]
    assert window.files.unsaved() == Bundle()
    window.runs.put(racy)
    window.actions.trigger("save")
    window.shut_down()  # at once, as a hurried user would
    assert len(load_bundle(path).runs) == 2


def test_files_open_together_and_neither_is_saved_over(window, saved, safe, fixture_path, tmp_path):
    mine = saved(safe)
    files = window.files
    window.opening.open([mine])
    window.wait()
    assert files.path == mine
    window.runs.put(dataclasses.replace(window.runs.current, name="Renamed"))
    (tmp_path / "cut.clviz").write_bytes(mine.read_bytes()[:500])
    window.opening.open([fixture_path, mine, tmp_path / "cut.clviz"])
    window.wait()
    assert (len(window.runs.all), len(window.document.sweeps), files.path) == (4, 2, None)
    assert [run.name for run in files.unsaved().runs] == ["Renamed"]
    assert "truncated" in window.window.banner.sentence.text()


def test_saving_some_runs_over_a_file_makes_the_rest_unsaved(window, saved, safe, racy):
    window.opening.open([path := saved(safe, racy)])
    window.wait()
    window.runs.tick_only([racy.key])
    window.files.save_to(path, Bundle(runs=tuple(window.runs.ticked)))
    window.wait()
    assert [run.key for run in window.files.unsaved().runs] == [safe.key]


def test_unsaved_work_is_offered_after_a_crash_and_kept_at_quit(window, qtbot, safe, racy):
    earlier = SpareCopies()
    earlier.keep(Bundle(runs=(safe,)))
    earlier.close()
    folder = leftovers()[0].folder
    (folder / "closed").unlink()
    folder.rename(folder.with_name("999999999-1-a"))  # as a process that has gone left it
    window.window.started.emit()
    recovery = window.recovery
    qtbot.waitUntil(lambda: recovery.offer is not None, timeout=60_000)
    recovery.offer.recover.click()
    window.wait()
    assert window.runs.current.key == safe.key
    window.runs.put(racy)
    assert window.window.close()
    (leftover,) = leftovers()
    assert (leftover.runs, leftover.crashed) == (2, False)


def test_opening_a_file_again_keeps_new_names(window, fixture_path):
    window.opening.open([fixture_path])
    window.wait()
    window.document.put_sweep(
        sweep := window.document.bundle().sweeps[0].model_copy(update={"name": "mine"})
    )
    window.document.put_study(
        study := window.document.bundle().studies[0].model_copy(update={"name": "mine"})
    )
    window.opening.open([fixture_path])
    window.wait()
    assert window.files.unsaved() == Bundle(sweeps=(sweep,), studies=(study,))


def test_run_again_here_compares(window, fixture_path):
    window.opening.open([fixture_path])
    window.wait()
    before = window.runs.all[0]
    window.runs.choose(before.key)
    window.actions.trigger("run-again")
    window.wait()
    assert (
        window.runs.ticked == [before, window.runs.current] and window.runs.current.verdict == "ok"
    )
    assert window.tabs.current_name == "side-by-side"
    assert window.window.banner.detail.text().startswith("Now ")


def test_the_example_is_small_real_and_labelled(window):
    window.actions.trigger("example")
    window.wait()
    runs = window.runs.all
    assert EXAMPLE.stat().st_size < 2_000_000 and window.files.path is None
    assert {(run.plan.device.kind, run.verdict) for run in runs} >= {
        ("cpu", "ok"),
        ("gpu", "ok"),
        ("gpu", "corrupt"),
    }
    assert all(run.plan.device.name in run.notes and not run.plan.spec.force_race for run in runs)
    assert "Recorded on" in window.window.banner.detail.text()


@pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are Linux's")
def test_the_desktop_entry_comes_and_goes(window):
    window.actions.trigger("desktop-entry")
    window.wait()
    entry = desktop.entry_path()
    assert (
        entry.is_relative_to(os.environ["XDG_DATA_HOME"])
        and window.actions["desktop-entry"].isChecked()
    )
    assert f'Exec="{sys.executable}" -P -m clviz window %F' in entry.read_text()
    assert not QApplication.windowIcon().pixmap(32).isNull()
    window.actions.trigger("desktop-entry")
    window.wait()
    assert not entry.exists()


def test_a_large_file_is_announced_and_can_leave_out_its_traces(window, execute, tmp_path):
    large = execute("hh-step", items=2000, steps=1000, locking="none", force_race=True)
    window.runs.put(large)
    path = tmp_path / "day.clviz"
    press_in_dialog("Cancel")
    window.actions.trigger("save")
    assert window.files.path is None

    asked = press_in_dialog("Leave out traces", then=lambda: answer_with(path))
    window.actions.trigger("save")
    window.wait()
    assert size(expected_size_bytes(Bundle((large,)))) in asked[0]
    lean_bytes = expected_size_bytes(Bundle((large,)).without_traces())
    assert path.stat().st_size == pytest.approx(lean_bytes, rel=0.05)
    window.actions.trigger("save")  # not asked again
    window.wait()

    window.runs.remove(large.key)
    window.opening.open([path])
    window.wait()
    lean = window.runs.current
    assert (lean.verdict, lean.findings, lean.timings) == ("corrupt", large.findings, large.timings)
    assert (len(lean.events.rows), lean.records) == (len(large.events.rows), {})
    assert "without its traces" in window.outputs.traces.plot.empty_text
    for tab in window.tabs.all:
        window.tabs.show_view(tab.name)
        settle(window)
    window.actions.trigger("replay")
    window.actions.trigger("run-again")
    window.wait()
    assert window.runs.current.records


@pytest.mark.parametrize("answer", ["Merge", "Save elsewhere", "Cancel"])
def test_a_file_saved_from_elsewhere_meanwhile_is_not_overwritten(
    window, saved, safe, racy, tmp_path, monkeypatch, answer
):
    path = saved(safe)
    window.opening.open([path])
    window.wait()
    theirs = dataclasses.replace(racy, key="theirs")
    save_bundle(path, Bundle(runs=(safe, theirs)))
    window.runs.put(racy)

    def press_when_asked(*question):
        press_in_dialog(answer)
        chosen = ask(*question)
        if answer == "Save elsewhere":
            answer_with(tmp_path / "mine")
        return chosen

    monkeypatch.setattr("clviz.ui.shell.files.ask", press_when_asked)
    window.actions.trigger("save")
    window.wait()
    keys = {run.key for run in load_bundle(path).runs}
    assert keys == {safe.key, "theirs", *([racy.key] if answer == "Merge" else [])}
    assert (window.files.unsaved() == Bundle()) == (answer != "Cancel")
    assert (tmp_path / "mine.clviz").exists() == (answer == "Save elsewhere")
