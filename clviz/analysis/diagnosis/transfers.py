"""Transfers: moving data between the host and the device."""

from clviz.analysis.diagnosis.activity import SMALL_BYTES
from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.limits import TransferLimits
from clviz.model.spec import HostMemory
from clviz.model.units import count, rate, size


def transfers(evidence: Evidence) -> Advice | None:
    moved = evidence.activity.moved
    phases_ms = evidence.timing.phases_ms
    costs_ms = {
        "write": phases_ms["write"],
        "read": phases_ms["read"],
        "idle": evidence.copying_in_ms + evidence.staging_ms,
    }
    cost_ms = sum(costs_ms.values())
    if not moved.count or cost_ms <= 0:
        return None
    message = (
        f"It moves {size(moved.size_bytes)} in {count(moved.count, 'transfer')}, at "
        f"{rate(moved.size_bytes / cost_ms * 1e3, 'B')}."
    )
    change = None
    further = ""
    if moved.mean_bytes < SMALL_BYTES:
        message += f" At {size(moved.mean_bytes)} each, latency sets their time, not bandwidth."
        remedy = "Gather the data on the device, and move it in fewer and larger pieces."
    else:
        if evidence.staging_ms > 0.1 * cost_ms:
            message += " The device is idle while the driver copies pageable memory."
        remedy = "Keep the data on the device between kernels, and read back only what is needed."
        if change := _other_memory(evidence, cost_ms):
            further = remedy
            remedy = f"Use {change.label}."
    return evidence.advice(
        "transfers",
        "Transfers",
        message=message,
        remedy=remedy,
        further=further,
        costs_ms=costs_ms,
        bound_when="With no transfers",
        change=change,
    )


def _expected_ms(evidence: Evidence, limits: TransferLimits) -> float:
    pairs = ((evidence.written, limits.write), (evidence.read, limits.read))
    return sum(
        moved.count * link.latency_us / 1e3 + moved.size_bytes / link.bytes_per_s * 1e3
        for moved, link in pairs
    )


def _other_memory(evidence: Evidence, cost_ms: float) -> Change | None:
    current = evidence.plan.host_memory
    best: HostMemory
    if evidence.limits and current in evidence.limits.transfers:
        expected_ms = {
            kind: _expected_ms(evidence, limits)
            for kind, limits in evidence.limits.transfers.items()
        }
        if evidence.plan.ring > 1 or evidence.plan.stream:
            # A mapped buffer would stop the device from running ahead.
            expected_ms.pop("mapped", None)
        best = min(expected_ms, key=lambda kind: expected_ms[kind])
        if expected_ms[best] > 0.8 * expected_ms[current]:
            return None
        if evidence.stages:  # latency is then no part of the cost, and stays as it is
            expected_ms = {kind: evidence.moving_ms(kind) for kind in (current, best)}
        # Small data may move faster than the probe's did, from a cache: then only the ratio carries
        # over.
        saving_ms = cost_ms - expected_ms[best] * min(1.0, cost_ms / expected_ms[current])
    elif current == "pageable":
        can_map = evidence.device.shares_host_memory and not evidence.plan.stream
        best = "mapped" if can_map else "pinned"
        saving_ms = cost_ms
    else:
        return None
    return evidence.change(f"{best} memory", {"host_memory": best}, saving_ms)
