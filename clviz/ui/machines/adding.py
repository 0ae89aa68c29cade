"""Adds machines, remembers them, and forgets them."""

from __future__ import annotations

import contextlib
import shlex
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from clviz.engine.client import Engine
from clviz.model.device import NO_DEVICE, Device, choose_device
from clviz.model.errors import ClvizError, LinkError, SetUpError
from clviz.model.machine import HERE, Machine
from clviz.runs.progress import Progress, Watcher
from clviz.ui.shell.actions import Action, MenuGroup
from clviz.ui.shell.services import KnownDevices, Shell
from clviz.ui.shell.worker import Job
from clviz.ui.widgets import ask

if TYPE_CHECKING:
    from clviz.ui.machines.dialog import MachineDialog

INSTALL = "Install it there"


class AddingMachines(QObject):
    """A machine is remembered with its devices, so nothing connects until one of them is used."""

    changed = Signal()

    def __init__(self, shell: Shell, devices: KnownDevices) -> None:
        super().__init__(shell.window)
        self._shell = shell
        self._devices = devices
        self._known: dict[Machine, list[Device]] = {}
        self.dialog: MachineDialog | None = None
        shell.actions.add(
            MenuGroup("Run", 70),
            Action(
                "add-machine",
                "Add a machine...",
                self.ask,
                tip="Use the devices of a server or a cluster, through ssh",
                enabled=lambda: not shell.worker.busy,
            ),
            Action(
                "forget-machine",
                "Forget this device's machine",
                self._forget,
                enabled=lambda: self._chosen() and not shell.worker.busy,
            ),
        )
        shell.window.controls.machine_wanted.connect(lambda: shell.actions.trigger("add-machine"))
        for stored in shell.settings.get("machines", list[Any]()):
            self._restore(stored)

    def _restore(self, stored: Any) -> None:
        """The settings file may hold anything."""
        with contextlib.suppress(ClvizError, LookupError, TypeError, ValueError, AttributeError):
            machine = Machine.of(stored["host"], stored["via"])
            devices = [Device(**device) for device in stored["devices"]]
            if machine != HERE and devices:
                self._known[machine] = devices
                self._devices.machines = list(self._known)
                job = Job(
                    lambda engine, _: engine.add_machine(machine, devices),
                    quiet=f"machine {machine.label}",
                )
                self._shell.worker.submit(job)

    def ask(self) -> None:
        from clviz.ui.machines.dialog import MachineDialog

        self.dialog = MachineDialog(self._shell.window)
        self.dialog.agreed.connect(self.add)
        self.dialog.open()

    def add(self, machine: Machine, installing: bool = False) -> None:
        earlier = next((each for each in self._known if each.label == machine.label), None)
        earlier_devices = self._known[earlier] if earlier else []

        def work(engine: Engine, watch: Watcher) -> list[Device]:
            if installing:
                from clviz.machines.installing import install_on

                install_on(machine.host, lambda text: watch(Progress(text)), engine.stop.is_set)
            engine.add_machine(machine)
            try:
                return _devices_of(engine, machine)
            except ClvizError:
                engine.remove_machine(machine)
                if earlier:
                    engine.add_machine(earlier, earlier_devices)
                raise

        def done(devices: list[Device]) -> None:
            if earlier:
                del self._known[earlier]
            self._known[machine] = devices
            self._remember()
            chosen = choose_device(devices, None)
            self._shell.choices.set(device=chosen.key)
            self._shell.messages.say(f"Added {machine.label}. Run now uses {chosen.label}.")

        def failed(error: ClvizError) -> None:
            can_install = isinstance(error, SetUpError) and machine.host and not installing
            if can_install and self._agrees_to_install(machine):
                self.add(machine, installing=True)
            else:
                self._shell.messages.show_error(error)

        self._shell.worker.submit(Job(work, done, failed))

    def _agrees_to_install(self, machine: Machine) -> bool:
        from clviz.machines.installing import FOLDER

        question = (
            f"{machine.host} does not have this version of clviz. It can be installed in {FOLDER} "
            "there, with its Python packages from pip."
        )
        return ask(self._shell.window, "Install clviz?", question, [INSTALL]) == INSTALL

    def _chosen(self) -> Machine | None:
        key = self._shell.choices.values.get("device")
        for machine, devices in self._known.items():
            if any(device.key == key for device in devices):
                return machine
        return None

    def _forget(self) -> None:
        machine = self._chosen()
        if machine is None:
            return
        del self._known[machine]
        self._shell.choices.set(device=None)
        job = Job(lambda engine, _: engine.remove_machine(machine), lambda _: self._remember())
        self._shell.worker.submit(job)

    def _remember(self) -> None:
        stored = [
            {
                "host": machine.host,
                "via": shlex.join(machine.via),
                "devices": [device.model_dump(mode="json") for device in devices],
            }
            for machine, devices in self._known.items()
        ]
        self._shell.settings.set("machines", stored)
        self._devices.machines = list(self._known)
        self.changed.emit()


def _devices_of(engine: Engine, machine: Machine) -> list[Device]:
    found = [device for device in engine.devices() if device.machine == machine.label]
    if all(device.kind == "simulator" for device in found):
        raise LinkError(f"On {machine.label}: {NO_DEVICE}")
    return found
