"""Device limits, measured on request and kept by device and driver."""

import contextlib
import hashlib
from pathlib import Path

from clviz.engine.client import Engine
from clviz.engine.limits import measure_limits
from clviz.model.device import Device
from clviz.model.errors import InputError
from clviz.model.limits import METHOD, DeviceLimits
from clviz.model.paths import atomic_write, cache_dir
from clviz.model.run import Run
from clviz.runs.progress import Progress, Watcher


def cache_path(device: Device) -> Path:
    # With the units and memory, because one name covers a whole card and a slice of it, or 2 cores
    # and 64.
    memory = 0 if device.shares_host_memory else device.global_bytes
    identity = (METHOD, device.key, device.platform, device.driver, device.compute_units, memory)
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()
    return cache_dir() / "limits" / f"{digest[:24]}.json"


def cached_limits(device: Device) -> DeviceLimits | None:
    """None if they have not been measured, or the file is damaged."""
    try:
        return DeviceLimits.model_validate_json(cache_path(device).read_bytes())
    except (OSError, ValueError):
        return None


def with_cached_limits(run: Run) -> Run:
    """Reads one small file and measures nothing. A run that has limits keeps its own."""
    limits = None if run.limits else cached_limits(run.plan.device)
    return run.but(limits=limits) if limits else run


def limits_of(
    engine: Engine, device: Device, *, again: bool = False, watcher: Watcher | None = None
) -> DeviceLimits:
    """Give it the engine of the runs, which serves one caller at a time, so that none overlap."""
    if not again and (limits := cached_limits(device)):
        return limits
    tell = watcher or (lambda progress: None)
    limits = measure_limits(engine, device, lambda text, fraction: tell(Progress(text, fraction)))
    path = cache_path(device)
    # A read-only cache costs only another measurement.
    with contextlib.suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, durable=False) as file:
            file.write(limits.model_dump_json().encode())
    return limits
