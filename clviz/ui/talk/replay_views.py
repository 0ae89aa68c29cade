"""Shows one instant of a replay in the output views, the timeline and the breakdown."""

import functools
from collections.abc import Mapping

from PySide6.QtCore import QRectF

from clviz.analysis.replay import Playback
from clviz.ui.plots.canvas import SheetPlot
from clviz.ui.plots.painting import marker_radius
from clviz.ui.talk.curtain import Cover, Curtain
from clviz.ui.workbench import Workbench

CROSSING_S = 4.0  # how long an instant stays in a timeline that scrolls
WHOLE_RUN_S = 30.0  # a replay no longer than this is shown whole
PLAYHEAD_SHARE = 0.85  # where the playhead stands in a timeline that scrolls


class ReplayViews:
    def __init__(self, bench: Workbench) -> None:
        self._outputs, self._timeline, self._breakdown = bench.outputs, bench.window.timeline, bench.window.breakdown
        self._playbacks: Mapping[str, Playback] = {}
        self._ns = 0
        self._plots = [plot for view in self._outputs.views for plot in view.plots]
        self.curtains = {plot: Curtain(plot, functools.partial(self._sheet_cover, plot)) for plot in self._plots}
        self.curtains[self._timeline.plot] = Curtain(self._timeline.plot, self._timeline_cover)

    def show(self, playbacks: Mapping[str, Playback], ns: int) -> None:
        """`playbacks` is by run key. Other runs stay whole."""
        self._playbacks, self._ns = playbacks, ns
        self._breakdown.show_replay({key: playback.timing_at(ns) for key, playback in playbacks.items()})
        self._timeline.show_playhead(ns)
        self._outputs.show_rows(
            {
                (key, output): playback.rows_at(output, ns)
                for key, playback in playbacks.items()
                for output in playback.run.records
            }
        )
        for curtain in self.curtains.values():
            curtain.moved()

    def clear(self) -> None:
        self._playbacks = {}
        self._breakdown.show_replay({})
        self._timeline.show_playhead(None)
        self._outputs.show_rows({})
        for curtain in self.curtains.values():
            curtain.lift()

    def fit_timeline(self, speed: float, wall_ns: int) -> None:
        """A zoom at which the eye can follow this speed."""
        if wall_ns / 1e9 / speed <= WHOLE_RUN_S:
            self._timeline.plot.show_all()
        else:
            span_ns = speed * CROSSING_S * 1e9
            left_ns = max(0.0, self._ns - span_ns * PLAYHEAD_SHARE)
            self._timeline.plot.show_span(left_ns, left_ns + span_ns)

    def follow(self) -> None:
        """Keep the playhead in sight where a view is zoomed in: the timeline scrolls, and traces turn a page."""
        plot = self._timeline.plot
        (left_ns, right_ns), ns = plot.x_range, min(self._ns, plot.extent_ns[1])
        span_ns = right_ns - left_ns
        if ns < left_ns or (ns > left_ns + span_ns * PLAYHEAD_SHARE and right_ns < plot.extent_ns[1]):
            left_ns = max(0.0, ns - span_ns * PLAYHEAD_SHARE)
            plot.show_span(left_ns, left_ns + span_ns)
        replayed = [each for each in self._plots if each.isVisible() and self._rows(each) is not None]
        shown = min(replayed, key=lambda each: self._rows(each) or 0, default=None)  # of two runs, the slower
        if shown and shown.sheet and not shown.sheet.layout.folded and (rows := self._rows(shown)) is not None:
            scale, (low, high) = shown.sheet.layout.rows, shown.frame().x
            at = scale.at(max(rows - 1.0, 0.0))
            if scale.name in shown.selection.zoom and not low <= at <= high:
                first = at - (high - low) * (0.05 if at > high else 0.5)
                shown.selection.set_zoom({scale.name: shown.x_axis.fit((first, first + high - low))})

    def _rows(self, plot: SheetPlot) -> int | None:
        """A difference between two runs reaches only as far as the slower."""
        if plot.sheet is None or plot.sheet.run.key not in self._playbacks:
            return None
        paired = plot.sheet.content == "difference" and plot in self._outputs.side_by_side.plots
        playbacks = self._playbacks.values() if paired else [self._playbacks[plot.sheet.run.key]]
        return min(playback.rows_at(plot.sheet.channel.output, self._ns) for playback in playbacks)

    def _sheet_cover(self, plot: SheetPlot) -> Cover | None:
        sheet, rows, frame = plot.sheet, self._rows(plot), plot.frame()
        if sheet is None or rows is None or rows >= len(sheet.channel.values):
            return None
        overhang = marker_radius(plot.theme) * 1.4  # of markers at the edge
        area = frame.rect.adjusted(1, -overhang, overhang, 0)
        if not rows:
            return area, False, f"The host has not looked at {sheet.channel.name} yet."
        if sheet.layout.folded:
            return (area, False, "This picture is of the last step.") if sheet.layout.folded_step != rows - 1 else None
        edge = frame.px(sheet.layout.rows.at(rows - 1.0 + 0.5 * (plot.colour_bar is not None)))
        return _beyond(area, edge)

    def _timeline_cover(self) -> Cover | None:
        plot = self._timeline.plot
        playback = self._playbacks.get(plot.run.key) if plot.run else None
        if playback is None or self._ns >= playback.wall_ns:
            return None
        return _beyond(plot.area.adjusted(0, 0, 1, 0), plot.pixel_of(self._ns))


def _beyond(area: QRectF, edge: float) -> Cover | None:
    if edge >= area.right():
        return None
    return area.adjusted(max(0.0, edge - area.left()), 0, 0, 0), edge >= area.left(), ""
