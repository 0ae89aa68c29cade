"""Text to numbers of a buffer's type, by NumPy, with every digit of a 64-bit integer."""

import warnings
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from clviz.model.base import Array
from clviz.model.types import DType

EXACT_BELOW = 2.0**53


def loaded(
    lines: Sequence[str], delimiter: str | None, width: int, columns: Sequence[int], dtype: DType
) -> Array | None:
    """[line, column] at full precision, or None unless every line is as it should be.

    A column that is not wanted gets a field of no bytes, because with `usecols` NumPy would not
    notice a row of the wrong length.
    """
    exact = np.dtype(np.uint64 if dtype == np.uint64 else np.int64)
    for wide in (np.dtype(np.float64),) if dtype.kind == "f" else (exact, np.dtype(np.float64)):
        layout: DType = wide
        if len(columns) < width:
            wanted = set(columns)
            layout = np.dtype([("", wide if at in wanted else "U0") for at in range(width)])
        try:
            with warnings.catch_warnings(action="error"):
                table = np.loadtxt(lines, layout, None, delimiter, quotechar='"', ndmin=2)
        except (ValueError, Warning):
            continue
        numbers = table.view(wide)
        if numbers.shape == (len(lines), len(columns)):
            return numbers
        break
    return None


def parsed(cells: Sequence[str], dtype: DType) -> Array | None:
    """Flat, or None if any cell is no number."""
    numbers = None if any('"' in cell for cell in cells) else loaded(cells, "\0", 1, [0], dtype)
    return None if numbers is None else numbers[:, 0]


def first_bad(cells: Sequence[str], dtype: DType) -> int:
    first = 0
    end = len(cells)
    while end - first > 1:
        middle = (first + end) // 2
        if parsed(cells[first:middle], dtype) is None:
            end = middle
        else:
            first = middle
    return first


def doubtful(numbers: Array, dtype: DType) -> Array:
    """Which numbers need a look at their text before they go into the type."""
    with np.errstate(all="ignore"):
        held = numbers.astype(dtype, copy=False)
        if dtype.kind == "f":
            infinite: Array = np.isinf(held)
            return infinite
        changed: Array = held != numbers
        if numbers.dtype.kind == "f":
            changed |= np.abs(numbers) >= EXACT_BELOW
        return changed


def exactly(cell: str, dtype: DType) -> int | float | None:
    """A doubtful number, or None if the type cannot hold it."""
    try:
        number = Decimal(cell)
    except ArithmeticError:  # an exponent of twenty digits
        return None
    if dtype.kind == "f":
        return float(number) if number.is_infinite() else None
    limits = np.iinfo(dtype)
    fits = number.is_finite() and limits.min <= number <= limits.max
    return int(number) if fits and number == int(number) else None
