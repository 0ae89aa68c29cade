"""The one sentence on a breakdown: which part of the wall time is the largest."""

from typing import Literal, TypeAlias

from clviz.model.timing import Timing
from clviz.model.units import percent

Part: TypeAlias = Literal["transfers", "kernel", "idle"]
_MEANINGS: dict[Part, str] = {
    "transfers": "writing and reading together are the largest part",
    "kernel": "computing is the largest part",
    "idle": "the device waits for the host",
}


def parts_ms(timing: Timing) -> dict[Part, float]:
    """Writes and reads count together, as they do in a diagnosis."""
    phases_ms = timing.phases_ms
    return {
        "transfers": phases_ms.get("write", 0.0) + phases_ms.get("read", 0.0),
        "kernel": phases_ms.get("kernel", 0.0),
        "idle": phases_ms.get("idle", 0.0),
    }


def largest_part(timing: Timing) -> Part | None:
    """None before any time has been measured."""
    found_ms = parts_ms(timing)
    if timing.wall_ms <= 0 or not timing.device_timed or not any(found_ms.values()):
        return None
    return max(found_ms, key=lambda part: found_ms[part])


def largest_share(timing: Timing) -> str:
    """Such as "87% idle", or nothing."""
    part = largest_part(timing)
    if part is None:
        return ""
    return f"{percent(parts_ms(timing)[part], timing.wall_ms)} {part}"


def time_headline(timing: Timing) -> str:
    if not timing.device_timed:
        return "Only the host's side was timed."
    part = largest_part(timing)
    if part is None:
        return "No time was measured."
    text = f"{largest_share(timing)}: {_MEANINGS[part]}."
    return f"About {text}" if timing.estimated else text
