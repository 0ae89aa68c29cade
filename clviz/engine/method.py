"""How one repeat is measured.

This is all that differs between a run, a sweep, a study and Check.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Method:
    """By default: one whole, timed repeat, with no warm-up, that sends all its outputs."""

    # whole: the host loop, with its events. kernels: the launches alone, with nothing read back.
    # nothing: the host loop, for its outputs only. unprofiled: the host loop's commands, on a queue
    # with no profiling, with nothing logged or recorded.
    timed: Literal["whole", "kernels", "nothing", "unprofiled"] = "whole"
    live: bool = False  # traces arrive as they are made, and not only at the end

    # A point is warm once it has run in this batch, unless its buffers or build have been dropped.
    batch: str = ""
    point: int = 0
    warmups: int = 0  # for a cold point
    rewarm: bool = False  # a warm point gets one too
    warm_launches_only: bool = False  # where another point has used the buffers

    # new: equal outputs of a batch share a token, and those with a `known` one are not sent.
    outputs: Literal["all", "new", "none"] = "all"
    known: Sequence[str] = ()
