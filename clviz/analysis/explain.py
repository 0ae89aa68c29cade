"""A run's verdict in words: the headline, the reason, and the change that would fix it."""

from clviz.analysis.time.ordering import find_handover
from clviz.model.run import Run
from clviz.model.spec import Spec
from clviz.model.units import count, duration

_HELD = {
    "stale": "an earlier step's values",
    "torn": "a mix of old and new values",
    "unwritten": "nothing yet",
}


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
    change_ms = new.wall_ms - old.wall_ms
    change = f"{duration(abs(change_ms))} {'more' if change_ms > 0 else 'less'}"
    text = (
        f"With locking {after.plan.locking} the run is {after.verdict} and takes "
        f"{duration(new.wall_ms)}: {change} than the {duration(old.wall_ms)} of "
        f"locking {before.plan.locking}{before.marks}"
    )
    if old.apparent_ms < 0.98 * old.wall_ms:
        return f"{text}, which seemed to take {duration(old.apparent_ms)}."
    return f"{text}."


def device_agreement(a: Run, b: Run) -> str:
    """Two devices' times and outputs. It takes an independent reference to say which is wrong."""
    times = [f"{duration(run.timing.wall_ms)} on {run.device_label}" for run in (a, b)]
    took = f"The run took {' and '.join(times)}."
    if a.expected:
        outputs = ", and ".join(f"{run.verdict} on {run.device_label}" for run in (a, b))
        return f"{took} Its output is {outputs}."
    if not b.expected:
        return f"{took} The outputs were not checked."
    if b.verdict == "corrupt":
        return (
            f"{took} The devices disagree, and with no independent reference either may be wrong."
        )
    return f"{took} The devices agree within rounding."


def why(run: Run, output: str | None = None, step: int | None = None) -> str:
    """The cause, to follow the headline. It is about one step if that is given."""
    faults = [finding for finding in run.findings if finding.severity != "note"]
    if not faults:
        return _why_no_fault(run)
    first = faults[0]
    if is_racy(run):
        outputs = run.outputs
        name = next(each for each in (output, first.output, *outputs) if each in outputs)
        return _race_story(run, str(name), (first.step if step is None else step) or 0)
    sentences = ["The host waited for every read, so locking is not the cause."]
    if first.item is not None:
        at_step = "" if first.step is None else f", step {first.step:,}"
        sentences.append(f"The fault starts at item {first.item:,}{at_step}.")
    return " ".join([*sentences, first.fix])


def _why_no_fault(run: Run) -> str:
    if run.verdict == "unchecked":
        return (
            "A verdict needs something to compare with: name a file under Expected in the Launch "
            "tab, give the manifest a [reference], or run on two devices. "
            "Check finds races and overruns without one."
        )
    return (
        "The host waited for every read before it looked, and every value matched within rounding."
    )


def _race_story(run: Run, output: str, step: int) -> str:
    timed = run.outputs[output].timed
    opening = f"At step {step:,} the host" if timed else "The host"
    story = f"{opening} asked for {output} without blocking, and looked at its array straight away"
    if handover := find_handover(run.events, step, output):
        error_ns = run.events.tables.clock_error_ns
        if handover.gap_ns > error_ns:
            story += f", {duration(handover.gap_ns / 1e6)} before that read had finished"
        elif handover.gap_ns < -error_ns:
            story += (
                "; the device had ended that read, "
                "but a driver may still be copying into the array then"
            )
    if run.forced:
        story += " (clviz held the read back, to force the race)"
    damage = [each for each in run.findings if each.severity == "corrupt" and each.output == output]
    if not damage:
        return (
            f"{story}. Nothing made it wait, so whether the data has arrived is luck, "
            "and can differ on another run."
        )
    held = _HELD.get(damage[0].kind, "wrong values")
    story += f". The array held whatever was there before, mostly {held}"
    if timed:
        steps = max(finding.figures.get("steps", 1) for finding in damage)
        story += f", as it did in {steps:,.0f} of {count(run.steps_done, 'step')}"
    return f"{story}."
