"""Plots made afresh, with no window, for `clviz export` and the report."""

import contextlib
import functools
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from PySide6.QtWidgets import QApplication, QWidget

from clviz.analysis.outputs.pictures import shape_of
from clviz.analysis.time.roofline import work_done
from clviz.model.errors import InputError
from clviz.model.remedy import Remedy
from clviz.model.run import BaseRun, Run
from clviz.store.bundle import Bundle, own_sweeps
from clviz.store.exports import Figure
from clviz.studies.answers.evidence import PartEvidence
from clviz.sweeps.result import Sweep
from clviz.ui.charts.base import Chart
from clviz.ui.export import VIEWS
from clviz.ui.export.captions import caption_for, part_caption, sweep_caption
from clviz.ui.export.page import Page
from clviz.ui.export.pictures import as_png
from clviz.ui.output.look import Company
from clviz.ui.output.pair import PairView
from clviz.ui.output.picture.view import PictureView
from clviz.ui.output.raster import RasterView
from clviz.ui.output.selection import Selection
from clviz.ui.output.single import DifferenceView, HeatMapView, RunView, TracesView
from clviz.ui.theme import apply_theme
from clviz.ui.time.breakdown.bars import BreakdownPlot
from clviz.ui.time.latency import LatencyPlot
from clviz.ui.time.roofline import RooflinePlot
from clviz.ui.time.timeline.chart import TimelinePlot
from clviz.ui.tune.study.charts import StudyCharts
from clviz.ui.tune.sweep.heat import SweepHeatMap
from clviz.ui.tune.sweep.lines import SweepLines
from clviz.ui.tune.sweep.search import BestSoFar, ParallelCoordinates, SettingEffects
from clviz.ui.tune.sweep.shares import SweepShares

REPORT_WIDTH_PX = 1840  # twice the page's width, for dense screens and for print
REPORT_SCALE = 2.0
MOST_BARS = 40
MOST_ILLUSTRATED = 12


@dataclass(frozen=True)
class Subject:
    """All that there is to draw. Each view takes what it needs."""

    runs: Sequence[BaseRun] = ()  # a view of one run shows the first
    sweep: Sweep | None = None
    part: PartEvidence | None = None  # of a study
    state: Mapping[str, Any] = field(default_factory=dict)  # the output and items to show

    @property
    def run(self) -> BaseRun:
        if not self.runs:
            raise InputError("There is no run to draw. For a sweep, use --view sweep.")
        return self.runs[0]


@dataclass(frozen=True)
class Drawn:
    """Charts that are ready for a page."""

    owner: QWidget  # deleting it deletes them
    plots: Sequence[Chart]
    caption: str


def start_offscreen() -> None:
    """For a process that has no window."""
    if QApplication.instance() is None:
        apply_theme(QApplication(["clviz"]), "light")


def _selection(subject: Subject) -> Selection:
    selection = Selection()
    selection.restore(subject.state)
    return selection


def _outputs(make: Callable[[Selection], RunView]) -> Callable[[Subject], Drawn]:
    def draw(subject: Subject) -> Drawn:
        view = make(_selection(subject))
        view.show_run(subject.run, False)
        view.settle()
        return Drawn(view, view.plots, caption_for([subject.run]))

    return draw


def _events(make: Callable[[], TimelinePlot | LatencyPlot]) -> Callable[[Subject], Drawn]:
    def draw(subject: Subject) -> Drawn:
        plot = make()
        plot.show_run(subject.run)
        return Drawn(plot, [plot], caption_for([subject.run]))

    return draw


def picture(subject: Subject, company: Company | None = None) -> Drawn:
    selection = _selection(subject)
    selection.look = selection.look.but(company=company or selection.look.company)
    view = PictureView(selection)
    view.show_run(subject.run)
    view.settle()
    return Drawn(view, view.panes or view.plots[:1], caption_for([subject.run]))


def side_by_side(subject: Subject) -> Drawn:
    if len(subject.runs) < 2:
        raise InputError(
            "Side by side needs two runs. Give two files, or choose two with --run 1,2."
        )
    view = PairView(_selection(subject))
    view.show_pair(subject.runs[0], subject.runs[1])
    view.settle()
    return Drawn(view, view.panes or view.plots[:1], caption_for(subject.runs[:2]))


def breakdown(subject: Subject) -> Drawn:
    plot = BreakdownPlot()
    plot.show_runs(subject.runs or [subject.run])
    return Drawn(plot, [plot], caption_for(subject.runs))


def roofline(subject: Subject) -> Drawn:
    plot = RooflinePlot()
    run = subject.run
    plot.show_runs(run.limits, run if isinstance(run, Run) else None)
    return Drawn(plot, [plot], caption_for([subject.run]))


def _sweep(make: Callable[[Sweep], Chart]) -> Callable[[Subject], Drawn]:
    def draw(subject: Subject) -> Drawn:
        if subject.sweep is None:
            raise InputError(
                "There is no sweep to draw. Make one with clviz sweep ", Remedy(option="out"), "."
            )
        plot = make(subject.sweep)
        return Drawn(plot, [plot], sweep_caption(subject.sweep))

    return draw


def study(subject: Subject) -> Drawn:
    if (part := subject.part) is None:
        raise InputError(
            "There is no study to draw. Make one with clviz study NAME ", Remedy(option="out"), "."
        )
    charts = StudyCharts()
    charts.show_part(part, part.part.time, "Nothing was measured for this part of the study.")
    return Drawn(charts, charts.shown, part_caption(part))


traces = _outputs(TracesView)
heat_map = _outputs(HeatMapView)
raster = _outputs(RasterView)
stages = functools.partial(picture, company="stages")
difference = _outputs(DifferenceView)
timeline = _events(TimelinePlot)
latency = _events(LatencyPlot)
sweep_lines = _sweep(SweepLines)
sweep_heat_map = _sweep(SweepHeatMap)
sweep_shares = _sweep(SweepShares)
sweep_search = _sweep(BestSoFar)
sweep_settings = _sweep(SettingEffects)
sweep_parallel = _sweep(ParallelCoordinates)


def natural_view(run: BaseRun, state: Mapping[str, Any] = {}) -> str:
    channel = run.channels.get(state.get("channel") or "") or next(
        iter(run.channels.values()), None
    )
    if channel is None:
        return "breakdown"
    return "picture" if shape_of(run, channel.output) else "traces"


@contextlib.contextmanager
def drawn(view: str, subject: Subject) -> Iterator[Drawn]:
    made = pkgutil.resolve_name(f"{__package__}.{VIEWS[view].maker}")(subject)
    try:
        yield made
    finally:
        made.owner.deleteLater()


class ReportFigure(NamedTuple):
    """A figure that the report wants, before it is drawn."""

    key: str  # of the run, sweep or part of a study that it belongs to
    title: str
    view: str
    subject: Subject
    height_px: int


def _wanted(bundle: Bundle, state: Mapping[str, Any]) -> Iterator[ReportFigure]:
    if runs := bundle.runs[:MOST_BARS]:
        title = "Where the time went, by what the device was doing"
        yield ReportFigure("", title, "breakdown", Subject(runs), 70 + 50 * len(runs))
    for each in bundle.studies:
        for number, result in enumerate(each.parts):
            part = PartEvidence.of(result, bundle)
            height_px = 380 if part.part.chart == "lines" else min(1500, 130 + 30 * len(part.rows))
            key = f"{each.key}/{number}"
            yield ReportFigure(key, result.part.title, "study", Subject(part=part), height_px)
    for sweep in own_sweeps(bundle):
        subject = Subject(sweep=sweep)
        first = "sweep-search" if sweep.needs_final else "sweep"
        yield ReportFigure(sweep.key, sweep_caption(sweep), first, subject, 380)
        if sweep.needs_final:
            yield ReportFigure(sweep.key, SettingEffects.title, "sweep-settings", subject, 260)
            yield ReportFigure(sweep.key, ParallelCoordinates.title, "sweep-parallel", subject, 380)
        if {"items", "work_group"} <= set(sweep.axes):
            title = "Throughput by size and work-group size"
            yield ReportFigure(sweep.key, title, "sweep-heat-map", subject, 380)
    for run in bundle.runs[:MOST_ILLUSTRATED]:
        yield from _wanted_of_run(run, state)


def _wanted_of_run(run: BaseRun, state: Mapping[str, Any]) -> Iterator[ReportFigure]:
    unzoomed = {key: state[key] for key in ("channel", "items") if key in state}
    subject = Subject([run], state=unzoomed)
    if run.channels:
        yield ReportFigure(run.key, "The output", natural_view(run, state), subject, 300)
    if run.damage:
        channel = state.get("channel")
        if channel not in run.damage:
            channel = next(iter(run.damage))
        title = f"Where {channel} departs from the reference"
        damaged = Subject([run], state={"channel": channel})
        yield ReportFigure(run.key, title, "difference", damaged, 260)
    title = "The calls on the host, in the queue and on the device"
    yield ReportFigure(run.key, title, "timeline", subject, 200)
    if isinstance(run, Run) and run.limits and all(work_done(run)):
        title = "The kernel against the device's measured limits"
        yield ReportFigure(run.key, title, "roofline", subject, 300)
    if isinstance(run, Run) and run.inspection:
        yield ReportFigure(run.key, "Where one warp's lanes go", "warp", subject, 200)
        if run.inspection.followed:
            title = "The path and the values of one work-item"
            yield ReportFigure(run.key, title, "work-item", subject, 460)


def report_figures(bundle: Bundle, state: Mapping[str, Any] = {}) -> Iterator[tuple[str, Figure]]:
    for wanted in _wanted(bundle, state):
        with drawn(wanted.view, wanted.subject) as made:
            if not any(plot.empty_text for plot in made.plots):
                size = (REPORT_WIDTH_PX, round(wanted.height_px * REPORT_SCALE))
                page = Page(made.plots, size=size, scale=REPORT_SCALE)
                yield wanted.key, Figure(wanted.title, as_png(page))
