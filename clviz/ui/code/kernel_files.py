"""Choosing and opening kernels, showing their source, and copying a built-in."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from clviz.model.errors import BuildError, ClvizError, InputError
from clviz.model.manifest import Manifest
from clviz.model.program import Program
from clviz.model.run import BaseRun, Run
from clviz.reader import library
from clviz.reader.manifest_file import read_manifest
from clviz.reader.text import read_text
from clviz.ui.code.source import SourcePanel
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.files import SUFFIX, RecentFiles
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import ViewName
from clviz.ui.shell.worker import Job
from clviz.ui.theme import announcer


def _read_built_ins(*_: object) -> dict[str, Manifest]:
    return {name: read_manifest(path) for name, path in library.built_ins().items()}


def _is_on_disk(run: Run) -> bool:
    """Whether the run's files still say what it ran."""
    program = run.program
    if not program.paths:
        return False
    try:
        return all(
            read_text(path).text == program.source.files[name]
            for name, path in program.paths.items()
        )
    except InputError:
        return False


class KernelFiles:
    """Keeps the list of kernels and the editor in step with the kernel that is chosen.

    Selecting a run from a file, or from before an edit, shows that run's own source instead.
    """

    def __init__(self, shell: Shell, source: SourcePanel, recent: RecentFiles) -> None:
        self._shell = shell
        self._choices = shell.choices
        self._source = source
        self._recent = recent
        self._built_in = dict.fromkeys(library.built_ins(), "")  # each with its tooltip
        self._teaching: set[str] = set()
        self._shown: Program | dict[str, Path] | None = None  # stored source, or files by name
        self._selected: str | None = None  # the key of the run that was last seen selected
        self._stored: Run | None = None  # the run whose own source is shown in place of the files
        self._kernel = shell.choices.kernel
        shell.actions.add(
            MenuGroup("File", 30),
            Action(
                "copy-kernel",
                "Copy this built-in to edit...",
                self._copy,
                enabled=self._is_built_in,
            ),
        )
        shell.actions.add(
            MenuGroup("View", 10), Action("edit", "Edit the source", self._edit, keys=("F4",))
        )
        window = shell.window
        window.controls.kernel_picked.connect(self._picked)
        announcer().applied.connect(source.set_theme)
        window.started.connect(self._describe_soon)
        window.close_guards.append(source.confirm_leave)
        window.closed.connect(lambda: shell.settings.set("choices", shell.choices.stored()))
        source.copy_requested.connect(self._copy)
        shell.choices.changed.connect(self._follow_choices)
        shell.choices.program_changed.connect(self._show_source)
        shell.runs.current_changed.connect(self._follow_run)
        source.files_requested.connect(self.show_files)
        self._restore_choices()
        self._list_kernels()

    def _restore_choices(self) -> None:
        remembered = self._shell.settings.get("choices", dict[str, object]())
        kernel = str(remembered.get("kernel"))
        if kernel in self._built_in or Path(kernel).is_file():
            with self._choices.quietly():
                self._choices.restore(remembered)

    def show_files(self) -> None:
        """Those of the kernel in Settings, whichever run is selected."""
        self._stored = None
        self._show_source()

    def follow_failure(self, error: ClvizError) -> None:
        """The compiler's messages are about the files, and not about an earlier run's source."""
        if isinstance(error, BuildError) and self._stored and not self._is_built_in():
            self.show_files()

    def _edit(self) -> None:
        self._shell.tabs.show_view(ViewName.SOURCE)
        if editor := self._source.editor:
            editor.setFocus()

    def _is_built_in(self) -> bool:
        return self._choices.kernel in self._built_in

    def _describe_soon(self) -> None:
        self._shell.worker.submit(Job(_read_built_ins, self._describe, quiet="kernels"))

    def _describe(self, manifests: dict[str, Manifest]) -> None:
        for name, manifest in manifests.items():
            self._built_in[name] = f"{manifest.title}\n{manifest.description}"
            if manifest.teaching:
                self._teaching.add(name)
        self._list_kernels()

    def _list_kernels(self) -> None:
        usual = {name: tip for name, tip in self._built_in.items() if name not in self._teaching}
        teaching = {name: tip for name, tip in self._built_in.items() if name in self._teaching}
        own = {
            path: path
            for path in (self._choices.kernel, *self._recent.paths)
            if path not in self._built_in and not path.lower().endswith(SUFFIX)
        }
        self._shell.window.controls.show_kernels(
            {"Built in": usual, "Teaching examples: faults and their fixes": teaching, "Yours": own}
        )

    def _picked(self, kernel: str) -> None:
        if kernel:
            self.choose(kernel)
        else:
            self._shell.actions.trigger("open")

    def choose(self, kernel: str) -> bool:
        if kernel != self._choices.kernel and not self._source.confirm_leave():
            return False
        self._choices.set_kernel(kernel)
        self.show_files()
        return True

    def open_kernel(self, path: Path) -> None:
        if str(path) in self._built_in:
            self.choose(str(path))
            return
        if not path.is_file():
            reason = "it is a folder" if path.is_dir() else "there is no such file"
            raise InputError(f"Cannot open {path}: {reason}.")
        with self._choices.quietly():
            if not self.choose(str(path.absolute())):
                return
        self._recent.remember(path)
        self._shell.tabs.show_view(ViewName.SOURCE)
        self._shell.messages.say(
            f"Opened {path.name}. Press Run, or see Launch for how it will be called."
        )

    def _copy(self) -> None:
        kernel = self._choices.kernel
        folder = QFileDialog.getExistingDirectory(self._shell.window, f"Copy {kernel} to a folder")
        if not folder:
            return
        try:
            self.open_kernel(library.copy_built_in(kernel, Path(folder)))
        except ClvizError as error:
            self._shell.messages.show_error(error)

    def _follow_choices(self) -> None:
        kernel = self._choices.kernel
        if self._shell.window.controls.box("kernel").findData(kernel) < 0:
            self._list_kernels()
        self._shell.window.setWindowTitle(f"{Path(kernel).name} – clviz")
        if kernel != self._kernel and not self._choices.restoring:
            self._stored = None
        self._kernel = kernel
        self._show_source()

    def _follow_run(self, run: BaseRun | None) -> None:
        key = run.key if run else None
        if key == self._selected:
            return
        self._selected = key
        self._stored = run if isinstance(run, Run) and not _is_on_disk(run) else None
        self._show_source()

    def _show_source(self) -> None:
        saved = self._choices.saved
        self._source.files_button.setVisible(self._stored is not None and saved is None)
        if stored := self._stored or saved:
            if self._shown is not stored.program:
                self._shown = stored.program
                self._source.show_stored(stored.program.source.files)
            return
        paths = self._files_of_kernel()
        if (paths or self._source.shows_stored) and self._shown != paths:
            self._shown = paths
            self._source.show_files(paths, read_only=self._is_built_in())

    def _files_of_kernel(self) -> dict[str, Path]:
        """By name. None at all while it is too early to say."""
        program = self._choices.program
        if program is None:
            path = Path(self._choices.kernel)
            # A manifest's source is about to be known, and should be the file in front.
            being_read = path.suffix == ".toml" and not self._shell.worker.idle
            return {} if being_read or self._is_built_in() else {path.name: path}
        paths = dict(program.paths)
        if manifest := program.manifest_path:
            paths[manifest.name] = manifest
            for name in program.python:
                if (manifest.parent / name).is_file():
                    paths[name] = manifest.parent / name
        return paths
