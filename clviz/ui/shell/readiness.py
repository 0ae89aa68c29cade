"""Keeps the controls true: finds the devices, and tries each change as far as the plan."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer

from clviz.engine.client import Engine
from clviz.model.device import NO_DEVICE, Device, choose_device
from clviz.model.errors import BuildError, ClvizError, DeviceError, StoppedError
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.runs.progress import Watcher
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.banner import Notice
from clviz.ui.shell.choices import FIRST_KERNEL
from clviz.ui.shell.services import Editor, KnownDevices, Shell
from clviz.ui.shell.tabs import ViewName
from clviz.ui.shell.wording import REFERENCE_LABELS, in_brief
from clviz.ui.shell.worker import Job

if TYPE_CHECKING:
    from clviz.runs.preparing import Prepared

PREFETCH_DELAY_MS = 400
PREFETCH_SAMPLES = 10_000_000  # a larger reference could keep a Run with other settings waiting
NOTHING_CAN_RUN = "Nothing can run here, but run files open: try the example under Help."
ONLY_SHOWING = "There is no OpenCL device here. Saved runs can be shown, but not run again."


def _worth_prefetching(prepared: Prepared) -> bool:
    plan = prepared.plan
    reference = prepared.program.manifest.reference
    if not prepared.program.built_in or plan.spec.reference != "auto":
        return False
    if reference is None or not reference.step:
        return False
    samples = plan.steps * plan.names["recorded"]
    size_bytes = sum(buffer.size_bytes for buffer in plan.buffers.values())
    return max(samples, size_bytes) <= PREFETCH_SAMPLES


class Readiness:
    """Says in the controls why the settings cannot run, before Run is pressed.

    Reading and building run no code of the user's. Only a built-in's reference is computed ahead.
    """

    def __init__(self, shell: Shell, devices: KnownDevices, editor: Editor) -> None:
        self._shell = shell
        self._devices = devices
        self._editor = editor
        self._controls = shell.window.controls
        self._version = 0  # answers about earlier settings are dropped
        self._prepared: Prepared | None = None
        self._prefetch = QTimer(shell.window, singleShot=True, interval=PREFETCH_DELAY_MS)
        self._prefetch.timeout.connect(self._compute_reference)
        shell.choices.changed.connect(self.review)
        shell.runs.finished.connect(self._after_run)
        shell.window.closed.connect(self._prefetch.stop)
        self._controls.inspect_button.clicked.connect(
            lambda: shell.actions.trigger("device-details")
        )
        shell.actions.add(
            MenuGroup("Run", 70),
            Action(
                "device-details",
                "Device details...",
                self._inspect,
                keys=("Ctrl+I",),
                enabled=self._known_devices,
            ),
        )
        # The first spec builds its validator, which is too slow for the GUI thread.
        first = Job(lambda *_: Spec(kernel=FIRST_KERNEL), lambda _: self.review(), quiet="start")
        shell.worker.submit(first)
        self.find_devices()

    def find_devices(self) -> None:
        def failed(error: ClvizError) -> None:
            if isinstance(error, StoppedError):
                self.find_devices()
            else:
                self._controls.show_devices([])
                self._controls.show_problem(error)

        job = Job(lambda engine, _: engine.devices(), self._show_devices, failed, quiet="devices")
        self._shell.worker.submit(job)

    def _known_devices(self) -> list[Device]:
        """The local devices, and those of runs from other machines."""
        devices = [
            *self._devices.all,
            *(each for run in self._shell.runs.all for each in run.devices),
        ]
        return list({device.key: device for device in devices}.values())

    def _inspect(self) -> None:
        from clviz.ui.shell.dialogs import DeviceInspector

        DeviceInspector(self._known_devices(), self._shell.window).show()

    def _show_devices(self, devices: list[Device]) -> None:
        banner = self._shell.window.banner
        self._devices.all = devices
        self._controls.show_devices(devices)
        self._forget_if_absent("device")
        self._forget_if_absent("reference")
        if not devices and not self._shell.runs.all and not banner.has_error:
            self._controls.show_problem(ClvizError(NO_DEVICE))
            banner.show_notice(Notice("NO DEVICE", NOTHING_CAN_RUN))
        self._devices.changed.emit()

    def _forget_if_absent(self, option: str) -> None:
        """A device may be remembered from a time when it was present."""
        choices = self._shell.choices
        wanted = choices.values.get(option)
        if wanted is None or str(wanted) in REFERENCE_LABELS:
            return
        try:
            choose_device(self._devices.all, wanted)
        except ClvizError:
            with choices.quietly():
                choices.set(**{option: None})

    def _after_run(self) -> None:
        program = self._shell.choices.program
        if program is None or not program.built_in:
            self.review()  # the run may have saved edits

    def show_build_failure(self, error: ClvizError) -> None:
        """The editor lists the compiler's messages, so the banner gives up its room."""
        if isinstance(error, BuildError):
            self._editor.show_diagnostics(error.diagnostics)
            self._shell.tabs.show_view(ViewName.SOURCE)
            self._shell.messages.show_error(in_brief(error))

    def review(self) -> None:
        self._version += 1
        self._prefetch.stop()
        version = self._version
        choices = self._shell.choices
        problem = None
        try:
            spec = choices.spec()
        except ClvizError as error:
            spec = Spec(kernel=choices.kernel)
            problem = error

        if choices.saved:  # a stranger's source is not even built until Run is pressed
            choices.show_program(choices.saved.program)
            self._controls.show_problem(problem)
            return

        def load(*_: object) -> tuple[Program, Spec]:
            from clviz.reader.load import load_program

            return load_program(spec)

        def loaded(found: tuple[Program, Spec]) -> None:
            if version != self._version:
                return
            program, resolved = found
            choices.unreadable = None
            choices.show_program(program, resolved.items if spec.items is None else None)
            self._controls.show_problem(problem)
            if problem is None:
                self._plan(version, program, resolved)

        failed = functools.partial(self._unreadable, version)
        self._shell.worker.submit(Job(load, loaded, failed, quiet="load"))

    def _unreadable(self, version: int, error: ClvizError) -> None:
        from clviz.reader.guess.kernel import KernelChoiceError

        if version != self._version:
            return
        choices = self._shell.choices
        if isinstance(error, KernelChoiceError):
            choices.kernel_names = error.kernel_names
        choices.unreadable = error
        choices.show_program(choices.program)
        self._refused(version, error)

    def _plan(self, version: int, program: Program, spec: Spec) -> None:
        worker = self._shell.worker

        def work(engine: Engine, watch: Watcher) -> Prepared:
            from clviz.runs.preparing import prepare, work_groups_for

            sizes = work_groups_for(engine, program, spec)
            worker.call_on_gui(lambda: self._shell.choices.show_legal_work_groups(sizes))
            return prepare(engine, program, spec)

        def ready(prepared: Prepared) -> None:
            if version == self._version:
                self._prepared = prepared
                self._shell.choices.show_planned_group(prepared.plan.spec.work_group)
                self._editor.show_diagnostics(())
                self._prefetch.start()

        worker.submit(Job(work, ready, functools.partial(self._refused, version), quiet="plan"))

    def _refused(self, version: int, error: ClvizError) -> None:
        if version != self._version or isinstance(error, StoppedError):
            return
        if isinstance(error, BuildError) and error.diagnostics:
            self._editor.show_diagnostics(error.diagnostics)
        if isinstance(error, DeviceError) and not self._devices.all and self._shell.runs.all:
            error = DeviceError(ONLY_SHOWING)
        self._controls.show_problem(in_brief(error))

    def _compute_reference(self) -> None:
        from clviz.runs.references import expected_for

        prepared = self._prepared
        worker = self._shell.worker
        if prepared is None or worker.busy or not _worth_prefetching(prepared):
            return

        def work(engine: Engine, watch: Watcher) -> None:
            expected_for(engine, prepared)

        # A run will meet any failure again, and report it then.
        worker.submit(Job(work, failed=lambda _: None, quiet="reference"))
