import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clviz.analysis.time.breakdown import timing_of
from clviz.analysis.time.replay import Playback, nearest_speed, speed_text, speeds, why_not
from clviz.model.events import EVENT, EventLog, Op
from tests.logs import log_of_rows

COMMANDS = st.tuples(
    st.sampled_from((Op.WRITE, Op.KERNEL, Op.READ)), st.integers(-5, 120), st.integers(0, 40)
)


@given(st.lists(COMMANDS, max_size=20), st.integers(0, 100))
def test_the_breakdown_counts_each_instant_so_far_once(safe, commands, ns):
    events = np.zeros(len(commands), EVENT)
    busy = {op: set() for op in (Op.KERNEL, Op.WRITE, Op.READ)}
    for event, (op, start, length) in zip(events, commands, strict=True):
        event["op"] = op
        event["start"] = start
        event["end"] = start + length
        busy[op] |= set(range(start, start + length)) & set(range(ns))
    kernel, write, read = busy.values()
    counted = {"kernel": kernel, "write": write - kernel, "read": read - write - kernel}
    counted["idle"] = set(range(ns)) - kernel - write - read
    phases_ms = (
        Playback(dataclasses.replace(safe, events=log_of_rows(events))).timing_at(ns).phases_ms
    )
    assert {phase: round(ms * 1e6) for phase, ms in phases_ms.items()} == {
        p: len(at) for p, at in counted.items()
    }


@pytest.mark.parametrize("locking", ["all", "none", "events"])
def test_a_real_run_plays_from_nothing_to_what_was_measured(execute, locking):
    run = execute("hh-step", steps=200, items=16, locking=locking, repeats=3)
    playback = Playback(run)
    assert playback.rows_at("Vout", 0) == playback.steps_at(0) == 0
    assert playback.rows_at("Vout", playback.wall_ns) == playback.steps_at(playback.wall_ns) == 200
    assert playback.timing_at(playback.wall_ns).phases_ms == pytest.approx(
        run.timings[run.shown_repeat].phases_ms
    )
    looks = run.events.of(Op.LOOK)
    ns = int(looks["call_end"][99])
    assert (playback.rows_at("Vout", ns - 1), playback.rows_at("Vout", ns)) == (99, 100)
    assert playback.timing_at(ns).phases_ms == pytest.approx(
        timing_of(run.events, ns, ns).phases_ms
    )


def test_an_output_that_is_read_once_appears_when_the_host_looks(execute):
    playback = Playback(execute("square", items=1000))
    output = next(iter(playback.run.records))
    assert (
        playback.rows_at(output, playback.wall_ns // 10),
        playback.rows_at(output, playback.wall_ns),
    ) == (0, 1)


@given(st.integers(1, 10**14), st.integers(1, 10**7))
def test_any_run_has_real_time_and_a_speed_that_takes_about_ten_seconds(wall_ns, rounds):
    offered = speeds(wall_ns, rounds)
    assert 1 in offered
    assert offered == sorted(set(offered))
    assert 6 < wall_ns / 1e9 / nearest_speed(offered, wall_ns / 1e10) < 16


def test_words(safe):
    assert [speed_text(speed) for speed in (0.002, 1, 5)] == [
        "500× slower",
        "real time",
        "5× faster",
    ]
    assert why_not(safe) == ""
    assert "no run" in why_not(None)
    assert "timestamps" in why_not(dataclasses.replace(safe, events=EventLog()))
