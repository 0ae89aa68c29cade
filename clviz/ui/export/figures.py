"""Plots made afresh, with no window, for `clviz export` and the report."""

import contextlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtWidgets import QApplication, QWidget

from clviz.model.errors import InputError
from clviz.model.run import Run
from clviz.store.bundle import Bundle, own_sweeps
from clviz.store.exports import Figure
from clviz.studies.answers.evidence import PartEvidence
from clviz.sweeps.result import Sweep
from clviz.ui.charts.base import Chart
from clviz.ui.export import VIEWS
from clviz.ui.export.captions import caption_for, part_caption, sweep_caption
from clviz.ui.export.page import Page
from clviz.ui.export.pictures import as_png
from clviz.ui.output.pair import PairView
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
from clviz.ui.tune.sweep.shares import SweepShares

REPORT_WIDTH_PX = 1840  # twice the page's width, for dense screens and for print
REPORT_SCALE = 2.0
MOST_ILLUSTRATED = 12


@dataclass(frozen=True)
class Subject:
    runs: Sequence[Run] = ()  # a view of one run shows the first
    sweep: Sweep | None = None
    part: PartEvidence | None = None  # of a study
    state: Mapping[str, Any] = field(default_factory=dict)  # the output and items to show

    @property
    def run(self) -> Run:
        if not self.runs:
            raise InputError("There is no run to draw. For a sweep, use --view sweep.")
        return self.runs[0]


@dataclass(frozen=True)
class Drawn:
    owner: QWidget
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


def side_by_side(subject: Subject) -> Drawn:
    if len(subject.runs) < 2:
        raise InputError(
            "Side by side needs two runs. Give two files, or choose two with --run 1,2."
        )
    view = PairView(_selection(subject))
    view.show_pair(*subject.runs[:2])
    view.settle()
    return Drawn(view, view.panes or view.plots[:1], caption_for(subject.runs[:2]))


def breakdown(subject: Subject) -> Drawn:
    plot = BreakdownPlot()
    plot.show_runs(subject.runs or [subject.run])
    return Drawn(plot, [plot], caption_for(subject.runs))


def roofline(subject: Subject) -> Drawn:
    plot = RooflinePlot()
    plot.show_runs(subject.run.limits, subject.run)
    return Drawn(plot, [plot], caption_for([subject.run]))


def _sweep(make: Callable[[Sweep], Chart]) -> Callable[[Subject], Drawn]:
    def draw(subject: Subject) -> Drawn:
        if subject.sweep is None:
            raise InputError(
                "There is no sweep to draw. Make one with clviz sweep --out FILE.clviz."
            )
        plot = make(subject.sweep)
        return Drawn(plot, [plot], sweep_caption(subject.sweep))

    return draw


def study(subject: Subject) -> Drawn:
    if (part := subject.part) is None:
        raise InputError(
            "There is no study to draw. Make one with clviz study NAME --out FILE.clviz."
        )
    charts = StudyCharts()
    charts.show_part(part, part.part.time, "Nothing was measured for this part of the study.")
    return Drawn(charts, charts.shown, part_caption(part))


traces, heat_map, difference = map(_outputs, (TracesView, HeatMapView, DifferenceView))
timeline = _events(TimelinePlot)
latency = _events(LatencyPlot)
sweep_lines, sweep_heat_map, sweep_shares = map(_sweep, (SweepLines, SweepHeatMap, SweepShares))


def natural_view(run: Run) -> str:
    channel = next(iter(run.channels.values()), None)
    return "breakdown" if channel is None else "heat-map" if channel.plan.image else "traces"


@contextlib.contextmanager
def drawn(view: str, subject: Subject) -> Iterator[Drawn]:
    made = pkgutil.resolve_name(f"{__package__}.{VIEWS[view].maker}")(subject)
    try:
        yield made
    finally:
        made.owner.deleteLater()


def _wanted(
    bundle: Bundle, state: Mapping[str, Any]
) -> Iterator[tuple[str, str, str, Subject, int]]:
    """Whose figure it is, its title, its view, what it shows and its height."""
    if runs := bundle.runs[:40]:
        yield (
            "",
            "Where the time went, by what the device was doing",
            "breakdown",
            Subject(runs),
            70 + 50 * len(runs),
        )
    for each in bundle.studies:
        for number, result in enumerate(each.parts):
            part = PartEvidence.of(result, bundle)
            height = 380 if part.part.chart == "lines" else min(1500, 130 + 30 * len(part.rows))
            yield f"{each.key}/{number}", result.part.title, "study", Subject(part=part), height
    for sweep in own_sweeps(bundle):
        yield sweep.key, sweep_caption(sweep), "sweep", Subject(sweep=sweep), 380
        if {"items", "work_group"} <= set(sweep.axes):
            yield (
                sweep.key,
                "The best work-group size for each size",
                "sweep-heat-map",
                Subject(sweep=sweep),
                380,
            )
    for run in bundle.runs[:MOST_ILLUSTRATED]:
        subject = Subject(
            [run], state={key: state[key] for key in ("channel", "items") if key in state}
        )
        if run.channels:
            yield run.key, "The output", natural_view(run), subject, 300
        if run.damage:
            shown = (
                state.get("channel")
                if state.get("channel") in run.damage
                else next(iter(run.damage))
            )
            wrong = Subject([run], state={"channel": shown})
            yield run.key, f"Where {shown} departs from the reference", "difference", wrong, 260
        yield (
            run.key,
            "The calls on the host, in the queue and on the device",
            "timeline",
            subject,
            200,
        )
        if run.limits and run.plan.work_flops and run.plan.work_bytes:
            yield (
                run.key,
                "The kernel against the device's measured limits",
                "roofline",
                subject,
                300,
            )


def report_figures(bundle: Bundle, state: Mapping[str, Any] = {}) -> Iterator[tuple[str, Figure]]:
    for key, title, view, subject, height in _wanted(bundle, state):
        with drawn(view, subject) as made:
            if not any(plot.empty_text for plot in made.plots):
                page = Page(
                    made.plots,
                    size=(REPORT_WIDTH_PX, round(height * REPORT_SCALE)),
                    scale=REPORT_SCALE,
                )
                yield key, Figure(title, as_png(page))
