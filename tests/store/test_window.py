import dataclasses
import os
import shlex
import sys

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit

from clviz.store import desktop
from clviz.store.bundle import Bundle
from clviz.store.exports import EXPORTS
from clviz.store.recovery import SpareCopies, leftovers
from clviz.store.run_file import load_bundle
from clviz.ui.export.page import Page
from clviz.ui.export.pictures import as_image
from clviz.ui.screenshot import settle
from clviz.ui.shell.example import EXAMPLE
from tests.ui.conftest import window  # noqa: F401

# ruff: noqa: F811


def answer_with(path):
    """Types a path into the file dialog that is about to open."""

    def answer():
        dialog = QApplication.activeModalWidget()
        assert isinstance(dialog, QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    QTimer.singleShot(0, answer)


def open_dialog(window):
    return next(dialog for dialog in window.window.findChildren(QDialog) if dialog.isVisible())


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
    assert window.features["files"].unsaved() == Bundle()
    window.runs.put(racy)
    window.actions.trigger("save")
    window.shut_down()  # at once, as a hurried user would
    assert len(load_bundle(path).runs) == 2


def test_files_open_together_and_neither_is_saved_over(window, saved, safe, fixture_path, tmp_path):
    mine = saved(safe)
    files = window.features["files"]
    window.open([mine])
    window.wait()
    assert files.path == mine
    window.runs.put(dataclasses.replace(window.runs.current, name="Renamed"))
    (tmp_path / "cut.clviz").write_bytes(mine.read_bytes()[:500])
    window.open([fixture_path, mine, tmp_path / "cut.clviz"])
    window.wait()
    assert (len(window.runs.all), len(window.sweeps), files.path) == (4, 2, None)
    assert [run.name for run in files.unsaved().runs] == ["Renamed"]
    assert "truncated" in window.window.banner.sentence.text()


def test_saving_some_runs_over_a_file_makes_the_rest_unsaved(window, saved, safe, racy):
    window.open([path := saved(safe, racy)])
    window.wait()
    window.runs.tick_only([racy.key])
    window.features["files"].save_to(path, Bundle(runs=tuple(window.runs.ticked)))
    window.wait()
    assert [run.key for run in window.features["files"].unsaved().runs] == [safe.key]


def test_unsaved_work_is_offered_after_a_crash_and_kept_at_quit(window, qtbot, safe, racy):
    earlier = SpareCopies()
    earlier.keep(Bundle(runs=(safe,)))
    earlier.close()
    folder = leftovers()[0].folder
    (folder / "closed").unlink()
    folder.rename(folder.with_name("999999999-1-a"))  # as a process that has gone left it
    window.started.emit()
    recovery = window.features["recovery"]
    qtbot.waitUntil(lambda: recovery.offer is not None, timeout=60_000)
    recovery.offer.recover.click()
    window.wait()
    assert window.runs.current.key == safe.key
    window.runs.put(racy)
    assert window.window.close()
    (leftover,) = leftovers()
    assert (leftover.runs, leftover.crashed) == (2, False)


def test_opening_a_file_again_keeps_new_names(window, fixture_path):
    window.open([fixture_path])
    window.wait()
    window.put_sweep(sweep := window.bundle().sweeps[0].model_copy(update={"name": "mine"}))
    window.put_study(study := window.bundle().studies[0].model_copy(update={"name": "mine"}))
    window.open([fixture_path])
    window.wait()
    assert window.features["files"].unsaved() == Bundle(sweeps=(sweep,), studies=(study,))


def test_run_again_here_compares(window, fixture_path):
    window.open([fixture_path])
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


def test_any_plot_exports_light_from_a_dark_window_and_is_left_as_it_was(
    window, safe, racy, tmp_path
):
    window.set_theme("dark")
    window.show_bundle(Bundle(runs=(safe, racy)))
    window.tabs.show_view("Side by side")
    settle(window)
    panes = window.outputs.side_by_side.panes
    before = [(pane.size(), pane.theme, pane.frame().x, pane.heading) for pane in panes]
    window.actions.trigger("export-plot")
    dialog = open_dialog(window)
    titles = [dialog.which.itemText(index) for index in range(dialog.which.count())]
    assert {"Side by side", "Time by phase", "Timeline"} <= set(titles)
    dialog.which.setCurrentText("Side by side")
    assert (
        len(dialog.chosen.plots) == 3
        and dialog.caption.toPlainText().count(safe.plan.device.label) == 2
    )
    dialog.sides[0].setValue(1000)
    answer_with(tmp_path / "pair.svg")
    dialog.save_button.click()
    window.wait()
    assert "A − B" in (tmp_path / "pair.svg").read_text(encoding="utf-8")
    window.actions.trigger("copy-plot")
    image = QApplication.clipboard().image()
    assert (image.width(), image.pixelColor(0, 0).name()) == (1000, "#ffffff")
    settle(window)
    assert [(pane.size(), pane.theme, pane.frame().x, pane.heading) for pane in panes] == before


def test_a_plot_in_a_scroll_area_fills_its_page(window, safe, racy):
    window.show_bundle(Bundle(runs=(safe, racy)))
    settle(window)
    bars = window.window.breakdown.bars
    before = bars.size(), bars.minimumSize(), bars.maximumSize()
    image = as_image(Page([bars], size=(1600, 900)))
    assert {
        image.pixelColor(x, y).name() for x in range(1200, 1600, 3) for y in range(600, 900, 3)
    } != {"#ffffff"}
    assert (bars.size(), bars.minimumSize(), bars.maximumSize()) == before


def test_every_export_is_in_the_menu_and_writes(window, qtbot, version_1, tmp_path):
    window.actions.refresh()
    assert not any(window.actions[f"export-{each.name}"].isEnabled() for each in EXPORTS)
    window.show_bundle(version_1)
    for each in EXPORTS:
        answer_with(tmp_path / each.name)
        window.actions.trigger(f"export-{each.name}")
        qtbot.waitUntil(lambda: not window.features["export"].drawing, timeout=60_000)
        window.wait()
        assert window.window.status.text().startswith(f"Wrote {each.name}{each.suffix}")
        assert (tmp_path / f"{each.name}{each.suffix}").stat().st_size > 100


def test_copy_as_command_and_as_python(window):
    window.choices.set(items=12, locking="events", device=window.devices[0].key)
    window.actions.trigger("copy-command")
    words = shlex.split(QApplication.clipboard().text())
    assert words == [
        "clviz",
        "run",
        "hh-step",
        "--device",
        window.devices[0].name,
        "--items",
        "12",
        "--locking",
        "events",
    ]
    window.actions.trigger("copy-python")
    assert "items=12," in QApplication.clipboard().text()


def test_the_example_is_small_real_and_labelled(window):
    window.actions.trigger("example")
    window.wait()
    runs = window.runs.all
    assert EXAMPLE.stat().st_size < 2_000_000 and window.features["files"].path is None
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
