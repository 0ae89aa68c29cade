"""The springs in float64, with no stepping: a tick is a 2x2 matrix, and many are its power."""

import numpy as np


def position(stiffness, recorded, dt, damping, ticks):
    pull = stiffness[recorded].astype(np.float64) * dt
    keep = 1 - damping * dt
    # The matrix has determinant `keep` and complex eigenvalues, so its powers are a shrinking
    # rotation.
    radius = np.sqrt(keep)
    after_one = 1 - dt * pull
    angle = np.arccos((after_one + keep) / (2 * radius))
    sine_share = (after_one / radius - np.cos(angle)) / np.sin(angle)
    return radius**ticks * (np.cos(ticks * angle) + sine_share * np.sin(ticks * angle))
