"""The host uses its own memory while a transfer still needs it."""

import collections
import errno
import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clviz.analysis.time.ordering import NEVER
from clviz.captures.hazards.witness import Witness
from clviz.captures.tapes import How, NoteKind
from clviz.model.events import READS, Op, has_op
from clviz.model.finding import Finding, Severity
from clviz.model.units import count

EARLY_READ = "read-before-complete"
EARLY_WRITE = "write-before-complete"
WAIT_FOR_READ = (
    "Wait for the read before its array is used: make it blocking, or wait on its event. Any later "
    "blocking call on the same in-order queue does too."
)
WAIT_FOR_WRITE = (
    "Leave the array alone until the write is complete: make it blocking, wait on its event, or "
    "fill a second array meanwhile."
)
MOST_PENDING = 64  # reads that each later transfer is compared with


class _HostUse(NamedTuple):
    """A stretch of the host's memory that one transfer fills or empties."""

    row: int
    first: int
    end: int
    fills: bool

    def overlaps(self, other: "_HostUse") -> bool:
        return self.first < other.end and other.first < self.end


class MemoryHazards:
    """Watchpoints catch the host in the act. The order of the calls shows what they miss."""

    def __init__(self, witness: Witness) -> None:
        self._witness = witness
        self._accused: set[int] = set()  # the sites of transfers that have a finding
        uses = witness.uses[witness.uses["buffer"] == 0]
        self._uses = uses[has_op(witness.rows[uses["row"]], Op.WRITE, *READS)]

    def findings(self) -> list[Finding]:
        return [
            *self._touches(),
            *self._changed_sources(),
            *self._reused_arrays(),
            *self._abandoned_reads(),
            *self._untested(),
        ]

    def _site_number(self, row: int) -> int:
        return int(self._witness.process.records["site"][row])

    def _by_site(self, rows: list[int]) -> Iterator[list[int]]:
        """Transfers in groups, less those whose line is already accused."""
        groups = collections.defaultdict(list)
        for row in rows:
            groups[self._site_number(row)].append(row)
        for site, own in groups.items():
            if site not in self._accused:
                self._accused.add(site)
                yield own

    def _touches(self) -> Iterator[Finding]:
        witness = self._witness
        groups = collections.defaultdict(list)
        for note in witness.notes[NoteKind.TOUCHED]:
            row = witness.process.row_of(note.numbers[0])
            if row >= 0:
                access = witness.sites.site(note.numbers[1])
                groups[witness.site_of(row), access, witness.log.subject(row)].append(row)
        for (enqueue, access, buffer), rows in groups.items():
            self._accused |= {self._site_number(row) for row in rows}
            if witness.rows["op"][rows[0]] == Op.WRITE:
                kind = EARLY_WRITE
                fix = WAIT_FOR_WRITE
                message = (
                    f"The host changed its array {access.at}, while the write to {buffer} from "
                    f"{enqueue} still needed it."
                )
            else:
                kind = EARLY_READ
                fix = WAIT_FOR_READ
                verb = "read" if witness.rows["op"][rows[0]] == Op.READ else "map"
                message = (
                    f"The host used its array {access.at} without waiting for the {verb} of "
                    f"{buffer} from {enqueue}."
                )
            yield witness.finding(
                kind,
                "unsafe",
                rows[0],
                message=message,
                fix=fix,
                count=len(rows),
                places=[("The access", access), ("The transfer", enqueue)],
                output=buffer,
            )

    def _host_use(self, row: int) -> _HostUse | None:
        at = int(self._uses["row"].searchsorted(row))
        if at == len(self._uses) or self._uses["row"][at] != row:
            return None
        first = int(self._uses["first"][at])
        return _HostUse(row, first, first + int(self._uses["size_bytes"][at]), fills=False)

    def _device_may_change(self, source: _HostUse, until_row: int) -> bool:
        """Whether the change may be the work of a read, a map or a kernel, and not the host's."""
        uses = self._uses[: self._uses["row"].searchsorted(until_row, side="right")]
        overlapping = (uses["first"] < source.end) & (
            source.first < uses["first"] + uses["size_bytes"]
        )
        fills = uses["row"][overlapping & (uses["how"] == How.WRITES)]
        if (self._witness.known[fills] > source.row).any():
            return True
        return any(
            buffer.host_address < source.end
            and source.first < buffer.host_address + buffer.size_bytes
            for buffer in self._witness.process.objects.buffers.values()
            if buffer.in_host_memory
        )

    def _changed_sources(self) -> Iterator[Finding]:
        witness = self._witness
        rows = []
        verdicts: dict[tuple[int, int], bool] = {}  # a loop's turns are alike, so one is tried
        for note in witness.notes[NoteKind.CHANGED]:
            row, seen_at = map(witness.process.row_of, note.numbers[:2])
            if source := self._host_use(row):
                turn = self._site_number(row), source.first
                if turn not in verdicts:
                    verdicts[turn] = not self._device_may_change(source, seen_at)
                if verdicts[turn]:
                    rows.append(row)
        for own in self._by_site(rows):
            message = (
                "The host changed or freed the array of the write to {buffer} from {site}, before "
                "it had waited for that write."
            )
            yield self._at_transfer(EARLY_WRITE, "unsafe", own, message, WAIT_FOR_WRITE)

    def _at_transfer(
        self, kind: str, severity: Severity, rows: list[int], template: str, fix: str
    ) -> Finding:
        witness = self._witness
        site = witness.site_of(rows[0])
        buffer = witness.log.subject(rows[0])
        return witness.finding(
            kind,
            severity,
            rows[0],
            message=template.format(buffer=buffer, site=site),
            fix=fix,
            count=len(rows),
            places=[("The transfer", site)],
            output=buffer,
        )

    def _overtaken_reads(self) -> Iterator[tuple[_HostUse, _HostUse]]:
        """Each pending read into ordinary memory, with the next transfer of that memory."""
        witness = self._witness
        uses = self._uses
        ops = witness.rows["op"][uses["row"]]
        if witness.rows["blocking"][uses["row"][ops == Op.READ]].all():
            return
        pending: list[tuple[int, _HostUse]] = []
        columns = (uses["row"], uses["first"], uses["size_bytes"], ops, witness.known[uses["row"]])
        for row, first, size_bytes, op, known in zip(*(c.tolist() for c in columns), strict=True):
            if op == Op.MAP_READ:
                continue
            use = _HostUse(row, first, first + size_bytes, fills=op == Op.READ)
            pending = [each for each in pending[-MOST_PENDING:] if each[0] > row]
            for each in [each for each in pending if each[1].overlaps(use)]:
                pending.remove(each)
                yield each[1], use
            if use.fills and known > row + 1:
                pending.append((known, use))

    def _is_pinned(self, use: _HostUse) -> bool:
        """The device reaches such memory in the queue's order, with no copy made at the call."""
        witness = self._witness
        uses = witness.uses
        maps = uses[(uses["buffer"] == 0) & (uses["row"] < use.row)]
        maps = maps[has_op(witness.rows[maps["row"]], Op.MAP_READ, Op.MAP_WRITE)]
        ends = maps["first"] + maps["size_bytes"]
        return bool(((maps["first"] <= use.first) & (use.end <= ends)).any())

    def _reused_arrays(self) -> Iterator[Finding]:
        witness = self._witness
        launches_before = np.cumsum(witness.rows["op"] == Op.KERNEL)
        sent_on = []
        overwritten = []
        pinned: dict[int, bool] = {}
        for read, later in self._overtaken_reads():
            if not self._is_one_stretch(read) or not self._is_one_stretch(later):
                continue
            if later.fills and launches_before[later.row] > launches_before[read.row]:
                overwritten.append(read.row)
            elif not later.fills:
                if read.first not in pinned:
                    pinned[read.first] = self._is_pinned(read)
                if not pinned[read.first]:
                    sent_on.append(read.row)
        for own in self._by_site(sent_on):
            message = (
                "The host wrote an array to the device while the read of {buffer} from {site} was "
                "still to fill it. A driver may copy the array at the call."
            )
            yield self._at_transfer(EARLY_READ, "unsafe", own, message, WAIT_FOR_READ)
        for own in self._by_site(overwritten):
            message = (
                "The host did not wait for the read of {buffer} from {site} before it read newer "
                "results into the same array. Any look at the array in between is a race."
            )
            # Watchpoints would have caught such a look.
            severity: Severity = "unsafe" if witness.notes[NoteKind.UNWATCHED] else "note"
            yield self._at_transfer(EARLY_READ, severity, own, message, WAIT_FOR_READ)

    def _is_one_stretch(self, use: _HostUse) -> bool:
        """Two rectangles may interleave without touching."""
        return bool(self._witness.rows["size_bytes"][use.row] == use.end - use.first)

    def _abandoned_reads(self) -> Iterator[Finding]:
        witness = self._witness
        tapes = witness.process.tapes
        if not tapes.exited or tapes.ended_by:
            return
        rows = np.flatnonzero((witness.rows["op"] == Op.READ) & (witness.known == NEVER))
        for own in self._by_site(rows.tolist()):
            message = "The program ended without ever waiting for the read of {buffer} from {site}."
            yield self._at_transfer(EARLY_READ, "unsafe", own, message, WAIT_FOR_READ)

    def _untested(self) -> Iterator[Finding]:
        for note in self._witness.notes[NoteKind.UNWATCHED][:1]:
            rows = self._witness.rows
            pending = int(np.count_nonzero(has_op(rows, *READS) & ~rows["blocking"]))
            if not pending:
                return
            fix = ""
            if note.numbers[0] in (errno.EACCES, errno.EPERM):
                fix = "Set kernel.perf_event_paranoid to 2, or let the container use perf events."
            yield Finding(
                kind="not-tested",
                severity="note",
                message=f"Not tested: whether the host looks at its array between one of its "
                f"{count(pending, 'non-blocking read')} and a later wait. This system gives no "
                f"hardware watchpoints ({os.strerror(note.numbers[0]).lower()}).",
                fix=fix,
            )
