"""The banner over the workspaces: the verdict in a line, or what went wrong."""

from dataclasses import dataclass
from enum import Enum

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QPushButton, QSizePolicy

from clviz.model.errors import ClvizError
from clviz.model.finding import Verdict
from clviz.ui.shell.wording import message_of
from clviz.ui.theme import Theme, blend, current
from clviz.ui.widgets import having, label, tip

MOST_LINES = 3


class Offer(Enum):
    """The banner's buttons, from left to right, each with its text and its tooltip."""

    SHOW = ("Show", "Go to the first such sample")
    TRY_RACE = ("Try without locking", "Run again with no read blocking, and see what goes wrong")
    FORCE_RACE = ("Force the race", "Run again, and hold each read back until the host has looked")
    FIND_LINE = ("Find the line", "Run again, and follow the work-item that made the first one")
    CHECK_HOST = ("Check the host", "Run the program again, and look for races in its calls")
    PLOT = ("Plot the buffer", "Run the program again, and record each read-back of that buffer")
    CAPTURE_AGAIN = ("Capture again", "Once you have mended the program, run it again")
    COMPARE = ("Compare", "Set its times against those of the capture that had the fault")
    WHY = ("Why?", "See the evidence, in Problems")
    FIX = ("Fix", "See the host code before and after, and run the fix")


@dataclass(frozen=True)
class Notice:
    """What the banner says."""

    word: str
    sentence: str
    tone: Verdict = "unchecked"
    offers: tuple[Offer, ...] = ()
    more: str = ""  # for the tooltip


READY = Notice("READY", "Press Run to time the kernel and check its output.")


class VerdictBanner(QFrame):
    """Says one thing at a time: an error stands in for the notice until it is dismissed."""

    error_changed = Signal(object)  # a ClvizError or None

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.has_error = False
        self.notice = READY
        self.tone: Verdict = "unchecked"
        self._theme = current()
        self._styled = ("", "")
        self.word = label()
        self.sentence = label(wrap=True, selectable=True)
        self.detail = label(wrap=True, selectable=True)
        self.buttons = {
            offer: having(QPushButton(offer.value[0]), toolTip=offer.value[1]) for offer in Offer
        }
        self.why_button = self.buttons[Offer.WHY]
        self.fix_button = self.buttons[Offer.FIX]
        self.dismiss_button = QPushButton("Dismiss")
        self.dismiss_button.clicked.connect(self.dismiss)
        buttons = having(QHBoxLayout(), spacing=6)
        for button in (*self.buttons.values(), self.dismiss_button):
            buttons.addWidget(button)
        grid = QGridLayout(self)
        grid.setContentsMargins(14, 3, 8, 3)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(2)
        grid.addWidget(self.word, 0, 0)
        grid.addWidget(self.sentence, 0, 1)
        grid.addLayout(buttons, 0, 2)
        grid.addWidget(self.detail, 1, 1, 1, 2, Qt.AlignmentFlag.AlignTop)
        grid.setColumnStretch(1, 1)
        grid.setRowMinimumHeight(0, self.why_button.sizeHint().height() + 4)
        for text in (self.sentence, self.detail):
            text.setMinimumWidth(1)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.dismiss()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self._restyle()

    def show_notice(self, notice: Notice) -> None:
        self.notice = notice
        self.dismiss()

    def dismiss(self) -> None:
        """Back to the notice alone, with no error and no detail."""
        self._show(self.notice, None)

    def show_error(self, error: ClvizError) -> None:
        message = message_of(error)
        lines = message.splitlines()
        sentence = "\n".join(line[:400] for line in lines[:MOST_LINES])
        if len(lines) > MOST_LINES:
            sentence += " ..."
        self._show(Notice("! ERROR", sentence, "corrupt", more=message[:4000]), error)

    def show_detail(self, text: str) -> None:
        """A second line, for the answer to something that the user has just asked for."""
        self.detail.setText(text)
        self.detail.setVisible(bool(text))

    def _show(self, notice: Notice, error: ClvizError | None) -> None:
        self.tone = notice.tone
        self.has_error = error is not None
        self.word.setText(notice.word)
        self.sentence.setText(notice.sentence)
        self.sentence.setToolTip(tip(notice.more or notice.sentence))
        for offer, button in self.buttons.items():
            button.setVisible(offer in notice.offers)
        self.dismiss_button.setVisible(self.has_error)
        self.show_detail("")
        self._restyle()
        self.error_changed.emit(error)

    def _restyle(self) -> None:
        # Restyling is too slow for every live update.
        if self._styled == (self.tone, self._theme.name):
            return
        self._styled = self.tone, self._theme.name
        colour = self._theme.verdicts[self.tone]
        tint = blend(self._theme.window, colour, 0.12)
        self.setStyleSheet(f"#banner {{ background: {tint}; border-left: 4px solid {colour}; }}")
        self.word.setStyleSheet(f"color: {colour}; font-weight: 700")
