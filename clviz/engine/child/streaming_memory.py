"""The memory of a streamed run: all the data on the host, and room for one or two pieces on the device."""

import numpy as np

from clviz.engine.child.devices import open_device, profiled_queue
from clviz.engine.child.initial import initial_data
from clviz.engine.child.memory import DeviceBuffer, fill_element, pinned_array
from clviz.engine.wire import Frame, as_bytes
from clviz.model.base import Array
from clviz.model.plan import Plan, StreamPlan
from clviz.model.types import poison


class StreamMemory:
    def __init__(self, request: Frame, plan: Plan, stream: StreamPlan) -> None:
        self._plan, self._stream = plan, stream
        _, self.context, first_queue = open_device(plan.device.key)
        self.queues = [first_queue, *(profiled_queue(self.context) for _ in range(stream.slots - 1))]
        self.resident = {
            name: DeviceBuffer(name, buffer, first_queue, mapped=False)
            for name, buffer in plan.buffers.items()
            if name not in stream.split
        }
        self.slots = [{name: self._slot(name, slot) for name in stream.split} for slot in range(stream.slots)]
        # Host arrays, one for each piece. A buffer that stays on the device is one piece.
        self.sources: dict[str, list[Array]] = {}
        for name in plan.buffers:
            if (data := initial_data(request, plan, name)) is not None:
                self.sources[name] = self._cut(name, as_bytes(data))
        self.results = {
            name: self._cut(output.arg, np.empty(plan.buffers[output.arg].size_bytes, np.uint8))
            for name, output in plan.outputs.items()
        }

    def _piece_length(self, name: str) -> int:
        split = self._stream.split
        return split[name] * self._stream.piece_items if name in split else self._plan.buffers[name].length

    def _piece_bytes(self, name: str) -> int:
        whole = self._plan.buffers[name]
        return whole.size_bytes // whole.length * self._piece_length(name)

    def _slot(self, name: str, slot: int) -> DeviceBuffer:
        sizes = {"length": self._piece_length(name), "size_bytes": self._piece_bytes(name)}
        buffer = self._plan.buffers[name].model_copy(update=sizes)
        if buffer.size_bytes + buffer.guard_before_bytes + buffer.guard_after_bytes > self._plan.device.max_alloc_bytes:
            buffer = buffer.model_copy(update={"guard_before_bytes": 0, "guard_after_bytes": 0})
        return DeviceBuffer(name, buffer, self.queues[slot], mapped=False)

    def _cut(self, name: str, whole: Array) -> list[Array]:
        step = self._piece_bytes(name)
        pieces = [whole[first : first + step] for first in range(0, len(whole), step)]
        if self._plan.host_memory == "pinned":
            # Pinned memory is an OpenCL buffer, and the whole data may be above the limit for one.
            for number, piece in enumerate(pieces):
                pieces[number] = pinned_array(self.queues[0], len(piece))
                pieces[number][:] = piece
        return pieces

    @property
    def buffers(self) -> list[DeviceBuffer]:
        return [*self.resident.values(), *(buffer for slot in self.slots for buffer in slot.values())]

    def reset(self) -> None:
        """Outside the timed region. It also touches every page of the results, so that no read has to."""
        plan = self._plan
        for buffer in self.buffers:
            if buffer.name not in self.sources and plan.fill != "nothing":
                buffer.fill(fill_element(plan, plan.dtype(buffer.plan.type)))
        for name, pieces in self.results.items():
            element = poison(plan.dtype(plan.outputs[name].type))
            for piece in pieces:
                piece.view(element.dtype)[:] = element[0]

    def record(self, name: str) -> Array:
        """The recorded items of an output, picked from its pieces."""
        output = self._plan.outputs[name]
        element = np.dtype(f"V{self._plan.dtype(output.type).itemsize}")
        pieces, length = [piece.view(element) for piece in self.results[name]], self._piece_length(output.arg)
        if not output.gathers:
            return np.concatenate(pieces)[: output.recorded]
        items = output.items
        parts = np.split(items, np.searchsorted(items, length * np.arange(1, len(pieces))))
        return np.concatenate([pieces[number][part - number * length] for number, part in enumerate(parts)])
