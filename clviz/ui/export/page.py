"""Lays charts out on a page of any size and theme, above a caption, for any paint device."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from clviz.model.errors import InputError
from clviz.ui.charts.base import Chart
from clviz.ui.charts.painting import plot_font
from clviz.ui.theme import Theme, load_theme

DEFAULT_SIZE = (1600, 900)
SIDE_LIMITS_PX = (200, 8192)
NATURAL_SIZE = (900, 420)  # up to this size, type is as large as in the window
MOST_THEME_SCALE = 2.0
MOST_CAPTION_SHARE = 0.3
_WRAPPED = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop | Qt.TextFlag.TextWordWrap


@dataclass(frozen=True)
class Page:
    """What a picture shows. It borrows the charts to paint them, and leaves them as they were."""

    plots: Sequence[Chart]  # side by side
    caption: str = ""
    size: tuple[int, int] = DEFAULT_SIZE
    theme_name: str = "light"
    scale: float | None = None  # of type and lines; by default they grow with the page

    @property
    def ground(self) -> str:
        return load_theme(self.theme_name).surface

    @property
    def _rows(self) -> int:
        """Many pictures in one row would be stamps."""
        return math.isqrt(len(self.plots)) if all(plot.square for plot in self.plots) else 1

    def require_content(self) -> None:
        if empty := next((plot.empty_text for plot in self.plots if plot.empty_text), None):
            raise InputError(f"This plot is empty, so there is nothing to export. {empty}")

    def paint(self, painter: QPainter) -> None:
        """Onto a device of `size` with the screen's dots per inch, so that text fits its room."""
        width, height = self.size
        fitting = min(width / NATURAL_SIZE[0], height / NATURAL_SIZE[1])
        scale = self.scale or max(1.0, fitting)
        # A larger theme gives images and decimated lines the page's full detail. Past a point, the
        # fixed margins would look mean beside the type, so the painter does the rest.
        zoom = max(1.0, scale / MOST_THEME_SCALE)
        base = load_theme(self.theme_name)
        scale = scale / zoom
        theme = dataclasses.replace(
            base, font_pt=base.font_pt * scale, line_width=base.line_width * scale
        )
        painter.fillRect(QRectF(0, 0, *self.size), QColor(theme.surface))
        painter.setClipRect(QRectF(0, 0, *self.size))
        painter.scale(zoom, zoom)
        margin = round(4 * scale)
        area = QRectF(0, 0, width / zoom, height / zoom)
        area.adjust(margin, margin, -margin, -margin)
        area.setBottom(self._paint_caption(painter, theme, area))
        rows = self._rows
        columns = -(-len(self.plots) // rows)
        each = QSize(int(area.width() / columns), int(area.height() / rows))
        with Chart.staged(self.plots, theme, each):
            for index, plot in enumerate(self.plots):
                painter.save()
                row, column = divmod(index, columns)
                painter.translate(
                    area.left() + column * each.width(), area.top() + row * each.height()
                )
                plot.paint_onto(painter)
                painter.restore()

    def _paint_caption(self, painter: QPainter, theme: Theme, area: QRectF) -> float:
        """Returns where it starts."""
        if not self.caption.strip():
            return area.bottom()
        font = plot_font(theme)
        room = area.adjusted(12, 0, -12, 0)
        for share in (0.95, 0.8, 0.65, 0.5):
            font.setPointSizeF(plot_font(theme).pointSizeF() * share)
            height = QFontMetricsF(font).boundingRect(room, _WRAPPED, self.caption).height()
            if height <= area.height() * MOST_CAPTION_SHARE:
                break
        room.setTop(area.bottom() - min(height, area.height() * MOST_CAPTION_SHARE) - 2)
        painter.setFont(font)
        painter.setPen(QColor(theme.muted))
        painter.drawText(room, _WRAPPED, self.caption)
        return room.top() - theme.font_pt * 0.7
