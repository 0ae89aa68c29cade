"""From a verdict to its cause and its fix: Why?, bad samples, Fix, and a second device."""

from clviz.analysis.explain import cost_of_fix, device_agreement, safe_spec, why
from clviz.model.device import Device, choose_device
from clviz.model.errors import ClvizError
from clviz.model.finding import BY_BADNESS, Finding
from clviz.model.run import Run
from clviz.ui.output.sheet import Sample
from clviz.ui.output.views import OutputViews
from clviz.ui.problems.findings import FindingsPanel
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.running import show_side_by_side
from clviz.ui.shell.services import Editor, LocalDevices, Shell
from clviz.ui.shell.tabs import Tab, ViewName, WorkspaceName
from clviz.ui.theme import announcer
from clviz.ui.time.views import TimeViews

# A single run's verdict over these views would mislead.
OWN_VERDICTS = (ViewName.CHECK, ViewName.SWEEP, ViewName.STUDY)
SAMPLE_VIEWS = (ViewName.TRACES, ViewName.HEAT_MAP, ViewName.DIFFERENCE)


class Verdicts:
    """Keeps the banner on the current run, and leads from a finding to its sample and its calls."""

    def __init__(
        self, shell: Shell, outputs: OutputViews, timing: TimeViews, editor: Editor
    ) -> None:
        self._shell = shell
        self._outputs = outputs
        self._timing = timing
        self._editor = editor
        self._banner = shell.window.banner
        self._runs = shell.runs
        self._sample: Sample | None = None
        self._kernel = shell.choices.kernel
        self._other_kernel = False
        self._aside = False
        findings = Tab(
            WorkspaceName.PROBLEMS,
            ViewName.FINDINGS,
            self._make_findings,
            tip="All that was found, and what it was checked against",
            worth_showing=lambda: shell.runs.current and shell.runs.current.findings,
        )
        shell.tabs.add(findings)
        shell.runs.current_changed.connect(self._show)
        shell.tabs.view_changed.connect(self._tab_changed)
        shell.choices.changed.connect(self._choices_changed)
        shell.worker.busy_changed.connect(self._busy_changed)
        outputs.sample_chosen.connect(self._sample_chosen)
        self._banner.why_button.clicked.connect(self._explain)
        self._banner.dismiss_button.clicked.connect(lambda: self._show(self._runs.current))
        shell.actions.add(
            MenuGroup("View", 20),
            Action(
                "next-bad",
                "Next bad sample",
                lambda: self._next(1),
                keys=("F8", "N"),
                enabled=self._is_damaged,
            ),
            Action(
                "previous-bad",
                "Previous bad sample",
                lambda: self._next(-1),
                keys=("Shift+F8", "Shift+N"),
                enabled=self._is_damaged,
            ),
            Action(
                "why",
                "Why?",
                self._banner.why_button.click,
                keys=("Ctrl+/",),
                enabled=lambda: self._runs.current,
            ),
        )

    def _is_damaged(self) -> bool:
        return bool(self._runs.current and self._runs.current.damage)

    def _make_findings(self) -> FindingsPanel:
        panel = FindingsPanel()
        panel.show_run(self._runs.current)
        self._runs.current_changed.connect(panel.show_run)
        panel.finding_chosen.connect(self._go_to)
        announcer().applied.connect(panel.set_theme)
        return panel

    def _show(self, run: Run | None) -> None:
        self._sample = None
        if self._outputs.selection.marked:
            self._outputs.mark_items(())
        self._other_kernel = False
        self._redraw()

    def _belongs_aside(self) -> bool:
        tab = self._shell.tabs.current_name
        if self._other_kernel or tab in OWN_VERDICTS:
            return True
        editing = tab == ViewName.SOURCE and self._editor.is_modified
        about_the_settings = editing or tab == ViewName.LAUNCH
        return about_the_settings and self._is_of_other_kernel()

    def _is_of_other_kernel(self) -> bool:
        run = self._runs.current
        return run is not None and run.plan.spec.kernel != self._shell.choices.kernel

    def _redraw(self) -> None:
        self._aside = self._belongs_aside()
        self._banner.show_run(self._runs.current, self._aside)

    def _tab_changed(self) -> None:
        if not self._banner.has_error and self._aside != self._belongs_aside():
            self._redraw()

    def _choices_changed(self) -> None:
        """An error was about the earlier settings, and a verdict perhaps about another kernel."""
        changed = self._kernel != self._shell.choices.kernel
        self._kernel = self._shell.choices.kernel
        if changed:
            self._other_kernel = self._is_of_other_kernel()
        if changed or self._banner.has_error:
            self._redraw()

    def _busy_changed(self, busy: bool) -> None:
        if busy and self._banner.has_error:
            self._redraw()

    def _next(self, direction: int) -> None:
        if self._shell.tabs.current_name not in SAMPLE_VIEWS:
            self._shell.tabs.show_view(ViewName.TRACES)
        self._outputs.next_bad(direction)

    def _sample_chosen(self, sample: Sample) -> None:
        self._runs.choose(sample.run_key)  # side by side shows two runs
        self._sample = sample
        self._focus_timeline(sample.output, sample.step)
        if self._banner.why_button.isChecked():
            self._explain()

    def _focus_timeline(self, output: str | None, step: int | None) -> None:
        run = self._runs.current
        if run and output is not None and output in run.outputs:
            self._timing.focus_step(run.steps - 1 if step is None else step, output)

    def _go_to(self, finding: Finding) -> None:
        if finding.item is not None:
            self._shell.tabs.show_view(ViewName.TRACES)
            self._outputs.go_to(finding.output, finding.item, finding.step)
        if (run := self._runs.current) and finding.output in run.outputs:
            self._outputs.mark_items(finding.item_ranges, run.items_per_group(finding.output))
        if finding.severity != "note":
            self._focus_timeline(finding.output, finding.step)

    def _explain(self) -> None:
        run = self._runs.current
        sample = self._sample
        if run is None or not self._banner.why_button.isChecked():
            self._banner.show_detail("")
            return
        self._banner.show_detail(why(run, sample.output, sample.step) if sample else why(run))
        if not sample and safe_spec(run):
            self._focus_timeline(run.findings[0].output, run.findings[0].step)


class SecondRuns:
    """Runs that answer a verdict, beside the first: with safe locking, or on another device."""

    def __init__(self, shell: Shell, runner: Runner, devices: LocalDevices) -> None:
        self._shell = shell
        self._runner = runner
        self._devices = devices
        self._runs = shell.runs
        shell.window.banner.fix_button.clicked.connect(self.fix)
        shell.actions.add(
            MenuGroup("Run", 20),
            Action(
                "fix",
                "Fix: run with safe locking",
                self.fix,
                keys=("Ctrl+Shift+F",),
                enabled=self._can_fix,
            ),
            Action(
                "two-devices",
                "Run on two devices",
                self.run_on_two,
                keys=("Ctrl+D",),
                tip="The same settings on a GPU and a CPU, side by side with their difference",
                enabled=lambda: not shell.worker.busy,
            ),
        )

    def _can_fix(self) -> bool:
        run = self._runs.current
        return bool(run and safe_spec(run)) and not self._shell.worker.busy

    def fix(self) -> None:
        before = self._runs.current
        spec = safe_spec(before) if before else None
        if before is None or spec is None:
            return
        device = before.plan.device
        if not self._devices.has(device.key):
            absent = f"This run was made on {device.label}, which is not here. Try Run again here."
            self._shell.messages.show_error(ClvizError(absent))
            return

        def show(after: Run) -> None:
            with self._shell.choices.quietly():
                if self._shell.choices.kernel == spec.kernel:
                    self._shell.choices.set(locking=spec.locking)
            show_side_by_side(self._shell, before, after, cost_of_fix(before, after))

        self._runner.run(spec.but(device=device.key), before.program, show)

    def _second_device(self, first: Device) -> Device | None:
        others = [
            device
            for device in self._devices.all
            if device.key != first.key and device.kind != "simulator"
        ]
        return min(others, key=lambda device: device.kind == first.kind, default=None)

    def run_on_two(self) -> None:
        if (spec := self._runner.spec()) is None:
            return
        try:
            first = choose_device(self._devices.all, spec.device)
        except ClvizError as error:
            self._shell.messages.show_error(error)
            return
        if (second := self._second_device(first)) is None:
            alone = ClvizError(
                f"{first.label} is the only real device here. Install another OpenCL driver, "
                "or open a run file from another machine and tick both runs."
            )
            self._shell.messages.show_error(alone)
            return

        def show(a: Run, b: Run) -> None:
            if a.expected and BY_BADNESS.index(a.verdict) > BY_BADNESS.index(b.verdict):
                self._runs.choose(a.key)  # or a green banner would stand over a corrupt device
            show_side_by_side(self._shell, a, b, device_agreement(a, b))

        def then_other(a: Run) -> None:
            # A default work-group size may have been lowered for the first device.
            other = a.plan.spec.but(device=second.key, work_group=spec.work_group)
            # With no reference, the devices check each other.
            if not a.expected and spec.reference == "auto":
                other = other.but(reference=first.key)
            self._runner.run(other, a.program, lambda b: show(a, b))

        self._runner.run(spec, then=then_other)
