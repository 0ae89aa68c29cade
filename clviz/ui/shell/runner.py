"""Starts runs from the window, and asks before any Python of the user's is run."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from clviz.engine.client import Engine
from clviz.model.errors import ClvizError, ConsentError, DeviceError
from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.runs.progress import Progress, Watcher
from clviz.ui.shell.services import Editor, Shell
from clviz.ui.shell.tabs import ViewName
from clviz.ui.shell.worker import Job
from clviz.ui.widgets import ask

AGREE = "Run the Python"
WITHOUT = "Run without the Python"


class Runner(QObject):
    """Keeps the run list in step with each run, and knows which Python has been agreed to."""

    failed = Signal(object)  # a ClvizError, after it has been shown

    def __init__(self, shell: Shell, editor: Editor) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._editor = editor
        # The code itself, so that a changed file is asked about again.
        self._trusted: set[tuple[str, ...]] = set()

    def spec(self) -> Spec | None:
        """The spec in the controls, with edited source saved. None, with the reason shown."""
        self._shell.window.controls.commit_typing()
        if not self._editor.save():
            self._shell.tabs.show_view(ViewName.SOURCE)
            return None
        try:
            return self._shell.choices.spec()
        except ClvizError as error:
            self._shell.messages.show_error(error)
            return None

    def trusts(self, program: Program) -> bool:
        return program.built_in or tuple(program.python.values()) in self._trusted

    def allows(self, program: Program) -> bool:
        """Whether the program's Python may run, asking the user if they have not yet said."""
        return not program.python or self.trusts(program) or self._ask(program, [AGREE]) == AGREE

    def _ask(self, program: Program, answers: list[str]) -> str | None:
        functions = ", ".join(program.manifest.python_functions)
        question = (
            f"{program.name} wants to run Python ({functions}), "
            "which could do anything that you can. Run it only if you trust where it came from."
        )
        code = "\n\n".join(f"# {name}\n{text}" for name, text in program.python.items())
        answer = ask(self._shell.window, "Run Python?", question, answers, code)
        if answer == AGREE:
            self._trusted.add(tuple(program.python.values()))
        return answer

    def run(
        self,
        spec: Spec,
        program: Program | None = None,
        then: Callable[[Run], object] | None = None,
    ) -> None:
        """With no program, the files are read afresh. `then` gets a run that was not cut short."""
        runs = self._shell.runs
        live_keys: set[str] = set()

        def work(engine: Engine, watch: Watcher) -> Run:
            from clviz.reader.load import load_program
            from clviz.runs.running import execute

            nonlocal program, spec
            if program is None:
                program, spec = load_program(spec)
            trusted = self.trusts(program)
            return execute(
                engine, spec, program=program, allow_python=trusted, watcher=watch, live=True
            )

        def progress(update: Progress) -> None:
            if update.run:
                live_keys.add(update.run.key)
                runs.put(update.run)

        def done(run: Run) -> None:
            runs.put(run)
            if then and not run.partial:
                then(run)

        def failed(error: ClvizError) -> None:
            self._keep_what_ran(error, live_keys)
            if isinstance(error, ConsentError) and program and self._needs_asking(program):
                self._ask_and_run(spec, program, then)
            else:
                self._shell.messages.show_error(error)
                self.failed.emit(error)

        self._shell.worker.submit(Job(work, done, failed, progress))

    def _keep_what_ran(self, error: ClvizError, live_keys: set[str]) -> None:
        if isinstance(error, DeviceError) and isinstance(error.partial, Run):
            self._shell.runs.put(error.partial)
            return
        for key in live_keys:
            self._shell.runs.remove(key)

    def _needs_asking(self, program: Program) -> bool:
        return bool(program.python) and not self.trusts(program)

    def _ask_and_run(
        self, spec: Spec, program: Program, then: Callable[[Run], object] | None
    ) -> None:
        inits = [arg.init for arg in program.manifest.args.values() if arg.init]
        makes_data = any(init.kind == "python" for init in inits)
        answer = self._ask(program, [AGREE] if makes_data else [AGREE, WITHOUT])
        if answer == AGREE:
            self.run(spec, program, then)
        elif answer == WITHOUT:
            self.run(spec.but(reference="off"), program, then)


class TrustedLoader:
    """Reads a sweep's or study's kernels. Agreeing to one's Python is not agreeing to all."""

    def __init__(self, runner: Runner, agreed: bool) -> None:
        """`agreed` is set once the user has allowed some of this work's Python."""
        self._runner = runner
        self._agreed = agreed
        self._last_read: Program | None = None

    def __call__(self, spec: Spec) -> tuple[Program, Spec]:
        from clviz.reader.load import load_program
        from clviz.runs.preparing import require_consent

        program, resolved = load_program(spec)
        self._last_read = program
        require_consent(program, resolved, self._runner.trusts(program))
        return program, resolved

    def to_ask_about(self, error: ClvizError) -> Program | None:
        """The program behind a refusal that the user's agreement would lift."""
        program = self._last_read
        if not isinstance(error, ConsentError) or program is None or not program.python:
            return None
        if self._agreed and self._runner.trusts(program):
            return None
        return program
