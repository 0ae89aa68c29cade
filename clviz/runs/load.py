"""How much of the processor other programs take while clviz measures."""

import collections
import contextlib
import time
import weakref
from dataclasses import dataclass

import psutil

from clviz.engine.client import Engine

LEAST_SPAN_S = 0.5  # the system counts in ticks of 10 ms, so a shorter span would be mostly error
PERIOD_S = 0.05


@dataclass(frozen=True)
class _LoadSample:
    """Seconds so far. The last two are summed over the cores that clviz may use."""

    clock_s: float
    cores_s: float
    others_s: float


class LoadMeter:
    """Follows one engine. Its child, and this process, do not count as load."""

    def __init__(self) -> None:
        self._readings: collections.deque[_LoadSample] = collections.deque(maxlen=32)
        self._process = psutil.Process()
        self._child_pid: int | None = None

    def read(self, engine: Engine) -> None:
        if engine.pid != self._child_pid:  # the time of the last child has gone with it
            self._readings.clear()
            self._child_pid = engine.pid
        if self._readings and time.monotonic() - self._readings[-1].clock_s < PERIOD_S:
            return
        with contextlib.suppress(psutil.Error, OSError):
            self._readings.append(self._reading())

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

    def _reading(self) -> _LoadSample:
        cores = psutil.cpu_times(percpu=True)
        if hasattr(self._process, "cpu_affinity"):  # macOS has none
            allowed = self._process.cpu_affinity()
            cores = [core for number, core in enumerate(cores) if number in allowed]
        cores_s = sum(sum(core) for core in cores)
        idle_s = sum(core.idle + getattr(core, "iowait", 0.0) for core in cores)
        own_s = time.process_time()
        if self._child_pid:
            own_s += sum(psutil.Process(self._child_pid).cpu_times()[:4])  # with its linkers
        return _LoadSample(time.monotonic(), cores_s, cores_s - idle_s - own_s)


_meters: weakref.WeakKeyDictionary[Engine, LoadMeter] = weakref.WeakKeyDictionary()


def read_load(engine: Engine) -> LoadMeter:
    """The engine's meter, with a fresh reading."""
    meter = _meters.setdefault(engine, LoadMeter())
    meter.read(engine)
    return meter
