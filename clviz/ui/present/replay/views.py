"""Hides what a replay has not reached. Each plot is drawn whole, so its axes hold still."""

import functools
from collections.abc import Mapping

from clviz.analysis.time.replay import Playback
from clviz.ui.charts.curtain import Covering, Curtain, beyond
from clviz.ui.output.plot import SheetPlot
from clviz.ui.output.views import OutputViews
from clviz.ui.time.views import TimeViews

CROSSING_S = 4.0  # how long an instant stays in a timeline that scrolls
WHOLE_RUN_S = 30.0  # a replay no longer than this is shown whole
PLAYHEAD_SHARE = 0.85  # where the playhead stands in a timeline that scrolls


class ReplayViews:
    """Shows one instant in the outputs, the timeline and the breakdown."""

    def __init__(self, outputs: OutputViews, timing: TimeViews) -> None:
        self._outputs = outputs
        self._timeline = timing.timeline
        self._timing = timing
        self._playbacks: Mapping[str, Playback] = {}
        self._ns = 0
        self._plots = [plot for view in (*outputs.views, outputs.raster) for plot in view.plots]
        self.curtains = {
            plot: Curtain(plot, functools.partial(self._sheet_cover, plot)) for plot in self._plots
        }
        self.curtains[self._timeline.plot] = Curtain(self._timeline.plot, self._timeline_cover)

    def show(self, playbacks: Mapping[str, Playback], ns: int) -> None:
        """`playbacks` is by run key. Other runs stay whole."""
        self._playbacks = playbacks
        self._ns = ns
        self._timing.show_replay(
            {key: playback.timing_at(ns) for key, playback in playbacks.items()}
        )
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
        self._timing.show_replay({})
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
        """Keeps the playhead in sight where a view is zoomed in."""
        self._scroll_timeline()
        self._turn_page()

    def _scroll_timeline(self) -> None:
        plot = self._timeline.plot
        left_ns, right_ns = plot.x_range
        ns = min(self._ns, plot.extent_ns[1])
        span_ns = right_ns - left_ns
        can_advance = right_ns < plot.extent_ns[1]
        if ns < left_ns or (can_advance and ns > left_ns + span_ns * PLAYHEAD_SHARE):
            left_ns = max(0.0, ns - span_ns * PLAYHEAD_SHARE)
            plot.show_span(left_ns, left_ns + span_ns)

    def _turn_page(self) -> None:
        """Of two runs, the slower is followed."""
        reached = {plot: self._rows(plot) for plot in self._plots if plot.isVisible()}
        replayed = {plot: rows for plot, rows in reached.items() if rows is not None}
        if not replayed:
            return
        plot = min(replayed, key=lambda each: replayed[each])
        if plot.sheet is None or plot.sheet.layout.folded:
            return
        scale = plot.sheet.layout.rows
        low, high = plot.frame().x
        at = scale.at(max(replayed[plot] - 1.0, 0.0))
        if scale.name in plot.selection.zoom and not low <= at <= high:
            first = at - (high - low) * (0.05 if at > high else 0.5)
            plot.selection.set_zoom({scale.name: plot.x_extent.fit((first, first + high - low))})

    def _rows(self, plot: SheetPlot) -> int | None:
        """A difference between two runs reaches only as far as the slower."""
        if plot.sheet is None or plot.sheet.run.key not in self._playbacks:
            return None
        paired = plot.sheet.content == "difference" and plot in self._outputs.side_by_side.plots
        playbacks = self._playbacks.values() if paired else [self._playbacks[plot.sheet.run.key]]
        return min(playback.rows_at(plot.sheet.channel.output, self._ns) for playback in playbacks)

    def _sheet_cover(self, plot: SheetPlot) -> Covering | None:
        rows = self._rows(plot)
        return None if rows is None else plot.covering(rows)

    def _timeline_cover(self) -> Covering | None:
        plot = self._timeline.plot
        playback = self._playbacks.get(plot.run.key) if plot.run else None
        if playback is None or self._ns >= playback.wall_ns:
            return None
        return beyond(plot.area.adjusted(0, 0, 1, 0), plot.frame().px(self._ns))
