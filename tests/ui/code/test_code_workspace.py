"""The source beside the output, and whose source that is."""

from PySide6.QtCore import Qt

from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle

KERNEL = "kernel void k(global float *y) { y[get_global_id(0)] = %s; }\n"


def run_text(window, value):
    window.source.editor.replace_text(KERNEL % value)
    window.actions.trigger("run")
    window.wait()
    return window.runs.current


def open_kernel(window, path):
    path.write_text(KERNEL % 0)
    window.opening.open([path])
    window.wait()


def test_running_from_the_editor_keeps_the_code_and_the_plot_in_view(window, tmp_path):
    window.choices.set(steps=20)
    window.actions.trigger("run")
    window.wait()
    open_kernel(window, tmp_path / "k.cl")
    editing = window.code.editing
    assert not editing.preview.isVisible()  # it would be another kernel's output
    run = run_text(window, 2)
    assert window.source.editor.isVisible() and editing.preview.isVisible()
    assert editing.preview.currentWidget().run is run


def test_an_earlier_run_shows_its_own_source_until_editing_goes_on(window, qtbot, tmp_path):
    open_kernel(window, tmp_path / "k.cl")
    first = run_text(window, 1)
    run_text(window, 2)
    source = window.source
    source.editor.replace_text(KERNEL % 3)
    window.runs.choose(first.key)
    window.wait()
    assert (source.editor.text(), source.editor.isReadOnly()) == (KERNEL % 1, True)
    qtbot.mouseClick(source.files_button, Qt.MouseButton.LeftButton)
    assert (source.editor.text(), source.editor.isReadOnly()) == (KERNEL % 3, False)

    source.editor.replace_text(KERNEL % "oops")
    window.runs.choose(window.runs.all[-1].key)
    window.runs.choose(first.key)
    window.actions.trigger("run")
    window.wait()
    assert "oops" in source.editor.text() and source.editor.gutter.marks


def test_a_run_from_a_file_shows_its_source_and_its_host_code(window, execute, tmp_path):
    (tmp_path / "gone.cl").write_text(KERNEL % 7)
    save_bundle(tmp_path / "run.clviz", Bundle(runs=(execute(tmp_path / "gone.cl", items=64),)))
    (tmp_path / "gone.cl").unlink()
    open_kernel(window, tmp_path / "mine.cl")
    window.opening.open([tmp_path / "run.clviz"])
    window.wait()
    window.tabs.show_view("source")
    assert window.source.editor.text() == KERNEL % 7 and window.code.editing.preview.isVisible()
    assert "y_buf" in window.tabs.show_view("host-code").before.text
