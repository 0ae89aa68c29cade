"""Offers the ways in for as long as there is no run."""

from collections.abc import Callable
from pathlib import Path

from clviz.reader.library import built_ins
from clviz.ui.output.welcome import WayIn, Welcome
from clviz.ui.shell.choices import FIRST_KERNEL
from clviz.ui.shell.files import Opening, RecentFiles
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import WorkspaceName


class Starting:
    """The neurons, your kernel, your program and a recent file."""

    def __init__(
        self,
        shell: Shell,
        recent: RecentFiles,
        opening: Opening,
        choose_kernel: Callable[[str], bool],
        own_program: Callable[[], WayIn],
    ) -> None:
        self._shell = shell
        self._recent = recent
        self._opening = opening
        self._choose_kernel = choose_kernel
        self.welcome = Welcome()
        for way in (self._neurons, self._own_kernel, own_program, self._recent_file):
            self.welcome.add(way)
        shell.tabs.set_cover(WorkspaceName.OUTPUT, self.welcome)
        for changed in (shell.runs.changed_state, shell.choices.changed, shell.tabs.view_changed):
            changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        is_empty = not self._shell.runs.all
        if is_empty:
            self.welcome.refresh()
        self._shell.tabs.cover(WorkspaceName.OUTPUT, is_empty)

    def _neurons(self) -> WayIn:
        text = "Hodgkin–Huxley neurons, drawn live, timed and checked"
        return WayIn("Run the neurons", text, self._run_neurons)

    def _run_neurons(self) -> None:
        if self._choose_kernel(FIRST_KERNEL):
            self._run()

    def _run(self) -> None:
        self._shell.actions.trigger("run")

    def _own_kernel(self) -> WayIn:
        kernel = self._shell.choices.kernel
        if kernel not in built_ins() and Path(kernel).is_file():
            return WayIn("Run your kernel", Path(kernel).name, self._run)
        text = "Choose a .cl file, or drop one on this window"
        return WayIn("Open your kernel", text, lambda: self._shell.actions.trigger("open"))

    def _recent_file(self) -> WayIn:
        for path in map(Path, self._recent.paths):
            if str(path) != self._shell.choices.kernel and path.is_file():
                text = f"{path.name}, in {path.parent}"
                return WayIn("Open a recent file", text, self._opener(path))
        text = "No recent file yet: see runs that were recorded on a CPU and a GPU"
        return WayIn("Open the example", text, lambda: self._shell.actions.trigger("example"))

    def _opener(self, path: Path) -> Callable[[], None]:
        return lambda: self._opening.open([path])
