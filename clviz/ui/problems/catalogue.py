"""What Problems is about just now: the selected run, and the Check that belongs to it."""

import collections
import dataclasses
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from clviz.analysis.explain import RACE, is_racy
from clviz.checks.report import Report
from clviz.model.program import Program
from clviz.model.run import BaseRun, Run
from clviz.model.spec import Spec
from clviz.ui.problems.entries import Problem, problems_of
from clviz.ui.shell.services import Shell

MOST_CHECKS = 8


def _identity(program: Program, spec: Spec) -> object:
    """All that makes a kernel the same to Check, which chooses sizes and devices for itself."""
    manifest = None if program.guessed else program.manifest.model_dump(exclude={"defaults"})
    build = (spec.kernel_name, spec.defines, spec.build_options)
    return program.source.text, manifest, spec.params, build


@dataclass(frozen=True)
class Checked:
    """A report, with the settings that it was made from."""

    report: Report
    kernel: str  # as Settings names it
    spec: Spec  # as the program was loaded

    def is_about(self, run: BaseRun) -> bool:
        if not isinstance(run, Run):
            return False
        return _identity(self.report.program, self.spec) == _identity(run.program, run.plan.spec)

    def of_the_kernel(self) -> Report:
        """Locking belongs to a run, which has its own finding if it looked too soon."""
        faults = tuple(fault for fault in self.report.faults if fault.finding.kind != RACE)
        return dataclasses.replace(self.report, faults=faults)


class Catalogue(QObject):
    """`run` and `report` are always about the same kernel and source, where there are both.

    A check of something else stands alone, with no run, until the user turns to a run or to
    another kernel.
    """

    changed = Signal()

    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.window)
        self._runs = shell.runs
        self._choices = shell.choices
        self._checks: collections.deque[Checked] = collections.deque(maxlen=MOST_CHECKS)
        self._alone: Checked | None = None
        self._about: tuple[BaseRun | None, Checked | None] = (None, None)
        self.run: BaseRun | None = None  # never one that is still running
        self.report: Report | None = None
        self.problems: list[Problem] = []
        shell.runs.current_changed.connect(self.return_to_run)
        shell.choices.changed.connect(self._follow_choices)
        shell.choices.program_changed.connect(self._follow_choices)

    @property
    def stands_alone(self) -> bool:
        return self._alone is not None

    @property
    def faults(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.weight != "note"]

    def add(self, checked: Checked) -> None:
        self._checks.appendleft(checked)
        run = self._runs.current
        self._alone = checked
        if run and not run.running and checked.is_about(run):
            other_locking = not is_racy(run) and any(
                finding.kind == RACE for finding in checked.report.findings
            )
            if not other_locking:
                self._alone = None
        self._refresh()

    def return_to_run(self) -> None:
        self._alone = None
        self._refresh()

    def _follow_choices(self) -> None:
        if self._alone is None:
            return
        program = self._choices.program
        edited = program and program.source.text != self._alone.report.program.source.text
        if edited or self._alone.kernel != self._choices.kernel:
            self.return_to_run()

    def _refresh(self) -> None:
        run = self._runs.current
        checked = self._alone
        if checked or run is None or run.running:
            run = None
        else:
            checked = next((each for each in self._checks if each.is_about(run)), None)
        if run is self._about[0] and checked is self._about[1]:
            return
        self._about = run, checked
        self.run = run
        self.report = None
        if checked:
            self.report = checked.of_the_kernel() if run else checked.report
        self.problems = problems_of(run, self.report)
        self.changed.emit()
