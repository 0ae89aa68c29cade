"""The plot that every view builds on: themed, with labelled axes and a message for when it is empty."""

import html
import math
from collections.abc import Callable, Sequence

# isort: off
# pyqtgraph uses whichever Qt binding is already loaded.
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QGraphicsItem, QStyleOptionGraphicsItem, QWidget
import pyqtgraph as pg

# isort: on
from clviz.ui.theme import Theme, current

SIDES = ("left", "bottom")


def plot_font(theme: Theme, bold: bool = False) -> QFont:
    return font_of(theme.font_pt, bold)


def font_of(theme_pt: float, bold: bool) -> QFont:
    font = QApplication.font()
    font.setPointSizeF(theme_pt - 0.5)
    font.setBold(bold)
    return font


class PlainAxis(pg.AxisItem):
    """Ticks that read as the values themselves: 20,000, never 2e+04 or a scale factor in the label."""

    def __init__(self, orientation: str) -> None:
        super().__init__(orientation)
        self.whole = False  # for counts, which have no tick between 1 and 2
        self.within = (-math.inf, math.inf)  # an image's axis has no ticks beyond the image
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0, maxTextLevel=0, tickLength=4, tickAlpha=255)

    def updateAutoSIPrefix(self) -> None:
        """pyqtgraph works a prefix out even when told not to, and would then label 0.6 as 600."""

    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        span = abs(maxVal - minVal)
        if self._tickSpacing is not None or not 0 < span < math.inf or size <= 0:
            return list(self._tickSpacing or [])
        line_px = QFontMetrics(self.style["tickFont"] or QApplication.font()).height()
        wanted = span / max(
            3.0, size / (line_px * (2.0 if self.orientation in ("left", "right") else 5.5))
        )
        decade = 10.0 ** math.floor(math.log10(wanted))
        step = next(
            (decade * factor for factor in (1, 2, 5) if decade * factor >= wanted), decade * 10
        )
        return [(max(step, 1) if self.whole else step, 0)]

    def tickValues(
        self, minVal: float, maxVal: float, size: float
    ) -> list[tuple[float, list[float]]]:
        """pyqtgraph's own spends a twentieth of a frame removing ticks that two levels share. There is one level."""
        low, high = sorted((minVal, maxVal))
        # Its own length, so that grid lines drawn from these values always meet the ticks.
        size = (self.height() if self.orientation == "left" else self.width()) or size
        levels = self.tickSpacing(low, high, size)
        if self.logMode or self.scale != 1 or len(levels) != 1 or levels[0][1]:
            return list(super().tickValues(minVal, maxVal, size))
        step = levels[0][0]
        low = max(low, self.within[0])
        high = min(high, self.within[1])
        first = math.ceil(low / step)
        return [
            (step, [(first + index) * step for index in range(int(high / step - first + 1 + 1e-9))])
        ]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self.logMode:
            return list(super().tickStrings(values, scale, spacing))
        step = abs(spacing * scale) or 1.0
        shown = [0.0 if abs(value * scale) < step * 1e-6 else value * scale for value in values]
        largest = max(map(abs, shown), default=0.0)
        if largest >= 1e9 or 0 < largest < 1e-3:
            digits = max(1, math.ceil(math.log10(largest / step)) + 1)
            return [f"{value:.{digits}g}" for value in shown]
        return [f"{value:,.{max(0, math.ceil(-math.log10(step) - 1e-9))}f}" for value in shown]


class ThemedPlot(pg.PlotWidget):
    """Starts in the current theme. A subclass that overrides `set_theme` calls it once its own items exist."""

    def __init__(self, parent: QWidget | None = None, **options: object) -> None:
        given = options.pop("axisItems", {})
        axes = {side: PlainAxis(side) for side in SIDES} | (
            given if isinstance(given, dict) else {}
        )
        super().__init__(parent, enableMenu=False, axisItems=axes, **options)
        self.theme = current()
        self.empty_text: str | None = None
        self._axis_labels: dict[str, str] = {}
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(4, 8, 12, 2)
        self.scene().contextMenu = []  # the stock export dialog, whose SVG writer fails on a plain line
        self._axes_theme: Theme | None = None
        ThemedPlot.set_theme(self, self.theme)

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        if theme is self._axes_theme:  # restyling an axis lays its label out again, three times
            return
        self._axes_theme = theme
        self.setBackground(theme.surface)
        for side in SIDES:
            axis = self.getAxis(side)
            axis.setPen(theme.border)
            axis.setTickPen(theme.border)
            axis.setTextPen(theme.muted)
            axis.setTickFont(plot_font(theme))
            axis.label.setFont(plot_font(theme))
        for side, text in self._axis_labels.items():
            self._label(side, text)

    def set_axis(self, side: str, label: str, unit: str = "") -> None:
        text = f"{label} ({unit})" if unit else label
        if self._axis_labels.get(side) != text:
            self._axis_labels[side] = text
            self._label(side, text)

    def axis_text(self, side: str) -> str:
        return self._axis_labels.get(side, "")

    def set_empty_text(self, text: str | None) -> None:
        """Show `text` in place of the plot, or the plot again for None."""
        if text != self.empty_text:
            self.empty_text = text
            self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.empty_text is None:
            super().paintEvent(event)
            return
        with QPainter(self.viewport()) as painter:
            area = QRectF(self.viewport().rect())
            painter.fillRect(area, QColor(self.theme.surface))
            painter.setPen(QColor(self.theme.muted))
            margin = max(16.0, (area.width() - self.theme.font_pt * 56) / 2)
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(area.adjusted(margin, 0, -margin, 0), flags, self.empty_text)

    def _label(self, side: str, text: str) -> None:
        axis = self.getAxis(side)
        axis.setLabel(html.escape(text), color=self.theme.muted)


class Layer(QGraphicsItem):
    """Lets a plot paint in pixels over all of itself. It is a scene item, so it exports as vectors."""

    def __init__(self, plot: ThemedPlot, draw: Callable[[QPainter], None]) -> None:
        super().__init__(plot.plotItem)
        self._draw = draw

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, 1 << 15, 1 << 15)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        self._draw(painter)
