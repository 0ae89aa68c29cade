"""What a finder is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clviz.model.base import Array
from clviz.model.run import Run


@dataclass(frozen=True)
class Repeat:
    """One repeat, or as much of it as there is. A live snapshot and a killed run have records, but no events."""

    run: Run  # with its events on the host's clock, and no findings yet
    driver_events: Array  # the same events, with the timestamps that the driver gave
    wall_ns: int
    rounds_seen: int
    overruns: Sequence[Mapping[str, Any]]  # where guard zones changed
