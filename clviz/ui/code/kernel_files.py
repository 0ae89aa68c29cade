"""Choosing and opening kernels, showing their source, and copying a built-in."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from clviz.model.errors import ClvizError, InputError
from clviz.model.manifest import Manifest
from clviz.model.run import Run
from clviz.reader import library
from clviz.reader.manifest_file import read_manifest
from clviz.ui.code.source import SourcePanel
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.files import SUFFIX, RecentFiles
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.shell.worker import Job
from clviz.ui.theme import announcer


def _read_built_ins(*_: object) -> dict[str, Manifest]:
    return {name: read_manifest(path) for name, path in library.built_ins().items()}


class KernelFiles:
    """Keeps the list of kernels and the Source tab in step with the kernel that is chosen."""

    def __init__(self, shell: Shell, source: SourcePanel, recent: RecentFiles) -> None:
        self._shell = shell
        self._choices = shell.choices
        self._source = source
        self._recent = recent
        self._built_in = dict.fromkeys(library.built_ins(), "")  # each with its tooltip
        self._teaching: set[str] = set()
        self._shown: str | dict[str, Path] | None = None  # a stored run's key, or files by name
        tip = "The kernel and its manifest. F5 saves, builds and runs"
        shell.tabs.add(Tab(WorkspaceName.CODE, ViewName.SOURCE, lambda: source, tip=tip))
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
        shell.runs.current_changed.connect(self._show_source)
        self._restore_choices()
        self._list_kernels()

    def _restore_choices(self) -> None:
        remembered = self._shell.settings.get("choices", dict[str, object]())
        kernel = str(remembered.get("kernel"))
        if kernel in self._built_in or Path(kernel).is_file():
            with self._choices.quietly():
                self._choices.restore(remembered)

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
            f"Opened {path.name}. Press Run, or see the Launch tab for how it will be called."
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
        self._show_source()

    def _stored_run(self) -> Run | None:
        """A run from a file shows its own source, unless the user is working on theirs."""
        run = self._shell.runs.current
        if run and self._choices.saved:
            return run
        return run if run and not run.program.paths and self._is_built_in() else None

    def _show_source(self) -> None:
        if run := self._stored_run():
            if self._shown != run.key:
                self._shown = run.key
                self._source.show_stored(run.program.source.files)
            return
        paths = self._files_of_kernel()
        if paths and self._shown != paths:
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
