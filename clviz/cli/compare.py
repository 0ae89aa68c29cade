"""`clviz compare`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from clviz.analysis.noise import TOLERANCE
from clviz.cli import options as o
from clviz.cli.terminal import VERDICT_STYLES, plain, print_json, print_table, say
from clviz.model.errors import InputError
from clviz.model.run import Run
from clviz.model.timing import Metric
from clviz.model.units import count, duration
from clviz.runs.summary import run_summary
from clviz.store.run_file import load_bundle
from clviz.sweeps.comparison import (
    Comparison,
    PointChange,
    compare_runs,
    compare_sweeps,
    fixed_differences,
    signed_share,
)
from clviz.sweeps.result import Point, Sweep, metric_named
from clviz.sweeps.summary import point_summary

Held = TypeVar("Held", Run, Sweep)
_STYLES = {"faster": "bold green", "slower": "bold red", "same": "bold", "ambiguous": "bold yellow"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}
_GATE_HELP = (
    "Exit with 1 if B is slower, or is unsafe, corrupt or unfinished. An ambiguous change passes."
)
_PICK_HELP = "Which run or sweep of {}, from 0, where it holds several."


def compare(
    first: Annotated[Path, typer.Argument(metavar="A.clviz", help="The baseline.")],
    second: Annotated[Path, typer.Argument(metavar="B.clviz", help="The run to judge against it.")],
    fail_on_slowdown: Annotated[bool, typer.Option("--fail-on-slowdown", help=_GATE_HELP)] = False,
    tolerance: Annotated[
        float, typer.Option(metavar="PERCENT", help="A smaller change counts as none.")
    ] = TOLERANCE * 100,
    time: Annotated[
        str | None, typer.Option(metavar="WHAT", help="Judge by wall (the default) or kernel.")
    ] = None,
    index_a: Annotated[int, typer.Option(metavar="N", help=_PICK_HELP.format("A"))] = 0,
    index_b: Annotated[int, typer.Option(metavar="N", help=_PICK_HELP.format("B"))] = 0,
    as_json: o.Json = False,
) -> None:
    """Compare two saved runs, or two saved sweeps point by point: faster, slower, same or ambiguous."""
    metric = metric_named(time)
    if not 0 <= tolerance <= 1e6:
        raise InputError(
            f"The tolerance cannot be {tolerance:g}. Give a percentage of 0 or more, such as 5."
        )
    a = load_bundle(first)
    b = load_bundle(second)
    if (
        a.sweeps
        and b.sweeps
        and not (_has_own_runs(a.runs, a.sweeps) and _has_own_runs(b.runs, b.sweeps))
    ):
        sweeps = _pick(a.sweeps, index_a, first, "sweep"), _pick(b.sweeps, index_b, second, "sweep")
        failed = _sweeps(*sweeps, metric or sweeps[0].metric, tolerance / 100, as_json)
    else:
        runs = _pick(a.runs, index_a, first, "run"), _pick(b.runs, index_b, second, "run")
        for path, held, flag in ((first, a.runs, "a"), (second, b.runs, "b")):
            if len(held) > 1:
                say(
                    plain(
                        f"{path} holds {len(held)} runs. --index-{flag} chooses between them.",
                        "dim",
                    ),
                    stderr=True,
                )
        failed = _runs(*runs, metric or "wall", tolerance / 100, as_json)
    raise typer.Exit(int(fail_on_slowdown and failed))


def _has_own_runs(runs: Sequence[Run], sweeps: Sequence[Sweep]) -> bool:
    behind_points = {point.run_key for sweep in sweeps for point in sweep.points}
    return any(run.key not in behind_points for run in runs)


def _pick(held: Sequence[Held], index: int, path: Path, noun: str) -> Held:
    if not held:
        raise InputError(
            f"{path} holds no {noun}. Compare two files that hold runs, or two that hold sweeps."
        )
    if not -len(held) <= index < len(held):
        raise InputError(
            f"{path} holds {count(len(held), noun)}, so there is none at index {index}. They start at 0."
        )
    return held[index]


def _runs(before: Run, after: Run, metric: Metric, tolerance: float, as_json: bool) -> bool:
    found = compare_runs(before, after, metric, tolerance)
    if as_json:
        times = {
            t.name: {"a_ms": t.before_ms, "b_ms": t.after_ms, "change": t.ratio.change}
            for t in found.times
        }
        ratio = next(time.ratio for time in found.times if time.name == metric)
        document: dict[str, object] = {
            "change": found.change,
            "metric": metric,
            "ratio": ratio.median,
        }
        document |= {
            "ratio_bounds": [ratio.low, ratio.high],
            "cautions": found.cautions,
            "times": times,
        }
        document |= {
            "settings": {each.name: {"a": each.before, "b": each.after} for each in found.settings}
        }
        document |= {"outputs": [dataclasses.asdict(output) for output in found.outputs]}
        print_json(
            document
            | {"source_diff": found.source_diff, "a": run_summary(before), "b": run_summary(after)}
        )
    else:
        _print_runs(before, after, found)
    return found.change == "slower" or after.verdict in ("unsafe", "corrupt") or bool(after.partial)


def _print_runs(before: Run, after: Run, found: Comparison) -> None:
    for role, run in (("Baseline", before), ("This run", after)):
        verdict = plain(run.verdict, VERDICT_STYLES[run.verdict])
        say(plain(role, "dim"), f"{run.title}, {count(len(run.timings), 'repeat')}:", verdict)
    say()
    say(plain(found.change.upper(), _STYLES[found.change]), found.headline)
    for caution in found.cautions:
        say(f"  {caution}")
    say()
    rows = [
        (
            t.name,
            duration(t.before_ms),
            duration(t.after_ms),
            t.difference,
            t.relative,
            t.ratio.change,
        )
        for t in found.times
    ]
    print_table(("Time", "Baseline", "This run", "Change", "", ""), rows, right=(1, 2, 3, 4))
    say()
    if found.settings:
        print_table(("Setting", "Baseline", "This run"), map(dataclasses.astuple, found.settings))
    else:
        say("The settings are the same.")
    say()
    if found.outputs:
        print_table(
            ("Output", "", ""),
            [(output.name, output.kind, output.text) for output in found.outputs],
        )
        say()
    for line in found.source_diff or ["The source is the same."]:
        say(plain(line, _DIFF_STYLES.get(line[:1], "")))


def _word(change: PointChange) -> str:
    return change.ratio.change if change.ratio else "not measured"


def _sweeps(before: Sweep, after: Sweep, metric: Metric, tolerance: float, as_json: bool) -> bool:
    changes = compare_sweeps(before, after, metric, tolerance)
    if not changes:
        raise InputError(
            f"'{before.title}' and '{after.title}' have no point in common. Sweep the same values in both."
        )
    words = [_word(change) for change in changes]
    overall = next(
        (word for word in ("slower", "ambiguous", "faster", "same") if word in words), "ambiguous"
    )
    unmatched = len(before.points) + len(after.points) - 2 * len(changes)

    settings = fixed_differences(before, after)

    def shown(point: Point) -> str:
        return f"{duration(point.ms(metric))} {point.outcome}" if point.wall else point.outcome

    if as_json:
        points = [
            {"change": _word(each), "ratio": each.ratio and each.ratio.median}
            | {"a": point_summary(before, each.before), "b": point_summary(after, each.after)}
            for each in changes
        ]
        differing = {each.name: {"a": each.before, "b": each.after} for each in settings}
        print_json(
            {
                "change": overall,
                "metric": metric,
                "unmatched": unmatched,
                "settings": differing,
                "points": points,
            }
        )
    else:
        rows = [
            (
                c.label,
                shown(c.before),
                shown(c.after),
                signed_share(c.ratio.median) if c.ratio else "",
                _word(c),
            )
            for c in changes
        ]
        if settings:
            print_table(("Setting", "Baseline", "This sweep"), map(dataclasses.astuple, settings))
            say()
        print_table(
            ("Point", f"Baseline {metric}", f"This {metric}", "Change", ""), rows, right=(1, 2, 3)
        )
        tally = ", ".join(f"{words.count(word):,} {word}" for word in dict.fromkeys(words))
        say()
        say(
            plain(overall.upper(), _STYLES[overall]),
            f"{tally}{f'; {unmatched:,} in one sweep only' * (unmatched > 0)}.",
        )
    # A sweep may hold faulty points on purpose, so only a point that has become faulty fails.
    broken = any(change.before.sound and not change.after.sound for change in changes)
    return overall == "slower" or broken or bool(after.partial)
