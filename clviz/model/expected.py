"""Fits expected values, from whatever source, to the shape of a recorded output."""

from typing import Any

from clviz.model.base import Array
from clviz.model.errors import InputError
from clviz.model.plan import Plan
from clviz.model.types import from_plain


def fit_expected(plan: Plan, name: str, values: Any, steps: int, origin: str) -> Array:
    """As [row, recorded item], from values for every item or for the recorded ones alone."""
    output = plan.outputs[name]
    flat = from_plain(values, plan.dtype(output.type), f"The expected {name} from {origin}")
    rows = steps if output.timed else 1
    if len(flat) == rows * output.recorded:
        return flat.reshape(rows, -1)
    if len(flat) == rows * output.count:
        return flat.reshape(rows, -1)[:, output.items]
    shape = f" ({rows:,} steps of {output.count:,})" if output.timed else ""
    raise InputError(
        f"The expected {name} from {origin} has {len(flat):,} elements, but this run gives "
        f"{rows * output.count:,}{shape}. Match the sizes, or turn checking off with --reference off."
    )
