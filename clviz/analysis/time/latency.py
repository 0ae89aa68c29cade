"""How long commands spend in each stage. Commands' stages overlap, so these are never summed."""

import itertools
from dataclasses import dataclass

import numpy as np

from clviz.model.base import Array
from clviz.model.events import PHASE_OPS, STAMPS, EventLog, has_op
from clviz.model.timing import Quartiles

STAGES = tuple(itertools.pairwise(STAMPS))
BINS_PER_DECADE = 12


@dataclass(frozen=True, eq=False)
class Latency:
    """The distribution of one stage for one kind of command."""

    stage: tuple[str, str]
    phase: str
    commands: int
    unresolved: int  # took no time, or less, by the driver's timer, so a log axis cannot show them
    quartiles_ns: Quartiles
    longest_ns: int
    edges_log_ns: Array  # base 10
    counts: Array


def latencies(log: EventLog) -> list[Latency]:
    """By stage, then by phase, for each phase that has commands."""
    rows = {phase: np.flatnonzero(has_op(log.rows, *ops)) for phase, ops in PHASE_OPS.items()}
    found = []
    for stage in STAGES:
        durations_ns = log.rows[stage[1]] - log.rows[stage[0]]
        found += [
            _distribution(stage, phase, durations_ns[chosen])
            for phase, chosen in rows.items()
            if len(chosen)
        ]
    return found


def _distribution(stage: tuple[str, str], phase: str, durations_ns: Array) -> Latency:
    bins = np.floor(np.log10(durations_ns[durations_ns > 0]) * BINS_PER_DECADE).astype(np.int64)
    first = int(bins.min()) if len(bins) else 0
    counts = np.bincount(bins - first)
    low, median, high = np.percentile(np.maximum(durations_ns, 0), (25, 50, 75)).tolist()
    return Latency(
        stage=stage,
        phase=phase,
        commands=len(durations_ns),
        unresolved=len(durations_ns) - len(bins),
        quartiles_ns=Quartiles(low=low, median=median, high=high),
        longest_ns=max(0, int(durations_ns.max())),
        edges_log_ns=(first + np.arange(len(counts) + 1)) / BINS_PER_DECADE,
        counts=counts,
    )
