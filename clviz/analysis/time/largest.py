"""The sentences on a breakdown: which part is the largest, and what measuring added."""

from typing import Literal, TypeAlias

from clviz.analysis.noise import busy_note
from clviz.model.timing import Timing
from clviz.model.units import duration, percent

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


def time_name(timing: Timing) -> str:
    """What `program_ms` is."""
    return "Unprofiled time" if timing.second_pass else "Wall time"


def added_share(timing: Timing) -> str:
    """What measuring added, such as "+84%"."""
    share = percent(timing.measuring_ms, timing.program_ms)
    return share if share.startswith("<") else f"+{share}"


def measuring_text(timing: Timing) -> str:
    """How the time was taken, where that needs saying."""
    sentences = []
    if timing.second_pass and timing.measuring_ms:
        sentences.append(
            f"With profiling it took {duration(timing.wall_ms)}: measuring added "
            f"{duration(timing.measuring_ms)} ({added_share(timing)})."
        )
    elif timing.second_pass:
        sentences.append(
            f"With profiling it took {duration(timing.wall_ms)}: measuring cost less than the "
            "noise."
        )
    elif timing.profiling_is_negligible:
        sentences.append("The commands are too long for profiling to matter.")
    return " ".join((*sentences, *cautions(timing)))


def cautions(timing: Timing) -> list[str]:
    """Why a time may be longer than it need be."""
    sentences = []
    if timing.player == "python":
        sentences.append(
            "With no C compiler here, Python made the calls, which is slower than a C host."
        )
    if note := busy_note([timing]):
        sentences.append(note)
    return sentences
