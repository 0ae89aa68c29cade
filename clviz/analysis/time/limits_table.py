"""A device's limits as rows of text, for the terminal, the window and reports."""

from typing import NamedTuple

from clviz.model.limits import DeviceLimits, TransferRate
from clviz.model.units import duration, percent, rate, size

# No copy can be this many times faster than the device's own memory, so the data was not copied.
IN_PLACE = 4


class LimitRow(NamedTuple):
    section: str
    name: str
    value: str
    meaning: str


def limit_rows(limits: DeviceLimits) -> list[LimitRow]:
    launch = limits.launch
    main = limits.memory[-1]
    rows = [
        LimitRow(
            "Arithmetic",
            "Float peak",
            rate(limits.flops_per_s, "FLOP"),
            "A multiply-add counts as two.",
        )
    ]
    if limits.double_flops_per_s:
        rows.append(
            LimitRow("Arithmetic", "Double peak", rate(limits.double_flops_per_s, "FLOP"), "")
        )
    scalar = rate(limits.scalar_flops_per_s, "FLOP")
    rows.append(
        LimitRow(
            "Arithmetic", "Scalar chain", scalar, "One float at a time, each step needing the last."
        )
    )
    rows.append(
        LimitRow(
            "Memory", "Bandwidth", rate(main.bytes_per_s, "B"), f"Reading {size(main.size_bytes)}."
        )
    )
    rows += [
        LimitRow(
            "Memory",
            f"Within {size(level.size_bytes)}",
            rate(level.bytes_per_s, "B"),
            "Rereading, from a cache.",
        )
        for level in reversed(limits.memory[:-1])
        if level.bytes_per_s > 1.25 * main.bytes_per_s
    ]
    rows += [
        LimitRow("Launch", name, duration(us / 1e3), meaning)
        for name, us, meaning in (
            ("Latency", launch.latency_us, "From queued to started, on an idle queue."),
            ("Empty kernel", launch.empty_kernel_us, "From started to ended."),
            ("Round trip", launch.round_trip_us, "Launching, and waiting for the end."),
            (
                "Back to back",
                launch.back_to_back_us,
                "Each of many launches, with no wait between.",
            ),
        )
    ]
    for kind, both in limits.transfers.items():
        for name, link in (("write", both.write), ("read", both.read)):
            meaning = f"For {size(limits.transfer_size_bytes)}; and the time for 4 bytes."
            rows.append(
                LimitRow(
                    "Transfers", f"{kind.capitalize()} {name}", _link_text(limits, link), meaning
                )
            )
    return rows


def _link_text(limits: DeviceLimits, link: TransferRate) -> str:
    copied = link.bytes_per_s < IN_PLACE * limits.memory_bytes_per_s
    return (
        f"{rate(link.bytes_per_s, 'B') if copied else 'no copy'}, {duration(link.latency_us / 1e3)}"
    )


def provenance(limits: DeviceLimits) -> str:
    return f"Measured on {limits.created[:10]} in {duration(limits.took_s * 1e3)}, with {limits.driver}."


def disturbance(limits: DeviceLimits) -> str:
    if not limits.disturbed:
        return ""
    return (
        f"Other programs used {percent(limits.other_load, 1)} of the processors while the limits were measured, "
        "so the device may do better. Measure again on a quiet machine."
    )
