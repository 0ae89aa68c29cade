"""Sweep targets. Run by hand:

python -m tests.benchmarks.sweep tuner PYTHON   against Kernel Tuner; PYTHON has it, pyopencl
                                                and the same driver
python -m tests.benchmarks.sweep large          1,000 points in the real window
"""

import collections
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from clviz.engine.client import Engine
from clviz.model.device import choose_device
from clviz.model.spec import Spec
from clviz.reader.load import load_program
from clviz.sweeps.axes import grid
from clviz.sweeps.sampling import Sampling
from clviz.sweeps.sweeper import run_sweep

ITEMS = 5_079_040
REPEATS = 7
ROUNDS = 7
SIZES = [8, 16, 32, 64, 128, 256, 512, 1024]
TARGET = 0.5


def against_tuner(python):
    script = Path(__file__).with_name("sweep_rivals.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with Engine() as engine, subprocess.Popen([python, "-P", script], **pipes) as rival:
        device = choose_device(engine.devices(), None)
        request = {"device": device.name, "items": ITEMS, "sizes": SIZES, "repeats": REPEATS}
        request["source"] = load_program(Spec(kernel="square"))[0].source.text

        def theirs(tool, check):
            print(
                json.dumps(request | {"tool": tool, "check": check}), file=rival.stdin, flush=True
            )
            answer = json.loads(rival.stdout.readline())
            request["version"] = answer["version"]
            return answer["seconds"], {
                int(size): times for size, times in answer["times_ms"].items()
            }

        def ours(metric, check):
            start = time.perf_counter()
            base = Spec(
                kernel="square", items=ITEMS, repeats=REPEATS, reference="auto" if check else "off"
            )
            sweep = run_sweep(engine, grid(base, {"work_group": SIZES}), sampling=Sampling(metric))
            assert {point.verdict for point in sweep.points} == {"ok" if check else "unchecked"}
            return time.perf_counter() - start, {
                p.spec.work_group: p.kernel.values_ms for p in sweep.points
            }

        tools = {
            "Kernel Tuner": lambda check: theirs("tuner", check),
            "plain pyopencl": lambda check: theirs("plain", check),
            "clviz": lambda check: ours(None, check),
            "clviz --time wall": lambda check: ours("wall", check),
        }
        seconds = collections.defaultdict(list)
        kernel_ms = collections.defaultdict(list)
        # In turn, so that they share the noise.
        for lap in range(ROUNDS + 1):
            for check in (False, True):
                for name, tool in tools.items():
                    took, times = tool(check)
                    if lap == 0:  # a warm-up
                        continue
                    seconds[name, check].append(took)
                    for size in SIZES:
                        kernel_ms[name, size] += times[size]
        rival.stdin.close()
    print(
        f"{device.label}, Kernel Tuner {request['version']}, load {os.getloadavg()[0]:.1f}; "
        f"medians of {ROUNDS}"
    )
    for (name, check), took in seconds.items():
        ratio = statistics.median(
            a / b for a, b in zip(took, seconds["Kernel Tuner", check], strict=True)
        )
        target = f"  (target {TARGET})" if name == "clviz" else ""
        print(
            f"checking {'on ' if check else 'off'}  {name:18} {statistics.median(took):5.2f} s  "
            f"{ratio:.2f}{target}"
        )
    print("Kernel time in ms, as median (quartiles): clviz, then Kernel Tuner")
    for size in SIZES:
        (a1, a2, a3), (b1, b2, b3) = (
            np.percentile(kernel_ms[n, size], (25, 50, 75)) for n in ("clviz", "Kernel Tuner")
        )
        overlap = "overlap" if a1 <= b3 and b1 <= a3 else "APART"
        print(
            f"{size:5}  {a2:6.2f} ({a1:.2f} to {a3:.2f})  {b2:6.2f} ({b1:.2f} to {b3:.2f})  "
            f"{overlap}"
        )


def large():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QEventLoop, QTimer

    from clviz.ui.screenshot import open_bench, settle
    from clviz.ui.tune.sweep.panel import VIEWS

    bench = open_bench()
    bench.tabs.show_view("Sweep")
    sweeping = bench.sweeping
    me = psutil.Process()
    axes = {"items": [1024 * n for n in range(1, 101)], "work_group": [2**n for n in range(10)]}
    sweeping.start(grid(Spec(kernel="square", repeats=1), axes | {"items": [1024]}), Sampling())
    settle(bench)

    def resident_mib():
        return [
            process.memory_info().rss / 2**20
            for process in (me, psutil.Process(bench.worker.engine.pid))
        ]

    def pauses_ms(until):
        ticks = [time.perf_counter()]
        loop = QEventLoop()
        timer = QTimer(interval=5)
        timer.timeout.connect(lambda: loop.quit() if until() else ticks.append(time.perf_counter()))
        timer.start()
        loop.exec()
        timer.stop()
        return np.diff(ticks) * 1e3

    end = time.monotonic() + 2
    print(f"Idle window: longest pause {pauses_ms(lambda: time.monotonic() > end).max():.0f} ms")
    print("Before: window {:.0f} MiB, child {:.0f} MiB".format(*resident_mib()))
    for lap in (1, 2):  # memory that is bounded does not grow as much again
        sweeping.start(grid(Spec(kernel="square", repeats=3), axes), Sampling())
        pauses = pauses_ms(lambda: bench.worker.idle)
        sweep = sweeping.panel.sweep
        print(
            f"Sweep {lap}: {len(sweep.points):,} points of 3 repeats in {sweep.elapsed_s:.1f} s",
            end="; ",
        )
        print(
            f"pauses {np.percentile(pauses, 99):.0f} ms at the 99th percentile, "
            f"{pauses.max():.0f} ms at most",
            end="; ",
        )
        print("window {:.0f} MiB, child {:.0f} MiB".format(*resident_mib()))
    for view in VIEWS:
        start = time.perf_counter()
        sweeping.panel.show_view(view)
        sweeping.panel.grab()
        print(f"{view}: drawn in {(time.perf_counter() - start) * 1e3:.0f} ms")
    print(f"As JSON: {len(sweep.model_dump_json()) / 2**20:.1f} MiB. Load {os.getloadavg()[0]:.1f}")
    bench.shut_down()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["tuner", python]:
            against_tuner(python)
        case ["large"]:
            large()
        case _:
            sys.exit(__doc__)
