"""The roofline: runs under their device's ceilings, on log axes."""

import math
from collections.abc import Sequence
from typing import Any

# isort: off
from PySide6.QtCore import Qt, Signal
import pyqtgraph as pg

# isort: on
from clviz.analysis.time.roofline import Placement, Roof, place, roof_for
from clviz.model.limits import DeviceLimits
from clviz.model.run import Run
from clviz.model.units import rate
from clviz.ui.charts.base import PlainAxis, ThemedPlot, plot_font
from clviz.ui.theme import Theme, blend
from clviz.ui.widgets import tip

EMPTY = "Press Measure limits to draw this device's roofline."
SYMBOLS = {"ok": "o", "unchecked": "s", "unsafe": "t1", "corrupt": "x"}


class DecadeAxis(PlainAxis):
    """For values that are already logarithms."""

    def __init__(self, orientation: str) -> None:
        super().__init__(orientation)
        self.whole = True

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        powers = [round(value) for value in values]
        return [
            f"{10.0**power:,.{max(0, -power)}f}" if -4 <= power <= 6 else f"1e{power}"
            for power in powers
        ]


def _point(flops_per_byte: float, flops_per_s: float) -> tuple[float, float]:
    return math.log10(flops_per_byte), math.log10(flops_per_s / 1e9)


class RooflinePlot(ThemedPlot):
    run_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__(axisItems={side: DecadeAxis(side) for side in ("left", "bottom")})
        self.set_axis("bottom", "Arithmetic intensity", "FLOP/B")
        self.set_axis("left", "Kernel rate", "GFLOP/s")
        self.setMouseEnabled(False, False)
        self._content: tuple[DeviceLimits | None, Run | None, tuple[Run, ...]] = (None, None, ())
        self.placed: list[tuple[Run, Placement]] = []
        self._draw()

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self._draw()

    def show_runs(
        self, limits: DeviceLimits | None, run: Run | None, others: Sequence[Run] = ()
    ) -> None:
        """Of `others`, only those from the same device are drawn: the ceilings are not the rest's."""
        same = tuple(
            each for each in others if limits and each.plan.device.key == limits.device_key
        )
        if (limits, run, same) != self._content or limits is None:
            self._content = limits, run, same
            self._draw()

    def _draw(self) -> None:
        limits, run, others = self._content
        self.clear()
        self.placed = [
            (each, found) for each in (*others, run) if each and limits and (found := place(each))
        ]
        self.set_empty_text(None if limits else EMPTY)
        if limits is None:
            return
        own = roof_for(run.plan, limits) if run else None
        peak = own.flops_per_s if own else limits.flops_per_s
        roof = Roof(limits.memory_bytes_per_s, peak, cached=False, double=bool(own and own.double))
        points = [_point(found.flops_per_byte, found.flops_per_s) for _, found in self.placed]
        ridge, top = _point(roof.ridge, peak)
        left = min(
            [ridge - 2.2, math.log10((own or roof).ridge) - 1.5, *(x - 0.4 for x, _ in points)]
        )
        right = max([ridge + 1.6, *(x + 0.4 for x, _ in points)])
        bottom = min([top - 2.3, *(y - 0.4 for _, y in points)])
        top = max([top, *(y for _, y in points)])
        self._ceilings(limits, roof, own, left, right, bottom)
        self._runs(run, points, (left + right) / 2)
        self.setRange(xRange=(left, right), yRange=(bottom, top + 0.14 * (top - bottom)), padding=0)

    def _ceilings(
        self,
        limits: DeviceLimits,
        roof: Roof,
        own: Roof | None,
        left: float,
        right: float,
        bottom: float,
    ) -> None:
        theme = self.theme
        (ridge, top) = _point(roof.ridge, roof.flops_per_s)
        pen = pg.mkPen(theme.text, width=theme.line_width)
        xs = [left, ridge, right]
        ys = [top - (ridge - left), top, top]
        self.plot(
            xs,
            ys,
            pen=pen,
            antialias=True,
            fillLevel=min(bottom, ys[0]),
            brush=blend(theme.surface, theme.accent, 0.07),
        )
        peak = f"{'double' if roof.double else 'float'} peak {rate(roof.flops_per_s, 'FLOP')}"
        self._text(peak, right, top, (1, 1), theme.text)
        foot = max(left, ridge - (top - bottom))  # where the slope leaves the plot
        memory = f"memory {rate(roof.bytes_per_s, 'B')}"
        crowded = bool(
            own and own.cached and own.bytes_per_s < 3 * roof.bytes_per_s
        )  # by the cache's slope above
        self._slope(memory, ridge, top, foot, theme.text, below=crowded)
        dashed = pg.mkPen(theme.muted, width=1, style=Qt.PenStyle.DashLine)
        if own and own.cached:
            knee = math.log10(own.ridge)
            self.plot(
                [left, knee, ridge], [top - (knee - left), top, top], pen=dashed, antialias=True
            )
            foot = max(left, knee - (top - bottom))
            self._slope(
                f"cache {rate(own.bytes_per_s, 'B')}", knee, top, foot, theme.muted, below=False
            )
        if limits.scalar_flops_per_s < roof.flops_per_s / 3:
            x, y = _point(limits.scalar_flops_per_s / roof.bytes_per_s, limits.scalar_flops_per_s)
            self.plot([x, right], [y, y], pen=dashed)
            self._text(
                f"scalar {rate(limits.scalar_flops_per_s, 'FLOP')}", right, y, (1, 1), theme.muted
            )

    def _slope(
        self, text: str, knee: float, top: float, left: float, colour: str, below: bool
    ) -> None:
        # Towards whichever end of the slope is farther from the current run and its line.
        avoid = math.log10(self.placed[-1][1].flops_per_byte) if self.placed else knee
        back = max(
            ((knee - left) * share for share in (0.38, 0.6)),
            key=lambda back: abs(knee - back - avoid),
        )
        item = self._text(
            text, knee - back, top - back, (0.5, 0 if below else 1), colour, rotateAxis=(1, 1)
        )
        item.setZValue(1)

    def _text(
        self, text: str, x: float, y: float, anchor: tuple[float, float], colour: str, **more: Any
    ) -> Any:
        item = pg.TextItem(text, colour, anchor=anchor, **more)
        item.setFont(plot_font(self.theme))
        item.setPos(x, y)
        self.addItem(item)
        return item

    def _runs(self, current: Run | None, points: list[tuple[float, float]], middle: float) -> None:
        theme = self.theme
        spots = []
        for (run, found), (x, y) in zip(self.placed, points, strict=True):
            colour = theme.accent if run is current else theme.muted
            colour = theme.verdicts[run.verdict] if run.verdict in ("unsafe", "corrupt") else colour
            size = theme.font_pt * (1.25 if run is current else 0.85)
            spots.append(
                {
                    "pos": (x, y),
                    "data": run.key,
                    "size": size,
                    "symbol": SYMBOLS[run.verdict],
                    "brush": colour,
                }
            )
            if run is current:
                ceiling = _point(found.flops_per_byte, found.roof.at(found.flops_per_byte))[1]
                self.plot(
                    [x, x], [y, ceiling], pen=pg.mkPen(colour, width=1, style=Qt.PenStyle.DotLine)
                )
                name = f" {run.name or run.program.name}"[:40] + f", {run.verdict} "
                self._text(name, x, y, (1, 0) if x > middle else (0, 0), colour)
        tips = {
            run.key: tip(f"{run.title}, {run.verdict}\n{run.settings}\n{found.text}")
            for run, found in self.placed
        }
        scatter = pg.ScatterPlotItem(
            spots, pen=theme.surface, hoverable=True, tip=lambda x, y, data: tips[data]
        )
        scatter.sigClicked.connect(self._clicked)
        scatter.setZValue(2)
        self.addItem(scatter)

    def _clicked(self, scatter: object, spots: Sequence[Any], event: object) -> None:
        self.run_chosen.emit(spots[0].data())
