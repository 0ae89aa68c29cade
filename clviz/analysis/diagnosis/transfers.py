"""Transfers: moving data between the host and the device."""

from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.evidence import SMALL_BYTES, Evidence
from clviz.model.limits import TransferLimits
from clviz.model.spec import HostMemory
from clviz.model.units import count, rate, size


def advise(e: Evidence) -> Advice | None:
    number = e.written.count + e.read.count
    size_bytes = e.written.size_bytes + e.read.size_bytes
    cost_ms = e.written.ms + e.read.ms + e.staging_ms
    if not number or cost_ms <= 0:
        return None
    message = f"It moves {size(size_bytes)} in {count(number, 'transfer')}, at {rate(size_bytes / cost_ms * 1e3, 'B')}."
    small = size_bytes / number < SMALL_BYTES
    change = None if small else _change(e, cost_ms)
    if small:
        message += f" At {size(size_bytes // number)} each, latency sets their time, not bandwidth."
        remedy = "Gather the data on the device, and move it in fewer and larger pieces."
    else:
        if e.staging_ms > 0.1 * cost_ms:
            message += " The device is idle while the driver copies pageable memory."
        remedy = "Keep the data on the device between kernels, and read back only what is needed."
        remedy = f"Use {change.label}. {remedy}" if change else remedy
    return e.advice(
        "transfers",
        "Transfers",
        message=message,
        remedy=remedy,
        costs_ms={
            "write": e.written.ms - e.copying_in_ms,
            "read": e.read.ms,
            "idle": e.copying_in_ms + e.staging_ms,
        },
        bound_when="With no transfers",
        change=change,
    )


def _expected_ms(e: Evidence, limits: TransferLimits) -> float:
    pairs = ((e.written, limits.write), (e.read, limits.read))
    return sum(
        moved.count * link.latency_us / 1e3 + moved.size_bytes / link.bytes_per_s * 1e3
        for moved, link in pairs
    )


def _change(e: Evidence, cost_ms: float) -> Change | None:
    current = e.plan.host_memory
    best: HostMemory
    if e.limits and current in e.limits.transfers:
        expected_ms = {kind: _expected_ms(e, limits) for kind, limits in e.limits.transfers.items()}
        if (
            e.plan.ring > 1 or e.plan.stream
        ):  # a mapped buffer would stop the device from running ahead
            expected_ms.pop("mapped", None)
        best = min(expected_ms, key=lambda kind: expected_ms[kind])
        if expected_ms[best] > 0.8 * expected_ms[current]:
            return None
        # Small data may move faster than the probe's did, from a cache: then only the ratio carries over.
        saving_ms = cost_ms - expected_ms[best] * min(1.0, cost_ms / expected_ms[current])
    elif current == "pageable":
        best = "mapped" if e.device.shares_host_memory and not e.plan.stream else "pinned"
        saving_ms = cost_ms
    else:
        return None
    return Change(
        label=f"{best} memory",
        choices={"host_memory": best},
        predicted_ms=e.after_saving(saving_ms),
    )
