"""`clviz run`."""

from pathlib import Path

import typer

from clviz.analysis.diagnosis import diagnose
from clviz.analysis.explain import first_blank, headline, tone_of
from clviz.analysis.time.largest import time_name
from clviz.cli import options as o
from clviz.cli.launch import print_launch
from clviz.cli.limits import ADVICE_SHOWN, print_advice
from clviz.cli.machines import Host, Via, engine_on, flags_for
from clviz.cli.next_steps import Invocation, after_run, print_next_steps
from clviz.cli.saving import saving
from clviz.cli.terminal import (
    VERDICT_STYLES,
    plain,
    print_findings,
    print_itemised,
    print_json,
    print_readings,
    print_split,
    say,
)
from clviz.engine.client import Engine
from clviz.model.errors import ClvizError
from clviz.model.finding import exit_status
from clviz.model.run import Run
from clviz.model.units import duration
from clviz.runs.preparing import work_groups_for
from clviz.runs.running import execute
from clviz.runs.summary import run_summary
from clviz.store.bundle import Bundle


@o.taking_a_spec()
def run(
    typed: o.Typed,
    allow_python: o.AllowPython = False,
    out: o.Out = None,
    host: Host = None,
    via: Via = None,
    as_json: o.Json = False,
) -> None:
    """Run a kernel, time it, and check its output."""
    spec = o.spec_from(typed)
    o.check_run_file(out)
    with engine_on(host, via) as (engine, watcher):
        engine.start()
        try:
            result = execute(engine, spec, allow_python=allow_python, watcher=watcher)
        except ClvizError as error:
            if out and isinstance(error.partial, Run):
                with saving(Bundle(runs=(error.partial,)), out):
                    raise
            raise
        work_groups = [] if as_json else _legal_work_groups(engine, result)
    if result.log:
        say(result.log.rstrip(), stderr=True)
    with saving(Bundle(runs=(result,)), out):
        if as_json:
            print_json(run_summary(result))
        else:
            print_run(result)
            invocation = Invocation(spec, allow_python, flags_for(host, via))
            _print_outlook(result, invocation, out, work_groups)
    raise typer.Exit(130 if result.partial else exit_status(result.verdict))


def _legal_work_groups(engine: Engine, result: Run) -> list[int]:
    """They serve only a suggestion, which must not cost the run that was measured."""
    if result.partial or result.program.built_in:
        return []
    try:
        return work_groups_for(engine, result.program, result.plan.spec)
    except ClvizError:
        return []


def _print_outlook(
    result: Run, typed: Invocation, saved: Path | None, work_groups: list[int]
) -> None:
    diagnosis = diagnose(result)
    print_advice(result, diagnosis, typed)
    if result.partial:
        return
    shown = diagnosis.advice[:ADVICE_SHOWN]
    is_kernel_costly = any(advice.is_inside_the_kernel for advice in shown)
    print_next_steps(after_run(result, typed, saved, is_kernel_costly, work_groups))


def print_run(result: Run) -> None:
    say(plain(result.title, "bold"))
    say(result.settings)
    print_readings(result.program.readings)
    print_launch(result.program, result.plan)
    for note in filter(None, (*result.plan.notes, result.partial)):
        say(plain(f"  {note}", "dim"))
    say()
    blank = first_blank(result) if result.verdict == "unchecked" else None
    first = blank.message if blank else headline(result)
    say(plain(result.verdict.upper(), VERDICT_STYLES[tone_of(result)]), first)
    primary = next(iter(result.plan.outputs), None)
    print_findings(f for f in result.findings if f.kind != "drift" or f.output == primary)
    if first != result.checked:
        say(f"  {result.checked}")
    say()
    _print_times(result)


def _print_times(result: Run) -> None:
    timing = result.program_timing
    wall = [plain(f"{time_name(timing)} {duration(timing.wall_ms)}", "bold")]
    if len(result.timings) > 1:
        quartiles = result.program_quartiles_ms
        spread = f"{duration(quartiles.low)} to {duration(quartiles.high)}"
        wall.append(plain(f"(median of {len(result.timings)}; quartiles {spread})"))
    say(*wall)
    print_split(result.timing, result.setup_ms)
    print_itemised(timing)
