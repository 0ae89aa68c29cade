"""What the host could know to be complete, from the order of its calls alone.

Timestamps cannot decide this: a driver may stamp a read as ended before its bytes reach the
host's array.
"""

import collections
from dataclasses import dataclass

import numpy as np

from clviz.model.base import Array
from clviz.model.events import COMMANDS, DEPENDENCY, FINISHES, READS, EventLog, Op, has_op

NEVER = np.iinfo(np.int32).max


def known_complete(log: EventLog, first: int = 0, last: int | None = None) -> Array:
    """For each row from `first` to `last`, the first row at which some thread had waited for it.

    A call that blocks is known to be complete once it returns. So is all that had to come before
    it: its dependencies, and what the rules of its queue put first.
    """
    rows = log.rows[first:last]
    numbers = np.arange(first, first + len(rows))
    # Another thread may begin calls while this one is blocked, and those learn nothing from it.
    after = np.maximum(numbers + 1, first + np.searchsorted(rows["call_start"], rows["call_end"]))
    known = np.where(rows["blocking"], after, NEVER).tolist()
    depends_on = _dependencies_by_row(log, first, len(rows))
    holds_later, follows_earlier = _queue_rules(log, rows, depends_on)
    in_queue = has_op(rows, *COMMANDS, *FINISHES).tolist()
    queues = rows["queue"].tolist()
    by_later = [NEVER] * len(log.tables.queues)  # by any later command on the queue
    by_fence = by_later.copy()  # by a later one that follows all before it
    for row in reversed(range(len(rows))):
        when = known[row]
        if in_queue[row]:
            queue = queues[row]
            implied = by_later[queue] if holds_later[row] else by_fence[queue]
            if implied < when:
                when = known[row] = implied
            if when < by_later[queue]:
                by_later[queue] = when
            if follows_earlier[row]:
                by_fence[queue] = when
        if row in depends_on:
            for earlier in depends_on[row]:
                known[earlier] = min(known[earlier], when)
    return np.array(known, np.int64)


def _dependencies_by_row(log: EventLog, first: int, count: int) -> dict[int, list[int]]:
    """Counted from `first`. A look needs its reads, but does nothing to wait for them."""
    pairs = log.dependencies
    pairs = pairs[(pairs["row"] >= first) & (pairs["row"] < first + count)]
    pairs = pairs[log.rows["op"][pairs["row"]] != Op.LOOK]
    found: dict[int, list[int]] = collections.defaultdict(list)
    for row, on in pairs.tolist():
        earlier = found[row - first]
        if on >= first:
            earlier.append(on - first)
    return found


def _queue_rules(
    log: EventLog, rows: Array, depends_on: dict[int, list[int]]
) -> tuple[list[bool], list[bool]]:
    """Whether each row holds back all later commands of its queue, and follows all earlier ones.

    In an in-order queue every command does both. Otherwise only a barrier holds others back, and
    a marker or a barrier follows everything only if it has no wait list.
    """
    in_order = np.array([queue.in_order for queue in log.tables.queues])[rows["queue"]]
    fences = has_op(rows, Op.MARKER, Op.BARRIER, *FINISHES)
    fences[list(depends_on)] = False
    return (in_order | (rows["op"] == Op.BARRIER)).tolist(), (in_order | fences).tolist()


def unwaited_reads(log: EventLog) -> Array:
    """The dependencies in which the host looked at a read that nothing had waited for."""
    pairs = log.dependencies[log.rows["op"][log.dependencies["row"]] == Op.LOOK]
    if len(log.tables.threads) == 1 and log.rows["blocking"][pairs["on"]].all():
        return np.empty(0, DEPENDENCY)
    unwaited: Array = pairs[known_complete(log)[pairs["on"]] > pairs["row"]]
    return unwaited


@dataclass(frozen=True)
class Handover:
    """The host's look at one round of an output, and the read that it needed."""

    look_row: int
    read_row: int
    gap_ns: int  # from the start of the look to the end of the read: positive if the look was first
    waited: bool  # by the order of the calls


def find_handover(log: EventLog, step: int, buffer: str) -> Handover | None:
    """For the read of that step, or for the last read of a buffer that is not read step by step."""
    rows = log.rows
    rounds = log.tables.rounds
    reads = log.buffer_rows(buffer, *READS)
    if rounds.of == "steps" and len(reads) > 1:
        reads = reads[rows["round"][reads] == step // rounds.steps_each]
    if not len(reads):
        return None
    read_row = int(reads[-1])
    needing = log.dependencies["row"][log.dependencies["on"] == read_row]
    looks = needing[rows["op"][needing] == Op.LOOK]
    if not len(looks):
        return None
    look_row = int(looks[0])
    gap_ns = int(rows["end"][read_row] - rows["call_start"][look_row])
    waited = known_complete(log, read_row, look_row + 1)[0] <= look_row
    return Handover(look_row, read_row, gap_ns, bool(waited))
