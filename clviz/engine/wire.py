"""The byte stream between clviz and its child: framed JSON followed by raw arrays. No pickle.

A frame is a 4-byte little-endian length, that many bytes of JSON, then the bytes of each array
that the JSON lists.
"""

import json
import struct
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

import numpy as np

from clviz.model.base import Array
from clviz.model.errors import ClvizError, error_class
from clviz.model.remedy import Remedy

MACHINE_VARIABLE = "CLVIZ_MACHINE"  # in the environment of a child on another machine
MOST_HEAD_BYTES = 256 << 20
MOST_ARRAY_BYTES = 1 << 40
_LENGTH = struct.Struct("<I")


class Frame(NamedTuple):
    """One message, in either direction. The head's `type` says what it is."""

    head: dict[str, Any]
    arrays: dict[str, Array]  # flat bytes: the receiver knows their types from the plan


def as_bytes(array: Array) -> Array:
    # Copying a padded struct field by field would leave its padding undefined, so go through whole
    # elements.
    whole = array.view(f"V{array.dtype.itemsize}") if array.dtype.names else array
    return np.ascontiguousarray(whole).reshape(-1).view(np.uint8)


def send(
    stream: IO[bytes],
    head: Mapping[str, Any],
    arrays: Mapping[str, Array] | None = None,
    then: bytes = b"",
) -> None:
    raw = {name: as_bytes(array) for name, array in (arrays or {}).items()}
    sizes = {name: len(array) for name, array in raw.items()}
    text = json.dumps({**head, "arrays": sizes}).encode()
    stream.write(_LENGTH.pack(len(text)) + text)
    for array in raw.values():
        stream.write(array.data)
    stream.write(then)
    stream.flush()


def _read(stream: Any, size_bytes: int) -> Array:
    array = np.empty(size_bytes, np.uint8)
    filled = 0
    while filled < size_bytes:
        if not (got := stream.readinto(array.data[filled:])):
            raise EOFError
        filled += got
    return array


def receive(stream: IO[bytes]) -> Frame:
    """Raises EOFError when the other side has gone, and ValueError for what is no frame."""
    (length,) = _LENGTH.unpack(_read(stream, _LENGTH.size).tobytes())
    if length > MOST_HEAD_BYTES:
        raise ValueError("a frame's head is too long")
    head = json.loads(_read(stream, length).tobytes())
    match head:
        case {"type": str(), "arrays": dict(sizes)} if all(map(_is_size, sizes.values())):
            del head["arrays"]
            return Frame(head, {name: _read(stream, size) for name, size in sizes.items()})
    raise ValueError("a frame's head is not whole")


def _is_size(value: object) -> bool:
    return type(value) is int and 0 <= value <= MOST_ARRAY_BYTES


def error_head(error: ClvizError) -> dict[str, Any]:
    parts = [part if isinstance(part, str) else part.model_dump() for part in error.sentence]
    return {"code": error.code, "sentence": parts, "cause": error.cause}


def error_from(head: Mapping[str, Any]) -> ClvizError:
    parts = [part if isinstance(part, str) else Remedy(**part) for part in head["sentence"]]
    return error_class(head["code"])(*parts, cause=head["cause"])
