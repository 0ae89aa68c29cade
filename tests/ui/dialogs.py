"""Answers the dialogs that the window opens."""

import contextlib

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit


def answer_with(path):
    """Types a path into the file dialog that is about to open."""

    def answer():
        dialog = QApplication.activeModalWidget()
        assert isinstance(dialog, QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    QTimer.singleShot(0, answer)


def press_in_dialog(start, then=lambda: None):
    """Presses a button of the question that is about to be asked. Gives a list for its text."""
    asked = []

    def press():
        box = QApplication.activeModalWidget()
        asked.append(box.text())
        then()
        next(each for each in box.buttons() if each.text().lstrip("&").startswith(start)).click()

    QTimer.singleShot(0, press)
    return asked


def open_dialog(window):
    return next(dialog for dialog in window.window.findChildren(QDialog) if dialog.isVisible())


@contextlib.contextmanager
def unanswered_dialogs_fail(patience_ms=15_000):
    """A modal dialog that nothing answers would block the tests for ever, so it is cancelled."""
    seen = None
    cancelled = []

    def look():
        nonlocal seen
        dialog = QApplication.activeModalWidget()
        if dialog is not None and dialog is seen:
            cancelled.append(dialog.windowTitle())
            dialog.reject()
        seen = dialog

    timer = QTimer(interval=patience_ms)
    timer.timeout.connect(look)
    timer.start()
    try:
        yield
    finally:
        timer.stop()
    if cancelled:
        pytest.fail(f"Nothing answered the dialog: {', '.join(cancelled)}", pytrace=False)
