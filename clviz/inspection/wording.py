"""The sentences of an inspection, for the terminal, the window and reports alike."""

import collections

from clviz.model.finding import Finding
from clviz.model.inspection import (
    SLOW_TITLES,
    AccessCounts,
    Agreement,
    Followed,
    Footprint,
    Hardware,
    InspectedLaunch,
    Inspection,
    KernelResources,
    LineCounts,
    Trail,
    WarpExample,
)
from clviz.model.spec import work_group_text
from clviz.model.units import count, duration, listed, percent, size, three_figures

_AGREEMENTS: dict[Agreement, str] = {
    "identical": "Rewritten, it gives the same bits as the original.",
    "rounding": "Rewritten, it gives the same outputs as the original, but for rounding.",
    "reordered": "Rewritten, it gives the same values as the original, in another order.",
    "unsteady": "Its outputs can change from run to run, so they cannot be compared.",
    "undefined": "Its outputs are undefined, so the rewritten kernel's cannot be compared.",
    "different": "Rewritten, it gives other outputs than the original.",
    "not-compared": "It could not be rewritten.",
}
_LARGE = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


def short_count(number: float) -> str:
    """Such as "1.05 M", for a column that must stay narrow."""
    if number < 10_000:
        return f"{number:,.0f}"
    scale, prefix = next(pair for pair in _LARGE if number >= 0.9995 * pair[0])
    return f"{three_figures(number / scale)} {prefix}"


def about(number: float) -> str:
    is_whole = number >= 9.95 or abs(number - round(number)) < 0.05
    return f"{number:,.0f}" if is_whole else f"{number:.1f}"


def finding_title(finding: Finding) -> str:
    titles = SLOW_TITLES | {"non-finite": "NaN or infinity"}
    return titles.get(finding.kind) or finding.kind.replace("-", " ").capitalize()


def headline(inspection: Inspection) -> str:
    wrong = [one for one in inspection.findings if one.severity != "note"]
    slow = list(inspection.slow_findings)
    doubts = [one for one in inspection.findings if one not in wrong + slow]
    said = []
    for findings, noun in ((wrong, "fault"), (doubts, "doubt"), (slow, "slow pattern")):
        named = (f"{one.kind} at {one.file}:{one.lines[0]}" for one in findings)
        if findings:
            said.append(f"{count(len(findings), noun)}: {listed(named, 3)}.")
    if said:
        return " ".join(said)
    if not (line := inspection.costliest_line):
        return "Nothing could be counted."
    if inspection.gaps:
        return "No wrong value and no slow pattern was found, but not all is covered."
    return (
        f"No wrong value, and no slow pattern. The costliest line is {line.file}:{line.line}, "
        f"with {percent(line.cost, inspection.cost)} of the cost."
    )


def model_text(hardware: Hardware) -> str:
    banks = f", {hardware.banks} banks" if hardware.banks else ""
    compared = "It has not been compared with hardware."
    if hardware.compared_with:
        compared = f"It has been compared with {hardware.compared_with}."
    return (
        f"These are counts, not timings, for a model of {hardware.title}s: {hardware.lanes} lanes, "
        f"{hardware.sector_bytes}-byte {hardware.sector}s{banks}. {compared}"
    )


def coverage_text(inspection: Inspection) -> str:
    text = f"Counted {inspection.sampled_groups:,} of {count(inspection.groups, 'work-group')}"
    if 0 < inspection.sampled_groups < inspection.groups:
        text += f", in a log of at most {size(inspection.budget_bytes)}, and scaled to all"
    if inspection.step is None:
        return f"{text}. Every work-item was watched for wrong values."
    steps = f"step {inspection.step:,}"
    if inspection.counted_steps > 1:
        steps = f"steps {inspection.step:,} to {inspection.step + inspection.counted_steps - 1:,}"
    return f"{text}, at {steps}. Every work-item of every step was watched for wrong values."


def brief_text(inspection: Inspection) -> str:
    """The model, the coverage and the occupancy, in one line."""
    parts = [
        "Counts from a model, not timings",
        "compared with hardware"
        if inspection.hardware.compared_with
        else "not compared with hardware",
        f"{inspection.sampled_groups:,} of {count(inspection.groups, 'work-group')}",
    ]
    if inspection.step is not None:
        parts.append(f"step {inspection.step:,}")
    resources = max(inspection.launches, key=lambda launch: launch.cost).resources
    if resources and resources.registers is not None:
        parts.append(count(resources.registers, "register"))
        if resources.spill_bytes:
            parts.append(f"{size(resources.spill_bytes)} spilled")
    if resources and resources.local_bytes:
        parts.append(f"{size(resources.local_bytes)} of local memory")
    if resources and resources.occupancy is not None:
        parts.append(f"occupancy {percent(resources.occupancy, 1)}")
    return " · ".join(parts)


def launch_text(launch: InspectedLaunch) -> str:
    sides = " x ".join(f"{side:,}" for side in launch.global_size)
    text = f"{launch.kernel}: {sides} work-items"
    if launch.local_size:
        text += f" in groups of {work_group_text(launch.local_size)}"
    if launch.sampled_groups:
        text += f", {short_count(launch.flops)} FLOPs, {size(launch.bytes)} loaded and stored"
    if launch.kernel_ms:
        text += f". The original takes {duration(launch.kernel_ms)}"
    return f"{text}. {_AGREEMENTS[launch.agreement]}"


def resources_text(resources: KernelResources) -> str:
    parts = [f"{size(resources.local_bytes)} of local memory"]
    if not resources.local_bytes:
        parts = ["no local memory"]
    if resources.registers is None:
        return f"It takes {parts[0]}. This driver does not tell of registers or occupancy."
    parts.insert(0, count(resources.registers, "register"))
    spills = f"spills {size(resources.spill_bytes)}" if resources.spill_bytes else "spills nothing"
    text = f"It takes {' and '.join(parts)}, and {spills}."
    if resources.occupancy is not None:
        limit = f", limited by {resources.limited_by}" if resources.limited_by else ""
        text += f" That allows an occupancy of {percent(resources.occupancy, 1)}{limit}."
    return text


def operations_text(line: LineCounts) -> str:
    return ", ".join(f"{short_count(n)} {name}" for name, n in line.operations.items() if n)


def access_figures(access: AccessCounts, hardware: Hardware) -> str:
    """What one request takes, on average."""
    requests = max(1, access.requests)
    if access.action == "atomic":
        return f"{percent(access.collisions, access.runs)} of lanes collide"
    if access.space == "image":
        return "through the texture unit"
    if access.space == "global":
        sectors = _amount(access.sectors / requests, hardware.sector)
        return f"{sectors} each, {percent(access.used_share or 0, 1)} used"
    if access.space == "constant":
        return f"{_amount(access.passes / requests, 'address', 'addresses')} each"
    if access.passes > access.least_passes:
        return f"{about(access.passes / access.least_passes)}-way bank conflict"
    return "no bank conflict"


def access_text(access: AccessCounts, hardware: Hardware) -> str:
    noun = "request" if access.requests == 1 else "requests"
    requests = f"{short_count(access.requests)} {noun}"
    figures = access_figures(access, hardware)
    return f"{access.space} {access.action} {access.text}: {requests}, {figures}"


def units_touched(example: WarpExample, unit_bytes: int) -> list[int]:
    """The numbers of its sectors, or of its words, in order."""
    offsets = [offset for offset in example.offsets if offset is not None]
    ends = ((at // unit_bytes, (at + example.size_bytes - 1) // unit_bytes) for at in offsets)
    return sorted({unit for first, last in ends for unit in range(first, last + 1)})


def example_text(access: AccessCounts, hardware: Hardware) -> str:
    """Of the request that is drawn."""
    example = access.example
    assert example
    active = [offset for offset in example.offsets if offset is not None]
    lanes = f"At worst, {count(len(active), 'lane')} of a {hardware.warp}"
    if access.action == "atomic":
        return f"{lanes} take turns at {count(len(set(active)), 'address', 'addresses')}."
    if access.space == "constant":
        return f"{lanes} want {count(len(set(active)), 'address', 'addresses')}, one in each pass."
    if access.space == "local" and hardware.banks:
        words = units_touched(example, hardware.bank_bytes)
        banks = collections.Counter(word % hardware.banks for word in words)
        passes = count(max(banks.values()), "pass", "passes")
        return (
            f"{lanes} want {count(len(words), 'word')} from {count(len(banks), 'bank')}: {passes}."
        )
    sectors = len(units_touched(example, hardware.sector_bytes))
    used_bytes = len(units_touched(example, 1))
    share = percent(used_bytes, sectors * hardware.sector_bytes)
    return f"{lanes} touch {count(sectors, hardware.sector)}, and use {share} of those bytes."


def _amount(number: float, noun: str, plural: str = "") -> str:
    text = about(number)
    return f"1 {noun}" if text == "1" else f"{text} {plural or noun + 's'}"


def footprint_text(footprint: Footprint) -> str:
    if not footprint.label:
        return ""
    is_sentence = footprint.is_fault or footprint.label == "returns"
    return f"{footprint.label}{' ' if is_sentence else ' = '}{footprint.value}"


def trail_title(trail: Trail) -> str:
    step = "" if trail.step is None else f", at step {trail.step:,}"
    return f"Work-item {trail.item:,} of {trail.kernel}{step}"


def followed_title(followed: Followed) -> str:
    trail = followed.trails[0]
    steps = [one.step for one in followed.trails if one.step is not None]
    return f"Work-item {trail.item:,}" + (f" at step {steps[0]:,}" if steps else "")


def parting_text(followed: Followed) -> str:
    """Empty if it was followed on only one device."""
    other = followed.other_device
    if not other:
        return ""
    if not (parting := followed.parting):
        return f"On {other} it takes the same path, with the same values."
    first = parting.here or parting.there
    assert first
    here = _doing(parting.here)
    there = _doing(parting.there)
    place = f"{first.file}:{first.line}"
    return f"The devices first differ at {place}: {here} here, and {there} on {other}."


def _doing(footprint: Footprint | None) -> str:
    if footprint is None:
        return "it has ended"
    return footprint_text(footprint) or f"it runs line {footprint.line}"
