"""Lays a run's events out in lanes, so that any stretch of time can be drawn without visiting every event."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from clviz.model.base import Array
from clviz.model.events import PHASE_OPS, Op, is_command, phase_of
from clviz.model.plan import Plan

KINDS = (*PHASE_OPS, "enqueue", "blocked", "look")
OPENING_ROUNDS = 3
CANDIDATE_ROUNDS = 1000  # at most, on each side of the middle
_KIND_OF_OP = np.array([KINDS.index(phase_of(op) or "look") for op in Op], np.uint8)


class _Tally:
    """Sorted instants with running totals, which give a sum over all earlier instants in one search."""

    def __init__(self, instants: Array) -> None:
        self._instants = np.sort(
            instants, kind="stable"
        )  # nearly in order already, which this sort exploits
        self._totals = np.concatenate(([0], np.cumsum(self._instants)))

    def gained(self, edges_ns: Array) -> tuple[Array, Array]:
        """How much the summed age of all instants grows between edges, as whole and fractional nanoseconds."""
        whole = np.floor(edges_ns).astype(np.int64)
        count = np.searchsorted(self._instants, whole, side="right")
        # The totals pass 2^53 in a long run, so they stay integers until they have been subtracted.
        return np.diff(count * whole - self._totals[count]), np.diff(count * (edges_ns - whole))


class Lane:
    """Slices of time in order of their start. They may overlap, as waits in a queue do."""

    def __init__(
        self,
        name: str,
        role: Literal["host", "queue", "device"],
        rows: Array,
        kinds: Array,
        starts: Array,
        ends: Array,
    ) -> None:
        order = np.argsort(starts, kind="stable")
        self.name = name
        self.role = role
        self.rows = rows[order]
        self.kinds = kinds[order]
        self.starts = starts[order]
        self.ends = np.maximum(
            ends[order], self.starts
        )  # a driver's timestamps can be out of order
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
        """[kind, bin]: the mean number of open slices. Where none overlap, that is the share of the bin covered."""
        found = np.zeros((len(KINDS), len(edges_ns) - 1))
        for kind, (starts, ends) in self._tallies.items():
            opened = starts.gained(edges_ns)
            closed = ends.gained(edges_ns)
            found[kind] = ((opened[0] - closed[0]) + (opened[1] - closed[1])) / np.diff(edges_ns)
        return np.maximum(found, 0)

    def stack(self, slices: Array, limit: int) -> list[int] | None:
        """A level for each slice so that none overlap, or None if that takes more than `limit` levels."""
        busy_until: list[int] = []
        levels = []
        for start, end in zip(
            self.starts[slices].tolist(), self.ends[slices].tolist(), strict=True
        ):
            level = next(
                (level for level, until in enumerate(busy_until) if until <= start), len(busy_until)
            )
            if level == limit:
                return None
            busy_until[level : level + 1] = [end]
            levels.append(level)
        return levels


def build_lanes(events: Array) -> list[Lane]:
    """The host's calls, the commands waiting in the queue, and a device lane for each queue."""
    kinds = _KIND_OF_OP[events["op"]]
    commands = np.flatnonzero(is_command(events))
    queues = events["queue"][commands]
    starts = events["start"][commands]
    calls = np.where(events["blocking"], KINDS.index("blocked"), KINDS.index("enqueue")).astype(
        np.uint8
    )
    calls[events["op"] == Op.LOOK] = KINDS.index("look")
    lanes = [
        Lane(
            "host", "host", np.arange(len(events)), calls, events["call_start"], events["call_end"]
        ),
        Lane("queue", "queue", commands, kinds[commands], events["queued"][commands], starts),
    ]
    used = np.flatnonzero(np.bincount(queues)).tolist()
    for queue in used:
        rows = commands[queues == queue]
        name = "device" if len(used) == 1 else f"device {queue + 1}"
        lanes.append(
            Lane(name, "device", rows, kinds[rows], starts[queues == queue], events["end"][rows])
        )
    return lanes


def extent_ns(lanes: list[Lane]) -> tuple[int, int]:
    filled = [lane for lane in lanes if len(lane.rows)]
    return min([0, *(int(lane.starts[0]) for lane in filled)]), max(
        [1, *(int(lane.ends.max()) for lane in filled)]
    )


def opening_view_ns(events: Array) -> tuple[int, int] | None:
    """A few rounds from the middle of the run, or None if there are so few that the whole run is clearer."""
    rounds = events["round"]
    last = int(rounds.max(initial=0))
    if last < 2 * OPENING_ROUNDS:
        return None
    reach = min(CANDIDATE_ROUNDS, max(OPENING_ROUNDS, last // 4))
    middle = events[(abs(rounds - last // 2) <= reach) & is_command(events)]
    firsts = middle[np.unique(middle["round"], return_index=True)[1]]
    if len(firsts) <= OPENING_ROUNDS:
        return None
    lefts = firsts["call_start"][:-OPENING_ROUNDS]
    host_ns = firsts["call_start"][OPENING_ROUNDS:] - lefts
    # A host that runs ahead spends far less time on a round than the device does.
    device_ns = np.median(firsts["start"][OPENING_ROUNDS:] - firsts["start"][:-OPENING_ROUNDS])
    spans_ns = np.maximum(host_ns, max(device_ns, 1)).astype(np.int64)
    # The stretch should be an ordinary one on both sides: the very middle may be where the system took the CPU away.
    starts = np.sort(events["start"][is_command(events)], kind="stable")
    started = np.searchsorted(starts, lefts + spans_ns) - np.searchsorted(starts, lefts)
    usual = OPENING_ROUNDS * len(middle) / len(firsts)
    best = np.argmin(
        abs(np.log(spans_ns / np.median(spans_ns))) + abs(np.log((started + 1) / (usual + 1)))
    )
    return int(lefts[best]), int(lefts[best] + spans_ns[best])


@dataclass(frozen=True)
class Handover:
    """The host's look at one round of an output, and the read that it needed."""

    look_row: int
    read_row: int
    gap_ns: (
        int  # from the start of the look to the end of the read: positive when the look came first
    )
    waited: bool  # from the order of the calls, because timestamps cannot tell safety from luck


def find_handover(events: Array, plan: Plan, step: int, output: str) -> Handover | None:
    if output not in plan.outputs:
        return None
    ops = events["op"]
    reads = ((ops == Op.READ) | (ops == Op.MAP_READ)) & (
        events["target"] == list(plan.outputs).index(output)
    )
    if plan.outputs[output].timed:
        reads &= events["round"] == step // plan.chunk
    if not reads.any():
        return None
    read_row = int(np.flatnonzero(reads)[-1])
    read = events[read_row]
    looks = np.flatnonzero(
        (ops == Op.LOOK) & (events["round"] == read["round"]) & (events["needs"] >= read_row)
    )
    if not len(looks):
        return None
    look_row = int(looks[0])
    waited = any(_covers(call, read, read_row) for call in events[read_row:look_row])
    return Handover(look_row, read_row, int(read["end"] - events[look_row]["call_start"]), waited)


def _covers(call: np.void, read: np.void, read_row: int) -> bool:
    if call["op"] == Op.WAIT:
        return bool(call["needs"] >= read_row)
    return bool(
        call["blocking"] and (call["queue"] == read["queue"] or call["op"] in (Op.FINISH, Op.DRAIN))
    )
