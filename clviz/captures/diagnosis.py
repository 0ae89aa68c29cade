"""Ranks what limits a captured program. A rule is a function, and a line in `RULES`."""

from collections.abc import Callable

import numpy as np

from clviz.analysis.diagnosis import LEAST_SHARE, diagnose
from clviz.analysis.diagnosis.advice import Advice, Diagnosis
from clviz.analysis.time.breakdown import Cover
from clviz.captures.result import Capture
from clviz.model.base import Array
from clviz.model.events import READS, Op, has_op, is_command
from clviz.model.run import BaseRun, Run
from clviz.model.units import count, duration, listed, size

LEAST_MS = 1e-3
SLOW_START_NS = 5_000_000
LEAST_LOOP = 8  # turns that make a habit
# These are waste whatever their share, since a longer run would have more of them.
_ALWAYS_TOLD = ("rebuilds", "buffers-in-a-loop", "unchanged-uploads")


def _slow_starts(rows: Array) -> Array:
    """The first launches of their kind that started long after the command before had ended."""
    commands = rows[is_command(rows)]
    commands = commands[np.argsort(commands["start"], kind="stable")]
    free_since = np.maximum.accumulate(np.append(0, commands["end"]))[:-1]
    commands["call_start"] = np.maximum(commands["call_start"], free_since)
    launches = commands[has_op(commands, Op.KERNEL)]
    firsts = launches[np.unique(launches["target"], return_index=True)[1]]
    slow: Array = firsts[firsts["start"] - firsts["call_start"] > SLOW_START_NS]
    return slow


class CaptureEvidence:
    """What the rules share: a capture's figures, and the making of advice from them."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.timing = capture.timing
        self.rows = capture.events.rows
        commands = self.rows[is_command(self.rows)]
        self.slow_starts = _slow_starts(self.rows)
        compiling_from = self.slow_starts["call_start"]
        compiling_until = self.slow_starts["start"]
        busy_ns = Cover(commands["start"], commands["end"]).total_ns
        self._explained = Cover(
            np.append(commands["start"], compiling_from),
            np.append(commands["end"], compiling_until),
        )
        self.compiling_ms = (self._explained.total_ns - busy_ns) / 1e6

    def idle_ms(self, starts: Array, ends: Array) -> float:
        """In stretches that do not overlap: how long no device worked, nor its driver compiled."""
        busy_ns = self._explained.until_each(ends) - self._explained.until_each(starts)
        return float((ends - starts - busy_ns).sum()) / 1e6

    def advice(
        self,
        kind: str,
        title: str,
        phase: str,
        cost_ms: float,
        *,
        message: str,
        remedy: str,
        when: str,
    ) -> Advice:
        wall_ms = self.timing.wall_ms
        cost_ms = min(cost_ms, wall_ms)
        cost_text = f"Costs {duration(cost_ms)}."
        return Advice(
            kind=kind,
            title=title,
            message=f"{cost_text} {message}",
            cost_text=cost_text,
            remedy=remedy,
            first_step=remedy,
            wall_ms=wall_ms,
            cost_ms=cost_ms,
            phases_ms={phase: cost_ms},
            best_ms=max(LEAST_MS, wall_ms - cost_ms),
            bound_when=when,
        )


def rebuilds(evidence: CaptureEvidence) -> Advice | None:
    repeated = [
        build for build in evidence.capture.facts.builds if build.repeats and not build.failed
    ]
    if not repeated:
        return None
    kernels = listed(dict.fromkeys(name for build in repeated for name in build.kernels))
    again = count(sum(build.repeats for build in repeated), "needless build")
    return evidence.advice(
        "rebuilds",
        "The same source is built again",
        "idle",
        sum(build.repeats_ms for build in repeated),
        message=f"The source of {kernels or 'a program'} had {again}, with the same options.",
        remedy="Build once, and keep the program and its kernels.",
        when="With one build of each",
    )


def first_builds(evidence: CaptureEvidence) -> Advice | None:
    builds = evidence.capture.facts.builds
    if not builds:
        return None
    return evidence.advice(
        "builds",
        "Building kernels",
        "idle",
        evidence.timing.host_ms["build"] - sum(build.repeats_ms for build in builds),
        message=f"The program built {count(len(builds), 'source')}.",
        remedy="Keep the binaries for the next run, or build on a second thread.",
        when="With no builds",
    )


def first_launches(evidence: CaptureEvidence) -> Advice | None:
    if not len(evidence.slow_starts) or not evidence.timing.device_timed:
        return None
    slow = count(len(evidence.slow_starts), "first launch", "first launches")
    return evidence.advice(
        "first-launches",
        "First launches start late",
        "idle",
        evidence.compiling_ms,
        message=f"The device stood idle before {slow}. Some drivers finish compiling only then.",
        remedy="Give each kernel few work-group sizes, and leave its first launch out of timings.",
        when="With no such delay",
    )


def other_calls(evidence: CaptureEvidence) -> Advice | None:
    """On a GPU, making a context and releasing it can take longer than all of a short program."""
    capture = evidence.capture
    calls = evidence.rows[has_op(evidence.rows, Op.CALL)]
    if not len(calls) or not evidence.timing.device_timed:
        return None
    calls = calls[calls["thread"] == _most_time_in(calls, "thread")]
    costliest = capture.events.tables.functions[_most_time_in(calls, "target")]
    remaking_ms = sum(buffer.total_ms for buffer in capture.facts.remade_buffers)
    return evidence.advice(
        "other-calls",
        "Set-up calls",
        "idle",
        evidence.idle_ms(calls["call_start"], calls["call_end"]) - remaking_ms,
        message=f"The device was idle during calls that give it no work, above all {costliest}.",
        remedy="Make the context and its objects once, and keep them for all the program's work.",
        when="Without those calls",
    )


def _most_time_in(calls: Array, column: str) -> int:
    return int(np.bincount(calls[column], calls["call_end"] - calls["call_start"]).argmax())


def buffers_in_a_loop(evidence: CaptureEvidence) -> Advice | None:
    remade = evidence.capture.facts.remade_buffers
    if not remade:
        return None
    names = listed(dict.fromkeys(buffer.name for buffer in remade))
    made = count(sum(buffer.count for buffer in remade), "buffer")
    return evidence.advice(
        "buffers-in-a-loop",
        "Buffers are made in a loop",
        "idle",
        sum(buffer.total_ms for buffer in remade),
        message=f"{made} were made between launches, for {names}. Drivers often allocate only at "
        "first use, which costs more than this shows.",
        remedy="Make each buffer once, before the loop, and write into it.",
        when="With the buffers kept",
    )


def unchanged_uploads(evidence: CaptureEvidence) -> Advice | None:
    uploads = evidence.capture.facts.unchanged_uploads
    if not uploads:
        return None
    names = listed(dict.fromkeys(upload.buffer for upload in uploads))
    writes = count(sum(upload.count for upload in uploads), "write")
    moved = size(sum(upload.bytes for upload in uploads))
    return evidence.advice(
        "unchanged-uploads",
        "Unchanged data is uploaded again",
        "write",
        sum(upload.total_ms for upload in uploads),
        message=f"By a sample of their contents, {writes} of {moved} in all brought {names} what "
        "was there already.",
        remedy="Write it once, or only when it has changed.",
        when="With one write of each",
    )


def _after_launches(evidence: CaptureEvidence, *ops: Op) -> tuple[int, float]:
    """How many blocking calls of some kinds lie between two launches, and the idle time in them."""
    rows = evidence.rows
    launches_before = np.cumsum(has_op(rows, Op.KERNEL))
    between = (launches_before > 0) & (launches_before < launches_before[-1])
    chosen = has_op(rows, *ops) & rows["blocking"] & between
    chosen &= rows["thread"] == np.bincount(rows["thread"][chosen], minlength=1).argmax()
    turns = len(np.unique(launches_before[chosen]))
    return turns, evidence.idle_ms(rows["call_start"][chosen], rows["call_end"][chosen])


def finishes(evidence: CaptureEvidence) -> Advice | None:
    turns, idle_ms = _after_launches(evidence, Op.FINISH, Op.WAIT)
    launches = int(has_op(evidence.rows, Op.KERNEL).sum())
    if turns < LEAST_LOOP or not evidence.timing.device_timed:
        return None
    return evidence.advice(
        "finish-each-launch",
        "The host waits after each launch" if 2 * turns > launches else "The host waits often",
        "idle",
        idle_ms,
        message=f"It called clFinish or clWaitForEvents after {turns:,} of "
        f"{count(launches, 'launch', 'launches')}, while the device stood idle.",
        remedy="An in-order queue keeps the order by itself: wait only for results.",
        when="With no such waits",
    )


def round_trips(evidence: CaptureEvidence) -> Advice | None:
    turns, idle_ms = _after_launches(evidence, Op.WRITE, Op.MAP_WRITE, *READS)
    if turns < LEAST_LOOP or not evidence.timing.device_timed:
        return None
    return evidence.advice(
        "round-trips",
        "Blocking transfers between launches",
        "idle",
        idle_ms,
        message=f"After {count(turns, 'launch', 'launches')} the host blocked on a transfer, while "
        "the device stood idle.",
        remedy="Keep results on the device and read many steps at once, or read without blocking "
        "and wait on the event later.",
        when="With no such waits",
    )


def transfers(evidence: CaptureEvidence) -> Advice | None:
    timing = evidence.timing
    if not timing.transfers or not timing.device_timed:
        return None
    most = max(timing.transfers, key=lambda transfer: transfer.total_ms)
    phases_ms = {phase: timing.phases_ms[phase] for phase in ("write", "read")}
    advice = evidence.advice(
        "transfers",
        "Moving data",
        "write",
        sum(phases_ms.values()),
        message=f"The largest part is {most.buffer}: {count(most.count, 'transfer')} of "
        f"{size(most.bytes)} in all ({most.direction}).",
        remedy="Keep data on the device between kernels, and move less of it.",
        when="With no transfers",
    )
    return advice.model_copy(update={"phases_ms": phases_ms})


def costliest_kernel(evidence: CaptureEvidence) -> Advice | None:
    timing = evidence.timing
    if not timing.kernels or not timing.device_timed:
        return None
    most = max(timing.kernels, key=lambda kernel: kernel.total_ms)
    return evidence.advice(
        "kernel",
        f"The kernel {most.name}",
        "kernel",
        min(most.total_ms, timing.phases_ms["kernel"]),
        message=f"It ran {count(most.launches, 'time')}, typically for {duration(most.median_ms)}.",
        remedy="Inspect one of its launches, to see which line is slow.",
        when="If it took no time",
    )


def own_code(evidence: CaptureEvidence) -> Advice | None:
    timing = evidence.timing
    if not timing.device_timed or timing.estimated:
        return None
    rows = evidence.rows
    in_calls_until = np.maximum.accumulate(rows["call_end"])[:-1]
    next_calls = np.maximum(rows["call_start"][1:], in_calls_until)
    return evidence.advice(
        "host-code",
        "The program's own code",
        "idle",
        evidence.idle_ms(in_calls_until, next_calls),
        message="For that long the device was idle, and no thread was in an OpenCL call.",
        remedy="Find that work with a profiler for the host, or queue commands before it starts.",
        when="If the device worked meanwhile",
    )


RULES: tuple[Callable[[CaptureEvidence], Advice | None], ...] = (
    rebuilds,
    buffers_in_a_loop,
    unchanged_uploads,
    finishes,
    round_trips,
    transfers,
    costliest_kernel,
    first_builds,
    first_launches,
    other_calls,
    own_code,
)


def diagnosis_of(run: BaseRun) -> Diagnosis:
    """Of a run or of a capture."""
    if isinstance(run, Run):
        return diagnose(run)
    assert isinstance(run, Capture)
    if run.running:
        return Diagnosis(notes=("The diagnosis follows when the program ends.",))
    if not len(run.events) or run.timing.wall_ms <= 0:
        return Diagnosis(notes=("There is no call to diagnose.",))
    evidence = CaptureEvidence(run)
    least_ms = LEAST_SHARE * run.timing.wall_ms
    answers = filter(None, (rule(evidence) for rule in RULES))
    found = [each for each in answers if each.cost_ms >= least_ms or each.kind in _ALWAYS_TOLD]
    found.sort(key=lambda advice: -advice.cost_ms)
    return Diagnosis(advice=tuple(found), notes=tuple(_notes(run)))


def _notes(capture: Capture) -> list[str]:
    spec = capture.spec
    notes = []
    if capture.verdict in ("unsafe", "corrupt"):
        notes.append(f"The program is {capture.verdict}: put that right before making it faster.")
    if capture.partial:
        notes.append("This covers only the part that was logged.")
    if spec.check or len(capture.facts.kept) > len(capture.timing.kernels) or spec.reference:
        notes.append("Checking and keeping slow the host down. Capture without them for its times.")
    if not spec.device_times:
        notes.append("With no device times, only the host's side can be judged.")
    return notes
