"""The form that sets a sweep up: a row for each setting that varies."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QDoubleSpinBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from clviz.model.device import Device
from clviz.model.errors import InputError
from clviz.model.manifest import Manifest
from clviz.model.options import Option
from clviz.model.spec import OPTIONS, Spec
from clviz.model.units import count
from clviz.reader.library import built_ins
from clviz.reader.locate import settle_spec
from clviz.sweeps.axes import (
    FIELDS,
    MAX_POINTS,
    axis_label,
    read_values,
    values_around,
    work_groups_to_try,
)
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.tuning.space import Space
from clviz.ui.shell.choices import Choices
from clviz.ui.shell.wording import message_of
from clviz.ui.tune.sweep.chart import axis_heading
from clviz.ui.widgets import combo, form, having, label, tip, widen_popup

ANY_DEFINE = "defines."
ROWS_IN_VIEW = 4  # more than this scroll
ROW_GAP_PX = 4
LIST_TIP = (
    "A comma list, such as 32,64,auto.\n"
    "A range doubles (1024..1e6), multiplies (1024..1e6x4) or adds (0..1+0.25). "
    "Left empty, it is the suggestion."
)
_TIMES = {None: "automatic", "wall": "end to end", "kernel": "kernel alone"}


def _device_words(devices: Sequence[Device]) -> str:
    """Each sound, real device by its kind, or by its index where that is not enough."""
    kinds = [device.kind for device in devices]
    words = []
    for index, device in enumerate(devices):
        if device.is_sound:
            words.append(device.kind if kinds.count(device.kind) == 1 else str(index))
    return ",".join(words)


def _kernel_words(kernel: str) -> str:
    """A built-in kernel with its relatives, or the user's own alone."""
    known = built_ins()
    if kernel not in known:
        return kernel.replace(",", "\\,")
    return ",".join(name for name, path in known.items() if path.parent == known[kernel].parent)


def _every_value(option: Option) -> str:
    """Nothing, for an option that has no short list of values."""
    if option.kind == "switch":
        return "off,on"
    return ",".join(choice.value for choice in option.choices)


def _own_settings(manifest: Manifest) -> dict[str, str]:
    found = {}
    for name, param in manifest.params.items():
        values = (param.min, param.default, param.max)
        texts = [f"{value:.10g}" for value in values if isinstance(value, int | float)]
        found[f"params.{name}"] = ",".join(dict.fromkeys(texts))
    for name, define in manifest.defines.items():
        if isinstance(define, int | float | str):
            found[f"defines.{name}"] = str(define)
    return found


def _typed_defines(choices: Choices) -> dict[str, str]:
    """Those among the build options, each with its neighbours."""
    try:
        defines = settle_spec(choices.spec()).defines
    except InputError:
        return {}
    return {f"defines.{name}": values_around(value) for name, value in defines.items()}


def _first_axes(choices: Choices, offers: dict[str, str]) -> tuple[str, ...]:
    """Which device wins where; or, where the data allows only one size, which settings are best."""
    program = choices.program
    if program and (program.expected or "items" not in offers):
        axes = [axis for axis in ("work_group", *_typed_defines(choices)) if axis in offers]
        return tuple(axes[:ROWS_IN_VIEW]) or ("build_options",)
    if "," in offers["device"]:
        return "items", "device"
    return ("items",)


def suggestions(
    choices: Choices, devices: Sequence[Device], varies_items: bool = False
) -> dict[str, str]:
    """Each setting that can vary for this kernel, with a list worth trying if there is one.

    Every axis that has a control in Settings is offered. Those with a list come first.
    """
    manifest = choices.program.manifest if choices.program else None
    items = int(choices.default("items") or 1)
    steps = int(choices.default("steps") or 1)
    most_items = 4 ** ((items * 8).bit_length() // 2)
    least_items = min(max(most_items // 4096, 16), most_items // 4)
    legal_work_groups = None if varies_items else choices.legal_work_groups
    found = {
        "items": f"{least_items}..{most_items}x4",
        "work_group": work_groups_to_try(legal_work_groups),
        **_typed_defines(choices),
        "device": _device_words(devices),
        "kernel": _kernel_words(choices.kernel),
        "kernel_name": ",".join(choices.kernel_names),
        "steps": f"{max(1, steps // 100)}..{steps}x4",
    }
    options = [OPTIONS[axis] for axis in FIELDS if OPTIONS[axis].section]
    found |= {option.name: values for option in options if (values := _every_value(option))}
    if manifest:
        found |= {
            axis: values for axis, values in _own_settings(manifest).items() if axis not in found
        }
    found[ANY_DEFINE] = "NAME=1,2,4"
    found["build_options"] = ",-cl-fast-relaxed-math"
    for option in options:
        found.setdefault(option.name, "")
    if not (manifest and manifest.uses_steps):
        del found["steps"]
    if manifest and not manifest.uses_items:
        del found["items"]
    if choices.is_work_group_fixed:
        del found["work_group"]
    if len(choices.kernel_names) <= 1:
        del found["kernel_name"]
    return found


class AxisRow(QWidget):
    """One setting and its values. Left empty, it takes the suggestion that it shows in grey."""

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
        layout.addWidget(self.setting, 2)
        layout.addWidget(self.values, 3)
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
                title = "Define..." if each == ANY_DEFINE else axis_heading(each)
                self.setting.addItem(title, each)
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
            axis += name.strip()
            return axis, read_values(axis, text)
        text = text or self.values.placeholderText()
        if not text:
            raise InputError(f"Give some values for {axis_label(axis)}, with commas between them.")
        return axis, read_values(axis, text)


class SweepForm(QWidget):
    """The axes and the sampling of the next sweep. It can start only while they make sense."""

    started = Signal()

    def __init__(self, choices: Choices, devices: Callable[[], Sequence[Device]]) -> None:
        super().__init__()
        self._choices = choices
        self._devices = devices
        self._edited = False
        self.rows: list[AxisRow] = []
        self._rows_area = QScrollArea(widgetResizable=True)
        self._rows_layout = having(QVBoxLayout(), spacing=ROW_GAP_PX)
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
        self.where = having(QLineEdit(placeholderText="every point"), accessibleName="Where")
        self.where.setToolTip(
            tip("Only the points that satisfy this, such as WPT <= TS and TS > 4")
        )
        self.trials = QSpinBox(maximum=MAX_POINTS, singleStep=10)
        self.trials.setSpecialValueText("every point")
        self.trials.setAccessibleName("Trials")
        self.trials.setToolTip(tip("Search for the best, and measure only this many points"))
        self.where.textChanged.connect(self._summarise)
        self.trials.valueChanged.connect(self._summarise)
        self.summary = label(wrap=True, muted=True)
        self._lay_out()
        self.add_button.clicked.connect(self._add_by_hand)
        self.start_button.clicked.connect(self.started)
        self.refresh()

    def _lay_out(self) -> None:
        """Wide and low, so that the picture keeps the whole width."""
        holder = having(QWidget(), layout=self._rows_layout)
        self._rows_layout.setContentsMargins(0, 0, 0, 0)
        self._rows_layout.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._rows_area.setWidget(holder)
        self._rows_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._rows_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll_bar = self._rows_area.verticalScrollBar()
        scroll_bar.rangeChanged.connect(lambda _, end: scroll_bar.setValue(end))  # to a new row
        fields = having(form(), verticalSpacing=ROW_GAP_PX, horizontalSpacing=8)
        fields.addRow("Time", self.time)
        fields.addRow("Budget", self.budget)
        fields.addRow("Where", self.where)
        fields.addRow("Trials", self.trials)
        under_rows = QHBoxLayout()
        under_rows.addWidget(self.add_button)
        under_rows.addWidget(self.summary, 1)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        grid = having(QGridLayout(self), horizontalSpacing=18, verticalSpacing=6)
        grid.setContentsMargins(12, 8, 8, 8)
        grid.addWidget(self._rows_area, 0, 0, Qt.AlignmentFlag.AlignTop)
        grid.addLayout(fields, 0, 1)
        grid.addLayout(under_rows, 1, 0)
        grid.addWidget(self.start_button, 1, 1)
        grid.setColumnStretch(0, 3)
        grid.setColumnStretch(1, 1)

    def _fit_rows(self) -> None:
        rows = self.rows[:ROWS_IN_VIEW]
        height_px = sum(row.sizeHint().height() + ROW_GAP_PX for row in rows)
        self._rows_area.setFixedHeight(height_px)

    def showEvent(self, event: QShowEvent) -> None:
        self._fit_rows()  # the theme may have changed their height

    def _offers(self) -> dict[str, str]:
        varies_items = any(row.axis == "items" for row in self.rows)
        return suggestions(self._choices, self._devices(), varies_items)

    def refresh(self) -> None:
        """Follow the kernel and the devices. An untouched form asks the likeliest question."""
        offers = self._offers()
        edited = self._edited
        first_axes = _first_axes(self._choices, offers)
        for row in list(self.rows):
            if row.axis in (offers if edited else first_axes):
                row.offer(offers, row.axis)
            else:
                self._remove(row)
        for axis in first_axes:
            if not edited and axis not in (row.axis for row in self.rows):
                self.add_row(axis)
        self._edited = edited
        self._summarise()

    def add_row(self, axis: str | None = None, text: str = "") -> AxisRow:
        offers = self._offers()
        taken = [row.axis for row in self.rows]
        first_free = next((each for each in offers if each not in taken), ANY_DEFINE)
        row = AxisRow(axis or first_free, offers)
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
        chain += [self.add_button, self.time, self.budget, self.where, self.trials]
        chain.append(self.start_button)
        for first, second in itertools.pairwise(chain):
            self.setTabOrder(first, second)
        return row

    def _add_by_hand(self) -> None:
        row = self.add_row()
        row.setting.setFocus()

    def _remove(self, row: AxisRow) -> None:
        self.rows.remove(row)
        if row.remove.hasFocus():
            self.add_button.setFocus()
        row.hide()
        row.deleteLater()
        self._note_edit()

    def _note_edit(self) -> None:
        self._edited = True
        for row in self.rows:
            # Its suggestion depends on the other rows. A fixed one is on its way out.
            if row.axis == "work_group" and not self._choices.is_work_group_fixed:
                row.offer(self._offers(), row.axis)
        self._fit_rows()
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

    @property
    def conditions(self) -> list[str]:
        return list(filter(None, [self.where.text().strip()]))

    def _size_text(self) -> str:
        """Conditions are judged when the sweep starts, as they may name the manifest's numbers."""
        space = Space(Spec(kernel=""), self.axes())
        points = count(space.size, "point")
        if self.conditions:
            points = f"at most {points}"
        if trials := self.trials.value():
            return f"{min(trials, space.size):,} of {points}"
        if not self.conditions and space.size > MAX_POINTS:
            space.listed()  # which says why not
        return points

    def _summarise(self) -> None:
        try:
            text = self._size_text()
            usable = True
        except InputError as error:
            text = message_of(error)
            usable = False
        self.summary.setText(text)
        self.start_button.setEnabled(usable)
