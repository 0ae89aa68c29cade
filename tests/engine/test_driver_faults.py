"""What a driver does wrong, or may rightly do, is never blamed on the kernel."""

import re

import numpy as np
import pytest

import clviz
from clviz.checks import variants
from clviz.engine import intel
from clviz.engine.client import Engine
from clviz.engine.diagnostics import crash_error
from clviz.model.device import BuiltKernel, choose_device
from clviz.model.errors import CrashError, DriverError, PrivateMemoryError
from clviz.model.events import Op
from clviz.model.spec import Spec
from clviz.planning.ranges import largest_group
from clviz.reader.load import load_program
from clviz.runs.preparing import prepare
from clviz.runs.running import execute as execute_on

EACH = "kernel void k(global const float *x, global float *y) {{\nint i = get_global_id(0);\n{}\n}}"


@pytest.fixture
def written(tmp_path):
    def write(body):
        (tmp_path / "k.cl").write_text(EACH.format(body))
        return tmp_path / "k.cl"

    return write


@pytest.fixture
def cpu(engine):
    return choose_device(engine.devices(), "cpu")


def test_a_device_that_cannot_build_is_never_the_default(cpu):
    with Engine({"POCL_EXTRA_BUILD_FLAGS": "-Dkernel=@"}) as engine:
        broken = next(each for each in engine.devices() if each.key == cpu.key)
    if "portable" not in cpu.platform.lower():
        pytest.skip("only PoCL can be broken so")
    assert (broken.fault, cpu.timer_works) == ("build", True)
    assert choose_device([broken.model_copy(update={"kind": "gpu"}), cpu], None) is cpu
    with pytest.raises(DriverError, match=re.escape("clviz[intel]")):
        choose_device([broken], None)


def test_intels_runtime_is_found_where_its_wheel_puts_it(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    (tmp_path / "lib").mkdir()
    (library := tmp_path / "lib" / "libintelocl.so").touch()
    assert intel.with_intel_runtime({}) == {"OCL_ICD_FILENAMES": str(library)}
    assert intel.with_intel_runtime({"OCL_ICD_VENDORS": "mine"}) == {"OCL_ICD_VENDORS": "mine"}


def test_with_a_useless_timer_only_the_wall_time_is_given(engine, cpu, monkeypatch):
    monkeypatch.setattr(engine, "devices", lambda: [cpu.model_copy(update={"timer_works": False})])
    run = execute_on(engine, Spec(kernel="square", items=1000))
    assert (run.verdict, run.timing.known_phases_ms) == ("ok", {"unknown": run.timing.wall_ms})
    assert any("do not follow real time" in finding.message for finding in run.findings)


def test_denormals_may_be_flushed(written):
    flushing = {"build_options": ["-cl-denorms-are-zero"], "device": "cpu"}
    small = np.full(64, 2e-38, np.float32)
    kernel = written("y[i] = x[i] / 4 < FLT_MIN ? 0 : x[i] / 4;")
    assert (
        clviz.run(kernel, args={"x": small}, expected={"y": small / 4}, **flushing).verdict == "ok"
    )
    assert (
        clviz.run(kernel, args={"x": small}, expected={"y": small}, **flushing).verdict == "corrupt"
    )
    result = clviz.run(kernel, args={"x": small / 4}, expected={"y": small * 1e30}, **flushing)
    assert (result.verdict, "holds denormal" in result.findings[0].message) == ("unchecked", True)


@pytest.mark.parametrize("can", [True, False])
def test_correct_rounding_is_asked_only_of_a_device_that_has_it(engine, can):
    plan = prepare(engine, *load_program(Spec(kernel="square", device="cpu"))).plan
    device = plan.device.model_copy(update={"rounds_correctly": can})
    options = variants.unfused(plan.model_copy(update={"device": device})).build.options
    assert ("-cl-fp32-correctly-rounded-divide-sqrt" in options) == can


def test_amd_allows_a_kernel_the_large_group_that_it_requires(cpu):
    reported = {"platform": "AMD Accelerated Parallel Processing", "max_work_group": 256}
    device = cpu.model_copy(update=reported | {"kind": "gpu", "max_work_items": (1024,) * 3})
    rest = {"local_bytes": 0, "arg_count": 0, "args": None}
    assert (
        largest_group(
            device, BuiltKernel(max_work_group=1024, required_work_group=(32, 32, 1), **rest)
        )
        == 1024
    )
    assert (
        largest_group(device, BuiltKernel(max_work_group=1024, required_work_group=None, **rest))
        == 256
    )


def test_what_every_queue_reads_is_waited_for_before_any_does(execute, written, tmp_path):
    written("y[i] = x[0];")
    (tmp_path / "k.toml").write_text(
        'source = "k.cl"\nlaunches = [{ kernel = "k" }]\nstream = { split = ["y"] }\n'
        'args.x = { role = "input", length = 1, init = 3 }\nargs.y = { role = "output" }'
    )
    run = execute(tmp_path / "k.toml", items=1 << 20, stream="double", stream_mib=1)
    assert run.events.rows["op"][:2].tolist() == [Op.WRITE, Op.WAIT]
    assert (run.records["y"] == 3).all()


def test_a_huge_private_array_is_named_as_the_cause_of_its_crash(execute, written):
    kernel = written(
        "float big[1 << 24];\nfor (int j = 0; j < 1 << 24; j++) big[j] = x[j % 64];\n"
        "y[i] = big[(int)(x[i] * 1e7f)];"
    )
    with pytest.raises(PrivateMemoryError, match=r"big \(k.cl, line 3\) takes 64 MiB"):
        execute(kernel, items=64)


@pytest.mark.parametrize(
    ("status", "log", "kind", "words"),
    [
        (
            -6,
            "thread 'x' panicked at 'called unwrap', memory.rs:77\nnote: more",
            DriverError,
            "its own fault",
        ),
        (0xC0000005, "", CrashError, r"crashed its process \(access violation\)"),
        (0xC00000FD, "", CrashError, "stack overflow"),
    ],
)
def test_how_a_process_ended_is_worded_for_its_system(status, log, kind, words):
    with pytest.raises(kind, match=words):
        raise crash_error(status, log)


@pytest.mark.parametrize("items", [640, 64_000])
def test_printf_is_whole_or_says_what_is_left_out(execute, written, items):
    log = execute(
        written('printf("%07d\\n", i); y[i] = x[i];'), items=items, warmup=0, unprofiled="off"
    ).log
    left_out = re.search(r"left out ([\d,]+) bytes", log)
    left_out_lines = int(left_out[1].replace(",", "")) // 8 if left_out else 0
    assert bool(left_out) == (items > 640)
    assert len(re.findall(r"^\d{7}\r?$", log, re.M)) + left_out_lines == items
