"""The Settings panel, whose form is made from the table of options."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from clviz.model.device import Device, choose_device
from clviz.model.errors import ClvizError
from clviz.model.manifest import Param
from clviz.model.options import Option, Section
from clviz.model.spec import OPTIONS, work_group_text
from clviz.ui.shell.choices import Choices
from clviz.ui.shell.wording import REFERENCE_LABELS, SECTION_TITLES, message_of
from clviz.ui.theme import Theme, current
from clviz.ui.widgets import (
    MORE,
    Fold,
    combo,
    form,
    having,
    label,
    refresh_text,
    set_state,
    tip,
    widen_popup,
)

LONGEST_PROBLEM = 300
ADD_A_MACHINE = "+"  # the last entry of the list of devices
LONGEST_NOTE = 150
# Lists whose entries come from this machine or from the kernel, and not from the table.
_FILLED_LATER = ("device", "kernel", "kernel_name", "work_group", "reference")


def _options_in(section: Section) -> list[Option]:
    """In the table's order, except that the device leads."""
    found = [option for option in OPTIONS.values() if option.section == section]
    return sorted(found, key=lambda option: option.name != "device")


def _as_typed(value: object) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else str(value)


def _default_text(param: Param) -> str:
    if param.default is None:
        return ""
    return f"{param.default:.6g}" if isinstance(param.default, float) else str(param.default)


def _entries(box: QComboBox) -> list[object]:
    return [box.itemData(index) for index in range(box.count())]


def _add_entry(box: QComboBox, text: str, value: str, explanation: str) -> None:
    box.addItem(text, value)
    box.setItemData(box.count() - 1, tip(explanation), Qt.ItemDataRole.ToolTipRole)


def _same(error: ClvizError | None, other: ClvizError | None) -> bool:
    """A review and a run each raise an error of their own for one refusal."""
    if error is None or other is None:
        return False
    return (error.code, error.sentence) == (other.code, other.sentence)


class SettingsNote(QWidget):
    """A line about the settings, perhaps with a button. It takes no room while it is empty."""

    def __init__(self, button_text: str = "", button_tip: str = "") -> None:
        super().__init__()
        self.text = label(wrap=True, muted=True)
        self.button = having(QToolButton(), text=button_text, toolTip=button_tip, objectName="link")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.text, 1)
        row.addWidget(self.button)
        self.button.setVisible(bool(button_text))
        self.hide()

    def say(self, text: str) -> None:
        self.text.setText(_shortened(text, LONGEST_NOTE))
        self.setVisible(bool(text))


def _device_entry(device: Device) -> str:
    """The machine comes first, where a narrow box cannot cut it off."""
    if not device.machine:
        return device.label
    return f"{device.machine}: {device.model_copy(update={'machine': ''}).label}"


def _shortened(text: str, longest: int) -> str:
    return text if len(text) < longest else text[: longest - 3] + "..."


class ParameterFold(Fold):
    """A field for each parameter of the kernel. It unfolds when one has to be given."""

    def __init__(self, choices: Choices) -> None:
        super().__init__(SECTION_TITLES["parameters"])
        self._choices = choices
        self._params: dict[str, Param] = {}
        self.edits: dict[str, QLineEdit] = {}
        choices.changed.connect(self.refresh)
        choices.program_changed.connect(self.refresh)

    def refresh(self) -> None:
        program = self._choices.program
        given = self._choices.params
        params = program.manifest.params if program else {}
        if params != self._params:
            self._params = params
            self.edits = {}
            while self.form.rowCount():
                self.form.removeRow(0)
            for name, param in params.items():
                self._add(name, param)
            if any(param.default is None and name not in given for name, param in params.items()):
                self.header.setChecked(True)
        for name, edit in self.edits.items():
            refresh_text(edit, str(given[name]) if name in given else _default_text(params[name]))
        self.set_changed(len(given.keys() & params.keys()))
        self.setVisible(bool(params))

    def _add(self, name: str, param: Param) -> None:
        edit = having(QLineEdit(placeholderText="needed"), accessibleName=name)
        self.edits[name] = edit
        limits = []
        if param.min is not None:
            limits.append(f"At least {param.min:g}")
        if param.max is not None:
            limits.append(f"At most {param.max:g}")
        edit.setToolTip(tip("\n".join(filter(None, [param.help, ". ".join(limits)]))))
        edit.editingFinished.connect(lambda: self._typed(name, edit))
        row = QHBoxLayout()
        row.addWidget(edit, 3)
        if any(other.unit for other in self._params.values()):
            row.addWidget(label(param.unit, muted=True), 2)
        self.form.addRow(label(name), row)

    def _typed(self, name: str, edit: QLineEdit) -> None:
        if edit.isModified():
            edit.setModified(False)
            self._choices.set_param(name, edit.text().strip() or None)


class ControlsPanel(QWidget):
    """Shows and edits the `Choices`, and holds no value of its own."""

    machine_wanted = Signal()
    kernel_picked = Signal(str)  # empty: the user wants to open a file
    problem_passed = Signal()  # the problem that the banner shows no longer holds

    def __init__(self, choices: Choices) -> None:
        super().__init__()
        self._choices = choices
        self._devices: Sequence[Device] = ()
        self._problem: ClvizError | None = None
        self._said_elsewhere: ClvizError | None = None
        self.fields: dict[str, QWidget] = {}  # by the option's name
        self.captions: dict[str, QLabel] = {}
        self.changes: Mapping[str, str] = {}  # by option: what the selected run had instead
        self.inspect_button = having(QToolButton(), text=MORE, accessibleName="Device details")
        self.run_button = having(QPushButton("Run"), objectName="primary")
        self.stop_button = QPushButton("Stop")
        self.check_button = QPushButton("Check")
        self.inspect_button.setToolTip("Device details")
        self.run_button.setToolTip("Run with these settings (F5)")
        self.stop_button.setToolTip("Stop, and keep the trace so far (Esc)")
        self.check_button.setToolTip(tip("Look for races, overruns and uninitialised values."))
        self.problem = label(wrap=True, selectable=True)
        self.changed_note = SettingsNote("Undo", "Go back to the settings of the selected run")
        # The window puts these under the runs, or selecting a run would move the list.
        self.aside_note = SettingsNote("Bring back", "The settings that you typed and never ran")
        self.absent_note = SettingsNote()
        self.capture_note = SettingsNote("Capture again", "See its command and options")
        self.more = Fold(SECTION_TITLES["more"])
        self.parameters = ParameterFold(choices)
        self.build = Fold(SECTION_TITLES["build"])
        self._forms: dict[Section, QFormLayout] = {
            "main": form(),
            "more": self.more.form,
            "build": self.build.form,
        }
        for section, layout in self._forms.items():
            for option in _options_in(section):
                self._add_row(layout, option)
        self._lay_out()
        self.set_theme(current())
        self.show_devices(None)
        self.show_problem(None)
        choices.changed.connect(self.refresh)
        choices.program_changed.connect(self.refresh)
        choices.legal_work_groups_changed.connect(self._show_work_groups)

    @property
    def folds(self) -> tuple[Fold, ...]:
        return self.more, self.parameters, self.build

    def box(self, name: str) -> QComboBox:
        field = self.fields[name]
        assert isinstance(field, QComboBox)
        return field

    def _add_row(self, layout: QFormLayout, option: Option) -> None:
        field = self._make_field(option)
        self.fields[option.name] = field
        caption = label("" if option.kind == "switch" else option.label)
        caption.setBuddy(field)
        self.captions[option.name] = caption
        field.setAccessibleName(option.label)
        for widget in (caption, field):
            widget.setToolTip(tip(option.tip or option.help))
        if option.name == "device":
            row = having(QHBoxLayout(), spacing=2)
            row.addWidget(field, 1)
            row.addWidget(self.inspect_button)
            layout.addRow(caption, row)
        else:
            layout.addRow(caption, field)

    def _make_field(self, option: Option) -> QWidget:
        name = option.name
        if option.kind == "switch":
            check = QCheckBox(option.label)
            check.clicked.connect(lambda on: self._switched(name, on))
            return check
        if option.kind == "choice" or name in _FILLED_LATER:
            box = combo(editable=name == "work_group")
            for choice in option.choices:
                _add_entry(box, choice.label, choice.value, choice.tip)
            box.activated.connect(lambda index: self._picked(name, box.itemData(index)))
            if typed := box.lineEdit():
                typed.editingFinished.connect(lambda: self._typed(name, typed))
            return box
        edit = QLineEdit(placeholderText=option.placeholder)
        edit.editingFinished.connect(lambda: self._typed(name, edit))
        return edit

    def _lay_out(self) -> None:
        for fold in (self.parameters, self.build):
            self.more.form.addRow(fold)
            fold.header.toggled.connect(self._inner_toggled)
        self.more.scroll_body()
        self.more.title_row.addWidget(self.changed_note)
        self.changed_note.text.setWordWrap(False)
        buttons = QHBoxLayout()
        buttons.addWidget(self.run_button, 3)
        buttons.addWidget(self.stop_button, 2)
        buttons.addWidget(self.check_button, 2)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(6)
        layout.addLayout(self._forms["main"])
        layout.addLayout(buttons)
        layout.addWidget(self.problem)
        layout.addWidget(self.more, 1)

    def _inner_toggled(self, unfolded: bool) -> None:
        if unfolded:
            self.more.header.setChecked(True)

    def _switched(self, name: str, on: bool) -> None:
        self._choices.set(**{name: None if on == self._choices.default(name) else on})

    def _picked(self, name: str, value: str | None) -> None:
        if name == "kernel":
            self.kernel_picked.emit(value or "")
            self.refresh()
        elif name == "device" and value == ADD_A_MACHINE:
            self.machine_wanted.emit()
            self.refresh()
        else:
            self._choices.set(**{name: value})

    def _typed(self, name: str, edit: QLineEdit) -> None:
        if edit.isModified():
            edit.setModified(False)
            self._choices.set(**{name: edit.text().strip() or None})

    def commit_typing(self) -> None:
        """A shortcut moves no focus, so a value that is still being typed has to be taken in."""
        for edit in self.window().findChildren(QLineEdit):
            if edit.isModified() and (edit.hasFocus() or self.isAncestorOf(edit)):
                edit.editingFinished.emit()

    def commit_typing_quietly(self) -> None:
        with self._choices.quietly():
            self.commit_typing()

    def show_changes(self, changes: Mapping[str, str], undoable: int) -> None:
        """Marks each control that does not say what the selected run had."""
        self.changed_note.say(f"{undoable} changed" if undoable else "")
        if changes == self.changes:
            return
        self.changes = changes
        for name, field in self.fields.items():
            option = OPTIONS[name]
            explanation = option.tip or option.help
            if name in changes:
                explanation = f"The selected run had {changes[name]}.\n{explanation}"
            for widget in (self.captions[name], field):
                set_state(widget, "changed", name in changes)
                widget.setToolTip(tip(explanation))
        sections = {OPTIONS[name].section for name in changes}
        set_state(self.more.header, "changed", bool(sections - {"main"}))
        set_state(self.parameters.header, "changed", "parameters" in sections)
        set_state(self.build.header, "changed", "build" in sections)
        earlier = "\n".join(f"{OPTIONS[name].label} was {had}" for name, had in changes.items())
        self.changed_note.setToolTip(tip(earlier))

    def set_theme(self, theme: Theme) -> None:
        self.problem.setStyleSheet(f"color: {theme.verdicts['corrupt']}")

    def show_problem(self, problem: ClvizError | None) -> None:
        """Why these settings cannot run."""
        if _same(self._problem, self._said_elsewhere) and not _same(self._problem, problem):
            self.problem_passed.emit()
        self._problem = problem
        self.problem.setText(_shortened(message_of(problem), LONGEST_PROBLEM) if problem else "")
        self.problem.setVisible(problem is not None and not _same(problem, self._said_elsewhere))

    def said_elsewhere(self, error: ClvizError | None) -> None:
        """A problem is not repeated here while the banner shows it."""
        self._said_elsewhere = error
        self.show_problem(self._problem)

    def show_devices(self, devices: Sequence[Device] | None) -> None:
        """None while they are being found."""
        self._devices = devices or ()
        labels = {device.key: _device_entry(device) for device in self._devices}
        self._fill(
            "device", labels | ({} if devices is None else {ADD_A_MACHINE: "Add a machine..."})
        )
        placeholder = "Finding devices..." if devices is None else "None found"
        self.box("device").setPlaceholderText(placeholder)
        self._fill("reference", REFERENCE_LABELS | labels)

    def show_kernels(self, groups: Mapping[str, Mapping[str, str]]) -> None:
        """Each titled group maps a kernel's name or path to its tooltip."""
        box = self.box("kernel")
        box.clear()
        model = box.model()
        assert isinstance(model, QStandardItemModel)
        for title, group in groups.items():
            if not group:
                continue
            box.addItem(title)
            model.item(box.count() - 1).setEnabled(False)
            for kernel, explanation in group.items():
                _add_entry(box, Path(kernel).name, kernel, explanation)
            box.insertSeparator(box.count())
        box.addItem("Open a file...", "")
        widen_popup(box)
        self.refresh()

    def _show_work_groups(self) -> None:
        box = self.box("work_group")
        wanted = ["auto", *map(str, self._choices.legal_work_groups or ())]
        edit = box.lineEdit()
        is_in_use = box.view().isVisible() or (edit is not None and edit.isModified())
        if wanted != _entries(box) and not is_in_use:
            self._fill("work_group", {size: size for size in wanted})

    def _fill(self, name: str, entries: Mapping[str, str]) -> None:
        box = self.box(name)
        box.clear()
        for value, text in entries.items():
            box.addItem(text, value)
        widen_popup(box)
        self.refresh()

    def refresh(self) -> None:
        self._show_kernel_names()
        for name, field in self.fields.items():
            self._show_value(name, field)
        self._show_what_applies()
        changed = self._choices.is_changed
        # Choosing among a file's kernels unfolds the section, so that choice is never hidden.
        build = [option.name for option in _options_in("build") if option.name != "kernel_name"]
        self.build.set_changed(sum(map(changed, build)))
        more = [option.name for option in _options_in("more")]
        self.more.set_changed(sum(map(changed, [*more, *build, "params"])))

    def _show_value(self, name: str, field: QWidget) -> None:
        value = self._choices.shown(name)
        if name == "device":
            value = self._device_key(value)
        if isinstance(field, QCheckBox):
            field.setChecked(bool(value))
        elif isinstance(field, QLineEdit):
            refresh_text(field, _as_typed(value))
        elif name == "work_group":
            self._show_work_group(work_group_text(value))
        else:
            box = self.box(name)
            box.setCurrentIndex(box.findData(value))

    def _device_key(self, wanted: str | None) -> str | None:
        try:
            return choose_device(self._devices, wanted).key
        except ClvizError:
            return None

    def _show_work_group(self, text: str) -> None:
        box = self.box("work_group")
        edit = box.lineEdit()
        assert edit is not None
        index = box.findText(text)
        # So that the arrow keys step on from the size that is shown.
        if not edit.isModified() and index != box.currentIndex():
            box.setCurrentIndex(index)
        refresh_text(edit, text)

    def _show_what_applies(self) -> None:
        program = self._choices.program
        streams = bool(program and program.manifest.stream)
        applies = {
            "steps": bool(program and program.manifest.uses_steps),
            "stream": streams,
            "stream_mib": streams,
        }
        for name, shown in applies.items():
            self.more.form.setRowVisible(self.fields[name], shown)
        self.fields["force_race"].setEnabled(self._choices.can_force_race)

    def _show_kernel_names(self) -> None:
        names = list(self._choices.kernel_names)
        box = self.box("kernel_name")
        if names != _entries(box):
            box.clear()
            for name in names:
                box.addItem(name, name)
            if len(names) > 1:
                self.build.header.setChecked(True)
        self.build.form.setRowVisible(box, len(names) > 1)
