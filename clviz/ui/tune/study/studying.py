"""The Studies menu and the Study view: runs a study, and opens the run behind a point."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog

from clviz.engine.client import Engine
from clviz.model.errors import ClvizError
from clviz.model.units import duration
from clviz.runs.progress import Progress, Watcher
from clviz.store.bundle import Bundle
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.document import Document
from clviz.ui.shell.runner import Runner, TrustedLoader
from clviz.ui.shell.services import KnownDevices, Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.shell.worker import Job
from clviz.ui.theme import announcer

if TYPE_CHECKING:
    from clviz.studies.answers.evidence import Row
    from clviz.ui.tune.study.panel import StudyPanel


MOST_MENU_CHARACTERS = 80
REDRAW_MS = 500  # seldom, as drawing competes with a CPU device that is being timed


class Studying:
    """Shows a study while it is being measured. The document gets it only when it has ended."""

    def __init__(
        self, shell: Shell, runner: Runner, devices: KnownDevices, document: Document
    ) -> None:
        self._shell = shell
        self._runner = runner
        self._devices = devices
        self._document = document
        self.quick = shell.settings.get("quick_studies", True)
        self._live = Bundle()  # the study that is being measured
        self._questions: list[QAction] = []
        self._redraw = QTimer(shell.window, singleShot=True, interval=REDRAW_MS)
        self._redraw.timeout.connect(self._refresh)
        self._tab = Tab(
            WorkspaceName.TUNE,
            ViewName.STUDY,
            self._make_panel,
            tip="Questions answered by measurement on your own devices",
            state=lambda: self.panel,
            heading=lambda: self.panel.study.title if self.panel.study else "",
            worth_showing=lambda: document.studies,
            turn=lambda by: self.panel.turn(by),
        )
        shell.tabs.add(self._tab)
        shell.actions.menu("Studies").aboutToShow.connect(self._list_questions)
        tip = "Small sizes, for an answer within a minute. Full size can take several minutes"
        shell.actions.add(
            MenuGroup("Studies", 20),
            Action(
                "quick-studies", "Quick sizes", self._toggle, tip=tip, checked=lambda: self.quick
            ),
        )
        shell.actions.add(
            MenuGroup("Studies", 30),
            Action("study-file", "Run a study file...", self._ask_and_start),
        )
        document.opened.connect(self._show_opened)
        document.study_put.connect(self._refresh)

    @property
    def panel(self) -> StudyPanel:
        return self._tab.panel

    def _make_panel(self) -> StudyPanel:
        from clviz.ui.tune.study.panel import StudyPanel

        panel = StudyPanel(self._held)
        panel.chooser.chosen.connect(self.start)
        panel.open_wanted.connect(self.open_row)
        panel.projected.connect(self._document.put_study)
        announcer().applied.connect(panel.set_theme)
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
        """At each opening, so that start-up reads no study and a new file needs no restart."""
        from clviz.studies.reading import known_studies, title_of

        menu = self._shell.actions.menu("Studies")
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
        live = self._live
        return Bundle(
            (*self._shell.runs.all, *live.runs),
            (*self._document.sweeps.values(), *live.sweeps),
            (*self._document.studies.values(), *live.studies),
        )

    def _refresh(self) -> None:
        if self._tab.is_built:
            self.panel.refresh()

    def _show(self, key: str) -> None:
        self.panel.show_study(key)
        self._shell.tabs.show_view(ViewName.STUDY)

    def _show_opened(self, bundle: Bundle) -> None:
        if bundle.studies:
            self._show(bundle.studies[-1].key)

    def _toggle(self) -> None:
        self.quick = not self.quick
        self._shell.settings.set("quick_studies", self.quick)

    def _ask_and_start(self) -> None:
        window = self._shell.window
        path, _ = QFileDialog.getOpenFileName(window, "Run a study", "", "Studies (*.toml)")
        if path:
            self.start(path)

    def start(self, name: str, quick: bool | None = None, agreed: bool = False) -> None:
        """`name` is a study's name or file. `agreed`: the user has allowed some of its Python."""
        from clviz.studies.reading import load_study
        from clviz.studies.running import StudyProgress, run_study

        small = self.quick if quick is None else quick
        load = TrustedLoader(self._runner, agreed)
        device = self._shell.choices.values.get("device")

        def work(engine: Engine, watch: Watcher) -> Bundle:
            studied = run_study(
                engine,
                load_study(name),
                quick=small,
                beside=device,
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
            program = load.to_ask_about(error)
            if program is None:
                self._shell.messages.show_error(error)
            elif self._runner.allows(program):
                self.start(name, small, agreed=True)

        if self._shell.worker.busy:
            self._shell.worker.stop()
        self._shell.worker.submit(Job(work, self._finish, failed, progress))

    def _finish(self, bundle: Bundle) -> None:
        (study,) = bundle.studies
        unseen = not self._live.studies
        self._live = Bundle()
        for run in bundle.runs:
            self._shell.runs.kept.add(run.key)
            self._shell.runs.put(run, show=False)
        for sweep in bundle.sweeps:
            self._document.put_sweep(sweep)
        self._document.put_study(study)
        if unseen or self.panel.following:
            self.panel.following = False
            self.panel.show_study(study.key, 1)
        self._shell.messages.say(
            study.partial or f"The study took {duration(study.elapsed_s * 1e3)}."
        )

    def open_row(self, row: Row) -> None:
        """The kept run if there is one, and otherwise the same configuration run again."""
        point = row.point
        if kept := next((run for run in self._held().runs if run.key == point.run_key), None):
            self._shell.runs.put(kept)
            self._shell.runs.tick_only([kept.key])
            self._shell.runs.choose(kept.key)
        elif self._devices.has(point.spec.device):
            self._runner.run(point.spec)
        else:
            self._shell.messages.say(
                "This run was not kept, and cannot be made again: "
                f"{row.device.label} is not on this machine."
            )
            return
        self._shell.tabs.show_view(ViewName.TRACES)

    def _edit_notes(self) -> None:
        from clviz.ui.shell.dialogs import NotesDialog
        from clviz.ui.tune.study.panel import provenance

        study = self.panel.study
        if study is None:
            return

        def rename(name: str, notes: str) -> None:
            self._document.put_study(study.model_copy(update={"name": name, "notes": notes}))

        NotesDialog(self._shell.window, provenance(study), study.name, study.notes, rename).open()

    def remove_shown(self) -> None:
        """Its sweeps and runs stay, to be looked at or removed one by one."""
        if study := self.panel.study:
            self._document.remove_study(study.key)
            self._refresh()
