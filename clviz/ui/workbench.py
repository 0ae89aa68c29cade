"""The workbench: the window's shared state, and all that a feature may use.

A feature is a module in `clviz.ui.features` with an `ORDER` and an `install(bench)`.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QWidget

from clviz.model.device import Device
from clviz.model.errors import ClvizError, StoppedError
from clviz.model.spec import Spec
from clviz.store.bundle import Bundle
from clviz.ui.code.source import SourcePanel
from clviz.ui.output.views import OutputViews
from clviz.ui.shell.actions import Actions
from clviz.ui.shell.choices import Choices
from clviz.ui.shell.run_list import RunList
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.settings import Settings
from clviz.ui.shell.window import MainWindow
from clviz.ui.shell.worker import Worker
from clviz.ui.theme import THEME_NAMES, apply_theme, current

if TYPE_CHECKING:
    from clviz.studies.result import StudyResult
    from clviz.sweeps.result import Sweep

UNPAINTED_MS = 300
FEATURES = {
    "replay": "present.replay.feature",
    "bookmarks": "present.bookmarks",
    "present": "present.presenting",
    "room": "shell.room",
    "views": "shell.views",
    "running": "shell.running",
    "kernel_files": "code.kernel_files",
    "files": "shell.files",
    "recovery": "shell.recovery",
    "again": "shell.again",
    "export": "export.feature",
    "readiness": "shell.readiness",
    "check": "problems.checking",
    "launch": "code.launching",
    "sweep": "tune.sweep.feature",
    "verdicts": "problems.verdicts",
    "compare": "tune.compare.feature",
    "studies": "tune.study.feature",
    "diagnosis": "time.diagnosis.feature",
    "help": "shell.help",
    "example": "shell.example",
}


class Workbench(QObject):
    theme_changed = Signal(object)
    devices_changed = Signal()
    sweep_put = Signal(object)  # a Sweep was added or replaced
    study_put = Signal(object)
    bundle_opened = Signal(object)  # after its runs, sweeps and studies have been put
    started = Signal()  # the window is on screen for a user; never for a screenshot
    closed = Signal()

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__()
        self.settings = settings or Settings()
        self.worker = Worker(self)  # submit(Job(...)); busy; stop()
        self.choices = Choices(
            self
        )  # the controls' values: spec(), set(...), set_spec(spec), program
        self.runs = RunList(self)  # put(run), current, ticked, and signals
        self._refreshed_for: str | None = None
        self.devices: list[Device] = []
        self.sweeps: dict[str, Sweep] = {}
        self.studies: dict[str, StudyResult] = {}
        self.openers: dict[str, Callable[[Path], object]] = {}  # by suffix; "" takes the rest
        self.close_guards: list[
            Callable[[], bool]
        ] = []  # each may keep the window open by returning False
        self.bundle_parts: dict[
            str, Callable[[], Any]
        ] = {}  # further fields of a Bundle, such as bookmarks
        self.features: dict[str, Any] = {}  # what each feature's install returned, by module name

        self.window = MainWindow(self.choices, self.runs)
        self.actions = Actions(self.window)  # add(Action(...)); trigger(id)
        self.tabs = self.window.tabs  # add(title, make, order); show_view(title)
        self.outputs = OutputViews(self)
        self.source = SourcePanel()
        self.runner = Runner(
            self.window, self.worker, self.runs, self.show_error
        )  # run(spec, then=...); allows(program)
        window = self.window
        self._themed: list[Any] = [
            self.outputs,
            self.source,
            window.banner,
            window.controls,
            window.runs_panel,
        ]
        self._themed += window.timing_panels

        self.worker.failed.connect(self.show_error)
        self.window.closing.connect(self._close)
        for changed in (
            self.worker.busy_changed,
            self.runs.changed,
            self.choices.program_changed,
            self.devices_changed,
        ):
            changed.connect(self._refresh_actions)
        for name, module in FEATURES.items():
            self.features[name] = importlib.import_module(f"clviz.ui.{module}").install(self)
        self.tabs.setCurrentIndex(0)
        self.actions.refresh()
        self.window.controls.set_theme(current())
        # Until the window is on screen, the worker thread would only hold it up.
        self.after_first_paint(self.worker.start)

    def after_first_paint(self, slot: Callable[[], object]) -> None:
        """Or soon anyway, as a window that opens minimised is never painted."""
        timer = QTimer(self, singleShot=True)
        timer.timeout.connect(slot)
        timer.timeout.connect(timer.deleteLater)
        self.window.painted.connect(timer.start, Qt.ConnectionType.SingleShotConnection)
        QTimer.singleShot(UNPAINTED_MS, timer, timer.start)

    def spec(self) -> Spec | None:
        """The spec in the controls, with edited source saved. None, with the reason shown, if there is none."""
        self.window.controls.commit_typing()
        if not self.source.save():
            self.tabs.show_view("Source")
            return None
        try:
            return self.choices.spec()
        except ClvizError as error:
            self.show_error(error)
            return None

    def say(self, text: str) -> None:
        self.window.status.setText(text)

    def show_error(self, error: ClvizError | str) -> None:
        if isinstance(error, StoppedError):
            self.say(str(error))
        else:
            self.window.banner.show_error(str(error))

    def open(self, paths: Iterable[str | Path]) -> None:
        """Opening a file never runs anything."""
        for path in map(Path, paths):
            try:
                self.openers.get(path.suffix.lower(), self.openers[""])(path)
            except ClvizError as error:
                self.show_error(error)

    def put_sweep(self, sweep: Sweep) -> None:
        self.sweeps[sweep.key] = sweep
        self.sweep_put.emit(sweep)
        self.actions.refresh()

    def put_study(self, study: StudyResult) -> None:
        self.studies[study.key] = study
        self.study_put.emit(study)
        self.actions.refresh()

    def bundle(self) -> Bundle:
        """Everything that Save would write."""
        return Bundle(
            runs=tuple(run for run in self.runs.all if not run.running),
            sweeps=tuple(self.sweeps.values()),
            studies=tuple(self.studies.values()),
            **{name: part() for name, part in self.bundle_parts.items()},
        )

    def show_bundle(self, bundle: Bundle) -> None:
        """Adds to what is open, so that files from several machines can be compared."""
        for run in bundle.runs:
            self.runs.kept.add(run.key)
            self.runs.put(run)
        for sweep in bundle.sweeps:
            self.put_sweep(sweep)
        for study in bundle.studies:
            self.put_study(study)
        self.bundle_opened.emit(bundle)

    def add_under_breakdown(self, widget: QWidget) -> None:
        self.window.breakdown_layout.addWidget(widget)
        self._themed.append(widget)

    def set_theme(self, name: str) -> None:
        """Built tabs, and widgets under the breakdown, get `set_theme(theme)` if they have it."""
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        apply_theme(app, name if name in THEME_NAMES else "light")
        self._tell_theme()

    def _tell_theme(self) -> None:
        own = (*self.outputs.built, self.source)
        for view in (*self._themed, *(tab for tab in self.tabs.built.values() if tab not in own)):
            if hasattr(view, "set_theme"):
                view.set_theme(current())
        self.theme_changed.emit(current())

    def _refresh_actions(self, *_: object) -> None:
        run = self.runs.current
        if not (
            run and run.running and self._refreshed_for == run.key
        ):  # not for every live snapshot
            self.actions.refresh()
        self._refreshed_for = run.key if run and run.running else None

    def _close(self, event: QCloseEvent) -> None:
        if not all(guard() for guard in self.close_guards):
            event.ignore()
            return
        self.shut_down()

    def shut_down(self) -> None:
        """Close with no questions asked."""
        if self.worker.closed:
            return
        if focused := self.window.focusWidget():
            focused.clearFocus()  # or a field would report the end of its editing while it is being destroyed
        self.worker.close()
        self.closed.emit()
        self.settings.sync()
