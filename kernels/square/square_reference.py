"""Squares in float64 NumPy."""

import numpy as np


def square(x):
    return x.astype(np.float64) ** 2


def sum_of_powers(x, terms):
    """A geometric series, by its closed form."""
    ratio = square(x)
    return (1 - ratio**terms) / (1 - ratio)
