"""Answers about whether the output was right, and remarks on what could not be measured."""

from collections.abc import Iterator

import numpy as np

from clviz.analysis.outputs.tolerance import ulps
from clviz.model.run import Run
from clviz.model.units import count
from clviz.studies.answers.evidence import PartEvidence, Row, by_device, listed
from clviz.studies.result import Ulps


def _verdict_sentence(verdict: str, chosen: list[Row], total: int) -> str:
    cases = list(dict.fromkeys(f"“{row.case}”" for row in chosen))
    if len(chosen) == total > 1:
        subject = "every case is"
    elif verdict == "ok" and len(cases) > 3:
        subject = f"{len(cases)} other cases are"
    elif len(cases) > 1:
        subject = f"{listed(cases)} are"
    else:
        subject = f"{cases[0]} is"
    first = chosen[0].point
    if not first.faulty:
        return f"{subject} {verdict}."
    which = f" In {cases[0]}:" if len(cases) > 1 else ""
    return f"{subject} {verdict}.{which} {first.remark}"


def hazards(evidence: PartEvidence) -> Iterator[str]:
    """Which cases gave wrong or unsafe output on each device, in the verdict's own words."""
    for tag, rows in by_device(evidence.measured).items():
        sentences = []
        for verdict in ("corrupt", "unsafe", "ok", "unchecked"):
            if chosen := [row for row in rows if row.point.verdict == verdict]:
                sentences.append(_verdict_sentence(verdict, chosen, len(rows)))
        yield f"On the {tag}, {' '.join(sentences)}"


def ulps_of(run: Run, case: str) -> Iterator[Ulps]:
    """For each floating-point channel that has a reference."""
    for name, channel in run.channels.items():
        if channel.expected is None or channel.values.dtype.kind != "f":
            continue
        ours = np.ascontiguousarray(channel.values[: len(channel.expected)])
        theirs = np.ascontiguousarray(channel.expected[: len(ours)], ours.dtype)
        finite = np.isfinite(ours) & np.isfinite(theirs)
        apart = ulps(ours[finite], theirs[finite])
        yield Ulps(
            device=run.plan.device.key,
            case=case,
            output=name,
            largest=int(apart.max(initial=0)),
            mean=float(apart.mean()) if len(apart) else 0.0,
            exact_share=float((apart == 0).sum() / max(ours.size, 1)),
            non_finite=int((np.isfinite(theirs) & ~finite).sum()),
        )


def _worst(found: list[Ulps]) -> str:
    most = max(each.largest for each in found)
    broken = sum(each.non_finite for each in found)
    names = [each.output for each in found if each.largest == most]
    text = "matches to the last bit"
    if most:
        text = f"is off by up to {count(most, 'ULP')} ({listed(names)})"
    if broken:
        text += f" apart from {count(broken, 'value')} with no finite result"
    return text


def precision(evidence: PartEvidence) -> Iterator[str]:
    """How far each case's results lie from the reference, in units in the last place."""
    for tag, rows in by_device(evidence.measured).items():
        cases: dict[str, list[Ulps]] = {}
        for each in evidence.result.ulps:
            if each.device == rows[0].device.key:
                cases.setdefault(each.case, []).append(each)
        if cases:
            parts = (f"“{case}” {_worst(found)}" for case, found in cases.items())
            yield f"On the {tag}, against the rounded reference: {'; '.join(parts)}."
        else:
            yield f"On the {tag}, no floating-point output had a reference to count ULPs from."


MOST_REASONS = 6


def shortfalls(evidence: PartEvidence) -> Iterator[str]:
    """What every part says: which points have no time, and which were left out as wrong."""
    told = "hazards" in evidence.part.answers
    part = evidence.part
    reasons: dict[tuple[str, str, str], list[Row]] = {}
    for row in evidence.rows:
        if row.point.status != "measured" or (row.point.faulty and not told):
            reasons.setdefault((row.tag, row.case, row.point.outcome), []).append(row)
    for (tag, case, outcome), (first, *others) in list(reasons.items())[:MOST_REASONS]:
        place = f" at {first.setting(part.along)}" if part.chart == "lines" else ""
        if others:
            place += f", like {count(len(others), 'more point')},"
        what = f"not measured ({outcome})"
        if first.point.wall:
            what = f"{outcome}, so its time does not count"
        yield f"On the {tag}, “{case}”{place} is {what}. {first.point.remark}"
    if len(reasons) > MOST_REASONS:
        yield f"{count(len(reasons) - MOST_REASONS, 'more case')} failed or came out wrong."
    baselines = evidence.result.baselines
    for reason in dict.fromkeys(each.reason for each in baselines if each.reason):
        yield f"NumPy was not timed. {reason}"
