"""Rules for a device that stands idle, waiting for the host."""

from typing import Any

from clviz.analysis.diagnosis.activity import SMALL_BYTES
from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.units import count, duration, percent

CALL_MS = 0.003  # a transfer that does not block takes the host about this, on NVIDIA and on PoCL


def round_trips(evidence: Evidence) -> Advice | None:
    """The host waits for the device, and then the device waits for the host."""
    plan = evidence.plan
    waits = evidence.activity.waits
    runs_ahead = plan.locking == "events" and plan.ring > 1 and plan.finish != "step"
    if waits < 2 or runs_ahead:  # one wait, at the end, cannot be done without
        return None
    # With no waits the two work side by side, and the slower of them sets the time.
    saving_ms = evidence.compiled_ms - max(evidence.busy_ms, _unblocked_host_ms(evidence))
    saving_ms *= (waits - 1) / waits
    often = ""
    if waits >= plan.rounds > 1 and not evidence.run.partial:
        turn = "step" if plan.chunk == 1 else "round"
        often = f", {round(waits / plan.rounds, 1):g} a {turn}"
    into = " into pinned memory" if evidence.stages else ""
    return evidence.advice(
        "round-trips",
        "Blocking round trips",
        message=(
            f"The host waits for the device {count(waits, 'time')}{often}, for "
            f"{duration(evidence.host_ms['blocked'] / waits)} each. The queue empties at every "
            "wait."
        ),
        remedy=f"Read without blocking{into}, and wait only for data that is needed.",
        costs_ms={"idle": saving_ms - evidence.staging_ms},
        saving_ms=saving_ms,
        bound_when="With only the last wait",
        change=_fewer_waits(evidence, saving_ms),
    )


def _unblocked_host_ms(evidence: Evidence) -> float:
    return evidence.host_own_ms + max(0, evidence.activity.waits - 1) * CALL_MS


def _pinned_and_unblocked_saving_ms(evidence: Evidence) -> float:
    """Pinned memory shortens large transfers, and the calls of those that did not block."""
    moving_ms = evidence.busy_ms - evidence.kernel_ms
    if evidence.activity.moved.mean_bytes >= SMALL_BYTES:
        moving_ms = min(moving_ms, evidence.moving_ms("pinned"))
    host_ms = _unblocked_host_ms(evidence)
    if evidence.plan.locking != "all":
        host_ms = min(host_ms, evidence.activity.commands * CALL_MS)
    after_ms = max(evidence.kernel_ms + moving_ms, host_ms) + evidence.round_trip_ms
    return evidence.compiled_ms - after_ms


def _fewer_waits(evidence: Evidence, saving_ms: float) -> Change | None:
    """Never locking none, which is as fast and is wrong."""
    plan = evidence.plan
    choices: dict[str, Any] = {}
    labels = []
    if plan.locking != "events":
        choices["locking"] = "events"
        labels.append("locking events")
    if plan.finish == "step":
        choices["finish"] = "end"
        labels.append("one finish")
    # The device cannot run ahead into a mapped buffer, and a read into pageable memory still needs
    # the host.
    if evidence.stages or (plan.host_memory == "mapped" and plan.rounds > 1):
        choices["host_memory"] = "pinned"
        labels.append("pinned memory")
    if plan.spec.force_race:
        choices["force_race"] = False
    if not labels:
        return None
    if evidence.stages:
        saving_ms = _pinned_and_unblocked_saving_ms(evidence)
    elif "host_memory" in choices:  # the data is copied, which mapped memory may have been spared
        copying_ms = max(0.0, evidence.moving_ms("pinned") - evidence.moving_ms("mapped"))
        saving_ms = min(saving_ms, evidence.compiled_ms - evidence.busy_ms - copying_ms)
    if saving_ms <= 0:
        return None
    return evidence.change(" and ".join(labels), choices, saving_ms)


def launch_overhead(evidence: Evidence) -> Advice | None:
    """The fixed price of starting a kernel, paid for little work."""
    launches = evidence.activity.launches
    if not launches:
        return None
    cost_ms = evidence.launch_gaps_ms + evidence.empty_kernels_ms
    computing = f"{duration(evidence.computing_ms / launches)} of"
    if evidence.next_to_empty:
        computing = "next to no"
    each = f"{duration(cost_ms / launches)} to start, for {computing} computing"
    if launches == 1:
        message = f"The one launch takes {each}."
        remedy = "Give the launch more to do."
    else:
        message = f"Each of {launches:,} launches takes {each}."
        remedy = "Do more in each launch: loop over the steps inside the kernel, or run more items."
    return evidence.advice(
        "launch-overhead",
        "Launch overhead",
        message=message,
        remedy=remedy,
        costs_ms={"idle": evidence.launch_gaps_ms, "kernel": evidence.empty_kernels_ms},
        bound_when="If launches cost nothing",
        change=evidence.more_items(evidence.wall_ms / max(evidence.computing_ms, 1e-6)),
    )


def host_loop(evidence: Evidence) -> Advice | None:
    """The device is ready, and the host is still busy."""
    # Copying into a mapped buffer is a transfer.
    own_ms = evidence.host_own_ms - evidence.copying_in_ms
    calls_ms = evidence.host_ms["enqueue"]
    look_ms = evidence.host_ms["look"] - evidence.copying_in_ms
    # Where Python plays the loop, the logging between calls is all its own.
    # Of each call, only the crossing into the driver is.
    crossing_ms = 0.0
    if evidence.limits:
        crossing_ms = min(
            calls_ms, evidence.activity.commands * evidence.limits.launch.python_us / 1e3
        )
    python_ms = evidence.host_ms["recording"] + crossing_ms
    in_python = evidence.timing.player != "c"
    python = ""
    if in_python:
        python = (
            f" Python's share is at least {duration(python_ms)}, "
            f"{percent(python_ms, evidence.wall_ms)} of the run."
        )
    sets_the_pace = own_ms > evidence.wall_ms / 2 and own_ms > evidence.busy_ms
    # A driver may run the kernel inside the host's call.
    mostly_idle = evidence.idle_ms > evidence.busy_ms
    opening = "The host"
    if sets_the_pace and mostly_idle:
        opening = "The host loop is the limit, not the device. The host"
    looking = f", and using the data {duration(look_ms)}" if look_ms > 0.01 * own_ms else ""
    cost_ms = min(own_ms, evidence.idle_ms - evidence.copying_in_ms)
    change = None
    if sets_the_pace:
        change = evidence.more_items(evidence.wall_ms / max(evidence.computing_ms + look_ms, 1e-6))
    reads_every_launch = evidence.read.count >= evidence.activity.launches > 1
    further = ""
    if evidence.plan.rounds == 1:
        remedy = "The run is too short to outweigh its few calls."
        further = "Give it more items, and time it with several repeats."
    elif look_ms > own_ms / 2:
        remedy = (
            "Look at less data in each step, or keep the history on the device and read it once."
        )
    elif evidence.stages and evidence.plan.locking in ("none", "events") and reads_every_launch:
        remedy = (
            "Use pinned memory: the driver has extra work for each read into pageable memory "
            "that does not block."
        )
        saving_ms = _pinned_and_unblocked_saving_ms(evidence)
        change = evidence.change("pinned memory", {"host_memory": "pinned"}, saving_ms)
    else:
        remedy = "Make fewer calls, by reading less often or looping inside the kernel."
        if in_python:
            further = "A host program in C would save Python's share, and not the driver's."
    return evidence.advice(
        "host-loop",
        "The host loop",
        message=(
            f"{opening} works for {duration(own_ms)} and the device for "
            f"{duration(evidence.busy_ms)}. Calls that do not wait take "
            f"{duration(calls_ms)}{looking}.{python}"
        ),
        remedy=remedy,
        further=further,
        costs_ms={"idle": cost_ms},
        bound_when="With a host that took no time",
        change=change,
    )
