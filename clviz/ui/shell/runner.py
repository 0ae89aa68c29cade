"""Starts runs from the window, and asks before any Python of the user's is run."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal

from clviz.engine.client import Engine
from clviz.model.errors import ClvizError, ConsentError
from clviz.model.program import Program
from clviz.model.run import BaseRun, Run
from clviz.model.spec import Spec
from clviz.runs.progress import Progress, Watcher
from clviz.ui.shell.services import Editor, Shell
from clviz.ui.shell.tabs import ViewName
from clviz.ui.shell.worker import Job
from clviz.ui.widgets import ask

AGREE = "Run the Python"
WITHOUT = "Run without the Python"

Typed = dict[str, Any]  # the values of the controls


class Runner(QObject):
    """Keeps the run list in step with each run, and knows which Python has been agreed to."""

    failed = Signal(object)  # a ClvizError, after it has been shown

    def __init__(self, shell: Shell, editor: Editor) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._editor = editor
        # The code itself, so that a changed file is asked about again.
        self._trusted: set[tuple[str, ...]] = set()
        self.asked: dict[str, Spec] = {}  # by run key: before its defaults were filled in
        self._last_typed: tuple[Spec, Typed] | None = None
        self._typed: dict[str, Typed] = {}
        shell.runs.removed.connect(lambda run: self.asked.pop(run.key, None))

    def take_typed(self, key: str) -> Typed | None:
        """The values of the controls that started a run, if they did. It answers only once."""
        return self._typed.pop(key, None)

    def spec(self, needs_files: bool = True) -> Spec | None:
        """The spec in the controls, with edited source saved. None, with the reason shown."""
        choices = self._shell.choices
        if needs_files and choices.saved:
            only_copy = (
                f"{choices.saved.name} is only a copy in a run, and this needs its files. "
                "Open the kernel itself, or press Run to run the copy."
            )
            self._shell.messages.show_error(ClvizError(only_copy))
            return None
        self._shell.window.controls.commit_typing()
        if not self._editor.save():
            self._shell.tabs.show_view(ViewName.SOURCE)
            return None
        try:
            spec = choices.spec()
        except ClvizError as error:
            self._shell.messages.show_error(error)
            return None
        self._last_typed = spec, dict(choices.values)
        return spec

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
        typed = None
        if self._last_typed and self._last_typed[0] is spec:
            typed = self._last_typed[1]
        self._start(spec, program, then, typed)

    def _start(
        self,
        spec: Spec,
        program: Program | None,
        then: Callable[[Run], object] | None,
        typed: Typed | None,
    ) -> None:
        runs = self._shell.runs
        live_keys: set[str] = set()
        asked = spec

        def put(run: BaseRun) -> None:
            if run.key not in self.asked and typed:
                self._typed[run.key] = typed
            self.asked[run.key] = asked
            runs.put(run)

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
                put(update.run)

        def done(run: Run) -> None:
            put(run)
            if then and not run.partial:
                then(run)

        def failed(error: ClvizError) -> None:
            self._keep_what_ran(error, live_keys)
            if isinstance(error, ConsentError) and program and self._needs_asking(program):
                if agreed := self._as_agreed(spec, program):
                    self._start(agreed, program, then, typed)
            else:
                self._shell.messages.show_error(error)
                self.failed.emit(error)

        self._shell.worker.submit(Job(work, done, failed, progress))

    def _keep_what_ran(self, error: ClvizError, live_keys: set[str]) -> None:
        if isinstance(error.partial, Run):
            self._shell.runs.put(error.partial)
            return
        for key in live_keys:
            self._shell.runs.remove(key)

    def _needs_asking(self, program: Program) -> bool:
        return bool(program.python) and not self.trusts(program)

    def _as_agreed(self, spec: Spec, program: Program) -> Spec | None:
        inits = [arg.init for arg in program.manifest.args.values() if arg.init]
        makes_data = any(init.kind == "python" for init in inits)
        answer = self._ask(program, [AGREE] if makes_data else [AGREE, WITHOUT])
        if answer == WITHOUT:
            return spec.but(reference="off")
        return spec if answer == AGREE else None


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
