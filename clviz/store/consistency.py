"""Checks what a file holds against itself, so that the views can trust it like fresh data."""

import math
from collections.abc import Iterable

import numpy as np

from clviz.captures.result import CallCount, Capture, ProgramBuild, RemadeBuffer
from clviz.model.base import Array
from clviz.model.events import (
    CAPTURED_HOST_PHASES,
    DEPENDENCY,
    EVENT,
    HOST_PHASES,
    NAMED_CALLS,
    PHASES,
    TRANSFERS,
    EventLog,
    Op,
    has_op,
)
from clviz.model.finding import Damage
from clviz.model.inspection import SLOW_KINDS, Inspection
from clviz.model.plan import OutputPlan, Plan
from clviz.model.program import Source
from clviz.model.run import BaseRun, Channel, Run
from clviz.model.timing import Timing, TransferTime
from clviz.model.types import Structs, dtype_of
from clviz.reader.archive import MAX_UNPACKED_BYTES, DamageError
from clviz.reader.kept import check_kept
from clviz.sweeps.result import Sweep

MAX_COUNT = 2**62
MAX_MS = 1e12
NOT_BUFFERS = ("scalar", "sampler", "null", "local")


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise DamageError(otherwise)


def check_run(run: Run) -> None:
    _check_plan(run.plan)
    _check_timings(run, HOST_PHASES)
    _check_samples(run, run.plan.structs)
    source = run.program.source
    require(source.files and source.spans, "its kernel source is missing")
    require(0 <= run.steps_done <= run.plan.steps, "it has done more steps than it planned")
    require(
        run.verdict in ("ok", "unchecked") or run.findings,
        f"it is {run.verdict}, yet has no finding",
    )
    for name, buffer in run.plan.buffers.items():
        if buffer.data_key:
            require(name in run.program.data, f"the initial data of {name:.80} is missing")


def check_inspection(inspection: Inspection, source: Source) -> None:
    files = {line.file for line in inspection.lines}
    lanes = inspection.hardware.lanes
    for example in (access.example for line in inspection.lines for access in line.accesses):
        is_whole = example is None or (len(example.offsets) == lanes and example.is_active)
        require(is_whole, "a warp of its inspection has lost its lanes")
    for finding in inspection.findings:
        files.add(finding.file or "")
        is_ranked = finding.kind not in SLOW_KINDS or "cost_share" in finding.figures
        require(finding.lines and is_ranked, "a finding of its inspection is not whole")
    for trail in inspection.followed.trails if inspection.followed else ():
        files |= {one.file for one in trail.footprints}
        loops = {loop for one in trail.footprints for loop, _ in one.turns}
        require(loops <= set(range(len(trail.loops))), "a followed work-item's loop is missing")
    require(files <= set(source.files), "its inspection names a file that it does not hold")


def check_capture(capture: Capture) -> None:
    facts = capture.facts
    _check_timings(capture, CAPTURED_HOST_PHASES)
    for name, output in facts.watched.items():
        samples = output.rows * output.recorded
        agree = output.recorded == output.count and 0 < samples <= MAX_UNPACKED_BYTES
        agree &= (output.picture, output.every, output.first_step) == (None, 1, 0)
        if output.image:
            agree &= min(output.image) > 0 and math.prod(output.image) == output.count
        require(agree and output.rows > 0, f"the sizes of {name:.80} do not agree")
    _check_samples(capture, facts.structs)
    require(0 <= capture.steps_done < MAX_COUNT, "a count is out of range")
    require(
        capture.verdict in ("ok", "unchecked") or capture.findings,
        f"it is {capture.verdict}, yet has no finding",
    )
    timed: list[CallCount | ProgramBuild | RemadeBuffer | TransferTime] = [*facts.calls]
    timed += [*facts.builds, *facts.remade_buffers, *facts.unchanged_uploads]
    _check_times(each.total_ms for each in timed)
    _check_times(build.repeats_ms for build in facts.builds)
    require(all(0 <= each.count < MAX_COUNT for each in timed), "a count is out of range")
    for name, times_ns in capture.arrivals_ns.items():
        is_column = times_ns.dtype == np.int64 and times_ns.ndim == 1
        require(is_column, f"the times of {name:.80} are not a column of numbers")
    require(all(source.files and source.spans for source in facts.sources), "a source is missing")
    places = [build.source for build in facts.builds if build.source is not None]
    require(all(0 <= place < len(facts.sources) for place in places), "a source is missing")
    for launch in facts.kept:
        check_kept(launch, facts.sources, capture.blobs)


def _check_plan(plan: Plan) -> None:
    require(plan.launches, "its plan has no launch")
    counts = [plan.items, plan.steps, plan.chunk, plan.ring, plan.device.max_work_group]
    counts += plan.device.max_work_items or [0]
    counts += [buffer.size_bytes + 1 for buffer in plan.buffers.values()]
    for launch in plan.launches:
        require(launch.wanted_size and launch.global_size, "a launch has no size")
        buffers = {arg.name for arg in launch.args if arg.role not in NOT_BUFFERS}
        require(buffers <= set(plan.buffers), "a launch uses a buffer that is not in its plan")
        counts += [*launch.wanted_size, *launch.global_size, *(launch.local_size or ())]
    require(
        all(0 < each < MAX_COUNT for each in counts),
        "its plan has a size that is not a positive number",
    )
    require(plan.dt is None or math.isfinite(plan.dt), "its time step is not a number")
    for name, output in plan.outputs.items():
        require(_sizes_agree(plan, output), f"the planned sizes of {name:.80} do not agree")


def _sizes_agree(plan: Plan, output: OutputPlan) -> bool:
    if output.image and (min(output.image) <= 0 or math.prod(output.image) != output.recorded):
        return False
    if output.picture and output.picture.elements != output.recorded:
        return False
    steps = plan.steps if output.timed else 1
    if not 0 < output.every <= steps or output.first_step != (steps - 1) % output.every:
        return False
    rows = output.row_of(steps)
    return (
        output.arg in plan.buffers
        and 0 < output.recorded <= output.count < MAX_COUNT
        and output.rows == rows
        and rows * output.recorded <= MAX_UNPACKED_BYTES
    )


def _check_timings(run: BaseRun, host_phases: tuple[str, ...]) -> None:
    require(0 <= run.shown_repeat < len(run.timings), "its timings are missing")
    for timing in run.timings:
        _check_timing(timing, host_phases)
        require(
            set(timing.host_ms) == set(run.timings[0].host_ms),
            "its repeats were timed in different ways",
        )
    _check_times(run.setup_ms.values())


def _check_timing(timing: Timing, host_phases: tuple[str, ...]) -> None:
    if timing.estimated and not timing.host_ms:
        host_phases = ()
    whole = set(timing.phases_ms) == set(PHASES) and set(timing.host_ms) == set(host_phases)
    require(whole, "a timing lacks some of its phases")
    require(timing.wall_ms >= 0, "a wall time is negative or not a number")
    _check_times([timing.wall_ms, timing.apparent_ms])
    _check_times([*timing.phases_ms.values(), *timing.host_ms.values()])
    _check_items(timing)


def _check_items(timing: Timing) -> None:
    if second := timing.second_pass:
        _check_times(ms for _, ms in second)
        require(all(ms >= 0 for _, ms in second), "an unprofiled time is negative")
    require(0 <= (timing.load_share or 0) <= 1, "the machine's load is not a share")
    _check_times(kernel.median_ms for kernel in timing.kernels)
    _check_times(each.total_ms for each in timing.kernels + timing.transfers)
    counts = [kernel.launches for kernel in timing.kernels]
    counts += [number for each in timing.transfers for number in (each.count, each.bytes)]
    require(all(0 <= number < MAX_COUNT for number in counts), "a count is out of range")


def _check_times(times_ms: Iterable[float]) -> None:
    require(
        all(abs(ms) < MAX_MS for ms in times_ms),
        "a time is not a number, or is longer than any run",
    )


def check_sweep(sweep: Sweep) -> None:
    for point in sweep.points:
        if point.timing:
            require(
                set(point.timing.phases_ms) == set(PHASES),
                "a sweep's timing lacks some of its phases",
            )
            _check_times([point.timing.wall_ms, *point.timing.phases_ms.values()])
            _check_items(point.timing)
        for samples in filter(None, (point.wall, point.unprofiled, point.kernel)):
            _check_times([*samples.values_ms, samples.low_ms, samples.median_ms, samples.high_ms])


def _check_samples(run: BaseRun, structs: Structs) -> None:
    for what, arrays in (("samples", run.records), ("expected values", run.expected)):
        for name, array in arrays.items():
            require(
                name in run.outputs and name in run.records,
                f"it has {what} of {name:.80}, which is no output",
            )
            output = run.outputs[name]
            require(
                array.dtype == dtype_of(output.type, structs),
                f"the {what} of {name:.80} are not {output.type:.80}",
            )
            most_rows = min(output.rows, len(np.atleast_1d(run.records[name])))
            require(
                _fits(array, most_rows, output.recorded),
                f"the {what} of {name:.80} have the shape {array.shape}, where the plan has "
                f"({output.rows}, {output.recorded})",
            )
    for name, codes in run.damage.items():
        fits = _marks_fit(codes, run.channels.get(name))
        require(fits, f"the marks on {name:.80} do not fit its samples")


def _marks_fit(codes: Array, channel: Channel | None) -> bool:
    if channel is None or codes.dtype != np.uint8 or not _fits(codes, *channel.values.shape):
        return False
    return bool(codes.max(initial=0) <= max(Damage))


def _fits(array: Array, most_rows: int, columns: int) -> bool:
    return array.ndim == 2 and len(array) <= most_rows and array.shape[1] == columns


def check_log(log: EventLog) -> None:
    rows = log.rows
    pairs = log.dependencies
    tables = log.tables
    require(rows.dtype == EVENT and rows.ndim == 1, "its events are not an event table")
    require(rows["op"].max(initial=0) <= max(Op), "an event is of an unknown kind")
    require(tables.threads and tables.queues, "its log has no thread or no queue")
    references = {
        "thread": (rows["thread"], tables.threads),
        "queue": (rows["queue"], tables.queues),
        "kernel": (rows["target"][has_op(rows, Op.KERNEL)], tables.kernels),
        "buffer": (rows["target"][has_op(rows, *TRANSFERS)], tables.buffers),
        "function": (rows["target"][has_op(rows, *NAMED_CALLS)], tables.functions),
    }
    for noun, (used, table) in references.items():
        require((used < len(table)).all(), f"an event is about a {noun} that is not in the log")
    require(pairs.dtype == DEPENDENCY and pairs.ndim == 1, "its dependencies are not a table")
    backwards = (pairs["on"] >= 0) & (pairs["on"] < pairs["row"]) & (pairs["row"] < len(rows))
    require(backwards.all(), "an event waits for one that is not there")
    require((np.diff(pairs["row"]) >= 0).all(), "its dependencies are out of order")
    require(0 < tables.rounds.steps_each < MAX_COUNT, "a round of its log has no steps")
    _check_times([tables.clock_error_ns // 10**6])
