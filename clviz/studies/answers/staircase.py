"""How many work-groups run at once, read from the stairs in time against the number of groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clviz.model.base import Array
from clviz.model.units import count, duration
from clviz.studies.answers.evidence import PartEvidence, Row

LEAST_POINTS = 8
FLAT = 1.25
LEAST_CONTRAST = 4.5  # in standard errors. About one noisy ramp in a thousand passes it by chance.
STEEPER = 3.0  # a rise must be this many times the usual change between neighbours
# Of the largest rise. A unit that is not yet busy hides further groups, which widens the first
# stair.
LEVEL = 0.15


@dataclass(frozen=True)
class Stairs:
    """The staircase that fits a curve best."""

    width: int  # groups on one stair
    widths: tuple[int, int]  # the range that fits the points equally well
    first: int  # groups on the first stair
    rise_ms: float  # the median: a GPU's stairs are equally wide, but not equally tall


def _contrast(slopes: Array, crossing: Array, floor: float) -> tuple[float, Array]:
    """How clearly the slopes across a stair's edge stand above the others, and which they are."""
    tall = np.flatnonzero(crossing & (slopes > LEVEL * slopes[crossing].max(initial=0)))
    start = int(tall[0]) if len(tall) else len(slopes)
    edges = crossing & (np.arange(len(slopes)) >= start)
    rises = slopes[edges]
    treads = slopes[max(0, start - 1) :][~edges[max(0, start - 1) :]]
    if min(len(rises), len(treads)) < 2 or np.median(rises) < STEEPER * abs(treads.mean()):
        return 0.0, edges
    squares = len(rises) * rises.var() + len(treads) * treads.var()
    variance = squares / (len(rises) + len(treads) - 2)
    error = max(np.sqrt(variance), floor) * np.sqrt(1 / len(rises) + 1 / len(treads))
    return float((rises.mean() - treads.mean()) / error), edges


def find_stairs(groups: Sequence[int], times_ms: Sequence[float]) -> Stairs | None:
    """None unless the time jumps twice or more, at multiples of one width, and is level between."""
    x, firsts = np.unique(np.array(groups, np.int64), return_index=True)
    ms = np.array(times_ms, float)[firsts]
    if len(x) < LEAST_POINTS or ms.max() <= FLAT * ms.min():
        return None
    slopes = np.diff(ms) / np.diff(x)
    spacing = int(np.median(np.diff(x)))
    candidates = np.geomspace(2 * spacing, max(2 * spacing, x[-1] // 2), 2000)
    floor = 1e-3 * np.abs(slopes).max()
    tried = {}
    for width in np.unique(candidates.round().astype(int)).tolist():
        crosses_an_edge = np.diff(-(-x // width)) > 0
        tried[width] = _contrast(slopes, crosses_an_edge, floor)
    contrast, edges = max(tried.values(), key=lambda found: found[0])
    if contrast < LEAST_CONTRAST:
        return None
    equal = [width for width, (_, others) in tried.items() if (others == edges).all()]
    first = -(-int(x[edges.argmax()]) // equal[0]) * equal[0]
    return Stairs(equal[0], (equal[0], equal[-1]), first, float(np.median(np.diff(ms)[edges])))


def stairs_of(rows: Sequence[Row]) -> Stairs | None:
    """From each point's quickest repeat: whatever else uses the device can only add time."""
    return find_stairs(
        [row.point.groups or 0 for row in rows],
        [min(row.samples("kernel").values_ms) for row in rows],
    )


def _reading(rows: Sequence[Row]) -> str:
    if len(rows) < LEAST_POINTS:
        return (
            f"a staircase needs {LEAST_POINTS} sizes with a known number of groups, and there are "
            f"{len(rows)}."
        )
    if stairs := stairs_of(rows):
        low, high = stairs.widths
        width = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        text = (
            f"the kernel's time jumps by about {duration(stairs.rise_ms)} with every {width} "
            "groups, so that many run at once."
        )
        if stairs.first > stairs.width:
            text += (
                f" The first stair is wider: up to {stairs.first:,} groups cost little more than "
                "one."
            )
        return text
    first = rows[0]
    last = rows[-1]
    span = f"between {first.point.groups:,} and {last.point.groups:,} groups"
    if max(row.ms("kernel") for row in rows) < FLAT * min(row.ms("kernel") for row in rows):
        return (
            f"the kernel's time is level {span}, so no limit on groups at once shows in this range."
        )
    return (
        f"the kernel's time goes from {first.took('kernel')} to {last.took('kernel')} {span} with "
        "no clear staircase, so the number that run at once cannot be read from it."
    )


def staircase(evidence: PartEvidence) -> Iterator[str]:
    for (tag, case), line in evidence.lines().items():
        reading = _reading([row for row in line if row.point.groups])
        units = count(line[0].device.compute_units, "compute unit")
        yield f"{evidence.where(tag, case)}, {reading} The driver reports {units}."
