"""What a talk adds to the window: a caption, a note that comes and goes, and a black screen."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QWidget

from clviz.ui.theme import Theme
from clviz.ui.widgets import label

LONGEST_CAPTION = 200
LONG_CAPTION = 70  # from here on, smaller type keeps it to two lines
NOTE_MS = 5000


class CaptionBar(QWidget):
    """It holds the keyboard's focus, so that no view takes the clicker's keys."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setProperty("control", False)
        self.caption = label(wrap=True)
        self.place = label(muted=True)
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._font_pt = 14.0
        row = QHBoxLayout(self)
        row.setContentsMargins(16, 8, 16, 8)
        row.setSpacing(24)
        row.addWidget(self.caption, 1)
        row.addWidget(self.place)

    def set_theme(self, theme: Theme) -> None:
        self._font_pt = theme.font_pt
        self.show_caption(self.caption.text())

    def show_caption(self, text: str) -> None:
        text = " ".join(text[:LONGEST_CAPTION].split())
        scale = 1.15 if len(text) > LONG_CAPTION else 1.45
        style = f"font-size: {self._font_pt * scale:.1f}pt; font-weight: 700"
        if style != self.caption.styleSheet():
            self.caption.setStyleSheet(style)
        self.caption.setText(text)


class Note(QLabel):
    """Floats over the foot of the window, so that it never moves the plots."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self._window = window
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: #1f2937; color: #ffffff; padding: 8px 16px")
        self._timer = QTimer(self, singleShot=True, interval=NOTE_MS)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def say(self, text: str) -> None:
        self.setText(text)
        self.place()
        self.setVisible(bool(text))
        self.raise_()
        self._timer.start()

    def place(self) -> None:
        width = self._window.width()
        height = self.heightForWidth(width)
        self.setGeometry(0, self._window.height() - height, width, height)


class Blank(QWidget):
    """A black screen, which takes the audience's eyes back to the speaker."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet("background: #000000")
        self.setGeometry(0, 0, 1 << 14, 1 << 14)
        self.setCursor(Qt.CursorShape.BlankCursor)
        self.hide()

    def toggle(self) -> None:
        self.setVisible(not self.isVisible())
        self.raise_()
