"""Works out what limits the selected run, and runs what that suggests."""

import dataclasses

from PySide6.QtCore import QObject, Signal

from clviz.analysis.diagnosis.advice import NO_DIAGNOSIS, Change, Diagnosis, TriedChange
from clviz.engine.client import Engine
from clviz.model.device import Device, choose_device
from clviz.model.errors import ClvizError
from clviz.model.limits import DeviceLimits
from clviz.model.run import BaseRun, Run
from clviz.model.units import duration
from clviz.runs.limits import cache_path, cached_limits, limits_of
from clviz.runs.progress import Watcher
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.services import KnownDevices, Shell
from clviz.ui.shell.worker import Job
from clviz.ui.time.diagnosis.shown import ShownDiagnosis

QUICK_EVENTS = 25_000  # more than this would take over a frame or two to diagnose


class Diagnosing(QObject):
    """Diagnoses the current run, tries the changes that it suggests, and measures devices."""

    changed = Signal(object)  # a ShownDiagnosis

    def __init__(self, shell: Shell, runner: Runner, devices: KnownDevices) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._runner = runner
        self._devices = devices
        self._runs = shell.runs
        self._diagnosed: tuple[BaseRun, Diagnosis] | None = None
        self._pending: BaseRun | None = None
        # By the keys of the runs before and after.
        self._trials: dict[tuple[str, str], TriedChange] = {}
        self.shown = ShownDiagnosis()
        self._shell.runs.removed.connect(self._forget)
        for changed in (
            self._shell.runs.changed,
            self._shell.worker.busy_changed,
            self._devices.changed,
            self._shell.choices.changed,
        ):
            changed.connect(self._refresh)
        shell.actions.add(
            MenuGroup("Run", 20),
            Action(
                "try-it",
                "Try the first suggested change",
                self._try_first,
                keys=("Ctrl+Shift+T",),
                tip="Run it, and set the measured time beside the predicted one",
                enabled=lambda: self.shown.can_run and self.shown.first_change,
            ),
            Action(
                "measure-limits",
                "Measure the device's limits",
                self.measure,
                tip="Launch latency, transfers, memory bandwidth and FLOP/s, in a few seconds",
                enabled=lambda: self.shown.can_run,
            ),
        )
        self._refresh()

    def _device(self) -> Device | None:
        """The current run's, or with no run the one in the controls."""
        if run := self._runs.current:
            return run.plan.device if isinstance(run, Run) else None
        try:
            return choose_device(self._devices.all, self._shell.choices.shown("device"))
        except ClvizError:
            return None

    def _refresh(self, *_: object) -> None:
        run = self._runs.current
        device = self._device()
        key = run.key if run else ""
        limits = run.limits if run else None
        if run is None and device:
            limits = cached_limits(device)
        local = [cache_path(each) for each in self._devices.all]
        came_from = [trial for (_, after), trial in self._trials.items() if after == key]
        others = [each for each in self._runs.ticked if each.key != key and not each.running]
        self.shown = ShownDiagnosis(
            run=run,
            diagnosis=self._diagnosis(run) if run else NO_DIAGNOSIS,
            device=device,
            limits=limits,
            device_here=device is not None and cache_path(device) in local,
            busy=self._shell.worker.busy,
            came_from=came_from[0] if came_from else None,
            tried=tuple(trial for (before, _), trial in self._trials.items() if before == key),
            others=tuple(others),
        )
        self.changed.emit(self.shown)
        self._shell.actions.refresh()

    def _diagnosis(self, run: BaseRun) -> Diagnosis:
        from clviz.captures.diagnosis import diagnosis_of

        if self._diagnosed and self._diagnosed[0] is run:
            return self._diagnosed[1]
        if run.running or len(run.events) <= QUICK_EVENTS:
            self._diagnosed = run, diagnosis_of(run)
            return self._diagnosed[1]

        def done(diagnosis: Diagnosis) -> None:
            self._diagnosed = run, diagnosis
            if self._pending is run:
                self._pending = None
            self._refresh()

        if self._pending is not run:
            self._pending = run
            self._shell.worker.submit(Job(lambda *_: diagnosis_of(run), done, quiet="diagnosis"))
        return Diagnosis(notes=("Working out the diagnosis…",))

    def _forget(self, run: BaseRun) -> None:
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
        if not isinstance(before, Run) or not self.shown.can_run:
            return

        def show(after: Run, trial: TriedChange) -> None:
            self._trials[before.key, after.key] = trial
            self._runs.tick_only([before.key, after.key])
            self._shell.messages.say(trial.text)
            self._refresh()

        def time_both(after: Run) -> None:
            def work(engine: Engine, watch: Watcher) -> TriedChange:
                return trial_of(engine, before, change, after, watch)

            self._shell.worker.submit(Job(work, lambda trial: show(after, trial)))

        self._runner.run(changed_spec(before, change), before.program, time_both)

    def measure(self) -> None:
        """Only on request, and as a job: it never overlaps a run, and Run or Stop ends it."""
        device = self.shown.device
        current = self.shown.run
        if device is None or not self.shown.can_run:
            return
        old = cached_limits(device)

        def work(engine: Engine, watch: Watcher) -> DeviceLimits:
            return limits_of(engine, device, again=True, watcher=watch)

        def done(limits: DeviceLimits) -> None:
            for run in self._runs.all:
                # A run from a file keeps the limits that came with it, unless it is on show.
                ours = run.limits in (None, old) or (current is not None and run.key == current.key)
                is_there = isinstance(run, Run) and cache_path(run.plan.device) == cache_path(
                    device
                )
                if ours and is_there and not run.running:
                    self._runs.put(dataclasses.replace(run, limits=limits), show=False)
            took = duration(limits.took_s * 1e3)
            self._shell.messages.say(f"Measured the limits of {device.label} in {took}.")

        self._shell.worker.submit(Job(work, done))
