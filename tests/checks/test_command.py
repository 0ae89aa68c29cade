import json
import os
import subprocess
import sys

from clviz.api.checking import check as check_from_python
from tests.checks.kernels import path_of

QUICK = "poison,guards,launch,fast-math,devices"


def clviz(*words, **environment):
    command = [
        sys.executable,
        "-m",
        "clviz",
        "check",
        *map(str, words),
        "--device",
        "cpu",
        "--skip",
        QUICK,
    ]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | environment, check=False
    )


def test_a_fault_exits_with_1_and_is_described_in_json():
    done = clviz(path_of("missing_barrier", "bad"), "--json")
    document = json.loads(done.stdout)
    assert (done.returncode, document["verdict"]) == (1, "unsafe")
    assert [(p["line"], p["action"]) for p in document["findings"][0]["places"]] == [
        (7, "writes"),
        (10, "reads"),
    ]


def test_strict_fails_where_a_probe_could_not_run():
    path = path_of("missing_barrier", "good")
    plain = clviz(path, CLVIZ_OCLGRIND="off")
    assert (
        plain.returncode == 0
        and "No fault found by these probes" in plain.stdout
        and "correct" not in plain.stdout
    )
    assert clviz(path, "--strict", CLVIZ_OCLGRIND="off").returncode == 3


def test_from_python_with_arrays(source):
    path = source("if (i < n) y[i] = x[i] - x[i - 1];")
    report = check_from_python(
        path, device="cpu", args={"x": [1.0, 2.0, 4.0, 8.0]}, skip=QUICK.split(",")
    )
    assert report.findings[0].message == "x[i - 1] reads element -1 of x, which has 4."
