"""`clviz run`."""

import typer

from clviz.analysis.explain import headline
from clviz.cli import options as o
from clviz.cli.limits import print_advice
from clviz.cli.terminal import (
    VERDICT_STYLES,
    plain,
    print_findings,
    print_json,
    print_table,
    say,
    watching,
)
from clviz.engine.client import Engine
from clviz.model.errors import DeviceError
from clviz.model.finding import exit_status
from clviz.model.run import Run
from clviz.model.units import duration, percent
from clviz.runs.running import execute
from clviz.runs.summary import run_summary
from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle


def run(
    kernel: o.Kernel,
    device: o.Device = None,
    items: o.Items = None,
    work_group: o.WorkGroup = None,
    steps: o.Steps = None,
    locking: o.Locking = None,
    finish: o.Finish = None,
    host_memory: o.HostMemory = None,
    repeats: o.Repeats = None,
    warmup: o.Warmup = None,
    params: o.Sets = None,
    defines: o.Defines = None,
    include_dirs: o.Includes = None,
    build_options: o.BuildOptions = None,
    kernel_name: o.KernelName = None,
    reference: o.Reference = None,
    force_race: o.ForceRace = False,
    stream: o.Stream = None,
    stream_mib: o.StreamMib = None,
    record_mib: o.RecordMib = None,
    timeout_s: o.Timeout = None,
    allow_python: o.AllowPython = False,
    out: o.Out = None,
    as_json: o.Json = False,
) -> None:
    """Run a kernel, time it, and check its output."""
    spec = o.spec_from(locals())
    o.check_run_file(out)
    with Engine() as engine, watching(engine.stop) as watcher:
        engine.start()
        try:
            result = execute(engine, spec, allow_python=allow_python, watcher=watcher)
        except DeviceError as error:
            if out and isinstance(error.partial, Run):
                save_bundle(out, Bundle(runs=(error.partial,)))
            raise
    if result.log:
        say(result.log.rstrip(), stderr=True)
    if out:
        save_bundle(out, Bundle(runs=(result,)))
    if as_json:
        print_json(run_summary(result))
    else:
        print_run(result)
        print_advice(result)
    raise typer.Exit(130 if result.partial else exit_status(result.verdict))


def print_run(result: Run) -> None:
    timing = result.timing
    quartiles = result.wall_quartiles_ms
    say(plain(result.title, "bold"))
    say(result.settings)
    for name, reason in result.program.reasons.items():
        say(plain(f"  Guessed {name}: {reason}", "dim"))
    for note in filter(None, (*result.plan.notes, result.partial)):
        say(plain(f"  {note}", "dim"))
    say()
    say(plain(result.verdict.upper(), VERDICT_STYLES[result.verdict]), headline(result))
    primary = next(iter(result.plan.outputs), None)
    print_findings(f for f in result.findings if f.kind != "drift" or f.output == primary)
    if headline(result) != result.checked:
        say(f"  {result.checked}")
    say()
    spread = f"(median of {len(result.timings)}; quartiles {duration(quartiles.low)} to {duration(quartiles.high)})"
    say(
        plain(f"Wall time {duration(timing.wall_ms)}", "bold"),
        *[spread] * (len(result.timings) > 1),
    )
    columns = [
        [(name, duration(ms), percent(ms, timing.wall_ms)) for name, ms in split.items()]
        or [("", "", "")] * 4
        for split in (timing.phases_ms, timing.host_ms)
    ]
    rows = [(*phase, "", *host) for phase, host in zip(*columns, strict=True)]
    print_table(
        ("Device", "Time", "Share", "  ", "Host", "Time", "Share"), rows, right=(1, 2, 5, 6)
    )
    say(
        plain(
            "Set-up, apart: "
            + ", ".join(f"{name} {duration(ms)}" for name, ms in result.setup_ms.items()),
            "dim",
        )
    )
