"""The host loop: the device is ready, and the host is still busy."""

from clviz.analysis.diagnosis.advice import Advice, Change
from clviz.analysis.diagnosis.evidence import Evidence
from clviz.model.units import duration, percent


def advise(e: Evidence) -> Advice | None:
    own_ms = e.host_own_ms - e.copying_in_ms  # copying into a mapped buffer is a transfer
    calls_ms = e.host_ms["enqueue"]
    look_ms = e.host_ms["look"] - e.copying_in_ms
    # The logging between calls is all Python. Of each call, only the crossing into the driver is.
    crossing_ms = min(calls_ms, e.commands * e.limits.launch.python_us / 1e3) if e.limits else 0.0
    python_ms = e.host_ms["recording"] + crossing_ms
    sets_the_pace = own_ms > e.wall_ms / 2 and own_ms > e.busy_ms
    mostly_idle = e.idle_ms > e.busy_ms  # a driver may run the kernel inside the host's call
    opening = (
        "The host loop is the limit, not the device. The host"
        if sets_the_pace and mostly_idle
        else "The host"
    )
    looking = f", and using the data {duration(look_ms)}" if look_ms > 0.01 * own_ms else ""
    cost_ms = min(own_ms, e.idle_ms - e.copying_in_ms)
    change = (
        e.more_items(e.wall_ms / max(e.computing_ms + look_ms, 1e-6)) if sets_the_pace else None
    )
    if e.plan.rounds == 1:
        remedy = "The run is too short to outweigh its few calls. Give it more items, and time it with several repeats."
    elif look_ms > own_ms / 2:
        remedy = (
            "Look at less data in each step, or keep the history on the device and read it once."
        )
    elif e.stages and e.plan.locking in ("none", "events") and e.read.count >= e.launches > 1:
        remedy = "Use pinned memory: the driver has extra work for each read into pageable memory that does not block."
        change = Change(
            label="pinned memory",
            choices={"host_memory": "pinned"},
            predicted_ms=e.after_saving(cost_ms),
        )
    else:
        remedy = (
            "Make fewer calls, by reading less often or looping inside the kernel. "
            "A host program in C would save Python's share, and not the driver's."
        )
    return e.advice(
        "host-loop",
        "The host loop",
        message=(
            f"{opening} works for {duration(own_ms)} and the device for {duration(e.busy_ms)}. "
            f"Calls that do not wait take {duration(calls_ms)}{looking}. "
            f"Python's share is at least {duration(python_ms)}, {percent(python_ms, e.wall_ms)} of the run."
        ),
        remedy=remedy,
        costs_ms={"idle": cost_ms},
        bound_when="With a host that took no time",
        change=change,
    )
