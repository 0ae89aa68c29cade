"""Keeps a copy of whatever is unsaved and offers it at the next start, so Quit seldom asks."""

from __future__ import annotations

import functools
import threading
from datetime import datetime
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton

from clviz.model.errors import ClvizError
from clviz.model.units import count, size
from clviz.store.bundle import Bundle, contents
from clviz.ui.shell.document import Document
from clviz.ui.shell.files import Disk, RunFiles
from clviz.ui.shell.services import Shell
from clviz.ui.shell.worker import Job
from clviz.ui.widgets import ask, label, later

if TYPE_CHECKING:
    from clviz.store.recovery import Leftover, SpareCopies

LOOK_EVERY_MS = 3000  # for sweeps in progress and for bookmarks; a run is copied as soon as it ends
SAVE = "Save..."
DISCARD = "Quit without saving"


def _describe(leftover: Leftover) -> str:
    what = count(leftover.runs, "run")
    if not leftover.runs:
        what = "sweeps, studies or bookmarks"
    elif leftover.has_more:
        what += " and other work"
    return f"{what} from {datetime.fromtimestamp(leftover.modified_s):%a %d %b, %H:%M}"


class RecoveryStrip(QFrame):
    """A strip above the verdict, which does not stand in the way of pressing Run."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = label(text, wrap=True)
        self.recover = QPushButton("Re&cover")
        self.discard = QPushButton("&Discard")
        self.later = QPushButton("&Later")
        self.recover.setObjectName("primary")
        self.later.setToolTip("It stays under File, Recover unsaved work")
        row = QHBoxLayout(self)
        row.setContentsMargins(16, 6, 8, 6)
        row.addWidget(self.text, 1)
        for button in (self.recover, self.discard, self.later):
            row.addWidget(button)
            button.clicked.connect(self.hide)


class Recovery:
    """The spare copies follow what is unsaved. An earlier window's go only once these hold them."""

    def __init__(self, shell: Shell, document: Document, files: RunFiles, disk: Disk) -> None:
        self._shell = shell
        self._document = document
        self._files = files
        self._disk = disk
        # None in a screenshot, which must leave nothing behind.
        self._keeper: SpareCopies | None = None
        self._lock = threading.Lock()
        self._asked = Bundle()
        self._whole = True
        self._closed = False
        self._adopted: list[Leftover] = []  # deleted once this window has its own copies of them
        self.offer: RecoveryStrip | None = None
        self._timer = QTimer(shell.window, interval=LOOK_EVERY_MS)
        self._timer.timeout.connect(self._update)
        self._menu = self._shell.actions.menu("File/Recover unsaved work", 10)
        self._menu.aboutToShow.connect(self._fill_menu)
        self._shell.window.started.connect(self._start)

    def _start(self) -> None:
        from clviz.store.recovery import SpareCopies, leftovers

        self._keeper = SpareCopies()
        # After the event in hand, by when a file that is being opened has been marked as saved.
        for changed in (self._shell.runs.finished, self._shell.runs.removed):
            changed.connect(lambda _: later(0, self._shell.window, self._update))
        self._files.on_saved.append(self._update)
        self._shell.window.close_guards.append(self._may_close)
        self._shell.window.closed.connect(self._close)
        self._timer.start()
        self._disk.submit("", leftovers, self._greet)

    def _update(self) -> None:
        if self._closed:
            return
        unsaved = self._files.unsaved()
        if unsaved == self._asked and not self._adopted:
            return
        self._asked = unsaved
        adopted = self._adopted
        self._adopted = []
        keep = functools.partial(self._keep, unsaved, adopted)
        if unsaved.sweeps or unsaved.studies:
            # One may hold the worker for minutes, and a crash would lose it all.
            self._disk.submit("", keep, self._kept)
        else:
            # Between jobs, so that no measurement shares the machine with the writing.
            self._shell.worker.submit(Job(lambda *_: keep(), self._kept, quiet="recovery"))

    def _keep(self, unsaved: Bundle, adopted: list[Leftover]) -> bool:
        with self._lock:
            # A later call has the later state.
            if self._keeper is None or unsaved is not self._asked:
                self._adopted += adopted
                return self._whole
            if whole := self._keeper.keep(unsaved):
                for leftover in adopted:
                    leftover.discard()
            return whole

    def _kept(self, whole: bool) -> None:
        if self._whole and not whole:
            self._shell.messages.say(
                "There is no room to keep a copy of every unsaved run. Save the ones that matter."
            )
        self._whole = whole

    def _keep_now(self) -> bool:
        self._asked = self._files.unsaved()
        adopted = self._adopted
        self._adopted = []
        return self._keep(self._asked, adopted)

    def _may_close(self) -> bool:
        if self._keep_now():
            return True
        question = (
            f"Unsaved: {contents(self._asked)}. "
            "There is no room to keep all of it for the next start."
        )
        answer = ask(self._shell.window, "Save before quitting?", question, [SAVE, DISCARD])
        if answer == SAVE:
            self._files.save_as()  # and stay, so that a save that fails is seen
        return answer == DISCARD

    def _close(self) -> None:
        self._timer.stop()
        self._closed = True
        self._keep_now()
        if self._keeper:
            self._keeper.close()

    def _greet(self, found: list[Leftover]) -> None:
        if crashed := next((leftover for leftover in found if leftover.crashed), None):
            self.offer = RecoveryStrip(
                f"clviz did not close properly. It kept {_describe(crashed)}."
            )
            self.offer.recover.clicked.connect(lambda: self.recover(crashed))
            self.offer.discard.clicked.connect(lambda: crashed.discard())
            self.offer.later.clicked.connect(lambda: crashed.mark_offered())
            self._shell.window.centre_layout.insertWidget(0, self.offer)
        elif found and not self._shell.messages.said:
            self._shell.messages.say(f"Kept {_describe(found[0])}: see File, Recover unsaved work.")

    def recover(self, leftover: Leftover) -> None:
        def show(found: tuple[Bundle, list[str]]) -> None:
            bundle, problems = found
            leftover.mark_offered()
            self._document.show_bundle(bundle)
            self._shell.messages.say(f"Recovered {contents(bundle)}, not yet saved.")
            if problems:
                lost = f"{count(len(problems), 'part')} could not be recovered. {problems[0]}"
                self._shell.messages.show_error(ClvizError(lost))
            else:
                self._adopted.append(leftover)

        if self.offer:
            self.offer.hide()
        self._disk.submit("Recovering", leftover.load, show)

    def _fill_menu(self) -> None:
        from clviz.store.recovery import leftovers

        self._menu.clear()
        found = leftovers()
        for leftover in found[:12]:
            self._menu.addAction(
                _describe(leftover), lambda *_, chosen=leftover: self.recover(chosen)
            )
        if found:
            self._menu.addSeparator()
            total = size(sum(leftover.size_bytes for leftover in found))
            self._menu.addAction(f"Discard all ({total})...", lambda: self._discard(found))
        else:
            self._menu.addAction("Nothing is left from earlier").setEnabled(False)

    def _discard(self, found: list[Leftover]) -> None:
        question = (
            "Delete all the unsaved work that earlier windows left? It cannot be brought back."
        )
        if ask(self._shell.window, "Discard unsaved work?", question, ["Discard"]):
            for leftover in found:
                leftover.discard()
