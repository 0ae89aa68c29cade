"""Puts the views of outputs in the window, and shows them the current run and the ticked pair."""

import functools

from clviz.model.run import BaseRun
from clviz.ui.output.views import OutputViews
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.theme import announcer
from clviz.ui.widgets import later

BUILD_AFTER_MS = 120


class OutputTabs:
    """Every view shows the selected run. Side by side adds the last other one that is ticked."""

    def __init__(self, shell: Shell, outputs: OutputViews) -> None:
        runs = shell.runs
        self._runs = runs
        self._outputs = outputs
        self._pair: list[BaseRun] = []
        for tab in (
            Tab(
                WorkspaceName.OUTPUT,
                ViewName.TRACES,
                lambda: outputs.traces,
                tip="Chosen items in full, over the density of all of them",
            ),
            Tab(
                WorkspaceName.OUTPUT,
                ViewName.HEAT_MAP,
                lambda: outputs.heat_map,
                tip="Every item at once",
            ),
            Tab(
                WorkspaceName.OUTPUT,
                ViewName.DIFFERENCE,
                lambda: outputs.difference,
                tip="Where the output departs from the reference, and how",
                worth_showing=lambda: runs.current and runs.current.damage,
            ),
            Tab(
                WorkspaceName.OUTPUT,
                ViewName.SIDE_BY_SIDE,
                lambda: outputs.side_by_side,
                tip="This run, a ticked one and their difference, on linked axes",
                heading=lambda: ViewName.SIDE_BY_SIDE.label,
                worth_showing=lambda: len(runs.ticked) > 1,
            ),
        ):
            shell.tabs.add(tab)
        # While the devices are being found, so that neither the start nor a first Run waits.
        build = functools.partial(shell.tabs.view, ViewName.TRACES)
        shell.window.started.connect(lambda: later(BUILD_AFTER_MS, shell.window, build))
        runs.current_changed.connect(outputs.show_run)
        runs.changed.connect(self._show_pair)
        announcer().applied.connect(outputs.set_theme)

    def _show_pair(self) -> None:
        ticked = [run for run in self._runs.ticked if not run.running]
        selected = self._runs.current
        latest = ticked[-2:]
        if selected and not selected.running and selected not in latest:
            partner = ticked[-1:]
            latest = [run for run in self._runs.all if run in (selected, *partner)]
        if latest == self._pair:
            return
        self._pair = latest
        if len(latest) == 2:
            self._outputs.show_pair(*latest)
        else:
            self._outputs.show_pair(None, None)
