"""Puts the views of outputs in the window, and shows them the current run and the ticked pair."""

import functools

from clviz.analysis.explain import first_blank
from clviz.analysis.outputs.pictures import leads_with_a_picture, pictures_of
from clviz.analysis.outputs.spikes import has_spikes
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
        self._tabs = shell.tabs
        self._suited = ViewName.TRACES  # to the run that was selected last
        self._key = ""  # of that run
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
                ViewName.PICTURE,
                lambda: outputs.picture,
                tip="Pictures beside their inputs, slices of a volume, or frames to play",
                worth_showing=lambda: runs.current and pictures_of(runs.current),
            ),
            Tab(
                WorkspaceName.OUTPUT,
                ViewName.RASTER,
                lambda: outputs.raster,
                tip="Each spike as a dot, under the rate of the population",
                worth_showing=lambda: (
                    runs.current and any(map(has_spikes, runs.current.channels.values()))
                ),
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
        runs.current_changed.connect(self._choose_view)
        runs.changed.connect(self._show_pair)
        announcer().applied.connect(outputs.set_theme)

    def _choose_view(self, run: BaseRun | None) -> None:
        """A view that the user chose stays, unless it has nothing to show of this run."""
        if run is None or not run.outputs:
            return
        before = self._suited
        comes_alone = run.key != self._key and self._runs.ticked == [run]
        self._suited = _suited_to(run)
        self._key = run.key
        shown = self._tabs.workspaces[WorkspaceName.OUTPUT].current.name
        is_outdated = self._suited != before and shown in (before, ViewName.TRACES)
        if is_outdated or (comes_alone and shown == ViewName.SIDE_BY_SIDE):
            self._tabs.put_in_front(self._suited)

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
            self._outputs.show_pair(latest[0], latest[1], self._runs.names)
        else:
            self._outputs.show_pair(None, None)


def _suited_to(run: BaseRun) -> ViewName:
    """A NaN in one item of many is on no trace, but the heat map has it on its row."""
    if leads_with_a_picture(run):
        return ViewName.PICTURE
    blank = first_blank(run)
    primary = next(iter(run.outputs))
    if blank and (blank.kind, blank.output) == ("non-finite", primary) and not run.damage:
        output = run.outputs[primary]
        return ViewName.HEAT_MAP if output.timed and output.count > 2 else ViewName.TRACES
    return ViewName.TRACES
