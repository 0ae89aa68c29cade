"""Each case against the first, on each device: at their best, or where the part's axis starts and ends."""

from collections.abc import Iterator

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
from clviz.sweeps.result import Metric


def _against(row: Row, first: Row, metric: Metric) -> str:
    verdict = versus(row.samples(metric), first.samples(metric))
    return f"“{row.case}” is {verdict} “{first.case}” ({row.took(metric)} against {first.took(metric)})"


def answer(evidence: PartEvidence) -> Iterator[str]:
    along = evidence.part.along
    # A parameter changes the work, so only equal values compare. A launch setting is free to choose.
    matched = evidence.part.chart == "lines" and along.startswith("params.")
    for metric in (
        evidence.metrics[-1:] if "ladder" in evidence.part.answers else evidence.metrics[:1]
    ):
        for tag, rows in by_device(largest(evidence.sound)).items():
            first, *others = by_case(rows).values()
            opening = f"On the {tag}, {MEASURES[metric]}"
            if matched:
                for other in others:
                    shared = [(a, b) for a in other for b in first if a.at(along) == b.at(along)]
                    ends = [
                        f"at {a.setting(along)}, {_against(a, b, metric)}"
                        for a, b in shared[:1] + shared[1:][-1:]
                    ]
                    yield from [f"{opening}: {'; '.join(ends)}."] if ends else []
            elif others:
                contests = (
                    _against(fastest(other, metric), fastest(first, metric), metric)
                    for other in others
                )
                yield f"{opening}{' and each at its best' * (len(first) > 1)}: {'; '.join(contests)}."
