"""`clviz compare`."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from clviz.analysis.noise import TOLERANCE
from clviz.captures.summary import summary_of
from clviz.cli import options as o
from clviz.cli.inspected import print_compared
from clviz.cli.terminal import VERDICT_STYLES, plain, print_json, print_table, say
from clviz.model.errors import InputError
from clviz.model.run import BaseRun, Run
from clviz.model.timing import Metric
from clviz.model.units import count, duration
from clviz.store.bundle import is_about_sweeps
from clviz.store.run_file import load_bundle
from clviz.sweeps.comparison import (
    Comparison,
    PointChange,
    SettingChange,
    compare_runs,
    compare_sweeps,
    fixed_differences,
    signed_share,
    timing_cautions,
)
from clviz.sweeps.result import Point, Samples, Sweep, metric_named
from clviz.sweeps.summary import point_summary

Held = TypeVar("Held", BaseRun, Sweep)
_STYLES = {"faster": "bold green", "slower": "bold red", "same": "bold", "ambiguous": "bold yellow"}
_WORST_FIRST = ("slower", "ambiguous", "faster", "same")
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
    """Compare two saved runs, or two sweeps point by point: faster, slower, same or ambiguous."""
    metric = metric_named(time)
    if not 0 <= tolerance <= 1e6:
        raise InputError(
            f"The tolerance cannot be {tolerance:g}. Give a percentage of 0 or more, such as 5."
        )
    a = load_bundle(first)
    b = load_bundle(second)
    if a.sweeps and b.sweeps and (is_about_sweeps(a) or is_about_sweeps(b)):
        old_sweep = _pick(a.sweeps, index_a, first, "sweep")
        new_sweep = _pick(b.sweeps, index_b, second, "sweep")
        failed = _sweeps(old_sweep, new_sweep, metric or old_sweep.metric, tolerance / 100, as_json)
    else:
        old_run = _pick(a.runs, index_a, first, "run")
        new_run = _pick(b.runs, index_b, second, "run")
        _mention_others(first, a.runs, "--index-a")
        _mention_others(second, b.runs, "--index-b")
        failed = _runs(old_run, new_run, metric or "wall", tolerance / 100, as_json)
    raise typer.Exit(1 if fail_on_slowdown and failed else 0)


def _mention_others(path: Path, runs: Sequence[BaseRun], flag: str) -> None:
    if len(runs) > 1:
        text = f"{path} holds {len(runs)} runs. {flag} chooses between them."
        say(plain(text, "dim"), stderr=True)


def _pick(held: Sequence[Held], index: int, path: Path, noun: str) -> Held:
    if not held:
        raise InputError(
            f"{path} holds no {noun}. Compare two files that hold runs, or two that hold sweeps."
        )
    if not -len(held) <= index < len(held):
        raise InputError(
            f"{path} holds {count(len(held), noun)}, so there is none at index {index}. They "
            "start at 0."
        )
    return held[index]


def _settings_summary(settings: Iterable[SettingChange]) -> dict[str, object]:
    return {each.name: {"a": each.before, "b": each.after} for each in settings}


def _runs(before: BaseRun, after: BaseRun, metric: Metric, tolerance: float, as_json: bool) -> bool:
    """Prints the comparison. True if the later run fails --fail-on-slowdown."""
    found = compare_runs(before, after, metric, tolerance)
    if as_json:
        print_json(_runs_summary(before, after, found, metric))
    else:
        _print_runs(before, after, found)
        if isinstance(before, Run) and isinstance(after, Run):
            print_compared(before, after)
    return found.change == "slower" or after.verdict in ("unsafe", "corrupt") or bool(after.partial)


def _runs_summary(
    before: BaseRun, after: BaseRun, found: Comparison, metric: Metric
) -> dict[str, object]:
    ratio = next(time.ratio for time in found.times if time.name == metric)
    times = {
        time.name: {"a_ms": time.before_ms, "b_ms": time.after_ms, "change": time.ratio.change}
        for time in found.times
    }
    return {
        "change": found.change,
        "metric": metric,
        "unprofiled": found.unprofiled,
        "ratio": ratio.median,
        "ratio_bounds": [ratio.low, ratio.high],
        "cautions": found.cautions,
        "times": times,
        "settings": _settings_summary(found.settings),
        "outputs": [dataclasses.asdict(output) for output in found.outputs],
        "source_diff": found.source_diff,
        "a": summary_of(before),
        "b": summary_of(after),
    }


def _print_runs(before: BaseRun, after: BaseRun, found: Comparison) -> None:
    for role, run in (("Baseline", before), ("This run", after)):
        verdict = plain(run.verdict, VERDICT_STYLES[run.verdict])
        say(plain(role, "dim"), f"{run.title}, {count(len(run.timings), 'repeat')}:", verdict)
    say()
    say(plain(found.change.upper(), _STYLES[found.change]), found.headline)
    for caution in found.cautions:
        say(f"  {caution}")
    say()
    rows = []
    for time in found.times:
        both = duration(time.before_ms), duration(time.after_ms)
        name = "unprofiled" if found.unprofiled and time.name == "wall" else time.name
        rows.append((name, *both, time.difference, time.relative, time.ratio.change))
    print_table(("Time", "Baseline", "This run", "Change", "", ""), rows, right=(1, 2, 3, 4))
    say()
    if found.settings:
        print_table(("Setting", "Baseline", "This run"), [each.cells for each in found.settings])
    else:
        say("The settings are the same.")
    say()
    if found.outputs:
        outputs = [(output.name, output.kind, output.text) for output in found.outputs]
        print_table(("Output", "", ""), outputs)
        say()
    for line in found.source_diff or [f"The {found.source_noun} is the same."]:
        say(plain(line, _DIFF_STYLES.get(line[:1], "")))


def _word(change: PointChange) -> str:
    return change.ratio.change if change.ratio else "not measured"


def _sweeps(before: Sweep, after: Sweep, metric: Metric, tolerance: float, as_json: bool) -> bool:
    """Prints the comparison. True if the later sweep fails --fail-on-slowdown."""
    changes = compare_sweeps(before, after, metric, tolerance)
    if not changes:
        raise InputError(
            f"'{before.title}' and '{after.title}' have no point in common. Sweep the same values "
            "in both."
        )
    words = [_word(change) for change in changes]
    overall = next((word for word in _WORST_FIRST if word in words), "ambiguous")
    unmatched = len(before.points) + len(after.points) - 2 * len(changes)
    settings = fixed_differences(before, after)
    cautions = timing_cautions(
        [point.timing for point in before.points if point.timing],
        [point.timing for point in after.points if point.timing],
    )
    if as_json:
        document = {
            "change": overall,
            "metric": metric,
            "unmatched": unmatched,
            "cautions": cautions,
            "settings": _settings_summary(settings),
            "points": [_change_summary(before, after, change) for change in changes],
        }
        print_json(document)
    else:
        _print_points(settings, changes, metric)
        tally = ", ".join(f"{words.count(word):,} {word}" for word in dict.fromkeys(words))
        if unmatched > 0:
            tally += f"; {unmatched:,} in one sweep only"
        say()
        say(plain(overall.upper(), _STYLES[overall]), f"{tally}.")
        for caution in cautions:
            say(f"  {caution}")
    # A sweep may hold faulty points on purpose, so only a point that has become faulty fails.
    broken = any(change.before.sound and not change.after.sound for change in changes)
    return overall == "slower" or broken or bool(after.partial)


def _change_summary(before: Sweep, after: Sweep, change: PointChange) -> dict[str, object]:
    return {
        "change": _word(change),
        "ratio": change.ratio.median if change.ratio else None,
        "a": point_summary(before, change.before),
        "b": point_summary(after, change.after),
    }


def _print_points(
    settings: list[SettingChange], changes: list[PointChange], metric: Metric
) -> None:
    def shown(point: Point, samples: Samples | None) -> str:
        return f"{duration(samples.median_ms)} {point.outcome}" if samples else point.outcome

    if settings:
        print_table(("Setting", "Baseline", "This sweep"), [each.cells for each in settings])
        say()
    rows = []
    for change in changes:
        share = signed_share(change.ratio.median) if change.ratio else ""
        old = shown(change.before, change.before_samples)
        new = shown(change.after, change.after_samples)
        rows.append((change.label, old, new, share, _word(change)))
    headings = ("Point", f"Baseline {metric}", f"This {metric}", "Change", "")
    print_table(headings, rows, right=(1, 2, 3))
