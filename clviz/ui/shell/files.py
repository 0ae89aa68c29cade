"""Run files in the window: opening, saving, names and notes, and knowing what is not yet saved."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt

from clviz.model.units import size
from clviz.store.bundle import Bundle, contents
from clviz.ui.shell.actions import Action
from clviz.ui.shell.disk import Disk
from clviz.ui.workbench import Workbench

ORDER = 26
SUFFIX = ".clviz"


class Files:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.disk = Disk(bench)
        self.path: Path | None = (
            None  # where Save writes; only ever a file that holds nothing but what is open
        )
        self._saved: dict[str, object] = {}  # by key: the very object that was read or written
        self._saved_bookmarks: list[object] = []
        self._files: set[Path] = set()  # all that were read or written
        self.on_saved: list[Callable[[], object]] = []
        bench.openers[SUFFIX] = self.open
        bench.runs.removed.connect(lambda run: self._saved.pop(run.key, None))

        def anything() -> bool:
            return bool(bench.runs.all or bench.sweeps or bench.studies)

        def settled() -> bool:
            return bool(bench.runs.current and not bench.runs.current.running)

        everything = "Every run, sweep, study and bookmark, in one run file"
        bench.actions.add(
            Action("save", "File", "Save", self.save, ("Ctrl+S",), everything, 20, anything),
            Action(
                "save-as",
                "File",
                "Save as...",
                self.save_as,
                ("Ctrl+Shift+S",),
                everything,
                20,
                anything,
            ),
            Action(
                "save-ticked",
                "File",
                "Save ticked runs as...",
                self._save_ticked,
                (),
                "",
                20,
                self._ticked,
            ),
            Action("notes", "Run", "Name and notes...", self.edit_notes, ("F2",), "", 80, settled),
        )
        bench.window.runs_panel.itemDoubleClicked.connect(lambda *_: bench.actions.trigger("notes"))

    def unsaved(self) -> Bundle:
        now = self._bench.bundle()
        return Bundle(
            runs=tuple(run for run in now.runs if self._saved.get(run.key) is not run),
            sweeps=tuple(sweep for sweep in now.sweeps if self._saved.get(sweep.key) is not sweep),
            studies=tuple(
                study for study in now.studies if self._saved.get(study.key) is not study
            ),
            bookmarks=tuple(mark for mark in now.bookmarks if mark not in self._saved_bookmarks),
        )

    def open(self, path: Path, own: bool = True, then: Callable[[], object] | None = None) -> None:
        """A file that is not the user's `own`, such as the example, is never saved over."""

        def read() -> Bundle:
            from clviz.store.run_file import load_bundle

            return load_bundle(path)

        def show(bundle: Bundle) -> None:
            alone = self._bench.bundle() == Bundle()
            # Saving two machines' runs over one machine's file would be a surprise, so then Save asks.
            if self.path != path.absolute():
                self.path = path.absolute() if own and alone else None
            # What is open already may have been renamed since.
            bench = self._bench
            fresh = Bundle(
                tuple(run for run in bundle.runs if not bench.runs.get(run.key)),
                tuple(sweep for sweep in bundle.sweeps if sweep.key not in bench.sweeps),
                tuple(study for study in bundle.studies if study.key not in bench.studies),
                bundle.bookmarks,
            )
            # Those are put again as they stand, so that opening a file always shows it.
            sweeps = tuple(bench.sweeps.get(sweep.key, sweep) for sweep in bundle.sweeps)
            studies = tuple(bench.studies.get(study.key, study) for study in bundle.studies)
            bench.show_bundle(Bundle(fresh.runs, sweeps, studies, bundle.bookmarks))
            self._mark_saved(fresh, path)
            if own:
                self._bench.features["kernel_files"].remember(path)
            hint = " Press F11, then the arrow keys, to present them." * bool(bundle.bookmarks)
            self._bench.say(f"Opened {path.name}: {contents(bundle)}.{hint}")
            if then:
                then()

        self.disk.submit(f"Opening {path.name}", read, show)

    def save(self) -> None:
        if (
            self._bench.source.isVisible() and self._bench.source.is_modified
        ):  # Ctrl+S in an editor means the text
            self._bench.source.save()
        elif self.path:
            self.save_to(self.path)
        else:
            self.save_as()

    def save_as(self) -> bool:
        if path := self._ask("Save"):
            self.save_to(path)
        return bool(path)

    def save_to(self, path: Path, part: Bundle | None = None) -> None:
        bundle = part or self._bench.bundle()

        def write() -> int:
            from clviz.store.run_file import save_bundle

            save_bundle(path, bundle)
            return path.stat().st_size

        def written(size_bytes: int) -> None:
            if part is None:
                self.path = path.absolute()
            elif path.resolve() in self._files:  # whatever else that file held may now be nowhere
                self._saved = {}
                self._saved_bookmarks = []
            self._mark_saved(bundle, path)
            self._bench.features["kernel_files"].remember(path)
            self._bench.say(f"Saved {contents(bundle)} to {path.name} ({size(size_bytes)}).")

        self.disk.submit(f"Saving {path.name}", write, written)

    def _ticked(self) -> Bundle | None:
        runs = tuple(run for run in self._bench.runs.ticked if not run.running)
        return Bundle(runs=runs) if runs else None

    def _save_ticked(self) -> None:
        if (part := self._ticked()) and (path := self._ask("Save ticked runs")):
            self.save_to(path, part)

    def _ask(self, title: str) -> Path | None:
        from clviz.ui.export.save_dialog import ask_for_path, file_stem

        run = self._bench.runs.current
        stem = (
            self.path.stem
            if self.path
            else file_stem(run.name or run.program.name if run else "runs")
        )
        return ask_for_path(
            self._bench.window, self._bench.settings, title, stem, {SUFFIX: "Run file"}
        )

    def _mark_saved(self, bundle: Bundle, path: Path) -> None:
        self._files.add(path.resolve())
        self._saved |= {run.key: run for run in bundle.runs if self._bench.runs.get(run.key)}
        self._saved |= {sweep.key: sweep for sweep in bundle.sweeps} | {
            study.key: study for study in bundle.studies
        }
        self._saved_bookmarks += bundle.bookmarks
        # A run that was closed to save memory would vanish from the file at the next Save.
        self._bench.runs.kept.update(run.key for run in bundle.runs)
        for listener in self.on_saved:
            listener()

    def edit_notes(self) -> None:
        from clviz.ui.shell.notes import NotesDialog

        if (run := self._bench.runs.current) is None:
            return
        about = f"{run.program.name} on {run.plan.device.label}: {run.settings}."
        dialog = NotesDialog(self._bench.window, about, run.name, run.notes)

        def apply() -> None:
            if latest := self._bench.runs.get(run.key):
                values = dialog.values
                self._bench.runs.put(
                    dataclasses.replace(latest, name=values["name"], notes=values["notes"])
                )

        dialog.accepted.connect(apply)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.open()


def install(bench: Workbench) -> Files:
    return Files(bench)
