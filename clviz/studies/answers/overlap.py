"""What double buffering gained over streaming one piece at a time."""

from collections.abc import Iterator

from clviz.model.units import percent, size
from clviz.studies.answers.evidence import PartEvidence, by_route, largest, versus
from clviz.studies.projection import overlap_ms, streamed_bytes


def answer(evidence: PartEvidence) -> Iterator[str]:
    streamed = [row for row in evidence.sound if row.point.spec.stream != "off"]
    for (tag, _), rows in by_route(streamed).items():
        modes = {row.point.spec.stream: row for row in largest(rows)}
        serial = modes.get("serial")
        double = modes.get("double")
        if serial and double and (run := evidence.runs.get(double.point.run_key)):
            shown_ms = run.timings[run.shown_repeat].wall_ms
            yield (
                f"On the {tag}, for {size(streamed_bytes(run))}, double buffering is "
                f"{versus(double.samples('wall'), serial.samples('wall'))} one piece at a time "
                f"({double.took('wall')} against {serial.took('wall')}). Its two queues were both at work for "
                f"{percent(overlap_ms(run.events), shown_ms)} of the time."
            )
