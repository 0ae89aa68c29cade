"""Starts runs from the window, and keeps the run list in step with them."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from clviz.engine.client import Engine
from clviz.model.errors import ClvizError, ConsentError
from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.runs.progress import Progress, Watcher
from clviz.ui.shell.run_list import RunList
from clviz.ui.shell.worker import Job, Worker
from clviz.ui.widgets import ask

AGREE = "Run the Python"
WITHOUT = "Run without the Python"


class Runner(QObject):
    failed = Signal(object)

    def __init__(
        self,
        window: QWidget,
        worker: Worker,
        runs: RunList,
        show_error: Callable[[ClvizError], None],
    ) -> None:
        super().__init__(window)
        self._window = window
        self._worker = worker
        self._runs = runs
        self._show_error = show_error
        self._trusted: set[tuple[str, ...]] = (
            set()
        )  # the code itself, so that a changed file is asked about again

    def trusts(self, program: Program) -> bool:
        return program.built_in or tuple(program.python.values()) in self._trusted

    def allows(self, program: Program) -> bool:
        """Whether the program's Python may run, asking the user if they have not yet said."""
        return not program.python or self.trusts(program) or self._ask(program, [AGREE]) == AGREE

    def loader(self, last_read: list[Program]) -> Callable[[Spec], tuple[Program, Spec]]:
        """For work over several kernels, where agreeing to one's Python is not agreeing to all.

        It refuses Python that is not trusted, and leaves that program in `last_read` to be asked about.
        """

        def load(spec: Spec) -> tuple[Program, Spec]:
            from clviz.reader.load import load_program
            from clviz.runs.preparing import require_consent

            program, resolved = load_program(spec)
            last_read[:] = [program]
            require_consent(program, resolved, self.trusts(program))
            return program, resolved

        return load

    def _ask(self, program: Program, choices: list[str]) -> str | None:
        question = (
            f"{program.name} wants to run Python ({', '.join(program.manifest.python_functions)}), "
            "which could do anything that you can. Run it only if you trust where it came from."
        )
        code = "\n\n".join(f"# {name}\n{text}" for name, text in program.python.items())
        if (answer := ask(self._window, "Run Python?", question, choices, code)) == AGREE:
            self._trusted.add(tuple(program.python.values()))
        return answer

    def run(
        self,
        spec: Spec,
        program: Program | None = None,
        then: Callable[[Run], object] | None = None,
    ) -> None:
        """With no program, the kernel's files are read afresh. `then` gets the run, unless it was cut short."""
        loaded: list[tuple[Program, Spec]] = []
        live: set[str] = set()

        def work(engine: Engine, watch: Watcher) -> Run:
            from clviz.reader.load import load_program
            from clviz.runs.running import execute

            loaded.append((program, spec) if program else load_program(spec))
            read, resolved = loaded[0]
            return execute(
                engine,
                resolved,
                program=read,
                allow_python=self.trusts(read),
                watcher=watch,
                live=True,
            )

        def progress(update: Progress) -> None:
            if update.run:
                live.add(update.run.key)
                self._runs.put(update.run)

        def done(run: Run) -> None:
            self._runs.put(run)
            if then and not run.partial:
                then(run)

        def failed(error: ClvizError) -> None:
            partial = getattr(error, "partial", None)
            if isinstance(partial, Run):
                self._runs.put(partial)
            else:
                for key in live:
                    self._runs.remove(key)
            if (
                isinstance(error, ConsentError)
                and loaded
                and loaded[0][0].python
                and not self.trusts(loaded[0][0])
            ):
                self._after_asking(*loaded[0], then)
            else:
                self._show_error(error)
                self.failed.emit(error)

        self._worker.submit(Job(work, done, failed, progress))

    def _after_asking(
        self, program: Program, spec: Spec, then: Callable[[Run], object] | None
    ) -> None:
        makes_data = any(
            arg.init and arg.init.kind == "python" for arg in program.manifest.args.values()
        )
        if answer := self._ask(program, [AGREE] if makes_data else [AGREE, WITHOUT]):
            self.run(spec if answer == AGREE else spec.but(reference="off"), program, then)
