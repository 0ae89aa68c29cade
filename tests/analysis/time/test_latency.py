import numpy as np

from clviz.analysis.time.latency import STAGES, latencies
from clviz.model.events import EventLog, Op
from tests.logs import log_of_columns


def test_each_stage_and_phase_has_a_distribution(execute):
    run = execute("hh-step", steps=30, reference="off")
    found = {(each.stage, each.phase): each for each in latencies(run.events)}
    assert list(found) == [
        (stage, phase) for stage in STAGES for phase in ("write", "kernel", "read")
    ]
    kernels = run.events.of(Op.KERNEL)
    running = found[("start", "end"), "kernel"]
    assert running.quartiles_ns.median == np.median(kernels["end"] - kernels["start"])
    assert (
        running.edges_log_ns[0] <= np.log10(running.quartiles_ns.median) <= running.edges_log_ns[-1]
    )
    assert all(each.counts.sum() + each.unresolved == each.commands for each in found.values())


def test_times_that_a_log_axis_cannot_show_are_counted_apart():
    events = log_of_columns(op=[Op.KERNEL] * 3, end=(0, -5, 1000))
    waiting, _, running = latencies(events)
    assert (waiting.unresolved, len(waiting.counts)) == (3, 0)
    assert (running.unresolved, running.counts.tolist(), running.edges_log_ns[0]) == (2, [1], 3)


def test_no_events_give_no_distributions():
    assert latencies(EventLog()) == []
