"""What the relay has still to send. A slow link makes it wait, and never the child."""

import collections
import os
import tempfile
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clviz.engine.wire import Frame
from clviz.model.base import Array

PRINTED_BLOCK_BYTES = 1 << 18


@dataclass
class _Parcel:
    """One message, which may stand for several reports of a run's progress."""

    head: dict[str, Any]
    is_joinable: bool
    parts: dict[str, list[Array]] = field(default_factory=dict)

    def add(self, frame: Frame) -> None:
        self.head |= frame.head
        for name, array in frame.arrays.items():
            self.parts.setdefault(name, []).append(array)

    def frame(self) -> Frame:
        return Frame(self.head, {name: _joined(parts) for name, parts in self.parts.items()})


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


class _Printout:
    """What a program printed. It waits on disk if there is much, and goes a block at a time."""

    def __init__(self, head: dict[str, Any]) -> None:
        self._head = head
        self._file = tempfile.SpooledTemporaryFile(PRINTED_BLOCK_BYTES)  # noqa: SIM115
        self._sent_bytes = 0

    @property
    def is_sent(self) -> bool:
        return self._file.closed

    def add(self, block: bytes) -> None:
        self._file.seek(0, os.SEEK_END)
        self._file.write(block)

    def frame(self) -> Frame:
        self._file.seek(self._sent_bytes)
        block = self._file.read(PRINTED_BLOCK_BYTES)
        self._sent_bytes += len(block)
        if self._sent_bytes == self._file.seek(0, os.SEEK_END):
            self._file.close()
        return Frame(dict(self._head), {"output": np.frombuffer(block, np.uint8)})


class Outbox:
    """Reports that pile up are joined, so the live picture gets fewer frames and loses no row."""

    def __init__(self) -> None:
        self._parcels: collections.deque[_Parcel | _Printout] = collections.deque()
        self._changed = threading.Condition()
        self.is_sending = False

    @property
    def is_clear(self) -> bool:
        return not self._parcels and not self.is_sending

    def put(self, frame: Frame, is_joinable: bool = False) -> None:
        with self._changed:
            last = self._parcels[-1] if self._parcels else None
            if not (is_joinable and isinstance(last, _Parcel) and last.is_joinable):
                last = _Parcel({}, is_joinable)
                self._parcels.append(last)
            last.add(frame)
            self._changed.notify()

    def put_printed(self, head: dict[str, Any], block: bytes) -> None:
        with self._changed:
            last = self._parcels[-1] if self._parcels else None
            if not isinstance(last, _Printout):
                last = _Printout(head)
                self._parcels.append(last)
            last.add(block)
            self._changed.notify()

    def clear(self) -> None:
        with self._changed:
            self._parcels.clear()

    def next(self, timeout_s: float) -> Frame | None:
        """For the one thread that sends. Asking says that the last has gone."""
        with self._changed:
            self.is_sending = False
            if not self._changed.wait_for(lambda: self._parcels, timeout_s):
                return None
            self.is_sending = True
            parcel = self._parcels.popleft()
            if isinstance(parcel, _Printout):
                frame = parcel.frame()
                if not parcel.is_sent:
                    self._parcels.appendleft(parcel)
                return frame
        return parcel.frame()
