"""What a captured program has printed."""

import re

from PySide6.QtWidgets import QPlainTextEdit

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)  # as a progress bar is


class Console(QPlainTextEdit):
    """It follows the end of the text, unless the user has scrolled away from there."""

    def __init__(self) -> None:
        super().__init__(readOnly=True)
        self.setObjectName("console")
        self.document().setDocumentMargin(10)
        self._log = ""
        self.setAccessibleName("What the program printed")
        self.setPlaceholderText("The program has printed nothing.")

    def show_log(self, log: str) -> None:
        if log == self._log:
            return
        self._log = log
        bar = self.verticalScrollBar()
        place = bar.value()
        was_at_end = place == bar.maximum()
        self.setPlainText(_OVERWRITTEN.sub("", _COLOUR_CODES.sub("", log)).rstrip())
        bar.setValue(bar.maximum() if was_at_end else place)
