"""What a final finish() costs: by the host's clock, and until the work is really done."""

from collections.abc import Iterator

from clviz.model.units import duration
from clviz.studies.answers.evidence import PartEvidence, by_device, versus

EARLY = 0.98


def answer(evidence: PartEvidence) -> Iterator[str]:
    for tag, rows in by_device(evidence.measured).items():
        for finished in (row for row in rows if row.point.spec.finish == "end"):
            twin = finished.point.spec.model_copy(update={"finish": "never"})
            if (
                not (bare := next((row for row in rows if row.point.spec == twin), None))
                or not bare.point.timing
            ):
                continue
            timing = bare.point.timing
            text = f"On the {tag}, with no finish(), the host's clock stops after {duration(timing.apparent_ms)}"
            if timing.apparent_ms < EARLY * timing.wall_ms:
                text += f", which is {duration(timing.wall_ms - timing.apparent_ms)} before the work ends."
            else:
                text += f", within {1 - EARLY:.0%} of the end of the work, so little is left for finish() to wait for."
            yield (
                f"{text} Timed to the end of the work, the run with finish() is "
                f"{versus(finished.samples('wall'), bare.samples('wall'))} the one without "
                f"({duration(finished.ms('wall'))} against {duration(bare.ms('wall'))})."
            )
