"""Files in the window: opening any, saving run files, and knowing what is not yet saved."""

import concurrent.futures
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtWidgets import QFileDialog, QWidget

from clviz.model.bookmark import Bookmark
from clviz.model.errors import ClvizError, explained
from clviz.model.units import size
from clviz.store.bundle import Bundle, contents
from clviz.ui.shell.actions import ABOUT_THE_RUN, Action, MenuGroup
from clviz.ui.shell.document import Document
from clviz.ui.shell.services import Editor, Shell
from clviz.ui.shell.settings import Settings
from clviz.ui.shell.worker import Job
from clviz.ui.widgets import ask

if TYPE_CHECKING:
    from clviz.store.run_file import FileStamp

SUFFIX = ".clviz"
MOST_RECENT = 8
FILTERS = "Kernels, manifests and run files (*.cl *.toml *.clviz);;All files (*)"
LARGE_BYTES = 50_000_000  # from here on, Save offers to leave out the traces

MERGE = "Merge"
ELSEWHERE = "Save elsewhere..."

T = TypeVar("T")

DATA_SUFFIXES = (
    ".csv .tsv .dat .bin .raw .npy .npz .png .tif .tiff .jpg .jpeg .bmp .pgm .ppm .gif .wav .flac"
).split()


class Disk:
    """Reads and writes on a thread of its own, so that Save need not wait for a sweep to end."""

    def __init__(self, shell: Shell) -> None:
        self._worker = shell.worker
        self._messages = shell.messages
        self._numbers = itertools.count()
        self._thread = concurrent.futures.ThreadPoolExecutor(1, "clviz-disk")
        # This waits, so that Quit straight after Save still saves.
        shell.window.closed.connect(self._thread.shutdown)

    def submit(self, doing: str, work: Callable[[], T], done: Callable[[T], object]) -> None:
        def attempt() -> None:
            try:
                result = work()
            except Exception as error:
                self._worker.call_on_gui(functools.partial(self._failed, error))
            else:
                self._worker.call_on_gui(lambda: done(result))

        if doing:
            self._messages.say(f"{doing}...")
        future = self._thread.submit(attempt)
        # The next measurement waits for the disk, and so does whoever waits for an idle worker.
        self._worker.submit(Job(lambda *_: future.result(), quiet=f"disk {next(self._numbers)}"))

    def _failed(self, error: Exception) -> None:
        self._messages.say("")
        self._messages.show_error(explained(error))


class RecentFiles:
    """The kernels and run files that were used last, the latest first."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.paths = [path for path in settings.get("recent", list[str]()) if isinstance(path, str)]

    def remember(self, path: Path) -> None:
        self.paths = list(dict.fromkeys([str(path.absolute()), *self.paths]))[:MOST_RECENT]
        self._settings.set("recent", self.paths)


@dataclasses.dataclass(frozen=True)
class SaveChoice:
    """What to write, and about how large the whole would be."""

    with_traces: bool
    size_bytes: int
    whole_bytes: int


def choose_what_to_save(
    parent: QWidget, bundle: Bundle, before: SaveChoice | None
) -> SaveChoice | None:
    """Asks only about a large file, and again once it has doubled since `before`. None: Cancel."""
    from clviz.store.run_file import expected_size_bytes

    whole_bytes = expected_size_bytes(bundle)
    if before and whole_bytes < 2 * before.whole_bytes:
        return before
    whole = SaveChoice(True, whole_bytes, whole_bytes)
    if whole_bytes < LARGE_BYTES:
        return whole
    lean_bytes = expected_size_bytes(bundle.without_traces())
    question = f"Saving {contents(bundle)} will take about {size(whole_bytes)}."
    answers = {f"Save everything ({size(whole_bytes)})": whole}
    if size(lean_bytes) != size(whole_bytes):
        lean = SaveChoice(False, lean_bytes, whole_bytes)
        answers[f"Leave out traces ({size(lean_bytes)})"] = lean
        question += "\n\nWithout its traces, a run keeps its verdict, findings, times and source."
    return answers.get(ask(parent, "Save", question, list(answers)) or "")


class RunFiles:
    """Opens and saves the document. Something is saved while it is the very object on file."""

    def __init__(
        self, shell: Shell, document: Document, disk: Disk, recent: RecentFiles, editor: Editor
    ) -> None:
        self._shell = shell
        self._document = document
        self._disk = disk
        self._recent = recent
        self._editor = editor
        # Where Save writes: only ever a file that holds nothing but what is open.
        self.path: Path | None = None
        self._choice: SaveChoice | None = None  # for that file, if it was large enough to ask
        self.on_saved: list[Callable[[], object]] = []
        self._saved: dict[str, object] = {}  # by key
        self._saved_bookmarks: list[Bookmark] = []
        self._files: set[Path] = set()  # all that were read or written
        # Of each file, when it was last read or written here. Only the disk's thread uses it.
        self._stamps: dict[Path, FileStamp | None] = {}
        shell.runs.removed.connect(lambda run: self._saved.pop(run.key, None))
        shell.window.runs_panel.itemDoubleClicked.connect(lambda *_: shell.actions.trigger("notes"))
        tip = "Every run, sweep, study and bookmark, in one run file"
        shell.actions.add(
            MenuGroup("File", 20),
            Action("save", "Save", self.save, keys=("Ctrl+S",), tip=tip, enabled=self._anything),
            Action(
                "save-as",
                "Save as...",
                self.save_as,
                keys=("Ctrl+Shift+S",),
                tip=tip,
                enabled=self._anything,
            ),
            Action(
                "save-ticked", "Save ticked runs as...", self._save_ticked, enabled=self._ticked
            ),
        )
        shell.actions.add(
            ABOUT_THE_RUN,
            Action(
                "notes",
                "Name and notes...",
                self.edit_notes,
                keys=("F2",),
                enabled=shell.runs.current_has_ended,
            ),
        )

    def _anything(self) -> bool:
        return bool(self._shell.runs.all or self._document.sweeps or self._document.studies)

    def unsaved(self) -> Bundle:
        now = self._document.bundle()
        saved = self._saved
        return Bundle(
            runs=tuple(run for run in now.runs if saved.get(run.key) is not run),
            sweeps=tuple(sweep for sweep in now.sweeps if saved.get(sweep.key) is not sweep),
            studies=tuple(study for study in now.studies if saved.get(study.key) is not study),
            bookmarks=tuple(mark for mark in now.bookmarks if mark not in self._saved_bookmarks),
        )

    def open(self, path: Path, own: bool = True, then: Callable[[], object] | None = None) -> None:
        """A file that is not the user's `own`, such as the example, is never saved over."""

        def show(bundle: Bundle) -> None:
            # Saving two machines' runs over one machine's file would be a surprise: Save then asks.
            alone = self._document.bundle() == Bundle()
            if self.path != path.absolute():
                self.path = path.absolute() if own and alone else None
                self._choice = None
            self._take_in(bundle, path)
            if own:
                self._recent.remember(path)
            news = f"Opened {path.name}: {contents(bundle)}."
            if bundle.bookmarks:
                news += " Press F11, then the arrow keys, to present them."
            self._shell.messages.say(news)
            if then:
                then()

        self._disk.submit(f"Opening {path.name}", lambda: self._read(path), show)

    def _read(self, path: Path) -> Bundle:
        from clviz.store.run_file import load_bundle, stamp_of

        stamp = stamp_of(path)
        bundle = load_bundle(path)
        self._stamps[path.absolute()] = stamp
        return bundle

    def _take_in(self, bundle: Bundle, path: Path) -> None:
        """What is open already stays as it is, because it may have been renamed since."""
        document = self._document
        fresh = Bundle(
            tuple(run for run in bundle.runs if not self._shell.runs.get(run.key)),
            tuple(sweep for sweep in bundle.sweeps if sweep.key not in document.sweeps),
            tuple(study for study in bundle.studies if study.key not in document.studies),
            bundle.bookmarks,
        )
        # Those are put again as they stand, so that opening a file always shows it.
        sweeps = tuple(document.sweeps.get(sweep.key, sweep) for sweep in bundle.sweeps)
        studies = tuple(document.studies.get(study.key, study) for study in bundle.studies)
        document.show_bundle(Bundle(fresh.runs, sweeps, studies, bundle.bookmarks))
        self._mark_saved(fresh, path)

    def save(self) -> None:
        if self._editor.isVisible() and self._editor.is_modified:
            self._editor.save()  # Ctrl+S in an editor means the text
        elif not self.path:
            self.save_as()
        elif choice := self._choose(self._document.bundle(), self._choice):
            self._save_whole(self.path, choice)

    def save_as(self) -> None:
        choice = self._choose(self._document.bundle())
        if choice and (path := self._ask("Save", choice)):
            self._save_whole(path, choice)

    def _choose(self, bundle: Bundle, before: SaveChoice | None = None) -> SaveChoice | None:
        return choose_what_to_save(self._shell.window, bundle, before)

    def _save_whole(self, path: Path, choice: SaveChoice) -> None:
        self._choice = choice if choice.whole_bytes >= LARGE_BYTES else None
        self.save_to(path, with_traces=choice.with_traces)

    def save_to(self, path: Path, part: Bundle | None = None, with_traces: bool = True) -> None:
        bundle = part or self._document.bundle()

        # Any other file was chosen in a dialog, which has asked before replacing it.
        is_own = part is None and path.absolute() == self.path

        def write() -> int | None:
            from clviz.store.run_file import FileChangedError, save_bundle, stamp_of

            known = self._stamps.get(path.absolute()) if is_own else None
            try:
                save_bundle(
                    path, bundle if with_traces else bundle.without_traces(), replacing=known
                )
            except FileChangedError:
                return None
            self._stamps[path.absolute()] = stamp_of(path)
            return path.stat().st_size

        def written(size_bytes: int | None) -> None:
            if size_bytes is None:
                self._settle_conflict(path, with_traces)
                return
            if part is None:
                self.path = path.absolute()
            elif path.resolve() in self._files:  # whatever else that file held may now be nowhere
                self._saved = {}
                self._saved_bookmarks = []
            self._mark_saved(bundle, path)
            self._recent.remember(path)
            news = f"Saved {contents(bundle)} to {path.name} ({size(size_bytes)})."
            if not with_traces:
                news += " Traces were left out."
            self._shell.messages.say(news)

        self._disk.submit(f"Saving {path.name}", write, written)

    def _settle_conflict(self, path: Path, with_traces: bool) -> None:
        def merge(theirs: Bundle) -> None:
            self._take_in(theirs, path)
            self.save_to(path, with_traces=with_traces)

        self._shell.messages.say(f"{path.name} was not saved.")
        question = (
            f"{path.name} has changed since this window opened or saved it, perhaps in another "
            "window. Merge adds what it holds now to what is open here, and saves both."
        )
        answer = ask(self._shell.window, "The file has changed", question, [MERGE, ELSEWHERE])
        if answer == MERGE:
            self._disk.submit(f"Merging {path.name}", lambda: self._read(path), merge)
        elif answer == ELSEWHERE:
            self.path = None
            self.save_as()

    def _ticked(self) -> Bundle | None:
        runs = tuple(run for run in self._shell.runs.ticked if not run.running)
        return Bundle(runs=runs) if runs else None

    def _save_ticked(self) -> None:
        part = self._ticked()
        choice = self._choose(part) if part else None
        if choice and (path := self._ask("Save ticked runs", choice)):
            self.save_to(path, part, choice.with_traces)

    def _ask(self, verb: str, choice: SaveChoice) -> Path | None:
        from clviz.ui.shell.dialogs import ask_for_path, file_stem

        shell = self._shell
        if self.path:
            stem = self.path.stem
        elif run := shell.runs.current:
            stem = file_stem(run.name or run.subject)
        else:
            stem = "runs"
        title = f"{verb} (about {size(choice.size_bytes)})"
        return ask_for_path(shell.window, shell.settings, title, stem, {SUFFIX: "Run file"})

    def _mark_saved(self, bundle: Bundle, path: Path) -> None:
        runs = self._shell.runs
        self._files.add(path.resolve())
        self._saved |= {run.key: run for run in bundle.runs if runs.get(run.key)}
        self._saved |= {sweep.key: sweep for sweep in bundle.sweeps}
        self._saved |= {study.key: study for study in bundle.studies}
        self._saved_bookmarks += bundle.bookmarks
        # A run that was closed to save memory would vanish from the file at the next Save.
        runs.kept.update(run.key for run in bundle.runs)
        for listener in self.on_saved:
            listener()

    def edit_notes(self) -> None:
        from clviz.ui.shell.dialogs import NotesDialog

        runs = self._shell.runs
        run = runs.current
        if run is None:
            return

        def rename(name: str, notes: str) -> None:
            if latest := runs.get(run.key):
                runs.put(dataclasses.replace(latest, name=name, notes=notes))

        about = f"{run.subject} on {run.device_label}: {run.settings}."
        NotesDialog(self._shell.window, about, run.name, run.notes, rename).open()


class Opening:
    """Every way in for a file: the dialog, the recent list, a drop and the command line."""

    def __init__(
        self,
        shell: Shell,
        recent: RecentFiles,
        run_files: RunFiles,
        open_kernel: Callable[[Path], None],
    ) -> None:
        self._shell = shell
        self._recent = recent
        self._run_files = run_files
        self._open_kernel = open_kernel
        self.take_data: Callable[[Path], None] = open_kernel  # until a part offers better
        tip = "A kernel, a manifest or a run file"
        actions = shell.actions
        actions.add(
            MenuGroup("File", 10), Action("open", "Open...", self._ask, keys=("Ctrl+O",), tip=tip)
        )
        actions.add(
            MenuGroup("File", 99), Action("quit", "Quit", shell.window.close, keys=("Ctrl+Q",))
        )
        self._recent_menu = actions.menu("File/Open recent", 10)
        self._recent_menu.aboutToShow.connect(self._list_recent)
        shell.window.files_dropped.connect(self._dropped)

    def open(self, paths: Iterable[str | Path]) -> None:
        """Opening a file never runs anything."""
        for path in map(Path, paths):
            try:
                if path.suffix.lower() == SUFFIX:
                    self._run_files.open(path)
                elif path.suffix.lower() in DATA_SUFFIXES:
                    self.take_data(path)
                else:
                    self._open_kernel(path)
            except ClvizError as error:
                self._shell.messages.show_error(error)

    def _ask(self) -> None:
        recent = self._recent.paths
        folder = str(Path(recent[0]).parent) if recent else ""
        paths, _ = QFileDialog.getOpenFileNames(self._shell.window, "Open", folder, FILTERS)
        self.open(paths)

    def _list_recent(self) -> None:
        self._recent_menu.clear()
        for path in self._recent.paths:
            self._recent_menu.addAction(
                path.replace("&", "&&"), functools.partial(self.open, [path])
            )
        if not self._recent.paths:
            self._recent_menu.addAction("Nothing yet").setEnabled(False)

    def _dropped(self, paths: list[str]) -> None:
        """Dropping a kernel asks for a run too. Its manifest's Python still needs agreeing to."""
        self.open(paths)
        if self._shell.choices.kernel in (str(Path(path).absolute()) for path in paths):
            self._shell.actions.trigger("run")
