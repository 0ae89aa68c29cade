"""The form that sets a sweep up: a row for each setting that varies."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QDoubleSpinBox,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from clviz.model.device import Device
from clviz.model.errors import InputError
from clviz.model.spec import FINISH_MODES, HOST_MEMORIES, LOCKING_MODES
from clviz.model.units import count
from clviz.reader.library import built_ins
from clviz.sweeps.axes import axis_label, grid_size, read_values
from clviz.sweeps.sampling import Sampling
from clviz.ui.shell.choices import Choices
from clviz.ui.widgets import combo, form, having, label, tip, widen_popup

ANY_DEFINE = "defines."
LIST_TIP = (
    "A comma list, such as 32,64,auto.\n"
    "A range doubles (1024..1e6), multiplies (1024..1e6x4) or adds (0..1+0.25). Left empty, it is the suggestion."
)
_TIMES = {None: "automatic", "wall": "end to end", "kernel": "kernel alone"}


def _device_words(devices: Sequence[Device]) -> str:
    real = {
        index: device.kind for index, device in enumerate(devices) if device.kind != "simulator"
    }
    return ",".join(
        kind if list(real.values()).count(kind) == 1 else str(index) for index, kind in real.items()
    )


def suggestions(choices: Choices, devices: Sequence[Device]) -> dict[str, str]:
    """Each setting that can vary for this kernel, with a list worth trying."""
    manifest = choices.program.manifest if choices.program else None
    known = built_ins()
    items, steps = (int(choices.default(key) or 1) for key in ("items", "steps"))
    top = 4 ** ((items * 8).bit_length() // 2)
    family = [
        n
        for n, path in known.items()
        if choices.kernel in known and path.parent == known[choices.kernel].parent
    ]
    found = {
        "items": f"{min(max(top // 4096, 16), top // 4)}..{top}x4",
        "work_group": "8..256,auto",
        "device": _device_words(devices),
        "kernel": ",".join(family or [choices.kernel.replace(",", "\\,")]),
        "locking": ",".join(LOCKING_MODES),
        "host_memory": ",".join(HOST_MEMORIES),
        "finish": ",".join(FINISH_MODES),
    }
    if manifest and manifest.uses_steps:
        found["steps"] = f"{max(1, steps // 100)}..{steps}x4"
    if len(choices.kernel_names) > 1:
        found["kernel_name"] = ",".join(choices.kernel_names)
    for name, param in manifest.params.items() if manifest else ():
        values = (
            value
            for value in (param.min, param.default, param.max)
            if isinstance(value, int | float)
        )
        found[f"params.{name}"] = ",".join(dict.fromkeys(f"{value:.10g}" for value in values))
    for name, define in manifest.defines.items() if manifest else ():
        if isinstance(define, int | float | str):
            found[f"defines.{name}"] = str(define)
    return found | {ANY_DEFINE: "NAME=1,2,4", "build_options": ",-cl-fast-relaxed-math"}


def _title(axis: str) -> str:
    if axis == ANY_DEFINE:
        return "Define..."
    return axis_label(axis) if "." in axis else axis_label(axis).capitalize()


class AxisRow(QWidget):
    changed = Signal()

    def __init__(self, axis: str, offers: dict[str, str]) -> None:
        super().__init__()
        self.setting = combo()
        self.values = QLineEdit()
        self.remove = QToolButton()
        self._offers: dict[str, str] = {}
        self.setting.setAccessibleName("Setting to vary")
        self.values.setAccessibleName("Its values")
        self.values.setToolTip(tip(LIST_TIP))
        self.remove.setText("✕")
        self.remove.setFixedWidth(self.fontMetrics().height() + 8)
        self.remove.setToolTip("Do not vary this")
        self.remove.setAccessibleName("Do not vary this")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.setting, 3)
        layout.addWidget(self.values, 4)
        layout.addWidget(self.remove)
        self.offer(offers, axis)
        self.setting.activated.connect(lambda _: self.set_axis(self.axis))
        self.values.textChanged.connect(self.changed)

    @property
    def axis(self) -> str:
        return str(self.setting.currentData())

    def offer(self, offers: dict[str, str], axis: str) -> None:
        if offers != self._offers:
            self._offers = offers
            self.setting.clear()
            for each in offers:
                self.setting.addItem(_title(each), each)
            self.setting.setCurrentIndex(self.setting.findData(axis))
            self.values.setPlaceholderText(offers[axis])
            widen_popup(self.setting)

    def set_axis(self, axis: str, text: str = "") -> None:
        self.setting.setCurrentIndex(self.setting.findData(axis))
        self.values.setPlaceholderText(self._offers[axis])
        self.values.setText(text)
        self.changed.emit()

    def read(self) -> tuple[str, list[Any]]:
        axis = self.axis
        text = self.values.text().strip()
        if axis == ANY_DEFINE:
            name, equals, text = text.partition("=")
            if not (name.strip() and equals):
                raise InputError("Name the define and its values, as in TILE=8,16,32.")
            return axis + name.strip(), read_values(axis + name.strip(), text)
        if not (text := text or self.values.placeholderText()):
            raise InputError(f"Give some values for {axis_label(axis)}, with commas between them.")
        return axis, read_values(axis, text)


class SweepForm(QWidget):
    started = Signal()

    def __init__(self, choices: Choices, devices: Callable[[], Sequence[Device]]) -> None:
        super().__init__()
        self._choices = choices
        self._devices = devices
        self._edited = False
        self.rows: list[AxisRow] = []
        self._rows_layout = QVBoxLayout()
        self._rows_layout.setSpacing(4)
        self.add_button = QToolButton()
        self.start_button = having(QPushButton("Sweep"), objectName="primary")
        self.add_button.setText("+ Vary another setting")
        self.time = combo()
        self.budget = QDoubleSpinBox(minimum=0, maximum=3600, decimals=1, singleStep=0.5)
        for metric, text in _TIMES.items():
            self.time.addItem(text, metric)
        self.time.setToolTip(
            tip("Automatic times the kernel alone if only the launch varies, which is quicker.")
        )
        self.time.setAccessibleName("What to time")
        self.budget.setAccessibleName("Budget")
        self.budget.setSuffix(" s a point")
        self.budget.setValue(Sampling.budget_s)
        self.budget.setToolTip(
            tip("Each point repeats until it settles, or for this long. Repeats, if set, wins.")
        )
        self.summary = label(wrap=True, muted=True)
        fields = form()
        layout = QVBoxLayout(self)
        fields.addRow("Time", self.time)
        fields.addRow("Budget", self.budget)
        layout.setContentsMargins(8, 8, 8, 6)
        layout.setSpacing(6)
        layout.addLayout(self._rows_layout)
        layout.addWidget(self.add_button)
        layout.addLayout(fields)
        layout.addWidget(self.start_button)
        layout.addWidget(self.summary)
        layout.addStretch()
        self.add_button.clicked.connect(lambda: self.add_row().setting.setFocus())
        self.start_button.clicked.connect(self.started)
        self.refresh()

    def refresh(self) -> None:
        """Follow the kernel and the devices. An untouched form asks the first question: which device wins where?"""
        offers = suggestions(self._choices, self._devices())
        edited = self._edited
        for row in list(self.rows):
            if row.axis in offers:
                row.offer(offers, row.axis)
            else:
                self._remove(row)
        for axis in () if edited else ("items", *["device"] * ("," in offers["device"])):
            if axis not in (row.axis for row in self.rows):
                self.add_row(axis)
        self._edited = edited
        self._summarise()

    def add_row(self, axis: str | None = None, text: str = "") -> AxisRow:
        offers = suggestions(self._choices, self._devices())
        taken = [row.axis for row in self.rows]
        row = AxisRow(
            axis or next((each for each in offers if each not in taken), ANY_DEFINE), offers
        )
        row.values.setText(text)
        row.changed.connect(self._note_edit)
        row.values.returnPressed.connect(self.start_button.click)
        row.remove.clicked.connect(lambda: self._remove(row))
        self.rows.append(row)
        self._rows_layout.addWidget(row)
        self._note_edit()
        chain: list[QWidget] = [
            widget for each in self.rows for widget in (each.setting, each.values, each.remove)
        ]
        chain += [self.add_button, self.time, self.budget, self.start_button]
        for first, second in itertools.pairwise(chain):
            self.setTabOrder(first, second)
        return row

    def _remove(self, row: AxisRow) -> None:
        self.rows.remove(row)
        if row.remove.hasFocus():
            self.add_button.setFocus()
        row.hide()
        row.deleteLater()
        self._note_edit()

    def _note_edit(self) -> None:
        self._edited = True
        self._summarise()

    def axes(self) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for axis, values in (row.read() for row in self.rows):
            if axis in found:
                raise InputError(f"There are two rows for {axis_label(axis)}. Remove one.")
            found[axis] = values
        if not found:
            raise InputError("Choose a setting to vary.")
        return found

    def sampling(self) -> Sampling:
        return Sampling.of(self.time.currentData(), self.budget.value())

    def _summarise(self) -> None:
        try:
            text = f"{count(grid_size(self.axes()), 'point')}. All else is as in Settings."
            usable = True
        except InputError as error:
            text = str(error)
            usable = False
        self.summary.setText(text)
        self.start_button.setEnabled(usable)
