"""`clviz capture`, `clviz.capture`, and what can be done with the file."""

import json
import signal
import subprocess
import sys

import psutil
import pytest

import clviz
from clviz.captures.spec import CaptureSpec, larger_budget
from clviz.model.kept import KeptLaunch
from clviz.reader.archive import DamageError
from clviz.reader.kept import check_kept
from clviz.store.bundle import Bundle
from clviz.store.exports import EXPORTS
from clviz.store.run_file import load_bundle, save_bundle
from clviz.sweeps.comparison import compare_runs

CLVIZ = [sys.executable, "-m", "clviz"]


def command(*words, **how):
    return subprocess.run([*CLVIZ, *map(str, words)], capture_output=True, text=True, **how)


def test_json_has_standard_output_to_itself(host, tmp_path):
    out = tmp_path / "a.clviz"
    ran = command("capture", "--json", "--check", "--out", out, "--", host, "no-wait")
    summary = json.loads(ran.stdout)
    assert (ran.returncode, summary["verdict"], ran.stderr.split()[0]) == (1, "unsafe", "652800")
    assert summary["program"] == {"command": [host, "no-wait"], "exit_status": 0}
    assert summary["kernels"][0]["launches"] == summary["calls"]["clEnqueueReadBuffer"] == 20
    assert clviz.load(out).wall_ms == summary["wall_ms"]


def test_a_program_that_fails_is_still_reported_and_saved(host, tmp_path):
    ran = command("capture", "--out", tmp_path / "a.clviz", "--", host, "crash")
    assert (ran.returncode, "crashed" in ran.stderr, "Traceback" in ran.stderr) == (3, True, False)
    assert clviz.load(tmp_path / "a.clviz").program["exit_status"] == -signal.SIGSEGV


def test_a_program_that_cannot_start_has_the_cause_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain").write_text("x")
    (tmp_path / "windows").write_bytes(b"#!/bin/sh\r\n")
    (tmp_path / "windows").chmod(0o755)
    causes = {
        "./missing": "no such program",
        "plain": "Write ./plain",
        "./plain": "not executable",
        "./windows": "as on Windows",
        "/": "a folder",
    }
    for program, cause in causes.items():
        with pytest.raises(clviz.InputError, match=cause):
            clviz.capture([program])
    assert command("capture", "--", "./missing").returncode == 2


def test_a_program_that_links_its_driver_directly_is_told_so(tmp_path, captured):
    (tmp_path / "driver.c").write_text("int work(void) { return 0; }")
    (tmp_path / "main.c").write_text("int work(void); int main(void) { return work(); }")
    build = "cc -shared -fPIC driver.c -o libmali.so && cc main.c -L. -lmali -Wl,-rpath,. -o main"
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)
    assert "links to its driver directly" in captured("./main", folder=str(tmp_path)).checked


def test_ctrl_c_ends_the_program_and_keeps_the_log(host, tmp_path):
    words = [*CLVIZ, "capture", "--out", tmp_path / "a.clviz", "--", host, "endless"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as running:
        assert running.stdout.readline() == b"started\n"
        family = psutil.Process(running.pid).children(recursive=True)
        running.send_signal(signal.SIGINT)
        assert running.wait(60) == 130
    assert not any(each.is_running() for each in family)
    assert clviz.load(tmp_path / "a.clviz").partial


def test_python_gives_the_watched_buffers_as_outputs(host, capfd):
    result = clviz.capture(f"'{host}' blocking", watch="add.total")
    assert result.outputs["add.total"].shape == (20, 256)
    assert result.builds[0]["from_source"]
    assert capfd.readouterr().out == "652800\n"


@pytest.fixture(scope="module")
def two_captures(scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")
    for name in ("no-wait", "event"):
        result = scene(name, check=True, watch="add.total", keep="add")
        save_bundle(folder / f"{name}.clviz", Bundle(runs=(result,)))
    return folder / "no-wait.clviz", folder / "event.clviz"


def test_a_capture_comes_back_whole(scene, two_captures):
    before = scene("no-wait", check=True, watch="add.total", keep="add")
    (after,) = load_bundle(two_captures[0]).runs
    assert (after.facts, after.findings, after.timing) == (
        before.facts,
        before.findings,
        before.timing,
    )
    assert after.events.rows.tobytes() == before.events.rows.tobytes()
    assert after.blobs.keys() == before.blobs.keys()


def test_captures_compare(two_captures):
    ran = command("compare", *two_captures)
    assert ("host" in ran.stdout, ran.stderr) == (True, "")


@pytest.mark.parametrize(
    "export",
    [
        each
        for each in EXPORTS
        if each.takes not in ("sweep", "inspections")
        and each.name not in ("points", "tiff", "pixels")
    ],
    ids=lambda each: each.name,
)
def test_a_capture_exports(two_captures, tmp_path, export, qapp):
    from clviz.cli.export import export as run_export

    out = tmp_path / f"out{export.suffix}"
    run_export([two_captures[0], out], table=export.name)
    assert out.stat().st_size > 50


def test_a_reports_command_has_the_budgets_that_were_chosen():
    spec = CaptureSpec.of(command=["./sim"], watch="step.V", record_mib=4096)
    assert spec.as_command() == "clviz capture --watch step.V --record-mib 4096 -- ./sim"
    assert spec.model_validate(dict(spec) | {"record_mib": larger_budget(spec.record_mib)})


@pytest.mark.parametrize("kernel", ["../add", "/tmp/add", "C:add"])
def test_a_kept_launch_is_not_named_after_a_path(kernel):
    with pytest.raises(DamageError, match="a path for a name"):
        check_kept(KeptLaunch(kernel=kernel, number=1, obstacle="any"), (), {})


def test_a_capture_that_has_no_picture_is_not_told_to_use_an_option_of_run(two_captures, tmp_path):
    ran = command("export", two_captures[0], tmp_path / "out.tif")
    assert (ran.returncode, "--set" in ran.stderr, "Picture" in ran.stderr) == (2, False, True)


def test_a_small_phase_of_one_sample_is_never_called_faster(scene):
    capture = scene("blocking")

    def with_reads(share):
        phases_ms = capture.timing.phases_ms | {"read": share * capture.timing.wall_ms}
        return capture.but(timings=(capture.timing.model_copy(update={"phases_ms": phases_ms}),))

    def change(before, after):
        times = compare_runs(with_reads(before), with_reads(after)).times
        return next(time.ratio.change for time in times if time.name == "read")

    assert (change(0.02, 0.002), change(0.5, 0.05)) == ("ambiguous", "faster")
