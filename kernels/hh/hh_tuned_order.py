"""Where hh-tuned keeps each neuron."""

import numpy as np


def recorded_first(items, recorded, length):
    """The neuron at each place: those recorded, the rest, then copies of the first as padding."""
    rest = np.ones(items, bool)
    rest[recorded] = False
    return np.concatenate([recorded, np.flatnonzero(rest), np.zeros(length - items, int)]).astype(
        np.int32
    )
