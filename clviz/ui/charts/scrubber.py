"""The slider that moves through a replay, frames or slices."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QSlider

from clviz.ui.theme import Theme, current


class Scrubber(QSlider):
    """Jumps to wherever it is pressed, where Qt's own slider moves by a page."""

    def __init__(self, name: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMinimumWidth(120)
        self.setAccessibleName(name)
        self._handle_px = 0
        self.set_theme(current())

    def set_theme(self, theme: Theme) -> None:
        radius = round(theme.font_pt * 0.7)
        groove = 2 * round(theme.line_width + 0.5)
        self._handle_px = 2 * radius
        self.setFixedHeight(2 * radius + 4)
        self.setStyleSheet(
            f"QSlider::groove {{ height: {groove}px; background: {theme.phases['idle']}; }}"
            f"QSlider::sub-page {{ background: {theme.accent}; }}"
            f"QSlider::handle {{ width: {2 * radius}px; margin: -{radius - groove // 2}px 0;"
            f" border-radius: {radius}px; background: {theme.accent}; }}"
            f"QSlider::handle:focus {{ background: {theme.text}; }}"
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            track_px = max(1, self.width() - self._handle_px)
            share = (event.position().x() - self._handle_px / 2) / track_px
            self.setValue(round(self.maximum() * min(max(share, 0.0), 1.0)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)
