"""What every part says whatever its answers: which points have no time, and which were left out as wrong."""

from collections.abc import Iterator

from clviz.model.units import count
from clviz.studies.answers.evidence import PartEvidence, Row

MOST_REASONS = 6


def shortfalls(evidence: PartEvidence) -> Iterator[str]:
    told = "hazards" in evidence.part.answers
    part = evidence.part
    reasons: dict[tuple[str, str, str], list[Row]] = {}
    for row in evidence.rows:
        if row.point.status != "measured" or (row.point.faulty and not told):
            reasons.setdefault((row.tag, row.case, row.point.outcome), []).append(row)
    for (tag, case, outcome), (first, *others) in list(reasons.items())[:MOST_REASONS]:
        place = f" at {first.setting(part.along)}" * (part.chart == "lines")
        place += f", like {count(len(others), 'more point')}," * bool(others)
        what = (
            f"{outcome}, so its time does not count"
            if first.point.wall
            else f"not measured ({outcome})"
        )
        yield f"On the {tag}, “{case}”{place} is {what}. {first.point.remark}"
    if len(reasons) > MOST_REASONS:
        yield f"{count(len(reasons) - MOST_REASONS, 'more case')} failed or came out wrong."
    for reason in dict.fromkeys(
        baseline.reason for baseline in evidence.result.baselines if baseline.reason
    ):
        yield f"NumPy was not timed. {reason}"
