"""What the relay has still to send. A slow link makes it wait, and never the child."""

import collections
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clviz.engine.wire import Frame
from clviz.model.base import Array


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


class Outbox:
    """Reports that pile up are joined, so the live picture gets fewer frames and loses no row."""

    def __init__(self) -> None:
        self._parcels: collections.deque[_Parcel] = collections.deque()
        self._changed = threading.Condition()
        self.is_sending = False

    @property
    def is_clear(self) -> bool:
        return not self._parcels and not self.is_sending

    def put(self, frame: Frame, is_joinable: bool = False) -> None:
        with self._changed:
            if not (is_joinable and self._parcels and self._parcels[-1].is_joinable):
                self._parcels.append(_Parcel({}, is_joinable))
            self._parcels[-1].add(frame)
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
        return parcel.frame()
