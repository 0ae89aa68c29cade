"""A run's verdict in words: the headline, the reason, and the change that would fix it."""

from clviz.analysis.time.ordering import find_handover
from clviz.model.finding import Finding, Verdict
from clviz.model.run import BaseRun, Run
from clviz.model.spec import Spec
from clviz.model.units import count, duration

RACE = "read-before-complete"
BLANKS = {"non-finite": "NaN or infinite", "unwritten": "unwritten"}  # samples that hold no number
_HELD = {
    "stale": "an earlier step's values",
    "torn": "a mix of old and new values",
    "unwritten": "nothing yet",
}


def is_racy(run: BaseRun) -> bool:
    return any(finding.kind == RACE for finding in run.findings)


def _is_lucky(run: BaseRun) -> bool:
    return isinstance(run, Run) and run.verdict == "unsafe" and bool(run.expected)


def headline(run: BaseRun) -> str:
    if _is_lucky(run):
        return f"The values were right by luck. {run.findings[0].message}"
    return run.findings[0].message if run.verdict in ("unsafe", "corrupt") else run.checked


def first_blank(run: BaseRun) -> Finding | None:
    """Output that is non-finite or unwritten, which is worth a warning under any verdict."""
    return next((finding for finding in run.findings if finding.kind in BLANKS), None)


def first_nan_of_the_kernel(run: BaseRun) -> Finding | None:
    """Non-finite output that an inspection can trace to a line. A race is to be mended first."""
    if not isinstance(run, Run) or is_racy(run):
        return None
    return next((finding for finding in run.findings if finding.kind == "non-finite"), None)


def tone_of(run: BaseRun) -> Verdict:
    """The verdict whose colour and symbol a run gets: blank output never looks calm."""
    if run.verdict in ("ok", "unchecked") and first_blank(run):
        return "unsafe"
    return run.verdict


def brief(run: BaseRun) -> str:
    """The headline for a single line, in which blank output comes first."""
    blank = first_blank(run)
    if blank is None:
        sentence = headline(run)
        if _is_lucky(run) and run.findings[0].kind == RACE:
            sentence = "The values were right by luck: the host did not wait for its reads."
        return f"{run.partial} {sentence}".strip()
    worst = run.findings[0]
    if worst.severity == "note" or worst is blank:
        return f"{blank.message} {run.partial}".strip()
    opening = f"{blank.output} is {BLANKS[blank.kind]} in {count(blank.count or 1, 'sample')}"
    rest = worst.message.removeprefix(f"{blank.output} ")
    joint = ", and " if worst.severity == "corrupt" else ". "
    return f"{opening}{joint}{rest} {run.partial}".strip()


def safe_spec(run: BaseRun) -> Spec | None:
    """The same run with the fastest safe locking, where locking is the fault."""
    if not isinstance(run, Run) or not is_racy(run):
        return None
    return run.plan.spec.but(locking="events", force_race=False)


def racy_spec(run: BaseRun) -> Spec | None:
    """The same run with no locking, where it was sound and its host looks at each round."""
    if not isinstance(run, Run) or run.verdict != "ok" or run.running or run.partial:
        return None
    plan = run.plan
    if plan.stream or plan.rounds == 1 or not any(each.timed for each in plan.outputs.values()):
        return None
    return plan.spec.but(locking="none", finish="never")


def forced_spec(run: BaseRun) -> Spec | None:
    """The same run with its race forced, where the values came out right in spite of it."""
    if not isinstance(run, Run) or run.running or run.forced:
        return None
    if run.verdict != "unsafe" or not run.expected or not is_racy(run):
        return None
    return run.plan.spec.but(force_race=True)


def cost_of_fix(before: Run, after: Run) -> str:
    old = before.program_timing
    new = after.program_timing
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
    times = [f"{duration(run.timing.program_ms)} on {run.device_label}" for run in (a, b)]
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


def race_place(run: BaseRun, output: str | None = None, step: int | None = None) -> tuple[str, int]:
    """The output and step to tell a race by: those given, or else where the worst fault starts."""
    first = run.findings[0]
    known = [each for each in (output, first.output, *run.outputs) if each in run.outputs]
    name = known[0] if known else first.output
    return name or "its data", (first.step if step is None else step) or 0


def why(run: BaseRun, output: str | None = None, step: int | None = None) -> str:
    """The cause, to follow the headline. It is about one step if that is given."""
    faults = [finding for finding in run.findings if finding.severity != "note"]
    if not isinstance(run, Run):  # a capture's findings tell their own story
        return faults[0].fix if faults else _why_no_hazard(run)
    if not faults:
        return _why_no_fault(run)
    first = faults[0]
    if is_racy(run):
        return _race_story(run, *race_place(run, output, step))
    sentences = ["The host waited for every read, so locking is not the cause."]
    if first.item is not None:
        at_step = "" if first.step is None else f", step {first.step:,}"
        sentences.append(f"The fault starts at item {first.item:,}{at_step}.")
    return " ".join([*sentences, first.fix])


def _why_no_hazard(run: BaseRun) -> str:
    if run.verdict == "ok":
        return "No fault showed in what was checked. A kernel's own faults take Check to find."
    return "A verdict needs a whole capture that checks the host, or replays on another device."


def _why_no_fault(run: BaseRun) -> str:
    if run.verdict == "unchecked":
        return (
            "A verdict needs something to compare with: name a file under Expected in Code > "
            "Launch, give the manifest a [reference], or run on two devices. "
            "Check finds races and overruns without one."
        )
    return (
        "The host waited for every read before it looked, and every value matched within rounding."
    )


def _race_story(run: BaseRun, output: str, step: int) -> str:
    timed = output in run.outputs and run.outputs[output].timed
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
