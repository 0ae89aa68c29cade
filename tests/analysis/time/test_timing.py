import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.analysis.findings.timestamps import impossible_timestamps
from clviz.analysis.time.breakdown import timing_of
from clviz.analysis.time.clock import align
from clviz.model.events import STAMPS, Op
from tests.logs import log_of_columns as table
from tests.logs import log_of_words, uncovered_looks


@given(
    st.lists(
        st.tuples(
            st.sampled_from([Op.WRITE, Op.KERNEL, Op.READ]),
            st.integers(-5, 110),
            st.integers(0, 40),
        ),
        min_size=1,
    )
)
def test_each_instant_is_counted_once(commands):
    ops, starts, lengths = map(np.array, zip(*commands, strict=True))
    owner = np.full(100, "idle", "U6")
    for phase in ("read", "write", "kernel"):
        for op, start, length in commands:
            if op.name.lower() == phase:
                owner[max(start, 0) : max(start + length, 0)] = phase
    phases = timing_of(table(op=ops, start=starts, end=starts + lengths), 100, 100).phases_ms
    assert {name: round(ms * 1e6) for name, ms in phases.items()} == {
        name: (owner == name).sum() for name in phases
    }


@given(
    offset=st.integers(-(10**18), 10**18),
    drift_ppm=st.sampled_from([0, 50, -200]),
    seed=st.integers(0, 99),
)
def test_clocks_are_aligned_through_offset_and_drift(offset, drift_ppm, seed):
    calls = np.arange(3000) * 500_000
    true = calls + np.random.default_rng(seed).integers(0, 8000, len(calls))
    device = (true * (1 + drift_ppm / 1e6)).astype(np.int64) + offset
    stamps = {stamp: device + 1000 * index for index, stamp in enumerate(STAMPS)}
    log = align(
        table(op=[Op.KERNEL] * len(calls), call_start=calls, call_end=calls + 8000, **stamps)
    )
    aligned = log.rows
    error_ns = log.tables.clock_error_ns
    assert np.abs(aligned["queued"] - true).max() <= 2 * error_ns + 8000
    assert error_ns < 15_000
    assert np.abs(aligned["end"] - aligned["start"] - 1000).max() <= 2


@pytest.mark.parametrize(
    ("stamps", "resolution_ns", "words"),
    [
        ((0, 10, 900_000, 500_000), 1, "out of order"),
        ((0, 10, 20, 42_000_000), 1, "within a wall time"),
        ((0, 10, 20, 30), 1000, "resolution"),
        ((0, 10, 20, 5000), 1000, None),
    ],
)
def test_impossible_timestamps_are_flagged(stamps, resolution_ns, words):
    found = impossible_timestamps(
        table(op=[Op.KERNEL], **dict(zip(STAMPS, stamps, strict=True))), 1_000_000, resolution_ns
    )
    assert [words in finding.message for finding in found] == ([True] if words else [])


@pytest.mark.parametrize(
    "stamps", [(0, 0, 0, 0), (0, 0, 10**18 - 10**9, 10**18 - 10**9), (10**18 + 2000, 0, 5, 5)]
)
def test_an_untimed_unmap_does_not_spoil_the_clock(stamps):
    good = 10**18 + 50_000
    columns = {stamp: [stamps[index], good + 1000 * index] for index, stamp in enumerate(STAMPS)}
    events = table(
        op=[Op.UNMAP_WRITE, Op.KERNEL], call_start=[0, 48_000], call_end=[4000, 52_000], **columns
    )
    aligned = align(events).rows
    error_ns = align(events).tables.clock_error_ns
    assert (aligned["start"].tolist(), aligned["end"].tolist(), error_ns) == (
        [4000, 52_000],
        [4000, 53_000],
        2000,
    )
    assert "did not time 1 map" in impossible_timestamps(events, 100_000, 1000)[0].message


@pytest.mark.parametrize(
    ("calls", "uncovered"),
    [
        ("read! look:0", []),
        ("read look:0", [1]),
        ("read read! look:1", []),
        ("read! read look:1", [2]),  # blocking on the first read says nothing of the second
        ("read read wait:0 look:0 look:1", [4]),
        ("read look:0 finish! look:0", [1]),
    ],
)
def test_only_the_order_of_calls_decides_a_hazard(calls, uncovered):
    assert uncovered_looks(log_of_words(calls)).tolist() == uncovered
