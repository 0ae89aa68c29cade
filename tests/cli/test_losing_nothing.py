"""No input is overwritten, no result is thrown away, and a closed pipe is no verdict."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import clviz
from clviz.cli.commands import run_command
from clviz.model import paths
from clviz.model.errors import InputError
from clviz.store.recovery import leftovers

KERNEL = """#include "k.h"
kernel void k(global const float *x, global float *y) { y[get_global_id(0)] = x[get_global_id(0)]; }
"""
CLVIZ = [sys.executable, "-m", "clviz"]
SMALL = ["run", "square", "--device", "cpu", "--items", "64"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it uses what only Linux has")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"k.cl": KERNEL, "k.h": "", "x.csv": "1\n2\n"}.items():
        Path(name).write_text(text)
    return tmp_path


@linux_only
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--csv x.csv", "x.csv is named as an output and also as an input"),
        ("--t4 k.cl", "also as an input"),
        ("--t4 k.h", "also as an input"),
        ("--csv soft.csv", "are one file"),
        ("--csv hard.csv", "are one file"),
        ("--out soft.clviz", "left alone"),
        ("--out a.clviz --csv here/a.clviz", "two outputs"),
        ("--csv /dev/null", "a device or a pipe"),
        ("--csv /proc/a.csv", "Cannot write"),
        ("--csv no/a.csv", "does not exist"),
        (f"--csv {'a' * 300}.csv", "too long"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_output_is_refused_before_measuring(folder, monkeypatch, words, message):
    Path("soft.csv").symlink_to("x.csv")
    Path("soft.clviz").symlink_to("k.cl")
    Path("hard.csv").hardlink_to("x.csv")
    Path("here").symlink_to(".")
    monkeypatch.setattr("clviz.runs.measuring.Repeat.take", lambda *_: pytest.fail("It measured."))
    with pytest.raises(InputError, match=message):
        run_command(["sweep", "k.cl", "--set", "x.init=x.csv", *words.split()])
    assert (Path("x.csv").read_text(), Path("k.cl").read_text()) == ("1\n2\n", KERNEL)


def test_python_results_never_overwrite_what_they_were_made_from(folder):
    swept = clviz.sweep("k.cl", args={"x.init": "x.csv"}, device="cpu", budget=0.01)
    swept.save("a.clviz")
    for write, path in (
        (swept.to_csv, "x.csv"),
        (swept.to_t4, "k.h"),
        (clviz.load_sweep("a.clviz").save, "a.clviz"),
    ):
        with pytest.raises(InputError, match="also as an input"):
            write(path)
    swept.save("a.clviz")


def test_results_that_cannot_be_saved_are_printed_and_can_be_recovered(folder, monkeypatch, capsys):
    from clviz.cli import run

    def measure_and_lose_the_folder(*words, execute=run.execute, **options):
        Path("gone").rmdir()
        return execute(*words, **options)

    Path("gone").mkdir()
    monkeypatch.setattr(run, "execute", measure_and_lose_the_folder)
    with pytest.raises(SystemExit) as ended:
        run_command([*SMALL, "--json", "--out", "gone/a.clviz"])
    printed = capsys.readouterr()
    assert ended.value.code == 2
    assert "Recover unsaved work" in printed.err
    [left] = leftovers()
    assert left.load()[0].runs[0].timing.wall_ms == json.loads(printed.out)["wall_ms"]


@linux_only
def test_a_kill_during_a_save_leaves_no_file_behind(tmp_path):
    code = (
        "import os, pathlib, sys; from clviz.model.paths import atomic_write\n"
        "with atomic_write(pathlib.Path(sys.argv[1])) as file:\n"
        "    file.write(b'new'); os.kill(os.getpid(), 9)"
    )
    (tmp_path / "a").write_text("old")
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "a"]).returncode == -9
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_the_next_save_clears_what_a_killed_one_left_on_other_systems(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "_OPEN_FILES", str(tmp_path / "none"))
    for name, age_s in (
        (".a[1].0123abcd.tmp", 1000),
        (".a[1].4567abcd.tmp", 0),
        ("mine.tmp", 1000),
    ):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time.time() - age_s,) * 2)
    with paths.atomic_write(tmp_path / "a[1]") as file:
        file.write(b"new")
    assert {path.name for path in tmp_path.iterdir()} == {"a[1]", ".a[1].4567abcd.tmp", "mine.tmp"}


def test_a_reader_that_has_gone_leaves_the_exit_status_alone():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*CLVIZ, *SMALL], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


@linux_only
@pytest.mark.parametrize("words", [["kernels", "--json"], ["--version"]])
def test_a_full_standard_output_is_one_line_and_exit_status_2(words):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*CLVIZ, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert done.stderr == "Error: Could not write to standard output: No space left on device.\n"


@linux_only
def test_ctrl_c_during_set_up_exits_130():
    with subprocess.Popen(
        [*CLVIZ, *SMALL, "--verbose"], stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if "Started the OpenCL process" in line)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
