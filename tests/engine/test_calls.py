"""The modes really change the OpenCL calls, and the times add up."""

import numpy as np
import pytest

from clviz.model.events import Op, is_command


def calls(run, number):
    rows = run.events.rows[run.events.rows["round"] == number]
    return " ".join(Op(row["op"]).name.lower() + "!" * bool(row["blocking"]) for row in rows)


@pytest.mark.parametrize(
    ("choices", "wanted"),
    [
        ({"locking": "all"}, "kernel read! read! read! read! look"),
        ({"locking": "vout"}, "kernel read read read read! look"),
        ({"locking": "none"}, "kernel read read read read look"),
        ({"locking": "events"}, "kernel read read read read wait! look"),
        ({"locking": "none", "finish": "step"}, "kernel read read read read finish! look"),
        (
            {"locking": "vout", "host_memory": "mapped"},
            f"kernel {'map_read ' * 3}map_read! look{' unmap_read' * 4}",
        ),
    ],
)
def test_one_step_makes_these_calls(execute, choices, wanted):
    assert calls(execute("hh-step", steps=30, **choices), 5) == wanted


def test_vout_is_the_read_that_blocks(execute):
    events = execute("hh-step", steps=30, locking="vout").events
    blocking = np.flatnonzero((events.rows["op"] == Op.READ) & events.rows["blocking"])
    assert {events.subject(row) for row in blocking} == {"Vout"}


def test_events_mode_runs_ahead_of_its_looks(execute):
    events = execute("hh-step", steps=30, locking="events").events.rows
    first_look = np.flatnonzero(events["op"] == Op.LOOK)[0]
    assert (events["op"][:first_look] == Op.KERNEL).sum() == 8


@pytest.mark.parametrize("locking", ["all", "none", "events"])
def test_phases_and_host_split_sum_to_the_wall_time(execute, locking):
    run = execute("hh-step", steps=200, locking=locking, repeats=4)
    assert len(run.timings) == 4
    assert run.timing.wall_ms == pytest.approx(run.wall_quartiles_ms.median)
    for timing in (run.timing, *run.timings):
        assert sum(timing.phases_ms.values()) == pytest.approx(timing.wall_ms)
        assert sum(timing.host_ms.values()) == pytest.approx(timing.wall_ms)
        assert min(*timing.phases_ms.values(), *timing.host_ms.values()) >= 0
    assert set(run.setup_ms) == {"context", "build", "allocation", "warm-up"}


def test_device_and_host_share_one_clock(execute):
    run = execute("hh-step", steps=200)
    commands = run.events.rows[is_command(run.events.rows)]
    slack = 2 * run.events.tables.clock_error_ns + 2000
    assert len(commands) == 5 + 5 * 200
    assert (commands["queued"] >= commands["call_start"] - slack).all()
    assert (commands["queued"] <= commands["call_end"] + slack).all()


def test_without_finish_the_clock_stops_before_the_work(execute):
    early = execute("hh-loop", steps=4000, locking="none", reference="off")
    honest = execute("hh-loop", steps=4000, locking="none", finish="end", reference="off")
    assert early.timing.apparent_ms < early.timing.wall_ms
    assert "clock-stopped-early" in [finding.kind for finding in early.findings]
    assert honest.timing.apparent_ms == honest.timing.wall_ms
    assert "clock-stopped-early" not in [finding.kind for finding in honest.findings]


def test_a_write_past_the_end_is_found_in_an_ordinary_run(execute, request):
    run = execute(
        request.config.rootpath / "tests/data/faults/no_bounds_guard.bad.cl",
        items=1000,
        work_group=64,
    )
    assert (run.verdict, run.findings[0].kind, run.findings[0].item, run.findings[0].count) == (
        "unsafe",
        "out-of-bounds",
        1000,
        24,
    )


def test_a_streamed_run_is_credited_with_its_own_bytes(execute):
    from clviz.analysis.diagnosis.evidence import Evidence

    evidence = Evidence(
        execute("square", items=1_000_000, stream="double", stream_mib=2, repeats=1)
    )
    assert (evidence.written.size_bytes, evidence.read.size_bytes) == (4_000_000, 4_000_000)


@pytest.mark.gpu
def test_a_gpu_runs_its_largest_work_group(execute, engine):
    most = next(device for device in engine.devices() if device.kind == "gpu").max_work_group
    assert execute("square", device="gpu", work_group=most).verdict == "ok"
