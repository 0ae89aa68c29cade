"""Answers about streaming: what overlap gained, and what far more data would take."""

from collections.abc import Iterator
from dataclasses import dataclass

from clviz.model.units import count, duration, percent, size
from clviz.studies.answers.evidence import (
    PartEvidence,
    by_device,
    by_route,
    fastest,
    largest,
    times,
    versus,
)
from clviz.studies.projection import Projection, overlap_ms, project, read_size, streamed_bytes
from clviz.sweeps.comparison import signed_share


def overlap(evidence: PartEvidence) -> Iterator[str]:
    """What double buffering gained over streaming one piece at a time."""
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
                f"({double.took('wall')} against {serial.took('wall')}). Its two queues were both "
                f"at work for {percent(overlap_ms(run.events), shown_ms)} of the time."
            )


CLEAR = 1.5  # two projections that may each be a quarter out must differ by this much
MODES = {"serial": "one piece at a time", "double": "double-buffered"}


@dataclass(frozen=True)
class Outlook:
    """All of it is worked out, and none of it measured."""

    tag: str
    kind: str
    mode: str
    memory: str
    projection: Projection
    rivals_ms: dict[str, float]  # ways to do the same work where the data already is


def outlooks(evidence: PartEvidence) -> Iterator[Outlook]:
    """For each device and kind of host memory that streamed: its fastest mode at the top size."""
    sizes = evidence.part.projection
    data_bytes = read_size(sizes.data, "The data size")
    cap_bytes = read_size(sizes.device_memory, "The device memory")
    kept = [row for row in evidence.sound if evidence.streamed_run(row)]
    in_place = [
        row for row in evidence.sound if row.device.kind == "cpu" and row.point.spec.stream == "off"
    ]
    for (tag, memory), rows in by_route(kept).items():
        run = evidence.runs[fastest(largest(rows), "wall").point.run_key]
        assert run.plan.stream
        items = data_bytes / run.plan.stream.item_bytes
        rivals = {}
        for host, found in by_device(in_place).items():
            row = fastest(largest(found), "kernel")
            rivals[f"the {host}'s kernel alone"] = row.ms("kernel") * items / row.size[0]
        for baseline in sorted(evidence.result.baselines, key=lambda each: each.spec.items or 1):
            if baseline.wall:
                rivals["NumPy"] = baseline.wall.median_ms * items / (baseline.spec.items or 1)
        yield Outlook(
            tag,
            run.plan.device.kind,
            run.plan.spec.stream,
            memory,
            project(run, data_bytes, cap_bytes),
            rivals,
        )


def worth(outlook: Outlook) -> str:
    rival = min(outlook.rivals_ms, key=outlook.rivals_ms.__getitem__)
    ratio = outlook.projection.wall_ms / max(outlook.rivals_ms[rival], 1e-9)
    if ratio > CLEAR:
        return (
            f"Not worth it for one pass over the data: streaming would be {times(ratio)} slower "
            f"than {rival}."
        )
    if ratio < 1 / CLEAR:
        return f"Worth it: streaming would be {times(1 / ratio)} faster than {rival}."
    return f"Too close to call: streaming would take {times(ratio)} the time of {rival}."


def projection(evidence: PartEvidence) -> Iterator[str]:
    """Is it worth it? Streaming at a size that was not measured, against staying on the host."""
    sizes = evidence.part.projection
    small_print = []
    for outlook in outlooks(evidence):
        found = outlook.projection
        transfers_ms = found.phases_ms["write"] + found.phases_ms["read"]
        text = (
            f"Projection, not a measurement: {sizes.data.strip()} through "
            f"{sizes.device_memory.strip()} of the {outlook.tag}'s memory, {MODES[outlook.mode]} "
            f"from {outlook.memory} memory, would take about {duration(found.wall_ms)} in "
            f"{count(found.pieces, 'piece')}, {percent(transfers_ms, found.wall_ms)} of it in "
            "transfers."
        )
        if outlook.rivals_ms:
            rivals = ", and ".join(
                f"{name} {duration(ms)}" for name, ms in outlook.rivals_ms.items()
            )
            text += f" With the data left on the host, the projections are: {rivals}."
        if outlook.kind == "cpu":
            text += " It was streamed to a CPU, so this cannot say whether a GPU is worth it."
        elif outlook.rivals_ms:
            text += f" {worth(outlook)}"
        yield text
        measured = f"{size(found.measured_bytes)} streamed in {duration(found.measured_ms)}"
        basis = f"The projection for {outlook.memory} memory is scaled from {measured}."
        small_print.append(" ".join((basis, *found.caveats)))
    yield from small_print


def projection_check(evidence: PartEvidence) -> Iterator[str]:
    """How well the projection does where it can be tested: from the smallest run to the largest."""
    for (tag, memory), rows in by_route(evidence.sound).items():
        runs = list(filter(None, map(evidence.streamed_run, rows)))
        runs.sort(key=streamed_bytes)
        for mode, words in MODES.items():
            chosen = [run for run in runs if run.plan.spec.stream == mode]
            if len(set(map(streamed_bytes, chosen))) < 2:
                continue
            small, *_, large = chosen
            assert large.plan.stream
            cap_bytes = large.plan.stream.cap_bytes
            projected_ms = project(small, streamed_bytes(large), cap_bytes).wall_ms
            yield (
                f"A test of the projection on the {tag}, {words} from {memory} memory: from "
                f"{size(streamed_bytes(small))} it gives {duration(projected_ms)} for "
                f"{size(streamed_bytes(large))}, which then took "
                f"{duration(large.timing.program_ms)}. The error is "
                f"{signed_share(projected_ms / large.timing.program_ms)}."
            )
