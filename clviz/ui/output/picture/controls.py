"""The bars above and below the pictures. They show a look, and ask the selection to change it."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QPushButton, QSizePolicy, QWidget

from clviz.ui.charts.chooser import Chooser
from clviz.ui.charts.scrubber import Scrubber
from clviz.ui.output.picture.contrast import Contrast
from clviz.ui.widgets import having, label

FRAME_MS = 30
COMPANY = {"alone": "Alone", "input": "With its input", "stages": "Every stage"}
COLOUR_MAPS = {"grey": "Grey", "spectrum": "Spectrum", "heat": "Heat", "diverging": "Diverging"}


def _row(holder: QWidget, widgets: Sequence[QWidget], stretching: QWidget) -> QHBoxLayout:
    holder.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    row = QHBoxLayout(holder)
    row.setContentsMargins(8, 3, 8, 3)
    row.setSpacing(8)
    for widget in widgets:
        row.addWidget(widget, int(widget is stretching))
    return row


class PictureBar(QWidget):
    """Which picture, in what company, and how it is coloured."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("control", True)
        self.picture = Chooser("The picture to show", least=1)
        self.sides = having(
            QLineEdit(), accessibleName="Width, height and depth", placeholderText="640 x 480"
        )
        self.sides.setToolTip(
            "Width x height, or width x height x depth. Type another to fold it so."
        )
        self.sides.setFixedWidth(self.fontMetrics().horizontalAdvance("000 x 000 x 000") + 16)
        self.company = Chooser("What to show beside it")
        self.part = Chooser("Colour, or one number of each pixel")
        self.colours = Chooser("Colour map")
        self.contrast = having(Contrast(), maximumWidth=420)
        widgets = (self.picture, self.sides, self.company, self.part, self.colours, self.contrast)
        _row(self, widgets, self.contrast).addStretch()


class Stepper(QWidget):
    """A slider through frames or slices, with Play."""

    moved = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.play_button = having(QPushButton("Play"), accessibleName=f"Play the {name}")
        self.play_button.setMinimumWidth(self.fontMetrics().horizontalAdvance("Pause") + 36)
        self.scrubber = Scrubber(name.capitalize())
        self.place = having(
            label(), alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        )
        self.row = _row(self, (self.play_button, self.scrubber, self.place), self.scrubber)
        self._timer = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        self.play_button.clicked.connect(lambda: self.set_playing(not self.playing))
        self.scrubber.valueChanged.connect(self.moved)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def show_place(self, index: int, length: int, text: str, widest: str) -> None:
        with QSignalBlocker(self.scrubber):
            self.scrubber.setMaximum(length - 1)
            self.scrubber.setPageStep(max(1, length // 10))
            self.scrubber.setValue(index)
        # Text that changes in every frame must not move the slider.
        self.place.setFixedWidth(self.fontMetrics().horizontalAdvance(widest) + 8)
        self.place.setText(text)

    def set_playing(self, on: bool) -> None:
        if on and self.scrubber.value() == self.scrubber.maximum():
            self.scrubber.setValue(0)
        if on:
            self._timer.start()
        else:
            self._timer.stop()
        self.play_button.setText("Pause" if on else "Play")

    def hideEvent(self, event: QHideEvent) -> None:
        self.set_playing(False)

    def _advance(self) -> None:
        scrubber = self.scrubber
        if not scrubber.isSliderDown():
            scrubber.setValue(scrubber.value() + 1)
            if scrubber.value() == scrubber.maximum():
                self.set_playing(False)
