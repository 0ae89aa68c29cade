"""The Check button: runs the probes on the kernel in Settings, or on a capture's launch."""

from PySide6.QtCore import QObject, Signal

from clviz.engine.client import Engine
from clviz.model.errors import BuildError, ClvizError, ConsentError
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.runs.progress import Progress, Watcher
from clviz.ui.problems.catalogue import Catalogue, Checked
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.services import OpenLaunch, Shell
from clviz.ui.shell.wording import as_control
from clviz.ui.shell.worker import Job


class Checking(QObject):
    """Gives each report to the catalogue, which knows the runs that it belongs to."""

    started = Signal()
    progressed = Signal()
    finished = Signal()  # with a report

    def __init__(
        self, shell: Shell, runner: Runner, catalogue: Catalogue, open_launch: OpenLaunch
    ) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._runner = runner
        self._catalogue = catalogue
        self.doing = ""  # while a check runs
        shell.actions.add(
            MenuGroup("Run", 30),
            Action(
                "check",
                "Check",
                lambda: open_launch(self.start, is_asked_of_the_run=False),
                keys=("F7",),
                tip="Look for races, overruns and unset values",
                enabled=lambda: not shell.worker.busy,
            ),
        )
        shell.window.controls.check_button.clicked.connect(lambda: shell.actions.trigger("check"))
        shell.worker.busy_changed.connect(self._busy_changed)

    def start(self) -> None:
        if spec := self._runner.spec():
            self.started.emit()
            self._submit(spec)

    def _submit(self, spec: Spec) -> None:
        loaded: list[Program] = []

        def work(engine: Engine, watch: Watcher) -> Checked:
            from clviz.checks.battery import check_kernel
            from clviz.checks.sizes import small_enough
            from clviz.reader.load import load_program

            program, resolved = load_program(small_enough(spec))
            loaded.append(program)
            trusted = self._runner.trusts(program)
            report = check_kernel(
                engine,
                resolved,
                program=program,
                allow_python=trusted,
                everywhere=True,
                whole=spec,
                watcher=watch,
            )
            # A check that found a fault has ended the child, and the next run should find one warm.
            engine.start()
            return Checked(report.worded(as_control), spec.kernel, resolved)

        def progress(update: Progress) -> None:
            self._say(f"Checking: {update.text}…")

        def failed(error: ClvizError) -> None:
            if isinstance(error, ConsentError) and loaded and not self._runner.trusts(loaded[0]):
                if self._runner.allows(loaded[0]):
                    self._submit(spec)
                return
            self._shell.messages.show_error(error)
            if isinstance(error, BuildError):
                # So that the editor shows the compiler's messages.
                self._runner.failed.emit(error)

        self._shell.worker.submit(Job(work, self._done, failed, progress))
        self._say("Checking…")

    def _done(self, checked: Checked) -> None:
        report = checked.report
        self._catalogue.add(checked)
        news = f"Checked {report.program.name} in {report.elapsed_s:.1f} s."
        if any(fault.places for fault in report.faults):
            news += " Press Enter on a problem to go to its line."
        self._shell.messages.say(news)
        self.finished.emit()

    def _say(self, doing: str) -> None:
        self.doing = doing
        self.progressed.emit()

    def _busy_changed(self, busy: bool) -> None:
        if not busy:
            self._say("")
