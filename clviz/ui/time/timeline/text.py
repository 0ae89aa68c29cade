"""The timeline's words: slice labels, tooltips, and what happened between a read and a look."""

from clviz.analysis.time.ordering import Handover
from clviz.model.events import COMMANDS, STAMPS, TRANSFERS, EventLog, Op, phase_of
from clviz.model.units import duration
from clviz.ui.charts.axes import instant
from clviz.ui.charts.base import tip_table


def span_text(ns: float) -> str:
    return duration(ns / 1e6) if ns else "0 ns"


def event_title(log: EventLog, row: int) -> str:
    event = log.rows[row]
    steps = log.tables.rounds.text(int(event["round"]))
    if not steps or phase_of(int(event["op"])) == "write":
        return log.describe(row)
    return f"{log.describe(row)} · {steps}"


def slice_labels(log: EventLog, row: int) -> list[str]:
    """From the fullest to the shortest."""
    op = log.rows[row]["op"]
    name = log.describe(row)
    shortest = name.split()[0]
    if op in TRANSFERS:
        shortest = log.subject(row)
    elif op == Op.DRAIN:
        shortest = "drain"
    return [event_title(log, row), name, shortest]


def event_tip(log: EventLog, row: int) -> str:
    event = log.rows[row]
    start_ns = int(event["call_start"])
    end_ns = int(event["call_end"])
    call = "host, blocked" if event["blocking"] else "host"
    lines = [(call, instant(start_ns, 100), f"for {span_text(end_ns - start_ns)}")]
    if event["op"] not in COMMANDS or not log.tables.device_timed:
        return tip_table(event_title(log, row), lines)
    stamps_ns = [int(event[stamp]) for stamp in STAMPS]
    lines.append((STAMPS[0], instant(stamps_ns[0], 100), ""))
    for stamp, before_ns, ns in zip(STAMPS[1:], stamps_ns, stamps_ns[1:], strict=False):
        sign = "+" if ns >= before_ns else ""
        lines.append((stamp, instant(ns, 100), sign + span_text(ns - before_ns)))
    note = f"Device and host clocks are aligned to ±{span_text(log.tables.clock_error_ns)}."
    return tip_table(event_title(log, row), lines, note)


def launch_text(log: EventLog, row: int) -> str:
    """Such as "Launch 3 of blur: 640 × 480 items in groups of 16 × 16, for 1.2 ms"."""
    event = log.rows[row]
    kernel = log.tables.kernels[int(event["target"])]
    text = f"Launch {log.launch_number(row):,} of {kernel.name}"
    if kernel.global_size:
        text += f": {' × '.join(f'{side:,}' for side in kernel.global_size)} items"
    if kernel.local_size:
        text += f" in groups of {' × '.join(map(str, kernel.local_size))}"
    if log.tables.device_timed:
        text += f", for {span_text(int(event['end'] - event['start']))}"
    return f"{text}."


def handover_text(log: EventLog, handover: Handover) -> str:
    gap = span_text(abs(handover.gap_ns))
    name = log.subject(handover.read_row)
    if handover.waited:
        text = f"the host waited for the read of {name}, and then looked."
    elif abs(handover.gap_ns) <= log.tables.clock_error_ns:
        text = (
            f"the host did not wait for the read of {name}. "
            "The two are too close for the clocks to order."
        )
    elif handover.gap_ns > 0:
        text = f"the host looked at {name} {gap} before its read ended."
    else:
        text = (
            f"the read of {name} ended {gap} before the look, "
            "but with no wait its data may come later."
        )
    if steps := log.tables.rounds.text(int(log.rows["round"][handover.read_row])):
        text = f"{steps}: {text}"
    return text[0].upper() + text[1:]
