"""Headings, legends and colour bars. They are painted as plain text inside the plot, so exports carry them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from clviz.model.finding import Damage
from clviz.ui.charts.base import font_of, plot_font
from clviz.ui.charts.painting import colour_table, draw_line, draw_markers, draw_pixels
from clviz.ui.output.layout import Range
from clviz.ui.theme import Theme

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class Entry:
    text: str
    symbol: Literal["line", "dashed", "patch", "text", "bold"] | Damage = "text"
    colour: str = ""


def line_height(theme: Theme) -> float:
    return QFontMetricsF(plot_font(theme)).height() + 3


def number(value: float, figures: int = 5) -> str:
    if isinstance(value, int) or 10**figures <= abs(value) < 1e9:
        return f"{round(value):,}"
    return "NaN" if np.isnan(value) else f"{value:,.{figures}g}"


def _width(theme: Theme, entry: Entry) -> tuple[float, float]:
    """Of the symbol, and of the whole entry."""
    symbol = {"text": 0.0, "bold": 0.0, "line": 2.3, "dashed": 2.3}.get(
        str(entry.symbol), 1.6
    ) * theme.font_pt
    return symbol, symbol + _advance(
        theme.font_pt, entry.symbol == "bold", entry.text
    ) + theme.font_pt * 1.4


@functools.lru_cache(maxsize=512)
def _advance(font_pt: float, bold: bool, text: str) -> float:
    return QFontMetricsF(font_of(font_pt, bold)).horizontalAdvance(text)


def wrap(theme: Theme, entries: Sequence[Entry], width: float) -> list[list[Entry]]:
    lines: list[list[Entry]] = []
    room = 0.0
    for entry in entries:
        needed = _width(theme, entry)[1]
        if not lines or needed - theme.font_pt > room:
            lines.append([])
            room = width
        lines[-1].append(entry)
        room -= needed
    return lines


def draw_entries(painter: QPainter, theme: Theme, area: QRectF, entries: Sequence[Entry]) -> None:
    left = area.left()
    middle = area.center().y()
    for entry in entries:
        symbol, whole = _width(theme, entry)
        if isinstance(entry.symbol, Damage):
            draw_markers(
                painter, theme, entry.symbol, [QPointF(left + theme.font_pt * 0.6, middle)]
            )
        elif entry.symbol == "patch":
            side = theme.font_pt * 1.1
            painter.fillRect(QRectF(left, middle - side / 2, side, side), QColor(entry.colour))
        elif symbol:
            x = np.array([left + 1, left + symbol - 5])
            y = np.full(2, middle)
            draw_line(
                painter,
                x,
                y,
                entry.colour,
                theme.line_width + 0.5 * (entry.symbol == "line"),
                entry.symbol == "dashed",
            )
        painter.setFont(plot_font(theme, entry.symbol == "bold"))
        painter.setPen(QColor(theme.text if symbol else entry.colour or theme.muted))
        room = QRectF(left + symbol, area.top(), area.right() - left - symbol, area.height())
        text = entry.text
        if left + whole > area.right():
            text = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideMiddle, int(room.width()) + 8
            )
        painter.drawText(room.adjusted(0, 0, 8, 0), _LEFT, text)
        left += whole


@dataclass(frozen=True)
class ColourBar:
    label: str
    limits: Range
    stops: tuple[str, ...]

    def _ticks(self) -> list[tuple[float, str]]:
        low, high = self.limits
        decade = 10.0 ** np.floor(np.log10((high - low) / 6))
        step = next(
            decade * factor for factor in (1, 2, 5, 10) if (high - low) / (decade * factor) <= 6.5
        )
        figures = max(3, int(np.log10(max(abs(low), abs(high)) / step)) + 2)
        # A range that ends at 0.9999 still gets its tick at 1.
        values = (
            np.arange(np.ceil(low / step - 0.01), np.floor(high / step + 0.01) + 1) * step + 0.0
        )
        return [(float(value), number(float(value), figures)) for value in values]

    def width(self, theme: Theme) -> float:
        metrics = QFontMetricsF(plot_font(theme))
        widest = max(
            metrics.horizontalAdvance(text)
            for text in ["0.0", *(text for _, text in self._ticks())]
        )
        return 20 + theme.font_pt * 1.3 + widest + line_height(theme)

    def draw(self, painter: QPainter, theme: Theme, plot: QRectF) -> None:
        bar = QRectF(plot.right() + 10, plot.top(), theme.font_pt * 1.3, plot.height())
        line = line_height(theme)
        draw_pixels(painter, bar, colour_table(self.stops)[::-1, None])
        painter.setPen(QColor(theme.border))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(bar)
        painter.setFont(plot_font(theme))
        painter.setPen(QColor(theme.muted))
        for value, text in self._ticks():
            y = bar.bottom() - bar.height() * (value - self.limits[0]) / (
                self.limits[1] - self.limits[0]
            )
            painter.drawText(QRectF(bar.right() + 4, y - line / 2, 200, line), _LEFT, text)
        painter.save()
        painter.translate(plot.right() + self.width(theme) - line - 2, bar.center().y())
        painter.rotate(-90)
        painter.drawText(
            QRectF(-bar.height(), 0, bar.height() * 2, line),
            Qt.AlignmentFlag.AlignCenter,
            self.label,
        )
        painter.restore()
