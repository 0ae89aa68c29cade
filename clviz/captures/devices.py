"""Describes a captured program's devices, from the driver's raw answers in the layer's notes."""

import collections
import sys
from enum import IntEnum

from clviz.captures.tapes import TapeNote
from clviz.model.device import Device, device_kind, full_name, key_of

FP_DENORM = 1 << 0
FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7


class Query(IntEnum):
    """As in OpenCL's headers, where all but the first start with CL_DEVICE_ or CL_."""

    PLATFORM_NAME = 0x0902
    TYPE = 0x1000
    MAX_COMPUTE_UNITS = 0x1002
    MAX_WORK_GROUP_SIZE = 0x1004
    MAX_WORK_ITEM_SIZES = 0x1005
    MAX_CLOCK_FREQUENCY = 0x100C
    MAX_MEM_ALLOC_SIZE = 0x1010
    IMAGE2D_MAX_WIDTH = 0x1011
    IMAGE2D_MAX_HEIGHT = 0x1012
    IMAGE_SUPPORT = 0x1016
    MEM_BASE_ADDR_ALIGN = 0x1019
    SINGLE_FP_CONFIG = 0x101B
    GLOBAL_MEM_CACHE_SIZE = 0x101E
    GLOBAL_MEM_SIZE = 0x101F
    MAX_CONSTANT_BUFFER_SIZE = 0x1020
    LOCAL_MEM_SIZE = 0x1023
    PROFILING_TIMER_RESOLUTION = 0x1025
    NAME = 0x102B
    VENDOR = 0x102C
    DRIVER_VERSION = 0x102D
    VERSION = 0x102F
    EXTENSIONS = 0x1030
    HOST_UNIFIED_MEMORY = 0x1035
    NATIVE_VECTOR_WIDTH_FLOAT = 0x103A
    BOARD_NAME_AMD = 0x4038


def devices_in(notes: list[TapeNote]) -> dict[int, Device]:
    """By the layer's numbers."""
    answers: dict[int, dict[int, bytes]] = collections.defaultdict(dict)
    for note in notes:
        device, query = note.numbers[:2]
        answers[device][query] = note.content
    return {number: _described(own) for number, own in answers.items()}


def _described(answers: dict[int, bytes]) -> Device:
    def number(query: Query) -> int:
        return int.from_bytes(answers.get(query, b""), sys.byteorder)

    def text(query: Query) -> str:
        return answers.get(query, b"").partition(b"\0")[0].decode(errors="replace").strip()

    kind = device_kind(text(Query.PLATFORM_NAME), number(Query.TYPE))
    max_image = None
    if number(Query.IMAGE_SUPPORT):
        max_image = (number(Query.IMAGE2D_MAX_WIDTH), number(Query.IMAGE2D_MAX_HEIGHT))
    return Device(
        key=key_of(text(Query.NAME), text(Query.DRIVER_VERSION)),
        name=full_name(text(Query.NAME), text(Query.BOARD_NAME_AMD)),
        kind=kind,
        vendor=text(Query.VENDOR),
        platform=text(Query.PLATFORM_NAME),
        version=text(Query.VERSION),
        driver=text(Query.DRIVER_VERSION),
        compute_units=number(Query.MAX_COMPUTE_UNITS),
        clock_mhz=number(Query.MAX_CLOCK_FREQUENCY),
        max_work_group=number(Query.MAX_WORK_GROUP_SIZE),
        max_work_items=tuple(memoryview(answers.get(Query.MAX_WORK_ITEM_SIZES, b"")).cast("Q")),
        global_bytes=number(Query.GLOBAL_MEM_SIZE),
        max_alloc_bytes=number(Query.MAX_MEM_ALLOC_SIZE),
        local_bytes=number(Query.LOCAL_MEM_SIZE),
        constant_bytes=number(Query.MAX_CONSTANT_BUFFER_SIZE),
        cache_bytes=number(Query.GLOBAL_MEM_CACHE_SIZE),
        align_bytes=number(Query.MEM_BASE_ADDR_ALIGN) // 8,
        shares_host_memory=kind == "cpu" or bool(number(Query.HOST_UNIFIED_MEMORY)),
        max_image=max_image,
        keeps_denormals=bool(number(Query.SINGLE_FP_CONFIG) & FP_DENORM),
        rounds_correctly=bool(number(Query.SINGLE_FP_CONFIG) & FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        float_lanes=max(1, number(Query.NATIVE_VECTOR_WIDTH_FLOAT)),
        timer_resolution_ns=number(Query.PROFILING_TIMER_RESOLUTION),
        extensions=tuple(sorted(set(text(Query.EXTENSIONS).split()))),
    )
