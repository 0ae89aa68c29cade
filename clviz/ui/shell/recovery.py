"""Keeps a copy of whatever is unsaved, and offers it at the next start. So Quit seldom has to ask anything."""

import threading
from datetime import datetime
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton

from clviz.model.units import count, size
from clviz.store.bundle import Bundle, contents
from clviz.ui.shell.files import Files
from clviz.ui.shell.worker import Job
from clviz.ui.widgets import ask, label
from clviz.ui.workbench import Workbench

if TYPE_CHECKING:
    from clviz.store.recovery import Leftover, SpareCopies

ORDER = 27
LOOK_EVERY_MS = 3000  # for sweeps in progress and for bookmarks; a run is copied as soon as it ends
SAVE = "Save..."
DISCARD = "Quit without saving"


def _describe(leftover: "Leftover") -> str:
    runs = count(leftover.runs, "run") + " and other work" * leftover.has_more
    what = runs if leftover.runs else "sweeps, studies or bookmarks"
    return f"{what} from {datetime.fromtimestamp(leftover.modified_s):%a %d %b, %H:%M}"


class Offer(QFrame):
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
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._files: Files = bench.features["files"]
        self._keeper: SpareCopies | None = (
            None  # None in a screenshot, which must leave nothing behind
        )
        self._lock = threading.Lock()
        self._asked = Bundle()
        self._whole = True
        self._closed = False
        self._adopted: list[Leftover] = []  # deleted once this window has its own copies of them
        self.offer: Offer | None = None
        self._timer = QTimer(bench, interval=LOOK_EVERY_MS)
        self._timer.timeout.connect(self._update)
        self._menu = bench.actions.menu("File/Recover unsaved work", 10)
        self._menu.aboutToShow.connect(self._fill_menu)
        bench.started.connect(self._start)

    def _start(self) -> None:
        from clviz.store.recovery import SpareCopies, leftovers

        bench = self._bench
        self._keeper = SpareCopies()
        # After the event in hand, by when a file that is being opened has been marked as saved.
        for changed in (bench.runs.finished, bench.runs.removed):
            changed.connect(lambda _: QTimer.singleShot(0, bench, self._update))
        self._files.on_saved.append(self._update)
        bench.close_guards.append(self._may_close)
        bench.closed.connect(self._close)
        self._timer.start()
        self._files.disk.submit("", leftovers, self._greet)

    def _update(self) -> None:
        if self._closed or (
            (unsaved := self._files.unsaved()) == self._asked and not self._adopted
        ):
            return
        self._asked = unsaved
        adopted = self._adopted
        self._adopted = []
        if (
            unsaved.sweeps or unsaved.studies
        ):  # one may hold the worker for minutes, and a crash would lose it all
            self._files.disk.submit("", lambda: self._keep(unsaved, adopted), self._kept)
        else:  # between jobs, so that no measurement shares the machine with the writing
            self._bench.worker.submit(
                Job(lambda *_: self._keep(unsaved, adopted), self._kept, quiet="recovery")
            )

    def _keep(self, unsaved: Bundle, adopted: "list[Leftover]") -> bool:
        with self._lock:
            if (
                self._keeper is None or unsaved is not self._asked
            ):  # a later call has the later state
                self._adopted += adopted
                return self._whole
            if whole := self._keeper.keep(unsaved):
                for leftover in adopted:
                    leftover.discard()
            return whole

    def _kept(self, whole: bool) -> None:
        if self._whole and not whole:
            self._bench.say(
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
        question = f"Unsaved: {contents(self._asked)}. There is no room to keep all of it for the next start."
        if (
            answer := ask(self._bench.window, "Save before quitting?", question, [SAVE, DISCARD])
        ) == SAVE:
            self._files.save_as()  # and stay, so that a save that fails is seen
        return answer == DISCARD

    def _close(self) -> None:
        self._timer.stop()
        self._closed = True
        self._keep_now()
        if self._keeper:
            self._keeper.close()

    def _greet(self, found: "list[Leftover]") -> None:
        if crashed := next((leftover for leftover in found if leftover.crashed), None):
            self.offer = Offer(f"clviz did not close properly. It kept {_describe(crashed)}.")
            self.offer.recover.clicked.connect(lambda: self.recover(crashed))
            self.offer.discard.clicked.connect(lambda: crashed.discard())
            self.offer.later.clicked.connect(lambda: crashed.mark_offered())
            self._bench.window.centre_layout.insertWidget(0, self.offer)
        elif found and not self._bench.window.status.text():
            self._bench.say(f"Kept {_describe(found[0])}: see File, Recover unsaved work.")

    def recover(self, leftover: "Leftover") -> None:
        def show(found: tuple[Bundle, list[str]]) -> None:
            bundle, problems = found
            leftover.mark_offered()
            self._bench.show_bundle(bundle)
            self._bench.say(f"Recovered {contents(bundle)}, not yet saved.")
            if problems:
                self._bench.show_error(
                    f"{count(len(problems), 'part')} could not be recovered. {problems[0]}"
                )
            else:
                self._adopted.append(leftover)

        if self.offer:
            self.offer.hide()
        self._files.disk.submit("Recovering", leftover.load, show)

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

    def _discard(self, found: "list[Leftover]") -> None:
        question = (
            "Delete all the unsaved work that earlier windows left? It cannot be brought back."
        )
        if ask(self._bench.window, "Discard unsaved work?", question, ["Discard"]):
            for leftover in found:
                leftover.discard()


def install(bench: Workbench) -> Recovery:
    return Recovery(bench)
