"""How the outputs of two runs differ, over the items and steps that both recorded."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from clviz.analysis.outputs.damage import blocks
from clviz.analysis.outputs.tolerance import Tolerance, distance
from clviz.model.base import Array
from clviz.model.run import BaseRun, Channel
from clviz.model.units import count


@dataclass(frozen=True)
class OutputChange:
    """How one channel of a run stands to the same channel of its baseline."""

    name: str
    kind: Literal["identical", "rounding", "different", "incomparable"]
    text: str
    compared: int = 0
    beyond_tolerance: int = 0
    largest: float = 0.0  # among the finite differences
    item: int | None = None  # where the largest is
    step: int | None = None


def compare_outputs(before: BaseRun, after: BaseRun) -> list[OutputChange]:
    if before.traces_left_out or after.traces_left_out:
        names = dict.fromkeys((*before.outputs, *after.outputs))
        left_out = "A run was saved without its traces."
        return [OutputChange(name, "incomparable", left_out) for name in names]
    changes = []
    for name in dict.fromkeys((*before.channels, *after.channels)):
        old = before.channels.get(name)
        new = after.channels.get(name)
        if old and new:
            changes.append(_compare(old, new))
        else:
            owner = "the baseline" if old else "this run"
            changes.append(OutputChange(name, "incomparable", f"Only {owner} has it."))
    return changes


def _compare(old: Channel, new: Channel) -> OutputChange:
    name = old.name
    if old.plan.count != new.plan.count:
        return OutputChange(
            name, "incomparable", f"It has {count(new.plan.count, 'item')}, not {old.plan.count:,}."
        )
    if old.plan.timed != new.plan.timed:
        return OutputChange(name, "incomparable", "Only one of the runs recorded it at every step.")
    rows = min(len(old.values), len(new.values))
    a = old.values[:rows]
    b = new.values[:rows]
    items = old.plan.items
    if old.plan.recorded != new.plan.recorded:
        items, mine, theirs = np.intersect1d(
            old.plan.items, new.plan.items, True, return_indices=True
        )
        a = a[:, mine]
        b = b[:, theirs]
    if not a.size:
        return OutputChange(name, "incomparable", "The runs recorded no samples in common.")
    return _measured(old, a, b, items)


def _measured(old: Channel, a: Array, b: Array, items: Array) -> OutputChange:
    """`a` and `b` are the samples that both runs have, and `items` says whose each column is."""
    name = old.name
    tolerance = Tolerance.of(old.plan.declared, a)
    unequal = 0
    beyond = 0
    largest = 0.0
    where = (0, 0)
    for block in blocks(*a.shape):
        differs = a[block] != b[block]
        if differs.any():
            differs &= ~(np.isnan(a[block]) & np.isnan(b[block]))  # NaN matches NaN
        if differs.any():
            unequal += int(np.count_nonzero(differs))
            beyond += int(np.count_nonzero(differs & ~tolerance.agrees(b[block], a, block)))
            gap = np.nan_to_num(distance(a[block], b[block]), copy=False, posinf=0)
            row, column = np.unravel_index(gap.argmax(), gap.shape)
            if gap[row, column] > largest:
                largest = float(gap[row, column])
                where = (int(row) + block.start, int(column))
    if not unequal:
        return OutputChange(
            name, "identical", f"Equal in all {count(a.size, 'sample')} compared.", a.size
        )
    text = "Within the tolerance"
    if beyond:
        text = f"{beyond:,} of {count(a.size, 'sample')} beyond the tolerance"
    item = None
    step = None
    if largest:
        item = int(items[where[1]])
        amount = f"{largest:.3g} {old.plan.declared.unit}".strip()
        text += f"; at most {amount} apart, at item {item:,}"
        if old.plan.timed:
            step = where[0]
            text += f", step {step:,}"
    return OutputChange(
        name, "different" if beyond else "rounding", f"{text}.", a.size, beyond, largest, item, step
    )


def same_outputs(a: BaseRun, b: BaseRun) -> bool:
    """Bit for bit, so that a NaN equals itself."""
    if a.traces_left_out or b.traces_left_out or list(a.channels) != list(b.channels):
        return False
    return all(
        np.array_equal(_bits(channel.values), _bits(b.channels[name].values))
        for name, channel in a.channels.items()
    )


def _bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")
