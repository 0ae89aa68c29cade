"""The top limit and its Try it button, in two lines under the breakdown."""

from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from clviz.analysis.diagnosis.advice import NO_DIAGNOSIS, Change, Diagnosis, TriedChange
from clviz.model.device import Device
from clviz.model.limits import DeviceLimits
from clviz.model.remedy import worded
from clviz.model.run import Run
from clviz.model.units import duration, times
from clviz.ui.shell.wording import as_control
from clviz.ui.widgets import label, tip


@dataclass(frozen=True)
class ShownDiagnosis:
    """All that the strip and the panel draw."""

    run: Run | None = None
    diagnosis: Diagnosis = NO_DIAGNOSIS
    device: Device | None = None
    limits: DeviceLimits | None = None
    device_here: bool = False
    busy: bool = False
    came_from: TriedChange | None = None  # the trial that made this run
    tried: tuple[TriedChange, ...] = ()  # the trials made from it
    others: tuple[Run, ...] = ()

    @property
    def obstacle(self) -> str:
        """Why nothing can be run or measured just now."""
        if self.device is None:
            return "There is no device to use."
        if not self.device_here:
            return (
                f"{self.device.label}, with the driver that made this run, is not on this machine."
            )
        if self.device.kind == "simulator":
            return "A simulator's times say nothing about hardware."
        if self.busy:
            return "Wait for the present work to end, or stop it."
        return ""

    @property
    def can_run(self) -> bool:
        return not self.obstacle

    @property
    def first_change(self) -> Change | None:
        return next((advice.change for advice in self.diagnosis.advice if advice.change), None)

    def try_tip(self, change: Change) -> str:
        if self.obstacle:
            return tip(self.obstacle)
        controls = worded(change.sentence, as_control)
        best = duration(change.predicted_ms)
        return tip(f"Run again with {change.label}: {controls}. At best: {best}.")


class DiagnosisStrip(QWidget):
    """The costliest limit of the current run, or how the last thing tried turned out."""

    try_wanted = Signal(object)
    measure_wanted = Signal()
    more_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.heading = label(wrap=True)
        self.detail = label(wrap=True)
        for line in (self.heading, self.detail):
            line.setMinimumWidth(1)  # so that it never widens what holds it
        self.heading.setStyleSheet("font-weight: 600")
        self.try_button = QPushButton("Try it")
        self.measure_button = QPushButton("Measure limits")
        self.more_button = QPushButton("More")
        self.more_button.setToolTip("The whole ranking, the roofline and the device's limits")
        self._change: Change | None = None
        layout = QGridLayout(self)
        layout.setContentsMargins(8, 3, 6, 4)
        layout.setVerticalSpacing(1)
        layout.setColumnStretch(0, 1)
        layout.addWidget(self.heading, 0, 0)
        buttons = (self.try_button, self.measure_button, self.more_button)
        for column, button in enumerate(buttons, 1):
            button.setStyleSheet("padding: 1px 8px")
            layout.addWidget(button, 0, column)
        # These are disabled while they work, which would drop the focus.
        for button in (self.try_button, self.measure_button):
            button.clicked.connect(lambda: self.more_button.setFocus())
        layout.addWidget(self.detail, 1, 0, 1, 4)
        self.try_button.clicked.connect(lambda: self.try_wanted.emit(self._change))
        self.measure_button.clicked.connect(self.measure_wanted)
        self.more_button.clicked.connect(self.more_wanted)

    def show_state(self, shown: ShownDiagnosis) -> None:
        # It keeps its height while a run goes on, so that the breakdown above does not jump.
        self.setVisible(shown.run is not None)
        top = next(iter(shown.diagnosis.advice), None)
        self._change = top.change if top else None
        if top:
            heading = f"{top.title}: up to {times(top.most_gain)} to gain"
            detail = top.cost_text
            if top.change:
                detail += f" Try {top.change.label}."
            whole = f"{top.message}\n{top.remedy} {top.bound}"
        else:
            heading = "What limits this run"
            detail = next(iter(shown.diagnosis.notes), "No one limit stands out.")
            whole = detail
        if trial := shown.came_from:
            heading = f"Now {heading[0].lower()}{heading[1:]}"
            detail = trial.brief
            whole = f"{trial.text}\n{whole}"
        self.heading.setText(heading)
        self.detail.setText(detail)
        for line in (self.heading, self.detail):
            line.setToolTip(tip(whole))
        self.try_button.setVisible(self._change is not None)
        self.try_button.setToolTip(shown.try_tip(self._change) if self._change else "")
        wants_limits = top is not None and top.kind == "kernel" and shown.limits is None
        self.measure_button.setVisible(wants_limits and shown.device_here)
        for button in (self.try_button, self.measure_button):
            button.setEnabled(shown.can_run)
