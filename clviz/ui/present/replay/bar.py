"""The replay's controls: play, the scrubber, the clock and the speed."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QWidget

from clviz.analysis.time.replay import speed_text
from clviz.ui.charts.scrubber import Scrubber
from clviz.ui.theme import Theme, current
from clviz.ui.widgets import having, label

NOTCHES = 1_000_000


class ReplayBar(QWidget):
    """Shows where a replay is, and asks for changes. It keeps no time of its own."""

    sought = Signal(float)  # a share of the wall time
    speed_chosen = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("control", False)
        self.play_button = QPushButton("Pause")
        self.close_button = QPushButton("End replay")
        self.scrubber = having(
            Scrubber("Replay position"),
            maximum=NOTCHES,
            singleStep=NOTCHES // 200,
            pageStep=NOTCHES // 10,
        )
        self.speeds = QComboBox()
        self.speeds.setToolTip("Speed, and how long the replay takes at it")
        self.state = label()
        self.clock = label()
        self.speeds.setAccessibleName("Replay speed")
        self.speeds.setProperty("control", True)
        self.speeds.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.clock.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._widest_clock = ""
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 4, 10, 4)
        row.setSpacing(10)
        row.addWidget(self.play_button)
        row.addWidget(self.state)
        row.addWidget(self.scrubber, 1)
        for widget in (self.clock, self.speeds, self.close_button):
            row.addWidget(widget)
        self.scrubber.valueChanged.connect(lambda notch: self.sought.emit(notch / NOTCHES))
        self.speeds.activated.connect(
            lambda index: self.speed_chosen.emit(self.speeds.itemData(index))
        )
        self.set_theme(current())
        self.set_presenting(False)

    def set_theme(self, theme: Theme) -> None:
        self.scrubber.set_theme(theme)
        self._hold_widths()

    def set_presenting(self, on: bool) -> None:
        """With the buttons out of sight, words say what they would have shown."""
        self.state.setVisible(on)

    def offer(self, speeds: Sequence[float], wall_ns: int, widest_clock: str) -> None:
        self.speeds.clear()
        for speed in speeds:
            self.speeds.addItem(f"{speed_text(speed)} ({_span_text(wall_ns / 1e9 / speed)})", speed)
        self._widest_clock = widest_clock
        self._hold_widths()

    def show_position(self, share: float, clock: str) -> None:
        self.clock.setText(clock)
        if not self.scrubber.isSliderDown():
            with QSignalBlocker(self.scrubber):
                self.scrubber.setValue(round(share * NOTCHES))

    def show_state(self, playing: bool, speed: float) -> None:
        self.play_button.setText("Pause" if playing else "Play")
        self.speeds.setCurrentIndex(self.speeds.findData(speed))
        self.state.setText(f"Replay, {speed_text(speed)}")

    def _hold_widths(self) -> None:
        """Text that changes in every frame must not move the scrubber, nor cause a new layout."""
        metrics = self.clock.fontMetrics()
        self.clock.setFixedSize(
            metrics.horizontalAdvance(self._widest_clock) + 6, metrics.height() + 2
        )


def _span_text(seconds: float) -> str:
    if seconds < 0.95:
        return "under 1 s"
    for unit, scale in (("h", 3600), ("min", 60)):
        if seconds >= 2 * scale:
            return f"{seconds / scale:,.0f} {unit}"
    return f"{seconds:.0f} s"
