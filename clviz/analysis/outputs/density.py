"""Counts the traces that cross each pixel, which draws hundreds for the price of one image."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from clviz.model.base import Array

# Each trace's top and bottom pixel in some bins.
Extremes: TypeAlias = Callable[[slice], tuple[Array, Array]]
# Larger temporaries leave the cache and come fresh from the system each time, which is four times
# slower.
BLOCK_SAMPLES = 24_000


def density(low: Array, high: Array, height: int) -> Array:
    """How many traces cross each pixel, as [x, y], from their extremes as [x, trace] in pixels."""
    # Cutting off the fraction is the floor here, as nothing is negative by then.
    begins = low.clip(0, height)
    ends = (high + 1).clip(0, height)
    if (missing := np.isnan(begins + ends)).any():
        begins[missing] = 0
        ends[missing] = 0
    offsets = np.arange(len(low))[:, None] * (height + 1)
    size = len(low) * (height + 1)
    counts = np.bincount((begins.astype(np.intp) + offsets).ravel(), minlength=size)
    counts -= np.bincount((ends.astype(np.intp) + offsets).ravel(), minlength=size)
    return counts.cumsum(out=counts).reshape(-1, height + 1)[:, :height]


def joined_density(
    read: Extremes, shape: tuple[int, int], height: int
) -> Iterator[tuple[slice, Array]]:
    """`density` for a block of bins at a time.

    Each bin reaches to the next, so that a steep edge has no holes.
    """
    bins, traces = shape
    block = max(1, BLOCK_SAMPLES // max(traces, height))
    for first in range(0, bins, block):
        top, bottom = read(slice(first, first + block + 1))
        joined_top = top[:block].copy()
        joined_bottom = bottom[:block].copy()
        pairs = len(top) - 1
        np.fmin(top[:-1], bottom[1:], out=joined_top[:pairs])
        np.fmax(bottom[:-1], top[1:], out=joined_bottom[:pairs])
        yield slice(first, first + block), density(joined_top, joined_bottom, height)


def interpolated(top: Array, bottom: Array, bins: int) -> Extremes:
    """The same traces, straight from sample to sample, over more bins than there are samples."""
    places = np.linspace(0, len(top) - 1, bins)
    before = np.minimum(places.astype(np.intp), len(top) - 2)
    share = (places - before).astype(np.float32)[:, None]
    top_rise = np.diff(top, axis=0)
    bottom_rise = np.diff(bottom, axis=0)

    def read(part: slice) -> tuple[Array, Array]:
        rows = before[part]
        along = share[part]
        return top[rows] + top_rise[rows] * along, bottom[rows] + bottom_rise[rows] * along

    return read
