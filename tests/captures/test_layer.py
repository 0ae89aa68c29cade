"""The layer logs every call, and changes nothing that the program can see."""

import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from clviz.captures import environment, running
from clviz.captures.diagnosis import CaptureEvidence, diagnosis_of, other_calls
from clviz.captures.environment import with_a_driver
from clviz.engine.native import compiled
from clviz.model.events import is_command
from clviz.store.bundle import Bundle
from clviz.store.run_file import save_bundle
from tests.captures.conftest import compile_host, faults_of, kinds_of, launches_of

SANITIZE = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def test_it_builds_with_no_warning():
    assert compiled("layer", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-O1").exists()


def test_it_is_clean_under_the_sanitizers(tmp_path, captured, monkeypatch):
    monkeypatch.setattr(running, "LAYER_FLAGS", (*running.LAYER_FLAGS, *SANITIZE, "-O0"))
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0:alloc_dealloc_mismatch=0")  # the driver's
    host = compile_host(tmp_path / "host", *SANITIZE)
    for name in ("callback", "no-wait", "refill-early", "halves", "images", "svm", "threads"):
        result = captured(host, name, check=True, keep="all", watch="add.total")
        assert (result.facts.exit_status, "runtime error" in result.log) == (0, False), result.log
        assert launches_of(result)


@pytest.mark.parametrize("options", [[], ["--check", "--keep", "all"], ["--no-device-times"]])
def test_the_program_sees_no_difference(host, options, tmp_path):
    def ran(*command, env=None):
        return subprocess.run(command, input="x", capture_output=True, text=True, env=env)

    alone = ran(host, "introspect", env=with_a_driver(dict(os.environ), tmp_path))
    seen = ran(sys.executable, "-m", "clviz", "capture", *options, "--", host, "introspect")
    assert "references" in alone.stdout
    assert (seen.stdout, seen.returncode) == (alone.stdout, 0)
    assert seen.stderr.startswith("typed x\n")


def test_calls_are_counted_and_the_breakdown_sums_to_the_wall_time(scene):
    result = scene("blocking")
    timing = result.timing
    calls = {call.name: call.count for call in result.facts.calls}
    assert (calls["clEnqueueNDRangeKernel"], calls["clEnqueueReadBuffer"]) == (20, 20)
    assert [(each.buffer, each.direction, each.count, each.bytes) for each in timing.transfers] == [
        ("total", "read", 20, 20 * 1024)
    ]
    assert sum(timing.phases_ms.values()) == pytest.approx(timing.wall_ms)
    assert sum(timing.host_ms.values()) == pytest.approx(timing.wall_ms)
    (build,) = result.facts.builds
    assert (build.options, build.kernels) == ("-DWHICH=1", ("add",))
    assert "kernel void add" in result.source_of("add").text


def test_device_times_are_on_the_clock_of_the_host(scene):
    log = scene("blocking").events
    commands = log.rows[is_command(log.rows)]
    slack_ns = log.tables.clock_error_ns + 1000
    assert (commands["end"] > commands["start"]).all()
    assert (commands["start"] >= commands["call_start"] - slack_ns).all()
    reads = commands[commands["blocking"]]
    assert (reads["end"] <= reads["call_end"] + slack_ns).all()


def test_each_thread_queue_and_process_has_its_own_entry(scene):
    threads = scene("threads", check=True)
    assert launches_of(threads) == {"add": 61}
    assert (len(threads.events.tables.threads), len(threads.events.tables.queues)) == (4, 4)
    family = scene("child", check=True)
    assert launches_of(family) == {"add": 40}
    assert [thread.name for thread in family.events.tables.threads] == ["process 1", "process 2"]


def test_two_devices(host, captured, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread basic")
    result = captured(host, "two-devices", check=True)
    assert (len(result.devices), launches_of(result), result.verdict) == (2, {"add": 40}, "ok")


@pytest.mark.parametrize(
    ("name", "directions"),
    [
        ("maps", {"write", "copy", "read"}),
        ("images", {"write", "read"}),
        ("svm", {"write", "read"}),
        ("halves", {"fill", "read"}),
    ],
)
def test_every_kind_of_memory_is_timed(scene, name, directions):
    transfers = scene(name, check=True).timing.transfers
    assert {each.direction for each in transfers} == directions
    assert all(each.bytes % 1024 == 0 < each.bytes for each in transfers)


def test_with_no_device_times_the_device_is_not_called_idle(scene):
    timing = scene("blocking", device_times=False).timing
    assert timing.known_phases_ms == {"unknown": timing.wall_ms}
    assert timing.kernels[0].launches == 20


def test_watching_makes_a_row_of_each_read(scene):
    rows = scene("blocking", watch="add.total").records["add.total"]
    assert np.array_equal(rows, np.outer(np.arange(1, 21), np.arange(256)).astype("f4"))
    assert scene("blocking", watch="add.total").facts.watchable == ("add.total",)
    (note,) = scene("blocking", watch="add.totl").findings
    assert "add.total" in note.message


def test_watching_stops_at_its_budget(scene):
    result = scene("blocking", 1500, watch="add.total", record_mib=1)
    assert 900 < len(result.records["add.total"]) <= 1024
    assert "budget" in result.findings[0].message


def test_habits_that_only_real_programs_have(scene):
    def advice(*words, **choices):
        return {each.kind for each in diagnosis_of(scene(*words, **choices)).advice}

    habits = {"rebuilds", "buffers-in-a-loop", "unchanged-uploads"}
    assert habits <= advice("wasteful")
    assert [each.buffer for each in scene("wasteful").facts.unchanged_uploads] == ["length"]
    assert not habits & advice("blocking")
    assert "finish-each-launch" in advice("finishing", 20_000)


def test_time_in_calls_that_give_the_device_no_work_is_named(scene):
    result = scene("cheap-calls", 200_000)
    advice = other_calls(CaptureEvidence(result))
    calls_ms = sum(call.total_ms for call in result.facts.calls if call.name != "clBuildProgram")
    assert advice.cost_ms == pytest.approx(calls_ms, rel=0.2)
    assert any(f"above all {call.name}." in advice.message for call in result.facts.calls[:2])


def test_past_the_limit_totals_go_on(host, captured, monkeypatch):
    monkeypatch.setattr(environment, "MOST_CALLS", 100)
    result = captured(host, "blocking", 500, check=True)
    assert len(result.events) <= 100
    assert launches_of(result) == {"add": 500}
    assert ("totals only" in result.partial, result.verdict) == (True, "unchecked")


@pytest.mark.parametrize(
    ("name", "said"),
    [("crash", "crashed"), ("killed", "killed by signal 9"), ("fail", "exit status 7")],
)
def test_what_was_logged_outlives_the_program(scene, name, said):
    result = scene(name, check=True)
    assert (result.failed, said in result.partial) == (True, True)
    assert (launches_of(result), faults_of(result)) == ({"add": 20}, [])


def test_a_log_that_cannot_grow_leaves_the_program_alone(host, captured, scene):
    scene("blocking")  # PoCL's cache is warm, so it has nothing to write
    result = captured("sh", "-c", f"ulimit -f 6000; exec '{host}' blocking 100000")
    assert result.facts.exit_status == 0
    assert "ends early" in result.partial
    assert launches_of(result) == {"add": 100_000}


def test_a_program_that_makes_no_call(captured):
    result = captured("true")
    assert (result.verdict, kinds_of(result)) == ("unchecked", [])
    assert result.checked.startswith("No OpenCL call was seen.")


def test_a_loader_with_no_layers_gives_way_to_the_bundled_one(host, captured, monkeypatch):
    monkeypatch.setattr(environment, "_system_loader_has_layers", lambda: False)
    assert launches_of(captured(host, "blocking")) == {"add": 20}


def test_the_environment_is_never_stored(tmp_path, host, captured, monkeypatch):
    monkeypatch.setenv("A_SECRET", "swordfish")
    save_bundle(tmp_path / "a.clviz", Bundle(runs=(captured(host, "blocking", keep="all"),)))
    with zipfile.ZipFile(tmp_path / "a.clviz") as archive:
        assert not any(b"swordfish" in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize(("devices", "repeats"), [("0, 1", 0), ("1, 1", 1)])
def test_a_build_for_another_device_is_no_rebuild(captured, monkeypatch, devices, repeats):
    monkeypatch.setenv("POCL_DEVICES", "pthread basic")
    script = f"""import pyopencl as cl
platform = next(each for each in cl.get_platforms() if len(each.get_devices()) == 2)
for place in ({devices}):
    context = cl.Context([platform.get_devices()[place]])
    cl.Program(context, "kernel void k(global int *y) {{ y[0] = 1; }}").build()
"""
    monkeypatch.setenv("PYOPENCL_NO_CACHE", "1")
    (build,) = captured(sys.executable, "-c", script).facts.builds
    assert (build.count, build.repeats) == (2, repeats)


def test_a_capture_describes_its_device_as_an_engine_does(scene, engine):
    (seen,) = scene("blocking").devices
    listed = next(device for device in engine.devices() if device.key == seen.key)
    for field in ("name", "kind", "keeps_denormals", "rounds_correctly", "extensions"):
        assert getattr(seen, field) == getattr(listed, field)
