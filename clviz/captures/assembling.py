"""Makes a capture of the tapes in a folder: quickly while the program runs, and then in full."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path

from clviz.analysis.findings.timestamps import impossible_timestamps, stuck_timer
from clviz.analysis.outputs.verdict import suspicions
from clviz.captures import habits, timing
from clviz.captures.environment import MOST_CALLS
from clviz.captures.hazards.search import hazards_of
from clviz.captures.hazards.witness import Witness
from clviz.captures.keeping import LaunchKeeper
from clviz.captures.log import ProcessLog, joined, number_rounds
from clviz.captures.process import ending_text
from clviz.captures.result import Capture, CaptureFacts
from clviz.captures.sources import Sources, builds_of
from clviz.captures.spec import CaptureSpec
from clviz.captures.tapes import Ending, endings_in, read_tapes
from clviz.captures.traces import traces_of, watchable
from clviz.model.errors import InputError
from clviz.model.events import is_command
from clviz.model.finding import Finding, verdict_of, worst_first
from clviz.model.kept import KeptLaunch
from clviz.model.remedy import Remedy
from clviz.model.units import count

SHORT_COMMAND_US = 50  # below this, NVIDIA's profiling is a large part of a command's time


@contextlib.contextmanager
def _damage_refused() -> Iterator[None]:
    """The tapes are mapped into the program, whose stray writes can put anything in them."""
    try:
        yield
    except (LookupError, ValueError, OverflowError) as error:
        raise InputError(
            f"The log is damaged ({error!r:.80}). It lies in the program's memory, so look for a "
            "write out of bounds there. If there is none, this is a bug in clviz."
        ) from error


class Assembler:
    """It holds what is slow to read and does not change: the sources."""

    def __init__(self, spec: CaptureSpec, folder: Path) -> None:
        self._spec = spec
        self._folder = folder
        self._sources = Sources(folder)
        self._processes: list[ProcessLog] = []
        self._pauses = timing.Pauses(())

    @_damage_refused()
    def snapshot(self, now_ns: int | None = None) -> Capture:
        """The log, the times and the traces so far. A call that has not returned ends now."""
        now_ns = now_ns or time.monotonic_ns()
        self._processes = self._read(now_ns)
        processes = self._processes
        self._pauses = timing.Pauses(processes)
        whole = joined(processes)
        is_timed = self._spec.device_times and not any(each.timer_is_stuck for each in processes)
        tables = whole.tables.model_copy(update={"device_timed": is_timed})
        whole = dataclasses.replace(whole, tables=tables)
        log = self._pauses.cut_from(whole)
        number_rounds(log)
        traces = traces_of(processes, self._sources, self._spec)
        devices = (device for each in processes for device in each.objects.devices.values())
        facts = CaptureFacts(
            spec=self._spec,
            devices=tuple(dict.fromkeys(devices)),
            watched=traces.plans,
            structs=traces.structs,
            calls=timing.call_counts(processes),
        )
        measured = timing.timing_of(processes, whole, log, self._pauses, is_timed)
        return Capture(
            facts=facts,
            records=traces.records,
            steps_done=max(map(len, traces.records.values()), default=0),
            arrivals_ns={name: self._pauses.without(ns) for name, ns in traces.arrivals_ns.items()},
            timings=(measured,),
            events=log,
            setup_ms={"keeping": self._pauses.total_ns / 1e6} if self._pauses.total_ns else {},
            findings=tuple(traces.findings),
        )

    def _read(self, now_ns: int) -> list[ProcessLog]:
        all_tapes = [tapes for tapes in read_tapes(self._folder) if tapes.calls["began_ns"].any()]
        began = [tapes.calls["began_ns"] for tapes in all_tapes]
        origin_ns = min((int(each[each > 0].min()) for each in began), default=0)
        return [ProcessLog(tapes, origin_ns, now_ns) for tapes in all_tapes]

    @_damage_refused()
    def finish(self, exit_status: int, stopped: bool, ended_ns: int) -> Capture:
        capture = self.snapshot(ended_ns)
        processes = self._processes
        keeper = LaunchKeeper(self._folder, self._sources)
        details = {
            "exit_status": exit_status,
            "stopped": stopped,
            "builds": builds_of(processes, self._sources),
            "remade_buffers": tuple(
                buffer for process in processes for buffer in habits.remade_buffers(process)
            ),
            "unchanged_uploads": tuple(
                upload
                for process in processes
                for upload in habits.unchanged_uploads(process, self._sources)
            ),
            "watchable": watchable(processes),
            "kept": tuple(map(self._on_cut_clock, keeper.launches(processes))),
        }
        findings = [*self._hazards(exit_status == 0), *capture.findings, *self._doubts(capture)]
        for channel in capture.channels.values():
            findings += [each.model_copy(update={"fix": ""}) for each in suspicions(channel)]
        details["sources"] = tuple(self._sources.all)
        partial = " ".join(self._shortfalls(exit_status, stopped))
        has_commands = bool(is_command(capture.events.rows).any())
        return capture.but(
            facts=capture.facts.model_copy(update=details),
            blobs=keeper.blobs,
            findings=worst_first(findings),
            verdict=verdict_of(findings, checked=self._spec.check and has_commands and not partial),
            checked=self._coverage(capture, findings),
            partial=partial,
        )

    def _on_cut_clock(self, launch: KeptLaunch) -> KeptLaunch:
        if launch.at_ns is None:
            return launch
        return launch.model_copy(update={"at_ns": self._pauses.earlier_ns(launch.at_ns)})

    def _hazards(self, program_succeeded: bool) -> Iterator[Finding]:
        told = set()
        for process in self._processes:
            witness = Witness(process, self._sources)
            for finding in hazards_of(witness, self._spec.check, program_succeeded):
                if finding.message in told:  # by another process of the same program
                    continue
                told.add(finding.message)
                if "at_ns" in finding.figures:
                    at_ns = self._pauses.earlier_ns(int(finding.figures["at_ns"]))
                    yield finding.model_copy(update={"figures": {"at_ns": at_ns}})
                else:
                    yield finding

    def _doubts(self, capture: Capture) -> Iterator[Finding]:
        """What makes its times less than those of the program on its own."""
        spec = self._spec
        if not spec.device_times:
            return
        for process in self._processes:
            devices = process.objects.devices.values()
            resolution_ns = max((device.timer_resolution_ns for device in devices), default=0)
            rows = process.log.rows
            wall_ns = int(max(rows["call_end"].max(), rows["end"].max()))
            yield from impossible_timestamps(process.driver_log, wall_ns, resolution_ns)[:1]
        if any(process.timer_is_stuck for process in self._processes):
            yield stuck_timer()
        elif untimed := timing.untimed_commands(self._processes):
            yield Finding(
                kind="timestamps",
                severity="note",
                message=f"No device time came for {count(untimed, 'command')}, because the process "
                "ended first or the driver gave none. Each counts as 0 ns.",
            )
        if self._profiling_slows(capture):
            slower = Finding(
                kind="profiling-overhead",
                severity="note",
                message="The commands are short, and NVIDIA's driver takes up to three times as "
                "long over those on a profiled queue. The program is faster on its own.",
            )
            yield slower.with_fix(
                "For its true wall time, use ", Remedy(option="no_device_times"), "."
            )

    def _profiling_slows(self, capture: Capture) -> bool:
        is_ours = any(
            not queue.profiled and process.objects.devices[queue.device].has_nvidias_driver
            for process in self._processes
            for queue in process.objects.queues.values()
        )
        commands = capture.events.rows[is_command(capture.events.rows)]
        short = commands["end"] - commands["start"] < 1000 * SHORT_COMMAND_US
        return is_ours and int(short.sum()) > max(100, len(commands) // 2)

    def _shortfalls(self, exit_status: int, stopped: bool) -> Iterator[str]:
        if stopped:
            yield "Stopped."
        elif exit_status:
            yield f"The program {ending_text(exit_status)}{self._last_call()}."
        endings = endings_in(self._folder)
        if Ending.BY_FULL_DISK in endings:
            yield f"The disk under {self._folder.parent} was full, so the log's detail ends early."
        elif Ending.BY_LIMIT in endings:
            yield (
                f"The log reached its limit, which is {MOST_CALLS:,} calls at most. After that it "
                "has totals only."
            )

    def _last_call(self) -> str:
        for process in self._processes:
            unfinished = process.records["returned_ns"] == 0
            if unfinished.any():
                return f" in {process.function_at(int(unfinished.argmax()))}"
        return ""

    def _coverage(self, capture: Capture, findings: list[Finding]) -> str:
        if not self._spec.check:
            return "The host's order of calls was not checked."
        commands = int(is_command(capture.events.rows).sum())
        text = f"Checked the host's order of {count(commands, 'command')}."
        if any(finding.kind == "not-tested" for finding in findings):
            return f"{text} Part of it could not be tested."
        return text
