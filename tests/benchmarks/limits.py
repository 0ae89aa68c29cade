"""The measured limits beside clpeak's, and each diagnosis beside what its change really gained.

python -m tests.benchmarks.limits [--device gpu] [--clpeak PATH] [--platform N] [--clpeak-device N]
"""

import argparse
import dataclasses
import re
import shutil
import subprocess
import time
import timeit
from pathlib import Path

import numpy as np

from clviz.analysis.diagnosis import diagnose
from clviz.engine.client import Engine
from clviz.engine.limits import measure_limits
from clviz.model.device import choose_device
from clviz.model.limits import DeviceLimits
from clviz.model.spec import Spec
from clviz.model.units import duration, percent
from clviz.runs.running import execute
from clviz.runs.trying import try_change

TARGET_S = 5.0
TOLERANCE = 0.2
CLPEAK_TESTS = (
    "--global-bandwidth",
    "--compute-sp",
    "--compute-dp",
    "--transfer-bandwidth",
    "--kernel-latency",
)
BOTTLENECKS = sorted(
    (Path(__file__).parents[1] / "analysis" / "diagnosis" / "kernels").glob("*.toml")
)


def beside_clpeak(limits: DeviceLimits, report: str) -> None:
    def best(heading: str, row: str) -> float | None:
        section = re.search(rf"{heading}.*?(?=\n\s*\n|\Z)", report, re.DOTALL)
        found = re.findall(rf"{row}\s*:\s*([0-9.]+)", section[0]) if section else []
        return max(map(float, found), default=None)

    pageable = limits.transfers["pageable"]
    pinned = limits.transfers["pinned"]
    for name, ours, theirs in (
        (
            "memory, GB/s",
            limits.memory_bytes_per_s / 1e9,
            best("Global memory bandwidth", r"float\d*"),
        ),
        ("float, GFLOP/s", limits.flops_per_s / 1e9, best("Single-precision", r"float\d*")),
        (
            "scalar chain, GFLOP/s",
            limits.scalar_flops_per_s / 1e9,
            best("Single-precision", "float"),
        ),
        (
            "double, GFLOP/s",
            (limits.double_flops_per_s or 0) / 1e9,
            best("Double-precision", r"double\d*"),
        ),
        (
            "pageable write, GB/s",
            pageable.write.bytes_per_s / 1e9,
            best("Transfer bandwidth", "enqueueWriteBuffer"),
        ),
        (
            "pageable read, GB/s",
            pageable.read.bytes_per_s / 1e9,
            best("Transfer bandwidth", "enqueueReadBuffer"),
        ),
        ("pinned write, GB/s", pinned.write.bytes_per_s / 1e9, None),
        ("pinned read, GB/s", pinned.read.bytes_per_s / 1e9, None),
        ("launch latency, µs", limits.launch.latency_us, best("Kernel launch latency", "latency")),
    ):
        verdict = ""
        if theirs:
            verdict = f"clpeak {theirs:10,.2f}   ratio {ours / theirs:5.2f}"
            if abs(ours / theirs - 1) > TOLERANCE:
                verdict += "   more than 20% apart"
        print(f"  {name:24}{ours:10,.2f}   {verdict}")


def beside_numpy(limits: DeviceLimits) -> None:
    """A CPU has a third witness: what NumPy really achieves is a floor under any true peak."""
    for dtype, ours in (
        (np.float32, limits.flops_per_s),
        (np.float64, limits.double_flops_per_s or 0),
    ):
        matrix = np.ones((1024, 1024), dtype)
        best_s = min(timeit.repeat(lambda matrix=matrix: matrix @ matrix, number=1, repeat=30))
        print(
            f"  {dtype.__name__} matrix product: {2 * 1024**3 / best_s / 1e9:.0f} GFLOP/s, ours "
            f"{ours / 1e9:.0f}"
        )
    for size_bytes in (limits.transfer_size_bytes, 512 << 20):  # ours, and clpeak's
        pair = np.ones(size_bytes, np.uint8), np.ones(size_bytes, np.uint8)
        best_s = min(timeit.repeat(lambda pair=pair: np.copyto(*pair), number=1, repeat=5))
        print(f"  plain copy of {size_bytes >> 20} MiB: {size_bytes / best_s / 1e9:.1f} GB/s")


def trials(engine: Engine, limits: DeviceLimits) -> None:
    for kernel in (*map(str, BOTTLENECKS), "square", "hh-step", "hh-loop"):
        steps = 1300 if kernel.startswith("hh") else None
        run = execute(
            engine, Spec.of(kernel=kernel, device=limits.device_key, steps=steps, repeats=5)
        )
        run = dataclasses.replace(run, limits=limits)
        advice = diagnose(run).advice
        ranking = ", ".join(f"{each.kind} {percent(each.cost_ms, each.wall_ms)}" for each in advice)
        print(
            f"{run.program.name}, {duration(run.timing.wall_ms)}: {ranking}\n  {advice[0].message}"
        )
        if change := advice[0].change:
            print(f"  {try_change(engine, run, change)[1].text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    parser.add_argument("--clpeak", default=shutil.which("clpeak"))
    parser.add_argument("--platform", default="0", help="clpeak's own index of the platform")
    parser.add_argument("--clpeak-device", default="0", help="clpeak's own index of the device")
    parser.add_argument("--no-trials", action="store_true")
    options = parser.parse_args()
    with Engine(
        {"POCL_KERNEL_CACHE": "0", "CUDA_CACHE_DISABLE": "1"}
    ) as engine:  # as on a first use
        device = choose_device(engine.devices(), options.device)
        start = time.perf_counter()
        limits = measure_limits(engine, device, lambda text, fraction: None)
        took_s = time.perf_counter() - start
    print(
        f"{device.label}: {took_s:.2f} s (target {TARGET_S:g} s), other load "
        f"{percent(limits.other_load, 1)}"
    )
    report = ""
    if options.clpeak:
        start = time.perf_counter()
        command = [
            options.clpeak,
            "-p",
            options.platform,
            "-d",
            options.clpeak_device,
            *CLPEAK_TESTS,
        ]
        report = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        print(f"clpeak took {time.perf_counter() - start:.0f} s\n{report}")
        if device.name not in report:
            print("clpeak measured another device, or none: set --platform and --clpeak-device.")
            report = ""
    beside_clpeak(limits, report)
    if device.kind == "cpu":
        beside_numpy(limits)
    if not options.no_trials:
        with Engine() as engine:
            trials(engine, limits)


if __name__ == "__main__":
    main()
