"""Lends the timing docks' room to a tab with `wants_room`: they are about single runs, and its chart is not."""

from PySide6.QtWidgets import QDockWidget

from clviz.model.run import Run
from clviz.ui.workbench import Workbench

ORDER = (
    6  # on closing, the docks come back after a talk has ended and before the layout is remembered
)


class Room:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._hidden: set[QDockWidget] = set()
        bench.tabs.currentChanged.connect(lambda _: self.follow_tab())
        bench.runs.current_changed.connect(self._show_live)
        bench.closed.connect(self.give_back)
        for (
            dock
        ) in bench.window.docks.values():  # once the user has shown or closed one, it is theirs
            dock.toggleViewAction().triggered.connect(
                lambda _=False, dock=dock: self._hidden.discard(dock)
            )

    def follow_tab(self) -> None:
        tabs = self._bench.tabs
        docks = self._bench.window.docks
        if (
            self._bench.features["present"].is_on or self._bench.worker.closed
        ):  # a talk arranges the docks itself
            return
        if not getattr(tabs.built.get(tabs.current_name), "wants_room", False):
            self.give_back()
            return
        for dock in (docks["breakdown"], docks["timeline"]):
            if not (dock.isHidden() or dock.isFloating()):
                self._hidden.add(dock)
                dock.hide()

    def give_back(self) -> None:
        while self._hidden:
            self._hidden.pop().show()

    def _show_live(self, run: Run | None) -> None:
        if run and run.running:
            self.give_back()


def install(bench: Workbench) -> Room:
    return Room(bench)
