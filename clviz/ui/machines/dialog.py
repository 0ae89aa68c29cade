"""Asks how to reach another machine."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from clviz.engine.remote.commands import command_of, set_command
from clviz.model.errors import InputError
from clviz.model.machine import HERE, Machine
from clviz.ui.shell.form_dialog import FormDialog
from clviz.ui.widgets import tip

ABOUT = (
    "Its devices join the list. clviz uses your own ssh, with its config, keys and agent, and "
    "stores no password."
)


class MachineDialog(FormDialog):
    """A command that is typed is kept for its host, in machines.toml."""

    agreed = Signal(object)  # a Machine

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Add a machine", ABOUT, "Connect", width_lines=36)
        self.host = QLineEdit(placeholderText="As you would give it to ssh, such as gpu1")
        self.via = QLineEdit(placeholderText="Optional: srun, or docker exec, with its options")
        self.via.setToolTip(tip("It goes before clviz's command: on the host, or else here."))
        self.command = QLineEdit(placeholderText="Optional: what starts clviz on the host")
        self.command.setToolTip(tip("If the host has no clviz, you will be offered to install it."))
        self.fields.addRow("&Host", self.host)
        self.fields.addRow("&Through", self.via)
        self.fields.addRow("&Command", self.command)
        self.lay_out()

    def agree(self) -> None:
        machine = Machine.of(self.host.text(), self.via.text())
        command = self.command.text().strip()
        if machine == HERE or (command and not machine.host):
            raise InputError("Name a host. With none, give only a command to go through.")
        if command and command != command_of(machine.host):
            set_command(machine.host, command)
        self.accept()
        self.agreed.emit(machine)
