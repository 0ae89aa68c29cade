"""What the timing plots share: a time axis, and a layer that is painted in pixels so that text never stretches."""

import html
import math
from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QHelpEvent, QPainter
from PySide6.QtWidgets import QGraphicsWidget, QStyleOptionGraphicsItem, QToolTip, QWidget

from clviz.model.run import Run
from clviz.ui.charts.base import ThemedPlot, plot_font
from clviz.ui.theme import VERDICT_SYMBOLS, Theme

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
_ONE_LINE = (Qt.TextFlag.TextDontClip | Qt.TextFlag.TextSingleLine).value  # joining flags is slow
UNITS_NS = (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1.0))


def unit_for(span_ns: float) -> tuple[str, float]:
    """The unit in which a span reads best, and the nanoseconds in it."""
    return next(((unit, ns) for unit, ns in UNITS_NS if span_ns >= ns), UNITS_NS[-1])


def instant(ns: float, resolution_ns: float) -> str:
    """A time with as many decimals as it takes to show `resolution_ns`."""
    unit, scale = unit_for(abs(ns))
    return f"{ns / scale:,.{max(0, math.ceil(math.log10(scale / resolution_ns) - 1e-9))}f} {unit}"


def verdict_text(run: Run) -> str:
    return "running" if run.running else f"{VERDICT_SYMBOLS[run.verdict]} {run.verdict}"


def ink_on(fill: str) -> str:
    colour = QColor(fill)
    return (
        "#10141b"
        if 0.3 * colour.red() + 0.59 * colour.green() + 0.11 * colour.blue() > 120
        else "#ffffff"
    )


def write(
    painter: QPainter, box: QRectF, text: str, colour: str, align: Qt.AlignmentFlag = LEFT
) -> None:
    painter.setPen(QColor(colour))
    painter.drawText(box, align.value | _ONE_LINE, text)


def tip_table(title: str, rows: Iterable[Sequence[str]], note: str = "") -> str:
    """A tooltip in which every piece of text stays text."""
    body = ""
    for name, *values in rows:
        cells = "".join(
            f"<td align='right'>&nbsp;&nbsp;{html.escape(value)}</td>" for value in values
        )
        body += f"<tr><td>{html.escape(name)}</td>{cells}</tr>"
    foot = f"<div style='white-space:pre'>{html.escape(note)}</div>" if note else ""
    return f"<b style='white-space:pre'>{html.escape(title)}</b><table style='white-space:pre'>{body}</table>{foot}"


class _Layer(QGraphicsWidget):
    def __init__(self, parent: QGraphicsWidget, draw: Callable[[QPainter], None]) -> None:
        super().__init__(parent)
        self._draw = draw
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.setZValue(10)

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        painter.save()
        self._draw(painter)
        painter.restore()


class PaintedPlot(ThemedPlot):
    """A horizontal axis, with everything above it drawn by `draw`. It is a scene item, so it exports as vectors."""

    def __init__(self, parent: QWidget | None = None, **options: object) -> None:
        super().__init__(parent, **options)
        self.box = self.plotItem.getViewBox()
        self.box.disableAutoRange()
        self.box.setMouseEnabled(x=False, y=False)
        self.plotItem.hideAxis("left")
        self.getAxis("bottom").setStyle(
            hideOverlappingLabels=False
        )  # or the 0 at the edge goes missing
        self._margins = (0.0, 0.0, 0.0)
        self._layer = _Layer(self.plotItem, self._draw_in_font)
        self.plotItem.geometryChanged.connect(self._resized)

    @property
    def metrics(self) -> QFontMetricsF:
        return QFontMetricsF(plot_font(self.theme))

    @property
    def area(self) -> QRectF:
        """The part above the axis, in pixels."""
        return QRectF(self.box.geometry())

    @property
    def x_range(self) -> tuple[float, float]:
        left, right = self.box.viewRange()[0]
        return float(left), float(right)

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def arrange(self) -> None:
        """Choose margins for the present size, theme and data."""
        raise NotImplementedError

    def tip_at(self, point: QPointF) -> str:
        raise NotImplementedError

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self.refresh()

    def refresh(self) -> None:
        self.arrange()
        self.plotItem.layout.activate()
        self.redraw()

    def redraw(self) -> None:
        self._layer.update()

    def set_margins(self, left: float, top: float, right: float) -> None:
        if (margins := (round(left), round(top), round(right))) != self._margins:
            self._margins = margins
            self.plotItem.layout.setContentsMargins(*margins, 2)

    def pixel_of(self, value: float) -> float:
        (left, right) = self.x_range
        area = self.area
        return area.left() + (value - left) / (right - left) * area.width()

    def draw_legend(
        self, painter: QPainter, left: float, entries: Iterable[tuple[str, str]]
    ) -> float:
        """Swatches along the top edge. Returns where they end."""
        line = self.metrics.height()
        for name, colour in entries:
            painter.fillRect(QRectF(left, 4 + line * 0.2, line * 0.6, line * 0.6), QColor(colour))
            write(painter, QRectF(left + line * 0.85, 4, 1, line), name, self.theme.muted)
            left += line * 1.55 + self.metrics.horizontalAdvance(name)
        return left

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(
                event.globalPos(),
                "" if self.empty_text else self.tip_at(QPointF(event.pos())),
                self,
            )
            return True
        return bool(super().viewportEvent(event))

    def _resized(self) -> None:
        self._layer.setGeometry(self.plotItem.rect())
        self.arrange()
        self.redraw()

    def _draw_in_font(self, painter: QPainter) -> None:
        painter.setFont(plot_font(self.theme))
        self.draw(painter)
