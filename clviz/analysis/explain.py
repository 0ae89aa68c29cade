"""A run's verdict in words: the headline, the reason, and the change that would fix it."""

import numpy as np

from clviz.model.events import Op
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.model.units import count, duration

READS = (Op.READ, Op.MAP_READ)


def is_racy(run: Run) -> bool:
    return any(finding.kind == "read-before-complete" for finding in run.findings)


def headline(run: Run) -> str:
    if run.verdict == "unsafe" and run.expected:
        return f"The values were right by luck. {run.findings[0].message}"
    return run.findings[0].message if run.verdict in ("unsafe", "corrupt") else run.checked


def safe_spec(run: Run) -> Spec | None:
    """The same run with the fastest safe locking, where locking is the fault."""
    return run.plan.spec.but(locking="events", force_race=False) if is_racy(run) else None


def cost_of_fix(before: Run, after: Run) -> str:
    old = before.timing
    new = after.timing
    change = new.wall_ms - old.wall_ms
    text = (
        f"With locking {after.plan.locking} the run is {after.verdict} and takes {duration(new.wall_ms)}: "
        f"{duration(abs(change))} {'more' if change > 0 else 'less'} than the {duration(old.wall_ms)} of "
        f"locking {before.plan.locking}{before.marks}"
    )
    return text + (
        f", which seemed to take {duration(old.apparent_ms)}."
        if old.apparent_ms < 0.98 * old.wall_ms
        else "."
    )


def device_agreement(a: Run, b: Run) -> str:
    """Two devices' times and outputs. It takes an independent reference to say which device is wrong."""
    times = " and ".join(
        f"{duration(run.timing.wall_ms)} on {run.plan.device.label}" for run in (a, b)
    )
    if a.expected:
        outputs = ", and ".join(f"{run.verdict} on {run.plan.device.label}" for run in (a, b))
        return f"The run took {times}. Its output is {outputs}."
    if not b.expected:
        return f"The run took {times}. The outputs were not checked."
    if b.verdict == "corrupt":
        return f"The run took {times}. The devices disagree, and with no independent reference either may be wrong."
    return f"The run took {times}. The devices agree within rounding."


def why(run: Run, output: str | None = None, step: int | None = None) -> str:
    """The cause, to follow the headline. It is about one step if that is given."""
    faults = [finding for finding in run.findings if finding.severity != "note"]
    if not faults:
        if run.verdict == "unchecked":
            return (
                "A verdict needs something to compare with: name a file under Expected in the Launch tab, give the "
                "manifest a [reference], or run on two devices. Check finds races and overruns without one."
            )
        return "The host waited for every read before it looked, and every value matched within rounding."
    first = faults[0]
    if not is_racy(run):
        step_text = "" if first.step is None else f", step {first.step:,}"
        place = (
            "" if first.item is None else f" The fault starts at item {first.item:,}{step_text}."
        )
        return f"The host waited for every read, so locking is not the cause.{place} {first.fix}"
    output = (
        output
        if output in run.plan.outputs
        else first.output
        if first.output in run.plan.outputs
        else None
    )
    return _race_story(
        run, output or next(iter(run.plan.outputs)), (first.step if step is None else step)
    )


def _race_story(run: Run, output: str, step: int | None) -> str:
    plan = run.plan
    events = run.events
    timed = plan.outputs[output].timed
    number = (step or 0) // plan.chunk if timed else plan.rounds - 1
    rows = events[events["round"] == number]
    reads = rows[np.isin(rows["op"], READS) & (rows["target"] == list(plan.outputs).index(output))]
    looks = rows[(rows["op"] == Op.LOOK) & (rows["needs"] >= 0)]
    opening = f"At step {step or 0:,} the host" if timed else "The host"
    first = f"{opening} asked for {output} without blocking, and looked at its array straight away"
    if len(reads) and len(looks):
        early_ns = int(reads["end"][0] - looks["call_start"][0])
        if early_ns > run.clock_error_ns:
            first += f", {duration(early_ns / 1e6)} before that read had finished"
        elif early_ns < -run.clock_error_ns:
            first += "; the device had ended that read, but a driver may still be copying into the array then"
    if plan.spec.force_race:
        first += " (clviz held the read back, to force the race)"
    damage = [f for f in run.findings if f.severity == "corrupt" and f.output == output]
    if not damage:
        return f"{first}. Nothing made it wait, so whether the data has arrived is luck, and can differ on another run."
    steps = max(finding.figures.get("steps", 1) for finding in damage)
    held = {
        "stale": "an earlier step's values",
        "torn": "a mix of old and new values",
        "unwritten": "nothing yet",
    }
    often = f", as it did in {steps:,.0f} of {count(run.steps_done, 'step')}" if timed else ""
    return f"{first}. The array held whatever was there before, mostly {held.get(damage[0].kind, 'wrong values')}{often}."
