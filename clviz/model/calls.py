"""The calls of a planned run in short form, which means something only beside the plan.

The child sends this table, because its timed loop can log no more. Run files of format 1 and the
.npz export hold it too, so its columns and their meanings are fixed.
"""

import numpy as np

from clviz.model.base import Array
from clviz.model.events import (
    DEPENDENCY,
    EVENT,
    PHASE_OPS,
    READS,
    STAMPS,
    TRANSFERS,
    UNMAPS,
    EventLog,
    LoggedBuffer,
    LoggedKernel,
    LogTables,
    Op,
    Queue,
    Rounds,
    has_op,
)
from clviz.model.plan import Plan

CALL = np.dtype(
    [
        ("op", "u1"),  # up to DRAIN; a STORE is a LOOK that needs nothing
        ("blocking", "?"),
        ("queue", "u1"),
        ("target", "<u2"),  # index of the launch, the buffer written or the output read
        ("round", "<i4"),
        ("needs", "<i4"),  # for a wait or a look, the row of the last read that it is about; or -1
        ("call_start", "<i8"),
        ("call_end", "<i8"),
        *((stamp, "<i8") for stamp in STAMPS),
    ]
)
_SHARED = [name for name in CALL.names or () if name != "needs"]


def check_calls(plan: Plan, calls: Array) -> None:
    """Raises ValueError where a call names something that the plan lacks."""
    sizes = {"kernel": len(plan.launches), "write": len(plan.buffers), "read": len(plan.outputs)}
    is_sound = (calls["op"] <= Op.DRAIN).all() and (calls["needs"] < np.arange(len(calls))).all()
    for phase, size in sizes.items():
        is_sound &= (calls["target"][has_op(calls, *PHASE_OPS[phase])] < size).all()
    if not is_sound:
        raise ValueError("its calls do not fit the plan")


def log_of(plan: Plan, calls: Array) -> EventLog:
    buffers, output_targets = _buffers(plan)
    rows = np.zeros(len(calls), EVENT)
    for name in _SHARED:
        rows[name] = calls[name]
    rows["op"][(calls["op"] == Op.LOOK) & (calls["needs"] < 0)] = Op.STORE
    reading = has_op(calls, *PHASE_OPS["read"])
    rows["target"][reading] = output_targets[calls["target"][reading]]
    moving = has_op(rows, *TRANSFERS) & ~has_op(rows, *UNMAPS)
    rows["size_bytes"][moving] = _sizes_bytes(plan, buffers, rows[moving])
    queue_count = int(calls["queue"].max(initial=0)) + 1
    tables = LogTables(
        queues=(Queue(device=plan.device.label),) * queue_count,
        kernels=tuple(LoggedKernel(name=launch.kernel) for launch in plan.launches),
        buffers=buffers,
        rounds=_rounds(plan),
    )
    return EventLog(rows, _dependencies(calls, len(plan.outputs)), tables)


def calls_of(plan: Plan, log: EventLog) -> Array:
    """The inverse of `log_of`."""
    rows = log.rows
    calls = np.zeros(len(rows), CALL)
    for name in _SHARED:
        calls[name] = rows[name]
    calls["op"][rows["op"] == Op.STORE] = Op.LOOK
    reading = has_op(rows, *PHASE_OPS["read"])
    for output, target in enumerate(_buffers(plan)[1]):
        calls["target"][reading & (rows["target"] == target)] = output
    calls["needs"] = -1
    np.maximum.at(calls["needs"], log.dependencies["row"], log.dependencies["on"])
    return calls


def _rounds(plan: Plan) -> Rounds:
    if plan.stream:
        return Rounds(of="pieces")
    if plan.steps == 1:
        return Rounds()
    return Rounds(of="steps", steps_each=plan.chunk, steps=plan.steps)


def _buffers(plan: Plan) -> tuple[tuple[LoggedBuffer, ...], Array]:
    """The table of buffers, and the entry of each output. One with a name of its own gets one."""
    table = [
        LoggedBuffer(
            name=name, size_bytes=buffer.size_bytes, kind="image" if buffer.image else "buffer"
        )
        for name, buffer in plan.buffers.items()
    ]
    output_targets = []
    for name, output in plan.outputs.items():
        target = list(plan.buffers).index(output.arg)
        if name != output.arg:
            table.append(table[target].model_copy(update={"name": name, "parent": target}))
            target = len(table) - 1
        output_targets.append(target)
    return tuple(table), np.array(output_targets, np.int64)


def _sizes_bytes(plan: Plan, buffers: tuple[LoggedBuffer, ...], transfers: Array) -> Array:
    wholes: Array = np.array([each.size_bytes for each in buffers], np.int64)[transfers["target"]]
    if plan.stream is None:
        return wholes
    # A piece moves its share. The buffers that go whole are the ones that block.
    piece_items = plan.stream.piece_items
    items = np.minimum(piece_items, plan.items - transfers["round"].astype(np.int64) * piece_items)
    return np.where(transfers["blocking"], wholes, wholes // plan.items * items)


def _dependencies(calls: Array, output_count: int) -> Array:
    """A wait or a look names the last read of a round, and stands for all the reads of it."""
    reads = np.flatnonzero(has_op(calls, *READS))
    needing = np.flatnonzero(calls["needs"] >= 0)
    needed = calls["needs"][needing]
    ends = np.searchsorted(reads, needed, side="right")
    firsts = np.searchsorted(calls["round"][reads], calls["round"][needed])
    counts = (ends - firsts).clip(0, output_count)
    dependencies = np.empty(counts.sum(), DEPENDENCY)
    dependencies["row"] = np.repeat(needing, counts)
    places = np.arange(len(dependencies)) + np.repeat(ends - counts.cumsum(), counts)
    dependencies["on"] = reads[places]
    return dependencies
