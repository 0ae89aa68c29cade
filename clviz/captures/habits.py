"""Work that a program does again for nothing: making the same buffer, uploading the same data."""

import collections
from collections.abc import Iterator

import numpy as np

from clviz.captures.log import ProcessLog
from clviz.captures.result import RemadeBuffer
from clviz.captures.sources import Parameters, Sources
from clviz.captures.tapes import is_function
from clviz.model.base import Array
from clviz.model.events import Op, has_op
from clviz.model.timing import TransferTime

LEAST_REMAKES = 8
LEAST_UPLOADS = 4


def remade_buffers(process: ProcessLog) -> Iterator[RemadeBuffer]:
    """Only those with a launch in between count: many made at once are no loop's."""
    rows = process.log.rows
    objects = process.objects
    took_ns = rows["call_end"] - rows["call_start"]
    launches_before = np.cumsum(has_op(rows, Op.KERNEL))
    made = collections.defaultdict(list)
    for number, buffer in objects.buffers.items():
        if not buffer.parent and (row := process.row_of(buffer.row)) >= 0:
            made[objects.buffer_names[number], buffer.size_bytes].append(row)
    releases = is_function(process.records, "clReleaseMemObject|clSVMFree")
    release_ns = took_ns[releases].sum() / max(1, len(objects.buffers))
    for (name, size_bytes), own in made.items():
        if len(np.unique(launches_before[own])) >= LEAST_REMAKES:
            again_ns = took_ns[own[1:]].sum() + release_ns * (len(own) - 1)
            yield RemadeBuffer(
                name=name, size_bytes=size_bytes, count=len(own), total_ms=again_ns / 1e6
            )


def unchanged_uploads(process: ProcessLog, sources: Sources) -> Iterator[TransferTime]:
    """Writes that brought a buffer what it already held.

    The layer samples each upload, and hashes some of those that seem to repeat. If any two of
    those hashes differ, the samples prove nothing.
    """
    records = process.records
    rows = process.log.rows
    writes = np.flatnonzero(has_op(rows, Op.WRITE))
    writes = writes[np.argsort(records["target"][writes], kind="stable")]
    changed = has_op(rows, Op.COPY, Op.FILL, Op.UNMAP_WRITE)
    changed_otherwise = set(np.unique(records["target"][changed]).tolist())
    buffers, firsts, counts = np.unique(
        records["target"][writes], return_index=True, return_counts=True
    )
    for place in np.flatnonzero(counts > LEAST_UPLOADS):
        buffer = int(buffers[place])
        own = writes[firsts[place] : firsts[place] + counts[place]]
        repeats = own[_repeats(records["fingerprint"][own], records["digest"][own])]
        if len(repeats) < LEAST_UPLOADS or buffer in changed_otherwise:
            continue
        if not _kernels_may_change(process, sources, buffer):
            events = rows[repeats]
            in_call_ns = np.where(events["blocking"], events["call_end"] - events["call_start"], 0)
            # A blocking call also waits for the commands before it. The quickest did that least.
            each_ns = np.maximum(events["end"] - events["start"], in_call_ns.min())
            yield TransferTime(
                buffer=process.objects.buffer_names[buffer],
                direction="write",
                count=len(repeats),
                bytes=int(events["size_bytes"].sum()),
                total_ms=each_ns.sum() / 1e6,
            )


def _repeats(fingerprints: Array, digests: Array) -> Array:
    """Which uploads of one buffer were the same as the one before."""
    alike = np.append(False, fingerprints[1:] == fingerprints[:-1]) & (fingerprints > 0)
    stretches = np.cumsum(~alike)
    hashed = np.flatnonzero(digests)
    same_stretch = stretches[hashed[1:]] == stretches[hashed[:-1]]
    same_digest = digests[hashed[1:]] == digests[hashed[:-1]]
    if (same_stretch & ~same_digest).any():
        return np.zeros(len(alike), bool)
    confirmed: Array = alike & np.isin(stretches, stretches[hashed[1:][same_stretch]])
    return confirmed


def _kernels_may_change(process: ProcessLog, sources: Sources, buffer: int) -> bool:
    """If they may, the same data again is a reset, which the program needs."""
    objects = process.objects
    if buffer not in objects.bindings or objects.buffers[buffer].parent:
        return True
    if objects.buffers[buffer].read_only:
        return False
    if any(other.parent == buffer for other in objects.buffers.values()):
        return True
    return any(
        Parameters(sources, process, objects.kernels[binding.kernel]).writes(binding.arg)
        is not False
        for binding in objects.bindings[buffer]
    )
