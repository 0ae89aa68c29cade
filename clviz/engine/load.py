"""How much of this machine's processor has gone to other programs."""

import contextlib
import time
from typing import NamedTuple


class LoadReading(NamedTuple):
    """Seconds so far, summed over the cores that clviz may use."""

    cores_s: float
    others_s: float


def load_reading(child_pid: int | None) -> LoadReading | None:
    """This process and its child do not count. None where the system does not tell."""
    import psutil  # late, to keep start-up short

    with contextlib.suppress(psutil.Error, OSError):
        cores = psutil.cpu_times(percpu=True)
        process = psutil.Process()
        if hasattr(process, "cpu_affinity"):  # macOS has none
            allowed = process.cpu_affinity()
            cores = [core for number, core in enumerate(cores) if number in allowed]
        cores_s = sum(sum(core) for core in cores)
        idle_s = sum(core.idle + getattr(core, "iowait", 0.0) for core in cores)
        own_s = time.process_time()
        if child_pid:
            own_s += sum(psutil.Process(child_pid).cpu_times()[:4])  # with its linkers
        return LoadReading(cores_s, cores_s - idle_s - own_s)
    return None
