"""How far each case's results lie from the reference, in units in the last place."""

from collections.abc import Iterator

import numpy as np

from clviz.analysis.outputs.tolerance import ulps
from clviz.model.run import Run
from clviz.model.units import count
from clviz.studies.answers.evidence import PartEvidence, by_device, listed
from clviz.studies.result import Ulps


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
    text = (
        f"is off by up to {count(most, 'ULP')} ({listed(names)})"
        if most
        else "matches to the last bit"
    )
    return text + f" apart from {count(broken, 'value')} with no finite result" * bool(broken)


def answer(evidence: PartEvidence) -> Iterator[str]:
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
