"""The length, initial data and guard zone of each buffer."""

import hashlib
import re
import weakref
import zlib
from collections.abc import Mapping

import numpy as np

from clviz.model.base import Array
from clviz.model.device import BuiltKernel, Device
from clviz.model.errors import InputError
from clviz.model.expression import Number, evaluate, evaluate_size
from clviz.model.manifest import BUFFER_ROLES, Arg, Init
from clviz.model.plan import BufferPlan
from clviz.model.program import Program
from clviz.model.remedy import Remedy
from clviz.model.types import CHANNEL_ORDERS, dtype_of, split_type

LEAST_GUARD_BYTES = 1 << 16
MOST_GUARD_BYTES = 1 << 20
_digests: dict[int, str] = {}


def _digest(array: Array) -> str:
    """Remembered for as long as the array lives: a sweep plans the same data many times."""
    if id(array) not in _digests:
        raw = np.ascontiguousarray(array).view(np.uint8)
        _digests[id(array)] = hashlib.sha256(raw.data).hexdigest()[:24]
        weakref.finalize(array, _digests.pop, id(array), None)
    return _digests[id(array)]


def constant_buffers(program: Program, built: Mapping[str, BuiltKernel]) -> set[str]:
    """The buffers in constant memory.

    Where the driver keeps no argument info, the source has to say.
    """
    found = set()
    for launch in program.manifest.launches:
        spaces = [arg.space for arg in built[launch.kernel].args or ()]
        spaces = spaces or _declared_spaces(program.source.text, launch.kernel)
        names = program.manifest.args_of(launch)
        found |= {name for name, space in zip(names, spaces, strict=False) if space == "constant"}
    return found


def _declared_spaces(source: str, kernel: str) -> list[str]:
    """For each argument, "constant" or nothing."""
    signature = re.search(rf"\bvoid\s+{re.escape(kernel)}\s*\(([^{{;]*)", source)
    if not signature:
        return []
    declared = re.sub(r"//.*|/\*(?s:.*?)\*/", "", signature[1]).split(",")
    return ["constant" if re.search(r"\b(__)?constant\b", text) else "" for text in declared]


def resolve_buffers(
    program: Program, names: Mapping[str, Number], device: Device, constants: set[str]
) -> dict[str, BufferPlan]:
    """`constants` names the buffers in constant memory, which has no room for a guard zone."""
    args = program.manifest.args
    return {
        name: _resolve(program, name, arg, names, device, name not in constants)
        for name, arg in args.items()
        if arg.role in BUFFER_ROLES
    }


def _resolve(
    program: Program, name: str, arg: Arg, names: Mapping[str, Number], device: Device, guard: bool
) -> BufferPlan:
    data = program.data.get(name)
    image = None
    if arg.image:
        image = image_size(arg.image, names, name)
        _check_image(name, arg, image, device)
        length = image[0] * image[1]
    elif arg.length is None and data is not None:
        length = len(data)
    else:
        declared = "items" if arg.length is None else arg.length
        length = evaluate_size(declared, names, f"The length of {name}")
    if data is not None and len(data) < length:
        raise InputError(
            f"The data for {name} has {len(data):,} elements, but the buffer needs {length:,}. "
            "Lower the item count, or set its length with ",
            Remedy(option="params", name=f"{name}.length", value=len(data)),
            ".",
        )
    size_bytes = length * dtype_of(arg.type, program.manifest.structs).itemsize
    init = None if data is not None else _resolve_init(name, arg, names, length)
    guard_bytes = min(max(size_bytes, LEAST_GUARD_BYTES), MOST_GUARD_BYTES)
    guarded = guard and not image and size_bytes + guard_bytes <= device.max_alloc_bytes
    return BufferPlan(
        role=arg.role,
        type=arg.type,
        length=length,
        size_bytes=size_bytes,
        image=image,
        channels=arg.channels,
        normalized=arg.normalized,
        init=init,
        data_key="" if data is None else _digest(data),
        guard_after_bytes=guard_bytes if guarded else 0,
    )


def image_size(
    sides: tuple[Number | str, Number | str], names: Mapping[str, Number], name: str
) -> tuple[int, int]:
    width = evaluate_size(sides[0], names, f"The width of {name}")
    height = evaluate_size(sides[1], names, f"The height of {name}")
    return width, height


def _check_image(name: str, arg: Arg, image: tuple[int, int], device: Device) -> None:
    width, height = device.max_image or (0, 0)
    if image[0] > width or image[1] > height:
        raise InputError(
            f"Image {name} is {image[0]}x{image[1]}, above this device's limit of {width}x{height}."
        )
    base, lanes = split_type(arg.type) or ("", 0)
    if lanes not in (1, 2, 4) or base in ("long", "ulong", "double"):
        raise InputError(
            f"Image {name} cannot hold {arg.type}. Use 1, 2 or 4 components of up to 32 bits."
        )
    if arg.channels and CHANNEL_ORDERS.get(arg.channels) != lanes:
        fitting = [order for order, its_lanes in CHANNEL_ORDERS.items() if its_lanes == lanes]
        raise InputError(
            f"Image {name} holds {arg.type}, so its channels cannot be '{arg.channels}'. "
            f"Choose from: {', '.join(fitting)}."
        )


def _resolve_init(name: str, arg: Arg, names: Mapping[str, Number], length: int) -> Init | None:
    init = arg.init
    if init is None:
        if arg.role not in ("input", "inout"):
            return None
        init = Init(kind="random")
    if init.kind == "file":
        raise InputError(
            f"The data for {name} came from {init.path}, which is not at hand. Open the manifest "
            "again."
        )
    scope = {**names, "length": length}
    numbers: dict[str, Number] = {}
    for key in ("value", "start", "stop", "step", "low", "high"):
        if (value := getattr(init, key)) is not None:
            numbers[key] = evaluate(value, scope, f"The initial data of {name} ({key})")
    for key in ("count", "below"):
        if (value := getattr(init, key)) is not None:
            numbers[key] = evaluate_size(value, scope, f"The initial data of {name} ({key})")
    # Seeded by name, so that two inputs differ and a kernel and its twin get the same data.
    numbers["seed"] = zlib.crc32(name.encode()) if init.seed is None else init.seed
    return init.model_copy(update=numbers)
