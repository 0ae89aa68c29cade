"""The breakdown at its most compact: one sentence, and a bar for each run that is compared."""

import math
from collections.abc import Mapping, Sequence

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QSizePolicy

from clviz.analysis.time.largest import largest_share, time_headline
from clviz.model.run import BaseRun
from clviz.model.timing import Timing
from clviz.ui.charts.base import LEGEND_LEFT_PX, LEGEND_TOP_PX, Margins
from clviz.ui.charts.legend import Entry, draw_entries, entries_width
from clviz.ui.charts.painting import PixelFrame, line_height, text_width
from clviz.ui.time.breakdown.bars import BreakdownPlot

# Room is kept for this much, so that the bars do not jump as the sentence of a live run changes.
USUAL_SENTENCE = "About 88% idle: the device waits for the host."
LEAST_ROW = 1.4  # lines of text
LEAST_SQUEEZED_ROW = 1.15  # where the bars are limited, to save room
TALLEST_ROW = 2.0
ROWS_TOGETHER = 4.4  # lines, until the rows can shrink no further


class BreakdownStrip(BreakdownPlot):
    """It has no axis, and is as tall as its bars need. The selected run always has a bar."""

    activated = Signal()  # by a click or Enter

    def __init__(self, most_bars: int | None = None) -> None:
        self.sentence = ""
        self._most_bars = most_bars
        self._selected: BaseRun | None = None
        self._compared: list[BaseRun] = []
        self._names: Mapping[str, str] = {}
        self._so_far: Mapping[str, Timing] = {}
        self._left_out = 0
        self._asked_px = 0
        super().__init__()
        self.plotItem.hideAxis("bottom")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def compare(
        self,
        ticked: Sequence[BaseRun],
        selected: BaseRun | None,
        names: Mapping[str, str] | None = None,
    ) -> None:
        """`names` is by key. Where there are too many runs, the oldest are left out."""
        runs = list(ticked)
        others = [run for run in runs if selected is None or run.key != selected.key]
        if selected and len(others) == len(runs):
            runs.append(selected)
        self._left_out = max(0, len(runs) - (self._most_bars or len(runs)))
        self._compared = [run for run in runs if run not in others[: self._left_out]]
        self._selected = selected
        self._names = names or {}
        self._show_compared()

    def show_replay(self, so_far: Mapping[str, Timing]) -> None:
        """Show these runs, by key, as they stood at an instant. The others stay whole."""
        self._so_far = so_far
        self._show_compared()

    def as_shown(self, run: BaseRun) -> BaseRun:
        timing = self._so_far.get(run.key)
        return run.but(timings=(timing,), shown_repeat=0) if timing else run

    def _show_compared(self) -> None:
        self.sentence = self._sentence()
        self.setAccessibleDescription(self.sentence)
        replayed = [run for run in self._compared if run.key in self._so_far]
        end_ms = max((run.timings[run.shown_repeat].wall_ms for run in replayed), default=0.0)
        shown = [self.as_shown(run) for run in self._compared]
        self.show_runs(shown, self._selected, least_ms=end_ms, names=self._names)

    def _sentence(self) -> str:
        run = self._selected
        if run is None:
            return ""
        if so_far := self._so_far.get(run.key):
            share = largest_share(so_far)
            return f"So far: {share}." if share else "The clock has not started."
        if run.running and not largest_share(run.timing):
            return "Setting up…"
        return time_headline(run.program_timing)

    def label_of(self, run: BaseRun) -> str:
        """A lone bar is plainly the selected run's."""
        return super().label_of(run) if len(self.runs) > 1 else ""

    def arrange(self) -> None:
        super().arrange()
        if self._left_out:
            self.legend.append(Entry(f"+{self._left_out:,} in Time"))

    def legend_lines(self) -> list[list[Entry]]:
        heading = [Entry(self.sentence, "bold", self.theme.text)]
        if self._key_fits_beside():
            return [heading]
        return [heading, *self.wrapped(self.legend)]

    def margins(self) -> Margins:
        return super().margins()._replace(bottom=4)

    def _key_fits_beside(self) -> bool:
        texts = (self.sentence, USUAL_SENTENCE)
        sentence_px = max(text_width(self.theme, text, bold=True) for text in texts)
        return sentence_px + entries_width(self.theme, self.legend) + 8 < self.legend_width_px

    def draw(self, painter: QPainter, frame: PixelFrame) -> None:
        super().draw(painter, frame)
        if self._key_fits_beside():
            width = entries_width(self.theme, self.legend)
            left = LEGEND_LEFT_PX + self.legend_width_px - width + self.theme.font_pt
            box = QRectF(left, LEGEND_TOP_PX, width + 1, line_height(self.theme))
            draw_entries(painter, self.theme, box, self.legend)

    def lay_out(self) -> None:
        super().lay_out()
        if self._asked_px != self.sizeHint().height():
            self._asked_px = self.sizeHint().height()
            self.updateGeometry()

    def sizeHint(self) -> QSize:
        rows = max(1, len(self.runs))
        least = LEAST_SQUEEZED_ROW if self._most_bars else LEAST_ROW
        row = min(TALLEST_ROW, max(least, ROWS_TOGETHER / rows))
        return QSize(200, math.ceil(self.frame_px() + rows * row * self.metrics.height()))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def frame_px(self) -> float:
        return self.legend_px + 8

    def clicked(self, point: QPointF, add: bool) -> None:
        super().clicked(point, add)
        self.activated.emit()

    def enter_pressed(self) -> bool:
        self.activated.emit()
        return True
