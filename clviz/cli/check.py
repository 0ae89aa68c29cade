"""`clviz check`."""

from typing import Annotated, Any

import typer

from clviz.checks.battery import check_kernel
from clviz.checks.report import PROBES, STATE_WORDS, Fault, Report
from clviz.cli import options as o
from clviz.cli.terminal import VERDICT_STYLES, plain, print_json, print_table, say, watching
from clviz.engine.client import Engine
from clviz.model.errors import DeviceError, StoppedError
from clviz.model.finding import exit_status
from clviz.runs.summary import finding_summary

_STATE_STYLES = {
    "clean": "green",
    "note": "",
    "fault": "bold red",
    "untested": "yellow",
    "needless": "dim",
}
_MOST_RANGES = 4

Items = Annotated[
    str | None,
    typer.Option("--items", metavar="N", help="How many items (default: 4,096 at most)."),
]
Steps = Annotated[
    str | None,
    typer.Option("--steps", metavar="N", help="How many time steps (default: 32 at most)."),
]
Repeats = Annotated[
    str | None, typer.Option("--repeats", metavar="N", help="Runs in the Repeat probe (default 8).")
]
Timeout = Annotated[
    str | None,
    typer.Option(
        "--timeout", metavar="SECONDS", help="A longer run counts as a hang (default about 10)."
    ),
]
Skip = Annotated[
    list[str] | None,
    typer.Option("--skip", metavar="PROBE", help=f"Leave out: {', '.join(PROBES)}."),
]
Strict = Annotated[
    bool,
    typer.Option("--strict", help="Exit with 3 if a probe could not run, as without Oclgrind."),
]


def check(
    kernel: o.Kernel,
    device: o.Device = None,
    items: Items = None,
    work_group: o.WorkGroup = None,
    steps: Steps = None,
    locking: o.Locking = None,
    finish: o.Finish = None,
    host_memory: o.HostMemory = None,
    repeats: Repeats = None,
    params: o.Sets = None,
    defines: o.Defines = None,
    include_dirs: o.Includes = None,
    build_options: o.BuildOptions = None,
    kernel_name: o.KernelName = None,
    timeout_s: Timeout = None,
    skip: Skip = None,
    strict: Strict = False,
    allow_python: o.AllowPython = False,
    as_json: o.Json = False,
) -> None:
    """Look for races, overruns and other faults that only some devices show."""
    spec = o.spec_from(locals())
    skipped = [name.strip() for names in skip or () for name in names.split(",")]
    with Engine() as engine, watching(engine.stop) as watcher:
        engine.start()
        try:
            report = check_kernel(
                engine, spec, allow_python=allow_python, skip=skipped, watcher=watcher
            )
        except StoppedError:
            raise typer.Exit(130) from None
    if as_json:
        print_json(report_summary(report))
    else:
        print_report(report)
    raise typer.Exit(
        exit_status(report.verdict) or DeviceError.exit_status * bool(strict and report.untested)
    )


def report_summary(report: Report) -> dict[str, Any]:
    """These keys are public: add to them, and never rename one."""
    return {
        "kernel": report.program.name,
        "verdict": report.verdict,
        "summary": report.headline,
        "findings": [
            finding_summary(fault.finding)
            | {
                "places": [place._asdict() for place in fault.places],
                "seen_by": [
                    {"probe": probe, "device": device} for probe, device in fault.seen_by if probe
                ],
            }
            for fault in report.faults
        ],
        "probes": [cell.summary() for cell in report.cells],
        "settings": report.settings,
        "guesses": report.program.reasons,
        "elapsed_s": report.elapsed_s,
    }


def print_report(report: Report) -> None:
    say(
        plain(f"Check of {report.program.name}", "bold"),
        f"({report.settings}; {report.elapsed_s:.1f} s)",
    )
    for name, reason in report.program.reasons.items():
        say(plain(f"  Guessed {name}: {reason}", "dim"))
    say()
    rows = []
    for probe, title in PROBES.items():
        cells = [report.cell(probe, column) for column in report.columns]
        rows.append(
            [
                title,
                *(plain(STATE_WORDS[c.state], _STATE_STYLES[c.state]) if c else "" for c in cells),
            ]
        )
    print_table(("Probe", *report.columns), rows)
    for detail, cell in {cell.detail: cell for cell in report.untested}.items():
        say(plain(f"  Not tested ({PROBES[cell.probe]}, {cell.device}):", "yellow"), detail)
    say()
    say(plain(report.verdict.upper(), VERDICT_STYLES[report.verdict]), report.headline)
    for fault in report.faults:
        _print_fault(fault)


def _print_fault(fault: Fault) -> None:
    finding = fault.finding
    if finding.severity == "note":
        say(plain(f"  Note, {finding.kind}: {finding.message}", "dim"))
        return
    say()
    say(plain(f"  {finding.kind}:", VERDICT_STYLES[finding.severity]), finding.message)
    for place in fault.places:
        say(
            f"    {place.file}:{place.line}:",
            plain(place.text[:120], "bold"),
            plain(place.action, "dim"),
        )
    if ranges := finding.item_ranges:
        shown = ", ".join(f"{a}" if a == b else f"{a} to {b}" for a, b in ranges[:_MOST_RANGES])
        say(f"    Items of {finding.output}: {shown}{', and more' * (len(ranges) > _MOST_RANGES)}")
    for line in finding.evidence.splitlines():
        say(f"    {line}")
    say(plain("    Fix:", "bold"), finding.fix)
