import io
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest

from clviz.engine import wire
from clviz.engine.client import Engine
from clviz.engine.diagnostics import parse_build_log
from clviz.model.errors import BuildError, CrashError, DeviceError, StoppedError, TimeLimitError
from clviz.model.spec import Spec
from clviz.runs.running import execute

ENDLESS = (
    "kernel void f(global volatile int *y) { y[get_global_id(0)] = 1; "
    "while (y[get_global_id(0)]) {} }"
)
WILD = (
    "kernel void f(global float *y) { y[0] = 1; "
    "*(global volatile float *)((ulong)y ^ (1UL << 45)) = 1; }"
)


@pytest.fixture(scope="module")
def _own():
    with Engine() as engine:
        yield engine


@pytest.fixture
def own(_own):
    _own.stop.clear()
    return _own


def spec_for(tmp_path, source, **choices):
    (tmp_path / "k.cl").write_text(source)
    return Spec(kernel=str(tmp_path / "k.cl"), device="cpu", items=64, **choices)


def still_works(engine):
    engine.stop.clear()
    return execute(engine, Spec(kernel="square", device="cpu", items=64, repeats=1)).verdict == "ok"


def test_a_crash_is_explained_and_survived(own, tmp_path):
    with pytest.raises(CrashError, match="outside a buffer"):
        execute(own, spec_for(tmp_path, WILD))
    assert still_works(own)


def test_an_endless_kernel_times_out(own, tmp_path):
    with pytest.raises(TimeLimitError, match="endless loop"):
        execute(own, spec_for(tmp_path, ENDLESS, timeout_s=1))
    assert still_works(own)


def test_stop_ends_an_endless_kernel(own, tmp_path):
    def watcher(progress):
        if progress.text == "Warming up":
            threading.Timer(0.3, own.stop.set).start()

    own.devices()
    with pytest.raises(StoppedError):
        execute(own, spec_for(tmp_path, ENDLESS), watcher=watcher)
    assert own.pid is None


@pytest.mark.parametrize("locking", ["all", "events"])
def test_stop_keeps_the_trace_so_far(own, execute, locking):
    from clviz.runs.running import execute as execute_spec

    def watcher(progress):
        if progress.run and progress.run.steps_done > 50:
            own.stop.set()

    spec = Spec(
        kernel="hh-step", device="cpu", items=8, steps=200_000, locking=locking, reference="off"
    )
    run = execute_spec(own, spec, watcher=watcher, live=True)
    assert 50 < run.steps_done < 200_000
    assert "partial" in run.title
    assert len(run.records["Vout"]) == run.steps_done
    assert np.array_equal(
        run.records["Vout"][:50], execute("hh-step", items=8, steps=50).records["Vout"]
    )


def test_a_killed_child_leaves_a_partial_run(own):
    def watcher(progress):
        if progress.run and progress.run.steps_done > 50 and own.pid:
            os.kill(own.pid, signal.SIGKILL)

    spec = Spec(kernel="hh-step", device="cpu", items=8, steps=200_000, reference="off")
    with pytest.raises(CrashError, match="killed") as caught:
        execute(own, spec, watcher=watcher, live=True)
    assert caught.value.partial.steps_done > 50
    assert caught.value.partial.timing.estimated


def test_a_killed_parent_leaves_no_orphan(tmp_path):
    script = (
        "import sys\nfrom clviz.engine.client import Engine\n"
        "from clviz.runs.running import execute\n"
        "from clviz.model.spec import Spec\ne = Engine()\n"
        "execute(e, Spec(kernel=sys.argv[1], device='cpu', items=64), "
        "watcher=lambda p: p.text == 'Warming up' and print(e.pid, flush=True))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, spec_for(tmp_path, ENDLESS).kernel], stdout=subprocess.PIPE
    ) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    for _ in range(200):
        if not child.is_running() or child.status() == psutil.STATUS_ZOMBIE:
            return
        threading.Event().wait(0.05)
    child.kill()
    pytest.fail("the child outlived its parent")


def test_no_driver_says_what_to_install(tmp_path):
    with (
        Engine({"OCL_ICD_VENDORS": str(tmp_path / "missing")}) as engine,
        pytest.raises(DeviceError, match="PoCL"),
    ):
        execute(engine, Spec(kernel="square"))


def test_build_errors_point_into_the_users_files(own, tmp_path):
    (tmp_path / "helper.h").write_text("\nfloat twice(float x) { return 2 * nope; }\n")
    source = '#include "helper.h"\nkernel void f(global float *y)\n{\n    y[0] = missing;\n}\n'
    with pytest.raises(BuildError) as caught:
        execute(own, spec_for(tmp_path, source, defines={"A": 1, "B": "two words"}))
    assert [(d.file, d.line) for d in caught.value.diagnostics] == [("helper.h", 2), ("k.cl", 4)]


def test_nvidia_build_logs_are_read():
    log = (
        "<kernel>:3:9: warning: unused\n<kernel>:7:12: error: use of undeclared identifier 'z'\n "
        " y[0] = z;\n"
    )
    first, second = parse_build_log(log, lambda line: ("k.cl", line))
    assert (first.line, first.column, first.severity, second.line) == (7, 12, "error", 3)


def test_printf_reaches_the_log_and_not_the_stream(own, tmp_path):
    source = (
        "kernel void f(global float *y) { y[get_global_id(0)] = 1; "
        'if (!get_global_id(0)) printf("hello\\n"); }'
    )
    run = execute(own, spec_for(tmp_path, source))
    assert "hello" in run.log
    assert (run.records["y"] == 1).all()


def test_frames_survive_the_wire():
    stream = io.BytesIO()
    wire.send(stream, {"type": "é"}, {"a": np.arange(6.0).reshape(2, 3).T, "empty": np.empty(0)})
    head, arrays = wire.receive(io.BytesIO(stream.getvalue()))
    assert (head, arrays["a"].view(float).tolist(), len(arrays["empty"])) == (
        {"type": "é"},
        [0, 3, 1, 4, 2, 5],
        0,
    )
    with pytest.raises(EOFError):
        wire.receive(io.BytesIO(stream.getvalue()[:-1]))
