"""Answers that are read from times along the part's axis."""

import itertools
from collections.abc import Iterator

from clviz.model.units import duration, rate
from clviz.studies.answers.evidence import (
    MEASURES,
    PartEvidence,
    by_case,
    by_device,
    fastest,
    listed,
    times,
    versus,
)
from clviz.sweeps.axes import axis_value, setting_text, value_text
from clviz.sweeps.crossover import race


def best_setting(evidence: PartEvidence) -> Iterator[str]:
    """The fastest value for each device and case, and how the two ends compare with it."""
    along = evidence.part.along
    metric = evidence.part.time
    for (tag, case), rows in evidence.lines().items():
        if len(rows) < 2:
            continue
        best = fastest(rows, metric)
        ends: dict[str, list[str]] = {}
        for name, row in (("largest", rows[-1]), ("smallest", rows[0])):
            if row is not best:
                verdict = versus(row.samples(metric), best.samples(metric))
                ends.setdefault(verdict, []).append(f"the {name} ({value_text(row.at(along))})")
        told = []
        for verdict, names in ends.items():
            verb = "are" if len(names) > 1 else "is"
            told.append(f"{listed(names)} {verb} {verdict} that")
        yield (
            f"{evidence.where(tag, case)}, the lowest time {MEASURES[metric]} is "
            f"{best.took(metric)}, at {best.setting(along)}. Of the values measured, "
            f"{'; '.join(told)}."
        )


def scaling(evidence: PartEvidence) -> Iterator[str]:
    """How the time changes from one end of the part's axis to the other."""
    along = evidence.part.along
    metric = evidence.part.time
    for (tag, case), rows in evidence.lines().items():
        if len(rows) < 2:
            continue
        first = rows[0]
        last = rows[-1]
        text = f"{evidence.where(tag, case)}, "
        if along in ("items", "steps"):
            unit = "item-steps" if last.size[1] > 1 else "items"
            pace = rate(last.point.work / last.ms(metric) * 1e3, "").removesuffix("/s").rstrip()
            speed = f"{pace} {unit}/s"
            yield (
                f"{text}{times(last.point.work / first.point.work)} the work takes "
                f"{times(last.ms(metric) / first.ms(metric))} the time {MEASURES[metric]}: "
                f"{first.took(metric)} for {first.setting(along)}, and {last.took(metric)} for "
                f"{last.setting(along)} ({speed})."
            )
        else:
            yield (
                f"{text}{last.setting(along)} is "
                f"{versus(last.samples(metric), first.samples(metric))} {first.setting(along)} "
                f"{MEASURES[metric]} ({last.took(metric)} against {first.took(metric)})."
            )


def crossover(evidence: PartEvidence) -> Iterator[str]:
    """For each case, where one device overtakes another."""
    along = evidence.part.along
    lines = evidence.lines()
    if len(evidence.tags) == 1:
        yield "Only one device was measured, so there is no crossover between devices to look for."
    for case, metric in itertools.product(by_case(evidence.sound), evidence.metrics):
        curves = {
            f"the {tag}": {row.number(along): row.samples(metric) for row in rows}
            for (tag, each), rows in lines.items()
            if each == case
        }
        opening = MEASURES[metric].capitalize() + evidence.with_case(case)
        for a, b in itertools.combinations(curves, 2):
            yield f"{opening}: {race(a, curves[a], b, curves[b], along).clause}"


def against_numpy(evidence: PartEvidence) -> Iterator[str]:
    """Whether porting pays: the kernel end to end, against the manifest's own Python reference."""
    timed = [(baseline, baseline.wall) for baseline in evidence.result.baselines if baseline.wall]
    if not timed:
        return
    along = evidence.part.along
    baseline, samples = max(
        timed, key=lambda pair: (pair[0].spec.items or 1) * (pair[0].spec.steps or 1)
    )
    spec = baseline.spec
    same = [
        row
        for row in evidence.sound
        if row.size == (spec.items or 1, spec.steps or 1) and row.point.spec.params == spec.params
    ]
    text = f"Without porting, the reference ({baseline.label}) takes {duration(samples.median_ms)}"
    text += f" for {setting_text(along, axis_value(spec, along))}." if len(timed) > 1 else "."
    for tag, rows in by_device(same).items():
        best = fastest(rows, "wall")
        who = f"the {tag} at its best" if len(rows) > 1 else f"the {tag}"
        text += f" End to end, {who} is {versus(best.samples('wall'), samples)} that."
    yield text
    curve = {}
    for each, wall in timed:
        value = axis_value(each.spec, along)
        if not isinstance(value, str):
            curve[value] = wall
    if evidence.part.chart != "lines" or len(curve) < 2:
        return
    for (tag, case), rows in evidence.lines().items():
        if case == evidence.rows[0].case:
            ours = {row.number(along): row.samples("wall") for row in rows}
            found = race(f"the {tag}", ours, "NumPy", curve, along)
            yield f"The {tag} against NumPy: {found.clause}"
