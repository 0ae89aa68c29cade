"""Findings about wrong lines: where a bad value was born, in which work-item, and of what."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from clviz.engine.inspecting import MOST_COUNTED, OPERANDS, RECORDS, BookField, MemorySpace, Mode
from clviz.inspection.parsing import promises_finite
from clviz.inspection.rewriting.sites import AccessSite, CheckSite, KernelSite
from clviz.inspection.subject import Returned, RewrittenPlan
from clviz.model.finding import Finding, Severity, worst_first
from clviz.model.remedy import Remedy, Sentence
from clviz.model.types import SCALARS
from clviz.model.units import count
from clviz.reader.tree import Syntax

_ALL_ONES = 0xFFFFFFFF
MUL24_LIMIT = 1 << 23
_VERBS = {Mode.LOADS: "reads", Mode.STORES: "writes", Mode.ATOMIC: "updates"}
_WHY_NOT_A_NUMBER = {
    "sqrt": "the square root of a negative number",
    "rsqrt": "the square root of a negative number",
    "log": "the logarithm of a negative number",
    "log2": "the logarithm of a negative number",
    "log10": "the logarithm of a negative number",
    "pow": "pow of a negative number",
    "powr": "powr of a negative number",
    "acos": "acos of a number beyond 1",
    "asin": "asin of a number beyond 1",
}


@dataclass(frozen=True)
class Sighting:
    """The first fault of one site: in the first launch that had one, in the lowest work-item."""

    returned: Returned
    site: KernelSite
    count: int
    round: int
    item: int
    last_item: int  # of the same launch
    order: int  # among that work-item's faults
    operands: list[int]  # their bits

    @property
    def moment(self) -> tuple[int, ...]:
        phase = ("before", "each", "after").index(self.returned.launch.when)
        return (phase, self.round, self.returned.index, self.item, self.order)


@dataclass(frozen=True)
class Charge:
    """What is said of a sighting."""

    kind: str
    severity: Severity
    message: str
    fix: Sentence
    buffer: str | None = None
    figures: dict[str, int | float] = dataclasses.field(default_factory=dict)


def sightings(returned: Returned) -> Iterator[Sighting]:
    book = returned.array("book", np.uint32, len(BookField))
    records = returned.array("records", np.uint64, OPERANDS + 2).reshape(-1, RECORDS, OPERANDS + 2)
    for number, kept in zip(np.flatnonzero(book[:, BookField.COUNT]), records, strict=True):
        entry = book[number].tolist()
        written = kept[: min(RECORDS, entry[BookField.RECORDED])]
        item, order, *operands = written[written[:, 0].argmin()].tolist()
        yield Sighting(
            returned=returned,
            site=returned.kernel.sites[number],
            count=entry[BookField.COUNT],
            round=_ALL_ONES - entry[BookField.TICK],
            item=item - 1,
            last_item=entry[BookField.LAST_ITEM],
            order=order,
            operands=operands,
        )


def wrong_findings(subject: RewrittenPlan, launches: Sequence[Returned]) -> list[Finding]:
    """The worst first, and of those the earliest. Each line has one of each kind."""
    seen = sorted((one for each in launches for one in sightings(each)), key=lambda one: one.moment)
    findings: dict[tuple[str, int, str | None], Finding] = {}
    for one in seen:
        if charge := _charge(subject, one):
            finding = _finding(subject, one, charge)
            key = (charge.kind, one.site.line, charge.buffer)
            earlier = findings.get(key)
            if earlier is None or (earlier.severity == "note" and charge.severity != "note"):
                findings[key] = finding
    ranked = list(worst_first(findings.values()))
    for returned in launches:
        ranked += _unread_stores(subject, returned)
        has_overflowed = any(finding.kind == "overflow" for finding in ranked)
        if not (has_overflowed or subject.program.captured):
            ranked += _mul24_limits(subject, returned)
    return list(worst_first(ranked))


def _finding(subject: RewrittenPlan, seen: Sighting, charge: Charge) -> Finding:
    plan = subject.plan
    launch = seen.returned.launch
    file, line = subject.place(seen.site.line)
    times = (
        f"over {MOST_COUNTED:,} times" if seen.count >= MOST_COUNTED else count(seen.count, "time")
    )
    where = f"work-item {item_text(seen.item, launch.global_size)} of {launch.kernel}"
    step = None
    if subject.program.manifest.uses_steps and launch.when == "each":
        step = seen.round * plan.chunk
        last = plan.steps_after(seen.round + 1) - 1
        where += f", at step {step:,}" if last == step else f", in steps {step:,} to {last:,}"
    evidence = f"First in {where}; {times} in all."
    if charge.kind == "out-of-bounds" and seen.last_item > seen.item:
        last_text = item_text(seen.last_item, launch.global_size)
        evidence += f" In that launch, the last work-item to do it is {last_text}."
    return Finding(
        kind=charge.kind,
        severity=charge.severity,
        message=charge.message,
        output=charge.buffer if charge.buffer in plan.buffers else None,
        item=seen.item,
        step=step,
        file=file,
        lines=(line,),
        count=seen.count,
        figures={name: value for name, value in charge.figures.items() if math.isfinite(value)},
        evidence=evidence,
    ).with_fix(*charge.fix)


def item_text(item: int, global_size: tuple[int, ...]) -> str:
    if len(global_size) == 1:
        return f"{item:,}"
    place = np.unravel_index(item, global_size, order="F")
    return f"{item:,} ({', '.join(map(str, place))})"


def _number(bits: int, scalar: str) -> np.generic:
    dtype = np.dtype(SCALARS[scalar])
    value: np.generic = np.frombuffer(bits.to_bytes(8, "little"), dtype)[0]
    return value


def number_text(value: np.generic) -> str:
    """The fewest digits that tell it from its neighbours."""
    return "NaN" if str(value) == "nan" else str(value).removesuffix(".0")


def _operands(site: CheckSite, values: Sequence[np.generic]) -> tuple[str, dict[str, int | float]]:
    """As a clause and as figures. An operand that is a literal speaks for itself."""
    named = {
        text: value
        for text, value in zip(site.operands, values, strict=False)
        if not text.lstrip("-(")[:1].isdigit() or any(sign in text for sign in "*/[")
    }
    clause = ", ".join(f"{text} = {number_text(value)}" for text, value in named.items())
    figures = {text: value.item() for text, value in named.items()}
    return f", with {clause}" if clause else "", figures


def _charge(subject: RewrittenPlan, seen: Sighting) -> Charge | None:
    site = seen.site
    if isinstance(site, AccessSite):
        return _outside(seen, site)
    assert isinstance(site, CheckSite)
    if site.kind in ("born", "kept"):
        return _not_finite(subject, seen, site)
    if site.kind in ("overflow", "division", "mul24"):
        return _integer(seen, site)
    first, second = (int(_number(bits, "long")) for bits in seen.operands[:2])
    if site.kind == "conversion":
        clause, figures = _operands(site, [_number(seen.operands[0], site.scalar)])
        return Charge(
            "conversion",
            "unsafe",
            f"A {site.scalar} is converted to {site.detail}, which cannot hold it{clause}. "
            "Each device then gives a value of its own.",
            (f"Use convert_{site.detail}_sat, or clamp the value first.",),
            figures=figures,
        )
    if site.kind == "read-only":
        name = seen.returned.watched.objects[first].buffer
        index = second // site.element_bytes
        message = (
            f"{site.text} writes element {index:,} of {name}, which is stated to be read-only."
        )
        fix = ("Write to another buffer, or give this one the role inout.",)
        return Charge("undefined", "unsafe", message, fix, name, {"index": index})
    if site.kind == "filter":
        message = f"{site.text} filters an image of integers linearly, which is undefined."
        fix = ("Use CLK_FILTER_NEAREST, or a normalised image with read_imagef.",)
        return Charge("undefined", "unsafe", message, fix)
    message = f"{site.text} writes pixel ({first}, {second}), which is outside {site.detail}."
    if site.kind == "index":
        message = f"{site.text} uses index {first:,}, and {site.detail} has {second:,} elements."
    return Charge("out-of-bounds", "unsafe", message, ("Check the index.",), None, {"index": first})


def _outside(seen: Sighting, site: AccessSite) -> Charge:
    number = seen.operands[0]
    offset_bytes = int(_number(seen.operands[1], "long"))
    name = seen.returned.kernel.objects[number].name
    watched = seen.returned.watched.objects[number]
    index = offset_bytes // site.element_bytes
    length = watched.size_bytes // site.element_bytes
    if 0 <= index < length:  # a vload that starts inside
        index = length
    fix = "Check the index, or the length of the buffer."
    wanted_size = seen.returned.launch.wanted_size
    if len(wanted_size) == 1 and seen.item >= wanted_size[0]:
        fix = "The range is padded to whole work-groups: let the spare work-items return."
    return Charge(
        "out-of-bounds",
        "unsafe",
        f"{site.text} {_VERBS[site.how]} element {index:,} of {name}, which has {length:,}.",
        (fix,),
        watched.buffer or name,
        {"index": index, "length": length},
    )


def _not_finite(subject: RewrittenPlan, seen: Sighting, site: CheckSite) -> Charge | None:
    """One that is never stored does no harm: `select` often discards a 0/0 on purpose."""
    promise = promises_finite(subject.plan.build)
    if site.kind == "born" and not promise:
        return None
    result, *values = (_number(bits, site.scalar) for bits in seen.operands)
    clause, figures = _operands(site, values)
    made = "a NaN" if np.isnan(result) else "an infinity"
    function = site.text.partition("(")[0].removeprefix("native_").removeprefix("half_")
    if np.isnan(result) and function in _WHY_NOT_A_NUMBER and site.text.endswith(")"):
        made += f", as {_WHY_NOT_A_NUMBER[function]}"
    message = f"{site.text} makes {made}{clause}."
    fix = "Keep the operands inside the range in which the result is finite, or test for that case."
    if site.kind == "born":
        message += f" {promise} promises that this never happens, so even isnan may not see it."
        return Charge("non-finite", "unsafe", message, (fix,), figures=figures)
    return Charge("non-finite", "corrupt", message, (fix,), figures=figures)


def _integer(seen: Sighting, site: CheckSite) -> Charge:
    values = [_number(bits, site.scalar) for bits in seen.operands[:2]]
    clause, figures = _operands(site, values)
    if site.kind == "mul24":
        message = f"{site.text} has an operand that does not fit in 24 bits{clause}."
        return Charge("overflow", "unsafe", message, ("Use * instead.",), figures=figures)
    if site.kind == "division" and not values[1]:
        message = f"{site.text} divides by zero{clause}."
        return Charge("undefined", "unsafe", message, ("Test the divisor first.",), figures=figures)
    fix = "Cast an operand to long before the operation, or use uint if it is meant to wrap."
    if site.scalar == "long":
        fix = "Use ulong if it is meant to wrap."
    message = f"{site.text} overflows {site.scalar}{clause}."
    return Charge("overflow", "unsafe", message, (fix,), figures=figures)


def _unread_stores(subject: RewrittenPlan, returned: Returned) -> Iterator[Finding]:
    """Sound kernels leave some too, such as a tile's corners.

    It is a fault where a partial result is lost, in a group whose size is no power of two.
    """
    kernel = returned.kernel
    if "unread" not in returned.arrays or kernel.gaps:
        return
    members = math.prod(returned.facts.local_size)
    objects = returned.watched.objects
    sizes = [one.size_bytes if one.space == MemorySpace.LOCAL else 0 for one in objects]
    starts = np.cumsum([0, *sizes])
    for number, size_bytes, offset_bytes in returned.array("unread", np.int64, 3).tolist():
        site = kernel.sites[number]
        assert isinstance(site, AccessSite)
        if size_bytes % site.size_bytes or site.size_bytes > site.align_bytes:
            continue  # a part of each was read
        held_by = int(np.searchsorted(starts, offset_bytes, side="right")) - 1
        index = (offset_bytes - starts[held_by]) // site.element_bytes
        is_lost = site.accumulates and members.bit_count() > 1
        file, line = subject.place(site.line)
        finding = Finding(
            kind="unread-store",
            severity="unsafe" if is_lost else "note",
            message=f"In groups of {members}, a value that {site.text} stores in local memory is "
            f"never read: element {index:,} of {kernel.objects[held_by].name}.",
            file=file,
            lines=(line,),
            count=size_bytes // site.size_bytes,
            figures={"index": int(index), "work_group": members},
        )
        if is_lost:
            yield finding.with_fix(
                "A sum that halves its range loses an element whenever the range is odd. Handle "
                "that element, or use a power of two, such as ",
                Remedy(option="work_group", value=1 << (members.bit_length() - 1)),
                ".",
            )
        elif site.accumulates or _is_never_read(returned, held_by):
            yield finding.with_fix("If nothing is meant to read it, the store can go.")


def _is_never_read(returned: Returned, number: int) -> bool:
    return not any(
        isinstance(site, AccessSite) and site.how != Mode.STORES and site.object in (number, None)
        for site in returned.kernel.sites
    )


def _mul24_limits(subject: RewrittenPlan, returned: Returned) -> Iterator[Finding]:
    """A mul24 of the work-item's own number is right at this size, and wrong at a larger one."""
    nodes = [node for tree in returned.kernel.trees for node in tree.walk()]
    numbers = {
        node.declaration
        for node in nodes
        if node.kind == "VAR_DECL" and node.children and _is_item_number(node.children[0])
    }
    for node in nodes:
        if node.name not in ("mul24", "mad24") or len(returned.launch.global_size) > 1:
            continue
        factors = [child.bare for child in node.children[:2]]
        if any(_is_item_number(one) or one.declaration in numbers for one in factors):
            limit = MUL24_LIMIT if node.type.scalar == "int" else 2 * MUL24_LIMIT
            file, line = subject.place(node.line)
            yield Finding(
                kind="overflow",
                severity="note",
                message=f"{subject.unit.text_of(node)} is right only below "
                f"2^{limit.bit_length() - 1} ({limit:,}) work-items.",
                fix="Use * instead, if there may ever be more.",
                figures={"most_items": limit},
                file=file,
                lines=(line,),
            )


def _is_item_number(node: Syntax) -> bool:
    node = node.bare
    if node.kind == "CSTYLE_CAST_EXPR":
        node = node.children[-1].bare
    return node.name == "get_global_id"
