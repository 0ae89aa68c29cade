"""What the shell offers the parts of the window.

A part is a class that adds its tabs and actions when it is built. It gets the `Shell`, and anything
else that it needs as further arguments. `clviz.ui.workbench` builds them all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from PySide6.QtCore import QObject, Signal

from clviz.model.device import Device
from clviz.model.errors import ClvizError, Diagnostic, StoppedError
from clviz.model.machine import Machine
from clviz.ui.shell.actions import Actions
from clviz.ui.shell.choices import Choices
from clviz.ui.shell.run_list import RunList
from clviz.ui.shell.settings import Settings
from clviz.ui.shell.tabs import Tabs
from clviz.ui.shell.window import MainWindow
from clviz.ui.shell.wording import message_of
from clviz.ui.shell.worker import Worker


class Messages:
    """Tells the user things: news in the status bar, and errors in the banner."""

    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._is_progress = False

    @property
    def said(self) -> str:
        return self._window.status.text()

    def say(self, text: str) -> None:
        self._is_progress = False
        self._window.status.setText(text)

    def say_progress(self, text: str) -> None:
        self.say(text)
        self._is_progress = True

    def end_progress(self) -> None:
        """Anything that has been said since stays."""
        if self._is_progress:
            self.say("")

    def show_error(self, error: ClvizError) -> None:
        if isinstance(error, StoppedError):
            self.say(message_of(error))
        else:
            self._window.banner.show_error(error)


@dataclass(frozen=True)
class Shell:
    """The services that nearly every part needs. No part can be reached through it."""

    window: MainWindow
    tabs: Tabs
    actions: Actions
    messages: Messages
    settings: Settings
    worker: Worker
    choices: Choices
    runs: RunList


class KnownDevices(QObject):
    """The devices that can be used: this machine's, and those of machines that were added.

    There are none until the engine has answered.
    """

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.all: list[Device] = []
        self.machines: list[Machine] = []  # the other ones

    def has(self, key: str | None) -> bool:
        return any(device.key == key for device in self.all)


class OpenLaunch(Protocol):
    """If a capture is selected, makes one of its launches the chosen kernel. Then it calls back.

    A kernel that the user has chosen since then stays, unless the work is asked of the run itself.
    """

    def __call__(self, then: Callable[[], None], *, is_asked_of_the_run: bool) -> None: ...


class Editor(Protocol):
    """What the shell needs of the place where kernels are edited."""

    @property
    def is_modified(self) -> bool: ...

    def isVisible(self) -> bool: ...

    def save(self) -> bool: ...

    def confirm_leave(self) -> bool: ...

    def show_diagnostics(self, diagnostics: Sequence[Diagnostic]) -> None: ...
