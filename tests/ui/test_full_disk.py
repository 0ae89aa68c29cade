"""What the window keeps for itself survives a full disk."""

from clviz.model.paths import config_dir
from clviz.ui.code.editor.open_file import load_draft
from clviz.ui.shell.settings import Settings
from tests.store.test_full_disk import files_in, full_disk


def test_settings_keep_their_old_file_and_their_new_values(qapp):
    settings = Settings()
    settings.set("theme", "dark")
    settings.sync()
    before = files_in(config_dir())
    with full_disk():
        settings.set("theme", "light")
        settings.sync()
    assert (files_in(config_dir()), settings.get("theme", "")) == (before, "light")


def test_an_edit_that_cannot_be_saved_leaves_the_file_and_the_last_draft(window, tmp_path):
    (path := tmp_path / "k.cl").write_text(
        source := "kernel void f(global int *y) { y[get_global_id(0)] = 1; }"
    )
    window.opening.open([path])
    window.wait()
    (file,) = window.source.pages.files
    file.editor.replace_text("// first")
    file.keep_draft()
    file.editor.replace_text("// second")
    with full_disk():
        assert not file.save()
    assert (path.read_text(), load_draft(path).text, file.editor.text()) == (
        source,
        "// first",
        "// second",
    )
    assert file.save()
