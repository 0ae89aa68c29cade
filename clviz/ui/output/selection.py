"""What the user is looking at, shared by every view of the outputs."""

import math
from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from clviz.model.plan import OutputPlan
from clviz.ui.charts.painting import Range
from clviz.ui.output.layout import column_of, item_of
from clviz.ui.output.look import Look
from clviz.ui.output.sheet import Sample

MOST_PICKED = 6
REST_MS = 120  # zooms that come closer together than this are one movement


class Selection(QObject):
    """The output, items, zoom and cursor. A change in one view shows in all that share it."""

    changed = Signal()
    zoomed = Signal()
    chosen = Signal(object)  # a bad Sample

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.channel: str | None = None
        self.items: tuple[int, ...] = ()  # empty: the first and the last
        self.overlay = True
        self.zoom: dict[str, Range] = {}  # by name; an axis that is missing shows everything
        self.cursor: Sample | None = None
        self.marked: tuple[tuple[int, int], ...] = ()
        self.per_group: int | None = None
        self._look: Look | None = None
        self.moving = False  # backgrounds may be drawn coarsely until the movement ends
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self.come_to_rest)

    @property
    def look(self) -> Look:
        """Made when first wanted, as its validator would slow the start."""
        self._look = self._look or Look()
        return self._look

    @look.setter
    def look(self, look: Look) -> None:
        self._look = look

    def set_look(self, **changes: Any) -> None:
        self.look = self.look.but(**changes)
        self.changed.emit()

    def columns(self, output: OutputPlan) -> list[int]:
        """The picked items, as the nearest recorded ones."""
        items = self.items or (0, output.count - 1)
        return list(dict.fromkeys(column_of(output, item) for item in items))

    def set_channel(self, name: str | None) -> None:
        if name != self.channel:
            self.channel = name
            self.cursor = None
            self.zoom.pop("value", None)
            self.zoom.pop("difference", None)

    def pick(
        self, sample: Sample, output: OutputPlan, add: bool = False, announce: bool = True
    ) -> None:
        """Move the cursor to a sample, and show its item's trace."""
        self.set_channel(sample.channel)
        self.cursor = sample
        shown = tuple(item_of(output, column) for column in self.columns(output))
        if output.timed and sample.item not in shown:
            self.items = (*shown, sample.item)[-MOST_PICKED:] if add else (sample.item,)
        self.changed.emit()
        if sample.damage and announce:
            self.chosen.emit(sample)

    def set_zoom(self, ranges: Mapping[str, Range | None]) -> None:
        self.zoom = {name: shown for name, shown in {**self.zoom, **ranges}.items() if shown}
        self.moving = self._rest.isActive()
        self._rest.start()
        self.zoomed.emit()

    def come_to_rest(self) -> None:
        self._rest.stop()
        if self.moving:
            self.moving = False
            self.zoomed.emit()

    def state(self) -> dict[str, Any]:
        zoom = {name: list(shown) for name, shown in self.zoom.items()}
        look = self.look.model_dump(mode="json", exclude_defaults=True)
        return {
            **({"look": look} if look else {}),
            "channel": self.channel,
            "items": list(self.items),
            "zoom": zoom,
            "overlay": self.overlay,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """The state may come from a damaged file, so parts that make no sense are dropped."""
        channel = state.get("channel")
        self.set_channel(channel if isinstance(channel, str) else None)
        self.overlay = bool(state.get("overlay", True))
        self.look = Look.restored(state.get("look", {}))
        self.items = ()
        if isinstance(items := state.get("items"), list):
            self.items = tuple(item for item in items if isinstance(item, int))[:MOST_PICKED]
        self.zoom = {}
        if isinstance(zoom := state.get("zoom"), dict):
            for name, shown in zoom.items():
                if _is_range(shown):
                    self.zoom[name] = (float(shown[0]), float(shown[1]))
        self.changed.emit()


def _is_range(shown: Any) -> bool:
    match shown:
        case [int() | float() as low, int() | float() as high]:
            return -1e300 < low < high < 1e300 and not math.isclose(low, high, rel_tol=1e-13)
    return False
