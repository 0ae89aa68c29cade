"""Works out what streaming would take at a size that was not measured."""

import math
import re
from typing import Literal

import numpy as np

from clviz.analysis.time.breakdown import covered_ns
from clviz.model.base import Array, Frozen
from clviz.model.errors import InputError
from clviz.model.events import PHASE_OPS, EventLog, Op, is_command
from clviz.model.plan import StreamPlan
from clviz.model.remedy import Remedy
from clviz.model.run import Run
from clviz.model.units import count, duration, size

_PREFIXES = "kmgtp"
LEAST_PIECES = 4  # with fewer, the start and the end of the pipeline are all that was measured


def read_size(text: str, what: str) -> int:
    """A size as people type it, in bytes. A GB is 10⁹ bytes and a GiB is 2³⁰."""
    number = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,4}|[0-9]{1,15})(?:\.[0-9]{1,9})?"
    match = re.fullmatch(
        rf"\s*({number})\s*(?:([{_PREFIXES}])(i?)b?|b)\s*", text, re.IGNORECASE | re.ASCII
    )
    if match:
        power = _PREFIXES.index(match[2].lower()) + 1 if match[2] else 0
        base = 1024 if match[3] else 1000
        size_bytes: int = round(float(match[1].replace(",", "")) * base**power)
        if 0 < size_bytes < 2**70:
            return size_bytes
    raise InputError(
        f"{what} cannot be '{text[:40]}'. Give a number above zero and a unit, such as 30 GB or "
        "512 MiB."
    )


class Projection(Frozen):
    """Worked out, not measured. Wherever a figure of it is shown, say so."""

    label: Literal["projection"] = "projection"
    data_bytes: int
    cap_bytes: int
    pieces: int
    wall_ms: float
    wall_range_ms: tuple[float, float]  # from the quartiles of the measured repeats
    phases_ms: dict[str, float]  # they sum to the wall time
    measured_bytes: int
    measured_ms: float
    caveats: tuple[str, ...]

    @property
    def text(self) -> str:
        return (
            f"Projection, not a measurement: {size(self.data_bytes)} through "
            f"{size(self.cap_bytes)} of device memory would take about {duration(self.wall_ms)}, "
            f"in {count(self.pieces, 'piece')}. It is scaled from {size(self.measured_bytes)} "
            f"streamed in {duration(self.measured_ms)}."
        )


def streamed_bytes(run: Run) -> int:
    """The size of a streamed run's data: every buffer that is split, inputs and outputs alike."""
    return run.plan.items * _stream_of(run).item_bytes


def overlap_ms(log: EventLog) -> float:
    """For how long commands from two queues were running at once."""
    commands = log.rows[is_command(log.rows)]
    queues = [commands[commands["queue"] == queue] for queue in np.unique(commands["queue"])]
    apart_ns = sum(covered_ns(queue["start"], queue["end"]) for queue in queues)
    return (apart_ns - covered_ns(commands["start"], commands["end"])) / 1e6


def project(run: Run, data_bytes: int, cap_bytes: int | None = None) -> Projection:
    """The same kernel, device and mode on `data_bytes`, within `cap_bytes` or the run's own cap.

    Transfers and kernels grow with the data, and idle time with the number of pieces. Buffers that
    stay on the device are written once, and the pipeline fills and drains once, in a time that
    grows with the piece.
    """
    stream = _stream_of(run)
    timing = run.program_timing
    if timing.estimated or not len(run.events):
        raise InputError(
            "This run did not finish, so there is nothing to project from. Run it again."
        )
    if not 0 < data_bytes < 2**80:
        raise InputError(
            f"Cannot project to a data size of {data_bytes} bytes. Try a size such as 30 GB."
        )
    measured_piece_bytes = stream.piece_items * stream.item_bytes
    piece_bytes = measured_piece_bytes
    if cap_bytes is not None and cap_bytes != stream.cap_bytes:
        slots = 2 if run.plan.spec.stream == "double" else 1
        piece_bytes = (cap_bytes - stream.resident_bytes) // slots
        if piece_bytes < stream.item_bytes:
            least = size(stream.resident_bytes + slots * stream.item_bytes)
            raise InputError(
                f"A device with {size(cap_bytes)} has no room for a piece. It needs {least} at "
                "least."
            )
    piece_bytes = min(piece_bytes, data_bytes)
    pieces = math.ceil(data_bytes / piece_bytes)
    measured_bytes = streamed_bytes(run)

    busy_ms = sum(timing.phases_ms[phase] for phase in PHASE_OPS)
    once_ms = min(_resident_ms(run.events.rows), busy_ms)
    fill_ms = min(_fill_ms(run.events.rows, stream, run.plan.items), busy_ms - once_ms)
    steady_ms = busy_ms - once_ms - fill_ms
    streaming_ms = (
        fill_ms * piece_bytes / measured_piece_bytes + steady_ms * data_bytes / measured_bytes
    )
    parts_ms = {phase: timing.phases_ms[phase] for phase in PHASE_OPS}
    parts_ms["write"] = max(0.0, parts_ms["write"] - once_ms)
    growth = streaming_ms / (sum(parts_ms.values()) or 1.0)
    phases_ms = {phase: part_ms * growth for phase, part_ms in parts_ms.items()}
    phases_ms["write"] += once_ms
    phases_ms["idle"] = timing.phases_ms["idle"] * pieces / stream.pieces

    wall_ms = sum(phases_ms.values())
    quartiles = run.program_quartiles_ms
    return Projection(
        data_bytes=data_bytes,
        cap_bytes=cap_bytes or stream.cap_bytes,
        pieces=pieces,
        wall_ms=wall_ms,
        wall_range_ms=(
            wall_ms * quartiles.low / timing.wall_ms,
            wall_ms * quartiles.high / timing.wall_ms,
        ),
        phases_ms=phases_ms,
        measured_bytes=measured_bytes,
        measured_ms=timing.wall_ms,
        caveats=_caveats(run, stream, piece_bytes / measured_piece_bytes),
    )


def _stream_of(run: Run) -> StreamPlan:
    if run.plan.stream is None:
        raise InputError(
            "Only a streamed run can be projected. Run it again with ",
            Remedy(option="stream", value="serial"),
            " or double.",
        )
    return run.plan.stream


def _resident_ms(events: Array) -> float:
    """Buffers that stay on the device are the only ones written with a blocking call."""
    writes = events[(events["op"] == Op.WRITE) & events["blocking"]]
    return covered_ns(writes["start"], writes["end"]) / 1e6


def _fill_ms(events: Array, stream: StreamPlan, items: int) -> float:
    """Time beyond the steady pace: the first and last pieces have nothing to overlap with."""
    if stream.slots == 1 or stream.pieces < LEAST_PIECES:
        return 0.0
    commands = events[is_command(events) & ~events["blocking"]]
    ends = np.zeros(stream.pieces, np.int64)
    np.maximum.at(ends, commands["round"], commands["end"])
    # From the first piece to a later full one on the same queue: pieces may finish in pairs.
    later = (stream.pieces - 2) // 2 * 2
    pace_ns = (ends[later] - ends[0]) / later
    beyond_ns = ends.max() - commands["start"].min() - pace_ns * items / stream.piece_items
    return float(np.clip(beyond_ns, 0, max(pace_ns, 0))) / 1e6


def _caveats(run: Run, stream: StreamPlan, piece_ratio: float) -> tuple[str, ...]:
    caveats = [
        f"It assumes that the host holds all the data in {run.plan.host_memory} memory, ready to "
        "send."
    ]
    if run.plan.host_memory == "pinned" and not run.plan.device.shares_host_memory:
        caveats.append(
            "An OpenCL driver may pin no more memory than its device has. Pageable memory has no "
            "such limit."
        )
    if run.verdict in ("unsafe", "corrupt"):
        caveats.append(f"The measured run was {run.verdict}.")
    if stream.pieces < LEAST_PIECES:
        caveats.append(
            f"The measured run had only {count(stream.pieces, 'piece')}. Measure {LEAST_PIECES} "
            "or more."
        )
    if not 0.5 <= piece_ratio <= 2:
        measured = size(stream.piece_items * stream.item_bytes)
        caveats.append(
            f"The measured pieces were {measured}. Pieces of another size may use the caches "
            "differently."
        )
    return tuple(caveats)
