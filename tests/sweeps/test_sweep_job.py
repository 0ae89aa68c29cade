import itertools

import pytest

from clviz.engine.client import Engine
from clviz.model.errors import ConsentError, InputError
from clviz.model.spec import Spec
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle
from clviz.sweeps.axes import grid
from clviz.sweeps.keeper import Keeper
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.series import best_points, series_of
from clviz.sweeps.slot import Slot
from clviz.sweeps.sweeper import run_sweep


def test_every_kind_of_failure_is_a_point_with_a_reason(swept, moody):
    sweep = swept(moody, {"defines.MOOD": [1, 2, 4, 5, 6]}, repeats=2)
    assert [point.outcome for point in sweep.points] == [
        "corrupt",
        "crashed",
        "build-failed",
        "unsafe",
        "ok",
    ]
    assert "moody.cl:13" in sweep.points[2].reason
    assert all(point.remark for point in sweep.points)
    assert [best.index for best in best_points(sweep, "kernel")] == [
        4
    ]  # the slowest, as the only sound one


def test_an_endless_point_times_out_and_the_sweep_goes_on(engine, moody):
    base = Spec(kernel=str(moody), device="cpu", repeats=1)
    sweep = run_sweep(
        engine, [base.but(defines={"MOOD": 3}, timeout_s=0.5), base], allow_python=True
    )
    assert [point.outcome for point in sweep.points] == ["timed-out", "ok"]
    assert sweep.points[0].wall is None


def test_racy_and_illegal_points_are_marked(mixed):
    for point in mixed.points:
        if point.spec.work_group == 1 << 20:
            assert point.status == "illegal" and "Try" in point.reason
        else:
            assert point.faulty == (point.spec.locking == "none")
            assert sum(point.timing.phases_ms.values()) == pytest.approx(point.wall.median_ms)
    assert [mixed.points[best.index].spec.locking for best in best_points(mixed, "wall")] == [
        "all",
        "all",
    ]


def test_equal_outputs_share_a_check_only_under_the_same_reference(swept, tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void k(global float *y, float gain) { y[get_global_id(0)] = 1; }"
    )
    (tmp_path / "r.py").write_text(
        "import numpy\ndef r(items, gain):\n    return numpy.full(items, gain)\n"
    )
    (tmp_path / "k.toml").write_text(
        'source = "k.cl"\nparams = { gain = 1 }\nlaunches = [{ kernel = "k" }]\n'
        'reference = { python = "r.py:r" }\n'
        'args = { y = { role = "output" }, gain = { role = "scalar", value = "gain" } }'
    )
    sweep = swept(tmp_path / "k.toml", {"params.gain": [1, 2], "work_group": [4, 8]}, items=64)
    assert [point.verdict for point in sweep.points] == ["ok", "ok", "corrupt", "corrupt"]


def test_a_hazard_is_not_hidden_by_an_output_that_was_already_checked(swept):
    sweep = swept("square", {"locking": ["all", "none", "events"]}, items=64, repeats=5)
    assert [point.faulty for point in sweep.points] == [False, True, False]


def test_repeats_are_interleaved_and_exact(swept, monkeypatch):
    visits = []
    visit = Slot.visit
    monkeypatch.setattr(
        Slot, "visit", lambda slot, bench: (visits.append(slot.number), visit(slot, bench))
    )
    sweep = swept("square", {"work_group": [8, 16, 32, 64]}, items=1024, repeats=6)
    laps = [tuple(visits[at : at + 4]) for at in range(0, 24, 4)]
    assert all(sorted(lap) == [0, 1, 2, 3] for lap in laps) and len(set(laps)) > 2
    assert sweep.metric == "kernel"
    assert {(len(p.kernel.values_ms), len(p.wall.values_ms), p.ending) for p in sweep.points} == {
        (6, 1, "repeats")
    }
    assert "first repeat" in sweep.points[0].checked


def test_kernel_only_repeats_start_from_the_initial_data(swept, tmp_path):
    # On data that an earlier repeat has changed, this kernel would crash.
    (tmp_path / "once.cl").write_text(
        "kernel void once(global int *v) { int i = get_global_id(0);"
        " if (v[i] != 7) *(global volatile int *)(size_t)(16 + i) = 1; v[i] = 0; }"
    )
    (tmp_path / "once.toml").write_text(
        'source = "once.cl"\nargs = { v = { role = "inout", type = "int", init = 7 } }\n'
        'launches = [{ kernel = "once" }]'
    )
    sweep = swept(tmp_path / "once.toml", {"work_group": [4, 8]}, items=64, repeats=4)
    assert [len(point.kernel.values_ms) for point in sweep.points] == [4, 4]


def test_kernel_only_repeats_run_every_step(swept):
    sweep = swept("hh-step", {"steps": [3, 130]}, Sampling("kernel"), items=16, repeats=2)
    assert [(point.verdict, len(point.kernel.values_ms)) for point in sweep.points] == [
        ("ok", 2),
        ("ok", 2),
    ]


@pytest.mark.parametrize(
    ("sampling", "ending", "repeats"),
    [
        (Sampling(budget_s=0, precision=0), "budget", 3),
        (Sampling(budget_s=99, precision=1e9), "settled", 5),
        (Sampling(budget_s=99, precision=0, most_repeats=8), "limit", 8),
    ],
)
def test_sampling_ends_for_the_reason_that_it_gives(swept, sampling, ending, repeats):
    sweep = swept("square", {"items": [256, 512]}, sampling)
    assert {(point.ending, len(point.wall.values_ms)) for point in sweep.points} == {
        (ending, repeats)
    }


def test_points_arrive_live_and_stop_keeps_them(swept, engine):
    seen = []

    def watch(progress):
        seen.append(progress.sweep)
        if len(progress.sweep.points) == 2:
            engine.stop.set()

    try:
        sweep = swept("square", {"items": [256, 512, 1024, 2048]}, watcher=watch)
    finally:
        engine.stop.clear()
    assert [len(each.points) for each in seen] == [0, 1, 2]
    assert all(each.running and each.key == sweep.key for each in seen)
    assert (sweep.running, sweep.partial) == (False, "Stopped with 2 points not reached.")
    assert [(point.verdict, point.ending) for point in sweep.points] == [("ok", "stopped")] * 2


def test_kept_runs_stay_within_their_budget(swept, tmp_path):
    keeper = Keeper(2 << 20)
    sweep = swept("square", {"items": [256, 1 << 20]}, keeper=keeper)
    small, large = sweep.points
    assert not large.run_key and list(keeper.runs) == [small.run_key]
    assert keeper.runs[small.run_key].timing == small.timing
    save_bundle(tmp_path / "a.clviz", Bundle(runs=tuple(keeper.runs.values()), sweeps=(sweep,)))
    assert load_bundle(tmp_path / "a.clviz").sweeps == (sweep,)


def test_an_explicit_list_finds_its_own_axes_and_holds_the_source_once(engine):
    specs = [
        Spec(kernel=name, items=n, steps=5, repeats=1)
        for name, n in (("hh-step", 8), ("hh-loop", 8), ("hh-loop", 16))
    ]
    sweep = run_sweep(engine, specs, series=["stepped", "fused", "fused"])
    assert sweep.axes == ("kernel", "items")
    assert [(line.label, line.indices) for line in series_of(sweep, "items")] == [
        ("stepped", (0,)),
        ("fused", (1, 2)),
    ]
    assert sweep.model_dump_json().count("kernel void hh_loop(") == 1


def test_two_devices_and_a_missing_one():
    with Engine({"POCL_DEVICES": "pthread basic"}) as engine:
        cpus = [device.key for device in engine.devices() if device.kind == "cpu"][:2]
        axes = {"items": [256, 4096], "device": [*cpus, "no such device"]}
        sweep = run_sweep(engine, grid(Spec(kernel="square", repeats=3), axes))
    assert [point.outcome for point in sweep.points] == ["ok", "ok", "illegal"] * 2
    assert len(series_of(sweep, "items")) == 3


def test_bad_input_is_refused_before_anything_runs(engine, moody):
    for specs, error in (
        ([Spec(kernel="square"), Spec(kernel="sqare")], InputError),
        ([Spec(kernel="square", device="no such device")], InputError),
        (grid(Spec(kernel="hh-step"), {"params.dtt": [0.01, 0.02]}), InputError),
        ([Spec(kernel="square"), Spec(kernel=str(moody))], ConsentError),
        ([], InputError),
    ):
        with pytest.raises(error):
            run_sweep(engine, specs, watcher=lambda progress: pytest.fail("a point was started"))


def test_a_source_with_no_manifest_gets_a_legal_launch_at_each_size(swept, tmp_path):
    (tmp_path / "neg.cl").write_text(
        "kernel void neg(global const float *x, global float *y) { int i = get_global_id(0); "
        "y[i] = -x[i]; }"
    )
    sweep = swept(tmp_path / "neg.cl", {"items": [1024, 1000, 97]}, repeats=1)
    assert [point.outcome for point in sweep.points] == ["unchecked"] * 3


def test_a_sweep_streams_as_a_run_does(swept, execute):
    choices = {"items": 300_000, "stream_mib": 1, "repeats": 2}
    sweep = swept("square", {"stream": ["serial", "double"]}, **choices)
    for point in sweep.points:
        run = execute("square", stream=point.spec.stream, **choices)
        assert point.timing.kernels[0].launches == run.plan.stream.pieces > 2
        assert (point.verdict, point.spec.locking) == ("ok", "events")
        assert (point.checked, len(point.wall.values_ms)) == (run.checked, 2)
        assert [each.bytes for each in point.timing.transfers] == [1_200_000, 1_200_000]


def test_a_streamed_point_has_no_kernel_only_repeats(swept):
    choices = {"items": 300_000, "stream": "double", "stream_mib": 1, "repeats": 3}
    for point in swept("square", {"work_group": [16, 32]}, Sampling("kernel"), **choices).points:
        assert len(point.wall.values_ms) == len(point.kernel.values_ms) == 3


@pytest.mark.gpu
def test_a_gpu_sweep_is_checked(engine):
    axes = {
        "items": [1 << 10, 1 << 22],
        "device": ["cpu", "gpu"],
        "host_memory": ["pageable", "pinned", "mapped"],
    }
    sweep = run_sweep(engine, grid(Spec(kernel="square", repeats=3), axes))
    assert [point.outcome for point in sweep.points] == list(itertools.repeat("ok", 12))
