"""Streamed runs, through the ordinary call."""

import dataclasses
import threading

import numpy as np
import pytest

from clviz.engine.client import Engine
from clviz.engine.measure import Measurement, measure
from clviz.engine.method import Method
from clviz.model.errors import InputError, StoppedError
from clviz.model.events import Op
from clviz.model.spec import Spec
from clviz.planning.names import make_build
from clviz.planning.planner import make_plan
from clviz.reader.load import load_program
from clviz.runs import running
from clviz.runs.preparing import prepare
from clviz.studies.projection import overlap_ms
from tests.logs import uncovered_looks

GATHER = {"items": 300_003, "params": {"region": 10_001}}
SOURCE = """
kernel void label(global const float *weights, global float *value, global long *place,
                  long first, int count) {
    int i = get_global_id(0);
    if (i < count + OVER) { value[i] += weights[(first + i) % 3]; place[i] = first + i; }
}
"""
MANIFEST = """
source = "label.cl"
defaults = { items = 200001, work_group = 64 }
defines = { OVER = 0 }
launches = [{ kernel = "label", pad = true }]
stream = { split = ["value", "place"], offset = "first" }
[args]
weights = { role = "input", length = 3, init = "ramp" }
value = { role = "inout", init = 10 }
place = { role = "output", type = "long" }
first = { role = "scalar", type = "long", value = 0 }
count = { role = "scalar", type = "int", value = "items" }
"""


@pytest.fixture
def manifest(tmp_path):
    def write(old="", new=""):
        assert old in MANIFEST
        (tmp_path / "label.cl").write_text(SOURCE)
        (tmp_path / "label.toml").write_text(MANIFEST.replace(old, new))
        return tmp_path / "label.toml"

    return write


def plan_on(engine, device_changes, **choices):
    """A plan for the real CPU, as if its limits were lower."""
    program, spec = load_program(Spec.of(device="cpu", **choices))
    device = prepare(engine, program, spec.but(stream="off", items=1)).plan.device
    built, _ = engine.build(make_build(program, spec, device), program.source)
    return program, make_plan(program, spec, device.model_copy(update=device_changes), built)


@pytest.mark.parametrize(
    ("mode", "host_memory"), [("serial", "pageable"), ("double", "pageable"), ("double", "pinned")]
)
@pytest.mark.parametrize(
    ("kernel", "choices"),
    [
        ("gather", GATHER),
        ("square", {"items": 1_000_003, "record_mib": 1}),
        ("search-packed", {"items": 1001}),
        ("search-tiles", {"items": 1001}),
    ],
)
def test_results_equal_the_whole_run(execute, kernel, choices, mode, host_memory):
    whole = execute(kernel, repeats=1, **choices)
    run = execute(kernel, stream=mode, stream_mib=1, host_memory=host_memory, repeats=2, **choices)
    assert run.verdict == "ok", run.findings
    assert run.plan.stream.pieces > 2
    assert run.plan.stream.device_bytes <= 1 << 20
    for name, record in whole.records.items():
        np.testing.assert_array_equal(run.records[name], record)
    assert sum(run.timing.phases_ms.values()) == pytest.approx(run.timing.wall_ms)
    assert sum(run.timing.host_ms.values()) == pytest.approx(run.timing.wall_ms)


def test_resident_inputs_inouts_and_offsets(execute, manifest):
    run = execute(manifest(), stream="double", stream_mib=1, repeats=2)
    np.testing.assert_array_equal(run.records["place"][0], np.arange(200_001))
    np.testing.assert_array_equal(run.records["value"][0], 10 + np.arange(200_001) % 3)
    writes = run.events.of(Op.WRITE)
    assert np.bincount(writes["target"]).tolist() == [1, run.plan.stream.pieces]


def test_an_overrun_of_a_piece_is_found(execute, manifest):
    run = execute(manifest(), stream="double", stream_mib=1, defines={"OVER": 1})
    assert run.verdict == "unsafe"
    assert "a piece's length" in run.findings[0].message


def test_double_alternates_queues_and_runs_ahead(execute):
    events = execute("gather", stream="double", stream_mib=1, repeats=1, **GATHER).events
    kernels, waits = (events.of(op) for op in (Op.KERNEL, Op.WAIT))
    assert kernels["queue"].tolist() == [piece % 2 for piece in range(len(kernels))]
    assert (kernels["call_end"][1:] <= waits["call_start"][:-1]).all()


def test_serial_never_overlaps(execute):
    events = execute("gather", stream="serial", stream_mib=1, repeats=1, **GATHER).events
    assert not events.rows["queue"].any()
    assert overlap_ms(events) == 0


def test_a_wait_on_one_queue_does_not_cover_the_other(execute):
    events = execute("gather", stream="double", stream_mib=1, repeats=1, **GATHER).events
    assert not len(uncovered_looks(events))
    last_but_one = np.flatnonzero(events.rows["op"] == Op.WAIT)[-2]
    others = events.dependencies[events.dependencies["row"] != last_but_one]
    uncovered = uncovered_looks(dataclasses.replace(events, dependencies=others))
    assert events.rows["round"][uncovered].tolist() == [events.rows["round"][last_but_one]]


def test_data_larger_than_the_device(engine):
    small = {"global_bytes": 2 << 20, "max_alloc_bytes": 256 << 10}
    with pytest.raises(InputError, match="--stream double"):
        plan_on(engine, small, kernel="square")
    program, plan = plan_on(engine, small, kernel="square", stream="double")
    assert plan.stream.device_bytes <= 1 << 20
    measurement = Measurement(plan)
    measure(engine, program, measurement, Method())
    np.testing.assert_allclose(
        measurement.records["y"][0], np.linspace(-1, 1, plan.items) ** 2, atol=1e-6
    )
    assert measurement.share_done == 1
    with pytest.raises(InputError, match="Use pageable"):
        plan_on(
            engine,
            small | {"shares_host_memory": False},
            kernel="square",
            stream="double",
            host_memory="pinned",
        )


@pytest.mark.parametrize(("items", "pieces"), [(1, 1), (3, 3), (1000, 8)])
def test_with_no_cap_small_data_is_still_cut(execute, items, pieces):
    run = execute("square", items=items, stream="double", locking="none", repeats=1)
    assert (run.verdict, run.plan.stream.pieces, run.plan.locking) == ("ok", pieces, "events")


@pytest.mark.parametrize(
    ("kernel", "choices", "words"),
    [
        ("hh-loop", {}, r"\[stream\] table"),
        ("square", {"host_memory": "mapped"}, "pinned or pageable"),
        ("square", {"locking": "none", "force_race": True}, "no race"),
        ("square", {"stream_mib": 1 << 40}, "above this device's"),
        ("square", {"stream_mib": 0}, "The streaming cap cannot be 0"),
        ("square", {"stream": "triple"}, "off, serial, double"),
        ("gather", {"stream_mib": 16}, "--stream-mib 96, or use --set region=524288"),
    ],
)
def test_refusals(execute, kernel, choices, words):
    with pytest.raises(InputError, match=words):
        execute(kernel, **{"stream": "double", **choices})


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('["value", "place"]', '["value"]', "must name 'place'"),
        ('["value", "place"]', '["value", "plaice"]', "not declared"),
        ('offset = "first"', 'offset = "value"', "not declared"),
        ('type = "long" }', 'type = "long", length = "items + 1" }', "cannot be split"),
        ('type = "long" }', 'type = "long", length = 200001 }', "cannot be split"),
        ("[args]", 'loop = { kind = "step" }\n[args]', "runs once"),
    ],
)
def test_manifests_that_cannot_stream(execute, manifest, old, new, words):
    with pytest.raises(InputError, match=words):
        execute(manifest(old, new), stream="serial")


def test_stop_ends_a_streamed_run():
    stop = threading.Event()
    spec = Spec.of(
        kernel="square-heavy", device="cpu", items=4 << 20, stream="double", stream_mib=1
    )
    spec = spec.but(reference="off", warmup=0, params={"terms": 1000})

    def watch(progress):
        if progress.fraction is not None:
            stop.set()

    with Engine(stop=stop) as engine, pytest.raises(StoppedError):
        running.execute(engine, spec, watcher=watch)


@pytest.mark.gpu
def test_transfers_overlap_on_a_gpu(execute):
    run = execute(
        "square", device="gpu", items=1 << 24, stream="double", host_memory="pinned", record_mib=4
    )
    assert run.verdict == "ok"
    assert overlap_ms(run.events) > 0
