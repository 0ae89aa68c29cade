"""The pictures of an inspection, made afresh with no window."""

from clviz.inspection.wording import brief_text
from clviz.model.errors import InputError
from clviz.model.inspection import Inspection
from clviz.model.remedy import Remedy
from clviz.model.run import BaseRun, Run
from clviz.ui.code.inspection import contents
from clviz.ui.code.inspection.lines import LinesChart
from clviz.ui.code.inspection.warp import WarpChart
from clviz.ui.export.figures import Drawn, Subject


def _inspected(subject: Subject) -> list[Run]:
    runs: list[BaseRun] = list(subject.runs)
    if inspected := [run for run in runs if isinstance(run, Run) and run.inspection]:
        return inspected
    raise InputError(
        "There is no inspection to draw. Make one with clviz inspect ", Remedy(option="out"), "."
    )


def _last(subject: Subject) -> tuple[Run, Inspection]:
    run = _inspected(subject)[:2][-1]
    assert run.inspection
    return run, run.inspection


def _caption(run: Run, inspection: Inspection) -> str:
    return f"{run.subject}, as {inspection.hardware.title}s run it. {brief_text(inspection)}"


def lines(subject: Subject) -> Drawn:
    """Of two inspected runs, their comparison."""
    first, *others = _inspected(subject)
    run, inspection = _last(subject)
    content = contents.comparison(first, run, {}) if others else contents.costs(run, inspection)
    chart = LinesChart()
    chart.show_content(content)
    chart.choose(contents.first_to_show(content, inspection))
    return Drawn(chart, [chart], _caption(run, inspection))


def warp(subject: Subject) -> Drawn:
    """The costliest access of the first finding's line, or else of all."""
    run, inspection = _last(subject)
    content = contents.costs(run, inspection)
    every = [one for line in contents.lines_in(content) for one in contents.accesses_of(line)]
    named = contents.accesses_of(contents.first_to_show(content, inspection))
    chart = WarpChart()
    chart.show_access(
        max(named or every, key=lambda one: one.cost, default=None), inspection.hardware
    )
    return Drawn(chart, [chart], _caption(run, inspection))


def work_item(subject: Subject) -> Drawn:
    run, inspection = _last(subject)
    if inspection.followed is None:
        raise InputError("This inspection followed no work-item, so there is none to draw.")
    footprint, turns = contents.notable_footprint(inspection.followed)
    chart = LinesChart()
    chart.show_content(contents.path(run, inspection, turns))
    for line in contents.lines_in(chart.content):
        if footprint and line.place == (footprint.file, footprint.line):
            chart.choose(line)
    return Drawn(chart, [chart], f"{run.subject} on {inspection.device}")
