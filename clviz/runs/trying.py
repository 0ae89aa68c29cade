"""Runs a change that the diagnosis offers, and sets the result beside the prediction."""

import secrets
import statistics
import time

from clviz.analysis.diagnosis.advice import Change, TriedChange
from clviz.analysis.noise import ratio_of
from clviz.engine.client import Engine
from clviz.engine.method import Method
from clviz.model.errors import StoppedError
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.runs.measuring import Repeat
from clviz.runs.preparing import Prepared
from clviz.runs.progress import Progress, Watcher
from clviz.runs.repeats import BRIEF_MS, second_pass_limit_s
from clviz.runs.running import execute

LEAST_TURNS = 3
MOST_TURNS = 15
BUDGET_S = 1.5
LEAST_GAIN = 0.02


def changed_spec(run: Run, change: Change) -> Spec:
    """On the run's own device, whatever the default has since become."""
    return change.applied_to(run.plan.spec).but(device=run.plan.device.key)


def _time_ms(engine: Engine, run: Run, batch: str, side: int) -> float:
    method = Method(
        timed="nothing" if run.plan.spec.unprofiled == "off" else "unprofiled",
        batch=batch,
        point=side,
        warmups=run.plan.spec.warmup,
        rewarm=run.timing.program_ms < BRIEF_MS,
        outputs="none",
    )
    repeat = Repeat(Prepared(run.program, run.plan, {}), method)
    repeat.take(engine, timeout_s=second_pass_limit_s(run.timing))
    return repeat.measurement.wall_ns / 1e6


def times_in_turns_ms(
    engine: Engine, runs: tuple[Run, Run], watcher: Watcher | None = None
) -> tuple[list[float], list[float]]:
    """Times both again, as A B B A and so on, so that a machine that drifts favours neither."""
    batch = secrets.token_hex(8)
    times_ms: tuple[list[float], list[float]] = ([], [])
    began = time.monotonic()
    for turn in range(MOST_TURNS):
        if turn >= LEAST_TURNS and time.monotonic() - began > BUDGET_S:
            break
        if watcher:
            watcher(Progress(f"Timing both in turns, turn {turn + 1}"))
        for side in (1, 0) if turn % 2 else (0, 1):
            times_ms[side].append(_time_ms(engine, runs[side], batch, side))
    return times_ms


def trial_of(
    engine: Engine, before: Run, change: Change, after: Run, watcher: Watcher | None = None
) -> TriedChange:
    """`before` may be minutes old, so its own time is not the one to compare with."""
    before_ms, after_ms = times_in_turns_ms(engine, (before, after), watcher)
    ratio = ratio_of([ms * change.work_factor for ms in before_ms], after_ms, LEAST_GAIN)
    # The prediction was of a gain, so it moves with the time that it was made from.
    predicted_ms = change.predicted_ms * statistics.median(before_ms) / before.timing.program_ms
    return TriedChange(
        change=change.model_copy(update={"predicted_ms": predicted_ms}),
        before_ms=statistics.median(before_ms),
        measured_ms=statistics.median(after_ms),
        verdict=after.verdict,
        within_noise=ratio.change in ("same", "ambiguous"),
    )


def try_change(
    engine: Engine,
    run: Run,
    change: Change,
    *,
    allow_python: bool = False,
    watcher: Watcher | None = None,
) -> tuple[Run, TriedChange]:
    """With the run's own source, not today's file, so that the change is the only difference."""
    after = execute(
        engine,
        changed_spec(run, change),
        program=run.program,
        allow_python=allow_python,
        watcher=watcher,
    )
    if after.partial:
        raise StoppedError("Stopped before the change had been measured.")
    return after, trial_of(engine, run, change, after, watcher)
