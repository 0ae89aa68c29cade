"""What the chart of lines shows of an inspection: its costs, a comparison, or a work-item."""

import collections
from collections.abc import Mapping

from clviz.inspection import wording
from clviz.inspection.listing import ListedLine, listing, side_by_side
from clviz.model.inspection import AccessCounts, Followed, Footprint, Inspection, TrailLoop
from clviz.model.run import Run
from clviz.ui.code.inspection.lines import LinePlace, LineRemark, ListingContent, ListingSide

ChosenTurns = Mapping[TrailLoop, int]


def costs(run: Run, inspection: Inspection) -> ListingContent:
    title = f"As {inspection.hardware.title}s run it"
    rows = [(row,) for row in listing(run.program.source, inspection)]
    return ListingContent([ListingSide(title, inspection.cost)], rows)


def comparison(baseline: Run, run: Run, names: Mapping[str, str]) -> ListingContent:
    before = baseline.inspection
    after = run.inspection
    assert before and after
    shares_a_scale = before.hardware.name == after.hardware.name
    whole = before.cost if shares_a_scale else after.cost  # so that equal lines look equal
    sides = [
        ListingSide(names.get(baseline.key, baseline.title), before.cost),
        ListingSide(names.get(run.key, run.title), whole),
    ]
    left = listing(baseline.program.source, before)
    rows = list(side_by_side(left, listing(run.program.source, after)))
    return ListingContent(sides, rows, shares_a_scale)


def path(run: Run, inspection: Inspection, turns: ChosenTurns) -> ListingContent:
    followed = inspection.followed
    assert followed
    by_line: dict[LinePlace, list[Footprint]] = collections.defaultdict(list)
    for trail in followed.trails:
        for footprint in trail.in_turns(turns):
            by_line[footprint.file, footprint.line].append(footprint)
    remarks = {place: _remark(followed, footprints) for place, footprints in by_line.items()}
    side = ListingSide(wording.followed_title(followed), inspection.cost, remarks)
    return ListingContent([side], [(row,) for row in listing(run.program.source, inspection)])


def _remark(followed: Followed, footprints: list[Footprint]) -> LineRemark:
    depths = {one.label: len(one.turns) for one in footprints}  # a turn's value hides the first
    current = [one for one in footprints if len(one.turns) >= depths[one.label]]
    texts = [text for text in map(wording.footprint_text, current) if text]
    tone = "corrupt" if any(one.is_fault for one in footprints) else ""
    parting = followed.parting
    if parting and parting.here in footprints:
        texts.insert(0, f"≠ {followed.other_device}")
        tone = tone or "unsafe"
    return LineRemark("; ".join(texts), tone)


def notable_footprint(followed: Followed) -> tuple[Footprint | None, dict[TrailLoop, int]]:
    """Its first fault, or else where the devices part; and the turns in which that is."""
    parted = followed.parting.here if followed.parting else None
    every = [(trail, one) for trail in followed.trails for one in trail.footprints]
    notable = [pair for pair in every if pair[1].is_fault]
    notable += [pair for pair in every if pair[1] == parted]
    for trail, footprint in notable[:1]:
        return footprint, {trail.loops[loop]: turn for loop, turn in footprint.turns}
    return next((one for _, one in every), None), {}


def loops_in_turns(followed: Followed, turns: ChosenTurns) -> dict[TrailLoop, int]:
    """The loops that the work-item goes round in these turns, and how often."""
    return {
        trail.loops[loop]: trail.last_turns[one.turns[:depth], loop] + 1
        for trail in followed.trails
        for one in trail.in_turns(turns)
        for depth, (loop, _) in enumerate(one.turns)
    }


def lines_in(content: ListingContent, side: int = -1) -> list[ListedLine]:
    cells = (row[side] for row in content.rows)
    return [cell for cell in cells if isinstance(cell, ListedLine)]


def first_to_show(content: ListingContent, inspection: Inspection) -> ListedLine | None:
    """The line of the first finding, or else the costliest."""
    lines = lines_in(content)
    for finding in inspection.findings:
        for line in lines:
            if line.place == (finding.file, finding.lines[0]):
                return line
    return max(lines, key=lambda line: line.cost, default=None)


def accesses_of(line: ListedLine | None) -> list[AccessCounts]:
    """The costliest first."""
    accesses = line.counts.accesses if line and line.counts else ()
    return sorted(accesses, key=lambda access: -access.cost)
