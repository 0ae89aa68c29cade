"""The fastest value on the part's axis for each device and case, and how the two ends compare with it."""

from collections.abc import Iterator

from clviz.studies.answers.evidence import MEASURES, PartEvidence, fastest, listed, versus
from clviz.sweeps.axes import value_text


def answer(evidence: PartEvidence) -> Iterator[str]:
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
        told = (
            f"{listed(names)} {'are' if names[1:] else 'is'} {verdict} that"
            for verdict, names in ends.items()
        )
        yield (
            f"{evidence.where(tag, case)}, the lowest time {MEASURES[metric]} is {best.took(metric)}, "
            f"at {best.setting(along)}. Of the values measured, {'; '.join(told)}."
        )
