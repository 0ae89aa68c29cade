"""Whether a run's buffers fit the device and the host."""

from collections.abc import Mapping

from clviz.model.device import Device
from clviz.model.errors import InputError
from clviz.model.plan import BufferPlan, StreamPlan
from clviz.model.spec import Spec
from clviz.model.units import size


class TooLargeError(InputError):
    """Fewer items would help."""

    on_device = True


class _HostTooSmallError(TooLargeError):
    on_device = False


def check_memory(
    buffers: Mapping[str, BufferPlan],
    constants: set[str],
    read_bytes: int,
    spec: Spec,
    device: Device,
    free_bytes: int,
    stream: StreamPlan | None,
) -> None:
    """Refuse a run that would not fit.

    `read_bytes` is the size of all the host arrays that reads land in, and `free_bytes` is what
    the host has.
    """
    held_bytes = {name: buffer.size_bytes for name, buffer in buffers.items()}
    if stream:
        for name, each in stream.split.items():
            held_bytes[name] = held_bytes[name] // buffers[name].length * each * stream.piece_items
    for name, size_bytes in held_bytes.items():
        limit = device.max_alloc_bytes
        what = "one buffer"
        if name in constants:
            limit = device.constant_bytes
            what = "constant memory"
        if size_bytes > limit:
            raise TooLargeError(
                f"Buffer {name} would take {size(size_bytes)}, above this device's limit of "
                f"{size(limit)} for {what}."
            )
    array_bytes = read_bytes + sum(
        buffer.size_bytes for buffer in buffers.values() if buffer.init or buffer.data_key
    )
    what = "The buffers"
    device_bytes = stream.device_bytes if stream else sum(held_bytes.values())
    if not stream:  # which keeps within a cap of its own
        device_bytes += sum(buffer.guard_after_bytes for buffer in buffers.values())
        # OpenCL pins memory only as a buffer, and NVIDIA's driver backs each one with as much
        # device memory.
        if spec.host_memory == "pinned" and not device.shares_host_memory:
            what = "The buffers and their pinned host arrays"
            device_bytes += array_bytes
    if device_bytes > device.global_bytes:
        raise TooLargeError(
            f"{what} would take {size(device_bytes)}, and the device has "
            f"{size(device.global_bytes)}."
        )
    host_bytes = array_bytes
    if device.shares_host_memory:
        host_bytes += device_bytes
    if host_bytes > free_bytes:
        raise _HostTooSmallError(
            f"The run would take {size(host_bytes)} of host memory, and {size(free_bytes)} is free."
        )
