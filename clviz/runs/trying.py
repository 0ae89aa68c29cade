"""Runs a change that the diagnosis offers, and sets the result beside the prediction."""

from clviz.analysis.diagnosis.advice import Change, TriedChange
from clviz.engine.client import Engine
from clviz.model.errors import StoppedError
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.runs.progress import Watcher
from clviz.runs.running import execute

LEAST_REPEATS = 3  # with fewer there are no quartiles to speak of
LEAST_GAIN = 1.02


def changed_spec(run: Run, change: Change) -> Spec:
    """On the run's own device, whatever the default has since become."""
    return change.applied_to(run.plan.spec).but(device=run.plan.device.key)


def trial_of(before: Run, change: Change, after: Run) -> TriedChange:
    old = before.wall_quartiles_ms
    new = after.wall_quartiles_ms
    factor = change.work_factor
    repeated = min(len(before.timings), len(after.timings)) >= LEAST_REPEATS
    overlap = repeated and new.low <= old.high * factor and old.low * factor <= new.high
    gain = old.median * factor / max(new.median, 1e-9)
    return TriedChange(
        change=change,
        before_ms=before.timing.wall_ms,
        measured_ms=after.timing.wall_ms,
        verdict=after.verdict,
        repeated=repeated,
        within_noise=overlap or 1 / LEAST_GAIN < gain < LEAST_GAIN,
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
    return after, trial_of(run, change, after)
