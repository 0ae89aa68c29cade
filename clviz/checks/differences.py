"""Compares two trials of one kernel, neither of which is known to be right."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from clviz.analysis.outputs.tolerance import Tolerance, distance, ulps
from clviz.analysis.outputs.wording import item_ranges
from clviz.checks.faults import Observation
from clviz.model.base import Array
from clviz.model.finding import Severity
from clviz.model.manifest import Output
from clviz.model.run import Channel, Run
from clviz.model.types import bits
from clviz.model.units import count

# Looser than against a reference: both sides round, and nobody has said how exact the kernel should
# be.
ROUNDING = {2: 3e-2, 4: 1e-3, 8: 1e-8}  # by the size of the float
WILD = 1e3  # times the largest value of the other trial

# By channel, where it differs. A channel that agrees is left out.
Masks: TypeAlias = dict[str, Array]
Test: TypeAlias = Callable[[Array, Array, Output], Array]


def any_bit(a: Array, b: Array, declared: Output) -> Array:
    differs: Array = bits(a) != bits(b)
    return differs & ~(np.isnan(a) & np.isnan(b)) if a.dtype.kind == "f" else differs


def beyond_rounding(a: Array, b: Array, declared: Output, share: float = 1.0) -> Array:
    rtol = ROUNDING[a.dtype.itemsize] if a.dtype.kind == "f" else 0.0
    sizes = np.abs(a[np.isfinite(a) & (a != 0)].astype(np.float64))
    atol = rtol * float(np.median(sizes)) if len(sizes) else 0.0
    if a.dtype.kind == "f":
        atol += float(np.finfo(a.dtype).tiny)  # a device may flush denormals to zero
    atol = max(atol, 2 * (declared.atol or 0))
    rtol = max(rtol, 2 * (declared.rtol or 0))
    with np.errstate(all="ignore"):
        return ~Tolerance(atol * share, rtol * share, 2 * declared.shift).agrees(b, a, slice(None))


def wild(a: Array, b: Array, declared: Output) -> Array:
    """Where `b` holds what no reordering of the work could have made of `a`."""
    with np.errstate(all="ignore"):
        sane = np.isfinite(a)
        limit = WILD * (1 + np.abs(a[sane], dtype=float).max(initial=0))
        within = np.abs(b.astype(np.float64)) <= limit  # which a NaN is not
    found: Array = sane & ~within
    return found


def reordered(a: Array, b: Array, declared: Output) -> Array:
    """Where the two differ even as sets of values."""
    return beyond_rounding(np.sort(a, axis=1), np.sort(b, axis=1), declared)


def _geometry(run: Run) -> list[object]:
    return [(launch.global_size, launch.local_size) for launch in run.plan.launches]


def pairs(a: Run, b: Run) -> Iterator[tuple[Channel, Channel]]:
    """The channels that mean the same in both."""
    regrouped = _geometry(a) != _geometry(b)
    for name, ours in a.channels.items():
        theirs = b.channels.get(name)
        if theirs is None or (regrouped and ours.plan.declared.varies_with_work_group):
            continue
        if ours.plan.count == theirs.plan.count and ours.values.shape == theirs.values.shape:
            yield ours, theirs


def differences(a: Run, b: Run, test: Test = beyond_rounding) -> Masks:
    masks = {
        ours.name: test(ours.values, theirs.values, ours.plan.declared)
        for ours, theirs in pairs(a, b)
    }
    return {name: mask for name, mask in masks.items() if mask.any()}


def by_item(mask: Array) -> Array:
    return np.asarray(mask.any(axis=0))


def total(masks: Masks) -> int:
    return sum(int(np.count_nonzero(mask)) for mask in masks.values())


@dataclass(frozen=True)
class Difference:
    """How trial `b` differs from trial `a`, told for the channel that differs most."""

    a: Run
    b: Run
    masks: Masks

    @property
    def name(self) -> str:
        return max(self.masks, key=lambda name: int(np.count_nonzero(self.masks[name])))

    @property
    def share(self) -> float:
        return float(self.masks[self.name].mean())

    @property
    def extent(self) -> str:
        affected = by_item(self.masks[self.name])
        return f"{int(affected.sum()):,} of {count(len(affected), 'item')}"

    @property
    def figures(self) -> dict[str, int | float]:
        mask = self.masks[self.name]
        ours = self.a.channels[self.name].values[mask]
        theirs = self.b.channels[self.name].values[mask]
        gaps = distance(ours, theirs)
        finite = np.isfinite(gaps)
        if not finite.any():
            return {}
        figures: dict[str, int | float] = {"max_abs": float(gaps[finite].max())}
        if ours.dtype.kind == "f":
            apart = ulps(ours[finite], theirs[finite])
            figures |= {"max_ulps": int(apart.max()), "median_ulps": int(np.median(apart))}
            figures["ulps_at_max_abs"] = int(apart[gaps[finite].argmax()])
        return figures

    @property
    def amount(self) -> str:
        figures = self.figures
        if not figures:
            return f"in {self.extent}, where one is NaN or infinite"
        unit = self.a.channels[self.name].plan.declared.unit
        return f"in {self.extent}, by up to {figures['max_abs']:.3g} {unit}".rstrip()

    @property
    def in_ulps(self) -> str:
        """Not with the largest count of ULPs, which says nothing where a value passes zero."""
        figures = self.figures
        if "max_ulps" not in figures:
            return self.amount
        there = count(int(figures["ulps_at_max_abs"]), "ULP")
        return f"{self.amount} ({there} there; the median is {figures['median_ulps']:,})"

    def observe(
        self, kind: str, severity: Severity, message: str, sides: tuple[str, str], **more: Any
    ) -> Observation:
        """`sides` says how each trial was run, as in "on the CPU"."""
        mask = self.masks[self.name]
        channel = self.b.channels[self.name]
        row, column = np.unravel_index(mask.argmax(), mask.shape)
        ours = self.a.channels[self.name].values[row, column]
        theirs = channel.values[row, column]
        alike = {one.output: self.a.records[one.output] for one, _ in pairs(self.a, self.b)}
        shown = f"{ours:.7g} {sides[0]}, and {theirs:.7g} {sides[1]}"
        legend = f"Dashed: {sides[0]}. Solid: {sides[1]}."
        return Observation(
            kind,
            severity,
            message,
            evidence=f"{self.name}[{int(channel.plan.items[column])}] is {shown}.",
            output=channel.output,
            item_ranges=item_ranges(by_item(mask), channel.plan.items),
            step=channel.plan.step_of(int(row)) if channel.plan.timed else None,
            count=int(mask.any(axis=0).sum()),
            figures=self.figures,
            trial=dataclasses.replace(self.b, expected=alike, checked=legend),
            **more,
        )


def compare(a: Run, b: Run) -> tuple[Difference | None, bool]:
    """How they differ, and whether by more than rounding. If not, every changed bit is counted."""
    if large := differences(a, b):
        return Difference(a, b, large), True
    if small := differences(a, b, any_bit):
        return Difference(a, b, small), False
    return None, False
