"""The pointers that a gather follows, and the gather in NumPy."""

import numpy as np

RUN = 128  # pointers that are coalesced, or not, together: 32 lanes with four each


def _in_region(count, coalesced, cluster, rng):
    cluster = min(cluster, count)
    index = rng.integers(0, count - cluster + 1, -(-count // cluster), np.uint32)
    if cluster > 1:
        index = np.repeat(index, cluster)[:count] + rng.integers(0, cluster, count, np.uint32)
    runs = -(-count // RUN)
    in_order = np.repeat(rng.permutation(runs) < round(coalesced * runs), RUN)[:count]
    np.copyto(index, np.arange(count, dtype=np.uint32), where=in_order)
    return index


def pointers(items, coalesced, cluster, region, rng):
    """A share of the runs read straight through.

    The rest land at random, `cluster` of them close together.
    """
    index = np.empty(items, np.uint32)
    region = int(region)
    for first in range(0, items, region):
        count = min(region, items - first)
        within = _in_region(count, coalesced, int(cluster), rng)
        np.add(within, first, out=index[first : first + count])
    return index


def gather(table, index):
    return table.ravel()[index]
