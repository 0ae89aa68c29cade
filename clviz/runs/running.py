"""One run from start to verdict: the call behind the Run button, `clviz run` and `clviz.run`."""

import contextlib
import logging
import secrets

from clviz.analysis import guesses
from clviz.engine.client import Engine
from clviz.engine.method import Method
from clviz.model.errors import (
    ClvizError,
    DeviceError,
    EngineBugError,
    LinkError,
    OutOfMemoryError,
    StoppedError,
    TimeLimitError,
)
from clviz.model.guesswork import Keys
from clviz.model.program import Program
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.runs.checking import Checker
from clviz.runs.limits import with_cached_limits
from clviz.runs.measuring import Repeat
from clviz.runs.preparing import Prepared, prepare, require_consent
from clviz.runs.progress import LiveMarks, Progress, Watcher
from clviz.runs.repeats import Repeats

logger = logging.getLogger(__name__)


def execute(
    engine: Engine,
    spec: Spec,
    *,
    program: Program | None = None,
    allow_python: bool = False,
    watcher: Watcher | None = None,
    live: bool = False,
) -> Run:
    """With `live`, the watcher gets snapshots of the traces. A stopped run is marked as partial."""
    if program is None:
        program, spec = load_program(spec)
    require_consent(program, spec, allow_python)
    tell = watcher or (lambda progress: None)
    tell(Progress("Building the kernel"))
    prepared = prepare(engine, program, spec)
    tell(Progress("Computing the reference"))
    run = _RunUnderWay(engine, prepared, Checker(engine, allow_python), tell, live).finish()
    logger.info("The run is %s, in %.3f ms. %s", run.verdict, run.timing.program_ms, run.checked)
    return with_cached_limits(run)


def _blaming_the_guess(error: DeviceError, program: Program) -> DeviceError:
    """A crash or a hang on made-up data says nothing against the kernel."""
    keys: Keys = ()
    if isinstance(error, TimeLimitError):
        keys = guesses.under_a_hang(program)
    elif not isinstance(error, OutOfMemoryError | EngineBugError):
        keys = guesses.under_a_crash(program)
    if not keys:
        return error
    doubt = f"{error.cause} It ran on {guesses.listed(keys)}, which may be the cause. "
    blamed = type(error)(doubt, *guesses.how_to_settle(keys), cause=error.cause)
    blamed.partial = error.partial
    return blamed


class _RunUnderWay:
    """Takes a plan's repeats in a row, tells a watcher, and saves what it can from a stop."""

    def __init__(
        self, engine: Engine, prepared: Prepared, checker: Checker, tell: Watcher, live: bool
    ) -> None:
        self._engine = engine
        self._tell = tell
        self._plan = prepared.plan
        self._total = self._plan.spec.repeats or 1
        self._key = secrets.token_hex(8)
        self._repeats = Repeats(prepared, checker, Method(batch=self._key, live=live))
        # Before the run, not beside it, so that the timed region has the machine to itself.
        self._expected = checker.expected(prepared, self._repeats.reference_key)

    def finish(self) -> Run:
        self._engine.take_log()
        for number in range(self._total):
            repeat = self._repeats.next_repeat()
            try:
                self._take(repeat, number)
                self._add(repeat)
                self._take_second_pass(number)
            except StoppedError:
                return self._cut_short(repeat, "Stopped")
            except LinkError as error:
                with contextlib.suppress(ClvizError):
                    error.partial = self._cut_short(repeat, "The link was lost")
                raise
            except DeviceError as error:
                with contextlib.suppress(StoppedError):
                    error.partial = self._cut_short(repeat, "Failed")
                raise _blaming_the_guess(error, repeat.prepared.program) from None
        return self._result(partial="")

    def _take(self, repeat: Repeat, number: int) -> None:
        marks = LiveMarks(self._expected, self._plan.may_race)
        if number:
            self._tell(Progress(f"Repeat {number + 1} of {self._total}", number / self._total))
        repeat.take(self._engine, lambda: self._report(repeat, number, marks))

    def _take_second_pass(self, number: int) -> None:
        if self._repeats.owes_second_pass:
            self._tell(Progress("Timing it without profiling", (number + 1) / self._total))
            self._repeats.take_second_pass(self._engine)

    def _report(self, repeat: Repeat, number: int, marks: LiveMarks) -> None:
        plan = self._plan
        measured = repeat.measurement
        if not measured.wall_ns:
            self._tell(Progress("Warming up"))
            return
        text = "Running"
        if plan.steps > 1:
            text = f"Step {plan.steps_after(measured.rounds_done):,} of {plan.steps:,}"
        if self._total > 1:
            text += f", repeat {number + 1} of {self._total}"
        share = measured.share_done
        left_s = None
        if share:
            left_s = measured.wall_ns / 1e9 / share * (self._total - number - share)
        snapshot = None
        if repeat.method.live:
            snapshot = marks.add_to(repeat.run().but(running=True, key=self._key))
        self._tell(Progress(text, (number + share) / self._total, left_s, snapshot))

    def _add(self, repeat: Repeat) -> None:
        if self._expected:
            done = len(self._repeats.timings) + 1
            self._tell(Progress("Checking the output", done / self._total))
        self._repeats.add(repeat)

    def _cut_short(self, repeat: Repeat, reason: str) -> Run:
        done = len(self._repeats.timings)
        if done == self._total and reason == "Stopped":  # only the last second pass is missing
            return self._result(partial="")
        if done:
            return self._result(f"{reason} after {done} of {self._total} repeats.")
        so_far = repeat.outputs()
        if not so_far.records:
            raise StoppedError("Stopped before any output had been read.")
        self._add(repeat)
        return self._result(f"{reason} after {so_far.steps_done:,} of {self._plan.steps:,} steps.")

    def _result(self, partial: str) -> Run:
        log = self._engine.take_log()
        return self._repeats.result().but(key=self._key, partial=partial, log=log)
