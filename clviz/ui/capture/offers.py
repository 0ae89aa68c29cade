"""The banner's ways on from a capture: check it, plot the accused buffer, mend it, compare."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from clviz.ui.capture.capturing import Capturing, selected_capture
from clviz.ui.shell.banner import Offer
from clviz.ui.shell.running import show_side_by_side
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import ViewName

if TYPE_CHECKING:
    from clviz.captures.result import Capture
    from clviz.model.run import BaseRun


def _to_plot(capture: Capture) -> tuple[str, ...]:
    from clviz.captures.traces import accused_arguments

    if capture.spec.watch:
        return ()
    return accused_arguments(capture.findings, capture.facts.watchable)[:1]


class CaptureOffers(QObject):
    """Each is about the selected capture."""

    compare_wanted = Signal(str, str)  # the keys of a baseline and a run

    def __init__(self, shell: Shell, capturing: Capturing) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._capturing = capturing
        for offer, act in (
            (Offer.CHECK_HOST, self._check),
            (Offer.PLOT, self._plot),
            (Offer.CAPTURE_AGAIN, self._capture_again),
            (Offer.COMPARE, self._compare_with_faulty),
        ):
            self._connect(offer, act)

    def _connect(self, offer: Offer, act: Callable[[Capture], None]) -> None:
        def clicked() -> None:
            if (capture := selected_capture(self._shell)) and not self._shell.worker.busy:
                act(capture)

        self._shell.window.banner.buttons[offer].clicked.connect(clicked)

    def offers(self) -> tuple[Offer, ...]:
        capture = selected_capture(self._shell)
        if capture is None:
            return ()
        if capture.failed or not len(capture.events):
            return (Offer.CAPTURE_AGAIN,)
        if capture.verdict in ("unsafe", "corrupt"):
            if _to_plot(capture):
                return Offer.PLOT, Offer.CAPTURE_AGAIN
            return (Offer.CAPTURE_AGAIN,)
        if not capture.spec.check:
            return (Offer.CHECK_HOST,)
        return (Offer.COMPARE,) if self._faulty_before(capture) else ()

    def _faulty_before(self, capture: Capture) -> BaseRun | None:
        """The latest earlier capture of the same program that had a fault."""
        found = None
        for run in self._shell.runs.ended:
            if run.key == capture.key:
                break
            is_alike = isinstance(run, type(capture)) and run.subject == capture.subject
            if is_alike and run.verdict in ("unsafe", "corrupt"):
                found = run
        return found

    def _check(self, capture: Capture) -> None:
        def show(checked: Capture) -> None:
            if checked.verdict == "unsafe":
                self._shell.tabs.show_view(ViewName.FINDINGS)

        why = "Checking the host takes another capture."
        self._capturing.repeat(capture, why, show, check=True)

    def _plot(self, capture: Capture) -> None:
        why = "Plotting a buffer takes another capture."
        self._capturing.repeat(capture, why, watch=_to_plot(capture))

    def _capture_again(self, before: Capture) -> None:
        def show(after: Capture) -> None:
            if after.verdict == "ok" and before.records.keys() & after.records.keys():
                mended = f"The program was {before.verdict}, and is now ok."
                show_side_by_side(self._shell, before, after, mended)

        if before.failed or not len(before.events):  # its command or its folder may be wrong
            self._capturing.ask_again(before)
        else:
            self._capturing.repeat(before, then=show)

    def _compare_with_faulty(self, capture: Capture) -> None:
        if faulty := self._faulty_before(capture):
            self.compare_wanted.emit(faulty.key, capture.key)
