"""What Output shows until there is a run: the ways in."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QScrollArea, QVBoxLayout, QWidget

from clviz.ui.widgets import ElidingLabel, having, label

HEADING = "Where did the time go, and is the output right?"
COLUMN_PX = 560


@dataclass(frozen=True)
class WayIn:
    """One way to a first run."""

    title: str
    text: str
    do: Callable[[], object]


class WayButton(QPushButton):
    """A title over a line of explanation."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("way-in")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAutoDefault(True)  # so that Enter presses it
        self.title = having(ElidingLabel(), objectName="way-title")
        self.explanation = ElidingLabel(muted=True)
        lines = having(QVBoxLayout(self), spacing=2)
        lines.setContentsMargins(16, 11, 16, 11)
        lines.setSizeConstraint(QVBoxLayout.SizeConstraint.SetMinimumSize)
        for line in (self.title, self.explanation):
            line.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            lines.addWidget(line)

    def show_way(self, way: WayIn) -> None:
        self.title.setText(way.title)
        self.explanation.setText(way.text)
        self.setAccessibleName(way.title)
        self.setAccessibleDescription(way.text)


class Welcome(QScrollArea):
    """A list of ways in. Each is asked afresh what it offers, at `refresh`."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.buttons: list[WayButton] = []
        self._ways: list[Callable[[], WayIn]] = []
        heading = having(label(HEADING, wrap=True), objectName="welcome-heading")
        middle = having(QWidget(), maximumWidth=COLUMN_PX)
        self._list = having(QVBoxLayout(), spacing=8)
        column = having(QVBoxLayout(middle), spacing=14)
        column.addStretch(2)
        column.addWidget(heading)
        column.addLayout(self._list)
        column.addStretch(3)
        page = having(QWidget(), objectName="welcome")
        row = QHBoxLayout(page)
        row.addStretch()
        row.addWidget(middle, 1)
        row.addStretch()
        self.setWidget(page)

    def add(self, way: Callable[[], WayIn]) -> None:
        button = WayButton()
        button.clicked.connect(lambda: way().do())
        button.show_way(way())
        self._ways.append(way)
        self.buttons.append(button)
        self._list.addWidget(button)

    def refresh(self) -> None:
        for button, way in zip(self.buttons, self._ways, strict=True):
            button.show_way(way())
