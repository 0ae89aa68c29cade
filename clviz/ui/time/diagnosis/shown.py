"""What there is to show of a diagnosis, and what can be done about it just now."""

from dataclasses import dataclass

from clviz.analysis.diagnosis.advice import NO_DIAGNOSIS, Change, Diagnosis, TriedChange
from clviz.model.device import Device
from clviz.model.limits import DeviceLimits
from clviz.model.remedy import worded
from clviz.model.run import BaseRun
from clviz.model.units import duration
from clviz.ui.shell.wording import as_control
from clviz.ui.widgets import tip


@dataclass(frozen=True)
class ShownDiagnosis:
    """All that the ranking and the roofline draw."""

    run: BaseRun | None = None
    diagnosis: Diagnosis = NO_DIAGNOSIS
    device: Device | None = None
    limits: DeviceLimits | None = None
    device_here: bool = False
    busy: bool = False
    came_from: TriedChange | None = None  # the trial that made this run
    tried: tuple[TriedChange, ...] = ()  # the trials made from it
    others: tuple[BaseRun, ...] = ()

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
