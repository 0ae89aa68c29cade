import subprocess
import sys

import pytest

from clviz.model.spec import Spec
from clviz.sweeps.axes import grid
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.sweeper import run_sweep

MOODY = """
kernel void moody(global const float *x, global float *y)
{
    int i = get_global_id(0);
    float value = 2 * x[i];
#if MOOD == 1
    value += i == 5;
#elif MOOD == 2
    *(global volatile float *)(size_t)(16 + i) = value;
#elif MOOD == 3
    while (((global volatile const float *)x)[i] >= 0) {}
#elif MOOD == 4
    this does not compile
#elif MOOD == 5
    y[get_global_size(0)] = 1;
#elif MOOD == 6
    for (volatile int k = 0; k < 3000; k++) {}
#endif
    y[i] = value;
}
"""
MANIFEST = """
source = "moody.cl"
defaults = { items = 256, work_group = 16 }
defines = { MOOD = 0 }
args = { x = { role = "input", init = "ramp" }, y = { role = "output" } }
launches = [{ kernel = "moody" }]
reference = { python = "twice.py:twice" }
"""


@pytest.fixture(scope="session")
def moody(tmp_path_factory):
    """Its define MOOD makes it right, wrong, crash, hang, fail to build, overrun or dawdle."""
    folder = tmp_path_factory.mktemp("moody")
    (folder / "moody.cl").write_text(MOODY)
    (folder / "twice.py").write_text("def twice(x):\n    return 2 * x\n")
    (folder / "moody.toml").write_text(MANIFEST)
    return folder / "moody.toml"


@pytest.fixture(scope="session")
def swept(engine):
    """swept("square", {"items": [64, 128]}, repeats=3) gives a real Sweep."""

    def run(kernel, axes, sampling=None, watcher=None, keeper=None, **choices):
        specs = grid(Spec.of(kernel=str(kernel), device="cpu", **choices), axes)
        sampling = sampling or Sampling(budget_s=0)
        return run_sweep(
            engine, specs, sampling=sampling, allow_python=True, watcher=watcher, keeper=keeper
        )

    return run


@pytest.fixture(scope="session")
def mixed(swept):
    """Sound, racy and illegal points, over three axes."""
    axes = {"items": [16, 256], "work_group": [8, 64, 1 << 20], "locking": ["all", "none"]}
    return swept("hh-step", axes, steps=20)


@pytest.fixture
def cli(tmp_path):
    def run(*words):
        command = [sys.executable, "-m", "clviz", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
        assert "Traceback" not in done.stderr
        return done

    return run
