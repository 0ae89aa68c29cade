"""What a bookmark keeps of a tab, unless the tab speaks for itself with `view_state`."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QTabWidget, QWidget

from clviz.ui.workbench import Workbench


class SweepState:
    def __init__(self, bench: Workbench) -> None:
        self._panel = bench.features["sweep"].panel

    def view_state(self) -> dict[str, Any]:
        panel = self._panel
        return {
            "sweep": panel.sweep and panel.sweep.key,
            "view": panel.view.currentText(),
            "metric": panel.chosen_metric,
            "along": panel.along.currentData(),
            "where": dict(panel.where),
        }

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        panel, where = self._panel, state.get("where")
        panel.show_sweep(str(state.get("sweep")))
        for box, key in ((panel.timed, "metric"), (panel.along, "along")):
            if (index := box.findData(str(state.get(key)))) >= 0:
                box.setCurrentIndex(index)
        if (sweep := panel.sweep) and isinstance(where, dict):
            panel.where = {axis: at for axis, at in where.items() if axis in sweep.axes and at in sweep.values(axis)}
        panel.show_view(str(state.get("view")))


class CompareState:
    def __init__(self, bench: Workbench) -> None:
        self._comparing, self._runs = bench.features["compare"], bench.runs

    def view_state(self) -> dict[str, Any]:
        pair = self._comparing.panel.pair
        return {"runs": [run.key for run in pair or ()]}

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        match state.get("runs"):
            case [str(baseline), str(run)] if self._runs.get(baseline):
                self._runs.choose(run)
                if self.view_state()["runs"] != [baseline, run]:
                    self._comparing.pin(baseline)


class PagesState:
    """Of any other tab: which of its own pages are in front."""

    def __init__(self, tab: QWidget) -> None:
        self._books = tab.findChildren(QTabWidget)

    def view_state(self) -> dict[str, Any]:
        return {"pages": [book.currentIndex() for book in self._books]}

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        pages = state.get("pages")
        for book, page in zip(self._books, pages if isinstance(pages, list) else (), strict=False):
            if isinstance(page, int) and 0 <= page < book.count():
                book.setCurrentIndex(page)


def state_keeper(bench: Workbench, view: str) -> Any:
    tab = bench.tabs.view(view)
    if hasattr(tab, "view_state") and hasattr(tab, "restore_view_state"):
        return tab
    keeper = {"sweep": SweepState, "compare": CompareState}.get(view)
    return keeper(bench) if keeper else PagesState(tab)


def mark_controls(bench: Workbench) -> None:
    """The toolbars of the Sweep and Study tabs, and the sweep's form."""
    controls = []
    if "sweep" in bench.tabs.built:
        panel = bench.features["sweep"].panel
        controls += [panel.widget(0), panel.chooser.parentWidget()]
    if "study" in bench.tabs.built:
        controls += [bench.features["studies"].panel.studies.parentWidget()]
    for widget in controls:
        widget.setProperty("control", True)
