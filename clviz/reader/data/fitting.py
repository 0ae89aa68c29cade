"""Fits numbers to a buffer's type, and gives an account of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.reading import Reading
from clviz.model.types import DType, components, from_plain, is_vector
from clviz.reader.data.contents import Contents

BLOCK = 1 << 20  # numbers looked at in one go, so that no copy of a large file is made
MOST_COLUMNS_LISTED = 1000


@dataclass(frozen=True)
class Data:
    """A buffer's contents, and what they were before they were flattened."""

    values: Array  # flat, and of the buffer's type
    reading: Reading

    @property
    def shape(self) -> tuple[int, ...]:
        return self.reading.shape


def lane_types(dtype: DType) -> list[DType]:
    """The type of each number in one element."""
    return [part.dtype for _, part in components(np.empty(0, dtype))]


def from_caller(values: ArrayLike, dtype: DType, what: str) -> Data:
    try:
        given = np.array(values)  # a copy: the caller may change theirs while the run is kept
    except (ValueError, TypeError):
        raise InputError(f"{what} is not a regular array of numbers.") from None
    return fitted(Contents(given, ""), dtype, what)


def fitted(contents: Contents, dtype: DType, what: str) -> Data:
    """`what` is the file, unless the contents have no form because they came from none."""
    given = contents.values
    if not given.size:
        raise InputError(f"{what} is empty. Give at least one element.")
    values = from_plain(given, dtype, what)
    parts = [part for _, part in components(values)]
    low, high, non_finite = _range(parts)
    reading = Reading(
        file=what if contents.form else "",
        form=contents.form,
        shape=given.shape,
        type=", ".join(dict.fromkeys(each.name for each in lane_types(given.dtype))),
        low=low,
        high=high,
        non_finite=non_finite,
        column=contents.column,
        columns=contents.columns[:MOST_COLUMNS_LISTED],
        channels=contents.channels,
        misread_if=contents.misread_if,
        notes=(*contents.notes, *_changes(contents, dtype)),
    )
    return Data(values, reading)


def _range(parts: list[Array]) -> tuple[int | float | None, int | float | None, int]:
    """The least and the greatest finite number, and how many are not finite."""
    ends = []
    non_finite = 0
    for part in parts:
        for start in range(0, len(part), BLOCK):
            block = part[start : start + BLOCK]
            if block.dtype.kind == "f" and not (finite := np.isfinite(block)).all():
                non_finite += len(block) - int(np.count_nonzero(finite))
                block = block[finite]
            if len(block):
                ends += [block.min().item(), block.max().item()]
    return min(ends, default=None), max(ends, default=None), non_finite


def _changes(contents: Contents, dtype: DType) -> list[str]:
    given = contents.values
    lanes = lane_types(dtype)
    notes = []
    has_rows_of_four = given.ndim > 1 and given.shape[-1] == 4 and not given.dtype.names
    if has_rows_of_four and is_vector(dtype) and len(lanes) == 3:
        notes.append("Each row's fourth number is taken for the padding of a 3-vector.")
    if len(set(lanes)) == 1 and not given.dtype.names and given.dtype != lanes[0]:
        flat = given.reshape(-1)
        losses = (loss_in(flat[at : at + BLOCK], lanes[0]) for at in range(0, flat.size, BLOCK))
        if first_loss := next(filter(None, losses), ""):
            notes.append(first_loss)
    return notes


def loss_in(numbers: Array, dtype: DType) -> str:
    """Says so if a float type changes whole numbers, or makes some numbers 0.

    That it keeps only so many digits of a fraction goes without saying.
    """
    if dtype.kind != "f" or numbers.dtype.kind == "b" or not numbers.size:
        return ""
    with np.errstate(all="ignore"):
        held = numbers.astype(dtype)
        vanished = (held == 0) & (numbers != 0)
        if vanished.any():
            return f"{numbers[vanished][0]:g} is too small for {dtype}, and became 0."
        exact_below = 2.0 ** (np.finfo(dtype).nmant + 1)
        if not exact_below <= float(np.abs(held).max()) < 2.0**64:
            return ""
        if numbers.dtype.kind == "f" and (numbers != np.floor(numbers)).any():
            return ""
        changed = held.astype(numbers.dtype) != numbers
    if not changed.any():
        return ""
    before = int(numbers[changed][0])
    return f"{dtype} rounds whole numbers this large: {before} became {int(held[changed][0])}."
