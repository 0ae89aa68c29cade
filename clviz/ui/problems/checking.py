"""The Check button: runs the probes, and marks what they find in the editor."""

from typing import TYPE_CHECKING

from clviz.engine.client import Engine
from clviz.model.errors import BuildError, ClvizError, ConsentError
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.runs.progress import Progress, Watcher
from clviz.ui.shell.actions import Action
from clviz.ui.shell.worker import Job
from clviz.ui.workbench import Workbench

if TYPE_CHECKING:
    from clviz.checks.report import Fault, Place, Report
    from clviz.ui.problems.check_panel import CheckPanel

ORDER = 35
TAB = "Check"


class Checking:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.report: Report | None = None
        self._kernel = ""  # the one that the report is about
        bench.tabs.add(TAB, self._make_panel, 35, "Find the faults that show only on some devices")
        tip = "Look for races, overruns and unset values"
        bench.actions.add(
            Action(
                "check", "Run", "Check", self.start, ("F7",), tip, 30, lambda: not bench.worker.busy
            )
        )
        bench.choices.changed.connect(self._forget_other_kernel)
        bench.choices.program_changed.connect(self._forget_old_source)
        bench.worker.busy_changed.connect(self._stop_waiting)

    @property
    def panel(self) -> "CheckPanel":
        from clviz.ui.problems.check_panel import CheckPanel

        panel = self._bench.tabs.view(TAB)
        assert isinstance(panel, CheckPanel)
        return panel

    def _make_panel(self) -> "CheckPanel":
        from clviz.ui.problems.check_panel import CheckPanel

        panel = CheckPanel()
        panel.check_requested.connect(lambda: self._bench.actions.trigger("check"))
        panel.place_chosen.connect(self._go_to)
        return panel

    def start(self) -> None:
        if spec := self._bench.spec():
            self._bench.tabs.show_view(TAB).setFocus()
            self._submit(spec)

    def _submit(self, spec: Spec) -> None:
        bench = self._bench
        loaded: list[Program] = []

        def work(engine: Engine, watch: Watcher) -> "Report":
            from clviz.checks.battery import check_kernel
            from clviz.checks.sizes import small_enough
            from clviz.reader.load import load_program

            program, resolved = load_program(small_enough(spec))
            loaded.append(program)
            trusted = bench.runner.trusts(program)
            report = check_kernel(
                engine,
                resolved,
                program=program,
                allow_python=trusted,
                everywhere=True,
                watcher=watch,
            )
            engine.start()  # a check that found a fault has ended the child, and the next run should find one warm
            return report

        def progress(update: Progress) -> None:
            self.panel.show_waiting(f"Checking. {update.text}…")

        def failed(error: ClvizError) -> None:
            if isinstance(error, ConsentError) and loaded and not bench.runner.trusts(loaded[0]):
                if bench.runner.allows(loaded[0]):
                    self._submit(spec)
                return
            bench.show_error(error)
            if isinstance(error, BuildError):
                bench.runner.failed.emit(error)  # so that the editor shows the compiler's messages

        self.panel.show_waiting("Checking…")
        bench.worker.submit(
            Job(work, lambda report: self._show(report, spec.kernel), failed, progress)
        )

    def _show(self, report: "Report", kernel: str) -> None:
        self.report = report
        self._kernel = kernel
        self.panel.show_report(report)
        hint = " Press Enter on a finding to go to its line." * any(
            fault.places for fault in report.faults
        )
        self._bench.say(f"Checked {report.program.name} in {report.elapsed_s:.1f} s.{hint}")
        self._mark_lines()

    def _mark_lines(self, chosen: "tuple[Fault, Place] | None" = None) -> None:
        """The editor scrolls to the line that is marked last."""
        source = self._bench.source
        source.clear_marks()
        if self.report is None or self._kernel != self._bench.choices.kernel:
            return
        faults = [fault for fault in self.report.faults if fault.finding.severity != "note"]
        marks = [
            (fault, place) for fault in faults for place in fault.places if (fault, place) != chosen
        ]
        for fault, place in [*reversed(marks), *filter(None, [chosen])]:
            source.mark_lines(place.file, [place.line], _remark(fault, place))

    def _go_to(self, fault: "Fault", place: "Place") -> None:
        self._bench.tabs.show_view("Source")
        self._mark_lines(chosen=(fault, place))
        if editor := self._bench.source.editor:
            editor.setFocus()

    def _stop_waiting(self, busy: bool) -> None:
        if not busy and TAB.lower() in self._bench.tabs.built:
            self.panel.show_waiting(None)

    def _forget_other_kernel(self) -> None:
        if self.report and self._kernel != self._bench.choices.kernel:
            self._forget()

    def _forget_old_source(self) -> None:
        program = self._bench.choices.program
        if self.report and program and self.report.program.source.text != program.source.text:
            self._forget()

    def _forget(self) -> None:
        self.report = None
        self.panel.show_report(None)
        self._bench.source.clear_marks()


def _remark(fault: "Fault", place: "Place") -> str:
    """The first line stands beside the code, and the whole is the margin's tooltip."""
    finding = fault.finding
    others = [other for other in fault.places if other != place]
    if finding.kind != "data-race":
        return f"{finding.message}\n{finding.fix}"
    sides = [
        f"this line {place.action}",
        *(f"line {other.line} {other.action}" for other in others[:1]),
    ]
    return f"Data race: {', and '.join(sides)}.\n{finding.message}\n{finding.fix}"


def install(bench: Workbench) -> Checking:
    return Checking(bench)
