"""Cuts a run into pieces that fit a cap on device memory.

A piece is the same manifest with fewer items.
"""

import math
from collections.abc import Callable, Mapping

from clviz.model.device import Device
from clviz.model.errors import InputError
from clviz.model.expression import Number, evaluate, evaluate_size, names_in
from clviz.model.manifest import Manifest, Stream
from clviz.model.plan import BufferPlan, LaunchPlan, Plan, StreamPlan
from clviz.model.remedy import Remedy
from clviz.model.spec import Spec
from clviz.model.units import count, size

PIECES_WITH_NO_CAP = 8  # data that would fit in one piece is still cut, or nothing could overlap
MOST_PIECES = 100_000


def streamed_spec(manifest: Manifest, spec: Spec) -> Spec:
    """The spec as it will really run: the streaming loop always waits on events."""
    if spec.stream == "off":
        return spec
    if manifest.stream is None:
        raise InputError(
            "This kernel cannot be streamed, because its manifest does not say how its buffers "
            "split. "
            'Add a [stream] table, such as split = ["x", "y"], or turn streaming off.'
        )
    if spec.force_race:
        raise InputError(
            "A streamed run waits for every read, so there is no race to force. Turn one of them "
            "off."
        )
    if spec.host_memory == "mapped":
        raise InputError(
            "A streamed run copies its pieces, and cannot map them. Use pinned or pageable host "
            "memory."
        )
    return spec.model_copy(update={"locking": "events", "finish": "never"})


def plan_stream(
    manifest: Manifest,
    spec: Spec,
    device: Device,
    names: Mapping[str, Number],
    buffers: Mapping[str, BufferPlan],
    launches_for: Callable[[int], tuple[LaunchPlan, ...]],
) -> StreamPlan | None:
    """`launches_for` plans the launches for so many items."""
    declared = manifest.stream
    items = int(names["items"])
    if declared is None or spec.stream == "off":
        return None
    slots = 2 if spec.stream == "double" else 1
    split = {
        name: _elements_per_item(manifest, name, buffers[name], names) for name in declared.split
    }
    widths = [buffers[name].size_bytes // items for name in split]
    resident_bytes = sum(buffer.size_bytes for name, buffer in buffers.items() if name not in split)
    cap_bytes = _cap_bytes(spec, device)
    most = min(
        (cap_bytes - resident_bytes) // (slots * sum(widths)), device.max_alloc_bytes // max(widths)
    )
    unit = _smallest_piece(manifest, declared, names, launches_for(items))
    if most < min(unit, items):
        needed_bytes = resident_bytes + slots * min(unit, items) * sum(widths)
        raise _does_not_fit(declared, min(unit, items), most, needed_bytes, cap_bytes, device)
    piece_items = items if most >= items else most // unit * unit
    if spec.stream_mib is None:
        piece_items = min(piece_items, -(-items // (PIECES_WITH_NO_CAP * unit)) * unit)
    pieces = -(-items // piece_items)
    if pieces > MOST_PIECES:
        raise InputError(
            f"A cap of {size(cap_bytes)} would cut this run into {pieces:,} pieces, above the "
            f"limit of {MOST_PIECES:,}. Raise the cap, or use fewer items."
        )
    slots = min(slots, pieces)
    transfers = [name for name in split if buffers[name].init or buffers[name].data_key]
    transfers += [output.arg or name for name, output in manifest.read_back.items()]
    host_bytes = sum(buffers[name].size_bytes for name in transfers)
    _check_pinned(spec, device, host_bytes, resident_bytes + slots * piece_items * sum(widths))
    return StreamPlan(
        slots=slots,
        cap_bytes=cap_bytes,
        pieces=pieces,
        piece_items=piece_items,
        split=split,
        item_bytes=sum(widths),
        resident_bytes=resident_bytes,
        offset_arg=declared.offset,
        launches=launches_for(piece_items),
        last_launches=launches_for(items - (pieces - 1) * piece_items),
    )


def stream_notes(plan: Plan) -> list[str]:
    if (stream := plan.stream) is None:
        return []
    how = "two at a time on two queues" if stream.slots > 1 else "one at a time"
    notes = [
        f"Streamed in {count(stream.pieces, 'piece')} of up to "
        f"{count(stream.piece_items, 'item')}, {how}, in {size(stream.device_bytes)} of device "
        "memory. A streamed run always uses locking events."
    ]
    if plan.host_memory == "pinned" and not plan.device.shares_host_memory:
        notes.append(
            "The driver may set device memory aside for pinned host arrays too, outside the cap."
        )
    return notes


def _check_pinned(spec: Spec, device: Device, data_bytes: int, used_bytes: int) -> None:
    """OpenCL pins memory only as a buffer, which NVIDIA's driver backs with device memory."""
    takes_device_memory = spec.host_memory == "pinned" and not device.shares_host_memory
    if takes_device_memory and data_bytes + used_bytes > device.global_bytes:
        raise InputError(
            f"Pinning {size(data_bytes)} would not fit, because drivers count pinned memory "
            f"against the device's {size(device.global_bytes)}. Use pageable host memory, or "
            "measure less data and project from it."
        )


def _cap_bytes(spec: Spec, device: Device) -> int:
    if spec.stream_mib is None:
        return device.global_bytes // 2  # drivers and displays need some of it
    if spec.stream_mib << 20 > device.global_bytes:
        raise InputError(
            f"The streaming cap of {spec.stream_mib:,} MiB is above this device's "
            f"{size(device.global_bytes)}. Try {device.global_bytes >> 21:,}."
        )
    return spec.stream_mib << 20


def _elements_per_item(
    manifest: Manifest, name: str, buffer: BufferPlan, names: Mapping[str, Number]
) -> int:
    items = int(names["items"])
    length = manifest.args[name].length
    each = buffer.length // items
    # One length may be a multiple of the items by chance, so try the next two as well.
    grows_evenly = length is None or all(
        evaluate(length, {**names, "items": more}, f"The length of {name}") == each * more
        for more in (items + 1, items + 2)
    )
    if buffer.length % items or not grows_evenly:
        raise InputError(
            f"{name} cannot be split, because its length is not a fixed number of elements for "
            "each item. Give it a length such as 4 * items, or take it out of stream.split."
        )
    return each


def _smallest_piece(
    manifest: Manifest,
    declared: Stream,
    names: Mapping[str, Number],
    launches: tuple[LaunchPlan, ...],
) -> int:
    """Pieces are multiples of this.

    A launch that cannot be padded needs whole work-groups in each.
    """
    groups = [
        math.prod(planned.local_size)
        for launch, planned in zip(manifest.launches, launches, strict=True)
        if planned.local_size and not launch.pad
    ]
    return math.lcm(evaluate_size(declared.align, names, "stream.align"), *groups)


def _does_not_fit(
    declared: Stream, unit: int, most: int, needed_bytes: int, cap_bytes: int, device: Device
) -> InputError:
    sources = sorted(names_in(declared.align))
    why = f" (set by {', '.join(sources)})" if sources else ""
    limit = f"the cap is {size(cap_bytes)}"
    if needed_bytes <= cap_bytes:
        limit = f"this device allows {size(device.max_alloc_bytes)} for one buffer"
    advice: list[str | Remedy] = []
    if cap_bytes < needed_bytes <= device.global_bytes:
        needed_mib = -(-needed_bytes // 2**20)
        advice += ["Raise the cap with ", Remedy(option="stream_mib", value=needed_mib)]
    if most > 0 and sources == [declared.align]:
        power_of_two = 1 << (most.bit_length() - 1)
        advice.append(", or use " if advice else "Use ")
        advice.append(Remedy(option="params", name=sources[0], value=power_of_two))
    return InputError(
        f"The smallest piece is {count(unit, 'item')}{why}, for which streaming needs "
        f"{size(needed_bytes)} of device memory, and {limit}. ",
        *(advice or ["Make the buffers smaller"]),
        ".",
    )
