"""The projection's arithmetic, on pipelines whose timing is known exactly.

Its accuracy on a device is a benchmark.
"""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.analysis.time.breakdown import timing_of
from clviz.model.errors import InputError
from clviz.model.events import EVENT, Op
from clviz.studies.projection import overlap_ms, project, streamed_bytes
from tests.logs import log_of_rows


@pytest.fixture(scope="module")
def runs(execute):
    return {
        mode: execute("square", items=1 << 19, stream=mode, repeats=3)
        for mode in ("serial", "double")
    }


def pipeline(pieces, slots, parts_ns):
    """The events of a device with one engine each for writes, kernels and reads."""
    events = np.zeros(3 * pieces, EVENT)
    engine_free = [0, 0, 0]
    queue_free = [0] * slots
    for row, event in enumerate(events):
        piece, part = divmod(row, 3)
        queue = piece % slots
        start = max(engine_free[part], queue_free[queue])
        engine_free[part] = queue_free[queue] = start + parts_ns[part]
        event["op"] = (Op.WRITE, Op.KERNEL, Op.READ)[part]
        event["round"] = piece
        event["queue"] = queue
        event["start"] = start
        event["end"] = start + parts_ns[part]
    return log_of_rows(events)


@given(
    parts_ns=st.tuples(*[st.integers(1000, 10**6)] * 3), mode=st.sampled_from(["serial", "double"])
)
def test_it_predicts_a_pipeline_ten_times_as_long(runs, parts_ns, mode):
    stream = runs[mode].plan.stream
    events = pipeline(stream.pieces, stream.slots, parts_ns)
    wall_ns = int(events.rows["end"].max())
    run = dataclasses.replace(
        runs[mode], events=events, timings=(timing_of(events, wall_ns, wall_ns),)
    )
    longer = pipeline(10 * stream.pieces, stream.slots, parts_ns)
    assert project(run, 10 * streamed_bytes(run)).wall_ms == pytest.approx(
        longer.rows["end"].max() / 1e6, rel=0.01
    )
    assert overlap_ms(events) == pytest.approx((stream.pieces * sum(parts_ns) - wall_ns) / 1e6)


@pytest.mark.parametrize("mode", ["serial", "double"])
def test_the_measured_size_gives_the_measured_time(runs, mode):
    projection = project(runs[mode], streamed_bytes(runs[mode]))
    assert projection.wall_ms == pytest.approx(runs[mode].timing.program_ms)
    assert projection.phases_ms == pytest.approx(runs[mode].program_timing.phases_ms)


def test_thirty_gigabytes_on_a_small_device(runs):
    projection = project(runs["double"], 30 * 10**9, 10**9)
    assert projection.pieces == 60
    assert projection.text.startswith("Projection, not a measurement")
    assert projection.wall_range_ms[0] <= projection.wall_ms <= projection.wall_range_ms[1]
    assert any("another size" in caveat for caveat in projection.caveats)


def test_refusals(execute, runs):
    with pytest.raises(InputError, match="Only a streamed run"):
        project(execute("square", items=16, repeats=1), 1 << 30)
    with pytest.raises(InputError, match="data size"):
        project(runs["double"], 0)
    with pytest.raises(InputError, match="no room"):
        project(runs["double"], 1 << 30, 4)
