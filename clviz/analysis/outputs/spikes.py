"""Spike counts and times, which say more about a neuron's trace than its differences do."""

import numpy as np

from clviz.analysis.outputs.damage import blocks
from clviz.model.base import Array
from clviz.model.finding import Finding
from clviz.model.run import Channel
from clviz.model.units import count


def has_spikes(channel: Channel) -> bool:
    """Whether it has a time axis, and either a threshold or no finite value but 0 and 1."""
    if not channel.plan.timed or not len(channel.values):
        return False
    if channel.plan.declared.spike_threshold is not None:
        return True
    values = channel.values
    # The last row turns most outputs down at once.
    rows = (values[-1:], *(values[block] for block in blocks(*values.shape)))
    return all(((some == 0) | (some == 1) | ~np.isfinite(some)).all() for some in rows)


def crossings(values: Array, threshold: float) -> tuple[Array, Array]:
    """The column and the interpolated time, in steps, of each upward crossing.

    Sample s lies at s + 1.
    """
    above = values >= threshold
    rows, columns = np.divmod(np.flatnonzero(above[1:] & ~above[:-1]), values.shape[1])
    before = values[rows, columns].astype(np.float64)
    after = values[rows + 1, columns].astype(np.float64)
    real = np.isfinite(before) & np.isfinite(after)
    rows = rows[real]
    columns = columns[real]
    before = before[real]
    after = after[real]
    order = np.argsort(columns, kind="stable")
    return columns[order], (rows + 1 + (threshold - before) / (after - before))[order]


def compare_spikes(
    name: str, values: Array, expected: Array, threshold: float, dt: float, unit: str
) -> Finding:
    columns, times = crossings(values, threshold)
    wanted_columns, wanted_times = crossings(expected, threshold)
    width = values.shape[1]
    same = np.bincount(columns, minlength=width) == np.bincount(wanted_columns, minlength=width)
    shifts = (times[same[columns]] - wanted_times[same[wanted_columns]]) * dt
    shift = float(shifts[np.abs(shifts).argmax()]) if len(shifts) else 0.0
    message = (
        f"{name} has {count(len(times), 'spike')} against the reference's {len(wanted_times):,}"
    )
    if not same.all():
        message += f"; the count differs in {count(int((~same).sum()), 'item')}"
    if len(shifts):
        message += f"; the largest shift in time is {shift:+.2g} {unit}"
    figures = {"spikes": len(times), "reference_spikes": len(wanted_times), "largest_shift": shift}
    return Finding(
        kind="spikes", severity="note", message=message + ".", output=name, figures=figures
    )
