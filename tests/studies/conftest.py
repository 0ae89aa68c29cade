import pytest

from clviz.store.bundle import Bundle
from clviz.studies.reading import load_study
from clviz.studies.running import run_study

SMALL = """
title = "A <b>small</b> question"
question = "Is it?"

[[parts]]
title = "Ladder"
numpy = true
answers = ["ladder", "hazards", "finish", "numpy"]
settings = { kernel = "hh-step", items = 8, steps = 60, repeats = 3 }
cases = [
    { label = "all", locking = "all" },
    { label = "forced", locking = "none", force_race = true },
    { label = "too wide", work_group = 1000000 },
    { label = "elsewhere", device = "no such device" },
]
thread = [{ case = "all", device = "cpu", items = 8, ms = 98765 }]

[[parts]]
title = "Sizes"
chart = "lines"
numpy = true
answers = ["scaling", "crossover", "numpy"]
settings = { kernel = "square", items = "1024..4096", repeats = 3 }
thread = [{ device = "cpu", items = 4096, ms = 5000 }]

[[parts]]
title = "Precision"
chart = "ulps"
answers = ["precision"]
settings = { kernel = "precision-strict", items = 2048, repeats = 1 }

[[parts]]
title = "Streaming"
numpy = true
answers = ["projection", "overlap", "projection-check"]
settings = { kernel = "gather", items = 262144, params.region = 16384, stream_mib = 1, repeats = 1 }
cases = [
    { label = "serial", stream = "serial" },
    { label = "serial, more", stream = "serial", items = 524288 },
    { label = "double, more", stream = "double", items = 524288 },
    { label = "in place" },
]
"""


@pytest.fixture(scope="session")
def small_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "small.toml"
    path.write_text(SMALL, encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def small(engine, small_file):
    """A real study with every kind of chart, as a Bundle."""
    return Bundle.of(run_study(engine, load_study(str(small_file)), devices=["cpu"]))


@pytest.fixture
def with_python(tmp_path):
    """A study of a user's own kernel, whose reference takes a known time and leaves a mark."""
    (tmp_path / "twice.cl").write_text(
        "kernel void twice(global const float *x, global float *y) { y[get_global_id(0)] = 2 * "
        "x[get_global_id(0)]; }"
    )
    (tmp_path / "twice.py").write_text(
        f"import time\ndef twice(x):\n    open({str(tmp_path / 'ran')!r}, 'w').close()\n    "
        "print('noise')\n"
        "    time.sleep(0.05)\n    return 2 * x\n"
    )
    (tmp_path / "twice.toml").write_text(
        'format = 1\nsource = "twice.cl"\n[args]\n'
        'x = { role = "input", init = "random" }\ny = { role = "output" }\n'
        '[[launches]]\nkernel = "twice"\n[reference]\npython = "twice.py:twice"\n'
    )
    (tmp_path / "own.toml").write_text(
        'title = "Own"\n[[parts]]\ntitle = "One"\nnumpy = true\nanswers = ["numpy"]\n'
        'settings = { kernel = "twice.toml", items = 256, repeats = 1 }\n'
    )
    return tmp_path / "own.toml"
