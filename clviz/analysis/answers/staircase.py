"""How many work-groups run at once, read from the stairs in time against the number of groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clviz.analysis.answers.evidence import Evidence, Row
from clviz.model.base import Array
from clviz.model.units import count, duration

LEAST_POINTS = 8
BETTER = 0.5  # stairs are claimed only if they leave at most this share of a smooth ramp's error
FLAT = 1.25
MOST_FLOORS = 16  # the first stair may be several wide: a unit that is not yet busy hides further groups


@dataclass(frozen=True)
class Stairs:
    width: int  # groups on one stair
    widths: tuple[int, int]  # the range that fits the points equally well
    first: int  # groups on the first stair
    rise_ms: float
    base_ms: float

    def ms(self, groups: Array) -> Array:
        fitted: Array = self.base_ms + self.rise_ms * np.ceil(np.maximum(groups, self.first) / self.width)
        return fitted


def _fit(shapes: Array, ms: Array) -> tuple[Array, Array, Array]:
    """For each row of `shapes`: the mean relative error, slope and offset of the best line through it."""
    weights = 1 / ms**2
    weights /= weights.sum()
    centred = shapes - (shapes @ weights)[:, None]
    slopes = centred @ (weights * ms) / np.maximum(centred**2 @ weights, 1e-30)
    offsets = ms @ weights - slopes * (shapes @ weights)
    errors = np.abs((offsets[:, None] + slopes[:, None] * shapes) / ms - 1).mean(axis=1)
    return errors, slopes, offsets


def find_stairs(groups: Sequence[int], times_ms: Sequence[float]) -> Stairs | None:
    """None unless equal stairs, two rises at least, fit far better than a flat start and a straight ramp."""
    x, ms = np.array(groups, float), np.maximum(np.array(times_ms, float), 1e-9)
    if len(np.unique(x)) < LEAST_POINTS or ms.max() < FLAT * ms.min():
        return None
    spacing = float(np.median(np.diff(np.unique(x))))
    widths = np.unique(np.linspace(2 * spacing, (x.max() - 1) // 2, 400).round())
    tried = [(w, k) for w in widths[widths >= 2 * spacing] for k in range(1, MOST_FLOORS + 1) if (k + 1) * w < x.max()]
    if not tried:
        return None
    shapes = np.array([np.maximum(np.ceil(x / width), floors) for width, floors in tried])
    errors, slopes, offsets = _fit(shapes, ms)
    best = int(errors.argmin())
    smooth = _fit(np.maximum(x[None, :], x[:, None]), ms)[0].min()
    if slopes[best] <= 0 or errors[best] >= BETTER * smooth - 1e-9 or len(np.unique(shapes[best])) < 3:
        return None
    equal = [int(width) for (width, _), shape in zip(tried, shapes, strict=True) if (shape == shapes[best]).all()]
    width = equal[0]
    return Stairs(width, (equal[0], equal[-1]), width * tried[best][1], float(slopes[best]), float(offsets[best]))


def stairs_of(rows: Sequence[Row]) -> Stairs | None:
    """From each point's quickest repeat: whatever else uses the device can only add time."""
    return find_stairs([row.point.groups or 0 for row in rows], [min(row.samples("kernel").values_ms) for row in rows])


def _reading(rows: Sequence[Row]) -> str:
    if len(rows) < LEAST_POINTS:
        return f"a staircase needs {LEAST_POINTS} sizes with a known number of groups, and there are {len(rows)}."
    if stairs := stairs_of(rows):
        low, high = stairs.widths
        width = f"{low:,}" if low == high else f"{low:,} to {high:,}"
        text = f"the kernel's time rises by {duration(stairs.rise_ms)} with every {width} groups"
        text += ", so that many run at once."
        if stairs.first > stairs.width:
            text += f" The first stair is wider: up to {stairs.first:,} groups cost little more than one."
        return text
    first, last = rows[0], rows[-1]
    span = f"between {first.point.groups:,} and {last.point.groups:,} groups"
    if max(row.ms("kernel") for row in rows) < FLAT * min(row.ms("kernel") for row in rows):
        return f"the kernel's time is level {span}, so no limit on groups at once shows in this range."
    return (
        f"the kernel's time goes from {first.took('kernel')} to {last.took('kernel')} {span} with no clear "
        "staircase, so the number that run at once cannot be read from it."
    )


def answer(evidence: Evidence) -> Iterator[str]:
    for (tag, case), line in evidence.lines().items():
        reading = _reading([row for row in line if row.point.groups])
        units = count(line[0].device.compute_units, "compute unit")
        yield f"{evidence.where(tag, case)}, {reading} The driver reports {units}."
