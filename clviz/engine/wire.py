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
    stream: IO[bytes], head: Mapping[str, Any], arrays: Mapping[str, Array] | None = None
) -> None:
    raw = {name: as_bytes(array) for name, array in (arrays or {}).items()}
    sizes = {name: len(array) for name, array in raw.items()}
    text = json.dumps({**head, "arrays": sizes}).encode()
    stream.write(_LENGTH.pack(len(text)) + text)
    for array in raw.values():
        stream.write(array.data)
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
    """Raises EOFError when the other side has gone."""
    (length,) = _LENGTH.unpack(_read(stream, _LENGTH.size).tobytes())
    head = json.loads(_read(stream, length).tobytes())
    sizes = head.pop("arrays")
    return Frame(head, {name: _read(stream, size_bytes) for name, size_bytes in sizes.items()})


def error_head(error: ClvizError) -> dict[str, Any]:
    parts = [part if isinstance(part, str) else part.model_dump() for part in error.sentence]
    return {"code": error.code, "sentence": parts, "cause": error.cause}


def error_from(head: Mapping[str, Any]) -> ClvizError:
    parts = [part if isinstance(part, str) else Remedy(**part) for part in head["sentence"]]
    return error_class(head["code"])(*parts, cause=head["cause"])
