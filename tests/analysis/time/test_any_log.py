"""The analysis of logs that no plan could make: threads, out-of-order queues, two devices."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.analysis.findings.hazards import early_looks
from clviz.analysis.findings.timestamps import impossible_timestamps
from clviz.analysis.time.breakdown import timing_of
from clviz.analysis.time.clock import align
from clviz.analysis.time.lanes import build_lanes
from clviz.analysis.time.latency import latencies
from clviz.analysis.time.ordering import find_handover, known_complete
from clviz.model.events import COMMANDS, HostThread, LoggedBuffer, LoggedKernel, Op, Queue
from clviz.store.consistency import check_log
from clviz.store.exports.chrome_trace import LogTrace
from tests.logs import copy_of, log_of_calls, log_of_words, uncovered_looks

MS = 1_000_000
IN_ORDER = Queue()
OUT_OF_ORDER = Queue(in_order=False)


def call(op, thread, began_ms, returned_ms, **more):
    times = {"call_start": began_ms * MS, "call_end": returned_ms * MS}
    return {"op": op, "thread": thread, **times, **more}


def command(op, thread, queue, target, began_ms, ran_ms, **more):
    stamps = {"queued": began_ms * MS, "submit": began_ms * MS}
    stamps |= {"start": ran_ms[0] * MS, "end": ran_ms[1] * MS}
    return call(op, thread, began_ms, began_ms + 1, queue=queue, target=target, **stamps, **more)


@pytest.fixture
def program():
    """A loader thread feeds a GPU out of order, while the main thread uses a CPU and looks."""
    calls = [
        command(Op.WRITE, 1, 0, 0, 0, (1, 11), size_bytes=4000),
        command(Op.FILL, 0, 1, 2, 0, (1, 3), size_bytes=64),
        command(Op.KERNEL, 1, 0, 0, 2, (11, 41), on=[0]),
        command(Op.KERNEL, 0, 1, 1, 2, (5, 15)),
        command(Op.KERNEL, 1, 0, 2, 4, (21, 61), on=[0]),
        command(Op.BARRIER, 1, 0, 0, 6, (61, 61)),
        command(Op.COPY, 1, 0, 1, 8, (61, 66), size_bytes=1000),
        command(Op.READ, 1, 0, 1, 10, (66, 76), size_bytes=1000, on=[6]),
        call(Op.FINISH, 1, 12, 80, blocking=True),
        call(Op.LOOK, 0, 50, 55, on=[7]),
        call(Op.LOOK, 0, 90, 95, on=[7]),
    ]
    log = log_of_calls(
        calls,
        threads=[HostThread(name="main"), HostThread(name='"loader"')],
        queues=[Queue(device="GPU", in_order=False), Queue(device="CPU")],
        kernels=[LoggedKernel(name=name) for name in ("blur", "count", "blur")],
        buffers=[
            LoggedBuffer(name="frame", size_bytes=4000, kind="image"),
            LoggedBuffer(name="tile", size_bytes=1000, parent=0),
            LoggedBuffer(name="sums", size_bytes=64, kind="svm"),
        ],
    )
    check_log(log)
    return log


def test_the_phases_count_each_instant_once(program):
    timing = timing_of(program, 100 * MS, 100 * MS)
    assert timing.phases_ms == {"kernel": 56, "write": 9, "read": 10, "idle": 25}
    assert timing.host_ms == {"enqueue": 6, "blocked": 63, "look": 10, "recording": 21}


def test_kernels_and_transfers_are_summed_by_name(program):
    timing = timing_of(program, 100 * MS, 100 * MS)
    assert [tuple(dict(kernel).values()) for kernel in timing.kernels] == [
        ("blur", 2, 70, 35),
        ("count", 1, 10, 10),
    ]
    assert [tuple(dict(transfer).values()) for transfer in timing.transfers] == [
        ("frame", "write", 1, 4000, 10),
        ("sums", "fill", 1, 64, 2),
        ("tile", "copy", 1, 1000, 5),
        ("tile", "read", 1, 1000, 10),
    ]


def test_each_thread_and_queue_has_a_lane(program):
    lanes = {lane.name: sorted(lane.rows) for lane in build_lanes(program)}
    assert lanes == {
        "main": [1, 3, 9, 10],
        '"loader"': [0, 2, 4, 5, 6, 7, 8],
        "queue": list(range(8)),
        "device, queue 1": [0, 2, 4, 5, 6, 7],
        "device, queue 2": [1, 3],
    }


def test_latency_covers_every_kind_of_work(program):
    running = [each for each in latencies(program) if each.stage == ("start", "end")]
    assert {each.phase: each.commands for each in running} == {"write": 3, "kernel": 3, "read": 1}


def test_another_threads_finish_counts_once_it_has_returned(program):
    assert uncovered_looks(program).tolist() == [9]
    [finding] = early_looks(program)
    assert (finding.kind, finding.output, finding.count) == ("read-before-complete", "tile", 1)
    handover = find_handover(program, 0, "tile")
    assert (handover.look_row, handover.gap_ns, handover.waited) == (9, 26 * MS, False)


def test_the_trace_names_every_call_and_overlaps_nothing(program):
    events = [json.loads(line) for block in LogTrace(program, 1).blocks() for line in block]
    slices = [event for event in events if event["ph"] == "X"]
    assert len(slices) == 11 + 2 * 8
    assert {"fill sums", "copy tile", "barrier", "kernel blur"} < {each["name"] for each in slices}
    tracks = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {"main", '"loader"', "device, queue 1, lane 2", "device, queue 2"} < tracks


def test_each_device_has_its_own_clock(program):
    driver = copy_of(program)
    for stamp in ("queued", "submit", "start", "end"):
        driver.rows[stamp][:8] += np.where(driver.rows["queue"][:8], 10**15, -(10**12))
    aligned = align(driver)
    error_ns = aligned.tables.clock_error_ns
    assert np.abs(aligned.rows["end"] - program.rows["end"]).max() <= error_ns <= MS
    assert impossible_timestamps(driver, 100 * MS, 1) == []


@pytest.mark.parametrize(
    ("calls", "in_order", "out_of_order"),
    [
        ("read read! look:0", True, False),
        ("read finish look:0", True, True),
        ("read finish@1 look:0", False, False),
        ("read wait:0 look:0", True, True),
        ("read kernel wait:1 look:0", True, False),
        ("read kernel:0 wait:1 look:0", True, True),
        ("read kernel@1:0 finish@1 look:0", True, True),
        ("read kernel kernel@1:1 read!@1:2 look:0", True, False),
        ("read marker wait:1 look:0", True, True),
        ("read kernel marker:1 wait:2 look:0", True, False),
        ("read barrier read! look:0", True, True),
        ("read marker read! look:0", True, False),
        ("read kernel barrier:1 read! look:0", True, False),
        ("read barrier look:0", False, False),
    ],
)
def test_what_covers_a_read(calls, in_order, out_of_order):
    for queue, covered in ((IN_ORDER, in_order), (OUT_OF_ORDER, out_of_order)):
        assert (not len(uncovered_looks(log_of_words(calls, queues=[queue] * 2)))) == covered


@st.composite
def random_logs(draw):
    calls = []
    for row in range(draw(st.integers(1, 12))):
        op = draw(st.sampled_from([Op.READ, Op.KERNEL, Op.MARKER, Op.BARRIER, Op.WAIT, Op.FINISH]))
        earlier = [number for number in range(row) if calls[number]["op"] in COMMANDS]
        on = set()
        if earlier and op != Op.FINISH:
            on = draw(st.sets(st.sampled_from(earlier), max_size=2))
        blocking = op not in COMMANDS or (op == Op.READ and draw(st.booleans()))
        queue = draw(st.integers(0, 1))
        calls.append({"op": op, "blocking": blocking, "queue": queue, "on": sorted(on)})
    return calls, [draw(st.sampled_from([IN_ORDER, OUT_OF_ORDER])) for _ in range(2)]


@given(random_logs())
def test_the_quick_ordering_agrees_with_the_rules_taken_one_by_one(drawn):
    calls, queues = drawn
    before = []  # for each row, all that must be complete when it is
    for row, each in enumerate(calls):
        direct = set(each["on"])
        fence = each["op"] in (Op.MARKER, Op.BARRIER, Op.FINISH) and not each["on"]
        for number, other in enumerate(calls[:row]):
            same_queue = other["queue"] == each["queue"] and Op.WAIT not in (
                each["op"],
                other["op"],
            )
            ordered = queues[each["queue"]].in_order or fence or other["op"] == Op.BARRIER
            if same_queue and ordered:
                direct.add(number)
        before.append({row}.union(*(before[number] for number in direct)))
    known = known_complete(log_of_calls(calls, queues=queues))
    for row in range(len(calls)):
        waits = [n + 1 for n, each in enumerate(calls) if each["blocking"] and row in before[n]]
        assert min(known[row], 99) == min(waits, default=99)
