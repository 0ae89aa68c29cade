"""Lays a log out in lanes, so that a stretch of time is drawn without visiting every event."""

from typing import Literal, TypeAlias

import numpy as np

from clviz.model.base import Array
from clviz.model.events import PHASE_OPS, TOUCHES, EventLog, Op, has_op, is_command, phase_of

LaneRole: TypeAlias = Literal["host", "queue", "device"]
KINDS = (*PHASE_OPS, "enqueue", "blocked", "build", "look")
OPENING_ROUNDS = 3
CANDIDATE_ROUNDS = 1000  # at most, on each side of the middle
# A marker or a barrier has no phase: all that it does is wait.
_KIND_OF_COMMAND = np.array([KINDS.index(phase_of(op) or "blocked") for op in Op], np.uint8)


class _Tally:
    """Sorted instants with running totals: a sum over all earlier instants takes one search."""

    def __init__(self, instants: Array) -> None:
        # They are nearly in order already, which this sort exploits.
        self._instants = np.sort(instants, kind="stable")
        self._totals = np.concatenate(([0], np.cumsum(self._instants)))

    def gained(self, edges_ns: Array) -> tuple[Array, Array]:
        """How much the instants' summed age grows between edges, in whole and fractional ns."""
        whole = np.floor(edges_ns).astype(np.int64)
        count = np.searchsorted(self._instants, whole, side="right")
        # The totals pass 2^53 in a long run, so they stay integers until they have been subtracted.
        return np.diff(count * whole - self._totals[count]), np.diff(count * (edges_ns - whole))


class Lane:
    """Slices of time in order of their start. They may overlap, as waits in a queue do."""

    def __init__(
        self, name: str, role: LaneRole, rows: Array, kinds: Array, starts: Array, ends: Array
    ) -> None:
        order = np.argsort(starts, kind="stable")
        self.name = name
        self.role = role
        self.rows = rows[order]
        self.kinds = kinds[order]
        self.starts = starts[order]
        self.ends = np.maximum(ends[order], self.starts)  # a driver's can be out of order
        self._reach = np.maximum.accumulate(self.ends)
        self._tallies = {
            kind: (_Tally(self.starts[chosen]), _Tally(self.ends[chosen]))
            for kind in range(len(KINDS))
            if (chosen := self.kinds == kind).any()
        }

    @property
    def kind_names(self) -> list[str]:
        return [KINDS[kind] for kind in self._tallies]

    def within(self, left_ns: float, right_ns: float, limit: int | None = None) -> Array | None:
        """The slices that touch a stretch of time, or None if there are more than `limit`."""
        # Searching integers for a float would convert the whole array.
        first = int(np.searchsorted(self._reach, int(np.ceil(left_ns))))
        last = int(np.searchsorted(self.starts, int(np.floor(right_ns)), side="right"))
        touching = self.ends[first:last] >= int(np.ceil(left_ns))
        if limit is not None and np.count_nonzero(touching) > limit:
            return None
        return first + np.flatnonzero(touching)

    def coverage(self, edges_ns: Array) -> Array:
        """[kind, bin]: the mean number of open slices, or the share covered if none overlap."""
        found = np.zeros((len(KINDS), len(edges_ns) - 1))
        for kind, (starts, ends) in self._tallies.items():
            opened = starts.gained(edges_ns)
            closed = ends.gained(edges_ns)
            found[kind] = ((opened[0] - closed[0]) + (opened[1] - closed[1])) / np.diff(edges_ns)
        return np.maximum(found, 0)

    def stack(self, slices: Array, limit: int) -> list[int] | None:
        """A level for each slice so that none overlap, or None if that takes over `limit`."""
        busy_until: list[int] = []
        levels = []
        starts = self.starts[slices].tolist()
        for start, end in zip(starts, self.ends[slices].tolist(), strict=True):
            free = (level for level, until in enumerate(busy_until) if until <= start)
            level = next(free, len(busy_until))
            if level == limit:
                return None
            busy_until[level : level + 1] = [end]
            levels.append(level)
        return levels


def build_lanes(log: EventLog) -> list[Lane]:
    """Each thread's calls, then all the commands that are waiting, then those run by each queue."""
    rows = log.rows
    call_kinds = np.full(len(rows), KINDS.index("enqueue"), np.uint8)
    call_kinds[rows["blocking"]] = KINDS.index("blocked")
    call_kinds[has_op(rows, *TOUCHES)] = KINDS.index("look")
    call_kinds[rows["op"] == Op.BUILD] = KINDS.index("build")
    command_kinds = _KIND_OF_COMMAND[rows["op"]]

    def lane(name: str, role: LaneRole, own: Array, start: str, end: str) -> Lane:
        kinds = call_kinds if role == "host" else command_kinds
        return Lane(name, role, own, kinds[own], rows[start][own], rows[end][own])

    lanes = []
    for number, thread in enumerate(log.tables.threads):
        calls = np.flatnonzero(rows["thread"] == number)
        lanes.append(lane(thread.name, "host", calls, "call_start", "call_end"))
    commands = np.flatnonzero(is_command(rows))
    if not log.tables.device_timed:
        return lanes
    lanes.append(lane("queue", "queue", commands, "queued", "start"))
    queues = rows["queue"][commands]
    used = np.flatnonzero(np.bincount(queues)).tolist()
    for queue in used:
        name = "device" if len(used) == 1 else f"device, queue {queue + 1}"
        lanes.append(lane(name, "device", commands[queues == queue], "start", "end"))
    return lanes


def extent_ns(lanes: list[Lane]) -> tuple[int, int]:
    filled = [lane for lane in lanes if len(lane.rows)]
    left_ns = min([0, *(int(lane.starts[0]) for lane in filled)])
    right_ns = max([1, *(int(lane.ends.max()) for lane in filled)])
    return left_ns, right_ns


def opening_view_ns(log: EventLog) -> tuple[int, int] | None:
    """A few rounds from the middle, or None if there are so few that the whole run is clearer."""
    rows = log.rows
    last = int(rows["round"].max(initial=0))
    if last < 2 * OPENING_ROUNDS:
        return None
    reach = min(CANDIDATE_ROUNDS, max(OPENING_ROUNDS, last // 4))
    commands = is_command(rows)
    middle = rows[(abs(rows["round"] - last // 2) <= reach) & commands]
    firsts = middle[np.unique(middle["round"], return_index=True)[1]]
    if len(firsts) <= OPENING_ROUNDS:
        return None
    lefts = firsts["call_start"][:-OPENING_ROUNDS]
    host_ns = firsts["call_start"][OPENING_ROUNDS:] - lefts
    # A host that runs ahead spends far less time on a round than the device does.
    device_ns = np.median(firsts["start"][OPENING_ROUNDS:] - firsts["start"][:-OPENING_ROUNDS])
    spans_ns = np.maximum(host_ns, max(device_ns, 1)).astype(np.int64)
    # The stretch should be an ordinary one on both sides: the very middle may be where the system
    # took the CPU away.
    starts = np.sort(rows["start"][commands], kind="stable")
    started = np.searchsorted(starts, lefts + spans_ns) - np.searchsorted(starts, lefts)
    usual = OPENING_ROUNDS * len(middle) / len(firsts)
    odd_length = abs(np.log(spans_ns / np.median(spans_ns)))
    odd_count = abs(np.log((started + 1) / (usual + 1)))
    best = np.argmin(odd_length + odd_count)
    return int(lefts[best]), int(lefts[best] + spans_ns[best])
