"""Poison: fills outputs and local memory with patterns before the launch."""

import dataclasses

import numpy as np

from clviz.analysis.outputs.wording import item_ranges
from clviz.checks import variants
from clviz.checks.controls import caused_by_change
from clviz.checks.differences import Difference, Masks, by_item
from clviz.checks.faults import UPSETS, Observation
from clviz.checks.rig import ProbeNotes, Rig, size_of
from clviz.model.base import Array
from clviz.model.plan import BufferPlan
from clviz.model.run import Channel, Run
from clviz.model.types import is_poison
from clviz.model.units import count

PURPOSE = "What outputs and local memory held before the launch should not matter."
# min and max pass over a NaN, and a product hides a 1, so there are two patterns.
FILLS = {"poison": "a poison value", "ones": "ones"}
LOCAL_WORDS = {0x7FC0DEAD: "NaN", 0xC9742400: "a large negative number"}


def probe(rig: Rig, sheet: ProbeNotes) -> None:
    blank = [name for name, buffer in rig.start.buffers.items() if _is_blank(buffer)]
    places = [*blank, "local memory"] if rig.traits.uses_local else blank
    if not places or not rig.start.outputs:
        sheet.needless("Every buffer has initial data, and there is no local memory.")
        return
    sheet.detail = f"Filled {', '.join(places)} with zeros and with two other patterns first."
    if blank:
        _buffers(rig, sheet, blank)
    if rig.traits.uses_local:
        _local_memory(rig, sheet)


def _is_blank(buffer: BufferPlan) -> bool:
    return not buffer.init and not buffer.data_key


def _buffers(rig: Rig, sheet: ProbeNotes, blank: list[str]) -> None:
    plans = {fill: variants.filled(rig.start, fill) for fill in FILLS}
    runs = {fill: rig.run(plan) for fill, plan in plans.items()}
    zeros = rig.baseline()
    gaps = never_written(zeros, runs["poison"], runs["ones"])
    sheet.add(*(unwritten(rig, runs["poison"], name, mask) for name, mask in gaps.items()))
    for fill in ("ones", "poison"):
        run = _with_gaps_closed(runs[fill], gaps)

        def again(fill: str = fill) -> Run:
            return _with_gaps_closed(rig.run(plans[fill]), gaps)

        if masks := caused_by_change(rig, zeros, run, (rig.again(rig.start), again)):
            difference = Difference(zeros, run, masks)
            arg = run.channels[difference.name].plan.arg
            held = arg if arg in blank else " or ".join(blank)
            message = (
                f"{difference.name} depends on what {held} held before the launch, in "
                f"{difference.extent}."
            )
            sides = "after a fill with zeros", f"after a fill with {FILLS[fill]}"
            places = rig.traits.uses_of(arg if arg in blank else blank[0])
            more = {"places": places, "follows": UPSETS}
            sheet.add(difference.observe("uninitialised", "corrupt", message, sides, **more))
            return


def _local_memory(rig: Rig, sheet: ProbeNotes) -> None:
    for word, name in LOCAL_WORDS.items():
        run = rig.run(rig.start, local_word=word)
        zeros = rig.baseline()
        redo = rig.again(rig.start), rig.again(rig.start, local_word=word)
        if masks := caused_by_change(rig, zeros, run, redo):
            difference = Difference(zeros, run, masks)
            message = (
                f"{difference.name} depends on what local memory held before the launch, in "
                f"{difference.extent}."
            )
            sides = "with zeros in local memory", f"with {name} there"
            fix = (
                "Set local memory before reading it, with a barrier in between. It does not "
                "start at zero."
            )
            more = {"fix": (fix,), "follows": UPSETS}
            sheet.add(difference.observe("uninitialised", "corrupt", message, sides, **more))
            return


def never_written(zeros: Run, poisoned: Run, ones: Run) -> Masks:
    """The samples that came back as they were filled, all three times."""
    gaps = {
        name: is_poison(channel.values)
        & (zeros.channels[name].values == 0)
        & (ones.channels[name].values == 1)
        for name, channel in poisoned.channels.items()
        if _is_blank(poisoned.plan.buffers[channel.plan.arg])
    }
    return {name: mask for name, mask in gaps.items() if mask.any()}


def _with_gaps_closed(run: Run, gaps: Masks) -> Run:
    records = {name: rows.copy() for name, rows in run.records.items()}
    closed = dataclasses.replace(run, records=records)
    for name, mask in gaps.items():
        closed.channels[name].values[mask] = 0
    return closed


def _guess_explains(run: Run, channel: Channel, gaps: Array) -> bool:
    """A guessed length may be too long, and a guessed row too wide."""
    only_a_tail = not (np.diff(gaps.ravel().astype(np.int8)) < 0).any()
    has_rows = len(run.plan.main_launch.global_size) > 1 or channel.plan.timed
    return run.program.guessed and (only_a_tail or has_rows)


def unwritten(rig: Rig, run: Run, name: str, mask: Array) -> Observation | None:
    channel = run.channels[name]
    affected = by_item(mask)
    if channel.plan.declared.partial and not run.program.guessed:
        return None
    excused = channel.plan.declared.partial or _guess_explains(run, channel, mask)
    message = (
        f"{name} is never written in {int(affected.sum()):,} of {count(len(affected), 'item')}."
    )
    gap = run.program.guesswork.gaps.get(channel.output, "") if excused else ""
    if gap:
        message += f" That is {gap}."
    if excused:
        message += " With no manifest there is no telling whether that is meant."
    return Observation(
        "unwritten",
        "note" if excused else "corrupt",
        message,
        f"With {size_of(run.plan)}, they kept each of three fills.",
        places=rig.traits.uses_of(channel.plan.arg),
        subjects=frozenset([channel.output]),
        follows=UPSETS,
        condition=gap,
        output=channel.output,
        item_ranges=item_ranges(affected, channel.plan.items),
        count=int(affected.sum()),
        trial=run,
    )
