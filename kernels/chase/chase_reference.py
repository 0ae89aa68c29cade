"""One cycle through every node, and where a walk along it ends, found without walking."""

import numpy as np


def one_cycle(length, rng):
    """A plain shuffle would hold short cycles, which stay in the nearest cache."""
    visits = rng.permutation(length)
    following = np.empty(length, np.int32)
    following[visits] = np.roll(visits, -1)
    return following


def end(links, start, hops):
    """By doubling: a table of jumps, applied to itself, jumps twice as far."""
    at = start
    jump = links
    for bit in range(hops.bit_length()):
        if hops >> bit & 1:
            at = jump[at]
        jump = jump[jump]
    return at
