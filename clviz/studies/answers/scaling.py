"""How the time changes from one end of the part's axis to the other."""

from collections.abc import Iterator

from clviz.model.units import rate
from clviz.studies.answers.evidence import MEASURES, PartEvidence, times, versus


def answer(evidence: PartEvidence) -> Iterator[str]:
    along = evidence.part.along
    metric = evidence.part.time
    for (tag, case), rows in evidence.lines().items():
        if len(rows) < 2:
            continue
        first = rows[0]
        last = rows[-1]
        text = f"{evidence.where(tag, case)}, "
        if along in ("items", "steps"):
            unit = " item-steps" if last.size[1] > 1 else " items"
            speed = (
                rate(last.point.work / last.ms(metric) * 1e3, "").removesuffix("/s").rstrip()
                + f"{unit}/s"
            )
            yield (
                f"{text}{times(last.point.work / first.point.work)} the work takes "
                f"{times(last.ms(metric) / first.ms(metric))} the time {MEASURES[metric]}: {first.took(metric)} for "
                f"{first.setting(along)}, and {last.took(metric)} for {last.setting(along)} ({speed})."
            )
        else:
            yield (
                f"{text}{last.setting(along)} is {versus(last.samples(metric), first.samples(metric))} "
                f"{first.setting(along)} {MEASURES[metric]} ({last.took(metric)} against {first.took(metric)})."
            )
