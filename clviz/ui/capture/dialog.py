"""Asks which program to capture, and how. Nothing runs until the user has seen the command."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from clviz.captures.spec import (
    EVERY_FIRST,
    EVERY_LAUNCH,
    KEEP_MIB,
    RECORD_MIB,
    CaptureSpec,
    folder_on,
    words_of,
)
from clviz.model.machine import HERE, Machine
from clviz.model.shell_words import joined_words
from clviz.ui.shell.form_dialog import FormDialog
from clviz.ui.shell.services import KnownDevices
from clviz.ui.widgets import Fold, combo, having, label, tip

KEEP_LABELS = {
    EVERY_FIRST: "the first of each kernel",
    EVERY_LAUNCH: "all, within the budget",
    "": "none",
}
_TIPS = {
    "keep": "A kept launch can be edited, checked, inspected and tuned on its own. You may type "
    "kernels and launches too, such as: blur, step:100",
    "watch": "Each read-back of this buffer becomes a row of a live trace.",
    "check": "Finds a look at data that has not arrived, a change to data that has not left, and "
    "queues with nothing to order them. It slows the host down.",
    "device_times": "A profiled queue is slower on NVIDIA. Without this, the queues are left "
    "alone and only the host is timed.",
    "reference": "Replays the launches there, and names the first whose results differ.",
}


def _with_button(field: QWidget, button: QPushButton) -> QHBoxLayout:
    button.setAutoDefault(False)
    row = having(QHBoxLayout(), spacing=6)
    row.addWidget(field, 1)
    row.addWidget(button)
    return row


class CaptureDialog(FormDialog):
    """`start` fills it in. A machine that has not been added is never connected to."""

    agreed = Signal(object, object)  # a CaptureSpec, and the Machine to run it on

    def __init__(
        self,
        parent: QWidget,
        start: CaptureSpec | None,
        machine_label: str,
        devices: KnownDevices,
        about: str,
    ) -> None:
        super().__init__(parent, "Capture a program", about, "Capture", width_lines=44)
        self.command = QLineEdit(placeholderText="./my_simulation input.dat")
        self.folder = QLineEdit()
        self.keep = combo(editable=True)
        self.keep.addItems(list(KEEP_LABELS.values()))
        self.watch = QLineEdit(placeholderText="KERNEL.ARG, such as step.Vout")
        self.check = QCheckBox("Check the &host for hazards")
        self.device_times = having(QCheckBox("&Device times"), checked=True)
        self.reference = combo()
        self._devices = devices
        self.machine = combo()
        self.machine.addItems(["this machine", *(each.label for each in devices.machines)])
        self.machine.setCurrentIndex(max(0, self.machine.findText(machine_label)))
        self.machine.currentIndexChanged.connect(self._follow_machine)
        self._folders: dict[str, str] = {}  # by the label of each machine that was left
        self.record_mib = QLineEdit(str(RECORD_MIB))
        self.keep_mib = QLineEdit(str(KEEP_MIB))
        self.whole_command = label(wrap=True, selectable=True, muted=True)
        for name, text in _TIPS.items():
            getattr(self, name).setToolTip(tip(text))
        self._add_fields()
        self._machine_label = self.chosen_machine.label  # whose folder the field holds
        self._follow_machine()
        self.command.textChanged.connect(self._show_whole_command)
        self._show_whole_command()
        if start:
            self._fill(start)
        self.command.setFocus()

    def choose_machine(self, label: str) -> None:
        self.machine.setCurrentIndex(max(0, self.machine.findText(label)))

    def _add_fields(self) -> None:
        find_program = QPushButton("Choose...")
        find_program.clicked.connect(self._find_program)
        find_folder = QPushButton("Choose...")
        find_folder.clicked.connect(self._find_folder)
        fields = self.fields
        fields.addRow("&On", self.machine)
        fields.setRowVisible(self.machine, bool(self._devices.machines))
        fields.addRow("Command", _with_button(self.command, find_program))
        fields.addRow("", self.whole_command)
        fields.addRow("In folder", _with_button(self.folder, find_folder))
        fields.addRow("&Keep launches", self.keep)
        fields.addRow("&Watch", self.watch)
        fields.addRow("Com&pare with", self.reference)
        fields.addRow("", self.check)
        fields.addRow("", self.device_times)
        self._finders = (find_program, find_folder)
        budgets = Fold("Budgets")
        budgets.form.addRow("Record (MiB)", self.record_mib)
        budgets.form.addRow("Keep (MiB)", self.keep_mib)
        self.body.addWidget(budgets)
        self.lay_out()
        self.command.setAccessibleName("Command")
        self.folder.setAccessibleName("Folder")

    @property
    def chosen_machine(self) -> Machine:
        return [HERE, *self._devices.machines][self.machine.currentIndex()]

    def _follow_machine(self) -> None:
        label = self.chosen_machine.label
        self._folders[self._machine_label] = self.folder.text()
        self._machine_label = label
        self.folder.setText(self._folders.get(label, ""))
        self.folder.setPlaceholderText("Your home folder there" if label else str(Path.cwd()))
        for button in self._finders:
            button.setEnabled(not label)
        self.reference.clear()
        self.reference.addItem("nothing", None)
        for device in self._devices.all:
            if device.machine == label:
                self.reference.addItem(device.label, device.name if label else device.key)

    def _fill(self, spec: CaptureSpec) -> None:
        self.command.setText(spec.command_text)
        self.command.setCursorPosition(0)
        self.folder.setText(spec.folder)
        keep = ", ".join(spec.keep)
        self.keep.setEditText(KEEP_LABELS.get(keep, keep))
        self.watch.setText(", ".join(spec.watch))
        self.check.setChecked(spec.check)
        self.device_times.setChecked(spec.device_times)
        self._choose_reference(spec.reference)
        self.record_mib.setText(str(spec.record_mib))
        self.keep_mib.setText(str(spec.keep_mib))

    def _choose_reference(self, wanted: str | None) -> None:
        """One from the command line, such as "cpu", is no device's own name."""
        if wanted and self.reference.findData(wanted) < 0:
            self.reference.addItem(wanted, wanted)
        self.reference.setCurrentIndex(max(0, self.reference.findData(wanted)))

    def _show_whole_command(self) -> None:
        """A command from a file may be too long for its field, and all of it will run."""
        text = self.command.text()
        room_px = self.minimumWidth() // 2
        self.whole_command.setText(text)
        is_long = self.fontMetrics().horizontalAdvance(text) > room_px
        self.fields.setRowVisible(self.whole_command, is_long)
        self.grow_to_fit()

    def _find_program(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Choose a program", self.folder.text())
        if not path:
            return
        before = {".py": ["python3"], ".jar": ["java", "-jar"]}.get(Path(path).suffix, [])
        self.command.setText(joined_words([*before, path]))
        self.folder.setText(str(Path(path).parent))

    def _find_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Run in a folder", self.folder.text()):
            self.folder.setText(folder)

    def spec(self) -> CaptureSpec:
        keep = self.keep.currentText().strip()
        entries = {text: entry for entry, text in KEEP_LABELS.items()}
        return CaptureSpec.of(
            command=words_of(self.command.text().strip()),
            folder=folder_on(self.chosen_machine, self.folder.text().strip()),
            check=self.check.isChecked(),
            keep=entries.get(keep, keep),
            watch=self.watch.text(),
            reference=self.reference.currentData(),
            device_times=self.device_times.isChecked(),
            record_mib=self.record_mib.text(),
            keep_mib=self.keep_mib.text(),
        )

    def agree(self) -> None:
        spec = self.spec()
        self.accept()
        self.agreed.emit(spec, self.chosen_machine)
