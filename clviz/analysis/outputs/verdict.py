"""Checks a run's outputs against a reference, and gives the verdict."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from clviz.analysis.explain import is_racy
from clviz.analysis.outputs.damage import classify, wrong_samples
from clviz.analysis.outputs.divergence import Advance, forgive_divergence
from clviz.analysis.outputs.spikes import compare_spikes
from clviz.analysis.outputs.tolerance import SMALLEST_NORMAL, Tolerance
from clviz.analysis.outputs.wording import damage_findings, drift_finding, item_ranges
from clviz.model.base import Array
from clviz.model.finding import Finding, verdict_of, worst_first
from clviz.model.run import Channel, Run
from clviz.model.types import components, is_poison
from clviz.model.units import count


@dataclass(frozen=True)
class Expected:
    """What a reference says that the outputs should be."""

    values: dict[str, Array]  # by output; may cover only some outputs, or only the first steps
    label: str
    other_device: str = ""  # set where the values come from a device, which may itself be wrong
    advance: Advance | None = None


def judge(run: Run, expected: Expected | None, why_unchecked: str = "") -> Run:
    """`run.findings` holds the hazards.

    The answer adds the damage, the verdict and what was checked.
    """
    if expected is not None:
        values = {
            name: rows[: len(run.records[name])]
            for name, rows in expected.values.items()
            if name in run.records
        }
        covered = {name: rows for name, rows in values.items() if len(rows)}
        run = dataclasses.replace(run, expected=covered)
    checked = [channel for channel in run.channels.values() if channel.expected is not None]
    findings = [*run.findings]
    damage: dict[str, Array] = {}
    coverage = why_unchecked or "Nothing was checked."
    if expected is not None and checked:
        found, damage = _check(run, checked, expected)
        findings = [*found, *findings]
        coverage = _coverage(run, expected.label)
        if damage and (flushed := _flushed_input(run, found)):
            message = (
                f"{flushed} holds denormal floats, which this device or build may take for 0, as "
                "OpenCL allows. The output differs from the reference, and that may be why."
            )
            findings = [Finding(kind="drift", severity="note", message=message), *run.findings]
            damage = {}
            checked = []
            coverage = "Nothing could be checked."
    for channel in run.channels.values():
        if channel.expected is None:
            findings += suspicions(channel)
    return dataclasses.replace(
        run,
        damage=damage,
        findings=worst_first(findings),
        verdict=verdict_of(findings, bool(checked)),
        checked=coverage,
    )


def _check(
    run: Run, channels: list[Channel], expected: Expected
) -> tuple[list[Finding], dict[str, Array]]:
    wanted = {
        channel.name: channel.expected for channel in channels if channel.expected is not None
    }
    values = {channel.name: channel.values[: len(wanted[channel.name])] for channel in channels}
    tolerances = {
        channel.name: Tolerance.of(channel.plan.declared, wanted[channel.name])
        for channel in channels
    }
    wrong = {name: wrong_samples(values[name], wanted[name], tolerances[name]) for name in values}
    for channel in channels:
        if channel.plan.declared.partial:
            gaps = is_poison(values[channel.name]) & _expects_nothing(wanted[channel.name])
            wrong[channel.name] &= ~gaps
    findings = []
    damage = {}
    shapes = {array.shape for array in values.values()}
    steppable = list(values) == list(run.outputs) and len(shapes) == 1
    if expected.advance and steppable and any(mask.any() for mask in wrong.values()):
        step_atol = {channel.name: channel.plan.declared.step_atol for channel in channels}
        drifted = forgive_divergence(values, wanted, wrong, step_atol, expected.advance)
        if len(drifted):
            findings.append(_divergence_note(channels[0], drifted))
    racy = is_racy(run)
    for channel in channels:
        name = channel.name
        declared = channel.plan.declared
        if wrong[name].any():
            classified = classify(values[name], wanted[name], wrong[name], tolerances[name])
            damage[name] = classified.codes
            findings += damage_findings(channel, classified, racy, expected.other_device)
        if drift := drift_finding(channel, wrong[name]):
            findings.append(drift)
        if declared.spike_threshold is not None and channel.plan.timed:
            dt = run.dt or 1.0
            unit = run.time_unit if run.dt else "steps"
            findings.append(
                compare_spikes(name, values[name], wanted[name], declared.spike_threshold, dt, unit)
            )
    return findings, damage


def _flushed_input(run: Run, found: list[Finding]) -> str:
    """The name of one whose denormals could explain plain mismatches, if there is nothing worse."""
    options = set(run.plan.build.options)
    may_flush = not run.plan.device.keeps_denormals or "-cl-denorms-are-zero" in options
    if not may_flush or any(each.severity != "note" and each.kind != "mismatch" for each in found):
        return ""
    for name, data in run.program.data.items():
        if run.plan.buffers[name].role == "input":
            for _, part in components(data):
                if (
                    part.dtype == np.float32
                    and ((part != 0) & (np.abs(part) < SMALLEST_NORMAL)).any()
                ):
                    return name
    return ""


def _expects_nothing(expected: Array) -> Array:
    """In a partly written output, a reference has NaN or 0 in the gaps, or leaves them too."""
    nothing: Array = (expected == 0) | np.isnan(expected) | is_poison(expected)
    return nothing


def _divergence_note(channel: Channel, columns: Array) -> Finding:
    affected = np.zeros(channel.plan.recorded, bool)
    affected[columns] = True
    return Finding(
        kind="drift",
        severity="note",
        message=f"Rounding alone took {count(len(columns), 'item')} away from the reference: "
        "each of their steps follows from the step before.",
        output=channel.output,
        item=int(channel.plan.items[columns[0]]),
        count=len(columns),
        item_ranges=item_ranges(affected, channel.plan.items),
    )


_LOOK_INTO = {
    "unwritten": "If that is not meant, run Check.",
    "non-finite": "If that is not meant, inspect the kernel, which finds the line.",
}


def suspicions(channel: Channel) -> list[Finding]:
    """With no reference nothing can be called wrong, but gaps and NaNs are worth a word."""
    values = channel.values
    # One value in 256 of an honest byte looks like the poison.
    unwritten = np.zeros(0, bool)
    if values.dtype.itemsize > 2 or values.dtype.kind == "f":
        unwritten = is_poison(values)
    masks = {}
    if not channel.plan.declared.partial:
        masks["unwritten"] = (unwritten, "was never written, or was read first,")
    if values.dtype.kind == "f":
        masks["non-finite"] = (~np.isfinite(values) & ~unwritten, "is NaN or infinite")
    findings = []
    for kind, (mask, what) in masks.items():
        if samples := int(np.count_nonzero(mask)):
            row, column = np.unravel_index(mask.argmax(), mask.shape)
            item = int(channel.plan.items[column])
            step = channel.plan.step_of(int(row)) if channel.plan.timed else None
            where = f"{samples:,} of {count(mask.size, 'sample')}"
            if kind == "non-finite":
                where += f", first in item {item:,}" + (
                    "" if step is None else f" at step {step:,}"
                )
            findings.append(
                Finding(
                    kind=kind,
                    severity="note",
                    message=f"{channel.name} {what} in {where}.",
                    fix=_LOOK_INTO[kind],
                    output=channel.output,
                    item=item,
                    step=step,
                    count=samples,
                    item_ranges=item_ranges(np.asarray(mask.any(axis=0)), channel.plan.items),
                )
            )
    return findings


def _coverage(run: Run, label: str) -> str:
    name = next(iter(run.expected))
    output = run.outputs[name]
    rows = len(run.expected[name])

    def part(some: int, whole: int, noun: str) -> str:
        if some < whole:
            return f"{some:,} of {count(whole, noun)}"
        return f"all {count(whole, noun)}" if whole > 1 else count(whole, noun)

    extent = part(output.recorded, output.count, "item")
    if output.timed:
        extent += f" over {part(rows, output.step_of(output.rows - 1) + 1, 'step')}"
    skipped = [other for other in run.outputs if other not in run.expected]
    left_out = f" Not checked: {', '.join(skipped)}." if skipped else ""
    return f"Checked {', '.join(run.expected)} against {label}: {extent}.{left_out}"
