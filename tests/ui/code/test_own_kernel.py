"""Hunting a fault in one's own kernel, by keyboard."""

import shutil

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QToolButton

from tests.checks.kernels import path_of


def do(window, action):
    window.actions.trigger(action)
    window.wait()


def test_from_a_finding_to_its_line_and_out_of_the_editor(window, qtbot, tmp_path):
    window.opening.open([shutil.copy(path_of("wrong_pitch", "bad"), tmp_path / "luma.cl")])
    window.wait()
    do(window, "check")
    findings = window.problems.panel.entries
    assert window.window.focusWidget() is findings
    qtbot.keyClick(findings, Qt.Key.Key_Return)
    editor = window.source.editor
    assert window.window.focusWidget() is editor and editor.textCursor().blockNumber() + 1 == 6

    qtbot.keyClicks(editor, "oops ")
    do(window, "run")
    window.readiness.review()
    window.wait()
    assert window.window.banner.has_error and not window.window.controls.problem.isVisible()
    assert "oops" not in window.window.banner.sentence.text()  # the list under the editor says that
    editor.setFocus()
    qtbot.keyClick(editor, Qt.Key.Key_Escape)
    assert window.window.focusWidget() is window.source.problems


def test_an_expected_file_is_chosen_in_the_launch_form(window, tmp_path, monkeypatch):
    (tmp_path / "k.cl").write_text("kernel void k(global float *y) { y[get_global_id(0)] = 2; }")
    np.save(tmp_path / "my (1).npy", np.full(64, 3, np.float32))
    window.opening.open([tmp_path / "k.cl"])
    window.choices.set(items=64)
    window.wait()
    monkeypatch.setattr(
        QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "my (1).npy"), "")
    )
    window.tabs.show_view("Launch").findChildren(QToolButton)[-1].click()
    do(window, "run")
    banner = window.window.banner
    banner.why_button.click()
    assert window.runs.current.verdict == "corrupt"
    assert "It starts at item 0" in window.problems.panel.evidence.words.toPlainText()
