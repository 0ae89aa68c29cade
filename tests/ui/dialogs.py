"""Answers the dialogs that the window opens."""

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


def open_dialog(window):
    return next(dialog for dialog in window.window.findChildren(QDialog) if dialog.isVisible())
