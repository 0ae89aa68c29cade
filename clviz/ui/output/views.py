"""The views of a run's outputs, and the selection that they share."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QStackedWidget

from clviz.analysis.outputs.pictures import leads_with_a_picture
from clviz.model.run import BaseRun, Channel
from clviz.ui.charts.painting import Range
from clviz.ui.output.frame import OutputView
from clviz.ui.output.layout import Scale, column_of, line_layout
from clviz.ui.output.look import Look
from clviz.ui.output.pair import PairView
from clviz.ui.output.selection import Selection
from clviz.ui.output.sheet import Sample, sample_at
from clviz.ui.output.single import DifferenceView, HeatMapView, RunView, TracesView
from clviz.ui.output.sources import next_marked
from clviz.ui.theme import Theme

if TYPE_CHECKING:
    from clviz.ui.output.picture.view import PictureView
    from clviz.ui.output.raster import RasterView

Single = TypeVar("Single", bound="RunView | PictureView")


class OutputPreview(QStackedWidget):
    """Whichever suits the run: its traces, or the picture if its first output is one."""

    def __init__(self, traces: TracesView, image: PictureView) -> None:
        super().__init__()
        self.traces = traces
        self.image = image
        self.addWidget(traces)
        self.addWidget(image)
        image.run_shown.connect(self._choose)
        self._choose()

    def _choose(self) -> None:
        run = self.image.run
        self.setCurrentWidget(self.image if run and leads_with_a_picture(run) else self.traces)


class OutputViews(QObject):
    """The views, on one selection. It owns no layout: the window places each where it likes."""

    sample_chosen = Signal(object)  # a bad Sample

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.selection = Selection(self)
        self.selection.chosen.connect(self.sample_chosen)
        self.built: list[OutputView | PictureView] = []  # each view is made when it is first wanted
        self._single: list[RunView | PictureView] = []
        self._run: BaseRun | None = None
        self._pair: tuple[BaseRun | None, BaseRun | None] = (None, None)
        self._listed_names: Mapping[str, str] | None = None
        self._shape: object = None

    def _own(self, view: OutputView | PictureView) -> None:
        self.built.append(view)
        # A view that was never put on screen has no parent to delete it.
        self.destroyed.connect(view.deleteLater)

    def _adopt(self, view: Single) -> Single:
        self._own(view)
        self._single.append(view)
        view.show_run(self._run, False)
        return view

    @functools.cached_property
    def traces(self) -> TracesView:
        return self._adopt(TracesView(self.selection))

    @functools.cached_property
    def heat_map(self) -> HeatMapView:
        return self._adopt(HeatMapView(self.selection))

    @functools.cached_property
    def difference(self) -> DifferenceView:
        return self._adopt(DifferenceView(self.selection))

    @functools.cached_property
    def picture(self) -> PictureView:
        from clviz.ui.output.picture.view import PictureView

        return self._adopt(PictureView(self.selection))

    @functools.cached_property
    def raster(self) -> RasterView:
        from clviz.ui.output.raster import RasterView

        return self._adopt(RasterView(self.selection))

    @functools.cached_property
    def side_by_side(self) -> PairView:
        view = PairView(self.selection)
        self._own(view)
        view.show_pair(*self._pair, self._listed_names)
        return view

    def make_preview(self) -> OutputPreview:
        """One more picture of the selected run, for another workspace to place."""
        from clviz.ui.output.picture.view import PictureView

        traces = self._adopt(TracesView(self.selection))
        return OutputPreview(traces, self._adopt(PictureView(self.selection, alone=True)))

    @property
    def views(self) -> tuple[OutputView, ...]:
        return self.traces, self.heat_map, self.difference, self.side_by_side

    def show_run(self, run: BaseRun | None) -> None:
        before = self._run
        self._run = run
        if run is before:
            return
        continues = before is not None and run is not None and _continues(before, run)
        if run is None or before is None or run.key != before.key:
            self.selection.cursor = None
            if run is not None and run.running:  # its frames are followed as they come
                self.selection.look = self.selection.look.but(step=None)
        if run is not None and _shape(run) != self._shape:
            # The same sizes again keep the view, so that a rerun compares at a glance.
            if self._shape is not None:
                self.selection.zoom = {}
                self.selection.items = ()
                self.selection.look = Look()
            self._shape = _shape(run)
        for view in self._single:
            view.show_run(run, continues)

    def show_pair(
        self, a: BaseRun | None, b: BaseRun | None, listed_names: Mapping[str, str] | None = None
    ) -> None:
        self._pair = a, b
        self._listed_names = listed_names
        for view in self.built:
            if isinstance(view, PairView):
                view.show_pair(a, b, listed_names)

    def show_rows(self, rows: Mapping[tuple[str, str], int]) -> None:
        """How far a replay has come, by run key and output. An image shows that step."""
        self.heat_map.show_rows(rows)
        self.difference.show_rows(rows)
        self.picture.show_rows(rows)

    def set_theme(self, theme: Theme) -> None:
        for view in self.built:
            view.set_theme(theme)

    def settle(self) -> None:
        """Large outputs are taken in a slice at a time. This finishes now, for a picture."""
        for view in self.built:
            view.settle()

    def next_bad(self, direction: int = 1) -> Sample | None:
        """Or the previous for -1: through this channel, then the others, then round."""
        run = self._run
        cursor = self.selection.cursor
        direction = 1 if direction > 0 else -1
        if run is None or not run.channels:
            return None
        channels = list(run.channels.values())[::direction]
        first = next(
            (i for i, each in enumerate(channels) if each.name == self._channel_name(run)), 0
        )
        channels = channels[first:] + channels[:first]
        searches: list[tuple[Channel, tuple[int, int] | None]] = [
            (channel, None) for channel in channels
        ]
        if cursor is not None and cursor.channel == channels[0].name:
            plan = channels[0].plan
            here = (plan.row_of(cursor.step or 0), column_of(plan, cursor.item))
            searches = [(channels[0], here), *searches[1:], searches[0]]
        for channel, after in searches:
            if found := next_marked(channel, after, direction):
                return self._visit(run, channel, *found)
        return None

    def go_to(self, output: str | None, item: int | None, step: int | None) -> None:
        """Puts the cursor on a finding's place. `output` may also name one channel."""
        run = self._run
        if run is None:
            return
        output = output or self._channel_name(run)
        places = []
        for channel in run.channels.values():
            if output in (channel.name, channel.output) and len(channel.values):
                row = min(channel.plan.row_of(step or 0), len(channel.values) - 1)
                column = column_of(channel.plan, item or 0)
                sample = sample_at(run, channel, row, column)
                places.append((bool(sample and sample.damage), channel, row, column))
        if places:
            # Of an output's channels, a damaged one comes first.
            _, channel, row, column = max(places, key=lambda place: place[0])
            self._visit(run, channel, row, column, announce=False)

    def mark_items(
        self, ranges: Iterable[tuple[int, int]], items_per_group: int | None = None
    ) -> None:
        self.selection.marked = tuple(ranges)
        self.selection.per_group = items_per_group if self.selection.marked else None
        self.selection.changed.emit()

    def reset_zoom(self) -> None:
        self.selection.set_zoom(dict.fromkeys(self.selection.zoom))

    def view_state(self) -> dict[str, Any]:
        return self.selection.state()

    def restore_view_state(self, state: Mapping[str, Any]) -> None:
        self.selection.restore(state)

    def _channel_name(self, run: BaseRun) -> str | None:
        if self.selection.channel in run.channels:
            return self.selection.channel
        return next(iter(run.channels), None)

    def _visit(
        self, run: BaseRun, channel: Channel, row: int, column: int, announce: bool = True
    ) -> Sample | None:
        sample = sample_at(run, channel, row, column)
        if sample is None:
            return None
        zoom = self.selection.zoom
        moves = dict[str, Range | None]()
        for layout in (line_layout(run, channel.plan), self.heat_map.layout_for(run, channel)):
            for scale, index in zip(
                (layout.rows, layout.columns), layout.cell(row, column), strict=True
            ):
                if scale.name in zoom:
                    moves[scale.name] = _reaching(zoom[scale.name], scale, index)
        if "value" in zoom and not zoom["value"][0] <= sample.value <= zoom["value"][1]:
            moves["value"] = None
        self.selection.set_zoom(moves)
        self.selection.pick(sample, channel.plan, announce=announce)
        return sample


def _reaching(shown: Range, scale: Scale, index: int) -> Range:
    """The same zoom, moved only if the cell lies outside it."""
    at = scale.at(float(index))
    half = (shown[1] - shown[0]) / 2
    return shown if shown[0] <= at <= shown[1] else (at - half, at + half)


def _continues(before: BaseRun, run: BaseRun) -> bool:
    """Whether `run` only adds rows.

    The final snapshot never does: it may hold another repeat, and has new damage.
    """
    same_repeat = _repeat(before) == _repeat(run)
    grown = all(
        len(run.records.get(name, ())) >= len(record) for name, record in before.records.items()
    )
    return same_repeat and grown and before.running and run.running


def _repeat(run: BaseRun) -> tuple[str, int, int]:
    return run.key, run.shown_repeat, len(run.timings)


def _shape(run: BaseRun) -> object:
    """The time step, and the size of the primary output."""
    sizes = [(name, output.count, output.rows) for name, output in run.outputs.items()]
    return run.dt, sizes[:1]
