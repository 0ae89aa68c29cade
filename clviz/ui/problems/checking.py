"""The Check button: runs the probes, and marks what they find in the editor."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from clviz.engine.client import Engine
from clviz.model.errors import BuildError, ClvizError, ConsentError
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.runs.progress import Progress, Watcher
from clviz.ui.code.source import SourcePanel
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.services import Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.shell.wording import as_control
from clviz.ui.shell.worker import Job
from clviz.ui.theme import announcer

if TYPE_CHECKING:
    from clviz.checks.report import Fault, Place, Report
    from clviz.ui.problems.check_panel import CheckPanel


class Checking:
    """Holds the latest report, for as long as it is about the chosen kernel and its source."""

    def __init__(self, shell: Shell, runner: Runner, source: SourcePanel) -> None:
        self._shell = shell
        self._runner = runner
        self._source = source
        self.report: Report | None = None
        self._kernel = ""  # the one that the report is about
        self._tab: Tab[CheckPanel] = Tab(
            WorkspaceName.PROBLEMS,
            ViewName.CHECK,
            self._make_panel,
            tip="Find the faults that show only on some devices",
            worth_showing=lambda: self._tab.is_built,
        )
        shell.tabs.add(self._tab)
        shell.actions.add(
            MenuGroup("Run", 30),
            Action(
                "check",
                "Check",
                self.start,
                keys=("F7",),
                tip="Look for races, overruns and unset values",
                enabled=lambda: not shell.worker.busy,
            ),
        )
        shell.window.controls.check_button.clicked.connect(lambda: shell.actions.trigger("check"))
        shell.choices.changed.connect(self._forget_other_kernel)
        shell.choices.program_changed.connect(self._forget_old_source)
        shell.worker.busy_changed.connect(self._stop_waiting)

    @property
    def panel(self) -> CheckPanel:
        return self._tab.panel

    def _make_panel(self) -> CheckPanel:
        from clviz.ui.problems.check_panel import CheckPanel

        panel = CheckPanel()
        panel.check_requested.connect(lambda: self._shell.actions.trigger("check"))
        panel.place_chosen.connect(self._go_to)
        announcer().applied.connect(panel.set_theme)
        return panel

    def start(self) -> None:
        if spec := self._runner.spec():
            self._shell.tabs.show_view(ViewName.CHECK).setFocus()
            self._submit(spec)

    def _submit(self, spec: Spec) -> None:
        loaded: list[Program] = []

        def work(engine: Engine, watch: Watcher) -> Report:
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
                watcher=watch,
            )
            # A check that found a fault has ended the child, and the next run should find one warm.
            engine.start()
            return report

        def progress(update: Progress) -> None:
            self.panel.show_waiting(f"Checking. {update.text}…")

        def failed(error: ClvizError) -> None:
            if isinstance(error, ConsentError) and loaded and not self._runner.trusts(loaded[0]):
                if self._runner.allows(loaded[0]):
                    self._submit(spec)
                return
            self._shell.messages.show_error(error)
            if isinstance(error, BuildError):
                # So that the editor shows the compiler's messages.
                self._runner.failed.emit(error)

        self.panel.show_waiting("Checking…")
        done = functools.partial(self._show, spec.kernel)
        self._shell.worker.submit(Job(work, done, failed, progress))

    def _show(self, kernel: str, report: Report) -> None:
        self.report = report.worded(as_control)
        self._kernel = kernel
        self.panel.show_report(self.report)
        news = f"Checked {report.program.name} in {report.elapsed_s:.1f} s."
        if any(fault.places for fault in report.faults):
            news += " Press Enter on a finding to go to its line."
        self._shell.messages.say(news)
        self._mark_lines()

    def _mark_lines(self, chosen: tuple[Fault, Place] | None = None) -> None:
        """The editor scrolls to the line that is marked last."""
        source = self._source
        source.clear_marks()
        if self.report is None or self._kernel != self._shell.choices.kernel:
            return
        faults = [fault for fault in self.report.faults if fault.finding.severity != "note"]
        marks = [(fault, place) for fault in faults for place in fault.places]
        marks = [mark for mark in reversed(marks) if mark != chosen]
        if chosen:
            marks.append(chosen)
        for fault, place in marks:
            source.mark_lines(place.file, [place.line], _remark(fault, place))

    def _go_to(self, fault: Fault, place: Place) -> None:
        self._shell.tabs.show_view(ViewName.SOURCE)
        self._mark_lines(chosen=(fault, place))
        if editor := self._source.editor:
            editor.setFocus()

    def _stop_waiting(self, busy: bool) -> None:
        if not busy and self._tab.is_built:
            self.panel.show_waiting(None)

    def _forget_other_kernel(self) -> None:
        if self.report and self._kernel != self._shell.choices.kernel:
            self._forget()

    def _forget_old_source(self) -> None:
        program = self._shell.choices.program
        if self.report and program and self.report.program.source.text != program.source.text:
            self._forget()

    def _forget(self) -> None:
        self.report = None
        self.panel.show_report(None)
        self._source.clear_marks()


def _remark(fault: Fault, place: Place) -> str:
    """The first line stands beside the code, and the whole is the margin's tooltip."""
    finding = fault.finding
    remark = f"{finding.message}\n{finding.fix}"
    if finding.kind != "data-race":
        return remark
    sides = f"this line {place.action}"
    if other := next((each for each in fault.places if each != place), None):
        sides += f", and line {other.line} {other.action}"
    return f"Data race: {sides}.\n{remark}"
