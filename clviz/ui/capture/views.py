"""The views that only a capture has: what it printed, in Output, and its kernels, in Code."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clviz.ui.capture.capturing import Capturing, selected_capture
from clviz.ui.capture.launches import OpeningLaunches, Start
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName

if TYPE_CHECKING:
    from clviz.ui.capture.kernels import KernelsPanel
    from clviz.ui.capture.printed import PrintedPanel


class CaptureViews:
    """They come to the front of their workspaces with a capture, and go with it."""

    def __init__(self, shell: Shell, capturing: Capturing, launches: OpeningLaunches) -> None:
        self._shell = shell
        self._capturing = capturing
        self._launches = launches
        self._key: str | None = ""  # of the selected capture
        self._kernel_then = ""  # the chosen one, when that capture was selected
        self._printed = Tab(
            WorkspaceName.OUTPUT,
            ViewName.PRINTED,
            self._make_printed,
            tip="The program's command, and what it printed",
            worth_showing=lambda: False,
        )
        self._kernels = Tab(
            WorkspaceName.CODE,
            ViewName.KERNELS,
            self._make_kernels,
            tip="The kernels that the program launched, each with its source",
            worth_showing=lambda: selected_capture(shell),
        )
        shell.tabs.add(self._printed)
        shell.tabs.add(self._kernels)
        shell.runs.current_changed.connect(self._follow)
        self._follow()

    @property
    def printed(self) -> PrintedPanel:
        return self._printed.panel

    @property
    def kernels(self) -> KernelsPanel:
        return self._kernels.panel

    def open_foremost(self, then: Start, *, is_asked_of_the_run: bool) -> None:
        """An `OpenLaunch`, for the launch that is in view, or accused, or else the costliest."""
        capture = selected_capture(self._shell)
        has_moved_on = self._shell.choices.kernel != self._kernel_then
        if capture is None or (has_moved_on and not is_asked_of_the_run):
            then()
            return
        if not capture.timing.kernels:
            self._shell.tabs.show_view(ViewName.KERNELS)  # which says why there is none
            return
        kernel = max(capture.timing.kernels, key=lambda each: (each.total_ms, each.launches)).name
        accused = capture.accused_launch
        if self._shell.tabs.current is self._kernels:
            kernel = self.kernels.kernel
        elif accused:
            kernel = accused.kernel
        kept = capture.kept_launch(kernel)
        if accused and accused.kernel == kernel:
            kept = accused
        self._launches.open(capture, kernel, kept.number if kept else 1, then)

    def _follow(self) -> None:
        capture = selected_capture(self._shell)
        for tab in (self._printed, self._kernels):
            if tab.is_built:
                tab.panel.show_capture(capture)
        key = capture.key if capture else None
        if key == self._key:
            return
        self._key = key
        self._kernel_then = self._shell.choices.kernel
        tabs = self._shell.tabs
        tabs.offer(ViewName.PRINTED, capture is not None)
        tabs.offer(ViewName.KERNELS, capture is not None)
        if capture is None:
            return
        tabs.put_in_front(ViewName.KERNELS)
        if not capture.outputs and not capture.spec.watch:
            tabs.put_in_front(ViewName.PRINTED)
            is_first = len(self._shell.runs.all) == 1
            if is_first and not capture.log and tabs.current_workspace == WorkspaceName.OUTPUT:
                tabs.show_view(ViewName.TIMELINE)  # Output has nothing to greet the user with
        elif tabs.named(WorkspaceName.OUTPUT) is self._printed:
            tabs.put_in_front(ViewName.TRACES)

    def _make_printed(self) -> PrintedPanel:
        from clviz.ui.capture.printed import PrintedPanel

        panel = PrintedPanel()
        panel.show_capture(selected_capture(self._shell))
        panel.watch_wanted.connect(self._watch)
        return panel

    def _watch(self, argument: str) -> None:
        if capture := selected_capture(self._shell):
            why = f"Watching {argument} takes another capture."
            self._capturing.repeat(capture, why, watch=(argument,))

    def _make_kernels(self) -> KernelsPanel:
        from clviz.ui.capture.kernels import KernelsPanel

        panel = KernelsPanel()
        panel.show_capture(selected_capture(self._shell))
        panel.open_wanted.connect(self._launches.open)
        panel.save_wanted.connect(self._launches.save_as_manifest)
        return panel
