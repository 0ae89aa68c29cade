"""Runs that answer a verdict: with safe locking, with none, or on another device."""

from collections.abc import Callable

from clviz.analysis.explain import (
    cost_of_fix,
    device_agreement,
    forced_spec,
    racy_spec,
    safe_spec,
)
from clviz.model.device import Device, choose_device
from clviz.model.errors import ClvizError
from clviz.model.finding import BY_BADNESS
from clviz.model.run import BaseRun, Run
from clviz.model.spec import Spec
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.banner import Offer
from clviz.ui.shell.runner import Runner
from clviz.ui.shell.running import show_side_by_side
from clviz.ui.shell.services import KnownDevices, Shell
from clviz.ui.shell.tabs import ViewName

Change = Callable[[BaseRun], Spec | None]  # None where it makes no sense for the run


class SecondRuns:
    """Each keeps the first run's own source and data, and leaves that run in the list."""

    def __init__(self, shell: Shell, runner: Runner, devices: KnownDevices) -> None:
        self._shell = shell
        self._runner = runner
        self._devices = devices
        self._runs = shell.runs
        buttons = shell.window.banner.buttons
        buttons[Offer.TRY_RACE].clicked.connect(lambda: shell.actions.trigger("try-race"))
        buttons[Offer.FORCE_RACE].clicked.connect(lambda: shell.actions.trigger("force-race"))
        shell.actions.add(
            MenuGroup("Run", 20),
            Action(
                "try-race",
                "Try without locking",
                lambda: self._race(racy_spec),
                tip="Run again with no read blocking, and see what goes wrong",
                enabled=lambda: self._can(racy_spec),
            ),
            Action(
                "force-race",
                "Force the race",
                lambda: self._race(forced_spec),
                tip="Run again, and hold each read back until the host has looked",
                enabled=lambda: self._can(forced_spec),
            ),
            Action(
                "fix",
                "Fix: run with safe locking",
                self.fix,
                keys=("Ctrl+Shift+F",),
                enabled=lambda: self._can(safe_spec),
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

    def offers(self, run: BaseRun) -> tuple[Offer, ...]:
        """An invitation to see a race, for as long as the user has not yet seen one."""
        if not isinstance(run, Run) or not self._devices.has(run.plan.device.key):
            return ()
        if forced_spec(run):
            return (Offer.FORCE_RACE,)
        tried = any(
            isinstance(each, Run) and each.subject == run.subject and each.plan.may_race
            for each in self._runs.all
        )
        return (Offer.TRY_RACE,) if racy_spec(run) and not tried else ()

    def fix(self) -> None:
        def show(before: Run, after: Run) -> None:
            show_side_by_side(self._shell, before, after, cost_of_fix(before, after))

        self._run_changed(safe_spec, show)

    def _race(self, change: Change) -> None:
        self._shell.tabs.show_view(ViewName.TRACES)
        self._run_changed(change, lambda before, after: None)

    def _can(self, change: Change) -> bool:
        run = self._runs.current
        return bool(run and change(run)) and not self._shell.worker.busy

    def _run_changed(self, change: Change, then: Callable[[Run, Run], None]) -> None:
        before = self._runs.current
        spec = change(before) if before else None
        if not isinstance(before, Run) or spec is None:
            return
        device = before.plan.device
        if not self._devices.has(device.key):
            absent = f"This run was made on {device.label}, which is not here. Try Run again here."
            self._shell.messages.show_error(ClvizError(absent))
            return
        spec = spec.but(device=device.key)
        self._runner.run(spec, before.program, lambda after: then(before, after))

    def _second_device(self, first: Device) -> Device | None:
        others = [
            device for device in self._devices.all if device.key != first.key and device.is_usable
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
                f"{first.label} is the only working device here. Install another OpenCL driver, "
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
