"""Whether one command must be over before another starts, by the rules of queues and events."""

import collections
from collections.abc import Iterator, Mapping

import numpy as np

from clviz.model.base import Array
from clviz.model.events import EventLog, Op, is_command

MOST_STEPS = 20_000_000


class SearchTooLongError(Exception):
    """The questions so far have used up the steps that one log is given."""


class Precedence:
    """Searches back from the later command, through all that it has to wait for.

    `known` is from `known_complete`. `set_at` gives, for the row that made a user event, the row
    that set it: whatever the host knew by then also comes before those who wait for that event.
    """

    def __init__(self, log: EventLog, known: Array, set_at: Mapping[int, int]) -> None:
        rows = log.rows
        self._known = known
        self._set_at = set_at
        self._queues: list[int] = rows["queue"].tolist()
        self._ops: list[int] = rows["op"].tolist()
        self._is_command: list[bool] = is_command(rows).tolist()
        self._in_order = [queue.in_order for queue in log.tables.queues]
        self._waits: dict[int, list[int]] = collections.defaultdict(list)
        for row, on in log.dependencies.tolist():
            self._waits[row].append(on)
        self._previous = [-1] * len(rows)  # on its queue
        self._barrier = [-1] * len(rows)  # the last before it on its queue
        last = [-1] * len(self._in_order)
        last_barrier = last.copy()
        for row in np.flatnonzero(self._is_command).tolist():
            queue = self._queues[row]
            self._previous[row] = last[queue]
            self._barrier[row] = last_barrier[queue]
            last[queue] = row
            if self._ops[row] == Op.BARRIER:
                last_barrier[queue] = row
        # By an earlier command and an in-order queue: the last question about them, and its answer.
        self._answers: dict[tuple[int, int], tuple[int, bool]] = {}
        self._steps = 0

    def comes_before(self, earlier: int, later: int) -> bool:
        queue = self._queues[later]
        if earlier == later or self._known[earlier] <= later:
            return True
        if not self._in_order[queue]:
            return self._search(earlier, later, searched=-1)
        asked, answer = self._answers.get((earlier, queue), (-1, False))
        if asked > later:
            return self._search(earlier, later, searched=-1)
        answer = answer or self._search(earlier, later, searched=asked)
        self._answers[earlier, queue] = later, answer
        return answer

    def _search(self, earlier: int, later: int, searched: int) -> bool:
        """`searched` is a command that is known not to follow `earlier`."""
        own_queue = self._queues[earlier]
        waiting = [(later, False)]
        seen = {(searched, False), (searched, True)}
        while waiting:
            row, with_all_before = waiting.pop()
            self._steps += 1
            if self._steps > MOST_STEPS:
                raise SearchTooLongError
            if not self._is_command[row]:
                if self._known[earlier] <= self._set_at.get(row, -1):
                    return True
                continue
            if row < earlier and not self._set_at:  # only a user event can lead forward again
                continue
            follows_all = with_all_before or self._follows_all(row)
            if row == earlier or (follows_all and row > earlier and self._queues[row] == own_queue):
                return True
            for step in self._steps_back(row, follows_all):
                if step not in seen:
                    seen.add(step)
                    waiting.append(step)
        return False

    def _follows_all(self, row: int) -> bool:
        is_fence = self._ops[row] in (Op.MARKER, Op.BARRIER) and row not in self._waits
        return is_fence or self._in_order[self._queues[row]]

    def _steps_back(self, row: int, follows_all: bool) -> Iterator[tuple[int, bool]]:
        """Its events come last, so that they are tried first."""
        if follows_all and self._previous[row] >= 0:
            yield self._previous[row], True
        elif self._barrier[row] >= 0:
            yield self._barrier[row], False
        for on in self._waits.get(row, ()):
            yield on, False
