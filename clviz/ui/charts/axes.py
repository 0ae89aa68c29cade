"""The axes of charts: how far each reaches, where its ticks fall, and how they read."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import pyqtgraph as pg
from PySide6.QtGui import QFontMetrics, QFontMetricsF
from PySide6.QtWidgets import QApplication

from clviz.ui.charts.painting import Range

Side: TypeAlias = Literal["left", "bottom"]
Tick: TypeAlias = tuple[float, str]  # its place and its text
# From the ends of the axis, and the most ticks that there is room for.
TickSupply: TypeAlias = Callable[[float, float, int], list[Tick]]
TickLevels: TypeAlias = list[tuple[float, list[float]]]  # pyqtgraph's: a spacing and its values

UNITS_NS = (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1.0))
LONGEST_TICK_TEXT = 32


@dataclass(frozen=True)
class Extent:
    """How far an axis reaches, and how it may zoom. One with no name stays as it is."""

    whole: Range  # shown when not zoomed
    name: str = ""  # a zoom is kept under this name
    least: float = 0.0  # the narrowest zoom
    bounded: bool = True  # whether the view must stay inside `whole`

    def fit(self, wanted: Range | None) -> Range:
        """The nearest range to `wanted` that may be shown."""
        if wanted is None:
            return self.whole
        span = max(wanted[1] - wanted[0], self.least, abs(wanted[0]) * 1e-12)
        low = (wanted[0] + wanted[1] - span) / 2
        if not self.bounded:
            return (low, low + span) if span < 1e300 else self.whole
        if span >= (self.whole[1] - self.whole[0]) * (1 - 1e-9):
            return self.whole
        low = min(max(low, self.whole[0]), self.whole[1] - span)
        return low, low + span


def compact(value: float) -> str:
    """0.001, 250, 10,000, 2.5 M."""
    for prefix, scale in (("T", 1e12), ("G", 1e9), ("M", 1e6)):
        if abs(value) >= scale:
            return f"{value / scale:.4g} {prefix}"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.9f}".rstrip("0").rstrip(".")


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on that reaches `least`."""
    decade = 10.0 ** math.floor(math.log10(least))
    return next((decade * factor for factor in (1, 2, 5) if decade * factor >= least), decade * 10)


def even_ticks(low: float, high: float, most: int) -> list[Tick]:
    wanted = (high - low) / max(most, 2)
    if not 0 < wanted < math.inf:
        return []
    step = round_step(wanted * 0.999)
    indices = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [(index * step, compact(index * step)) for index in indices]


def log_ticks(low: float, high: float, most: int) -> list[Tick]:
    """For an axis of logarithms: decades over a wide range, and even steps over a narrow one."""
    low = max(low, -30.0)
    high = min(high, 30.0)
    if high - low < 0.8:
        return [(math.log10(value), text) for value, text in even_ticks(10**low, 10**high, most)]
    powers = range(math.floor(low), math.ceil(high) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        ticks = [
            (power + math.log10(factor), compact(factor * 10.0**power))
            for power in powers
            for factor in factors
            if low <= power + math.log10(factor) <= high
        ]
        if len(ticks) <= most:
            return ticks
    return ticks[:: math.ceil(len(ticks) / max(most, 1))]


def decades(shown: Range) -> range:
    """The whole powers of ten on an axis of logarithms."""
    return range(math.ceil(shown[0]), math.floor(shown[1]) + 1)


def unit_for(span_ns: float) -> tuple[str, float]:
    """The unit in which a span reads best, and the nanoseconds in it."""
    return next(((unit, ns) for unit, ns in UNITS_NS if span_ns >= ns), UNITS_NS[-1])


def instant(ns: float, resolution_ns: float) -> str:
    """A time with as many decimals as it takes to show `resolution_ns`."""
    unit, unit_ns = unit_for(abs(ns))
    return f"{ns / unit_ns:,.{_decimals(resolution_ns / unit_ns)}f} {unit}"


def _decimals(step: float) -> int:
    return max(0, math.ceil(-math.log10(step) - 1e-9))


class PlainAxis(pg.AxisItem):
    """Ticks that read as the values themselves: 20,000, never 2e+04 or a factor in the label."""

    def __init__(self, side: Side, extra_ticks: int = 0) -> None:
        """Short numbers can stand closer than usual, so a narrow axis may ask for `extra_ticks`."""
        super().__init__(side)
        self.extra_ticks = extra_ticks
        self.counts = False  # then there is no tick between 1 and 2
        self.within = (-math.inf, math.inf)  # an image's axis has no ticks beyond the image
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0, maxTextLevel=0, tickLength=4, tickAlpha=255)
        self.setStyle(hideOverlappingLabels=False)  # or the 0 at the edge goes missing

    def places(self, shown: Range, size_px: float) -> list[float]:
        """Where the ticks fall."""
        return [at for _, values in self.tickValues(*shown, size_px) for at in values]

    def forget_ticks(self) -> None:
        self.picture = None
        self.update()

    def updateAutoSIPrefix(self) -> None:
        """pyqtgraph works a prefix out even when told not to, and would then label 0.6 as 600."""

    def tickValues(self, minVal: float, maxVal: float, size: float) -> TickLevels:
        """pyqtgraph's own spends a twentieth of a frame on removing ticks that two levels share."""
        low, high = sorted((minVal, maxVal))
        # Its own length, so that grid lines drawn from these values always meet the ticks.
        own_px = self.height() if self.orientation == "left" else self.width()
        size_px = own_px or size
        if not 0 < high - low < math.inf or size_px <= 0:
            return []
        step = self._step(high - low, size_px)
        first = math.ceil(max(low, self.within[0]) / step)
        number = int(min(high, self.within[1]) / step - first + 1 + 1e-9)
        return [(step, [(first + index) * step for index in range(number)])]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        step = abs(spacing * scale) or 1.0
        shown = [0.0 if abs(value * scale) < step * 1e-6 else value * scale for value in values]
        largest = max(map(abs, shown), default=0.0)
        if largest >= 1e9 or 0 < largest < 1e-3:
            digits = max(1, math.ceil(math.log10(largest / step)) + 1)
            return [f"{value:.{digits}g}" for value in shown]
        return [f"{value:,.{_decimals(step)}f}" for value in shown]

    def _step(self, span: float, size_px: float) -> float:
        line_px = QFontMetrics(self.style["tickFont"] or QApplication.font()).height()
        each_px = line_px * (2.0 if self.orientation == "left" else 5.5)
        step = round_step(span / max(3.0, size_px / each_px + self.extra_ticks))
        return max(step, 1) if self.counts else step


class TimeAxis(PlainAxis):
    """Nanoseconds, in the unit that suits the zoom.

    Deep in a long run it counts from a round instant, which keeps the ticks short.
    """

    in_ns = True  # off while the chart shows something else along it, such as shares

    @staticmethod
    def title(shown_ns: Range) -> tuple[str, str]:
        """The label and the unit that go with the ticks."""
        origin_ns, roundness_ns = _origin_ns(shown_ns)
        unit = unit_for(shown_ns[1] - shown_ns[0])[0]
        if origin_ns:
            return f"Time after {instant(origin_ns, roundness_ns)}", unit
        return "Time", unit

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if not self.in_ns:
            return super().tickStrings(values, scale, spacing)
        left_ns, right_ns = self.range
        origin_ns = _origin_ns((left_ns, right_ns))[0]
        unit_ns = unit_for(right_ns - left_ns)[1]
        counted = [(value - origin_ns) / unit_ns for value in values]
        return super().tickStrings(counted, 1.0, spacing / unit_ns)


def _origin_ns(shown_ns: Range) -> tuple[float, float]:
    """An instant to count from, and the power of ten that it is a multiple of."""
    left_ns, right_ns = shown_ns
    roundness_ns = 10.0 ** math.ceil(math.log10(max(right_ns - left_ns, 1)))
    if left_ns < 10 * roundness_ns:
        return 0.0, roundness_ns
    return math.floor(left_ns / roundness_ns) * roundness_ns, roundness_ns


def no_ticks(low: float, high: float, most: int) -> list[Tick]:
    return []


class SuppliedAxis(PlainAxis):
    """Takes its ticks from a function of its range, and leaves out those that would collide."""

    def __init__(self, side: Side, supply: TickSupply = no_ticks, extra_ticks: int = 0) -> None:
        super().__init__(side, extra_ticks)
        self.supply = supply
        self._texts: dict[float, str] = {}
        self.setStyle(textFillLimits=[(0, 2.0)])

    def tickValues(self, minVal: float, maxVal: float, size: float) -> TickLevels:
        self._texts = self._ticks(min(minVal, maxVal), max(minVal, maxVal), size)
        return [(1.0, list(self._texts))]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        return [self._texts.get(value, "") for value in values]

    def _ticks(self, low: float, high: float, size_px: float) -> dict[float, str]:
        if not (high > low and size_px > 0):
            return {}
        across = self.orientation == "bottom"
        metrics = QFontMetricsF(self.style["tickFont"])
        each_px = metrics.height() * (5.0 if across else 2.0)
        most = max(2, int(size_px / each_px) + self.extra_ticks)
        kept = {}
        free_px = -math.inf
        for at, text in self.supply(low, high, most):
            if not low <= at <= high:
                continue
            centre_px = (at - low) / (high - low) * size_px
            if across and centre_px < free_px + metrics.height():  # too near to be worth measuring
                continue
            if len(text) > LONGEST_TICK_TEXT:
                text = f"{text[:20]}…{text[-11:]}"
            needed_px = metrics.horizontalAdvance(text) + 12 if across else metrics.height()
            if centre_px - needed_px / 2 >= free_px:
                kept[at] = text
                free_px = centre_px + needed_px / 2
        return kept


class LogAxis(SuppliedAxis):
    """For values that are already logarithms. With `decade_text`, it has only whole decades."""

    def __init__(
        self, side: Side, decade_text: Callable[[float], str] | None = None, extra_ticks: int = 0
    ) -> None:
        def decade_ticks(low: float, high: float, most: int) -> list[Tick]:
            powers = decades((low, high))
            stride = max(1, math.ceil(len(powers) / (most + 1)))
            return [(power, text(10.0**power)) for power in powers if power % stride == 0]

        text = decade_text or compact
        super().__init__(side, decade_ticks if decade_text else log_ticks, extra_ticks)
