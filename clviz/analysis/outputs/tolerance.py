"""How far a value may lie from the expected one and still be rounding."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from clviz.model.base import Array
from clviz.model.manifest import Output

DEFAULT_RTOL = {2: 1e-2, 4: 1e-4, 8: 1e-10}  # by the size of the float
SMALLEST_NORMAL = np.finfo(np.float32).tiny  # OpenCL lets a device make 0 of any float below it
_SCALE_SAMPLE = 4096


@dataclass(frozen=True)
class Tolerance:
    """`atol + rtol * |expected|`, plus `shift` times the expected value's change in one step."""

    atol: float = 0.0
    rtol: float = 0.0
    shift: float = 0.0

    @classmethod
    def of(cls, output: Output, expected: Array) -> Self:
        rtol = DEFAULT_RTOL[expected.dtype.itemsize] if expected.dtype.kind == "f" else 0.0
        atol = output.atol
        if atol is None:  # sums that cancel are only as exact as their typical term
            stride = max(1, expected.size // _SCALE_SAMPLE)
            sample = expected.flat[::stride]
            sample = np.abs(sample[np.isfinite(sample)].astype(np.float64))
            sample = sample[sample > 0]
            atol = 0.1 * rtol * float(np.median(sample)) if len(sample) else 0.0
        return cls(atol, rtol if output.rtol is None else output.rtol, output.shift)

    def allowed(self, expected: Array, rows: Array | slice) -> Array | float:
        """The allowance for some rows of `expected`."""
        allowed: Array | float = self.atol
        if self.rtol:
            with np.errstate(invalid="ignore"):  # a program's buffer may hold any bits
                allowed = allowed + self.rtol * np.abs(widen(expected[rows]))
        if self.shift:
            index = np.arange(*rows.indices(len(expected))) if isinstance(rows, slice) else rows
            change = distance(
                expected[np.minimum(index + 1, len(expected) - 1)],
                expected[np.maximum(index - 1, 0)],
            )
            change *= self.shift / 2
            allowed = change + allowed
        return allowed

    def agrees(self, values: Array, expected: Array, rows: Array | slice) -> Array:
        """Which of `values` match those rows of `expected`."""
        wanted = expected[rows]
        if values.dtype.kind != "f" and not (self.atol or self.rtol or self.shift):
            return np.asarray(values == wanted)
        with np.errstate(all="ignore"):
            gap = distance(values, wanted)
            widest = gap.max(initial=0)
            if widest <= self.atol:
                return np.ones(gap.shape, bool)
            close: Array = gap <= self.allowed(expected, rows)
            if values.dtype == np.float32 and not close.all():
                close |= gap < SMALLEST_NORMAL
            if not np.isfinite(widest) and not np.isfinite(wanted).all():
                # Expecting infinity allows nothing else.
                same = (values == wanted) | (np.isnan(values) & np.isnan(wanted))
                close = (close & np.isfinite(wanted)) | same
        return close


def widen(values: Array) -> Array:
    return values if values.dtype in (np.float32, np.float64) else values.astype(np.float64)


def distance(a: Array, b: Array) -> Array:
    with np.errstate(all="ignore"):
        gap: Array = widen(a) - widen(b)
    return np.abs(gap, out=gap)


def ulps(a: Array, b: Array) -> Array:
    """How many representable floats lie between each pair."""
    signed = np.dtype(f"i{a.dtype.itemsize}")
    x = a.view(signed)
    y = b.view(signed)
    magnitude = np.iinfo(signed).max
    unsigned = f"u{a.dtype.itemsize}"
    apart: Array = np.abs((x & magnitude) - (y & magnitude)).astype(unsigned)
    across = (x ^ y) < 0
    if across.any():
        x_from_zero = (x[across] & magnitude).astype(unsigned)
        y_from_zero = (y[across] & magnitude).astype(unsigned)
        apart[across] = x_from_zero + y_from_zero
    return apart
