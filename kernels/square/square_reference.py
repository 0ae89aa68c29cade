"""Squares in float64 NumPy."""

import numpy as np


def square(x):
    return x.astype(np.float64) ** 2
