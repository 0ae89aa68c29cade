"""`clviz check`."""

from typing import Annotated, Any

import typer

from clviz.checks.battery import check_kernel
from clviz.checks.report import PROBES, STATE_WORDS, Fault, Report
from clviz.cli import options as o
from clviz.cli.launch import print_launch
from clviz.cli.machines import Host, Via, engine_on, flags_for
from clviz.cli.next_steps import Invocation, following, print_next_steps
from clviz.cli.terminal import (
    VERDICT_STYLES,
    plain,
    print_json,
    print_readings,
    print_table,
    say,
)
from clviz.model.errors import DeviceError, StoppedError
from clviz.model.finding import Finding, exit_status
from clviz.runs.summary import finding_summary, launch_summary, readings_summary

_STATE_STYLES = {
    "clean": "green",
    "note": "",
    "fault": "bold red",
    "untested": "yellow",
    "needless": "dim",
}
_MOST_RANGES = 4

Skip = Annotated[
    list[str] | None,
    typer.Option("--skip", metavar="PROBE", help=f"Leave out: {', '.join(PROBES)}."),
]
Strict = Annotated[
    bool,
    typer.Option("--strict", help="Exit with 3 if a probe could not run, as without Oclgrind."),
]


@o.taking_a_spec(for_check=True)
def check(
    typed: o.Typed,
    skip: Skip = None,
    strict: Strict = False,
    allow_python: o.AllowPython = False,
    host: Host = None,
    via: Via = None,
    as_json: o.Json = False,
) -> None:
    """Look for races, overruns and other faults that only some devices show."""
    spec = o.spec_from(typed)
    skipped = [name.strip() for names in skip or () for name in names.split(",")]
    with engine_on(host, via) as (engine, watcher):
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
        invocation = Invocation(spec, allow_python, flags_for(host, via))
        print_next_steps(following(_wrong_values(report), invocation))
    status = exit_status(report.verdict)
    if strict and report.untested and not status:
        status = DeviceError.exit_status
    raise typer.Exit(status)


def _wrong_values(report: Report) -> list[Finding]:
    """The faults that an inspection would find too."""
    return [
        fault.finding
        for fault in report.faults
        if not fault.condition and any(probe == "values" for probe, _ in fault.seen_by)
    ]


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
                "condition": fault.condition,
                "seen_by": [
                    {"probe": probe, "device": device} for probe, device in fault.seen_by if probe
                ],
            }
            for fault in report.faults
        ],
        "probes": [cell.summary() for cell in report.cells],
        "settings": report.settings,
        "guesses": report.program.reasons,
        "data": readings_summary(report.program.readings),
        "launch": launch_summary(report.program, report.start),
        "elapsed_s": report.elapsed_s,
    }


def print_report(report: Report) -> None:
    say(
        plain(f"Check of {report.program.name}", "bold"),
        f"({report.settings}; {report.elapsed_s:.1f} s)",
    )
    print_readings(report.program.readings)
    print_launch(report.program, report.start)
    say()
    rows = []
    for probe, title in PROBES.items():
        cells = [report.cell(probe, column) for column in report.columns]
        states = [plain(STATE_WORDS[c.state], _STATE_STYLES[c.state]) if c else "" for c in cells]
        rows.append([title, *states])
    print_table(("Probe", *report.columns), rows)
    for detail, cell in {cell.detail: cell for cell in report.untested}.items():
        say(plain(f"  Not tested ({PROBES[cell.probe]}, {cell.device}):", "yellow"), detail)
    say()
    say(plain(report.verdict.upper(), VERDICT_STYLES[report.verdict]), report.headline)
    for fault in report.faults:
        _print_fault(fault)


def _print_fault(fault: Fault) -> None:
    finding = fault.finding
    if finding.severity == "note" and not fault.condition:
        say(plain(f"  Note, {finding.kind}: {finding.message}", "dim"))
        return
    say()
    if fault.condition:
        say(plain(f"  Note, {finding.kind}:", "yellow"), finding.message)
    else:
        say(plain(f"  {finding.kind}:", VERDICT_STYLES[finding.severity]), finding.message)
    for place in fault.places:
        action = [plain(place.action, "dim")] if place.action else []
        say(f"    {place.file}:{place.line}:", plain(place.text[:120], "bold"), *action)
    if ranges := finding.item_ranges:
        shown = ", ".join(f"{a}" if a == b else f"{a} to {b}" for a, b in ranges[:_MOST_RANGES])
        if len(ranges) > _MOST_RANGES:
            shown += ", and more"
        say(f"    Items of {finding.output}: {shown}")
    for line in finding.evidence.splitlines():
        say(f"    {line}")
    if finding.fix:
        say(plain("    Fix:", "bold"), finding.fix)
