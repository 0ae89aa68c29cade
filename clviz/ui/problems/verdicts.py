"""From the verdict to its cause and its fix: Why?, Fix, bad samples, and the same run on two devices."""

from clviz.analysis.explain import cost_of_fix, device_agreement, safe_spec, why
from clviz.model.device import Device, choose_device
from clviz.model.errors import BuildError, ClvizError
from clviz.model.finding import BY_BADNESS, Finding
from clviz.model.run import Run
from clviz.ui.output.views import Sample
from clviz.ui.problems.findings import FindingsPanel
from clviz.ui.shell.actions import Action
from clviz.ui.shell.controls import DOES_NOT_BUILD
from clviz.ui.workbench import Workbench

ORDER = 40
OWN_VERDICTS = ("check", "sweep", "study")  # a single run's verdict over these views would mislead


class Verdicts:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._banner = bench.window.banner
        self._runs = bench.runs
        self._sample: Sample | None = None
        self._kernel = bench.choices.kernel
        self._other_kernel = False
        self._aside = False
        bench.tabs.add(
            "Findings",
            self._make_findings,
            20,
            "All that was found, and what it was checked against",
        )
        bench.runs.current_changed.connect(self._show)
        bench.tabs.currentChanged.connect(self._tab_changed)
        bench.choices.changed.connect(self._choices_changed)
        bench.worker.busy_changed.connect(self._busy_changed)
        bench.runner.failed.connect(self._shorten_build_error)
        bench.outputs.sample_chosen.connect(self._sample_chosen)
        self._banner.why_button.clicked.connect(self._explain)
        self._banner.fix_button.clicked.connect(self.fix)
        self._banner.dismiss_button.clicked.connect(lambda: self._show(self._runs.current))

        def damaged() -> bool:
            return bool(self._runs.current and self._runs.current.damage)

        def racy() -> bool:
            return bool(
                self._runs.current and safe_spec(self._runs.current) and not bench.worker.busy
            )

        bench.actions.add(
            Action(
                "next-bad",
                "View",
                "Next bad sample",
                lambda: self._next(1),
                ("F8", "N"),
                "",
                20,
                damaged,
            ),
            Action(
                "previous-bad",
                "View",
                "Previous bad sample",
                lambda: self._next(-1),
                ("Shift+F8", "Shift+N"),
                "",
                20,
                damaged,
            ),
            Action(
                "why",
                "View",
                "Why?",
                self._banner.why_button.click,
                ("Ctrl+/",),
                "",
                20,
                lambda: self._runs.current,
            ),
            Action(
                "fix",
                "Run",
                "Fix: run with safe locking",
                self.fix,
                ("Ctrl+Shift+F",),
                "",
                20,
                racy,
            ),
            Action(
                "two-devices",
                "Run",
                "Run on two devices",
                self.run_on_two,
                ("Ctrl+D",),
                "The same settings on a GPU and a CPU, side by side with their difference",
                20,
                lambda: not bench.worker.busy,
            ),
        )

    def _make_findings(self) -> FindingsPanel:
        panel = FindingsPanel()
        panel.show_run(self._runs.current)
        self._runs.current_changed.connect(panel.show_run)
        panel.finding_chosen.connect(self._go_to)
        return panel

    def _show(self, run: Run | None) -> None:
        self._sample = None
        if self._bench.outputs.selection.marked:
            self._bench.outputs.mark_items(())
        self._other_kernel = False
        self._redraw()

    def _belongs_aside(self) -> bool:
        bench = self._bench
        run = self._runs.current
        tab = self._bench.tabs.current_name
        about_the_settings = tab == "launch" or (tab == "source" and bench.source.is_modified)
        elsewhere = (
            about_the_settings and run is not None and run.plan.spec.kernel != bench.choices.kernel
        )
        return self._other_kernel or elsewhere or tab in OWN_VERDICTS

    def _redraw(self) -> None:
        self._aside = self._belongs_aside()
        self._banner.show_run(self._runs.current, self._aside)

    def _tab_changed(self) -> None:
        if not self._banner.has_error and self._aside != self._belongs_aside():
            self._redraw()

    def _choices_changed(self) -> None:
        """An error was about the earlier settings, and a verdict may have been about another kernel."""
        changed = self._kernel != self._bench.choices.kernel
        self._kernel = self._bench.choices.kernel
        if changed:
            self._other_kernel = bool(
                self._runs.current and self._runs.current.plan.spec.kernel != self._kernel
            )
        if changed or self._banner.has_error:
            self._redraw()

    def _busy_changed(self, busy: bool) -> None:
        if busy and self._banner.has_error:
            self._redraw()

    def _shorten_build_error(self, error: ClvizError) -> None:
        """The editor needs the room."""
        if isinstance(error, BuildError) and error.diagnostics:
            self._banner.show_error(DOES_NOT_BUILD)

    def _next(self, direction: int) -> None:
        if self._bench.tabs.current_name not in ("traces", "heat-map", "difference"):
            self._bench.tabs.show_view("Traces")
        self._bench.outputs.next_bad(direction)

    def _sample_chosen(self, sample: Sample) -> None:
        self._runs.choose(sample.run_key)  # side by side shows two runs
        self._sample = sample
        self._focus_timeline(sample.output, sample.step)
        if self._banner.why_button.isChecked():
            self._explain()

    def _focus_timeline(self, output: str | None, step: int | None) -> None:
        if (run := self._runs.current) and output in run.plan.outputs:
            self._bench.window.docks["timeline"].show()
            self._bench.window.docks["timeline"].raise_()
            self._bench.window.timeline.focus_step(
                run.plan.steps - 1 if step is None else step, output
            )

    def _go_to(self, finding: Finding) -> None:
        if finding.item is not None:
            self._bench.tabs.show_view("Traces")
            self._bench.outputs.go_to(finding.output, finding.item, finding.step)
        if (run := self._runs.current) and finding.output in run.plan.outputs:
            self._bench.outputs.mark_items(
                finding.item_ranges, run.plan.items_per_group(finding.output)
            )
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

    def _local(self, run: Run) -> bool:
        if any(device.key == run.plan.device.key for device in self._bench.devices):
            return True
        self._bench.show_error(
            f"This run was made on {run.plan.device.label}, which is not here. Try Run again here."
        )
        return False

    def fix(self) -> None:
        before = self._runs.current
        if before is None or (spec := safe_spec(before)) is None or not self._local(before):
            return

        def show(after: Run) -> None:
            with self._bench.choices.quietly():
                if self._bench.choices.kernel == spec.kernel:
                    self._bench.choices.set(locking=spec.locking)
            self._side_by_side(before, after, cost_of_fix(before, after))

        self._bench.runner.run(spec.but(device=before.plan.device.key), before.program, show)

    def _second_device(self, first: Device) -> Device | None:
        others = [
            device
            for device in self._bench.devices
            if device.key != first.key and device.kind != "simulator"
        ]
        return min(others, key=lambda device: device.kind == first.kind, default=None)

    def run_on_two(self) -> None:
        if (spec := self._bench.spec()) is None:
            return
        try:
            first = choose_device(self._bench.devices, spec.device)
        except ClvizError as error:
            self._bench.show_error(error)
            return
        if (second := self._second_device(first)) is None:
            self._bench.show_error(
                f"{first.label} is the only real device here. Install another OpenCL driver, or open a run file from "
                "another machine and tick both runs."
            )
            return

        def show(a: Run, b: Run) -> None:
            if a.expected and BY_BADNESS.index(a.verdict) > BY_BADNESS.index(b.verdict):
                self._runs.choose(a.key)  # or a green banner would stand over a corrupt device
            self._side_by_side(a, b, device_agreement(a, b))

        def then_other(a: Run) -> None:
            other = a.plan.spec.but(
                device=second.key, work_group=spec.work_group
            )  # a default may be lowered there
            if (
                not a.expected and spec.reference == "auto"
            ):  # with no reference, the devices check each other
                other = other.but(reference=first.key)
            self._bench.runner.run(other, a.program, lambda b: show(a, b))

        self._bench.runner.run(spec, then=then_other)

    def _side_by_side(self, a: Run, b: Run, sentence: str) -> None:
        self._runs.tick_only([a.key, b.key])
        self._bench.tabs.show_view("Side by side")
        self._banner.show_detail(sentence)


def install(bench: Workbench) -> Verdicts:
    return Verdicts(bench)
