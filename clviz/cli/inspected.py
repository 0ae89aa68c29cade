"""Prints an inspection, alone or beside another."""

import itertools
from collections.abc import Iterator

from clviz.analysis.time.roofline import place_launch
from clviz.cli.launch import print_launch
from clviz.cli.terminal import VERDICT_STYLES, plain, print_readings, print_table, say
from clviz.inspection import wording
from clviz.inspection.listing import ListedLine, ListingCell, cost_change, listing, side_by_side
from clviz.model.finding import Finding
from clviz.model.inspection import SLOW_KINDS, Followed, Footprint, Inspection, LineCounts, Trail
from clviz.model.plan import Plan
from clviz.model.program import Program, Source
from clviz.model.remedy import Remedy, worded
from clviz.model.run import Run
from clviz.model.units import count, percent, shortened
from clviz.runs.limits import cached_limits

MOST_LINES = 60  # with more, only the costliest are printed
MOST_TEXT = 72
FIRST_TURNS = 3  # of a loop. Its last is printed too, and any with a fault


def print_inspection(inspection: Inspection, program: Program, plan: Plan) -> None:
    say(
        plain(f"Inspection of {program.name} · {inspection.device}", "bold"),
        f"({inspection.elapsed_s:.1f} s)",
    )
    print_launch(program, plan)
    print_readings(program.readings)
    if inspection.followed:
        _print_followed(inspection.followed, program.source)
    elif inspection.lines:
        say()
        _print_lines(inspection, program.source)
    say()
    _print_launches(inspection, plan)
    say()
    _print_findings(inspection, program.source)


def _print_lines(inspection: Inspection, source: Source) -> None:
    ran = [line for line in inspection.lines if line.runs]
    costliest = sorted(ran, key=lambda line: -line.cost)[:MOST_LINES]
    rows = [row for line in ran if line in costliest for row in _rows(inspection, line, source)]
    headings = ("Line", "Cost", "Runs", "Lanes", "Operations", "Source")
    print_table(headings, rows, right=(0, 1, 2, 3))
    if len(ran) > len(costliest):
        say(plain(f"and {count(len(ran) - len(costliest), 'cheaper line')}; --json has all", "dim"))


def _rows(inspection: Inspection, line: LineCounts, source: Source) -> Iterator[list[object]]:
    is_named = any(one.is_about(line.file, line.line) for one in inspection.findings)
    style = "bold" if is_named else ""
    yield [
        _place(source, line.file, line.line),
        plain(percent(line.cost, inspection.cost) if line.cost else "", style),
        wording.short_count(line.runs),
        percent(line.active_share, 1),
        wording.operations_text(line),
        plain(_text(source, line.file, line.line), style),
    ]
    for access in line.accesses:
        yield [*[""] * 5, plain(f"  {wording.access_text(access, inspection.hardware)}", "dim")]


def _place(source: Source, file: str, line: int) -> str:
    return str(line) if file == source.main else f"{file}:{line}"


def _text(source: Source, file: str, line: int) -> str:
    text = " ".join(source.line_of(file, line).rstrip().removesuffix("\\").split())
    return shortened(text, MOST_TEXT)


def _print_launches(inspection: Inspection, plan: Plan) -> None:
    limits = cached_limits(plan.device)
    for launch in inspection.launches:
        say(wording.launch_text(launch))
        if launch.resources:
            say(f"  {wording.resources_text(launch.resources)}")
        if limits and (placement := place_launch(launch, plan, limits)):
            say(f"  Roofline: {placement.text}")
    if not limits and inspection.totals["flops"]:
        say(plain("After `clviz limits`, the kernel is also placed on a roofline.", "dim"))
    say(plain(wording.coverage_text(inspection), "dim"))
    say(plain(wording.model_text(inspection.hardware), "dim"))
    if not inspection.hardware.lockstep:
        flag = worded([Remedy(option="model", value="nvidia")])
        say(plain(f"To see it as a GPU would run it, add {flag}.", "dim"))


def _print_findings(inspection: Inspection, source: Source) -> None:
    verdict = inspection.verdict
    say(plain(verdict.upper(), VERDICT_STYLES[verdict]), wording.headline(inspection))
    for gap in inspection.gaps:
        say(plain(f"  Not covered, {gap.file}:{gap.line}:", "yellow"), gap.message)
    for finding in inspection.findings:
        _print_finding(finding, source)


def _print_finding(finding: Finding, source: Source) -> None:
    file = finding.file or source.main
    share = ""
    if finding.kind in SLOW_KINDS:
        share = f" ({percent(finding.figures['cost_share'], 1)} of the cost)"
    say()
    style = VERDICT_STYLES.get(finding.severity, "bold")
    say(plain(f"  {finding.kind}{share}:", style), finding.message)
    for line in finding.lines:
        say(f"    {file}:{line}:", plain(_text(source, file, line), "bold"))
    if finding.evidence:
        say(f"    {finding.evidence}")
    say(plain("    Fix:", "bold"), finding.fix)


def _print_followed(followed: Followed, source: Source) -> None:
    for trail in followed.trails:
        say()
        say(plain(wording.trail_title(trail), "bold"))
        parting = followed.parting
        marked = parting.here if parting and parting.kernel == trail.kernel else None
        rows = list(_trail_rows(trail, marked, source))
        print_table(("Line", "Turn", "Source", "Values"), rows, right=(0,))
        if trail.is_cut_short:
            say(plain(f"It goes on. These are its first {len(trail.footprints):,} moves.", "dim"))
    if text := wording.parting_text(followed):
        say()
        say(plain(text, "bold"))


def _trail_rows(trail: Trail, marked: Footprint | None, source: Source) -> Iterator[list[object]]:
    """A row for each visit to a line. Most turns of a long loop are passed over."""
    last_turns = trail.last_turns
    notable = {one.turns for one in trail.footprints if one.is_fault or one == marked}

    def is_shown(footprint: Footprint) -> bool:
        turns = footprint.turns
        return turns in notable or all(
            turn < FIRST_TURNS or turn == last_turns[turns[:depth], loop]
            for depth, (loop, turn) in enumerate(turns)
        )

    for shown, stretch in itertools.groupby(trail.footprints, is_shown):
        if not shown:
            yield ["", "…", "", ""]
            continue
        visits = itertools.groupby(stretch, lambda one: (one.file, one.line, one.turns))
        for (file, line, turns), visit in visits:
            footprints = list(visit)
            is_notable = any(one.is_fault or one == marked for one in footprints)
            values = "; ".join(filter(None, map(wording.footprint_text, footprints)))
            yield [
                _place(source, file, line),
                ".".join(str(turn + 1) for _, turn in turns),
                _text(source, file, line),
                plain(values, "bold red" if is_notable else "cyan"),
            ]


def print_compared(before: Run, after: Run) -> None:
    """Nothing, unless both were inspected."""
    if not (before.inspection and after.inspection):
        return
    left = listing(before.program.source, before.inspection)
    pairs = side_by_side(left, listing(after.program.source, after.inspection))
    rows = [[*_half_row(a), *_half_row(b)] for a, b in pairs]
    say()
    say(plain("Line by line.", "bold"), cost_change(before.inspection, after.inspection))
    headings = ("Line", "Cost", "Baseline", "Line", "Cost", "This run")
    print_table(headings, [row for row in rows if row[1] or row[4]], right=(0, 1, 3, 4))


def _half_row(cell: ListingCell) -> list[object]:
    if not isinstance(cell, ListedLine):
        return ["", "", ""]
    kinds = "".join(f"  ← {finding.kind}" for finding in cell.findings)
    cost = wording.short_count(cell.cost) if cell.cost else ""
    return [cell.line, cost, plain(cell.text.strip()[:MOST_TEXT] + kinds, "bold" if kinds else "")]
