"""Devices that are not at hand.

Oclgrind enforces lowered limits itself. On PoCL, the reported ones are lowered.
"""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest

from clviz.analysis.diagnosis import diagnose
from clviz.checks.variants import guarded_in_front
from clviz.engine.client import Engine
from clviz.engine.limits import measure_limits
from clviz.engine.measure import Measurement, measure
from clviz.engine.method import Method
from clviz.model.calls import CALL
from clviz.model.device import choose_device
from clviz.model.errors import InputError
from clviz.model.events import STAMPS
from clviz.model.spec import HOST_MEMORIES, LOCKING_MODES, Spec
from clviz.reader.library import built_ins
from clviz.reader.load import load_program
from clviz.runs.preparing import prepare
from clviz.runs.running import execute
from clviz.sweeps.summary import sweep_summary
from clviz.sweeps.sweeper import run_sweep

BRIEF = {"hops": 9, "nodes": 16, "row_length": 67, "ticks": 3, "terms": 3}
TICK_NS = 10_000_000


class Lesser(Engine):
    """Kernels really run. Only the limits, and the timer's last digits, are taken away."""

    def lower(self, kernel=None, **device):
        self.kernel_limits = kernel or {}
        self.device_limits = device
        return self

    def devices(self):
        return [device.model_copy(update=self.device_limits) for device in super().devices()]

    def build(self, build, source):
        built, setup_ms = super().build(build, source)
        return {
            name: kernel.model_copy(update=self.kernel_limits) for name, kernel in built.items()
        }, setup_ms

    def request(self, *args, **options):
        answer = super().request(*args, **options)
        tick_ns = self.device_limits.get("timer_resolution_ns", 1)
        for stamp in STAMPS if "events" in answer.arrays else ():
            answer.arrays["events"].view(CALL)[stamp] //= tick_ns
            answer.arrays["events"].view(CALL)[stamp] *= tick_ns
        if answer.head.get("kernel_ns"):
            answer.head["kernel_ns"] -= answer.head["kernel_ns"] % tick_ns
        return answer


@pytest.fixture(scope="module")
def lesser_engine():
    with Lesser() as engine:
        yield engine


@pytest.fixture
def lesser(lesser_engine):
    return lesser_engine.lower


@pytest.fixture(scope="module")
def tiny():
    """OpenCL 1.2, work-groups of 1, and the least local memory that the specification allows."""
    limits = {
        "MAX_WGSIZE": 1,
        "LOCAL_MEM_SIZE": 1 << 10,
        "GLOBAL_MEM_SIZE": 4 << 20,
        "CHECK_API": 1,
    }
    with Lesser({f"OCLGRIND_{name}": str(value) for name, value in limits.items()}) as engine:
        yield engine.lower(extensions=())


def on_cpu(engine, kernel, **choices):
    return execute(engine, Spec.of(kernel=str(kernel), device="cpu", repeats=1, **choices))


def simulated(engine, kernel, **choices):
    run = execute(
        engine, Spec.of(kernel=kernel, device="oclgrind", steps=3, repeats=1, warmup=0, **choices)
    )
    assert run.plan.device.version.startswith("OpenCL 1.2")
    # pyopencl itself asks for a vendor's property at each build, and takes no for an answer.
    assert set(re.findall(r"Function: (\w+)", run.log)) <= {"clGetDeviceInfo"}
    return run


@pytest.mark.parametrize("kernel", [name for name in built_ins() if not name.endswith("-bad")])
def test_every_built_in_is_right_on_the_least_device_with_no_doubles(tiny, kernel):
    params = load_program(Spec(kernel=kernel))[0].manifest.params
    run = simulated(
        tiny,
        kernel,
        items=None if kernel == "pointer-chase" else 9,
        params={name: value for name, value in BRIEF.items() if name in params},
        defines={"double": "no_such_type"},
        build_options=("-cl-std=CL1.2",),
    )
    assert run.verdict == "ok"


@pytest.mark.parametrize(
    ("locking", "memory"), list(itertools.product(LOCKING_MODES, HOST_MEMORIES))
)
def test_every_host_loop_keeps_to_opencl_1_2(tiny, locking, memory):
    run = simulated(tiny, "hh-step", items=3, locking=locking, host_memory=memory)
    assert run.verdict in (("unsafe", "corrupt") if locking == "none" else ("ok",))


def test_data_larger_than_the_device_is_refused_or_streamed(tiny):
    with pytest.raises(InputError, match=r"Try [\d,]+ items or fewer. Or stream it"):
        simulated(tiny, "square", items=600_000)
    assert (
        simulated(tiny, "square", items=64, stream="double", host_memory="pinned").verdict == "ok"
    )


def test_local_memory_is_refused_before_the_launch(lesser):
    with pytest.raises(InputError, match="needs 1 KiB of local memory, and this device has 512 B"):
        on_cpu(lesser(local_bytes=512), "barrier-fixed")


@pytest.mark.parametrize(
    ("limits", "local"),
    [
        ({"max_work_group": 96}, 64),
        ({"max_work_items": (32, 32, 32)}, 32),
        ({"kernel": {"max_work_group": 1}}, 1),
    ],
)
def test_a_default_work_group_is_lowered_and_a_chosen_one_refused(lesser, limits, local):
    engine = lesser(**limits)
    plan = prepare(engine, *load_program(Spec(kernel="square", device="cpu"))).plan
    assert plan.main_launch.local_size == (local,)
    assert f"The work-group is {local}" in plan.notes[-1]
    with pytest.raises(InputError, match=rf"size 256 is above .* Try {local}\."):
        on_cpu(engine, "square", work_group=256)


def test_a_sweep_names_the_work_group_that_ran(tiny):
    (point,) = run_sweep(
        tiny, [Spec(kernel="square", device="oclgrind", items=8, repeats=1)]
    ).points
    assert (point.verdict, point.spec.work_group) == ("ok", 1)


def test_a_device_with_flat_work_groups_gets_flat_ones(lesser):
    spec = Spec(
        kernel=str(Path(__file__).parents[1] / "data/kernels/matmul.cl"),
        device="cpu",
        work_group=64,
    )
    assert prepare(
        lesser(max_work_items=(1024, 1, 1)), *load_program(spec)
    ).plan.main_launch.local_size == (64, 1)


@pytest.mark.parametrize(
    ("limits", "source", "words"),
    [
        ({"max_image": None}, "write_only image2d_t y", "does not support images"),
        ({"extensions": ()}, "global double2 *y", "no double precision"),
        ({"version": "OpenCL 1.1 Mesa"}, "global float *y", "has OpenCL 1.1, and clviz needs 1.2"),
    ],
)
def test_a_missing_feature_is_named_before_the_compiler_trips_on_it(
    lesser, tmp_path, limits, source, words
):
    (tmp_path / "k.cl").write_text(f"kernel void f({source}) {{ does_not_build(y); }}")
    with pytest.raises(InputError, match=words):
        on_cpu(lesser(**limits), tmp_path / "k.cl")


def test_with_no_argument_info_constant_memory_is_still_known(lesser, tmp_path):
    (tmp_path / "k.cl").write_text(
        "kernel void f(global float *y, /* constant, or not */ global const float *x, __constant "
        "float *k)\n"
        "{ int i = get_global_id(0); y[i] = k[i] * x[i]; }"
    )
    engine = lesser(kernel={"args": None}, constant_bytes=1024)
    run = on_cpu(engine, tmp_path / "k.cl", items=256, params={"x.init": 2, "k.init": 3})
    assert (run.records["y"] == 6).all()
    assert [bool(buffer.guard_after_bytes) for buffer in run.plan.buffers.values()] == [
        True,
        True,
        False,
    ]
    with pytest.raises(InputError, match=r"limit of 1 KiB for constant memory\. Try 250 items"):
        on_cpu(engine, tmp_path / "k.cl", items=512)


@pytest.mark.parametrize("memory", HOST_MEMORIES)
def test_no_allocation_is_above_a_small_limit(lesser, memory):
    run = on_cpu(
        lesser(max_alloc_bytes=1 << 16), "hh-loop", steps=600, locking="events", host_memory=memory
    )
    assert (run.verdict, run.plan.chunk) == ("ok", 54)
    assert all(
        each.size_bytes + each.guard_after_bytes <= 1 << 16 for each in run.plan.buffers.values()
    )


def test_pinned_rings_count_against_a_device_with_its_own_memory(lesser):
    engine = lesser(global_bytes=4 << 20, shares_host_memory=False)
    spec = Spec(kernel="hh-step", device="cpu", items=40_000, steps=20, locking="events")
    assert prepare(engine, *load_program(spec)).plan.ring == 8
    with pytest.raises(InputError, match="pinned host arrays would take"):
        prepare(engine, *load_program(spec.but(host_memory="pinned")))


def test_a_guard_in_front_keeps_a_sub_buffer_aligned(lesser):
    engine = lesser(align_bytes=4096)
    prepared = prepare(engine, *load_program(Spec(kernel="square", device="cpu", items=20_001)))
    plan = guarded_in_front(prepared.plan)
    assert {buffer.guard_before_bytes for buffer in plan.buffers.values()} == {20 * 4096}
    measure(engine, prepared.program, measurement := Measurement(plan), Method())
    assert np.isfinite(measurement.records["y"]).all() and not measurement.overruns


def test_limits_are_measured_within_a_small_device(lesser):
    engine = lesser(max_alloc_bytes=1 << 20, max_work_items=(1, 1, 1), extensions=())
    limits = measure_limits(
        engine, choose_device(engine.devices(), "cpu"), lambda text, share: None
    )
    assert (limits.transfer_size_bytes, limits.memory[-1].size_bytes) == (1 << 20, 1 << 20)
    assert (limits.double_flops_per_s, [group.work_group for group in limits.groups]) == (None, [1])


def test_a_coarse_timer_is_flagged_and_nothing_divides_by_its_zeros(lesser):
    engine = lesser(timer_resolution_ns=TICK_NS)
    run = on_cpu(engine, "hh-step", items=8, steps=300)
    assert run.verdict == "ok"
    assert any("timer's resolution" in finding.message for finding in run.findings)
    assert min(run.timing.phases_ms.values()) >= 0
    assert sum(run.timing.phases_ms.values()) == pytest.approx(run.timing.wall_ms)
    assert all(advice.cost_ms <= run.program_timing.wall_ms for advice in diagnose(run).advice)
    specs = [
        Spec(kernel="square", device="cpu", items=64, work_group=size, repeats=3)
        for size in (64, 256)
    ]
    points = json.loads(json.dumps(sweep_summary(run_sweep(engine, specs)), allow_nan=False))[
        "points"
    ]
    assert [
        {finding["kind"] for finding in point["findings"]} >= {"timestamps"} for point in points
    ] == [True, True]
