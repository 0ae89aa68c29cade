"""Device buffers, their guard zones, and the host arrays that feed and receive them."""

import zlib
from typing import Any

import numpy as np
import pyopencl as cl

from clviz.engine.child.devices import open_device
from clviz.engine.child.initial import initial_data
from clviz.engine.wire import Frame, as_bytes
from clviz.model.base import Array
from clviz.model.plan import BufferPlan, Plan
from clviz.model.run import Overrun
from clviz.model.types import DType, components, poison, split_type

# It gives an array and an event, and its type stub forgets the event.
map_buffer: Any = cl.enqueue_map_buffer
_FLAGS = cl.mem_flags
_CHANNELS = {
    "float": "FLOAT",
    "half": "HALF_FLOAT",
    "char": "SIGNED_INT8",
    "short": "SIGNED_INT16",
    "int": "SIGNED_INT32",
    "uchar": "UNSIGNED_INT8",
    "ushort": "UNSIGNED_INT16",
    "uint": "UNSIGNED_INT32",
}
_NORMALIZED = {
    "uchar": "UNORM_INT8",
    "ushort": "UNORM_INT16",
    "char": "SNORM_INT8",
    "short": "SNORM_INT16",
}


def pinned_array(queue: cl.CommandQueue, size_bytes: int) -> Array:
    """Page-locked host memory, which OpenCL gives out only as a mapped buffer."""
    buffer = cl.Buffer(queue.context, _FLAGS.READ_WRITE | _FLAGS.ALLOC_HOST_PTR, size_bytes)
    access = cl.map_flags.READ | cl.map_flags.WRITE
    array: Array = map_buffer(queue, buffer, access, 0, (size_bytes,), np.uint8)[0]
    return array


def fill_element(plan: Plan, dtype: DType) -> Array:
    if plan.fill not in ("zeros", "ones"):
        return poison(dtype)
    element = np.zeros(1, dtype)
    for _, part in components(element):
        part[...] = plan.fill == "ones"
    return element


def _guard(name: str, size_bytes: int) -> Array:
    """Each buffer's own noise: a shared pattern, copied between guards, would hide an overrun."""
    words = np.random.default_rng(zlib.crc32(name.encode())).uniform(1e3, 2e3, size_bytes // 4 + 1)
    return as_bytes(words.astype(np.float32))[:size_bytes]


def _image_format(plan: BufferPlan) -> cl.ImageFormat:
    base, lanes = split_type(plan.type) or ("float", 4)
    order = plan.channels or {1: "R", 2: "RG", 4: "RGBA"}[lanes]
    channel = _NORMALIZED[base] if plan.normalized and base in _NORMALIZED else _CHANNELS[base]
    return cl.ImageFormat(getattr(cl.channel_order, order), getattr(cl.channel_type, channel))


class DeviceBuffer:
    """A buffer between two guard zones, or an image. `memory` is what a kernel is given."""

    def __init__(self, name: str, plan: BufferPlan, queue: cl.CommandQueue, mapped: bool) -> None:
        self.name = name
        self.plan = plan
        self._queue = queue
        self.memory: Any
        self._zones: list[tuple[int, Array]] = []
        if plan.image:
            image_format = _image_format(plan)
            self.memory = cl.create_image(
                queue.context, _FLAGS.READ_WRITE, image_format, plan.image
            )
            return
        before = plan.guard_before_bytes
        after = plan.guard_after_bytes
        flags = _FLAGS.READ_WRITE | (_FLAGS.ALLOC_HOST_PTR if mapped else 0)
        self._whole = cl.Buffer(queue.context, flags, before + plan.size_bytes + after)
        self.memory = self._whole
        if before:
            self.memory = self._whole.get_sub_region(before, plan.size_bytes + after)
        zones = ((0, before), (before + plan.size_bytes, after))
        self._zones = [
            (offset, _guard(name, size_bytes)) for offset, size_bytes in zones if size_bytes
        ]
        self._write_guards()

    def _write_guards(self) -> None:
        for offset, pattern in self._zones:
            cl.enqueue_copy(self._queue, self._whole, pattern, dst_offset=offset)

    def upload(self, data: Array) -> cl.Event:
        """It blocks."""
        region: Any = {"origin": (0, 0), "region": self.plan.image} if self.plan.image else {}
        event: cl.Event = cl.enqueue_copy(self._queue, self.memory, data, **region)
        return event

    def fill(self, element: Array) -> None:
        pattern = as_bytes(element)
        # A fill takes only patterns of 1, 2, 4, ... 128 bytes.
        if self.plan.image or len(pattern) > 128 or len(pattern).bit_count() > 1:
            self.upload(np.tile(pattern, self.plan.length))
        else:
            size_bytes = self.plan.size_bytes
            cl.enqueue_fill_buffer(self._queue, self.memory, pattern, 0, size_bytes).wait()

    def overruns(self) -> list[Overrun]:
        """Where the guard zones changed, as element indices counted from the buffer's start."""
        found = []
        element_bytes = self.plan.size_bytes // self.plan.length
        for offset, pattern in self._zones:
            now = np.empty_like(pattern)
            cl.enqueue_copy(self._queue, now, self._whole, src_offset=offset)
            if not np.array_equal(now, pattern):
                changed = np.flatnonzero(now != pattern) + offset - self.plan.guard_before_bytes
                hit = np.unique(changed // element_bytes)
                found.append(
                    Overrun(buffer=self.name, first=int(hit[0]), last=int(hit[-1]), count=len(hit))
                )
        if found:
            self._write_guards()
        return found


class Memory:
    """Everything that a plan allocates. Plans that differ only in their launch can share one."""

    def __init__(self, request: Frame, plan: Plan) -> None:
        self.queue = open_device(plan.device.key)[2]
        mapped = plan.host_memory == "mapped"
        self.buffers = {
            name: DeviceBuffer(name, buffer, self.queue, mapped)
            for name, buffer in plan.buffers.items()
        }
        self._pinned = plan.host_memory == "pinned"
        self.initial: dict[str, Array] = {}
        for name in plan.buffers:
            if (data := initial_data(request, plan, name)) is not None:
                self.initial[name] = as_bytes(data)
                if self._pinned:
                    self.initial[name] = self._host_array(data.nbytes)
                    self.initial[name][:] = as_bytes(data)
        self._hosts: dict[tuple[str, int], Array] = {}

    def _host_array(self, size_bytes: int) -> Array:
        if self._pinned:
            return pinned_array(self.queue, size_bytes)
        return np.empty(size_bytes, np.uint8)

    def host(self, output: str, arg: str, slot: int) -> Array:
        """The array that reads of an output land in."""
        key = (output, slot)
        size_bytes = self.buffers[arg].plan.size_bytes
        if key not in self._hosts or len(self._hosts[key]) != size_bytes:
            self._hosts[key] = self._host_array(size_bytes)
        return self._hosts[key]

    def reset(self, plan: Plan) -> None:
        """Put back, outside the timed region, whatever the run's own writes will not."""
        for name, buffer in self.buffers.items():
            if buffer.plan.role in ("output", "scratch"):
                if name in self.initial:
                    buffer.upload(self.initial[name])
                elif plan.fill != "nothing":
                    buffer.fill(fill_element(plan, plan.dtype(buffer.plan.type)))
        self.queue.finish()


class MemoryCache:
    """Keeps recent allocations, so that repeats and sweeps do not allocate again."""

    MOST = 32
    BUDGET_BYTES = 1 << 30

    def __init__(self) -> None:
        self._kept: dict[object, tuple[Memory, int]] = {}

    def get(self, request: Frame, plan: Plan) -> Memory:
        key = _allocation_key(request, plan)
        entry = self._kept.pop(key, None)
        size_bytes = sum(buffer.size_bytes for buffer in plan.buffers.values())
        room_bytes = min(self.BUDGET_BYTES, plan.device.global_bytes // 4) - size_bytes
        while self._kept and (len(self._kept) >= self.MOST or self._held_bytes() > room_bytes):
            del self._kept[next(iter(self._kept))]
        self._kept[key] = entry or (Memory(request, plan), size_bytes)
        return self._kept[key][0]

    def _held_bytes(self) -> int:
        return sum(size_bytes for _, size_bytes in self._kept.values())


def _allocation_key(request: Frame, plan: Plan) -> object:
    """Equal for two plans only if their buffers, and the data that those start with, are."""
    key = [plan.device.key, plan.host_memory, plan.fill, str(plan.structs), *plan.buffers.items()]
    kinds = {buffer.init.kind for buffer in plan.buffers.values() if buffer.init}
    if kinds & {"python", "recorded"}:
        key += [str(plan.names), str(request.head["python"])]
    return tuple(key)
