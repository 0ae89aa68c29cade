"""A talk with no bookmarks: each view that has something for an audience, and each page of a study."""

from clviz.store.bundle import own_sweeps
from clviz.ui.workbench import Workbench


def _has_something(bench: Workbench, view: str) -> bool:
    run = bench.runs.current
    wanted: dict[str, object] = {
        "difference": run and run.damage,
        "side-by-side": len(bench.runs.ticked) > 1,
        "findings": run and run.findings,
        "launch": False,
        "check": "check" in bench.tabs.built,
        "sweep": own_sweeps(bench.bundle()),
        "compare": len(bench.runs.all) > 1,
        "study": bench.studies,
    }
    return bool(wanted.get(view, run))


def step_view(bench: Workbench, by: int) -> None:
    """It stops at either end, as bookmarks do."""
    tabs = bench.tabs
    if tabs.current_name == "study" and bench.features["studies"].panel.turn(by):
        return
    for index in range(tabs.currentIndex() + by, tabs.count() if by > 0 else -1, by):
        if tabs.isTabVisible(index) and _has_something(bench, tabs.names[index]):
            tabs.setCurrentIndex(index)
            return
    bench.say(f"This is the {'last' if by > 0 else 'first'} view.")
