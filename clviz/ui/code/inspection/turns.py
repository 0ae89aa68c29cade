"""A slider for each loop that a followed work-item goes round."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QSlider, QWidget

from clviz.model.inspection import TrailLoop
from clviz.ui.widgets import having, label

MOST_LOOPS = 6


class TurnSliders(QWidget):
    """The sliders are kept and relabelled, so that one can be dragged while the others change."""

    turned = Signal(object, int)  # a TrailLoop, and its turn from 0

    def __init__(self) -> None:
        super().__init__()
        self.loops: list[TrailLoop] = []
        self.sliders = [QSlider(Qt.Orientation.Horizontal) for _ in range(MOST_LOOPS)]
        self.labels = [label() for _ in self.sliders]
        grid = having(QGridLayout(self), verticalSpacing=0, horizontalSpacing=10)
        grid.setContentsMargins(0, 0, 0, 0)
        for row, (text, slider) in enumerate(zip(self.labels, self.sliders, strict=True)):
            grid.addWidget(slider, row, 0)
            grid.addWidget(text, row, 1)
            slider.valueChanged.connect(lambda turn, row=row: self._turn(row, turn))
        grid.setColumnStretch(0, 1)
        grid.setColumnStretch(1, 2)

    def show_loops(self, lengths: Mapping[TrailLoop, int], turns: Mapping[TrailLoop, int]) -> None:
        self.loops = [loop for loop, length in lengths.items() if length > 1][:MOST_LOOPS]
        for row, (text, slider) in enumerate(zip(self.labels, self.sliders, strict=True)):
            text.setVisible(row < len(self.loops))
            slider.setVisible(row < len(self.loops))
        for loop, text, slider in zip(self.loops, self.labels, self.sliders, strict=False):
            with QSignalBlocker(slider):
                slider.setRange(0, lengths[loop] - 1)
                slider.setValue(turns.get(loop, 0))
            name = f"loop at {loop.file}:{loop.line}"
            slider.setAccessibleName(f"Turn of the {name}")
            text.setText(f"Turn {slider.value() + 1:,} of {lengths[loop]:,} of the {name}")

    def _turn(self, row: int, turn: int) -> None:
        self.turned.emit(self.loops[row], turn)
