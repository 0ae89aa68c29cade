"""Hodgkin-Huxley in float64 NumPy: the same Euler steps as the kernels, written apart from them."""

import numpy as np

NAMES = ("Vout", "n", "m", "h")
# Each rate is built on exp(OFFSET + SLOPE * V). The rows are alpha n, m, h, then beta n, m, h.
OFFSET = np.array([1.0, 2.5, np.log(0.07), np.log(0.125), np.log(4.0), 3.0])
SLOPE = -1 / np.array([10.0, 10.0, 20.0, 80.0, 18.0, 10.0])


def _stepper(current, dt):
    """A function that advances a [4, neuron] state in place.

    One step is few NumPy calls, as calls are the cost.
    """
    offset, slope = (np.repeat(row[:, None], len(current), axis=1) for row in (OFFSET, SLOPE))
    x = np.empty_like(offset)
    rate = np.empty_like(offset)
    # Views, made once.
    singular = x[:2]
    quotient = rate[:2]
    alpha = rate[:3]
    beta = rate[3:]
    alpha_n = rate[0]
    beta_h = rate[5]
    drive = current + 0.3 * 10.613

    def step(state):
        v, n, m, h = state
        gates = state[1:]
        np.add(np.multiply(slope, v, out=x), offset, out=x)
        np.exp(x, out=rate)
        if np.abs(singular).min() < 1e-5:  # 0/0 at V = 10 and V = 25
            quotient[:] = np.where(singular == 0, 1.0, singular / np.expm1(singular))
        else:
            np.divide(singular, quotient - 1.0, out=quotient)
        np.multiply(alpha_n, 0.1, out=alpha_n)
        np.divide(1.0, beta_h + 1.0, out=beta_h)
        squared = n * n
        v += dt * (
            drive
            - 0.3 * v
            - 36.0 * squared * squared * (v + 12.0)
            - 120.0 * m * m * m * h * (v - 115.0)
        )
        gates += dt * (alpha - (alpha + beta) * gates)

    return step


def simulate(current, recorded, steps, dt, v0, n0, m0, h0):
    state = np.repeat(np.array([[v0], [n0], [m0], [h0]], np.float64), len(recorded), axis=1)
    step = _stepper(current[recorded].astype(np.float64), dt)
    history = np.empty((4, steps, len(recorded)), np.float32)
    for number in range(steps):
        step(state)
        history[:, number] = state
    return dict(zip(NAMES, history, strict=True))


def advance(previous, current, recorded, dt):
    """One step on from every sample in `previous`, each [step, item]."""
    shape = previous["Vout"].shape
    state = np.stack([previous[name].ravel() for name in NAMES])
    _stepper(np.broadcast_to(current[recorded].astype(np.float64), shape).ravel(), dt)(state)
    return dict(zip(NAMES, state.reshape(4, *shape), strict=True))
