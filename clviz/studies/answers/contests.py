"""Answers that set cases or devices against each other, on the same work."""

import itertools
from collections.abc import Iterator

from clviz.model.timing import Metric
from clviz.model.units import duration, percent
from clviz.studies.answers.evidence import (
    MEASURES,
    PartEvidence,
    Row,
    by_case,
    by_device,
    fastest,
    largest,
    versus,
)


def _against(row: Row, first: Row, metric: Metric) -> str:
    verdict = versus(row.samples(metric), first.samples(metric))
    return (
        f"“{row.case}” is {verdict} “{first.case}” ({row.took(metric)} against "
        f"{first.took(metric)})"
    )


def _at_the_ends(rows: list[Row], first: list[Row], along: str, metric: Metric) -> list[str]:
    """A case against the first, at the lowest and highest values that they share."""
    shared = [(a, b) for a in rows for b in first if a.at(along) == b.at(along)]
    if len(shared) > 2:
        shared = [shared[0], shared[-1]]
    return [f"at {a.setting(along)}, {_against(a, b, metric)}" for a, b in shared]


def cases(evidence: PartEvidence) -> Iterator[str]:
    """Each case against the first, on each device: at their best, or at the ends of the axis."""
    along = evidence.part.along
    # A parameter changes the work, so only equal values compare. A launch setting is free to
    # choose.
    matched = evidence.part.chart == "lines" and along.startswith("params.")
    # A ladder has given the part's own measure already.
    metric = evidence.metrics[-1] if "ladder" in evidence.part.answers else evidence.metrics[0]
    for tag, rows in by_device(largest(evidence.sound)).items():
        first, *others = by_case(rows).values()
        opening = f"On the {tag}, {MEASURES[metric]}"
        if matched:
            for other in others:
                if ends := _at_the_ends(other, first, along, metric):
                    yield f"{opening}: {'; '.join(ends)}."
        elif others:
            if len(first) > 1:
                opening += " and each at its best"
            best = fastest(first, metric)
            contests = (_against(fastest(other, metric), best, metric) for other in others)
            yield f"{opening}: {'; '.join(contests)}."


def _contest(a: Row, b: Row, metric: Metric) -> str:
    a, b = sorted((a, b), key=lambda row: row.ms(metric))
    verdict = versus(a.samples(metric), b.samples(metric))
    return (
        f"the {a.tag} is {verdict} the {b.tag} {MEASURES[metric]} ({a.took(metric)} against "
        f"{b.took(metric)})"
    )


def devices(evidence: PartEvidence) -> Iterator[str]:
    """Which device is faster: as first written, and with each at its best."""
    rows = largest(evidence.sound)
    time = evidence.part.time
    if len(evidence.tags) == 1:
        if len(by_case(rows)) == 1:
            best = fastest(rows, time)
            yield f"On the {best.tag}, it takes {best.took(time)} {MEASURES[time]} at best."
        yield "Only one device was measured, so this cannot say which device is faster."
    for ours, theirs in itertools.combinations(by_device(rows).values(), 2):
        first = ours[0].case
        several = len(ours) > 1 or len(theirs) > 1
        a = by_case(ours)[first]
        b = by_case(theirs).get(first, [])
        if several and len(a) == len(b) == 1:
            yield f"With “{first}”, {_contest(a[0], b[0], time)}."
        text = ", and ".join(
            _contest(fastest(ours, metric), fastest(theirs, metric), metric)
            for metric in evidence.metrics
        )
        if several:
            text = f"With each at its best, {text}"
        yield f"{text[0].upper()}{text[1:]}."


_SPENT = {
    "idle": "with the device idle, waiting for the host",
    "kernel": "in the kernel",
    "write": "writing to the device",
    "read": "reading back",
}
EARLY = 0.98  # of the honest time: a clock that stops sooner has missed some of the work


def _spent(row: Row) -> str:
    timing = row.point.program_timing
    assert timing
    phase = max(_SPENT, key=lambda phase: timing.phases_ms.get(phase, 0.0))
    return f"{percent(timing.phases_ms.get(phase, 0.0), timing.wall_ms)} of it {_SPENT[phase]}"


def _gains(before: Row, after: Row, metric: Metric) -> bool:
    return after.samples(metric).against(before.samples(metric)).change == "faster"


def ladder(evidence: PartEvidence) -> Iterator[str]:
    """From the first case to the fastest right one, and the change that gained the most."""
    metric = evidence.part.time
    for tag, rows in by_device(largest(evidence.sound)).items():
        first = rows[0]
        best = fastest(rows, metric)
        text = f"On the {tag}, “{first.case}” takes {first.took(metric)} {MEASURES[metric]}"
        text += f", {_spent(first)}." if metric == "wall" else "."
        if _gains(first, best, metric):
            text += (
                f" The fastest sound case, “{best.case}”, takes {best.took(metric)}, which is "
                f"{versus(best.samples(metric), first.samples(metric))} that."
            )
        elif len(rows) > 1:
            text += " No other sound case is clearly faster."
        steps = [(a, b) for a, b in itertools.pairwise(rows) if _gains(a, b, metric)]
        if steps and len(rows) > 2:
            a, b = max(steps, key=lambda step: step[0].ms(metric) / step[1].ms(metric))
            text += (
                f" The largest step: “{b.case}” is {versus(b.samples(metric), a.samples(metric))} "
                f"“{a.case}”."
            )
        yield text


def finish(evidence: PartEvidence) -> Iterator[str]:
    """What a final finish() costs: by the host's clock, and until the work is really done."""
    for tag, rows in by_device(evidence.measured).items():
        for finished in (row for row in rows if row.point.spec.finish == "end"):
            twin = finished.point.spec.model_copy(update={"finish": "never"})
            bare = next((row for row in rows if row.point.spec == twin), None)
            if bare is None or bare.point.timing is None:
                continue
            timing = bare.point.timing.without_measuring()
            text = (
                f"On the {tag}, with no finish(), the host's clock stops after "
                f"{duration(timing.apparent_ms)}"
            )
            if timing.apparent_ms < EARLY * timing.wall_ms:
                text += (
                    f", which is {duration(timing.wall_ms - timing.apparent_ms)} before the work "
                    "ends."
                )
            else:
                text += (
                    f", within {1 - EARLY:.0%} of the end of the work, so little is left for "
                    "finish() to wait for."
                )
            yield (
                f"{text} Timed to the end of the work, the run with finish() is "
                f"{versus(finished.samples('wall'), bare.samples('wall'))} the one without "
                f"({duration(finished.ms('wall'))} against {duration(bare.ms('wall'))})."
            )
