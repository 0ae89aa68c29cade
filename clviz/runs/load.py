"""How much of the processor other programs take while clviz measures."""

import collections
import time
import weakref
from dataclasses import dataclass

from clviz.engine.client import Engine
from clviz.engine.process import Child

LEAST_SPAN_S = 0.5  # the system counts in ticks of 10 ms, so a shorter span would be mostly error
PERIOD_S = 0.05


@dataclass(frozen=True)
class _LoadSample:
    """Seconds so far. The last two are summed over the cores that clviz may use."""

    clock_s: float
    cores_s: float
    others_s: float


class LoadMeter:
    """Follows the machine that one engine last used."""

    def __init__(self) -> None:
        self._readings: collections.deque[_LoadSample] = collections.deque(maxlen=32)
        self._child: weakref.ref[Child] | None = None

    def read(self, engine: Engine) -> None:
        child = engine.last_child
        if child is None:
            return
        if self._child is None or self._child() is not child:
            self._readings.clear()  # the time of the last child has gone with it
            self._child = weakref.ref(child)
        if self._readings and time.monotonic() - self._readings[-1].clock_s < PERIOD_S:
            return
        if load := child.load():
            self._readings.append(_LoadSample(time.monotonic(), load.cores_s, load.others_s))

    def share_since(self, began_s: float) -> float | None:
        """From 0 to 1, up to the last reading. None where the system does not tell."""
        if not self._readings:
            return None
        last = self._readings[-1]
        from_s = min(began_s, last.clock_s - LEAST_SPAN_S)
        earlier = (each for each in reversed(self._readings) if each.clock_s <= from_s)
        first = next(earlier, self._readings[0])
        if last.cores_s <= first.cores_s:
            return None
        share = (last.others_s - first.others_s) / (last.cores_s - first.cores_s)
        return min(1.0, max(0.0, share))


_meters: weakref.WeakKeyDictionary[Engine, LoadMeter] = weakref.WeakKeyDictionary()


def read_load(engine: Engine) -> LoadMeter:
    """The engine's meter, with a fresh reading."""
    meter = _meters.setdefault(engine, LoadMeter())
    meter.read(engine)
    return meter
