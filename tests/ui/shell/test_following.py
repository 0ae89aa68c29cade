"""One run is selected, and Settings describe it."""

import pytest
from PySide6.QtCore import Qt

from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle
from clviz.ui.shell.help import EXAMPLE
from tests.ui.dialogs import press_in_dialog

LEFT = Qt.MouseButton.LeftButton
KERNEL = "kernel void f(global float *y) { y[get_global_id(0)] = %s; }\n"


@pytest.fixture
def bench(qtbot, window):
    """`bench.type("items", "5")`, `bench.run()` and `bench.select(row)` do as a user would."""
    controls = window.window.controls
    panel = window.window.runs_panel

    def type_(name, text):
        field = controls.fields[name]
        edit = field.lineEdit() if name == "work_group" else field
        edit.selectAll()
        qtbot.keyClicks(edit, text)

    def run():
        qtbot.mouseClick(controls.run_button, LEFT)
        window.wait()
        return window.runs.current

    def select(row):
        qtbot.mouseClick(panel.viewport(), LEFT, pos=panel.visualItemRect(panel.item(row)).center())
        window.wait()

    window.type = type_
    window.run = run
    window.select = select
    window.controls = controls
    window.choices.set(steps=20)
    return window


def marked(bench):
    return [name for name, field in bench.controls.fields.items() if field.property("changed")]


def test_settings_load_from_the_run_and_mark_what_changes(qtbot, bench):
    bench.run()
    bench.type("work_group", "128")
    bench.run()
    panel = bench.window.runs_panel
    assert [panel.item(row).text() for row in range(2)] == ["work-group 64", "work-group 128"]
    assert marked(bench) == []
    bench.select(0)
    assert (bench.controls.box("work_group").currentText(), marked(bench)) == ("64", [])
    assert not bench.controls.aside_note.isVisible()

    bench.type("items", "500\r")
    assert marked(bench) == ["items"]
    assert "had 302" in bench.controls.fields["items"].toolTip()
    qtbot.mouseClick(bench.controls.changed_note.button, LEFT)
    assert (bench.controls.fields["items"].text(), marked(bench)) == ("302", [])
    assert not bench.controls.changed_note.isVisible()


def test_what_was_typed_is_set_aside_and_selecting_runs_nothing(qtbot, bench):
    bench.actions.trigger("auto-run")
    bench.type("items", "77")
    bench.opening.open([EXAMPLE])
    bench.wait()
    bench.select(0)
    qtbot.wait(300)
    assert len(bench.runs.all) == 4
    assert bench.controls.fields["items"].text() == "16"
    assert "Items 77" in bench.controls.aside_note.text.text()
    qtbot.mouseClick(bench.controls.aside_note.button, LEFT)
    assert (bench.choices.spec().items, bench.choices.spec().steps) == (77, 20)


def test_a_setting_changed_while_a_run_starts_stays(qtbot, bench):
    qtbot.mouseClick(bench.controls.run_button, LEFT)
    bench.type("items", "9\r")
    bench.wait()
    assert (bench.runs.current.plan.items, bench.choices.spec().items) == (302, 9)
    assert marked(bench) == ["items"]


def test_a_run_from_another_device_runs_on_one_that_is_here(bench):
    if any("H100" in device.name for device in bench.devices.all):
        pytest.skip("this machine has the example's own device")
    bench.opening.open([EXAMPLE])
    bench.wait()
    assert "H100 80GB HBM3 is not on this machine" in bench.controls.absent_note.text.text()
    assert (marked(bench), bench.controls.problem.isVisible()) == (["device"], False)
    run = bench.run()
    assert (run.plan.items, run.plan.steps, run.plan.locking) == (16, 1300, "none")
    assert (marked(bench), bench.controls.absent_note.isVisible()) == ([], False)


@pytest.mark.parametrize("now", [None, KERNEL % 8, KERNEL % 7])
def test_a_files_kernel_is_used_only_if_it_is_the_same(bench, execute, tmp_path, now):
    path = tmp_path / "k.cl"
    path.write_text(KERNEL % 7)
    save_bundle(tmp_path / "k.clviz", Bundle((execute(str(path), items=64),)))
    path.unlink()
    if now:
        path.write_text(now)
    bench.opening.open([tmp_path / "k.clviz"])
    bench.wait()
    bench.tabs.show_view("source")
    is_same = now == KERNEL % 7
    assert bench.controls.box("kernel").currentText() == ("k.cl" if is_same else "k.cl (as saved)")
    assert bench.source.editor.toPlainText() == KERNEL % 7
    assert bench.source.editor.isReadOnly()
    assert bench.source.files_button.isVisible() == is_same
    assert (marked(bench), bench.controls.problem.isVisible()) == ([], False)
    bench.type("items", "128")
    assert bench.run().records["y"].tolist() == [[7] * 128]
    bench.actions.trigger("check")
    assert bench.window.banner.has_error != is_same
    bench.worker.stop()


def test_unsaved_edits_stay_until_the_user_says(qtbot, bench, tmp_path):
    bench.run()
    path = tmp_path / "k.cl"
    path.write_text(KERNEL % 1)
    bench.opening.open([path])
    bench.run()
    bench.source.editor.insertPlainText("// mine\n")
    bench.select(0)
    assert "// mine" in bench.source.editor.toPlainText()
    assert (bench.choices.kernel, marked(bench)) == (str(path), ["kernel"])
    press_in_dialog("Save")
    qtbot.mouseClick(bench.controls.changed_note.button, LEFT)
    bench.wait()
    assert (bench.choices.kernel, marked(bench)) == ("hh-step", [])
    assert "// mine" in path.read_text()
