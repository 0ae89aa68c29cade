import json
import os
import subprocess
import sys

import numpy as np
import pytest

import clviz
from clviz.model.errors import ClvizError, InputError
from clviz.model.options import build_choices, typed_count
from clviz.ui.preflight import debian_package, load_or_explain


def command(*words, **environment):
    env = {key: value for key, value in (os.environ | environment).items() if value is not None}
    done = subprocess.run(
        [sys.executable, "-m", "clviz", *map(str, words)], capture_output=True, text=True, env=env
    )
    assert "Traceback" not in done.stderr
    return done


def test_run_gives_one_json_document_and_a_file_that_opens_without_a_driver(tmp_path):
    words = "run hh-loop --device cpu --items 10 --steps 200 --set current_min=10".split()
    words += ["--repeats", "3", "--json"]
    done = command(*words, "--out", tmp_path / "a.clviz")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"], report["spec"]["params"]) == (
        0,
        "ok",
        {"current_min": 10},
    )
    assert sum(report["phases_ms"].values()) == pytest.approx(report["wall_ms"])
    assert clviz.load(tmp_path / "a.clviz").wall_ms == report["wall_ms"]
    words = ["--size", "1200x700", "--theme", "dark", "--view", "heat-map"]
    shot = command(
        "screenshot",
        tmp_path / "a.clviz",
        tmp_path / "a.png",
        *words,
        OCL_ICD_VENDORS=str(tmp_path / "none"),
    )
    assert (shot.returncode, shot.stderr) == (0, "")
    assert np.frombuffer((tmp_path / "a.png").read_bytes()[16:24], ">u4").tolist() == [1200, 700]


@pytest.mark.parametrize(
    ("words", "environment", "status", "text"),
    [
        ("run hh-step --steps 50 --locking none --force-race", {}, 1, "forced race"),
        ("run square --items 0", {}, 2, "Items cannot be 0"),
        ("run sqare", {}, 2, "Did you mean 'square'"),
        ("run hh-step --set curent_min=3", {}, 2, "current_min"),
        ("run square --out /no/such/folder/a.clviz", {}, 2, "does not exist"),
        ("rnu square", {}, 2, "Did you mean 'run'"),
        ("devices", {"OCL_ICD_VENDORS": "/no/such/folder"}, 3, "No OpenCL device"),
        ("", {"DISPLAY": None, "WAYLAND_DISPLAY": None, "QT_QPA_PLATFORM": None}, 3, "no display"),
        ("--help", {}, 0, "screenshot"),
    ],
)
def test_exit_status_and_message(words, environment, status, text):
    done = command(*words.split(), **environment)
    assert done.returncode == status
    assert text in done.stdout + done.stderr


def test_lists():
    assert "cpu" in [
        device["kind"] for device in json.loads(command("devices", "--json").stdout)["devices"]
    ]
    names = {
        kernel["name"] for kernel in json.loads(command("kernels", "--json").stdout)["kernels"]
    }
    assert {"hh-step", "hh-step4", "hh-loop", "square"} <= names


def test_a_script_needs_no_guard_and_loads_neither_qt_nor_opencl(tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, clviz\nprint('once')\nr = clviz.run('square', device='cpu', items=3)\n"
        "print(r.verdict, r.outputs['y'].tolist(), {'PySide6', 'pyopencl'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("once\nok [1.0, 0.0, 1.0] set()\n", "")


def test_the_api_round_trips_a_result(tmp_path):
    result = clviz.run(
        "hh-loop",
        device="cpu",
        items=np.int64(5),
        steps=120,
        params={"current_min": np.float32(10)},
    )
    result.save(tmp_path / "a.clviz")
    again = clviz.load(tmp_path / "a.clviz")
    assert result.outputs["Vout"].shape == (120, 5)
    assert np.array_equal(again.outputs["Vout"], result.outputs["Vout"])
    assert (again.verdict, again.findings, again.phases_ms) == (
        "ok",
        result.findings,
        result.phases_ms,
    )
    with pytest.raises(clviz.InputError, match="Locking cannot be"):
        clviz.run("square", locking="sometimes")


def test_typed_values():
    assert [typed_count(text) for text in ("302", "300,002", "1e6", "2.5e3")] == [
        302,
        300002,
        10**6,
        2500,
    ]
    assert isinstance(typed_count("3.000"), str)
    assert build_choices(r'-DA -D B=2 -I "C:\my dir" -cl-mad-enable') == {
        "defines": {"A": "1", "B": "2"},
        "include_dirs": (r"C:\my dir",),
        "build_options": ("-cl-mad-enable",),
    }
    with pytest.raises(InputError, match="needs something"):
        build_choices("-D")


def test_a_missing_library_is_named_with_its_package(tmp_path):
    def link(name, *options):
        subprocess.run(
            ["gcc", "-shared", "-xc", os.devnull, "-xnone", "-o", tmp_path / name, *options],
            check=True,
        )

    link("gone.so", "-Wl,-soname,libxcb-absent.so.4")
    link("plugin.so", "-Wl,--no-as-needed", tmp_path / "gone.so")
    with pytest.raises(ClvizError, match=r"libxcb-absent\.so\.4.*apt install libxcb-absent4"):
        load_or_explain(tmp_path / "plugin.so")
    assert [debian_package(name) for name in ("libdbus-1.so.3", "libEGL.so.1")] == [
        "libdbus-1-3",
        "libegl1",
    ]


def test_a_run_file_never_replaces_another_kind_of_file(tmp_path):
    (source := tmp_path / "k.cl").write_text(
        "kernel void f(global float *y) { y[get_global_id(0)] = 1; }"
    )
    assert command("run", source, "--out", source).returncode == 2
    with pytest.raises(clviz.InputError, match="left alone"):
        clviz.run(source, device="cpu").save(source)
    assert source.read_text().startswith("kernel")


@pytest.mark.parametrize("option", ["expected", "args", "defines", "params"])
def test_options_by_name_must_be_dicts(option):
    with pytest.raises(clviz.InputError, match=f"{option} must be a dict"):
        clviz.run("square", **{option: np.zeros(3)})
