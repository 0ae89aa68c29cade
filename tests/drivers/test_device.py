"""What must hold on any driver. `python -m tests.drivers` runs these on each device in turn."""

import os
import sys

import numpy as np
import pytest

import clviz
from clviz.model.device import choose_device
from clviz.model.errors import DriverError
from clviz.runs.limits import limits_of
from tests.pictures import COLOUR

DEVICE = os.environ.get("CLVIZ_TEST_DEVICE", "cpu")
HOST = """
import os, time, numpy as np, pyopencl as cl
devices = [each for platform in cl.get_platforms() for each in platform.get_devices()]
key = os.environ["KEY"]
names = [f"{each.name.strip()} ({each.driver_version.strip()})" for each in devices]
context = cl.Context([devices[names.index(key)]])
queue = cl.CommandQueue(context)
kernel = cl.Program(context, "kernel void k(global int *u) { u[get_global_id(0)] = 7; }").build().k
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 256)
for _ in range(5):
    kernel(queue, (64,), None, buffer)
    cl.enqueue_copy(queue, np.empty(64, "i4"), buffer)
    time.sleep(0.002)
"""


@pytest.fixture(scope="module")
def device(engine):
    return choose_device(engine.devices(), DEVICE)


@pytest.fixture
def written(tmp_path):
    def write(source):
        (tmp_path / "k.cl").write_text(source)
        return tmp_path / "k.cl"

    return write


@pytest.mark.parametrize("kernel", ["square", "hh-loop", "hh-tuned", "barrier-fixed"])
def test_built_in(execute, device, kernel):
    sizes = {"items": 128, "steps": 100} if kernel.startswith("hh") else {"items": 4096}
    try:
        assert execute(kernel, device=DEVICE, **sizes).verdict == "ok"
    except DriverError:
        assert device.fault == "vectors"
        pytest.skip(device.fault_text)


@pytest.mark.parametrize("host_memory", ["pageable", "pinned", "mapped"])
@pytest.mark.parametrize("locking", ["all", "vout", "events", "none"])
def test_locking(execute, locking, host_memory):
    try:
        run = execute("hh-step", device=DEVICE, steps=50, locking=locking, host_memory=host_memory)
    except DriverError as error:
        assert (locking, host_memory) == ("none", "mapped")
        pytest.skip(str(error))
    assert run.verdict in (("unsafe", "corrupt") if locking == "none" else ("ok",))


def test_times(execute, device):
    run = execute("square", device=DEVICE, items=1 << 22, repeats=3)
    assert run.timing.device_timed == device.timer_works
    if device.timer_works:
        assert 1e-3 < run.timing.phases_ms["kernel"] < run.timing.wall_ms
    else:
        assert list(run.timing.known_phases_ms) == ["unknown"]
        assert "timestamps" in [finding.kind for finding in run.findings]


def test_streaming(execute):
    run = execute("square", device=DEVICE, items=1 << 20, stream="double", stream_mib=2)
    assert (run.verdict, run.plan.stream.pieces > 2) == ("ok", True)


def test_denormals(written):
    kernel = written(
        "kernel void k(global const float *x, global float *y) {"
        " y[get_global_id(0)] = x[get_global_id(0)] / 4; }"
    )
    x = np.full(64, 2e-38, np.float32)
    assert clviz.run(kernel, device=DEVICE, args={"x": x}, expected={"y": x / 4}).verdict == "ok"


def test_images(written, device):
    if not device.max_image:
        pytest.skip("it has no images")
    source = """kernel void k(read_only image2d_t src, write_only image2d_t dst) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(dst, at, read_imagef(src, at));
    }"""
    pixels = np.dstack([COLOUR, COLOUR[..., 0]]).astype(np.float32)
    assert (
        clviz.run(written(source), device=DEVICE, args={"src": pixels}).outputs["dst"] == pixels
    ).all()


def test_sweep(device):
    swept = clviz.sweep("square", device=DEVICE, items=1 << 16, work_group=[8, 32], budget=0.05)
    assert [point["verdict"] for point in swept.points] == ["ok", "ok"]
    assert all((point["kernel_ms"] is not None) == device.timer_works for point in swept.points)


@pytest.mark.parametrize(
    ("kernel", "verdicts"), [("barrier-fixed", {"ok"}), ("barrier-bad", {"unsafe", "corrupt"})]
)
def test_check(engine, device, kernel, verdicts):
    has_simulator = any(each.kind == "simulator" for each in engine.devices())
    if kernel == "barrier-bad" and device.kind != "gpu" and not has_simulator:
        pytest.skip("only Oclgrind or a GPU shows this race")
    assert clviz.check(kernel, device=DEVICE, skip=["devices"]).verdict in verdicts


def test_inspect(written):
    kernel = written(
        "kernel void k(global const float *x, global float *y) {\n"
        "y[get_global_id(0)] = x[32 * get_global_id(0)];\n}"
    )
    found = clviz.inspect(kernel, device=DEVICE, model="nvidia", items=4096, work_group=32).findings
    assert ("uncoalesced", (2,)) in [(finding.kind, tuple(finding.lines)) for finding in found]


def test_capture(device, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("capture needs Linux")
    monkeypatch.setenv("KEY", device.key)
    [kernel] = clviz.capture([sys.executable, "-c", HOST]).kernels
    assert (kernel["launches"], kernel["total_ms"] is not None) == (5, device.timer_works)


def test_limits(engine, device):
    limits = limits_of(engine, device)
    assert 1e7 < limits.flops_per_s < 1e15
    assert 1e7 < limits.memory[-1].bytes_per_s < 1e14
