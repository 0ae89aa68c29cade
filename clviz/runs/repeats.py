"""Repeats one plan: warms it up, times and checks each repeat, and keeps the worst."""

import dataclasses
import logging
import math

from clviz.analysis.findings import hazards
from clviz.analysis.outputs.changes import same_outputs
from clviz.engine.client import STALL_S, Engine
from clviz.engine.method import Method
from clviz.model.events import EventLog, is_command
from clviz.model.finding import BY_BADNESS, worst_first
from clviz.model.run import Run
from clviz.model.timing import Metric, SecondPass, Timing, profiling_matters, program_times_ms
from clviz.runs.checking import Checker, reference_key
from clviz.runs.measuring import Repeat
from clviz.runs.preparing import Prepared

logger = logging.getLogger(__name__)
# A repeat this short is mostly cold caches and sleeping threads, unless it has just been run.
BRIEF_MS = 1.0
SLOWEST_SECOND_PASS = 5  # times the first


class Repeats:
    """The repeats of one plan so far: the time of each, and the whole of the worst.

    With the metric `kernel`, only the first is whole and checked, and the rest time the launches
    alone. A streamed plan has no launches without its transfers, so all of its repeats are whole.
    """

    def __init__(
        self, prepared: Prepared, checker: Checker, method: Method, metric: Metric = "wall"
    ) -> None:
        self.prepared = prepared
        self.timings: list[Timing] = []  # of the whole repeats
        self.kernel_ms: list[float] = []  # of all
        self.worst: Run | None = None
        self._checker = checker
        self._method = method
        self._metric = metric
        self.reference_key = reference_key(prepared)
        self._setup_ms: dict[str, float] = {}
        self._compared: list[bool] = []  # for each whole repeat: with a reference
        self._needs_second_pass = False  # the first repeat decides for all

    @property
    def times_ms(self) -> list[float]:
        if self._metric == "kernel":
            return self.kernel_ms
        return program_times_ms(self.timings)

    @property
    def corrupt(self) -> bool:
        return self.worst is not None and self.worst.verdict == "corrupt"

    def next_repeat(self, keeping: bool = True) -> Repeat:
        """Unless the caller is `keeping` them, outputs travel only if a check needs them."""
        plan = self.prepared.plan
        method = dataclasses.replace(
            self._method,
            warmups=plan.spec.warmup,
            rewarm=self._method.rewarm and min(self.times_ms, default=math.inf) < BRIEF_MS,
            warm_launches_only=self._metric == "kernel",
        )
        if self._metric == "kernel" and self.timings and not plan.stream:
            method = dataclasses.replace(method, timed="kernels")
        elif not keeping and (self.corrupt or plan.spec.reference == "off"):
            method = dataclasses.replace(method, outputs="none")
        elif not keeping:
            method = dataclasses.replace(method, known=self._checker.known(self.reference_key))
        return Repeat(self.prepared, method)

    def add(self, repeat: Repeat) -> bool:
        """Time and check a repeat, and say whether it is the worst so far."""
        if repeat.method.timed == "kernels":
            self.kernel_ms.append(repeat.measurement.kernel_ns / 1e6)
            return False
        run = repeat.run()
        if not self.timings:
            self._needs_second_pass = _needs_second_pass(run)
        timing = run.timings[0]
        if run.plan.spec.unprofiled == "auto" and repeat.measurement.complete:
            negligible = not self._needs_second_pass
            timing = timing.model_copy(update={"profiling_is_negligible": negligible})
        judged = self._judged(run, repeat)
        self.timings.append(timing)
        self.kernel_ms.append(timing.phases_ms["kernel"])
        self._setup_ms = self._setup_ms or run.setup_ms
        logger.debug("Repeat %d took %.3f ms", len(self.timings), timing.wall_ms)
        if judged is None or (self.worst and _badness(judged) <= _badness(self.worst)):
            return False
        self.worst = judged.but(shown_repeat=len(self.timings) - 1)
        return True

    @property
    def owes_second_pass(self) -> bool:
        return self._needs_second_pass and self.timings[-1].second_pass is None

    def take_second_pass(self, engine: Engine) -> None:
        """Time the last whole repeat's commands again, with no profiling."""
        first = self.timings[-1]
        method = dataclasses.replace(
            self._method,
            timed="unprofiled",
            live=False,
            warmups=self.prepared.plan.spec.warmup,
            rewarm=self._method.rewarm and first.wall_ms < BRIEF_MS,
        )
        repeat = Repeat(self.prepared, method)
        repeat.take(engine, timeout_s=second_pass_limit_s(first))
        measured = repeat.measurement
        second = SecondPass(
            wall_ms=measured.wall_ns / 1e6,
            apparent_ms=measured.apparent_ns / 1e6,
            blocked_ms=measured.blocked_ns / 1e6,
        )
        loads = [share for share in (first.load_share, repeat.load_share) if share is not None]
        added = {"second_pass": second, "load_share": max(loads, default=None)}
        self.timings[-1] = first.model_copy(update=added)

    def _judged(self, run: Run, repeat: Repeat) -> Run | None:
        """None where it cannot be worse than the worst so far."""
        if self.corrupt and repeat.method.outputs == "none":
            self._compared.append(False)
            return None
        only_notes = all(finding.severity == "note" for finding in run.findings)
        if self.worst and run.records and only_notes and same_outputs(self.worst, run):
            self._compared.append(self._compared[self.worst.shown_repeat])
            return None
        token = repeat.measurement.token
        judged, compared = self._checker.check(run, self.prepared, self.reference_key, token)
        self._compared.append(compared)
        return judged

    def forget_samples(self) -> None:
        """Keep only the worst repeat's verdict and findings: a sweep has too many to keep whole."""
        if self.worst:
            self.worst = self.worst.but(records={}, expected={}, damage={}, events=EventLog())

    def result(self) -> Run:
        """The worst repeat, with the times of all."""
        assert self.worst is not None, "no repeat has been added"
        run = self.worst.but(timings=tuple(self.timings), setup_ms=self._setup_ms)
        findings = run.findings
        if run.plan.locking == "none":
            findings = worst_first([*hazards.early_clock(run.program_timing), *findings])
        return run.but(findings=findings, checked=run.checked + self._extent_of_checks())

    def _extent_of_checks(self) -> str:
        if len(self.kernel_ms) == 1 or not all(self._compared):
            return ""
        if len(self.kernel_ms) == len(self.timings):
            return f" All {len(self.timings)} repeats were checked."
        return " That was the first repeat; the others timed the kernel alone."


def second_pass_limit_s(first: Timing) -> float:
    """With no events a pass shows no progress, so its limit follows from the profiled one."""
    return STALL_S + SLOWEST_SECOND_PASS * first.wall_ms / 1e3


def _needs_second_pass(run: Run) -> bool:
    if run.plan.spec.unprofiled == "off" or run.plan.device.kind == "simulator":
        return False
    return profiling_matters(int(is_command(run.events.rows).sum()), run.timing.wall_ms * 1e6)


def _badness(run: Run) -> int:
    return BY_BADNESS.index(run.verdict)
