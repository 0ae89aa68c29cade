"""From the first case to the fastest right one, and the change that gained the most on the way."""

import itertools
from collections.abc import Iterator

from clviz.analysis.noise import ratio_of
from clviz.model.units import percent
from clviz.studies.answers.evidence import (
    MEASURES,
    PartEvidence,
    Row,
    by_device,
    fastest,
    largest,
    versus,
)

_SPENT = {
    "idle": "with the device idle, waiting for the host",
    "kernel": "in the kernel",
    "write": "writing to the device",
    "read": "reading back",
}


def _spent(row: Row) -> str:
    timing = row.point.timing
    assert timing
    phase = max(_SPENT, key=lambda phase: timing.phases_ms.get(phase, 0.0))
    return f"{percent(timing.phases_ms.get(phase, 0.0), timing.wall_ms)} of it {_SPENT[phase]}"


def answer(evidence: PartEvidence) -> Iterator[str]:
    metric = evidence.part.time
    for tag, rows in by_device(largest(evidence.sound)).items():
        first = rows[0]
        best = fastest(rows, metric)
        text = f"On the {tag}, “{first.case}” takes {first.took(metric)} {MEASURES[metric]}"
        text += f", {_spent(first)}." if metric == "wall" else "."
        if (
            ratio_of(first.samples(metric).values_ms, best.samples(metric).values_ms).change
            == "faster"
        ):
            text += (
                f" The fastest sound case, “{best.case}”, takes {best.took(metric)}, which is "
                f"{versus(best.samples(metric), first.samples(metric))} that."
            )
        elif len(rows) > 1:
            text += " No other sound case is clearly faster."
        steps = [
            (a, b)
            for a, b in itertools.pairwise(rows)
            if ratio_of(a.samples(metric).values_ms, b.samples(metric).values_ms).change == "faster"
        ]
        if steps and len(rows) > 2:
            a, b = max(steps, key=lambda step: step[0].ms(metric) / step[1].ms(metric))
            text += f" The largest step: “{b.case}” is {versus(b.samples(metric), a.samples(metric))} “{a.case}”."
        yield text
