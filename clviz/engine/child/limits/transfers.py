"""Transfer latency and bandwidth, by the calls that the host loop makes for each kind of memory."""

import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl._cl import _enqueue_read_buffer, _enqueue_write_buffer

from clviz.engine.child.limits.timing import host_s, samples
from clviz.engine.child.memory import pinned_array
from clviz.model.limits import TransferLimits, TransferRate
from clviz.model.spec import HostMemory

SMALL_BYTES = 4


class _Route:
    """A device buffer and a host array of one size."""

    def __init__(self, queue: cl.CommandQueue, kind: HostMemory, size_bytes: int) -> None:
        self._queue = queue
        self._mapped = kind == "mapped"
        self._size_bytes = size_bytes
        flags = cl.mem_flags.READ_WRITE | (cl.mem_flags.ALLOC_HOST_PTR if self._mapped else 0)
        self._buffer = cl.Buffer(queue.context, flags, size_bytes)
        if kind == "pinned":
            self._host = pinned_array(queue, size_bytes)
        else:
            self._host = np.empty(size_bytes, np.uint8)
        self._host[:] = 1

    def _map(self, flags: Any) -> Any:
        shape = (self._size_bytes,)
        dtype = self._host.dtype
        mapped, _ = cl.enqueue_map_buffer(self._queue, self._buffer, flags, 0, shape, dtype)
        return mapped

    def _write(self) -> None:
        if self._mapped:
            mapped = self._map(cl.map_flags.WRITE_INVALIDATE_REGION)
            mapped[:] = self._host
            mapped.base.release(self._queue).wait()
        else:
            # A blocking write may return once the data is staged, before the device has it.
            _enqueue_write_buffer(self._queue, self._buffer, self._host, 0, None, True).wait()

    def write_s(self) -> float:
        return host_s(self._write)

    def read_s(self) -> float:
        if not self._mapped:
            return host_s(
                lambda: _enqueue_read_buffer(self._queue, self._buffer, self._host, 0, None, True)
            )
        # A driver may skip the copy for a buffer that the device has not changed since it was last
        # mapped.
        pattern = self._host[:SMALL_BYTES]
        cl.enqueue_fill_buffer(self._queue, self._buffer, pattern, 0, SMALL_BYTES).wait()
        return host_s(lambda: self._map(cl.map_flags.READ).base.release(self._queue).wait())


def transfer_limits(queue: cl.CommandQueue, kind: HostMemory, size_bytes: int) -> TransferLimits:
    small = _Route(queue, kind, SMALL_BYTES)
    large = _Route(queue, kind, size_bytes)

    def link(small_s: Callable[[], float], large_s: Callable[[], float]) -> TransferRate:
        latency_s = statistics.median(samples(small_s, 0.02))
        return TransferRate(
            latency_us=latency_s * 1e6,
            bytes_per_s=size_bytes / min(samples(large_s, 0.05, most=20)),
        )

    return TransferLimits(
        write=link(small.write_s, large.write_s), read=link(small.read_s, large.read_s)
    )
