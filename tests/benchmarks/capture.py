"""What capturing costs: python -m tests.benchmarks.capture [DEVICE] [ROUNDS]

It needs OpenCL's headers.
"""

import os
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np

from clviz.captures.running import Attendance, capture
from clviz.captures.spec import CaptureSpec
from clviz.engine.client import Engine
from clviz.model.device import choose_device
from clviz.store.bundle import Bundle
from clviz.store.run_file import load_bundle, save_bundle
from clviz.ui.screenshot import open_bench, settle
from tests.benchmarks.timeline import frame_times_s
from tests.benchmarks.true_times import HERE, built_host, printed_by
from tests.captures.conftest import compile_host

STEPS = "5000"


def captured(engine, command, watcher=lambda progress: None, **choices):
    spec = CaptureSpec.of(command=[str(word) for word in command], **choices)
    return capture(engine, spec, Attendance(streams="collected", watcher=watcher))


def first_number(text):
    return next(float(word) for word in text.split() if word.replace(".", "").isdigit())


def alone_and_captured(engine, command, rounds, **choices):
    """The medians of the figure that the program prints first. They take turns."""
    pairs = []
    for _ in range(rounds):
        alone = printed_by(command)
        pairs.append((first_number(alone), first_number(captured(engine, command, **choices).log)))
    return np.median(pairs, axis=0)


def added_time(engine, host, plain_host, device, rounds):
    alone_ns, seen_ns = alone_and_captured(engine, [host, "cheap-calls", "500000"], rounds)
    print(f"  clSetKernelArg: {alone_ns:.0f} ns alone, {seen_ns:.0f} ns captured (target +1,000)")
    kernels = HERE.parents[1] / "kernels/hh"
    ways = [("profiled", {}), ("plain", {"device_times": False}), ("profiled", {"check": True})]
    for memory, locking in (("pageable", "all"), ("pinned", "vout"), ("pinned", "none")):
        for mode, choices in ways:
            command = [plain_host, kernels, device.kind, locking, memory, mode, "302", STEPS]
            alone_ms, seen_ms = alone_and_captured(engine, command, rounds, **choices)
            added_ns = 1e6 * (seen_ms - alone_ms) / (5 * int(STEPS))
            target = "" if choices else " (target 1.10)"
            print(
                f"  {memory}, {locking}, {mode} {choices or ''}: {alone_ms:.0f} ms alone, "
                f"{seen_ms / alone_ms:.2f} times captured{target}, {added_ns:+.0f} ns a command"
            )


def large_log(engine, host, commands, folder):
    told = {}

    def watcher(progress):
        told[progress.text] = time.perf_counter()

    tracemalloc.start()
    result = captured(engine, [host, "flood", commands], watcher)
    reading_s = time.perf_counter() - told["Reading the log"]
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    path = Path(folder, "large.clviz")
    save_bundle(path, Bundle(runs=(result,)))
    bench = open_bench((1600, 900))
    settle(bench)
    began = time.perf_counter()
    bench.document.show_bundle(load_bundle(path))
    bench.tabs.show_view("timeline")
    plot = bench.timing.timeline.plot
    plot.settle()
    bench.window.grab()
    opening_s = time.perf_counter() - began
    settle(bench)
    frames = 1 / frame_times_s(bench.timing.timeline, plot.show_span, plot.extent_ns[1]).mean()
    bench.shut_down()
    print(
        f"  {commands:,} commands: read in {reading_s:.2f} s and {peak_mb:.0f} MB; the file has "
        f"{path.stat().st_size / 1e6:.1f} MB, opens in {opening_s:.2f} s (target 3) and pans at "
        f"{frames:.0f} frames/s (target 60)"
    )


def main(wanted=None, rounds=5, sizes=(100_000, 1_000_000)):
    with Engine() as engine, tempfile.TemporaryDirectory() as folder:
        device = choose_device(engine.devices(), wanted)
        if device.kind == "gpu":
            os.environ["HOST_ON_GPU"] = "1"
        print(f"{device.label}: medians of {rounds}")
        host = compile_host(Path(folder, "host"))
        added_time(engine, host, built_host(folder), device, int(rounds))
        for commands in sizes:
            large_log(engine, host, commands, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
