"""Turns classified damage and drift into findings."""

from typing import TypeAlias

import numpy as np

from clviz.analysis.findings.hazards import SAFE_LOCKING
from clviz.analysis.outputs.damage import Classified, blocks
from clviz.analysis.outputs.tolerance import distance, ulps
from clviz.model.base import Array
from clviz.model.finding import Damage, Finding
from clviz.model.run import Channel
from clviz.model.units import count

Figures: TypeAlias = dict[str, int | float]

MOST_RANGES = 200
SAMPLED_ROWS = 32
_FIXES = {
    Damage.STALE: (
        "A step's result was not waited for, or not written. Look for a missing wait or buffer "
        "swap."
    ),
    Damage.TORN: (
        "Some items kept an earlier step's value. Look for a missing wait, or items that skip "
        "their write."
    ),
    Damage.UNWRITTEN: (
        "Make sure that some work-item writes every element, and that none reads it first."
    ),
    Damage.NON_FINITE: "Look for 0/0, an overflow, or a read outside a buffer.",
    Damage.MISMATCH: (
        "Run Check to look for races and reads outside a buffer. If this is rounding, raise atol "
        "or rtol."
    ),
}


def item_ranges(affected: Array, items: Array) -> tuple[tuple[int, int], ...]:
    """Stretches of affected items. Where there are too many, the narrowest gaps are closed."""
    columns = np.flatnonzero(affected)
    if not len(columns):
        return ()
    gaps = np.diff(columns)
    cuts = np.flatnonzero(gaps > 1)
    cuts = np.sort(cuts[np.argsort(-gaps[cuts], kind="stable")[: MOST_RANGES - 1]])
    firsts = items[columns[np.append(0, cuts + 1)]]
    lasts = items[columns[np.append(cuts, -1)]]
    return tuple(zip(firsts.tolist(), lasts.tolist(), strict=True))


def damage_findings(
    channel: Channel, classified: Classified, racy: bool, other_device: str
) -> list[Finding]:
    """One for each kind of damage, the most widespread first.

    `other_device` names the reference's device, where that is no more trustworthy than the run's.
    """
    findings = []
    for damage in list(Damage)[1:]:
        # With the member itself, NumPy would widen every code to 64 bits.
        mask = classified.codes == damage.value
        if mask.any():
            findings.append(_finding(channel, damage, mask, classified.lags, racy, other_device))
    return sorted(findings, key=lambda finding: -(finding.count or 0))


def _finding(
    channel: Channel, damage: Damage, mask: Array, lags: Array, racy: bool, other_device: str
) -> Finding:
    assert channel.expected is not None
    samples = int(np.count_nonzero(mask))
    rows = mask.any(axis=1)
    columns = np.asarray(mask.any(axis=0))
    where = f"{samples:,} of {count(mask.size, 'sample' if channel.plan.timed else 'item')}"
    figures: Figures = {}
    if damage in (Damage.STALE, Damage.TORN):
        what, figures = _age(damage, lags[rows] * channel.plan.every, len(mask))
    elif damage == Damage.UNWRITTEN:
        what = f"had not been written in {where}" if racy else f"was never written in {where}"
    elif damage == Damage.NON_FINITE:
        what = f"is NaN or infinite in {where}"
    else:
        what, figures = _mismatch(channel, mask, where, other_device)
    row = int(rows.argmax())
    column = int(mask[row].argmax())
    shown = "nothing" if damage == Damage.UNWRITTEN else f"{channel.values[row, column]:.7g}"
    wanted = f"{other_device or 'the reference'} has {channel.expected[row, column]:.7g}"
    return Finding(
        kind=damage.kind,
        severity="corrupt",
        message=f"{channel.name} {what}.",
        fix=_fix(damage, racy, other_device),
        output=channel.output,
        item=int(channel.plan.items[column]),
        step=channel.plan.step_of(row) if channel.plan.timed else None,
        count=samples,
        figures={"steps": int(rows.sum()), "items": int(columns.sum()), **figures},
        evidence=f"The first holds {shown}, where {wanted}.",
        item_ranges=item_ranges(columns, channel.plan.items),
    )


def _age(damage: Damage, lags: Array, all_steps: int) -> tuple[str, Figures]:
    """`lags` has an entry for each step that holds old values."""
    least = int(lags.min())
    most = int(lags.max())
    figures: Figures = {"lag": int(np.median(lags)), "lag_min": least, "lag_max": most}
    steps = f"{len(lags):,} of {count(all_steps, 'step')}"
    if damage == Damage.TORN:
        return f"mixes old and new values in {steps}", figures
    lag = count(most, "step")
    if least < most:
        lag = f"{least:,} to {lag}"
    return f"is {lag} stale in {steps}", figures


def _mismatch(channel: Channel, mask: Array, where: str, other_device: str) -> tuple[str, Figures]:
    assert channel.expected is not None
    expected = channel.expected[mask]
    largest = float(np.nan_to_num(distance(channel.values[: len(mask)][mask], expected)).max())
    versus = f"disagrees with {other_device}" if other_device else "differs from the reference"
    if np.isfinite(expected).any():
        what = f"{versus} in {where}, by up to {largest:.3g} {channel.plan.declared.unit}".rstrip()
    else:
        what = f"{versus} in {where}: the expected values there are NaN or infinite"
    return what, {"max_abs": largest}


def _fix(damage: Damage, racy: bool, other_device: str) -> str:
    if racy:
        return SAFE_LOCKING
    if other_device:
        return (
            "There is no independent reference, so either device may be the wrong one. Run Check "
            "to find out."
        )
    return _FIXES[damage]


def drift_finding(channel: Channel, wrong: Array) -> Finding | None:
    """The rounding differences in the steps that have no damage."""
    assert channel.expected is not None
    if channel.values.dtype.kind != "f":
        return None
    clean = np.flatnonzero(~wrong.any(axis=1)) if channel.plan.timed else np.arange(1)
    worst = 0.0
    worst_ulps = 0
    at = (0, 0)
    typical = []
    for block in blocks(len(clean), wrong.shape[1]):
        rows = clean[block]
        values = channel.values[rows]
        expected = channel.expected[rows]
        gaps = distance(values, expected)
        if wrong[rows].any() or not np.isfinite(gaps.max()):
            gaps[wrong[rows] | ~np.isfinite(gaps)] = 0
        if gaps.max() > worst:
            row, column = np.unravel_index(gaps.argmax(), gaps.shape)
            worst = float(gaps.max())
            at = (int(rows[row]), int(column))
        # A trace passes through zero, where the count of ULPs is huge and says nothing, so a sample
        # will do there.
        some = slice(None, None, SAMPLED_ROWS if channel.plan.timed else 1)
        apart = ulps(values[some], expected[some])
        apart[gaps[some] == 0] = 0
        worst_ulps = max(worst_ulps, int(apart.max()))
        typical.append(apart.reshape(-1)[:: max(1, apart.size // 499)])
    if not worst:
        return None
    median_ulps = int(np.median(np.concatenate(typical)))
    amount = f"{worst:.2g} {channel.plan.declared.unit}".rstrip()
    there = int(ulps(channel.values[at[0]], channel.expected[at[0]])[at[1]])
    figures: Figures = {"max_abs": worst, "ulps_there": there, "median_ulps": median_ulps}
    if not channel.plan.timed:
        figures["max_ulps"] = worst_ulps
    return Finding(
        kind="drift",
        severity="note",
        message=f"{channel.name} drifts by rounding: at most {amount} "
        f"({count(there, 'ULP')} there; the median is {median_ulps:,}).",
        output=channel.output,
        item=int(channel.plan.items[at[1]]),
        step=channel.plan.step_of(at[0]) if channel.plan.timed else None,
        figures=figures,
    )
