"""The Code workspace: the source beside the live output, and the host code."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from clviz.model.run import Run
from clviz.ui.code.source import SourcePanel
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.theme import announcer
from clviz.ui.widgets import having, label

if TYPE_CHECKING:
    from collections.abc import Callable

    from clviz.ui.code.host_panel import HostCodePanel

NOT_RUN = "Press F5 to run this kernel. Its output is drawn here while it runs."


class SourceAndOutput(QSplitter):
    """The output is shown only while it comes from the kernel beside it."""

    def __init__(self, source: SourcePanel, preview: QWidget) -> None:
        super().__init__(childrenCollapsible=False)
        self.preview = preview
        self.placeholder = having(
            label(NOT_RUN, wrap=True, muted=True),
            alignment=Qt.AlignmentFlag.AlignCenter,
            margin=24,
            objectName="placeholder",
        )
        self._pages = QStackedWidget()
        self._pages.addWidget(self.placeholder)
        self._pages.addWidget(preview)
        self.addWidget(source)
        self.addWidget(self._pages)
        self.setSizes([6000, 4000])

    def show_output(self, shown: bool) -> None:
        self._pages.setCurrentWidget(self.preview if shown else self.placeholder)


class CodeWorkspace:
    """Builds each view when it is first wanted, and keeps it on the selected run."""

    def __init__(
        self, shell: Shell, source: SourcePanel, make_preview: Callable[[], QWidget]
    ) -> None:
        self._shell = shell
        self._source = source
        self._make_preview = make_preview
        self._editing = Tab(
            WorkspaceName.CODE,
            ViewName.SOURCE,
            self._make_editing,
            tip="The kernel and its manifest, beside the output. F5 saves, builds and runs",
        )
        self._host = Tab(
            WorkspaceName.CODE,
            ViewName.HOST_CODE,
            self._make_host,
            tip="The loop that drives the kernel, in C and in pyopencl",
            worth_showing=self._has_fix,
        )
        shell.tabs.add(self._editing)
        shell.tabs.add(self._host)

    @property
    def editing(self) -> SourceAndOutput:
        return self._editing.panel

    @property
    def host(self) -> HostCodePanel:
        return self._host.panel

    def _has_fix(self) -> bool:
        run = self._shell.runs.current
        return isinstance(run, Run) and run.plan.may_race

    def _output_belongs(self) -> bool:
        run = self._shell.runs.current
        if not isinstance(run, Run):
            return False
        return self._source.shows_stored or self._shell.choices.has_kernel_of(run)

    def _make_editing(self) -> SourceAndOutput:
        panel = SourceAndOutput(self._source, self._make_preview())

        def refresh() -> None:
            panel.show_output(self._output_belongs())

        self._shell.runs.current_changed.connect(refresh)
        self._shell.choices.changed.connect(refresh)
        self._source.pages.state_changed.connect(refresh)
        refresh()
        return panel

    def _make_host(self) -> HostCodePanel:
        from clviz.ui.code.host_panel import HostCodePanel

        shell = self._shell
        panel = HostCodePanel()
        panel.show_run(shell.runs.current)
        panel.apply_button.setDisabled(shell.worker.busy)
        panel.apply_button.clicked.connect(lambda: shell.actions.trigger("fix"))
        shell.runs.current_changed.connect(panel.show_run)
        shell.worker.busy_changed.connect(panel.apply_button.setDisabled)
        announcer().applied.connect(panel.set_theme)
        return panel
