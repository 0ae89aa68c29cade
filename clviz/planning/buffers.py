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
from clviz.model.types import dtype_of, split_type

GUARD_BYTES = (1 << 16, 1 << 20)  # least and most
_digests: dict[int, str] = {}


def _digest(array: Array) -> str:
    """Remembered for as long as the array lives: a sweep plans the same data many times."""
    if id(array) not in _digests:
        _digests[id(array)] = hashlib.sha256(
            np.ascontiguousarray(array).view(np.uint8).data
        ).hexdigest()[:24]
        weakref.finalize(array, _digests.pop, id(array), None)
    return _digests[id(array)]


def constant_buffers(program: Program, built: Mapping[str, BuiltKernel]) -> set[str]:
    """The buffers in constant memory. Where the driver keeps no argument info, the source has to say."""
    found = set()
    for launch in program.manifest.launches:
        spaces = [arg.space for arg in built[launch.kernel].args or ()]
        if not spaces and (
            match := re.search(
                rf"\bvoid\s+{re.escape(launch.kernel)}\s*\(([^{{;]*)", program.source.text
            )
        ):
            declared = re.sub(r"//.*|/\*(?s:.*?)\*/", "", match[1]).split(",")
            spaces = [
                "constant" if re.search(r"\b(__)?constant\b", text) else "" for text in declared
            ]
        names = program.manifest.args_of(launch)
        found |= {name for name, space in zip(names, spaces, strict=False) if space == "constant"}
    return found


def resolve_buffers(
    program: Program, names: Mapping[str, Number], device: Device, constants: set[str]
) -> dict[str, BufferPlan]:
    """`constants` names the buffers in constant memory, where a guard zone would use up the space."""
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
        length = evaluate_size(
            "items" if arg.length is None else arg.length, names, f"The length of {name}"
        )
    if data is not None and len(data) < length:
        raise InputError(
            f"The data for {name} has {len(data):,} elements, but the buffer needs {length:,}. "
            f"Lower the item count, or set its length with --set {name}.length={len(data)}."
        )
    size_bytes = length * dtype_of(arg.type, program.manifest.structs).itemsize
    init = None if data is not None else _resolve_init(name, arg, names, length)
    guard_bytes = min(max(size_bytes, GUARD_BYTES[0]), GUARD_BYTES[1])
    guarded = guard and not image and size_bytes + guard_bytes <= device.max_alloc_bytes
    return BufferPlan(
        role=arg.role,
        type=arg.type,
        length=length,
        size_bytes=size_bytes,
        image=image,
        normalized=arg.normalized,
        init=init,
        data_key="" if data is None else _digest(data),
        guard_after_bytes=guard_bytes if guarded else 0,
    )


def image_size(
    sides: tuple[Number | str, Number | str], names: Mapping[str, Number], name: str
) -> tuple[int, int]:
    width, height = sides
    return evaluate_size(width, names, f"The width of {name}"), evaluate_size(
        height, names, f"The height of {name}"
    )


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


def _resolve_init(name: str, arg: Arg, names: Mapping[str, Number], length: int) -> Init | None:
    init = arg.init or (Init(kind="random") if arg.role in ("input", "inout") else None)
    if init is None:
        return None
    if init.kind == "file":
        raise InputError(
            f"The data for {name} came from {init.path}, which is not at hand. Open the manifest again."
        )
    scope = {**names, "length": length}
    numbers: dict[str, Number] = {
        key: evaluate(value, scope, f"The initial data of {name} ({key})")
        for key in ("value", "start", "stop", "step", "low", "high")
        if (value := getattr(init, key)) is not None
    }
    for key in ("count", "below"):
        if (value := getattr(init, key)) is not None:
            numbers[key] = evaluate_size(value, scope, f"The initial data of {name} ({key})")
    # Seeded by name, so that two inputs differ and a kernel and its twin get the same data.
    numbers["seed"] = zlib.crc32(name.encode()) if init.seed is None else init.seed
    return init.model_copy(update=numbers)
