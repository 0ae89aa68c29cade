"""The Study tab before any study has run: the questions, each one click from its answer."""

import functools

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QScrollArea, QWidget

from clviz.reader.study_file import known_studies, title_of
from clviz.ui.widgets import label

INTRODUCTION = (
    "A study answers one question by measuring it on this machine's devices. "
    "The quick sizes take under a minute. Full size can take several minutes, and Stop keeps what there is."
)


class StudyChooser(QScrollArea):
    chosen = Signal(str, bool)  # the study's name, and whether to use its quick sizes

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.buttons: dict[tuple[str, bool], QPushButton] = {}
        holder = QWidget(maximumWidth=round(self.fontMetrics().height() * 56))
        grid = QGridLayout(holder)
        grid.setContentsMargins(24, 18, 24, 12)
        grid.setVerticalSpacing(10)
        grid.addWidget(label(INTRODUCTION, wrap=True, muted=True), 0, 0, 1, 3)
        for row, (name, path) in enumerate(known_studies().items(), 1):
            title = title_of(path) or name
            grid.addWidget(label(title, wrap=True), row, 0)
            for column, (text, quick) in enumerate((("Quick", True), ("Full size", False)), 1):
                button = self.buttons[name, quick] = QPushButton(text)
                button.setAccessibleName(f"{text}: {title}")
                button.clicked.connect(functools.partial(self._choose, name, quick))
                grid.addWidget(button, row, column)
        grid.setColumnStretch(0, 1)
        grid.setRowStretch(grid.rowCount(), 1)
        self.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.setWidget(holder)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _choose(self, name: str, quick: bool, *_: object) -> None:
        self.chosen.emit(name, quick)
