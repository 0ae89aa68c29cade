"""Two commands use the same part of a buffer, one writes it, and nothing puts them in order."""

import collections
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clviz.analysis.time.precedence import Precedence, SearchTooLongError
from clviz.captures.hazards.witness import Witness
from clviz.captures.sources import Parameters
from clviz.captures.tapes import How, is_function
from clviz.model.events import Op
from clviz.model.finding import Finding
from clviz.model.types import dtype_of

MOST_OPEN = 64  # earlier uses of one buffer that each new one is compared with
FIX = (
    "Put the first command's event in the second one's wait list, wait for it on the host, or use "
    "one in-order queue."
)


class _Use(NamedTuple):
    """A command's use of a whole buffer's bytes from `first` to `end`."""

    row: int
    queue: int
    first: int
    end: int
    writes: bool | None  # None where there is no telling
    exact: bool  # it touches all of those bytes, and not just some

    def covers(self, other: "_Use") -> bool:
        return self.exact and self.first <= other.first and other.end <= self.end

    def may_clash(self, other: "_Use") -> bool:
        both_read = self.writes is False and other.writes is False
        return not both_read and self.first < other.end and other.first < self.end

    def must_clash(self, other: "_Use") -> bool:
        meet = (self.exact and other.exact) or self.covers(other) or other.covers(self)
        return meet and bool(self.writes or other.writes)


class QueueHazards:
    """Which bytes a kernel touches is not known, so what rests on that is only a note."""

    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self._objects = witness.process.objects
        self._argument = functools.cache(self._what_argument_does)

    def findings(self) -> Iterator[Finding]:
        clashes = collections.defaultdict(list)
        sites = self._witness.process.records["site"]
        is_whole = True
        try:
            for buffer, earlier, later in self._unordered():
                name = self._objects.buffer_names[buffer]
                key = name, sites[earlier.row], sites[later.row], earlier.must_clash(later)
                clashes[key].append((earlier, later))
        except SearchTooLongError:
            is_whole = False
        told = set()
        for (name, *_, certain), pairs in sorted(clashes.items(), key=lambda item: not item[0][3]):
            earlier, later = pairs[0]
            lines = name, frozenset(self._witness.site_of(use.row) for use in (earlier, later))
            if lines not in told:
                told.add(lines)
                yield self._finding(name, earlier, later, certain, len(pairs))
        if not is_whole:
            yield Finding(
                kind="not-tested",
                severity="note",
                message="Not tested: the order of the later commands. Their events make too large "
                "a web to search.",
            )

    def _unordered(self) -> Iterator[tuple[int, _Use, _Use]]:
        witness = self._witness
        queues = witness.log.tables.queues
        if len(queues) == 1 and queues[0].in_order:
            return
        precedence = Precedence(witness.log, witness.known, self._user_events())
        open_uses: dict[int, list[_Use]] = collections.defaultdict(list)
        for buffer, use in self._shared_uses():
            waiting = [each for each in open_uses[buffer] if witness.known[each.row] > use.row]
            for earlier in waiting:
                if earlier.may_clash(use) and not precedence.comes_before(earlier.row, use.row):
                    yield buffer, earlier, use
            if queues[use.queue].in_order:  # what follows this use follows its like before it
                waiting = [each for each in waiting if each[1:] != use[1:]]
            open_uses[buffer] = [*waiting[-MOST_OPEN:], use]

    def _user_events(self) -> dict[int, int]:
        """By the row that made each: the row that set it."""
        pairs = self._witness.log.dependencies
        sets = is_function(self._witness.process.records, "clSetUserEventStatus")
        return {made: row for row, made in pairs[sets[pairs["row"]]].tolist()}

    def _shared_uses(self) -> Iterator[tuple[int, _Use]]:
        """Those of buffers that are not kept to one in-order queue, with their whole buffers."""
        witness = self._witness
        uses = witness.uses[witness.uses["buffer"] > 0]
        queues = witness.rows["queue"][uses["row"]]
        queues_of = collections.defaultdict(set)
        for pair in np.unique(uses["buffer"].astype(np.int64) << 16 | queues).tolist():
            queues_of[self._objects.whole_of(pair >> 16)[0]].add(pair & 0xFFFF)
        tables = witness.log.tables
        shared = [
            buffer
            for buffer in self._objects.buffers
            if len(own := queues_of[self._objects.whole_of(buffer)[0]]) > 1
            or not all(tables.queues[queue].in_order for queue in own)
        ]
        chosen = np.isin(uses["buffer"], shared)
        for use, queue in zip(uses[chosen].tolist(), queues[chosen].tolist(), strict=True):
            first, size_bytes, row, buffer, how, arg = use
            whole, offset = self._objects.whole_of(buffer)
            writes: bool | None = how == How.WRITES
            exact = bool(size_bytes)
            if how == How.AS_ARGUMENT:
                shape = int(witness.process.records["target"][row])
                writes, reaches_all = self._argument(shape, arg, buffer)
                exact = exact and reaches_all
            if not size_bytes:
                first = 0
                size_bytes = self._objects.buffers[buffer].size_bytes
            start = offset + first
            yield whole, _Use(row, queue, start, start + size_bytes, writes, exact)

    def _what_argument_does(self, shape: int, arg: int, buffer: int) -> tuple[bool | None, bool]:
        """Whether a launch writes it, and whether it has an item for each of its elements."""
        witness = self._witness
        seen = self._objects.buffers[buffer]
        parameters = Parameters(witness.sources, witness.process, self._objects.kernel_of(shape))
        writes = seen.write_only if seen.read_only or seen.write_only else parameters.writes(arg)
        if image := self._objects.images.get(buffer):
            element_bytes = image.element_bytes
        elif element := parameters.element(arg):
            element_bytes = dtype_of(element.type, element.structs).itemsize
        else:
            return writes, False
        sizes = self._objects.shapes[shape]
        reach_bytes = math.prod(sizes.global_size) * element_bytes
        return writes, reach_bytes >= seen.size_bytes and not sizes.global_offset

    def _finding(self, name: str, earlier: _Use, later: _Use, certain: bool, count: int) -> Finding:
        witness = self._witness
        places = [witness.site_of(use.row) for use in (earlier, later)]
        first, second = (self._command_text(use.row) for use in (earlier, later))
        where = "an out-of-order queue" if earlier.queue == later.queue else "different queues"
        message = (
            f"The {first} from {places[0]} and the {second} from {places[1]} both use {name}, on "
            f"{where}, and nothing puts them in order."
        )
        if not certain:
            message += " That is sound only if neither writes what the other touches."
        return witness.finding(
            "unordered-queues",
            "unsafe" if certain else "note",
            later.row,
            message=message,
            fix=FIX,
            count=count,
            places=[(f"The {second}", places[1]), (f"The {first}", places[0])],
            output=name,
        )

    def _command_text(self, row: int) -> str:
        log = self._witness.log
        if log.rows["op"][row] == Op.KERNEL:
            return f"launch of {log.subject(row)}"
        return log.describe(row).partition(" ")[0]
