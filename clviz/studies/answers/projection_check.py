"""How well the projection does where it can be tested: from the smallest streamed run to the largest."""

from collections.abc import Iterator

from clviz.model.units import duration, size
from clviz.studies.answers.evidence import PartEvidence, by_route
from clviz.studies.projection import project, streamed_bytes
from clviz.sweeps.comparison import signed_share

MODES = {"serial": "one piece at a time", "double": "double-buffered"}


def answer(evidence: PartEvidence) -> Iterator[str]:
    for (tag, memory), rows in by_route(evidence.sound).items():
        runs = [
            run for row in rows if (run := evidence.runs.get(row.point.run_key)) and run.plan.stream
        ]
        for mode, words in MODES.items():
            chosen = sorted(
                (run for run in runs if run.plan.spec.stream == mode), key=streamed_bytes
            )
            if len(chosen) < 2 or streamed_bytes(small := chosen[0]) == streamed_bytes(
                large := chosen[-1]
            ):
                continue
            assert large.plan.stream
            projected_ms = project(
                small, streamed_bytes(large), large.plan.stream.cap_bytes
            ).wall_ms
            yield (
                f"A test of the projection on the {tag}, {words} from {memory} memory: "
                f"from {size(streamed_bytes(small))} it gives "
                f"{duration(projected_ms)} for {size(streamed_bytes(large))}, which then took "
                f"{duration(large.timing.wall_ms)}. The error is {signed_share(projected_ms / large.timing.wall_ms)}."
            )
