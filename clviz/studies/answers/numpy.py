"""Whether porting pays: the kernel end to end, against the manifest's own Python reference."""

from collections.abc import Iterator

from clviz.model.units import duration
from clviz.studies.answers.crossover import clause
from clviz.studies.answers.evidence import PartEvidence, by_device, fastest, versus
from clviz.sweeps.axes import axis_value, setting_text
from clviz.sweeps.crossover import race


def answer(evidence: PartEvidence) -> Iterator[str]:
    timed = [(baseline, baseline.wall) for baseline in evidence.result.baselines if baseline.wall]
    if not timed:
        return
    along = evidence.part.along
    baseline, samples = max(
        timed, key=lambda pair: (pair[0].spec.items or 1) * (pair[0].spec.steps or 1)
    )
    spec = baseline.spec
    same = [
        row
        for row in evidence.sound
        if row.size == (spec.items or 1, spec.steps or 1) and row.point.spec.params == spec.params
    ]
    text = f"Without porting, the reference ({baseline.label}) takes {duration(samples.median_ms)}"
    text += f" for {setting_text(along, axis_value(spec, along))}." if len(timed) > 1 else "."
    for tag, rows in by_device(same).items():
        best = fastest(rows, "wall")
        text += f" End to end, the {tag}{' at its best' * (len(rows) > 1)} is {versus(best.samples('wall'), samples)} that."
    yield text
    curve = {
        x: wall for each, wall in timed if not isinstance(x := axis_value(each.spec, along), str)
    }
    for (tag, case), rows in (
        evidence.lines().items() if evidence.part.chart == "lines" and len(curve) > 1 else ()
    ):
        if case == evidence.rows[0].case:
            ours = {row.number(along): row.samples("wall") for row in rows}
            yield f"The {tag} against NumPy: {clause(race(f'the {tag}', ours, 'NumPy', curve, along))}"
