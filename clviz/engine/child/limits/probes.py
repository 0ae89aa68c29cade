"""Answers a request for a device's limits: runs each probe in turn, and notes the host's load."""

import contextlib
import os
import time
from datetime import UTC, datetime

import psutil

from clviz.engine.child.devices import open_device
from clviz.engine.child.limits.kernels import Probes, power_of_two_within
from clviz.engine.child.limits.transfers import transfer_limits
from clviz.engine.child.link import Answer, Link
from clviz.engine.wire import Frame
from clviz.model.device import Device
from clviz.model.errors import StoppedError
from clviz.model.limits import DeviceLimits
from clviz.model.spec import HOST_MEMORIES

TRANSFER_BYTES = 64 << 20


def own_s() -> float:
    """Processor time that clviz has used: this process, its linkers, and its parent."""
    with contextlib.suppress(psutil.Error):
        return sum(os.times()[:4]) + float(sum(psutil.Process(os.getppid()).cpu_times()[:2]))
    return sum(os.times()[:4])


def _others_s() -> float:
    host = psutil.cpu_times()
    return float(host.user + host.system) - own_s()


def _measure(device: Device, link: Link) -> DeviceLimits:
    def begin(text: str, fraction: float) -> None:
        if link.stopping:
            raise StoppedError("Stopped.")
        link.send({"type": "progress", "text": text, "fraction": fraction})

    start = time.perf_counter()
    others_s = _others_s()
    begin("Building the probes", 0.0)
    probes = Probes(device)
    try:
        begin("Measuring launches", 0.15)
        launch = probes.launch()
        lanes = probes.lanes()
        begin("Measuring memory bandwidth", 0.25)
        memory = probes.memory()
        begin("Measuring arithmetic", 0.45)
        flops, scalar_flops, double_flops = probes.arithmetic()
        begin("Measuring work-group sizes", 0.65)
        groups = probes.groups()
    finally:
        probes.release()
    queue = open_device(device.key)[2]
    transfers = {}
    size_bytes = power_of_two_within(
        min(TRANSFER_BYTES, device.max_alloc_bytes, device.global_bytes // 8)
    )
    for index, kind in enumerate(HOST_MEMORIES):
        begin(f"Measuring transfers with {kind} memory", 0.75 + index * 0.08)
        transfers[kind] = transfer_limits(queue, kind, size_bytes)
    took_s = time.perf_counter() - start
    other_load = (_others_s() - others_s) / took_s / (os.cpu_count() or 1)
    return DeviceLimits(
        device_key=device.key,
        device_label=device.label,
        driver=device.driver_label,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        took_s=took_s,
        other_load=min(1.0, max(0.0, other_load)),
        launch=launch,
        transfers=transfers,
        transfer_size_bytes=size_bytes,
        memory=memory,
        flops_per_s=flops,
        scalar_flops_per_s=scalar_flops,
        double_flops_per_s=double_flops,
        lanes=lanes,
        groups=groups,
    )


def answer(request: Frame, link: Link) -> Answer:
    try:
        limits = _measure(Device(**request.head["device"]), link)
    except StoppedError:  # an answer, not an error, so that the child stays warm
        return Answer({"limits": None})
    return Answer({"limits": limits.model_dump(mode="json")})
