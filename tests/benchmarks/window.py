"""The window under load, offscreen: python -m tests.benchmarks.window [DEVICE] [ROUNDS]"""

import itertools
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

import clviz.cli  # noqa: F401  sets the process up as the command does

# isort: split
from PySide6.QtCore import QEventLoop, QTimer

from clviz.model.device import choose_device
from clviz.ui.screenshot import open_bench, settle
from tests.benchmarks.plain import PlainLoop


def watch_run(bench):
    """Press Run. Gives the time to the first trace and the event loop's longest stall, in ms."""
    loop = QEventLoop()
    ticks = []
    first = []
    timer = QTimer(interval=2, timeout=lambda: ticks.append(time.perf_counter()))
    before = bench.runs.current

    def seen(run):
        if run is not before and run.records and not first:
            first.append(time.perf_counter())

    def busy(on):
        if not on:
            QTimer.singleShot(300, loop.quit)

    bench.runs.current_changed.connect(seen)
    bench.worker.busy_changed.connect(busy)
    timer.start()
    start = time.perf_counter()
    bench.actions.trigger("run")
    loop.exec()
    bench.runs.current_changed.disconnect(seen)
    bench.worker.busy_changed.disconnect(busy)
    return (first[0] - start) * 1e3, max(
        b - a for a, b in itertools.pairwise([start, *ticks])
    ) * 1e3


def print_areas(bench):
    settle(bench)
    plot = bench.outputs.traces.plot
    window = bench.window
    inside = plot.frame().rect
    whole = window.width() * window.height()
    print(
        f"at {window.width()}x{window.height()}, Output's plot has "
        f"{plot.width() * plot.height() / whole:.0%} of the window (target 45%), "
        f"and {inside.width() * inside.height() / whole:.0%} lies inside its axes"
    )


def main(wanted=None, rounds=5):
    state = tempfile.TemporaryDirectory()
    os.environ["XDG_STATE_HOME"] = state.name
    bench = open_bench()
    bench.window.started.emit()  # as for a user, whose runs are copied for recovery
    settle(bench)
    device = choose_device(bench.devices.all, wanted)
    bench.choices.set(device=device.key)
    plain = PlainLoop(device.name)
    watch_run(bench)
    print_areas(bench)
    print(
        f"{device.label}: hh-step, 302 items, 13,000 steps, drawn live; medians of {rounds} "
        "alternating runs"
    )
    for locking in ("all", "none"):
        bench.choices.set(locking=locking)
        rows = []
        for _ in range(int(rounds)):
            settle(bench)
            rows.append(
                (
                    plain.wall_ms(13000, locking),
                    *watch_run(bench),
                    bench.runs.current.timing.wall_ms,
                )
            )
        theirs, first, _, ours = map(statistics.median, zip(*rows, strict=True))
        print(
            f"  {locking:4} {ours:.0f} ms, plain pyopencl {theirs:.0f} ms: {ours / theirs:.2f} "
            "times (target 1.25)"
        )
        print(
            f"       first trace {first:.0f} ms (target 150); stall {max(r[2] for r in rows):.0f} "
            "ms (target 100)"
        )

    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "mine.cl")
        kernel = "kernel void f(global float *y) { y[get_global_id(0)] = %r; }"
        source.write_text(kernel % 0.5)
        bench.choices.set(locking=None)
        bench.opening.open([source])
        bench.tabs.show_view("Traces")
        rows = []
        for _ in range(int(rounds)):
            settle(bench)
            source.write_text(kernel % (time.time() % 1000))
            first, _ = watch_run(bench)
            setup = bench.runs.current.setup_ms
            rows.append((first, setup["build"] + setup["warm-up"]))
        total, driver = map(statistics.median, zip(*rows, strict=True))
        print(
            f"  edit to plot {total:.0f} ms, of which the driver compiles for {driver:.0f} ms "
            "(target: 300 more)"
        )
    bench.shut_down()
    state.cleanup()


if __name__ == "__main__":
    main(*sys.argv[1:])
