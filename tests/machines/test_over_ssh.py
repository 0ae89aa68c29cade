"""The engine on another machine, through a real sshd."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from clviz.captures.running import Attendance
from clviz.captures.spec import CaptureSpec
from clviz.checks.battery import check_kernel
from clviz.engine.client import Engine
from clviz.engine.remote import connection, protocol
from clviz.engine.remote.commands import set_command
from clviz.inspection.inspecting import Wishes, inspect_kernel
from clviz.machines import installing
from clviz.machines.capturing import capture_on
from clviz.model.device import choose_device
from clviz.model.errors import CrashError, InputError, LinkError, SetUpError, StoppedError
from clviz.model.machine import HERE, Machine
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.runs.running import execute
from clviz.studies.running import study_devices
from clviz.sweeps.sweeper import run_sweep
from tests.captures.conftest import host, launches_of
from tests.machines.conftest import eventually, script

__all__ = ["host"]
GPU1 = Machine("gpu1")
SMALL = Spec(kernel="square", device="cpu", items=64, repeats=1)
LONG = Spec(kernel="hh-step", device="cpu", items=64, steps=300_000, reference="off")


def relays(far):
    return [each.pid for each in far.processes() if each.cmdline()[-1:] == ["relay"]]


def test_a_command_runs_there_and_says_so(far, tmp_path):
    (tmp_path / "it's here.h").write_text("#define BY 3\n")
    (tmp_path / "$(k).cl").write_text(
        '#include "it\'s here.h"\n'
        'kernel void k(global int *y) { y[get_global_id(0)] = BY; printf("from afar\\n"); }'
    )
    words = ["run", tmp_path / "$(k).cl", "--items", "1", "--host", "gpu1", "--json"]
    ran = subprocess.run([sys.executable, "-m", "clviz", *words], capture_output=True, text=True)
    assert (ran.returncode, "from afar" in ran.stderr) == (0, True)
    assert json.loads(ran.stdout)["device"]["machine"] == "gpu1"


def test_a_sweep_is_spread_over_two_hosts(far, tmp_path):
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("two hosts need a core each")
    for name, core in zip(("left", "right"), cores, strict=False):
        set_command(name, script(tmp_path / name, f'exec taskset -c {core} clviz "$@"'))
    words = ["sweep", "square", "--device", "cpu", "--items", "1000..1011+1", "--json"]
    words += ["--host", "left", "--host", "right"]
    swept = json.loads(subprocess.check_output([sys.executable, "-m", "clviz", *words]))
    assert {point["device"]["machine"] for point in swept["points"]} == {"left", "right"}
    assert [point["verdict"] for point in swept["points"]] == ["ok"] * 12


def test_one_engine_has_local_and_far_devices_for_every_kind_of_work(far):
    with Engine(machines=[HERE, GPU1]) as engine:
        here = choose_device(engine.devices(), "cpu")
        there = choose_device([each for each in engine.devices() if each.machine], "cpu")
        assert there.label == f"{here.label} @ gpu1"
        assert study_devices(engine) == [here]
        assert study_devices(engine, beside=there.key) == [there, here]
        spec = Spec(kernel="hh-step", items=8, steps=500, device=there.key)
        run = execute(engine, spec, live=True)
        local = execute(engine, spec.but(device=here.key))
        assert run.verdict == "ok"
        assert np.array_equal(run.records["Vout"], local.records["Vout"])

        swept = run_sweep(engine, [SMALL.but(device=each.key) for each in (here, there)])
        assert [point.verdict for point in swept.points] == ["ok", "ok"]
        inspected = inspect_kernel(engine, SMALL.but(device=there.key), Wishes())
        assert inspected.inspection.lines
        assert not any("Qt" in each.path for p in far.processes() for each in p.memory_maps())
        skip = ["repeat", "poison", "launch", "fast-math", "devices", "oclgrind"]
        report = check_kernel(engine, Spec(kernel="overrun-bad", device=there.key), skip=skip)
        assert "out-of-bounds" in [finding.kind for finding in report.findings]


def test_a_crash_and_a_stop_keep_the_allocation(far, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *y) { y[(1L << 44) + y[0] % 2] = 1; }")
    with Engine(machines=[GPU1]) as engine:
        engine.devices()
        before = relays(far)
        with pytest.raises(CrashError):
            execute(
                engine, Spec(kernel=str(tmp_path / "k.cl"), device="cpu", params={"y.length": 8})
            )

        def stop_once_running(progress):
            if progress.run and progress.run.steps_done:
                engine.stop.set()

        assert execute(engine, LONG, watcher=stop_once_running, live=True).partial
        engine.stop.clear()
        assert execute(engine, SMALL).verdict == "ok"
        assert relays(far) == before != []


def test_unchanged_data_travels_once(far, monkeypatch):
    sent_bytes = []
    send = protocol.send

    def counting(stream, head, arrays):
        sent_bytes.extend(array.nbytes for array in arrays.values())
        send(stream, head, arrays)

    monkeypatch.setattr(protocol, "send", counting)
    x = np.random.default_rng(1).random(100_000, np.float32)
    program, spec = load_program(Spec(kernel="square", device="cpu", repeats=3), arrays={"x": x})
    for _ in range(2):
        with Engine(machines=[GPU1]) as engine:
            assert execute(engine, spec, program=program).verdict == "ok"
    assert sent_bytes == [x.nbytes]


def test_a_lost_link_keeps_what_was_measured(far):
    with Engine(machines=[GPU1]) as engine:

        def cut_once_running(progress):
            if progress.run and progress.run.steps_done:
                far.cut_links()

        with pytest.raises(LinkError, match="link to gpu1 was lost") as caught:
            execute(engine, LONG, watcher=cut_once_running, live=True)
        assert caught.value.partial.steps_done > 0

        def cut_after_a_point(progress):
            if progress.sweep.points:
                far.cut_links()

        specs = [SMALL.but(items=items, repeats=200) for items in (8, 16, 32)]
        swept = run_sweep(engine, specs, watcher=cut_after_a_point)
        assert "was lost" in swept.partial
        assert {point.verdict for point in swept.points} == {"ok"}


def test_a_link_that_falls_silent_counts_as_lost(far, monkeypatch):
    with Engine(machines=[GPU1]) as engine:
        engine.devices()
        (relay,) = (each for each in far.processes() if each.pid in relays(far))
        monkeypatch.setattr(protocol, "SILENCE_S", 0.5)
        relay.suspend()
        with pytest.raises(LinkError, match="was lost"):
            execute(engine, SMALL)
        relay.resume()


@pytest.mark.parametrize(
    ("name", "said"), [("refusing", "refused your key"), ("stranger", "host key is not known")]
)
def test_ssh_is_not_overruled(far, name, said):
    with Engine(machines=[Machine(name)]) as engine, pytest.raises(LinkError, match=said):
        engine.devices()


def test_a_login_banner_is_passed_over(far, tmp_path):
    noisy = script(tmp_path / "a b", 'printf "Welcome\\n\\377 no line end"; exec clviz "$@"')
    set_command("gpu1", f"'{noisy}'")
    with Engine(machines=[GPU1]) as engine:
        assert engine.devices()


@pytest.mark.parametrize(
    "text",
    [
        "exec no-such-clviz",
        "echo 'clviz relay 0.0.1'; cat",
        "echo \"'relay' is not a command\" >&2",
    ],
)
def test_a_missing_or_other_clviz_gets_the_command_that_mends_it(far, tmp_path, text):
    set_command("gpu1", script(tmp_path / "old", text))
    with Engine(machines=[GPU1]) as engine, pytest.raises(SetUpError) as caught:
        engine.devices()
    assert str(caught.value).endswith("run: clviz setup --host gpu1")


@pytest.mark.parametrize("host_name", ["", "gpu1"])
def test_a_wait_in_a_queue_is_shown_and_can_be_cancelled(far, tmp_path, host_name):
    queue = script(tmp_path / "queue", "echo 'job 7 queued' >&2; exec sleep 600")
    with Engine(machines=[Machine.of(host_name, queue)]) as engine:
        engine.on_waiting = lambda text: text.endswith(": job 7 queued") and engine.stop.set()
        with pytest.raises(StoppedError):
            engine.devices()


def test_the_words_of_a_via_stay_text(far, tmp_path):
    record = script(tmp_path / "via", f'printf %s "$1" > {tmp_path}/word; shift; exec "$@"')
    word = "a b; touch x $(id) `id` *"
    with Engine(machines=[Machine.of("gpu1", f"{record} '{word}'")]) as engine:
        assert engine.devices()[0].machine == "gpu1 via via"
    assert (tmp_path / "word").read_text() == word


@pytest.mark.parametrize("name", ["-oProxyCommand=x", "a b", "a;b", "a\nb"])
def test_a_host_that_is_no_name_is_refused(name):
    with pytest.raises(InputError, match="not the name of a host"):
        Machine.of(name)


def test_an_idle_engine_gives_the_machine_back_and_takes_it_again(far, monkeypatch):
    monkeypatch.setattr(protocol, "BEAT_S", 0.05)
    with Engine(machines=[GPU1]) as engine:
        engine.devices()
        with monkeypatch.context() as brief:
            brief.setattr(connection, "IDLE_S", 0.2)
            assert far.becomes_empty()
        engine.may_connect = False
        with pytest.raises(StoppedError):
            execute(engine, SMALL)
        engine.may_connect = True
        assert execute(engine, SMALL).verdict == "ok"


def test_a_capture_there_comes_back_whole_and_its_launch_replays(far, host):
    spec = CaptureSpec.of(command=[host, "no-wait"], check=True, keep="add")
    with Engine(machines=[GPU1]) as engine:
        result = capture_on(engine, GPU1, spec, Attendance(streams="collected"))
        assert (result.verdict, launches_of(result)) == ("unsafe", {"add": 20})
        assert (result.devices[0].machine, result.facts.host) == ("gpu1", "gpu1")
        assert result.facts.kept[0].device_key in [device.key for device in engine.devices()]


@pytest.mark.parametrize("how", ["stop", "cut"])
def test_a_captured_program_does_not_outlive_its_link(far, host, how):
    spec = CaptureSpec.of(command=[host, "endless"])
    with Engine(machines=[GPU1]) as engine:

        def end_once_running(progress):
            if progress.run and progress.run.timing.kernels:
                engine.stop.set() if how == "stop" else far.cut_links()

        attendance = Attendance(streams="collected", watcher=end_once_running, live=True)
        result = capture_on(engine, GPU1, spec, attendance)
        assert result.failed == (how == "cut")
        assert result.partial.startswith("Stopped" if how == "stop" else "The link to gpu1")
        assert launches_of(result)["add"]
        assert eventually(lambda: all(each.name() != "host" for each in far.processes()))


def test_a_character_that_comes_in_two_parts_is_printed_whole(far, capsys):
    spec = CaptureSpec.of(command=["sh", "-c", r"printf '\302'; sleep 0.2; printf '\265s'"])
    with Engine(machines=[GPU1]) as engine:
        capture_on(engine, GPU1, spec, Attendance())
    assert capsys.readouterr().out == "µs"


def test_an_install_that_says_nothing_can_be_stopped(far, monkeypatch):
    monkeypatch.setattr(installing, "_SCRIPT", "echo begun; cat >/dev/null; exec sleep 8")
    told = []
    looks = []

    def is_stopped():
        looks.append("Installing on gpu1: begun" in told)
        return sum(looks) > 3

    with pytest.raises(StoppedError):
        installing.install_on("gpu1", told.append, is_stopped)
    for process in far.processes():
        process.kill()
