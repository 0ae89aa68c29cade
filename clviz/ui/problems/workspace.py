"""The Problems workspace, and the ways from a problem to its sample, its line and its fix."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clviz.analysis.outputs.pictures import shape_of
from clviz.checks.report import Place
from clviz.model.finding import Finding
from clviz.ui.code.source import Remark, SourcePanel
from clviz.ui.output.sheet import Sample
from clviz.ui.output.views import OutputViews
from clviz.ui.problems.catalogue import Catalogue
from clviz.ui.problems.checking import Checking
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.theme import announcer

if TYPE_CHECKING:
    from clviz.ui.problems.panel import ProblemsPanel
    from clviz.ui.problems.probes import ProbesPanel


class ProblemsWorkspace:
    """Keeps the list, its count and the marks in the editor's margin on the catalogue."""

    def __init__(
        self,
        shell: Shell,
        catalogue: Catalogue,
        checking: Checking,
        outputs: OutputViews,
        source: SourcePanel,
    ) -> None:
        self._shell = shell
        self._catalogue = catalogue
        self._checking = checking
        self._outputs = outputs
        self._source = source
        self._list: Tab[ProblemsPanel] = Tab(
            WorkspaceName.PROBLEMS,
            ViewName.FINDINGS,
            self._make_list,
            label="List",
            tip="All that was found, worst first, with the evidence",
            state=lambda: self.panel,
            heading=self._heading,
            worth_showing=lambda: catalogue.faults,
        )
        self._probes: Tab[ProbesPanel] = Tab(
            WorkspaceName.PROBLEMS,
            ViewName.CHECK,
            self._make_probes,
            label="Probes",
            tip="What each of Check's probes found on each device",
            worth_showing=lambda: catalogue.report,
        )
        shell.tabs.add(self._list)
        shell.tabs.add(self._probes)
        catalogue.changed.connect(self._follow)
        checking.started.connect(self._check_started)
        checking.finished.connect(lambda: self.panel.choose_from_check())

    @property
    def panel(self) -> ProblemsPanel:
        return self._list.panel

    @property
    def probes(self) -> ProbesPanel:
        return self._probes.panel

    def explain(self, sample: Sample | None = None) -> None:
        """The worst problem, or the one behind a bad sample."""
        self._shell.tabs.show_view(ViewName.FINDINGS)
        self.panel.explain(sample)

    def show_samples(self, finding: Finding) -> None:
        """In Output. The finding is one of the selected run's."""
        run = self._shell.runs.current
        if run is None or finding.output not in run.outputs:
            return
        is_image = shape_of(run, finding.output)
        self._shell.tabs.show_view(ViewName.PICTURE if is_image else ViewName.TRACES)
        self._outputs.go_to(finding.output, finding.item, finding.step)
        self._outputs.mark_items(finding.item_ranges, run.items_per_group(finding.output))

    def _heading(self) -> str:
        catalogue = self._catalogue
        if catalogue.run:
            return f"Problems: {catalogue.run.title}"
        return f"Problems: {catalogue.report.program.name}" if catalogue.report else "Problems"

    def _make_list(self) -> ProblemsPanel:
        from clviz.ui.problems.panel import ProblemsPanel

        shell = self._shell
        panel = ProblemsPanel(self._catalogue)
        panel.check_button.clicked.connect(lambda: shell.actions.trigger("check"))
        panel.evidence.fix_wanted.connect(lambda: shell.tabs.show_view(ViewName.HOST_CODE))
        panel.evidence.samples_wanted.connect(self.show_samples)
        panel.evidence.place_wanted.connect(self._go_to)
        self._keep_up(panel)
        return panel

    def _make_probes(self) -> ProbesPanel:
        from clviz.ui.problems.probes import ProbesPanel

        panel = ProbesPanel(self._catalogue)
        panel.check_button.clicked.connect(lambda: self._shell.actions.trigger("check"))
        self._keep_up(panel)
        return panel

    def _keep_up(self, panel: ProblemsPanel | ProbesPanel) -> None:
        def show_progress() -> None:
            panel.show_progress(self._checking.doing, self._shell.worker.busy)

        self._checking.progressed.connect(show_progress)
        self._shell.worker.busy_changed.connect(show_progress)
        announcer().applied.connect(panel.set_theme)
        show_progress()

    def _check_started(self) -> None:
        if self._shell.tabs.current is not self._probes:
            self._shell.tabs.show_view(ViewName.FINDINGS)
            self.panel.entries.setFocus()

    def _follow(self) -> None:
        faults = self._catalogue.faults
        self._shell.tabs.set_count(WorkspaceName.PROBLEMS, len(faults))
        self._source.show_remarks(
            [
                Remark(place.file, place.line, fault.remark(place), fault.files[place.file])
                for fault in faults
                for place in fault.places
            ]
        )

    def _go_to(self, place: Place) -> None:
        self._shell.tabs.show_view(ViewName.SOURCE)
        self._source.go_to(place.file, place.line)
