"""One run from start to verdict: the call behind the Run button, `clviz run` and `clviz.run`."""

import contextlib
import dataclasses
import secrets

import numpy as np

from clviz.analysis.findings import findings_of, hazards
from clviz.analysis.outputs.verdict import Expected, judge
from clviz.analysis.time import breakdown, clock
from clviz.engine.client import Engine
from clviz.engine.measure import Measurement, measure
from clviz.engine.wire import as_bytes
from clviz.model.errors import ClvizError, DeviceError, StoppedError
from clviz.model.finding import BY_BADNESS, worst_first
from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.model.timing import Timing
from clviz.reader.load import load_program
from clviz.runs.limits import with_cached_limits
from clviz.runs.preparing import Prepared, prepare, require_consent
from clviz.runs.progress import LiveMarks, Progress, Watcher
from clviz.runs.references import expected_for, why_unchecked

LOG_CHARACTERS = 20_000


def execute(
    engine: Engine,
    spec: Spec,
    *,
    program: Program | None = None,
    allow_python: bool = False,
    watcher: Watcher | None = None,
    live: bool = False,
) -> Run:
    """With `live`, the watcher gets snapshots of the traces too. A stopped run comes back marked as partial."""
    if program is None:
        program, spec = load_program(spec)
    require_consent(program, spec, allow_python)
    tell = watcher or (lambda progress: None)
    tell(Progress("Building the kernel"))
    prepared = prepare(engine, program, spec)
    # Before the run, not beside it, so that the timed region has the machine to itself.
    tell(Progress("Computing the reference"))
    expected = expected_for(engine, prepared, allow_python)
    return with_cached_limits(_Repeats(engine, prepared, expected, tell, live).run())


def run_of(prepared: Prepared, measurement: Measurement) -> Run:
    """One repeat, with its timing and hazards but no verdict yet."""
    plan = measurement.plan
    events = measurement.events
    if measurement.finished:
        events = clock.align(events)
        timing = breakdown.timing_of(events, measurement.wall_ns, measurement.apparent_ns)
    else:
        timing = breakdown.estimate(measurement.busy_ns, measurement.wall_ns)
    run = Run(
        program=prepared.program,
        plan=plan,
        records={name: rows for name, rows in measurement.seen().items() if len(rows)},
        steps_done=plan.steps_after(measurement.rounds_seen),
        timings=(timing,),
        events=events,
        setup_ms=prepared.setup_ms | measurement.setup_ms,
    )
    return run.but(findings=findings_of(run, measurement.events, measurement.overruns))


def same_outputs(a: Run, b: Run) -> bool:
    return list(a.channels) == list(b.channels) and all(
        np.array_equal(as_bytes(channel.values), as_bytes(b.channels[name].values))
        for name, channel in a.channels.items()
    )


class _Repeats:
    """Times every repeat, checks every repeat, and keeps the traces and events of the worst."""

    def __init__(
        self,
        engine: Engine,
        prepared: Prepared,
        expected: Expected | None,
        tell: Watcher,
        live: bool,
    ) -> None:
        self._engine = engine
        self._prepared = prepared
        self._expected = expected
        self._tell = tell
        self._live = live
        self._plan = prepared.plan
        self._total = self._plan.spec.repeats or 1
        self._key = secrets.token_hex(8)
        self._timings: list[Timing] = []
        self._setup_ms: dict[str, float] = {}
        self._shown: Run | None = None

    def run(self) -> Run:
        self._engine.take_log()
        for number in range(self._total):
            measurement = Measurement(self._plan)
            try:
                self._measure(number, measurement)
            except StoppedError:
                return self._cut_short(measurement, "Stopped")
            except DeviceError as error:
                with contextlib.suppress(StoppedError):
                    error.partial = self._cut_short(measurement, "Failed")
                raise
            if measurement.rounds_seen < self._plan.rounds:
                return self._cut_short(measurement, "Stopped")
            self._add(run_of(self._prepared, measurement))
        return self._finish("")

    def _measure(self, number: int, measurement: Measurement) -> None:
        plan = self._plan
        marks = LiveMarks(self._expected, plan.may_race)
        repeat = f"repeat {number + 1} of {self._total}" if self._total > 1 else ""

        def report() -> None:
            done = plan.steps_after(measurement.rounds_done)
            if not measurement.wall_ns:
                self._tell(
                    Progress(
                        repeat.capitalize() if number else "Warming up",
                        number / self._total or None,
                    )
                )
                return
            text = ", ".join(
                filter(
                    None,
                    [f"step {done:,} of {plan.steps:,}" if plan.steps > 1 else "running", repeat],
                )
            )
            share = measurement.share_done
            left_s = None
            snapshot = None
            if share:
                left_s = measurement.wall_ns / 1e9 / share * (self._total - number - share)
            if self._live:
                snapshot = marks.add_to(
                    dataclasses.replace(
                        run_of(self._prepared, measurement), running=True, key=self._key
                    )
                )
            self._tell(
                Progress(text.capitalize(), (number + share) / self._total, left_s, snapshot)
            )

        warmup = 0 if number else plan.spec.warmup
        measure(
            self._engine,
            self._prepared.program,
            measurement,
            warmup=warmup,
            on_progress=report,
            stream=self._live,
        )

    def _add(self, run: Run) -> None:
        self._timings.append(run.timing)
        self._setup_ms = self._setup_ms or run.setup_ms
        shown = self._shown
        if (
            shown
            and same_outputs(shown, run)
            and all(finding.severity == "note" for finding in run.findings)
        ):
            return
        if self._expected:
            self._tell(Progress("Checking the output", len(self._timings) / self._total))
        run = self._judge(run)
        if shown is None or BY_BADNESS.index(run.verdict) > BY_BADNESS.index(shown.verdict):
            self._shown = dataclasses.replace(run, shown_repeat=len(self._timings) - 1)

    def _judge(self, run: Run) -> Run:
        try:
            return judge(run, self._expected, why_unchecked(self._plan))
        except (
            StoppedError,
            DeviceError,
        ):  # the one-step reference needs the child, which Stop has taken away
            return judge(run, None, "The run was stopped before it could be checked.")

    def _cut_short(self, measurement: Measurement, reason: str) -> Run:
        if self._shown:
            return self._finish(f"{reason} after {len(self._timings)} of {self._total} repeats.")
        run = run_of(self._prepared, measurement)
        if not run.records:
            raise StoppedError("Stopped before any output had been read.")
        self._add(run)
        return self._finish(f"{reason} after {run.steps_done:,} of {self._plan.steps:,} steps.")

    def _finish(self, partial: str) -> Run:
        if self._shown is None:
            raise ClvizError("No repeat was run.")
        run = dataclasses.replace(
            self._shown, timings=tuple(self._timings), setup_ms=self._setup_ms, key=self._key
        )
        early = hazards.early_clock(run.events, run.timing) if self._plan.locking == "none" else []
        findings = worst_first([*early, *run.findings])
        checked = run.checked
        if run.expected and len(self._timings) > 1:
            checked += f" All {len(self._timings)} repeats were checked."
        log = self._engine.take_log()[-LOG_CHARACTERS:]
        return dataclasses.replace(
            run, findings=findings, checked=checked, partial=partial, log=log
        )
