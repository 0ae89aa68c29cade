"""Gives equal outputs one token. Comparing is several times quicker than hashing or sending."""

import secrets
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from clviz.model.base import Array

KEPT_BYTES = 256 << 20
MOST_KEPT = 256
_BLOCK_BYTES = 1 << 18
RawOutputs: TypeAlias = Mapping[str, Array]  # by name, as bytes


class OutputTokens:
    """Remembers the latest distinct outputs of one batch."""

    def __init__(self) -> None:
        self._batch = ""
        self._kept: dict[str, RawOutputs] = {}  # by token, the most recently seen last

    def token(self, batch: str, outputs: RawOutputs) -> str:
        if batch != self._batch:
            self._batch = batch
            self._kept = {}
        for token, kept in reversed(self._kept.items()):
            if _same_outputs(outputs, kept):
                self._kept[token] = self._kept.pop(token)
                return token
        token = secrets.token_hex(8)
        self._kept[token] = outputs
        held_bytes = sum(map(_size_bytes, self._kept.values()))
        while self._kept and (held_bytes > KEPT_BYTES or len(self._kept) > MOST_KEPT):
            held_bytes -= _size_bytes(self._kept.pop(next(iter(self._kept))))
        return token


def _size_bytes(outputs: RawOutputs) -> int:
    return sum(map(len, outputs.values()))


def _same_outputs(a: RawOutputs, b: RawOutputs) -> bool:
    return a.keys() == b.keys() and all(_same_bytes(a[name], b[name]) for name in a)


def _same_bytes(a: Array, b: Array) -> bool:
    """Block by block, which stays in the cache and stops at the first difference."""
    if len(a) != len(b):
        return False
    if len(a) % 8 == 0:
        a = a.view(np.uint64)
        b = b.view(np.uint64)
    step = _BLOCK_BYTES // a.itemsize
    return all((a[at : at + step] == b[at : at + step]).all() for at in range(0, len(a), step))
