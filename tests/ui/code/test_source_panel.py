import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QMessageBox

from clviz.model.errors import Diagnostic
from clviz.model.paths import state_dir
from clviz.ui.code.editor.highlighter import state_after
from clviz.ui.code.editor.lexers import spans
from clviz.ui.code.source import Remark, SourcePanel

LEFT = Qt.MouseButton.LeftButton
CONTROL = Qt.KeyboardModifier.ControlModifier
KERNEL = "kernel void twice(global float *x)\n{\n    x[get_global_id(0)] *= 2;\n}\n"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "mes noyaux é" / "twice.cl"
    path.parent.mkdir()
    path.write_text(KERNEL)
    return path


@pytest.fixture
def open_panel(qtbot):
    def make(*paths, read_only=False):
        panel = SourcePanel()
        qtbot.addWidget(panel)
        panel.resize(1040, 330)
        panel.show()
        panel.show_files({path.name: path for path in paths}, read_only)
        return panel

    return make


def drafts():
    return list(state_dir().glob("drafts/*.json"))


def replace_atomically(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").replace(path)


@pytest.mark.parametrize(
    ("encoding", "newline", "comment"),
    [
        ("utf-8", "\n", "\xa0\u2028\u2029🙂"),
        ("utf-8-sig", "\r\n", "µ"),
        ("utf-16", "\r\n", "\xa0µ"),
        ("latin-1", "\r", "\xa0é"),
    ],
)
def test_saving_changes_only_what_was_typed(qtbot, open_panel, path, encoding, newline, comment):
    text = f"// {comment}\n{KERNEL}".replace("\n", newline)
    path.write_bytes(text.encode(encoding))
    panel = open_panel(path)
    for key in (Qt.Key.Key_A, Qt.Key.Key_X, Qt.Key.Key_V, Qt.Key.Key_Home):
        qtbot.keyClick(panel.editor, key, CONTROL)
    qtbot.keyClicks(panel.editor, "//")
    assert panel.is_modified and panel.chooser.tabText(0).endswith("•")
    assert panel.save() and not panel.is_modified
    assert path.read_bytes() == f"//{text}".encode(encoding)


def test_a_change_on_disk_reloads_each_time(qtbot, open_panel, path):
    panel = open_panel(path)
    for text, write in (
        ("// 1", replace_atomically),
        ("// 2", replace_atomically),
        ("// 3", type(path).write_text),
    ):
        with qtbot.waitSignal(panel.changed_on_disk):
            write(path, text)
        assert panel.editor.text() == text and not panel.is_modified
    qtbot.keyClicks(panel.editor, "x")
    with qtbot.assertNotEmitted(panel.changed_on_disk, wait=150):
        assert panel.save()


def test_save_does_not_overwrite_a_newer_file_until_told_to(qtbot, open_panel, path):
    panel = open_panel(path)
    qtbot.keyClicks(panel.editor, "mine")
    path.write_text("theirs")
    assert not panel.save() and path.read_text() == "theirs"
    qtbot.mouseClick(panel.notice.keep_button, LEFT)
    path.write_text("theirs again")
    assert not panel.save()
    qtbot.mouseClick(panel.notice.keep_button, LEFT)
    assert panel.save() and path.read_text() == "mine" + KERNEL


def test_loading_theirs_can_be_undone(qtbot, open_panel, path):
    panel = open_panel(path)
    qtbot.keyClicks(panel.editor, "mine")
    replace_atomically(path, "theirs")
    qtbot.waitUntil(panel.notice.isVisible)
    assert panel.editor.text() == "mine" + KERNEL
    with qtbot.waitSignal(panel.changed_on_disk):
        qtbot.mouseClick(panel.notice.drop_button, LEFT)
    assert (
        panel.editor.text() == "theirs" and not panel.is_modified and not panel.notice.isVisible()
    )
    qtbot.keyClick(panel.editor, Qt.Key.Key_Z, CONTROL)
    assert panel.editor.text() == "mine" + KERNEL and panel.is_modified


def test_a_failed_save_says_why_and_keeps_the_text(qtbot, open_panel, path):
    panel = open_panel(path)
    qtbot.keyClicks(panel.editor, "mine")
    path.unlink()
    path.parent.rmdir()
    assert not panel.save() and panel.is_modified
    qtbot.wait(150)
    assert "No such file" in panel.notice.label.text()
    path.parent.mkdir()
    assert panel.save() and path.read_text() == "mine" + KERNEL


@pytest.mark.parametrize("changed_since", [False, True])
def test_unsaved_text_survives_a_crash(qtbot, open_panel, path, changed_since):
    crashed = open_panel(path)
    qtbot.keyClicks(crashed.editor, "mine")
    qtbot.waitUntil(lambda: bool(drafts()))
    if changed_since:
        path.write_text("theirs")
    panel = open_panel(path)
    assert panel.editor.text() == "mine" + KERNEL and "restored" in panel.notice.label.text()
    assert panel.save() != changed_since
    assert bool(drafts()) == changed_since


def test_edits_outlast_whatever_is_shown_next(qtbot, open_panel, path, tmp_path):
    panel = open_panel(path)
    qtbot.keyClicks(panel.editor, "mine")
    panel.show_stored({"old.cl": "stored"})
    qtbot.keyClicks(panel.editor, "x")
    assert panel.editor.text() == "stored" and panel.is_modified
    (other := tmp_path / "other.cl").write_text("other")
    panel.show_files({"other.cl": other}, False)
    assert panel.editor.text() == "other" and panel.chooser.count() == 2
    panel.show_files({path.name: path}, False)
    assert panel.editor.text() == "mine" + KERNEL and panel.editor.textCursor().position() == 4


@pytest.mark.parametrize(
    ("answer", "leaves", "saved"),
    [("Save", True, "x"), ("Discard", True, ""), ("Cancel", False, "")],
)
def test_leaving_asks_first(qtbot, open_panel, path, answer, leaves, saved):
    panel = open_panel(path)
    assert panel.confirm_leave()
    qtbot.keyClicks(panel.editor, "x")
    QTimer.singleShot(
        0, lambda: panel.findChild(QMessageBox).button(QMessageBox.StandardButton[answer]).click()
    )
    assert panel.confirm_leave() == leaves
    assert path.read_text() == saved + KERNEL
    assert panel.is_modified == bool(drafts()) == (not leaves)


def test_a_diagnostic_jumps_to_its_line_even_after_edits(qtbot, open_panel, path):
    (header := path.with_name("a.h")).write_text("one\ntwo\nthree\n")
    panel = open_panel(path, header)
    panel.show_diagnostics(
        [Diagnostic(file="a.h", line=2, column=3, severity="error", message="<b>bad</b>")]
    )
    qtbot.mouseClick(
        panel.problems.viewport(),
        LEFT,
        pos=panel.problems.visualItemRect(panel.problems.item(0)).center(),
    )
    cursor = panel.editor.textCursor()
    assert (panel.editor.name, cursor.blockNumber(), cursor.positionInBlock()) == ("a.h", 1, 2)
    qtbot.keyClick(panel.editor, Qt.Key.Key_Home, CONTROL)
    qtbot.keyClick(panel.editor, Qt.Key.Key_Return)
    qtbot.keyClick(panel.problems, Qt.Key.Key_Return)
    assert panel.editor.textCursor().block().text() == "two"
    panel.show_remarks([Remark("a.h", 4, "a race", panel.editor.text())])
    panel.show_diagnostics([])
    assert not panel.problems.isVisible() and list(panel.editor.gutter.by_line()) == [3]
    panel.show_remarks([Remark("a.h", 4, "a race", "some other text")])
    assert not panel.editor.gutter.marks


def test_built_ins_offer_a_copy_and_own_files_a_run(qtbot, open_panel, path):
    panel = open_panel(path, read_only=True)
    qtbot.keyClicks(panel.editor, "x}")
    assert panel.editor.text() == KERNEL and not panel.run_button.isVisible()
    with qtbot.waitSignal(panel.copy_requested):
        qtbot.mouseClick(panel.copy_button, LEFT)
    panel.show_files({path.name: path}, False)
    with qtbot.waitSignal(panel.run_requested):
        qtbot.mouseClick(panel.run_button, LEFT)


def test_a_file_that_is_not_text_is_left_alone(open_panel, path):
    path.write_bytes(b"\0\1")
    panel = open_panel(path)
    assert "not text" in panel.notice.label.text() and panel.editor.isReadOnly()
    assert panel.save() and path.read_bytes() == b"\0\1"


def test_indentation_follows_braces_and_tabs(qtbot, open_panel, path):
    path.write_text("")
    panel = open_panel(path)
    editor = panel.editor
    for line in ("if (a) {", "b;", "}"):
        qtbot.keyClicks(editor, line)
        qtbot.keyClick(editor, Qt.Key.Key_Return)
    assert editor.text() == "if (a) {\n    b;\n}\n"
    editor.selectAll()
    qtbot.keyClick(editor, Qt.Key.Key_Tab)
    assert editor.text() == "    if (a) {\n        b;\n    }\n"
    qtbot.keyClick(editor, Qt.Key.Key_Backtab)
    assert editor.text() == "if (a) {\n    b;\n}\n"


def test_find_wraps_round(qtbot, open_panel, path):
    panel = open_panel(path)
    with qtbot.waitActive(panel):
        panel.activateWindow()
    qtbot.keyClick(panel.editor, Qt.Key.Key_F, CONTROL)
    assert panel.finder.isVisible()
    qtbot.keyClicks(panel.finder.field, "GLOBAL")
    lines = []
    for _ in range(3):
        lines.append(panel.editor.textCursor().blockNumber())
        qtbot.keyClick(panel.finder.field, Qt.Key.Key_Return)
    assert lines == [0, 2, 0] and "2 times" in panel.finder.result.text()
    qtbot.keyClick(panel.finder.field, Qt.Key.Key_Escape)
    assert not panel.finder.isVisible()


def test_a_long_file_is_coloured_where_it_is_read(open_panel, path):
    path.write_text("/*\n" + "int a;\n" * 3000 + "*/\n" + "int a;\n" * 2000)
    panel = open_panel(path)
    editor = panel.editor
    for line, coloured in ((2500, len("int a;")), (4500, len("int"))):
        editor.go_to(editor.cursor_at(line))
        assert [each.length for each in editor.textCursor().block().layout().formats()] == [
            coloured
        ]
    assert not editor.document().isModified()


PIECES = [
    *("kernel", "void", "f", "int", "struct", "typedef", "case", "asm", "def", "x:", "1.5f", "µ"),
    *("__attribute__((", "reqd_work_group_size(8, 1, 1)", "))", "[[", "]]", "#if 0", "#include"),
    *("/*", "*/", "//", '"""', "\\", *"(){}[]<>;,=*#'\" \t"),
]


@settings(max_examples=400)
@given(
    st.sampled_from(["opencl", "toml", "python"]),
    st.integers(0, 3),
    st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join),
)
@example("opencl", 0, "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void f(int x) {")
def test_any_line_can_be_coloured(language, state, line):
    assert all(0 <= start < end <= len(line) for start, end, _ in spans(language, state, line))


def test_opencl_and_toml_words_are_told_apart():
    line = "__kernel void f(global float4 *x) { x[get_global_id(0)] = 1.5f; } // /*"
    styles = {line[start:end]: style for start, end, style in spans("opencl", 0, line)}
    wanted = {
        "__kernel": "keyword",
        "float4": "type",
        "get_global_id": "builtin",
        "1.5f": "number",
        "// /*": "comment",
    }
    assert wanted.items() <= styles.items()
    assert state_after("opencl", 0, line) == 0
    assert {
        style for *_, style in spans("toml", state_after("toml", 0, 'help = """'), "a = 1")
    } == {"string"}
