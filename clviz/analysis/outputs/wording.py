"""Turns classified damage and drift into findings."""

import numpy as np

from clviz.analysis.findings.hazards import SAFE_LOCKING
from clviz.analysis.outputs.damage import Classified, blocks
from clviz.analysis.outputs.tolerance import distance, ulps
from clviz.model.base import Array
from clviz.model.finding import Damage, Finding
from clviz.model.run import Channel
from clviz.model.units import count

MOST_RANGES = 200
SAMPLED_ROWS = 32
_FIXES = {
    Damage.STALE: "A step's result was not waited for, or not written. Look for a missing wait or buffer swap.",
    Damage.TORN: "Some items kept an earlier step's value. Look for a missing wait, or items that skip their write.",
    Damage.UNWRITTEN: "Make sure that some work-item writes every element, and that none reads it first.",
    Damage.NON_FINITE: "Look for 0/0, an overflow, or a read outside a buffer.",
    Damage.MISMATCH: "Run Check to look for races and reads outside a buffer. If this is rounding, raise atol or rtol.",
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
    """`other_device` names the reference's device, where that is no more trustworthy than the run's own."""
    assert channel.expected is not None
    codes = classified.codes
    items = channel.plan.items
    timed = channel.plan.timed
    findings = []
    for damage in list(Damage)[1:]:
        mask = (
            codes == damage.value
        )  # with the member itself, NumPy would widen every code to 64 bits
        if not (samples := int(np.count_nonzero(mask))):
            continue
        rows = mask.any(axis=1)
        columns = mask.any(axis=0)
        row = int(rows.argmax())
        column = int(mask[row].argmax())
        value = channel.values[row, column]
        wanted = channel.expected[row, column]
        steps = f"{int(rows.sum()):,} of {count(len(codes), 'step')}"
        where = f"{samples:,} of {count(codes.size, 'sample' if timed else 'item')}"
        figures: dict[str, int | float] = {"steps": int(rows.sum()), "items": int(columns.sum())}
        if damage in (Damage.STALE, Damage.TORN):
            lags = classified.lags[rows]
            figures |= {
                "lag": int(np.median(lags)),
                "lag_min": int(lags.min()),
                "lag_max": int(lags.max()),
            }
            lag = ("" if lags.min() == lags.max() else f"{int(lags.min()):,} to ") + count(
                int(lags.max()), "step"
            )
            what = (
                f"is {lag} stale in {steps}"
                if damage == Damage.STALE
                else f"mixes old and new values in {steps}"
            )
        elif damage == Damage.UNWRITTEN:
            what = f"had not been written in {where}" if racy else f"was never written in {where}"
        elif damage == Damage.NON_FINITE:
            what = f"is NaN or infinite in {where}"
        else:
            figures["max_abs"] = float(
                np.nan_to_num(
                    distance(channel.values[: len(mask)][mask], channel.expected[mask])
                ).max()
            )
            versus = (
                f"disagrees with {other_device}" if other_device else "differs from the reference"
            )
            what = f"{versus} in {where}, by up to {figures['max_abs']:.3g} {channel.plan.declared.unit}".rstrip()
            if not np.isfinite(channel.expected[mask]).any():
                what = f"{versus} in {where}: the expected values there are NaN or infinite"
        fix = SAFE_LOCKING if racy else _FIXES[damage]
        if other_device and not racy:
            fix = "There is no independent reference, so either device may be the wrong one. Run Check to find out."
        shown = "nothing" if damage == Damage.UNWRITTEN else f"{value:.7g}"
        findings.append(
            Finding(
                kind=damage.kind,
                severity="corrupt",
                message=f"{channel.name} {what}.",
                fix=fix,
                output=channel.output,
                item=int(items[column]),
                step=row if timed else None,
                count=samples,
                figures=figures,
                evidence=f"The first holds {shown}, where {other_device or 'the reference'} has {wanted:.7g}.",
                item_ranges=item_ranges(columns, items),
            )
        )
    return sorted(findings, key=lambda finding: -(finding.count or 0))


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
        # A trace passes through zero, where the count of ULPs is huge and says nothing, so a sample will do there.
        some = slice(None, None, SAMPLED_ROWS if channel.plan.timed else 1)
        apart = ulps(values[some], expected[some]) * (gaps[some] > 0)
        worst_ulps = max(worst_ulps, int(apart.max()))
        typical.append(apart.reshape(-1)[:: max(1, apart.size // 499)])
    if not worst:
        return None
    median_ulps = int(np.median(np.concatenate(typical)))
    amount = f"{worst:.2g} {channel.plan.declared.unit}".rstrip()
    there = int(ulps(channel.values[at[0]], channel.expected[at[0]])[at[1]])
    return Finding(
        kind="drift",
        severity="note",
        message=f"{channel.name} drifts by rounding: at most {amount} ({count(there, 'ULP')} there; "
        f"the median is {median_ulps:,}).",
        output=channel.output,
        item=int(channel.plan.items[at[1]]),
        step=at[0] if channel.plan.timed else None,
        figures={"max_abs": worst, "ulps_there": there, "median_ulps": median_ulps}
        | ({} if channel.plan.timed else {"max_ulps": worst_ulps}),
    )
