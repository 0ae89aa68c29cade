"""Two runs as pairs of bars: the wall time, and then each phase."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from clviz.model.run import BaseRun
from clviz.model.units import duration
from clviz.sweeps.comparison import Comparison, TimeChange
from clviz.ui.charts.axes import Extent, TimeAxis
from clviz.ui.charts.base import Chart, Margins, tip_table
from clviz.ui.charts.legend import Entry, heading_lines, run_entry
from clviz.ui.charts.painting import RIGHT, PixelFrame, draw_grid, plot_font, text_width, write

PAD = 12
TALLEST_BAR = 1.7  # lines of text
_SIGNS = {"faster": "▼", "slower": "▲"}


def _change_text(time: TimeChange) -> str:
    word = time.ratio.change
    return f"{_SIGNS.get(word, '')} {word}".strip()


class CompareChart(Chart):
    """The baseline's bar is hollow, and stands over the other run's."""

    def __init__(self) -> None:
        super().__init__("Comparison", TimeAxis("bottom"))
        self.runs: tuple[BaseRun, ...] = ()
        self.times: tuple[TimeChange, ...] = ()
        self.heading = ""
        self._whole = ""
        self._names = ("", "")

    def show_comparison(
        self, found: Comparison, pair: tuple[BaseRun, BaseRun], names: tuple[str, str]
    ) -> None:
        self.runs = pair
        self.times = found.times
        self.heading = found.headline
        self._whole = "unprofiled" if found.unprofiled else "wall time"
        self._names = names
        self.refresh()

    def clear_runs(self) -> None:
        self.runs = ()
        self.times = ()

    def arrange(self) -> None:
        longest_ms = max((max(time.before_ms, time.after_ms) for time in self.times), default=0.0)
        self.x_extent = Extent((0.0, (longest_ms or 1.0) * 1e6))
        self.set_axis("bottom", *TimeAxis.title(self.x_extent.whole))
        self.legend = []
        for symbol, name, run in zip("□■", self._names, self.runs, strict=False):
            self.legend.append(Entry(f"{symbol} {name}", colour=self.theme.text))
            self.legend.append(run_entry(self.theme, run))

    def legend_lines(self) -> list[list[Entry]]:
        heading = heading_lines(self.theme, self.heading, self.legend_width_px)
        return heading + self.wrapped(self.legend)

    def margins(self) -> Margins:
        left = text_width(self.theme, self._whole, bold=True) + 2 * PAD
        right = text_width(self.theme, "888 ms") + sum(self._columns_px()) + 2 * PAD
        return Margins(left=left, top=6, right=right)

    def _columns_px(self) -> tuple[float, float]:
        """The widths of the change, and of the word for it."""
        change_px = text_width(self.theme, "+888 ms  +888%") + PAD
        return change_px, text_width(self.theme, "ambiguous", bold=True) + PAD

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        theme = self.theme
        draw_grid(painter, theme, frame, xs=self.ticks("bottom", frame))
        _, word_px = self._columns_px()
        for index, time in enumerate(self.times):
            pitch = frame.rect.height() / len(self.times)
            row = QRectF(PAD, frame.rect.top() + index * pitch, self.width() - 2 * PAD, pitch)
            is_wall = time.name not in theme.phases
            painter.setFont(plot_font(theme, bold=is_wall))
            write(painter, row, self._whole if is_wall else time.name, theme.text)
            clear = time.ratio.change in _SIGNS
            ink = theme.text if clear else theme.muted
            painter.setFont(plot_font(theme, bold=clear))
            write(painter, row, _change_text(time), ink, RIGHT)
            painter.setFont(plot_font(theme))
            change = f"{time.difference}  {time.relative}"
            write(painter, row.adjusted(0, 0, -word_px, 0), change, ink, RIGHT)
            self._draw_pair(painter, frame, row, time)

    def _draw_pair(
        self, painter: QPainter, frame: PixelFrame, row: QRectF, time: TimeChange
    ) -> None:
        theme = self.theme
        colour = QColor(theme.phases.get(time.name, theme.accent))
        thickness = round(min(row.height() * 0.4, TALLEST_BAR * self.metrics.height()))
        left = frame.rect.left()
        top = round(row.center().y()) - thickness
        before = QRectF(left, top, max(1.0, frame.px(time.before_ms * 1e6) - left), thickness - 1)
        after = QRectF(left, top, max(1.0, frame.px(time.after_ms * 1e6) - left), thickness - 1)
        after.translate(0, thickness + 1)
        painter.fillRect(before, colour)
        if min(before.width(), before.height()) > 4:
            painter.fillRect(before.adjusted(2, 2, -2, -2), QColor(theme.surface))
        painter.fillRect(after, colour)
        if thickness >= self.metrics.ascent() * 0.9:
            for bar, ms, ink in (
                (before, time.before_ms, theme.muted),
                (after, time.after_ms, theme.text),
            ):
                write(painter, bar.translated(bar.width() + 6, 0), duration(ms), ink)

    def tip_at(self, point: QPointF) -> str:
        rows = [
            (each.name, duration(each.before_ms), duration(each.after_ms)) for each in self.times
        ]
        return tip_table(" → ".join(self._names), rows)
