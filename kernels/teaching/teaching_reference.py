"""What the teaching kernels should give, in NumPy. Each serves a faulty kernel and its fix."""

import numpy as np

BINS = 64


def histogram(x, work_group, groups):
    return np.bincount(np.arange(len(x)) // work_group * BINS + x, minlength=groups * BINS)


def difference(x):
    return np.diff(x.astype(np.float64), prepend=x[0])


def scale(x):
    return 2 * x.astype(np.float64) + 1


def carrier(phase):
    return np.sin(phase.astype(np.float64))
