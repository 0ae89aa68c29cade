"""Hard use: many cycles, kills at random moments, and a machine that will not be written to."""

import contextlib
import gc
import json
import os
import random
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from clviz.checks.battery import check_kernel
from clviz.engine.client import Engine
from clviz.model.errors import CrashError
from clviz.model.spec import Spec
from clviz.runs.running import execute
from clviz.sweeps.sweeper import run_sweep
from clviz.ui.shell.settings import Settings
from clviz.ui.shell.worker import Job
from clviz.ui.workbench import Workbench

STAGES = ("Building", "Computing the reference", "Warming up", "Step", "Checking")


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def usage(window):
    gc.collect()
    own = psutil.Process()
    child = psutil.Process(window.worker.engine.pid)
    return {
        "threads": threading.active_count(),
        "children": len(own.children(recursive=True)),
        "files": own.num_fds(),
        "child files": child.num_fds(),
        "widgets": len(window.window.findChildren(object)),
        "mib": (own.memory_info().rss + child.memory_info().rss) >> 20,
    }


def test_200_cycles_of_run_stop_and_change_leave_nothing_behind(qtbot, window):
    dice = random.Random(1)

    def cycles(count):
        for _ in range(count):
            window.choices.set(
                kernel=dice.choice(["hh-step", "hh-loop"]),
                items=dice.choice([5, 64, 100]),
                steps=dice.choice([10, 40]),
                locking=dice.choice(["all", "vout", "none", "events"]),
                host_memory=dice.choice(["pageable", "pinned", "mapped"]),
            )
            window.actions.trigger("run")
            if dice.random() < 0.3:
                qtbot.wait(dice.randrange(15))
                window.worker.stop()
            window.wait()
            assert "ERROR" not in window.window.banner.word.text(), (
                window.window.banner.sentence.text()
            )
            window.actions.trigger("clear-runs")
        window.actions.trigger("run")
        window.wait()
        qtbot.wait(50)
        return usage(window)

    before = cycles(40)
    after = cycles(160)
    slack = {"mib": 60, "files": 4, "widgets": 20, "threads": 1}
    assert {
        key: value for key, value in after.items() if value > before[key] + slack.get(key, 0)
    } == {}, before


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("blow", ["kill", "stop"])
def test_a_blow_at_any_stage_leaves_a_working_window(qtbot, window, stage, blow):
    window.choices.set(steps=20)
    spec = window.runner.spec().but(steps=1500 + STAGES.index(stage), items=32)
    outcomes = []
    struck = []

    def work(engine, watch):
        def strike(progress):
            if progress.text.startswith(stage) and not struck:
                struck.append(progress.text)
                if blow == "stop":
                    engine.stop.set()
                    return
                os.kill(engine.pid, signal.SIGKILL)
                # Dying takes a while, and the blow is not meant for the next run.
                os.waitid(os.P_PID, engine.pid, os.WEXITED | os.WNOWAIT)

        return execute(engine, spec, watcher=strike, live=True)

    window.worker.submit(Job(work, outcomes.append, outcomes.append))
    window.wait()
    assert struck
    assert "bug in clviz" not in str(outcomes[0] if isinstance(outcomes[0], Exception) else "")
    window.actions.trigger("run")
    window.wait()
    assert window.runs.current.verdict == "ok"


@pytest.mark.parametrize("work", ["run", "sweep", "check"])
def test_a_child_killed_at_random_moments_costs_an_explained_error_at_most(work):
    spec = Spec(kernel="hh-step", device="cpu", items=8, steps=30, repeats=5)
    job = {
        "run": lambda: execute(
            engine, spec.but(repeats=30), live=True, watcher=lambda progress: None
        ),
        "sweep": lambda: run_sweep(engine, [spec.but(items=items) for items in (8, 9, 10)]),
        "check": lambda: check_kernel(engine, spec, skip=["oclgrind", "fast-math", "launch"]),
    }[work]
    dice = random.Random(work)
    with Engine() as engine:
        for _ in range(2):
            engine.devices()
            engine.start()
            killer = threading.Timer(dice.uniform(0, 0.5), engine.last_child.kill)
            killer.start()
            with contextlib.suppress(CrashError):
                job()
            killer.join()
        engine.close()
        assert execute(engine, spec).verdict == "ok"


@pytest.mark.parametrize("stage", STAGES)
def test_closing_at_any_stage_leaves_no_process_and_no_thread(qtbot, stage):
    before = set(psutil.Process().children()), set(threading.enumerate())
    bench = Workbench()
    reached = threading.Event()

    def work(engine, watch):
        def hold(progress):
            if progress.text.startswith(stage):
                reached.set()
                engine.stop.wait(30)

        return execute(
            engine,
            Spec(kernel="hh-step", device="cpu", items=32, steps=600),
            watcher=hold,
            live=True,
        )

    bench.worker.submit(Job(work, lambda run: None, lambda error: None))
    qtbot.waitUntil(reached.is_set, timeout=60_000)
    bench.shut_down()
    bench.window.deleteLater()
    assert set(psutil.Process().children()) <= before[0]
    assert [
        thread
        for thread in set(threading.enumerate()) - before[1]
        if thread.name.startswith("clviz")
    ] == []


@pytest.mark.parametrize("delay_ms", [0, 150])
def test_closing_while_it_starts_leaves_no_process(qtbot, delay_ms):
    before = set(psutil.Process().children())
    bench = Workbench()
    bench.actions.trigger("run")
    qtbot.wait(delay_ms)
    bench.shut_down()
    assert set(psutil.Process().children()) <= before
    bench.window.deleteLater()


def test_a_home_that_cannot_be_written_only_means_nothing_is_remembered(
    qtbot, monkeypatch, tmp_path, request
):
    (tmp_path / "file").touch()  # no folder can be made under a file, even by root
    for name in ("CONFIG", "CACHE", "STATE", "DATA"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / "file" / name))
    monkeypatch.delenv(
        "POCL_CACHE_DIR"
    )  # PoCL then wants the home too, and lists no device without it
    window = request.getfixturevalue("window")
    window.choices.set(kernel="hh-loop", items=9, steps=9000)
    window.actions.trigger("run")
    window.wait()
    assert window.runs.current.verdict == "ok"
    assert "ERROR" not in window.window.banner.word.text()


@pytest.mark.parametrize(
    "value", ['"é\\u0000"', '[[], null, -1, "x"]', '{"kernel": [], "items": -1, "x": {}}']
)
def test_any_setting_of_the_wrong_kind_means_its_default(qtbot, value):
    class Wrong(Settings):
        """Whatever key the window asks for, now or in a later release, holds `value`."""

        def get(self, key, default):
            self.set(key, json.loads(value))
            return super().get(key, default)

    bench = Workbench(Wrong())
    bench.shut_down()
    qtbot.addWidget(bench.window)
    assert bench.choices.spec().kernel == "hh-step"


def test_two_windows_at_once_and_neither_a_signal_nor_a_kill_leaves_an_orphan(qtbot):
    windows = [
        psutil.Popen([sys.executable, "-m", "clviz"], stderr=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    try:
        qtbot.waitUntil(lambda: all(window.children() for window in windows), timeout=60_000)
        qtbot.wait(2500)
        children = [child for window in windows for child in window.children()]
        windows[0].terminate()
        windows[1].kill()
        assert [window.communicate(timeout=30)[1] for window in windows] == ["", ""]
        qtbot.waitUntil(lambda: not any(map(is_alive, children)), timeout=10_000)
    finally:
        for window in windows:
            if window.poll() is None:
                window.kill()
