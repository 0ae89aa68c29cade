"""Keeps the controls true: finds the devices, and tries each change of settings as far as the plan."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer

from clviz.engine.client import Engine
from clviz.model.device import NO_DEVICE, Device, choose_device
from clviz.model.errors import BuildError, ClvizError, StoppedError
from clviz.model.program import Program
from clviz.model.spec import Spec
from clviz.runs.progress import Watcher
from clviz.ui.shell.actions import Action
from clviz.ui.shell.choices import FIRST_KERNEL
from clviz.ui.shell.controls import DOES_NOT_BUILD
from clviz.ui.shell.worker import Job
from clviz.ui.workbench import Workbench

if TYPE_CHECKING:
    from clviz.runs.preparing import Prepared

ORDER = 30
PREFETCH_DELAY_MS = 400
PREFETCH_SAMPLES = 10_000_000  # a larger reference could keep a Run with other settings waiting


class Readiness:
    """Reading and building run no code of the user's. Only a built-in's reference is computed ahead."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._controls = bench.window.controls
        self._version = 0  # answers about earlier settings are dropped
        self._prepared: Prepared | None = None
        self._prefetch = QTimer(bench, singleShot=True, interval=PREFETCH_DELAY_MS)
        self._prefetch.timeout.connect(self._compute_reference)
        bench.choices.changed.connect(self.review)
        bench.source.changed_on_disk.connect(self.review)
        bench.runs.finished.connect(self._after_run)
        bench.runner.failed.connect(self._run_failed)
        self._controls.inspect_button.clicked.connect(lambda: bench.actions.trigger("inspect"))
        bench.actions.add(
            Action(
                "inspect",
                "Run",
                "Device details...",
                self._inspect,
                ("Ctrl+I",),
                "",
                70,
                self._known,
            )
        )
        # The first spec builds its validator, which is too slow for the GUI thread.
        bench.worker.submit(
            Job(lambda *_: Spec(kernel=FIRST_KERNEL), lambda _: self.review(), quiet="start")
        )
        self._find_devices()

    def _find_devices(self) -> None:
        def failed(error: ClvizError) -> None:
            if isinstance(error, StoppedError):
                self._find_devices()
            else:
                self._controls.show_devices([])
                self._controls.show_problem(str(error))

        self._bench.worker.submit(
            Job(lambda engine, _: engine.devices(), self._show_devices, failed, quiet="devices")
        )

    def _known(self) -> list[Device]:
        """The local devices, and those of runs from other machines."""
        devices = [*self._bench.devices, *(run.plan.device for run in self._bench.runs.all)]
        return list({device.key: device for device in devices}.values())

    def _inspect(self) -> None:
        from clviz.ui.shell.inspector import DeviceInspector

        DeviceInspector(self._known(), self._bench.window).show()

    def _show_devices(self, devices: list[Device]) -> None:
        bench = self._bench
        bench.devices = devices
        self._controls.show_devices(devices)
        for key in ("device", "reference"):
            try:
                if bench.choices.values.get(key, "off") not in ("auto", "off"):
                    choose_device(devices, bench.choices.values[key])
            except ClvizError:  # remembered from a time when it was present
                with bench.choices.quietly():
                    bench.choices.set(**{key: None})
        if not devices and not bench.runs.all and not bench.window.banner.has_error:
            self._controls.show_problem(NO_DEVICE)
            bench.window.banner.sentence.setText(
                "Nothing can run here, but run files open: try the example under Help."
            )
        bench.devices_changed.emit()

    def _after_run(self) -> None:
        if (program := self._bench.choices.program) is None or not program.built_in:
            self.review()  # the run may have saved edits

    def _run_failed(self, error: ClvizError) -> None:
        if isinstance(error, BuildError):
            self._bench.source.show_diagnostics(error.diagnostics)
            self._bench.tabs.show_view("Source")

    def review(self) -> None:
        self._version += 1
        self._prefetch.stop()
        version = self._version
        choices = self._bench.choices
        try:
            spec = choices.spec()
            problem = ""
        except ClvizError as error:
            spec = Spec(kernel=choices.kernel)
            problem = str(error)

        def load(*_: object) -> tuple[Program, Spec]:
            from clviz.reader.load import load_program

            return load_program(spec)

        def loaded(found: tuple[Program, Spec]) -> None:
            if version == self._version:
                choices.show_program(found[0], found[1].items if spec.items is None else None)
                self._controls.show_problem(problem)
                if not problem:
                    self._plan(version, *found)

        def failed(error: ClvizError) -> None:
            if version == self._version:
                choices.kernel_names = getattr(error, "kernel_names", choices.kernel_names)
                choices.show_program(choices.program)
                self._show_refusal(error)

        self._bench.worker.submit(Job(load, loaded, failed, quiet="load"))

    def _plan(self, version: int, program: Program, spec: Spec) -> None:
        worker = self._bench.worker

        def work(engine: Engine, watch: Watcher) -> Prepared:
            from clviz.runs.preparing import prepare, work_groups_for

            sizes = work_groups_for(engine, program, spec)
            worker.call_on_gui(lambda: self._controls.show_work_groups(sizes))
            return prepare(engine, program, spec)

        def ready(prepared: Prepared) -> None:
            if version == self._version:
                self._prepared = prepared
                self._bench.choices.show_planned_group(prepared.plan.spec.work_group)
                self._bench.source.show_diagnostics(())
                self._prefetch.start()

        worker.submit(
            Job(
                work,
                ready,
                lambda e: version == self._version and self._show_refusal(e),
                quiet="plan",
            )
        )

    def _show_refusal(self, error: ClvizError) -> bool:
        if isinstance(error, BuildError) and error.diagnostics:
            self._bench.source.show_diagnostics(error.diagnostics)
            self._controls.show_problem(DOES_NOT_BUILD)
        elif not isinstance(error, StoppedError):
            self._controls.show_problem(str(error))
        return True

    def _compute_reference(self) -> None:
        from clviz.runs.references import expected_for

        prepared = self._prepared
        worker = self._bench.worker
        if (
            prepared is None
            or not prepared.program.built_in
            or prepared.plan.spec.reference != "auto"
            or worker.busy
        ):
            return
        reference = prepared.program.manifest.reference
        plan = prepared.plan
        in_bytes = sum(buffer.size_bytes for buffer in plan.buffers.values())
        if (
            reference
            and reference.step
            and max(plan.steps * plan.names["recorded"], in_bytes) <= PREFETCH_SAMPLES
        ):
            worker.submit(
                Job(
                    lambda engine, _: expected_for(engine, prepared),
                    None,
                    lambda _: None,
                    quiet="reference",
                )
            )


def install(bench: Workbench) -> Readiness:
    return Readiness(bench)
