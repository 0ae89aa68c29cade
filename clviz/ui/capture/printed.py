"""A capture's command and what it printed, with the way to a plot of one of its buffers."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from clviz.captures.result import Capture
from clviz.ui.console import Console
from clviz.ui.widgets import ElidingLabel, having, menu_button, tip

MOST_OFFERED = 40


class PrintedPanel(QWidget):
    """A capture from the command line has no text, since the program kept its own streams."""

    watch_wanted = Signal(str)  # KERNEL.ARG

    def __init__(self) -> None:
        super().__init__()
        self.command = having(ElidingLabel(), objectName="heading")
        self.watch_button, self.watch_menu = menu_button(
            "Plot a buffer ▾", "Capture again, and record each read-back of a buffer"
        )
        self.watch_button.setObjectName("outlined")
        self.watch_menu.triggered.connect(lambda entry: self.watch_wanted.emit(entry.data()))
        self.console = Console()
        top = having(QWidget(), objectName="sheet")
        row = QHBoxLayout(top)
        row.setContentsMargins(0, 5, 11, 3)
        row.addWidget(self.command, 1)
        row.addWidget(self.watch_button)
        layout = having(QVBoxLayout(self), spacing=1)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(top)
        layout.addWidget(self.console, 1)

    def show_capture(self, capture: Capture | None) -> None:
        command = capture.spec.command_text if capture else ""
        if capture and capture.failed and capture.spec.folder:  # a common cause
            command += f", run in {capture.spec.folder}"
        self.command.setText(command)
        self.command.setToolTip(tip(command))
        self.console.show_log(capture.log if capture else "")
        self.console.setPlaceholderText(_why_nothing(capture))
        arguments = capture.facts.watchable[:MOST_OFFERED] if capture else ()
        self.watch_menu.clear()
        for argument in arguments:
            self.watch_menu.addAction(argument.replace("&", "&&")).setData(argument)
        self.watch_button.setVisible(bool(arguments))


def _why_nothing(capture: Capture | None) -> str:
    if capture is None:
        return "Capture a program to see what it prints."
    if capture.facts.printing_kept:
        return "The program printed nothing."
    return "The program printed to its own terminal, so none of that is here."
