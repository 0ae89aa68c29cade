"""Which device is faster: as first written, and with each at its best."""

from collections.abc import Iterator

from clviz.studies.answers.evidence import (
    MEASURES,
    PartEvidence,
    Row,
    by_case,
    by_device,
    fastest,
    largest,
    pairs,
    versus,
)
from clviz.sweeps.result import Metric


def _contest(a: Row, b: Row, metric: Metric) -> str:
    a, b = sorted((a, b), key=lambda row: row.ms(metric))
    verdict = versus(a.samples(metric), b.samples(metric))
    return f"the {a.tag} is {verdict} the {b.tag} {MEASURES[metric]} ({a.took(metric)} against {b.took(metric)})"


def answer(evidence: PartEvidence) -> Iterator[str]:
    rows = largest(evidence.sound)
    devices = by_device(rows)
    if len(evidence.tags) == 1:
        for row in [fastest(rows, evidence.part.time)] if len(by_case(rows)) == 1 else []:
            yield f"On the {row.tag}, it takes {row.took(evidence.part.time)} {MEASURES[evidence.part.time]} at best."
        yield "Only one device was measured, so this cannot say which device is faster."
    for (_, ours), (_, theirs) in pairs(devices):
        first = ours[0].case
        several = len(ours) > 1 or len(theirs) > 1
        a, b = ([row for row in side if row.case == first] for side in (ours, theirs))
        if several and len(a) == len(b) == 1:
            yield f"With “{first}”, {_contest(a[0], b[0], evidence.part.time)}."
        contests = [
            _contest(fastest(ours, metric), fastest(theirs, metric), metric)
            for metric in evidence.metrics
        ]
        text = "With each at its best, " * several + ", and ".join(contests)
        yield f"{text[0].upper()}{text[1:]}."
