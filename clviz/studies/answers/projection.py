"""Is it worth it? Streaming projected to a size that was not measured, against leaving the data on the host."""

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
)
from clviz.studies.answers.projection_check import MODES
from clviz.studies.projection import Projection, project, read_size

CLEAR = 1.5  # two projections that may each be a quarter out must differ by this much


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
    """For each device and kind of host memory that streamed: its fastest mode, at the largest size measured."""
    sizes = evidence.part.projection
    data_bytes = read_size(sizes.data, "The data size")
    cap_bytes = read_size(sizes.device_memory, "The device memory")
    kept = [
        row
        for row in evidence.sound
        if (run := evidence.runs.get(row.point.run_key)) and run.plan.stream
    ]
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
        return f"Not worth it for one pass over the data: streaming would be {times(ratio)} slower than {rival}."
    if ratio < 1 / CLEAR:
        return f"Worth it: streaming would be {times(1 / ratio)} faster than {rival}."
    return f"Too close to call: streaming would take {times(ratio)} the time of {rival}."


def answer(evidence: PartEvidence) -> Iterator[str]:
    sizes = evidence.part.projection
    small_print = list[str]()
    for outlook in outlooks(evidence):
        found = outlook.projection
        text = (
            f"Projection, not a measurement: {sizes.data.strip()} through {sizes.device_memory.strip()} of the "
            f"{outlook.tag}'s memory, {MODES[outlook.mode]} from {outlook.memory} memory, would take about "
            f"{duration(found.wall_ms)} in {count(found.pieces, 'piece')}, "
            f"{percent(found.phases_ms['write'] + found.phases_ms['read'], found.wall_ms)} of it in transfers."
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
        small_print.append(
            " ".join(
                (
                    f"The projection for {outlook.memory} memory is scaled from {measured}.",
                    *found.caveats,
                )
            )
        )
    yield from small_print
