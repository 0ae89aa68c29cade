"""Asks how to reach another machine."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QVBoxLayout, QWidget

from clviz.engine.remote.commands import command_of, set_command
from clviz.model.errors import ClvizError, InputError
from clviz.model.machine import HERE, Machine
from clviz.ui.shell.wording import message_of
from clviz.ui.theme import current
from clviz.ui.widgets import form, having, label, tip

ABOUT = (
    "Its devices join the list. clviz uses your own ssh, with its config, keys and agent, and "
    "stores no password."
)


class MachineDialog(QDialog):
    """It stays open, with the reason, while what is typed names no machine."""

    agreed = Signal(object)  # a Machine

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Add a machine")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.host = QLineEdit(placeholderText="As you would give it to ssh, such as gpu1")
        self.via = QLineEdit(placeholderText="Optional: srun, or docker exec, with its options")
        self.via.setToolTip(tip("It goes before clviz's command: on the host, or else here."))
        self.command = QLineEdit(placeholderText="Optional: what starts clviz on the host")
        self.command.setToolTip(tip("If the host has no clviz, you will be offered to install it."))
        self.problem = label(wrap=True)
        self.problem.setStyleSheet(f"color: {current().verdicts['corrupt']}")
        self.problem.hide()
        fields = form()
        fields.addRow("&Host", self.host)
        fields.addRow("&Through", self.via)
        fields.addRow("&Command", self.command)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.add_button = buttons.addButton("Connect", QDialogButtonBox.ButtonRole.AcceptRole)
        having(self.add_button, default=True, objectName="primary")
        buttons.accepted.connect(self._agree)
        buttons.rejected.connect(self.reject)
        layout = having(QVBoxLayout(self), spacing=10)
        layout.addWidget(label(ABOUT, wrap=True))
        layout.addLayout(fields)
        layout.addWidget(self.problem)
        layout.addStretch()
        layout.addWidget(buttons)
        self.setMinimumWidth(36 * self.fontMetrics().height())

    def _machine(self) -> Machine:
        machine = Machine.of(self.host.text(), self.via.text())
        command = self.command.text().strip()
        if machine == HERE or (command and not machine.host):
            raise InputError("Name a host. With none, give only a command to go through.")
        if command and command != command_of(machine.host):
            set_command(machine.host, command)
        return machine

    def _agree(self) -> None:
        try:
            machine = self._machine()
        except ClvizError as error:
            self.problem.setText(message_of(error))
            self.problem.show()
            return
        self.accept()
        self.agreed.emit(machine)
