"""For each case, where one device overtakes another."""

import itertools
from collections.abc import Iterator

from clviz.studies.answers.evidence import MEASURES, PartEvidence, by_case
from clviz.sweeps.crossover import Race, race


def clause(found: Race) -> str:
    """Its text, fit to follow a colon."""
    text = found.text.removeprefix("Crossover: ").replace(": ", "; ", not found.crossovers)
    return text[0].lower() + text[1:] if text.startswith(("No ", "The ")) else text


def answer(evidence: PartEvidence) -> Iterator[str]:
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
        opening = MEASURES[metric].capitalize() + f", with “{case}”" * (
            len(by_case(evidence.rows)) > 1
        )
        for a, b in itertools.combinations(curves, 2):
            yield f"{opening}: {clause(race(a, curves[a], b, curves[b], along))}"
