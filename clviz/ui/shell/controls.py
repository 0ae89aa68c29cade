"""What the controls say: the name of each choice, and tooltips that teach."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from clviz.model.device import Device, choose_device
from clviz.model.errors import ClvizError
from clviz.model.manifest import Param
from clviz.model.spec import work_group_text
from clviz.ui.shell.choices import Choices
from clviz.ui.theme import Theme
from clviz.ui.widgets import MORE, Fold, combo, form, having, label, refresh_text, tip, widen_popup

LOCKING = {
    "all": (
        "all: every read blocks",
        "Every output is read with a blocking call. Safe, and the slowest.",
    ),
    "vout": (
        "vout: only Vout blocks",
        "The other outputs are read without blocking, then the primary one with a blocking call. "
        "Safe, because the queue runs in order.",
    ),
    "none": (
        "none: no read blocks",
        "No read blocks, and the host looks at its array straight away. A real race: the data may not be there yet.",
    ),
    "events": (
        "events: wait, then look",
        "No read blocks. The host waits on each event, in a ring of arrays, before it looks. Safe and fast.",
    ),
}
FINISH = {
    "never": (
        "never",
        "The host loop never calls finish(). If no read blocks, its clock stops before the work does.",
    ),
    "end": ("at the end", "One finish() before the clock stops."),
    "step": (
        "each step",
        "A finish() before the host looks at each step. Safe in every locking mode.",
    ),
}
HOST_MEMORY = {
    "pageable": ("pageable", "Ordinary arrays. A GPU's driver copies them through a staging area."),
    "pinned": ("pinned", "Page-locked arrays, which a GPU can reach directly."),
    "mapped": ("mapped", "The host maps the buffer and looks at it in place."),
}
STREAM = {
    "off": ("off", "All the data is on the device at once."),
    "serial": ("serial", "Write a chunk, run it, read it, then start on the next."),
    "double": (
        "double-buffered",
        "Two queues, so that one chunk travels while another is computed.",
    ),
}
TIPS = {
    "stream": "Send the data through the device in chunks, for data larger than its memory.",
    "stream_mib": "The most device memory that a streamed run may use.",
    "device": "Where the kernel runs. Run > Device details shows its limits.",
    "kernel": "A built-in kernel, or one of yours: drop a .cl file on the window.",
    "items": "How many things to compute: neurons, array elements, rows. Any count works, such as 302 or 1e6.",
    "work_group": "How many work-items run together and can share local memory. The list comes from this device's "
    "and this kernel's limits.\nauto leaves it to the driver. For a 2-D range, type a shape such as 16x8.",
    "locking": "Locking means a blocking read: the call returns only when the data has arrived.\n"
    "Without it the call returns at once, and the array holds old values until the device catches up.",
    "steps": "How many time steps to run.",
    "finish": "When the host calls finish(), which waits until the queue is empty.",
    "host_memory": "The kind of memory that transfers use on the host's side.",
    "repeats": "How many timed runs. The median is shown, with quartiles.",
    "reference": "What the output is checked against: the manifest's own reference, or the same kernel with safe "
    "locking on a device.",
    "force_race": "With locking none, hold every read back until the host has looked. This shows the race on any "
    "device, and the run is labelled as forced.",
    "record_mib": "The most output to keep. Beyond it, an even spread of items is recorded.",
    "timeout_s": "End a repeat that takes longer than this. Left empty, a run ends after 60 s without progress.",
    "kernel_name": "Which of the file's kernels to run.",
    "build": "Options for the compiler, such as -D TILE=16 -I include -cl-fast-relaxed-math.",
}

# Settings leaves a problem out while the banner shows the very same words.
DOES_NOT_BUILD = "The kernel does not build. The Source tab lists the errors."


def _text(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


class ParameterFold(Fold):
    def __init__(self, choices: Choices) -> None:
        super().__init__("Parameters")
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
            refresh_text(edit, str(given[name]) if name in given else _text(params[name].default))
        self.set_changed(len(given.keys() & params.keys()))
        self.setVisible(bool(params))

    def _add(self, name: str, param: Param) -> None:
        edit = self.edits[name] = having(QLineEdit(placeholderText="needed"), accessibleName=name)
        limits = [
            f"{word} {limit:g}"
            for word, limit in (("At least", param.min), ("At most", param.max))
            if limit is not None
        ]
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


_FOLDED = {
    "steps": "Steps",
    "finish": "Finish",
    "host_memory": "Host memory",
    "repeats": "Repeats",
    "reference": "Check against",
    "force_race": "",
    "stream": "Streaming",
    "stream_mib": "Cap (MiB)",
    "record_mib": "Record (MiB)",
    "timeout_s": "Time limit (s)",
}
_NAMED = {"locking": LOCKING, "finish": FINISH, "host_memory": HOST_MEMORY, "stream": STREAM}


class ControlsPanel(QWidget):
    kernel_picked = Signal(str)  # empty: the user wants to open a file
    problem_passed = Signal()  # the problem that the banner shows no longer holds

    def __init__(self, choices: Choices) -> None:
        super().__init__()
        self._choices = choices
        self._devices: Sequence[Device] = ()
        self.fields: dict[str, QWidget] = {}
        self._problem = ""
        self._said_elsewhere = ""
        self.inspect_button = having(
            QToolButton(), text=MORE, toolTip="Device details", accessibleName="Device details"
        )
        self.run_button = having(
            QPushButton("Run"), objectName="primary", toolTip="Run with these settings (F5)"
        )
        self.stop_button = having(
            QPushButton("Stop"), toolTip="Stop, and keep the trace so far (Esc)"
        )
        self.check_button = having(
            QPushButton("Check"), toolTip=tip("Look for races, overruns and uninitialised values.")
        )
        self.problem = label(wrap=True, selectable=True)
        self.more = Fold("Steps and memory")
        self.parameters = ParameterFold(choices)
        self.build = Fold("Build")
        self._main = form()
        main = {
            "device": "Device",
            "kernel": "Kernel",
            "items": "Items",
            "work_group": "Work-group",
            "locking": "Locking",
        }
        build = {"kernel_name": "Kernel name", "build": "Options"}
        for layout, rows in (
            (self._main, main),
            (self.more.form, _FOLDED),
            (self.build.form, build),
        ):
            for key, title in rows.items():
                self._add_row(layout, key, title)
        self._lay_out()
        self.show_devices(None)
        self.show_problem("")
        choices.changed.connect(self.refresh)
        choices.program_changed.connect(self.refresh)

    @property
    def folds(self) -> tuple[Fold, ...]:
        return self.more, self.parameters, self.build

    def box(self, key: str) -> QComboBox:
        field = self.fields[key]
        assert isinstance(field, QComboBox)
        return field

    def _add_row(self, layout: QFormLayout, key: str, title: str) -> None:
        field = self.fields[key] = self._make_field(key)
        caption = label(title)
        caption.setBuddy(field)
        field.setAccessibleName(title)
        for widget in (caption, field):
            widget.setToolTip(tip(TIPS[key]))
        if key == "device":
            row = having(QHBoxLayout(), spacing=2)
            row.addWidget(field)
            row.addWidget(self.inspect_button)
            layout.addRow(caption, row)
        else:
            layout.addRow(caption, field)

    def _make_field(self, key: str) -> QWidget:
        if key == "force_race":
            check = QCheckBox("Force the race")
            check.clicked.connect(lambda on: self._choices.set(force_race=on or None))
            return check
        if key in ("device", "kernel", "reference", "kernel_name", "work_group", *_NAMED):
            box = combo(editable=key == "work_group")
            for value, (text, explanation) in _NAMED.get(key, {}).items():
                box.addItem(text, value)
                box.setItemData(box.count() - 1, tip(explanation), Qt.ItemDataRole.ToolTipRole)
            box.activated.connect(lambda index: self._picked(key, box.itemData(index)))
            if typed := box.lineEdit():
                typed.editingFinished.connect(lambda: self._typed(key, typed))
            return box
        edit = QLineEdit(
            placeholderText={
                "timeout_s": "none",
                "stream_mib": "the device's memory",
                "build": "-D NAME=VALUE",
            }.get(key, "")
        )
        edit.editingFinished.connect(lambda: self._typed(key, edit))
        return edit

    def _lay_out(self) -> None:
        folded = QWidget()
        column = QVBoxLayout(folded)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for fold in self.folds:
            column.addWidget(fold)
        column.addStretch()
        scroller = having(QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.NoFocus)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(folded)
        buttons = QHBoxLayout()
        for button, stretch in (
            (self.run_button, 3),
            (self.stop_button, 2),
            (self.check_button, 2),
        ):
            buttons.addWidget(button, stretch)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(10, 8, 6, 0)
        layout.setSpacing(8)
        layout.addLayout(self._main)
        layout.addLayout(buttons)
        layout.addWidget(self.problem)
        layout.addWidget(scroller, 1)

    def _picked(self, key: str, value: Any) -> None:
        if key == "kernel":
            self.kernel_picked.emit(value or "")
            self.refresh()
        else:
            self._choices.set(**{key: value})

    def _typed(self, key: str, edit: QLineEdit) -> None:
        if edit.isModified():
            edit.setModified(False)
            self._choices.set(**{key: edit.text().strip() or None})

    def commit_typing(self) -> None:
        """A shortcut moves no focus, so a value that is still being typed has to be taken in."""
        for edit in self.window().findChildren(QLineEdit):
            if edit.isModified() and (edit.hasFocus() or self.isAncestorOf(edit)):
                edit.editingFinished.emit()

    def set_theme(self, theme: Theme) -> None:
        self.problem.setStyleSheet(f"color: {theme.verdicts['corrupt']}")

    def show_problem(self, text: str) -> None:
        if self._problem and self._problem == self._said_elsewhere != text:
            self.problem_passed.emit()
        self._problem = text
        self.problem.setText(text if len(text) < 260 else text[:257] + "...")
        self.problem.setVisible(text not in ("", self._said_elsewhere))

    def said_elsewhere(self, text: str) -> None:
        """A problem is not repeated here while the banner shows it."""
        self._said_elsewhere = text
        self.show_problem(self._problem)

    def show_devices(self, devices: Sequence[Device] | None) -> None:
        """None while they are being found."""
        self._devices = devices or ()
        named = {device.key: device.label for device in self._devices}
        self._fill("device", named)
        self.box("device").setPlaceholderText(
            "Finding devices..." if devices is None else "None found"
        )
        self._fill("reference", {"auto": "its own reference", "off": "nothing"} | named)

    def show_kernels(self, groups: Mapping[str, Mapping[str, str]]) -> None:
        """Each titled group maps a kernel's name or path to its tooltip."""
        box = self.box("kernel")
        box.clear()
        model = box.model()
        assert isinstance(model, QStandardItemModel)
        for title, group in ((title, group) for title, group in groups.items() if group):
            box.addItem(title)
            model.item(box.count() - 1).setEnabled(False)
            for kernel, explanation in group.items():
                box.addItem(Path(kernel).name, kernel)
                box.setItemData(box.count() - 1, tip(explanation), Qt.ItemDataRole.ToolTipRole)
            box.insertSeparator(box.count())
        box.addItem("Open a file...", "")
        widen_popup(box)
        self.refresh()

    def show_work_groups(self, sizes: Sequence[int]) -> None:
        box = self.box("work_group")
        wanted = ["auto", *map(str, sizes)]
        if wanted != [box.itemData(index) for index in range(box.count())] and not box.hasFocus():
            self._fill("work_group", {size: size for size in wanted})

    def _fill(self, key: str, entries: Mapping[str, str]) -> None:
        box = self.box(key)
        box.clear()
        for value, text in entries.items():
            box.addItem(text, value)
        widen_popup(box)
        self.refresh()

    def _device_key(self, wanted: str | None) -> str | None:
        try:
            return choose_device(self._devices, wanted).key
        except ClvizError:
            return None

    def refresh(self) -> None:
        choices = self._choices
        program = self._choices.program
        self._show_kernel_names()
        for key, field in self.fields.items():
            value: Any = (
                self._device_key(choices.shown(key)) if key == "device" else choices.shown(key)
            )
            edit = field.lineEdit() if isinstance(field, QComboBox) else field
            if isinstance(field, QCheckBox):
                field.setChecked(bool(value))
            elif not isinstance(edit, QLineEdit):
                self.box(key).setCurrentIndex(self.box(key).findData(value))
            else:
                text = (
                    f"{value:,}" if isinstance(value, int) else "" if value is None else str(value)
                )
                if isinstance(field, QComboBox):
                    text = work_group_text(value)
                    if (
                        not edit.isModified()
                        and (index := field.findText(text)) != field.currentIndex()
                    ):
                        field.setCurrentIndex(
                            index
                        )  # so that the arrow keys step on from the size that is shown
                refresh_text(edit, text)
        self.more.form.setRowVisible(
            self.fields["steps"], bool(program and program.manifest.uses_steps)
        )
        for key in ("stream", "stream_mib"):
            self.more.form.setRowVisible(
                self.fields[key], bool(program and getattr(program.manifest, "stream", None))
            )
        self.fields["force_race"].setEnabled(choices.can_force_race)
        self.more.set_changed(sum(map(choices.is_changed, _FOLDED)))
        self.build.set_changed(int(choices.is_changed("build")))

    def _show_kernel_names(self) -> None:
        names = list(self._choices.kernel_names)
        box = self.box("kernel_name")
        if names != [box.itemData(index) for index in range(box.count())]:
            box.clear()
            for name in names:
                box.addItem(name, name)
            if len(names) > 1:
                self.build.header.setChecked(True)
        self.build.form.setRowVisible(box, len(names) > 1)
