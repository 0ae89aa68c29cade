"""The six operations in float64 NumPy. Rounded to float32, these are the best answers possible."""

import numpy as np


def exact(x):
    x = x.astype(np.float64)
    return {
        "sin": np.sin(x),
        "exp": np.exp(x),
        "log": np.log(x),
        "sqrt": np.sqrt(x),
        "divide": 3 / x,
        "square": x * x,
    }
