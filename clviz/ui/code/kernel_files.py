"""Choosing and opening kernels, their source, recent files, and copying a built-in."""

import functools
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from clviz.model.errors import ClvizError, InputError
from clviz.model.run import Run
from clviz.reader import library
from clviz.reader.manifest_file import read_manifest
from clviz.ui.shell.actions import Action
from clviz.ui.shell.worker import Job
from clviz.ui.workbench import Workbench

ORDER = 25
MOST_RECENT = 8
FILTERS = "Kernels, manifests and run files (*.cl *.toml *.clviz);;All files (*)"


class KernelFiles:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._choices = bench.choices
        self._source = bench.source
        self._built_in = dict.fromkeys(library.built_ins(), "")
        self._teaching: set[str] = set()
        self.recent = [
            path for path in bench.settings.get("recent", list[str]()) if isinstance(path, str)
        ]
        self._shown: object = None
        bench.openers[""] = self.open_kernel
        bench.tabs.add(
            "Source",
            lambda: bench.source,
            30,
            "The kernel and its manifest. F5 saves, builds and runs",
        )
        bench.actions.add(
            Action(
                "open",
                "File",
                "Open...",
                self.ask_and_open,
                ("Ctrl+O",),
                "A kernel, a manifest or a run file",
                10,
            ),
            Action(
                "copy-kernel",
                "File",
                "Copy this built-in to edit...",
                self._copy,
                group=30,
                enabled=self._is_built_in,
            ),
            Action("edit", "View", "Edit the source", self._edit, ("F4",), group=10),
            Action("quit", "File", "Quit", bench.window.close, ("Ctrl+Q",), group=99),
        )
        self._recent_menu = bench.actions.menu("File/Open recent", 10)
        self._recent_menu.aboutToShow.connect(self._list_recent)
        bench.window.controls.kernel_picked.connect(
            lambda kernel: self.choose(kernel) if kernel else self.ask_and_open()
        )
        bench.window.files_dropped.connect(self._dropped)
        bench.source.copy_requested.connect(self._copy)
        bench.choices.changed.connect(self._follow_choices)
        bench.choices.program_changed.connect(self._show_source)
        bench.runs.current_changed.connect(self._show_source)
        bench.close_guards.append(bench.source.confirm_leave)
        bench.closed.connect(lambda: bench.settings.set("choices", bench.choices.values))
        remembered = bench.settings.get("choices", dict[str, object]())
        if (kernel := str(remembered.get("kernel"))) in self._built_in or Path(kernel).is_file():
            with bench.choices.quietly():
                bench.choices.restore(remembered)
        self._list_kernels()
        bench.started.connect(
            lambda: bench.worker.submit(Job(self._describe, self._described, quiet="kernels"))
        )

    def _edit(self) -> None:
        self._bench.tabs.show_view("Source")
        if editor := self._source.editor:
            editor.setFocus()

    def _is_built_in(self) -> bool:
        return self._choices.kernel in self._built_in

    def _describe(self, *_: object) -> None:
        manifests = {name: read_manifest(path) for name, path in library.built_ins().items()}
        self._teaching = {name for name, manifest in manifests.items() if manifest.teaching}
        self._built_in = {
            name: f"{manifest.title}\n{manifest.description}"
            for name, manifest in manifests.items()
        }

    def _described(self, _: None) -> None:
        self._list_kernels()

    def _list_kernels(self) -> None:
        own = [path for path in (self._choices.kernel, *self.recent) if path not in self._built_in]
        kernels = {path: path for path in own if not path.lower().endswith(".clviz")}
        self._bench.window.controls.show_kernels(
            {
                "Built in": {
                    name: text
                    for name, text in self._built_in.items()
                    if name not in self._teaching
                },
                "Teaching examples: faults and their fixes": {
                    n: t for n, t in self._built_in.items() if n in self._teaching
                },
                "Yours": kernels,
            }
        )

    def _list_recent(self) -> None:
        self._recent_menu.clear()
        for path in self.recent:
            self._recent_menu.addAction(
                path.replace("&", "&&"), functools.partial(self._bench.open, [path])
            )
        if not self.recent:
            self._recent_menu.addAction("Nothing yet").setEnabled(False)

    def remember(self, path: Path) -> None:
        self.recent = list(dict.fromkeys([str(path.absolute()), *self.recent]))[:MOST_RECENT]
        self._bench.settings.set("recent", self.recent)

    def ask_and_open(self) -> None:
        folder = str(Path(self.recent[0]).parent) if self.recent else ""
        self._bench.open(
            QFileDialog.getOpenFileNames(self._bench.window, "Open", folder, FILTERS)[0]
        )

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
            raise InputError(
                f"Cannot open {path}: {'it is a folder' if path.is_dir() else 'there is no such file'}."
            )
        with self._choices.quietly():
            if not self.choose(str(path.absolute())):
                return
        self.remember(path)
        self._bench.tabs.show_view("Source")
        self._bench.say(
            f"Opened {path.name}. Press Run, or see the Launch tab for how it will be called."
        )

    def _dropped(self, paths: list[str]) -> None:
        """Dropping a kernel asks for a run too. Python that its manifest names still needs agreeing to."""
        self._bench.open(paths)
        if self._choices.kernel in (str(Path(path).absolute()) for path in paths):
            self._bench.actions.trigger("run")

    def _copy(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self._bench.window, f"Copy {self._choices.kernel} to a folder"
        ):
            try:
                self.open_kernel(library.copy_built_in(self._choices.kernel, Path(folder)))
            except ClvizError as error:
                self._bench.show_error(error)

    def _follow_choices(self) -> None:
        kernel = self._choices.kernel
        if self._bench.window.controls.box("kernel").findData(kernel) < 0:
            self._list_kernels()
        self._bench.window.setWindowTitle(f"{Path(kernel).name} – clviz")
        self._show_source()

    def _stored_run(self) -> Run | None:
        """A run from a file shows the source that it was made with, unless the user is working on their own."""
        run = self._bench.runs.current
        return run if run and not run.program.paths and self._is_built_in() else None

    def _show_source(self) -> None:
        program = self._choices.program
        kernel = self._choices.kernel
        if run := self._stored_run():
            if self._shown != run.key:
                self._shown = run.key
                self._source.show_stored(run.program.source.files)
            return
        paths = (
            dict(program.paths)
            if program
            else {}
            if self._is_built_in()
            else {Path(kernel).name: Path(kernel)}
        )
        if not program and kernel.endswith(".toml") and not self._bench.worker.idle:
            return  # its source is about to be known, and should be the file in front
        if program and program.manifest_path:
            paths[program.manifest_path.name] = program.manifest_path
            paths |= {
                name: program.manifest_path.parent / name
                for name in program.python
                if (program.manifest_path.parent / name).is_file()
            }
        if paths and self._shown != paths:
            self._shown = paths
            self._source.show_files(paths, read_only=self._is_built_in())


def install(bench: Workbench) -> KernelFiles:
    return KernelFiles(bench)
