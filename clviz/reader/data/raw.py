"""Raw elements, laid out as OpenCL pads them or with no padding at all."""

from pathlib import Path

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.manifest import Init
from clviz.model.types import DType, components
from clviz.reader.data.contents import Contents
from clviz.reader.data.fitting import lane_types
from clviz.reader.short_text import init_text


def read_raw(raw: bytes, path: Path, dtype: DType, layout: str | None) -> Contents:
    """With no `layout`, it is OpenCL's, and a file that fits the other too gets a note."""
    packed = np.dtype([("", lane) for lane in lane_types(dtype)])
    wanted = packed if layout == "packed" else dtype
    has_padding = packed.itemsize != dtype.itemsize
    may_be_packed = has_padding and layout is None and len(raw) % packed.itemsize == 0
    if len(raw) % wanted.itemsize:
        advice = "Check the type."
        if may_be_packed:
            advice = _packed_reading(raw, path, dtype, packed)
        raise InputError(
            f"{path} has {len(raw):,} bytes, which is not a whole number of {wanted.itemsize}-byte "
            f"elements. {advice}"
        )
    if layout == "packed":
        return Contents(_padded(np.frombuffer(raw, packed), dtype), "raw, packed")
    if not may_be_packed:
        return Contents(np.frombuffer(raw, dtype), "raw")
    note = (
        f"It was read as {len(raw) // dtype.itemsize:,} elements of {dtype.itemsize} bytes: to "
        f"confirm that, give it as {_named(path, 'padded')}. "
        f"{_packed_reading(raw, path, dtype, packed)}"
    )
    doubt = (
        f"if {path.name} has {packed.itemsize}-byte elements, where OpenCL's take {dtype.itemsize}"
    )
    return Contents(np.frombuffer(raw, dtype), "raw", notes=(note,), misread_if=doubt)


def _packed_reading(raw: bytes, path: Path, dtype: DType, packed: DType) -> str:
    return (
        f"It fits {len(raw) // packed.itemsize:,} packed elements of {packed.itemsize} bytes, "
        f"which OpenCL pads to {dtype.itemsize}. To pad them, give it as {_named(path, 'packed')}. "
        "A host that sends it as it is needs a kernel that reads it so, as with vload3."
    )


def _named(path: Path, layout: str) -> str:
    return init_text(Init.model_validate({"kind": "file", "path": path.name, "layout": layout}))


def _padded(packed: Array, dtype: DType) -> Array:
    values = np.zeros(len(packed), dtype)
    for (_, to), (_, given) in zip(components(values), components(packed), strict=True):
        to[...] = given
    return values
