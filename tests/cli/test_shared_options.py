"""What every command shares: the log, errors with codes, and time by kernel and by buffer."""

import json
import subprocess
import sys

import pytest

TWO_KERNELS = """
kernel void twice(global const float *x, global float *t) { t[get_global_id(0)] = 2 * x[0]; }
kernel void plus(global const float *t, global float *y) { y[get_global_id(0)] = t[0] + 1; }
"""
MANIFEST = """
source = "two.cl"
defaults = { items = 256, repeats = 2 }
args = { x = { role = "input" }, t = { role = "scratch" }, y = { role = "output" } }
launches = [
    { kernel = "twice", args = ["x", "t"] },
    { kernel = "plus", args = ["t", "y"] },
    { kernel = "plus", args = ["t", "y"] },
]
"""


@pytest.fixture
def command(tmp_path):
    (tmp_path / "two.cl").write_text(TWO_KERNELS)
    (tmp_path / "two.toml").write_text(MANIFEST)

    def run(line):
        words = [sys.executable, "-m", "clviz", *line.split(), "--device", "cpu"]
        return subprocess.run(words, capture_output=True, text=True, cwd=tmp_path)

    return run


def test_time_is_itemised_in_the_json_of_runs_and_points(command):
    run = json.loads(command("run two.toml --json").stdout)
    point = json.loads(command("sweep two.toml --repeats 2 --json").stdout)["points"][0]
    for report in (run, point):
        kernels = report["kernels"]
        assert [(each["name"], each["launches"]) for each in kernels] == [("twice", 1), ("plus", 2)]
        total_ms = sum(each["total_ms"] for each in kernels)
        assert total_ms == pytest.approx(report["phases_ms"]["kernel"], rel=0.01)
        moved = [tuple(each.values())[:4] for each in report["transfers"]]
        assert moved == [("x", "write", 1, 1024), ("y", "read", 1, 1024)]


def test_time_is_itemised_in_the_terminal(command):
    lines = [line.split() for line in command("run two.toml").stdout.splitlines()]
    assert ["plus", "2"] in [line[:2] for line in lines]
    assert ["y", "read", "1", "1", "KiB"] in [line[:5] for line in lines]
    swept = command("sweep two.toml --work-group 8,16 --repeats 1 --unprofiled off").stdout
    lines = [line.split() for line in swept.splitlines()]
    assert ["Work-group", "Wall", "Kernel", "twice", "plus"] in [line[:5] for line in lines]


def test_a_sweep_takes_a_list_of_streaming_modes(command):
    line = "sweep square --items 300000 --stream off,double --stream-mib 1 --repeats 1 --json"
    whole, streamed = json.loads(command(line).stdout)["points"]
    assert whole["kernels"][0]["launches"] == 1 < streamed["kernels"][0]["launches"]


@pytest.mark.parametrize("line", ["run two.toml --verbose", "--verbose run two.toml"])
def test_verbose_logs_what_the_engine_did_and_leaves_the_json_alone(command, line):
    done = command(f"{line} --json")
    assert json.loads(done.stdout)["verdict"] == "unchecked"
    for words in ("Started the OpenCL process", "Building two.cl", "Launch plus", "Repeat 2 took"):
        assert words in done.stderr


def test_an_error_has_a_code_and_its_remedies(command):
    done = command("run square --set items=5 --json")
    error = json.loads(done.stdout)
    assert error["code"] == "bad-input"
    assert error["remedies"] == [{"option": "items", "value": 5, "name": ""}]
    assert done.stderr.count("\n") == 1
