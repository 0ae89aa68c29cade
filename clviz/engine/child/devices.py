"""Finds the OpenCL devices, and keeps a context for each one used."""

import functools
import os
from typing import Any

import pyopencl as cl

from clviz.engine.child.link import Answer, Link
from clviz.engine.child.trial import tried
from clviz.engine.wire import MACHINE_VARIABLE, Frame
from clviz.model.device import Device, device_kind, full_name, key_of, key_on
from clviz.model.errors import DeviceError

_FLOATS = cl.device_fp_config
_ORDER = ("gpu", "accelerator", "cpu", "simulator")


def _info(device: cl.Device, name: str, default: Any) -> Any:
    try:
        return getattr(device, name)
    except cl.Error:  # deprecated or optional queries
        return default


def _machine() -> str:
    """What the user's own clviz calls this machine, if that is another."""
    return os.environ.get(MACHINE_VARIABLE, "")


def _name(device: cl.Device) -> str:
    board = ""
    if "cl_amd_device_attribute_query" in device.extensions:
        board = _info(device, "board_name_amd", "").strip()
    return full_name(device.name.strip(), board)


def _describe(key: str, device: cl.Device) -> Device:
    kind = device_kind(device.platform.name, device.type)
    max_image = None
    if device.image_support:
        max_image = (device.image2d_max_width, device.image2d_max_height)
    return Device(
        key=key,
        machine=_machine(),
        name=_name(device),
        kind=kind,
        vendor=device.vendor.strip(),
        platform=device.platform.name.strip(),
        version=device.version.strip(),
        driver=device.driver_version.strip(),
        compute_units=device.max_compute_units,
        clock_mhz=device.max_clock_frequency,
        max_work_group=device.max_work_group_size,
        max_work_items=tuple(device.max_work_item_sizes),
        global_bytes=device.global_mem_size,
        max_alloc_bytes=device.max_mem_alloc_size,
        local_bytes=device.local_mem_size,
        constant_bytes=device.max_constant_buffer_size,
        cache_bytes=device.global_mem_cache_size,
        align_bytes=device.mem_base_addr_align // 8,
        shares_host_memory=kind == "cpu" or bool(_info(device, "host_unified_memory", False)),
        max_image=max_image,
        keeps_denormals=bool(device.single_fp_config & _FLOATS.DENORM),
        rounds_correctly=bool(device.single_fp_config & _FLOATS.CORRECTLY_ROUNDED_DIVIDE_SQRT),
        float_lanes=max(1, _info(device, "native_vector_width_float", 1)),
        timer_resolution_ns=device.profiling_timer_resolution,
        extensions=tuple(sorted(set(device.extensions.split()))),
    )


@functools.cache
def found_devices() -> dict[str, cl.Device]:
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        return {}
    found: dict[str, cl.Device] = {}
    for platform in platforms:
        try:
            devices = [device for device in platform.get_devices() if device.available]
        except cl.Error:  # a driver with no hardware behind it
            continue
        # Twins within a platform are two cards. The same key from another platform is one driver
        # listed twice.
        names = [key_of(device.name, device.driver_version) for device in devices]
        for index, (name, device) in enumerate(zip(names, devices, strict=True)):
            twins = names[:index].count(name)
            key = f"{name} #{twins + 1}" if twins else name
            found.setdefault(key_on(_machine(), key), device)
    return found


@functools.cache
def open_device(key: str) -> tuple[cl.Device, cl.Context, cl.CommandQueue]:
    if key not in found_devices():
        raise DeviceError(f"The device {key} is no longer present. Choose another.")
    device = found_devices()[key]
    context = cl.Context([device])
    return device, context, profiled_queue(context)


def profiled_queue(context: cl.Context) -> cl.CommandQueue:
    return cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)


@functools.cache
def plain_queue(key: str, number: int = 0) -> cl.CommandQueue:
    """One with no profiling, as a program that is not being measured has."""
    return cl.CommandQueue(open_device(key)[1])


def answer(request: Frame, link: Link) -> Answer:
    devices = tried([_describe(key, device) for key, device in found_devices().items()])
    devices.sort(key=lambda device: _ORDER.index(device.kind))
    return Answer({"devices": [device.model_dump() for device in devices]})
