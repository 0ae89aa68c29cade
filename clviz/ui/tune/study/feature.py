"""The Studies menu and the Study tab: runs a study, and opens the run behind one of its points."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog

from clviz.engine.client import Engine
from clviz.model.errors import ClvizError, ConsentError
from clviz.model.program import Program
from clviz.model.units import duration
from clviz.runs.progress import Progress, Watcher
from clviz.store.bundle import Bundle
from clviz.ui.shell.actions import Action
from clviz.ui.shell.worker import Job
from clviz.ui.workbench import Workbench

if TYPE_CHECKING:
    from clviz.studies.answers.evidence import Row
    from clviz.ui.tune.study.panel import StudyPanel

ORDER = 42
TAB = "Study"
MOST_MENU_CHARACTERS = 80
REDRAW_MS = 500  # seldom, as drawing competes with a CPU device that is being timed


class Studies:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.quick = bench.settings.get("quick_studies", True)
        self._live = (
            Bundle()
        )  # the study that is being measured; the workbench gets it when it has ended
        self._questions: list[QAction] = []
        self._redraw = QTimer(bench, singleShot=True, interval=REDRAW_MS)
        self._redraw.timeout.connect(self._refresh)
        self._panel: StudyPanel | None = None
        bench.tabs.add(
            TAB, self._make_panel, 45, "Questions answered by measurement on your own devices"
        )
        bench.actions.menu("Studies").aboutToShow.connect(self._list_questions)
        tip = "Small sizes, for an answer within a minute. Full size can take several minutes"
        bench.actions.add(
            Action(
                "quick-studies",
                "Studies",
                "Quick sizes",
                self._toggle,
                (),
                tip,
                20,
                checked=lambda: self.quick,
            ),
            Action("study-file", "Studies", "Run a study file...", self._ask_and_start, group=30),
        )
        bench.bundle_opened.connect(self._show_opened)
        bench.study_put.connect(self._refresh)

    @property
    def panel(self) -> "StudyPanel":
        self._bench.tabs.view(TAB)
        assert self._panel is not None
        return self._panel

    def _make_panel(self) -> "StudyPanel":
        from clviz.ui.tune.study.panel import StudyPanel

        self._panel = panel = StudyPanel(self._held)
        panel.chooser.chosen.connect(self.start)
        panel.open_wanted.connect(self.open_row)
        panel.projected.connect(self._bench.put_study)
        items = [
            panel.more_menu.addAction("Name and notes...", self._edit_notes),
            panel.more_menu.addAction("Remove this study", self.remove_shown),
        ]

        def refresh_menu() -> None:
            for item in items:
                item.setEnabled(bool(panel.study and not panel.study.running))

        panel.more_menu.aboutToShow.connect(refresh_menu)
        panel.refresh()
        return panel

    def _list_questions(self) -> None:
        """At each opening of the menu, so that start-up reads no study, and a new file needs no restart."""
        from clviz.studies.reading import known_studies, title_of

        menu = self._bench.actions.menu("Studies")
        for old in self._questions:
            menu.removeAction(old)
            old.deleteLater()
        first = menu.actions()[0]
        self._questions = []
        for name, path in known_studies().items():
            item = QAction((title_of(path) or name)[:MOST_MENU_CHARACTERS].replace("&", "&&"), menu)
            item.setStatusTip(f"clviz study {name}")
            item.triggered.connect(lambda _=False, name=name: self.start(name))
            self._questions.append(item)
        menu.insertActions(first, self._questions)
        self._questions.append(menu.insertSeparator(first))

    def _held(self) -> Bundle:
        bench = self._bench
        live = self._live
        return Bundle(
            (*bench.runs.all, *live.runs),
            (*bench.sweeps.values(), *live.sweeps),
            (*bench.studies.values(), *live.studies),
        )

    def _refresh(self) -> None:
        if self._panel is not None:
            self._panel.refresh()

    def _show(self, key: str) -> None:
        self.panel.show_study(key)
        self._bench.tabs.show_view(TAB)

    def _show_opened(self, bundle: Bundle) -> None:
        if bundle.studies:
            self._show(bundle.studies[-1].key)

    def _toggle(self) -> None:
        self.quick = not self.quick
        self._bench.settings.set("quick_studies", self.quick)

    def _ask_and_start(self) -> None:
        if path := QFileDialog.getOpenFileName(
            self._bench.window, "Run a study", "", "Studies (*.toml)"
        )[0]:
            self.start(path)

    def start(self, name: str, quick: bool | None = None, agreed: bool = False) -> None:
        """`name` is a study's name or file. `agreed` is set once the user has allowed some of its Python."""
        from clviz.studies.reading import load_study
        from clviz.studies.running import StudyProgress, run_study

        bench = self._bench
        small = self.quick if quick is None else quick
        last_read: list[Program] = []
        load = bench.runner.loader(last_read)

        def work(engine: Engine, watch: Watcher) -> Bundle:
            studied = run_study(
                engine,
                load_study(name),
                quick=small,
                allow_python=agreed,
                watcher=watch,
                loader=load,
            )
            return Bundle.of(studied)

        def progress(update: Progress) -> None:
            if isinstance(update, StudyProgress) and update.results:
                first = not self._live.studies
                self._live = Bundle.of(update.results)
                if first:
                    self.panel.following = True
                    self._show(update.results.studies[0].key)
                elif self.panel.isVisible() and not self._redraw.isActive():
                    self._redraw.start()

        def failed(error: ClvizError) -> None:
            self._live = Bundle()
            self._refresh()
            program = last_read[0] if isinstance(error, ConsentError) and last_read else None
            if program is None or not program.python or (agreed and bench.runner.trusts(program)):
                bench.show_error(error)
            elif bench.runner.allows(program):
                self.start(name, small, agreed=True)

        if bench.worker.busy:
            bench.worker.stop()
        bench.worker.submit(Job(work, self._finish, failed, progress))

    def _finish(self, bundle: Bundle) -> None:
        bench = self._bench
        (study,) = bundle.studies
        unseen = not self._live.studies
        self._live = Bundle()
        for run in bundle.runs:
            bench.runs.kept.add(run.key)
            bench.runs.put(run, show=False)
        for sweep in bundle.sweeps:
            bench.put_sweep(sweep)
        bench.put_study(study)
        if unseen or self.panel.following:
            self.panel.following = False
            self.panel.show_study(study.key, 1)
        bench.say(study.partial or f"The study took {duration(study.elapsed_s * 1e3)}.")

    def open_row(self, row: "Row") -> None:
        """The kept run if there is one, and otherwise the same configuration run again."""
        bench = self._bench
        point = row.point
        if kept := next((run for run in self._held().runs if run.key == point.run_key), None):
            bench.runs.put(kept)
            bench.runs.tick_only([kept.key])
            bench.runs.choose(kept.key)
        elif point.spec.device in [device.key for device in bench.devices]:
            bench.runner.run(point.spec)
        else:
            bench.say(
                f"This run was not kept, and cannot be made again: {row.device.label} is not on this machine."
            )
            return
        bench.tabs.show_view("Traces")

    def _edit_notes(self) -> None:
        from clviz.ui.shell.notes import NotesDialog
        from clviz.ui.tune.study.panel import provenance

        if study := self.panel.study:
            dialog = NotesDialog(self._bench.window, provenance(study), study.name, study.notes)
            dialog.accepted.connect(
                lambda: self._bench.put_study(study.model_copy(update=dialog.values))
            )
            dialog.finished.connect(dialog.deleteLater)
            dialog.open()

    def remove_shown(self) -> None:
        """Its sweeps and runs stay, to be looked at or removed one by one."""
        if study := self.panel.study:
            self._bench.studies.pop(study.key, None)
            self._refresh()
            self._bench.actions.refresh()


def install(bench: Workbench) -> Studies:
    return Studies(bench)
