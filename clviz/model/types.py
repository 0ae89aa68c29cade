"""OpenCL C types as NumPy dtypes, with OpenCL's sizes and alignment."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import InputError, ValueRangeError, nearest

DType: TypeAlias = np.dtype[Any]
Structs: TypeAlias = Mapping[str, Mapping[str, str]]

SCALARS = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "long": "i8",
    "ulong": "u8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}
# Of an image, with how many channels each has.
CHANNEL_ORDERS = {"R": 1, "A": 1, "INTENSITY": 1, "LUMINANCE": 1, "RG": 2, "RA": 2}
CHANNEL_ORDERS |= {"RGBA": 4, "BGRA": 4, "ARGB": 4}
MAX_STRUCT_DEPTH = 16
MAX_STRUCT_BYTES = 1 << 20
_BUILT_IN = re.compile(rf"({'|'.join(SCALARS)})(2|3|4|8|16)?")
_ARRAY = re.compile(r"(.+?)\s*\[(\d{1,7})\]")
# Quiet NaNs with a payload that no arithmetic makes up.
_POISON_FLOATS = {2: 0x7EAD, 4: 0x7FC0DEAD, 8: 0x7FF8DEADDEADDEAD}
_POISON_BYTE = 0xCD


def split_type(name: str) -> tuple[str, int] | None:
    """`float4` is `("float", 4)`. None for anything but a built-in scalar or vector."""
    match = _BUILT_IN.fullmatch(name)
    return (match[1], int(match[2] or 1)) if match else None


def dtype_of(name: str, structs: Structs) -> DType:
    """Vectors and structs become structured dtypes, with a field for each component."""
    return _layout(name, structs, 0, {})[0]


def _built_in_dtype(scalar: str, lanes: int) -> DType:
    base = np.dtype(SCALARS[scalar])
    if lanes == 1:
        return base
    names = list("xyzw"[:lanes]) if lanes <= 4 else [f"s{lane:x}" for lane in range(lanes)]
    size_bytes = base.itemsize * (4 if lanes == 3 else lanes)
    return np.dtype({"names": names, "formats": [base] * lanes, "itemsize": size_bytes})


def _layout(
    name: str, structs: Structs, depth: int, done: dict[str, tuple[DType, int]]
) -> tuple[DType, int]:
    """The dtype, and its alignment in bytes."""
    if name in done:
        return done[name]
    if built_in := split_type(name):
        dtype = _built_in_dtype(*built_in)
        return dtype, dtype.itemsize
    if name not in structs:
        raise InputError(f"Unknown type '{name}'. {nearest(name, [*SCALARS, 'float4', *structs])}")
    if depth > MAX_STRUCT_DEPTH or not structs[name]:
        raise InputError(
            f"Struct '{name}' is empty, holds itself, or nests more than {MAX_STRUCT_DEPTH} deep."
        )
    formats: list[Any] = []
    offsets = []
    end = 0
    widest = 1
    for member in structs[name].values():
        array = _ARRAY.fullmatch(member)
        dtype, alignment = _layout(array[1] if array else member, structs, depth + 1, done)
        offsets.append(-(-end // alignment) * alignment)
        formats.append((dtype, (int(array[2]),)) if array else dtype)
        end = offsets[-1] + dtype.itemsize * (int(array[2]) if array else 1)
        widest = max(widest, alignment)
        if not 0 < end <= MAX_STRUCT_BYTES:
            raise InputError(f"Struct '{name}' must take between 1 byte and 1 MiB.")
    size_bytes = -(-end // widest) * widest
    layout = np.dtype(
        {
            "names": list(structs[name]),
            "formats": formats,
            "offsets": offsets,
            "itemsize": size_bytes,
        }
    )
    done[name] = layout, widest
    return done[name]


def components(array: Array, name: str = "") -> Iterator[tuple[str, Array]]:
    """Every scalar inside the elements, as a named view of the same shape: `p.pos.x`, `p.mass`."""
    if array.dtype.names is None:
        yield name, array
        return
    for field in array.dtype.names:
        part = array[field]
        if part.ndim == array.ndim:
            yield from components(part, f"{name}.{field}")
        else:
            for index in range(part.shape[-1]):
                yield from components(part[..., index], f"{name}.{field}[{index}]")


def is_vector(dtype: DType) -> bool:
    names = dtype.names or ()
    lettered = tuple("xyzw"[: len(names)])
    numbered = tuple(f"s{lane:x}" for lane in range(len(names)))
    if len(names) < 2 or names not in (lettered, numbered):
        return False
    return len({dtype[name] for name in names}) == 1 and dtype[0].kind in "fiu"


def to_plain(array: Array) -> Array:
    """As users expect it: a vector's components on a last axis."""
    if not is_vector(array.dtype):
        return array
    return np.stack([part for _, part in components(array)], axis=-1)


def from_plain(values: Any, dtype: DType, what: str) -> Array:
    """A flat array of `dtype` from a user's array, refusing values that the type cannot hold."""
    given = np.asarray(values)
    if given.dtype == dtype:
        return np.ascontiguousarray(given).reshape(-1)
    wanted = len(list(components(np.empty(0, dtype))))
    if given.dtype.names:
        columns = [part.reshape(-1) for _, part in components(given)]
    elif given.dtype.kind not in "fiub":
        raise InputError(f"{what} holds {given.dtype} values, not real numbers.")
    else:
        padded = wanted == 3 and is_vector(dtype) and given.ndim > 1 and given.shape[-1] == 4
        width = 4 if padded else wanted
        if given.size % width:
            raise InputError(
                f"{what} has {given.size:,} numbers, which is not a multiple of {width} per "
                "element."
            )
        columns = list(given.reshape(-1, width).T[:wanted])
    if len(columns) != wanted:
        raise InputError(f"{what} has {len(columns)} fields, but the type has {wanted}.")
    result = np.zeros(len(columns[0]), dtype)
    for (_, part), column in zip(components(result), columns, strict=True):
        with np.errstate(all="ignore"):
            part[...] = column
        lost = np.isinf(part) & np.isfinite(column) if part.dtype.kind == "f" else part != column
        if lost.any():
            raise ValueRangeError(
                f"{what} holds {column[lost][0]}, which does not fit the type {part.dtype}."
            )
    return result


def bits(array: Array) -> Array:
    """The same memory as unsigned integers, so that NaNs compare."""
    return array.view(f"u{array.dtype.itemsize}")


def poison(dtype: DType) -> Array:
    """One element that marks memory as never written."""
    element = np.full(dtype.itemsize, _POISON_BYTE, np.uint8).view(dtype)
    for _, part in components(element):
        if part.dtype.kind == "f":
            bits(part)[...] = _POISON_FLOATS[part.dtype.itemsize]
    return element


def is_poison(values: Array) -> Array:
    found: Array = bits(values) == bits(poison(values.dtype))[0]
    return found
