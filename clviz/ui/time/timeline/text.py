"""The timeline's words: slice labels, tooltips, and what happened between a read and a look."""

import numpy as np

from clviz.analysis.time.lanes import Handover
from clviz.model.events import STAMPS, Op, describe, phase_of
from clviz.model.plan import Plan
from clviz.model.run import Run
from clviz.model.units import duration
from clviz.ui.time.canvas import instant, tip_table


def span_text(ns: float) -> str:
    return duration(ns / 1e6) if ns else "0 ns"


def steps_text(plan: Plan, number: int) -> str:
    """The steps of one round, or nothing for a kernel that has no steps."""
    if plan.stream:
        return f"piece {number:,}"
    first = number * plan.chunk
    last = plan.steps_after(number + 1) - 1
    if plan.steps == 1:
        return ""
    return f"step {first:,}" if last <= first else f"steps {first:,}–{last:,}"


def event_title(plan: Plan, event: np.void) -> str:
    steps = "" if phase_of(int(event["op"])) == "write" else steps_text(plan, int(event["round"]))
    return " · ".join(filter(None, (_name(plan, event), steps)))


def slice_labels(plan: Plan, event: np.void) -> list[str]:
    """From the fullest to the shortest."""
    name = _name(plan, event)
    first, *rest = name.split()
    is_transfer = phase_of(int(event["op"])) in ("read", "write")
    return [
        event_title(plan, event),
        name,
        " ".join(rest) if is_transfer else "drain" if first == "queue" else first,
    ]


def _name(plan: Plan, event: np.void) -> str:
    return (
        "fill mapped input"
        if event["op"] == Op.LOOK and event["needs"] < 0
        else describe(plan, event)
    )


def event_tip(run: Run, row: int) -> str:
    event = run.events[row]
    start_ns = int(event["call_start"])
    end_ns = int(event["call_end"])
    call = "host, blocked" if event["blocking"] else "host"
    rows = [(call, instant(start_ns, 100), f"for {span_text(end_ns - start_ns)}")]
    if phase_of(int(event["op"])) is None:
        return tip_table(event_title(run.plan, event), rows)
    stamps_ns = [int(event[stamp]) for stamp in STAMPS]
    for index, (stamp, ns) in enumerate(zip(STAMPS, stamps_ns, strict=True)):
        gain_ns = ns - stamps_ns[index - 1]
        rows.append(
            (
                stamp,
                instant(ns, 100),
                f"{'+' * (gain_ns >= 0)}{span_text(gain_ns)}" if index else "",
            )
        )
    note = f"Device and host clocks are aligned to ±{span_text(run.clock_error_ns)}."
    return tip_table(event_title(run.plan, event), rows, note)


def handover_text(run: Run, handover: Handover) -> str:
    read = run.events[handover.read_row]
    gap = span_text(abs(handover.gap_ns))
    name = describe(run.plan, read).partition(" ")[2]
    steps = steps_text(run.plan, int(read["round"]))
    if handover.waited:
        text = f"the host waited for the read of {name}, and then looked."
    elif abs(handover.gap_ns) <= run.clock_error_ns:
        text = f"the host did not wait for the read of {name}. The two are too close for the clocks to order."
    elif handover.gap_ns > 0:
        text = f"the host looked at {name} {gap} before its read ended."
    else:
        text = f"the read of {name} ended {gap} before the look, but with no wait its data may come later."
    text = f"{steps}: {text}" if steps else text
    return text[0].upper() + text[1:]
