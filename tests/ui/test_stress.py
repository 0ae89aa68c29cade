"""Hard use: many cycles, kills at random moments, and a machine that will not be written to."""

import gc
import os
import random
import signal
import subprocess
import sys
import threading

import psutil
import pytest

STAGES = ("Building", "Computing the reference", "Warming up", "Step", "Checking")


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
            assert "ERROR" not in window.window.banner.word.text(), window.window.banner.sentence.text()
            window.actions.trigger("clear-runs")
        window.actions.trigger("run")
        window.wait()
        qtbot.wait(50)
        return usage(window)

    before, after = cycles(40), cycles(160)
    slack = {"mib": 60, "files": 4, "widgets": 20, "threads": 1}
    assert {key: value for key, value in after.items() if value > before[key] + slack.get(key, 0)} == {}, before


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("blow", ["kill", "stop"])
def test_a_blow_at_any_stage_leaves_a_working_window(qtbot, window, stage, blow):
    from clviz.jobs.running import execute
    from clviz.ui.worker import Job

    window.choices.set(steps=20)
    spec = window.spec().but(steps=1500 + STAGES.index(stage), items=32)
    outcomes, struck = [], []

    def work(engine, watch):
        def strike(progress):
            if progress.text.startswith(stage) and not struck:
                struck.append(progress.text)
                os.kill(engine.pid, signal.SIGKILL) if blow == "kill" else engine.stop.set()

        return execute(engine, spec, watcher=strike, live=True)

    window.worker.submit(Job(work, outcomes.append, outcomes.append))
    window.wait()
    assert struck
    assert "bug in clviz" not in str(outcomes[0] if isinstance(outcomes[0], Exception) else "")
    window.actions.trigger("run")
    window.wait()
    assert window.runs.current.verdict == "ok"


@pytest.mark.parametrize("delay_ms", [0, 150, 600])
def test_closing_at_any_moment_leaves_no_process(qtbot, delay_ms):
    from clviz.ui.workbench import Workbench

    before = set(psutil.Process().children())
    bench = Workbench()
    bench.actions.trigger("run")
    qtbot.wait(delay_ms)
    bench.shut_down()
    assert set(psutil.Process().children()) <= before
    bench.window.deleteLater()


def test_a_home_that_cannot_be_written_only_means_nothing_is_remembered(qtbot, monkeypatch, tmp_path, request):
    (tmp_path / "file").touch()  # no folder can be made under a file, even by root
    for name in ("CONFIG", "CACHE", "STATE", "DATA"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / "file" / name))
    window = request.getfixturevalue("window")
    window.choices.set(kernel="hh-loop", items=9, steps=9000)
    window.actions.trigger("run")
    window.wait()
    assert window.runs.current.verdict == "ok"
    assert "ERROR" not in window.window.banner.word.text()


def test_two_windows_at_once_then_a_signal_ends_each_cleanly(qtbot):
    windows = [psutil.Popen([sys.executable, "-m", "clviz"], stderr=subprocess.PIPE, text=True) for _ in range(2)]
    try:
        qtbot.waitUntil(lambda: all(window.children() for window in windows), timeout=60_000)
        qtbot.wait(2500)
        children = [child for window in windows for child in window.children()]
        for window in windows:
            window.terminate()
        assert [window.communicate(timeout=30)[1] for window in windows] == ["", ""]
        assert not [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]
    finally:
        for window in windows:
            if window.poll() is None:
                window.kill()
