"""What limits the current run: the line under the breakdown, the Diagnosis tab, Try it, and measuring a device."""

import dataclasses
import shlex
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from clviz.analysis.diagnosis.advice import NO_DIAGNOSIS, Change, Diagnosis, TriedChange
from clviz.engine.client import Engine
from clviz.model.device import Device, choose_device
from clviz.model.errors import ClvizError
from clviz.model.limits import DeviceLimits
from clviz.model.run import Run
from clviz.model.units import duration
from clviz.runs.limits import cache_path, cached_limits, limits_of
from clviz.runs.progress import Watcher
from clviz.ui.shell.actions import Action
from clviz.ui.shell.worker import Job
from clviz.ui.time.diagnosis.strip import DiagnosisStrip, ShownDiagnosis
from clviz.ui.workbench import Workbench

if TYPE_CHECKING:
    from clviz.ui.time.diagnosis.panel import DiagnosisPanel

ORDER = 45
QUICK_EVENTS = 25_000  # more than this would take over a frame or two to diagnose


class Diagnosing:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._runs = bench.runs
        self._diagnosed: tuple[Run, Diagnosis] | None = None
        self._pending: Run | None = None
        self._trials: dict[
            tuple[str, str], TriedChange
        ] = {}  # by the keys of the runs before and after
        self.strip = DiagnosisStrip()
        self.panel: DiagnosisPanel | None = None
        self.shown = ShownDiagnosis()
        bench.add_under_breakdown(self.strip)
        bench.tabs.add(
            "Diagnosis",
            self._make_panel,
            22,
            "What limits this run, its roofline, and the device's limits",
        )
        self.strip.try_wanted.connect(self.try_change)
        self.strip.measure_wanted.connect(self.measure)
        self.strip.more_wanted.connect(lambda: bench.tabs.show_view("Diagnosis"))
        bench.runs.removed.connect(self._forget)
        for changed in (
            bench.runs.changed,
            bench.worker.busy_changed,
            bench.devices_changed,
            bench.choices.changed,
        ):
            changed.connect(self._refresh)
        bench.actions.add(
            Action(
                "try-it",
                "Run",
                "Try the diagnosis's first change",
                self._try_first,
                ("Ctrl+Shift+T",),
                "Run it, and set the measured time beside the predicted one",
                20,
                lambda: self.shown.can_run and self.shown.first_change,
            ),
            Action(
                "measure-limits",
                "Run",
                "Measure the device's limits",
                self.measure,
                tip="Launch latency, transfers, memory bandwidth and FLOP/s, in a few seconds",
                group=20,
                enabled=lambda: self.shown.can_run,
            ),
        )
        self._refresh()

    def _make_panel(self) -> QWidget:
        from clviz.ui.time.diagnosis.panel import DiagnosisPanel

        self.panel = DiagnosisPanel()
        self.panel.try_wanted.connect(self.try_change)
        self.panel.measure_wanted.connect(self.measure)
        self.panel.run_chosen.connect(self._runs.choose)
        self._refresh()
        return self.panel

    def _device(self) -> Device | None:
        """The current run's, or with no run the one in the controls."""
        if run := self._runs.current:
            return run.plan.device
        try:
            return choose_device(self._bench.devices, self._bench.choices.shown("device"))
        except ClvizError:
            return None

    def _refresh(self, *_: object) -> None:
        run = self._runs.current
        device = self._device()
        key = run.key if run else ""
        here = device is not None and any(
            cache_path(each) == cache_path(device) for each in self._bench.devices
        )
        self.shown = ShownDiagnosis(
            run=run,
            diagnosis=self._diagnosis(run) if run else NO_DIAGNOSIS,
            device=device,
            limits=run.limits if run else cached_limits(device) if device else None,
            device_here=here,
            busy=self._bench.worker.busy,
            came_from=next(
                (trial for (_, after), trial in self._trials.items() if after == key), None
            ),
            tried=tuple(trial for (before, _), trial in self._trials.items() if before == key),
            others=tuple(
                each for each in self._runs.ticked if each.key != key and not each.running
            ),
        )
        self.strip.show_state(self.shown)
        if self.panel:
            self.panel.show_state(self.shown)
        self._bench.actions.refresh()

    def _diagnosis(self, run: Run) -> Diagnosis:
        from clviz.analysis.diagnosis import diagnose

        if self._diagnosed and self._diagnosed[0] is run:
            return self._diagnosed[1]
        if run.running or len(run.events) <= QUICK_EVENTS:
            self._diagnosed = run, diagnose(run)
            return self._diagnosed[1]

        def done(diagnosis: Diagnosis) -> None:
            self._diagnosed = run, diagnosis
            self._pending = None if self._pending is run else self._pending
            self._refresh()

        if self._pending is not run:
            self._pending = run
            self._bench.worker.submit(
                Job(lambda engine, watch: diagnose(run), done, quiet="diagnosis")
            )
        return Diagnosis(notes=("Working out the diagnosis…",))

    def _forget(self, run: Run) -> None:
        self._trials = {
            keys: trial for keys, trial in self._trials.items() if any(map(self._runs.get, keys))
        }
        if self._diagnosed and self._diagnosed[0].key == run.key:
            self._diagnosed = None

    def _try_first(self) -> None:
        if change := self.shown.first_change:
            self.try_change(change)

    def try_change(self, change: Change) -> None:
        from clviz.runs.trying import changed_spec, trial_of

        before = self.shown.run
        if before is None or not self.shown.can_run:
            return

        def show(after: Run) -> None:
            trial = self._trials[before.key, after.key] = trial_of(before, change, after)
            if trial.counts and self._bench.choices.kernel == before.plan.spec.kernel:
                self._adopt(change)
            self._runs.tick_only([before.key, after.key])
            self._bench.say(trial.text)

        self._bench.runner.run(changed_spec(before, change), before.program, show)

    def _adopt(self, change: Change) -> None:
        """So that the controls describe the run on show, and Run repeats it."""
        choices = self._bench.choices
        changes = dict(change.choices)
        if options := changes.pop("build_options", None):
            typed = choices.values.get("build", "")
            changes["build"] = (
                typed if options[-1] in typed else f"{typed} {shlex.quote(options[-1])}".strip()
            )
        with choices.quietly():
            choices.set(**changes)

    def measure(self) -> None:
        """Only on request, and as a job like a run: the two never overlap, and Run or Stop ends it."""
        device = self.shown.device
        current = self.shown.run
        if device is None or not self.shown.can_run:
            return
        old = cached_limits(device)

        def work(engine: Engine, watch: Watcher) -> DeviceLimits:
            return limits_of(engine, device, again=True, watcher=watch)

        def done(limits: DeviceLimits) -> None:
            for run in (
                self._runs.all
            ):  # a run from a file keeps the limits that came with it, unless it is on show
                ours = run.limits in (None, old) or (current is not None and run.key == current.key)
                if ours and not run.running and cache_path(run.plan.device) == cache_path(device):
                    self._runs.put(dataclasses.replace(run, limits=limits), show=False)
            self._bench.say(
                f"Measured the limits of {device.label} in {duration(limits.took_s * 1e3)}."
            )

        self._bench.worker.submit(Job(work, done))


def install(bench: Workbench) -> Diagnosing:
    return Diagnosing(bench)
