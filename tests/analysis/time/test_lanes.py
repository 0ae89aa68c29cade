import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.analysis.time.lanes import (
    KINDS,
    Lane,
    build_lanes,
    extent_ns,
    opening_view_ns,
)
from clviz.analysis.time.ordering import find_handover
from clviz.model.events import EventLog, Op, is_command
from tests.logs import copy_of

slices = st.lists(
    st.tuples(st.integers(0, 500), st.integers(0, 200), st.integers(0, 2)), max_size=30
)


def lane_of(triples, offset_ns=0):
    starts, lengths, kinds = np.array(triples, np.int64).reshape(-1, 3).T
    return Lane(
        "queue",
        "queue",
        np.arange(len(starts)),
        kinds,
        starts + offset_ns,
        starts + lengths + offset_ns,
    )


@given(slices, st.sampled_from([0, 10**12]), st.integers(1, 900))
def test_coverage_is_the_overlap_with_each_bin(triples, offset_ns, bins):
    edges = np.linspace(-10.5, 600.25, bins + 1) + offset_ns
    near = edges - offset_ns
    expected = np.zeros((len(KINDS), bins))
    for start, length, kind in triples:
        expected[kind] += np.diff(np.clip(near, start, start + length)) / np.diff(near)
    np.testing.assert_allclose(lane_of(triples, offset_ns).coverage(edges), expected, atol=1e-9)


@given(slices, st.integers(0, 700), st.integers(0, 100))
def test_within_finds_every_slice_that_touches(triples, left, width):
    lane = lane_of(triples)
    touching = {
        row
        for row, (start, length, _) in enumerate(triples)
        if start <= left + width and start + length >= left
    }
    assert set(lane.rows[lane.within(left, left + width)]) == touching
    assert (lane.within(left, left + width, limit=2) is None) == (len(touching) > 2)


def test_overlapping_slices_are_stacked_up_to_a_limit():
    lane = lane_of([(0, 10, 0), (2, 10, 0), (4, 10, 0), (10, 5, 0)])
    assert lane.stack(np.arange(4), 3) == [0, 1, 2, 0]
    assert lane.stack(np.arange(4), 2) is None


def test_the_device_lane_covers_the_busy_time(execute):
    run = execute("hh-step", steps=40, reference="off")
    host, queue, device = lanes = build_lanes(run.events)
    assert (
        len(host.rows) == len(run.events) and len(queue.rows) == is_command(run.events.rows).sum()
    )
    left, right = extent_ns(lanes)
    kernel_ms = (
        device.coverage(np.linspace(left, right, 101))[KINDS.index("kernel")].mean()
        * (right - left)
        / 1e6
    )
    assert kernel_ms == pytest.approx(run.timing.phases_ms["kernel"], rel=0.01)
    first, last = opening_view_ns(run.events)
    assert left <= first < last < first + (right - left) / 2


def test_each_queue_has_a_device_lane(execute):
    events = copy_of(execute("hh-step", steps=4, reference="off").events)
    events.rows["queue"][events.rows["op"] == Op.READ] = 1
    lanes = build_lanes(events)
    assert [lane.name for lane in lanes] == ["host", "queue", "device, queue 1", "device, queue 2"]
    assert lanes[3].kind_names == ["read"]
    assert opening_view_ns(events) is None


def test_no_events_give_empty_lanes():
    assert extent_ns(build_lanes(EventLog())) == (0, 1)


@pytest.mark.parametrize("host_memory", ["pageable", "mapped"])
@pytest.mark.parametrize(
    ("locking", "finish", "waited"),
    [
        ("all", "never", True),
        ("vout", "never", True),
        ("events", "never", True),
        ("none", "step", True),
        ("none", "end", False),
    ],
)
def test_a_handover_pairs_a_look_with_its_read(execute, locking, finish, waited, host_memory):
    run = execute(
        "hh-step",
        steps=12,
        locking=locking,
        finish=finish,
        host_memory=host_memory,
        reference="off",
    )
    handover = find_handover(run.events, 5, "m")
    look = run.events.rows[handover.look_row]
    read = run.events.rows[handover.read_row]
    buffer = run.events.subject(handover.read_row)
    assert (look["op"], look["round"], read["round"], buffer) == (Op.LOOK, 5, 5, "m")
    assert handover.waited == waited
    assert find_handover(run.events, 12, "m") is None
    assert find_handover(run.events, 5, "absent") is None


def test_a_step_inside_a_chunk_belongs_to_its_round(execute):
    run = execute("hh-loop", items=8, steps=3000, reference="off")
    assert run.plan.rounds > 1
    handover = find_handover(run.events, run.plan.chunk + 1, "Vout")
    assert run.events.rows["round"][handover.read_row] == 1
