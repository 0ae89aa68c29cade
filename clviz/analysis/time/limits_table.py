"""A device's limits as rows of text, for the terminal, the window and reports."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from clviz.model.limits import CACHE_GAIN, DeviceLimits, LaunchLimits, TransferRate
from clviz.model.units import duration, percent, rate, size

# No copy can be this many times faster than the device's own memory, so the data was not copied.
IN_PLACE = 4
Lines: TypeAlias = Iterator[tuple[str, str, str]]  # a name, a value and a meaning


class LimitRow(NamedTuple):
    """One limit in words. Rows of the same section follow each other."""

    section: str
    name: str
    value: str
    meaning: str


def limit_rows(limits: DeviceLimits) -> list[LimitRow]:
    sections = {
        "Arithmetic": _arithmetic(limits),
        "Memory": _memory(limits),
        "Launch": _launch(limits.launch),
        "Transfers": _transfers(limits),
    }
    return [LimitRow(section, *line) for section, lines in sections.items() for line in lines]


def _arithmetic(limits: DeviceLimits) -> Lines:
    yield "Float peak", rate(limits.flops_per_s, "FLOP"), "A multiply-add counts as two."
    if limits.double_flops_per_s:
        yield "Double peak", rate(limits.double_flops_per_s, "FLOP"), ""
    scalar = rate(limits.scalar_flops_per_s, "FLOP")
    yield "Scalar chain", scalar, "One float at a time, each step needing the last."


def _memory(limits: DeviceLimits) -> Lines:
    *smaller, main = limits.memory
    yield "Bandwidth", rate(main.bytes_per_s, "B"), f"Reading {size(main.size_bytes)}."
    for level in reversed(smaller):
        if level.bytes_per_s > CACHE_GAIN * main.bytes_per_s:
            name = f"Within {size(level.size_bytes)}"
            yield name, rate(level.bytes_per_s, "B"), "Rereading, from a cache."


def _launch(launch: LaunchLimits) -> Lines:
    times = (
        ("Latency", launch.latency_us, "From queued to started, on an idle queue."),
        ("Empty kernel", launch.empty_kernel_us, "From started to ended."),
        ("Round trip", launch.round_trip_us, "Launching, and waiting for the end."),
        ("Back to back", launch.back_to_back_us, "Each of many launches, with no wait between."),
    )
    for name, us, meaning in times:
        yield name, duration(us / 1e3), meaning


def _transfers(limits: DeviceLimits) -> Lines:
    meaning = f"For {size(limits.transfer_size_bytes)}; and the time for 4 bytes."
    for kind, both in limits.transfers.items():
        yield f"{kind.capitalize()} write", _link_text(limits, both.write), meaning
        yield f"{kind.capitalize()} read", _link_text(limits, both.read), meaning


def _link_text(limits: DeviceLimits, link: TransferRate) -> str:
    copied = link.bytes_per_s < IN_PLACE * limits.memory_bytes_per_s
    speed = rate(link.bytes_per_s, "B") if copied else "no copy"
    return f"{speed}, {duration(link.latency_us / 1e3)}"


def provenance(limits: DeviceLimits) -> str:
    took = duration(limits.took_s * 1e3)
    return f"Measured on {limits.created[:10]} in {took}, with {limits.driver}."


def disturbance(limits: DeviceLimits) -> str:
    if not limits.disturbed:
        return ""
    return (
        f"Other programs used {percent(limits.other_load, 1)} of the processors while the limits "
        "were measured, so the device may do better. Measure again on a quiet machine."
    )
