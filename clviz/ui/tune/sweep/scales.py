"""How a sweep's values lie along an axis, and the ticks that name them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtGui import QFontMetricsF

from clviz.sweeps.axes import Value, axis_label, value_text
from clviz.ui.charts.base import PlainAxis

Tick = tuple[float, str]
_UNITS = {
    "items": "count",
    "steps": "count",
    "work_group": "items",
    "timeout_s": "s",
    "repeats": "count",
}


def axis_title(axis: str, units: dict[str, str]) -> tuple[str, str]:
    """The label and the unit."""
    return axis_label(axis), units.get(axis) or _UNITS.get(axis, "")


def compact(value: float) -> str:
    """0.001, 250, 10,000, 2.5 M."""
    for prefix, scale in (("T", 1e12), ("G", 1e9), ("M", 1e6)):
        if abs(value) >= scale:
            return f"{value / scale:.4g} {prefix}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.9f}".rstrip("0").rstrip(".")


def even_ticks(low: float, high: float, most: int) -> list[float]:
    wanted = (high - low) / max(most, 2)
    if not 0 < wanted < math.inf:
        return []
    decade = 10.0 ** math.floor(math.log10(wanted))
    step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= wanted * 0.999)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """Between two powers of ten. Whole decades over a wide range, and evenly spaced values over a narrow one."""
    low = max(low, -30.0)
    high = min(high, 30.0)
    if high - low < 0.8:
        return even_ticks(10**low, 10**high, most)
    decades = range(math.floor(low), math.ceil(high) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        ticks = [
            f * 10.0**power
            for power in decades
            for f in factors
            if low <= power + math.log10(f) <= high
        ]
        if len(ticks) <= most:
            return ticks
    return ticks[:: -(-len(ticks) // max(most, 1))]


@dataclass(frozen=True)
class AxisPlacement:
    """Numbers lie on a log or a linear scale. Anything else takes the next free slot."""

    values: tuple[Value, ...]
    kind: str  # log, linear or slots

    @classmethod
    def of(cls, values: Sequence[Value], log: bool = True) -> "AxisPlacement":
        numbers = [value for value in values if not isinstance(value, str)]
        if len(numbers) < max(len(values), 2):
            return cls(tuple(values), "slots")
        return cls(
            tuple(values), "log" if log and 0 < min(numbers) * 8 <= max(numbers) else "linear"
        )

    def at(self, value: Value) -> float:
        if self.kind == "slots" or isinstance(value, str):
            return float(self.values.index(value))
        return math.log10(value) if self.kind == "log" else float(value)

    @property
    def extent(self) -> tuple[float, float]:
        if self.kind == "slots":
            return -0.5, max(len(self.values), 1) - 0.5
        low = self.at(self.values[0])
        high = self.at(self.values[-1])
        return low - (high - low) * 0.04, high + (high - low) * 0.04

    def ticks(self, low: float, high: float, most: int, name_values: bool = True) -> list[Tick]:
        """With few values, the values themselves."""
        if self.kind == "slots" or (name_values and len(self.values) <= 12):
            return [(self.at(value), value_text(value)) for value in self.values]
        if self.kind == "log":
            return [(math.log10(value), compact(value)) for value in log_ticks(low, high, most)]
        return [(value, compact(value)) for value in even_ticks(low, high, most)]


class SuppliedAxis(PlainAxis):
    """Takes its ticks from a function of its range, and leaves out those whose text would collide."""

    def __init__(self, orientation: str) -> None:
        super().__init__(orientation)
        self.supply: Callable[[float, float, int], list[Tick]] = lambda low, high, most: []
        self._texts: dict[float, str] = {}
        self.setStyle(textFillLimits=[(0, 2.0)], hideOverlappingLabels=False)

    def shown(self, low: float, high: float, size_px: float) -> list[Tick]:
        low, high, across = min(low, high), max(low, high), self.orientation == "bottom"
        if not (high > low and size_px > 0):
            return []
        metrics = QFontMetricsF(self.style["tickFont"])
        most = max(2, int(size_px / (metrics.height() * (5.0 if across else 2.0))))
        ticks = [tick for tick in self.supply(low, high, most) if low <= tick[0] <= high]
        kept = []
        free_px = -math.inf
        for at, text in ticks:
            centre_px = (at - low) / (high - low) * size_px
            if across and centre_px < free_px + metrics.height():  # too near to be worth measuring
                continue
            text = text if len(text) <= 32 else f"{text[:20]}…{text[-11:]}"
            half_px = (metrics.horizontalAdvance(text) + 12 if across else metrics.height()) / 2
            if centre_px - half_px >= free_px:
                kept.append((at, text))
                free_px = centre_px + half_px
        return kept

    def tickValues(
        self, minVal: float, maxVal: float, size: float
    ) -> list[tuple[float, list[float]]]:
        self._texts = dict(self.shown(minVal, maxVal, size))
        return [(1.0, list(self._texts))]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        return [self._texts.get(value, "") for value in values]

    def refresh(self) -> None:
        self.picture = None
        self.update()
