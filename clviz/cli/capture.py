"""`clviz capture`. The report goes to standard error, because standard output is the program's."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from clviz.captures.diagnosis import diagnosis_of
from clviz.captures.process import Streams
from clviz.captures.result import Capture
from clviz.captures.running import Attendance
from clviz.captures.spec import KEEP_MIB, RECORD_MIB, CaptureSpec, folder_on
from clviz.captures.summary import capture_summary
from clviz.cli import options as o
from clviz.cli.machines import Host, Via, engine_on, flags_for
from clviz.cli.next_steps import after_capture, print_next_steps
from clviz.cli.saving import saving
from clviz.cli.terminal import (
    VERDICT_STYLES,
    plain,
    print_diagnosis,
    print_findings,
    print_itemised,
    print_json,
    print_split,
    say,
)
from clviz.machines.capturing import capture_on
from clviz.model.finding import exit_status
from clviz.model.guarding import current_guard
from clviz.model.machine import Machine
from clviz.model.units import count, duration, listed
from clviz.reader.text import is_file
from clviz.store.bundle import Bundle

Command = Annotated[
    list[str] | None,
    typer.Argument(metavar="-- PROGRAM [ARGUMENT...]", help="The program, as you would start it."),
]
Check = Annotated[bool, typer.Option("--check", help="Look for hazards in the host program.")]
Keep = Annotated[
    list[str] | None, o.flag("--keep", "KERNEL[:N]|all", "Keep a launch, to work on it later.")
]
Watch = Annotated[
    list[str] | None, o.flag("--watch", "KERNEL.ARG", "Record each read-back of this buffer.")
]
Reference = Annotated[
    str | None, o.flag("--reference", "DEVICE", "Replay the launches there, and compare.")
]
NoDeviceTimes = Annotated[
    bool, typer.Option("--no-device-times", help="Leave the queues alone, and time only the host.")
]
Folder = Annotated[
    str, o.flag("--folder", "FOLDER", "Start it there. By default this one, or a host's home.")
]
RecordMib = Annotated[int, typer.Option(metavar="MIB", help="The budget for watched buffers.")]
KeepMib = Annotated[int, typer.Option(metavar="MIB", help="The budget for kept launches.")]
ADVICE_SHOWN = 5
ROWS_SHOWN = 12


def capture(
    command: Command = None,
    *,
    folder: Folder = "",
    check: Check = False,
    keep: Keep = None,
    watch: Watch = None,
    reference: Reference = None,
    no_device_times: NoDeviceTimes = False,
    record_mib: RecordMib = RECORD_MIB,
    keep_mib: KeepMib = KEEP_MIB,
    out: o.Out = None,
    host: Host = None,
    via: Via = None,
    as_json: o.Json = False,
) -> None:
    """Profile and check any OpenCL program, unmodified."""
    spec = CaptureSpec.of(
        command=command,
        folder=folder_on(Machine.of(host, via), folder),
        check=check,
        keep=keep,
        watch=watch,
        reference=reference,
        device_times=not no_device_times,
        record_mib=record_mib,
        keep_mib=keep_mib,
    )
    o.check_run_file(out)
    for word in spec.command:
        if is_file(path := Path(spec.folder, word)):
            current_guard().note(path)
    with engine_on(host, via) as (engine, watcher):
        streams: Streams = "to_stderr" if as_json else "inherited"
        attendance = Attendance(streams=streams, watcher=watcher)
        result = capture_on(engine, engine.machines[0], spec, attendance)
    with saving(Bundle(runs=(result,)), out):
        if as_json:
            print_json(capture_summary(result))
        else:
            with contextlib.redirect_stdout(sys.stderr):
                print_capture(result, out, flags_for(host, via))
    raise typer.Exit(_exit_status(result))


def _exit_status(result: Capture) -> int:
    if result.facts.stopped:
        return 130
    return 3 if result.failed else exit_status(result.verdict)


def print_capture(result: Capture, saved: Path | None, where: Sequence[str] = ()) -> None:
    say()
    say(plain(result.title, "bold"))
    if result.partial:
        say(plain(result.partial, "bold yellow"))
    if not len(result.events):
        say(result.checked)
        return
    say(result.settings)
    say()
    say(plain(result.verdict.upper(), VERDICT_STYLES[result.verdict]), result.checked)
    print_findings(result.findings)
    say()
    timing = result.timing
    say(plain(f"Wall time {duration(timing.wall_ms)}", "bold"), "from the first call to the last")
    print_split(timing, result.setup_ms)
    print_itemised(timing, ROWS_SHOWN)
    print_diagnosis(diagnosis_of(result), ADVICE_SHOWN)
    _print_kept(result, saved)
    print_next_steps(after_capture(result, saved, where))


def _print_kept(result: Capture, saved: Path | None) -> None:
    kept = [launch.label for launch in result.facts.kept if not launch.obstacle]
    if not kept:
        return
    say()
    if saved:
        say(f"Kept {count(len(kept), 'launch', 'launches')}: {listed(kept)}.")
    else:
        say("The kept launches were not saved, because there was no --out.")
