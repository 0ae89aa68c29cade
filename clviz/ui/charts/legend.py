"""Legends and colour bars. They are painted as plain text inside a chart, so exports carry them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from clviz.analysis.explain import tone_of
from clviz.model.finding import VERDICT_SYMBOLS, Damage, Verdict
from clviz.model.run import BaseRun
from clviz.ui.charts.axes import round_step
from clviz.ui.charts.painting import (
    CENTRE,
    Range,
    colour_table,
    draw_hatched,
    draw_line,
    draw_markers,
    draw_pixels,
    line_height,
    plot_font,
    text_width,
    write,
)
from clviz.ui.theme import Theme

# The room for a symbol, and the gap after its text, in units of the font's size.
_SPACING: dict[object, tuple[float, float]] = {
    "text": (0.0, 1.4),
    "bold": (0.0, 1.4),
    "line": (2.3, 1.4),
    "dashed": (2.3, 1.4),
    "patch": (1.3, 1.0),
    "hatched": (1.3, 1.0),
}
_MARKER_SPACING = (1.6, 1.4)
MOST_HEADING_LINES = 3


@dataclass(frozen=True)
class Entry:
    """One piece of a legend. The colour is its symbol's, or its text's where it has no symbol."""

    text: str
    symbol: Literal["line", "dashed", "patch", "hatched", "text", "bold"] | Damage = "text"
    colour: str = ""


def number(value: float, figures: int = 5) -> str:
    if isinstance(value, int) or 10**figures <= abs(value) < 1e9:
        return f"{round(value):,}"
    return "NaN" if np.isnan(value) else f"{value:,.{figures}g}"


def verdict_label(verdict: Verdict) -> str:
    return f"{VERDICT_SYMBOLS[verdict]} {verdict}"


def verdict_text(run: BaseRun) -> str:
    return "running" if run.running else f"{VERDICT_SYMBOLS[tone_of(run)]} {run.verdict}"


def run_entry(theme: Theme, run: BaseRun) -> Entry:
    return Entry(verdict_text(run), "bold", theme.verdicts[tone_of(run)])


def verdict_entry(theme: Theme, verdict: Verdict) -> Entry:
    return Entry(verdict_label(verdict), "bold", theme.verdicts[verdict])


def phase_entries(theme: Theme, phases: Iterable[str]) -> list[Entry]:
    return [Entry(phase, "patch", theme.phases[phase]) for phase in phases]


def _symbol_width(theme: Theme, entry: Entry) -> float:
    return _SPACING.get(entry.symbol, _MARKER_SPACING)[0] * theme.font_pt


def _width(theme: Theme, entry: Entry) -> float:
    """With the gap that follows it."""
    text_px = text_width(theme, entry.text, bold=entry.symbol == "bold")
    return text_px + sum(_SPACING.get(entry.symbol, _MARKER_SPACING)) * theme.font_pt


def entries_width(theme: Theme, entries: Iterable[Entry]) -> float:
    return sum(_width(theme, entry) for entry in entries)


def wrap(theme: Theme, entries: Sequence[Entry], width_px: float) -> list[list[Entry]]:
    lines: list[list[Entry]] = []
    room_px = 0.0
    for entry in entries:
        needed_px = _width(theme, entry)
        if not lines or needed_px - theme.font_pt > room_px:
            lines.append([])
            room_px = width_px
        lines[-1].append(entry)
        room_px -= needed_px
    return lines


def heading_lines(theme: Theme, heading: str, width_px: float) -> list[list[Entry]]:
    """A sentence in bold, to stand over a legend."""
    lines = [""]
    for word in heading.split():
        too_wide = text_width(theme, f"{lines[-1]} {word}", bold=True) > width_px
        if too_wide and len(lines) < MOST_HEADING_LINES:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".lstrip()
    return [[Entry(line, "bold", theme.text)] for line in lines if line]


def draw_entries(painter: QPainter, theme: Theme, area: QRectF, entries: Sequence[Entry]) -> None:
    """One line of a legend."""
    left = area.left()
    for entry in entries:
        symbol_px = _symbol_width(theme, entry)
        if symbol_px:
            _draw_symbol(painter, theme, entry, QPointF(left, area.center().y()))
            colour = theme.text
        else:
            colour = entry.colour or theme.muted
        painter.setFont(plot_font(theme, bold=entry.symbol == "bold"))
        room = QRectF(area)
        room.setLeft(left + symbol_px)
        left += _width(theme, entry)
        text = entry.text
        if left > area.right():
            most_px = int(room.width()) + 8
            text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, most_px)
        write(painter, room, text, colour)


def _draw_symbol(painter: QPainter, theme: Theme, entry: Entry, start: QPointF) -> None:
    if isinstance(entry.symbol, Damage):
        draw_markers(painter, theme, entry.symbol, [start + QPointF(theme.font_pt * 0.6, 0)])
    elif entry.symbol == "patch":
        side = theme.font_pt * 0.95
        painter.fillRect(QRectF(start.x(), start.y() - side / 2, side, side), QColor(entry.colour))
    elif entry.symbol == "hatched":
        side = theme.font_pt * 0.95
        draw_hatched(painter, QRectF(start.x(), start.y() - side / 2, side, side), entry.colour)
    else:
        dashed = entry.symbol == "dashed"
        x = start.x() + np.array([1, _symbol_width(theme, entry) - 5])
        width = theme.line_width if dashed else theme.line_width + 0.5
        draw_line(painter, x, np.full(2, start.y()), entry.colour, width, dashed)


@dataclass(frozen=True)
class ColourBar:
    """The key to a map's colours, which stands to the right of the plotting area."""

    label: str
    limits: Range
    stops: tuple[str, ...]  # from the bottom to the top

    def ticks(self, most: float) -> list[tuple[float, str]]:
        """Each one's share of the height, and its text. There is room for `most` lines."""
        low, high = self.limits
        step = round_step((high - low) / 6.5)
        figures = max(3, int(math.log10(max(abs(low), abs(high)) / step)) + 2)
        # A range that ends at 0.9999 still gets its tick at 1.
        indices = range(math.ceil(low / step - 0.01), math.floor(high / step + 0.01) + 1)
        values = [index * step for index in indices]
        return [((value - low) / (high - low), number(value, figures)) for value in values]

    def width(self, theme: Theme) -> float:
        texts = ["0.0", *(text for _, text in self.ticks(most=100))]
        widest_px = max(text_width(theme, text) for text in texts)
        return 21 + theme.font_pt * 1.3 + widest_px + line_height(theme)

    def draw(self, painter: QPainter, theme: Theme, plot: QRectF) -> None:
        bar = QRectF(plot.right() + 10, plot.top(), theme.font_pt * 1.3, plot.height())
        line = line_height(theme)
        draw_pixels(painter, bar, colour_table(self.stops)[::-1, None])
        painter.setPen(QColor(theme.border))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(bar)
        painter.setFont(plot_font(theme))
        for share, text in self.ticks(bar.height() / line):
            y = bar.bottom() - bar.height() * share
            write(painter, QRectF(bar.right() + 5, y - line / 2, 1, line), text, theme.muted)
            painter.drawLine(QLineF(bar.right(), y, bar.right() + 2, y))
        painter.save()
        painter.translate(plot.right() + self.width(theme) - line - 2, bar.center().y())
        painter.rotate(-90)
        along = QRectF(-bar.height(), 0, bar.height() * 2, line)
        write(painter, along, self.label, theme.muted, CENTRE, clipped=True)
        painter.restore()
